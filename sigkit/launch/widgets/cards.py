"""Cards, which draw a step's result under the settings that made it. All text is escaped here, on its way to HTML."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from html import escape
from typing import Any, NamedTuple

import ipywidgets as widgets
import pandas as pd

from sigkit import plots, storage
from sigkit.errors import counted
from sigkit.launch.report import views
from sigkit.launch.widgets.frontend import Panel
from sigkit.launch.widgets.jobs import Job, explained
from sigkit.launch.widgets.page import styled
from sigkit.launch.widgets.steps import Controls, Result, Settings, Step, settings_of

_MOST_ROWS = 100  # of a table on the page; its download is whole
_LONGEST_PART = 40  # characters that one setting adds to a file's name
_LONGEST_NAME = 200  # bytes


class Html(str):
    """Markup whose text is already escaped."""


class File(NamedTuple):
    """A download button. `make` gives HTML text, or a table: one that is no `matrix` gains a column a setting."""

    label: str
    make: Callable[[], str | pd.DataFrame]
    matrix: bool = False


def heading(title: str, level: int = 1) -> Html:
    """A heading."""
    return Html(f"<h{level}>{escape(title)}</h{level}>")


def warning(sentence: str) -> Html:
    """A sentence that stands out."""
    return Html(f"<p class='sk-warning'>{escape(sentence)}</p>")


def tiles(figures: Mapping[str, object]) -> Html:
    """Headline figures, each above its label."""
    cells = "".join(f"<div><b>{escape(str(value))}</b> {escape(label)}</div>" for label, value in figures.items())
    return Html(f"<div class='sk-tiles'>{cells}</div>")


def counts(**numbers: float) -> dict[str, str]:
    """Figures for `tiles`, from numbers named in the singular: ``counts(empty_sample=2)`` is 2 empty samples."""
    phrases = (counted(number, name.replace("_", " ")).partition(" ") for name, number in numbers.items())
    return {label: figure for figure, _, label in phrases}


def _words(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_words(each)}" for name, each in value.items())
    if isinstance(value, tuple):
        return ", ".join(map(_words, value))
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _stated(settings: Settings) -> dict[str, str]:
    return {name: _words(value) for name, value in settings.items() if value not in (None, "", {})}


def caption(settings: Settings) -> str:
    """Settings as a line of text."""
    return " · ".join(f"{name}: {words}" for name, words in _stated(settings).items())


def file_stem(name: str, settings: Settings) -> str:
    """A file's name before its suffix: what it holds, then the settings. Numbers are named."""
    parts = [words if words[:1].isalpha() else f"{key}-{words}" for key, words in _stated(settings).items()]
    stem = "_".join(re.sub(r"[^\w.]+", "-", part).strip("-.")[:_LONGEST_PART] for part in (name, *parts))
    return stem.encode()[:_LONGEST_NAME].decode(errors="ignore")


class Card(widgets.VBox):
    """A titled view of one step's result. It names the result's settings, and says when they are not the controls'.

    Parameters
    ----------
    step : Step
    title, meaning : str
        With no title, the card has no frame.
    draw : function
        Takes the result's value, and gives a dict of charts, tables, sentences, `Html` and `File` buttons by name.
        The names begin those of downloads. An empty dict hides the card.
    *fields : widgets
        Shown above the result.
    view : dict of widgets, by the name of their setting
        Controls that `draw` reads. The card is drawn again when they change.
    h : widget, optional
        A slider that the charts follow in the browser, through their signal ``h``.
    on_click : function, optional
        Called as ``on_click(sample, signature)`` with what was clicked in a chart.
    """

    def __init__(
        self,
        step: Step,
        title: str,
        meaning: str,
        draw: Callable[[Any], dict[str, Any]],
        *fields: widgets.DOMWidget,
        view: Controls | None = None,
        h: widgets.ValueWidget | None = None,
        on_click: Callable[[str | None, str | None], None] | None = None,
    ) -> None:
        self.step = step
        self.panel = Panel(on_start=lambda: step.awaited.run(), on_save=self.save, on_click=on_click)
        head = [widgets.HTML(f"{heading(title, 2)}<p>{escape(meaning)}</p>")] if title else []
        super().__init__([*head, *fields, self.panel])
        styled(self, "card" if title else "bare")
        self._draw = draw
        self._view = view or {}
        self._drawn: Result | None = None
        self._settings: Settings = {}
        self._files: dict[str, File] = {}
        self._saving: dict[str, Job] = {}
        if h is not None:
            self.panel.h = h.value
            widgets.jsdlink((h, "value"), (self.panel, "h"))
        step.page.watch(self._redraw, *self._view.values())
        step.listeners.append(self._update)
        self._update()

    def _update(self) -> None:
        with self.panel.hold_sync():
            if self.step.result is not self._drawn:
                self._redraw()
            self.panel.notice = _notice(self.step)

    def _redraw(self) -> None:
        self._drawn = result = self.step.result
        self._files = {}
        if result is None:
            self.panel.content = {}
            return
        try:
            shown = self._draw(result.value)
            self._settings = result.settings | settings_of(self._view)
            items = list(self._items(shown))
        except Exception as error:
            self._settings = result.settings
            items = [{"name": "error", "html": warning(explained(error))}]
        self.panel.content = {"caption": caption(self._settings), "items": items}
        self.layout.display = None if items else "none"

    def _items(self, shown: dict[str, Any]) -> Iterable[dict[str, Any]]:
        for name, item in shown.items():
            if isinstance(item, pd.DataFrame):
                self._files[name] = File("TSV", item.copy)
                yield {"name": name, "table": views.table(item, _MOST_ROWS).data}
            elif isinstance(item, File):
                self._files[name] = item
                yield {"name": name, "button": item.label}
            elif isinstance(item, str):
                yield {"name": name, "html": item if isinstance(item, Html) else f"<p>{escape(item)}</p>"}
            elif item is not None:
                yield {"name": name, "spec": plots.spec(item), "stem": file_stem(name, self._settings)}

    def save(self, name: str) -> None:
        """Send the browser one of the card's tables or files."""
        if name not in self._files:  # it was clicked just as the result went
            return
        page = self.step.page
        if name not in self._saving:
            self._saving[name] = Job(page.runtime.ready)
            page.corner.children += (self._saving[name],)
        work = partial(_download, name, self._files[name], self._settings)
        self._saving[name].start(f"Preparing the {name}", work, lambda file: self.panel.save(*file))


def _download(name: str, file: File, settings: Settings) -> tuple[str, str]:
    """A download's name and text."""
    made = file.make()
    if isinstance(made, str):
        return f"{file_stem(name, settings)}.html", made
    if not file.matrix:
        made = made.assign(**{key: words for key, words in _stated(settings).items() if key not in made})
    if isinstance(made.index, pd.RangeIndex):
        made = made.set_index(made.columns[0])
    return f"{file_stem(name, settings)}.tsv", storage.tsv_text(made)


def _notice(step: Step) -> dict[str, Any]:
    """What a card says when its step has no result, or has one that the controls no longer ask for."""
    if step.result is None:
        step = step.awaited
        if step.stopped:
            return {"text": step.stopped, "start": step.when != "asked"}
        return {"text": "Working…"} if step.job.running else {}
    wanted = step.wanted
    made_with = step.result.settings
    if made_with == wanted:
        return {"text": f"{step.stopped} The result below is from the run before."} if step.stopped else {}
    differences = caption({name: value for name, value in made_with.items() if wanted.get(name) != value})
    return {"text": f"{step.stopped} Old result, made with {differences or 'other settings'}.".strip(), "old": True}

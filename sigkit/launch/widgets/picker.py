"""The controls that choose a page's cohort: the data, what it is said to be, and which kind of mutation to show."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from html import escape
from pathlib import Path

import ipywidgets as widgets
import pandas as pd

from sigkit.errors import InputError
from sigkit.files import read_sheet
from sigkit.launch.widgets import FOLDER_VARIABLE, GENOME_VARIABLE, sources, uploads
from sigkit.launch.widgets.datasets import Dataset, Selection
from sigkit.launch.widgets.frontend import Upload
from sigkit.launch.widgets.jobs import Job, without_paths
from sigkit.launch.widgets.page import Page, field, styled
from sigkit.launch.widgets.shelf import Shelf
from sigkit.launch.widgets.steps import Settings, Step
from sigkit.storage import PathLike


class Picker:
    """A list of cohorts, with uploads. `folder` and `genome` are by default those that ``sigkit dashboard`` was given.

    A page whose `task` is ``refit`` also gets groups, and one whose task is ``extract`` gets simulations.

    Attributes
    ----------
    data, cohort, selection : Step
        Their values are a `Dataset`, a `Selection` with its build, territory and groups, and one of the chosen kind.
    on_open : list of functions
        Each is given a `Dataset` as it opens, to set other controls.
    fields : list of widgets
    """

    def __init__(
        self,
        page: Page,
        task: str,
        on_open: Callable[[Dataset], None],
        folder: PathLike | None,
        genome: PathLike | None,
    ) -> None:
        folder = folder or os.environ.get(FOLDER_VARIABLE)
        genome = genome or os.environ.get(GENOME_VARIABLE)
        root = Path(folder).expanduser() if folder else None
        runs = sources.results_in(root) if root else {}
        grouped = task == "refit"
        self.on_open = [on_open]
        self._task = task
        self._page = page
        self._shelf = Shelf()
        self._openers = runs | sources.bundled(simulated=task == "extract")
        for name, kept in self._shelf.get("uploads", default={}).items():
            self._openers[name] = partial(uploads.reopened, name, kept)
        self._opened: dict[str, Dataset] = {}
        self._adopted: Dataset | None = None
        self._own_version: str | None = None
        self._genomes = [Path(genome).expanduser()] if genome else []
        self._genomes += sources.genomes_in(root) if root else []

        self.choice = widgets.Dropdown(description="Data", options=list(self._openers))
        self.build = widgets.Dropdown(description="Build")
        self.territory = widgets.Dropdown(description="Territory")
        self.kind = widgets.Dropdown(description="Kind of mutation")
        self.group = widgets.Dropdown(description="Split by")
        self.version = widgets.Dropdown(description="COSMIC version")
        self.genome = widgets.Dropdown(description="Genome", options=[path.name for path in self._genomes])
        self.custom = widgets.Checkbox(description="Its rows are my own channels", indent=False)
        self.reading = Job(page.runtime.ready)
        self.sheet_reading = Job(page.runtime.ready)
        page.corner.children += (self.reading, self.sheet_reading)
        self.upload = Upload("Upload a matrix or variant files", self._read, self.reading.say, multiple=True)
        self.sheet_upload = Upload("Upload a sample sheet", self._read_sheet, self.sheet_reading.say, multiple=False)

        self.data = Step(page, "Opening {data}", self._open, {"data": self.choice})
        controls = {"build": self.build, "territory": self.territory} | ({"groups": self.group} if grouped else {})
        self.cohort = Step(page, "", Dataset.restated, controls, self.data, when="now", prepare=self._adopt)
        self.selection = Step(page, "", Selection.narrowed, {"kind": self.kind}, self.cohort, when="now")
        self.selection.listeners.append(self._remember)

        meaning = "Count matrices, a MAF or VCFs, with their sheet" + ("." if self._genomes else " and FASTA.")
        if root and not runs:
            meaning += f" No results were found in {root.name}."
        self.fields = [field(self.choice, meaning, self.upload, self.custom)]
        if root and (failed := sources.failures_in(root)):
            lines = [f"<p><b>{escape(name)}</b>: {escape(without_paths(why))}</p>" for name, why in failed.items()]
            self.fields.append(styled(widgets.HTML("".join(["<h3>Cohorts that failed</h3>", *lines])), "failures"))
        if self._genomes:
            self.fields.append(field(self.genome, "The reference that uploaded variants were called on."))
        self.fields.append(field(self.kind, "Each kind that the data gives has its own signatures."))
        meaning = "What the samples were aligned to, and what was sequenced."
        self.fields.append(field(self.build, meaning, self.territory))
        if grouped:
            self.fields.append(field(self.group, "A column of the sheet, such as cancer type.", self.sheet_upload))

    def open_first(self) -> None:
        """Open the cohort that the visitor last looked at, or else the first in the list."""
        self._page.offer(self.choice, list(self._openers), self._shelf.get("last"))
        self.data.run("now")

    def offer_versions(self) -> None:
        """List the kind's references in `version`, which follows the run's own until the visitor chooses another."""
        chosen = self.selection.value
        own = chosen.data.own_settings(self._task, chosen.kind)["COSMIC"]
        preferred = own if self.version.value == self._own_version else self.version.value
        self._page.offer(self.version, chosen.data.references(chosen.kind), preferred, own)
        self._own_version = own

    def _open(self, _: None, settings: Settings) -> Dataset:
        name = settings["data"]
        if name not in self._opened:
            data = self._openers[name]()
            if (sheet := self._shelf.get("sheet", name)) is not None:
                with suppress(InputError):  # a new upload under this name may have other samples
                    data = data.with_sheet(sheet)
            self._opened[name] = data
        return self._opened[name]

    def _adopt(self) -> None:
        """Set the controls for a cohort that has just opened: as the visitor left them, or else as its run had them."""
        data = self.data.value
        if data is self._adopted:
            return
        is_another = self._adopted is None or data.made is not self._adopted.made  # and not just a new sheet
        self._adopted = data
        chosen = self._shelf.get("choices", data.name, default={})
        own = data.own_settings(self._task)
        controls = {"build": self.build, "territory": self.territory, "kind": self.kind, "groups": self.group}
        for name, options in data.options().items():
            self._page.offer(controls[name], options, chosen.get(name), own[name])
        if is_another:
            self._own_version = self.version.value
            for action in self.on_open:
                action(data)

    def _remember(self) -> None:
        """Keep the cohort on show, and each setting that is not its own."""
        if (result := self.selection.result) is not None and result.settings == self.selection.wanted:
            data = result.value.data
            own = data.own_settings(self._task)
            self._shelf.put("last", value=data.name)
            changed = {name: None if own.get(name) == value else value for name, value in result.settings.items()}
            self._choose(data.name, changed)

    def _choose(self, name: str, settings: Settings) -> None:
        self._shelf.put("choices", name, value=self._shelf.get("choices", name, default={}) | settings)

    def _read(self, folder: Path, paths: list[Path]) -> None:
        genome = self._genomes[self.genome.index] if self._genomes else None
        work = partial(uploads.read, paths, genome, self.custom.value, self._shelf.folder)
        self.reading.start("Reading the upload", partial(uploads.consume, folder, work), self._uploaded)

    def _uploaded(self, upload: uploads.Upload) -> None:
        """Show an upload, in place of all that an earlier one of its name gave."""
        name = upload.data.name
        kept = self._shelf.get("uploads", default={})
        self._shelf.put("uploads", value=kept | {name: upload.folder})
        if name in kept:
            shutil.rmtree(kept[name], ignore_errors=True)
        self._openers[name] = lambda: upload.data
        self._opened.pop(name, None)
        self._shelf.put("choices", name, value={"groups": self._shelf.get("choices", name, default={}).get("groups")})
        sheet = self._shelf.get("waiting sheet") if upload.sheet is None else upload.sheet
        self._shelf.put("waiting sheet", value=None)
        if sheet is not None:
            with suppress(InputError):  # one that waited may belong to another cohort
                self._keep_sheet(upload.data, sheet)
        self._page.offer(self.choice, list(self._openers), name)
        self.data.run("now")

    def _read_sheet(self, folder: Path, paths: list[Path]) -> None:
        work = partial(uploads.consume, folder, partial(read_sheet, paths[0]))
        self.sheet_reading.start("Reading the sheet", work, partial(self._sheet_read, paths[0].name))

    def _sheet_read(self, file: str, sheet: pd.DataFrame) -> None:
        try:
            if self.data.value is None or self.reading.running:
                raise InputError("Its cohort is not open yet.")
            self._keep_sheet(self.data.value, sheet)
        except InputError as error:
            self._shelf.put("waiting sheet", value=sheet)
            raise InputError(f"{file}: {error} It will be tried on your next upload.") from error
        self._page.put(self.choice, value=self.data.value.name)
        self.data.run("now")

    def _keep_sheet(self, data: Dataset, sheet: pd.DataFrame) -> None:
        data = data.with_sheet(sheet)
        self._opened[data.name] = data
        self._shelf.put("sheet", data.name, value=sheet)
        self._choose(data.name, {"groups": data.likeliest_groups()})

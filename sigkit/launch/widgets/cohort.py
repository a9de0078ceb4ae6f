"""The cohort dashboard: the processes at work, then burdens and exposures, then any one sample or signature."""

from collections.abc import Iterable
from typing import Any

import ipywidgets as widgets

from sigkit import channels, plots
from sigkit.analyses import processes
from sigkit.analyses.burden import unit_of
from sigkit.extraction import api as extraction
from sigkit.launch.report import pages, views
from sigkit.launch.widgets import details
from sigkit.launch.widgets.cards import Card, File, Html, counts, heading, tiles, warning
from sigkit.launch.widgets.datasets import Dataset, Selection
from sigkit.launch.widgets.findings import Fitted, Judged
from sigkit.launch.widgets.jobs import without_paths
from sigkit.launch.widgets.page import WIDTH, CardMaker, Page, field, row
from sigkit.launch.widgets.picker import Picker
from sigkit.launch.widgets.steps import Step
from sigkit.plots.layouts import axis_title
from sigkit.refitting import api as refitting
from sigkit.storage import PathLike

_TASKS = {"Known (refit)": "refit", "Found in this cohort (de novo)": "extract"}
_METHODS = {"refit": list(refitting.METHODS), "extract": list(extraction.METHODS)}
_ORDERS = {"Most mutations first": "burden", "Similar samples together": "cluster", "As in the file": "given"}


class CohortPage(Page):
    """A cohort's processes, burdens and exposures, with a closer look at any sample or signature.

    Parameters
    ----------
    folder, genome : path, optional
        Results to offer, and a FASTA for uploaded variants.
    cards : list, optional
        Names in `CARDS`, and functions that make a card from the page. By default, all of `CARDS`.

    Attributes
    ----------
    selection, judged, fitted : Step
        Their values are a `Selection`, a `Judged` and a `Fitted`.
    """

    def __init__(
        self,
        folder: PathLike | None = None,
        genome: PathLike | None = None,
        cards: Iterable[str | CardMaker] | None = None,
    ) -> None:
        super().__init__()
        self.task = widgets.Dropdown(description="Signatures", options=_TASKS)
        self.method = widgets.Dropdown(description="Method")
        self.sample = widgets.Combobox(description="Sample", placeholder="Type a name")
        self.signature = widgets.Dropdown(description="Signature")
        self.picker = Picker(self, "refit", self._adopt, folder, genome)
        self.selection = self.picker.selection
        self.version = self.picker.version
        self.selection.listeners.append(self._offer_samples)
        self.judged = Step(self, "Judging the processes", Judged.of, after=self.picker.cohort)
        controls = {"task": self.task, "method": self.method, "COSMIC": self.version}
        self.watch(self._choose_task, self.task)
        self.fitted = Step(
            self, "Fitting with {method}", Fitted.of, controls, self.selection, prepare=self.picker.offer_versions
        )
        fields = [
            *self.picker.fields,
            field(self.task, "Known signatures, or ones learned from these samples.", self.version),
            field(self.method, "How exposures are estimated. The first is sigkit's default."),
        ]
        self.arrange(fields, CARDS, cards)
        self.picker.open_first()

    def select(self, sample: str | None, signature: str | None) -> None:
        """Look closer at what was clicked in a chart."""
        if sample is not None:
            self.sample.value = sample
        if signature in self.signature.options:
            self.signature.value = signature

    def _adopt(self, data: Dataset) -> None:
        """Set the controls as the cohort's own run had them."""
        known = data.saved.refits or (data.references(data.kinds[0]) and not data.saved.extractions)
        self.put(self.task, value="refit" if known else "extract")
        self._choose_task()

    def _choose_task(self) -> None:
        if (data := self.picker.data.value) is not None:
            self.offer(self.method, _METHODS[self.task.value], data.own_settings(self.task.value)["method"])

    def _offer_samples(self) -> None:
        if (chosen := self.selection.value) is None:
            return
        totals = chosen.cohort.catalogue.sum()
        self.put(self.sample, options=totals.index.map(str).tolist())
        if details.sample_named(self.sample.value, totals.index) is None:
            self.put(self.sample, value=str(totals.idxmax()))


def _heading(page: CohortPage) -> Card:
    def draw(chosen: Selection) -> dict[str, Any]:
        totals = chosen.cohort.catalogue.sum()
        figures = counts(sample=len(totals), **{unit_of(chosen.kind).removesuffix("s"): totals.sum()})
        figures["in the median sample"] = f"{totals.median():,.0f}"
        alerts = getattr(chosen.cohort.mutations, "alerts", ())
        warnings = {f"alert-{place}": warning(without_paths(alert)) for place, alert in enumerate(alerts)}
        return {"heading": heading(chosen.data.name), "figures": tiles(figures), **warnings}

    return Card(page.selection, "", "", draw)


def _processes(page: CohortPage) -> Card:
    def draw(judged: Judged) -> dict[str, Any]:
        if (table := judged.table) is None:
            return {}
        return {
            "findings": heading(views.process_findings(table, judged.selection.whole.catalogue), 3),
            "processes": plots.processes(table, judged.selection.groups, width=WIDTH - 190),
            "rule": Html(pages.prose(processes.RULE)),
            "verdicts": File("Process verdicts", table.copy),
        }

    meaning = "A verdict for each sample, from every kind of mutation. Click one to open its evidence further down."
    return Card(page.judged, "Processes", meaning, draw, on_click=page.select)


def _fit(page: CohortPage) -> Card:
    def draw(fitted: Fitted) -> dict[str, Any]:
        fit = fitted.fit
        figures = counts(signature=len(fit.summary)) | {"median cosine": f"{fit.quality['cosine'].median():.3f}"}
        if "flagged" in fit.quality:
            figures |= counts(flagged_sample=fit.quality["flagged"].sum())
        signatures = "signatures found de novo" if fit.task == "extract" else fit.diagnostics.get("reference")
        return {
            "method": heading(f"Method {fit.method}, with {signatures or 'known signatures'}.", 3),
            "figures": tiles(figures),
            "report": File("Report", fitted.report),
            "shares-and-verdicts": File("Shares and verdicts", fitted.table.copy),
            "exposures": File("Exposures", fit.exposures.copy, matrix=True),
            "signatures": File("Signatures", fit.signatures.copy, matrix=True),
            "quality": File("Fit quality", fit.quality.rename_axis("sample").copy),
        }

    return Card(page.fitted, "Signatures", "The fit, and its downloads: tables as TSV, and the report as HTML.", draw)


def _exposures(page: CohortPage) -> Card:
    scale = widgets.Dropdown(description="Show", options={"Shares": "shares", "Mutations": "mutations"})
    order = widgets.Dropdown(description="Order", options=_ORDERS)

    def draw(fitted: Fitted) -> dict[str, Any]:
        page.offer(order, _ORDERS | {f"Most {name} first": name for name in fitted.fit.summary.index})
        style = {"shares": scale.value == "shares", "order": order.value, "width": WIDTH - 30}
        style["unit"] = axis_title(fitted.fit.catalogue.index)
        return {"exposures": plots.exposures(fitted.fit.exposures, fitted.selection.groups, **style)}

    options = row(
        field(scale, "Each signature's part of a sample's mutations, or their number."),
        field(order, "How samples are sorted within each group."),
    )
    meaning = "Mutations attributed to each signature. Click a bar for its sample, or the key for a signature."
    view = {"showing": scale, "order": order}
    return Card(page.fitted, "Exposures", meaning, draw, options, view=view, on_click=page.select)


def _quality(page: CohortPage) -> Card:
    def draw(fitted: Fitted) -> dict[str, Any]:
        return {"quality": plots.quality(fitted.fit.quality, unit=axis_title(fitted.fit.catalogue.index), width=WIDTH)}

    meaning = "How closely signatures rebuild each sample. Few mutations mean noise."
    return Card(page.fitted, "Fit quality", meaning, draw, on_click=page.select)


def _burden(page: CohortPage) -> Card:
    def draw(chosen: Selection) -> dict[str, Any]:
        catalogue = chosen.cohort.catalogue
        return {
            "burden": plots.burden(catalogue, chosen.groups, width=WIDTH, height=130),
            "catalogue": File("Catalogue", catalogue.copy, matrix=True),
        }

    meaning = "The count in each sample. The dashed line is the median."
    return Card(page.selection, "Burden", meaning, draw, on_click=page.select)


def _ledger(page: CohortPage) -> Card:
    def draw(chosen: Selection) -> dict[str, Any]:
        source = channels.KINDS[chosen.kind].counted_from if chosen.kind in channels.KINDS else ""
        if (records := getattr(chosen.cohort, source, None)) is None:
            return {}
        notes = {f"note-{place}": without_paths(note) for place, note in enumerate(records.notes)}
        return {"ledger": plots.ledger(records.ledger), **notes, "records": File("Ledger", records.ledger.copy)}

    return Card(page.selection, "Ledger", "What became of each record in the files.", draw)


CARDS: dict[str, CardMaker] = {
    "heading": _heading,
    "processes": _processes,
    "fit": _fit,
    "exposures": _exposures,
    "sample": details.sample_card,
    "evidence": details.evidence_card,
    "signature": details.signature_card,
    "quality": _quality,
    "burden": _burden,
    "ledger": _ledger,
}

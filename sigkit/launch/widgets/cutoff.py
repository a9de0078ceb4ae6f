"""The cut-off dashboard: which extracted signatures count as known, as h moves."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import ipywidgets as widgets
import pandas as pd

import sigkit
from sigkit import plots
from sigkit.analyses.decomposition import at_cutoff
from sigkit.analyses.matching import NEW, similarity
from sigkit.errors import InputError
from sigkit.extraction.api import METHODS
from sigkit.launch.report import views
from sigkit.launch.widgets import studies
from sigkit.launch.widgets.cards import Card, File, heading, tiles
from sigkit.launch.widgets.datasets import AUTOMATIC, Dataset, Selection
from sigkit.launch.widgets.page import WIDTH, CardMaker, Page, field
from sigkit.launch.widgets.picker import Picker
from sigkit.launch.widgets.steps import Settings, Step
from sigkit.results import Fit
from sigkit.simulation.api import Simulation
from sigkit.storage import PathLike

_MOST_SIGNATURES = 30


class Matching(NamedTuple):
    """Extracted signatures beside a reference. `found` is the table of `sigkit.identify`."""

    signatures: pd.DataFrame
    reference: pd.DataFrame
    description: str
    found: pd.DataFrame
    truth: Simulation | None


class CutoffPage(Page):
    """Extracted signatures against COSMIC, under a slider for h.

    Parameters
    ----------
    folder, genome : path, optional
        Results to offer, and a FASTA for uploaded variants.
    cards : list, optional
        Names in `CARDS`, and functions that make a card from the page. By default, all of `CARDS`.

    Attributes
    ----------
    selection, extraction, matching : Step
        Their values are a `Selection`, a `Fit` and a `Matching`.
    """

    def __init__(
        self,
        folder: PathLike | None = None,
        genome: PathLike | None = None,
        cards: Iterable[str | CardMaker] | None = None,
    ) -> None:
        super().__init__()
        self.h = studies.cutoff_slider()
        self.method = widgets.Dropdown(description="Extraction method", options=list(METHODS))
        self.rank = widgets.Dropdown(description="Number of signatures")
        self.picker = Picker(self, "extract", self._adopt, folder, genome)
        self.selection = self.picker.selection
        self.version = self.picker.version
        controls = {"method": self.method, "rank": self.rank}
        self.extraction = Step(
            self, "Extracting with {method}", _extract, controls, self.selection, prepare=self.picker.offer_versions
        )
        controls = {"COSMIC": self.version}
        self.matching = Step(self, "Matching", self._match, controls, self.extraction, when="now")
        fields = [
            field(self.h, "The cosine at which a signature matches its closest in COSMIC, or a mix of a few."),
            *self.picker.fields,
            field(self.method, "How signatures are found in the cohort. The first is sigkit's default."),
            field(self.rank, "How many to look for. Automatic uses the method's own rule."),
            field(self.version, "The known signatures to compare with. Later versions hold more."),
        ]
        self.arrange(fields, CARDS, cards)
        self.picker.open_first()

    def _adopt(self, data: Dataset) -> None:
        """Set the controls as the cohort's own run had them."""
        own = data.own_settings("extract")
        ranks = sorted({*range(1, _MOST_SIGNATURES + 1), own["rank"]} - {AUTOMATIC})
        self.offer(self.rank, [AUTOMATIC, *ranks], own["rank"])
        self.offer(self.method, list(METHODS), own["method"])
        self.h.min = min(studies.CUTOFFS[0], own["h"])
        self.h.value = own["h"]

    def _match(self, fit: Fit, settings: Settings) -> Matching:
        chosen = self.selection.value
        reference, description = chosen.reference(settings["COSMIC"])
        if reference is None:
            raise InputError("COSMIC has no signatures for these channels, so none can be matched.")
        found = sigkit.identify(fit.signatures, reference)
        return Matching(fit.signatures, reference, description, found, chosen.data.truth)


def _extract(chosen: Selection, settings: Settings) -> Fit:
    return chosen.fit("extract", settings)


def _heading(page: CutoffPage) -> Card:
    return Card(page.selection, "", "", lambda chosen: {"heading": heading(chosen.data.name)})


def _summary(page: CutoffPage) -> Card:
    def draw(matching: Matching) -> dict[str, Any]:
        h = page.h.value
        found = at_cutoff(matching.found, h)
        unmatched = (found["match"] == NEW).sum()
        new = (found["identity"] == NEW).sum()
        figures = {"cut-off h": f"{h:.2f}", "matched": len(found) - unmatched, "explained by a mix": unmatched - new}
        figures[NEW] = new
        if truth := matching.truth:
            scores = sigkit.score_signatures(matching.signatures, truth.signatures, truth.profile.reference, h)
            for name in ("sensitivity", "specificity"):
                figures[f"{name} (COSMIC v2)"] = f"{scores[name].item():.0%}"
                found[name] = scores[name].item()
        return {
            "reference": heading(f"Compared with {matching.description}.", 3),
            "figures": tiles(figures),
            "identities": File("Matches at this h", found.copy),
            "signatures": File("Signatures", matching.signatures.copy, matrix=True),
        }

    return Card(page.matching, "", "", draw, view={"h": page.h})


def _ranges(page: CutoffPage) -> Card:
    def draw(matching: Matching) -> dict[str, Any]:
        return {"ranges": plots.cutoff_ranges(matching.found, page.h.value, start=page.h.min, width=WIDTH - 220)}

    meaning = "A signature keeps its match up to its cosine. Past that it is a mix, or new if no mix explains it."
    return Card(page.matching, "Where each match holds", meaning, draw, h=page.h)


def _spectra(page: CutoffPage) -> Card:
    def draw(matching: Matching) -> dict[str, Any]:
        tables = (matching.signatures, matching.reference)
        return {"matches": plots.matches(*tables, page.h.value, found=matching.found, width=WIDTH + 50)}

    meaning = "Each extracted signature beside its closest COSMIC signature and the next."
    return Card(page.matching, "Spectra", meaning, draw, h=page.h)


def _similarity(page: CutoffPage) -> Card:
    def draw(matching: Matching) -> dict[str, Any]:
        cosines = similarity(matching.signatures, matching.reference)
        chart = plots.similarity(cosines, page.h.value, most=30, width=WIDTH - 40)
        return {"similarity": chart, "cosines": File("Cosines", cosines.copy)}

    meaning = "Cosines of 1 mean the same shape. Matches at this h are outlined."
    return Card(page.matching, "Similarity to COSMIC", meaning, draw, h=page.h)


def _cohort(page: CutoffPage) -> Card:
    def draw(chosen: Selection) -> dict[str, Any]:
        mean = views.leading_spectra(chosen.cohort.catalogue, 1).iloc[:, :1]
        return {"cohort-spectrum": plots.spectrum(mean, width=WIDTH, height=70)}

    return Card(page.selection, "The cohort", "Its mean spectrum. Signatures are extracted from its samples.", draw)


def _scores(page: CutoffPage) -> Card:
    summary = studies.shipped_at_every_cutoff()
    profile = widgets.Dropdown(description="Cancer profile", options=summary["profile"].unique().tolist())

    def work(_: None, settings: Settings) -> pd.DataFrame:
        return summary[summary["profile"] == settings["profile"]].assign(rank="given").reset_index(drop=True)

    def draw(rows: pd.DataFrame) -> dict[str, Any]:
        chart = plots.cutoff_scores(rows, page.h.value, width=WIDTH)
        return {"scores": chart, "shipped-scores": File("Scores at every h", rows.copy)}

    def follow_simulation(data: Dataset) -> None:
        if data.truth:
            page.put(profile, value=data.truth.profile.name)
            step.run()

    step = Step(page, "Opening the study", work, {"profile": profile}, when="now")
    step.run()
    page.picker.on_open.append(follow_simulation)
    meaning = (
        "From the study that ships with sigkit, on simulated cohorts where the truth is known. Sensitivity is the "
        "fraction of true signatures found; specificity falls with each false or unmatched one."
    )
    return Card(step, "What h costs each method", meaning, draw, field(profile, "The cancer simulated."), h=page.h)


CARDS: dict[str, CardMaker] = {
    "heading": _heading,
    "summary": _summary,
    "ranges": _ranges,
    "spectra": _spectra,
    "similarity": _similarity,
    "cohort": _cohort,
    "scores": _scores,
}

"""The profiles dashboard: simulate a cancer, and see what the methods recover of it."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import ipywidgets as widgets
import numpy as np
import pandas as pd

import sigkit
from sigkit import plots
from sigkit.analyses.matching import NEW, similarity
from sigkit.extraction import api as extraction
from sigkit.launch.report import views
from sigkit.launch.widgets import studies
from sigkit.launch.widgets.cards import Card, File, counts, heading, tiles, warning
from sigkit.launch.widgets.page import WIDTH, CardMaker, Page, field, number_box, styled
from sigkit.launch.widgets.steps import Settings, Step
from sigkit.refitting import api as refitting
from sigkit.results import Fit
from sigkit.simulation.api import Simulation
from sigkit.simulation.profiles import PROFILES

_NOISE = {
    "Zero-inflated Poisson": "zip",
    "Poisson": "poisson",
    "Zero-inflated negative binomial": "zinb",
    "Dirichlet-multinomial": "dirichlet-multinomial",
}
_SETTLE = 0.7  # seconds without a change before the fits start
_H = 0.8


class Proportions(widgets.VBox, widgets.ValueWidget):
    """A box for each signature of a profile. Its value is their percentages once edited, and until then empty."""

    value: dict[str, float]

    def __init__(self, page: Page, profile: widgets.Dropdown) -> None:
        super().__init__()
        styled(self, "shares")
        self.boxes: dict[str, widgets.BoundedFloatText] = {}
        self.extra = widgets.Dropdown(description="Add", options=["Add a signature…", *sigkit.cosmic(2).columns])
        self._page = page
        self._profile = profile
        self.observe(lambda _: self._fill(), "value")
        page.watch(self.reset, profile)
        page.watch(self._add, self.extra)
        self.reset()

    def reset(self) -> None:
        """Go back to the profile's own proportions."""
        self._page.put(self, value={})
        self._fill()

    def _fill(self) -> None:
        own = (100 * sigkit.profile(self._profile.value).shares).round(1).to_dict()
        percentages = self.value or own
        for name, percentage in percentages.items():
            if name not in self.boxes:
                self.boxes[name] = number_box(name.replace("_", " "), 0, 0, 100)
                self._page.watch(partial(self._edit, name), self.boxes[name])
            self._page.put(self.boxes[name], value=percentage)
        self.children = [self.boxes[name] for name in percentages]
        self._percentages = percentages

    def _edit(self, name: str) -> None:
        self.value = self._percentages | {name: self.boxes[name].value}

    def _add(self) -> None:
        name = self.extra.value
        self._page.put(self.extra, index=0)
        self.value = self._percentages | {name: self._percentages.get(name) or 10.0}


class ProfilesPage(Page):
    """A simulation under the visitor's control, its recovery, and studies that compare methods.

    Parameters
    ----------
    cards : list, optional
        Names in `CARDS`, and functions that make a card from the page. By default, all of `CARDS`.

    Attributes
    ----------
    simulation : Step
        Its value is a `Simulation`.
    """

    def __init__(self, cards: Iterable[str | CardMaker] | None = None) -> None:
        super().__init__()
        self.profile = widgets.Dropdown(description="Cancer profile", options=list(PROFILES), value="lung")
        self.proportions = Proportions(self, self.profile)
        self.samples = number_box("Samples, G", 30, 2, 2000, step=10)
        self.mutations = number_box("Mutations a sample, r", 1000, 1, 10**6, step=100)
        self.noise = widgets.Dropdown(description="Noise model", options=_NOISE)
        self.pi = widgets.FloatSlider(0.6, max=0.95, step=0.05, description="Absence, pi", continuous_update=False)
        self.seed = number_box("Seed", 0, 0, 10**9)
        controls = {"profile": self.profile, "proportions": self.proportions, "G": self.samples, "r": self.mutations}
        controls |= {"noise": self.noise, "pi": self.pi, "seed": self.seed}
        self.simulation = Step(self, "Simulating", _simulate, controls, when="now", prepare=self._suit_noise)
        meaning = "Each COSMIC v2 signature's percentage. They are scaled to sum to 100."
        fields = [
            field(self.profile, "Which signatures act in this cancer, and how strongly."),
            widgets.Accordion(
                [field(self.proportions, meaning, self.proportions.extra)], titles=["Edit its proportions"]
            ),
            field(self.samples, "Tumours in the simulated cohort."),
            field(self.mutations, "The mean: about 100 for an exome, and 5,000 for a genome."),
            field(self.noise, "How much the samples differ from each other."),
            field(self.pi, "Under zero inflation, the chance that a signature is absent from a sample."),
            field(self.seed, "Another number draws another cohort."),
        ]
        self.arrange(fields, CARDS, cards)
        self.simulation.run()

    def _suit_noise(self) -> None:
        self.pi.disabled = self.noise.value not in ("zip", "zinb")


def _simulate(_: None, settings: Settings) -> Simulation:
    profile = settings["profile"]
    if settings["proportions"]:
        profile = sigkit.profile(settings["proportions"], name=f"{profile}, edited")
    return sigkit.simulate(profile, settings["G"], settings["r"], settings["seed"], **studies.noise_of(settings))


def _summary(page: ProfilesPage) -> Card:
    def draw(made: Simulation) -> dict[str, Any]:
        totals = made.catalogue.sum()
        figures = counts(sample=len(totals), true_signature=len(made.profile.shares), empty_sample=(totals == 0).sum())
        figures["mutations a sample"] = f"{totals.mean():,.0f}"
        return {"heading": heading(f"Simulated {made.profile.name}"), "figures": tiles(figures)}

    return Card(page.simulation, "", "", draw)


def _cohort(page: ProfilesPage) -> Card:
    def draw(made: Simulation) -> dict[str, Any]:
        rising = made.catalogue.sum().sort_values(kind="stable").index  # as the burdens are drawn
        return {
            "burden": plots.burden(made.catalogue, width=WIDTH - 100, height=110),
            "true-exposures": plots.exposures(made.exposures, order=rising, width=WIDTH - 100, height=150),
            "spectra": plots.spectrum(views.leading_spectra(made.catalogue, 1), width=WIDTH, height=70),
            "catalogue": File("Catalogue", made.catalogue.copy, matrix=True),
            "truth": File("True exposures", made.exposures.copy, matrix=True),
        }

    meaning = "Burdens, true exposures, and the spectra of the mean and the largest sample."
    return Card(page.simulation, "The simulated cohort", meaning, draw)


def _extraction(page: ProfilesPage) -> Card:
    def work(made: Simulation, settings: Settings) -> tuple[Simulation, Fit]:
        return made, sigkit.extract(made.catalogue, settings["method"])

    method = widgets.Dropdown(description="Extraction method", options=list(extraction.METHODS))
    step = Step(page, "Extracting with {method}", work, {"method": method}, page.simulation, wait=_SETTLE)
    choice = field(method, "It sees only the counts, and chooses how many signatures to find.")
    meaning = (
        f"A true signature is found if it is an extracted one's closest in COSMIC v2, at a cosine of {_H} or more."
    )
    return Card(step, "What extraction recovers", meaning, lambda pair: _recovered(*pair), choice)


def recovery(made: Simulation, fit: Fit) -> pd.DataFrame:
    """A row a true signature: whether it was found, and the extracted one that found it or else came closest."""
    matches = sigkit.match(fit.signatures, made.profile.reference, _H)["match"]
    cosines = similarity(made.signatures, fit.signatures)
    finds = cosines.index.to_numpy()[:, None] == matches.to_numpy()
    closest = (cosines + finds).idxmax(axis=1)
    columns = {
        "share": made.profile.shares,
        "outcome": np.where(finds.any(axis=1), "found", "missed"),
        "closest": closest,
        "its_match": closest.map(matches),
        "cosine": [cosines.at[name, extracted] for name, extracted in closest.items()],
        "h": _H,
    }
    return pd.DataFrame(columns, cosines.index)


def _recovered(made: Simulation, fit: Fit) -> dict[str, Any]:
    scores = sigkit.score_signatures(fit.signatures, made.signatures, made.profile.reference, _H).iloc[0]
    figures = {f"extracted, for {len(made.exposures)} true": str(len(fit.exposures))}
    figures |= {f"{name} at h = {_H}": f"{scores[name]:.0%}" for name in ("sensitivity", "specificity")}
    table = recovery(made, fit)
    pairs = {}
    for name, row in table.iterrows():
        pairs[f"{row['outcome'].upper()}: true {name}, {row['share']:.0%} of mutations"] = made.signatures[name]
        elsewhere = f", but it matches {row['its_match']}" if row["its_match"] not in (name, NEW) else ""
        pairs[f"Closest to {name}: cosine {row['cosine']:.3f}{elsewhere}"] = fit.signatures[row["closest"]]
    return {
        "figures": tiles(figures),
        "missed": _missed(table.index[table["outcome"] == "missed"]),
        "recovered": plots.spectrum(pd.DataFrame(pairs), columns=2, width=WIDTH + 40, height=55),
        "recovery": File("Recovery", lambda: table.assign(**scores[["sensitivity", "specificity"]])),
        "signatures": File("Extracted signatures", fit.signatures.copy, matrix=True),
    }


def _missed(names: pd.Index) -> str:
    return warning(f"Missed: {', '.join(names)}.") if len(names) else "No true signature was missed."


def _refit(page: ProfilesPage) -> Card:
    def work(made: Simulation, settings: Settings) -> tuple[Simulation, Fit]:
        return made, sigkit.refit(made.catalogue, made.profile.reference, settings["method"])

    method = widgets.Dropdown(description="Refit method", options=list(refitting.METHODS))
    step = Step(page, "Refitting with {method}", work, {"method": method}, page.simulation, wait=_SETTLE)
    choice = field(method, "It is given all 30 COSMIC v2 signatures, true and false.")
    meaning = "A point for each signature in each sample. Points on an axis were missed or invented."
    return Card(step, "What refitting recovers", meaning, lambda pair: _refitted(*pair), choice)


def _refitted(made: Simulation, fit: Fit) -> dict[str, Any]:
    truth = made.exposures.reindex(fit.exposures.index, fill_value=0)
    total = max(fit.exposures.to_numpy().sum() + truth.to_numpy().sum(), 1)
    true = made.exposures.index
    missed = true.difference(fit.summary.index, sort=False)
    figures = {
        "of mutations misplaced": f"{(fit.exposures - truth).abs().to_numpy().sum() / total:.1%}",
        "true signatures found": f"{len(true) - len(missed)} of {len(true)}",
    }

    def estimates() -> pd.DataFrame:
        both = pd.DataFrame({"truth": truth.stack(), "estimate": fit.exposures.stack()})
        return both.rename_axis(["signature", "sample"]).reset_index()

    return {
        "figures": tiles(figures | counts(false_signature=len(fit.summary.index.difference(true)))),
        "missed": _missed(missed),
        "truth-against-estimate": plots.truth_against_estimate(truth, fit.exposures, width=360),
        "estimates": File("True and estimated exposures", estimates),
    }


CARDS: dict[str, CardMaker] = {
    "summary": _summary,
    "cohort": _cohort,
    "extraction": _extraction,
    "refit": _refit,
    "plan": studies.plan_card,
    "shipped study": studies.shipped_card,
    "new study": studies.new_study_card,
}

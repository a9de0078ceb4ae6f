"""Cards of many simulations: the shipped study, a small new one, and a plan for a cohort."""

from functools import cache
from typing import Any

import ipywidgets as widgets
import pandas as pd

import sigkit
from sigkit import plots
from sigkit.errors import InputError
from sigkit.evaluation.planner import Plan
from sigkit.evaluation.study.result import Study
from sigkit.extraction.api import METHODS
from sigkit.launch.widgets.cards import Card, File, counts, heading, tiles, warning
from sigkit.launch.widgets.jobs import without_paths
from sigkit.launch.widgets.page import WIDTH, Page, field, number_box, row
from sigkit.launch.widgets.steps import Controls, Settings, Step
from sigkit.simulation.api import Simulation

CUTOFFS = [percent / 100 for percent in range(50, 101)]  # every place of a slider for h

_SCORES = {"Sensitivity": "sensitivity", "Specificity": "specificity", "Cosine to the truth": "mean_cosine"}
_AXES = {"Samples, G": "samples", "Mutations, r": "mutations", "Cut-off, h": "cutoff"}
_APPROACHES = {"Extraction": "extract", "Refitting": "refit"}
_SEVERAL = "Hold Ctrl or ⌘ to choose several."


@cache
def shipped() -> Study:
    """The study that ships with sigkit."""
    return sigkit.shipped_study()


@cache
def shipped_at_every_cutoff() -> pd.DataFrame:
    """Its summary for 30 samples of 1,000 mutations, at each of `CUTOFFS`."""
    usual = "samples == 30 and mutations == 1000"
    return Study({}, cosines={"recovery": shipped().cosines["recovery"].query(usual)}).at(CUTOFFS).summary


def cutoff_slider() -> widgets.FloatSlider:
    """A slider for h."""
    return widgets.FloatSlider(0.8, min=CUTOFFS[0], max=CUTOFFS[-1], step=0.01, description="Cut-off h")


def noise_of(settings: Settings) -> Settings:
    """The options of `simulate` among the profiles dashboard's settings."""
    return {name: settings[name] for name in ("noise", "pi") if name in settings}


def shipped_card(page: Page) -> Card:
    """The shipped study's scores against G, r or h."""
    summary = shipped().summary
    studied = [name for name in METHODS if name in set(summary["method"])]
    score = widgets.Dropdown(description="Score", options=_SCORES)
    against = widgets.Dropdown(description="Against", options=_AXES)
    methods = widgets.SelectMultiple(description="Methods shown", options=studied, value=studied[:4], rows=4)

    def draw(summary: pd.DataFrame) -> dict[str, Any]:
        shown = summary[summary["method"].isin(methods.value)]
        chart = plots.score_chart(shown, score.value, against.value, width=WIDTH)
        return {"shipped-study": chart, "shipped-scores": File("Scores", shown.assign(rank="given").copy)}

    step = Step(page, "Opening the study", lambda *_: summary, when="now")
    step.run()
    choices = row(
        field(score, "True signatures found, false ones avoided, or how close the found ones are."),
        field(against, "What varies. The rest is held as the chart says."),
        field(methods, _SEVERAL),
    )
    meaning = "From the study that ships with sigkit, whatever is set at the side. Each method was given the true rank."
    view: Controls = {"shown": score, "against": against, "methods": methods}
    return Card(step, "Compare profiles and methods", meaning, draw, choices, view=view)


def _starter(step: Step, label: str) -> list[widgets.DOMWidget]:
    """A step's button and progress bar."""
    button = widgets.Button(description=label, button_style="primary")
    button.on_click(lambda _: step.run())
    return [button, step.job]


def new_study_card(page: Any) -> Card:
    """Repeats of the page's simulation, extracted by several methods."""
    methods = widgets.SelectMultiple(description="Methods", options=list(METHODS), index=(0, 1), rows=4)
    replicates = number_box("Replicates", 5, 1, 200)
    h = cutoff_slider()
    controls: Controls = {"methods": methods, "replicates": replicates}
    step = Step(page, "Running the study", _study, controls, page.simulation, when="asked")
    choices = row(
        field(methods, _SEVERAL),
        field(replicates, "Cohorts simulated for each method."),
        field(h, "The cosine at which an extracted signature matches."),
    )
    meaning = "Repeats the simulation set at the side. Each method is told the true number of signatures."
    return Card(step, "Run a small study", meaning, _studied, choices, *_starter(step, "Run study"), h=h)


def _study(made: Simulation, settings: Settings) -> Study:
    if not settings["methods"]:
        raise InputError("Choose at least one method.")
    design = (settings["G"], settings["r"], CUTOFFS, settings["replicates"], settings["seed"])
    options: dict[str, Any] = {"simulation": noise_of(settings), "parts": ["recovery"], "workers": 1}
    return sigkit.evaluate(list(settings["methods"]), [made.profile], *design, **options)


def _studied(study: Study) -> dict[str, Any]:
    failed = study.coverage["failed"].sum()
    finished = study.coverage["cells"].sum() - failed
    shown = {"figures": tiles(counts(finished_extraction=finished, failed_extraction=failed))}
    for place, failure in enumerate(study.failures.itertuples()):
        reason = without_paths(failure.error.removeprefix("InputError: "))
        shown[f"failure-{place}"] = warning(f"{failure.method} failed in {failure.cells:,} of its cohorts: {reason}")
    chart = plots.cutoff_scores(study.summary, width=WIDTH)
    scores = study.summary.assign(rank="given")
    return shown | {"new-study": chart, "study-scores": File("Scores at every h", scores.copy)}


def plan_card(page: Any) -> Card:
    """How many samples and mutations it takes to find a signature in the page's cancer."""
    signature = widgets.Dropdown(description="Signature to find", options=sigkit.cosmic(2).columns.tolist(), index=2)
    percent = number_box("Its percentage of mutations", 10, 0.1, 99)
    approach = widgets.Dropdown(description="Found by", options=_APPROACHES)
    replicates = number_box("Cohorts a design", 10, 1, 200)
    controls: Controls = {"signature": signature, "percent": percent, "by": approach, "replicates": replicates}
    step = Step(page, "Planning", _plan, controls, page.simulation, when="asked")
    choices = row(
        field(signature, "It joins the profile set at the side."),
        field(percent, "The other signatures divide the rest."),
        field(approach, "With sigkit's default method."),
        field(replicates, "With the signature, and as many without."),
    )
    meaning = "The chance of finding a signature, at the G and r set at the side and at a third and three times each."
    return Card(step, "Plan a cohort", meaning, _planned, choices, *_starter(step, "Plan"))


def _plan(made: Simulation, settings: Settings) -> Plan:
    def around(middle: float) -> list[int]:
        return [max(2, round(middle * factor)) for factor in (1 / 3, 1, 3)]

    options = {name: settings[name] for name in ("by", "replicates", "seed")}
    options |= {"samples": around(settings["G"]), "mutations": around(settings["r"]), "simulation": noise_of(settings)}
    return sigkit.plan(made.profile, settings["signature"], settings["percent"] / 100, workers=1, **options)


def _planned(plan: Plan) -> dict[str, Any]:
    return {
        "answer": heading(repr(plan), 3),
        "bound": "Enough is 80% power with at most 10% false alarms. Real cohorts are noisier, so allow more.",
        "plan": plots.plan_chart(plan.table),
        "designs": File("Designs", plan.table.copy),
    }

"""What the reports of a simulation and of a study open with."""

from collections.abc import Iterator

import pandas as pd

from sigkit.analyses.matching import similarity
from sigkit.errors import counted
from sigkit.evaluation.study.result import Study, shipped_study
from sigkit.simulation.api import Simulation

ENOUGH = 0.8  # the sensitivity that a design should reach
_PLAN = "sigkit plan answers this for one signature in a cohort like yours."


def cutoff_of(study: Study) -> float:
    """The study's cut-off that is nearest the usual one, 0.8."""
    return min(study.parameters["cutoffs"], key=lambda h: abs(h - 0.8))


def study_findings(study: Study) -> Iterator[str]:
    """Which method did best in each part that was run, and how many samples it needed."""
    h = cutoff_of(study)
    if study.table["sensitivity"].notna().any():
        standings = study.pooled().query("cutoff == @h").sort_values("sensitivity", ascending=False)
        best = standings["method"].iloc[0]
        yield f"Told the number of signatures, {_leader(standings, 'sensitivity', 'finds the most true ones', h)}"
        yield _samples_needed(study.summary.query("cutoff == @h"), best)
    if study.runs["rank"]["f1"].notna().any():
        standings = study.pooled(part="rank").query("cutoff == @h").sort_values("f1", ascending=False)
        yield f"Left to choose the number of signatures, {_leader(standings, 'f1', 'does best', h)}"
    for table, score, words in (
        (study.mse, "mse", "refits with the least error: its mean squared error"),
        (study.reconstruction, "reconstruction_error", "rebuilds the real cohorts best: its error"),
    ):
        errors = table.groupby("method")[score].mean().dropna().sort_values()
        if len(errors):
            beside = f", against {errors.iloc[1]:,.0f} for {errors.index[1]}" if len(errors) > 1 else ""
            yield f"Of {counted(len(errors), 'method')}, {errors.index[0]} {words} is {errors.iloc[0]:,.0f}{beside}."
    for task, timing in study.timing.dropna(subset="seconds").groupby("task"):
        fastest = timing[timing["samples"] == timing["samples"].max()].nsmallest(1, "seconds").iloc[0]
        yield f"The fastest at {task} is {fastest.method}: {fastest.seconds:.2g} CPU s for {fastest.samples} samples."
    if failed := study.coverage["failed"].sum():
        yield f"{failed:,} of {counted(study.coverage['cells'].sum(), 'run')} failed, and are left out of every mean."


def _leader(standings: pd.DataFrame, score: str, feat: str, h: float) -> str:
    best = standings.iloc[0]
    others = standings.iloc[1:]
    sentence = f"{best['method']} {feat}: its {score.replace('f1', 'F1')} is {best[score]:.0%} at h = {h:g}."
    if others.empty:
        return f"{sentence} No other method was run."
    level = others.loc[~(others[f"{score}_upper"] < best[f"{score}_lower"]), "method"]
    return sentence + (f" These replicates cannot tell it from {', '.join(level)}." if len(level) else "")


def _samples_needed(summary: pd.DataFrame, method: str) -> str:
    """From the rows of `Study.summary` at one cut-off."""
    designs = summary.query("method == @method").groupby(["samples", "mutations"])["sensitivity"].mean().dropna()
    enough = designs[designs >= ENOUGH]
    samples, mutations = enough.index[0] if len(enough) else designs.idxmax()
    found = designs[samples, mutations]
    design = f"{counted(samples, 'sample')} of {counted(mutations, 'mutation')}, where it finds {found:.0%}"
    if len(enough):
        return f"The smallest cohort tried in which {method} finds {ENOUGH:.0%} of them has {design}. {_PLAN}"
    return f"No cohort tried is enough for {method} to find {ENOUGH:.0%} of them. The best has {design}. {_PLAN}"


def simulation_findings(simulation: Simulation) -> Iterator[str]:
    """What was simulated, what will be hard to recover, and how the shipped study fared on that profile."""
    totals = simulation.catalogue.sum()
    made = simulation.exposures.mean(axis=1)
    name = simulation.profile.name
    empty = f" {counted((totals == 0).sum(), 'sample')} came out empty." if (totals == 0).any() else ""
    yield (
        f"Simulated {counted(len(totals), 'sample')} with a mean of {totals.mean():,.0f} mutations, from "
        f"{counted(len(made), 'signature')} of the {name} profile.{empty}"
    )
    cosines = similarity(simulation.signatures, simulation.signatures).stack()
    cosines = cosines[[first != second for first, second in cosines.index]]
    if len(cosines):
        yield (
            f"Hardest to recover: {made.idxmin()}, with {made.min():,.0f} mutations a sample, and the most alike, "
            f"{' and '.join(map(str, cosines.idxmax()))} (cosine {cosines.max():.2f})."
        )
    rows = shipped_study().table.query("profile == @name and cutoff == 0.8")
    if len(rows):
        study = Study({"recovery": rows})
        standings = study.pooled().sort_values("sensitivity", ascending=False)
        leader = _leader(standings, "sensitivity", "finds the most signatures", 0.8)
        yield f"In the shipped study of this profile, {leader}"
        yield _samples_needed(study.summary, standings["method"].iloc[0])

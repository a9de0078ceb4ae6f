"""The cohort dashboard's closer look at one sample and at one signature."""

from contextlib import suppress
from typing import Any

import pandas as pd

import sigkit
from sigkit import plots
from sigkit.analyses.matching import NEW
from sigkit.errors import InputError, counted
from sigkit.launch.report import sections, views
from sigkit.launch.widgets.cards import Card, heading, warning
from sigkit.launch.widgets.findings import Fitted, Judged
from sigkit.launch.widgets.page import WIDTH, field


def sample_named(typed: str, samples: pd.Index) -> object | None:
    """The sample with this name, in any letter case unless that leaves a choice."""
    names = samples.map(str)
    for matches in (names == typed, names.str.casefold() == typed.strip().casefold()):
        if matches.sum() == 1:
            return samples[matches][0]
    return None


def sample_card(page: Any) -> Card:
    """One sample's spectrum, reconstruction and residual, and its signatures with their doubt."""

    def draw(fitted: Fitted) -> dict[str, Any]:
        fit = fitted.fit
        if (name := sample_named(page.sample.value, fit.catalogue.columns)) is None:
            return {"unknown": warning(f"No sample is named '{page.sample.value}'.")}
        rows = fitted.table[fitted.table["sample"] == name].drop(columns="sample").set_index("signature")
        shown = {}
        if fit.quality.loc[name].get("flagged", False):
            shown["flag"] = warning("Flagged: these signatures do not describe this sample well, so read it with care.")
        return shown | {
            "sample": plots.sample(fit, name, width=WIDTH),
            "intervals": plots.intervals(fit, name, width=300),
            "shares": views.with_intervals(rows, fit.diagnostics.get("level")),
        }

    meaning = "What was seen, what the signatures explain, and what is left. A share is a part of its mutations."
    choice = field(page.sample, "Click a sample in any chart, or type its name.")
    return Card(page.fitted, "Sample", meaning, draw, choice, view={"sample": page.sample}, on_click=page.select)


def evidence_card(page: Any) -> Card:
    """The reasons for one sample's verdicts on processes."""

    def draw(judged: Judged) -> dict[str, Any]:
        table = judged.table
        name = None if table is None else sample_named(page.sample.value, pd.Index(table["sample"].unique()))
        if table is None or name is None:
            return {}
        rows = table[table["sample"] == name].drop(columns="sample").set_index("process")
        rows = views.with_intervals(rows).sort_values("probability", ascending=False, kind="stable")
        shown = {"name": heading(str(name), 3), "evidence": rows}
        cohort = judged.selection.cohort
        if cohort.segments is not None:
            with suppress(InputError):  # scars need a human build
                shown["scars"] = cohort.segments.scars(cohort.catalogue.attrs.get("build")).filter([name], axis=0)
        return shown

    meaning = "Why each process has its verdict in this sample."
    return Card(page.judged, "Evidence", meaning, draw, view={"sample": page.sample})


def signature_card(page: Any) -> Card:
    """One signature's spectrum, known cause and carriers."""

    def draw(fitted: Fitted) -> dict[str, Any]:
        fit = fitted.fit
        page.offer(page.signature, fit.summary.index.tolist() or fit.signatures.columns.tolist())
        name = page.signature.value
        rows = fitted.table[(fitted.table["signature"] == name) & (fitted.table["mutations"] >= 0.5)]
        rows = rows.drop(columns="signature").set_index("sample")
        return {
            "cause": heading(f"{name}: {_cause(fitted, name)}", 3),
            "count": f"It is given mutations in {len(rows):,} of {counted(fit.catalogue.shape[1], 'sample')}.",
            "signature": sections.spectra(fit, [name], width=WIDTH, height=100),
            "carriers": views.with_intervals(rows, fit.diagnostics.get("level")),
        }

    choice = field(page.signature, "Click a signature in the exposures, or choose it here.")
    meaning = "Its known cause, its spectrum, and the samples that carry it."
    return Card(page.fitted, "Signature", meaning, draw, choice, view={"signature": page.signature})


def _cause(fitted: Fitted, name: str) -> str:
    causes = sigkit.aetiology()["cause"]
    if name in causes.index:
        return causes[name]
    if fitted.reference is None or fitted.fit.task == "refit":
        return "no known cause"
    h = fitted.selection.data.run_settings("extract")["h"]
    found = sigkit.identify(fitted.fit.signatures[[name]], fitted.reference, h).iloc[0]
    closest = f"{found['best']} (cosine {found['cosine']:.2f})"
    if found["match"] == NEW:
        return f"{found['identity']} at h = {h:g}; the closest known signature is {closest}"
    return f"resembles {closest}. {causes.get(found['best'], 'Its cause is unknown')}"

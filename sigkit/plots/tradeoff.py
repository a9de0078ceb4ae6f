"""What the cut-off costs: a study's sensitivity and specificity against h."""

from typing import Any

import altair as alt
import pandas as pd

from sigkit.plots import study, theme
from sigkit.plots.matching import cutoff_line, cutoff_signal
from sigkit.plots.theme import AnyChart, category, marks, number


def cutoff_scores(
    summary: pd.DataFrame,
    h: float | None = None,
    method: str | None = None,
    *,
    title: str | None = None,
    width: float = theme.WIDTH,
) -> AnyChart:
    """Each method's sensitivity and specificity against h, as near G = 30 and r = 1,000 as the study goes.

    Parameters
    ----------
    summary : DataFrame
        `Study.summary`, for one profile.
    h : float, optional
        A cut-off to mark with a line.
    method : str, optional
        A method to bring forward.
    """
    if (summary := summary.dropna(subset="sensitivity")).empty:
        return theme.message("No results", width)
    table, note = study.held_at(summary, "cutoff", {"samples": None, "mutations": None})
    forward = (table["method"] == method) | (method not in set(table["method"]))
    table = table.assign(opacity=0.35 + 0.65 * forward, weight=1.2 + 1.3 * forward)
    style = study.by_method(table)
    span = [0.5, 1] if h is not None else [table["cutoff"].min(), table["cutoff"].max()]
    x = number("cutoff", "Cut-off h", scale={"domain": span}, axis=theme.axis(tickCount=6))
    emphasis = {"opacity": number("opacity", scale=None, legend=None)}
    panels = []
    for score in ("sensitivity", "specificity"):
        rows = table[["method", "cutoff", "opacity", "weight", score, f"{score}_lower", f"{score}_upper"]]
        scale = {"domain": [0, 1]} if score == "sensitivity" else {"domainMax": 1, "zero": False}
        y = number(score, score.capitalize(), scale=scale, axis=theme.axis(format="~%", tickCount=5, domain=False))
        ends = {score: score.capitalize(), f"{score}_lower": "95% from", f"{score}_upper": "95% to"}
        tooltip = [category("method", "Method"), *(number(key, word, format=".1%") for key, word in ends.items())]
        line = {"color": style["color"], "strokeWidth": number("weight", scale=None, legend=None)}
        drawn = [
            marks(rows, {"type": "line"}, x=x, y=y, **line, **emphasis),
            marks(rows, {"type": "point", "filled": True}, x=x, y=y, tooltip=tooltip, **style, **emphasis),
        ]
        panels.append(theme.layers(*drawn, *[cutoff_line()] * (h is not None), width=width / 2 - 75, height=220))
    properties: dict[str, Any] = theme.heading(title, f"{table['profile'].iloc[0]}, {note}. Means over replicates")
    return alt.HConcatChart(hconcat=panels, **properties | ({} if h is None else {"params": cutoff_signal(h)}))

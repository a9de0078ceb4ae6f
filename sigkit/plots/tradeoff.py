"""What the cut-off costs: a study's sensitivity and specificity at h."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from sigkit.plots import study, theme
from sigkit.plots.matching import cutoff_signal
from sigkit.plots.theme import AnyChart, category, marks, number, pixels

_ROW = 20  # pixels
_SCORES = ("sensitivity", "specificity")


def cutoff_scores(
    summary: pd.DataFrame, h: float = 0.8, *, title: str | None = None, width: float = theme.WIDTH
) -> AnyChart:
    """Each method's sensitivity and specificity at one cut-off, with 95% intervals, the most sensitive first.

    Parameters
    ----------
    summary : DataFrame
        `Study.summary`, for one profile. It is read as near G = 30 and r = 1,000 as it goes.
    h : float
        The study's nearest cut-off is shown, and named. A page can move it through the signal ``h``.
    """
    summary = summary.dropna(subset="sensitivity")
    if summary.empty:
        return theme.message("No results", width)
    table, note = study.held_at(summary, "cutoff", {"samples": None, "mutations": None})
    table = table.sort_values(list(_SCORES), ascending=False, kind="stable")
    table["y"] = (table.groupby("cutoff").cumcount() + 0.5) * _ROW
    table["colour"] = table["method"].map(study.method_colour)
    cutoffs = np.sort(table["cutoff"].unique())
    edges = np.concatenate([[-1], (cutoffs[1:] + cutoffs[:-1]) / 2, [2]])
    place = np.searchsorted(cutoffs, table["cutoff"])
    table = table.assign(nearest_from=edges[place], nearest_to=edges[place + 1])
    scores = [score + end for score in _SCORES for end in ("", "_lower", "_upper")]
    table = table[["method", "cutoff", "y", "colour", "nearest_from", "nearest_to", *scores]]

    panels = [_panel(table, score, width / 2 - 165) for score in _SCORES]
    about = f"{summary['profile'].iloc[0]}, {note}. Each method was given the true rank. Means with 95% intervals"
    properties: dict[str, Any] = theme.heading(title, about) | {"data": theme.data(table), "params": cutoff_signal(h)}
    properties["transform"] = [{"filter": "h >= datum.nearest_from && h < datum.nearest_to"}]
    return alt.HConcatChart(hconcat=panels, **properties)


def _panel(table: pd.DataFrame, score: str, width: float) -> alt.LayerChart:
    x = number(score, scale=study.share_scale(table, score), axis=theme.axis(format="~%", tickCount=5))
    row = {"y": pixels("y"), "color": theme.literal("colour")}
    words = {"type": "text", "align": "left", "fontSize": 11, "color": theme.INK}
    mean, lower, upper = (f"format(datum.{score}{end}, '.0%')" for end in ("", "_lower", "_upper"))
    figures = f"{mean} + (isValid(datum.{score}_lower) ? ' (' + {lower} + ' to ' + {upper} + ')' : '')"
    name = f"'{score.capitalize()} at h = ' + format(datum.cutoff, '.2f')"
    header = words | {"x": 0, "y": -8, "fontWeight": "bold"}
    drawn = [
        marks(None, header, f"datum.y < {_ROW}", text={"value": {"expr": name}}),
        marks(None, {"type": "rule"}, x=x | {"field": f"{score}_lower"}, x2={"field": f"{score}_upper"}, **row),
        marks(None, {"type": "circle", "opacity": 1, "size": 45}, x=x, **row),
        marks(None, words | {"x": width + 10}, y=pixels("y"), text={"value": {"expr": figures}}),
    ]
    if score == _SCORES[0]:
        drawn.append(marks(None, words | {"x": -8, "align": "right"}, y=pixels("y"), text=category("method")))
    return theme.layers(*drawn, width=width, height=_ROW * table["method"].nunique())

"""The figures of a study. Figure numbers are those of Omichessan et al. (2019)."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from sigkit.errors import InputError, choose
from sigkit.extraction import api as extraction
from sigkit.plots import theme
from sigkit.plots.theme import AnyChart, category, marks, number
from sigkit.refitting import api as refitting

TITLES = {
    "samples": "Samples, G",
    "mutations": "Mutations, r",
    "cutoff": "Cut-off, h",
    "f1": "F1",
    "mse": "Mean squared error",
    "seconds": "CPU seconds",
    "rank_error": "Chosen minus true rank",
    "rank_right": "Right rank",
}
_SHARES = ("sensitivity", "specificity", "precision", "f1", "mean_cosine", "rank_right")
_USUAL = {"samples": 30, "mutations": 1000, "cutoff": 0.8}
_SHAPES = ("circle", "square", "diamond", "triangle-up")


def _title(column: str) -> str:
    return TITLES.get(column, column.replace("_", " ").capitalize())


def method_colour(name: str) -> str:
    """A method's colour, which depends on its name alone. The two defaults are black."""
    for table in (extraction.METHODS, refitting.METHODS):
        if name in table:
            return (theme.INK, *theme.PALETTE)[list(table).index(name) % (len(theme.PALETTE) + 1)]
    return theme.signature_colour(name)


def by_method(table: pd.DataFrame) -> dict[str, Any]:
    """The colour and shape encodings of a table's methods."""
    names = table["method"].unique().tolist()
    colours = {"domain": names, "range": [method_colour(name) for name in names]}
    shapes = {"domain": names, "range": [_SHAPES[place % len(_SHAPES)] for place in range(len(names))]}
    legend = theme.legend(symbolOpacity=1, symbolSize=70)
    return {
        "color": category("method", scale=colours, legend=legend),
        "shape": category("method", scale=shapes, legend=legend),
    }


def _tooltip(table: pd.DataFrame, score: str) -> list[dict[str, Any]]:
    labels = ("method", "profile", "cohort", "signature", "samples", "mutations", "cutoff", "replicates", "failed")
    ends = {score: _title(score), f"{score}_lower": "95% from", f"{score}_upper": "95% to"}
    named = [category(label, _title(label)) for label in labels if label in table]
    return named + [number(field, title, format=",.3~r") for field, title in ends.items()]


def _only(table: pd.DataFrame, score: str) -> pd.DataFrame:
    """The rows that have `score`, without the other scores."""
    others = [name.removesuffix("_lower") for name in table if name.endswith("_lower") and name != f"{score}_lower"]
    return table.drop(columns=[name + end for name in others for end in ("", "_lower", "_upper")]).dropna(subset=score)


def faceted(chart: AnyChart, table: pd.DataFrame, column: str, row: str | None = None, **properties: Any) -> AnyChart:
    """A panel of `chart` for each value of `column`, and of `row`, in the table's order."""
    header = {"labelColor": theme.INK, "labelFontSize": 12, "labelPadding": 4}
    facet: Any = {
        side: category(field, sort=table[field].unique().tolist(), header=header)
        for side, field in (("column", column), ("row", row))
        if field
    }
    source: Any = theme.data(table)
    return alt.FacetChart(data=source, facet=facet, spec=chart, spacing=14, **properties)


def held_at(summary: pd.DataFrame, against: str | None, wanted: dict[str, float | None]) -> tuple[pd.DataFrame, str]:
    """Hold each axis in `wanted` at the value given, or where `against` varies most; and say where that is."""
    notes = []
    for axis, value in wanted.items():
        if axis == against or axis not in summary:
            continue
        if value is None:
            spread = summary.groupby(axis)[against or axis].nunique()
            value = min(spread.index[spread == spread.max()], key=lambda each: abs(each - _USUAL[axis]))
        there = np.isclose(summary[axis], value)
        if not there.any():
            raise InputError(f"The study has no {axis} of {value}. It has {sorted(set(summary[axis].tolist()))}.")
        summary = summary[there]
        notes.append(f"{TITLES[axis][-1]} = {value:,g}")
    return summary, ", ".join(notes)


def _dodged(table: pd.DataFrame, x: dict, y: dict) -> tuple[alt.Chart, alt.Chart, alt.Chart]:
    """Layers of each method's intervals, a line through its means, and the means, side by side at each value of x."""
    score = y["field"]
    style = by_method(table)
    offset = category("method", scale={"domain": table["method"].unique().tolist()})
    place = {"x": x, "xOffset": offset, "color": style["color"]}
    dot = {"type": "point", "filled": True, "opacity": 1, "size": 36 if table["method"].nunique() < 8 else 20}
    whisker = {"type": "rule", "opacity": 0.4}
    return (
        marks(None, whisker, **place, y=y | {"field": f"{score}_lower"}, y2={"field": f"{score}_upper"}),
        marks(None, {"type": "line", "strokeWidth": 1.2, "opacity": 0.8}, **place, y=y),
        marks(None, dot, **place, y=y, shape=style["shape"], tooltip=_tooltip(table, score)),
    )


def share_scale(table: pd.DataFrame, score: str) -> dict[str, Any]:
    """The scale of a score from 0 to 1. Specificity is always near 1, so its scale starts at the tenth below it."""
    least = min(0.9, np.floor(table[score].min() * 10) / 10) if score == "specificity" else 0
    return {"domain": [least, 1], "clamp": True}


def score_chart(
    summary: pd.DataFrame,
    score: str = "sensitivity",
    against: str = "samples",
    *,
    cutoff: float | str | None = None,
    samples: int | None = None,
    mutations: float | None = None,
    title: str | None = None,
    width: float = theme.WIDTH,
) -> AnyChart:
    """Each method's score with its Monte Carlo interval, in a panel for each profile (Figs 4 to 7).

    Parameters
    ----------
    summary : DataFrame
        `Study.summary` or `Study.ranks`.
    score : str
        Any score of that table.
    against : {"samples", "mutations", "cutoff"}
    cutoff, samples, mutations : optional
        Where to hold the other two axes: by default, as near h = 0.8, G = 30 and r = 1,000 as the grid allows.
        ``cutoff="all"`` gives a row of panels for each cut-off.
    """
    against = choose("axis", against, _USUAL)
    score = choose("score", score, [name.removesuffix("_lower") for name in summary if name.endswith("_lower")])
    table = _only(summary, score)
    if table.empty:
        return theme.message("No results", width)
    by_cutoff = cutoff == "all" and against != "cutoff"
    wanted: dict[str, Any] = {"samples": samples, "mutations": mutations} | ({} if by_cutoff else {"cutoff": cutoff})
    table, note = held_at(table, against, wanted)
    table = table.assign(row=[f"h = {h:g}" for h in table["cutoff"]])
    ticks = theme.axis(labelAngle=0, format=".2~f" if against == "cutoff" else "~s")
    x = {"field": against, "type": "ordinal", "title": TITLES[against], "axis": ticks, "scale": {"paddingInner": 0.45}}
    scale = share_scale(table, score) if score in _SHARES else {}
    y = number(score, _title(score), scale=scale, axis=theme.axis(tickCount=5))
    height = 120 if by_cutoff else 220
    panel = theme.layers(*_dodged(table, x, y), width=_panel_width(table["profile"], width), height=height)
    heading = theme.heading(title, f"{note}. Means with 95% Monte Carlo intervals")
    return faceted(panel, table, "profile", "row" if by_cutoff else None, **heading)


def _panel_width(panels: pd.Series, width: float) -> float:
    return min(420, max(110, width / panels.nunique() - 14))


def _settings(table: pd.DataFrame) -> pd.DataFrame:
    """Name each row's simulation in a column ``setting``."""
    axes = zip(table["profile"], table["samples"], table["mutations"], strict=True)
    return table.assign(setting=[f"{name}, G = {size:,}, r = {burden:,g}" for name, size, burden in axes])


def bias_chart(bias: pd.DataFrame, *, title: str | None = None, width: float = theme.WIDTH) -> AnyChart:
    """Each refit method's bias for each signature, from `Study.bias` (Fig 9). True signatures come first, shaded."""
    if bias["bias"].isna().all():
        return theme.message("No results", width)
    table = _settings(_only(bias.assign(acts=bias["truth"] > 0), "bias"))
    order = table.groupby("signature", sort=False)["acts"].max().sort_values(ascending=False, kind="stable").index
    ticks = theme.axis(labelAngle=-90, ticks=False, labelPadding=4)
    x = category("signature", scale={"domain": order.tolist(), "paddingInner": 0.2}, axis=ticks)
    y = number("bias", "Bias, mutations", axis=theme.axis(tickCount=6))
    intervals, _, means = _dodged(table, x, y)
    shade = marks(None, {"type": "rect", "color": theme.GRID}, "datum.acts", x=x)
    heading = theme.heading(title, "Estimated minus true exposure, with 95% intervals. True signatures are shaded")
    panel = theme.layers(shade, intervals, means, width=width, height=200)
    return faceted(panel, table, "", "setting", **heading)


def _log_scale(values: pd.Series) -> dict[str, Any]:
    """A log scale about the positive values, which holds zeros and wide intervals at its ends."""
    positive = values[values > 0]
    domain = [positive.min() / 2, positive.max() * 2] if len(positive) else [0.1, 10]
    return {"type": "log", "domain": domain, "clamp": True, "nice": False}


def _log_axis(scale: dict[str, Any]) -> dict[str, Any]:
    low, high = scale["domain"]
    steps = (1,) if high > 300 * low else (1, 2, 5)
    ticks = [step * 10.0**power for power in range(-9, 19) for step in steps if low <= step * 10.0**power <= high]
    return theme.axis(values=ticks, format="~s" if low >= 1 else "~g")


def _rows_of_methods(table: pd.DataFrame, x: dict, width: float) -> alt.LayerChart:
    """A line of the panel for each method, with its mean and interval along x."""
    score = x["field"]
    colour = by_method(table)["color"] | {"legend": None}
    place = {"y": theme.rows("method", table["method"].unique()), "color": colour}
    return theme.layers(
        marks(None, {"type": "rule"}, x=x | {"field": f"{score}_lower"}, x2={"field": f"{score}_upper"}, **place),
        marks(None, {"type": "circle", "opacity": 1, "size": 40}, x=x, tooltip=_tooltip(table, score), **place),
        width=width,
        height=20 * table["method"].nunique(),
    )


def standings_chart(
    pooled: pd.DataFrame,
    score: str = "sensitivity",
    *,
    cutoff: float | None = None,
    title: str | None = None,
    width: float = theme.WIDTH,
) -> AnyChart:
    """Methods in order of a score averaged over the grid, from ``Study.pooled(["method", "profile"])``."""
    score = choose("score", score, [share for share in _SHARES if share in pooled])
    table = _only(pooled, score)
    if table.empty:
        return theme.message("No results", width)
    table, note = held_at(table, None, {"cutoff": cutoff})
    overall = table.groupby("method")[score].transform("mean")
    table = table.loc[overall.sort_values(ascending=False, kind="stable").index]
    x = number(score, _title(score), scale={"domain": [0, 1]}, axis=theme.axis(tickCount=5))
    panel = _rows_of_methods(table, x, _panel_width(table["profile"], width))
    heading = theme.heading(title, f"{note}. Means over the grid with 95% Monte Carlo intervals")
    return faceted(panel, table, "profile", **heading)


def mse_chart(mse: pd.DataFrame, *, title: str | None = None, width: float = theme.WIDTH) -> AnyChart:
    """Each refit method's mean squared error with its interval, from `Study.mse` (Fig 9)."""
    table = _settings(_only(mse, "mse"))
    if table.empty:
        return theme.message("No results", width)
    scale = _log_scale(table["mse"])
    x = number("mse", _title("mse"), scale=scale, axis=_log_axis(scale))
    panel = _rows_of_methods(table, x, _panel_width(table["setting"], width))
    return faceted(panel, table, "setting", **theme.heading(title, "Means with 95% Monte Carlo intervals"))


def reconstruction_chart(
    runs: pd.DataFrame, score: str = "reconstruction_error", *, title: str | None = None, width: float = theme.WIDTH
) -> AnyChart:
    """Error of each repeated run on real cohorts, with and without the hypermutator split (Fig 3 and S5).

    Parameters
    ----------
    runs : DataFrame
        ``Study.runs["reconstruction"]``.
    score : {"reconstruction_error", "error_as_fitted"}
        The error on the original samples, or on the pieces that the split made.
    """
    score = choose("score", score, ("reconstruction_error", "error_as_fitted"))
    table = runs[["method", "cohort", "split", score]].dropna()
    if table.empty:
        return theme.message("No results", width)
    ways = ["Whole samples", "Hypermutators split"]
    table = table.assign(way=np.where(table["split"], ways[1], ways[0]))
    dots = marks(
        None,
        {"type": "circle", "opacity": 0.6, "size": 30},
        x=number(score, _title(score), scale={"zero": False}, axis=theme.axis(format=",~r", tickCount=3)),
        y=theme.rows("method", table["method"].unique()),
        yOffset=category("way", scale={"domain": ways}),
        color=category("way", scale={"domain": ways, "range": [theme.ACCENT, theme.ALERT]}, legend=theme.legend()),
        tooltip=[category("method", "Method"), number(score, _title(score), format=",.4~r")],
    )
    panel = theme.layers(dots, width=_panel_width(table["cohort"], width), height=22 * table["method"].nunique())
    heading = theme.heading(title, "Frobenius norm in mutations, a point a run")
    return faceted(panel, table, "cohort", resolve={"scale": {"x": "independent"}}, **heading)


def timing_chart(
    timing: pd.DataFrame, task: str = "extraction", *, title: str | None = None, width: float = 480
) -> AnyChart:
    """CPU time against the number of samples, from `Study.timing`: ``extraction`` (Fig 8) or ``refitting`` (Fig 10)."""
    table = _only(timing[timing["task"] == choose("task", task, ("extraction", "refitting"))], "seconds")
    if table.empty:
        return theme.message("No results", width)
    sizes = sorted(set(table["samples"].tolist()))
    scale = _log_scale(table["seconds"])
    style = by_method(table)
    dot = {"type": "point", "filled": True, "opacity": 1}
    across = {"type": "log", "domain": [sizes[0] / 1.15, sizes[-1] * 1.15], "nice": False}
    place = {
        "x": number("samples", TITLES["samples"], scale=across, axis=theme.axis(values=sizes, format=",d")),
        "y": number("seconds", TITLES["seconds"], scale=scale, axis=_log_axis(scale)),
    }
    return theme.layers(
        marks(None, {"type": "line", "strokeWidth": 1.4}, **place, color=style["color"]),
        marks(None, dot, **place, **style, tooltip=_tooltip(table, "seconds")),
        data=theme.data(table),
        width=width,
        height=280,
        **theme.heading(title, f"Samples drawn from the {table['cohort'].iloc[0]} cohort, on one core"),
    )

"""Charts with a bar or a point for each sample. Past a few hundred samples, neighbours share a column."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sigkit.errors import choose, counted
from sigkit.plots import layouts, theme
from sigkit.plots.arrangement import Arrangement, cluster_order, members, places_in, sorted_within
from sigkit.plots.theme import AnyChart, category, marks, number, pixels
from sigkit.tables import Groups

ORDERS = ("burden", "cluster", "given")
_MOST_BARS = 250
_MOST_POINTS = 600
_MOST_OUTLIERS = 100  # of each group
_HEADROOM = 1.3  # how far a log axis reaches past its values, as a factor


def burden(
    catalogue: pd.DataFrame | pd.Series,
    groups: Groups | None = None,
    *,
    title: str | None = None,
    width: float = theme.WIDTH,
    height: float = 200,
) -> AnyChart:
    """Mutations in each sample, in rising order on a log scale, with each group's median.

    Parameters
    ----------
    catalogue : DataFrame or Series
        Channels x samples, or each sample's total.
    groups : Series, dict or list, optional
        A group for each sample name. Numbers with many values are cut at their quartiles.
    """
    totals = catalogue.sum() if isinstance(catalogue, pd.DataFrame) else catalogue
    values = totals.to_numpy(float)
    if not len(values):
        return theme.message("No samples", width)
    ordered = sorted_within(members(totals.index, groups), values)
    layout = Arrangement.of(totals.index, ordered, width, _MOST_POINTS)
    # Each column shows its least and its most mutated sample, and the outliers of each group are all drawn.
    sizes = layout.columns["size"].to_numpy(int)
    column = np.repeat(np.arange(len(sizes)), sizes)
    group_ends = np.cumsum([len(at) for at in ordered.values()])
    largest = np.subtract.outer(group_ends, 1 + np.arange(_MOST_OUTLIERS)).ravel().clip(0)
    chosen = np.unique(np.concatenate([layout.starts, layout.starts + sizes - 1, largest]))
    shown = layout.order[chosen]
    points = pd.DataFrame({"sample": totals.index[shown].map(str), "mutations": values[shown]})
    points["x"] = layout.columns["x"].to_numpy()[column[chosen]]
    medians = layout.groups.assign(mutations=[np.median(values[at]) for at in ordered.values()])

    unit = layouts.axis_title(catalogue.index)
    y = count_axis("mutations", unit, values)
    dot = {"type": "circle", "color": theme.ACCENT, "opacity": 0.9, "size": 45 if len(points) <= 100 else 16}
    line = {"type": "rule", "color": theme.ALERT, "strokeDash": [4, 3]}
    tooltip = [category("sample", "Sample"), number("mutations", unit, format=",.0f")]
    median = [number("mutations", "Median", format=",.0f")]
    note = f"{counted(len(values), 'sample')}, median {layouts.total_of(np.median(values), catalogue.index)}"
    if empty := (values == 0).sum():
        note += f", {empty:,} empty"
    if len(points) < len(values):
        note += f". {len(points):,} are drawn, the {_MOST_OUTLIERS} largest among them"
    return theme.layers(
        marks(medians, line, **theme.across(), y=y, tooltip=median),
        marks(points, dot, x=pixels("x"), y=y, tooltip=tooltip),
        *layout.labels(height),
        width=width,
        height=height,
        **theme.heading(title, note),
    )


def count_axis(field: str, title: str, values: np.ndarray) -> dict:
    """A log encoding for counts, which reaches down to 0 if one of `values` does."""
    low = float(values.min())
    high = max(float(values.max()), 1)
    start = 0 if low < 1 else low / _HEADROOM
    end = high * _HEADROOM
    steps = (1, 2, 5) if high < 100 * max(low, 1) else (1,)
    round_numbers = [0, *(step * 10**power for power in range(10) for step in steps)]
    ticks = [tick for tick in round_numbers if start <= tick <= end]
    scale = {"type": "symlog", "domain": [start, end], "nice": False}
    spacing = {"values": ticks} if len(ticks) > 1 else {"tickCount": 4}
    return number(field, title, scale=scale, axis=theme.axis(format=",.0f", domain=False, **spacing))


def exposures(
    table: pd.DataFrame,
    groups: Groups | None = None,
    *,
    shares: bool = False,
    order: str | Sequence[str] | pd.Index = "burden",
    most: int = 16,
    unit: str = "Mutations",
    title: str | None = None,
    width: float = theme.WIDTH,
    height: float = 240,
) -> AnyChart:
    """A stacked bar of signatures for each sample.

    Parameters
    ----------
    table : DataFrame
        Signatures x samples, in mutations.
    groups : Series, dict or list, optional
        A group for each sample name. Numbers with many values are cut at their quartiles.
    shares : bool
        Draw fractions of each sample's attributed mutations.
    order : str or list of str
        ``"burden"``, ``"cluster"`` (similar shares together), ``"given"``, the signature to sort by, or the samples'
        names as `sample_order` gives them.
    most : int
        Signatures with a colour of their own; the smallest beyond these are drawn together in grey.
    unit : str
        What is counted, for the axis.
    """
    values = table.to_numpy(float)
    if not values.any():
        return theme.message("No mutations are attributed to any signature", width)
    totals = np.abs(values).sum(axis=0)
    fractions = values / np.where(totals > 0, totals, 1)
    heights = fractions if shares else values
    weight = np.abs(fractions).mean(axis=1) + np.abs(values).sum(axis=1) / totals.sum()
    used = np.flatnonzero(weight)

    inside = members(table.columns, groups)
    first = []  # the signature that is sorted by lies on the axis
    if not isinstance(order, str):
        inside = sorted_within(inside, places_in(order, table.columns))
    elif order in table.index:
        first = [table.index.get_loc(order)]
        inside = sorted_within(inside, -heights[first[0]])
    elif choose("order", order, ORDERS) == "burden":
        inside = sorted_within(inside, -totals)
    elif choose("order", order, ORDERS) == "cluster":
        inside = {name: at[cluster_order(fractions[np.ix_(used, at)].T)] for name, at in inside.items()}
    layout = Arrangement.of(table.columns, inside, width, _MOST_BARS)
    largest = [row for row in used[np.argsort(-weight[used], kind="stable")] if row not in first]
    named = first + sorted(largest[: most - len(first)])
    scale = theme.signature_scale(table.index[named])
    stacks = heights[named]
    if rest := largest[most - len(first) :]:
        stacks = np.vstack([stacks, heights[rest].sum(axis=0)])
        scale["domain"].append(f"{len(rest)} more")
        scale["range"].append(theme.NEUTRAL)
    mutations = layout.means(totals[None])[0]
    means = layout.means(stacks)
    if shares:  # an empty sample has no shares, so it does not dilute its column
        means /= np.maximum(layout.means((totals > 0)[None].astype(float)), 1e-12)
    bars = _stacked(layout, means, scale["domain"], mutations)

    style = "~%" if shares else ",f"
    y_axis = theme.axis(format=style, domain=False, tickCount=5)
    y = number("bottom", f"Share of {unit.lower()}" if shares else unit, axis=y_axis, scale={"nice": not shares})
    tooltip = [category("label", "Sample"), category("signature", "Signature")]
    tooltip.append(number("value", "Share", format=".1%") if shares else number("value", unit, format=",.0f"))
    tooltip.append(number("total", "All signatures", format=",.0f"))
    colour = category("signature", scale=scale, legend=theme.legend(symbolType="square", symbolLimit=0, rowPadding=1))
    place = theme.across() | {"y": y, "y2": {"field": "top"}}
    each = max(2, round(len(layout.order) / len(layout.starts)))
    note = f"{len(layout.order):,} samples; a bar is the mean of about {each} neighbours" if layout.pooled else None
    return theme.layers(
        marks(bars, {"type": "rect"}, fill=colour, tooltip=tooltip, **place),
        *layout.labels(height),
        width=width,
        height=height,
        **theme.heading(title, note),
    )


def _stacked(layout: Arrangement, values: np.ndarray, names: list[str], totals: np.ndarray) -> pd.DataFrame:
    """A row for each visible segment of signatures x columns `values`. Negative ones hang below the axis."""
    tops = np.where(values >= 0, np.cumsum(values.clip(min=0), axis=0), np.cumsum(values.clip(max=0), axis=0))
    row, column = np.nonzero(values)
    bars = layout.columns.drop(columns=["size", "x"]).iloc[column].reset_index(drop=True)
    spans = bars["right"] - bars["left"]
    margin = np.where(spans >= 5, spans * 0.07, -0.25)  # thin bars overlap a little, which hides seams
    bars = bars.assign(left=bars["left"] + margin, right=bars["right"] - margin).round(2)
    value = values[row, column]
    top = tops[row, column]
    return bars.assign(signature=np.array(names)[row], value=value, top=top, bottom=top - value, total=totals[column])


def ledger(table: pd.DataFrame, *, title: str | None = None, width: float = 560) -> AnyChart:
    """What became of the cohort's records: a bar for each fate that some record met.

    Parameters
    ----------
    table : DataFrame
        Samples x fates, as in ``Mutations.ledger``.
    """
    counts = table.select_dtypes("number").drop(columns="records", errors="ignore")
    counts = counts.loc[:, counts.sum() > 0]
    if counts.empty:
        return theme.message("No records", width)
    fates = pd.DataFrame({"records": counts.sum(), "samples": (counts > 0).sum()})
    fates["outcome"] = np.where(fates.index == "counted", "Counted", "Left out")
    fates = fates.sort_values(["outcome", "records"], ascending=[True, False])
    fates["fate"] = [str(name).replace("_", " ") for name in fates.index]
    total = fates["records"].sum()
    fates["label"] = [f"{records:,.0f} ({records / total:.1%})" for records in fates["records"]]
    x = number("records", "Records", axis=theme.axis(format=",f", tickCount=5, tickMinStep=1))
    y = theme.rows("fate", fates["fate"])
    scale = {"domain": ["Counted", "Left out"], "range": [theme.ACCENT, theme.ALERT]}
    colour = category("outcome", scale=scale, legend=theme.legend(orient="top", symbolType="square"))
    tooltip = [category("fate", "Fate"), category("label", "Records"), number("samples", "Samples")]
    words = {"type": "text", "align": "left", "dx": 5, "fontSize": 11, "color": theme.INK}
    return theme.layers(
        marks(fates, {"type": "bar"}, x=x, y=y, fill=colour, tooltip=tooltip),
        marks(fates, words, x=x, y=y, text=category("label")),
        width=width,
        height=24 * len(fates),
        **theme.heading(title, f"{counted(total, 'record')} in {counted(len(table), 'sample')}"),
    )

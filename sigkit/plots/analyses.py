"""Charts of the analyses. Each takes what the function of the same name returns."""

import textwrap
from typing import TYPE_CHECKING, Any

import altair as alt
import numpy as np
import pandas as pd

from sigkit.channels import SUBSTITUTIONS
from sigkit.errors import counted
from sigkit.plots import layouts, theme
from sigkit.plots.cohort import count_axis
from sigkit.plots.theme import AnyChart, category, first, marks, number, rows

if TYPE_CHECKING:
    from sigkit.analyses.comparison import Comparison

_MOST_ROWS = 60
_MOST_GROUPS = 12
_P_AND_Q = [number("p_value", "p", format=".2g"), number("q_value", "q", format=".2g")]
_DASHED = {"type": "rule", "color": theme.MUTED, "strokeDash": [4, 3]}


def _marked(flags: pd.Series, yes: str, no: str) -> tuple[np.ndarray, dict[str, Any]]:
    """A ``state`` column that tells flagged rows from the rest, and its colours."""
    scale = {"domain": [yes, no], "range": [theme.ALERT, theme.ACCENT]}
    return np.where(flags, yes, no), category("state", scale=scale, legend=theme.legend(orient="bottom"))


def _ranges(table: pd.DataFrame, x: dict, y: dict, **dots: Any) -> list[alt.Chart]:
    """Dots on lines from ``lower`` to ``upper``."""
    line = {"type": "rule", "color": theme.RULE, "strokeWidth": 2}
    return [
        marks(table, line, x=x | {"field": "lower"}, x2={"field": "upper"}, y=y),
        marks(table, {"type": "circle", "size": 70, "opacity": 1}, x=x, y=y, **dots),
    ]


def associations(table: pd.DataFrame, *, most: int = 30, title: str | None = None, width: float = 420) -> AnyChart:
    """Each signature's effect and interval, from `sigkit.associate`, for the `most` clearest."""
    note = table.attrs.get("method", "")
    in_shares = table.attrs.get("shares", True)
    table, cut = first(table.reset_index(), "signatures", most)
    state, colour = _marked(table["significant"], "Significant", "Not significant")
    table = table.assign(signature=table["signature"].map(str), state=state)
    table["words"] = [f"q = {q:.2g}, {term}" for q, term in zip(table["q_value"], table["term"], strict=True)]
    style = ".3~p" if in_shares else ",.3~r"
    ticks = theme.axis(tickCount=6, format=style)
    x = number("effect", "Difference in share" if in_shares else "Difference in mutations", axis=ticks)
    y = rows("signature", table["signature"])
    tooltip = [category("signature", "Signature"), category("term", "Term"), number("p_value", "p", format=".2g")]
    tooltip += [number(name, name.title(), format=style) for name in ("effect", "lower", "upper")]
    lines: Any = textwrap.wrap(note + cut, 110)
    return theme.layers(
        marks(pd.DataFrame({"effect": [0.0]}), _DASHED, x=x),
        *_ranges(table, x, y, fill=colour, tooltip=tooltip),
        marks(table, theme.beside(width, color=theme.MUTED, limit=240), y=y, text=category("words")),
        width=width,
        height=20 * len(table),
        **theme.heading(title, lines),
    )


def differential_exposure(
    table: pd.DataFrame, *, alpha: float = 0.05, title: str | None = None, width: float = 420
) -> AnyChart:
    """Each signature's differential exposure score, with its quartiles over the draws and a line at `alpha`."""
    table, cut = first(table.reset_index(), "signatures", _MOST_ROWS)
    state, colour = _marked(table["significant"], "Differs", "No evidence")
    table = table.assign(signature=table["signature"].map(str), state=state)
    x = number("score", "Score: median of −ln p", axis=theme.axis(tickCount=6))
    y = rows("signature", table["signature"])
    tooltip = [category("signature", "Signature"), category("highest", "Highest in"), *_P_AND_Q]
    higher = table.assign(words="highest in " + table["highest"])[table["significant"]]
    return theme.layers(
        marks(pd.DataFrame({"score": [-np.log(alpha)]}), _DASHED, x=x),
        *_ranges(table, x, y, fill=colour, tooltip=tooltip),
        marks(higher, theme.beside(width, color=theme.MUTED, limit=160), y=y, text=category("words")),
        width=width,
        height=20 * len(table),
        **theme.heading(title, f"Lines: quartiles over the draws. Dashes: p = {alpha:g}, before correction.{cut}"),
    )


def classification(table: pd.DataFrame, *, title: str | None = None, width: float = 420) -> AnyChart:
    """The fraction of draws that give each sample its two likeliest labels, from `sigkit.classify`."""
    table, cut = first(table.sort_values(["label", "agreement"], ascending=[True, False]), "samples", _MOST_ROWS)
    names = [f"{sample} ({label})" for sample, label in table["label"].items()]
    best = pd.DataFrame({"row": names, "label": table["best"], "start": 0.0, "share": table["agreement"]})
    second = best.assign(label=table["runner_up"], start=table["agreement"], share=table["runner_up_agreement"])
    bars = pd.concat([best, second]).dropna().assign(end=lambda bars: bars["start"] + bars["share"])
    scale = {"domain": sorted(set(bars["label"])), "range": list(theme.PALETTE)}
    drawn = marks(
        bars,
        {"type": "bar"},
        x=number("start", "Fraction of draws", scale={"domain": [0, 1]}, axis=theme.axis(format=".0%", tickCount=4)),
        x2={"field": "end"},
        y=rows("row", names, paddingInner=0.25),
        fill=category("label", scale=scale, legend=theme.legend()),
        tooltip=[category("row", "Sample"), category("label", "Label"), number("share", "Draws", format=".0%")],
    )
    heading = theme.heading(title, f"The label given is in brackets.{cut}")
    return theme.layers(drawn, width=width, height=20 * len(names), **heading)


def strand_bias(table: pd.DataFrame, *, title: str | None = None, width: float = theme.WIDTH) -> AnyChart:
    """Mutations on each strand, by substitution and group, with a star where they differ significantly."""
    names, cut = first(table["group"].drop_duplicates(), "groups", _MOST_GROUPS)
    table = table[table["group"].isin(names)].assign(top=table[["transcribed", "untranscribed"]].max(axis=1))
    bars = table.melt(table.columns.drop(["transcribed", "untranscribed"]), var_name="strand", value_name="mutations")
    bars["star"] = np.where(bars["significant"] & (bars["strand"] == "transcribed"), "*", " ")
    bars["strand"] = bars["strand"].str.capitalize()
    strands, colours = zip(layouts.STRANDS["T"], layouts.STRANDS["U"], strict=True)
    ticks = theme.axis(labelAngle=0, ticks=False, labelPadding=4)
    x = category("substitution", scale={"domain": list(SUBSTITUTIONS), "paddingInner": 0.25}, axis=ticks)
    y = number("mutations", "Mutations", axis=theme.axis(domain=False, tickCount=4, format=",.0f", tickMinStep=1))
    colour = category("strand", scale={"domain": strands, "range": colours}, legend=theme.legend(orient="bottom"))
    tooltip = [category("strand", "Strand"), number("mutations", "Mutations", format=","), *_P_AND_Q]
    star = {"type": "text", "fontSize": 16, "dy": -4, "color": theme.INK}
    columns = min(len(names), 3)
    panel = theme.layers(
        marks(None, {"type": "bar"}, x=x, xOffset=category("strand"), y=y, fill=colour, tooltip=tooltip),
        marks(None, star, x=x, y=y | {"field": "top"}, text=category("star")),
        width=min(420, width / columns - 60),
        height=150,
    )
    note = f"The strand of the pyrimidine. * Differs from the sites at risk, after correction.{cut}"
    return theme.by_panel(panel, bars.drop(columns="ratio"), "group", columns, **theme.heading(title, note))


def bootstrap_similarity(table: pd.DataFrame, *, title: str | None = None, width: float = 420) -> AnyChart:
    """Each signature's cosine with its closest references, its interval, and how often each is the nearest."""
    table, cut = first(table, "pairs", _MOST_ROWS)
    table = table.assign(signature=table["signature"].map(str), reference=table["reference"].map(str))
    table["pair"] = table["signature"] + " and " + table["reference"]
    x = number("cosine", "Cosine", scale={"zero": False, "domainMax": 1}, axis=theme.axis(tickCount=6))
    y = rows("pair", table["pair"])
    colour = category("signature", scale=theme.signature_scale(table["signature"].unique()), legend=None)
    tooltip = [category("pair", "Pair")]
    tooltip += [number(key, key.title(), format=".3f") for key in ("cosine", "lower", "upper")]
    beside = {"type": "text", "align": "right", "x": width + 38, "color": theme.INK}
    return theme.layers(
        *_ranges(table, x, y, fill=colour, tooltip=tooltip),
        marks(table, beside, y=y, text=number("nearest", format=".0%")),
        width=width,
        height=18 * len(table),
        **theme.heading(title, f"Lines: bootstrap intervals. Right: how often this reference is the nearest.{cut}"),
    )


def comparison(result: "Comparison", *, title: str | None = None, width: float = theme.WIDTH) -> AnyChart:
    """Which methods find each signature, and the mean share that each gives it, from `sigkit.compare`."""
    summary, cut = first(result.summary[result.summary["methods"] > 0], "signatures", _MOST_ROWS)
    labels = pd.Series(summary.index.map(str), summary.index)
    if "best" in summary:
        labels += [f" ({best}, {cosine:.2f})" for best, cosine in zip(summary["best"], summary["cosine"], strict=True)]
    cells = result.members.assign(group=result.members["group"].map(labels)).dropna(subset="group")
    step = min(100, (width - 200) / len(result.fits))
    above = theme.axis(orient="top", labelAngle=0 if step >= 90 else -45, ticks=False, domain=False, labelPadding=4)
    place = {"x": category("method", scale={"domain": list(result.fits)}, axis=above), "y": rows("group", labels)}
    top = float(cells["share"].max())
    shades = {"type": "sqrt", "domain": [0, top], "range": ["#f4f8fc", "#6fa5d6"], "interpolate": "rgb"}
    tooltip = [category("method", "Method"), category("signature", "Signature"), number("share", "Share", format=".1%")]
    tooltip.append(number("cosine", "Cosine to the group", format=".3f"))
    box = {"type": "rect", "stroke": "white", "strokeWidth": 2}
    note = "Mean share of a sample."
    if "best" in summary:
        note += " In brackets: the closest in COSMIC."
    return theme.layers(
        marks(cells, box, fill=number("share", scale=shades, legend=None), tooltip=tooltip, **place),
        marks(cells, {"type": "text", "color": theme.INK}, text=number("share", format=".1%"), **place),
        width=step * len(result.fits),
        height=22 * len(summary),
        **theme.heading(title, f"{note} Pairs of methods agree on {result.samples.mean():.0%} of a sample.{cut}"),
    )


def apobec_enrichment(
    table: pd.DataFrame, *, title: str | None = None, width: float = 420, height: float = 240
) -> AnyChart:
    """Each sample's enrichment at TCW against the mutations that it rests on."""
    table = table[np.isfinite(table["enrichment"])]
    if table.empty:
        return theme.message("No sample has C>T or C>G mutations near the motif", width)
    state, colour = _marked(table["enriched"], "Enriched", "Not enriched")
    points = table[["mutations", "enrichment", "q_value"]].assign(sample=table.index.map(str), state=state)
    y = number("enrichment", "Enrichment at TCW", axis=theme.axis(domain=False, tickCount=5))
    tooltip = [category("sample", "Sample"), number("mutations", "Mutations", format=",")]
    tooltip += [number("enrichment", "Enrichment", format=".2f"), number("q_value", "q", format=".2g")]
    dots = marks(
        points.drop_duplicates(["mutations", "enrichment", "state"]).sort_values("state", ascending=False),
        {"type": "circle", "size": 45 if len(points) <= 200 else 18, "opacity": 0.7},
        x=count_axis("mutations", "C>T and C>G mutations", points["mutations"].to_numpy()),
        y=y,
        fill=colour,
        tooltip=tooltip,
    )
    note = f"Enriched in {table['enriched'].sum():,} of {counted(len(table), 'sample')}: above 2, with q below 0.05."
    line = marks(pd.DataFrame({"enrichment": [2.0]}), _DASHED, y=y)
    return theme.layers(line, dots, width=width, height=height, **theme.heading(title, note))

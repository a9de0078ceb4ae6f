"""Extracted signatures against a reference."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from sigkit.analyses import matching
from sigkit.analyses.decomposition import MIX_CUTOFF, identify
from sigkit.plots import layouts, panels, theme
from sigkit.plots.theme import AnyChart, category, marks, number

_ROOM_FOR_A_NUMBER = 26  # pixels
_REACHES_H = "datum.cosine >= h - 1e-12"
_IS_MIX = f"datum.cosine_of_mix >= max(h, {MIX_CUTOFF}) - 1e-12"


def cutoff_signal(h: float) -> Any:
    """The cut-off as a Vega signal, which a page can move without rebuilding the chart."""
    return [alt.VariableParameter(name="h", value=float(h))]


def matches(
    signatures: pd.DataFrame,
    reference: pd.DataFrame | None = None,
    h: float = 0.8,
    *,
    found: pd.DataFrame | None = None,
    title: str | None = None,
    width: float = 900,
) -> AnyChart:
    """A row for each signature: its spectrum, its most similar reference and the runner-up.

    Parameters
    ----------
    signatures, reference : DataFrame
        Channels x signatures. The reference is by default the latest COSMIC set.
    h : float
        A signature whose best cosine is below it is marked as a mix, or as new if no mix explains it.
    found : DataFrame, optional
        The table of `sigkit.identify` for these signatures, at any h, which spares fitting the mixes again.
    """
    signatures, reference = matching.comparable(signatures, reference)
    found = identify(signatures, reference) if found is None else found.loc[signatures.columns]
    spectra = []
    captions = []
    for (name, row), short in zip(found.iterrows(), theme.short_names(found.index), strict=True):
        own = {"caption": f"{short} matches {row['best']}", "mixed": f"{short} is a mix of {row['mix']}"}
        spectra += [signatures[name], reference[row["best"]]]
        captions.append(own | {"below": f"{short} is new", **row[["cosine", "cosine_of_mix"]]})
        captions.append({"caption": f"Closest: {row['best']}, cosine {row['cosine']:.3f}"})
        if reference.shape[1] > 1:
            spectra.append(reference[row["runner_up"]])
            captions.append({"caption": f"Runner-up: {row['runner_up']}, cosine {row['runner_up_cosine']:.3f}"})
    values = layouts.central(pd.concat(spectra, axis=1, ignore_index=True))
    inks = [{"test": "!datum.below", "value": theme.MUTED}, {"test": f"{_REACHES_H} || {_IS_MIX}", "value": theme.INK}]
    words = f"!datum.below || {_REACHES_H} ? datum.caption : {_IS_MIX} ? datum.mixed : datum.below"
    verdict = {"text": {"value": {"expr": words}}, "color": {"condition": inks, "value": theme.ALERT}}
    chart = panels.grid(
        values / values.abs().sum().replace(0, 1),
        pd.DataFrame(captions),
        columns=len(spectra) // len(found),
        width=width,
        height=64,
        fractions=True,
        caption_encoding=verdict,
        params=cutoff_signal(h),
        **theme.heading(title),
    )
    chart.spec.layer[0].name = "matches"  # Altair needs a name to concatenate a facet that has a parameter
    return chart


def similarity(
    cosines: pd.DataFrame,
    h: float | None = None,
    *,
    most: int | None = None,
    title: str | None = None,
    width: float = theme.WIDTH,
) -> AnyChart:
    """A heat map of cosine similarities.

    Parameters
    ----------
    cosines : DataFrame
        Signatures x reference signatures, as from `sigkit.analyses.matching.similarity`.
    h : float, optional
        Outline each row's best cell if it reaches this cut-off.
    most : int, optional
        Keep only this many columns: those that rank highest in some row.
    """
    if cosines.empty:
        return theme.message("No signatures to compare", width)
    note = None
    if most is not None and cosines.shape[1] > most:
        standing = (cosines.rank(axis=1, ascending=False) - cosines / 2).min()
        note = f"The {most} closest of {cosines.shape[1]} references"
        cosines = cosines.loc[:, standing.rank(method="first") <= most]
    rows, names = ([str(label) for label in labels] for labels in cosines.axes)
    values = cosines.to_numpy(float)
    cells = pd.DataFrame({"signature": np.repeat(rows, len(names)), "reference": np.tile(names, len(rows))})
    is_best = np.arange(len(names)) == values.argmax(axis=1)[:, None]
    cells = cells.assign(cosine=values.ravel(), best=is_best.ravel())
    step = min(44, width / len(names))
    labels = {"ticks": False, "domain": False, "labelPadding": 4, "labelFontSize": min(11, step + 1)}
    place = {
        "x": category("reference", scale={"domain": names}, axis=theme.axis(labelAngle=-90, **labels)),
        "y": category("signature", scale={"domain": rows}, axis=theme.axis(**labels)),
    }
    shades = {"domain": [0, 0.5, 0.8, 1], "range": ["#ffffff", "#e3edf7", "#7fb0dc", "#0b3c73"], "clamp": True}
    colour = number("cosine", "Cosine", scale=shades, legend=theme.legend(title="Cosine", gradientLength=90))
    tooltip = [category("signature", "Signature"), category("reference", "Reference")]
    tooltip.append(number("cosine", "Cosine", format=".3f"))
    box = {"type": "rect", "stroke": "white", "strokeWidth": 0.5}
    drawn = [marks(None, box, fill=colour, tooltip=tooltip, **place)]
    if step >= _ROOM_FOR_A_NUMBER:
        ink = {"condition": {"test": "datum.cosine > 0.86", "value": "white"}, "value": theme.INK}
        text = number("cosine", format=".2f")
        drawn.append(marks(None, {"type": "text", "fontSize": 10}, text=text, color=ink, **place))
    properties = theme.heading(title, note)
    if h is not None:
        outline = {"type": "rect", "filled": False, "stroke": theme.ALERT, "strokeWidth": 2}
        drawn.append(marks(None, outline, f"datum.best && {_REACHES_H}", **place))
        properties["params"] = cutoff_signal(h)
    least_height = 18 if len(rows) <= 30 else 0  # a few rows keep room for their labels
    height = len(rows) * float(np.clip(step, least_height, _ROOM_FOR_A_NUMBER))
    return theme.layers(*drawn, data=theme.data(cells), width=step * len(names), height=height, **properties)


def cutoff_ranges(
    found: pd.DataFrame, h: float = 0.8, *, start: float = 0.5, title: str | None = None, width: float = 480
) -> AnyChart:
    """The range of h over which each signature keeps its match, and past which it is a mix or new.

    Parameters
    ----------
    found : DataFrame
        The result of `sigkit.match`, or of `sigkit.identify`, whose mixes are then named.
    h : float
        The cut-off, drawn as a line.
    start : float
        Where the axis starts, unless a cosine or `h` is lower.
    """
    table = found[["best", "cosine"]].assign(signature=[str(name) for name in found.index], end=1.0)
    below_cosines = max(0, np.floor(found["cosine"].min() * 10 - 0.2) / 10)
    table["start"] = start = min(start, below_cosines, h)
    table["label"] = [f"{best} up to {cosine:.3f}" for best, cosine in zip(table["best"], table["cosine"], strict=True)]
    table = table.join(found.reindex(columns=["mix", "cosine_of_mix"]))
    table["colour"] = table["best"].map(theme.signature_colour)
    x = number("start", "Cut-off h", scale={"domain": [start, 1], "clamp": True}, axis=theme.axis(tickCount=6))
    y = theme.rows("signature", table["signature"], paddingInner=0.3)
    held = {"condition": {"test": _REACHES_H, "value": 1}, "value": 0.25}
    line = {"type": "rule", "color": theme.ALERT, "strokeWidth": 2}
    ink = {"condition": {"test": f"{_REACHES_H} || {_IS_MIX}", "value": theme.INK}, "value": theme.ALERT}
    # Vega sizes a chart once, so a hidden point keeps room for the longest label that another h would show.
    letters = max(len(text) for text in [*table["label"], *(f"a mix of {mix}" for mix in table["mix"])])
    spacer = {"type": "point", "opacity": 0, "x": width + 8 + 6 * letters, "y": 0}
    label = {"value": {"expr": f"!({_REACHES_H}) && {_IS_MIX} ? 'a mix of ' + datum.mix : datum.label"}}
    return theme.layers(
        marks(table, {"type": "bar", "color": theme.GRID}, x=x, x2={"field": "end"}, y=y),
        marks(table, {"type": "bar"}, x=x, x2={"field": "cosine"}, y=y, fill=theme.literal("colour"), opacity=held),
        marks(table, theme.beside(width, fontSize=11), y=y, text=label, color=ink),
        marks(table.head(1), spacer),
        marks(table.head(1), line, x={"datum": {"expr": "h"}, "type": "quantitative"}),
        width=width,
        height=24 * len(table),
        params=cutoff_signal(h),
        **theme.heading(title),
    )

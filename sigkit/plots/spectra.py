"""Spectra of signatures and samples."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from sigkit import channels, tables
from sigkit.errors import InputError
from sigkit.plots import layouts, panels, theme
from sigkit.plots.theme import AnyChart, category, marks, number

MOST_SPECTRA = 120


def spectrum(
    table: pd.DataFrame | pd.Series,
    lower: pd.DataFrame | pd.Series | None = None,
    upper: pd.DataFrame | pd.Series | None = None,
    *,
    columns: int = 1,
    title: str | None = None,
    width: float = theme.WIDTH,
    height: float = 100,
) -> AnyChart:
    """A bar for each channel, in the field's usual layout and colours, and a panel for each column.

    Parameters
    ----------
    table : DataFrame or Series
        Channels x signatures or samples. Columns of fractions are shown as percentages, and others as mutations.
        SBS1536 and SBS24576 are drawn as 96 bars above a heat map of the next base on each side.
    lower, upper : DataFrame or Series, optional
        The ends of intervals, shaped like `table`. They are left out where bars are sums of channels.
    columns : int
        Panels in a row.
    title : str, optional
    width, height : float
        Pixels across all panels, and up one panel.
    """
    values = tables.checked_table(table, "table of spectra", "sample", signed=True)
    if values.shape[1] > MOST_SPECTRA:
        raise InputError(f"{values.shape[1]:,} spectra are too many for one chart. Choose up to {MOST_SPECTRA}.")
    if (lower is None) != (upper is None):
        raise InputError("An interval needs both its lower and its upper end.")
    numbers = values.to_numpy(float)
    fractions = bool(np.abs(numbers).max() <= 1 and ((numbers % 1).any() or (numbers.sum(axis=0) == 1).all()))
    unnamed = isinstance(table, pd.Series) and table.name is None
    captions = [""] if unnamed else [str(name) for name in values.columns]
    narrow = layouts.central(values)
    size: dict[str, Any] = {"width": width, "height": height, "fractions": fractions}
    if len(narrow) < len(values):
        wide = layouts.central(values, flanks=2)
        blocks = []
        for place, caption in enumerate(captions):
            blocks.append(panels.grid(narrow.iloc[:, [place]], [caption], **size))
            blocks.append(_outer_bases(wide.iloc[:, place], width, fractions))
        apart: Any = {"scale": {"color": "independent"}}
        return alt.VConcatChart(vconcat=blocks, spacing=6, resolve=apart, **theme.heading(title))
    bounds = None if lower is None else (_ends(lower, values), _ends(upper, values))
    return panels.grid(
        values, captions, columns=min(columns, len(captions)), bounds=bounds, **size, **theme.heading(title)
    )


def _ends(ends: Any, values: pd.DataFrame) -> np.ndarray:
    table = tables.aligned(pd.DataFrame(ends), values.index, "interval table", "table of spectra")
    return (table if isinstance(ends, pd.Series) else table.reindex(columns=values.columns)).to_numpy(float)


def _outer_bases(values: pd.Series, width: float, fractions: bool) -> alt.LayerChart:
    labels = values.index
    cells = pd.DataFrame({"channel": labels, "slot": labels.str[1:-1], "value": values.to_numpy(float)})
    cells["outer"] = labels.str[0] + "···" + labels.str[-1]
    style = "~%" if fractions else ",.0f"
    heat = marks(
        cells,
        {"type": "rect"},
        x=category("slot", scale={"domain": channels.labels("SBS96").tolist()}, axis=None),
        y=category("outer", "Outer bases", axis=theme.axis(labelFont="monospace", labelFontSize=9, minExtent=34)),
        color=number("value", scale={"range": ["#f7f9fb", "#0b3c73"]}, legend=theme.legend(format=style)),
        tooltip=[category("channel", "Channel"), number("value", "Value", format=",.3~r")],
    )
    return theme.layers(heat, width=width, height=160)

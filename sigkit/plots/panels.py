"""A grid of spectra, which every chart of channels is made from."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from sigkit.plots import layouts, theme
from sigkit.plots.theme import AnyChart, category, literal, marks, number, pixels

_COLUMN_GAP = 48  # pixels between panels, with room for a y axis
_STRIP = 14  # height of the coloured header, in pixels
_NO_HEADER = {"labelExpr": "''", "labelFontSize": 0, "labelPadding": 0}  # a wrapped facet ignores "labels": False
_PALE = {"#cac9c9", "#a1ce63", "#ebc6c4", "#fe9898", "#feb066", "#cb98fe", "#fdbe6f", "#b0dd8b", "#fdcab5"}
_PALE |= {"#d0e1f2", "#94c4df", "#e2e2ef", "#b6b6d8"}


def grid(
    values: pd.DataFrame,
    captions: list[str] | pd.DataFrame,
    *,
    columns: int = 1,
    width: float,
    height: float,
    bounds: tuple[np.ndarray, np.ndarray] | None = None,
    fitted: np.ndarray | None = None,
    fractions: bool = False,
    shared_y: bool = False,
    caption_encoding: dict[str, Any] | None = None,
    **properties: Any,
) -> AnyChart:
    """Draw each column of `values` (channels x panels) as a spectrum, `columns` to a row of this `width`.

    `captions` has one for each panel, or a row with its ``caption`` and any field that `caption_encoding` reads.
    `bounds` holds the lower and upper ends of intervals, and `fitted` a dot for each bar, shaped like `values`.
    """
    layout = layouts.layout_of(values.index)
    bars = layout.bars.loc[values.index]
    slots = layout.bars["slot"].drop_duplicates().tolist()
    count = values.shape[1]
    width = (width - _COLUMN_GAP * (columns - 1)) / columns
    table = pd.DataFrame({"panel": np.repeat(np.arange(count), len(bars)), "value": values.to_numpy(float).T.ravel()})
    table = table.assign(**{name: np.tile(bars[name], count) for name in ("slot", "strand") if name in bars})
    if "strand" not in bars:
        table["colour"] = np.tile(bars["colour"], count)
    if bounds is not None:
        table["lower"], table["upper"] = (ends.T.ravel() for ends in bounds)
    if fitted is not None:
        table["fitted"] = fitted.T.ravel()
    fields = pd.DataFrame({"caption": captions}) if isinstance(captions, list) else captions
    first_rows = fields.set_axis(np.arange(count) * len(bars))
    table = table.join(first_rows)

    step = width / len(slots)
    style = ".1~%" if fractions else ",.4~r"
    spacing = {"domain": slots, "paddingInner": 0.25, "paddingOuter": 0.125}
    y_axis = theme.axis(tickCount=3, domain=False, format="~%" if fractions else ",f", minExtent=34)
    unit = "Fraction" if fractions else layouts.axis_title(values.index)
    y = number("value", unit if columns == 1 else None, axis=y_axis, stack=None)
    tooltip = [category("slot", "Channel"), number("value", unit, format=style)]
    place: dict[str, Any] = {"x": category("slot", scale=spacing, axis=_ticks(layout, step))}
    colour = literal("colour")
    if "strand" in bars:
        shown = dict(entry for entry in layouts.STRANDS.values() if entry[0] in set(bars["strand"]))
        scale = {"domain": list(shown), "range": list(shown.values())}
        colour = category("strand", scale=scale, legend=theme.legend(orient="bottom", symbolType="square"))
        place["xOffset"] = category("strand", scale={"domain": list(shown)})
        tooltip.append(category("strand", "Strand"))

    drawn = [marks(None, {"type": "bar"}, y=y, fill=colour, tooltip=tooltip, **place)]
    if bounds is not None:
        whisker = {"type": "rule", "color": "#52606d", "strokeWidth": min(1, step / 5)}
        drawn.append(marks(None, whisker, y=y | {"field": "lower"}, y2={"field": "upper"}, **place))
    if fitted is not None:
        dot = {"type": "point", "size": 12, "stroke": theme.INK, "strokeWidth": 0.8, "fill": "white", "opacity": 1}
        drawn.append(marks(None, dot, y=y | {"field": "fitted"}, **place))
    headers, top = _headers(layout, step)
    words = {"type": "text", "align": "left", "baseline": "bottom", "x": 0, "y": -top - 4, "limit": width}
    words |= {"fontSize": 12, "fontWeight": "bold", "color": theme.INK}
    caption = marks(None, words, "datum.caption", **caption_encoding or {"text": category("caption")})
    return alt.FacetChart(
        data=theme.data(table),
        facet={"field": "panel", "type": "ordinal", "header": _NO_HEADER, "title": None},
        spec=theme.layers(*drawn, *headers, caption, width=width, height=height),
        columns=columns,
        spacing=14,
        resolve={"scale": {"y": "shared" if shared_y else "independent"}},
        **properties,
    )


def _ticks(layout: layouts.BarLayout, step: float) -> dict[str, Any] | None:
    if step < 6:
        return None
    font = {"labelFont": "monospace"} if layout.angle else {}
    size = min(11, step + 1 if layout.angle else step - 1.5)
    options = {"labelExpr": layout.ticks, "labelAngle": layout.angle, "labelFontSize": size}
    return theme.axis(ticks=False, labelPadding=4, labelOverlap=False, **options, **font)


def _spans(bars: pd.DataFrame, keys: list[str], step: float) -> pd.DataFrame:
    """The left, middle and right pixel of each run of slots that agree on `keys`."""
    slots = bars.drop_duplicates("slot").reset_index(drop=True)
    spans = slots.loc[(slots[keys] != slots[keys].shift()).any(axis=1), keys]
    left = spans.index.to_numpy() * step
    right = np.append(left[1:], len(slots) * step)
    return spans.assign(left=left + 0.75, right=right - 0.75, middle=(left + right) / 2)


def _with_room(spans: pd.DataFrame, label: str, letter_width: float) -> pd.Series:
    """Each span's label in full, or else its short form, or else nothing: the first that has room."""
    room = (spans["right"] - spans["left"] + 1) / letter_width
    short = spans[label].replace(layouts.SHORT_LABELS)
    return spans[label].where(spans[label].str.len() <= room, short.where(short.str.len() <= room, ""))


def _headers(layout: layouts.BarLayout, step: float) -> tuple[list[alt.Chart], float]:
    """The coloured strips above a spectrum, and their height."""
    if "block" not in layout.bars:
        return [], 0
    blocks = _spans(layout.bars, ["block", "colour"], step)
    blocks["ink"] = np.where(blocks["colour"].isin(_PALE), theme.INK, "#ffffff")
    blocks["block"] = _with_room(blocks, "block", 6)
    strip = {"type": "rect", "y": -_STRIP - 3, "y2": -3}
    words = {"type": "text", "y": -_STRIP / 2 - 2.5, "fontSize": 10, "fontWeight": "bold"}
    drawn = [
        marks(blocks, strip, **theme.across(), color=literal("colour")),
        marks(blocks, words, x=pixels("middle"), text=category("block"), color=literal("ink")),
    ]
    if "family" not in layout.bars:
        return drawn, _STRIP + 3
    above = {"type": "text", "y": -_STRIP - 10, "fontSize": 10, "color": theme.MUTED}
    families = _spans(layout.bars, ["family"], step)
    families["family"] = _with_room(families, "family", 5)
    drawn.append(marks(families, above, x=pixels("middle"), text=category("family")))
    return drawn, _STRIP + 16

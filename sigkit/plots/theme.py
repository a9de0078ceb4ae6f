"""Colours, and the pieces that every chart is built from.

Style lives in each chart's own marks and axes, not in a top-level ``config``, so charts compose with ``|`` and ``&``.
Options are plain dicts, because Altair's option classes validate against the whole schema each time one is made.
"""

import colorsys
import re
import zlib
from collections.abc import Iterable
from typing import Any

import altair as alt
import pandas as pd

AnyChart = Any  # an Altair Chart, LayerChart, FacetChart or concatenation

WIDTH = 760
INK, MUTED, GRID, RULE = "#1f2933", "#616e7c", "#e9edf1", "#b8c2cc"
ACCENT, ALERT, NEUTRAL = "#2563a8", "#d9480f", "#c3cad2"
PALETTE = (
    *("#4e79a7", "#f28e2b", "#59a14f", "#e15759", "#b07aa1", "#76b7b2", "#edc948", "#9c755f", "#ff9da7", "#2f4b7c"),
    *("#8cd17d", "#b6992d", "#a0cbe8", "#d37295", "#1b7f79", "#ffbe7d", "#6a3d9a", "#a63603", "#d4a6c8", "#556b2f"),
)

# Signatures of one process share a hue.
_COMMON = {
    **{"SBS1": "#59a14f", "SBS5": "#a0cbe8", "SBS40": "#76b7b2", "SBS40a": "#76b7b2", "SBS40b": "#1b7f79"},
    **{"SBS40c": "#b5ded6", "SBS2": "#e15759", "SBS13": "#9e1b32", "SBS3": "#f28e2b", "SBS8": "#edc948"},
    **{"SBS4": "#2f4b7c", "SBS92": "#6b83c9", "SBS29": "#1d2d50", "SBS18": "#9c755f", "SBS36": "#c9a58b"},
    **{"SBS7a": "#6a3d9a", "SBS7b": "#a77fd0", "SBS7c": "#d3bdeb", "SBS7d": "#41226b", "SBS38": "#8b5e83"},
    **{"SBS6": "#d37295", "SBS15": "#ff9da7", "SBS20": "#b5367a", "SBS26": "#f2c1d9", "SBS44": "#86305b"},
    **{"SBS10a": "#b6992d", "SBS10b": "#7a6514", "SBS9": "#4e79a7", "SBS17a": "#8cd17d", "SBS17b": "#2d6a2e"},
}


def signature_colour(name: object) -> str:
    """A signature's colour, which depends on its name alone."""
    name = str(name)
    if name in _COMMON:
        return _COMMON[name]
    if letter := re.fullmatch(r"denovo-([A-T])", name):
        return PALETTE[ord(letter[1]) - ord("A")]
    numbered = re.fullmatch(r"(?!SBS)\D*(\d{1,3})", name)
    if numbered and 1 <= int(numbered[1]) <= len(PALETTE):
        return PALETTE[int(numbered[1]) - 1]
    code = zlib.crc32(name.encode())
    shade = colorsys.hls_to_rgb(code % 360 / 360, 0.36 + (code >> 9) % 32 / 100, 0.35 + (code >> 17) % 30 / 100)
    return "#" + "".join(f"{round(255 * part):02x}" for part in shade)


def signature_scale(names: Iterable[object]) -> dict[str, list[str]]:
    """The colour scale of these signatures."""
    domain = [str(name) for name in names]
    return {"domain": domain, "range": [signature_colour(name) for name in domain]}


def data(table: pd.DataFrame) -> dict[str, Any]:
    """A table as inline CSV: a third the size of records, with no row limit and nothing for the schema to check.

    Column names must be the chart's own. Users' text belongs in cells, where it stays text.
    """
    kinds = {"b": "boolean", "i": "number", "u": "number", "f": "number"}
    parse = {name: kinds[dtype.kind] for name, dtype in table.dtypes.items() if dtype.kind in kinds}
    flags = {name: int for name, kind in parse.items() if kind == "boolean"}
    text = table.astype(flags).to_csv(index=False, float_format="%.7g", lineterminator="\n")
    return {"values": text, "format": {"type": "csv", "parse": parse}}


def marks(table: pd.DataFrame | None, mark: dict[str, Any], **encoding: Any) -> alt.Chart:
    """One layer: `mark` for each row of `table`, or of the enclosing chart's table if None."""
    source: Any = alt.Undefined if table is None else data(table)
    channels = alt.FacetedEncoding()
    for name, definition in encoding.items():
        channels[name] = definition
    return alt.Chart(source, mark={"aria": False} | mark, encoding=channels)  # type: ignore[arg-type]


def layers(*charts: alt.Chart, width: float, height: float, **properties: Any) -> alt.LayerChart:
    """Layers in one frameless view."""
    view: Any = {"stroke": None}
    return alt.LayerChart(layer=list(charts), width=width, height=height, view=view, **properties)


def axis(**options: Any) -> dict[str, Any]:
    """An axis in the house style."""
    colours = {"labelColor": MUTED, "titleColor": INK, "gridColor": GRID, "domainColor": RULE, "tickColor": RULE}
    return colours | {"labelFontSize": 11, "titleFontSize": 12, "titleFontWeight": "normal", "tickSize": 3} | options


def legend(**options: Any) -> dict[str, Any]:
    """A legend in the house style."""
    text = {"labelColor": INK, "titleColor": MUTED, "labelFontSize": 11, "titleFontWeight": "normal"}
    return text | {"title": None, "labelLimit": 150} | options


def heading(title: str | None, note: str | None = None) -> dict[str, Any]:
    """The ``title`` property of a chart, with a note beneath it; nothing if there is neither."""
    style = {"anchor": "start", "color": INK, "fontSize": 14, "subtitleColor": MUTED, "subtitleFontSize": 11}
    if title:
        return {"title": style | {"text": str(title)} | ({"subtitle": note} if note else {})}
    return {"title": style | {"text": note, "fontSize": 11, "fontWeight": "normal", "color": MUTED}} if note else {}


def number(field: str, title: str | None = None, **options: Any) -> dict[str, Any]:
    """A quantitative encoding or tooltip line."""
    return {"field": field, "type": "quantitative", "title": title} | options


def category(field: str, title: str | None = None, **options: Any) -> dict[str, Any]:
    """A nominal encoding or tooltip line."""
    return {"field": field, "type": "nominal", "title": title} | options


def literal(field: str) -> dict[str, Any]:
    """An encoding whose field already holds colours."""
    return category(field, scale=None, legend=None)


def pixels(field: str) -> dict[str, Any]:
    """An x or y encoding whose field already holds pixels."""
    return number(field, scale=None, axis=None)


def message(text: str, width: float = WIDTH) -> alt.LayerChart:
    """What is drawn when there is nothing to draw."""
    words = marks(pd.DataFrame({"text": [text]}), {"type": "text", "color": MUTED}, text=category("text"))
    return layers(words, width=width, height=40)

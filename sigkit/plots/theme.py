"""Colours, and the pieces that every chart is built from.

Style lives in each chart's own marks and axes, not in a top-level ``config``, so charts can be a `figure`'s panels.
Options are plain dicts, because Altair's option classes validate against the whole schema each time one is made.
"""

import colorsys
import os
import re
import zlib
from collections.abc import Iterable
from itertools import product
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

AnyChart = Any  # an Altair Chart, LayerChart, FacetChart or concatenation

WIDTH = 760
INK = "#1f2933"
MUTED = "#616e7c"
GRID = "#e9edf1"
RULE = "#b8c2cc"
ACCENT = "#2563a8"
ALERT = "#d9480f"
NEUTRAL = "#c3cad2"
PALETTE = (
    *("#4e79a7", "#f28e2b", "#59a14f", "#e15759", "#b07aa1", "#76b7b2", "#edc948", "#9c755f", "#ff9da7", "#2f4b7c"),
    *("#8cd17d", "#b6992d", "#a0cbe8", "#d37295", "#1b7f79", "#ffbe7d", "#6a3d9a", "#a63603", "#d4a6c8", "#556b2f"),
)

# The commonest signatures have chosen colours, so that most figures agree with each other.
_COMMON = {
    **{"SBS1": "#59a14f", "SBS5": "#a0cbe8", "SBS40": "#76b7b2", "SBS40a": "#76b7b2", "SBS40b": "#1b7f79"},
    **{"SBS40c": "#b5ded6", "SBS2": "#e15759", "SBS13": "#9e1b32", "SBS3": "#f28e2b", "SBS8": "#edc948"},
    **{"SBS4": "#2f4b7c", "SBS92": "#6b83c9", "SBS29": "#1d2d50", "SBS18": "#9c755f", "SBS36": "#c9a58b"},
    **{"SBS7a": "#6a3d9a", "SBS7b": "#a77fd0", "SBS7c": "#d3bdeb", "SBS7d": "#41226b", "SBS38": "#8b5e83"},
    **{"SBS6": "#d37295", "SBS15": "#ff9da7", "SBS20": "#b5367a", "SBS26": "#f2c1d9", "SBS44": "#86305b"},
    **{"SBS10a": "#b6992d", "SBS10b": "#7a6514", "SBS9": "#4e79a7", "SBS17a": "#8cd17d", "SBS17b": "#2d6a2e"},
}
LEAST_DIFFERENCE = 0.08  # between colours shown together, in Oklab; about four times what can just be seen
_SPARE_SHADES = list(product(np.arange(18) / 18, (0.3, 0.45, 0.6, 0.75), (0.35, 0.65)))  # hue, lightness, saturation
# Ottosson's (2020) matrices: linear sRGB to cone responses, and their cube roots to Oklab.
_TO_CONES = np.array([[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.63]])
_TO_OKLAB = np.array([[0.2105, 0.7936, -0.0041], [1.978, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]])


def signature_colour(name: object) -> str:
    """A signature's own colour, which depends on its name alone."""
    name = str(name)
    if name in _COMMON:
        return _COMMON[name]
    if letter := re.fullmatch(r"denovo-([A-T])", name):
        return PALETTE[ord(letter[1]) - ord("A")]
    numbered = re.fullmatch(r"(?!SBS)\D*(\d{1,3})", name)
    if numbered and 1 <= int(numbered[1]) <= len(PALETTE):
        return PALETTE[int(numbered[1]) - 1]
    code = zlib.crc32(name.encode())
    lightness = 0.36 + (code >> 9) % 32 / 100
    saturation = 0.35 + (code >> 17) % 30 / 100
    return _hex(code % 360 / 360, lightness, saturation)


def _hex(hue: float, lightness: float, saturation: float) -> str:
    return "#" + bytes(round(255 * part) for part in colorsys.hls_to_rgb(hue, lightness, saturation)).hex()


def oklab(colours: Iterable[str]) -> np.ndarray:
    """Colours x 3 coordinates, whose distances follow how different the colours look."""
    light = (np.array([list(bytes.fromhex(colour[1:])) for colour in colours]) / 255) ** 2.2
    return np.cbrt(light @ _TO_CONES.T) @ _TO_OKLAB.T


def signature_scale(names: Iterable[object]) -> dict[str, list[str]]:
    """The colour scale of these signatures. Each keeps its own colour, unless that looks like another's here."""
    domain = [str(name) for name in names]
    candidates = [*map(signature_colour, domain), *(_hex(*shade) for shade in _SPARE_SHADES)]
    places = oklab(candidates)
    clearance = np.linalg.norm(places - oklab([NEUTRAL]), axis=1) * 2  # from the colours in use; grey counts half
    colours = {}
    for own in sorted(range(len(domain)), key=lambda own: domain[own] not in _COMMON):
        chosen = own if clearance[own] >= LEAST_DIFFERENCE else len(domain) + clearance[len(domain) :].argmax()
        colours[own] = candidates[chosen]
        clearance = np.minimum(clearance, np.linalg.norm(places - places[chosen], axis=1))
    return {"domain": domain, "range": [colours[own] for own in range(len(domain))]}


def short_names(names: Iterable[object], most: int = 22) -> list[str]:
    """Names cut to about `most` characters, by leaving out what they have in common. Distinct names stay so."""
    texts = [str(name) for name in names]
    if max(map(len, texts), default=0) <= most:
        return texts
    shared = os.path.commonprefix(texts) if len(texts) > 1 else ""  # noqa: RUF071
    if prefix := re.sub(r"[^\W_]{0,8}$", "", shared, count=1):  # the word in which they start to differ stays whole
        texts = [f"…{text.removeprefix(prefix)}" for text in texts]
    heads = [text if len(text) <= most else f"{text[: most - 1]}…" for text in texts]
    ends = [text if len(text) <= most else f"{text[: most // 2]}…{text[-most // 2 :]}" for text in texts]
    return next(cut for cut in (heads, ends, texts) if len(set(cut)) == len(set(texts)))


def data(table: pd.DataFrame) -> dict[str, Any]:
    """A table as inline CSV: a third the size of records, with no row limit and nothing for the schema to check.

    Column names must be the chart's own. Users' text belongs in cells, where it stays text.
    """
    kinds = {"b": "boolean", "i": "number", "u": "number", "f": "number"}
    parse = {name: kinds[dtype.kind] for name, dtype in table.dtypes.items() if dtype.kind in kinds}
    flags = {name: int for name, kind in parse.items() if kind == "boolean"}
    text = table.astype(flags).to_csv(index=False, float_format="%.7g", lineterminator="\n")
    return {"values": text, "format": {"type": "csv", "parse": parse}}


def marks(table: pd.DataFrame | None, mark: dict[str, Any], where: str = "", /, **encoding: Any) -> alt.Chart:
    """One layer: `mark` for each row of `table`, or of the enclosing chart's if None, that passes the test `where`."""
    source: Any = alt.Undefined if table is None else data(table)
    channels = alt.FacetedEncoding()
    for name, definition in encoding.items():
        channels[name] = definition
    transform = [{"filter": where}] if where else alt.Undefined
    return alt.Chart(source, mark={"aria": False} | mark, encoding=channels, transform=transform)  # type: ignore[arg-type]


def layers(*charts: alt.Chart, width: float, height: float, **properties: Any) -> alt.LayerChart:
    """Layers in one frameless view."""
    view: Any = {"stroke": None}
    return alt.LayerChart(layer=list(charts), width=width, height=height, view=view, **properties)


def by_panel(chart: AnyChart, table: pd.DataFrame, field: str, columns: int, **properties: Any) -> AnyChart:
    """A panel of `chart` for each value of `field`, each with its own y scale, in rows of `columns`."""
    facet = category(field, sort=None, header={"labelFontSize": 12, "labelColor": INK})
    options: dict[str, Any] = {"data": data(table), "facet": facet, "resolve": {"scale": {"y": "independent"}}}
    return alt.FacetChart(spec=chart, columns=columns, **options | properties)


def axis(**options: Any) -> dict[str, Any]:
    """An axis in the house style."""
    colours = {"labelColor": MUTED, "titleColor": INK, "gridColor": GRID, "domainColor": RULE, "tickColor": RULE}
    sizes = {"labelFontSize": 11, "titleFontSize": 12, "titleFontWeight": "normal", "tickSize": 3}
    return colours | sizes | {"labelLimit": 0} | options  # Vega would cut the end of a name, where names often differ


def legend(**options: Any) -> dict[str, Any]:
    """A legend in the house style."""
    text = {"labelColor": INK, "titleColor": MUTED, "labelFontSize": 11, "titleFontWeight": "normal"}
    return text | {"title": None, "labelLimit": 0} | options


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


def rows(field: str, names: Iterable[object], **scale: Any) -> dict[str, Any]:
    """A y encoding with a labelled row for each of `names`, in their order."""
    labels = axis(ticks=False, domain=False, labelPadding=6)
    return category(field, scale={"domain": list(names)} | scale, axis=labels)


def beside(width: float, **options: Any) -> dict[str, Any]:
    """A text mark to the right of a chart of this width."""
    return {"type": "text", "align": "left", "x": width + 8} | options


def literal(field: str) -> dict[str, Any]:
    """An encoding whose field already holds colours."""
    return category(field, scale=None, legend=None)


def pixels(field: str) -> dict[str, Any]:
    """An x or y encoding whose field already holds pixels."""
    return number(field, scale=None, axis=None)


def across() -> dict[str, Any]:
    """The x and x2 encodings of a mark that spans its fields ``left`` and ``right``, in pixels."""
    return {"x": pixels("left"), "x2": {"field": "right"}}


def first(table: Any, what: str, most: int) -> tuple[Any, str]:
    """The first `most` rows of a table or Series, and a sentence for a note if that is not all of them."""
    note = f" The first {most} of {len(table):,} {what}." if len(table) > most else ""
    return table.head(most), note


def message(text: str, width: float = WIDTH) -> alt.LayerChart:
    """What is drawn when there is nothing to draw."""
    words = marks(pd.DataFrame({"text": [text]}), {"type": "text", "color": MUTED}, text=category("text"))
    return layers(words, width=width, height=40)

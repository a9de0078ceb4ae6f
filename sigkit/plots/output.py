"""Getting charts into files, pages and notebooks, with no network."""

from pathlib import Path
from typing import Any

import altair as alt

from sigkit.errors import choose, whole_number
from sigkit.plots.theme import GRID, INK, MUTED, RULE, AnyChart
from sigkit.storage import PathLike

FORMATS = ("svg", "png", "pdf")
# JupyterLab ships Vega-Lite 5, and does not know the version 6 type that Altair's own renderers send.
MIME_TYPE = "application/vnd.vegalite.v5+json"
# JupyterLab's dark theme would put dark ink on a dark ground, and turn whatever has no colour of its own white.
_ON_PAPER = {
    "background": "white",
    "title": {"color": INK, "subtitleColor": MUTED},
    "style": {"guide-label": {"fill": INK}, "guide-title": {"fill": INK}},
    "axis": {"domainColor": RULE, "gridColor": GRID, "tickColor": RULE},
}


def spec(chart: AnyChart) -> dict[str, Any]:
    """A chart's Vega-Lite specification with its data inline, skipping the slow check against the schema."""
    return chart.to_dict(validate=False)


def figure(*charts: AnyChart, columns: int = 1) -> AnyChart:
    """Charts as the panels of one figure, each with its own colours and key, in rows of `columns`."""
    separate: Any = dict.fromkeys(
        ("color", "fill", "stroke", "shape", "size", "opacity", "strokeDash", "xOffset"), "independent"
    )
    joined = alt.concat(*charts, columns=whole_number("columns", columns), spacing=36)
    return joined.resolve_scale(**separate)


def image(chart: AnyChart, format: str = "svg", dpi: float = 300) -> bytes:
    """A chart as the bytes of an SVG, PNG or PDF file. `dpi` applies to PNG."""
    import vl_convert

    options: dict[str, Any] = {"vl_spec": spec(chart), "allowed_base_urls": []}
    format = choose("figure format", format, FORMATS)
    if format == "svg":
        return vl_convert.vegalite_to_svg(**options).encode()
    return vl_convert.vegalite_to_png(ppi=dpi, **options) if format == "png" else vl_convert.vegalite_to_pdf(**options)


def save(chart: AnyChart, path: PathLike, *, dpi: float = 300) -> None:
    """Write a chart to a ``.svg``, ``.png`` or ``.pdf`` file. SVG and PDF keep their text as text."""
    path = Path(path).expanduser()
    path.write_bytes(image(chart, path.suffix.removeprefix("."), dpi))


def _bundle(specification: dict[str, Any], **options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    content = specification | {"$schema": "https://vega.github.io/schema/vega-lite/v5.json"}
    content["config"] = _ON_PAPER | specification.get("config", {})
    # The "Open in Vega Editor" action would send the chart's data to a web site.
    metadata = {MIME_TYPE: {"embed_options": {"actions": False}}}
    return {MIME_TYPE: content, "text/plain": "<chart: open this notebook in JupyterLab to see it>"}, metadata


def show(chart: AnyChart) -> None:
    """Show a chart in a notebook as `offline` would, skipping the slow check against the schema."""
    from IPython.display import display

    content, metadata = _bundle(spec(chart))
    display(content, metadata=metadata, raw=True)


def offline() -> None:
    """Make this notebook show Altair charts with JupyterLab's own Vega, which needs no network."""
    alt.renderers.register("sigkit", _bundle)
    alt.renderers.enable("sigkit")

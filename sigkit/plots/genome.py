"""Mutations along the genome: rainfall, signatures, and enrichment by strand or track."""

import altair as alt
import numpy as np
import pandas as pd

from sigkit.analyses.clusters import mark_clusters
from sigkit.catalogue.small_variants.mutations import Mutations
from sigkit.errors import choose
from sigkit.files.builds import contig_key, contig_order
from sigkit.plots import theme
from sigkit.plots.layouts import SUBSTITUTION_COLOURS
from sigkit.plots.theme import AnyChart, category, first, marks, number, pixels

_MOST_POINTS = 10_000  # of clustered mutations, and of the others
_MOST_PANELS = 12
_MOST_BARS = 400  # for one signature


def _end_to_end(lengths: pd.Series, width: float) -> pd.DataFrame:
    """The ``left``, ``right`` and middle (``x``) pixel of each contig."""
    right = lengths.cumsum() / lengths.sum() * width
    left = right.shift(fill_value=0)
    return pd.DataFrame({"left": left, "right": right, "x": (left + right) / 2})


def rainfall(mutations: Mutations, sample: str, *, title: str | None = None, width: float = theme.WIDTH) -> AnyChart:
    """Each substitution's distance from the one before, along one sample's genome, with kataegis marked."""
    sample = sample if sample in mutations.samples else choose("sample", sample, mutations.samples)
    table = mark_clusters(mutations.of_samples(pd.Index([sample]))).astype({"chrom": str})
    table["distance"] = table.groupby("chrom")["pos"].diff().clip(lower=1)
    if table["distance"].isna().all():
        return theme.message(f"{sample} has no two substitutions on one chromosome.", width)
    lengths = table.groupby("chrom")["pos"].max().astype(float)
    lengths = lengths[sorted(lengths.index, key=lambda name: contig_order(contig_key(name)))]
    bands = _end_to_end(lengths, width).assign(name=lengths.index.map(contig_key))
    table["x"] = table["chrom"].map(bands["left"]) + table["pos"] / lengths.sum() * width
    foci = table[table["class"] == "kataegis"].groupby("event").agg(x=("x", "mean"), size=("x", "size"))

    table = table.dropna(subset="distance")
    parts = [part.iloc[:: len(part) // _MOST_POINTS + 1] for _, part in table.groupby(table["event"] >= 0)]
    points = pd.concat(parts)[["x", "distance", "SBS6", "chrom"]]
    points["place"] = points.pop("chrom") + ":" + table["pos"].astype(str)
    note = f"▲ Kataegis ({len(foci):,})."
    note += f" {len(points):,} of {len(table):,} substitutions are drawn." if len(points) < len(table) else ""
    height = 260
    x = pixels("x")
    reach = {"type": "log", "domain": [0.7, 2e8], "nice": False}
    ticks = theme.axis(values=[10**power for power in range(9)], format="~s", domain=False)
    y = number("distance", "Bases from the one before", scale=reach, axis=ticks)
    colours = {"domain": list(SUBSTITUTION_COLOURS), "range": list(SUBSTITUTION_COLOURS.values())}
    colour = category("SBS6", scale=colours, legend=theme.legend(symbolOpacity=1, symbolSize=60))
    tooltip = [category("place", "Place"), category("SBS6", "Change"), number("distance", "Distance", format=",")]
    stripe = {"type": "rect", "y": 0, "y2": height, "color": theme.NEUTRAL, "opacity": 0.2}
    label = {"type": "text", "y": height + 20, "fontSize": 9, "color": theme.MUTED}
    arrow = {"type": "point", "shape": "triangle-up", "filled": True, "y": height + 6, "color": theme.ALERT}
    named = bands[bands["right"] - bands["left"] >= 5 * bands["name"].str.len()]
    return theme.layers(
        marks(bands.iloc[::2], stripe, **theme.across()),
        marks(named, label, x=x, text=category("name")),
        marks(points, {"type": "circle", "size": 9, "opacity": 0.75}, x=x, y=y, color=colour, tooltip=tooltip),
        marks(foci, arrow, x=x, tooltip=[number("size", "Mutations")]),
        width=width,
        height=height,
        **theme.heading(title or sample, note),
    )


def enrichment(table: pd.DataFrame, *, title: str | None = None, width: float = theme.WIDTH) -> AnyChart:
    """The table of `replication_bias` or `track_enrichment`: bars about 1, with a panel for each group."""
    if table.empty:
        return theme.message("No mutation lies on the track.", width)
    groups, cut = first(table["group"].drop_duplicates(), "groups", _MOST_PANELS)
    rows = table[table["group"].isin(groups)].rename(columns={table.columns[1]: "name"})
    rows = rows.assign(even=1, star=np.where(rows["significant"], "*", " "), top=rows["enrichment"].clip(lower=1))
    levels = rows["level"].unique().tolist()
    place = {
        "x": category("name", sort=None, axis=theme.axis(labelAngle=0, ticks=False, labelPadding=4)),
        "xOffset": category("level", scale={"domain": levels}),
    }
    y = number("enrichment", "Observed / expected", scale={"zero": False}, axis=theme.axis(domain=False, tickCount=4))
    is_ordered = len(levels) > 2 and all(" to " in level for level in levels)
    shades = {"scheme": {"name": "viridis", "extent": [0, 0.9]}} if is_ordered else {"range": theme.PALETTE}
    colour = category("level", scale={"domain": levels} | shades, legend=theme.legend(orient="bottom"))
    tooltip = [category("level", "Level"), number("q_value", "q", format=".2g")]
    tooltip += [number(name, name.capitalize(), format=",.1f") for name in ("mutations", "expected")]
    star = {"type": "text", "fontSize": 14, "dy": -3, "color": theme.INK}
    panel = theme.layers(
        marks(None, {"type": "bar"}, y=y, y2={"field": "even"}, fill=colour, tooltip=tooltip, **place),
        marks(None, star, y=y | {"field": "top"}, text=category("star"), **place),
        width=width,
        height=130,
    )
    heading = theme.heading(title, f"* Significant after correction.{cut}")
    apart = {"scale": {"y": "independent"}, "axis": {"x": "independent"}}
    return theme.by_panel(panel, rows, "group", 1, resolve=apart, **heading)


def local_exposures(
    table: pd.DataFrame, *, most: int = 8, title: str | None = None, width: float = theme.WIDTH
) -> AnyChart:
    """A track along the genome for each of the `most` largest signatures. Bins too narrow to draw are pooled."""
    names, cut = first(table.groupby("signature")["mutations"].sum().sort_values(ascending=False), "signatures", most)
    ends = table.groupby("chrom", sort=False, observed=True)["end"].max()
    length = ends.sum()
    contigs = _end_to_end(ends, width).assign(name=ends.index.map(str).str.removeprefix("chr"))
    table = table[table["signature"].isin(names.index)]
    size = (table["end"] - table["start"]).max()
    pooled = size * int(np.ceil(length / size / _MOST_BARS))
    keys = ["signature", "chrom", (table["start"] // pooled).rename("bar")]
    sums = {"start": "min", "end": "max", "mutations": "sum"}
    bars = table.groupby(keys, observed=True).agg(sums).reset_index().query("mutations > 0")
    origin = contigs["left"].loc[bars["chrom"]].to_numpy()
    bars = bars.assign(left=origin + bars["start"] / length * width, right=origin + bars["end"] / length * width)
    if len(ends) == 1:  # there is room for positions
        step = max(round(length / 6, -int(np.log10(length / 6))), 1)
        places = np.arange(0, length, step)
        names_below = pd.DataFrame({"x": places / length * width, "name": [f"{place / 1e6:g} Mb" for place in places]})
    else:
        names_below = contigs[contigs["right"] - contigs["left"] > 5.5 * contigs["name"].str.len()]
    tooltip = [category("chrom", "Chromosome"), number("start", "From", format=","), number("end", "To", format=",")]
    tooltip.append(number("mutations", "Mutations", format=",.1f"))
    tracks = []
    for name in names.index:
        ticks = theme.axis(domain=False, tickCount=2, titleAngle=0, titleAlign="right", minExtent=28)
        y = number("mutations", str(name), axis=ticks)
        bar = {"type": "rect", "fill": theme.signature_colour(name)}
        drawn = [
            marks(contigs.iloc[1::2], {"type": "rect", "fill": "#f3f5f7"}, **theme.across()),
            marks(bars[bars["signature"] == name], bar, y=y, y2={"datum": 0}, tooltip=tooltip, **theme.across()),
        ]
        if name == names.index[-1]:
            below = {"type": "text", "y": 66, "fontSize": 10, "color": theme.MUTED}
            drawn.append(marks(names_below, below, x=pixels("x"), text=category("name")))
        tracks.append(theme.layers(*drawn, width=width, height=55))
    where = f"of chromosome {contigs['name'].iloc[0]}" if len(ends) == 1 else "of each chromosome"
    heading = theme.heading(title, f"Mutations in each {pooled / 1e6:,g} Mb {where}.{cut}")
    return alt.VConcatChart(vconcat=tracks, spacing=10, **heading)

"""Which processes and signatures are at work in which samples, and how sure that is."""

from collections.abc import Sequence

import altair as alt
import numpy as np
import pandas as pd

from sigkit.analyses.verdicts import share_table
from sigkit.certainty import VERDICTS
from sigkit.errors import and_more
from sigkit.plots import theme
from sigkit.plots.arrangement import Arrangement, cluster_order, members, places_in, sorted_within
from sigkit.plots.theme import AnyChart, category, marks, number, pixels
from sigkit.results import Fit
from sigkit.tables import Groups

COLOURS = dict(zip(VERDICTS, ("#17497f", "#f3d48b", "#edf0f3"), strict=True))
_PRESENT, _UNSURE, _ABSENT = range(len(VERDICTS))
_STRIP = 56  # pixels, for a signature
_ROW = 22  # for a process
_WIDEST_CELL = 64
_MOST_CELLS = 250  # in a row; past it, neighbours with one verdict are drawn as one
_MOST_NAMED = 60  # samples; past it, each signature puts them in its own order
_DOTS = COLOURS | {"cannot tell": "#d99400", "absent": theme.NEUTRAL}


def _verdict_grid(table: pd.DataFrame) -> pd.DataFrame:
    """Processes x samples places in `VERDICTS`, the commonest process first."""
    names, samples = (pd.Index(table[column].unique()) for column in ("process", "sample"))
    codes = np.full((len(names), len(samples)), _UNSURE)
    cells = names.get_indexer(table["process"]), samples.get_indexer(table["sample"])
    codes[cells] = pd.Index(VERDICTS).get_indexer(table["verdict"])
    commonest = np.lexsort(((codes == _ABSENT).sum(axis=1), -(codes == _PRESENT).sum(axis=1)))
    return pd.DataFrame(codes, names, samples).iloc[commonest]


def _carriers_first(grid: pd.DataFrame) -> pd.Index:
    """The samples of `_verdict_grid` by which processes are present, and then by their other verdicts."""
    codes = grid.to_numpy()
    keys = np.vstack([codes != _PRESENT, codes])
    return grid.columns[np.lexsort(keys[::-1])]


def sample_order(exposures: pd.DataFrame, processes: pd.DataFrame | None = None) -> pd.Index:
    """One order of samples for several charts, so that a sample has the same place in each.

    The carriers of the commonest processes come first. Among samples with the same verdicts, those with similar
    shares are together.

    Parameters
    ----------
    exposures : DataFrame
        Signatures x samples.
    processes : DataFrame, optional
        From `sigkit.processes`.
    """
    shares = exposures / exposures.abs().sum().replace(0, 1)
    alike = exposures.columns[cluster_order(shares[shares.any(axis=1)].to_numpy(float).T)]
    if processes is None or processes.empty:
        return alike
    grid = _verdict_grid(processes)
    return _carriers_first(grid.reindex(columns=alike.union(grid.columns, sort=False), fill_value=_UNSURE))


def processes(
    table: pd.DataFrame,
    groups: Groups | None = None,
    *,
    order: Sequence[str] | pd.Index | None = None,
    title: str | None = None,
    width: float = 600,
) -> AnyChart:
    """A verdict for each process (a row) in each sample (a column), the commonest processes and their carriers first.

    Parameters
    ----------
    table : DataFrame
        From `sigkit.processes`.
    groups : Series, dict or list, optional
        A group for each sample name.
    order : list of str, optional
        The samples' names, as `sample_order` gives them.
    """
    if table.empty:
        return theme.message("No process was judged", width)
    grid = _verdict_grid(table)
    names, samples = grid.axes
    places = places_in(_carriers_first(grid) if order is None else order, samples)
    ordered = sorted_within(members(samples, groups), places)
    width = min(width, _WIDEST_CELL * len(samples))
    layout = Arrangement.of(samples, ordered, width, len(samples))
    cells = _cells(grid.to_numpy()[:, layout.order], layout)
    cells["process"] = names[cells["row"]]
    tooltip = [category("label", "Sample"), category("process", "Process"), category("verdict", "Verdict")]
    if len(samples) <= _MOST_CELLS:
        pairs = pd.MultiIndex.from_arrays([cells["process"], samples[layout.order[cells["column"]]]])
        own = table.drop_duplicates(["process", "sample"]).set_index(["process", "sample"]).reindex(pairs)
        cells = cells.assign(probability=own["probability"].to_numpy(), evidence=own["evidence"].to_numpy())
        tooltip += [number("probability", "Probability", format=".2f"), category("evidence", "Evidence")]

    y = theme.rows("process", names, paddingInner=0.12)
    y["axis"] |= {"labelColor": theme.INK, "labelFontSize": 12}
    key = theme.legend(offset=84, symbolType="square", symbolSize=200)
    fill = category("verdict", scale={"domain": list(COLOURS), "range": list(COLOURS.values())}, legend=key)
    drawn = [marks(cells, {"type": "rect"}, **theme.across(), y=y, fill=fill, tooltip=tooltip)]
    doubtful = cells[(cells["verdict"] == "cannot tell") & (cells["right"] - cells["left"] >= 9)]
    if len(samples) <= _MOST_CELLS and len(doubtful):  # so that the grid reads without colour
        mark = {"type": "text", "text": "?", "color": theme.MUTED}
        doubtful = doubtful.assign(x=(doubtful["left"] + doubtful["right"]) / 2)
        drawn.append(marks(doubtful, mark, x=pixels("x"), y=y, tooltip=tooltip))
    present = (grid == _PRESENT).sum(axis=1).loc[lambda counts: counts > 0]
    totals = pd.DataFrame({"process": present.index, "words": [f"{count:,} present" for count in present]})
    drawn.append(marks(totals, theme.beside(width, color=theme.INK), y=y, text=category("words")))
    height = _ROW * len(names)
    return theme.layers(*drawn, *layout.labels(height), width=width, height=height, **theme.heading(title))


def _cells(codes: np.ndarray, layout: Arrangement) -> pd.DataFrame:
    """A row for each rectangle of processes x columns `codes`. "Present" comes last, so that nothing hides it."""
    columns = layout.columns
    opens = np.ones(codes.shape, bool)
    if len(columns) > _MOST_CELLS:
        opens[:, 1:] = (np.diff(codes) != 0) | columns["left"].isin(layout.groups["left"]).to_numpy()[1:]
    row, column = np.nonzero(opens)
    sizes = np.diff(np.flatnonzero(opens), append=codes.size)
    left = columns["left"].to_numpy()[column]
    right = columns["right"].to_numpy()[column + sizes - 1]
    margin = np.where((right - left) / sizes >= 5, 1, -0.25)  # thin cells overlap a little, which hides seams
    cells = pd.DataFrame({"row": row, "column": column, "left": left + margin, "right": right - margin}).round(2)
    cells["right"] = np.maximum(cells["right"], cells["left"] + 1.5)
    cells["sample"] = columns["sample"].to_numpy()[column]
    cells["label"] = list(map(and_more, cells["sample"], sizes))
    cells["verdict"] = np.array(VERDICTS)[codes[row, column]]
    return cells.iloc[np.argsort(-codes[row, column], kind="stable")]


def signature_shares(
    fit: Fit,
    groups: Groups | None = None,
    signatures: Sequence[str] | None = None,
    *,
    least: float = 0,
    order: Sequence[str] | pd.Index | None = None,
    title: str | None = None,
    width: float = 680,
) -> AnyChart:
    """A strip for each signature: every sample's share with its interval and verdict, and each group's median.

    Parameters
    ----------
    fit : Fit
    groups : Series, dict or list, optional
        A group for each sample name. Numbers with many values are cut at their quartiles.
    signatures : list of str, optional
        By default the eight with the largest mean share.
    least : float
        Leave out samples with fewer mutations than this, unless they have a signature that is present.
    order : list of str, optional
        The samples' names, as `sample_order` gives them. Past 60 samples, each strip is sorted by its own shares.
    """
    names = list(fit.summary["share"].nlargest(8).index if signatures is None else signatures)
    table = share_table(fit)
    totals = fit.catalogue.sum()
    carriers = totals.index.isin(table.loc[table["verdict"] == "present", "sample"])
    samples = totals.index[(totals > 0) & ((totals >= least) | carriers)]
    if not names or samples.empty:
        return theme.message("No sample has enough mutations to show", width)
    inside = members(samples, groups)
    shares = fit.shares[samples]
    named = len(samples) <= _MOST_NAMED
    width = min(width, _WIDEST_CELL * len(samples))
    fill = category("verdict", scale={"domain": list(_DOTS), "range": list(_DOTS.values())})
    fill["legend"] = theme.legend(symbolOpacity=1)
    colour = fill if table["verdict"].notna().any() else {"value": theme.ACCENT}
    tooltip = [category("sample", "Sample"), category("verdict", "Verdict")]
    words = {"share": "Share", "lower": "From", "upper": "To"}
    tooltip += [number(field, word, format=".1%") for field, word in words.items()]
    common = -shares.loc[names[0]].to_numpy() if order is None else places_in(order, samples)
    strips = []
    for name in names:
        ordered = sorted_within(inside, common if named else -shares.loc[name].to_numpy())
        layout = Arrangement.of(samples, ordered, width, _MOST_CELLS)
        rows = table[table["signature"] == name].set_index("sample").reindex(samples[layout.order[layout.starts]])
        rows = rows[["share", "lower", "upper", "verdict"]].fillna({"share": 0}).rename_axis("sample").reset_index()
        rows["x"] = layout.columns["x"].round(1)
        ticks = theme.axis(domain=False, tickCount=2, format="~%", titleAngle=0, titleAlign="right", minExtent=36)
        y = number("share", str(name), axis=ticks | {"titleBaseline": "middle"})
        line = {"type": "rule", "strokeWidth": 1.5 if named else 1, "opacity": 0.6}
        place = {"x": pixels("x"), "color": colour}
        drawn = [
            marks(rows, line, y=y | {"field": "lower"}, y2={"field": "upper"}, **place),
            marks(rows, {"type": "circle", "opacity": 1, "size": 36 if named else 12}, y=y, tooltip=tooltip, **place),
        ]
        if groups is not None:
            medians = layout.groups.assign(share=[shares.loc[name].iloc[at].median() for at in inside.values()])
            dashes = {"type": "rule", "color": theme.INK, "strokeDash": [4, 3]}
            drawn.append(marks(medians, dashes, **theme.across(), y=y))
        drawn += layout.labels(_STRIP, samples=named and name == names[-1], groups=name == names[0])
        strips.append(theme.layers(*drawn, width=width, height=_STRIP))
    note = "A dot is a sample's share"
    if table["lower"].notna().any():
        note += f", and its line the {fit.diagnostics.get('level', 0.9):.0%} interval"
    note += "." if groups is None else ". Dashes: medians."
    if not named:
        note += " Each strip is sorted on its own."
    if layout.pooled:
        note += f" One sample in {len(samples) / len(layout.starts):.2g} is drawn."
    if left_out := len(totals) - len(samples):
        note += f" Left out for too few mutations: {left_out:,}."
    return alt.VConcatChart(vconcat=strips, spacing=14, **theme.heading(title, note))

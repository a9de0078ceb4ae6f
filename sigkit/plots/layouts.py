"""How the field lays out and colours each alphabet of channels (after SigProfilerPlotting and COSMIC)."""

from dataclasses import dataclass
from functools import cache

import pandas as pd

from sigkit import channels
from sigkit.errors import counted
from sigkit.plots.theme import ACCENT

SUBSTITUTION_COLOURS = dict(
    zip(channels.SUBSTITUTIONS, ("#03bcee", "#010101", "#e32926", "#cac9c9", "#a1ce63", "#ebc6c4"), strict=True)
)
STRANDS = {
    "T": ("Transcribed", "#1c3f94"),
    "U": ("Untranscribed", "#d92b27"),
    "B": ("Both strands", "#8e6bb0"),
    "N": ("Intergenic", "#9aa5b1"),
}
_DOUBLET_COLOURS = (
    *("#03bcee", "#0366cb", "#a1ce63", "#016601", "#fe9898"),
    *("#e32926", "#feb066", "#fe8001", "#cb98fe", "#4c0198"),
)
_INDEL_COLOURS = (
    *("#fdbe6f", "#ff8002", "#b0dd8b", "#36a12e", "#fdcab5", "#fc8a6a", "#f14432", "#bc191a"),
    *("#d0e1f2", "#94c4df", "#4a98c9", "#1764ab", "#e2e2ef", "#b6b6d8", "#8683bd", "#62409b"),
)
_INDEL_FAMILIES = {
    "1:Del": "1 bp deletion",
    "1:Ins": "1 bp insertion",
    "Del:R": "Deletion at repeats (length)",
    "Ins:R": "Insertion at repeats (length)",
    "Del:M": "Microhomology",
}
_COPY_COLOURS = {"0": "#1f3fa8", "1": "#545454", "2": "#228b22", "3-4": "#7d26cd", "5-8": "#cd8500", "9+": "#8b0a50"}
_SEGMENT_FAMILIES = {"homdel": "HD", "LOH": "LOH (total copies)", "het": "Heterozygous (total copies)"}
_JUNCTION_BLOCKS = {
    "del": ("Deletion", "#c62828"),
    "tds": ("Tandem duplication", "#2e7d32"),
    "inv": ("Inversion", "#1565c0"),
    "trans": ("T", "#6a3d9a"),
}
# What a band is called in a narrow panel.
SHORT_LABELS = dict(
    zip(_INDEL_FAMILIES.values(), ("1 del", "1 ins", "Repeat del", "Repeat ins", "MH del"), strict=True)
)
SHORT_LABELS |= {f"{bases}>NN": bases for bases in channels.DOUBLET_REFERENCES}
SHORT_LABELS |= {"LOH (total copies)": "LOH", "Heterozygous (total copies)": "Het"}
SHORT_LABELS |= {"Deletion": "Del", "Tandem duplication": "Dup", "Inversion": "Inv"}


@dataclass(frozen=True)
class BarLayout:
    """Where each channel goes.

    Attributes
    ----------
    bars : DataFrame
        A row a channel, in order: ``slot`` (its place on the axis, shared by strands), ``colour``, and where
        they apply ``block`` (its coloured header), ``family`` (a header above that) and ``strand``.
    ticks : str
        The Vega expression that shortens a slot to its axis label.
    angle : int
        The angle of those labels.
    """

    bars: pd.DataFrame
    ticks: str = "datum.value"
    angle: int = -90


def layout_of(index: pd.Index) -> BarLayout:
    """The layout of a known alphabet of up to 384 channels, or a plain one for any other."""
    if kind := channels.kind_of(index):
        return _known(kind)
    return BarLayout(pd.DataFrame({"slot": [str(label) for label in index], "colour": ACCENT}, index))


def axis_title(index: pd.Index) -> str:
    """What a table with these channels counts, for an axis."""
    kind = channels.KINDS.get(channels.kind_of(index) or "")
    return (kind.counted_from if kind else "mutations").capitalize()


def total_of(number: float, index: pd.Index) -> str:
    """Such as "1 segment" and "120 mutations", for a table with these channels."""
    return counted(number, axis_title(index).lower().removesuffix("s"))


@cache
def _known(name: str) -> BarLayout:
    kind = channels.KINDS[name]
    bars = pd.DataFrame({"slot": kind.labels, "colour": ACCENT}, channels.labels(name))
    return STYLES.get(kind.style, BarLayout)(bars)


def _changes(bars: pd.DataFrame) -> BarLayout:
    return BarLayout(bars.assign(colour=bars.index.map(SUBSTITUTION_COLOURS)), angle=0)


def _doublets(bars: pd.DataFrame) -> BarLayout:
    references = bars.index.str[:2]
    colours = references.map(dict(zip(channels.DOUBLET_REFERENCES, _DOUBLET_COLOURS, strict=True)))
    return BarLayout(bars.assign(block=references + ">NN", colour=colours), "slice(datum.value, 3)")


def _contexts(bars: pd.DataFrame) -> BarLayout:
    bars["slot"] = bars.index.str[-7:]
    bars["block"] = bars["slot"].str[2:5]
    bars["colour"] = bars["block"].map(SUBSTITUTION_COLOURS)
    if ":" in bars.index[0]:
        bars["strand"] = [STRANDS[label[0]][0] for label in bars.index]
    return BarLayout(bars, "slice(datum.value, 0, 1) + slice(datum.value, 2, 3) + slice(datum.value, 6)")


def _indels(bars: pd.DataFrame) -> BarLayout:
    parts = [label.split(":") for label in bars.index]
    bars["block"] = [unit if size == "1" else size.replace("5", "5+") for size, _, unit, _ in parts]
    bars["family"] = [
        _INDEL_FAMILIES[f"1:{event}" if size == "1" else f"{event}:{unit}"] for size, event, unit, _ in parts
    ]
    bars["colour"] = [_INDEL_COLOURS[code] for code in pd.factorize(bars.index.str[:-2])[0]]
    # A deletion's label counts the copies left; the axis counts the deleted one too.
    last = "toNumber(slice(datum.value, -1))"
    deleted = "(test(/Del:[CTR]/, datum.value) ? 1 : 0)"
    return BarLayout(bars, f"({last} + {deleted}) + ({last} == 5 ? '+' : '')", angle=0)


def _segments(bars: pd.DataFrame) -> BarLayout:
    copies, states, _ = zip(*bars.index.str.split(":"), strict=True)
    bars["block"] = copies
    bars["family"] = [_SEGMENT_FAMILIES[state] for state in states]
    bars["colour"] = bars["block"].map(_COPY_COLOURS)
    return BarLayout(bars, "split(datum.value, ':')[2]")


def _junctions(bars: pd.DataFrame) -> BarLayout:
    parts = bars.index.str.split("_")
    bars["block"] = [_JUNCTION_BLOCKS[part[1]][0] for part in parts]
    bars["family"] = [part[0].capitalize() for part in parts]
    bars["colour"] = [_JUNCTION_BLOCKS[part[1]][1] for part in parts]
    return BarLayout(bars, "split(datum.value, '_')[2] || 'trans'")


STYLES = {
    "changes": _changes,
    "contexts": _contexts,
    "doublets": _doublets,
    "indels": _indels,
    "segments": _segments,
    "junctions": _junctions,
}


def central(table: pd.DataFrame, flanks: int = 1) -> pd.DataFrame:
    """Sum SBS1536 or SBS24576 rows over their outer bases. Any other table is returned as it is."""
    kind = channels.kind_of(table.index)
    extra = channels.KINDS[kind].flanks - flanks if kind else 0
    return table.groupby(table.index.str[extra:-extra]).sum() if extra > 0 else table

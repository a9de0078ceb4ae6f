"""The kinds of catalogue, a record each, with COSMIC's labels in the field's plotting order."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from string import ascii_uppercase

import pandas as pd

from sigkit.errors import choose

BASES = "ACGT"
SUBSTITUTIONS = ("C>A", "C>G", "C>T", "T>A", "T>C", "T>G")
DOUBLET_REFERENCES = ("AC", "AT", "CC", "CG", "CT", "GC", "TA", "TC", "TG", "TT")

# A palindromic reference reads the same on both strands, so COSMIC keeps one of each pair of alternatives.
_PALINDROME_ALTERNATIVES = {
    "AT": "CA CC CG GA GC TA",
    "CG": "AT GC GT TA TC TT",
    "GC": "AA AG AT CA CG TA",
    "TA": "AT CG CT GC GG GT",
}
_COMPLEMENT = str.maketrans("ACGT", "TGCA")


def reverse_complement(sequence: str) -> str:
    """Read upper-case DNA from the other strand."""
    return sequence.translate(_COMPLEMENT)[::-1]


def substitution_labels(flanks: int = 1, strands: str = "") -> list[str]:
    """Labels such as ``T:A[C>A]G``, ordered by strand, substitution, 5' flank and 3' flank."""
    words = ["".join(word) for word in product(BASES, repeat=flanks)]
    plain = [
        f"{left}[{change}]{right}" if flanks else change for change, left, right in product(SUBSTITUTIONS, words, words)
    ]
    return [f"{strand}:{label}" for strand in strands for label in plain] if strands else plain


def _doublet_labels() -> list[str]:
    def alternatives(ref: str) -> list[str]:
        if ref in _PALINDROME_ALTERNATIVES:
            return _PALINDROME_ALTERNATIVES[ref].split()
        return [first + second for first, second in product(BASES, BASES) if first != ref[0] and second != ref[1]]

    return [f"{ref}>{alt}" for ref in DOUBLET_REFERENCES for alt in alternatives(ref)]


def _indel_labels() -> list[str]:
    events = ("Del", "Ins")
    lengths = range(2, 6)
    copies = range(6)
    single = [f"1:{event}:{base}:{n}" for event, base, n in product(events, "CT", copies)]
    repeats = [f"{length}:{event}:R:{n}" for event, length, n in product(events, lengths, copies)]
    homologies = [f"{length}:Del:M:{n}" for length in lengths for n in range(1, 6 if length == 5 else length)]
    return single + repeats + homologies


def _segment_labels() -> list[str]:
    sizes = ("0-100kb", "100kb-1Mb", "1Mb-10Mb", "10Mb-40Mb", ">40Mb")
    copies = ("1", "2", "3-4", "5-8", "9+")
    states = [f"{n}:LOH" for n in copies] + [f"{n}:het" for n in copies[1:]]
    deletions = [f"0:homdel:{size}" for size in (*sizes[:2], ">1Mb")]
    return deletions + [f"{state}:{size}" for state, size in product(states, sizes)]


def _junction_labels() -> list[str]:
    sizes = ("1-10Kb", "10-100Kb", "100Kb-1Mb", "1Mb-10Mb", ">10Mb")
    classes = [f"{name}_{size}" for name, size in product(("del", "tds", "inv"), sizes)]
    return [f"{place}_{name}" for place, name in product(("clustered", "non-clustered"), [*classes, "trans"])]


@dataclass(frozen=True)
class Kind:
    """A kind of catalogue. A new one needs a record in `KINDS`, and a reader that counts it."""

    make_labels: Callable[[], list[str]]
    unit: str  # what is counted, in the plural
    style: str  # its layout in `plots.layouts`; plain bars if it has none there
    cosmic: str = ""  # how the names in its own COSMIC set begin, if it has one
    collapses_to: str = ""  # the coarser kind that it is summed to, to meet COSMIC
    by_context: bool = False  # channels are sequence contexts: opportunities exist, and territory matters
    counted_from: str = "mutations"
    flanks: int = 0  # of a substitution: bases on each side
    strands: str = ""  # of a substitution: Transcribed, Untranscribed, Both, Neither

    @cached_property
    def labels(self) -> pd.Index:
        return pd.Index(self.make_labels(), name="MutationType")

    @cached_property
    def label_set(self) -> frozenset[str]:
        return frozenset(self.labels.tolist())


def _substitutions(flanks: int, strands: str = "", cosmic: str = "", collapses_to: str = "") -> Kind:
    make_labels = partial(substitution_labels, flanks, strands)
    style = "contexts" if flanks else "changes"
    return Kind(
        make_labels, "substitutions", style, cosmic, collapses_to, by_context=True, flanks=flanks, strands=strands
    )


KINDS = {
    "SBS6": _substitutions(0),
    "SBS96": _substitutions(1, cosmic="SBS"),
    "SBS192": _substitutions(1, "TU", collapses_to="SBS96"),
    "SBS288": _substitutions(1, "TUN", collapses_to="SBS96"),
    "SBS384": _substitutions(1, "TUBN", collapses_to="SBS96"),
    "SBS1536": _substitutions(2, collapses_to="SBS96"),
    "SBS24576": _substitutions(3, collapses_to="SBS96"),
    "DBS78": Kind(_doublet_labels, "doublets", "doublets", cosmic="DBS", by_context=True),
    "ID83": Kind(_indel_labels, "indels", "indels", cosmic="ID"),
    "CN48": Kind(_segment_labels, "segments", "segments", cosmic="CN", counted_from="segments"),
    "SV32": Kind(_junction_labels, "rearrangements", "junctions", cosmic="SV", counted_from="rearrangements"),
}
SBS_KINDS = {name: (kind.flanks, kind.strands) for name, kind in KINDS.items() if kind.unit == "substitutions"}
CONTEXT_KINDS = tuple(name for name, kind in KINDS.items() if kind.by_context)
COSMIC_KINDS = tuple(name for name, kind in KINDS.items() if kind.cosmic)


def labels(kind: str) -> pd.Index:
    """The channels of a catalogue kind such as ``"SBS96"``, in plotting order."""
    return KINDS[choose("catalogue kind", kind, KINDS)].labels.copy()


def kind_of(channels: pd.Index) -> str | None:
    """The kind whose channels these are, in any order, or None for any other alphabet."""
    for name, kind in KINDS.items():
        size = int(name.lstrip(ascii_uppercase))  # spares making the labels of every kind
        if size == len(channels) and set(channels.tolist()) == kind.label_set:
            return name
    return None


def cosmic_kind(channels: pd.Index) -> str | None:
    """The kind whose COSMIC set serves these channels, as they are or summed. None if there is none."""
    name = kind_of(channels)
    coarse = name and (KINDS[name].collapses_to or name)
    return coarse if coarse in COSMIC_KINDS else None


def as_sbs96(table: pd.DataFrame) -> pd.DataFrame:
    """Sum the rows of a finer SBS kind over strands and outer bases. Any other table is returned as it is."""
    name = kind_of(table.index)
    if name is None or KINDS[name].collapses_to != "SBS96":
        return table
    summed = table.groupby(table.index.str.extract(r"(.\[.>.\].)", expand=False)).sum().reindex(labels("SBS96"))
    summed.attrs = table.attrs
    return summed

"""The alphabets of mutation classes, with COSMIC's labels in the field's plotting order."""

from functools import cache
from itertools import product

import pandas as pd

from sigkit.errors import choose

BASES = "ACGT"
SUBSTITUTIONS = ("C>A", "C>G", "C>T", "T>A", "T>C", "T>G")
DOUBLET_REFERENCES = ("AC", "AT", "CC", "CG", "CT", "GC", "TA", "TC", "TG", "TT")

# Flanking bases on each side, and strand letters: transcribed, untranscribed, both, neither.
SBS_KINDS = {
    "SBS6": (0, ""),
    "SBS96": (1, ""),
    "SBS192": (1, "TU"),
    "SBS288": (1, "TUN"),
    "SBS384": (1, "TUBN"),
    "SBS1536": (2, ""),
    "SBS24576": (3, ""),
}
KINDS = (*SBS_KINDS, "DBS78", "ID83")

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
    events, lengths, copies = ("Del", "Ins"), range(2, 6), range(6)
    single = [f"1:{event}:{base}:{n}" for event, base, n in product(events, "CT", copies)]
    repeats = [f"{length}:{event}:R:{n}" for event, length, n in product(events, lengths, copies)]
    homologies = [f"{length}:Del:M:{n}" for length in lengths for n in range(1, 6 if length == 5 else length)]
    return single + repeats + homologies


@cache
def _labels(kind: str) -> tuple[str, ...]:
    if kind in SBS_KINDS:
        return tuple(substitution_labels(*SBS_KINDS[kind]))
    return tuple(_doublet_labels() if kind == "DBS78" else _indel_labels())


def labels(kind: str) -> pd.Index:
    """The channels of a catalogue kind such as ``"SBS96"``, in plotting order."""
    return pd.Index(_labels(choose("catalogue kind", kind, KINDS)), name="MutationType")


def kind_of(channels: pd.Index) -> str | None:
    """The kind whose channels these are, in any order, or None for any other alphabet."""
    for kind in KINDS:
        if int(kind.lstrip("SBDI")) == len(channels) and set(channels.tolist()) == set(_labels(kind)):
            return kind
    return None


def as_sbs96(table: pd.DataFrame) -> pd.DataFrame:
    """Sum the rows of a finer SBS kind over strands and outer bases. Any other table is returned as it is."""
    kind = kind_of(table.index)
    if kind not in SBS_KINDS or kind in ("SBS6", "SBS96"):
        return table
    summed = table.groupby(table.index.str.extract(r"(.\[.>.\].)", expand=False)).sum().reindex(labels("SBS96"))
    summed.attrs = table.attrs
    return summed

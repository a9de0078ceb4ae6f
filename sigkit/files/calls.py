"""Variant calls as columns of integer codes, gathered from any number of files."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from sigkit import limits

_BASES = re.compile(r"[ACGT]*")
_AMBIGUOUS = re.compile(r"[ACGTNRYSWKMBDHV]*")
_SYMBOLIC = re.compile(r"[*.]|<[^<>]+>|\w*[][][^][]+[][]\w*|\.[ACGTN]+|[ACGTN]+\.")


class Fate(IntEnum):
    """What became of a record. One of several alleles takes the lowest fate among them."""

    COUNTED = 0
    OTHER_BUILD = 1
    FAILED_FILTER = 2
    NOT_SOMATIC = 3
    DUPLICATE = 4
    OUTSIDE_REGIONS = 5
    UNKNOWN_CONTIG = 6
    REF_MISMATCH = 7
    COMPLEX = 8
    NEEDS_GENOME = 9
    NO_BASE_CHANGE = 10
    NOT_CARRIED = 11
    NO_GENOTYPE = 12


@dataclass(frozen=True, slots=True)
class Allele:
    """A change as written, in upper case, with "" for MAF's dash."""

    ref: str
    alt: str
    offset: int = 0  # from the position written to the first base that REF replaces

    @property
    def is_change(self) -> bool:
        return self.ref != self.alt and bool(_BASES.fullmatch(self.ref + self.alt))


def parse_alleles(ref: str, alts: str, other: str, insertion_offset: int) -> list[Allele]:
    """The alleles of a record. `other` is MAF's second tumour allele.

    Raises ValueError for text that is no allele.
    """
    ref, alts, other = ref.upper(), alts.upper(), other.upper()
    if other and alts in (ref, "", "NA", "."):
        alts = other
    if not ref or not (set(ref) == {"-"} or _AMBIGUOUS.fullmatch(ref)):
        raise ValueError(f"the reference allele {ref[:40]!r} is not a sequence of bases.")
    ref = ref.strip("-")
    alleles = []
    for alt in map(str.strip, alts.split(",")):
        if not alt or not (set(alt) == {"-"} or _AMBIGUOUS.fullmatch(alt) or _SYMBOLIC.fullmatch(alt)):
            raise ValueError(f"the variant allele {alt[:40]!r} is not a sequence of bases.")
        alleles.append(Allele(ref, alt.strip("-"), 0 if ref else insertion_offset))
    return alleles


COLUMNS = {
    "sample": np.int32,
    "contig": np.int32,
    "pos": np.int32,  # as written, from 1
    "allele": np.int32,
    "fate": np.int8,
    "first": np.bool_,  # false for the second and later alleles of a record
    "site": np.int64,  # where REF lies in `Calls.contexts`, or -1; kept only without a genome
    "strand": np.int8,  # from MFVF files only
}


@dataclass
class Calls:
    """A row for each allele that a sample carries, and the vocabularies that the codes index."""

    with_contexts: bool = False
    samples: dict[str, int] = field(default_factory=dict)
    contigs: dict[str, int] = field(default_factory=dict)
    alleles: list[Allele] = field(default_factory=list)
    contexts: bytearray = field(default_factory=bytearray)  # flanks given in files, N between
    absent: Counter[tuple[int, Fate]] = field(default_factory=Counter)  # records with no row
    builds: defaultdict[int, set[str]] = field(default_factory=lambda: defaultdict(set))
    notes: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    rows: int = 0
    _parts: defaultdict[str, list[np.ndarray]] = field(default_factory=lambda: defaultdict(list))
    _spans: dict[tuple[bytes | int, ...], tuple[int, int]] = field(default_factory=dict)

    def sample_codes(self, names: list[str]) -> np.ndarray:
        codes = _intern(self.samples, names)
        limits.check_size("samples", len(self.samples))
        return codes

    def contig_codes(self, names: list[str]) -> np.ndarray:
        return _intern(self.contigs, names)

    def allele_span(self, written: tuple[bytes, ...], insertion_offset: int) -> tuple[int, int]:
        """The code of a record's first allele, and how many it has."""
        key = (*written, insertion_offset)
        if key not in self._spans:
            ref, alts, other, *_ = (text.decode(errors="replace") for text in (*written, b""))
            alleles = parse_alleles(ref, alts, other, insertion_offset)
            self._spans[key] = len(self.alleles), len(alleles)
            self.alleles += alleles
        return self._spans[key]

    def add(self, **columns: np.ndarray) -> None:
        self.rows += len(columns["sample"])
        limits.check_size("mutations", self.rows)
        for name, column in columns.items():
            self._parts[name].append(column.astype(COLUMNS[name], copy=False))

    def take_columns(self) -> dict[str, np.ndarray]:
        """Join the rows added, releasing their parts."""
        return {
            name: np.concatenate([np.empty(0, dtype), *self._parts.pop(name, [])]) for name, dtype in COLUMNS.items()
        }


def _intern(vocabulary: dict[str, int], names: list[str]) -> np.ndarray:
    return np.array([vocabulary.setdefault(name, len(vocabulary)) for name in names], np.int32)

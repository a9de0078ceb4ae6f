"""Variant calls as columns of integer codes, gathered from any number of files."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from enum import IntEnum, auto

import numpy as np

from sigkit import limits

_REFERENCE = re.compile(r"[ACGTNRYSWKMBDHV]+|-+")
# The rest are VCF's missing and symbolic alleles, and its breakends.
_ALTERNATIVE = re.compile(_REFERENCE.pattern + r"|[*.]|\w*<[^<>]+>|[\w.]*[][][^][]+[][][\w.]*|\.[ACGTN]+|[ACGTN]+\.")
_SIGNED_INDEL = re.compile(r"([+-])([ACGTN]+)")
ODD = "?"  # comes before an ALT where it, or its REF, is no allele
Columns = dict[str, np.ndarray]


class Fate(IntEnum):
    """What became of a record. One of several alleles takes the lowest fate among them."""

    COUNTED = 0
    OTHER_BUILD = auto()
    FAILED_FILTER = auto()
    NOT_SOMATIC = auto()
    DUPLICATE = auto()
    TOO_FEW_CALLERS = auto()
    OUTSIDE_REGIONS = auto()
    UNKNOWN_CONTIG = auto()
    REF_MISMATCH = auto()
    COMPLEX = auto()
    NEEDS_GENOME = auto()
    NO_BASE_CHANGE = auto()
    UNPLACED = auto()
    NOT_CARRIED = auto()
    NO_GENOTYPE = auto()


def _parse_alleles(ref: str, alts: str, other: str = "") -> tuple[str, list[str]]:
    """A record's REF and ALTs, with "" for MAF's dash. `other` is MAF's second tumour allele."""
    if other and alts in (ref, "", "NA", "."):
        alts = other
    if ref and alts and not (ref + alts).strip("ACGT"):
        return ref, [alts]
    if indel := _SIGNED_INDEL.fullmatch(alts):  # VarScan's +AT and -AT follow the reference base
        return (ref, [ref + indel[2]]) if indel[1] == "+" else (ref + indel[2], [ref])
    is_ref = ref != "NA" and _REFERENCE.fullmatch(ref)
    alleles = [alt.strip() for alt in re.split("[,/]", alts)]
    for at, alt in enumerate(alleles):
        is_allele = is_ref and alt != "NA" and _ALTERNATIVE.fullmatch(alt)
        alleles[at] = alt.strip("-") if is_allele else ODD + alt
    return ref.strip("-"), alleles


COLUMNS = {
    "sample": np.int32,
    "contig": np.int32,
    "pos": np.int32,  # as written, from 1
    "allele": np.int32,
    "fate": np.int8,
    "first": np.bool_,  # false for the second and later alleles of a record
}
# Columns that only some files give, with the value for the rest. Those that the user keeps are codes of `texts`.
_OPTIONAL = {
    "site": np.int64(-1),  # where REF lies in `Calls.contexts`; kept only without a genome
    "strand": np.int8(-1),  # from MFVF files: 0 for T, 1 for U
    "phase": np.int64(0),
    "call set": np.int16(0),  # which of the sample's callers; kept only to count them
    "vaf": np.float32("nan"),
    "depth": np.float32("nan"),
}


@dataclass
class Calls:
    """A row for each allele that a sample carries, and the vocabularies that the codes index."""

    with_contexts: bool = False
    samples: dict[str, int] = field(default_factory=dict)
    contigs: dict[str, int] = field(default_factory=dict)
    refs: list[str] = field(default_factory=list)  # by allele code, as are the next two
    alts: list[str] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)  # from the position written to the first base replaced
    contexts: bytearray = field(default_factory=bytearray)  # flanks given in files, N between
    absent: Counter[tuple[int, Fate]] = field(default_factory=Counter)  # records with no row
    builds: defaultdict[int, set[str]] = field(default_factory=lambda: defaultdict(set))
    texts: dict[str, int] = field(default_factory=dict)  # the values of the columns that the user keeps
    notes: list[str] = field(default_factory=list)
    rows: int = 0
    _parts: list[Columns] = field(default_factory=list)
    _spans: defaultdict[int, dict[tuple[bytes, ...], int]] = field(default_factory=lambda: defaultdict(dict))

    def sample_codes(self, names: list[str]) -> np.ndarray:
        codes = intern(self.samples, names)
        limits.check_size("samples", len(self.samples))
        return codes

    def allele_spans(self, records: list[tuple[bytes, ...]], insertion_offset: int) -> np.ndarray:
        """For records of REF, ALT and any other allele: the code of each one's first ALT, and how many it has."""
        known = self._spans[insertion_offset]
        for record in [record for record in dict.fromkeys(records) if record not in known]:
            ref, alts = _parse_alleles(*b"\r".join(record).decode(errors="replace").upper().split("\r"))
            known[record] = len(self.refs) << 32 | len(alts)
            self.refs += [ref] * len(alts)
            self.alts += alts
            self.offsets += [0 if ref else insertion_offset] * len(alts)
        packed = np.fromiter(map(known.__getitem__, records), np.int64, len(records))
        return np.array(divmod(packed, 2**32), np.int32)

    def add(self, **columns: np.ndarray) -> None:
        """Add rows. An empty column is one that they lack."""
        self.rows += len(columns["pos"])
        limits.check_size("mutations", self.rows)
        self._parts.append(
            {name: column.astype(_type(name), copy=False) for name, column in columns.items() if len(column)}
        )

    def take_columns(self) -> Columns:
        """Join the rows added, releasing their parts, and number the samples in alphabetical order.

        Nothing changes the columns after this.
        """
        ranks = self._sort_samples()
        sizes = [len(part.get("pos", ())) for part in self._parts]
        columns = {}
        for name in dict.fromkeys([*COLUMNS, *(name for part in self._parts for name in part)]):
            pieces = [
                part.pop(name) if name in part else np.full(size, _OPTIONAL.get(name, -1), _type(name))
                for part, size in zip(self._parts, sizes, strict=True)
                if size
            ]
            column = np.concatenate([np.empty(0, _type(name)), *pieces])
            columns[name] = ranks[column] if name == "sample" else column
            columns[name].flags.writeable = False
        return columns

    def _sort_samples(self) -> np.ndarray:
        ranked = {name: rank for rank, name in enumerate(sorted(self.samples))}
        ranks = [ranked[name] for name in self.samples]
        self.samples = ranked
        self.absent = Counter({(ranks[sample], fate): count for (sample, fate), count in self.absent.items()})
        self.builds = defaultdict(set, {ranks[sample]: builds for sample, builds in self.builds.items()})
        return np.array(ranks, np.int32)


def _type(column: str) -> type:
    return COLUMNS.get(column) or type(_OPTIONAL.get(column, np.int32()))


def intern(vocabulary: dict[str, int], names: list[str]) -> np.ndarray:
    return np.array([vocabulary.setdefault(name, len(vocabulary)) for name in names], np.int32)

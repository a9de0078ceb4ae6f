"""Read counts, allele fractions and phase, from a VCF's INFO and sample cells or a table's columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sigkit.files.text.tokeniser import NOT_AN_INTEGER, SUM, Cells, Ranges, as_array, parse_integer
from sigkit.files.variants.genotypes import NO_FIELD

_FRACTIONS = ("AF", "VAF", "FA", "FREQ", "PM", "VF")


def info_entries(cells: Cells, slot: int, pattern: str) -> Ranges:
    """In each row's INFO, the entry that matches `pattern`, or its group if it has one; empty where none does."""
    entry = re.compile(rf'(?:{pattern})(?![^;,"\s])'.encode())
    spans = [(match.start(), *match.span(entry.groups)) for match in entry.finditer(cells.data)]
    opens, starts, ends = np.array([*spans, (len(cells.data), 0, 0)]).T
    rows = np.asarray(np.searchsorted(cells.starts[:, slot], opens, "right")) - 1
    is_entry = (opens == cells.starts[rows, slot]) | (as_array(cells.data)[opens - 1] == ord(";"))
    inside = is_entry & (rows >= 0) & (opens < cells.ends[rows, slot])
    found = np.zeros((2, len(cells)), np.int32)
    found[:, rows[inside]] = starts[inside], ends[inside]
    return Ranges(cells.data, *found)


@dataclass
class Formats:
    """The distinct FORMATs of a block, and which one each row has."""

    keys: list[list[str]]
    codes: np.ndarray

    def __post_init__(self) -> None:
        self._every_key = set().union(*self.keys)

    def __contains__(self, key: str) -> bool:
        return key in self._every_key

    def places(self, key: str) -> np.ndarray:
        return np.array([keys.index(key) if key in keys else NO_FIELD for keys in self.keys], np.int32)[self.codes]


@dataclass
class SampleCells:
    """The sample's cell for each of a block's calls."""

    cells: Ranges
    formats: Formats
    alt: np.ndarray  # which of the record's ALTs, from 0
    alt_counts: np.ndarray  # how many the record has
    base: np.ndarray  # the ALT's first base, from A = 0 to T = 3

    def values(self, key: str) -> Ranges:
        return self.cells.field(self.formats.places(key))

    def numbers(self, key: str, item: np.ndarray | int = 0) -> np.ndarray:
        return self.values(key).numbers(item)

    def support(self) -> dict[str, np.ndarray]:
        """The allele's reads, its fraction and the depth, each NaN where the cell does not say."""
        counts = list(self._read_counts())
        fractions = [self._fraction(key) for key in _FRACTIONS if key in self.formats]
        depths = [self.numbers("DP")] if "DP" in self.formats else []
        return {
            "reads": _first_known([reads for reads, _ in counts]),
            "vaf": _first_known(fractions + [_ratio(reads, total) for reads, total in counts]),
            "depth": _first_known(depths + [total for _, total in counts]),
        }

    def _fraction(self, key: str) -> np.ndarray:
        values = self.values(key)
        lists_reference = ~np.isnan(values.numbers(self.alt_counts))
        return values.numbers(self.alt + lists_reference)

    def _read_counts(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The reads with the allele and all those counted, in each of the ways that the block writes them."""
        count = self.numbers
        formats = self.formats
        if "VD" in formats:  # VarDict
            yield count("VD"), count("DP")
        elif "RD" in formats and "AD" in formats:  # VarScan
            yield count("AD"), count("RD") + count("AD")
        elif "AD" in formats:
            yield count("AD", self.alt + 1), count("AD", SUM)
        if "AO" in formats:  # FreeBayes
            yield count("AO", self.alt), count("RO") + count("AO", SUM)
        if "TIR" in formats:  # Strelka's indels
            yield count("TIR"), count("TAR") + count("TIR")
        if "FC" in formats:  # cgpPindel, by fragment
            yield count("FC"), count("FD")
        if "PU" in formats:  # and by read
            yield count("PU") + count("NU"), count("PR") + count("NR")
        if "BCOUNT" in formats:  # SomaticSniper
            yield count("BCOUNT", self.base), count("BCOUNT", SUM)
        for forms in (["{}U"], ["F{}Z", "R{}Z"]):  # Strelka's substitutions, and CaVEMan's by strand
            if forms[0].format("A") in formats:
                by_base = np.sum([[count(form.format(base)) for base in "ACGT"] for form in forms], axis=0)
                yield np.choose(self.base, by_base), by_base.sum(axis=0)

    def phases(self) -> np.ndarray:
        """256 x the phase set + a bit for each haplotype that has the allele; 0 where it is not phased."""
        phases = np.zeros(len(self.alt), np.int64)
        for key, set_key in (("GT", "PS"), ("PGT", "PID")):
            if key in self.formats:
                codes, genotypes = self.values(key).distinct()
                haplotypes = np.zeros(len(codes), np.int64)
                for alt in np.unique(self.alt).tolist():
                    bits = np.array([_haplotypes(genotype, alt + 1) for genotype in genotypes])
                    haplotypes[self.alt == alt] = bits[codes[self.alt == alt]]
                sets = np.nan_to_num(self.numbers(set_key)).clip(0, 2**40).astype(np.int64)
                phases = np.where(haplotypes > 0, 256 * sets + haplotypes, phases)
        return phases


def table_support(cells: Cells, slots: dict[str, int]) -> dict[str, np.ndarray]:
    """Each row's allele fraction and depth. Counts come first, as a table's fraction may be in per cent."""
    given = {}
    for role in slots.keys() & {"depth", "alt reads", "ref reads"}:
        counts = cells.column(slots[role]).map(parse_integer, np.float32)
        given[role] = np.where(counts == NOT_AN_INTEGER, np.nan, counts)
    totals = [given["alt reads"] + given["ref reads"]] if given.keys() >= {"alt reads", "ref reads"} else []
    depths = [given["depth"]] if "depth" in given else []
    fractions = [_ratio(given["alt reads"], total) for total in totals + depths if "alt reads" in given]
    if "vaf" in slots:
        stated = cells.column(slots["vaf"]).numbers()
        fractions.append(stated / (100 if (stated > 1).any() else 1))
    return {"vaf": _first_known(fractions), "depth": _first_known(depths + totals)}


def _haplotypes(genotype: str, allele: int) -> int:
    if "/" in genotype or "|" not in genotype:
        return 0
    return sum(1 << at for at, text in enumerate(genotype.lstrip("|").split("|")[:8]) if text == str(allele))


def _ratio(reads: np.ndarray, total: np.ndarray) -> np.ndarray:
    return reads / np.where(total > 0, total, np.nan)


def _first_known(choices: list[np.ndarray]) -> np.ndarray:
    """At each place, the first value that is not NaN. With no choices, an empty array."""
    known = choices[0] if choices else np.empty(0)
    for choice in choices[1:]:
        known = np.where(np.isnan(known), choice, known)
    return known

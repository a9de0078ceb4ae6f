"""Reduce alleles, however padded, to single-base substitutions and simple indels."""

from typing import NamedTuple

import numpy as np

from sigkit.catalogue.kernels import MAX_COPIES, encode
from sigkit.channels import BASES
from sigkit.files.calls import Allele

SUBSTITUTIONS = 16  # a change below this is 4 * ref + alt; the rest are indels
PYRIMIDINE, PURINE, MIXED = range(3)
LONGEST_REPEAT = 5_000  # how far an indel can be left-aligned in an indexed bgzip FASTA


class Words(NamedTuple):
    """Words of base codes laid end to end."""

    bounds: np.ndarray
    bases: np.ndarray

    @classmethod
    def of(cls, words: list[str]) -> "Words":
        return cls(np.cumsum([0, *map(len, words)]), encode("".join(words)))


class Changes:
    """The simple changes in each allele, worked out once however many records share it."""

    def __init__(self, alleles: list[Allele]) -> None:
        self._indels: dict[tuple[str, bool], int] = {}
        parts = [self._split(allele) if allele.is_change else None for allele in alleles]
        self.refs = Words.of([allele.ref for allele in alleles])
        self.offsets = np.array([allele.offset for allele in alleles], np.int32)
        self.is_change = np.array([part is not None for part in parts], bool)
        self.counts = np.array([len(part or ()) for part in parts], np.int64)
        self.margins = np.array([_margin(allele) for allele in alleles], np.int64)
        self._firsts = np.cumsum(self.counts) - self.counts
        listed = [change for part in parts for change in part or ()]
        self._shifts, self._codes = np.array(listed, np.int32).reshape(-1, 2).T

        self.indels = list(self._indels)
        self.words = Words.of([word for word, _ in self.indels])
        self.is_deletion = np.array([deleted for _, deleted in self.indels], bool)
        self.purine_words = np.array([_purines(word) for word, _ in self.indels], np.int8)
        pairs = [(ref, alt) for ref in BASES for alt in BASES]
        self.written = {pair: code for code, pair in enumerate(pairs)}  # REF and ALT in the table

    def _split(self, allele: Allele) -> list[tuple[int, int]]:
        """Each change's distance from the start of REF, and its code. Empty if complex."""
        ref, alt = allele.ref, allele.alt
        if len(ref) == len(alt):
            pairs = enumerate(zip(ref, alt, strict=True))
            return [(at, 4 * BASES.index(a) + BASES.index(b)) for at, (a, b) in pairs if a != b]
        short, long = (alt, ref) if len(ref) > len(alt) else (ref, alt)
        shared = len(short) if long.startswith(short) else next(i for i, base in enumerate(short) if base != long[i])
        if not long.endswith(short[shared:]):
            return []
        key = long[shared : shared + len(long) - len(short)], long is ref
        return [(shared, SUBSTITUTIONS + self._indels.setdefault(key, len(self._indels)))]

    def expand(self, alleles: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each change in these alleles: which of them it is in, its distance and its code."""
        counts = self.counts[alleles]
        owners = np.repeat(np.arange(len(alleles)), counts)
        listed = np.arange(len(owners)) + (self._firsts[alleles] - counts.cumsum() + counts)[owners]
        return owners, self._shifts[listed], self._codes[listed]

    def write_indels(
        self, indels: np.ndarray, turns: np.ndarray, anchors: np.ndarray, leading: np.ndarray
    ) -> np.ndarray:
        """Codes in `written` for left-aligned indels in VCF form.

        Aligning turned each word to the right by `turns`. One that leads its contig takes its
        anchor base from after it.
        """
        shape = (len(self.indels), int(turns.max()) + 1, 5, 2)
        keys = np.ravel_multi_index((indels, turns, anchors, leading), shape)
        distinct, inverse = np.unique(keys, return_inverse=True)
        codes = []
        for indel, turn, base, leads in np.transpose(np.unravel_index(distinct, shape)).tolist():
            word, deleted = self.indels[indel]
            word, anchor = word[len(word) - turn :] + word[: len(word) - turn], "ACGTN"[base]
            long = word + anchor if leads else anchor + word
            pair = (long, anchor) if deleted else (anchor, long)
            codes.append(self.written.setdefault(pair, len(self.written)))
        return np.array(codes, np.int32)[inverse]


def _margin(allele: Allele) -> int:
    """How many bases each side of its position it takes to classify an allele."""
    if len(allele.ref) == len(allele.alt):
        return len(allele.ref) + 8
    return LONGEST_REPEAT + (MAX_COPIES + 1) * (len(allele.ref) + len(allele.alt))


def _purines(word: str) -> int:
    return PYRIMIDINE if not word.strip("CT") else PURINE if not word.strip("AG") else MIXED

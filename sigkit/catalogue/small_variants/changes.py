"""Reduce alleles, however padded, to single-base substitutions and simple indels."""

from itertools import product
from typing import NamedTuple

import numpy as np

from sigkit.catalogue.small_variants.kernels import MAX_COPIES, encode
from sigkit.channels import BASES
from sigkit.files.variants.calls import Calls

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

    def __init__(self, calls: Calls) -> None:
        indels: dict[str, int] = {}  # such as "-AT" and "+C"
        shifts = []
        codes = []
        ends = [0]
        is_change = [a != b and not (a + b).strip(BASES) for a, b in zip(calls.refs, calls.alts, strict=True)]
        for ref, alt, is_valid in zip(calls.refs, calls.alts, is_change, strict=True):
            if is_valid and len(ref) == len(alt):
                places = [at for at, base in enumerate(ref) if base != alt[at]]
                shifts += places
                codes += [4 * BASES.index(ref[at]) + BASES.index(alt[at]) for at in places]
            elif is_valid and (trimmed := _trim(ref, alt)):
                shifts.append(trimmed[0])
                codes.append(SUBSTITUTIONS + indels.setdefault(trimmed[1], len(indels)))
            ends.append(len(codes))
        self._shifts = np.array(shifts, np.int32)
        self._codes = np.array(codes, np.int32)
        self._firsts = np.array(ends[:-1], np.int64)
        self.counts = np.diff(ends)

        self.is_change = np.array(is_change, bool)
        self.refs = Words.of(calls.refs)
        self.offsets = np.array(calls.offsets, np.int32)
        ref_sizes = np.diff(self.refs.bounds)
        alt_sizes = np.array([len(alt) for alt in calls.alts], np.int64)
        # How many bases each side of its position it takes to classify an allele.
        self.margins = (MAX_COPIES + 1) * (ref_sizes + alt_sizes) + np.where(ref_sizes == alt_sizes, 0, LONGEST_REPEAT)

        self.indels = list(indels)
        self.words = Words.of([indel[1:] for indel in indels])
        self.is_deletion = np.array([indel[0] == "-" for indel in indels], bool)
        self.purine_words = np.array([_purines(indel[1:]) for indel in indels], np.int8)
        self.written = {f"{ref}>{alt}": code for code, (ref, alt) in enumerate(product(BASES, BASES))}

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
        parts = (part.tolist() for part in np.unravel_index(distinct, shape))
        for index, turn, base, leads in zip(*parts, strict=True):
            indel = self.indels[index]
            anchor = "ACGTN"[base]
            word = indel[-turn:] + indel[1:-turn] if turn else indel[1:]
            long = word + anchor if leads else anchor + word
            text = f"{long}>{anchor}" if indel[0] == "-" else f"{anchor}>{long}"
            codes.append(self.written.setdefault(text, len(self.written)))
        return np.array(codes, np.int32)[inverse]


def _trim(ref: str, alt: str) -> tuple[int, str] | None:
    """The indel left once shared ends are trimmed, and its distance from the start; None if it is complex."""
    sign, short, long = ("-", alt, ref) if len(ref) > len(alt) else ("+", ref, alt)
    shared = len(short) if long.startswith(short) else next(i for i, base in enumerate(short) if base != long[i])
    if not long.endswith(short[shared:]):
        return None
    return shared, sign + long[shared : shared + len(long) - len(short)]


def _purines(word: str) -> int:
    if not word.strip("CT"):
        return PYRIMIDINE
    return MIXED if word.strip("AG") else PURINE

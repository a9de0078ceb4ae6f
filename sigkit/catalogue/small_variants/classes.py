"""COSMIC's classes of substitution, doublet and indel (Bergstrom et al. 2019, BMC Genomics)."""

import itertools
from functools import cache

import numpy as np
import pandas as pd

from sigkit import channels
from sigkit.catalogue.small_variants.changes import MIXED, PURINE
from sigkit.catalogue.small_variants.kernels import MAX_COPIES
from sigkit.channels import BASES, SBS_KINDS, SUBSTITUTIONS, reverse_complement
from sigkit.files.intervals import Genes

STORED_FLANKS = 3
DOUBLET_CLEARANCE = 5  # a pair with another substitution this near is no doublet
FLANKED_KINDS = [kind for kind, (_, strands) in SBS_KINDS.items() if not strands]  # by flanking bases
STRANDS = "TUBNQ"
TRANSCRIBED, UNTRANSCRIBED, BOTH, NEITHER, UNDEFINED = range(5)
_UNITS = "CTRM"  # of an indel: one base, named by its pyrimidine; a longer repeat; a microhomology
_UNIT_OF_BASE = np.array([_UNITS.index("C" if base in "CG" else "T") for base in BASES])


def _type_of(ref: str, alt: str) -> int:
    change = f"{ref}>{alt}" if ref in "CT" else reverse_complement(f"{alt}>{ref}")
    return SUBSTITUTIONS.index(change) if ref != alt else -1


# Both are indexed by 4 * ref + alt.
TYPE_OF_CHANGE = np.array([_type_of(ref, alt) for ref in BASES for alt in BASES], np.int8)
PURINE_REF = np.repeat(np.array([1, 0, 1, 0], np.int8), 4)


@cache
def dtype(kind: str) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(channels.labels(kind))


def _codes(kind: str, labels: list[str]) -> np.ndarray:
    return dtype(kind).categories.get_indexer(pd.Index(labels)).astype(np.int16)


def substitution_labels(codes: np.ndarray, flanks: int, letters: str) -> list[str]:
    """The labels at these places in ``channels.substitution_labels(flanks, letters)``, without making them all."""
    strands, types, *sides = np.unravel_index(codes, (len(letters) or 1, 6) + (4,) * 2 * flanks)
    words = np.array(list(BASES))[np.column_stack(sides)].view(f"U{flanks}").tolist()
    prefixes = [f"{letter}:" for letter in letters] or [""]
    parts = zip(strands.tolist(), types.tolist(), words, strict=True)
    return [f"{prefixes[strand]}{left}[{SUBSTITUTIONS[kind]}]{right}" for strand, kind, (left, right) in parts]


def substitutions(changes: np.ndarray, sides: np.ndarray, reach: np.ndarray, flanks: int) -> np.ndarray:
    """Channels with this many of the STORED_FLANKS; -1 for an indel, or where the flanks are unknown."""
    known = reach >= flanks
    types = TYPE_OF_CHANGE.take(changes, mode="clip").astype(np.int16)
    contexts = 16**flanks
    inner = (sides >> 2 * (STORED_FLANKS - flanks)) & (contexts - 1)  # a base takes two bits
    return np.where(known, types * contexts + inner, -1)


@cache
def _channel_of_pair() -> np.ndarray:
    pairs = [(a + c, b + d) for a, b, c, d in itertools.product(BASES, repeat=4)]
    forward = _codes("DBS78", [f"{ref}>{alt}" for ref, alt in pairs])
    reverse = _codes("DBS78", [">".join(map(reverse_complement, pair)) for pair in pairs])
    return np.where(forward >= 0, forward, reverse).reshape(16, 16)


def doublets(loci: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """The DBS78 channel at the first base of each isolated pair of sorted substitutions, or -1."""
    far = DOUBLET_CLEARANCE + 1
    gaps = np.concatenate([[far], np.diff(loci), [far]])
    firsts = np.flatnonzero(gaps[1:-1] == 1)
    firsts = firsts[(gaps[firsts] >= far) & (gaps[firsts + 2] >= far)]
    found = np.full(len(loci), -1, np.int8)
    found[firsts] = _channel_of_pair()[changes[firsts], changes[firsts + 1]]
    return found


@cache
def _channel_of_indel() -> np.ndarray:
    parts = (range(6), ("Ins", "Del"), _UNITS, range(6))
    labels = [":".join(map(str, label)) for label in itertools.product(*parts)]
    return _codes("ID83", labels).reshape(6, 2, 4, 6)


def indels(deleted: np.ndarray, sizes: np.ndarray, bases: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """ID83 channels, from each word's size and first base, and how far the genome repeats it."""
    copies = runs // sizes
    homologous = deleted & (copies == 0) & (runs > 0)
    units = np.select([sizes == 1, homologous], [_UNIT_OF_BASE[bases], _UNITS.index("M")], _UNITS.index("R"))
    counts = np.minimum(np.where(homologous, runs, copies), MAX_COPIES)
    return _channel_of_indel()[np.minimum(sizes, 5), deleted.astype(int), units, counts]


def strands(genes: Genes | None, contig: str, sites: np.ndarray, purines: np.ndarray) -> np.ndarray:
    """The strand of each site's pyrimidine. `purines` describes the reference strand's bases."""
    if genes is None:
        return np.full(len(sites), -1, np.int8)
    plus = genes.plus.contains(contig, sites)
    minus = genes.minus.contains(contig, sites)
    is_template = plus == (purines == PURINE)  # a gene on the plus strand is transcribed from the minus strand
    cases = [plus & minus, ~plus & ~minus, is_template]
    found = np.select(cases, np.array([BOTH, NEITHER, TRANSCRIBED], np.int8), np.int8(UNTRANSCRIBED))
    found[(purines == MIXED) & (found != NEITHER)] = UNDEFINED
    return found


def stranded(plain: np.ndarray, size: int, letters: str, strands: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Channels in blocks by strand letter, from those of an alphabet of `size` without strand."""
    if letters == "TUN":  # within a cell, mutations on both strands go to T and U by turns
        shared = np.flatnonzero((strands == BOTH) & (plain >= 0))
        cells = pd.DataFrame({"sample": samples[shared], "channel": plain[shared]})
        strands = strands.copy()
        strands[shared] = cells.groupby(["sample", "channel"]).cumcount() % 2
    blocks = np.array([letters.find(letter) for letter in STRANDS], np.min_scalar_type(-4 * size))[strands]
    return np.where((blocks >= 0) & (plain >= 0), blocks * size + plain, -1)

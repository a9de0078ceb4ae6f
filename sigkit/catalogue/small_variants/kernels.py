"""Loops over a contig's bases. A, C, G and T are 0 to 3; positions count from 0."""

import numpy as np

from sigkit.files.fasta import Sequence
from sigkit.solvers.jit import kernel

UNKNOWN = 4
BASE_CODES = np.full(256, UNKNOWN, np.uint8)
BASE_CODES[list(b"ACGTacgt")] = [0, 1, 2, 3] * 2
MAX_COPIES = 5
_BATCH = 128


def encode(bases: str) -> np.ndarray:
    return BASE_CODES[np.frombuffer(bases.encode(), np.uint8)]


@kernel
def base_at(contig: Sequence, position: int) -> int:
    """With no branch, numba can drop its reference counting from the loops that call this."""
    inside = (position >= 0) & (position < contig.length)
    place = np.uint64(position * inside)
    place += place // np.uint64(contig.width) * np.uint64(contig.stride - contig.width)
    return max(int(BASE_CODES[contig.text[place]]), UNKNOWN * (1 - inside))


@kernel
def match_words(
    contig: Sequence, starts: np.ndarray, words: np.ndarray, bounds: np.ndarray, bases: np.ndarray
) -> np.ndarray:
    """Whether each word, `bases[bounds[word]:bounds[word + 1]]`, is found at its start."""
    matches = np.empty(len(starts), np.bool_)
    for row in range(len(starts)):
        first = bounds[words[row]]
        last = bounds[words[row] + 1]
        same = 0 <= starts[row] <= contig.length
        for at in range(first, last):
            same = same and base_at(contig, starts[row] + at - first) == bases[at]
        matches[row] = same
    return matches


@kernel
def read_flanks(contig: Sequence, sites: np.ndarray, flanks: int) -> tuple[np.ndarray, np.ndarray]:
    """The flanks of each site on its pyrimidine's strand, 5' to 3' as a number in base 4.

    Also returns how many are known on both sides; those beyond are coded as A.
    """
    codes = np.empty(len(sites), np.int64)
    reaches = np.empty(len(sites), np.int8)
    for row in range(len(sites)):
        if row % _BATCH == 0:  # loads that do not wait for each other hide the wait for memory
            for ahead in range(row, min(row + _BATCH, len(sites))):
                codes[ahead] = base_at(contig, sites[ahead])
        site = sites[row]
        centre = codes[row]
        code = reach = 0
        flip = 3 * (1 - centre % 2)  # the complement of b is b ^ 3
        step = 2 * (centre % 2) - 1
        while reach < flanks and centre != UNKNOWN:
            left = base_at(contig, site - step * (reach + 1))
            right = base_at(contig, site + step * (reach + 1))
            if left == UNKNOWN or right == UNKNOWN:
                break
            code |= (left ^ flip) << 2 * (flanks + reach)
            code |= (right ^ flip) << 2 * (flanks - 1 - reach)
            reach += 1
        codes[row], reaches[row] = code, reach
    return codes, reaches


@kernel
def place_indels(
    contig: Sequence,
    starts: np.ndarray,
    is_deletion: np.ndarray,
    words: np.ndarray,
    bounds: np.ndarray,
    bases: np.ndarray,
) -> np.ndarray:
    """Left-align indels. Returns three rows: the shift, the anchor base, and how many bases
    after the indel go on spelling its word (up to MAX_COPIES copies)."""
    placed = np.empty((3, len(starts)), np.int64)
    for row in range(len(starts)):
        first = bounds[words[row]]
        size = bounds[words[row] + 1] - first
        shift = 0
        while base_at(contig, starts[row] - shift - 1) == bases[first + size - 1 - shift % size]:
            shift += 1
        start = starts[row] - shift
        after = start + size * is_deletion[row]
        run = 0
        while run < MAX_COPIES * size:
            if base_at(contig, after + run) != bases[first + (run - shift) % size]:
                break
            run += 1
        placed[0, row] = shift
        placed[1, row] = base_at(contig, start - 1 if start else after)
        placed[2, row] = run
    return placed


@kernel
def count_words(
    contig: Sequence,
    starts: np.ndarray,
    ends: np.ndarray,
    groups: np.ndarray,
    size: int,
    counts: np.ndarray,
) -> None:
    """Add to `counts[group]` the words of `size` bases centred in each span.

    A word of even size belongs to the left base of its middle pair.
    """
    mask = 4**size - 1
    for span in range(len(starts)):
        position = max(starts[span] - (size - 1) // 2, 0)
        end = min(ends[span] + size // 2, contig.length)
        tally = counts[groups[span]]
        word = known = 0
        while position < end:
            line, within = divmod(position, contig.width)
            run = min(contig.width - within, end - position)
            first = line * contig.stride + within
            for at in range(first, first + run):
                base = np.int64(BASE_CODES[contig.text[np.uint64(at)]])
                known = 0 if base == UNKNOWN else known + 1
                word = (4 * word + base) & mask
                if known >= size:
                    tally[np.uint64(word)] += 1
            position += run

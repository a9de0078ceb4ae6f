"""The three scars that homologous recombination deficiency leaves in copy number, by scarHRD's rules."""

import numpy as np
import pandas as pd

from sigkit.solvers.jit import kernel

# The start and end of each autosome's acen bands in UCSC's cytoBand table, in units of 100 kb.
CENTROMERES = {
    "GRCh37": """1215 1289  905 968  879 939  482 527  461 507  587 633  580 617  431 481  473 507  380 423  516 557
        333 382  163 195  161 191  158 207  346 386  222 258  154 190  244 286  256 294  109 143  122 179""",
    "GRCh38": """1217 1251  918 960  878 940  482 518  461 514  585 626  581 621  432 472  422 455  380 416  510 558
        332 378  165 189  161 182  175 205  353 384  227 274  154 215  242 281  257 304  109 130  137 174""",
}
START, END, MAJOR, MINOR = range(4)
MEGABASE = 1_000_000


def scar_scores(segments: pd.DataFrame) -> pd.DataFrame:
    """Samples x scores, from the table of `Segments` with one state a segment."""
    autosomes = pd.Index([str(number) for number in range(1, 23)])
    numbers = autosomes.get_indexer(segments["chrom"].cat.categories)[segments["chrom"].cat.codes]
    segments = segments[numbers >= 0]
    numbers = numbers[numbers >= 0]
    samples = segments["sample"].cat.codes.to_numpy(np.int64)
    firsts = np.flatnonzero(np.diff(samples * len(autosomes) + numbers, prepend=-1))
    bands = np.array([text.split() for text in CENTROMERES.values()], np.int64).reshape(len(CENTROMERES), -1, 2)
    builds = pd.Index(list(CENTROMERES)).get_indexer(segments["build"].iloc[firsts])
    rows = np.ascontiguousarray(segments[["start", "end", "major", "minor"]], np.int64)
    counts = _score_chromosomes(rows, np.append(firsts, len(rows)), 100_000 * bands[builds, numbers[firsts]])
    owners = segments["sample"].cat.categories[samples[firsts]].rename("sample")
    scores = pd.DataFrame(counts, owners, ["LOH", "TAI", "LST"]).groupby("sample").sum()
    return scores.assign(HRD_score=scores.sum(axis=1))


@kernel
def _score_chromosomes(rows: np.ndarray, edges: np.ndarray, centromeres: np.ndarray) -> np.ndarray:
    counts = np.zeros((len(centromeres), 3), np.int64)
    for index in range(len(centromeres)):
        chromosome = _merged(rows[edges[index] : edges[index + 1]], 0)
        start, end = centromeres[index]
        counts[index, 0] = _long_losses(chromosome)
        counts[index, 1] = _telomeric_imbalances(chromosome, start, end)
        short_arm = chromosome[: np.sum(chromosome[:, START] <= start)].copy()
        long_arm = chromosome[np.sum(chromosome[:, END] < end) :].copy()
        short_arm[-1:, END] = start
        long_arm[:1, START] = end
        counts[index, 2] = _transitions(short_arm) + _transitions(long_arm)
    return counts


@kernel
def _push(stack: np.ndarray, height: int, row: np.ndarray) -> int:
    """Add a segment, joining it to the last if they have the same copies, and return the new height."""
    if height and stack[height - 1, MAJOR] == row[MAJOR] and stack[height - 1, MINOR] == row[MINOR]:
        stack[height - 1, END] = row[END]
        return height
    for column in range(len(row)):
        stack[height, column] = row[column]
    return height + 1


@kernel
def _merged(rows: np.ndarray, shortest: int) -> np.ndarray:
    """Leave out the segments below a length, and join neighbours with the same copies."""
    merged = np.empty_like(rows)
    height = 0
    for row in rows:
        if row[END] - row[START] >= shortest:
            height = _push(merged, height, row)
    return merged[:height]


@kernel
def _long_losses(rows: np.ndarray) -> int:
    """Losses of heterozygosity of over 15 Mb, short of the whole chromosome (Abkevich et al. 2012)."""
    if not rows[:, MINOR].any():
        return 0
    capped = rows.copy()
    for row in capped:
        row[MAJOR] = min(row[MAJOR], 1)
    count = 0
    for row in _merged(capped, 0):
        count += row[MINOR] == 0 and row[MAJOR] > 0 and row[END] - row[START] > 15 * MEGABASE
    return count


@kernel
def _telomeric_imbalances(rows: np.ndarray, centromere_start: int, centromere_end: int) -> int:
    """Allelic imbalances that reach a telomere and do not cross the centromere (Birkbak et al. 2012)."""
    rows = _merged(rows, MEGABASE)
    if len(rows) < 2:
        return 0
    covered = np.zeros(2 * rows[:, MAJOR].max() + 1, np.int64)
    for row in rows:
        covered[row[MAJOR] + row[MINOR]] += row[END] - row[START]
    ploidy = 1 + int(np.argmax(covered[1:]))
    first = rows[0, END] < centromere_start and _is_imbalanced(rows[0], ploidy)
    last = rows[-1, START] > centromere_end and _is_imbalanced(rows[-1], ploidy)
    return int(first) + int(last)


@kernel
def _is_imbalanced(row: np.ndarray, ploidy: int) -> bool:
    if ploidy == 1 or ploidy % 2 == 0:
        return row[MAJOR] != row[MINOR]
    return row[MAJOR] + row[MINOR] != ploidy or row[MINOR] == 0


@kernel
def _transitions(arm: np.ndarray) -> int:
    """Breaks between stretches of 10 Mb or more, once those under 3 Mb are smoothed away (Popova et al. 2012)."""
    # Removing the first short segment over and over is one pass: all before it are long, and joining lengthens.
    smooth = np.empty_like(arm)
    height = 0
    for row in arm:
        joins = height > 0 and smooth[height - 1, MAJOR] == row[MAJOR] and smooth[height - 1, MINOR] == row[MINOR]
        if joins or row[END] - row[START] >= 3 * MEGABASE:
            height = _push(smooth, height, row)
    count = 0
    for index in range(1, height):
        before = smooth[index - 1]
        after = smooth[index]
        are_long = min(before[END] - before[START], after[END] - after[START]) >= 10 * MEGABASE
        count += are_long and after[START] - before[END] < 3 * MEGABASE
    return count

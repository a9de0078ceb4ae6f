"""One set of signatures from several searches."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from sigkit.solvers.similarity import cosine_matrix

SAME_PROCESS = 0.8  # the least cosine at which signatures from two searches count as one
CLOSE = 0.95  # and at which they need no further search
PLATEAU = 1.35  # channels within this factor of the lowest ratio vanish together
CO_OCCURRENCE = 0.3  # the least correlation between the shares of companions


def merge_variants(signatures: np.ndarray, amounts: np.ndarray, fixed: int, distinct: float) -> np.ndarray:
    """Average, by their `amounts`, signatures whose cosine and correlation both reach `distinct`.

    The correlation keeps flat signatures apart, whose cosines are always high. A fixed one absorbs its variants.
    """
    signatures, amounts = signatures.copy(), amounts + 1e-9
    while len(signatures) > fixed:
        centred = signatures.T - 1 / signatures.shape[1]
        similarity = np.triu(np.minimum(cosine_matrix(signatures.T, signatures.T), cosine_matrix(centred, centred)), 1)
        similarity[:, :fixed] = 0
        kept, variant = np.unravel_index(similarity.argmax(), similarity.shape)
        if similarity[kept, variant] < distinct:
            break
        if kept >= fixed:
            signatures[kept] = np.average(signatures[[kept, variant]], axis=0, weights=amounts[[kept, variant]])
        amounts[kept] += amounts[variant]
        signatures, amounts = np.delete(signatures, variant, axis=0), np.delete(amounts, variant)
    return signatures


def recurring(runs: list[np.ndarray]) -> list[np.ndarray]:
    """Group the runs' signatures, one at most from each run; the groups that agree best come first."""
    pooled, owner = np.concatenate(runs), np.repeat(np.arange(len(runs)), [len(run) for run in runs])
    similarity = cosine_matrix(pooled.T, pooled.T)
    linked = np.zeros_like(similarity)
    members = [np.flatnonzero(owner == run) for run in range(len(runs))]
    for ours in members:
        for theirs in members:
            rows, columns = _partners(similarity[np.ix_(ours, theirs)])
            linked[ours[rows], theirs[columns]] = similarity[ours[rows], theirs[columns]]
    groups = []
    while linked.any():
        group = np.flatnonzero(linked[linked.sum(axis=1).argmax()])
        groups.append(pooled[group])
        linked[group], linked[:, group] = 0, 0
    return groups


def unanimous(runs: list[np.ndarray]) -> bool:
    """Whether every run found the same signatures, closely."""
    groups = recurring(runs)
    return all(len(group) == len(runs) and cosine_matrix(group.T, group.T).min() >= CLOSE for group in groups)


def agreement(signatures: np.ndarray, runs: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each signature's mean cosine to its partners in the runs (0 for none), and their variance in each channel."""
    cosines, partners = np.zeros((len(runs), len(signatures))), np.tile(signatures, (len(runs), 1, 1))
    for number, run in enumerate(runs):
        similarity = cosine_matrix(signatures.T, run.T)
        rows, columns = _partners(similarity)
        cosines[number, rows], partners[number, rows] = similarity[rows, columns], run[columns]
    finders = np.maximum((cosines > 0).sum(axis=0), 1)
    return cosines.mean(axis=0), ((partners - signatures) ** 2).sum(axis=0) / finders[:, None]


def _partners(similarity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns of the best one-to-one match, among pairs that are the same process."""
    allowed = similarity >= SAME_PROCESS
    rows, columns = linear_sum_assignment((similarity - SAME_PROCESS / 2) * allowed, maximize=True)
    return rows[allowed[rows, columns]], columns[allowed[rows, columns]]


def purified(signatures: np.ndarray, shares: np.ndarray, fixed: int) -> np.ndarray:
    """Take out of each signature the imprint of any other whose share rises and falls with its own.

    The prior takes shares as independent, so it leaves part of such a companion inside a signature.
    That is removed when most of its shape vanishes at once and leaves a sharper signature.
    """
    signatures = signatures.copy()
    centred = shares - shares.mean(axis=0)
    together = cosine_matrix(centred, centred)
    for row, other in np.argwhere(together >= CO_OCCURRENCE):
        if row < fixed or row == other:
            continue
        ours, theirs = signatures[row], signatures[other]
        ratio = ours / (theirs + 1e-12)
        order = np.argsort(ratio)
        low, high = ratio[order][np.searchsorted(np.cumsum(theirs[order]), [0.15, 0.75])]
        rest = np.maximum(ours - low * theirs, 1e-9)
        rest /= rest.sum()
        is_imprint = high <= PLATEAU * low and theirs.max() < 0.6  # one peak alone would always seem to be one
        if is_imprint and low < 0.8 and rest @ rest > ours @ ours:
            signatures[row] = rest
    return signatures

"""One set of signatures from several searches."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from sigkit.solvers.model import constants
from sigkit.solvers.similarity import cosine_matrix


def merge_variants(signatures: np.ndarray, amounts: np.ndarray, fixed: int, distinct: float) -> np.ndarray:
    """Average, by their `amounts`, signatures whose cosine and correlation both reach `distinct`.

    The correlation keeps flat signatures apart, whose cosines are always high. A fixed one absorbs its variants.
    """
    signatures = signatures.copy()
    amounts = amounts + 1e-9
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
        signatures = np.delete(signatures, variant, axis=0)
        amounts = np.delete(amounts, variant)
    return signatures


def recurring(runs: list[np.ndarray]) -> list[np.ndarray]:
    """Group the runs' signatures, one at most from each run; the groups that agree best come first."""
    pooled = np.concatenate(runs)
    owner = np.repeat(np.arange(len(runs)), [len(run) for run in runs])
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


def agreement(signatures: np.ndarray, runs: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each signature's mean cosine to its partners in the runs (0 for none), and their variance in each channel."""
    cosines = np.zeros((len(runs), len(signatures)))
    partners = np.tile(signatures, (len(runs), 1, 1))
    for number, run in enumerate(runs):
        similarity = cosine_matrix(signatures.T, run.T)
        rows, columns = _partners(similarity)
        cosines[number, rows] = similarity[rows, columns]
        partners[number, rows] = run[columns]
    finders = np.maximum((cosines > 0).sum(axis=0), 1)
    return cosines.mean(axis=0), ((partners - signatures) ** 2).sum(axis=0) / finders[:, None]


def _partners(similarity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns of the best one-to-one match, among pairs that are the same process."""
    allowed = similarity >= constants.SAME_PROCESS
    rows, columns = linear_sum_assignment((similarity - constants.SAME_PROCESS / 2) * allowed, maximize=True)
    return rows[allowed[rows, columns]], columns[allowed[rows, columns]]

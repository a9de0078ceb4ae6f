"""Weighted regression on a changing subset of signatures, by the sweep operator (Goodnight 1979).

Few signatures are in use at once, so only their rows of the swept matrix are kept, and a row of the Gram matrix is
computed when it is first needed. For N signatures a `table` is (N + 2) x N:

- row j, for a signature j in use: its coefficient in the regression of each other signature on those in use;
- row SCORES: the fitted share of a signature in use, and the residual product of any other;
- row PIVOTS: minus the variance of a signature in use, and the residual precision of any other.
"""

import numpy as np

from sigkit.solvers.jit import kernel

SCORES, PIVOTS = -2, -1


@kernel
def start_table(
    table: np.ndarray,
    gram: np.ndarray,
    profiles: np.ndarray,
    weights: np.ndarray,
    targets: np.ndarray,
    prior_mean: np.ndarray,
    prior_precision: np.ndarray,
) -> None:
    """Begin with no signature in use. A zero on the diagonal of `gram` marks a row as not yet computed."""
    for n in range(len(profiles)):
        score, precision = prior_precision[n] * prior_mean[n], prior_precision[n]
        for k in range(len(weights)):
            weighted = profiles[n, k] * weights[k]
            score += weighted * targets[k]
            precision += weighted * profiles[n, k]
        table[SCORES, n], table[PIVOTS, n], gram[n, n] = score, precision, 0.0


@kernel
def sweep(table: np.ndarray, gram: np.ndarray, profiles: np.ndarray, weights: np.ndarray, n: int) -> None:
    """Bring signature n into use, or take it out if it is in."""
    signatures, pivot = len(gram), table[PIVOTS, n]
    row, scores, pivots = table[n], table[SCORES], table[PIVOTS]
    if pivot > 0:
        if gram[n, n] == 0:
            for m in range(signatures):
                product = 0.0
                for k in range(len(weights)):
                    product += profiles[n, k] * weights[k] * profiles[m, k]
                gram[n, m] = product
        for m in range(signatures):
            row[m] = gram[n, m]
        for j in range(signatures):
            if pivots[j] < 0:
                _subtract(row, table[j, n], gram[j])
        for j in range(signatures):
            if pivots[j] < 0:
                row[j] = table[j, n]
    for j in range(signatures):
        if pivots[j] < 0 and j != n:
            _subtract(table[j], row[j] / pivot, row)
            table[j, n] = row[j] / abs(pivot)
    score = scores[n]
    _subtract(scores, score / pivot, row)
    for m in range(signatures):
        pivots[m] -= row[m] * row[m] / pivot
        row[m] /= abs(pivot)
    scores[n], pivots[n], row[n] = score / abs(pivot), -1 / pivot, 0.0


@kernel
def _subtract(values: np.ndarray, factor: float, others: np.ndarray) -> None:
    for m in range(len(values)):
        values[m] -= factor * others[m]


@kernel
def conditional(score: float, pivot: float) -> tuple[float, float]:
    """Mean and variance of a share when the other signatures in use may adjust."""
    return (score, -pivot) if pivot < 0 else (score / pivot, 1 / pivot)


@kernel
def slide(table: np.ndarray, n: int, share: float, start: np.ndarray, end: np.ndarray) -> None:
    """Move share n to a new value, and the others in use so as best to make up for it."""
    step = share - start[n]
    factor = step / table[PIVOTS, n] if table[PIVOTS, n] < 0 else -step
    for j in range(len(start)):
        end[j] = 0.0
        if start[j] != 0:
            end[j] = start[j] + factor * table[j, n]
    end[n] = share

"""Many small Poisson regressions with non-negative coefficients and pseudo-counts, by Newton's method."""

import numpy as np

_CELLS = 500_000  # of the arrays that one batch of Hessians needs
_TINY = 1e-300


def poisson_optimum(
    design: np.ndarray, counts: np.ndarray, rates: np.ndarray, pseudo: np.ndarray, start: np.ndarray, tolerance: float
) -> np.ndarray:
    """Minimise `objective` over x > 0 for each of P problems, to about `tolerance`; return P x N.

    `design` is Q x N and `counts` P x Q. `rates`, `pseudo` and `start` are P x N, and positive.
    """
    x = start.copy()
    open_rows = np.arange(len(start))
    for _ in range(200):
        observed, rate, prior, now = counts[open_rows], rates[open_rows], pseudo[open_rows], x[open_rows]
        expected = now @ design.T + _TINY
        ratio = observed / expected
        slack = rate - ratio @ design
        descent = prior / now - slack
        # Where a coefficient is pressed towards zero, the slack in place of its barrier gets it there in one step.
        step = _solved(design, ratio / expected, np.maximum(prior / now, slack) / now, descent)
        x[open_rows] = np.maximum(now + step, 0.01 * now)
        unfinished = (step * descent).sum(axis=1) > tolerance
        open_rows, now, step = open_rows[unfinished], now[unfinished], step[unfinished]
        if not len(open_rows):
            break
        _backtrack(design, counts, rates, pseudo, x, open_rows, now, step)
    return x


def objective(
    design: np.ndarray, counts: np.ndarray, rates: np.ndarray, pseudo: np.ndarray, x: np.ndarray
) -> np.ndarray:
    """For each row: ``rates @ x - counts @ log(design @ x) - pseudo @ log(x)``."""
    return (rates * x - pseudo * np.log(x)).sum(axis=1) - np.einsum("pq,pq->p", counts, np.log(x @ design.T + _TINY))


def log_determinants(design: np.ndarray, counts: np.ndarray, pseudo: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Of the Hessian of `objective` at each row of `x`."""
    bends = _bends(design, counts, x)
    diagonal = pseudo / x**2
    parts = [np.linalg.slogdet(_hessians(design, bends[rows], diagonal[rows]))[1] for rows in _batches(design, len(x))]
    return np.concatenate(parts)


def standard_errors(design: np.ndarray, counts: np.ndarray, pseudo: np.ndarray, x: np.ndarray) -> np.ndarray:
    """P x N, from the inverse Hessian of `objective` at each row of `x`."""
    bends = _bends(design, counts, x)
    diagonal = pseudo / x**2
    inverses = (np.linalg.inv(_hessians(design, bends[rows], diagonal[rows])) for rows in _batches(design, len(x)))
    return np.sqrt(np.concatenate([np.diagonal(inverse, axis1=1, axis2=2).clip(0) for inverse in inverses]))


def _bends(design: np.ndarray, counts: np.ndarray, x: np.ndarray) -> np.ndarray:
    expected = x @ design.T + _TINY
    return counts / expected / expected


def _batches(design: np.ndarray, problems: int) -> list[slice]:
    size = max(_CELLS // (design.shape[1] * max(design.shape)), 1)
    return [slice(start, start + size) for start in range(0, problems, size)]


def _hessians(design: np.ndarray, bends: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
    points, size = design.shape
    if size <= len(bends):
        flat = bends @ (design[:, :, None] * design[:, None, :]).reshape(points, -1)
    else:
        flat = ((bends[:, None, :] * design.T).reshape(-1, points) @ design).reshape(len(bends), -1)
    flat[:, :: size + 1] = flat[:, :: size + 1] * (1 + 1e-13) + diagonal
    return flat.reshape(-1, size, size)


def _solved(design: np.ndarray, bends: np.ndarray, diagonal: np.ndarray, sides: np.ndarray) -> np.ndarray:
    parts = [
        np.linalg.solve(_hessians(design, bends[rows], diagonal[rows]), sides[rows, :, None])
        for rows in _batches(design, len(sides))
    ]
    return np.concatenate(parts)[:, :, 0]


def _backtrack(
    design: np.ndarray,
    counts: np.ndarray,
    rates: np.ndarray,
    pseudo: np.ndarray,
    x: np.ndarray,
    rows: np.ndarray,
    before: np.ndarray,
    step: np.ndarray,
) -> None:
    """Halve the steps that took ``x[rows]`` uphill from `before`."""
    level = objective(design, counts[rows], rates[rows], pseudo[rows], before)
    for _ in range(40):
        uphill = objective(design, counts[rows], rates[rows], pseudo[rows], x[rows]) > level + 1e-14 * np.abs(level)
        if not uphill.any():
            return
        rows = rows[uphill]
        before = before[uphill]
        step = step[uphill] / 2
        level = level[uphill]
        x[rows] = np.maximum(before + step, 0.01 * before)

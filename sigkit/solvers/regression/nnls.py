"""Non-negative least squares: Lawson and Hanson's active set on the Gram matrix, with an updated Cholesky factor."""

from functools import partial

import numpy as np

from sigkit.parallel import Workers, run_tasks, worker_count
from sigkit.solvers.jit import kernel, subroutine

_BLOCK = 256  # right-hand sides in one task
_GRADIENT_TOLERANCE = 1e-13  # relative to the largest entry of A'b
_DEPENDENT = 1e-13  # a column with less than this share of its square outside the active span cannot enter


def nnls(design: np.ndarray, targets: np.ndarray, workers: Workers = None) -> np.ndarray:
    """Minimise ``|design @ x - target|`` over x >= 0 for each column of `targets` (K x G); return N x G."""
    lengths = np.linalg.norm(design, axis=0)
    lengths[lengths == 0] = 1
    unit = design / lengths
    blocks = [targets[:, start : start + _BLOCK] for start in range(0, max(targets.shape[1], 1), _BLOCK)]
    solve = partial(_solve_block, unit.T @ unit, unit)
    if len(blocks) == 1:
        return solve(targets).T / lengths[:, None]
    return np.concatenate(run_tasks(solve, blocks, workers=worker_count(workers), label="Fitting")).T / lengths[:, None]


def _solve_block(gram: np.ndarray, design: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return nnls_rows(gram, targets.T @ design)


@kernel
def nnls_rows(gram: np.ndarray, products: np.ndarray) -> np.ndarray:
    """Minimise ``x @ gram @ x / 2 - row @ x`` over x >= 0 for each row of `products` (G x N); return G x N."""
    size = len(gram)
    solutions = np.zeros(products.shape)
    factor = np.empty((size, size))
    work = np.empty((5, size))
    active = np.empty(size, np.int64)
    for row in range(len(products)):
        nnls_into(gram, products[row], solutions[row], factor, work, active)
    return solutions


@subroutine
def nnls_into(
    gram: np.ndarray, product: np.ndarray, x: np.ndarray, factor: np.ndarray, work: np.ndarray, active: np.ndarray
) -> int:
    """One problem of size N, solved into `x`, with scratch arrays of N x N, 5 x N and N integers.

    Returns the number of positive entries; `active` lists them first. Row i of `factor` is row i of the lower
    Cholesky factor L of the active Gram matrix, and ``work[0]`` holds L^-1 times the active products.
    """
    size = len(product)
    forward, trial, gradient, closed, inverse = work[0], work[1], work[2], work[3], work[4]
    tolerance = 0.0
    for n in range(size):
        x[n] = 0.0
        gradient[n] = product[n]
        closed[n] = 0.0
        tolerance = max(tolerance, _GRADIENT_TOLERANCE * abs(product[n]))
    count = 0
    for _ in range(10 * size + 10):
        entering = -1
        steepest = tolerance
        for n in range(size):
            if gradient[n] > steepest and closed[n] == 0:
                entering = n
                steepest = gradient[n]
        if entering < 0:
            break
        outside = gram[entering, entering]
        remainder = product[entering]
        for i in range(count):
            value = gram[entering, active[i]]
            for j in range(i):
                value -= factor[i, j] * factor[count, j]
            value *= inverse[i]
            factor[count, i] = value
            outside -= value * value
            remainder -= value * forward[i]
        if outside <= _DEPENDENT * gram[entering, entering] or remainder <= 0:
            gradient[entering] = 0.0
            continue
        factor[count, count] = np.sqrt(outside)
        inverse[count] = 1 / factor[count, count]
        forward[count] = remainder * inverse[count]
        active[count] = entering
        closed[entering] = 1.0
        count += 1

        while True:
            for i in range(count):
                trial[i] = forward[i]
            for i in range(count - 1, -1, -1):
                value = trial[i] * inverse[i]
                trial[i] = value
                for j in range(i):
                    trial[j] -= value * factor[i, j]
            leaving = -1
            step = 1.0
            for i in range(count):
                if trial[i] <= 0:
                    reach = x[active[i]] / (x[active[i]] - trial[i]) if x[active[i]] > 0 else 0.0
                    if reach <= step:
                        leaving, step = i, reach
            for i in range(count):
                x[active[i]] += step * (trial[i] - x[active[i]])
            if leaving < 0:
                break
            x[active[leaving]], closed[active[leaving]] = 0.0, 0.0
            count -= 1
            _drop_row(factor, forward, inverse, active, leaving, count)

        for n in range(size):
            gradient[n] = product[n]
        for i in range(count):
            member = active[i]
            value = x[member]
            for n in range(size):
                gradient[n] -= value * gram[member, n]
    return count


@subroutine
def _drop_row(
    factor: np.ndarray, forward: np.ndarray, inverse: np.ndarray, active: np.ndarray, leaving: int, count: int
) -> None:
    """Remove a row of the Cholesky factor, leaving `count`, and restore its triangle with Givens rotations."""
    for i in range(leaving, count):
        active[i] = active[i + 1]
        for j in range(i + 2):
            factor[i, j] = factor[i + 1, j]
    for i in range(leaving, count):
        length = np.sqrt(factor[i, i] ** 2 + factor[i, i + 1] ** 2)
        inverse[i] = 1 / length
        cos = factor[i, i] * inverse[i]
        sin = factor[i, i + 1] * inverse[i]
        for row in range(i, count):
            left = factor[row, i]
            right = factor[row, i + 1]
            factor[row, i], factor[row, i + 1] = cos * left + sin * right, cos * right - sin * left
        left = forward[i]
        right = forward[i + 1]
        forward[i], forward[i + 1] = cos * left + sin * right, cos * right - sin * left

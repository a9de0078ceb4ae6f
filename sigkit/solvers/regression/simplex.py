"""Least squares over shares that sum to 1: exactly, by greedy steps and by annealing.

Each kernel minimises ``|t - S e|^2`` from ``gram`` = S'S (N x N), ``products`` = t'S (G x N) and ``squares`` = t't (G).
"""

import numpy as np

from sigkit.solvers.jit import kernel
from sigkit.solvers.regression.nnls import nnls_into

Moments = tuple[np.ndarray, np.ndarray, np.ndarray]


def moments(signatures: np.ndarray, counts: np.ndarray) -> Moments:
    """The ``gram``, ``products`` and ``squares`` of K x N signatures and the proportions of K x G counts."""
    proportions = counts / counts.sum(axis=0)
    return signatures.T @ signatures, proportions.T @ signatures, np.square(proportions).sum(axis=0)


@kernel
def exact_shares(gram: np.ndarray, products: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """The G x N optimum.

    With A = S - t1', the task is the shortest A e. The NNLS solution of ``|A x|^2 + c (sum(x) - 1)^2`` is a multiple
    of that e, for any c > 0.
    """
    size = len(gram)
    shares = np.zeros(products.shape)
    shifted = np.empty((size, size))
    factor = np.empty((size, size))
    work = np.empty((5, size))
    active = np.empty(size, np.int64)
    pull = np.empty(size)
    for row in range(len(products)):
        product, x = products[row], shares[row]
        for a in range(size):
            pull[a] = squares[row]
            for b in range(size):
                shifted[a, b] = gram[a, b] - product[a] - product[b] + 2 * squares[row]
        nnls_into(shifted, pull, x, factor, work, active)
        _normalise(x)
    return shares


@kernel
def _normalise(x: np.ndarray) -> None:
    total = 0.0
    for value in x:
        total += value
    for n in range(len(x)):
        x[n] /= total


@kernel
def _evaluate(gram: np.ndarray, product: np.ndarray, x: np.ndarray, overlap: np.ndarray) -> tuple[float, float, float]:
    """Set `overlap` to ``gram @ x``, and return ``sum(x)``, ``product @ x`` and ``x @ gram @ x``."""
    total = linear = quadratic = 0.0
    for a in range(len(x)):
        value = 0.0
        for b in range(len(x)):
            value += gram[a, b] * x[b]
        overlap[a] = value
        total += x[a]
        linear += product[a] * x[a]
        quadratic += value * x[a]
    return total, linear, quadratic


@kernel
def descend_greedily(
    gram: np.ndarray,
    products: np.ndarray,
    squares: np.ndarray,
    shares: np.ndarray,
    allowed: np.ndarray,
    most: int,
    reach: float,
    tolerance: float,
) -> None:
    """Improve `shares` (G x N) in place, always by the best change to a single weight.

    Only `allowed` signatures (G x N) change, and at `most` are in use. A weight grows by at most `reach` times
    the starting total. Stops after a step that gains no more than `tolerance` of the error.
    """
    size = len(gram)
    overlap = np.empty(size)
    for row in range(len(products)):
        product, x = products[row], shares[row]
        total, linear, quadratic = _evaluate(gram, product, x, overlap)
        for _ in range(100_000):
            used = 0
            for n in range(size):
                used += x[n] > 0
            best = -1
            best_move = 0.0
            best_gain = 0.0
            empties = False
            for n in range(size):
                # A change of one weight moves the mixture along the line to that signature: the error is a parabola.
                curvature = gram[n, n] - 2 * overlap[n] + quadratic
                if not allowed[row, n] or curvature <= 1e-12 * gram[n, n] or (used >= most and x[n] == 0):
                    continue
                slope = product[n] - linear - overlap[n] + quadratic
                lowest = -x[n] / (1 - x[n])
                move = max(min(slope / curvature, reach / (total + reach)), lowest)
                gain = move * (2 * slope - move * curvature)
                if gain > best_gain:
                    best = n
                    best_move = move
                    best_gain = gain
                    empties = move == lowest
            if best < 0:
                break
            error = squares[row] - 2 * linear + quadratic
            keep = 1 - best_move
            quadratic = keep**2 * quadratic + 2 * keep * best_move * overlap[best] + best_move**2 * gram[best, best]
            linear = keep * linear + best_move * product[best]
            total /= keep
            for n in range(size):
                x[n] *= keep
                overlap[n] = keep * overlap[n] + best_move * gram[best, n]
            x[best] = 0.0 if empties else x[best] + best_move
            if best_gain <= tolerance * error or error - best_gain <= 1e-14 * squares[row]:
                break


@kernel
def anneal(
    gram: np.ndarray,
    products: np.ndarray,
    squares: np.ndarray,
    start: np.ndarray,
    jumps: np.ndarray,
    allowances: np.ndarray,
    goals: np.ndarray,
) -> np.ndarray:
    """The best G x N shares met on a walk through the unit cube from `start` (N).

    In sweep i, weight n moves by ``jumps[i, n]`` (from 0 to 1, wrapping round) unless the distance ``|t - S e|``
    would rise by more than ``allowances[i, n]``. A sample's walk ends once its distance is within its goal (G).
    """
    size = len(gram)
    shares = np.empty(products.shape)
    x = np.empty(size)
    overlap = np.empty(size)
    for row in range(len(products)):
        product = products[row]
        square = squares[row]
        lowest = np.inf
        for n in range(size):
            x[n] = shares[row, n] = start[n]
        for sweep in range(len(jumps)):
            if sweep % 16 == 0:  # rounding errors would add up
                total, linear, quadratic = _evaluate(gram, product, x, overlap)
                distance = np.sqrt(max(square - 2 * linear / total + quadratic / total**2, 0.0))
            for n in range(size):
                move = jumps[sweep, n] - (x[n] + jumps[sweep, n] > 1)
                new_total = total + move
                new_linear = linear + move * product[n]
                new_quadratic = quadratic + move * (2 * overlap[n] + move * gram[n, n])
                scaled_error = (square * new_total - 2 * new_linear) * new_total + new_quadratic
                if new_total > 1e-6 and scaled_error <= ((distance + allowances[sweep, n]) * new_total) ** 2:
                    total, linear, quadratic = new_total, new_linear, new_quadratic
                    distance = np.sqrt(max(scaled_error, 0.0)) / total
                    x[n] = max(x[n] + move, 0.0)
                    for other in range(size):
                        overlap[other] += move * gram[n, other]
            if distance < lowest:
                lowest = distance
                for n in range(size):
                    shares[row, n] = x[n]
                if lowest <= goals[row]:
                    break
        _normalise(shares[row])
    return shares

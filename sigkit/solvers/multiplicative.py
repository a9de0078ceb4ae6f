"""Kernels of the factorisation engine: multiplicative updates (Lee and Seung 2001) with momentum.

Both factors have a row a signature (N x K and N x G), so one function updates either. Each update starts from
a point extrapolated on Nesterov's schedule, and momentum restarts when the update turns against it
(O'Donoghue and Candes 2015). Arrays are float32, scaled so that the mean count is 1; losses are float64.
"""

import numpy as np

from sigkit.solvers.jit import kernel
from sigkit.solvers.logarithm import vector_log

FLOOR = np.float32(1e-10)  # entries can grow back from here, and their products are never denormal
WINDOW = 20  # steps between looks at the loss
NOW, AHEAD, UP, DOWN = range(4)  # the layers of a factor's state: its value, extrapolated value and gradient parts


@kernel
def gradient_parts(
    state: np.ndarray, other: np.ndarray, data: np.ndarray, weights: np.ndarray, squared: bool, scratch: np.ndarray
) -> None:
    """Set the UP and DOWN layers of `state` (4 x N x P); the gradient at AHEAD is DOWN - UP.

    `other` is N x Q, `data` is Q x P, and `weights` is Q x P or empty. For the squared loss, `data` is already
    multiplied by the weights, and the weights are squared.
    """
    cells = scratch.reshape(data.shape)
    np.dot(other.T, state[AHEAD], cells)
    if squared:
        flat = weights.reshape(weights.size)
        for i in range(len(flat)):
            scratch[i] *= flat[i]
        np.dot(other, data, state[UP])
        np.dot(other, cells, state[DOWN])
        return
    flat = data.reshape(data.size)
    for i in range(len(flat)):
        scratch[i] = flat[i] / scratch[i]
    np.dot(other, cells, state[UP])
    if weights.size:
        np.dot(other, weights, state[DOWN])
        return
    for n in range(len(other)):
        total = np.float32(0)
        for q in range(other.shape[1]):
            total += other[n, q]
        for p in range(state.shape[2]):
            state[DOWN, n, p] = total


@kernel
def advance(state: np.ndarray, held: int, momentum: float) -> float:
    """Update all but the first `held` rows and extrapolate. Returns how far the update agreed with the move."""
    size = (state.shape[1] - held) * state.shape[2]
    now, ahead = state[NOW, held:].reshape(size), state[AHEAD, held:].reshape(size)
    up, down = state[UP, held:].reshape(size), state[DOWN, held:].reshape(size)
    push, zero, agreement = np.float32(momentum), np.float32(0), np.float32(0)
    for i in range(size):
        value = max(ahead[i] * up[i] / max(down[i], FLOOR * FLOOR), FLOOR)
        move = value - now[i]
        agreement += (up[i] - down[i]) * move
        now[i] = value
        # Linear on the way up and harmonic on the way down, which cannot cross zero.
        ahead[i] = max((value + push * max(move, zero)) * (value / (value - push * min(move, zero))), FLOOR)
    return float(agreement)


@kernel
def loss_of(
    left: np.ndarray, right: np.ndarray, data: np.ndarray, weights: np.ndarray, squared: bool, scratch: np.ndarray
) -> float:
    """KL divergence or squared error of ``left.T @ right``; `data` and `weights` as in `gradient_parts`."""
    np.dot(left.T, right, scratch.reshape(data.shape))
    counts, scales = data.reshape(data.size), weights.reshape(weights.size)
    for i in range(len(scales)):
        scratch[i] *= scales[i]
    total = 0.0
    if squared:
        for i in range(len(counts)):
            error = (np.float64(counts[i]) - scratch[i]) ** 2
            total += error / max(scales[i], FLOOR) if len(scales) else error
        return total
    for i in range(len(counts)):
        count, mean = np.float64(counts[i]), np.float64(scratch[i])
        total += count * vector_log((count + 1e-30) / (mean + 1e-30)) - count + mean
    return total


@kernel
def copy_into(target: np.ndarray, source: np.ndarray) -> None:
    """``target[:] = source`` for matrices, which numba takes seconds to compile."""
    for i in range(source.shape[0]):
        for j in range(source.shape[1]):
            target[i, j] = source[i, j]


@kernel
def descend(
    left: np.ndarray,
    right: np.ndarray,
    data: tuple[np.ndarray, np.ndarray],
    weights: tuple[np.ndarray, np.ndarray],
    squared: bool,
    held: int,
    tolerance: float,
    steps: int,
    scratch: np.ndarray,
    best: tuple[np.ndarray, np.ndarray],
) -> tuple[float, int, bool]:
    """Lower the loss from the states `left` (4 x N x K) and `right` (4 x N x G), keeping the best factors in `best`.

    `data` and `weights` each hold a K x G array and its transpose. Stops when two windows running gain less than
    `tolerance` of the loss. A window that loses ground is undone and repeated without momentum, which cannot lose.
    Returns the loss, the steps taken and whether the test was met.
    """
    lowest = loss_of(left[NOW], right[NOW], data[0], weights[0], squared, scratch)
    negligible = 1e-4 * data[0].size  # stands in for the loss as a fit becomes exact
    done, run, quiet, careful = 0, 0, 0, False
    while done < steps and quiet < 2:
        for _ in range(min(WINDOW, steps - done)):
            momentum = 0.0 if careful else run / (run + 3)
            gradient_parts(right, left[AHEAD], data[0], weights[0], squared, scratch)
            agreement = advance(right, held - held, momentum)
            if held < left.shape[1]:
                gradient_parts(left, right[NOW], data[1], weights[1], squared, scratch)
                agreement += advance(left, held, momentum)
            run = run + 1 if agreement > 0 and not careful else 0
            done += 1
        loss = loss_of(left[NOW], right[NOW], data[0], weights[0], squared, scratch)
        if abs(lowest - loss) <= tolerance * (lowest + negligible):
            quiet += 1
        elif loss < lowest:
            quiet = 0
        elif careful:
            quiet = 2  # rounding is all that is left
        careful = not loss <= lowest
        if careful:
            for layer in (NOW, AHEAD):
                copy_into(left[layer], best[0])
                copy_into(right[layer], best[1])
        else:
            lowest = loss
            copy_into(best[0], left[NOW])
            copy_into(best[1], right[NOW])
    return lowest, done, quiet >= 2

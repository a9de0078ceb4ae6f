"""Kernels of the factorisation engine: alternating updates with momentum.

The KL divergence takes multiplicative updates (Lee and Seung 2001), and the squared error exact coordinate
steps (Cichocki and Phan 2009). Each update starts from a point extrapolated on Nesterov's schedule, and momentum
restarts when an update turns against it (O'Donoghue and Candes 2015). A multiplicative step barely moves an
entry near zero, so an entry that should grow is also lifted by an additive step.

Both factors have a row a signature (N x K and N x G), so one function updates either. Arrays are float32,
scaled so that the mean count is 1; losses are summed in float64.
"""

import numpy as np

from sigkit.solvers.jit import kernel
from sigkit.solvers.logarithm import vector_log

FLOOR = np.float32(1e-10)  # entries can grow back from here, and their products are never denormal
_DAMPING = np.float32(1e-8)  # keeps a row finite while its partner in the other factor is all but zero
WINDOW = 20  # steps between looks at the loss
# The layers of a factor's state. An update multiplies AHEAD, the extrapolated value, by UP / DOWN.
NOW, AHEAD, UP, DOWN, SCALE = range(5)
LIFT = 0.1  # the first additive step, as a share of SCALE, each entry's typical size


@kernel
def kl_step(state: np.ndarray, other: np.ndarray, data: np.ndarray, weights: np.ndarray, scratch: np.ndarray) -> None:
    """Set UP and DOWN in `state` (5 x N x P), so that DOWN - UP is the divergence's gradient at AHEAD.

    `other` is N x Q, `data` is Q x P, `weights` is Q x P or empty, and `scratch` holds Q * P numbers.
    """
    cells, counts = scratch.reshape(data.shape), data.reshape(data.size)
    np.dot(other.T, state[AHEAD], cells)
    for i in range(len(counts)):
        scratch[i] = counts[i] / scratch[i]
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
def _least_squares_step(
    state: np.ndarray, other: np.ndarray, data: np.ndarray, weights: np.ndarray, scratch: np.ndarray, held: int
) -> None:
    """As `kl_step`, but DOWN is AHEAD, and UP is where one sweep of exact row updates leads from there.

    Weights, none above 1, are majorised: each cell's target moves from its fitted value by the weighted error.
    """
    now, new, targets = state[AHEAD], state[UP], data
    if weights.size:
        targets, counts, scales = scratch.reshape(data.shape), data.reshape(data.size), weights.reshape(data.size)
        np.dot(other.T, now, targets)
        for i in range(len(counts)):
            scratch[i] += scales[i] * (counts[i] - scales[i] * scratch[i])
    rest, gram = state[DOWN], np.empty((len(other), len(other)), np.float32)
    np.dot(other, targets, rest)
    np.dot(other, other.T, gram)
    copy_into(new, now)
    for n in range(held, len(gram)):
        for m in range(len(gram)):
            overlap = gram[n, m] if m != n else np.float32(0)
            for p in range(new.shape[1]):
                rest[n, p] -= overlap * new[m, p]
        square = gram[n, n] + _DAMPING
        for p in range(new.shape[1]):
            new[n, p] = max((rest[n, p] + _DAMPING * now[n, p]) / square, FLOOR)
    copy_into(rest, now)


@kernel
def advance(state: np.ndarray, held: int, momentum: float, lift: float) -> float:
    """Update all but the first `held` rows and extrapolate. Returns how far the update agreed with the move."""
    size = (state.shape[1] - held) * state.shape[2]
    now, ahead = state[NOW, held:].reshape(size), state[AHEAD, held:].reshape(size)
    up, down = state[UP, held:].reshape(size), state[DOWN, held:].reshape(size)
    scale, push, boost = state[SCALE, held:].reshape(size), np.float32(momentum), np.float32(lift)
    zero, one, agreement = np.float32(0), np.float32(1), np.float32(0)
    for i in range(size):
        ratio = up[i] / max(down[i], FLOOR * FLOOR)
        value = max(ahead[i] * ratio + boost * scale[i] * min(max(ratio - one, zero), one), FLOOR)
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
    """KL divergence or squared error of ``left.T @ right``; the other arrays are as in `kl_step`."""
    np.dot(left.T, right, scratch.reshape(data.shape))
    counts, scales = data.reshape(data.size), weights.reshape(weights.size)
    for i in range(len(scales)):
        scratch[i] *= scales[i]
    total = 0.0
    if squared:
        for i in range(len(counts)):
            total += (np.float64(counts[i]) - scratch[i]) ** 2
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
    """Lower the loss from the states `left` (5 x N x K) and `right` (5 x N x G), keeping the best factors in `best`.

    `data` and `weights` each hold a K x G array and its transpose. Stops when two windows running gain less than
    `tolerance` of the loss. A window that loses ground is undone and repeated with plain updates, which cannot
    lose, and the lift is halved. Returns the loss, the steps taken and whether the test was met.
    """
    lowest = loss_of(left[NOW], right[NOW], data[0], weights[0], squared, scratch)
    negligible = 1e-4 * data[0].size  # stands in for the loss as a fit becomes exact
    done, run, quiet, careful, lift = 0, 0, 0, False, 0.0 if squared else LIFT
    while done < steps and quiet < 2:
        for _ in range(min(WINDOW, steps - done)):
            momentum, boost = (0.0, 0.0) if careful else (run / (run + 3), lift)
            agreement = 0.0
            for side in range(2 if held < left.shape[1] else 1):
                state, other, first = (left, right[NOW], held) if side else (right, left[AHEAD], 0)
                if squared:
                    _least_squares_step(state, other, data[side], weights[side], scratch, first)
                else:
                    kl_step(state, other, data[side], weights[side], scratch)
                agreement += advance(state, first, momentum, boost)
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
            lift /= 2
            for layer in (NOW, AHEAD):
                copy_into(left[layer], best[0])
                copy_into(right[layer], best[1])
        else:
            lowest = loss
            copy_into(best[0], left[NOW])
            copy_into(best[1], right[NOW])
    return lowest, done, quiet >= 2

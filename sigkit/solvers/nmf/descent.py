"""Kernels of the factorisation engine: alternating updates with momentum.

The KL divergence takes multiplicative updates (Lee and Seung 2001), and the squared error exact coordinate
steps (Cichocki and Phan 2009). Each update starts from a point extrapolated on Nesterov's schedule, and momentum
restarts when an update turns against it (O'Donoghue and Candes 2015). A multiplicative step barely moves an
entry near zero, so an entry that should grow is also lifted by an additive step.

Both factors have a row a signature (N x K and N x G). Arrays are float32,
scaled so that the mean count is 1; losses are summed in float64.
"""

import numpy as np

from sigkit.solvers.jit import kernel
from sigkit.solvers.logarithm import vector_log

Cells = tuple[np.ndarray, np.ndarray]  # a K x G array and its transpose
FLOOR = np.float32(1e-10)  # entries can grow back from here, and their products are never denormal
_DAMPING = np.float32(1e-8)  # keeps a row finite while its partner in the other factor is all but zero
_BLOCK = 48  # samples whose cells stay in the processor's nearest cache
WINDOW = 20  # steps between looks at the loss
# The layers of a factor's state. An update multiplies AHEAD, the extrapolated value, by UP / DOWN.
NOW, AHEAD, UP, DOWN, SCALE = range(5)
LIFT = 0.1  # the first additive step, as a share of SCALE, each entry's typical size


@kernel
def kl_step(left: np.ndarray, right: np.ndarray, side: int, data: Cells, weights: Cells, scratch: np.ndarray) -> None:
    """Set UP and DOWN so that DOWN - UP is the divergence's gradient, for `right` (side 0) or `left` (side 1).

    `left` is 5 x N x K and `right` is 5 x N x G. `weights` may be empty, and `scratch` holds K * G numbers.
    """
    signatures = left[AHEAD]
    exposures = right[NOW if side else AHEAD]
    rank, channels = signatures.shape
    samples = exposures.shape[1]
    buffer = np.empty(rank * _BLOCK, np.float32)
    addend = np.empty((rank, channels), np.float32)
    for start in range(0, samples, _BLOCK):
        size = min(_BLOCK, samples - start)
        block = buffer[: rank * size].reshape(rank, size)
        cells = scratch[: size * channels].reshape(size, channels)
        for n in range(rank):
            _copy_row(block[n], exposures[n, start:])
        np.dot(block.T, signatures, cells)
        counts = data[1][start : start + size].reshape(cells.size)
        for i in range(len(counts)):
            scratch[i] = counts[i] / scratch[i]
        if not side:
            np.dot(signatures, cells.T, block)
            for n in range(rank):
                _copy_row(right[UP, n, start : start + size], block[n])
        elif not start:
            np.dot(block, cells, left[UP])
        else:
            np.dot(block, cells, addend)
            for n in range(rank):
                for k in range(channels):
                    left[UP, n, k] += addend[n, k]
    _set_reach(left[DOWN] if side else right[DOWN], exposures if side else signatures, weights[side])


@kernel
def _set_reach(reach: np.ndarray, other: np.ndarray, weights: np.ndarray) -> None:
    """``reach[:] = other @ weights``, where empty weights stand for ones."""
    if weights.size:
        np.dot(other, weights, reach)
        return
    for n in range(len(other)):
        total = np.float32(0)
        for q in range(other.shape[1]):
            total += other[n, q]
        for p in range(reach.shape[1]):
            reach[n, p] = total


@kernel
def _least_squares_step(
    state: np.ndarray, other: np.ndarray, data: np.ndarray, weights: np.ndarray, scratch: np.ndarray, held: int
) -> None:
    """Set DOWN to AHEAD in `state` (5 x N x P), and UP to where one sweep of exact row updates leads from there.

    `other` is N x Q and `data` is Q x P.
    Weights, none above 1, are majorised: each cell's target moves from its fitted value by the weighted error.
    """
    now = state[AHEAD]
    new = state[UP]
    targets = data
    if weights.size:
        targets = scratch.reshape(data.shape)
        counts = data.reshape(data.size)
        scales = weights.reshape(data.size)
        np.dot(other.T, now, targets)
        for i in range(len(counts)):
            scratch[i] += scales[i] * (counts[i] - scales[i] * scratch[i])
    rest = state[DOWN]
    gram = np.empty((len(other), len(other)), np.float32)
    np.dot(other, targets, rest)
    np.dot(other, other.T, gram)
    _copy_rows(new, now)
    for n in range(held, len(gram)):
        for m in range(len(gram)):
            overlap = gram[n, m] if m != n else np.float32(0)
            for p in range(new.shape[1]):
                rest[n, p] -= overlap * new[m, p]
        square = gram[n, n] + _DAMPING
        for p in range(new.shape[1]):
            new[n, p] = max((rest[n, p] + _DAMPING * now[n, p]) / square, FLOOR)
    _copy_rows(rest, now)


@kernel
def advance(state: np.ndarray, held: int, momentum: float, lift: float) -> float:
    """Update all but the first `held` rows and extrapolate. Returns how far the update agreed with the move."""
    size = (state.shape[1] - held) * state.shape[2]
    now = state[NOW, held:].reshape(size)
    ahead = state[AHEAD, held:].reshape(size)
    up = state[UP, held:].reshape(size)
    down = state[DOWN, held:].reshape(size)
    scale = state[SCALE, held:].reshape(size)
    push = np.float32(momentum)
    boost = np.float32(lift)
    zero = np.float32(0)
    one = np.float32(1)
    agreement = np.float32(0)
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
    """KL divergence or squared error of ``left.T @ right`` against K x G `data`."""
    np.dot(left.T, right, scratch.reshape(data.shape))
    counts = data.reshape(data.size)
    scales = weights.reshape(weights.size)
    for i in range(len(scales)):
        scratch[i] *= scales[i]
    total = 0.0
    if squared:
        for i in range(len(counts)):
            total += (np.float64(counts[i]) - scratch[i]) ** 2
        return total
    for i in range(len(counts)):
        count = np.float64(counts[i])
        mean = np.float64(scratch[i])
        total += count * vector_log((count + 1e-30) / (mean + 1e-30)) - count + mean
    return total


@kernel
def _copy_row(target: np.ndarray, source: np.ndarray) -> None:
    """Fill `target` from the start of `source`. Slice assignment is slower, and takes numba seconds to compile."""
    for i in range(len(target)):
        target[i] = source[i]


@kernel
def _copy_rows(target: np.ndarray, source: np.ndarray) -> None:
    for n in range(len(target)):
        _copy_row(target[n], source[n])


@kernel
def descend(
    left: np.ndarray,
    right: np.ndarray,
    data: Cells,
    weights: Cells,
    squared: bool,
    held: int,
    tolerance: float,
    steps: int,
    scratch: np.ndarray,
    best: tuple[np.ndarray, np.ndarray],
) -> tuple[float, int, bool]:
    """Lower the loss from the states `left` (5 x N x K) and `right` (5 x N x G), keeping the best factors in `best`.

    Stops when two windows running gain less than
    `tolerance` of the loss. A window that loses ground is undone and repeated with plain updates, which cannot
    lose, and the lift is halved. Returns the loss, the steps taken and whether the test was met.
    """
    lowest = loss_of(left[NOW], right[NOW], data[0], weights[0], squared, scratch)
    negligible = 1e-4 * data[0].size  # stands in for the loss as a fit becomes exact
    done = 0
    run = 0
    quiet = 0
    careful = False
    lift = 0.0 if squared else LIFT
    while done < steps and quiet < 2:
        for _ in range(min(WINDOW, steps - done)):
            momentum, boost = (0.0, 0.0) if careful else (run / (run + 3), lift)
            agreement = 0.0
            for side in range(2 if held < left.shape[1] else 1):
                state, other, first = (left, right[NOW], held) if side else (right, left[AHEAD], 0)
                if squared:
                    _least_squares_step(state, other, data[side], weights[side], scratch, first)
                else:
                    kl_step(left, right, side, data, weights, scratch)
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
                _copy_rows(left[layer], best[0])
                _copy_rows(right[layer], best[1])
        else:
            lowest = loss
            _copy_rows(best[0], left[NOW])
            _copy_rows(best[1], right[NOW])
    return lowest, done, quiet >= 2

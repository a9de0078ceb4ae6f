"""KL-NMF with automatic relevance determination (Tan and Févotte 2013), on the engine's kernels.

Component n has a relevance that is the scale of the priors on both its factors. With F(x) = sum(x^p) / p, for
p = 1 (exponential) or 2 (half-normal), the objective is

    KL + dispersion * sum_n [(F(W_n) + F(H_n) + b) / relevance_n + c log(relevance_n)].
"""

from typing import NamedTuple

import numpy as np

from sigkit.solvers.jit import kernel
from sigkit.solvers.nmf.descent import AHEAD, DOWN, NOW, UP, WINDOW, Cells, advance, kl_step, loss_of
from sigkit.solvers.nmf.factorisation import NO_WEIGHTS, Start, both_ways, states_of

_GONE = 0.01  # a component with fewer mutations than this in the whole cohort is pruned
_MOST_WINDOWS = 5000


class RelevancePrior(NamedTuple):
    signature_power: int
    exposure_power: int
    b: float
    c: float
    dispersion: float


class Pruned(NamedTuple):
    signatures: np.ndarray  # K x N, unnormalised; a pruned component is as it was last seen
    exposures: np.ndarray  # N x G, unnormalised; zeros if pruned
    relevance: np.ndarray  # N
    objective: float
    converged: bool

    @property
    def alive(self) -> np.ndarray:
        return self.exposures.sum(axis=1) > 0


def prune(counts: np.ndarray, start: Start, prior: RelevancePrior, tolerance: float = 1e-6) -> Pruned:
    """Lower the objective from `start`, dropping components as they vanish. Stops as `factorise` does."""
    signatures = start[0].copy()
    exposures = np.zeros(start[1].shape)
    left, right = states_of(*start)
    data = both_ways(counts)
    scratch = np.empty(counts.size, np.float32)
    no_weights = both_ways(NO_WEIGHTS)
    constants = tuple(map(float, prior))
    alive = np.arange(len(exposures))
    relevance = np.empty(len(exposures))
    gone = min(_GONE, _GONE * counts.sum())
    negligible = 1e-4 * counts.sum()
    last = np.inf
    run = 0
    quiet = 0
    accelerate = False
    for _ in range(_MOST_WINDOWS):
        current = np.empty(len(alive))
        run = _window(left, right, data, no_weights, scratch, constants, current, run, accelerate)
        relevance[alive] = current
        divergence = loss_of(left[NOW], right[NOW], data[0], NO_WEIGHTS, False, scratch)
        objective = divergence + prior.dispersion * prior.c * (1 + np.log(relevance)).sum()
        quiet = quiet + 1 if abs(last - objective) <= tolerance * (divergence + negligible) else 0
        accelerate = objective < last
        last = objective
        kept = left[NOW].sum(axis=1) * right[NOW].sum(axis=1) > gone
        signatures[:, alive[kept]] = left[NOW, kept].T
        if kept.any() and not kept.all():
            relevance[alive[~kept]] = prior.b / prior.c
            alive = alive[kept]
            left = left.compress(kept, axis=1)
            right = right.compress(kept, axis=1)
        elif quiet >= 2:
            break
    exposures[alive] = right[NOW]
    return Pruned(signatures, exposures, relevance, float(objective), quiet >= 2)


@kernel
def _add_size(factor: np.ndarray, power: float, sizes: np.ndarray) -> None:
    """Add F of each row of `factor` to `sizes`."""
    for n in range(len(factor)):
        total = 0.0
        for p in range(factor.shape[1]):
            value = np.float64(factor[n, p])
            total += value if power == 1 else value * value / 2
        sizes[n] += total


@kernel
def _penalise(state: np.ndarray, power: float, dispersion: float, relevance: np.ndarray) -> None:
    """Add the prior to the update that `kl_step` has set. A half-normal prior takes the square root of the step."""
    for n in range(len(relevance)):
        rate = np.float32(dispersion / relevance[n])
        for p in range(state.shape[2]):
            if power == 1:
                state[DOWN, n, p] += rate
            else:
                state[DOWN, n, p] = np.sqrt(state[UP, n, p] * (state[DOWN, n, p] + rate * state[AHEAD, n, p]))


@kernel
def _window(
    left: np.ndarray,
    right: np.ndarray,
    data: Cells,
    no_weights: Cells,
    scratch: np.ndarray,
    prior: tuple[float, ...],
    relevance: np.ndarray,
    run: int,
    accelerate: bool,
) -> int:
    """Take a window of steps, and leave the relevances at their best. `run` counts steps since momentum restarted."""
    signature_power, exposure_power, b, c, dispersion = prior
    held = len(relevance) * 0  # not the literal, for which numba would compile `advance` again
    for step in range(WINDOW + 1):
        relevance.fill(b)
        _add_size(left[NOW], signature_power, relevance)
        _add_size(right[NOW], exposure_power, relevance)
        for n in range(len(relevance)):
            relevance[n] /= c
        if step < WINDOW:
            momentum = run / (run + 3) if accelerate else 0.0
            agreement = 0.0
            for side in range(2):
                state, power = (left, signature_power) if side else (right, exposure_power)
                kl_step(left, right, side, data, no_weights, scratch)
                _penalise(state, power, dispersion, relevance)
                agreement += advance(state, held, momentum, 0.0)
            run = run + 1 if accelerate and agreement > 0 else 0
    return run

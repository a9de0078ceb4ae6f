"""Signatures that could replace each other share the doubt.

A Gaussian has one mode, so expectation propagation settles on one of two look-alikes and rules out the other. Here
each signature that is probably present is weighed against each that is probably absent, the rest free to adjust.
"""

import math

import numpy as np

from sigkit.solvers.jit import subroutine
from sigkit.solvers.model.levels import LEVELS, weigh
from sigkit.solvers.model.state import (
    ABSENT,
    CORRECTION,
    LOG_ODDS,
    MEAN,
    PRECISION,
    RIVAL,
    SHARE,
    SHIFT,
    SITE_PRECISION,
    SITE_SHIFT,
    SQUARE,
)

_UNRELATED = 0.25  # pairs whose correlation is weaker are not worth weighing


@subroutine
def _pair_likelihood(
    joint: np.ndarray, active: np.ndarray, i: int, other: int, overlaps: np.ndarray, state: np.ndarray
) -> tuple[float, float, float, float, float]:
    """The likelihood of the shares of `active[i]` and `other`: its precision and shift for each, and the coupling."""
    size = len(active)
    own = state[active[i]]
    variance = -joint[i, i]
    mean = joint[size, i]
    for j in range(size):
        if active[j] == other:
            determinant = joint[i, i] * joint[j, j] - joint[i, j] ** 2
            precision = -joint[j, j] / determinant
            rival_precision = variance / determinant
            coupling = joint[i, j] / determinant
            return (
                precision - own[SITE_PRECISION],
                precision * mean + coupling * joint[size, j] - own[SITE_SHIFT],
                rival_precision - state[other, SITE_PRECISION],
                coupling * mean + rival_precision * joint[size, j] - state[other, SITE_SHIFT],
                coupling,
            )
    coupling = overlaps[other, i] / variance
    return (
        1 / variance - own[SITE_PRECISION],
        mean / variance - own[SITE_SHIFT],
        state[other, PRECISION] + coupling * overlaps[other, i],
        state[other, SHIFT] + coupling * mean,
        coupling,
    )


@subroutine
def _absorb(marginal: np.ndarray, chance: float, trial: np.ndarray) -> None:
    """With this chance, the signature is present as `trial` has it."""
    kept = (1 - chance) * (1 - marginal[ABSENT])
    mass = 0.0
    for level in range(1, LEVELS):
        mass += trial[level]
    marginal[ABSENT] *= 1 - chance
    for level in range(1, LEVELS):
        marginal[level] = (1 - chance) * marginal[level] + chance * trial[level] / mass
    for moment in (SHARE, SQUARE):
        marginal[moment] = (kept * marginal[moment] + chance * trial[moment]) / (kept + chance)


@subroutine
def share_doubt(
    joint: np.ndarray,
    active: np.ndarray,
    overlaps: np.ndarray,
    prior: np.ndarray,
    state: np.ndarray,
    marginals: np.ndarray,
    trials: np.ndarray,
    odds: np.ndarray,
) -> None:
    """Write `marginals`: those of `state`, with each replacement given its probability. The last two are scratch."""
    rank = len(state)
    for n in range(rank):
        for field in range(RIVAL):
            marginals[n, field] = state[n, field]
        marginals[n, RIVAL] = -1
    for i, n in enumerate(active):
        if state[n, ABSENT] > 0.5:
            continue
        total, best = 1.0, 0
        for other in range(rank):
            odds[other] = 0
            if state[other, ABSENT] <= 0.5:
                continue
            precision, shift, its_precision, its_shift, coupling = _pair_likelihood(
                joint, active, i, other, overlaps, state
            )
            if min(precision, its_precision) <= 0 or coupling < _UNRELATED * math.sqrt(precision * its_precision):
                continue
            own = weigh(precision, shift, 0.0, prior[n], trials[n])[1]
            _, rival, trials[other, SHARE], trials[other, SQUARE] = weigh(
                its_precision, its_shift, 0.0, prior[other], trials[other]
            )
            already_counted = math.exp(state[other, LOG_ODDS] - state[n, LOG_ODDS])
            beats_neither = 1 / (1 + math.exp(min(-rival, 30.0)))
            odds[other] = max(math.exp(min(rival - own, 30.0)) - already_counted, 0.0) * beats_neither
            total += odds[other]
            best = other if odds[other] > odds[best] else best

        presence = 1 - marginals[n, ABSENT]
        for other in range(rank):
            if odds[other] > 1e-4 * total:
                _absorb(marginals[other], presence * odds[other] / total, trials[other])
        for level in range(1, LEVELS):
            marginals[n, level] /= total
        marginals[n, ABSENT] += presence * (1 - 1 / total)
        if odds[best] > 0.1:
            marginals[n, RIVAL] = best


@subroutine
def exchange(state: np.ndarray, marginals: np.ndarray, active: np.ndarray) -> None:
    """Where a rival has proved clearly likelier, give it the signature's place in the joint posterior."""
    for n in active:
        other = int(marginals[n, RIVAL])
        if other >= 0 and state[other, ABSENT] > 0.5 and marginals[other, ABSENT] < marginals[n, ABSENT] - 0.1:
            share = marginals[other, SHARE]
            state[other, LOG_ODDS] = state[n, LOG_ODDS]
            state[other, ABSENT] = state[n, CORRECTION] = 0
            state[n, ABSENT] = 1
            state[other, MEAN] = state[other, SHARE] = share
            state[other, SITE_PRECISION] = 1 / share**2
            state[other, SITE_SHIFT] = 1 / share

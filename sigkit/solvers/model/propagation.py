"""The posterior of each sample's shares, by expectation propagation (Minka 2001).

Each prior factor is stood in for by a Gaussian site, so the joint posterior keeps the correlation between similar
signatures. Only the signatures that a sample plausibly has are active, with a site; the rest are screened against them.
`joint` holds minus the covariance of the active shares, and in the row below that their means.
"""

import math

import numpy as np
from numpy import float32

from sigkit.solvers.jit import kernel, subroutine
from sigkit.solvers.model.levels import CENTRES, LEVELS, weigh
from sigkit.solvers.model.likelihood import (
    CENTRE,
    CURVATURE,
    LINE,
    SCORE,
    SLOPE,
    WEIGHTED,
    add,
    discount,
    dot,
    expand,
    integrate_departures,
    quadratic_error,
)
from sigkit.solvers.model.lookalikes import exchange, share_doubt
from sigkit.solvers.model.state import (
    ABSENT,
    CORRECTION,
    LOG_ODDS,
    MARGINAL_FIELDS,
    MEAN,
    PRECISION,
    SHARE,
    SHIFT,
    SITE_PRECISION,
    SITE_SHIFT,
    SQUARE,
    SUPPORT,
)

_TIGHTEST = 1e4  # a site's precision over the likelihood's, beyond which rounding would show
_CERTAIN = 100.0  # log odds that no correction could overturn


@subroutine
def pair(first: int, second: int) -> int:
    """The row that holds an entry of a symmetric matrix, when only its lower triangle is stored."""
    return first * (first + 1) // 2 + second if first >= second else second * (second + 1) // 2 + first


@subroutine
def _list_active(state: np.ndarray, least: float, listed: np.ndarray) -> int:
    """List the signatures that keep their sites, likeliest first so that the reference's order makes no difference."""
    size = 0
    for n in range(len(state)):
        if state[n, ABSENT] > 1 - least:
            state[n, SITE_PRECISION] = state[n, MEAN] = 0
        if state[n, SITE_PRECISION] > 0:
            place = size
            while place and state[listed[place - 1], LOG_ODDS] < state[n, LOG_ODDS]:
                listed[place] = listed[place - 1]
                place -= 1
            listed[place] = n
            size += 1
    return size


@subroutine
def _add_outer(joint: np.ndarray, size: int, column: np.ndarray, scale: float, step: float) -> None:
    """Add `scale * outer(column, column)` to the matrix in `joint`, and `step * column` to the row below it."""
    for i in range(size + 1):
        factor = scale * column[i] if i < size else step
        for j in range(size):
            joint[i, j] += factor * column[j]


@subroutine
def _invert(joint: np.ndarray, size: int, column: np.ndarray) -> float:
    """Sweep precision and shift into minus the covariance and the mean; return the correlation's log determinant."""
    for i in range(size):
        for j in range(size):
            column[j] = joint[i, j]
            joint[i, j] = joint[j, i] = 0
        pivot = column[size + i] = max(column[i], 1e-3)  # rounding can push a duplicate's pivot below zero
        shift = joint[size, i]
        column[i] = -1.0
        joint[size, i] = 0.0
        _add_outer(joint, size, column, -1 / pivot, -shift / pivot)
    log_determinant = 0.0
    for i in range(size):
        log_determinant -= math.log(abs(joint[i, i]) * column[size + i])
    return log_determinant


@subroutine
def _trace_lines(
    cells: np.ndarray,
    signatures: np.ndarray,
    joint: np.ndarray,
    active: np.ndarray,
    state: np.ndarray,
    work: np.ndarray,
    leverage: np.ndarray,
    correct: bool,
) -> None:
    """Follow each share along the line on which the others best make room for it.

    That gives the part of each channel's noise that the shares absorb, and the quadratic's error between a share of
    zero and its mean if present.
    """
    size = len(active)
    channels = signatures.shape[1]
    for k in range(channels):
        work[CENTRE, k] = leverage[k] = 0
    for i, n in enumerate(active):
        add(work, CENTRE, joint[size, i], signatures, n)
    for i, n in enumerate(active):
        for k in range(channels):
            work[LINE, k] = 0
        for j, other in enumerate(active):
            add(work, LINE, joint[i, j] / joint[i, i], signatures, other)
        for k in range(channels):
            leverage[k] -= float32(joint[i, i]) * work[LINE, k] * work[WEIGHTED + i, k]
        if correct and state[n, LOG_ODDS] - state[n, CORRECTION] < _CERTAIN:
            state[n, CORRECTION] = quadratic_error(cells, work, -joint[size, i], state[n, SHARE] - joint[size, i])
        else:
            state[n, CORRECTION] = 0


@subroutine
def _update_marginal(own: np.ndarray, precision: float, shift: float, prior: np.ndarray) -> None:
    own[SUPPORT], own[LOG_ODDS], own[SHARE], own[SQUARE] = weigh(
        precision, shift, np.float64(own[CORRECTION]), prior, own
    )
    own[PRECISION], own[SHIFT] = precision, shift


@subroutine
def _update_sites(
    joint: np.ndarray, active: np.ndarray, prior: np.ndarray, state: np.ndarray, column: np.ndarray, damping: float
) -> tuple[float, float]:
    """Match each marginal to the exact prior in turn: all at once, similar signatures would flip together."""
    size = len(active)
    penalty = 0.0
    freedom = 0.0
    for i, n in enumerate(active):
        centre = joint[size, i]
        variance = -joint[i, i]
        precision = max(1 / variance - state[n, SITE_PRECISION], 1e-2)
        shift = centre / variance - state[n, SITE_SHIFT]
        _update_marginal(state[n], precision, shift, prior[n])
        presence = 1.0 - state[n, ABSENT]
        share = presence * state[n, SHARE]
        spread = max(presence * state[n, SQUARE] - share * share, 0.0)
        penalty += state[n, SUPPORT] - (shift - 0.5 * precision * share) * share
        freedom += precision * variance

        # A site looser than the prior's own slab would let the shares of similar signatures swing.
        slab_mass = slab_square = 0.0
        for level in range(1, LEVELS):
            slab_mass += prior[n, level]
            slab_square += prior[n, level] * CENTRES[level] ** 2
        wanted = 1 / (variance + damping * (spread - variance)) - precision
        site = min(max(wanted, slab_mass / slab_square), _TIGHTEST * (precision + 1))
        move = damping * (share - centre)
        state[n, SITE_PRECISION] = site
        state[n, SITE_SHIFT] = (centre + move) * (precision + site) - shift
        for j in range(size):
            column[j] = joint[i, j]
        _add_outer(joint, size, column, (variance - 1 / (precision + site)) / variance**2, -move / variance)
    return penalty, freedom


@subroutine
def _screen(
    joint: np.ndarray,
    size: int,
    signatures: np.ndarray,
    work: np.ndarray,
    downdates: np.ndarray,
    prior: np.ndarray,
    state: np.ndarray,
    column: np.ndarray,
    overlaps: np.ndarray,
) -> None:
    """Weigh each signature that has no site against the joint posterior; `overlaps` is its regression on the active."""
    for n in range(len(signatures)):
        if state[n, SITE_PRECISION] > 0:
            continue
        own = float32(0)
        for k in range(signatures.shape[1]):
            own += work[CURVATURE, k] * signatures[n, k] * signatures[n, k]
        precision = float(np.float64(own))
        shift = dot(work, SCORE, signatures, n)
        for j in range(len(downdates)):
            precision -= dot(downdates, j, signatures, n) ** 2
        for i in range(size):
            column[i] = dot(work, WEIGHTED + i, signatures, n)
        for i in range(size):
            overlap = 0.0
            for j in range(size):
                overlap -= joint[i, j] * column[j]
            overlaps[n, i] = overlap
            precision -= column[i] * overlap
            shift -= column[i] * joint[size, i]
        state[n, CORRECTION] = 0
        _update_marginal(state[n], max(precision, 1e-2), shift, prior[n])


@subroutine
def _confirm(
    cells: np.ndarray,
    signatures: np.ndarray,
    active: np.ndarray,
    overlaps: np.ndarray,
    work: np.ndarray,
    prior: np.ndarray,
    state: np.ndarray,
    least: float,
) -> None:
    """Check with the exact likelihood whatever passed the screen, which a few stray mutations can fool."""
    for n in range(len(signatures)):
        if state[n, SITE_PRECISION] > 0 or state[n, ABSENT] > 1 - least:
            continue
        for k in range(signatures.shape[1]):
            work[LINE, k] = signatures[n, k]
        for i, other in enumerate(active):
            add(work, LINE, -overlaps[n, i], signatures, other)
        state[n, CORRECTION] = quadratic_error(cells, work, 0.0, np.float64(state[n, SHARE]))
        _update_marginal(state[n], np.float64(state[n, PRECISION]), np.float64(state[n, SHIFT]), prior[n])


@subroutine
def _accumulate(
    joint: np.ndarray, active: np.ndarray, work: np.ndarray, hessian: np.ndarray, slope: np.ndarray
) -> None:
    size = len(active)
    for i, n in enumerate(active):
        add(slope, n, joint[size, i], work, SLOPE)
        for j in range(i + 1):
            add(hessian, pair(n, active[j]), joint[size, i] * joint[size, j] - joint[i, j], work, CURVATURE)


@kernel
def propagate(
    cells: np.ndarray,
    departures: np.ndarray,
    departure_variances: np.ndarray,
    signatures: np.ndarray,
    priors: np.ndarray,
    states: np.ndarray,
    damping: float,
    plausible: float,
    screen: bool,
    marginals: np.ndarray,
    leverages: np.ndarray,
    hessian: np.ndarray,
    slope: np.ndarray,
) -> tuple[float, float]:
    """One pass over the samples, which updates their `states`. An output that is given empty is not worked out.

    Parameters
    ----------
    cells : (samples, 4, channels)
    departures, departure_variances : (departures, channels), (samples,)
    signatures : (signatures, channels)
    priors : (samples or 1, signatures, levels)
    states : (samples, signatures, fields)
    damping, plausible : float
    screen : bool
        Whether to weigh the signatures that have no site, and give one to the plausible.
    marginals : (samples, signatures, marginal fields)
        Output of a screen, with look-alikes weighed. Asking for them also corrects the quadratic's error.
    leverages : (samples, channels)
        Output: the part of each cell's noise that the shares absorb.
    hessian, slope : (pairs of signatures, channels), (signatures, channels)
        The expected log likelihood, as a quadratic in the signatures, is added to these.

    Returns
    -------
    The log evidence less the log likelihood at the means, and the degrees of freedom used.
    """
    rank, channels = signatures.shape
    work = np.empty((WEIGHTED + rank, channels), float32)
    downdates = np.empty(departures.shape, float32)
    joint = np.empty((rank + 1, rank))
    overlaps = np.empty((rank, rank))
    column = np.empty(2 * rank)
    listed = np.empty(rank, np.int64)
    trials = np.empty((rank, MARGINAL_FIELDS), float32)
    penalty = freedom = 0.0
    for g in range(len(states)):
        state = states[g]
        prior = priors[g % len(priors)]
        size = _list_active(state, plausible / 2, listed)
        active = listed[:size]
        expand(cells[g], signatures, state, active, work)
        integrate_departures(departures, departure_variances[g], work, downdates)
        for i, n in enumerate(active):
            for k in range(channels):
                work[WEIGHTED + i, k] = work[CURVATURE, k] * signatures[n, k]
            discount(work, WEIGHTED + i, signatures, n, downdates, len(downdates))
            for j in range(i + 1):
                joint[i, j] = joint[j, i] = dot(work, WEIGHTED + j, signatures, n)
            joint[i, i] += state[n, SITE_PRECISION]
            joint[size, i] = dot(work, SCORE, signatures, n) + state[n, SITE_SHIFT]
        penalty += 0.5 * _invert(joint, size, column)
        if len(leverages):
            _trace_lines(cells[g], signatures, joint, active, state, work, leverages[g], len(marginals) > 0)

        for _ in range(6):  # once, unless a later site has pushed an earlier share below zero
            own_penalty, own_freedom = _update_sites(joint, active, prior, state, column, damping)
            lowest = 0.0
            for i, n in enumerate(active):
                state[n, MEAN] = joint[size, i]
                lowest = min(lowest, joint[size, i])
            if lowest > -0.01:
                break
        penalty += own_penalty
        freedom += own_freedom
        if len(hessian):
            _accumulate(joint, active, work, hessian, slope)

        if screen or not size:
            _screen(joint, size, signatures, work, downdates, prior, state, column, overlaps)
        if screen and len(marginals):
            _confirm(cells[g], signatures, active, overlaps, work, prior, state, plausible / 8)
            share_doubt(joint, active, overlaps, prior, state, marginals[g], trials, column)
        for n in range(rank):
            if state[n, SITE_PRECISION] > 0:
                continue
            if state[n, ABSENT] < 1 - plausible:
                state[n, SITE_PRECISION] = _TIGHTEST * (state[n, PRECISION] + 1)
                state[n, SITE_SHIFT] = 0.0
                state[n, SUPPORT] = math.log(prior[n, ABSENT])  # its worth counts once it has been fitted
            penalty += state[n, SUPPORT]
        if screen and len(marginals):
            exchange(state, marginals[g], active)
    return penalty, freedom

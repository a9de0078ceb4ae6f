"""The posterior of each sample's shares under a spike-and-slab prior, by expectation propagation.

A share is zero, or with probability `prevalence` exponential. Each prior factor is stood in for by a
Gaussian site (Minka 2001), so the posterior keeps the correlation between similar signatures. Only the
signatures that a sample plausibly has get a site; the others are screened now and then.
"""

import math

import numpy as np

from sigkit.solvers.jit import kernel

PSEUDOCOUNT = 0.1  # added to both a count and its mean, so that one stray mutation has a bounded weight
DAMPING = 0.8  # how far a pass moves each marginal towards its exact moments
ENTER, LEAVE = 0.08, 0.04  # probabilities of presence at which a signature gains and loses its site
TIGHTEST = 1e4  # a site's precision, over the likelihood's
LOOSEST = 0.5  # and its least, over the slab's: looser sites let the shares of similar signatures swing
FARTHEST = 2.0  # the likelihood is expanded where a sample's shares sum to within this factor of 1

# What is kept for each sample and signature: the mean under the sites and under the exact prior, the
# probability of presence, the log Bayes factor for offering the signature, and its site (precision 0: none).
MEAN, SHARE, PRESENCE, SUPPORT, SITE_PRECISION, SITE_SHIFT = range(6)


@kernel
def tilted(precision: float, shift: float, prevalence: float, rate: float) -> tuple[float, float, float, float]:
    """Log mass, probability of presence, mean and variance of prior(x) exp(shift x - precision x^2 / 2)."""
    spread = 1.0 / math.sqrt(precision)
    z = (shift - rate) * spread
    slab = prevalence * rate * spread
    if z > 8.0:
        return 0.5 * z * z + math.log(slab * math.sqrt(2 * math.pi)), 1.0, z * spread, spread * spread
    if z < -5.0:  # Mills' ratio as a continued fraction, where erfc would cancel
        tail = 2.0 / (-z + 3.0 / (-z + 4.0 / (-z - 5.0 / z)))
        first = 1.0 / (tail - z)
        mills, second = 1.0 / (first - z), first * tail
    else:
        mills = math.sqrt(math.pi / 2) * math.erfc(-z / math.sqrt(2.0)) * math.exp(0.5 * z * z)
        first = z + 1.0 / mills
        second = 1.0 + z * first
    mass = 1.0 - prevalence + slab * mills
    presence = slab * mills / mass
    mean = presence * first
    return math.log(mass), presence, mean * spread, (presence * second - mean * mean) * spread * spread


@kernel
def pair(first: int, second: int) -> int:
    """The row that holds an entry of a symmetric matrix, when only its lower triangle is stored."""
    return first * (first + 1) // 2 + second if first >= second else second * (second + 1) // 2 + first


@kernel
def _expand(cells: np.ndarray, signatures: np.ndarray, state: np.ndarray, active: np.ndarray, out: np.ndarray) -> None:
    """Write curvature c and slope b, such that the log likelihood near the current fit m is `b m - c m^2 / 2`.

    The curvature is Fisher's, raised where a count far exceeds its mean so that steps do not overshoot.
    """
    total = 1e-12
    for n in active:
        total += max(state[n, MEAN], 0.0)
    for k in range(out.shape[1]):
        out[0, k] = 0.0
    for n in active:
        share = np.float32(max(state[n, MEAN], 0.0) * min(max(total, 1 / FARTHEST), FARTHEST) / total)
        for k in range(out.shape[1]):
            out[0, k] += share * signatures[n, k]
    one = np.float32(1.0)
    for k in range(out.shape[1]):
        fitted, observed, unit = out[0, k], cells[0, k], cells[1, k]
        padded = fitted + np.float32(PSEUDOCOUNT) * unit
        weight = one / (padded * unit + cells[2, k] * fitted * fitted)
        out[0, k] = curvature = weight * max(one, (observed - unit - unit) / (np.float32(1.5) * padded))
        out[1, k] = weight * (observed - fitted) + curvature * fitted


@kernel
def _dot(left: np.ndarray, row: int, right: np.ndarray, other: int) -> float:
    total = np.float32(0.0)
    for k in range(left.shape[1]):
        total += left[row, k] * right[other, k]
    return np.float64(total)


@kernel
def _add_outer(joint: np.ndarray, size: int, column: np.ndarray, scale: float, step: float) -> None:
    """Add `scale * outer(column, column)` to the matrix in `joint`, and `step * column` to the row below it."""
    for i in range(size + 1):
        factor = scale * column[i] if i < size else step
        for j in range(size):
            joint[i, j] += factor * column[j]


@kernel
def _sweep(joint: np.ndarray, size: int, column: np.ndarray) -> float:
    """Turn precision and shift into minus the covariance and the mean; return the correlation's log determinant."""
    log_determinant, product = 0.0, 1.0
    for i in range(size):
        for j in range(size):
            column[j], joint[i, j], joint[j, i] = joint[i, j], 0.0, 0.0
        pivot, shift = max(column[i], 1e-3), joint[size, i]  # rounding can push a duplicate's pivot below zero
        column[i], joint[size, i] = -1.0, 0.0
        _add_outer(joint, size, column, -1.0 / pivot, -shift / pivot)
        column[size + i] = pivot
    for i in range(size):
        product *= -joint[i, i] * column[size + i]
        if i % 16 == 15 or i == size - 1:
            log_determinant, product = log_determinant - math.log(product), 1.0
    return log_determinant


@kernel
def _update_sites(
    joint: np.ndarray, active: np.ndarray, prior: np.ndarray, state: np.ndarray, column: np.ndarray
) -> tuple[float, float]:
    """Match each marginal to the exact prior in turn: all at once, similar signatures would flip together."""
    size, penalty, freedom = len(active), 0.0, 0.0
    for i, n in enumerate(active):
        centre, variance = joint[size, i], -joint[i, i]
        precision = max(1.0 / variance - state[n, SITE_PRECISION], 1e-2)
        shift = centre / variance - state[n, SITE_SHIFT]
        support, presence, share, spread = tilted(precision, shift, prior[0, n], prior[1, n])
        penalty += support - (shift - 0.5 * precision * share) * share
        freedom += precision * variance
        wanted = 1.0 / (variance + DAMPING * (spread - variance)) - precision
        site, move = (
            min(max(wanted, LOOSEST * prior[1, n] ** 2, 1.0), TIGHTEST * (precision + 1.0)),
            DAMPING * (share - centre),
        )
        state[n, SHARE], state[n, PRESENCE], state[n, SUPPORT] = share, presence, support
        state[n, SITE_PRECISION], state[n, SITE_SHIFT] = site, (centre + move) * (precision + site) - shift
        for j in range(size):
            column[j] = joint[i, j]
        _add_outer(joint, size, column, (variance - 1.0 / (precision + site)) / variance**2, -move / variance)
    return penalty, freedom


@kernel
def _screen(
    joint: np.ndarray,
    active: np.ndarray,
    signatures: np.ndarray,
    work: np.ndarray,
    prior: np.ndarray,
    state: np.ndarray,
    column: np.ndarray,
) -> None:
    """Weigh each signature that has no site against the current posterior, and give one to the plausible."""
    size = len(active)
    for n in range(len(signatures)):
        if state[n, SITE_PRECISION] > 0:
            continue
        own = np.float32(0.0)
        for k in range(signatures.shape[1]):
            own += work[0, k] * signatures[n, k] * signatures[n, k]
        precision, shift = float(np.float64(own)), _dot(work, 1, signatures, n)
        for i in range(size):
            column[i] = cross = _dot(work, 2 + i, signatures, n)
            inner = 0.5 * joint[i, i] * cross
            for j in range(i):
                inner += joint[i, j] * column[j]
            precision, shift = precision + 2.0 * cross * inner, shift - cross * joint[size, i]
        precision = max(precision, 1e-2)
        state[n, SUPPORT], state[n, PRESENCE], state[n, SHARE], _ = tilted(precision, shift, prior[0, n], prior[1, n])
        if state[n, PRESENCE] > ENTER:
            state[n, SITE_PRECISION], state[n, SITE_SHIFT] = TIGHTEST * (precision + 1.0), 0.0
            state[n, SUPPORT] = math.log(1.0 - prior[0, n])  # its worth counts once it has been fitted


@kernel
def propagate(
    cells: np.ndarray,
    signatures: np.ndarray,
    prior: np.ndarray,
    states: np.ndarray,
    screen: bool,
    hessian: np.ndarray,
    slope: np.ndarray,
    leverage: np.ndarray,
) -> tuple[float, float]:
    """One pass over the samples, which updates `states` (samples x signatures x 6).

    `cells` is samples x 3 x channels (`Cells.planes`); `prior` is the prevalences above the rates.
    Adds to `hessian` (pairs x channels) and `slope` (signatures x channels) the expected log likelihood as a
    quadratic in the signatures, and to `leverage` (samples x channels, or empty) the noise that the shares absorb.
    Returns the log evidence less the log likelihood at the means, and the degrees of freedom used.
    """
    rank, channels = signatures.shape
    work = np.empty((rank + 2, channels), np.float32)  # curvature, slope, then each active signature times curvature
    joint, column, listed = np.empty((rank + 1, rank)), np.empty(2 * rank), np.empty(rank, np.int64)
    penalty = freedom = 0.0
    for g in range(len(states)):
        state, size = states[g], 0
        for n in range(rank):
            if state[n, PRESENCE] < LEAVE:
                state[n, SITE_PRECISION] = state[n, MEAN] = 0.0
            if state[n, SITE_PRECISION] > 0:
                listed[size], size = n, size + 1
            else:
                penalty += state[n, SUPPORT]
        active = listed[:size]
        _expand(cells[g], signatures, state, active, work)
        for i, n in enumerate(active):
            for k in range(channels):
                work[2 + i, k] = work[0, k] * signatures[n, k]
            for j in range(i + 1):
                joint[i, j] = joint[j, i] = _dot(work, 2 + j, signatures, n)
            joint[i, i] += state[n, SITE_PRECISION]
            joint[size, i] = _dot(work, 1, signatures, n) + state[n, SITE_SHIFT]
        penalty += 0.5 * _sweep(joint, size, column)
        for _ in range(6):  # once, unless a later site has pushed an earlier share below zero
            own_penalty, own_freedom = _update_sites(joint, active, prior, state, column)
            lowest = 0.0
            for i in range(size):
                lowest = min(lowest, joint[size, i])
            if lowest > -0.01:
                break
        penalty, freedom = penalty + own_penalty, freedom + own_freedom
        if screen or not size:
            _screen(joint, active, signatures, work, prior, state, column)

        for i, n in enumerate(active):
            state[n, MEAN] = joint[size, i]
            mean = np.float32(joint[size, i])
            for k in range(channels):
                slope[n, k] += mean * work[1, k]
            for j in range(i + 1):
                at, moment = pair(n, active[j]), np.float32(joint[size, i] * joint[size, j] - joint[i, j])
                for k in range(channels):
                    hessian[at, k] += moment * work[0, k]
                if len(leverage):
                    covariance = np.float32(-joint[i, j] * (1 + (i != j)))
                    for k in range(channels):
                        leverage[g, k] += covariance * work[2 + j, k] * signatures[n, k]
    return penalty, freedom

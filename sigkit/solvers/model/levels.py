"""The prior of a share: zero, or one of fifteen overlapping Gaussians that tile the shares up to 1.

A prior is a row of weights over these levels, so learning one is counting.
"""

import numpy as np

from sigkit.solvers.jit import subroutine

LEVELS = 16
CENTRES = (np.arange(LEVELS) / (LEVELS - 1)) ** 3
WIDTHS = np.gradient(CENTRES)
# Neighbours overlap into a smooth density, and no level has much mass below zero.
VARIANCES = np.minimum(0.6 * WIDTHS, CENTRES / 2) ** 2

_CENTRES = CENTRES.astype(np.float32)
_VARIANCES = np.maximum(VARIANCES, 1e-12).astype(np.float32)
_ONE = np.float32(1)
_HALF = np.float32(0.5)


def exponential(mean: np.ndarray | float) -> np.ndarray:
    """Weights over the levels, on a new last axis, of a share that is present and exponential with this mean."""
    weights = WIDTHS * np.exp(-CENTRES / np.asarray(mean)[..., None])
    weights[..., 0] = 0
    return weights / weights.sum(axis=-1, keepdims=True)


# A share of which nothing is known: a quarter of the sample, or one time in four a tenth of that.
VAGUE = 0.75 * exponential(0.25) + 0.25 * exponential(0.025)


def spike_and_slab(prevalence: np.ndarray | float, slab: np.ndarray = VAGUE) -> np.ndarray:
    """The prior of a share that follows `slab` with probability `prevalence`, and is otherwise zero."""
    prior = np.asarray(prevalence)[..., None] * slab
    prior[..., 0] = 1 - prevalence
    return prior


def smoothed(weights: np.ndarray, spread: float) -> np.ndarray:
    """Give the part `spread` of each level's weight to each neighbour. Zero neither gives nor takes."""
    neighbours = np.eye(LEVELS, k=1) + np.eye(LEVELS, k=-1)
    neighbours[0] = neighbours[:, 0] = 0
    return weights @ (np.diag(1 - spread * neighbours.sum(axis=1)) + spread * neighbours)


@subroutine
def _decay(exponent: np.float32) -> np.float32:
    """exp(-exponent) from a series and six squarings, which the compiler can vectorise. It levels off at 1e-20."""
    step = min(exponent, np.float32(46)) * np.float32(-1 / 64)
    value = _ONE + step * (_ONE + step * (_HALF + step * (np.float32(1 / 6) + step * np.float32(1 / 24))))
    for _ in range(6):
        value *= value
    return value


@subroutine
def _mode(estimate: np.float32, variance: np.float32, level: int) -> np.float32:
    """The likeliest share at one level. It stops at zero, or a level's tail could explain a deficit."""
    mean = (estimate * _VARIANCES[level] + _CENTRES[level] * variance) / (variance + _VARIANCES[level])
    return max(mean, np.float32(0))


@subroutine
def weigh(
    precision: float, shift: float, correction: float, prior: np.ndarray, posterior: np.ndarray
) -> tuple[float, float, float, float]:
    """Combine a prior with the likelihood exp(shift x - precision x^2 / 2), raised by `correction` nats where x > 0.

    Writes each level's weight to `posterior`. Returns the log of the total mass, the log odds that the share is
    present, and its mean and mean square if it is.
    """
    variance = np.float32(1 / precision)
    estimate = np.float32(shift / precision)
    best = max(estimate, np.float32(0))
    for level in range(LEVELS):  # what each level's mode costs, beside the best share that is not negative
        mode = _mode(estimate, variance, level)
        misfit = (best - mode) * (estimate - mode + estimate - best) / variance
        posterior[level] = _HALF * (misfit + (mode - _CENTRES[level]) * (mode - _CENTRES[level]) / _VARIANCES[level])
    posterior[0] = np.inf  # zero is weighed apart, as it may be far likelier than the rest or far less
    nearest = posterior[1]
    for level in range(2, LEVELS):
        nearest = min(nearest, posterior[level])

    mass = first = second = np.float32(0)
    for level in range(LEVELS):
        shrinkage = variance / (variance + _VARIANCES[level])
        mean = _mode(estimate, variance, level)
        weight = prior[level] * np.sqrt(shrinkage) * _decay(posterior[level] - nearest)
        posterior[level] = weight
        mass += weight
        first += weight * mean
        second += weight * (mean * mean + shrinkage * _VARIANCES[level])

    log_odds = np.log(mass / prior[0]) + (0.5 * best * best * precision - nearest) + correction
    odds = np.exp(min(max(log_odds, -40.0), 40.0))
    scale = np.float32(odds / (1 + odds) / mass)
    for level in range(LEVELS):
        posterior[level] *= scale
    posterior[0] = 1 / (1 + odds)
    log_mass = np.log(prior[0] * (1 + odds)) + max(log_odds - 40.0, 0.0)
    return log_mass, log_odds, max(np.float64(first / mass), 1e-6), np.float64(second / mass)

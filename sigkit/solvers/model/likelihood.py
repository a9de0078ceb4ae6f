"""One sample's likelihood as a quadratic in its expected spectrum, and the error of that quadratic.

`cells` has four rows over the channels. A channel whose expected fraction is m, with the padding added, has the
negative-binomial variance m * unit + m^2 * dispersion. Near the current fit its log likelihood is
`slope * m - curvature * m^2 / 2`.
"""

import math

import numpy as np
from numpy import float32

from sigkit.solvers.jit import kernel, subroutine
from sigkit.solvers.logarithm import vector_log32
from sigkit.solvers.model.state import MEAN

OBSERVED, UNIT, DISPERSION, PADDING = range(4)
# Rows of the scratch array. SCORE is the slope with the departures integrated out, and from WEIGHTED on, each
# signature in the joint posterior has a row: itself times the curvature, likewise.
FITTED, CURVATURE, SLOPE, SCORE, CENTRE, LINE, WEIGHTED = range(7)


@subroutine
def dot(left: np.ndarray, row: int, right: np.ndarray, other: int) -> float:
    """`left[row] @ right[other]`, without the cost of a call to BLAS."""
    total = float32(0)
    for k in range(left.shape[1]):
        total += left[row, k] * right[other, k]
    return np.float64(total)


@subroutine
def add(target: np.ndarray, row: int, factor: float, source: np.ndarray, other: int) -> None:
    """`target[row] += factor * source[other]`, without a temporary array."""
    for k in range(target.shape[1]):
        target[row, k] += float32(factor) * source[other, k]


@subroutine
def expand(cells: np.ndarray, signatures: np.ndarray, state: np.ndarray, active: np.ndarray, work: np.ndarray) -> None:
    """Write the fit, and the curvature and slope there.

    The curvature is Fisher's, raised where a count far exceeds its mean so that steps do not overshoot.
    """
    total = 1e-12
    for n in active:
        total += max(state[n, MEAN], 0.0)
    scale = min(max(total, 0.5), 2.0) / total  # shares sum to about 1, however far a step has strayed
    for k in range(work.shape[1]):
        work[FITTED, k] = 0
    for n in active:
        add(work, FITTED, scale * max(state[n, MEAN], 0.0), signatures, n)
    for k in range(work.shape[1]):
        fitted = work[FITTED, k]
        padded = fitted + cells[PADDING, k]
        weight = float32(1) / (padded * (cells[UNIT, k] + cells[DISPERSION, k] * padded))
        surplus = (cells[OBSERVED, k] - float32(2) * cells[UNIT, k]) / (float32(5) * padded)
        work[CURVATURE, k] = weight * max(float32(1), surplus)
        work[SLOPE, k] = weight * (cells[OBSERVED, k] - fitted) + work[CURVATURE, k] * fitted


@subroutine
def discount(target: np.ndarray, row: int, source: np.ndarray, other: int, downdates: np.ndarray, count: int) -> None:
    """Write `source[other]` times the curvature that is left after the first `count` downdates."""
    for j in range(count):
        add(target, row, -dot(downdates, j, source, other), downdates, j)


@subroutine
def integrate_departures(departures: np.ndarray, variance: float, work: np.ndarray, downdates: np.ndarray) -> None:
    """Integrate out a Gaussian multiple of each departure, which lowers the curvature by one outer product."""
    for j in range(len(departures)):
        for k in range(work.shape[1]):
            work[LINE, k] = departures[j, k] * np.sqrt(float32(variance) * work[FITTED, k])
            downdates[j, k] = work[CURVATURE, k] * work[LINE, k]
        discount(downdates, j, work, LINE, downdates, j)
        scale = float32(1 / math.sqrt(1 + max(dot(downdates, j, work, LINE), 0.0)))
        for k in range(work.shape[1]):
            downdates[j, k] *= scale
    for k in range(work.shape[1]):
        work[LINE, k] = work[SLOPE, k] / work[CURVATURE, k]
        work[SCORE, k] = work[SLOPE, k]
    discount(work, SCORE, work, LINE, downdates, len(downdates))


@subroutine
def quadratic_error(cells: np.ndarray, work: np.ndarray, start: float, end: float) -> float:
    """The exact rise in log likelihood from `start` to `end` along LINE from CENTRE, less the quadratic's."""
    total = float32(0)
    for k in range(work.shape[1]):
        before = work[CENTRE, k] + float32(start) * work[LINE, k]
        after = work[CENTRE, k] + float32(end) * work[LINE, k]
        total -= (after - before) * (work[SLOPE, k] - float32(0.5) * work[CURVATURE, k] * (after + before))
        total += _exact_rise(cells, k, before, after)
    return np.float64(total)


@kernel
def deviance(cells: np.ndarray, expected: np.ndarray) -> float:
    """Half the deviance of samples' `cells` from their `expected` fractions, in nats."""
    total = 0.0
    for g in range(len(cells)):
        own = cells[g]
        part = float32(0)
        for k in range(expected.shape[1]):
            part += _exact_rise(own, k, expected[g, k], own[OBSERVED, k])
        total += np.float64(part)
    return total


@subroutine
def _exact_rise(cells: np.ndarray, k: int, before: float32, after: float32) -> float32:
    """In one channel's log likelihood, when its expected fraction moves."""
    before = max(before, float32(0)) + cells[PADDING, k]
    after = max(after, float32(0)) + cells[PADDING, k]
    count = (cells[OBSERVED, k] + cells[PADDING, k]) / cells[UNIT, k]
    dispersion = cells[DISPERSION, k]
    step = (after - before) / (cells[UNIT, k] + dispersion * before)
    return count * vector_log32(after / before) - (float32(1) + count * dispersion) * _log1p_over(step, dispersion)


@subroutine
def _log1p_over(step: float32, dispersion: float32) -> float32:
    """log(1 + step * dispersion) / dispersion, which tends to the Poisson's `step`."""
    product = step * dispersion
    ratio = product / (float32(2) + product)
    series = step * (float32(1) - ratio) * (float32(1) + ratio * ratio * float32(1 / 3))
    direct = vector_log32(max(float32(1) + product, float32(1e-7))) / dispersion
    return series if abs(product) < float32(0.1) else direct

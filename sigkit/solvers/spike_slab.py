"""A spike-and-slab sampler for the shares of fixed signatures in a spectrum of counts.

The target is exact: negative-binomial counts, and a prior under which each share is zero or follows a histogram.
Proposals come from a Gaussian approximation to it, which gives each signature's conditional mean and variance, and
the line along which the others best make room for it. Every move slides along such a line, which lets
near-collinear signatures trade mutations in one step.
"""

# ruff: noqa: NPY002  (inside a kernel, np.random is numba's own generator, one for each thread)

import math

import numpy as np

from sigkit.solvers.jit import kernel
from sigkit.solvers.logarithm import vector_log
from sigkit.solvers.sweep import PIVOTS, SCORES, conditional, slide, start_table, sweep

BINS = 48
BINS_PER_ROOT = 32.0  # Bin i holds the shares whose square root is in [i, i + 1) / BINS_PER_ROOT.
_PROPOSAL_SCALE = 0.85  # In standard deviations of the approximation.


@kernel
def _log_posterior(
    shares: np.ndarray,
    profiles: np.ndarray,
    counts: np.ndarray,
    size: np.ndarray,
    log_prior: np.ndarray,
    background: float,
    mean: np.ndarray,
) -> float:
    """Log density up to a constant; `mean` is scratch space."""
    total = 0.0
    for k in range(len(counts)):
        mean[k] = background
    for n in range(len(shares)):
        share = shares[n]
        if share < 0:
            return -1e300
        if share > 0:
            total += log_prior[n, min(int(math.sqrt(share) * BINS_PER_ROOT), BINS - 1)]
            for k in range(len(counts)):
                mean[k] += share * profiles[n, k]
    for k in range(len(counts)):
        total += counts[k] * vector_log(mean[k])
        total -= (counts[k] + size[k]) * vector_log(1 + mean[k] / size[k])
    return total


@kernel
def _proposal_shape(mean: float, variance: float) -> tuple[float, float, float]:
    """Student's t with two degrees of freedom, cut off at a share of zero: its scale, the cut, and the mass kept.

    Its heavy tails let a chain leave a state that the approximation takes to be impossible.
    """
    scale = _PROPOSAL_SCALE * math.sqrt(variance)
    cut = min(-mean / scale, 1.0)
    return scale, cut, 0.5 - 0.5 * cut / math.sqrt(2 + cut * cut)


@kernel
def _propose(mean: float, variance: float) -> float:
    scale, cut, kept = _proposal_shape(mean, variance)
    above = min(max(kept * np.random.random(), 1e-15), 1 - 1e-15)
    return max(((1 - 2 * above) / math.sqrt(2 * above * (1 - above)) - cut) * scale, 1e-12)


@kernel
def _log_proposal(share: float, mean: float, variance: float) -> float:
    """Log density of `_propose`."""
    scale, cut, kept = _proposal_shape(mean, variance)
    spread = 2 + (share / scale + cut) ** 2
    return -math.log(scale * kept * spread * math.sqrt(spread))


@kernel
def _odds(mean: float, variance: float, offset: float) -> float:
    """Approximate posterior odds that a signature is present. Most are too small to be worth working out."""
    exponent = offset + 0.5 * mean * abs(mean) / variance
    return 1e-6 if exponent < -4 else math.sqrt(variance) * math.exp(min(exponent, 40.0))


@kernel
def _propose_change(mean: float, variance: float, share: float, offset: float, may_switch: bool) -> tuple[float, float]:
    """Propose adding, dropping or resizing a signature: its new share and the log Hastings ratio."""
    odds = _odds(mean, variance, offset)
    add = min(1.0, 2 * odds + 0.004) if may_switch else 0.0
    drop = min(0.5, 1 / odds + 0.02) if may_switch else 0.0
    uniform = np.random.random()
    if share == 0 and uniform >= add:
        return 0.0, 0.0
    if share > 0 and uniform < drop:
        return 0.0, math.log(add / drop) + _log_proposal(share, mean, variance)
    proposed = _propose(mean, variance)
    reverse = _log_proposal(share, mean, variance) if share > 0 else math.log(drop / add)
    return proposed, reverse - _log_proposal(proposed, mean, variance)


@kernel
def _pick(weights: np.ndarray) -> int:
    """An index drawn in proportion to its weight, or -1 if all are zero."""
    total = 0.0
    for weight in weights:
        total += weight
    left = total * np.random.random()
    picked = -1
    for n in range(len(weights)):
        if weights[n] > 0 and left >= 0:
            picked = n
            left -= weights[n]
    return picked


@kernel
def _propose_swap(
    table: np.ndarray, n: int, share: float, offsets: np.ndarray, chances: np.ndarray
) -> tuple[int, float, float]:
    """Propose a successor to n, already swept out: its index, its share and the log Hastings ratio."""
    for j in range(len(offsets)):
        mean, variance = conditional(table[SCORES, j], table[PIVOTS, j])
        chances[j] = math.sqrt(_odds(mean, variance, offsets[j])) if table[PIVOTS, j] > 0 else 0.0
    successor = _pick(chances)
    mean, variance = conditional(table[SCORES, n], table[PIVOTS, n])
    reverse = _log_proposal(share, mean, variance) + math.log(chances[n] / chances[successor])
    mean, variance = conditional(table[SCORES, successor], table[PIVOTS, successor])
    proposed = _propose(mean, variance)
    return successor, proposed, reverse - _log_proposal(proposed, mean, variance)


@kernel
def _accept(log_ratio: float) -> bool:
    return log_ratio >= 0 or np.random.random() < math.exp(log_ratio)


@kernel
def sample_shares(
    counts: np.ndarray,
    sizes: np.ndarray,
    weights: np.ndarray,
    signatures: np.ndarray,
    scales: np.ndarray,
    opportunities: np.ndarray,
    backgrounds: np.ndarray,
    log_prior: np.ndarray,
    guide: np.ndarray,
    seeds: np.ndarray,
    may_switch: bool,
    states: np.ndarray,
    draws: np.ndarray,
    tables: np.ndarray,
) -> None:
    """Advance one chain a sample, recording its shares after each pass over the signatures.

    Parameters
    ----------
    counts, sizes, weights : (samples, channels)
        Observed counts, their negative-binomial sizes, and their inverse variances in the approximation.
    signatures : (signatures, channels)
    scales : (samples, signatures)
    opportunities : (samples, channels)
        The product of these three is the count expected at a share of one.
    backgrounds : (samples,)
        The count expected in every channel from no signature.
    log_prior : (signatures, BINS)
        Log density of a share in each bin, over the prior probability of zero.
    guide : (3, signatures)
        The approximation's prior: mean, precision, and the constant in the log odds of presence.
    seeds : (samples,)
    may_switch : bool
        Whether signatures may come and go, or only change in size.
    states : (samples, signatures)
        Current shares, updated in place.
    draws : (samples, passes, signatures)
        Output.
    tables : (samples or 1, signatures + 2, signatures)
        Output: the approximation at the last draw, as `sigkit.solvers.sweep` lays it out.
    """
    number, channels = signatures.shape
    profiles, gram, mean = np.empty((number, channels)), np.empty((number, number)), np.empty(channels)
    shares, trial, vacated, chances = np.empty(number), np.empty(number), np.empty(number), np.empty(number)
    offsets = guide[2]
    for g in range(len(counts)):
        np.random.seed(seeds[g])
        table, observed, size, weight = tables[g % len(tables)], counts[g], sizes[g], weights[g]
        for n in range(number):
            shares[n] = states[g, n]
            for k in range(channels):
                profiles[n, k] = scales[g, n] * signatures[n, k] * opportunities[g, k]
        start_table(table, gram, profiles, weight, observed, guide[0], guide[1])
        for n in range(number):
            if shares[n] > 0:
                sweep(table, gram, profiles, weight, n)
        current = _log_posterior(shares, profiles, observed, size, log_prior, backgrounds[g], mean)

        for done in range(draws.shape[1]):
            for n in range(number):
                if not may_switch and shares[n] == 0:
                    continue
                centre, variance = conditional(table[SCORES, n], table[PIVOTS, n])
                share, ratio = _propose_change(centre, variance, shares[n], offsets[n], may_switch)
                if share == shares[n]:
                    continue
                slide(table, n, share, shares, trial)
                proposed = _log_posterior(trial, profiles, observed, size, log_prior, backgrounds[g], mean)
                if _accept(proposed - current + ratio):
                    if share == 0 or shares[n] == 0:
                        sweep(table, gram, profiles, weight, n)
                    current = proposed
                    _copy(trial, shares)

            for n in range(number):
                chances[n] = 1.0 if may_switch and shares[n] > 0 else 0.0
            n = _pick(chances)
            if n >= 0:
                slide(table, n, 0.0, shares, vacated)
                sweep(table, gram, profiles, weight, n)
                successor, share, ratio = _propose_swap(table, n, shares[n], offsets, chances)
                slide(table, successor, share, vacated, trial)
                proposed = _log_posterior(trial, profiles, observed, size, log_prior, backgrounds[g], mean)
                if _accept(proposed - current + ratio):
                    current, n = proposed, successor
                    _copy(trial, shares)
                sweep(table, gram, profiles, weight, n)
            _copy(shares, draws[g, done])
        _copy(shares, states[g])


@kernel
def _copy(source: np.ndarray, destination: np.ndarray) -> None:
    """Compiles and runs much faster than assigning to a slice."""
    for n in range(len(source)):
        destination[n] = source[n]

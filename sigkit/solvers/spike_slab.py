"""A spike-and-slab sampler for the shares of fixed signatures in a spectrum of counts.

The target is exact: negative-binomial counts, and a prior under which each share is zero or follows
a histogram. Proposals come from a Gaussian stand-in for that target. Its precision matrix is kept
swept (Goodnight 1979) on the signatures in use, so each row gives a signature's conditional mean and
variance, and the line along which the others best make room for it. Every move slides along such a
line, which lets near-collinear signatures trade mutations in one step.
"""

import math

import numpy as np

from sigkit.solvers.jit import kernel
from sigkit.solvers.logarithm import vector_log

BINS = 48
BINS_PER_ROOT = 32.0  # Bin i holds the shares whose square root is in [i, i + 1) / BINS_PER_ROOT.
BACKGROUND = 1e-4  # The share spread evenly over channels, so that no count is impossible.
_LOGISTIC_SCALE = 0.65  # In standard deviations: a little wider than the Gaussian it replaces.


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
def _sweep(swept: np.ndarray, n: int, row: np.ndarray) -> None:
    """Sweep signature n in, or out if it is in. Those that are in have a negative diagonal."""
    pivot = swept[n, n]
    for j in range(len(row)):
        row[j] = swept[n, j]
    for i in range(len(row)):
        factor = row[i] / pivot
        for j in range(len(row)):
            swept[i, j] -= factor * row[j]
    for j in range(len(row)):
        swept[n, j] = swept[j, n] = row[j] / abs(pivot)
    swept[n, n] = -1 / pivot


@kernel
def _conditional(swept: np.ndarray, n: int) -> tuple[float, float]:
    """Mean and variance of share n when the other signatures in use may adjust."""
    pivot = swept[n, n]
    if pivot < 0:
        return swept[n, -1], -pivot
    return swept[n, -1] / pivot, 1 / pivot


@kernel
def _slide(swept: np.ndarray, n: int, share: float, start: np.ndarray, end: np.ndarray) -> None:
    """Move share n to a new value, and the others in use so as to make up for it."""
    step = share - start[n]
    factor = step / swept[n, n] if swept[n, n] < 0 else -step
    for j in range(len(start)):
        end[j] = start[j] + factor * swept[n, j] if start[j] != 0 else 0.0
    end[n] = share


@kernel
def _propose(mean: float, variance: float) -> float:
    """Draw a share from a logistic distribution cut off at zero."""
    scale = _LOGISTIC_SCALE * math.sqrt(variance)
    cut = min(-mean / scale, 3.0)
    uniform = np.random.random()
    return max((math.log((uniform + math.exp(cut) + 1e-300) / (1 - uniform)) - cut) * scale, 1e-12)


@kernel
def _log_proposal(share: float, mean: float, variance: float) -> float:
    """Log density of `_propose`."""
    scale = _LOGISTIC_SCALE * math.sqrt(variance)
    cut = min(-mean / scale, 3.0)
    distance = abs(share / scale + cut)
    return math.log((1 + math.exp(cut)) / (scale * (1 + math.exp(-distance)) ** 2)) - distance


@kernel
def _odds(mean: float, variance: float, offset: float) -> float:
    """Approximate posterior odds that a signature is present."""
    exponent = min(offset + 0.5 * mean * abs(mean) / variance, 30.0)
    return math.sqrt(variance) * math.exp(max(exponent, -60.0))


@kernel
def _propose_change(swept: np.ndarray, n: int, share: float, offset: float, may_switch: bool) -> tuple[float, float]:
    """Propose adding, dropping or resizing signature n: its new share and the log Hastings ratio."""
    mean, variance = _conditional(swept, n)
    odds = _odds(mean, variance, offset)
    add = min(1.0, 4 * odds + 0.01) if may_switch else 0.0
    drop = min(0.5, 2 / odds + 0.02) if may_switch else 0.0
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
    swept: np.ndarray, n: int, shares: np.ndarray, offsets: np.ndarray, weights: np.ndarray
) -> tuple[int, float, float]:
    """Propose a successor to n, already swept out: its index, share and the log Hastings ratio."""
    for j in range(len(shares)):
        mean, variance = _conditional(swept, j)
        vacant = shares[j] == 0 or j == n
        weights[j] = math.sqrt(_odds(mean, variance, offsets[j])) if vacant else 0.0
    successor = _pick(weights)
    mean, variance = _conditional(swept, n)
    reverse = _log_proposal(shares[n], mean, variance) + math.log(weights[n] / weights[successor])
    mean, variance = _conditional(swept, successor)
    share = _propose(mean, variance)
    return successor, share, reverse - _log_proposal(share, mean, variance)


@kernel
def sample_shares(
    counts: np.ndarray,
    size: np.ndarray,
    backgrounds: np.ndarray,
    profiles: np.ndarray,
    log_prior: np.ndarray,
    offsets: np.ndarray,
    seeds: np.ndarray,
    may_switch: bool,
    systems: np.ndarray,
    states: np.ndarray,
    draws: np.ndarray,
) -> None:
    """Advance one chain a sample, recording its shares after each pass over the signatures.

    Parameters
    ----------
    counts, size : (samples, channels)
        Observed counts and negative-binomial sizes.
    backgrounds : (samples,)
        The count expected in every channel from no signature.
    profiles : (samples, signatures, channels)
        Expected counts at a share of one.
    log_prior : (signatures, BINS)
        Log density of a share in each bin, over the prior probability of zero.
    offsets : (signatures,)
        The prior's term in the approximate log odds of presence.
    seeds : (samples,)
    may_switch : bool
        Whether signatures may come and go, or only change in size.
    systems : (samples, signatures + 1, signatures + 1)
        The Gaussian stand-in: its precision, bordered by precision times mean. Left swept on the
        signatures in use at the end.
    states : (samples, signatures)
        Current shares, updated in place.
    draws : (samples, passes, signatures)
        Output.
    """
    signatures = states.shape[1]
    mean, row = np.empty(counts.shape[1]), np.empty(signatures + 1)
    trial, vacated, weights = np.empty(signatures), np.empty(signatures), np.empty(signatures)
    for g in range(len(counts)):
        np.random.seed(seeds[g])
        shares, swept = states[g], systems[g]
        target = (profiles[g], counts[g], size[g], log_prior, backgrounds[g], mean)
        for n in range(signatures):
            if shares[n] > 0:
                _sweep(swept, n, row)
        current = _log_posterior(shares, *target)
        for done in range(draws.shape[1]):
            for n in range(signatures):
                share, ratio = _propose_change(swept, n, shares[n], offsets[n], may_switch)
                if share == shares[n]:
                    continue
                _slide(swept, n, share, shares, trial)
                proposed = _log_posterior(trial, *target)
                if np.random.random() < math.exp(min(proposed - current + ratio, 0.0)):
                    if share == 0 or shares[n] == 0:
                        _sweep(swept, n, row)
                    current, shares, trial = proposed, trial, shares

            for n in range(signatures):
                weights[n] = 1.0 if shares[n] > 0 and may_switch else 0.0
            n = _pick(weights)
            if n >= 0:
                _slide(swept, n, 0.0, shares, vacated)
                _sweep(swept, n, row)
                successor, share, ratio = _propose_swap(swept, n, shares, offsets, weights)
                _slide(swept, successor, share, vacated, trial)
                proposed = _log_posterior(trial, *target)
                if np.random.random() < math.exp(min(proposed - current + ratio, 0.0)):
                    current, shares, trial, n = proposed, trial, shares, successor
                _sweep(swept, n, row)

            for n in range(signatures):
                draws[g, done, n] = shares[n]
        for n in range(signatures):
            states[g, n] = shares[n]
        trial = np.empty(signatures)

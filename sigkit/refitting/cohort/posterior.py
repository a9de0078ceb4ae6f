"""Each sample's exposures and their uncertainty, under a prior that no longer changes."""

import numpy as np
from scipy.special import gammaln, xlogy

from sigkit.refitting.cohort.chains import Chains
from sigkit.refitting.cohort.prior import Prior
from sigkit.solvers.sweep import PIVOTS, SCORES

_WARM_UP = (4, 6, 8, 10)  # Passes between updates of a sample's noise.
_SETTLING_PASSES = 40
_LIMIT_ERRORS = 3  # The usual limit of detection: three standard errors.
_UNSEEN_MUTATIONS = 3  # A Poisson count of zero allows a mean of 3, which a Gaussian bound overlooks.
_CLOSE_FIT = 4.0  # In chi-square: a stand-in fits within this of the signature it replaces.
_BEYOND_CHANCE = 3.5  # Standard deviations.
_POOR_FIT = 0.15
_NOTICEABLE = 0.025


def infer(chains: Chains, prior: Prior, passes: int, kept_draws: int, level: float) -> dict[str, np.ndarray]:
    """Summarise the posterior of a batch. Every array has samples on its first axis; amounts are mutations."""
    for warm_up in _WARM_UP:
        chains.shrink_dispersion(*chains.measure_dispersion(), prior.dispersion)
        chains.advance(prior, warm_up)
    draws = chains.advance(prior, passes).draws
    presence = (draws > 0).mean(axis=1)

    chains.state = _typical_draw(draws, presence)
    tables = chains.advance(prior, _SETTLING_PASSES, may_switch=False).tables
    exposures = _share_out(chains)

    draws *= (chains.totals / np.maximum(draws.sum(axis=2), 1e-300))[:, :, None]
    lower, upper = _intervals(draws, presence, level)
    unexplained, flagged = _unexplained(chains, exposures, prior)
    return {
        "exposures": exposures,
        "lower": np.minimum(lower, exposures),
        "upper": np.maximum(upper, exposures),
        "presence": presence,
        "detection_limit": _detection_limits(tables, prior, chains.totals),
        "stand_in": _stand_ins(tables, prior),
        "unexplained": unexplained,
        "flagged": flagged,
        "dispersion": chains.dispersion[:, 0],
        "draws": draws[:, np.linspace(0, passes - 1, kept_draws).astype(int)].astype(np.float32),
    }


def _typical_draw(draws: np.ndarray, presence: np.ndarray) -> np.ndarray:
    """The visited set of signatures nearest to those more likely present than not.

    Calling each at one half would leave a hole where three alternatives split the probability.
    """
    agreement = ((draws > 0) * (presence - 0.5)[:, None, :]).sum(axis=2)
    agreement[~draws.any(axis=2)] = -np.inf
    return draws[np.arange(len(draws)), agreement.argmax(axis=1)]


def _share_out(chains: Chains) -> np.ndarray:
    """Divide each channel's observed mutations among the signatures in use.

    A signature's expected count is first moved towards the channel's surplus or deficit, by as much as its own
    noise allows.
    """
    samples, signatures = np.nonzero(chains.shares)
    parts = (chains.shares * chains.scale)[samples, signatures, None] * chains.signatures[signatures]
    parts = parts * chains.weights[samples] + chains.background[samples] * chains.shares[samples, signatures, None]
    noise = chains.dispersion[samples] * parts
    parts *= (1 + noise * (chains.counts / chains.mean)[samples]) / (1 + noise)
    wholes = np.zeros_like(chains.counts)
    np.add.at(wholes, samples, parts)
    exposures = np.zeros_like(chains.shares)
    exposures[samples, signatures] = (parts / wholes[samples] * chains.counts[samples]).sum(axis=1)
    return exposures


def _intervals(draws: np.ndarray, presence: np.ndarray, level: float) -> np.ndarray:
    """Equal-tailed bounds, 2 x samples x signatures. Each lies two draws out, as a short chain's are too near."""
    tail = max((1 - level) / 2 - 2 / draws.shape[1], (1 - level) / 4)
    samples, signatures = np.nonzero(presence >= tail)
    bounds = np.zeros((2, *presence.shape))
    if len(samples):
        bounds[:, samples, signatures] = np.quantile(draws[samples, :, signatures], [tail, 1 - tail], axis=1)
    return bounds


def _evidence(tables: np.ndarray, prior: Prior) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which signatures are in use, and each one's precision and score with its own prior taken out."""
    mean, prior_precision, _ = prior.guide
    pivots = tables[:, PIVOTS]
    used = pivots < 0
    precision = np.where(used, -1 / pivots, pivots) - prior_precision
    score = tables[:, SCORES] * np.where(used, -1 / pivots, 1) - prior_precision * mean
    return used, np.maximum(precision, 1e-6), score


def _detection_limits(tables: np.ndarray, prior: Prior, totals: np.ndarray) -> np.ndarray:
    """The most of each signature that the sample's own counts could hide, whatever the cohort expects.

    For a signature in use, this is the limit that would apply had it left no trace.
    """
    used, precision, score = _evidence(tables, prior)
    bound = np.where(used, 0, np.maximum(score, 0) / precision) + _LIMIT_ERRORS / np.sqrt(precision)
    return np.minimum(bound * totals + _UNSEEN_MUTATIONS, totals)


def _stand_ins(tables: np.ndarray, prior: Prior) -> np.ndarray:
    """For each signature in use, the likeliest other that would fit about as well in its place, or -1.

    That is an unused one to swap it for, or one in use that could take over most of its mutations.
    """
    used, precision, score = _evidence(tables, prior)
    gain = np.maximum(score, 0) ** 2 / precision
    samples, signatures = np.nonzero(used)
    overlap, pivot = tables[samples, signatures], tables[samples, PIVOTS, signatures, None]
    score_without = score[samples] - overlap * tables[samples, SCORES, signatures, None] / pivot
    precision_without = precision[samples] - overlap**2 / pivot
    gain_without = np.where(used[samples], 0, np.maximum(score_without, 0) ** 2 / precision_without)
    needed = np.maximum(gain[samples, signatures, None] - _CLOSE_FIT, _CLOSE_FIT)
    fits = ~used[samples] & (gain_without > np.maximum(needed, 2 * gain[samples])) & (score_without < precision_without)
    fits |= used[samples] & (gain[samples, signatures, None] < _CLOSE_FIT) & (overlap > -pivot / 2)
    best = np.where(fits, gain_without / 2 + prior.log_odds, -np.inf).argmax(axis=1)
    stand_ins = np.full(used.shape, -1, np.int16)
    stand_ins[samples, signatures] = np.where(fits.any(axis=1), best, -1)
    return stand_ins


def _unexplained(chains: Chains, exposures: np.ndarray, prior: Prior) -> tuple[np.ndarray, np.ndarray]:
    """The share of mutations in the wrong channel, beyond what counting noise puts there, and whether to flag it."""
    expected = chains.expected(exposures / chains.totals)
    mode = np.floor(expected)
    chance = 2 * expected * np.exp(xlogy(mode, expected) - expected - gammaln(mode + 1))  # Poisson's E|x - mean|
    distance, by_chance = np.abs(chains.counts - expected).sum(axis=1), chance.sum(axis=1)
    error = np.sqrt(np.maximum(expected - chance**2, 0).sum(axis=1))
    # Misfit and chance add as squares. Allowing chance one standard error keeps small samples near zero.
    unexplained = np.sqrt(np.maximum(distance**2 - (by_chance + error) ** 2, 0)) / (2 * chains.totals[:, 0])
    stands_out = (chains.dispersion[:, 0] > 4 * prior.dispersion) & (unexplained > _NOTICEABLE)
    significant = distance > by_chance + _BEYOND_CHANCE * error
    return np.minimum(unexplained, 1), significant & ((unexplained > _POOR_FIT) | stands_out)

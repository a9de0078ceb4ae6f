"""What a cohort says about its next sample: which signatures to expect, how much, and how noisy."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sigkit.solvers.spike_slab import BINS, BINS_PER_ROOT

_WIDTHS = np.diff((np.arange(BINS + 1) / BINS_PER_ROOT) ** 2)
_CENTRES = ((np.arange(BINS) + 0.5) / BINS_PER_ROOT) ** 2
_BASE_WEIGHT = 2.5  # Samples' worth of trust in the starting histogram of shares.
_SUSPICION = 0.7  # At full misfit, evidence is marked down by up to this power of a signature's base prevalence.
_DOUBT = 0.35  # Standard deviations taken off a count of carriers that the samples leave uncertain.
_SLIGHT_SHARE = 0.005  # Smaller shares are played down, or noise would be learned as a trace.
_LARGEST_COHORT = 200  # Beyond it, a signature unseen so far becomes no harder to call.
_INDEPENDENT_SAMPLES = 5  # What a cohort is worth, however large, when it shares one misfit.


def _base_histogram() -> np.ndarray:
    """A broad log-normal around 17%, with room for traces. Noise lets an expected share exceed one, but seldom."""
    mass = np.exp(-0.5 * (np.log(_CENTRES / 0.17) / 1.2) ** 2) * _WIDTHS / _CENTRES
    mass += 0.15 * _WIDTHS / np.sqrt(_CENTRES) * (_CENTRES < 0.02)
    mass *= np.exp(-4 * np.maximum(_CENTRES - 1, 0))
    return mass / mass.sum()


def _smoother() -> np.ndarray:
    """Row i spreads a share seen in bin i over its neighbours."""
    bins = np.arange(BINS)
    bandwidth = 0.75 + 0.075 * bins[:, None]
    spread = np.exp(-0.5 * ((bins[:, None] - bins) / bandwidth) ** 2)
    spread *= _CENTRES / (_CENTRES + _SLIGHT_SHARE)
    return spread / spread.sum(axis=1, keepdims=True)


_BASE_HISTOGRAM = _base_histogram()
_SMOOTHER = _smoother()


@dataclass(frozen=True)
class Prior:
    """The prior for one sample.

    Attributes
    ----------
    prevalence : (signatures,)
        Probability that each signature is present.
    histograms : (signatures, BINS)
        Distribution of its share of the sample when it is.
    dispersion : float
        Squared coefficient of variation of a signature's rate in a channel, in a typical sample.
    misfit : float
        From 0, when the reference describes the cohort, to 1, when all its samples depart alike.
    """

    prevalence: np.ndarray
    histograms: np.ndarray
    dispersion: float
    misfit: float

    @classmethod
    def vague(cls, prevalence: np.ndarray) -> "Prior":
        """The prior before any sample is seen."""
        return cls(prevalence, np.tile(_BASE_HISTOGRAM, (len(prevalence), 1)), 0.01, 0.0)

    @cached_property
    def log_odds(self) -> np.ndarray:
        """Log odds that each signature is present."""
        return np.log(self.prevalence / (1 - self.prevalence))

    @cached_property
    def log_density(self) -> np.ndarray:
        """Log density of a share in each bin, over the probability of zero."""
        return np.ascontiguousarray(np.log(self.histograms / _WIDTHS) + self.log_odds[:, None])

    @cached_property
    def guide(self) -> np.ndarray:
        """A Gaussian over each histogram, for proposals: mean, precision and the constant in its log odds."""
        mean = (self.histograms * _CENTRES).sum(axis=1)
        precision = 1 / (1.5 * (self.histograms * (_CENTRES - mean[:, None]) ** 2).sum(axis=1))
        return np.array([mean, precision, self.log_odds + 0.5 * (np.log(precision) - precision * mean**2)])


def pool_draws(draws: np.ndarray, base: np.ndarray, misfit: float) -> tuple[np.ndarray, np.ndarray]:
    """Prevalences and histograms of shares from draws of shape (samples, passes, signatures).

    Each signature's best carrier is left out, so that no sample vouches for itself and signatures that nothing
    supports fade away. Samples that share a misfit repeat each other's evidence, so they count for less (the design
    effect of survey sampling). A seldom-known signature that turns up in most of them probably patches that misfit,
    so it is marked down; one that is really there has evidence enough in each sample.
    """
    samples, passes, signatures = draws.shape
    present = draws > 0
    carriers = present.mean(axis=1)
    seen = carriers.sum(axis=0)
    doubt = np.sqrt((carriers * (1 - carriers)).sum(axis=0)) * (1 - seen / samples)
    support = np.maximum(seen - carriers.max(axis=0) - _DOUBT * doubt, 0)
    design_effect = 1 + misfit * (samples - 1) / _INDEPENDENT_SAMPLES
    suspicion = base ** (_SUSPICION * misfit)
    support *= suspicion ** np.sqrt(seen / samples)
    unseen = base * suspicion * min(samples, _INDEPENDENT_SAMPLES) ** misfit * max(1.0, samples / _LARGEST_COHORT)
    prevalence = np.minimum((support + unseen) / (samples - 1 + design_effect), 0.995)

    bins = np.minimum((np.sqrt(draws[present]) * BINS_PER_ROOT).astype(int), BINS - 1)
    cells = np.nonzero(present)[2] * BINS + bins
    tally = np.bincount(cells, minlength=signatures * BINS).reshape(signatures, BINS) / passes
    trust = support / np.maximum(seen, 1e-9) / design_effect
    histograms = trust[:, None] * tally @ _SMOOTHER + _BASE_WEIGHT * _BASE_HISTOGRAM
    return prevalence, histograms / histograms.sum(axis=1, keepdims=True)

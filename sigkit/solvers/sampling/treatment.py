"""A Gibbs sampler for what a treatment adds to a background, from each group's pooled counts.

    control_k ~ Poisson(b_k)        treated_k ~ Poisson(ratio * b_k + added * s_k)
    s ~ Dirichlet(sparsity)         log(ratio) ~ a given Student's t        log(sparsity) ~ Normal(-1, 1)

The background b has Jeffreys' prior, and `added` a flat one.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, stdtrit

_CHAINS, _SWEEPS, _THINNING = 16, 400, 10


class Ratio(NamedTuple):
    """Student's t for the logarithm of the treated group's background over the controls'."""

    centre: float
    scale: float
    freedom: float

    def log_density(self, ratio: np.ndarray) -> np.ndarray:
        """Of the ratio itself, up to a constant."""
        squared = np.square((np.log(ratio) - self.centre) / self.scale)
        return -(self.freedom + 1) / 2 * np.log1p(squared / self.freedom) - np.log(ratio)

    def spread(self, count: int) -> np.ndarray:
        """A column of evenly spaced quantiles."""
        return np.exp(self.centre + self.scale * stdtrit(self.freedom, (np.arange(count)[:, None] + 0.5) / count))


def sample_addition(
    control: np.ndarray, treated: np.ndarray, prior: Ratio, rng: np.random.Generator, hold_ratio: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Draws x K expected counts of the treated group: of its background, and of what was added.

    With `hold_ratio`, each chain keeps its own quantile of the prior, so the spectra have no say in the ratio.
    """
    ratio = prior.spread(_CHAINS)
    sparsity = np.full((_CHAINS, 1), 0.5)
    background = np.tile(control + 0.5, (_CHAINS, 1))
    added = np.maximum(treated - ratio * background, 1)
    kept = []
    for sweep in range(_SWEEPS):
        own = rng.binomial(treated, added / (added + ratio * background))
        rest = treated - own
        background = rng.standard_gamma(control + rest + 0.5) / (1 + ratio)
        if not hold_ratio:  # propose from the likelihood, and accept by the prior
            proposed = rng.standard_gamma(rest.sum(axis=1, keepdims=True) + 1) / background.sum(axis=1, keepdims=True)
            ratio = _metropolis(ratio, proposed, prior.log_density, rng)
        proposed = sparsity * np.exp(0.3 * rng.standard_normal(sparsity.shape))
        sparsity = _metropolis(sparsity, proposed, partial(_sparsity_density, own), rng)
        shape = rng.standard_gamma(sparsity + own) + 1e-30
        added = shape / shape.sum(axis=1, keepdims=True) * rng.standard_gamma(own.sum(axis=1, keepdims=True) + 1)
        if sweep >= _SWEEPS // 2 and sweep % _THINNING == 0:
            kept.append((ratio * background, added))
    backgrounds, additions = np.concatenate(kept, axis=1)
    return backgrounds, additions


def _metropolis(
    now: np.ndarray, proposed: np.ndarray, log_density: Callable[[np.ndarray], np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    return np.where(log_density(proposed) - log_density(now) > -rng.standard_exponential(now.shape), proposed, now)


def _sparsity_density(own: np.ndarray, sparsity: np.ndarray) -> np.ndarray:
    """Of its logarithm, given the treatment's own counts: a Dirichlet-multinomial times the prior."""
    whole = own.shape[1] * sparsity
    by_channel = (gammaln(sparsity + own) - gammaln(sparsity)).sum(axis=1, keepdims=True)
    by_total = gammaln(whole + own.sum(axis=1, keepdims=True)) - gammaln(whole)
    return by_channel - by_total - np.square(np.log(sparsity) + 1) / 2

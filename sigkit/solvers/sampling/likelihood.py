"""The likelihoods that the sampled models share: counts ~ weights * (signatures @ activities)."""

import numpy as np
from scipy.special import gammaln

CAUCHY_SCALE = 2.5  # of sigfit's priors on positive numbers


class Likelihood:
    """K x G Poisson counts, which may be fractional, under optional K x G opportunity weights."""

    def __init__(self, counts: np.ndarray, weights: np.ndarray | None) -> None:
        self.counts = np.ascontiguousarray(counts)
        self.weights = weights
        self.totals = counts.sum(axis=0)
        self._counts = self.counts.astype(np.float32)
        self._weights = np.float32(1) if weights is None else np.ascontiguousarray(weights, np.float32)

    def reach(self, signatures: np.ndarray) -> np.ndarray:
        """The mutations that a unit of activity gives: N x G, or N x 1 without weights."""
        if self.weights is None:
            return signatures.sum(axis=0)[:, None]
        return signatures.T @ (self._weights if signatures.dtype == np.float32 else self.weights)

    def expected(self, signatures: np.ndarray, activities: np.ndarray) -> np.ndarray:
        """Each sample's expected total."""
        return (self.reach(signatures) * activities).sum(axis=0)

    def normaliser(self, signatures: np.ndarray, activities: np.ndarray) -> np.ndarray:
        """For each sample, what `log_rates` exceeds the log-likelihood by, up to a constant."""
        return self.expected(signatures, activities)

    def log_rates(self, signatures: np.ndarray, activities: np.ndarray) -> np.ndarray:
        """For each sample, ``counts @ log(rates)``."""
        return np.einsum("kg,kg->g", self.counts, np.log(signatures @ activities))

    def residuals(self, signatures: np.ndarray, activities: np.ndarray, factor: np.ndarray | None = None) -> np.ndarray:
        """The K x G gradient, by the rates, of ``log_rates - factor * normaliser``; in float32."""
        cells = signatures @ activities
        np.divide(self._counts, cells, out=cells)
        cells -= self._weights if factor is None else self._weights * factor
        return cells

    def information(self, signatures: np.ndarray, activities: np.ndarray) -> np.ndarray:
        """The K x G curvature by the rates: observed or expected, whichever is larger."""
        rates = signatures @ activities
        return np.maximum(self.counts / rates, self._weights) / rates


class NegativeBinomial(Likelihood):
    """Counts with mean m and variance m + m^2 / size. Each channel has a size, under a half-Cauchy prior."""

    def __init__(self, counts: np.ndarray, weights: np.ndarray | None) -> None:
        super().__init__(counts, weights)
        self.sizes = np.full((len(counts), 1), 20, np.float32)

    def normaliser(self, signatures: np.ndarray, activities: np.ndarray) -> np.ndarray:
        means = self._weights * (signatures @ activities)
        return ((self.counts + self.sizes) * np.log1p(means / self.sizes)).sum(axis=0)

    def residuals(self, signatures: np.ndarray, activities: np.ndarray, factor: np.ndarray | None = None) -> np.ndarray:
        rates = signatures @ activities
        return (self._counts / rates - self._weights) / (1 + self._weights * rates / self.sizes)

    def information(self, signatures: np.ndarray, activities: np.ndarray) -> np.ndarray:
        means = self._weights * (signatures @ activities)
        return super().information(signatures, activities) / (1 + means / self.sizes)

    def redraw_sizes(self, signatures: np.ndarray, activities: np.ndarray, rng: np.random.Generator) -> None:
        """A Metropolis step on each log size. Steps vary in length, to suit a cohort of one sample or of thousands."""
        means = self._weights * (signatures @ activities)

        def log_density(sizes: np.ndarray) -> np.ndarray:
            cells = gammaln(self.counts + sizes) - gammaln(sizes) - self.counts * np.log(sizes)
            cells -= (self.counts + sizes) * np.log1p(means / sizes)
            return cells.sum(axis=1, keepdims=True) + np.log(sizes) - np.log1p(np.square(sizes / CAUCHY_SCALE))

        sizes = self.sizes.astype(float)
        lengths = 3 * len(self.totals) ** -rng.uniform(0.1, 0.5, sizes.shape)
        proposed = sizes * np.exp(lengths * rng.standard_normal(sizes.shape))
        taken = log_density(proposed) - log_density(sizes) > -rng.standard_exponential(sizes.shape)
        self.sizes = np.where(taken, proposed, sizes).astype(np.float32)

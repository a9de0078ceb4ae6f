"""The Poisson likelihood that the sampled models share: counts ~ weights * (signatures @ activities)."""

import numpy as np


class Likelihood:
    """K x G counts, which may be fractional, under optional K x G opportunity weights."""

    def __init__(self, counts: np.ndarray, weights: np.ndarray | None) -> None:
        self.counts, self.weights, self.totals = np.ascontiguousarray(counts), weights, counts.sum(axis=0)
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

    def log_rates(self, signatures: np.ndarray, activities: np.ndarray) -> np.ndarray:
        """For each sample, ``counts @ log(rates)``. Less `expected`, it is the log-likelihood up to a constant."""
        return np.einsum("kg,kg->g", self.counts, np.log(signatures @ activities))

    def residuals(self, signatures: np.ndarray, activities: np.ndarray, factor: np.ndarray | None = None) -> np.ndarray:
        """The K x G gradient, by the rates, of ``log_rates - factor * expected``; in float32."""
        cells = signatures @ activities
        np.divide(self._counts, cells, out=cells)
        cells -= self._weights if factor is None else self._weights * factor
        return cells

    def information(self, signatures: np.ndarray, activities: np.ndarray) -> np.ndarray:
        """The K x G curvature by the rates: observed or expected, whichever is larger."""
        rates = signatures @ activities
        return np.maximum(self.counts / rates, self._weights) / rates

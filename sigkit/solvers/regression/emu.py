"""EMu's Poisson model (Fischer et al. 2013): counts ~ weights * (signatures @ activities).

Its prior is N pseudo-mutations a sample, shared out as a guide's activities would share them.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, xlogy

from sigkit.solvers.regression.poisson_newton import log_determinants, objective, poisson_optimum, standard_errors

_FLOOR = 1e-12


class Model(NamedTuple):
    """The data, with samples as rows."""

    counts: np.ndarray  # G x K
    weights: np.ndarray  # G x K

    @classmethod
    def of(cls, counts: np.ndarray, weights: np.ndarray | None) -> "Model":
        """From K x G arrays."""
        weights = np.ones(counts.shape) if weights is None else weights
        return cls(np.ascontiguousarray(counts.T), np.ascontiguousarray(weights.T))

    def activities(
        self,
        signatures: np.ndarray,
        start: np.ndarray | None = None,
        guide: np.ndarray | float = 1.0,
        tolerance: float = 1e-8,
    ) -> np.ndarray:
        """The E-step: G x N activities for K x N signatures."""
        signatures = np.maximum(signatures, _FLOOR)
        reach, pseudo = self._pseudo_counts(signatures, guide)
        if start is None:
            start = self._rough_activities(signatures, reach, pseudo, steps=20)
        return poisson_optimum(signatures, self.counts, reach, pseudo, start, tolerance)

    def likeliest_activities(self, signatures: np.ndarray) -> np.ndarray:
        """G x N maximum-likelihood activities. A trace of the pseudo-counts keeps them positive on the way."""
        signatures = np.maximum(signatures, _FLOOR)
        reach, pseudo = self._pseudo_counts(signatures, 1.0)
        start = self._rough_activities(signatures, reach, 1e-4 * pseudo, steps=300)
        activities = poisson_optimum(signatures, self.counts, reach, 1e-9 * pseudo, start, 1e-7)
        return np.where(activities * reach > 1e-5 * self.counts.sum(axis=1, keepdims=True).clip(max=1), activities, 0)

    def spectra(self, signatures: np.ndarray, activities: np.ndarray, tolerance: float) -> np.ndarray:
        """The M-step: K x N signatures, not yet normalised."""
        rates = self.weights.T @ activities + _FLOOR
        pseudo = self._channel_pseudo_counts(signatures)
        return np.maximum(poisson_optimum(activities, self.counts.T, rates, pseudo, signatures, tolerance), _FLOOR)

    def signature_errors(self, signatures: np.ndarray, activities: np.ndarray) -> np.ndarray:
        """K x N standard errors, from the curvature of the M-step's objective."""
        return standard_errors(activities, self.counts.T, self._channel_pseudo_counts(signatures), signatures)

    def constant(self) -> float:
        """The part of the log-likelihood that `evidence` leaves out, as no parameter changes it."""
        return float((xlogy(self.counts, self.weights) - gammaln(self.counts + 1)).sum())

    def evidence(self, signatures: np.ndarray, activities: np.ndarray) -> float:
        """The log-likelihood less its `constant`, with activities integrated out by Laplace's approximation."""
        reach, pseudo = self._pseudo_counts(signatures, 1.0)
        by_channel = self._channel_pseudo_counts(signatures)
        by_weight = xlogy(self.weights, self.weights) @ signatures.sum(axis=1) / reach.sum(axis=1)
        prior = (by_channel * np.log(signatures)).sum() + signatures.shape[1] * by_weight.sum()
        misfit = objective(signatures, self.counts, reach, pseudo, activities).sum()
        curvature = log_determinants(signatures, self.counts, pseudo, activities).sum()
        return float(activities.size / 2 * np.log(2 * np.pi) - misfit + prior - curvature / 2)

    def assigned(self, signatures: np.ndarray, activities: np.ndarray) -> np.ndarray:
        """N x G exposures in mutations, which add up to each sample's total."""
        expected = activities * (self.weights @ signatures)
        return expected.T * (self.counts.sum(axis=1) / np.maximum(expected.sum(axis=1), _FLOOR))

    def _rough_activities(
        self, signatures: np.ndarray, reach: np.ndarray, pseudo: np.ndarray, steps: int
    ) -> np.ndarray:
        """Multiplicative steps, which are far cheaper than Newton's, and as good from afar."""
        activities = pseudo / reach * (1 + self.counts.sum(axis=1, keepdims=True) / signatures.shape[1])
        for _ in range(steps):
            activities = (activities * ((self.counts / (activities @ signatures.T)) @ signatures) + pseudo) / reach
        return activities

    def _pseudo_counts(self, signatures: np.ndarray, guide: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        reach = self.weights @ signatures + _FLOOR
        shares = np.maximum(guide * reach, _FLOOR)
        return reach, np.maximum(signatures.shape[1] * shares / shares.sum(axis=1, keepdims=True), 1e-9)

    def _channel_pseudo_counts(self, signatures: np.ndarray) -> np.ndarray:
        each = signatures.shape[1] / (self.weights @ signatures.sum(axis=1))
        return signatures * (each @ self.weights)[:, None] + _FLOOR

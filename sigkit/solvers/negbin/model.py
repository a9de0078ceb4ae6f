"""Signatures fitted by accelerated EM, with the shares integrated out."""

import copy
from typing import Self

import numpy as np

from sigkit.solvers.jit import kernel
from sigkit.solvers.negbin.noise import Cells
from sigkit.solvers.negbin.shares import MEAN, PRESENCE, SHARE, SUPPORT, propagate
from sigkit.solvers.negbin.triangles import entry, pairs, products

SPARSITY = 2.0  # strength of the prior that pulls a signature's undetermined channels to zero
FARTHEST = 2.0  # the likelihood is expanded where a sample's shares sum to within this factor of 1
MOMENTUM = 0.85
CHECK_EVERY = 8  # steps between looks at the evidence
TOLERANCE = 0.1  # nats a step


@kernel
def descend(hessian: np.ndarray, slope: np.ndarray, start: np.ndarray, fixed: int, information: np.ndarray) -> None:
    """Improve `start` (signatures x channels) in place: a non-negative quadratic problem for each channel."""
    rank, channels = start.shape
    change, ridge = np.empty(channels), np.empty((rank, channels))
    for n in range(rank):
        for k in range(channels):
            change[k] = 0.0
        for other in range(rank):
            at = entry(n, other)
            for k in range(channels):
                change[k] += hessian[at, k] * start[other, k]
        for k in range(channels):
            slope[n, k] -= change[k]
            information[n, k] = own = hessian[entry(n, n), k] + 1e-12
            owed_to_others = min(max(1.0 - own * start[n, k] / (change[k] + 1e-12), 0.0), 1.0)
            ridge[n, k] = SPARSITY * owed_to_others * own / (1.0 + own * start[n, k] ** 2)
    for _ in range(6):
        for n in range(fixed, rank):
            for k in range(channels):
                value = max((information[n, k] * start[n, k] + slope[n, k]) / (information[n, k] + ridge[n, k]), 1e-9)
                change[k] = value - start[n, k]
                start[n, k] = value
            for other in range(fixed, rank):
                at = entry(n, other)
                for k in range(channels):
                    slope[other, k] -= hessian[at, k] * change[k]


class Model:
    """Signatures (rows, of which the first `fixed` never change), their prior and each sample's posterior.

    After `fit`, `evidence` is the log marginal likelihood and `accuracy` the posterior mean of the log
    likelihood, both less the `cost` of describing each signature. They compare models on the same `cells`.
    """

    def __init__(self, cells: Cells, signatures: np.ndarray, fixed: int) -> None:
        rank, samples = len(signatures), cells.counts.shape[1]
        self.cells, self.fixed = cells, fixed
        self.signatures = np.array(signatures, dtype=float, order="C")
        self.prevalence, self.rate = np.full(rank, 0.5), np.full(rank, 3.0)
        self.site_precision, self.site_shift = np.full((rank, samples), 10.0), np.zeros((rank, samples))
        self.marginals = np.full((4, rank, samples), 1 / rank, dtype=np.float32)
        self.cost, self.information = np.zeros(rank), np.zeros_like(self.signatures)
        self.evidence = self.accuracy = -np.inf

    @classmethod
    def holding(cls, cells: Cells, signatures: np.ndarray) -> Self:
        """The model in which every signature is fixed."""
        return cls(cells, signatures, len(signatures)).infer(4).settle(4).settle(16)

    @property
    def rank(self) -> int:
        return len(self.signatures)

    @property
    def shares(self) -> np.ndarray:
        """Posterior mean shares, signatures x samples."""
        return self.marginals[SHARE]

    @property
    def presence(self) -> np.ndarray:
        """Posterior probability that each share is above zero."""
        return self.marginals[PRESENCE]

    @property
    def support(self) -> np.ndarray:
        """Log Bayes factor of each sample for having each signature on offer."""
        return self.marginals[SUPPORT]

    @property
    def expected(self) -> np.ndarray:
        """Fitted fractions, channels x samples."""
        return self.signatures.T.astype(np.float32) @ self.shares

    def select(self, rows: np.ndarray) -> Self:
        """An independent copy that has only these signatures, still to be fitted."""
        other = copy.copy(self)
        other.signatures, other.prevalence, other.rate = self.signatures[rows], self.prevalence[rows], self.rate[rows]
        other.site_precision, other.site_shift = self.site_precision[rows], self.site_shift[rows]
        other.marginals = self.marginals.take(rows, axis=1)
        return other

    def freed(self, fixed: int) -> Self:
        """A copy in which only the first `fixed` signatures are held."""
        other = self.select(np.arange(self.rank))
        other.fixed = fixed
        return other

    def without(self, row: int) -> Self:
        return self.select(np.delete(np.arange(self.rank), row))

    def plus(self, signature: np.ndarray, shares: np.ndarray) -> Self:
        """A copy with one more signature, offered first to the samples whose guessed `shares` are positive."""
        other, carriers = self.select(np.append(np.arange(self.rank), 0)), np.count_nonzero(shares)
        other.signatures[-1], other.marginals[:, -1] = signature, 0
        other.prevalence[-1] = (carriers + 0.5) / (len(shares) + 1)
        other.rate[-1] = 1 / max(shares.sum() / max(carriers, 1), 0.01)
        other.site_precision[-1], other.site_shift[-1] = np.where(shares > 0, 1, 1e4), 0
        return other

    def infer(self, passes: int = 1) -> Self:
        """Update the shares and their prior, holding the signatures."""
        signatures = self.signatures.astype(np.float32)
        outer = products(signatures)
        for _ in range(passes):
            shares = np.maximum(self.marginals[MEAN], 1e-12)
            totals = shares.sum(axis=0)
            shares *= np.clip(totals, 1 / FARTHEST, FARTHEST) / totals
            self._curvature, self._slope = self.cells.quadratic(signatures.T @ shares)
            self._moments, linear = outer @ self._curvature, signatures @ self._slope
            sites, prior = (self.site_precision, self.site_shift), (self.prevalence, self.rate)
            self._penalty, self._freedom = propagate(self._moments, linear, *sites, *prior, self.marginals)
            carriers = self.presence.sum(axis=1, dtype=float)
            self.prevalence = (carriers + 0.5) / (linear.shape[1] + 1)
            self.rate = np.maximum((carriers + 1) / (self.shares.sum(axis=1) + 0.2), 1)
        return self

    def fit(self, steps: int) -> Self:
        """Take EM steps until the evidence stops rising, or `steps` at most."""
        previous, last, streak = self.signatures, -np.inf, 0
        for step in range(1, steps + 1):
            improved = self.infer()._maximised()
            if step == steps or step % CHECK_EVERY == 0:
                self._score()
                if step == steps or abs(self.evidence - last) < TOLERANCE * CHECK_EVERY:
                    break
                streak, last = streak if self.evidence > last else 0, self.evidence
            ahead = np.maximum(improved + min(streak / (streak + 3), MOMENTUM) * (improved - previous), improved / 2)
            self.signatures, previous, streak = ahead / ahead.sum(axis=1, keepdims=True), improved, streak + 1
        return self

    def update_noise(self) -> Self:
        """Re-estimate the dispersion from the residuals. Scores are stale until the next `fit`."""
        signatures, (first, second) = self.signatures.astype(np.float32), pairs(self.rank)
        covariance = self._moments - products(self.marginals[MEAN])
        covariance[first != second] *= 2
        uncertainty = (self.signatures**2 / (1 + self.signatures**2 * self.information)).astype(np.float32)
        variance = products(signatures).T @ covariance + uncertainty[self.fixed :].T @ self.shares[self.fixed :] ** 2
        leverage = np.maximum(variance, 0) * self._curvature
        self.cells = self.cells.reestimated(signatures, self.shares, leverage)
        return self

    def settle(self, steps: int) -> Self:
        """Fit both the noise and the signatures."""
        return self.fit(4).update_noise().fit(steps)

    def _maximised(self) -> np.ndarray:
        improved, self.information = self.signatures.copy(), np.empty_like(self.signatures)
        slope = (self.marginals[MEAN] @ self._slope.T).astype(float)
        descend(self._moments @ self._curvature.T, slope, improved, self.fixed, self.information)
        return improved / improved.sum(axis=1, keepdims=True)

    def _score(self) -> None:
        # A channel costs the log of how sharply it is determined, plus the half nat that fitting noise would gain.
        self.cost = (np.log1p(self.signatures**2 * self.information).sum(axis=1) + self.cells.channels_in_use) / 2
        self.cost[: self.fixed] = 0
        fit = -self.cells.misfit(self.expected) - float(self.cost.sum())
        self.evidence, self.accuracy = fit + self._penalty, fit - self._freedom / 2

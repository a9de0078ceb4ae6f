"""Signatures fitted by accelerated EM, with the shares integrated out."""

import copy
from typing import Self

import numpy as np

from sigkit.solvers.jit import kernel
from sigkit.solvers.negbin.noise import Cells
from sigkit.solvers.negbin.shares import MEAN, PRESENCE, SHARE, SITE_PRECISION, SUPPORT, pair, propagate

SPARSITY = 2.0  # strength of the prior that pulls a signature's undetermined channels to zero
MOMENTUM = 0.85
SCREEN_EVERY = 5  # passes between looks at the signatures that a sample seems not to have
CHECK_EVERY = 8  # steps between looks at the evidence
TOLERANCE = 1.0, 0.002  # the change between looks at which a fit ends: nats, or nats a sample if that is more
_NOT_WANTED = np.empty((0, 0), np.float32)


@kernel
def descend(hessian: np.ndarray, slope: np.ndarray, start: np.ndarray, fixed: int, information: np.ndarray) -> None:
    """Improve `start` (signatures x channels) in place: a non-negative quadratic problem for each channel."""
    rank, channels = start.shape
    change, ridge = np.empty(channels), np.empty((rank, channels))
    for n in range(rank):
        for k in range(channels):
            change[k] = 0.0
        for other in range(rank):
            at = pair(n, other)
            for k in range(channels):
                change[k] += hessian[at, k] * start[other, k]
        for k in range(channels):
            slope[n, k] -= change[k]
            information[n, k] = own = hessian[pair(n, n), k] + 1e-12
            owed_to_others = min(max(1.0 - own * start[n, k] / (change[k] + 1e-12), 0.0), 1.0)
            ridge[n, k] = SPARSITY * owed_to_others * own / (1.0 + own * start[n, k] ** 2)
    for _ in range(6):
        for n in range(fixed, rank):
            for k in range(channels):
                value = max((information[n, k] * start[n, k] + slope[n, k]) / (information[n, k] + ridge[n, k]), 1e-9)
                change[k] = value - start[n, k]
                start[n, k] = value
            for other in range(fixed, rank):
                at = pair(n, other)
                for k in range(channels):
                    slope[other, k] -= hessian[at, k] * change[k]


class Model:
    """Signatures (rows, of which the first `fixed` never change), their prior and each sample's posterior.

    After `fit`, `evidence` is the log marginal likelihood and `accuracy` the posterior mean of the log
    likelihood, both less the `cost` of describing each signature. They compare models on the same `cells`.
    """

    def __init__(self, cells: Cells, signatures: np.ndarray, fixed: int) -> None:
        rank = len(signatures)
        self.cells, self.fixed = cells, fixed
        self.signatures = np.array(signatures, dtype=float, order="C")
        self.prior = np.array([np.full(rank, 0.5), np.full(rank, 3.0)])  # prevalences above the slabs' rates
        self.states = np.zeros((len(cells.observed), rank, 6), np.float32)
        self.states[..., [MEAN, PRESENCE, SITE_PRECISION]] = 1 / rank, 1, 10
        self.cost, self.information = np.zeros(rank), np.zeros_like(self.signatures)
        self.evidence = self.accuracy = -np.inf
        self._passes = 0

    @classmethod
    def holding(cls, cells: Cells, signatures: np.ndarray) -> Self:
        """The model in which every signature is fixed."""
        return cls(cells, signatures, len(signatures)).infer(4).settle(4).settle(16)

    @property
    def rank(self) -> int:
        return len(self.signatures)

    @property
    def shares(self) -> np.ndarray:
        """Posterior mean shares, samples x signatures."""
        return np.maximum(self.states[..., MEAN], 0)

    @property
    def presence(self) -> np.ndarray:
        """Posterior probability that each share is above zero."""
        return self.states[..., PRESENCE]

    @property
    def support(self) -> np.ndarray:
        """Log Bayes factor of each sample for having each signature on offer."""
        return self.states[..., SUPPORT]

    @property
    def expected(self) -> np.ndarray:
        """Fitted fractions, samples x channels."""
        return self.shares @ self.signatures.astype(np.float32)

    def select(self, rows: np.ndarray) -> Self:
        """An independent copy that has only these signatures, still to be fitted."""
        other = copy.copy(self)
        other.signatures, other.prior = self.signatures[rows], self.prior.take(rows, axis=1)
        other.states, other._passes = self.states.take(rows, axis=1), 0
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
        other.signatures[-1], other.states[:, -1] = signature, 0
        other.prior[:, -1] = (carriers + 0.5) / (len(shares) + 1), 1 / max(shares.sum() / max(carriers, 1), 0.01)
        other.states[:, -1, PRESENCE] = other.states[:, -1, SITE_PRECISION] = shares > 0
        return other

    def infer(self, passes: int = 1, leverage: np.ndarray = _NOT_WANTED) -> Self:
        """Update the shares and their prior, holding the signatures."""
        signatures, (rank, channels) = self.signatures.astype(np.float32), self.signatures.shape
        for _ in range(passes):
            self._hessian = np.zeros((rank * (rank + 1) // 2, channels), np.float32)
            self._slope = np.zeros((rank, channels), np.float32)
            screen, self._passes = self._passes % SCREEN_EVERY == 0 or self._passes == 1, self._passes + 1
            self._penalty, self._freedom = propagate(
                self.cells.planes, signatures, self.prior, self.states, screen, self._hessian, self._slope, leverage
            )
            totals = self.states.sum(axis=0)
            self.prior[0] = np.minimum(totals[:, PRESENCE] + 0.5, len(self.states) + 0.5) / (len(self.states) + 1)
            self.prior[1] = np.maximum((totals[:, PRESENCE] + 1) / (totals[:, SHARE] + 0.2), 1)
        return self

    def fit(self, steps: int) -> Self:
        """Take EM steps until the evidence stops rising, or `steps` at most."""
        tolerance = max(TOLERANCE[0], TOLERANCE[1] * len(self.states))
        previous, last, streak = self.signatures, -np.inf, 0
        for step in range(1, steps + 1):
            improved = self.infer()._maximised()
            if step == steps or step % CHECK_EVERY == 0:
                self._score()
                if step == steps or abs(self.evidence - last) < tolerance:
                    break
                streak, last = streak if self.evidence > last else 0, self.evidence
            ahead = np.maximum(improved + min(streak / (streak + 3), MOMENTUM) * (improved - previous), improved / 2)
            self.signatures, previous, streak = ahead / ahead.sum(axis=1, keepdims=True), improved, streak + 1
        return self

    def update_noise(self) -> Self:
        """Re-estimate the dispersion from the residuals. Scores are stale until the next `fit`."""
        leverage = np.zeros_like(self.cells.observed)
        shares = self.infer(1, leverage).shares
        uncertainty = (self.signatures**2 / (1 + self.signatures**2 * self.information)).astype(np.float32)
        leverage += shares[:, self.fixed :] ** 2 @ uncertainty[self.fixed :] * self.cells.weights(self.expected)
        self.cells = self.cells.reestimated(self.signatures.astype(np.float32), shares, leverage)
        return self

    def settle(self, steps: int) -> Self:
        """Fit both the noise and the signatures."""
        return self.fit(3).update_noise().fit(steps)

    def _maximised(self) -> np.ndarray:
        improved, self.information = self.signatures.copy(), np.empty_like(self.signatures)
        descend(self._hessian, self._slope.astype(float), improved, self.fixed, self.information)
        return improved / improved.sum(axis=1, keepdims=True)

    def _score(self) -> None:
        # A channel costs the log of how sharply it is determined, plus the half nat that fitting noise would gain.
        self.cost = (np.log1p(self.signatures**2 * self.information).sum(axis=1) + self.cells.channels_in_use) / 2
        self.cost[: self.fixed] = 0
        fit = -self.cells.misfit(self.expected) - float(self.cost.sum())
        self.evidence, self.accuracy = fit + self._penalty, fit - self._freedom / 2

"""Signatures fitted by accelerated EM, with the shares integrated out."""

import copy
from typing import Self

import numpy as np

from sigkit.solvers.jit import kernel
from sigkit.solvers.model import constants
from sigkit.solvers.model.levels import CENTRES, LEVELS, exponential, spike_and_slab
from sigkit.solvers.model.likelihood import deviance
from sigkit.solvers.model.noise import Noise, Spectra
from sigkit.solvers.model.posterior import Posterior
from sigkit.solvers.model.propagation import pair
from sigkit.solvers.model.state import ABSENT, SITE_PRECISION, SUPPORT
from sigkit.solvers.similarity import flatness

_SCREEN_EVERY = 5  # passes between looks at the signatures that a sample seems not to have
_CHECK_EVERY = 8  # steps between looks at the evidence
_MOMENTUM = 0.85
_LEAST_WEIGHT = 1e-12  # so that no level of a prior underflows to impossible
_MOST_DISPERSION = 0.25  # beyond this, noise would hide the signatures that cause it


@kernel
def descend(
    hessian: np.ndarray, slope: np.ndarray, start: np.ndarray, fixed: int, information: np.ndarray, sparsity: np.ndarray
) -> None:
    """Improve `start` (signatures x channels) in place: a non-negative quadratic problem for each channel.

    A ridge pulls a channel to zero as far as it is undetermined, and other signatures could explain its counts.
    """
    rank, channels = start.shape
    change = np.empty(channels)
    ridge = np.empty((rank, channels))
    for n in range(fixed, rank):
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
            ridge[n, k] = sparsity[n] * owed_to_others * own / (1.0 + own * start[n, k] ** 2)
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


def _prior(prevalence: np.ndarray | float, slab: np.ndarray) -> np.ndarray:
    return (spike_and_slab(prevalence, slab) + _LEAST_WEIGHT).astype(np.float32)


class Factorisation:
    """Signatures (rows, of which the first `fixed` never change), and the posterior of each sample's shares.

    After `fit`, `evidence` is the log marginal likelihood and `accuracy` the posterior mean of the log
    likelihood, both less the `cost` of describing each signature. They compare models under the same noise.

    Parameters
    ----------
    spectra : Spectra
    signatures : (signatures, channels)
    fixed : int
    tolerance : float
        Scales the least noise that is allowed for.
    has_background : bool
        Whether the fixed signatures cover what all samples share, so that a free one needs none of that.
    held_priors : (fixed, levels), optional
        Priors of the fixed signatures' shares that are not learned again, so that a mix of them gains nothing.
    """

    def __init__(
        self,
        spectra: Spectra,
        signatures: np.ndarray,
        fixed: int,
        tolerance: float = 1.0,
        has_background: bool = False,
        held_priors: np.ndarray | None = None,
    ) -> None:
        self.signatures = np.array(signatures, dtype=float, order="C")
        self.fixed = fixed
        self.posterior = Posterior(spectra, signatures, spike_and_slab(np.full(len(signatures), 0.5)))
        self._learned = slice(0 if held_priors is None else fixed, None)
        if held_priors is not None:
            self.posterior.priors[0, :fixed] = held_priors + _LEAST_WEIGHT
        self._rare = np.inf if has_background else constants.RARE
        self._parsimony = 1.0 if has_background and held_priors is None else constants.PARSIMONY
        # Variation that a tissue shares does not average out, so a large cohort must show more.
        self.caution = np.clip(np.sqrt(len(spectra.unit) / constants.LARGE_COHORT), 1, 4)
        self.tolerance = tolerance
        self.noise = self.measured_noise = Noise()
        self.channels_in_use = float(np.minimum((spectra.observed / spectra.unit).sum(axis=0), 1).sum())
        self.cost = np.zeros(self.rank)
        self.information = np.zeros_like(self.signatures)
        self.evidence = self.accuracy = -np.inf
        self._passes = 0

    @classmethod
    def holding(cls, spectra: Spectra, signatures: np.ndarray, tolerance: float = 1.0) -> Self:
        """The model in which every signature is fixed."""
        return cls(spectra, signatures, len(signatures), tolerance).infer(4).settle(4).settle(16)

    @property
    def rank(self) -> int:
        return len(self.signatures)

    @property
    def shares(self) -> np.ndarray:
        """Posterior mean shares, samples x signatures."""
        return self.posterior.shares

    @property
    def presence(self) -> np.ndarray:
        """Posterior probability that each share is above zero."""
        return 1 - self.posterior.states[..., ABSENT]

    @property
    def support(self) -> np.ndarray:
        """Log Bayes factor of each sample for having each signature on offer."""
        return self.posterior.states[..., SUPPORT]

    @property
    def expected(self) -> np.ndarray:
        """Fitted fractions, samples x channels."""
        return self.shares @ self.signatures.astype(np.float32)

    def select(self, rows: np.ndarray) -> Self:
        """An independent copy that has only these signatures, still to be fitted."""
        other = copy.copy(self)
        other.posterior = copy.copy(self.posterior)
        other.signatures = self.signatures[rows]
        other.posterior.priors = self.posterior.priors.take(rows, axis=1)
        other.posterior.states = self.posterior.states.take(rows, axis=1)
        other._passes = 0
        return other

    def freed(self, fixed: int) -> Self:
        """A copy in which only the first `fixed` signatures are held."""
        other = self.select(np.arange(self.rank))
        other.fixed = fixed
        return other

    def overstretched(self) -> Self:
        """A copy for more signatures than the counts can determine, in which every one is pulled as a rare one is."""
        other = self.freed(self.fixed)
        other._rare = np.inf
        return other

    def without(self, row: int) -> Self:
        return self.select(np.delete(np.arange(self.rank), row))

    def plus(self, signature: np.ndarray, shares: np.ndarray) -> Self:
        """A copy with one more signature, offered first to the samples whose guessed `shares` are positive."""
        other = self.select(np.append(np.arange(self.rank), 0))
        carriers = np.count_nonzero(shares)
        other.signatures[-1] = signature
        slab = exponential(max(shares.sum() / max(carriers, 1), 0.01))
        other.posterior.priors[0, -1] = _prior((carriers + 0.5) / (len(shares) + 1), slab)
        new = other.posterior.states[:, -1]
        new[:] = 0
        new[:, ABSENT] = shares <= 0
        new[:, SITE_PRECISION] = shares > 0
        return other

    def infer(self, passes: int = 1, leverages: bool = False) -> Self:
        """Update the shares and their prior, holding the signatures."""
        posterior = self.posterior
        rank, channels = self.signatures.shape
        posterior.signatures = self.signatures.astype(np.float32)
        parsimony = np.where(flatness(self.signatures) > constants.BROAD, self._parsimony, 1)
        for _ in range(passes):
            self._hessian = np.zeros((rank * (rank + 1) // 2, channels), np.float32)
            self._slope = np.zeros((rank, channels), np.float32)
            screen = self._passes % _SCREEN_EVERY == 0 or self._passes == 1
            self._passes += 1
            self._penalty, self._freedom = posterior.propagate(
                screen=screen, leverages=leverages, hessian=self._hessian, slope=self._slope
            )
            counts = posterior.states.sum(axis=0)[:, :LEVELS].astype(float)
            carriers = counts[:, 1:].sum(axis=1)
            prevalence = parsimony * (carriers + 0.5) / (len(posterior.states) + 1)
            slab = exponential((counts @ CENTRES + 0.2) / (carriers + 1))
            posterior.priors[0, self._learned] = _prior(prevalence, slab)[self._learned]
        return self

    def fit(self, steps: int, least_gain: float = 1.0) -> Self:
        """Take EM steps, `steps` at most, until the evidence gains less than `least_gain` nats in 500 samples."""
        tolerance = least_gain * max(1.0, len(self.posterior.states) / 500)
        previous = self.signatures
        last = -np.inf
        streak = 0
        for step in range(1, steps + 1):
            improved = self.infer()._maximised()
            if step == steps or step % _CHECK_EVERY == 0:
                self._score()
                if step == steps or abs(self.evidence - last) < tolerance:
                    break
                if self.evidence <= last:
                    streak = 0
                last = self.evidence
            momentum = min(streak / (streak + 3), _MOMENTUM)  # Nesterov's schedule
            ahead = np.maximum(improved + momentum * (improved - previous), improved / 2)
            self.signatures = ahead / ahead.sum(axis=1, keepdims=True)
            previous = improved
            streak += 1
        return self

    def update_noise(self) -> Self:
        """Re-estimate the noise from the residuals. Scores are stale until the next `fit`."""
        posterior = self.infer(1, leverages=True).posterior
        squares = self.signatures[self.fixed :] ** 2
        uncertainty = (squares / (1 + squares * self.information[self.fixed :])).astype(np.float32)
        posterior.leverages += self.shares[:, self.fixed :] ** 2 @ uncertainty * posterior.weights(self.expected)
        fit = posterior.residuals()
        self.measured_noise = measured = fit.by_shape(self.noise)
        self.noise = Noise(
            float(np.clip(measured.dispersion, self.tolerance * constants.TOLERATED_DISPERSION, _MOST_DISPERSION)),
            float(np.clip(measured.misfit, self.tolerance * constants.TOLERATED_MISFIT, Noise().misfit)),
        )
        posterior.set_noise(np.full_like(posterior.misfits, self.noise.misfit), self.noise.dispersion, fit)
        return self

    def settle(self, steps: int) -> Self:
        """Fit both the noise and the signatures."""
        return self.fit(3).update_noise().fit(steps)

    def sharpened(self) -> Self:
        """A last fit, in which signatures that are not quite so rare are pulled too."""
        self._rare *= 2
        return self.fit(48, least_gain=0)

    def _maximised(self) -> np.ndarray:
        """The signatures that best suit the present shares, with the background taken out of the rare ones.

        No sample shows a rare one without the background, so the counts cannot say how much of that it holds. A common
        one is left as the samples richest in it show it: pushed further out, it would be needed in every sample.
        """
        improved = self.signatures.copy()
        self.information = np.zeros_like(self.signatures)
        is_rare = (self.shares > 0.05).mean(axis=0) < self._rare
        sparsity = constants.SPARSITY * is_rare
        descend(self._hessian, self._slope.astype(float), improved, self.fixed, self.information, sparsity)
        return improved / improved.sum(axis=1, keepdims=True)

    def _score(self) -> None:
        # A channel costs the half nat that fitting noise would gain, and more the more sharply it is determined.
        sharpness = np.log1p(self.signatures**2 * self.information).sum(axis=1)
        self.cost = self.caution * (self.channels_in_use + constants.CHANNEL_COST * sharpness) / 2
        self.cost[: self.fixed] = 0
        fit = -deviance(self.posterior.cells, self.expected) - float(self.cost.sum())
        self.evidence = fit + self._penalty
        self.accuracy = fit - self._freedom / 2

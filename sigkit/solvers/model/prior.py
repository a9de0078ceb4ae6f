"""The prior of a refit, which is a mixture over types of tumour, and how a cohort sharpens it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sigkit.progress import track
from sigkit.solvers.jit import kernel
from sigkit.solvers.model import constants
from sigkit.solvers.model.levels import LEVELS, smoothed
from sigkit.solvers.model.noise import Noise, Spectra
from sigkit.solvers.model.posterior import Posterior
from sigkit.solvers.model.state import ABSENT
from sigkit.solvers.similarity import cosine_matrix


@dataclass(frozen=True)
class Prior:
    """What to expect of a sample.

    Attributes
    ----------
    types : tuple of str
    levels : (types, signatures, levels)
        The distribution of each signature's share in each type of tumour.
    weights : (types,)
        The probability of each type.
    departures : (departures, channels)
    noise : Noise
    """

    types: tuple[str, ...]
    levels: np.ndarray
    weights: np.ndarray
    departures: np.ndarray
    noise: Noise = Noise()  # noqa: RUF009  (a tuple)

    @cached_property
    def _by_signature(self) -> np.ndarray:
        return np.ascontiguousarray(self.levels.transpose(1, 2, 0), np.float32)

    def start(self, spectra: Spectra, signatures: np.ndarray) -> Posterior:
        """A first, loose fit, under the prior of a tumour whose type is unknown."""
        posterior = Posterior(spectra, signatures, np.tensordot(self.weights, self.levels, 1), self.departures)
        posterior.priors = posterior.priors.repeat(len(spectra.unit), axis=0)
        posterior.refine()
        return posterior

    def refine(self, posterior: Posterior) -> np.ndarray:
        """Update each sample's type, and then its shares. Returns the probabilities of the types: samples x types."""
        memberships = _weigh_types(self._by_signature, self.weights, posterior.marginals, posterior.priors)
        posterior.refine()
        return memberships

    def infer(self, spectra: Spectra, signatures: np.ndarray, passes: int) -> Posterior:
        """Each sample's posterior, which depends on nothing but its own counts and this prior."""
        posterior = self.start(spectra, signatures)
        for _ in range(passes // 2 - 1):
            fit = posterior.residuals()
            posterior.set_noise(fit.own_misfits(self.noise, posterior.misfits), self.noise.dispersion, fit)
            self.refine(posterior)
        return posterior

    def learn(self, spectra: Spectra, signatures: np.ndarray) -> "Prior":
        """This prior after it has seen a cohort, by EM."""
        prior = self
        posterior = self.start(spectra, signatures)
        samples = len(spectra.unit)
        # Twins are counted together, or whichever led by chance would come to rule out the other.
        twins = cosine_matrix(signatures.T, signatures.T) >= constants.TWINS
        pooling = twins / twins.sum(axis=1, keepdims=True)
        # One sample teaches nothing but its own noise, which settles sooner.
        rounds = constants.ROUNDS if samples > 1 else constants.ROUNDS // 3
        for done in track(range(rounds), "Learning from the cohort"):
            memberships = prior.refine(posterior)
            marginals = posterior.resolved_levels()
            fit = posterior.residuals()
            common = (marginals[..., ABSENT] < 0.5).mean(axis=0) > 0.2
            noise = fit.cohort_noise(prior.noise, signatures[common])
            posterior.set_noise(fit.own_misfits(noise, posterior.misfits), noise.dispersion, fit)
            prior = replace(self, noise=noise)
            if samples == 1:
                continue
            design_effect = 1 + (samples - 1) * fit.correlation(noise)  # Kish's, as samples repeat a shared misfit
            prior = prior._counting(memberships, marginals, pooling, design_effect)
            if done > constants.ROUNDS // 3:  # by now, a signature that the samples share has been found
                own = constants.COHORT_DEPARTURE * fit.shared_departure(noise)
                posterior.departures = np.ascontiguousarray(np.vstack([self.departures, own]), np.float32)
                prior = replace(prior, departures=posterior.departures)
        return prior

    def _counting(
        self, memberships: np.ndarray, marginals: np.ndarray, pooling: np.ndarray, design_effect: float
    ) -> "Prior":
        """Add the cohort's counts of types and levels to this prior's own, as to a Dirichlet's."""
        types = memberships.sum(axis=0) * _of_others(memberships.T, np.ones((len(memberships), 1)))[:, 0]
        weights = constants.PRIOR_SAMPLES * self.weights + types
        counts = np.tensordot(memberships.T, marginals, 1).astype(float)
        counts[..., 1:] *= _of_others(memberships.T, 1 - marginals[..., ABSENT])[..., None]
        levels = constants.PRIOR_SAMPLES * self.levels + smoothed(pooling @ counts, constants.SMOOTHING) / design_effect
        return replace(self, levels=levels / levels.sum(axis=2, keepdims=True), weights=weights / weights.sum())


def _of_others(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """What is left of each sum in `left @ right` without a typical contributor: no sample vouches for itself."""
    left = left.astype(float)
    right = right.astype(float)
    return np.clip(1 - (left**2 @ right**2) / ((left @ right) ** 2 + 1e-60), 0, 1)


@kernel
def _weigh_types(levels: np.ndarray, weights: np.ndarray, marginals: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """Pass messages between a sample's type and its shares; `levels` is signatures x levels x types.

    A signature's new prior is the types' mixed by what all the other signatures say of them.
    """
    rank, _, types = levels.shape
    memberships = np.empty((len(priors), types), np.float32)
    support = np.empty((rank, types), np.float32)
    chances = np.empty(types)
    for g in range(len(priors)):
        for t in range(types):
            chances[t] = weights[t]
        for n in range(rank):
            for t in range(types):
                support[n, t] = 0
            for level in range(LEVELS):
                likelihood = max(marginals[g, n, level], np.float32(1e-20)) / priors[g, n, level]
                for t in range(types):
                    support[n, t] += likelihood * levels[n, level, t]
            total = 0.0
            for t in range(types):
                total += chances[t] * support[n, t]
            for t in range(types):
                chances[t] = max(chances[t] * support[n, t] / total, 1e-200)
        for t in range(types):
            memberships[g, t] = max(chances[t], 1e-15)
        for n in range(rank):
            mass = np.float32(0)
            for t in range(types):
                support[n, t] = memberships[g, t] / support[n, t]
                mass += support[n, t]
            for level in range(LEVELS):
                mixed = np.float32(0)
                for t in range(types):
                    mixed += support[n, t] * levels[n, level, t]
                priors[g, n, level] = mixed / mass
    return memberships

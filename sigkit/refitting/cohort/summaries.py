"""From a batch's posterior to what a fit reports. Every array has samples on its first axis."""

import numpy as np
from scipy.special import gammaln, ndtr, ndtri, xlogy

from sigkit.solvers.model import constants
from sigkit.solvers.model.posterior import Posterior, contributions
from sigkit.solvers.model.state import ABSENT, PRECISION, RIVAL, SHARE, SHIFT, SITE_PRECISION, SQUARE
from sigkit.solvers.similarity import flatness

_LIMIT_ERRORS = 3  # The usual limit of detection: three standard errors.
_UNSEEN_MUTATIONS = 3  # A Poisson count of zero allows a mean of 3, which a Gaussian bound overlooks.
_BEYOND_CHANCE = 3.5  # Standard deviations: one sample in 4,000.


class Summary:
    """Exposures and their uncertainty, in mutations, for `counts` seen through relative opportunities `weights`."""

    def __init__(self, posterior: Posterior, counts: np.ndarray, weights: np.ndarray | None, dispersion: float) -> None:
        self.posterior, self.counts, self.dispersion = posterior, counts, dispersion
        self.weights = np.ones(counts.shape) if weights is None else weights
        self.signatures = posterior.signatures + np.float32(1e-12)  # so that no count is impossible
        self.totals = counts.sum(axis=1, keepdims=True)
        self.presence = np.maximum(1 - posterior.marginals[..., ABSENT].astype(float), 0)
        self.mean = posterior.marginals[..., SHARE].astype(float)
        self.variance = np.maximum(posterior.marginals[..., SQUARE] - self.mean**2, 1e-12)
        self.reach = contributions(self.weights.astype(np.float32), self.signatures.T.copy())[0] + 1e-30
        # The mutations that a share of 1 stands for, such that the mean shares account for the whole sample.
        seen = (self.presence * self.mean * self.reach).sum(axis=1, keepdims=True) + 1e-30
        self.scale = self.reach * self.totals / seen
        self.shares = self._reported_shares()
        self.exposures = self._shared_out()

    def _reported_shares(self) -> np.ndarray:
        """Posterior means, set to zero where a signature is probably absent and its mean is small."""
        means = self.presence * self.mean
        least = np.where(flatness(self.signatures) > constants.FLAT, constants.LEAST_FLAT_SHARE, constants.LEAST_SHARE)
        kept = (self.presence >= 0.5) | (means >= least) | (means == means.max(axis=1, keepdims=True))
        # Look-alikes may each be less likely than not, though one of them is surely there.
        before_sharing = 1 - self.posterior.states[..., ABSENT]
        kept |= (self.presence >= constants.LOOKALIKE) & (np.abs(self.presence - before_sharing) >= constants.LOOKALIKE)
        return np.where(kept, means + 1e-9, 0)

    def _shared_out(self) -> np.ndarray:
        """Divide each channel's mutations among the signatures, by the expected part of each given the whole.

        A part of mean c and variance c (1 + dispersion c) takes a share of the channel's surplus by that variance.
        """
        samples, used = np.nonzero(self.shares)
        amounts = self.shares * self.totals / (self.shares * self.reach).sum(axis=1, keepdims=True)
        parts = amounts[samples, used, None] * self.signatures[used] * (self.weights[samples] + 1e-12)
        starts = np.searchsorted(samples, np.arange(len(self.counts)))
        surplus = self.counts / np.add.reduceat(parts, starts)
        parts *= (1 + self.dispersion * parts * surplus[samples]) / (1 + self.dispersion * parts)
        exposures = np.zeros(self.shares.shape)
        exposures[samples, used] = (parts * (self.counts / np.add.reduceat(parts, starts))[samples]).sum(axis=1)
        return exposures

    def _quantiles(self, cells: tuple, chances: np.ndarray | float) -> np.ndarray:
        """Quantiles of a share that is zero or else gamma, by Wilson and Hilferty's (1931) cube."""
        presence, mean = self.presence[cells], self.mean[cells]
        within = np.clip(1 - (1 - chances) / (presence + 1e-30), 0, 1 - 1e-9)
        spread = np.minimum(self.variance[cells] / (9 * mean**2), 1 / 9)
        return mean * self.scale[cells] * np.maximum(1 - spread + ndtri(within) * np.sqrt(spread), 0) ** 3

    def intervals(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        """Equal-tailed bounds, widened where need be to hold the exposure."""
        tail = (1 - level) / 2
        lower, upper = np.zeros((2, *self.presence.shape))
        cells = np.nonzero(self.presence > tail)
        lower[cells] = self._quantiles(cells, tail)
        upper[cells] = self._quantiles(cells, 1 - tail)
        return np.minimum(lower, self.exposures), np.maximum(np.minimum(upper, self.totals), self.exposures)

    def draws(self, number: int, seeds: np.ndarray) -> np.ndarray:
        """Samples x draws x signatures: the marginals, joined by the correlation of the Gaussian posterior."""
        draws = np.zeros((len(seeds), number, len(self.signatures)), np.float32)
        if not number:
            return draws
        variances = self.posterior.residuals().variance(self.dispersion, self.posterior.misfits, constants.PSEUDOCOUNT)
        for g, seed in enumerate(seeds):
            used = np.flatnonzero((self.presence[g] > constants.PLAUSIBLE / 2) | (self.shares[g] > 0))
            whitened = self.signatures[used] / np.sqrt(variances[g], dtype=float)
            sites = np.maximum(self.posterior.states[g, used, SITE_PRECISION], 1 / self.mean[g, used] ** 2)
            ridge = 1e-9 * (whitened**2).sum()
            covariance = np.linalg.inv(whitened @ whitened.T + np.diag(sites + ridge))
            root = np.linalg.cholesky(covariance)
            normal = np.random.default_rng(seed).standard_normal((number, len(used))) @ root.T
            amounts = self._quantiles((g, used), ndtr(normal / np.linalg.norm(root, axis=1)))
            amounts += 1e-9 * self.exposures[g, used]  # for a draw in which every share is zero
            draws[g][:, used] = amounts * (self.totals[g] / amounts.sum(axis=1, keepdims=True))
        return draws

    def detection_limits(self) -> np.ndarray:
        """The most of each signature that the sample's own counts could hide.

        For a signature that is probably present, this is the limit that would apply had it left no trace.
        """
        precision, shift = self.posterior.states[..., PRECISION], self.posterior.states[..., SHIFT]
        trace = np.where(self.presence >= 0.5, 0, np.maximum(shift, 0) / precision)
        return np.minimum((trace + _LIMIT_ERRORS / np.sqrt(precision)) * self.scale + _UNSEEN_MUTATIONS, self.totals)

    def stand_ins(self) -> np.ndarray:
        """For each signature in use, the likeliest other to be there in its place, or -1."""
        return np.where(self.shares > 0, self.posterior.marginals[..., RIVAL], -1).astype(np.int16)

    def unexplained(self) -> tuple[np.ndarray, np.ndarray]:
        """The share of mutations in the wrong channel, beyond what counting puts there, and whether chance could."""
        expected = contributions((self.exposures / self.reach).astype(np.float32), self.signatures)[0] * self.weights
        mode = np.floor(expected)
        chance = 2 * expected * np.exp(xlogy(mode, expected) - expected - gammaln(mode + 1))  # Poisson's E|x - mean|
        distance = np.abs(self.counts - expected).sum(axis=1)
        by_chance = chance.sum(axis=1)
        error = np.sqrt(np.maximum(expected - chance**2, 0).sum(axis=1))
        # Misfit and chance add as squares. Allowing chance one standard error keeps small samples near zero.
        unexplained = np.sqrt(np.maximum(distance**2 - (by_chance + error) ** 2, 0)) / (2 * self.totals[:, 0])
        return np.minimum(unexplained, 1), distance > by_chance + _BEYOND_CHANCE * error

"""The counts, and how far they stray from a fit.

With N mutations, K channels, and c the signatures' contributions to a channel's expected fraction m, its variance is

    m / N + dispersion * sum(c^2) + misfit * m / K.

Dispersion is noise: each sample has its own draw. Misfit is the reference's error, which tumours of a type share.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from sigkit.solvers.model import constants

_BURDENS = 1e-4, 1e8  # that float32 can weigh
_OUTLIER = 50.0  # squared standardised residuals are cut here, so that no one cell sets the noise
_MISFITS = np.append(0, np.geomspace(1e-4, 1, 40))


class Noise(NamedTuple):
    """The two variances beyond counting. The defaults are where a fit starts."""

    dispersion: float = 0.0
    misfit: float = 0.15


class Spectra(NamedTuple):
    """Samples x channels in float32: counts as fractions of each sample, and the fraction that one mutation makes."""

    observed: np.ndarray
    unit: np.ndarray

    @classmethod
    def of(cls, counts: np.ndarray, weights: np.ndarray | None = None) -> Self:
        """Undo the relative opportunities in `weights`; a cell with none carries no weight."""
        if weights is None:
            weights = np.ones(counts.shape)
        corrected = counts * (weights > 0) / np.maximum(weights, 0.1)  # a rare context is no guide to the total
        scale = weights * corrected.sum(axis=1, keepdims=True)
        observed = np.minimum(counts * (weights > 0) / np.maximum(scale, _BURDENS[0]), 1e4)
        unit = 1 / np.clip(scale, *_BURDENS)
        return cls(np.ascontiguousarray(observed, np.float32), np.ascontiguousarray(unit, np.float32))

    def take(self, rows: np.ndarray) -> "Spectra":
        return Spectra(self.observed[rows], self.unit[rows])


@dataclass(frozen=True)
class Residuals:
    """A fit beside its spectra. Arrays are samples x channels."""

    spectra: Spectra
    expected: np.ndarray  # m
    squares: np.ndarray  # sum(c^2)
    unabsorbed: np.ndarray  # the part of a cell's noise that the fit leaves in its residual

    @property
    def misfit_shape(self) -> np.ndarray:
        return self.expected / self.expected.shape[1]

    def variance(self, dispersion: float, misfit: float | np.ndarray, padding: float = 0.0) -> np.ndarray:
        unit = self.spectra.unit + misfit / self.expected.shape[1]
        return (self.expected + padding * unit) * unit + dispersion * self.squares

    def _weighed(self, dispersion: float, misfit: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The precision of each squared residual under this noise, and those squares with the absorbed part added."""
        precision = 1 / self.variance(dispersion, misfit, constants.PSEUDOCOUNT)
        squared = np.minimum((self.spectra.observed - self.expected) ** 2, _OUTLIER / precision)
        poisson_kurtosis = precision * self.spectra.unit**2
        gamma_kurtosis = 6 * dispersion * (dispersion * self.squares * precision) ** 2
        return (precision * self.unabsorbed) ** 2 / (2 + poisson_kurtosis + gamma_kurtosis), squared / self.unabsorbed

    def excess(
        self, shape: np.ndarray, beyond: Noise, dispersion: float, misfit: float | np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each sample, the multiple of `shape` in its squared residuals `beyond` some noise, and its precision.

        This is weighted least squares, with weights from the current `dispersion` and `misfit`.
        """
        weights, squared = self._weighed(dispersion, misfit)
        weights *= shape
        information = (weights * shape).sum(axis=1, dtype=float) + 1e-9
        return (weights * (squared - self.variance(*beyond))).sum(axis=1, dtype=float) / information, information

    def pooled_excess(self, shape: np.ndarray, beyond: Noise, noise: Noise, typical: float) -> tuple[float, float]:
        """The cohort's `excess` and its standard error, where samples' own differ by half the `typical` one."""
        estimates, information = self.excess(shape, beyond, *noise)
        weights = 1 / (1 / information + (typical / 2) ** 2)
        return float(np.average(estimates, weights=weights)), float(weights.sum() ** -0.5)

    def covariance(self, noise: Noise, common: np.ndarray) -> tuple[float, float]:
        """The misfit that pairs of samples share, and its standard error.

        What lies along the `common` signatures (rows) is left out, since the prior pulls every sample's shares alike.
        """
        scale = np.sqrt(self.misfit_shape, dtype=float)
        weights = scale / self.variance(*noise, constants.PSEUDOCOUNT)
        scores = weights * (self.spectra.observed - self.expected)
        information = weights * scale
        total = information.sum(axis=0) + 1e-9
        root = np.sqrt(total)
        basis = np.linalg.qr((common * root / (scale.mean(axis=0) + 1e-6)).T)[0]
        scores -= (scores / root) @ basis @ basis.T * root

        def over_pairs(values: np.ndarray) -> np.ndarray:
            return values.sum(axis=0) ** 2 - (values**2).sum(axis=0)

        exposed = np.maximum(over_pairs(information * self.unabsorbed), 0)
        channel_weights = 1 / (total + constants.SHARED_MISFIT * noise.misfit * total**2) ** 2
        normaliser = channel_weights @ exposed + 1e-30
        error = np.sqrt(2 * channel_weights**2 @ exposed + 1e-30) / normaliser
        return float(channel_weights @ over_pairs(scores) / normaliser), float(error)

    def cohort_noise(self, noise: Noise, common: np.ndarray) -> Noise:
        """All excess variance is misfit, unless the samples share too little of it; the rest is dispersion."""
        misfit = _likely_misfit(*self.pooled_excess(self.misfit_shape, Noise(0, 0), noise, noise.misfit))
        samples = len(self.expected)
        if samples == 1:
            return Noise(0.0, misfit)
        shared, error = self.covariance(noise, common)
        misfit = min(misfit, _likely_misfit(shared / constants.SHARED_MISFIT, error / constants.SHARED_MISFIT))
        noise = noise._replace(misfit=misfit)
        dispersion, error = self.pooled_excess(self.squares, Noise(0, misfit), noise, noise.dispersion)
        return Noise(float(np.clip(dispersion - error, 0, 3)) * (1 - 1 / samples), misfit)

    def by_shape(self, noise: Noise) -> Noise:
        """Both variances from how the squared residuals grow with the fit, where signatures absorb what is shared."""
        weights, squared = self._weighed(*noise)
        shapes = np.array([self.squares.ravel(), self.misfit_shape.ravel()], float)
        weighted = shapes * weights.ravel()
        gram = weighted @ shapes.T
        targets = weighted @ (squared - self.variance(0, 0)).ravel()
        gram += np.diag(1e-3 * np.diag(gram) + 1e-9)  # a ridge, for when the two shapes are alike
        both = np.linalg.solve(gram, targets)
        if both.min() < 0:  # the other explains it alone
            both = np.maximum(targets, 0) / np.diag(gram) * (both >= 0)
        return Noise(*both.tolist())

    def correlation(self, noise: Noise) -> float:
        """The part of the average cell's variance that is misfit, which other samples may repeat."""
        misfit = constants.INFLATION * noise.misfit
        return float(
            np.mean(misfit * self.misfit_shape / self.variance(noise.dispersion, misfit, constants.PSEUDOCOUNT))
        )

    def shared_departure(self, noise: Noise) -> np.ndarray:
        """The cohort's mean residual in the units of a departure, shrunk as far as chance could have made it."""
        scale = np.sqrt(self.misfit_shape, dtype=float)
        weights = scale / self.variance(*noise, constants.PSEUDOCOUNT)
        information = (weights * scale).sum(axis=0) + 1e-9
        mean = (weights * (self.spectra.observed - self.expected)).sum(axis=0) / information
        shared = constants.SHARED_MISFIT * noise.misfit
        return mean * shared / (shared + 1 / information) / np.sqrt(noise.misfit + 1e-12)

    def own_misfits(self, noise: Noise, previous: np.ndarray) -> np.ndarray:
        """Samples x 1: the cohort's misfit, or a sample's own where that is greater by two standard errors."""
        own, information = self.excess(self.misfit_shape, Noise(noise.dispersion, 0), noise.dispersion, previous)
        return np.maximum(noise.misfit, own - 2 / np.sqrt(information))[:, None].astype(np.float32)


def _likely_misfit(estimate: float, error: float) -> float:
    """The posterior mean, when the misfit is zero one time in four and otherwise log-normal about the typical one."""
    prior = np.exp(-0.5 * np.log(_MISFITS[1:] / constants.TYPICAL_MISFIT) ** 2)
    prior = np.append(prior.sum() / 3, prior)
    spread = np.hypot(error, 0.2 * _MISFITS) + 1e-12  # the second term bridges the grid's steps
    log_likelihood = -0.5 * ((max(estimate, 0) - _MISFITS) / spread) ** 2 - np.log(spread)
    return float(np.average(_MISFITS, weights=prior * np.exp(log_likelihood - log_likelihood.max())))

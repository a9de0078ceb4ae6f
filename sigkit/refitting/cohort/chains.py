"""A batch of samples, each with its own Markov chain and its own level of noise."""

import zlib
from typing import NamedTuple

import numpy as np
from scipy.special import digamma

from sigkit.refitting.cohort.prior import Prior
from sigkit.solvers.nnls import nnls_rows
from sigkit.solvers.spike_slab import BACKGROUND, sample_shares

_DISPERSION_SPREAD = 0.5  # Coefficient of variation of the dispersion between samples.
_LEAST_DISPERSION = 1e-6
_MOST_DISPERSION = 5.0
_MISFIT_EXPONENT = 0.75  # Misfit is relatively larger in a spectrum's troughs than at its peaks.


class Run(NamedTuple):
    """What `sample_shares` leaves behind."""

    draws: np.ndarray  # samples x passes x signatures
    systems: np.ndarray  # samples x (signatures + 1) x (signatures + 1), swept on the last draw's signatures


def fingerprints(counts: np.ndarray, seed: int) -> np.ndarray:
    """A number for each row of counts, so that chance depends on a sample and not on its place."""
    salt = zlib.crc32(str(seed).encode())
    return np.array([zlib.crc32(row.tobytes(), salt) for row in counts], dtype=np.int64)


class Chains:
    """The state of a batch of samples. Nothing here lets one sample affect another.

    Parameters
    ----------
    counts, weights : (samples, channels)
        Mutation counts and relative opportunities.
    signatures : (signatures, channels)
    seeds : (samples,)
    dispersion : float
        The starting value.

    Attributes
    ----------
    state, shares : (samples, signatures)
        The latest draw, and the mean of the latest run, as fractions of each sample's total.
    dispersion : (samples, 1)
    """

    def __init__(
        self,
        counts: np.ndarray,
        weights: np.ndarray,
        signatures: np.ndarray,
        seeds: np.ndarray,
        dispersion: float,
    ) -> None:
        self.counts, self.weights, self.seeds = counts, weights, seeds
        self.totals = counts.sum(axis=1, keepdims=True)
        self.background = BACKGROUND * self.totals / counts.shape[1]
        self.dispersion = np.full_like(self.totals, dispersion)
        self.use(signatures)
        self.state = self._starting_shares()
        self.shares = self.state.copy()

    def _starting_shares(self) -> np.ndarray:
        """Least squares, less its smallest shares."""
        rates = np.divide(self.counts, self.weights, out=np.zeros_like(self.counts), where=self.weights > 0)
        shares = nnls_rows(self.signatures @ self.signatures.T, _mix(rates, self.signatures.T)) / self.scale
        return np.where(shares > 1e-3, np.minimum(shares, 1), 0)

    def use(self, signatures: np.ndarray) -> None:
        """Explain the counts with these signatures from now on."""
        self.signatures = signatures
        self.scale = self.totals / np.maximum(_mix(self.weights, signatures.T), 1e-30)

    def profiles(self) -> np.ndarray:
        """Expected counts from each signature at a share of one: (samples, signatures, channels)."""
        profiles = self.scale[:, :, None] * self.signatures
        profiles *= self.weights[:, None, :]
        return profiles

    def expected(self, shares: np.ndarray) -> np.ndarray:
        """Expected counts at these shares: (samples, channels)."""
        return _mix(shares * self.scale, self.signatures) * self.weights + self.background

    def concentration(self) -> np.ndarray:
        """Sum of the signatures' squared shares of each channel.

        Noise belongs to each signature, so it partly cancels in a channel that several feed.
        """
        squares = _mix((self.shares * self.scale) ** 2, self.signatures**2) * self.weights**2
        return (squares + self.background**2) / self.expected(self.shares) ** 2

    def excess_variance(self, allowance: float) -> np.ndarray:
        """Variance beyond Poisson over the squared mean, with an allowance for misfit."""
        expected = self.expected(self.shares)
        depth = (expected.mean(axis=1, keepdims=True) / expected) ** _MISFIT_EXPONENT
        return self.dispersion * self.concentration() + allowance * depth

    def measure_dispersion(self) -> tuple[np.ndarray, np.ndarray]:
        """One step of Fisher scoring from the latest draw: an estimate and its variance a sample."""
        mean, concentration = self.expected(self.state), self.concentration()
        size = 1 / (self.dispersion * concentration)
        slope = digamma(self.counts + size) - digamma(size) - np.log1p(mean / size)
        slope += (mean - self.counts) / (mean + size)
        score = -(size**2 * concentration * slope).sum(axis=1, keepdims=True)
        variance = 2 / ((concentration * mean / (1 + mean / size)) ** 2).sum(axis=1, keepdims=True)
        error = np.sqrt(variance)
        estimate = self.dispersion + score * variance
        return np.clip(estimate, -3 * error, 4 * (self.dispersion + error)), variance

    def shrink_dispersion(self, estimate: np.ndarray, variance: np.ndarray, typical: float) -> None:
        """Draw each sample's dispersion towards the typical one, unless it is clearly greater."""
        spread = (_DISPERSION_SPREAD * typical) ** 2
        shrunk = (estimate * spread + typical * variance) / (spread + variance)
        shrunk = np.maximum(shrunk, estimate - 3 * np.sqrt(variance))
        self.dispersion = np.clip(shrunk, max(typical / 4, _LEAST_DISPERSION), _MOST_DISPERSION)

    def advance(self, prior: Prior, allowance: float, passes: int, *, may_switch: bool = True) -> Run:
        """Run the chains on, for a number of passes over the signatures."""
        excess, profiles = self.excess_variance(allowance), self.profiles()
        mean, precision = prior.gaussian
        draws = np.empty((len(self.counts), passes, len(mean)))
        systems = self._gaussian_systems(profiles, excess, mean, precision)
        self.seeds = (self.seeds * 69069 + 1) % 2**32
        sample_shares(
            self.counts,
            1 / excess,
            self.background.ravel(),
            profiles,
            prior.log_density,
            prior.log_odds + 0.5 * (np.log(precision) - precision * mean**2),
            self.seeds,
            may_switch,
            systems,
            self.state,
            draws,
        )
        self.shares = draws.mean(axis=1)
        return Run(draws, systems)

    def _gaussian_systems(
        self, profiles: np.ndarray, excess: np.ndarray, mean: np.ndarray, precision: np.ndarray
    ) -> np.ndarray:
        """Weighted least squares for the shares under a Gaussian prior, as bordered matrices."""
        samples, signatures, channels = profiles.shape
        # A floor keeps a channel that is expected to be empty from taking all the weight.
        expected = self.expected(self.shares) + 0.1 * np.minimum(self.totals, 300) / channels
        root_weight = 1 / np.sqrt(expected * (1 + excess * expected))
        design = np.empty((samples, signatures + 1, channels))
        np.multiply(profiles, root_weight[:, None, :], out=design[:, :-1])
        design[:, -1] = (self.counts - self.background) * root_weight
        systems = design @ design.transpose(0, 2, 1)
        diagonal = np.arange(signatures)
        systems[:, diagonal, diagonal] += precision
        systems[:, -1, :-1] += precision * mean
        systems[:, :-1, -1] += precision * mean
        return systems


def typical_dispersion(estimates: np.ndarray, variances: np.ndarray, previous: float) -> float:
    """The random-effects mean of samples' dispersions."""
    weights = 1 / (variances + (_DISPERSION_SPREAD * previous) ** 2)
    return float(np.clip(np.average(estimates, weights=weights), 1e-5, _MOST_DISPERSION))


def _mix(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`rows @ matrix`, a row at a time, so that rounding cannot depend on the other rows."""
    return (rows[:, None, :] @ matrix)[:, 0]

"""signeR's hierarchical posterior (Rosales et al. 2017), and the EM steps that learn its top level."""

import numpy as np
from scipy.special import digamma, gammaln, polygamma

from sigkit.solvers.sampling.hamiltonian import Density, column
from sigkit.solvers.sampling.likelihood import Likelihood

Constants = tuple[float, float, float]  # the decay, shape and rate of a `Hierarchy`
_ROUND = 5  # draws behind each EM step


class Hierarchy:
    """The prior of one factor: x ~ Gamma(A + 1, B), A ~ Exponential(`decay`), B ~ Gamma(`shape`, `rate`).

    Each entry has its own A and B. B is integrated out while x moves, then drawn again. Without
    `constants`, EM learns them.
    """

    def __init__(self, start: np.ndarray, constants: Constants | None = None) -> None:
        self.is_learned = constants is None
        self.decay, self.shape, self.rate = constants or (1.0, 1.0, float(np.median(start)))
        self.a = np.full(start.shape, 1 / self.decay, np.float32)
        self.movement = np.inf  # the largest relative change of a constant in the last EM step
        self._moments: list[tuple[float, float, float]] = []

    def log_density(self, x: np.ndarray) -> float:
        """Given A, up to a constant."""
        return float((self.a * np.log(x / (x + self.rate)) - (1 + self.shape) * np.log(x + self.rate)).sum())

    def slope(self, x: np.ndarray) -> np.ndarray:
        """The gradient of `log_density`."""
        return (self.a * self.rate / x - (1 + self.shape)) / (x + self.rate)

    def precision(self, x: np.ndarray) -> np.ndarray:
        """About the inverse variance that the prior alone would leave."""
        return (1 + 1 / self.decay) / x**2

    def refresh(self, x: np.ndarray, rng: np.random.Generator, learning: bool) -> None:
        """Draw B by Gibbs and A by Metropolis-Hastings, and take an EM step when one is due."""
        a = self.a.astype(float)
        b = rng.standard_gamma(a + 1 + self.shape) / (x + self.rate)
        jumps = rng.standard_normal(a.shape)
        proposed = a * np.exp(jumps)
        odds = (proposed - a) * (np.log(b * x) - self.decay) + gammaln(a + 1) - gammaln(proposed + 1) + jumps
        self.a = np.where(odds > -rng.standard_exponential(a.shape), proposed, a).astype(np.float32)
        if learning and self.is_learned:
            self._moments.append((float(self.a.mean()), b.mean(), np.log(b).mean()))
        if len(self._moments) == _ROUND:
            mean_a, mean_b, mean_log_b = np.mean(self._moments, axis=0).tolist()
            before = np.array(self.constants)
            shape = gamma_shape(np.log(mean_b) - mean_log_b)
            self.decay = 1 / mean_a
            self.shape = shape
            self.rate = shape / mean_b
            self._moments = []
            self.movement = float(np.abs(self.constants / before - 1).max())

    @property
    def constants(self) -> Constants:
        """Those that EM learns."""
        return self.decay, self.shape, self.rate


def gamma_shape(gap: float) -> float:
    """The maximum-likelihood shape of a gamma sample whose log mean exceeds its mean log by `gap` (Minka 2002)."""
    gap = max(gap, 1e-3)
    shape = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
    for _ in range(2):
        shape -= (np.log(shape) - digamma(shape) - gap) / (1 / shape - polygamma(1, shape))
    return float(shape)


class Signer(Density):
    """Unnormalised signatures (K x N) and activities (N x G) as one column."""

    def __init__(
        self,
        likelihood: Likelihood,
        signatures: np.ndarray,
        activities: np.ndarray,
        constants: tuple[Constants | None, Constants | None] = (None, None),
    ) -> None:
        self.likelihood = likelihood
        self.rank = len(activities)
        self._cut = signatures.size
        self.priors = Hierarchy(signatures, constants[0]), Hierarchy(activities, constants[1])
        self.start = column(signatures, activities)

    def unpacked(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The two factors."""
        return x[: self._cut].reshape(-1, self.rank), x[self._cut :].reshape(self.rank, -1)

    def factors(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Normalised signatures, and exposures in mutations."""
        spectra, activities = self.unpacked(x)
        return spectra / spectra.sum(axis=0), activities * self.likelihood.reach(spectra)

    def log_likelihood(self, x: np.ndarray) -> float:
        """Up to a constant."""
        factors = self.unpacked(x)
        return float((self.likelihood.log_rates(*factors) - self.likelihood.expected(*factors)).sum())

    def log_density(self, x: np.ndarray) -> np.ndarray:
        priors = (prior.log_density(factor) for prior, factor in zip(self.priors, self.unpacked(x), strict=True))
        return np.array([self.log_likelihood(x) + sum(priors)])

    def slope(self, x: np.ndarray) -> np.ndarray:
        signatures, activities = self.unpacked(x)
        residuals = self.likelihood.residuals(signatures, activities)
        return column(
            residuals @ activities.T + self.priors[0].slope(signatures),
            signatures.T @ residuals + self.priors[1].slope(activities),
        )

    def precision(self, x: np.ndarray) -> np.ndarray:
        signatures, activities = self.unpacked(x)
        information = self.likelihood.information(signatures, activities)
        return column(
            information @ np.square(activities).T + self.priors[0].precision(signatures + self.priors[0].rate),
            np.square(signatures).T @ information + self.priors[1].precision(activities + self.priors[1].rate),
        )

    def refresh(self, x: np.ndarray, rng: np.random.Generator, learning: bool) -> bool:
        for prior, factor in zip(self.priors, self.unpacked(x), strict=True):
            prior.refresh(factor, rng, learning)
        return True

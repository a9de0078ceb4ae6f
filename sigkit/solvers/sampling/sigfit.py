"""sigfit's posteriors (Gori and Baez-Ortega 2018), with flat Dirichlet priors on signatures and exposure shares.

A simplex is sampled as positive numbers over their sum. A density on the positive numbers that depends on the sum
alone makes the proportions flat Dirichlet, so the sum may be given whatever prior suits the sampler.
"""

import numpy as np

from sigkit.solvers.sampling.hamiltonian import Density, column
from sigkit.solvers.sampling.likelihood import CAUCHY_SCALE, Likelihood, NegativeBinomial

MODELS = ("multinomial", "poisson", "negbin")
_FLOOR = 1e-9


class Fitting(Density):
    """N x G activities for K x N known signatures. Samples share only the sizes of a negative binomial."""

    def __init__(self, likelihood: Likelihood, signatures: np.ndarray, model: str) -> None:
        floored = np.maximum(signatures, _FLOOR)
        self.signatures = floored / floored.sum(axis=0)
        self.likelihood = NegativeBinomial(likelihood.counts, likelihood.weights) if model == "negbin" else likelihood
        self.has_multiplier = model != "multinomial"
        self._signatures = self.signatures.astype(np.float32)
        self._totals = likelihood.totals.astype(np.float32)

    def log_density(self, x: np.ndarray) -> np.ndarray:
        return self._log_density(self.signatures, x)

    def slope(self, x: np.ndarray) -> np.ndarray:
        return self._slopes(self._signatures, x)[0]

    def precision(self, x: np.ndarray) -> np.ndarray:
        return self._precisions(self.signatures, x)[0]

    def refresh(self, x: np.ndarray, rng: np.random.Generator, learning: bool) -> bool:
        if not isinstance(self.likelihood, NegativeBinomial):
            return False
        signatures, activities = self.unpacked(x)[:2]
        self.likelihood.redraw_sizes(signatures, activities, rng)
        return True

    def unpacked(self, x: np.ndarray) -> tuple[np.ndarray, ...]:
        """K x N signatures and N x G activities."""
        return self.signatures, x

    def exposures(self, signatures: np.ndarray, activities: np.ndarray) -> np.ndarray:
        """N x G mutations: each sample's total, shared as the activities would share it."""
        expected = self.likelihood.reach(signatures) * activities
        return expected * (self.likelihood.totals / expected.sum(axis=0))

    def _log_density(self, signatures: np.ndarray, activities: np.ndarray) -> np.ndarray:
        totals = self.likelihood.totals
        sums = activities.sum(axis=0)
        fit = self.likelihood.log_rates(signatures, activities)
        expected = self.likelihood.normaliser(signatures, activities)
        if self.has_multiplier:  # the sum is the total times a half-Cauchy multiplier
            prior = (1 - len(activities)) * np.log(sums) - np.log1p((sums / (CAUCHY_SCALE * totals)) ** 2)
            return fit - expected + prior
        return fit + totals * np.log(sums / expected) - sums

    def _slopes(self, signatures: np.ndarray, activities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By the activities, and by the K x G rates."""
        factor = by_sum = None
        if self.has_multiplier:
            sums = activities.sum(axis=0)
            by_sum = (1 - len(activities)) / sums - 2 * sums / ((CAUCHY_SCALE * self._totals) ** 2 + sums**2)
        elif self.likelihood.weights is not None:  # without weights, these terms cancel
            factor = self._totals / self.likelihood.expected(signatures, activities)
            by_sum = self._totals / activities.sum(axis=0) - 1
        residuals = self.likelihood.residuals(signatures, activities, factor)
        slope = signatures.T @ residuals
        return slope if by_sum is None else slope + by_sum, residuals

    def _precisions(self, signatures: np.ndarray, activities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        information = self.likelihood.information(signatures, activities)
        return np.square(signatures).T @ information + activities.sum(axis=0) ** -2, information


class Extraction(Fitting):
    """Activities, then `free` unnormalised signatures that follow the K x F known ones, as one column."""

    def __init__(self, likelihood: Likelihood, fixed: np.ndarray, free: int, model: str) -> None:
        super().__init__(likelihood, fixed, model)
        self.channels, self.held = fixed.shape
        self.rank = self.held + free
        self._cut = self.rank * len(likelihood.totals)
        self._shape = max(self.channels, 30)  # of the gamma factor that keeps a signature's sum near 1
        self._rate = self._shape + self.channels

    def packed(self, signatures: np.ndarray, activities: np.ndarray) -> np.ndarray:
        """The state for K x N signatures and N x G activities."""
        return column(activities, signatures[:, self.held :].T)

    def unpacked(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """K x N normalised signatures, N x G activities, and a column of the free signatures' sums."""
        free = x[self._cut :].reshape(-1, self.channels)
        sums = free.sum(axis=1, keepdims=True)
        rows = np.concatenate([self.signatures.T, free / sums], dtype=x.dtype) if self.held else free / sums
        return rows.T, x[: self._cut].reshape(self.rank, -1), sums

    def factors(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """K x N signatures, and N x G exposures in mutations."""
        signatures, activities, _ = self.unpacked(x)
        return signatures, self.exposures(signatures, activities)

    def log_density(self, x: np.ndarray) -> np.ndarray:
        signatures, activities, sums = self.unpacked(x)
        prior = (self._shape * np.log(sums) - self._rate * sums).sum()
        return self._log_density(signatures, activities).sum(keepdims=True) + prior

    def slope(self, x: np.ndarray) -> np.ndarray:
        signatures, activities, sums = self.unpacked(x)
        by_activity, residuals = self._slopes(signatures, activities)
        by_entry = activities[self.held :] @ residuals.T
        by_entry += self._shape - self._rate * sums - np.vecdot(by_entry, signatures.T[self.held :])[:, None]
        by_entry /= sums
        return column(by_activity, by_entry)

    def precision(self, x: np.ndarray) -> np.ndarray:
        signatures, activities, _ = self.unpacked(x)
        of_activities, information = self._precisions(signatures, activities)
        return column(of_activities, np.square(activities[self.held :]) @ information.T + self.channels**2)


def supported(lower: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Whether the lower limit of each exposure (N x G) is at least 1% of its sample."""
    return lower >= 0.01 * counts.sum(axis=0)

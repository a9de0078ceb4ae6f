"""The random models of exposures and counts, on bare arrays."""

import numpy as np

NOISE_MODELS = ("zip", "poisson", "zinb", "dirichlet-multinomial")


def draw_exposures(
    rng: np.random.Generator,
    noise: str,
    shares: np.ndarray,
    burdens: np.ndarray,
    pi: float,
    dispersion: float,
    concentration: float,
) -> np.ndarray:
    """N x G exposures whose mean is ``shares[n] * burdens[g]`` under every model."""
    if noise == "dirichlet-multinomial":
        return rng.dirichlet(concentration * shares, len(burdens)).T * np.rint(burdens)
    means = np.outer(shares, burdens)
    if noise != "poisson":
        means = means * (rng.random(means.shape) >= pi) / (1 - pi)
    if noise == "zinb":
        means = _gamma_scatter(rng, means, dispersion)
    return rng.poisson(means)


def draw_counts(rng: np.random.Generator, noise: str, means: np.ndarray, overdispersion: float) -> np.ndarray:
    """K x G counts about their means. The Dirichlet-multinomial model keeps each sample's total exactly."""
    rates = _gamma_scatter(rng, means, overdispersion)
    if noise != "dirichlet-multinomial":
        return rng.poisson(rates)
    sums = rates.sum(axis=0)
    totals = np.rint(means.sum(axis=0)).astype(np.int64)
    return rng.multinomial(totals, (rates / np.where(sums > 0, sums, 1)).T).T


def _gamma_scatter(rng: np.random.Generator, means: np.ndarray, dispersion: float) -> np.ndarray:
    """Rates that make Poisson counts negative binomial, with variance ``mean + dispersion * mean**2``."""
    return means * rng.gamma(1 / dispersion, dispersion, means.shape) if dispersion else means

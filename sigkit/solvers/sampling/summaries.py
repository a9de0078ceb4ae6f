"""Intervals and convergence of draws, which run along the first axis."""

from typing import Any

import numpy as np

R_HAT_LIMIT = 1.1
_MIXED = 0.95  # the share of quantities that must be within the limit; of thousands, a few exceed it by chance


def highest_density(draws: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
    """The ends of the narrowest window that holds `level` of the draws."""
    ordered = np.sort(draws, axis=0)
    span = min(max(round(level * len(draws)), 1), len(draws) - 1)
    first = (ordered[span:] - ordered[:-span]).argmin(axis=0)[None]
    lower, upper = (np.take_along_axis(ordered, first + shift, axis=0)[0].astype(float) for shift in (0, span))
    return lower, upper


def split_r_hat(draws: np.ndarray) -> np.ndarray:
    """Gelman and Rubin's ratio between the two halves of a chain; 1 for a constant."""
    half = len(draws) // 2
    halves = draws[: 2 * half].reshape(2, half, *draws.shape[1:])
    means = halves.mean(axis=1, dtype=float)
    noise = np.square(1e-5 * means[0]) + 1e-60  # what varies less than this is a constant, rounded to float32
    within = halves.var(axis=1, ddof=1, dtype=float).mean(axis=0) + noise
    return np.sqrt(np.maximum((half - 1) / half + means.var(axis=0, ddof=1) / within, 1))


def effective_draws(draws: np.ndarray) -> np.ndarray:
    """How many independent draws a chain is worth, by Geyer's initial positive sequence; at most its length."""
    from scipy.fft import irfft, rfft

    count = len(draws) // 2 * 2
    centred = draws[:count] - draws[:count].mean(axis=0, dtype=float).astype(draws.dtype)
    spectrum = rfft(centred, 2 * count, axis=0)
    covariances = irfft(spectrum.real**2 + spectrum.imag**2, axis=0)[:count]
    pairs = covariances[::2] + covariances[1::2]
    total = (pairs * np.logical_and.accumulate(pairs > 0, axis=0)).sum(axis=0)
    return count / np.maximum(2 * total / np.maximum(covariances[0], 1e-30) - 1, 1).astype(float)


def convergence(r_hats: np.ndarray, effective: np.ndarray) -> dict[str, Any]:
    """A sampler's report on all the quantities that it estimated."""
    r_hat = float(np.quantile(r_hats, _MIXED))
    return {"converged": r_hat < R_HAT_LIMIT, "r_hat": r_hat, "effective_draws": float(np.median(effective))}

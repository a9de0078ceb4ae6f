"""Candidates for a new signature, from patterns that several samples' residuals share."""

import numpy as np
from scipy.special import expit

from sigkit.solvers.model.factorisation import Factorisation

SEEDS = 32  # samples whose residuals start a pattern: the worst fitted, and as many at random
ROUNDS = 8
PRIOR_NATS = 3.0  # against a sample's having a pattern: one in twenty does
TINY = 1e-12


def propose(model: Factorisation, rng: np.random.Generator, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Up to `count` pairs of a signature and its guessed shares, the most promising first."""
    expected = model.expected
    weights = model.posterior.weights(expected)
    residuals = model.posterior.spectra.observed - expected
    limit = 6 / np.sqrt(weights)
    residuals = np.clip(residuals, -limit, limit)
    scores = weights * residuals
    worst = np.argsort(-(scores * residuals).sum(axis=1) * rng.lognormal(0, 0.15, len(scores)))
    patterns = residuals[np.append(worst[: SEEDS // 2], rng.permutation(worst[SEEDS // 2 :])[: SEEDS // 2])]

    for _ in range(ROUNDS):  # a weighted rank-one fit, in which only the samples that stand out take part
        precision = np.sqrt(patterns**2 @ weights.T + TINY)
        z = np.maximum(patterns @ scores.T / precision, 0)
        carried = (z > 1) * expit(z**2 / 2 - PRIOR_NATS)  # the probability that a sample has the pattern
        amounts = carried * z / precision
        information = amounts**2 @ weights + TINY
        patterns = amounts @ scores / information

    profiles = carried * z + TINY
    profiles /= np.linalg.norm(profiles, axis=1, keepdims=True)
    chosen: list[int] = []
    for row in np.argsort(-np.maximum(z**2 / 2 - 2, 0).sum(axis=1)):
        if len(chosen) < count and amounts[row].any() and (profiles[chosen] @ profiles[row] < 0.7).all():
            chosen.append(row)
    backgrounds = amounts[chosen] @ (weights * expected) / information[chosen]
    candidates = []
    for row, background in zip(chosen, backgrounds, strict=True):
        signature = _non_negative(patterns[row].astype(float), information[row], background + TINY)
        shares = np.minimum(amounts[row] * signature.sum(), 1) * (carried[row] > 0.5)
        candidates.append((signature / signature.sum(), shares))
    return candidates


def _non_negative(pattern: np.ndarray, information: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Add just enough of the carriers' fitted spectrum to lift the pattern's real dips to zero."""
    pattern = pattern * (1 - 1 / (1 + pattern**2 * information))
    lift = max(((-pattern - 1.5 / np.sqrt(information)) / background).max(), 1e-3)
    return np.maximum(pattern + lift * background, 1e-3 * lift * background)

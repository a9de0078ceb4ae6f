"""Candidates for a new signature, from patterns that several samples' residuals share."""

import numpy as np

from sigkit.solvers.negbin.model import Model

SEEDS = 32  # samples whose residuals start a pattern: the worst fitted, and as many at random
ROUNDS = 8
STEADY = 0.7  # a low quantile of a ratio of shares, over a middling one
TINY = 1e-12


def propose(model: Model, rng: np.random.Generator, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Up to `count` pairs of a signature and its guessed shares, the most promising first."""
    expected = model.expected
    weights, residuals = model.cells.weights(expected), model.cells.observed - expected
    limit = 6 / np.sqrt(weights)
    residuals = np.clip(residuals, -limit, limit)
    scores = weights * residuals
    worst = np.argsort(-(scores * residuals).sum(axis=1) * rng.lognormal(0, 0.15, len(scores)))
    patterns = residuals[np.append(worst[: SEEDS // 2], rng.permutation(worst[SEEDS // 2 :])[: SEEDS // 2])]

    for _ in range(ROUNDS):  # a weighted rank-one fit, in which only the samples that stand out take part
        precision = np.sqrt(patterns**2 @ weights.T + TINY)
        z = np.maximum(patterns @ scores.T / precision, 0)
        carried = (z > 1) / (1 + np.exp(3 - np.minimum(z, 12) ** 2 / 2))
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


def missing_parts(model: Model) -> list[tuple[int, int, float]]:
    """A signature, another that its main carriers have in a steady ratio, and that ratio; the steadiest first."""
    shares, found = model.shares, []
    for row in range(model.fixed, model.rank):
        carriers = shares[(model.presence[:, row] > 0.95) & (shares[:, row] > 0)]
        if len(carriers) < 8:
            continue
        main = carriers[carriers[:, row] >= np.median(carriers[:, row])]
        low, middling = np.quantile(main / main[:, [row]], [0.15, 0.6], axis=0)
        steady = np.flatnonzero((low > 0.05) & (low >= STEADY * middling))
        found += [
            (low[other] / middling[other], row, int(other), float(low[other])) for other in steady if other != row
        ]
    return [candidate[1:] for candidate in sorted(found, reverse=True)]


def _non_negative(pattern: np.ndarray, information: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Add just enough of the carriers' fitted spectrum to lift the pattern's real dips to zero."""
    pattern = pattern * (1 - 1 / (1 + pattern**2 * information))
    lift = max(((-pattern - 1.5 / np.sqrt(information)) / background).max(), 1e-3)
    return np.maximum(pattern + lift * background, 1e-3 * lift * background)

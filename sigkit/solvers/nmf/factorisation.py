"""The factorisation engine: counts ~ signatures @ exposures, under the KL or the Frobenius loss."""

from typing import NamedTuple

import numpy as np

from sigkit.solvers.nmf.descent import AHEAD, FLOOR, NOW, SCALE, Cells, descend

LOSSES = ("kl", "frobenius")
Start = tuple[np.ndarray, np.ndarray]  # K x N signatures and N x G exposures, on any scale
NO_WEIGHTS = np.empty((0, 0), np.float32)


class Factors(NamedTuple):
    signatures: np.ndarray  # K x N, columns sum to 1
    exposures: np.ndarray  # N x G, in mutations
    loss: float  # the KL divergence, or the sum of squared errors
    iterations: int
    converged: bool


def factorise(
    counts: np.ndarray,
    start: Start,
    *,
    loss: str = "kl",
    held: int = 0,
    weights: np.ndarray | None = None,
    tolerance: float = 1e-6,
    iterations: int = 10_000,
) -> Factors:
    """Descend from `start` to a local minimum, by the accelerated updates of `sigkit.solvers.nmf.descent`.

    Parameters
    ----------
    counts : ndarray
        K x G, non-negative and not all zero. May be fractional, with empty rows or columns.
    start : (ndarray, ndarray)
        Signatures (K x N) and exposures (N x G), as from `random_start`, `nndsvd_start` or ``result[:2]``.
    loss : {"kl", "frobenius"}
    held : int
        The number of leading signatures that stay as they are. With N, only exposures are fitted.
    weights : ndarray, optional
        K x G opportunities. Signature n in sample g is ``signatures[:, n] * weights[:, g]``, renormalised.
        A cell of weight zero is left out of the loss, and must hold no count.
    tolerance : float
        Stop when 20 steps gain less than this share of the loss, twice running.
    iterations : int
        The most steps to take.
    """
    squared = loss == "frobenius"
    unit = counts.mean()
    totals = start[0].sum(axis=0)
    signatures = start[0] / totals
    exposures = start[1] * totals[:, None] / unit
    data = counts / unit
    scales = NO_WEIGHTS
    if weights is not None:
        scales = weights / np.maximum(weights.max(axis=0), FLOOR)
        exposures = exposures / np.maximum(signatures.T @ scales, FLOOR)
    left, right = states_of(signatures, exposures)
    best = left[NOW].copy(), right[NOW].copy()
    scratch = np.empty(data.size, np.float32)
    lowest, steps, converged = descend(
        left, right, both_ways(data), both_ways(scales), squared, held, float(tolerance), iterations, scratch, best
    )
    signatures[:, held:] = best[0][held:].T
    exposures = best[1].astype(float) * unit
    totals = signatures.sum(axis=0)
    exposures *= totals[:, None] if weights is None else signatures.T @ scales
    lowest = float(max(lowest, 0) * unit ** (2 if squared else 1))
    return Factors(signatures / totals, exposures, lowest, steps, converged)


def states_of(signatures: np.ndarray, exposures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The layers that the kernels keep for each factor."""
    left, right = (np.empty((5, *factor.shape), np.float32) for factor in (signatures.T, exposures))
    for state, factor in ((left, signatures.T), (right, exposures)):
        state[NOW] = state[AHEAD] = np.maximum(factor, FLOOR)
        state[SCALE] = factor.sum(axis=0) / len(factor)
    return left, right


def both_ways(cells: np.ndarray) -> Cells:
    """A matrix and its transpose, as the kernels read them."""
    return np.ascontiguousarray(cells, np.float32), np.ascontiguousarray(cells.T, np.float32)


def random_start(counts: np.ndarray, rank: int, rng: np.random.Generator, fixed: np.ndarray | None = None) -> Start:
    """Uniform random factors scaled to each sample's total, with the `fixed` signatures (K x F) first."""
    signatures = 1 - rng.random((len(counts), rank))
    shares = 1 - rng.random((rank, counts.shape[1]))
    if fixed is not None:
        signatures[:, : fixed.shape[1]] = fixed
    return signatures / signatures.sum(axis=0), shares * (counts.sum(axis=0) / shares.sum(axis=0))


def nndsvd_start(counts: np.ndarray, rank: int, rng: np.random.Generator, fixed: np.ndarray | None = None) -> Start:
    """The larger non-negative part of each singular pair (Boutsidis and Gallopoulos 2008).

    Zeros, which multiplicative updates cannot leave, and components beyond the matrix's rank get small random values.
    """
    held = 0 if fixed is None else fixed.shape[1]
    signatures, exposures = random_start(counts, rank, rng, fixed)
    signatures[:, held:] *= 0.1
    exposures[held:] *= 0.1
    lefts, values, rights = np.linalg.svd(counts, full_matrices=False)
    for pair, n in enumerate(range(held, min(rank, held + int((values > 1e-10 * values[0]).sum())))):
        parts = [(np.maximum(sign * lefts[:, pair], 0), np.maximum(sign * rights[pair], 0)) for sign in (1, -1)]
        left, right = max(parts, key=lambda part: float(np.linalg.norm(part[0]) * np.linalg.norm(part[1])))
        signatures[:, n] = np.where(left > 0, left / left.sum(), signatures[:, n])
        exposures[n] = np.where(right > 0, right * left.sum() * values[pair], exposures[n])
    return signatures, exposures


STARTS = {"random": random_start, "nndsvd": nndsvd_start}

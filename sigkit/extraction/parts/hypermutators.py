"""Two ways to stop hypermutated samples from ruling a fit: splitting them, and scaling them down."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sigkit.limits import check_size
from sigkit.problem import Problem, Solution

_ROUNDS = 100


def split_hypermutators(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Halve samples above median + 1.5 IQR of the totals until none is: the K x G' pieces, and each one's sample."""
    totals = counts.sum(axis=0)
    pieces = np.ones(counts.shape[1], np.int64)
    used = totals > 0
    for _ in range(_ROUNDS if used.any() else 0):
        lower, median, upper = np.quantile(np.repeat((totals / pieces)[used], pieces[used]), [0.25, 0.5, 0.75])
        above = totals / pieces > (median + 1.5 * (upper - lower)) * (1 + 1e-12)
        if not above.any():
            break
        pieces[above] *= 2
        check_size("samples", pieces.sum(), "The catalogue with its hypermutators split")
    check_size("matrix cells", pieces.sum() * len(counts), "The catalogue with its hypermutators split")
    owners = np.repeat(np.arange(len(pieces)), pieces)
    return np.ascontiguousarray((counts / pieces)[:, owners]), owners


def piece_names(samples: pd.Index, owners: np.ndarray) -> pd.Index:
    """A whole sample keeps its name; pieces add ``#1``, ``#2`` ..., with as many marks as make that unique."""
    mark = "#"
    while any(mark in str(name) for name in samples):
        mark += "#"
    names = [
        name if pieces == 1 else f"{name}{mark}{piece + 1}"
        for name, pieces in zip(samples, np.bincount(owners), strict=True)
        for piece in range(pieces)
    ]
    return pd.Index(names, name=samples.name)


def split_problem(problem: Problem) -> tuple[Problem, np.ndarray]:
    """The problem with pieces for samples, and each piece's sample."""
    counts, owners = split_hypermutators(problem.counts)
    sites, weights = (None if x is None else x.take(owners, axis=1) for x in (problem.opportunities, problem.weights))
    samples = piece_names(problem.samples, owners)
    return replace(problem, counts=counts, samples=samples, opportunities=sites, weights=weights, kept=None), owners


def summed_back(solution: Solution, owners: np.ndarray) -> Solution:
    """Add up each sample's pieces. Flags and probabilities take their largest; other figures are the first piece's."""
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))

    def merged(values: np.ndarray, name: str = "") -> np.ndarray:
        operation = np.maximum if values.dtype == bool or name == "presence" else np.add
        return operation.reduceat(values, firsts, axis=-1)

    per_sample = {name: np.asarray(values)[firsts] for name, values in solution.per_sample.items()}
    return replace(
        solution,
        exposures=merged(solution.exposures),
        per_exposure={name: merged(values, name) for name, values in solution.per_exposure.items()},
        per_sample=per_sample | {"pieces": np.bincount(owners)},
        draws=None if solution.draws is None else merged(solution.draws),
    )


def burden_cap(totals: np.ndarray, least: float) -> float:
    """SigProfiler's cap: mean + 2 SD of the totals, once far-off Gaussian components are peeled away."""
    while totals.max() > max(least, totals.min()):
        high = _upper_component(totals)
        larger, smaller = sorted((totals[~high], totals[high]), key=len, reverse=True)
        if not len(smaller) or abs(larger.mean() - smaller.mean()) < 4 * larger.std():
            break
        totals = larger
    return max(float(totals.mean() + 2 * totals.std()), least)


def _upper_component(values: np.ndarray) -> np.ndarray:
    """Which values belong to the upper of two Gaussians, fitted by EM from the best two-means split."""
    ordered = np.sort(values)
    sizes = np.arange(1, len(values))
    between = np.cumsum(ordered - ordered.mean())[:-1] ** 2 / (sizes * sizes[::-1])
    high = values > ordered[between.argmax()]
    shares = np.array([~high, high], float)
    last = -np.inf
    for _ in range(100):
        weights = shares.sum(axis=1, keepdims=True) + 1e-15
        squares = (values - (shares * values).sum(axis=1, keepdims=True) / weights) ** 2
        variances = (shares * squares).sum(axis=1, keepdims=True) / weights + 1e-6
        logs = np.log(weights) - (np.log(variances) + squares / variances) / 2
        density = np.logaddexp(*logs)
        shares = np.exp(logs - density)
        if density.mean() - last < 1e-3:
            break
        last = density.mean()
    return shares[1] > shares[0]

"""Bootstrap intervals for any refit."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from sigkit.limits import check_size
from sigkit.parallel import stream_tasks
from sigkit.problem import Problem, Solution


def redrawn(counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw each column of K x G counts again from its own proportions. Fractional totals are kept."""
    totals = counts.sum(axis=0)
    whole = np.maximum(np.rint(totals), 1).astype(np.int64)
    return np.ascontiguousarray(rng.multinomial(whole, (counts / totals).T).T * (totals / whole))


def bootstrapped(
    method: Callable[[Problem], Solution], problem: Problem, solution: Solution, replicates: int, level: float | None
) -> Solution:
    """Add to `solution` the exposures of resampled catalogues, as draws, and their percentile intervals."""
    check_size("matrix cells", replicates * solution.exposures.size, "The bootstrap")
    draws = np.empty((replicates, *solution.exposures.shape), np.float32)
    task = partial(_replicate, method, replace(problem, workers=1))
    for number, exposures in stream_tasks(task, range(replicates), workers=problem.workers, label="Bootstrap"):
        draws[number] = exposures
    level = 0.9 if level is None else level
    tails = [(1 - level) / 2, (1 + level) / 2]
    lower, upper = np.stack([np.quantile(draws[:, n], tails, axis=0) for n in range(draws.shape[1])], axis=1)
    return replace(
        solution,
        draws=draws,
        per_exposure=solution.per_exposure | {"lower": lower.astype(float), "upper": upper.astype(float)},
        notes=solution.notes | {"level": level, "interval": f"percentiles of {replicates:,} bootstrap replicates"},
    )


def _replicate(method: Callable[[Problem], Solution], problem: Problem, number: int) -> np.ndarray:
    counts = redrawn(problem.counts, np.random.default_rng([problem.seed, number]))
    return method(replace(problem, counts=counts)).exposures

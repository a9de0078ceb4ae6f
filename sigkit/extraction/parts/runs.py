"""Repeated runs of the engine, each with its own random stream."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from sigkit.errors import choose
from sigkit.extraction.parts.ranks import evidence_table, fit_measures
from sigkit.limits import check_size
from sigkit.parallel import run_tasks
from sigkit.problem import Problem, Solution
from sigkit.solvers.nmf.factorisation import LOSSES, STARTS, Factors, Start, factorise, random_start

Result = TypeVar("Result")
ROUGH = 1e-4  # a tolerance that tells one local minimum from another
_FIRST_LOOK = 1e-3


def repeated(task: Callable[[np.random.Generator], Result], times: int, problem: Problem, label: str) -> list[Result]:
    """Call `task` with each of `times` generators, which depend on the problem's seed alone."""
    return run_tasks(partial(_seeded, task, problem.seed), range(times), workers=problem.workers, label=label)


def _seeded(task: Callable[[np.random.Generator], Result], seed: int, number: int) -> Result:
    return task(np.random.default_rng([seed, number]))


@dataclass(frozen=True)
class Engine:
    """The engine with a method's settings, which are those of `factorise`."""

    loss: str = "kl"
    start: Callable[[np.ndarray, int, np.random.Generator, np.ndarray | None], Start] = random_start
    tolerance: float = 1e-6
    iterations: int = 10_000
    fixed: np.ndarray | None = None
    weights: np.ndarray | None = None

    @classmethod
    def checked(cls, loss: str, start: str, **settings: Any) -> "Engine":
        """An engine from a user's options."""
        return cls(choose("loss", loss, LOSSES), STARTS[choose("start", start, STARTS)], **settings)

    def resume(self, counts: np.ndarray, start: Start, tolerance: float | None = None) -> Factors:
        """Descend from `start`."""
        return factorise(
            counts,
            start,
            loss=self.loss,
            held=0 if self.fixed is None else self.fixed.shape[1],
            weights=self.weights,
            tolerance=tolerance or self.tolerance,
            iterations=self.iterations,
        )

    def run(self, counts: np.ndarray, rank: int, rng: np.random.Generator, tolerance: float | None = None) -> Factors:
        """Descend from a new start."""
        return self.resume(counts, self.start(counts, rank, rng, self.fixed), tolerance)

    def runs(
        self, counts: np.ndarray, rank: int, times: int, problem: Problem, tolerance: float = ROUGH
    ) -> list[Factors]:
        """Descend from many starts, far enough to compare them."""
        return repeated(partial(self.run, counts, rank, tolerance=tolerance), times, problem, f"Rank {rank}")

    def best(
        self, counts: np.ndarray, rank: int, times: int, problem: Problem, rivals: Sequence[Factors] = ()
    ) -> Factors:
        """The best of many starts and any `rivals`. All go part of the way, a quarter further, and one to the end."""
        check_size("matrix cells", times * rank * sum(counts.shape), "The set of restarts")
        runs = sorted([*rivals, *self.runs(counts, rank, times, problem, _FIRST_LOOK)], key=lambda run: run.loss)
        leaders = [run[:2] for run in runs[: (len(runs) + 3) // 4]]
        if len(leaders) > 1:
            further = partial(self.resume, counts, tolerance=ROUGH)
            runs = run_tasks(further, leaders, workers=problem.workers, label=f"Rank {rank}")
        return self.resume(counts, min(runs, key=lambda run: run.loss)[:2])


def solution_of(run: Factors, notes: dict[str, Any], scale: np.ndarray | float = 1.0) -> Solution:
    """A run as a method's answer. `scale` (G) turns exposures back into mutations if samples were rescaled."""
    return Solution(run.signatures, run.exposures * scale, {"converged": run.converged, "loss": run.loss} | notes)


def one_run_a_rank(
    engine: Engine, counts: np.ndarray, ranks: range, problem: Problem
) -> tuple[dict[int, Factors], pd.DataFrame]:
    """A single run at each rank, and a table of how well each fits."""
    task = partial(_single_run, engine, counts, problem.seed)
    runs = dict(zip(ranks, run_tasks(task, ranks, workers=problem.workers, label="Fitting each rank"), strict=True))
    rows = {rank: fit_measures(counts, run.signatures @ run.exposures) for rank, run in runs.items()}
    return runs, evidence_table(rows)


def _single_run(engine: Engine, counts: np.ndarray, seed: int, rank: int) -> Factors:
    return engine.run(counts, rank, np.random.default_rng(seed))

"""Repeated runs of the engine, each with its own random stream."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from sigkit.errors import choose
from sigkit.parallel import run_tasks
from sigkit.problem import Problem, Solution
from sigkit.solvers.factorisation import LOSSES, STARTS, Factorisation, Start, factorise, nndsvd_start, random_start

Result = TypeVar("Result")
ROUGH = 1e-4  # a tolerance that tells one local minimum from another


def repeated(task: Callable[[np.random.Generator], Result], times: int, problem: Problem, label: str) -> list[Result]:
    """Call `task` with each of `times` generators, which depend on the problem's seed alone."""
    return run_tasks(partial(_seeded, task, problem.seed), range(times), workers=problem.workers, label=label)


def _seeded(task: Callable[[np.random.Generator], Result], seed: int, number: int) -> Result:
    return task(np.random.default_rng([seed, number]))


@dataclass(frozen=True)
class Engine:
    """The engine with a method's settings, which are those of `factorise`."""

    loss: str = "kl"
    start: str = "random"
    tolerance: float = 1e-6
    iterations: int = 10_000
    fixed: np.ndarray | None = None
    weights: np.ndarray | None = None

    @classmethod
    def checked(cls, loss: str, start: str, **settings: Any) -> "Engine":
        """An engine from a user's options."""
        return cls(choose("loss", loss, LOSSES), choose("start", start, STARTS), **settings)

    def resume(self, counts: np.ndarray, start: Start, tolerance: float | None = None) -> Factorisation:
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

    def run(
        self, counts: np.ndarray, rank: int, rng: np.random.Generator, tolerance: float | None = None
    ) -> Factorisation:
        """Descend from a new start."""
        start = nndsvd_start if self.start == "nndsvd" else random_start
        return self.resume(counts, start(counts, rank, rng, self.fixed), tolerance)

    def runs(self, counts: np.ndarray, rank: int, times: int, problem: Problem) -> list[Factorisation]:
        """Descend from many starts, far enough to compare them."""
        return repeated(partial(self.run, counts, rank, tolerance=ROUGH), times, problem, f"Rank {rank}")

    def finish(self, counts: np.ndarray, runs: list[Factorisation]) -> Factorisation:
        """Take the run with the lowest loss the rest of the way."""
        return self.resume(counts, min(runs, key=lambda run: run.loss)[:2])

    def best(self, counts: np.ndarray, rank: int, times: int, problem: Problem) -> Factorisation:
        """The best of many starts."""
        return self.finish(counts, self.runs(counts, rank, times, problem))


def solution_of(run: Factorisation, notes: dict[str, Any], scale: np.ndarray | float = 1.0) -> Solution:
    """A run as a method's answer. `scale` (G) turns exposures back into mutations if samples were rescaled."""
    return Solution(run.signatures, run.exposures * scale, {"converged": run.converged, "loss": run.loss} | notes)

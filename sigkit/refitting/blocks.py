"""Spreading a refit that treats samples independently over workers."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sigkit.parallel import run_tasks, worker_count
from sigkit.problem import Problem


def sample_blocks(problem: Problem, size: int) -> list[Problem]:
    """Cut a problem into problems of at most `size` samples."""
    return [
        replace(
            problem,
            counts=problem.counts[:, block],
            samples=problem.samples[block],
            weights=None if problem.weights is None else problem.weights[:, block],
            opportunities=None,
            kept=None,
            workers=1,
        )
        for block in (slice(start, start + size) for start in range(0, len(problem.samples), size))
    ]


def in_blocks(solve: Callable[[Problem], np.ndarray], problem: Problem, size: int = 512) -> np.ndarray:
    """Apply `solve`, whose result has samples as its last axis, to blocks of samples on local threads, and join."""
    if len(problem.samples) <= size:
        return solve(problem)
    blocks = sample_blocks(problem, size)
    return np.concatenate(run_tasks(solve, blocks, workers=worker_count(problem.workers), label="Fitting"), axis=-1)

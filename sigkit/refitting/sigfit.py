"""sigfit's Bayesian fit of known signatures (Gori and Baez-Ortega 2018)."""

import math
from functools import partial

import numpy as np

from sigkit.errors import choose, number_between
from sigkit.parallel import run_tasks
from sigkit.problem import Problem, Solution
from sigkit.refitting.blocks import sample_blocks
from sigkit.solvers.regression.emu import Model
from sigkit.solvers.sampling.hamiltonian import Schedule
from sigkit.solvers.sampling.likelihood import Likelihood
from sigkit.solvers.sampling.sigfit import MODELS, Fitting, supported
from sigkit.solvers.sampling.summaries import convergence, effective_draws, highest_density, split_r_hat

_BLOCK = 128
_STORED_CELLS = 50_000_000  # a large cohort keeps fewer of its draws; its intervals use them all


def refit(
    problem: Problem,
    *,
    model: str = "multinomial",
    draws: int = 300,
    warmup: int = 100,
    steps: int = 24,
    level: float = 0.95,
) -> Solution:
    """Posterior mean exposures with highest-density intervals.

    ``diagnostics["supported"]`` marks the exposures whose interval stays above 1% of the sample.

    Parameters
    ----------
    model : {"multinomial", "poisson", "negbin"}
        The negative binomial learns each channel's overdispersion from the cohort.
    draws, warmup : int
        Trajectories kept, and run before those.
    steps : int
        Leapfrog steps in a trajectory.
    level : float
        Of the intervals.
    """
    size = problem.reference.shape[1]
    samples = len(problem.samples)
    level = number_between("level", level, 0, 1)
    model = choose("model", model, MODELS)
    block = samples if model == "negbin" else min(samples, _BLOCK)  # the overdispersion ties samples together
    schedule = Schedule.checked(warmup, draws, steps, size * block)
    thinning = math.ceil(schedule.draws * size * samples / _STORED_CELLS)
    task = partial(_sample, model, schedule, level, thinning)
    blocks = run_tasks(task, list(enumerate(sample_blocks(problem, block))), workers=problem.workers, label="Sampling")
    kept, mean, lower, upper, r_hat, effective = (np.concatenate(part, axis=-1) for part in zip(*blocks, strict=True))
    return Solution(
        problem.reference,
        mean,
        {"level": level, "interval": "highest posterior density"} | convergence(r_hat, effective),
        {"lower": lower, "upper": upper, "supported": supported(lower, problem.counts)},
        per_sample={"r_hat": r_hat.max(axis=0), "effective_draws": effective.min(axis=0)},
        draws=kept,
    )


def _sample(
    model: str, schedule: Schedule, level: float, thinning: int, block: tuple[int, Problem]
) -> tuple[np.ndarray, ...]:
    number, part = block
    posterior = Fitting(Likelihood(part.counts, part.weights), part.reference, model)
    # With one pseudo-mutation a signature, EMu's estimate is this posterior's mode in log coordinates.
    start = Model.of(part.counts, part.weights).activities(posterior.signatures, tolerance=1).T
    chain = schedule.warmed(posterior, np.ascontiguousarray(start), np.random.default_rng([part.seed, number]))
    states = chain.draws(schedule.draws)
    draws = np.array([posterior.exposures(posterior.signatures, x).astype(np.float32) for x in states])
    mean = draws.mean(axis=0, dtype=float)
    return draws[::thinning].copy(), mean, *highest_density(draws, level), split_r_hat(draws), effective_draws(draws)

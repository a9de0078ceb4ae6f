"""sigfit's Bayesian extraction and fit-extraction (Gori and Baez-Ortega 2018)."""

from dataclasses import replace
from functools import partial

import numpy as np

from sigkit.errors import choose, number_between, whole_number
from sigkit.extraction.parts.posterior import estimated, starting_point, summarised
from sigkit.extraction.parts.ranks import candidates, evidence_table, rank_notes
from sigkit.parallel import run_tasks
from sigkit.problem import Problem, Solution
from sigkit.results import expected_counts
from sigkit.solvers.sampling.hamiltonian import Schedule
from sigkit.solvers.sampling.likelihood import Likelihood
from sigkit.solvers.sampling.sigfit import MODELS, Extraction, supported
from sigkit.solvers.similarity import paired_cosines


def extract(
    problem: Problem,
    *,
    model: str = "multinomial",
    draws: int = 200,
    warmup: int = 80,
    steps: int = 48,
    extensions: int = 1,
    level: float = 0.95,
    min_rank: int = 2,
    max_rank: int = 8,
) -> Solution:
    """Posterior means of signatures and exposures, with highest-density intervals.

    With ``fixed=``, new signatures are sampled beside the known ones, which the original calls fit-extract.

    Parameters
    ----------
    model : {"multinomial", "poisson", "negbin"}
        The negative binomial learns each channel's overdispersion from the cohort.
    draws, warmup : int
        Trajectories kept, and run before those.
    steps : int
        Leapfrog steps in a trajectory.
    extensions : int
        How often a chain that has not converged may go on, with trajectories three times as long.
    level : float
        Of the intervals.
    min_rank, max_rank : int
        The ranks among which the elbow of the reconstruction's cosine is sought; the two ends cannot be chosen.
    """
    ranks = candidates(problem, min_rank, max_rank)
    level = number_between("level", level, 0, 1)
    schedule = Schedule.checked(warmup, draws, steps, ranks[-1] * sum(problem.counts.shape))
    model = choose("model", model, MODELS)
    notes = {}
    rank = ranks[0]
    extensions = whole_number("extensions", extensions, least=0)
    if problem.rank is None:
        trial = partial(_trial_cosine, problem, model, schedule.trial())
        cosines = run_tasks(trial, ranks, workers=problem.workers, label="Choosing the rank")
        evidence = evidence_table({rank: {"cosine": cosine} for rank, cosine in zip(ranks, cosines, strict=True)})
        evidence.insert(0, "bend", -evidence["cosine"].diff().diff().shift(-1))
        if len(ranks) > 2:
            rank = int(evidence["bend"].idxmax())
        notes = rank_notes(evidence, "the sharpest bend in the reconstruction's cosine", rank, evidence["bend"])
    solution = _sampled(problem, model, schedule, rank, level, extensions)
    solution.notes |= notes
    return solution


def _sampled(problem: Problem, model: str, schedule: Schedule, rank: int, level: float, extensions: int) -> Solution:
    held = problem.reference.shape[1]
    posterior = Extraction(Likelihood(problem.counts, problem.weights), problem.reference, rank - held, model)
    start = posterior.packed(*starting_point(problem, rank))
    chain = schedule.warmed(posterior, start, np.random.default_rng(problem.seed))
    summarise = partial(summarised, centre=partial(np.mean, dtype=float), level=level, held=held)
    solution = estimated(chain, schedule.draws, extensions, posterior.factors, summarise)
    solution.signatures[:, :held] = problem.reference
    solution.per_exposure["supported"] = supported(solution.per_exposure["lower"], problem.counts)
    return solution


def _trial_cosine(problem: Problem, model: str, schedule: Schedule, rank: int) -> float:
    solution = _sampled(replace(problem, workers=1), model, schedule, rank, level=0.5, extensions=0)
    fitted = expected_counts(solution.signatures, solution.exposures, problem.weights)
    return float(paired_cosines(problem.counts.reshape(-1, 1), fitted.reshape(-1, 1))[0])

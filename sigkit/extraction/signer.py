"""signeR (Rosales et al. 2017): an empirical Bayes Poisson factorisation, with the rank chosen by BIC."""

from collections.abc import Callable
from functools import partial

import numpy as np

from sigkit.errors import number_between, whole_number, yes_or_no
from sigkit.extraction.parts.posterior import estimated, starting_point, summarised
from sigkit.extraction.parts.ranks import candidates, evidence_table, rank_notes
from sigkit.problem import Problem, Solution
from sigkit.solvers.regression.emu import Model
from sigkit.solvers.sampling.hamiltonian import Chain, Schedule
from sigkit.solvers.sampling.likelihood import Likelihood
from sigkit.solvers.sampling.signer import Constants, Hierarchy, Signer

# The original's constants since 2023: (lp, ap, bp) for signatures and (le, ae, be) for exposures.
_OF_SIGNATURES = (5.3329, 0.8005, 0.043)
_OF_EXPOSURES = (1.436, 2.0506, 1.325)


def extract(
    problem: Problem,
    *,
    estimate_hyper: bool = True,
    draws: int = 200,
    warmup: int = 160,
    steps: int = 32,
    extensions: int = 1,
    level: float = 0.95,
    min_rank: int = 1,
    max_rank: int = 30,
) -> Solution:
    """Posterior medians of signatures and exposures, with highest-density intervals and draws.

    Parameters
    ----------
    estimate_hyper : bool
        Learn the hyperpriors by EM during the warm-up, as the paper does. Otherwise use the constants that have been
        the R package's default since 2023.
    draws, warmup : int
        Trajectories kept, and run before those.
    steps : int
        Leapfrog steps in a trajectory.
    extensions : int
        How often a chain that has not converged may go on, with trajectories three times as long.
    level : float
        Of the intervals.
    min_rank, max_rank : int
        The ranks to search. They stay below the numbers of samples and of channels.
    """
    ranks = candidates(problem, min_rank, max_rank)
    level = number_between("level", level, 0, 1)
    ranks = ranks[: max(min(problem.counts.shape) - ranks[0], 1)]
    schedule = Schedule.checked(warmup, draws, steps, ranks[-1] * sum(problem.counts.shape))
    rank = ranks[0]
    notes = {}
    extensions = whole_number("extensions", extensions, least=0)
    learned = yes_or_no("estimate_hyper", estimate_hyper)
    if problem.rank is None:
        evidence = evidence_table(halving_search(partial(_bic, problem, learned, schedule.trial()), ranks)).sort_index()
        rank = int(evidence["bic"].idxmax())
        notes = rank_notes(evidence, "the highest median BIC over the draws", rank, evidence["bic"])
    posterior, chain = _warmed(problem, learned, schedule, rank)
    summarise = partial(summarised, centre=np.median, level=level)
    solution = estimated(chain, schedule.draws, extensions, posterior.factors, summarise)
    constants = [constant for prior in posterior.priors for constant in prior.constants]
    solution.notes |= notes | {"hyperpriors": dict(zip(("lp", "ap", "bp", "le", "ae", "be"), constants, strict=True))}
    if learned:
        solution.notes["last_em_change"] = max(prior.movement for prior in posterior.priors)
    return solution


def halving_search(measure: Callable[[int], dict[str, float]], ranks: range) -> dict[int, dict[str, float]]:
    """Stride up the ranks while ``bic`` rises, then try ever closer on both sides of the best. Returns those tried."""
    stride = 2 ** max(int(np.log2(len(ranks))) - 2, 0)
    rows: dict[int, dict[str, float]] = {}

    def best() -> int:
        return max(rows, key=lambda rank: rows[rank]["bic"])

    for rank in ranks[::stride]:
        rows[rank] = measure(rank)
        if rank != best():
            break
    while stride := stride // 2:
        rows |= {rank: measure(rank) for rank in (best() - stride, best() + stride) if rank in ranks}
    return rows


def _warmed(problem: Problem, learned: bool, schedule: Schedule, rank: int) -> tuple[Signer, Chain]:
    signatures, activities = starting_point(problem, rank)
    decay, shape, rate = _OF_EXPOSURES
    constants = _OF_SIGNATURES, (decay, shape, rate / np.sqrt(rank) if problem.rank is None else rate)
    if learned:
        balance = np.sqrt(activities.mean(axis=1) * len(signatures))  # each signature's two factors get the same mean
    else:
        balance = np.array([_likeliest_scale(*pair, constants) for pair in zip(signatures.T, activities, strict=True)])
    factors = signatures * balance, activities / balance[:, None]
    posterior = Signer(Likelihood(problem.counts, problem.weights), *factors, (None, None) if learned else constants)
    return posterior, schedule.warmed(posterior, posterior.start, np.random.default_rng(problem.seed))


def _likeliest_scale(signature: np.ndarray, activities: np.ndarray, constants: tuple[Constants, Constants]) -> float:
    """The c at which the prior has most mass near (c * signature, activities / c). The likelihood ignores c."""
    first = Hierarchy(signature, constants[0])
    second = Hierarchy(activities, constants[1])

    def log_mass(c: float) -> float:
        jacobian = (len(signature) - len(activities)) * np.log(c)
        return first.log_density(c * signature) + second.log_density(activities / c) + jacobian

    return max(np.geomspace(0.1, 1e7, 50), key=log_mass)


def _bic(problem: Problem, learned: bool, schedule: Schedule, rank: int) -> dict[str, float]:
    posterior, chain = _warmed(problem, learned, schedule, rank)
    likelihoods = np.array([posterior.log_likelihood(x) for x in chain.draws(schedule.draws)])
    likelihoods += Model.of(problem.counts, problem.weights).constant()
    bics = 2 * likelihoods - rank * sum(problem.counts.shape) * np.log(len(problem.samples))
    return dict(zip(("bic", "bic_lower", "bic_upper"), np.quantile(bics, [0.5, 0.25, 0.75]), strict=True))

"""EMu (Fischer et al. 2013): expectation-maximisation under opportunities, with the rank chosen by BIC."""

from functools import partial
from typing import NamedTuple

import numpy as np

from sigkit.errors import number_between, whole_number
from sigkit.extraction.parts.ranks import candidates, last_worth_adding, rank_notes, scan_ranks
from sigkit.extraction.parts.runs import repeated
from sigkit.problem import Problem, Solution
from sigkit.progress import track
from sigkit.solvers.regression.emu import Model

_DECISIVE = 20  # a smaller gain in BIC ends the search
_ROUNDS = 1000  # of alternating least squares
_ROUGH = 1e-2  # Newton's tolerance within EM, where the step that meets it leaves about its square


class Scored(NamedTuple):
    evidence: float
    signatures: np.ndarray  # K x N
    activities: np.ndarray  # G x N


def extract(
    problem: Problem, *, restarts: int = 10, iterations: int = 10_000, max_rank: int = 30, sites: float = 1e6
) -> Solution:
    """Maximise the likelihood of signatures, with exposures integrated out.

    Parameters
    ----------
    restarts : int
        Starts for each rank.
    iterations : int
        The most EM steps.
    max_rank : int
    sites : float
        The mean opportunity of a channel, which sets the scale of the flat prior on activities. In the original,
        the units of the opportunity table do that; here they make no difference. More sites favour a lower rank.
    """
    restarts = whole_number("restarts", restarts)
    iterations = whole_number("iterations", iterations)
    log_sites = np.log(number_between("sites", sites, 1e-6))
    model = Model.of(problem.counts, problem.weights)
    channels, samples = problem.counts.shape
    constant = model.constant()

    def attempt(rank: int, _: object) -> tuple[Scored, dict]:
        runs = repeated(partial(_start, model, rank), restarts, problem, f"Rank {rank}")
        best = max(runs, key=lambda run: run.evidence)
        likelihood = best.evidence + constant - samples * rank * log_sites
        return best, {"bic": 2 * likelihood - rank * (channels - 1) * np.log(samples), "log_likelihood": likelihood}

    ranks = candidates(problem, 1, max_rank)
    starts, evidence = scan_ranks(ranks, attempt, lambda so_far: so_far["bic"].diff().iloc[-1] < _DECISIVE)
    chosen = last_worth_adding(evidence["bic"].diff(), _DECISIVE)
    (_, signatures, activities), steps = maximised(model, starts[chosen], iterations, constant)
    notes = {"converged": steps < iterations, "iterations": steps}
    if problem.rank is None:
        notes |= rank_notes(evidence, f"the last rank to raise BIC by {_DECISIVE}", chosen, evidence["bic"])
    errors = {"signature_error": model.signature_errors(signatures, activities)}
    return Solution(signatures, model.assigned(signatures, activities), notes, per_channel=errors)


def maximised(model: Model, estimate: Scored, iterations: int, constant: float) -> tuple[Scored, int]:
    """Alternate M- and E-steps until the log-likelihood gains under 0.1, or under 1e-7 of itself."""
    for step in track(iter(range(iterations)), "EM"):
        spectra = model.spectra(estimate.signatures, estimate.activities, _ROUGH)
        sums = spectra.sum(axis=0)
        better = _scored(model, spectra / sums, estimate.activities * sums)
        gain = better.evidence - estimate.evidence
        estimate = better
        if gain < max(0.1, 1e-7 * abs(estimate.evidence + constant)):
            return estimate, step + 1
    return estimate, iterations


def _scored(model: Model, signatures: np.ndarray, start: np.ndarray | None = None) -> Scored:
    activities = model.activities(signatures, start, tolerance=_ROUGH)
    return Scored(model.evidence(signatures, activities), signatures, activities)


def _start(model: Model, rank: int, rng: np.random.Generator) -> Scored:
    """Random signatures, improved by alternating least squares with negatives clipped, and scored."""
    rates = model.counts / np.where(model.weights > 0, model.weights, 1)
    spectra = rng.random((rank, rates.shape[1]))
    total = np.square(rates).sum()
    best = spectra
    lowest = np.inf
    for _ in range(_ROUNDS):
        activities = _clipped_solution(spectra @ spectra.T, spectra @ rates.T)
        gram = activities @ activities.T
        products = activities @ rates
        spectra = _clipped_solution(gram, products)
        error = np.sqrt(max(total + np.vdot(spectra, gram @ spectra - 2 * products), 0))
        if error >= lowest * (1 - 1e-6):
            break
        best, lowest = spectra, error
    signatures = best.T / best.sum(axis=1) + 1e-3 / rates.shape[1]
    return _scored(model, signatures / signatures.sum(axis=0))


def _clipped_solution(gram: np.ndarray, products: np.ndarray) -> np.ndarray:
    ridge = 1e-10 * gram.trace() * np.eye(len(gram))
    solution = np.linalg.inv(gram + ridge) @ products
    return np.maximum(solution, 1e-9 * solution.max())

"""Plain NMF with restarts, and a rank at which further signatures only fit noise."""

from functools import partial

import numpy as np
import pandas as pd

from sigkit.errors import number_between, whole_number
from sigkit.extraction.parts.ranks import candidates, fit_measures, past_peak, rank_notes, scan_ranks
from sigkit.extraction.parts.runs import ROUGH, Engine, solution_of
from sigkit.problem import Problem, Solution
from sigkit.results import expected_counts
from sigkit.solvers.nmf.factorisation import Factors, Start

_MARGIN = 1.25  # how many times the gain expected of noise a signature must earn
_SEARCH_RESTARTS = 2


def extract(
    problem: Problem,
    *,
    restarts: int = 20,
    loss: str = "kl",
    start: str = "random",
    max_rank: int = 40,
    tolerance: float = 1e-6,
) -> Solution:
    """Non-negative matrix factorisation (Lee and Seung 2001; Brunet et al. 2004), as the best of many starts.

    A signature fitted to K x G cells of pure noise lowers their deviance by about the dispersion times
    ``(sqrt(K) + sqrt(G)) ** 2``, the square of the noise's largest singular value. Each signature scores its
    gain in that unit, less 1.25, and the rank with the highest running total is chosen.

    Parameters
    ----------
    restarts : int
    loss : {"kl", "frobenius"}
    start : {"random", "nndsvd"}
    max_rank : int
        The most new signatures that the search tries.
    tolerance : float
        The best run stops when 20 steps gain less than this share of the loss, twice running.
    """
    tolerance = number_between("tolerance", tolerance, 1e-12, 0.1)
    engine = Engine.checked(loss, start, tolerance=tolerance, fixed=problem.signatures, weights=problem.weights)
    restarts = whole_number("restarts", restarts)
    ranks = candidates(problem, 1, max_rank)
    if problem.rank is not None:
        return solution_of(engine.best(problem.counts, problem.rank, restarts, problem), {})
    found, evidence = scan_ranks(ranks, partial(_attempt, problem, engine), lambda so_far: past_peak(_scores(so_far)))
    evidence.insert(0, "score", _scores(evidence))
    rank = int(evidence["score"].idxmax())
    best = engine.best(problem.counts, rank, restarts, problem, rivals=[found[rank]])
    rule = f"the highest score: each signature adds its gain over that expected of noise, less {_MARGIN}"
    return solution_of(best, rank_notes(evidence, rule, rank, evidence["score"]))


def _attempt(problem: Problem, engine: Engine, rank: int, last: Factors | None) -> tuple[Factors, dict]:
    """Fit a rank afresh, and from the rank before."""
    counts = problem.counts
    runs = engine.runs(counts, rank, _SEARCH_RESTARTS, problem)
    if last is not None:
        runs.append(engine.resume(counts, _grown(problem, last), ROUGH))
    run = min(runs, key=lambda run: run.loss)
    gain = np.nan if last is None else _gain_over_noise(counts, last.loss, run.loss, rank, engine.loss)
    fitted = expected_counts(*run[:2], problem.weights)
    return run, {"gain_over_noise": gain, "loss": run.loss} | fit_measures(counts, fitted)


def _scores(evidence: pd.DataFrame) -> pd.Series:
    return (evidence["gain_over_noise"] - _MARGIN).fillna(0).cumsum()


def _grown(problem: Problem, run: Factors) -> Start:
    """Add a signature shaped like the excess of the worst-fitted sample, and lift the free entries off zero."""
    counts = problem.counts
    fitted = expected_counts(*run[:2], problem.weights)
    excess = np.maximum(counts - fitted, 0)
    shape = excess[:, (excess**2 / (fitted + 1)).sum(axis=0).argmax()] + 0.01 * counts.mean(axis=1) + 1e-9
    totals = counts.sum(axis=0)
    rank = len(run.exposures)
    signatures = np.column_stack([run.signatures + 0.01 / len(counts), shape / shape.sum()])
    signatures[:, : problem.reference.shape[1]] = problem.reference
    return signatures, np.vstack([run.exposures + 0.01 * totals / rank, 0.05 * totals])


def _gain_over_noise(counts: np.ndarray, before: float, after: float, rank: int, loss: str) -> float:
    channels = int(counts.any(axis=1).sum())
    samples = counts.shape[1]
    freedom = (channels - rank) * (samples - rank)
    poisson = 0.5 if loss == "kl" else counts.mean()  # the loss of a cell under counting noise alone
    noise = max(after / freedom, poisson) if freedom > 0 else poisson
    return (before - after) / (noise * (np.sqrt(channels) + np.sqrt(samples)) ** 2)

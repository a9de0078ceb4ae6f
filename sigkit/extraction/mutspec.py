"""MutSpec: the best of many NMF runs, at a rank that is judged against randomised data."""

import numpy as np
import pandas as pd

from sigkit.errors import whole_number
from sigkit.extraction.parts.ranks import candidates, fit_measures, last_worth_adding, rank_notes, scan_ranks
from sigkit.extraction.parts.runs import Engine, solution_of
from sigkit.problem import Problem, Solution

_RULE = "the last rank that removes a larger share of the remaining loss than it does in randomised data"


def extract(
    problem: Problem,
    *,
    restarts: int = 200,
    search_restarts: int = 50,
    loss: str = "kl",
    start: str = "random",
    max_rank: int = 25,
) -> Solution:
    """The best of 200 NMF runs on counts (Ardin et al. 2016), which is also MutationalPatterns' extraction.

    Parameters
    ----------
    restarts : int
    search_restarts : int
        Runs at each rank of the search, on the catalogue and on a copy with each sample's channels shuffled.
    loss : {"kl", "frobenius"}
    start : {"random", "nndsvd"}
    max_rank : int
    """
    engine = Engine.checked(loss, start)
    ranks = candidates(problem, 1, max_rank)
    restarts = whole_number("restarts", restarts)
    search_restarts = whole_number("search_restarts", search_restarts)
    rank = problem.rank
    notes = {}
    if rank is None:
        evidence = _search(problem, engine, ranks, search_restarts)
        rank = last_worth_adding(evidence["excess_gain"], 0)
        notes = rank_notes(evidence, _RULE, rank)
    return solution_of(engine.best(problem.counts, rank, restarts, problem), notes)


def _search(problem: Problem, engine: Engine, ranks: range, restarts: int) -> pd.DataFrame:
    counts = problem.counts
    shuffled = np.random.default_rng(problem.seed).permuted(counts, axis=0)
    exact = 1e-6 * counts.sum()  # a loss below this is rounding

    def attempt(rank: int, before: np.ndarray | None) -> tuple[np.ndarray, dict]:
        real, random = (engine.best(data, rank, restarts, problem) for data in (counts, shuffled))
        losses = np.array([real.loss, random.loss]) + exact
        gain, random_gain = 1 - losses / (np.nan if before is None else before)
        row = {"excess_gain": gain - random_gain, "loss": real.loss, "randomised_loss": random.loss}
        return losses, row | fit_measures(counts, real.signatures @ real.exposures)

    return scan_ranks(ranks, attempt, lambda evidence: evidence["excess_gain"].iloc[-1] < 0)[1]

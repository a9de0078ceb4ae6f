"""Helmsman: one short NMF run on proportions."""

import numpy as np
import pandas as pd

from sigkit.extraction.parts.ranks import candidates, fit_measures, last_worth_adding, rank_notes, scan_ranks
from sigkit.extraction.parts.runs import Engine, solution_of
from sigkit.problem import Problem, Solution
from sigkit.solvers.nmf.factorisation import Factors

_LEAST_GAIN = 0.001
_RULE = f"the rank before explained variance first gains less than {_LEAST_GAIN}, from rank 3 on"


def extract(problem: Problem, *, max_rank: int | None = None) -> Solution:
    """One KL-NMF run of at most 200 steps on each sample's proportions (Carlson, Li and Zöllner 2018).

    Parameters
    ----------
    max_rank : int, optional
        Where the search ends if every rank gains 0.001 in explained variance. By default, the samples less one.
    """
    totals = problem.counts.sum(axis=0)
    shares = problem.counts / totals
    ranks = candidates(problem, 1, max(len(totals) - 1, 1) if max_rank is None else max_rank)

    def attempt(rank: int, _: object) -> tuple[Factors, dict]:
        run = Engine(iterations=200).run(shares, rank, np.random.default_rng(problem.seed))
        return run, fit_measures(shares, run.signatures @ run.exposures)

    runs, evidence = scan_ranks(ranks, attempt, lambda evidence: _gains(evidence).iloc[-1] < _LEAST_GAIN)
    if problem.rank is not None:
        return solution_of(runs[problem.rank], {}, totals)
    rank = last_worth_adding(_gains(evidence), _LEAST_GAIN)
    evidence.insert(0, "gain", evidence["explained_variance"].diff())
    return solution_of(runs[rank], rank_notes(evidence, _RULE, rank), totals)


def _gains(evidence: pd.DataFrame) -> pd.Series:
    return evidence["explained_variance"].diff().where(evidence.index >= 3)

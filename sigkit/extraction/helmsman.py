"""Helmsman: one short NMF run on proportions."""

from sigkit.extraction.parts.ranks import candidates, last_worth_adding, rank_notes
from sigkit.extraction.parts.runs import Engine, one_run_a_rank, solution_of
from sigkit.problem import Problem, Solution

_LEAST_GAIN = 0.001


def extract(problem: Problem, *, max_rank: int = 5) -> Solution:
    """One KL-NMF run of at most 200 steps on each sample's proportions (Carlson, Li and Zöllner 2018).

    Parameters
    ----------
    max_rank : int
        From rank 3 up to this, the search stops once explained variance gains less than 0.001.
    """
    totals, ranks = problem.counts.sum(axis=0), candidates(problem, 1, max_rank)
    runs, evidence = one_run_a_rank(Engine(iterations=200), problem.counts / totals, ranks, problem)
    if problem.rank is not None:
        return solution_of(runs[problem.rank], {}, totals)
    evidence.insert(0, "gain", evidence["explained_variance"].diff())
    rank = last_worth_adding(evidence["gain"].where(evidence.index >= 3), _LEAST_GAIN)
    rule = f"the rank before explained variance first gains less than {_LEAST_GAIN}, from rank 3 on"
    return solution_of(runs[rank], rank_notes(evidence, rule, rank), totals)

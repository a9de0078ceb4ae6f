"""SomaticSignatures: one NMF run on proportions."""

from sigkit.extraction.parts.ranks import candidates, elbow_depths, rank_notes
from sigkit.extraction.parts.runs import Engine, one_run_a_rank, solution_of
from sigkit.problem import Problem, Solution


def extract(problem: Problem, *, loss: str = "kl", start: str = "random", max_rank: int = 15) -> Solution:
    """One NMF run on each sample's proportions, at the elbow of the residual sum of squares (Gehring et al. 2015).

    Parameters
    ----------
    loss : {"kl", "frobenius"}
    start : {"random", "nndsvd"}
    max_rank : int
        The end of the curve whose elbow is sought.
    """
    totals = problem.counts.sum(axis=0)
    engine = Engine.checked(loss, start, iterations=2000)
    ranks = candidates(problem, 1, max_rank)
    runs, evidence = one_run_a_rank(engine, problem.counts / totals, ranks, problem)
    if problem.rank is not None:
        return solution_of(runs[problem.rank], {}, totals)
    evidence.insert(0, "elbow", elbow_depths(evidence["rss"]))
    rank = int(evidence["elbow"].idxmax())
    rule = "the elbow of the logarithm of the residual sum of squares"
    return solution_of(runs[rank], rank_notes(evidence, rule, rank, evidence["elbow"]), totals)

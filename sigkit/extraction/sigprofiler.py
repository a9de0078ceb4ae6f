"""SigProfilerExtractor, the successor of the WTSI framework."""

import numpy as np
import pandas as pd

from sigkit.extraction.parts.consensus import HUNGARIAN
from sigkit.extraction.parts.hypermutators import burden_cap
from sigkit.extraction.parts.ranks import candidates, rank_notes
from sigkit.extraction.parts.resampling import Pipeline
from sigkit.extraction.parts.runs import Engine
from sigkit.problem import Problem, Solution

_RULE = "the lowest rank, of those as stable as the highest stable one, that does not fit significantly worse than it"


def extract(
    problem: Problem, *, replicates: int = 100, start: str = "random", min_rank: int = 1, max_rank: int = 25
) -> Solution:
    """KL-NMF of resampled catalogues with hypermutators scaled down, joined by matching (Islam et al. 2022).

    A rank is stable if its clusters' mean silhouette is at least 0.8 and the worst is at least 0.2.

    Parameters
    ----------
    replicates : int
        At each rank; every rank sees the same resampled catalogues.
    start : {"random", "nndsvd"}
    min_rank, max_rank : int
    """
    counts = problem.counts
    ranks = candidates(problem, min_rank, max_rank)
    cap = burden_cap(counts.sum(axis=0), least=100 * len(counts))
    pipeline = Pipeline(Engine.checked("kl", start), replicates, HUNGARIAN, cut=0, discard=0, floor=1e-4, cap=cap)
    if problem.rank is not None:
        solution = pipeline.solve(counts, problem.rank, problem)
    else:
        found, evidence = pipeline.search(counts, ranks, problem, _stable)
        errors = {rank: _relative_errors(counts, solution) for rank, solution in found.items()}
        rank, evidence["p_worse"] = choose_rank(evidence, errors)
        solution = found[rank]
        solution.notes |= rank_notes(evidence, _RULE, rank)
    solution.notes["burden_cap"] = cap
    solution.exposures *= counts.sum(axis=0) / solution.exposures.sum(axis=0)
    return solution


def _stable(silhouettes: np.ndarray) -> bool:
    return bool(silhouettes.mean() >= 0.8 and silhouettes.min() >= 0.2)


def _relative_errors(counts: np.ndarray, solution: Solution) -> np.ndarray:
    return np.linalg.norm(counts - solution.signatures @ solution.exposures, axis=0) / np.linalg.norm(counts, axis=0)


def choose_rank(evidence: pd.DataFrame, errors: dict[int, np.ndarray]) -> tuple[int, pd.Series]:
    """Step down from the highest stable rank until samples fit worse. Also gives the p-values of the ranks tested."""
    from scipy.stats import ranksums  # slow to import, and not needed at a fixed rank

    stable = evidence[evidence["stable"]]
    p_values = pd.Series(np.nan, evidence.index)
    if stable.empty:
        return evidence.index[0], p_values
    chosen = top = stable.index[-1]
    for rank in stable.index[stable["mean_stability"] >= stable.at[top, "mean_stability"]][-2::-1]:
        p_values[rank] = ranksums(errors[rank], errors[top]).pvalue
        if p_values[rank] < 0.05 and np.median(errors[rank]) > np.median(errors[top]):
            break
        chosen = rank
    return chosen, p_values

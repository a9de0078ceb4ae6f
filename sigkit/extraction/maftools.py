"""maftools: one NMF run, at a rank chosen by the cophenetic correlation."""

import numpy as np
from scipy.cluster.hierarchy import average, cophenet
from scipy.spatial.distance import pdist

from sigkit.errors import whole_number
from sigkit.extraction.parts.ranks import candidates, rank_notes, scan_ranks
from sigkit.extraction.parts.runs import Engine, solution_of
from sigkit.problem import Problem, Solution

_EMPTY_CHANNEL = 0.1
_MOST_SAMPLES = 2000  # in the tree, whose cost is quadratic
_RULE = "the first rank whose cophenetic correlation is lower than that of the rank before"


def extract(problem: Problem, *, search_restarts: int = 10, min_rank: int = 2, max_rank: int = 6) -> Solution:
    """One KL-NMF run on counts, at the rank where samples stop clustering alike (Mayakonda et al. 2018).

    Parameters
    ----------
    search_restarts : int
        Runs at each rank, whose agreement on each sample's largest signature is measured (Brunet et al. 2004).
    min_rank, max_rank : int
    """
    counts = np.where(problem.counts.any(axis=1, keepdims=True), problem.counts, _EMPTY_CHANNEL)
    engine = Engine(iterations=2000)
    ranks = candidates(problem, min_rank, max_rank)
    restarts = whole_number("search_restarts", search_restarts, least=2)
    rank = problem.rank
    notes = {}
    if rank is None:
        chosen = np.sort(np.random.default_rng(problem.seed).permutation(counts.shape[1])[:_MOST_SAMPLES])

        def attempt(rank: int, _: object) -> tuple[None, dict]:
            labels = [leading_signatures(run.exposures)[chosen] for run in engine.runs(counts, rank, restarts, problem)]
            return None, {"cophenetic": cophenetic_correlation(np.column_stack(labels))}

        evidence = scan_ranks(ranks, attempt)[1]
        rank = int(min(evidence.index[evidence["cophenetic"].diff() < -1e-12], default=ranks[-1]))
        notes = rank_notes(evidence, _RULE, rank)
    run = engine.run(counts, rank, np.random.default_rng(problem.seed))
    return solution_of(run, notes, problem.counts.sum(axis=0) / counts.sum(axis=0))


def leading_signatures(exposures: np.ndarray) -> np.ndarray:
    """Each sample's largest entry in H, as R's NMF would leave that factor; `exposures` is N x G, in mutations.

    R does not normalise its factors. Its updates share a signature's growth about equally between the two, so a row
    of H is the signature's exposures over the square root of their sum.
    """
    return (exposures / np.sqrt(exposures.sum(axis=1, keepdims=True))).argmax(axis=0)


def cophenetic_correlation(labels: np.ndarray) -> float:
    """How well an average-linkage tree keeps the share of runs that part two samples; `labels` is samples x runs."""
    distances = pdist(labels, "hamming")
    if not len(distances) or np.ptp(distances) == 0:
        return 1.0
    return float(cophenet(average(distances), distances)[0])

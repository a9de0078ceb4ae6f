"""The pipeline of the WTSI framework and its descendants: resample, factorise, cluster, and rank by stability."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from sigkit.errors import whole_number
from sigkit.extraction.parts.consensus import GREEDY, Clustering, consensus
from sigkit.extraction.parts.ranks import fit_measures, rank_notes, scan_ranks
from sigkit.extraction.parts.runs import Engine, repeated
from sigkit.limits import check_size
from sigkit.problem import Problem, Solution
from sigkit.refitting.bootstrap import redrawn
from sigkit.solvers.nmf.factorisation import Factors

_PATIENCE = 3  # unstable ranks in a row that end a search
_STABLE = 0.7


@dataclass(frozen=True)
class Pipeline:
    """One tool's settings."""

    engine: Engine
    replicates: int
    clustering: Clustering = GREEDY
    cut: float = 0.01  # the rarest channels are left out while they hold less than this share of all mutations
    discard: float = 0.07  # the share of replicates, the worst fitted, that is not clustered
    floor: float = 2.2e-16  # replaces zeros in a replicate
    cap: float = np.inf  # a replicate's samples are scaled down to this total

    def solve(self, counts: np.ndarray, rank: int, problem: Problem) -> Solution:
        """The consensus at one rank. Channels that were cut are zeros."""
        replicates = whole_number("replicates", self.replicates, least=2)
        check_size("matrix cells", replicates * rank * sum(counts.shape), "The set of replicates")
        kept = common_channels(counts, self.cut)
        task = partial(self.replicate, np.maximum(counts[kept], 1e-300), rank)
        ranked = sorted(repeated(task, replicates, problem, f"Rank {rank}"), key=lambda pair: pair[1])
        runs = [run for run, _ in ranked[: replicates - round(self.discard * replicates)]]
        solution = consensus(runs, self.clustering, np.random.default_rng([problem.seed, replicates]))
        whole = np.zeros((2, len(counts), rank))
        whole[:, kept] = solution.signatures, solution.per_channel["signature_sd"]
        solution.signatures, solution.per_channel["signature_sd"] = whole
        return solution

    def replicate(self, counts: np.ndarray, rank: int, rng: np.random.Generator) -> tuple[Factors, float]:
        """The fit to one resampled catalogue, and its Frobenius residual."""
        drawn = np.maximum(redrawn(counts, rng), self.floor)
        scale = np.minimum(self.cap / drawn.sum(axis=0), 1)
        run = self.engine.run(drawn * scale, rank, rng)
        run = run._replace(exposures=run.exposures / scale)
        return run, float(np.linalg.norm(drawn - run.signatures @ run.exposures))

    def search(
        self, counts: np.ndarray, ranks: range, problem: Problem, stable: Callable[[np.ndarray], bool]
    ) -> tuple[dict[int, Solution], pd.DataFrame]:
        """Solve rank after rank, until three in a row fail the test `stable` of their clusters' silhouettes."""

        def attempt(rank: int, _: object) -> tuple[Solution, dict]:
            solution = self.solve(counts, rank, problem)
            scores = solution.per_signature["stability"]
            row = {"least_stability": scores.min(), "mean_stability": scores.mean(), "stable": stable(scores)}
            return solution, row | fit_measures(counts, solution.signatures @ solution.exposures)

        return scan_ranks(ranks, attempt, lambda evidence: (~evidence["stable"].tail(_PATIENCE)).sum() == _PATIENCE)

    def highest_stable(self, counts: np.ndarray, ranks: range, problem: Problem) -> Solution:
        """The solution at the highest rank at which every signature is reproducible."""
        if problem.rank is not None:
            return self.solve(counts, problem.rank, problem)
        found, evidence = self.search(counts, ranks, problem, lambda scores: scores.min() >= _STABLE)
        rank = int(max(evidence.index[evidence["stable"]], default=ranks[0]))
        rule = f"the highest rank at which every cluster's silhouette is at least {_STABLE}"
        found[rank].notes |= rank_notes(evidence, rule, rank)
        return found[rank]


def common_channels(counts: np.ndarray, cut: float) -> np.ndarray:
    """A mask of the channels left once the rarest, together holding less than `cut` of all mutations, are dropped."""
    totals = counts.sum(axis=1)
    order = np.argsort(totals, kind="stable")
    kept = np.ones(len(totals), bool)
    kept[order[np.cumsum(totals[order]) < cut * totals.sum()]] = False
    return kept

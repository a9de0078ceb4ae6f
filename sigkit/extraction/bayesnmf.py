"""BayesNMF and SignatureAnalyzer: priors shrink the signatures that the data do not need to nothing."""

import math
from functools import partial

import numpy as np
import pandas as pd

from sigkit.errors import choose, number_between, whole_number
from sigkit.extraction.parts.ranks import rank_notes
from sigkit.extraction.parts.runs import repeated
from sigkit.limits import check_size
from sigkit.problem import Problem, Solution
from sigkit.solvers.nmf.relevance import Pruned, RelevancePrior, prune

PRIORS = ("l1", "l2", "l1-l2", "pcawg")
_RULE = "the commonest number of signatures left by the runs"


def extract(
    problem: Problem,
    *,
    prior: str = "l1",
    restarts: int = 10,
    max_rank: int = 96,
    shape: float = 10.0,
    dispersion: float = 1.0,
) -> Solution:
    """KL-NMF with automatic relevance determination (Tan and Févotte 2013; Kasar et al. 2015; Kim et al. 2016).

    With ``rank=``, runs start from that many signatures and all are returned; a pruned one has no exposure.

    Parameters
    ----------
    prior : {"l1", "l2", "l1-l2", "pcawg"}
        Exponential or half-normal on both factors; exponential on signatures and half-normal on exposures; or
        that with the constants of the PCAWG analysis.
    restarts : int
    max_rank : int
        The number of signatures that a run starts with, up to the number of channels.
    shape : float
        Of the relevances' inverse-gamma prior (the papers' a).
    dispersion : float
        The weight of the prior against the divergence (the papers' phi).
    """
    counts = problem.counts
    restarts = whole_number("restarts", restarts)
    most = min(whole_number("max_rank", max_rank), len(counts))
    size = problem.rank or most
    check_size("matrix cells", restarts * size * sum(counts.shape), "The set of restarts")
    shape = number_between("shape", shape, 2.01)
    dispersion = number_between("dispersion", dispersion, 1e-6, 1e6)
    constants = prior_for(choose("prior", prior, PRIORS), counts, size, shape, dispersion)
    runs = repeated(partial(_run, counts, size, constants), restarts, problem, "Pruning")
    table = pd.DataFrame({"rank": [run.alive.sum() for run in runs], "objective": [run.objective for run in runs]})
    notes = {}
    if problem.rank is None:
        evidence = table.groupby("rank")["objective"].agg(runs="size", objective="min")
        rank = int(evidence.sort_values(["runs", "objective"], ascending=[False, True]).index[0])
        table = table[table["rank"] == rank]
        notes = rank_notes(evidence, _RULE, rank, evidence["runs"])
    best = runs[int(table["objective"].idxmin())]
    kept = best.alive | (problem.rank is not None)
    totals = best.signatures.sum(axis=0)
    return Solution(
        (best.signatures / totals)[:, kept],
        (best.exposures * totals[:, None])[kept],
        notes | {"converged": best.converged, "objective": best.objective},
        per_signature={"relevance": best.relevance[kept], "pruned": ~best.alive[kept]},
    )


def prior_for(name: str, counts: np.ndarray, size: int, a: float, dispersion: float) -> RelevancePrior:
    """The constants of a named prior, for a run that starts with `size` signatures."""
    channels, samples = counts.shape
    mean = counts.mean() / size
    if name == "l1":
        return RelevancePrior(1, 1, math.sqrt((a - 1) * (a - 2) * mean), channels + samples + a + 1, dispersion)
    if name == "l2":
        return RelevancePrior(2, 2, math.pi * (a - 1) * mean / 2, (channels + samples) / 2 + a + 1, dispersion)
    if name == "l1-l2":
        b = mean * math.sqrt(2 / math.pi) * math.exp(math.lgamma(a - 1.5) - math.lgamma(a))
        return RelevancePrior(1, 2, b, channels + samples / 2 + a + 1, dispersion)
    return RelevancePrior(1, 2, 5.0, channels + samples / 2 + a - 1, dispersion)


def _run(counts: np.ndarray, size: int, prior: RelevancePrior, rng: np.random.Generator) -> Pruned:
    top = math.sqrt(counts.max())
    start = rng.uniform(0, top, (len(counts), size)), rng.uniform(0, top, (size, counts.shape[1]))
    return prune(counts, start, prior)

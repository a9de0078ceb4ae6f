"""The WTSI framework, with its later hierarchical extraction and refinement of exposures."""

from dataclasses import replace

import numpy as np

from sigkit.errors import InputError, number_between, yes_or_no
from sigkit.extraction.parts.ranks import candidates
from sigkit.extraction.parts.resampling import Pipeline
from sigkit.extraction.parts.runs import Engine
from sigkit.problem import Problem, Solution
from sigkit.solvers.regression.nnls import nnls
from sigkit.solvers.similarity import cosine_matrix, paired_cosines

_FEWEST_SAMPLES = 10
_SAME = 0.95  # the cosine at which a later layer's signature repeats an earlier one


def extract(
    problem: Problem,
    *,
    replicates: int = 100,
    channel_cut: float = 0.01,
    max_rank: int = 25,
    hierarchical: bool = False,
    explained: float = 0.9,
    refine: bool = False,
) -> Solution:
    """KL-NMF of bootstrap replicates, joined by partition clustering (Alexandrov et al. 2013).

    `sigkit.to_genome` then restates signatures from exomes for the genome.

    Parameters
    ----------
    replicates : int
        The worst fitted 7% are discarded.
    channel_cut : float
        The rarest channels are left out while they hold less than this share of all mutations.
    max_rank : int
    hierarchical : bool
        Extract again from the samples left unexplained, and pool the signatures. Implies `refine`.
    explained : float
        The reconstruction cosine at which a sample leaves the hierarchy.
    refine : bool
        Fit exposures again by NNLS, in place of the cluster means. `sigkit.refine_exposures` takes rules too.
    """
    pipeline = Pipeline(Engine(tolerance=1e-5), replicates, cut=number_between("channel_cut", channel_cut, 0, 0.5))
    explained = number_between("explained", explained, 0, 1)
    refine = yes_or_no("refine", refine)
    if yes_or_no("hierarchical", hierarchical):
        return _refined(problem, _layers(problem, pipeline, max_rank, explained))
    solution = pipeline.highest_stable(problem.counts, candidates(problem, 1, max_rank), problem)
    return _refined(problem, solution) if refine else solution


def _refined(problem: Problem, solution: Solution) -> Solution:
    return replace(solution, exposures=nnls(solution.signatures, problem.counts, problem.workers), per_exposure={})


def _layers(problem: Problem, pipeline: Pipeline, max_rank: int, explained: float) -> Solution:
    """Pool the signatures of successive layers. The notes on rank are the first layer's."""
    if problem.rank is not None:
        raise InputError("Hierarchical extraction chooses a rank for each layer. Leave out rank=, or set max_rank=.")
    layers: list[Solution] = []
    while True:
        layers.append(pipeline.highest_stable(problem.counts, candidates(problem, 1, max_rank), problem))
        left = paired_cosines(problem.counts, layers[-1].signatures @ layers[-1].exposures) < explained
        if left.all() or left.sum() < _FEWEST_SAMPLES:
            break
        problem = replace(problem, counts=problem.counts[:, left], samples=problem.samples[left])
    signatures = np.hstack([layer.signatures for layer in layers])
    depth = np.concatenate([np.full(len(layer.exposures), number + 1) for number, layer in enumerate(layers)])
    new = ~((cosine_matrix(signatures, signatures) >= _SAME) & (depth[:, None] < depth)).any(axis=0)
    stability = np.concatenate([layer.per_signature["stability"] for layer in layers])
    return replace(
        layers[0],
        signatures=signatures[:, new],
        per_channel={"signature_sd": np.hstack([layer.per_channel["signature_sd"] for layer in layers])[:, new]},
        per_signature={"stability": stability[new], "layer": depth[new]},
    )

"""Principal components, as SomaticSignatures and Helmsman compute them."""

import numpy as np
import pandas as pd

from sigkit.errors import choose
from sigkit.extraction.parts.ranks import candidates, elbow_depths, last_worth_adding, rank_notes
from sigkit.problem import Problem, Solution
from sigkit.solvers.similarity import unit_columns

_LEAST_GAIN = 0.01


def extract(problem: Problem, *, standardise: str = "samples", max_rank: int = 15) -> Solution:
    """Principal components of the samples' proportions (Gehring et al. 2015; Carlson, Li and Zöllner 2018).

    Signatures have unit length, and both they and exposures may be negative. Their product is each sample's
    departure, in mutations, from its total times ``diagnostics["centre"]``.

    Parameters
    ----------
    standardise : {"samples", "channels"}
        What is centred and scaled to unit variance. SomaticSignatures takes samples, and the elbow for a rank.
        Helmsman takes channels, and components while each explains at least 1% of the variance.
    max_rank : int
    """
    by_sample = choose("standardise", standardise, ("samples", "channels")) == "samples"
    ranks = candidates(problem, 1, max_rank)
    totals = problem.counts.sum(axis=0)
    shares = problem.counts / totals
    axis = 0 if by_sample else 1
    centre = shares.mean(axis=axis, keepdims=True)
    spread = shares.std(axis=axis, keepdims=True)
    spread[spread < 1e-12] = 1
    scaled = (shares - centre) / spread
    axes, values, _ = np.linalg.svd(scaled, full_matrices=ranks[-1] > scaled.shape[1])
    variances = np.pad(values**2, (0, ranks[-1])) / max((values**2).sum(), 1e-300)

    rank, notes = _chosen_rank(variances, ranks, by_sample) if problem.rank is None else (problem.rank, {})
    axes = axes[:, :rank] * np.sign(axes[np.abs(axes[:, :rank]).argmax(axis=0), np.arange(rank)])
    exposures = axes.T @ scaled * totals
    if by_sample:
        signatures = axes
        exposures = exposures * spread
    else:
        signatures = unit_columns(axes * spread)
        exposures = exposures * np.linalg.norm(axes * spread, axis=0)[:, None]
    notes["centre"] = pd.DataFrame({"share": np.broadcast_to(centre, shares.shape)[:, 0]}, problem.channels)
    explained = {"explained_variance": variances[:rank]}
    return Solution(signatures, exposures, notes, per_signature=explained, baseline=notes["centre"])


def _chosen_rank(variances: np.ndarray, ranks: range, by_elbow: bool) -> tuple[int, dict]:
    gains = pd.Series(variances[: ranks[-1]], pd.Index(ranks, name="rank"))
    evidence = pd.DataFrame({"gain": gains, "explained_variance": gains.cumsum()})
    if not by_elbow:
        rank = last_worth_adding(gains, _LEAST_GAIN)
        return rank, rank_notes(evidence, f"the last component to explain {_LEAST_GAIN:.0%} of the variance", rank)
    evidence.insert(0, "elbow", elbow_depths((1 - gains.cumsum()).clip(lower=0)))
    rank = int(evidence["elbow"].idxmax())
    return rank, rank_notes(evidence, "the elbow of the logarithm of the unexplained variance", rank, evidence["elbow"])

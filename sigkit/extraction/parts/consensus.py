"""Consensus of replicate factorisations: clusters that take exactly one signature from each replicate."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from sigkit.problem import Solution
from sigkit.solvers.nmf.factorisation import Factors
from sigkit.solvers.similarity import unit_columns

_PASSES = 100


class Clustering(NamedTuple):
    """A way to cluster. `claim` turns replicates x centroids x signatures cosines into each centroid's signatures."""

    claim: Callable[[np.ndarray, np.random.Generator], np.ndarray]
    starts: int
    drift: float  # the cosine distance within which a centroid counts as still
    patience: int  # passes that all must stay still
    merit: Callable[[np.ndarray], float]  # of replicates x K x clusters unit members


def _claim_in_turn(cosines: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    order = np.empty(cosines.shape[:2], np.int64)
    replicates = np.arange(len(cosines))
    taken = np.zeros(order.shape)
    for centroid in rng.permutation(cosines.shape[1]):
        order[:, centroid] = nearest = (cosines[:, centroid] - taken).argmax(axis=1)
        taken[replicates, nearest] = np.inf
    return order


def _claim_optimally(cosines: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    order = cosines.argmax(axis=2)
    for contested in np.flatnonzero((np.diff(np.sort(order), axis=1) == 0).any(axis=1)):
        order[contested] = linear_sum_assignment(cosines[contested], maximize=True)[1]
    return order


def _tightness(members: np.ndarray) -> float:
    """The mean cosine of members with their centroids."""
    return float(np.linalg.norm(members.mean(axis=0), axis=0).mean())


def silhouettes(members: np.ndarray) -> np.ndarray:
    """Each cluster's mean silhouette in cosine distance, from replicates x K x clusters members of unit length."""
    replicates, _, clusters = members.shape
    if clusters == 1:
        return np.array([_tightness(members)])
    distances = 1 - members.mean(axis=0).T @ members  # mean distance of each member (last axis) to each cluster
    own = np.einsum("rnn->rn", distances) * replicates / (replicates - 1)
    other = (distances + 2 * np.eye(clusters)).min(axis=1)
    return ((other - own) / np.maximum(np.maximum(own, other), 1e-9)).mean(axis=0)


GREEDY = Clustering(_claim_in_turn, 5, 0.005, 10, _tightness)
HUNGARIAN = Clustering(_claim_optimally, 10, 1e-3, 1, lambda members: float(silhouettes(members).mean()))


def _partition(signatures: np.ndarray, units: np.ndarray, how: Clustering, rng: np.random.Generator) -> np.ndarray:
    """Replicates x clusters: the signature that each replicate gives to each cluster. Inputs are replicates x N x K."""
    replicates = np.arange(len(units))[:, None]
    centroids = stored = units[rng.integers(len(units))].T
    still = 0
    for _ in range(_PASSES):
        cosines = (units.reshape(-1, units.shape[2]) @ centroids).reshape(len(units), units.shape[1], -1)
        order = how.claim(cosines.transpose(0, 2, 1), rng)
        centroids = unit_columns(signatures[replicates, order].sum(axis=0).T)
        if (1 - (centroids * stored).sum(axis=0)).max() <= how.drift:
            still += 1
        else:
            still = 0
            stored = centroids
        if still == how.patience:
            break
    return order


def consensus(runs: list[Factors], how: Clustering, rng: np.random.Generator) -> Solution:
    """Cluster two or more runs' signatures. Gives cluster means, their standard deviations, and stabilities."""
    replicates = np.arange(len(runs))[:, None]
    signatures = np.array([run.signatures.T for run in runs])
    units = signatures / np.linalg.norm(signatures, axis=2, keepdims=True)
    orders = [_partition(signatures, units, how, rng) for _ in range(how.starts)]
    order = max(orders, key=lambda order: how.merit(units[replicates, order].transpose(0, 2, 1)))
    members = signatures[replicates, order]
    exposures = np.array([run.exposures[given] for run, given in zip(runs, order, strict=True)])
    return Solution(
        members.mean(axis=0).T,
        exposures.mean(axis=0),
        notes={"converged": all(run.converged for run in runs), "replicates": len(runs)},
        per_exposure={"exposure_sd": exposures.std(axis=0, ddof=1)},
        per_channel={"signature_sd": members.std(axis=0, ddof=1).T},
        per_signature={"stability": silhouettes(units[replicates, order].transpose(0, 2, 1))},
    )

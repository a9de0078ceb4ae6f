"""Clustering of replicates, and the rank rules that rest on agreement between runs."""

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import squareform
from sklearn.metrics import silhouette_samples

from sigkit.extraction.maftools import cophenetic_correlation
from sigkit.extraction.parts.consensus import GREEDY, HUNGARIAN, consensus, silhouettes
from sigkit.extraction.parts.ranks import elbow_depths, last_worth_adding
from sigkit.extraction.sigprofiler import choose_rank
from sigkit.solvers.nmf.factorisation import Factors
from sigkit.solvers.similarity import unit_columns


def test_silhouettes_equal_scikit_learn():
    members = unit_columns(np.random.default_rng(0).random((7, 12, 3)) + np.eye(12, 3))
    theirs = silhouette_samples(members.transpose(0, 2, 1).reshape(21, 12), np.tile(range(3), 7), metric="cosine")
    np.testing.assert_allclose(silhouettes(members), theirs.reshape(7, 3).mean(axis=0))


@pytest.mark.parametrize("how", [GREEDY, HUNGARIAN])
def test_shuffled_replicates_are_put_back_in_order(how):
    rng = np.random.default_rng(1)
    truth = rng.dirichlet(np.full(30, 0.3), 4).T
    copies = np.array([[rng.dirichlet(500 * column + 0.01) for column in truth.T] for _ in range(12)])
    copies[:, 3] = rng.dirichlet(np.full(30, 0.5), 12)
    orders = [rng.permutation(4) for _ in copies]
    runs = [
        Factors(copy[order].T, order[:, None] * 1.0, 0, 0, True) for copy, order in zip(copies, orders, strict=True)
    ]
    joined = consensus(runs, how, rng)
    order = np.argsort(joined.exposures[:, 0])
    np.testing.assert_allclose(joined.signatures[:, order], copies.mean(axis=0).T)
    np.testing.assert_allclose(joined.per_channel["signature_sd"][:, order], copies.std(axis=0, ddof=1).T)
    stability = joined.per_signature["stability"][order]
    assert stability[:3].min() > 0.9 and stability[3] < 0.3


def test_matching_is_optimal_where_claiming_in_turn_is_not():
    cosines = np.array([[[0.9, 0.8], [0.85, 0.1]]])
    rng = np.random.default_rng(0)
    assert {tuple(GREEDY.claim(cosines, rng)[0]) for _ in range(20)} == {(0, 1), (1, 0)}
    assert HUNGARIAN.claim(cosines, rng).tolist() == [[1, 0]]


def test_cophenetic_correlation_is_that_of_the_mean_connectivity_matrix():
    labels = np.random.default_rng(2).integers(3, size=(15, 8))
    distances = squareform(1 - np.mean([run[:, None] == run for run in labels.T], axis=0))
    expected = np.corrcoef(distances, cophenet(linkage(distances, "average")))[0, 1]
    assert cophenetic_correlation(labels) == pytest.approx(expected)
    assert cophenetic_correlation(np.tile(labels[:, :1], 5)) == pytest.approx(1)


@pytest.mark.parametrize(
    ("stability", "error", "expected"),
    [
        ([1, 0.95, 0.9, 0.5], [9, 5, 1, 0], 3),
        ([1, 0.95, 0.9, 0.5], [9, 1, 1, 0], 2),
        ([1, 0.85, 0.9, 0.5], [9, 1, 1, 0], 3),
        ([1, 0.95, 0.9, 0.85], [1, 1, 1, 1], 1),
        ([0.5, 0.5, 0.5, 0.5], [9, 5, 1, 0], 1),
    ],
)
def test_sigprofiler_steps_down_until_the_fit_is_worse(stability, error, expected):
    evidence = pd.DataFrame({"mean_stability": stability, "stable": np.array(stability) >= 0.8}, range(1, 5))
    errors = {rank: level + np.linspace(0, 1, 20) for rank, level in enumerate(error, start=1)}
    assert choose_rank(evidence, errors)[0] == expected


def test_elbow_and_least_gain():
    assert elbow_depths(pd.Series([100, 40, 10, 9, 8.5], range(1, 6))).idxmax() == 3
    gains = pd.Series([np.nan, 0.3, 0.01, 0.2], range(1, 5))
    assert [last_worth_adding(gains, least) for least in (0.5, 0.1, 0.001)] == [1, 2, 4]

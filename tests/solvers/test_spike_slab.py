import itertools

import numpy as np
import pytest
from scipy.stats import nbinom

from sigkit.refitting.cohort.prior import Prior
from sigkit.solvers.logarithm import vector_log
from sigkit.solvers.spike_slab import BINS, BINS_PER_ROOT, sample_shares
from sigkit.solvers.sweep import PIVOTS, SCORES, start_table, sweep


def test_vector_log_matches_numpy():
    values = np.geomspace(1e-300, 1e300, 997)
    np.testing.assert_allclose([vector_log(value) for value in values], np.log(values), rtol=0, atol=2e-13)


def test_sweeps_in_and_out_equal_a_direct_regression():
    rng = np.random.default_rng(0)
    profiles, weights, targets = rng.random((6, 20)), rng.random(20), rng.random(20)
    mean, precision = rng.random(6), rng.random(6)
    table, gram = np.empty((8, 6)), np.empty((6, 6))
    start_table(table, gram, profiles, weights, targets, mean, precision)
    for n in (4, 1, 3, 1, 0, 4, 1, 5):
        sweep(table, gram, profiles, weights, n)
    used, rest = [0, 1, 3, 5], [2, 4]
    matrix = profiles * weights @ profiles.T + np.diag(precision)
    inverse = np.linalg.inv(matrix[np.ix_(used, used)])
    slopes = inverse @ matrix[np.ix_(used, rest)]
    np.testing.assert_allclose(table[SCORES, used], inverse @ (profiles * weights @ targets + precision * mean)[used])
    np.testing.assert_allclose(table[PIVOTS, used], -inverse.diagonal())
    np.testing.assert_allclose(table[np.ix_(used, rest)], slopes)
    residual = matrix[np.ix_(rest, rest)] - matrix[np.ix_(rest, used)] @ slopes
    np.testing.assert_allclose(table[PIVOTS, rest], residual.diagonal())


@pytest.mark.parametrize("size", [2.0, 1e6])
def test_the_chain_matches_the_posterior_summed_over_a_grid(size):
    signatures = np.array([[0.7, 0.2, 0.08, 0.02], [0.5, 0.35, 0.1, 0.05], [0.05, 0.15, 0.3, 0.5]])
    counts, prior = np.array([14.0, 8, 3, 3]), Prior.vague(np.array([0.3, 0.5, 0.2]))
    edges = (np.arange(2 * BINS + 1) / (2 * BINS_PER_ROOT)) ** 2
    points = np.append(0, (edges[1:] + edges[:-1]) / 2)
    masses = np.column_stack([np.ones(3), np.exp(prior.log_density).repeat(2, axis=1) * np.diff(edges)])
    grid = np.stack(np.meshgrid(points, points, points, indexing="ij"), axis=-1).reshape(-1, 3)
    mean = 28 * grid @ signatures + 0.01
    posterior = np.einsum("i,j,k->ijk", *masses).ravel() * nbinom.pmf(counts, size, size / (size + mean)).prod(axis=1)
    posterior /= posterior.sum()

    draws, ones = np.empty((1, 200_000, 3)), np.ones((1, 4))
    data = (counts[None], size * ones, 1 / (counts + counts**2 / size)[None], signatures, np.full((1, 3), 28.0), ones)
    beliefs = (np.array([0.01]), prior.log_density, prior.guide)
    sample_shares(*data, *beliefs, np.array([1]), True, np.full((1, 3), 0.3), draws, np.empty((1, 5, 3)))
    np.testing.assert_allclose(draws[0].mean(axis=0), posterior @ grid, atol=0.01)
    for subset in itertools.product([False, True], repeat=3):
        exact = posterior[((grid > 0) == subset).all(axis=1)].sum()
        assert ((draws[0] > 0) == subset).all(axis=1).mean() == pytest.approx(exact, abs=0.01)

import numpy as np
import pytest
from scipy import stats

from sigkit.solvers.jit import kernel
from sigkit.solvers.logarithm import vector_log, vector_log32
from sigkit.solvers.model import consensus, constants
from sigkit.solvers.model.factorisation import Factorisation
from sigkit.solvers.model.levels import CENTRES, LEVELS, VARIANCES, smoothed, spike_and_slab, weigh
from sigkit.solvers.model.likelihood import deviance
from sigkit.solvers.model.noise import Spectra
from sigkit.solvers.model.posterior import Posterior
from sigkit.solvers.model.state import ABSENT, PRECISION, SHARE

compiled_log32 = kernel(vector_log32)
compiled_weigh = kernel(weigh)
PRIOR = spike_and_slab(0.3).astype(np.float32)


def slab_density(shares):
    return stats.norm.pdf(shares[..., None], CENTRES[1:], np.sqrt(VARIANCES[1:])) @ PRIOR[1:]


def settled(counts, signatures, misfit=0.0, **options):
    posterior = Posterior(Spectra.of(counts * 1.0), signatures, np.tile(PRIOR, (len(signatures), 1)), **options)
    posterior.set_noise(np.full((len(counts), 1), misfit, np.float32))
    for _ in range(10):
        posterior.refine()
    return posterior


def test_vector_logarithms_match_numpy():
    values = np.geomspace(1e-30, 1e30, 999)
    np.testing.assert_allclose([vector_log(value) for value in values], np.log(values), rtol=0, atol=2e-13)
    np.testing.assert_allclose([compiled_log32(np.float32(value)) for value in values], np.log(values), atol=2e-5)


def test_smoothing_keeps_the_total_and_the_chance_of_zero():
    weights = np.random.default_rng(0).dirichlet(np.ones(LEVELS))
    result = smoothed(weights, 0.2)
    assert (result.sum(), result[0]) == pytest.approx((1, weights[0]))
    assert result[5] == pytest.approx(weights[4:7] @ [0.2, 0.6, 0.2])


@pytest.mark.parametrize("estimate", [0.0, 0.05, 0.15, 0.4, 0.9])
def test_a_marginal_equals_quadrature(estimate):
    precision, grid = 400.0, np.linspace(-0.3, 1.6, 200_001)
    slab = slab_density(grid) * np.exp(precision * grid * (estimate - grid / 2)) * (grid[1] - grid[0])
    log_mass, log_odds, mean, _ = compiled_weigh(
        precision, precision * estimate, 0.0, PRIOR, np.empty(LEVELS, np.float32)
    )
    assert (log_mass, log_odds) == pytest.approx(np.log([PRIOR[0] + slab.sum(), slab.sum() / PRIOR[0]]), abs=0.01)
    assert mean == pytest.approx(slab @ grid / slab.sum(), rel=0.01)


def test_a_deficit_is_no_evidence_of_presence():
    assert compiled_weigh(5000.0, -3000.0, 0.0, PRIOR, np.empty(LEVELS, np.float32))[1] < np.log(0.3 / 0.7)


@pytest.mark.parametrize("mutations", [40, 3000])
def test_the_posterior_equals_integration_on_a_grid(mutations):
    rng = np.random.default_rng(1)
    signatures = rng.dirichlet(np.full(40, 1.0), 2)
    second = np.array([0, 0.05, 0.15, 0.4])
    counts = rng.poisson(mutations * np.c_[1 - second, second] @ signatures)
    marginals = settled(counts, signatures).marginals
    grid = np.arange(0, 1.6, 0.002)
    prior = slab_density(grid) * 0.002
    prior[0] = 1 - prior[1:].sum()
    for g, observed in enumerate(counts):
        means = (grid[:, None, None] * signatures[0] + grid[:, None] * signatures[1]) * observed.sum()
        padded = np.log(means + constants.PSEUDOCOUNT) @ (observed + constants.PSEUDOCOUNT) - means.sum(axis=2)
        exact = (np.exp(padded - padded.max()) * np.outer(prior, prior)).sum(axis=0)
        exact /= exact.sum()
        presence = 1 - marginals[g, 1, ABSENT]
        assert presence == pytest.approx(1 - exact[0], abs=0.08)
        assert presence * marginals[g, 1, SHARE] == pytest.approx(exact @ grid, abs=0.3 / mutations**0.5)


def test_departures_are_integrated_out_as_a_dense_covariance_would_be():
    rng = np.random.default_rng(2)
    signature, departures = rng.dirichlet(np.full(30, 5.0), 1), rng.normal(size=(3, 30))
    departures[0] += 1
    posterior = settled(np.round(1e4 * signature), signature, 0.05, departures=departures)
    fitted = posterior.shares @ signature
    directions = departures * np.sqrt(constants.DEPARTURE_INFLATION * 0.05 / 30 * fitted)
    covariance = np.diag(1 / posterior.weights(fitted)[0]) + directions.T @ directions
    wanted = signature @ np.linalg.solve(covariance, signature.T)
    assert posterior.states[0, 0, PRECISION] == pytest.approx(wanted.item(), rel=0.01)


def test_deviance_is_a_negative_binomial_log_likelihood_ratio():
    rng = np.random.default_rng(0)
    counts, means = rng.integers(1, 500, (4, 6)), rng.uniform(1, 500, (4, 6))
    wanted = stats.nbinom.logpmf(counts, 10, 10 / (10 + counts)) - stats.nbinom.logpmf(counts, 10, 10 / (10 + means))
    cells = np.stack(np.broadcast_arrays(counts / 1000, 0.001, 0.1, 0.0), axis=1).astype(np.float32)
    assert deviance(cells, np.float32(means / 1000)) == pytest.approx(wanted.sum(), rel=1e-3)


@pytest.mark.parametrize("source", ["dispersion", "misfit"])
def test_the_two_sources_of_excess_variance_are_told_apart(source):
    rng = np.random.default_rng(0)
    signatures = rng.dirichlet(np.ones(96), 4)
    parts = signatures.T[:, :, None] * rng.dirichlet(np.ones(4), 200).T
    if source == "dispersion":
        means = (parts * rng.gamma(20, 1 / 20, parts.shape)).sum(axis=1)
    else:
        means = rng.gamma(parts.sum(axis=1) * 96 / 0.05, 0.05 / 96)
    model = Factorisation.holding(Spectra.of(rng.poisson(50_000 * means).T * 1.0), signatures).settle(8)
    assert model.measured_noise._asdict() == pytest.approx({"dispersion": 0, "misfit": 0, source: 0.05}, abs=0.01)


def test_variants_merge_by_amount_and_fixed_signatures_do_not_move():
    signatures = np.array([[0.5, 0.5, 0], [0.6, 0.4, 0], [0, 0, 1]])
    amounts = np.array([3.0, 1, 1])
    assert np.allclose(consensus.merge_variants(signatures, amounts, 0, 0.9), [[0.525, 0.475, 0], [0, 0, 1]])
    assert np.array_equal(consensus.merge_variants(signatures, amounts, 1, 0.9), signatures[[0, 2]])
    assert np.array_equal(consensus.merge_variants(signatures, amounts, 2, 0.9), signatures)


def test_groups_and_stability_count_the_runs_that_find_a_signature():
    a, b, c = np.eye(3)
    runs = [np.array([a, b]), np.array([b, c, a]), np.array([a])]
    assert [(len(group), group[0].argmax()) for group in consensus.recurring(runs)] == [(3, 0), (2, 1), (1, 2)]
    assert consensus.agreement(np.eye(3), runs)[0] == pytest.approx([1, 2 / 3, 1 / 3])

import numpy as np
import pytest
from scipy import integrate, stats

from sigkit.solvers.negbin import consensus
from sigkit.solvers.negbin.model import Model
from sigkit.solvers.negbin.noise import Cells
from sigkit.solvers.negbin.search import search
from sigkit.solvers.negbin.shares import PSEUDOCOUNT, tilted


@pytest.mark.parametrize("z", [-30, -5.1, -4.9, 0, 2, 7.9, 8.1, 15])
def test_tilted_moments_equal_quadrature(z):
    precision, prevalence, rate = 400.0, 0.3, 4.0
    shift = z * 20 + rate
    moments = [
        prevalence
        * integrate.quad(lambda x, k=k: x**k * rate * np.exp(z * 20 * x - 200 * x * x), 0, 2, points=[0.02], epsabs=0)[
            0
        ]
        for k in range(3)
    ]
    mass = 1 - prevalence + moments[0]
    mean = moments[1] / mass
    wanted = np.log(mass), moments[0] / mass, mean, moments[2] / mass - mean**2
    assert tilted(precision, float(shift), prevalence, rate) == pytest.approx(wanted, rel=2e-3)


def test_misfit_is_a_negative_binomial_log_likelihood_ratio():
    rng = np.random.default_rng(0)
    counts = rng.integers(1, 500, (6, 4))
    cells, means = Cells.of(counts - PSEUDOCOUNT), rng.uniform(1, 500, counts.shape)
    wanted = stats.nbinom.logpmf(counts, 10, 10 / (10 + counts)) - stats.nbinom.logpmf(counts, 10, 10 / (10 + means))
    assert cells.misfit((means.T - PSEUDOCOUNT) * cells.unit) == pytest.approx(wanted.sum(), rel=1e-4)


def test_posterior_equals_integration_on_a_grid():
    rng = np.random.default_rng(1)
    signatures = rng.dirichlet(np.full(40, 3.0), 2)
    second = np.tile([0, 0, 0.05, 0.15, 0.4], 6)
    counts = rng.poisson(3000 * signatures.T @ [1 - second, second])
    model = Model.holding(Cells.of(counts * 1.0), signatures).infer(30)
    (prevalence, rate), grid = model.prior, np.arange(0, 1.3, 0.004)
    priors = prevalence[:, None] * rate[:, None] * np.exp(-rate[:, None] * grid) * 0.004
    priors[:, 0] = 1 - prevalence + priors[:, 0] / 2
    fractions = grid[:, None, None] * signatures[0] + grid[:, None] * signatures[1] + 1e-12
    for g in range(5):
        size, means = 1 / model.cells.dispersion[g], fractions * counts[:, g].sum()
        log_likelihood = (counts[:, g] * np.log(means) - (counts[:, g] + size) * np.log(means + size)).sum(axis=2)
        posterior = np.exp(log_likelihood - log_likelihood.max()) * np.outer(*priors)
        posterior /= posterior.sum()
        assert model.shares[g] == pytest.approx([posterior.sum(axis=1) @ grid, posterior.sum(axis=0) @ grid], abs=0.01)


@pytest.mark.parametrize("source", [0, 1])
def test_the_source_of_overdispersion_is_told_apart(source):
    rng = np.random.default_rng(0)
    signatures = rng.dirichlet(np.ones(96), 4)
    parts = signatures.T[:, :, None] * rng.dirichlet(np.ones(4), 200).T * 50_000
    scatter = rng.gamma(20, 1 / 20, (96, 1 if source else 4, 200))
    model = Model.holding(Cells.of(rng.poisson((parts * scatter).sum(axis=1)) * 1.0), signatures).settle(8)
    assert model.cells.components == pytest.approx(0.05 * np.eye(3)[source], abs=0.008)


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
    assert not consensus.unanimous(runs)
    assert consensus.unanimous([runs[0], runs[0][::-1]])


def test_only_a_companion_whose_share_moves_in_step_is_taken_out():
    pure, companion = np.array([0.6, 0.4, 0, 0, 0]), np.array([0, 0, 0.5, 0.3, 0.2])
    signatures, rising = np.array([0.7 * pure + 0.3 * companion, companion]), np.linspace(0, 0.5, 10)
    assert np.allclose(consensus.purified(signatures, np.c_[rising, rising], 0), [pure, companion], atol=1e-6)
    assert np.array_equal(consensus.purified(signatures, np.c_[rising, rising[::-1]], 0), signatures)


def test_a_signature_gets_back_the_part_that_another_covered():
    rng = np.random.default_rng(0)
    part, rest = np.kron(np.eye(2), rng.dirichlet(np.full(20, 5.0)))
    whole = 0.4 * part + 0.6 * rest
    counts = rng.poisson(5000 * np.repeat([whole, part], 150, axis=0).T)
    model = Model(Cells.of(counts * 1.0), np.array([rest, part]) + 1e-9, 0)
    assert search(model, rng, 2, lambda: None).signatures[0] == pytest.approx(whole, abs=0.003)

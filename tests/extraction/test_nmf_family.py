"""The methods that are built on the factorisation engine, through `sigkit.extract`."""

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

import sigkit
from sigkit.extraction.maftools import leading_signatures
from sigkit.results import expected_counts
from sigkit.solvers.similarity import cosine_matrix, paired_cosines

QUICK = {
    "nmf": {"restarts": 4},
    "wtsi": {"replicates": 10},
    "sigprofiler": {"replicates": 8},
    "mutsignatures": {},
    "somaticsignatures": {},
    "mutspec": {"restarts": 8, "search_restarts": 3},
    "maftools": {},
    "helmsman": {},
    "bayesnmf": {"restarts": 3, "max_rank": 20},
    "sparsesignatures": {"repetitions": 3, "signature_rate": 0.01, "exposure_rate": 0},
    "pca": {},
}
NON_NEGATIVE = [method for method in QUICK if method != "pca"]


def run(catalogue, method, rank=None, **options):
    return sigkit.extract(catalogue, method, rank, **(QUICK[method] | options))


def recovery(truth, fit):
    return cosine_matrix(truth.to_numpy(), fit.signatures.to_numpy()).max(axis=1)


@pytest.fixture(scope="module")
def truth():
    return sigkit.cosmic()[["SBS1", "SBS4", "SBS13", "SBS17b"]]


@pytest.fixture(scope="module")
def exposures(truth):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.gamma(3, 500, (4, 40)) * (rng.random((4, 40)) < 0.6), truth.columns)


@pytest.fixture(scope="module")
def catalogue(truth, exposures):
    return pd.DataFrame(np.random.default_rng(1).poisson(truth @ exposures), truth.index)


@pytest.mark.parametrize("method", NON_NEGATIVE)
def test_planted_signatures_and_exposures_are_recovered(method, truth, exposures, catalogue):
    fit = run(catalogue, method, 4, **({"fixed": truth[["SBS4"]]} if method == "sparsesignatures" else {}))
    assert recovery(truth, fit).min() > 0.98
    order = cosine_matrix(truth.to_numpy(), fit.signatures.to_numpy()).argmax(axis=1)
    assert np.abs(fit.exposures.to_numpy()[order] - exposures.to_numpy()).sum() < 0.1 * exposures.to_numpy().sum()


@pytest.mark.parametrize(
    "method", [method for method in QUICK if method not in ("maftools", "sparsesignatures", "pca")]
)
def test_the_rank_rule_finds_the_planted_rank(method, catalogue):
    fit = run(catalogue, method)
    assert fit.signatures.shape[1] == 4
    assert 4 in fit.diagnostics["rank_evidence"].index
    assert fit.diagnostics["runner_up_rank"] in ([None] if method == "bayesnmf" else [3, 5])  # its runs all keep 4


def test_maftools_stops_at_the_first_fall_in_cophenetic_correlation(catalogue):
    fit = run(catalogue, "maftools")
    rank, scores = fit.signatures.shape[1], fit.diagnostics["rank_evidence"]["cophenetic"]
    assert scores.loc[: rank - 1].is_monotonic_increasing and scores[rank] < scores[rank - 1]


def test_maftools_labels_samples_as_unnormalised_multiplicative_updates_do(truth):
    rng = np.random.default_rng(0)
    counts = truth.to_numpy() @ (rng.exponential(size=(4, 100)) * [[3000], [1000], [300], [300]])
    left, right = rng.random((96, 4)), rng.random((4, 100))
    for _ in range(300):
        right *= left.T @ (counts / (left @ right)) / left.sum(axis=0)[:, None]
        left *= counts / (left @ right) @ right.T / right.sum(axis=1)
    exposures, labels = right * left.sum(axis=0)[:, None], right.argmax(axis=0)
    assert (leading_signatures(exposures) == labels).mean() >= 0.9 > (exposures.argmax(axis=0) == labels).mean()


def test_helmsman_goes_on_until_the_first_small_gain():
    rng = np.random.default_rng(0)
    catalogue = pd.DataFrame(rng.poisson(np.eye(8).repeat(3, axis=0) @ rng.dirichlet([0.3] * 8, 40).T * 10**5))
    assert run(catalogue, "helmsman").diagnostics["rank_evidence"].index[-1] == 9
    assert run(catalogue, "helmsman", max_rank=5).signatures.shape[1] == 5


def test_the_lasso_shrinks_sparsesignatures_exposures(truth, catalogue):
    fits = (run(catalogue, "sparsesignatures", 4, fixed=truth, exposure_rate=rate) for rate in (0, 0.2))
    plain, shrunk = (fit.shares.sum().median() for fit in fits)
    assert plain == pytest.approx(1, abs=0.02) and shrunk < 0.8


def test_cross_validation_rejects_too_few_signatures_and_a_crushing_penalty(truth, catalogue):
    fit = run(catalogue, "sparsesignatures", fixed=truth[["SBS4"]], exposure_rate=[0, 0.6], min_rank=2, max_rank=3)
    assert fit.signatures.shape[1] == 4 and fit.diagnostics["exposure_rate"] == 0
    assert len(fit.diagnostics["cross_validation"]) == 6


def test_the_default_background_is_the_mean_spectrum(catalogue):
    shares = (catalogue / catalogue.sum()).mean(axis=1)
    np.testing.assert_allclose(run(catalogue, "sparsesignatures", 5).signatures["background"], shares)


@pytest.mark.parametrize("method", QUICK)
def test_sparse_fractional_counts_give_exactly_the_rank_asked_for(method):
    rng = np.random.default_rng(2)
    counts = rng.multinomial(10, rng.dirichlet(np.full(30, 0.2)), 10).T * rng.choice([0, 0.03, 0.5, 1], 10)
    fit = run(pd.DataFrame(counts, [f"channel {k}" for k in range(30)]), method, 13)
    assert fit.signatures.shape == (30, 13)
    assert np.isfinite(fit.signatures).all(axis=None) and np.isfinite(fit.exposures).all(axis=None)
    if method != "pca":
        assert fit.exposures.min(axis=None) >= 0
    assert fit.quality["cosine"].max() > 0.9


@pytest.mark.parametrize("method", QUICK)
@pytest.mark.parametrize("counts", [[[1], [0], [0]], [[5, 5], [3, 3], [0, 0]], [[4, 9]]])
def test_the_smallest_catalogues_get_a_rank(method, counts):
    fit = run(pd.DataFrame(counts), method)
    assert 1 <= fit.signatures.shape[1] <= 2 and np.isfinite(fit.reconstruction).all(axis=None)


@pytest.mark.parametrize("method", QUICK)
def test_a_seed_gives_one_result_whatever_the_workers_and_it_can_be_saved(method, catalogue, tmp_path):
    small = {"max_rank": 4} | ({"min_rank": 3} if method == "sparsesignatures" else {})
    one, two = (run(catalogue.iloc[:, :12], method, workers=workers, **small) for workers in (1, 2))
    one.save(tmp_path / "fit")
    pd.testing.assert_frame_equal(sigkit.load(tmp_path / "fit").reconstruction, two.reconstruction, check_exact=True)


@pytest.mark.parametrize("method", NON_NEGATIVE)
def test_breast_genomes_show_apobec(method):
    fit = run(sigkit.example(), method, 5)
    apobec = sigkit.cosmic()[["SBS2", "SBS13"]]
    assert recovery(apobec.assign(both=apobec.sum(axis=1)), fit).max() > 0.9
    assert fit.quality["cosine"].median() > 0.95


@pytest.mark.parametrize("method", NON_NEGATIVE)
def test_lung_exomes_show_tobacco(method, lung):
    fit = run(lung.iloc[:, :200], method, 5)
    assert recovery(sigkit.cosmic(exome=True)[["SBS4"]], fit)[0] > 0.85


@pytest.mark.parametrize("standardise", ["samples", "channels"])
def test_principal_components_equal_scikit_learn(standardise):
    catalogue = sigkit.example()
    shares, fit = (catalogue / catalogue.sum()).to_numpy(), run(catalogue, "pca", 3, standardise=standardise)
    if standardise == "samples":
        theirs = (model := PCA(3)).fit_transform(scale(shares))
    else:
        theirs = (model := PCA(3)).fit(scale(shares.T)).components_.T * shares.std(axis=1, keepdims=True)
    variances = fit.diagnostics["signatures"]["explained_variance"].sort_values(ascending=False)
    np.testing.assert_allclose(variances, model.explained_variance_ratio_)
    np.testing.assert_allclose(np.abs(paired_cosines(fit.signatures[variances.index].to_numpy(), theirs)), 1)
    np.testing.assert_allclose(run(catalogue, "pca", 21, standardise=standardise).reconstruction, catalogue, atol=1e-6)


def test_principal_components_span_the_planted_signatures(truth, catalogue, lung):
    assert run(catalogue, "pca").signatures.shape[1] == 4
    assert run(catalogue, "pca").quality["cosine"].min() > 0.98
    assert run(lung.iloc[:, :200], "pca", 7).quality["cosine"].median() > 0.8


def test_nmf_adds_to_fixed_signatures_under_opportunities(truth, exposures):
    rng = np.random.default_rng(3)
    weights = rng.uniform(0.2, 1.8, (96, 40))
    catalogue = pd.DataFrame(rng.poisson(expected_counts(truth.to_numpy(), exposures.to_numpy(), weights)), truth.index)
    fit = run(catalogue, "nmf", fixed=truth[["SBS1"]], opportunities=pd.DataFrame(weights, truth.index))
    assert list(fit.signatures) == ["SBS1", "denovo-A", "denovo-B", "denovo-C"]
    assert recovery(truth, fit).min() > 0.99 and fit.quality["cosine"].min() > 0.97


def test_nmf_finds_one_signature_in_noise(truth):
    counts = np.random.default_rng(4).poisson(np.outer(truth["SBS4"], np.full(60, 300)))
    assert run(pd.DataFrame(counts, truth.index), "nmf").signatures.shape[1] == 1


def test_the_channel_cut_zeroes_the_rarest_hundredth(catalogue):
    cut = (run(catalogue, "wtsi", 4).signatures == 0).all(axis=1)
    shares = catalogue.sum(axis=1) / catalogue.sum(axis=None)
    assert shares[cut].sum() < 0.01 <= shares[cut].sum() + shares[~cut].min()
    assert shares[cut].max() <= shares[~cut].min()


def test_the_hierarchy_finds_a_signature_that_hypermutators_hide(truth):
    rng = np.random.default_rng(5)
    exposures = np.zeros((4, 32))
    exposures[:2, :20], exposures[3, 20:] = rng.gamma(0.5, 50_000, (2, 20)) + 100, 300
    catalogue = pd.DataFrame(rng.poisson(truth @ exposures), truth.index)
    plain, layered = (run(catalogue, "wtsi", max_rank=2, hierarchical=flag, channel_cut=0) for flag in (False, True))
    assert recovery(truth, plain)[3] < 0.5 and recovery(truth, layered)[3] > 0.99
    assert sorted(layered.diagnostics["signatures"]["layer"]) == [1, 1, 2]
    assert layered.quality["cosine"].min() > 0.97


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("nmf", {"loss": "l1"}),
        ("nmf", {"restarts": 0}),
        ("nmf", {"tolerance": -1}),
        ("nmf", {"split_hypermutators": "false"}),
        ("wtsi", {"replicates": 1}),
        ("wtsi", {"channel_cut": 1}),
        ("sigprofiler", {"min_rank": 5, "max_rank": 2}),
        ("bayesnmf", {"prior": "l3"}),
        ("bayesnmf", {"shape": 2}),
        ("sparsesignatures", {"signature_rate": []}),
        ("sparsesignatures", {"exposure_rate": "0.1"}),
        ("pca", {"standardise": "rows"}),
    ],
)
def test_a_bad_option_is_named(method, options, catalogue):
    with pytest.raises(sigkit.InputError, match=next(iter(options))):
        run(catalogue, method, 2, **options)


def test_the_hierarchy_refuses_a_fixed_rank(catalogue):
    with pytest.raises(sigkit.InputError, match="max_rank"):
        run(catalogue, "wtsi", 3, hierarchical=True)

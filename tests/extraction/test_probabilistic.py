"""EMu, signeR, sigfit and pmsignature through `extract`."""

import numpy as np
import pandas as pd
import pytest

import sigkit
from sigkit.extraction.signer import halving_search

SHORT = {"draws": 40, "warmup": 40, "steps": 16, "extensions": 0}
OPTIONS = {"emu": {}, "signer": SHORT, "sigfit": SHORT, "pmsignature": {"model": "full"}}
TRUTH = sigkit.cosmic()[["SBS1", "SBS4", "SBS13"]]


def planted(weights=None, samples=30):
    rng = np.random.default_rng(0)
    exposures = 3000 * rng.dirichlet(np.full(3, 0.4), samples).T
    rates = sigkit.results.expected_counts(TRUTH.to_numpy(), exposures, weights)
    return pd.DataFrame(rng.poisson(rates), TRUTH.index), exposures


def assert_recovered(fit, exposures, truth=TRUTH):
    matches = sigkit.match(truth, fit.signatures)
    assert matches["cosine"].min() > 0.995
    assert np.abs(fit.exposures.loc[matches["best"]].to_numpy() - exposures).mean() < 60


@pytest.mark.parametrize("method", OPTIONS)
def test_own_rule_finds_the_planted_rank_signatures_and_exposures(method, tmp_path):
    catalogue, exposures = planted()
    sigkit.extract(catalogue, method, max_rank=5, **OPTIONS[method]).save(tmp_path / "fit")
    fit = sigkit.load(tmp_path / "fit")
    assert fit.signatures.shape[1] == 3 and 3 in fit.diagnostics["rank_evidence"].index
    assert_recovered(fit, exposures)


@pytest.mark.parametrize(
    ("method", "options"),
    [("emu", {}), ("signer", SHORT), ("sigfit", SHORT | {"model": "poisson"}), ("sigfit", SHORT | {"model": "negbin"})],
)
def test_opportunities_are_honoured_whatever_their_units(method, options):
    sites = np.random.default_rng(1).lognormal(0, 0.7, (96, 30))
    catalogue, exposures = planted(sites)
    fit = sigkit.extract(catalogue, method, 3, opportunities=pd.DataFrame(1e8 * sites, TRUTH.index), **options)
    assert_recovered(fit, exposures, TRUTH.mul((sites / sites.mean(axis=0)).mean(axis=1), axis=0))
    assert fit.quality["cosine"].min() > 0.98


@pytest.mark.parametrize("method", ["sigfit", "pmsignature"])
def test_fixed_signatures_stay_and_the_missing_one_is_found(method):
    catalogue, exposures = planted()
    fit = sigkit.extract(catalogue, method, 3, fixed=TRUTH.iloc[:, :2], **OPTIONS[method])
    assert fit.signatures.columns.tolist() == ["SBS1", "SBS4", "denovo-A"]
    np.testing.assert_allclose(fit.signatures.iloc[:, :2], TRUTH.iloc[:, :2])
    assert_recovered(fit, exposures)
    assert_recovered(sigkit.extract(catalogue, method, 3, fixed=TRUTH, **OPTIONS[method]), exposures)


@pytest.mark.parametrize("method", ["signer", "sigfit"])
def test_samplers_converge_by_default_and_say_when_they_do_not(method):
    rng = np.random.default_rng(0)
    truth = pd.DataFrame(rng.dirichlet(np.ones(96), 3).T)  # as the priors suppose; COSMIC's are sparser
    catalogue = pd.DataFrame(rng.poisson(truth @ (3000 * rng.dirichlet(np.ones(3), 25).T)))
    fit = sigkit.extract(catalogue, method, 3)
    assert fit.diagnostics["converged"] and fit.draws.shape == (200, 3, 25)
    order = sigkit.match(truth, fit.signatures)["best"]
    lower, upper = (fit.diagnostics[f"signature_{side}"][order].to_numpy() for side in ("lower", "upper"))
    assert 0.82 < ((lower <= truth) & (truth <= upper)).mean(axis=None) < 0.99
    hasty = sigkit.extract(catalogue, method, 3, warmup=10, draws=20, steps=1, extensions=2).diagnostics
    assert not hasty["converged"] and hasty["steps"] == 9


@pytest.mark.parametrize("method", OPTIONS)
@pytest.mark.parametrize(("samples", "mutations", "rank"), [(10, 10, 13), (1, 1, 2), (12, 1e7, 4)])
def test_gives_exactly_the_rank_on_awkward_counts(method, samples, mutations, rank):
    counts = np.random.default_rng(0).multinomial(mutations, TRUTH.mean(axis=1), samples).T / 0.4
    counts[:20] = 0
    counts[40, 0] += 0.25
    fit = sigkit.extract(pd.DataFrame(counts, TRUTH.index), method, rank, **OPTIONS[method])
    assert fit.signatures.shape[1] == rank and np.isfinite(fit.reconstruction).all(axis=None)
    if mutations > 1000:  # with fewer, the priors decide
        assert fit.quality["cosine"].min() > 0.999


@pytest.mark.parametrize("method", OPTIONS)
def test_finds_apobec_in_breast_genomes_whatever_the_workers(method):
    fit, again = (sigkit.extract(sigkit.example(), method, 4, workers=n, **OPTIONS[method]) for n in (1, 2))
    assert fit.signatures["denovo-A"].filter(regex=r"T\[C>[GT]\]").sum() > 0.8
    assert fit.quality["cosine"].median() > 0.98 and fit.exposures.equals(again.exposures)


@pytest.mark.parametrize("method", OPTIONS)
def test_finds_tobacco_in_lung_exomes(method, lung):
    fit = sigkit.extract(lung.iloc[:, :100], method, 3, **OPTIONS[method])
    assert sigkit.similarity(fit.signatures, sigkit.cosmic(exome=True))["SBS4"].max() > 0.93


def test_signer_without_em_keeps_the_published_constants():
    catalogue, exposures = planted()
    fit = sigkit.extract(catalogue, "signer", 3, estimate_hyper=False, **SHORT)
    assert list(fit.diagnostics["hyperpriors"].values()) == [5.3329, 0.8005, 0.043, 1.436, 2.0506, 1.325]
    assert_recovered(fit, exposures)


def test_emu_finds_the_four_signatures_of_its_paper(shared):
    sites = pd.read_csv(shared / "data/opportunities/breast21_per_sample.SBS96.tsv", sep="\t", index_col=0)
    fits = [sigkit.extract(sigkit.example(), "emu", opportunities=sites * unit) for unit in (1, 1e-9)]
    assert [fit.signatures.shape[1] for fit in fits] == [4, 4]


@pytest.mark.parametrize("peak", range(1, 31))
def test_halving_search_finds_any_single_peak(peak):
    rows = halving_search(lambda rank: {"bic": -abs(rank - peak - 0.1)}, range(1, 31))
    assert peak in rows and len(rows) <= 12


@pytest.mark.parametrize(
    ("method", "option"),
    [("emu", "sites"), ("emu", "restarts"), ("signer", "warmup"), ("sigfit", "steps"), ("pmsignature", "iterations")],
)
def test_bad_options_are_refused(method, option):
    with pytest.raises(sigkit.InputError, match=option):
        sigkit.extract(sigkit.example(), method, 2, **{option: 0})

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sigkit
from sigkit.simulation.noise import NOISE_MODELS

MANY = 20_000


@pytest.mark.parametrize("noise", NOISE_MODELS)
def test_every_model_has_the_profiles_means(noise):
    made = sigkit.simulate("lung", MANY, 2000, noise=noise, overdispersion=0.1)
    np.testing.assert_allclose(made.exposures.mean(axis=1), 2000 * made.profile.shares, rtol=0.08)
    expected = made.signatures @ made.exposures.mean(axis=1)
    np.testing.assert_allclose(made.catalogue.mean(axis=1), expected, rtol=0.04)


def test_zero_inflated_poisson_is_the_reviews_model():
    made = sigkit.simulate("melanoma", MANY, 10_000)
    exposures = made.exposures.T
    np.testing.assert_allclose((exposures == 0).mean(), 0.6, atol=0.015)
    present, rates = exposures[exposures > 0], made.profile.shares * 10_000 / 0.4
    np.testing.assert_allclose(present.mean(), rates, rtol=0.005)
    np.testing.assert_allclose(present.var(), rates, rtol=0.06)
    assert (made.catalogue.sum() == 0).mean() == pytest.approx(0.6**5, abs=0.006)


@pytest.mark.parametrize("overdispersion", [0, 0.2])
def test_counts_have_the_stated_variance(overdispersion):
    made = sigkit.simulate("lung", 2000, 5000, noise="poisson", overdispersion=overdispersion)
    means = (made.signatures @ made.exposures).to_numpy()
    scaled = (made.catalogue.to_numpy() - means) ** 2 / (means + overdispersion * means**2)
    assert scaled.mean() == pytest.approx(1, abs=0.02)


def test_negative_binomial_exposures_have_the_stated_variance():
    exposures = sigkit.simulate({4: 1}, MANY, 500, noise="zinb", pi=0.5, dispersion=0.25).exposures.to_numpy()
    assert exposures[exposures > 0].var() == pytest.approx(1000 + 0.25 * 1000**2, rel=0.06)


def test_dirichlet_shares_have_the_stated_variance():
    made = sigkit.simulate({1: 1, 4: 3}, MANY, 100, noise="dirichlet-multinomial", concentration=9)
    assert (made.exposures.iloc[0] / 100).var() == pytest.approx(0.25 * 0.75 / 10, rel=0.05)


@given(st.lists(st.integers(0, 10**6), min_size=1, max_size=8), st.integers(0, 99))
def test_multinomial_totals_are_the_burdens(burdens, seed):
    made = sigkit.simulate("breast", mutations=burdens, seed=seed, noise="dirichlet-multinomial")
    assert made.catalogue.sum().tolist() == burdens


def test_a_seed_gives_one_catalogue():
    first, again, other = (sigkit.simulate(seed=seed).catalogue for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_a_refit_with_the_same_opportunities_recovers_the_exposures():
    channels = sigkit.cosmic().index
    sites = pd.DataFrame(np.random.default_rng(0).uniform(0.1, 2, (96, 3)), channels, list("abc"))
    made = sigkit.simulate("lung", mutations=1e7, noise="poisson", opportunities=sites)
    errors = [
        (sigkit.refit(made.catalogue, made.signatures, "cone", opportunities=used).exposures - made.exposures).abs()
        for used in (sites, None)
    ]
    assert errors[0].max(axis=None) < 3e4 < 3e5 < errors[1].max(axis=None)


@pytest.mark.parametrize(("name", "count"), [("breast", 13), ("lymphoma", 6), ("lung", 7), ("Melanoma", 5)])
def test_profiles_have_the_reviews_numbers_of_signatures(name, count):
    profile = sigkit.profile(name)
    assert profile.signatures.shape == (96, count)
    assert "Signature_1" in profile.shares


def test_any_reference_set_and_alphabet():
    assert sigkit.simulate({"DBS1": 1, "dbs2": 1}).catalogue.shape == (78, 30)
    assert sigkit.simulate({"ID1": 1}).catalogue.shape == (83, 30)
    assert {"SBS7a", "SBS7d", "SBS11"} < set(sigkit.simulate("melanoma", signatures=sigkit.cosmic()).signatures)
    own = pd.DataFrame({"x": [2, 0, 0], "y": [0, 1, 1]}, list("abc"))
    assert sigkit.simulate({"y": 1, "x": 0}, signatures=own).catalogue.loc["a"].sum() == 0


def test_a_learned_profile_is_the_planted_one():
    made = sigkit.simulate("lung", 20, 1e6, noise="poisson")
    learned = sigkit.learn_profile(made.catalogue.assign(empty=0), sigkit.cosmic(2), "cone")
    pd.testing.assert_series_equal(learned.shares, made.profile.shares, atol=0.01)


def test_the_built_in_profiles_are_learned_from_tcga(shared):
    from sigkit.evaluation.study.cohorts import named_cohorts

    files = [shared / "data/catalogues" / f"tcga_wes.{name}" for name in ("SBS96.tsv.gz", "samples.tsv")]
    cohorts = named_cohorts(["breast=BRCA", "lymphoma=dlbc", "lung=LUAD", "melanoma=SKCM"], *files, "tcga_project")
    assert [catalogue.shape[1] for catalogue in cohorts.values()] == [930, 31, 528, 412]
    for name, catalogue in cohorts.items():
        profile = sigkit.profile(name)
        learned = sigkit.learn_profile(catalogue, profile.signatures, "cone")
        pd.testing.assert_series_equal(learned.shares, profile.shares, atol=0.001)


def test_lookalikes_follow_the_real_burdens():
    alike = {name: catalogue.sum() for name, catalogue in sigkit.lookalikes(sigkit.example()).items()}
    assert alike["ZIP, own burdens"].idxmax() == alike["Real"].idxmax()
    assert alike["Poisson"].mean() == pytest.approx(alike["Real"].mean(), rel=0.01)
    assert alike["Poisson"].std() < alike["ZIP, one burden"].std() / 10


def test_a_saved_simulation_reads_back(tmp_path):
    made = sigkit.simulate("melanoma", 40)
    made.save(tmp_path / "out")
    assert (sigkit.read_matrix(tmp_path / "out/catalogue.tsv") == made.catalogue).all(axis=None)
    with pytest.raises(sigkit.InputError, match="already holds"):
        made.save(tmp_path / "out")


def test_names_stay_text_in_the_notebook_view():
    own = pd.DataFrame({"<b>": [1, 1]})
    assert "<b>" not in sigkit.simulate(sigkit.profile({"<b>": 1}, own, "<b>"))._repr_html_().removeprefix("<p><b>")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"profile": "colon"}, "Choose one of: breast"),
        ({"profile": {"SBS1": -1}}, "share of SBS1"),
        ({"profile": {"SBS1": 0}}, "no signature with a share"),
        ({"profile": {"SBS999": 1}}, "no signature 'SBS999'"),
        ({"profile": {"SBS1": 1, "sbs1": 1}}, "twice"),
        ({"profile": [0.5, 0.5]}, "proportions such as"),
        ({"samples": 0}, "samples must be"),
        ({"samples": 10**9}, "the limit is"),
        ({"samples": 3, "mutations": [1, 2]}, "disagree"),
        ({"mutations": float("nan")}, "mutations must be"),
        ({"pi": 1}, "pi must be"),
        ({"noise": "gaussian"}, "noise model"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(sigkit.InputError, match=message):
        sigkit.simulate(**arguments)

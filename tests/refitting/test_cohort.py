import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import sigkit

NAMES = ["SBS1", "SBS2", "SBS5", "SBS13", "SBS17b", "SBS18"]
REFERENCE = sigkit.cosmic(3)


def planted(samples=40, mutations=3000, dispersion=0.0, seed=0, names=NAMES, reference=REFERENCE):
    rng = np.random.default_rng(seed)
    shares = rng.gamma(3, size=(len(names), samples)) * (rng.random((len(names), samples)) < 0.6)
    shares[2] += 2
    truth = pd.DataFrame(shares / shares.sum(axis=0) * mutations, names, [f"s{g}" for g in range(samples)])
    truth = truth.reindex(reference.columns, fill_value=0.0)
    mean = reference @ truth
    if dispersion:
        mean *= rng.gamma(1 / dispersion, dispersion, mean.shape)
    return mean.apply(rng.poisson), truth


def error(fit, truth):
    return ((fit.exposures - truth).abs().sum() / (2 * truth.sum())).mean()


@pytest.fixture(scope="module")
def cohort():
    catalogue, truth = planted()
    return catalogue, truth, sigkit.refit(catalogue, REFERENCE, draws=50)


def test_recovers_planted_exposures_far_better_than_least_squares(cohort):
    catalogue, truth, fit = cohort
    assert error(fit, truth) < min(0.025, error(sigkit.refit(catalogue, REFERENCE, "cone"), truth) / 4)
    assert set(fit.summary.index) == set(NAMES)
    assert fit.diagnostics["prior"]["misfit"].max() == 0
    assert not fit.quality["flagged"].any()


def test_draws_keep_totals_and_centre_on_the_estimate(cohort):
    catalogue, _, fit = cohort
    assert fit.draws.shape == (50, *fit.exposures.shape)
    np.testing.assert_allclose(fit.draws.sum(axis=1), np.tile(catalogue.sum(), (50, 1)), rtol=1e-5)
    assert np.abs(fit.draws.mean(axis=0) - fit.exposures.to_numpy()).sum(axis=0).mean() < 0.03 * 3000


@pytest.mark.parametrize("dispersion", [0, 0.1])
def test_intervals_and_dispersion_are_calibrated(dispersion):
    catalogue, truth = planted(150, dispersion=dispersion, seed=1)
    found = sigkit.refit(catalogue, REFERENCE).diagnostics
    truth *= catalogue.sum() / truth.sum()
    covered = (found["lower"] <= truth + 1e-6) & (truth <= found["upper"] + 1e-6)
    assert 0.85 <= covered.to_numpy()[truth > 0].mean() <= 0.95
    assert found["prior"]["dispersion"][0] == pytest.approx(dispersion, rel=0.5, abs=0.003)


def test_a_lower_level_narrows_intervals(cohort):
    catalogue, _, fit = cohort
    half = sigkit.refit(catalogue, REFERENCE, prior=fit, level=0.5).diagnostics
    widths = [(found["upper"] - found["lower"]).loc["SBS5"].mean() for found in (half, fit.diagnostics)]
    assert widths[0] / widths[1] == pytest.approx(0.674 / 1.645, rel=0.2)


def test_misfit_shared_by_a_cohort_is_not_learned_as_signatures():
    bent = REFERENCE * np.random.default_rng(2).lognormal(0, 0.2, REFERENCE.shape)
    catalogue, truth = planted(mutations=10_000, dispersion=0.01, reference=bent / bent.sum())
    fit = sigkit.refit(catalogue, REFERENCE)
    assert fit.diagnostics["prior"]["misfit"][0] > 0.5
    assert fit.shares.drop(NAMES).sum().mean() < 0.01
    assert error(fit, truth) < 0.06


def test_a_signature_in_one_sample_is_found_and_a_foreign_one_is_flagged(cohort):
    catalogue, rng = cohort[0].copy(), np.random.default_rng(3)
    catalogue["s0"] += rng.multinomial(450, REFERENCE["SBS31"])
    catalogue["s1"] += rng.multinomial(1500, rng.dirichlet(np.full(96, 0.1)))
    fit = sigkit.refit(catalogue, REFERENCE)
    assert fit.exposures.at["SBS31", "s0"] == pytest.approx(450, rel=0.25)
    assert list(fit.quality.query("flagged").index) == ["s1"]
    assert fit.quality.at["s1", "unexplained"] > 0.1


def test_artefacts_are_marked(cohort):
    catalogue = cohort[0].iloc[:, :6].copy()
    catalogue["s0"] += np.random.default_rng(4).multinomial(3000, REFERENCE["SBS45"])
    fit = sigkit.refit(catalogue, REFERENCE)
    assert list(fit.summary.query("artefact").index) == ["SBS45"]
    assert fit.quality["artefact_share"].to_numpy() == pytest.approx([0.5, 0, 0, 0, 0, 0], abs=0.05)


def test_absence_can_be_told_only_with_enough_mutations():
    fits = [sigkit.refit(planted(10, total)[0], REFERENCE) for total in (60, 30_000)]
    assert [set(sigkit.verdicts(fit).loc["SBS3"]) for fit in fits] == [{"cannot tell"}, {"absent"}]
    assert set(sigkit.verdicts(fits[1]).loc["SBS5"]) == {"present"}
    with pytest.raises(sigkit.InputError, match="no detection limits"):
        sigkit.verdicts(sigkit.refit(fits[0].catalogue, REFERENCE, "cone"))


def test_the_prior_alone_makes_nothing_present(cohort):
    fit = sigkit.refit(planted(10, 3)[0], REFERENCE, prior=cohort[2])
    assert fit.diagnostics["presence"].loc["SBS5"].max() > 0.9
    for uninformed in (fit, sigkit.refit(fit.catalogue * 0, REFERENCE)):
        assert set(np.ravel(sigkit.verdicts(uninformed))) == {"cannot tell"}


def test_what_is_missed_lies_under_the_detection_limit():
    catalogue, truth = planted(150, 100, seed=5)
    fit = sigkit.refit(catalogue, REFERENCE)
    missed = ((truth > 0) & (fit.exposures == 0)).to_numpy()
    assert missed.sum() > 10
    assert (truth <= fit.diagnostics["detection_limit"]).to_numpy()[missed].mean() > 0.9


@pytest.mark.parametrize("others", [[], list(REFERENCE.columns[10:])])
def test_twins_stand_in_for_each_other(others):
    twins = REFERENCE[["SBS1", "SBS4", *others]].assign(twin=0.99 * REFERENCE["SBS4"] + 0.01 / 96)
    fit = sigkit.refit((twins[["SBS1", "SBS4"]] @ [500, 500]).round().to_frame("s"), twins)
    pairs = fit.diagnostics["stand_ins"][["signature", "stand_in"]].to_numpy()
    assert {frozenset(pair) for pair in pairs} == {frozenset(["SBS4", "twin"])}
    assert fit.summary.at[pairs[0, 0], "stand_ins"] == pairs[0, 1]


def test_order_and_workers_make_no_difference_but_the_seed_does():
    catalogue = planted(70, 300)[0]
    fit = sigkit.refit(catalogue, NAMES, workers=1)
    other = sigkit.refit(catalogue.iloc[::-1, ::-1], NAMES, workers=3)
    pd.testing.assert_frame_equal(other.exposures[catalogue.columns], fit.exposures, check_exact=True)
    assert not sigkit.refit(catalogue, NAMES, seed=1).exposures.equals(fit.exposures)


def test_a_saved_prior_gives_a_sample_one_answer_in_any_company(cohort, tmp_path):
    catalogue, _, fit = cohort
    fit.save(tmp_path / "fit")
    mixed = sigkit.example().join(catalogue["s3"])
    for company, prior in ((catalogue[["s3"]], fit), (mixed, tmp_path / "fit")):
        again = sigkit.refit(company, REFERENCE, prior=prior)
        pd.testing.assert_series_equal(again.exposures["s3"], fit.exposures["s3"], check_exact=True)
        pd.testing.assert_series_equal(again.diagnostics["upper"]["s3"], fit.diagnostics["upper"]["s3"])
    again.save(tmp_path / "again")


def test_groups_are_fitted_apart_and_empty_samples_stay():
    first, second = planted(8, 300)[0], planted(8, 300, names=["SBS4", "SBS7a", "SBS5"])[0].add_prefix("t")
    catalogue = first.assign(empty=0).join(second)
    labels = [1] * 9 + [2] * 8
    fit = sigkit.refit(catalogue, REFERENCE, groups=labels)
    pd.testing.assert_frame_equal(fit.exposures[second.columns], sigkit.refit(second, REFERENCE).exposures)
    assert not fit.exposures["empty"].any()
    assert set(sigkit.verdicts(fit)["empty"]) == {"cannot tell"}
    frozen = sigkit.refit(catalogue, REFERENCE, groups=dict(zip(catalogue, labels, strict=True)), prior=fit)
    pd.testing.assert_frame_equal(frozen.exposures, fit.exposures)
    with pytest.raises(sigkit.InputError, match="learned for groups '1', '2'"):
        sigkit.refit(catalogue, REFERENCE, prior=fit)


@pytest.mark.parametrize("hint", [{"tissue": "Kidney"}, {"expected": ["SBS1", "SBS5", "sbs29"]}])
def test_a_hint_settles_doubt_but_yields_to_evidence(hint):
    doubtful = (REFERENCE[["SBS5", "SBS29", "SBS18"]] @ [80, 30, 30]).to_frame("s")
    plain, hinted = (sigkit.refit(doubtful, REFERENCE, **options).diagnostics["presence"] for options in ({}, hint))
    assert hinted.at["SBS29", "s"] > plain.at["SBS29", "s"] + 0.2
    sunburnt = (REFERENCE[["SBS5", "SBS7a"]] @ [500, 500]).round().to_frame("s")
    assert sigkit.refit(sunburnt, REFERENCE, **hint).exposures.at["SBS7a", "s"] == pytest.approx(500, rel=0.1)


def test_opportunities_rescale_signatures_for_each_sample():
    rng, truth = np.random.default_rng(6), planted(12)[1]
    weights = pd.DataFrame(rng.lognormal(0, 0.7, (96, 12)), REFERENCE.index, truth.columns)
    weights.iloc[:3, 0] = 0
    seen = {sample: REFERENCE.mul(weights[sample], axis=0) for sample in truth}
    catalogue = pd.DataFrame({sample: s / s.sum() @ truth[sample] for sample, s in seen.items()}).apply(rng.poisson)
    fit = sigkit.refit(catalogue, REFERENCE, opportunities=weights.mul(sigkit.opportunities("GRCh37"), axis=0))
    assert error(fit, truth) < 0.03 < error(sigkit.refit(catalogue, REFERENCE), truth)


@pytest.mark.parametrize(("kind", "names"), [("DBS78", ["DBS1", "DBS2", "DBS4"]), ("ID83", ["ID1", "ID6", "ID8"])])
def test_doublets_and_indels(kind, names):
    catalogue, truth = planted(20, 500, names=names, reference=sigkit.cosmic(kind=kind))
    assert error(sigkit.refit(catalogue), truth) < 0.04


@settings(max_examples=25)
@given(
    arrays(float, (5, 3), elements=st.sampled_from([0, 0, 0.25, 1, 7, 1e3, 1e9])),
    arrays(float, (5, 4), elements=st.sampled_from([0, 1e-12, 0.3, 1])).filter(lambda values: values.any(axis=0).all()),
)
def test_any_counts_are_all_shared_out_within_their_intervals(counts, signatures):
    counts[0, 0] += 2
    fit = sigkit.refit(pd.DataFrame(counts), pd.DataFrame(signatures), passes=20)
    np.testing.assert_allclose(fit.exposures.sum(), counts.sum(axis=0))
    lower, upper, limit = (fit.diagnostics[key] for key in ("lower", "upper", "detection_limit"))
    assert ((lower >= 0) & (lower <= fit.exposures) & (fit.exposures <= upper) & (limit >= 0)).all(axis=None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": {"s0": "a"}}, "no group for sample 's1'"),
        ({"groups": ["a"]}, "a group for each sample"),
        ({"groups": pd.Series(["a", "b"], ["s0", "s0"])}, "'s0' in two groups"),
        ({"tissue": "elbow"}, "Choose one of: biliary"),
        ({"tissue": {"a": "lung"}}, "none of the groups"),
        ({"expected": ["SBS999"]}, "Unknown expected signature"),
        ({"prior": 3}, "prior= takes a fit"),
        ({"prior": "x", "tissue": "lung"}, "takes no hints"),
        ({"draws": -1}, "draws must be"),
        ({"draws": 10**8}, "the limit is"),
    ],
)
def test_bad_options_are_named(cohort, options, message):
    with pytest.raises(sigkit.InputError, match=message):
        sigkit.refit(cohort[0], REFERENCE, **options)


def test_a_prior_needs_its_own_signatures(cohort):
    with pytest.raises(sigkit.InputError, match="other signatures"):
        sigkit.refit(cohort[0], prior=cohort[2])


def test_the_example_genomes_get_breast_signatures():
    fit = sigkit.refit(sigkit.example())
    assert fit.shares.drop([*sigkit.tissues()["breast"], "SBS39"], errors="ignore").sum().mean() < 0.03
    assert fit.shares.loc[["SBS2", "SBS13"], "PD4120a"].sum() > 0.85
    assert fit.quality["cosine"].mean() > 0.975

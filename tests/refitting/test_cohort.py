import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import sigkit
from sigkit.reference.formalin import formalin_signatures
from sigkit.reference.tumour_types import tissue_name
from sigkit.solvers.model import constants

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
    assert set(fit.summary.query("share > 0.0005").index) == set(NAMES)
    assert fit.diagnostics["prior"]["misfit"].max() < 0.001
    assert not fit.quality["flagged"].any()


def test_draws_centre_on_the_estimate_and_spread_as_far_as_its_errors(cohort):
    catalogue, truth, fit = cohort
    assert fit.draws.shape == (50, *fit.exposures.shape)
    errors = (fit.exposures - truth * catalogue.sum() / truth.sum()).to_numpy()
    assert np.std(errors[truth > 0] / fit.draws.std(axis=0)[truth > 0]) == pytest.approx(1, abs=0.25)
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


def bent_cohort(seed=2):
    """Tumours that all have the same wrong form of each signature."""
    bent = REFERENCE * np.random.default_rng(seed).lognormal(0, 0.25, REFERENCE.shape)
    return planted(mutations=10_000, reference=bent / bent.sum())


def test_misfit_shared_by_a_cohort_is_not_learned_as_signatures(monkeypatch):
    catalogue, truth = bent_cohort()
    fit = sigkit.refit(catalogue, REFERENCE)
    assert fit.diagnostics["prior"]["misfit"][0] > 0.01
    for name in ("INFLATION", "DEPARTURE_INFLATION"):
        monkeypatch.setattr(constants, name, 0.0)
    assert error(fit, truth) < 0.5 * error(sigkit.refit(catalogue, REFERENCE), truth)


def test_a_cohort_teaches_what_one_sample_cannot_show(monkeypatch):
    catalogue, truth = planted(80, 100, names=["SBS31", "SBS29", "SBS5", "SBS19"])
    together = error(sigkit.refit(catalogue, REFERENCE), truth)
    monkeypatch.setattr(constants, "PRIOR_SAMPLES", 1e6)
    assert together < 0.6 * error(sigkit.refit(catalogue, REFERENCE), truth)


def test_a_signature_vouches_for_its_companions():
    """A trace of SBS7c is likely beside SBS7a, as in melanoma, and unlikely beside APOBEC."""
    beside = [
        (REFERENCE[[*main, "SBS7c"]] @ [140, 50, 8]).to_frame("s") for main in (["SBS7a", "SBS7b"], ["SBS2", "SBS13"])
    ]
    sunburnt, other = (sigkit.refit(each, REFERENCE).diagnostics["presence"].at["SBS7c", "s"] for each in beside)
    assert sunburnt > other + 0.4


def test_probabilities_are_calibrated():
    catalogue, truth = planted(400, 80, seed=7, names=["SBS1", "SBS4", "SBS5", "SBS18", "SBS3", "SBS30"])
    presence = sigkit.refit(catalogue, REFERENCE).diagnostics["presence"].to_numpy()
    for low, high in ((0.1, 0.5), (0.5, 0.9), (0.9, 1)):
        cells = (low < presence) & (presence <= high)
        assert cells.sum() > 100
        assert (truth.to_numpy()[cells] > 0).mean() == pytest.approx(presence[cells].mean(), abs=0.12)


def test_a_process_outside_the_reference_makes_nothing_else_present():
    catalogue, rng = planted(60, seed=8)[0], np.random.default_rng(8)
    for sample in catalogue.columns[:20]:
        catalogue[sample] += rng.multinomial(1200, rng.dirichlet(np.full(96, 0.2)))
    verdicts = sigkit.verdicts(sigkit.refit(catalogue, REFERENCE)).iloc[:, :20]
    assert (verdicts.drop(NAMES) == "present").any().sum() <= 1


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
    catalogue, truth = planted(300, 100, seed=5)
    fit = sigkit.refit(catalogue, REFERENCE)
    missed = ((truth > 0) & (fit.exposures == 0)).to_numpy()
    assert missed.sum() > 10
    assert (truth <= fit.diagnostics["detection_limit"]).to_numpy()[missed].mean() > 0.85


@pytest.mark.parametrize("samples", [1, 20])
@pytest.mark.parametrize("copies", [2, 3])
def test_identical_twins_share_the_doubt(samples, copies):
    reference = REFERENCE.rename(columns=str.lower)  # names that PCAWG does not favour
    twins = [f"twin{number}" for number in range(copies)]
    reference = reference.drop(columns="sbs4").assign(**dict.fromkeys(twins, REFERENCE["SBS4"]))
    mean = np.outer(REFERENCE[["SBS1", "SBS4"]] @ [500, 500], np.ones(samples))
    fit = sigkit.refit(pd.DataFrame(np.random.default_rng(0).poisson(mean), REFERENCE.index), reference)
    assert fit.shares.loc[twins].sum().to_numpy() == pytest.approx(0.5, abs=0.06)
    assert fit.diagnostics["presence"].loc[twins].mean(axis=1).to_numpy() == pytest.approx(1 / copies, abs=0.3)
    assert set(np.ravel(sigkit.verdicts(fit).loc[twins])) == {"cannot tell"}
    assert set(np.ravel(fit.diagnostics["stand_ins"][["signature", "stand_in"]])) <= set(twins)


def test_order_workers_and_seed_make_no_difference():
    catalogue = planted(250, 300)[0]
    fit = sigkit.refit(catalogue, NAMES, workers=1)
    other = sigkit.refit(catalogue.iloc[::-1, ::-1], NAMES, seed=1, workers=3)
    pd.testing.assert_frame_equal(other.exposures[catalogue.columns], fit.exposures, check_exact=True)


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


@pytest.mark.parametrize("hint", [{"tissue": "Lung cancer"}, {"expected": ["SBS1", "SBS5", "sbs4"]}])
def test_a_hint_settles_doubt_but_yields_to_evidence(hint):
    doubtful = (REFERENCE[["SBS1", "SBS5", "SBS4"]] @ [2, 25, 13]).to_frame("s")
    plain, hinted = (sigkit.refit(doubtful, REFERENCE, **options).diagnostics["presence"] for options in ({}, hint))
    assert hinted.at["SBS4", "s"] > plain.at["SBS4", "s"] + 0.2
    sunburnt = (REFERENCE[["SBS5", "SBS7a"]] @ [500, 500]).round().to_frame("s")
    assert sigkit.refit(sunburnt, REFERENCE, **hint).exposures.at["SBS7a", "s"] == pytest.approx(500, rel=0.1)


def test_a_tissue_goes_by_any_of_its_names_and_adds_nothing_that_it_lacks():
    fits = [sigkit.refit(sigkit.example(), tissue=name) for name in ("breast", "BRCA", "TCGA-BRCA")]
    assert all(fit.exposures.equals(fits[0].exposures) for fit in fits)
    assert not fits[0].exposures.equals(sigkit.refit(sigkit.example()).exposures)
    assert "present" not in set(sigkit.verdicts(fits[0]).loc["SBS9"])
    assert [tissue_name(name) for name in ("colon", "COAD", "Head & neck", "UVM")] == [
        "colorectal",
        "colorectal",
        "head_and_neck",
        None,
    ]


def test_exclusions_by_name_process_and_group():
    fit = sigkit.refit(sigkit.example().iloc[:, :2], exclude=["sbs39", "uv", "artefacts", "treatments"])
    left_out = set(sigkit.cosmic().columns) - set(fit.signatures.columns)
    assert left_out >= {"SBS39", "SBS7a", "SBS7d", "SBS45", "SBS31", "SBS11"}
    assert not left_out & {"SBS1", "SBS3", "SBS4", "SBS22a"}


def test_formalin_is_fitted_when_the_user_says_so():
    catalogue = sigkit.example().iloc[:, :6]
    damaged = catalogue + np.outer(formalin_signatures(sigkit.cosmic())["FFPE-repaired"], catalogue.sum()).round()
    shares = sigkit.refit(damaged, ffpe=True).shares
    assert shares.filter(like="FFPE", axis=0).sum().to_numpy() == pytest.approx(0.5, abs=0.08)
    kept = ~damaged.index.str.contains("T>C")
    filtered = sigkit.refit(damaged.mul(kept, axis=0), ffpe=True)
    assert not filtered.reconstruction[~kept].any(axis=None)
    assert not filtered.quality["flagged"].any()


def test_a_finer_kind_is_summed_for_cosmic_but_not_for_its_own_signatures():
    catalogue = sigkit.example().iloc[:, :3]
    stranded = pd.concat(
        [(catalogue // 2).add_prefix("T:", axis=0), (catalogue - catalogue // 2).add_prefix("U:", axis=0)]
    )
    stranded.attrs = catalogue.attrs
    pd.testing.assert_frame_equal(sigkit.refit(stranded).exposures, sigkit.refit(catalogue).exposures)
    assert sigkit.refit(stranded, stranded.iloc[:, :2]).signatures.shape == (192, 2)


def test_the_counts_of_a_bare_matrix_show_its_territory():
    genomes = planted(12, 2000, reference=sigkit.cosmic())[0]
    exomes = planted(12, 300, reference=sigkit.cosmic(exome=True))[0]
    assert "genome" in sigkit.refit(genomes).diagnostics["reference"]
    pd.testing.assert_frame_equal(sigkit.refit(exomes).signatures, sigkit.cosmic(exome=True))
    with pytest.raises(sigkit.InputError, match="others like exomes"):
        sigkit.refit(genomes.join(10 * exomes.add_prefix("x")))


def test_the_table_has_a_row_a_sample_and_signature(cohort):
    _, truth, fit = cohort
    table = fit.table.set_index(["signature", "sample"])
    assert len(table) == fit.exposures.size
    planted_mutations = truth.stack().loc[table.index]
    assert set(table.loc[planted_mutations > 600, "verdict"]) == {"present"}
    assert "present" not in set(table.loc[planted_mutations == 0, "verdict"])
    assert table.at[("SBS5", "s1"), "upper"] == fit.diagnostics["upper"].at["SBS5", "s1"] / fit.catalogue["s1"].sum()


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
def test_any_counts_are_all_shared_out(counts, signatures):
    counts[0, 0] += 2
    fit = sigkit.refit(pd.DataFrame(counts), pd.DataFrame(signatures), draws=3)
    np.testing.assert_allclose(fit.exposures.sum(), counts.sum(axis=0))
    for key in ("lower", "upper", "presence", "detection_limit"):
        assert np.isfinite(fit.diagnostics[key]).all(axis=None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": {"s0": "a"}}, "no group for sample 's1'"),
        ({"groups": ["a"]}, "a group for each sample"),
        ({"groups": pd.Series(["a", "b"], ["s0", "s0"])}, "'s0' in two groups"),
        ({"tissue": "elbow"}, "Choose one of: biliary"),
        ({"tissue": {"a": "lung"}}, "none of the groups"),
        ({"expected": ["SBS999"]}, "Unknown expected signature"),
        ({"exclude": ["sunshine"]}, "Cannot exclude 'sunshine'"),
        ({"prior": 3}, "prior= takes a fit"),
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
    with pytest.raises(sigkit.InputError, match="takes no hints"):
        sigkit.refit(cohort[0], REFERENCE, prior=cohort[2], tissue="lung")


def test_the_example_genomes_get_breast_signatures():
    fit = sigkit.refit(sigkit.example())
    assert fit.shares.drop([*sigkit.tissues()["breast"], "SBS39"], errors="ignore").sum().mean() < 0.03
    assert fit.shares.loc[["SBS2", "SBS13"], "PD4120a"].sum() > 0.85
    assert fit.quality["cosine"].mean() > 0.975


def test_a_brca1_tumour_gets_sbs3_alone_as_in_its_cohort():
    catalogue = sigkit.example()
    alone, together = (sigkit.refit(each).shares["PD4006a"] for each in (catalogue[["PD4006a"]], catalogue))
    assert alone["SBS3"] > 0.2
    assert (alone - together).abs().sum() / 2 < 0.1

import numpy as np
import pandas as pd
import pytest

import sigkit

COSMIC = sigkit.cosmic()


def fit_of(**exposures):
    """Signatures are named for the COSMIC one that they copy, up to an underscore."""
    table = pd.DataFrame(exposures, ["s", "t", "empty"]).T
    signatures = COSMIC[[name.split("_")[0] for name in exposures]].set_axis(table.index, axis=1)
    catalogue = pd.DataFrame(np.outer(COSMIC["SBS5"], [100, 100, 0]), COSMIC.index, table.columns)
    return sigkit.Fit("made", catalogue, signatures, table)


def test_agreement_on_fits_worked_out_by_hand():
    fits = {"a": fit_of(SBS1=[60, 100, 0], SBS4=[40, 0, 0]), "b": fit_of(SBS1_x=[80, 50, 0], SBS13=[20, 50, 0])}
    result = sigkit.Comparison.of(fits)
    assert result.summary[["methods", "best"]].to_numpy().tolist() == [[2, "SBS1"], [1, "SBS13"], [1, "SBS4"]]
    assert result.summary["exposure_overlap"].iloc[0] == pytest.approx(110 / 180)
    assert result.samples.tolist() == pytest.approx([0.6, 0.5, np.nan], nan_ok=True)
    assert result.agreement.at["a", "b"] == pytest.approx(0.55)
    assert "all find 1 of 3" in repr(result)


def test_fits_that_hand_out_more_than_a_sample_has_agree_on_no_more_than_all_of_it():
    fit = fit_of(SBS1=[150, 80, 0])
    assert sigkit.Comparison.of({"a": fit, "b": fit}).samples.tolist()[:2] == pytest.approx([1, 0.8])


def test_two_signatures_of_one_method_never_share_a_group():
    twins = fit_of(SBS1=[50, 50, 0], SBS1_again=[50, 50, 0])
    result = sigkit.Comparison.of({"<b>": twins, "b": fit_of(SBS1=[100, 100, 0])}, h=0)
    assert result.summary["methods"].tolist() == [2, 1] and "&lt;b&gt;" in result._repr_html_()


def test_methods_agree_on_a_planted_cohort():
    exposures = 5000 * np.random.default_rng(0).dirichlet([0.4] * 3, 20).T
    catalogue = (COSMIC[["SBS1", "SBS4", "SBS13"]] @ exposures).round()
    extracted = sigkit.compare(catalogue, {"nmf": {"restarts": 2}, "EMu": {}}, rank=3)
    assert set(extracted.summary.query("methods == 2")["best"]) == {"SBS1", "SBS4", "SBS13"}
    refitted = sigkit.compare(catalogue, ["cone", "strict"])
    assert set(refitted.summary.query("methods > 1").index) == {"SBS1", "SBS4", "SBS13"}
    assert min(extracted.samples.mean(), refitted.samples.mean()) > 0.93


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"methods": "nmf"}, "two methods"),
        ({"methods": ["nmf", "nfm"]}, "Unknown method"),
        ({"methods": ["nmf", "cone"]}, "to refit with 'nmf'"),
        ({"methods": ["qp", "cone"], "rank": 3}, "rank= is for extraction"),
    ],
)
def test_bad_requests_are_refused_before_any_work(arguments, words):
    with pytest.raises(sigkit.InputError, match=words):
        sigkit.compare(sigkit.example(), **arguments)


def test_fits_of_different_cohorts_are_refused():
    fits = {size: sigkit.refit(sigkit.example().iloc[:, :size], method="cone") for size in (2, 3)}
    with pytest.raises(sigkit.InputError, match="other samples"):
        sigkit.Comparison.of(fits)


def test_extractions_pair_by_cosine_whatever_their_diagnostics_hold():
    fits = {"a": fit_of(SBS1=[60, 100, 0], SBS4=[40, 0, 0]), "b": fit_of(SBS4=[40, 0, 0], SBS1=[60, 100, 0])}
    for fit in fits.values():
        fit.signatures.columns = fit.exposures.index = ["denovo-A", "denovo-B"]
        fit.diagnostics["reference"] = "COSMIC"
    assert sigkit.Comparison.of(fits).summary["lowest_cosine"].tolist() == pytest.approx([1, 1])

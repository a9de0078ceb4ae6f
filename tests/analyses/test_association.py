import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sigkit
from sigkit.analyses.design import interpreted
from sigkit.solvers.regression.contrasts import estimate_contrasts


def fit_of(share, totals=10**7):
    """A fit of signatures A and B, with these shares of A."""
    exposures = pd.DataFrame(np.stack([share, 1 - np.asarray(share)]) * totals, ["A", "B"]).add_prefix("s")
    signatures = pd.DataFrame(np.eye(2), columns=exposures.index)
    return sigkit.Fit("made", exposures.reset_index(drop=True), signatures, exposures)


def sheet_of(**columns):
    return pd.DataFrame(columns).rename("s{}".format)


def limits(row):
    return row[["lower", "upper"]].tolist()


def test_two_equal_groups_give_students_test():
    share = np.random.default_rng(0).uniform(0.2, 0.4, 8)
    row = sigkit.associate(fit_of(share), list("aaaabbbb")).loc["A"]
    expected = stats.ttest_ind(share[4:], share[:4])
    assert (row["term"], row["p_value"]) == ("b vs a", pytest.approx(expected.pvalue))
    assert limits(row) == pytest.approx(expected.confidence_interval())


def test_pairs_give_the_paired_test_whatever_is_constant_within_them():
    rng = np.random.default_rng(0)
    before = rng.uniform(0.1, 0.7, 6)
    after = before + rng.normal(0.03, 0.01, 6)
    sheet = sheet_of(time=["0"] * 6 + ["1"] * 7, patient=[*range(6), *range(7)], age=[*40 + before, *40 + before, 50])
    fit = fit_of([*before, *after, 0.9])
    row = sigkit.associate(fit, sheet, "time", "age", "patient").loc["A"]
    assert limits(row) == pytest.approx(stats.ttest_rel(after, before).confidence_interval())
    assert row["significant"] and not sigkit.associate(fit, sheet, "time")["significant"].any()


def test_a_trend_has_the_slope_of_a_line_and_adjusting_removes_a_confounded_one():
    rng = np.random.default_rng(0)
    age = rng.integers(30, 80, 60)
    sheet, share = sheet_of(age=age, packs=age + rng.normal(0, 5, 60)), 0.005 * age + rng.normal(0, 0.02, 60)
    fit = fit_of(share)
    assert sigkit.associate(fit, sheet, "age").at["A", "effect"] == pytest.approx(stats.linregress(age, share).slope)
    assert sigkit.associate(fit, sheet, "age", shares=False).at["A", "effect"] == pytest.approx(5e4, rel=0.1)
    assert sigkit.associate(fit, sheet, "packs").at["A", "significant"]
    assert not sigkit.associate(fit, sheet, "packs", adjust="age").at["A", "significant"]


def test_variances_agree_with_the_textbook_formulas():
    rng, blocks = np.random.default_rng(0), np.arange(20) % 3
    y, noise, weights, x = rng.normal(size=20), rng.random(20), rng.uniform(1, 5, 20), rng.normal(size=(20, 2))
    found = estimate_contrasts(y, noise, weights, x, blocks, np.array([[1.0, -1]]))
    full = np.column_stack([x, np.eye(3)[blocks]])
    bread = np.linalg.inv(full.T * weights @ full)
    hat, loadings = full @ bread @ full.T * weights, (bread[0] - bread[1]) @ full.T * weights
    squares = (y - hat @ y) ** 2
    pooled = weights @ squares / 15 * (bread[0, 0] + bread[1, 1] - 2 * bread[0, 1])
    assert found.estimates == pytest.approx([loadings @ y])
    sandwich = loadings**2 @ (squares / (1 - hat.diagonal()))
    assert found.variances.ravel() == pytest.approx([pooled, sandwich, loadings**2 @ noise])


def test_counting_noise_widens_intervals_even_when_replicates_agree():
    share, groups = np.repeat([0.2, 0.4], 3), list("aaabbb")
    assert sigkit.associate(fit_of(share, 1000), groups).at["A", "significant"]
    assert sigkit.associate(fit_of(share, 10), groups).at["A", "p_value"] == pytest.approx(
        0.1, abs=0.02
    )  # 6 and 12 of 30
    unsure = fit_of(share, 1000)
    unsure.diagnostics = {"lower": unsure.exposures - 200, "upper": unsure.exposures + 200, "level": 0.95}
    assert limits(sigkit.associate(unsure, groups).loc["A"]) == pytest.approx(
        0.2 + np.array([-0.2, 0.2]) * (2 / 3) ** 0.5
    )


def test_samples_with_few_mutations_count_less():
    share = np.array([0.30, 0.31, 0.29, 0.30, 1, 0.50, 0.51, 0.49, 0.50, 0])
    totals = np.tile([5000, 5000, 5000, 5000, 1], 2)
    assert sigkit.associate(fit_of(share, totals), np.repeat([0, 1], 5)).at["A", "effect"] > 0.15  # unweighted: -0.04


def test_one_hypermutator_does_not_speak_for_its_group():
    share, totals = [0.3] * 9 + [0.4], np.array([10] * 9 + [10**6])
    assert sigkit.associate(fit_of(share, totals), np.repeat([0, 1], 5)).at["A", "effect"] < 0.05  # alone: 0.1


def test_q_values_allow_for_the_other_signatures():
    first, second = np.array([[100, 110, 90, 130, 140, 120], [100, 120, 80, 100, 120, 80]]) * 1e4
    table = sigkit.associate(fit_of(first / (first + second), first + second), list("aaabbb"), shares=False, alpha=0.03)
    assert table.loc["A", ["p_value", "q_value"]].tolist() == pytest.approx([0.0213, 0.0426], abs=1e-4)
    assert not table["significant"].any()


@pytest.mark.parametrize("with_opportunities", [False, True])
def test_the_interval_reaches_the_effect_that_a_fit_has_shrunk(with_opportunities):
    rng, groups = np.random.default_rng(0), np.repeat([0, 1], 20)
    signatures = sigkit.cosmic()[["SBS3", "SBS5"]].set_axis(["A", "B"], axis=1)
    weights = rng.lognormal(0, 0.7, (96, 40)) if with_opportunities else None
    true, shrunk = (fit_of(0.3 + slope * (groups - 0.5), 5000).exposures for slope in (0.2, 0.1))
    means = sigkit.results.expected_counts(signatures.to_numpy(), true.to_numpy(), weights)
    catalogue = pd.DataFrame(rng.poisson(means), signatures.index, true.columns)
    fit = sigkit.Fit("made", catalogue, signatures, shrunk)
    if with_opportunities:
        fit.weights = pd.DataFrame(weights, signatures.index, true.columns)
    table = sigkit.associate(fit, groups)
    assert table.loc[["A", "B"], "effect"].tolist() == pytest.approx([0.1, -0.1], abs=0.01)
    assert 0.08 < table.at["A", "lower"] < 0.1 and 0.2 < table.at["A", "upper"] < 0.23
    assert -0.23 < table.at["B", "lower"] < -0.2 and -0.1 < table.at["B", "upper"] < -0.08


@pytest.mark.parametrize("carriers", [[0, 50], list(range(5, 100, 3))])
def test_a_small_group_is_not_called_for_one_carrier_or_for_having_none(carriers):
    share = np.zeros(100)
    share[carriers] = 0.5
    assert sigkit.associate(fit_of(share), np.arange(100) < 4)["p_value"].min() > 0.05


def test_several_groups_show_the_clearest_pair_corrected_for_the_choice():
    fit = fit_of(np.repeat([0.5, 0.3, 0.1], 4) + np.tile([-0.03, -0.01, 0.01, 0.03], 3))
    groups = np.repeat(list("abc"), 4)
    table, asked = sigkit.associate(fit, groups), sigkit.associate(fit, groups, compare=("A", "c"))
    assert table["term"].to_dict() == {"A": "a vs c", "B": "c vs a"}
    assert table["effect"].tolist() == pytest.approx([0.4, 0.4])
    assert table.at["A", "p_value"] == pytest.approx(3 * asked.at["A", "p_value"])
    assert table.at["A", "lower"] < asked.at["A", "lower"]


def test_a_sheet_as_people_type_it_gives_the_clean_result():
    share = np.random.default_rng(0).uniform(0.2, 0.4, 11)
    clean = sheet_of(arm=["Drug"] * 4 + ["Placebo"] * 4, age=[51.5, 60, 43, 70, 38, 66, 59, 47])
    typed = {
        "Arm": ["Drug", "drug ", "DRUG", "Drug", "Placebo", "placebo", "Placebo", "Placebo", "NA", "Drug", "Other"],
        "ID": [f"s{n}" for n in range(11)],
        "age": ["51,5", "60", "43", "70", "38", "66", "59", "47", "50", "[Not Available]", "61"],
    }
    table = sigkit.associate(fit_of(share), pd.DataFrame(typed), "arm", "Age")
    pd.testing.assert_frame_equal(table, sigkit.associate(fit_of(share), clean, "arm", "age"))
    assert "adjusted for age, in 8 of 11 samples" in table.attrs["method"]


@pytest.mark.parametrize(
    ("values", "is_measurement"),
    [
        (pd.Series([1, 2, 3] * 2), False),
        (pd.Series([5, 50] * 3), False),
        (pd.Series([0, 10, 100] * 2), True),
        (pd.Series(["40", "41", "42"] * 2), True),
        (pd.Series([40, 41, 42] * 2, dtype="category"), False),
    ],
)
def test_numbers_are_measurements_unless_they_look_like_codes(values, is_measurement):
    assert (interpreted(values).dtype.kind == "f") == is_measurement


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "Name the column"),
        ({"column": "sex"}, "Unknown column"),
        ({"column": "name"}, "nothing to compare"),
        ({"column": "age"}, "'>89'"),
        ({"column": "arm", "adjust": "batch"}, "cannot be told apart from 'batch'"),
        ({"column": "arm", "pair": "batch"}, "cannot be told apart from 'batch'"),
        ({"column": "arm", "adjust": "arm"}, "only one of these"),
        ({"column": "arm", "compare": ("a", "a")}, "two different groups"),
    ],
)
def test_unusable_designs_are_refused(arguments, words):
    sheet = sheet_of(arm=list("aaabbb"), batch=list("xxxyyy"), name=list("uvwxyz"), age=[40, 45, 52, 60, 77, ">89"])
    with pytest.raises(sigkit.InputError, match=words):
        sigkit.associate(fit_of(np.linspace(0.1, 0.6, 6)), sheet, **arguments)


def test_smoking_is_found_in_real_exomes_and_random_labels_are_not(lung, shared):
    sheet = sigkit.read_sheet(shared / "data/phenotypes/tcga_phenotypes.tsv")
    fit = sigkit.refit(lung, sigkit.cosmic(exome=True)[["SBS1", "SBS2", "SBS4", "SBS5", "SBS6", "SBS13"]], "cone")
    row = sigkit.associate(fit, sheet, "smoking", compare=("current", "never")).loc["SBS4"]
    assert row["lower"] > 0.1
    rng = np.random.default_rng(0)
    p_values = [sigkit.associate(fit, rng.permutation(lung.shape[1]) < 20)["p_value"] for _ in range(30)]
    assert (np.ravel(p_values) <= 0.05).mean() <= 0.05

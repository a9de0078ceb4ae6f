from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sigkit


def fit_of(draws):
    exposures = pd.DataFrame(draws.mean(axis=0)).add_prefix("s")
    catalogue = exposures.sum().to_frame().T
    return sigkit.Fit("made", catalogue, pd.DataFrame(np.ones((1, len(exposures)))), exposures, draws=draws)


def test_score_is_the_median_over_kruskal_wallis_tests():
    groups = np.repeat(list("abc"), [8, 10, 9])
    draws = np.random.default_rng(0).poisson(3, (9, 3, 27)) * 1.0
    draws[:, 1, groups == "b"] += 6
    draws[:, 2] = 5
    table = sigkit.differential_exposure(fit_of(draws), groups)
    for n in (0, 1):
        scores = [-np.log(stats.kruskal(*(draw[n, groups == g] for g in "abc")).pvalue) for draw in draws]
        assert table.at[n, "score"] == pytest.approx(np.median(scores))
    assert table.index[table["significant"]].tolist() == [1] and table.at[1, "highest"] == "b"
    assert table.at[2, "score"] == 0
    pairs = sigkit.pairwise_exposure(fit_of(draws), groups).query("significant")
    assert pairs[["signature", "higher", "than"]].to_numpy().tolist() == [[1, "b", "a"], [1, "b", "c"]]


def test_conover_test_of_two_groups_is_a_t_test_on_ranks():
    draws = np.random.default_rng(0).poisson(4, (1, 1, 20)) + 1.0
    ranks = stats.rankdata(draws)
    p_value = sigkit.pairwise_exposure(fit_of(draws), [0] * 8 + [1] * 12)["p_value"].item()
    assert p_value == pytest.approx(stats.ttest_ind(ranks[:8], ranks[8:]).pvalue)


def test_conover_tests_of_three_groups_are_adjusted_over_the_pairs():
    values = np.random.default_rng(0).normal(np.repeat([10, 11, 12], 10))
    ranks = stats.rankdata(values).reshape(3, 10)
    error = np.sqrt(ranks.var(axis=1, ddof=1).mean() * 2 / 10)
    raw = [2 * stats.t.sf(abs(a - b) / error, 27) for a, b in combinations(ranks.mean(axis=1), 2)]
    expected = np.maximum(stats.false_discovery_control(raw), stats.kruskal(*ranks).pvalue)
    assert sigkit.pairwise_exposure(fit_of(values[None, None]), np.repeat(list("abc"), 10))[
        "p_value"
    ].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("first", "second"), [([1, 2, 3], [4, 5, 6]), ([1, 2, 4], [3, 5, 6, 7]), ([0, 0, 9], [0] * 17)]
)
def test_small_groups_get_exact_p_values(first, second):
    fit = fit_of(np.array([[first + second, [1] * len(first + second)]], float))
    groups = [0] * len(first) + [1] * len(second)
    centred = stats.rankdata(first + second) - (len(groups) + 1) / 2
    sums = np.abs([sum(chosen) for chosen in combinations(centred, len(first))])
    exact = np.mean(sums >= sums[0])
    assert sigkit.differential_exposure(fit, groups).at[0, "p_value"] == pytest.approx(exact, abs=1e-3)
    assert sigkit.pairwise_exposure(fit, groups).at[0, "p_value"] >= exact - 1e-3


def test_significance_is_corrected_for_the_number_of_signatures():
    draws = np.ones((1, 4, 8))
    draws[0, 0] = np.arange(8)
    row = sigkit.differential_exposure(fit_of(draws), list("aaaabbbb")).loc[0]
    assert row[["p_value", "q_value", "significant"]].tolist() == pytest.approx([2 / 70, 8 / 70, False])


def test_a_small_signature_can_decide_a_class():
    rng, labels = np.random.default_rng(0), np.tile(["x", "y"], 20)
    draws = np.stack([rng.uniform(1000, 9000, 40), rng.normal(20 + 40 * (labels == "y"), 4)])[None]
    table = sigkit.classify(fit_of(draws), {f"s{n}": label for n, label in enumerate(labels[:20])})
    assert table["label"].tolist() == labels[20:].tolist()


def test_shares_ignore_a_difference_in_burden():
    draws = np.random.default_rng(0).uniform(1, 2, (5, 2, 20)) * np.repeat([1, 10], 10)
    fit, groups = fit_of(draws), np.repeat(["low", "high"], 10)
    assert sigkit.differential_exposure(fit, groups)["significant"].all()
    assert not sigkit.differential_exposure(fit, groups, shares=True)["significant"].any()


def test_groups_align_by_name_and_leave_out_blanks_and_empty_samples():
    draws = np.random.default_rng(0).random((4, 2, 10))
    draws[..., 9] = 0
    named = pd.Series(["a", "a ", "a", "b", "b", "b", "", None, " ", "a"], fit_of(draws).exposures.columns)
    untidy = pd.concat([named[::-1], named[:1], pd.Series({"stranger": "c"})])
    expected = sigkit.differential_exposure(fit_of(draws[..., :6]), list("aaabbb"))
    pd.testing.assert_frame_equal(sigkit.differential_exposure(fit_of(draws), untidy), expected)


def test_classification_is_a_vote_of_nearest_neighbour_classifiers():
    rng, labels = np.random.default_rng(0), np.repeat(["x", "y"], 10)
    draws = np.abs(rng.normal(5, 1, (40, 2, 26)))
    draws[:, 0] += [*(labels == "y") * 8, 0, 8, 4, 3, 5, 0]
    draws[..., 25] = 0
    table = sigkit.classify(fit_of(draws), {f"s{n}": label for n, label in enumerate(labels)})
    model = make_pipeline(StandardScaler(), KNeighborsClassifier(3))
    votes = [model.fit(draw.T[:20], labels).predict(draw.T[20:25]) == "x" for draw in draws]
    np.testing.assert_allclose(table["agreement"][:5], 0.5 + np.abs(np.mean(votes, axis=0) - 0.5))
    assert table["label"][["s20", "s21", "s22", "s25"]].tolist() == ["x", "y", "undefined", "undefined"]


@pytest.mark.parametrize(
    ("function", "groups", "words"),
    [
        (sigkit.differential_exposure, list("aaaa"), "two groups"),
        (sigkit.differential_exposure, list("abcd"), "of its own"),
        (sigkit.differential_exposure, [51, 51, 64, 70], "sigkit.associate"),
        (sigkit.differential_exposure, list("ab"), "each sample"),
        (sigkit.differential_exposure, {"other": "a"}, "none of the samples"),
        (sigkit.differential_exposure, pd.Series(["a", "b"], ["s0", "s0"]), "'s0' in two groups"),
        (sigkit.classify, list("aabb"), "none is left"),
        (sigkit.classify, {"s0": "a", "s1": "b"}, "neighbours=3"),
    ],
)
def test_unusable_groups_are_refused(function, groups, words):
    with pytest.raises(sigkit.InputError, match=words):
        function(fit_of(np.ones((2, 2, 4))), groups)


def test_numbers_are_groups_when_they_are_declared_categories():
    fit = fit_of(np.array([[[1.0, 2, 8, 9, 4, 5], [6, 5, 4, 3, 2, 1]]]))
    doses = pd.Series([0, 0, 10, 10, 50, 50], fit.exposures.columns, "category")
    assert sigkit.differential_exposure(fit, doses)["highest"].to_dict() == {0: "10", 1: "0"}


def test_a_fit_without_draws_is_refused():
    with pytest.raises(sigkit.InputError, match="bootstrap="):
        sigkit.differential_exposure(sigkit.refit(sigkit.example(), method="cone"), [0, 1, 2] * 7)


def test_groups_with_priors_of_their_own_are_not_tested():
    catalogue, signatures = sigkit.example().iloc[:, :8], ["SBS1", "SBS2", "SBS3"]
    fit = sigkit.refit(catalogue, signatures, groups=list("AAAABBBB"), draws=5)
    for function in (sigkit.differential_exposure, sigkit.associate):
        with pytest.raises(sigkit.InputError, match="priors of their own"):
            function(fit, list("xxxxyyyy"))
    assert set(sigkit.differential_exposure(fit, list("xyxyxyxy")).index) == set(signatures)

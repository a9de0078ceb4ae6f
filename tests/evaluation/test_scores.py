import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import sigkit
from sigkit.evaluation.scores import monte_carlo

COSMIC = sigkit.cosmic(2)
COUNTS = ["true_positives", "false_positives", "true_negatives", "false_negatives"]


def test_a_worked_confusion_matrix():
    reference = pd.DataFrame(np.eye(6), columns=list("abcdef"))
    # a twice, b at cosine 0.8, and d, which is not true; c is missed.
    found = pd.DataFrame({0: reference.a, 1: reference.a, 2: 4 * reference.b + 3 * reference.f, 3: reference.d})
    scores = sigkit.score_signatures(found, list("abc"), reference, [0.8, 0.9])
    assert scores[COUNTS].to_numpy().tolist() == [[2, 1, 2, 1], [1, 2, 2, 2]]
    np.testing.assert_allclose(scores["sensitivity"], [2 / 3, 1 / 3])
    np.testing.assert_allclose(scores["specificity"], [2 / 3, 2 / 4])
    np.testing.assert_allclose(scores["f1"], [4 / 7, 2 / 7])
    np.testing.assert_allclose(scores["mean_cosine"], 1.8 / 3)


@given(st.integers(0, 999), st.integers(1, 12), st.floats(0.5, 1))
def test_counts_agree_with_sets_of_matches(seed, rank, h):
    rng = np.random.default_rng(seed)
    found = COSMIC @ pd.DataFrame(rng.dirichlet(np.full(30, 0.05), rank).T, COSMIC.columns)
    true = set(rng.choice(COSMIC.columns, 8, replace=False))
    matches = sigkit.match(found, COSMIC, h)["match"].tolist()
    expected = [
        len(true & set(matches)),
        sum(name not in true for name in matches),
        len(set(COSMIC) - true - set(matches)),
        len(true - set(matches)),
    ]
    assert sigkit.score_signatures(found, true, COSMIC, h).loc[0, COUNTS].tolist() == expected


def test_truth_outside_the_reference_is_refused():
    with pytest.raises(sigkit.InputError, match="lacks 'SBS1'"):
        sigkit.score_signatures(COSMIC, ["SBS1"], COSMIC)


def test_bias_and_mse_are_aligned_by_label():
    truth = pd.DataFrame({"x": [10, 0], "y": [20, 4]}, ["a", "b"])
    estimated = pd.DataFrame({"y": [2, 17], "x": [0, 11]}, ["c", "a"])
    scores = sigkit.score_exposures(estimated, truth)
    assert scores["bias"].to_dict() == {"c": 1, "a": -1, "b": -2}
    assert scores["mse"].to_dict() == {"c": 2, "a": 5, "b": 8}


def test_reconstruction_error_is_the_frobenius_norm():
    fit = sigkit.refit(pd.DataFrame({"x": [5, 3, 0], "y": [2, 0, 4]}), pd.DataFrame({"s": [1, 0, 0]}), "cone")
    assert sigkit.reconstruction_error(fit) == pytest.approx(5)


def test_intervals_are_students_and_leave_out_failures():
    values = [0.2, 0.5, 0.4, 0.45]
    runs = pd.DataFrame({"at": [0] * 5 + [1], "score": [*values, np.nan, 0.3], "failed": [False] * 4 + [True, False]})
    many, single = monte_carlo(runs, ["at"], {"score": (0, 1)}).itertuples()
    assert (many.replicates, many.failed) == (4, 1)
    assert (many.score_lower, many.score_upper) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    assert np.isnan(single.score_lower)

import io
import re

import pandas as pd
import pytest

import sigkit
from sigkit import plots

STUDY = sigkit.shipped_study()
HOSTILE = "a'\"]<b>{x}.y"


def drawn(chart):
    chart.to_dict()  # checks it against the schema
    return plots.image(chart).decode()


def rows(chart):
    (text,) = plots.spec(chart)["datasets"].values()
    return pd.read_csv(io.StringIO(text))


def test_a_score_chart_holds_the_other_axes():
    shown = rows(plots.score_chart(STUDY.summary, "sensitivity", "mutations"))
    expected = STUDY.summary.query("samples == 30 and cutoff == 0.8").dropna(subset="sensitivity")
    assert shown["sensitivity"].tolist() == pytest.approx(expected["sensitivity"].tolist())
    by_cutoff = rows(plots.score_chart(STUDY.summary, "specificity", "samples", cutoff="all"))
    assert set(by_cutoff["mutations"]) == {1000} and set(by_cutoff["cutoff"]) == set(STUDY.table["cutoff"])
    with pytest.raises(sigkit.InputError, match="no cutoff of"):
        plots.score_chart(STUDY.summary, cutoff=0.123)


@pytest.mark.parametrize(
    ("chart", "part"),
    [
        (plots.score_chart, "summary"),
        (plots.score_chart, "ranks"),
        (plots.bias_chart, "bias"),
        (plots.mse_chart, "mse"),
        (plots.reconstruction_chart, "reconstruction"),
        (plots.timing_chart, "timing"),
    ],
)
def test_each_figure_names_its_methods_as_text_and_copes_with_none(chart, part):
    table = STUDY.runs[part] if part == "reconstruction" else getattr(STUDY, part)
    table = table[table["method"].isin(["nmf", "cone"])].assign(method=HOSTILE)
    assert "]&lt;b&gt;{x}.y</text>" in drawn(chart(table))
    assert "No results" in drawn(chart(table.head(0)))


def planted(**columns):
    """A summary whose scores are all `score`, with intervals of 10 points either way."""
    table = pd.DataFrame(columns).assign(samples=30, mutations=1000)
    ends = {"": 0, "_lower": -0.1, "_upper": 0.1}
    scores = {name + end: table["score"] + by for name in ("sensitivity", "specificity") for end, by in ends.items()}
    return table.assign(**scores)


def test_standings_put_the_best_method_over_all_profiles_first():
    at_h = planted(method=list("abcabc"), profile=list("xxxyyy"), cutoff=0.9, score=[0.9, 0.8, 0.2, 0.1, 0.7, 0.9])
    chart = plots.standings_chart(
        pd.concat([at_h, at_h.assign(cutoff=0.8, sensitivity=0.5)], ignore_index=True), cutoff=0.9
    )
    assert rows(chart)["method"].unique().tolist() == ["b", "c", "a"]
    assert "h = 0.9" in drawn(chart)


def test_profiles_cohorts_and_plans_are_drawn():
    made = [sigkit.simulate("melanoma", 10, burden) for burden in (10, 1000)]
    cohorts = {"first": made[0].catalogue, "second": made[1].catalogue}
    assert rows(plots.simulations_chart(made))["mutations"].sum() == sum(m.exposures.sum(axis=None) for m in made)
    assert "Signature_7" in drawn(plots.profile_chart({"melanoma": made[0].profile.shares}))
    assert "r = 1,000" in drawn(plots.simulations_chart(made))
    assert "second (10)" in drawn(plots.burdens_chart(cohorts))
    uneven = pd.DataFrame({"few": [1, 0], "many": [0, 99]}, ["x", "y"])
    assert rows(plots.spectra_chart({"both": uneven}))["value"].tolist() == [0.5, 0.5]
    plan = sigkit.plan("lung", 4, by="refit", method="cone", samples=9, mutations=10**6, replicates=1, workers=1)
    assert "100%" in drawn(plots.plan_chart(plan.table))


@pytest.mark.parametrize(
    ("h", "shown", "order", "figures"),
    [
        (0.8, "0.80", ["emu", "nmf"], ["80% (70% to 90%)", "60% (50% to 70%)"]),
        (0.87, "0.90", ["nmf", "emu"], ["40% (30% to 50%)", "20% (10% to 30%)"]),
    ],
)
def test_cutoff_scores_are_sorted_and_written_out_at_the_cutoff_that_they_name(h, shown, order, figures):
    summary = planted(
        method=["nmf", "emu"] * 2, profile="lung", cutoff=[0.8, 0.8, 0.9, 0.9], score=[0.6, 0.8, 0.4, 0.2]
    )
    words = re.findall(r">([^<>]+)</text>", drawn(plots.cutoff_scores(summary, h)))
    assert f"Sensitivity at h = {shown}" in words
    assert [word for word in words if word in order] == order
    assert [word for word in words if "% (" in word] == figures * 2


@pytest.mark.parametrize(
    ("kind", "labels"), [("DBS78", {"AT", "CG", "TT"}), ("ID83", {"1 del", "Repeat ins", "MH del"})]
)
def test_narrow_spectra_keep_their_bands_labelled(kind, labels):
    chart = plots.spectrum(sigkit.cosmic(kind=kind).iloc[:, :3], columns=3, width=880)
    assert labels <= set(re.findall(r">([^<>]+)</text>", drawn(chart)))

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sigkit

COSMIC = sigkit.cosmic(2)


def test_power_rises_with_the_design():
    plan = sigkit.plan(
        {1: 1, 4: 1}, 17, 0.05, samples=[4, 30], mutations=[20, 20_000], method="nmf", replicates=6, workers=1
    )
    power = plan.table.set_index(["samples", "mutations"])["power"]
    assert power[4, 20] == 0
    assert power[30, 20_000] == 1
    assert plan.table["false_alarms"].max() == 0
    assert plan.profile.shares["Signature_17"] == pytest.approx(0.05)
    interval = stats.binomtest(6, 6).proportion_ci(method="wilson")
    assert plan.table.iloc[-1][["power_lower", "power_upper"]].tolist() == pytest.approx(interval, abs=1e-4)


def test_a_method_that_always_says_yes_is_never_enough():
    plan = sigkit.plan("lung", 13, method=lambda catalogue: COSMIC, samples=5, mutations=99, replicates=3, workers=1)
    assert plan.table.loc[0, ["power", "false_alarms", "enough"]].tolist() == [1, 1, False]
    assert "more than any design tried" in repr(plan)


def test_a_refit_finds_carriers_in_a_cohort_like_the_users():
    options = {"samples": 40, "mutations": [10, 50_000], "replicates": 2, "workers": 1}
    plan = sigkit.plan(sigkit.example(), "SBS7a", 0.02, by="refit", method="cone", **options)
    assert plan.table["enough"].tolist() == [False, True]
    assert "SBS13" in plan.profile.shares
    assert "40 samples of 50,000 mutations" in repr(plan)


def test_the_smallest_designs_are_the_frontier():
    grid = pd.MultiIndex.from_product([[10, 30, 100], [100, 1000]], names=["samples", "mutations"]).to_frame(False)
    table = grid.assign(enough=np.array([0, 1, 0, 1, 1, 1], bool))
    smallest = sigkit.Plan("Signature_1", sigkit.profile("lung"), table).smallest
    assert smallest[["samples", "mutations"]].to_numpy().tolist() == [[10, 1000], [100, 100]]


def test_an_absent_signature_needs_a_share():
    with pytest.raises(sigkit.InputError, match="Give the share"):
        sigkit.plan("lung", 7)

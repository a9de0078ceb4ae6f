import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sigkit
from sigkit.refitting.api import METHODS
from sigkit.refitting.bootstrap import redrawn

NAMES = ["SBS1", "SBS2", "SBS3", "SBS13"]


def test_interval_is_the_binomial_one_when_signatures_do_not_overlap():
    fit = sigkit.refit(pd.DataFrame({"s": [120, 280]}), pd.DataFrame(np.eye(2)), "cone", bootstrap=1500, level=0.8)
    limits = [fit.diagnostics[side].iloc[0, 0] for side in ("lower", "upper")]
    assert limits == pytest.approx(stats.binom.interval(0.8, 400, 0.3), abs=1.01)
    assert fit.exposures["s"].tolist() == pytest.approx([120, 280]) and fit.diagnostics["level"] == 0.8


@pytest.mark.parametrize("method", METHODS)
def test_every_method_gets_draws_that_survive_saving(method, tmp_path):
    catalogue = sigkit.example().iloc[:, :3].assign(empty=0)
    sigkit.refit(catalogue, NAMES, method, bootstrap=3).save(tmp_path / "fit")
    fit = sigkit.load(tmp_path / "fit")
    assert fit.draws.shape == (3, 4, 4) and not fit.draws[..., 3].any()
    assert (fit.diagnostics["lower"] < fit.diagnostics["upper"]).loc["SBS3"].iloc[:3].all()
    assert fit.parameters["bootstrap"] == 3


def test_draws_depend_on_the_seed_and_not_on_workers():
    one, two, other = (
        sigkit.refit(sigkit.example(), NAMES, "qp", seed, bootstrap=8, workers=workers).draws
        for seed, workers in ((0, 1), (0, 2), (1, 1))
    )
    assert np.array_equal(one, two) and not np.array_equal(one, other)


def test_redrawing_keeps_fractional_totals_and_empty_channels():
    counts = np.array([[0.1, 10.25], [0.2, 0], [0, 3]])
    drawn = redrawn(counts, np.random.default_rng(0))
    assert drawn.sum(axis=0) == pytest.approx(counts.sum(axis=0)) and not drawn[counts == 0].any()

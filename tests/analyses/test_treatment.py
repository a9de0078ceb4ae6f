import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sigkit
from sigkit.analyses.treatment import _chance_of_positive, same_spectrum

COSMIC = sigkit.cosmic()
GROUPS = ["Control"] * 4 + ["drug"] * 4


def clones(added, agent="SBS31", background=1000, oxidation=0.0, seed=0):
    """Four controls, then four treated clones. `oxidation` is how much SBS18 varies between clones."""
    rng = np.random.default_rng(seed)
    exposures = [background / 2 * rng.lognormal(0, scatter, 8) for scatter in (0, oxidation)]
    exposures.append(np.append(np.zeros(4), np.broadcast_to(added, 4)))
    return pd.DataFrame(rng.poisson(COSMIC[["SBS5", "SBS18", agent]] @ np.array(exposures)), COSMIC.index)


def test_a_weak_agent_and_its_doses_are_recovered_within_their_limits(tmp_path):
    doses = np.array([50, 150, 250, 350])
    sigkit.treatment_signature(clones(doses), GROUPS).save(tmp_path / "fit")
    fit = sigkit.load(tmp_path / "fit")
    limits = fit.diagnostics
    assert sigkit.similarity(fit.signatures).at["treatment", "SBS31"] > 0.93
    peaks = COSMIC["SBS31"][COSMIC["SBS31"] > 0.01]
    lower, upper = (limits[f"signature_{side}"].loc[peaks.index, "treatment"] for side in ("lower", "upper"))
    assert peaks.between(lower, upper).mean() > 0.8 and lower.max() > 0.05
    assert np.sign(np.diff(fit.exposures.loc["treatment"])).tolist() == [0, 0, 0, 1, 1, 1, 1]
    assert (limits["lower"].iloc[1, 4:] < doses).all() and (doses < limits["upper"].iloc[1, 4:]).all()
    assert limits["p_value"] < 0.05


def test_extra_background_in_the_treated_is_not_taken_for_the_agent():
    catalogue = clones(400, "SBS22a")
    catalogue.iloc[:, 4:] += clones(0, seed=1).iloc[:, 4:]
    subtracted = (catalogue @ np.repeat([-1, 1], 4)).clip(lower=0)
    found = sigkit.treatment_signature(catalogue, GROUPS).signatures["treatment"]
    assert sigkit.similarity(subtracted)["SBS22a"].item() < 0.8 < 0.9 < sigkit.similarity(found)["SBS22a"].item()


def test_clones_that_differ_among_themselves_are_no_evidence_of_an_agent():
    catalogues = [clones(0, background=5000, oxidation=0.6, seed=seed).to_numpy() for seed in range(200)]
    p_values = np.array([same_spectrum(counts[:, :4], counts[:, 4:]) for counts in catalogues])
    assert np.mean(p_values <= 0.05) < 0.1 and p_values.min() > 1e-3


def test_the_tail_of_a_quadratic_form_is_fishers_for_two_sizes_of_weight():
    weights = np.repeat([1 / 2, -3.5 / 5], [2, 5])
    assert _chance_of_positive(weights) == pytest.approx(stats.f.sf(3.5, 2, 5))


def test_counting_every_mutation_nine_times_does_not_narrow_the_limits():
    once, repeated = (sigkit.treatment_signature(clones(300) * times, GROUPS).diagnostics for times in (1, 9))
    widths = [(found["signature_upper"] - found["signature_lower"])["treatment"].sum() for found in (once, repeated)]
    assert repeated["dispersion"] == pytest.approx(9, rel=0.2)
    assert widths[1] == pytest.approx(widths[0], rel=0.2)


def test_one_clone_each_is_enough_and_other_groups_are_left_out():
    groups = {0: "DMSO", 4: "cisplatin", 5: "other"}
    fit = sigkit.treatment_signature(clones(2000), groups, "dmso", "cisplatin")
    assert fit.exposures.columns.tolist() == [0, 4]
    assert sigkit.match(fit.signatures).at["treatment", "match"] == "SBS31"
    with pytest.raises(sigkit.InputError, match="treated="):
        sigkit.treatment_signature(clones(0), groups, "DMSO")
    with pytest.raises(sigkit.InputError, match="Unknown control group"):
        sigkit.treatment_signature(clones(0), groups)

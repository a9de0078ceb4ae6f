import numpy as np
import pandas as pd
import pytest
import scipy.optimize

import sigkit


def assert_equals_scipy(catalogue, signatures):
    fit = sigkit.refit(catalogue, signatures, method="cone")
    design, counts = signatures.loc[catalogue.index].to_numpy(), catalogue.to_numpy(float)
    expected = np.column_stack([scipy.optimize.nnls(design, column)[0] for column in counts.T])
    assert (np.abs(fit.exposures.to_numpy() - expected) <= 1e-6 * counts.sum(axis=0)).all()


@pytest.mark.parametrize("version", [2, 3, 3.6])
def test_equals_scipy_on_the_example(version):
    assert_equals_scipy(sigkit.example(), sigkit.cosmic(version))


def test_equals_scipy_on_real_genomes(shared):
    assert_equals_scipy(sigkit.read_matrix(shared / "data/catalogues/pcawg_wgs.SBS96.tsv"), sigkit.cosmic())


def test_channels_are_aligned_by_label():
    catalogue, signatures = sigkit.example(), sigkit.cosmic(2)
    shuffled = sigkit.refit(catalogue.sample(frac=1, random_state=0), signatures.iloc[::-1], method="cone")
    pd.testing.assert_frame_equal(shuffled.exposures, sigkit.refit(catalogue, signatures, method="cone").exposures)


def test_recovers_planted_exposures_under_opportunities():
    signatures = sigkit.cosmic()[["SBS1", "SBS4", "SBS13"]]
    genome = sigkit.opportunities("GRCh37")
    bias = np.random.default_rng(0).uniform(0.2, 3, 96)
    seen = signatures.mul(bias, axis=0)
    catalogue = (seen / seen.sum() @ pd.Series([100, 0, 700], signatures.columns)).to_frame("s")
    fit = sigkit.refit(catalogue, signatures, method="cone", opportunities=genome * bias)
    np.testing.assert_allclose(fit.exposures["s"], [100, 0, 700], atol=1e-6)
    np.testing.assert_allclose(fit.reconstruction, catalogue, atol=1e-6)


def test_a_cohort_with_no_mutations_gives_zeros():
    exposures = sigkit.refit(sigkit.example() * 0, method="cone").exposures
    assert exposures.shape == (101, 21)
    assert not exposures.any(axis=None)

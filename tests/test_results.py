import numpy as np
import pandas as pd
import pytest

import sigkit


@pytest.fixture(scope="module")
def fit():
    catalogue = sigkit.example().rename(columns={"PD3851a": "=1+1", "PD3890a": "007"}).assign(empty=0)
    signatures = sigkit.cosmic()[["SBS1", "SBS2", "SBS3"]].rename(columns={"SBS3": "<script>"})
    return sigkit.refit(catalogue, signatures, draws=5)


def test_a_saved_fit_opens_exactly(fit, tmp_path):
    fit.save(tmp_path / "fit")
    loaded = sigkit.load(tmp_path / "fit")
    for name in ("catalogue", "signatures", "exposures"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(fit, name), check_exact=True)
    pd.testing.assert_frame_equal(loaded.summary, fit.summary)
    assert loaded.diagnostics.keys() == fit.diagnostics.keys()
    pd.testing.assert_frame_equal(loaded.diagnostics["upper"], fit.diagnostics["upper"], check_exact=True)
    np.testing.assert_array_equal(loaded.draws, fit.draws)
    assert loaded.catalogue.attrs == {"build": "GRCh37", "territory": "genome"}


def test_a_wide_fit_keeps_its_orientation_and_numbered_samples(tmp_path):
    wide = pd.DataFrame(np.random.default_rng(0).poisson(5, (96, 300)), sigkit.example().index)
    fit = sigkit.refit(wide, method="cone")
    fit.save(tmp_path)
    pd.testing.assert_frame_equal(sigkit.load(tmp_path).exposures, fit.exposures)


def test_a_missing_table_is_named(fit, tmp_path):
    fit.save(tmp_path)
    (tmp_path / "exact" / "exposures.parquet").unlink()
    with pytest.raises(sigkit.InputError, match="damaged or incomplete"):
        sigkit.load(tmp_path)


def test_an_empty_sample_has_zero_shares_and_no_cosine(fit):
    assert not fit.shares["empty"].any()
    assert fit.quality["cosine"].isna().to_dict() == {name: name == "empty" for name in fit.catalogue}


def test_the_notebook_view_escapes_names(fit):
    assert "&lt;script&gt;" in fit._repr_html_()
    assert "<script>" not in fit._repr_html_()

"""Labels and provenance on their way through the API."""

import numpy as np
import pandas as pd
import pytest

import sigkit

CATALOGUE = sigkit.example().iloc[:, :3]
KNOWN = sigkit.cosmic()[["SBS1", "SBS5"]]


@pytest.mark.parametrize("labels", [pd.CategoricalIndex(["b", "a", "c"]), pd.Index([1, "a", 2.5])])
def test_fits_with_any_labels_load_again(tmp_path, labels):
    fit = sigkit.extract(CATALOGUE.set_axis(labels, axis=1), "nmf", 3, fixed=KNOWN.set_axis([1, 5], axis=1), restarts=1)
    fit.save(tmp_path)
    assert sigkit.load(tmp_path).exposures.equals(fit.exposures)
    assert fit.exposures.columns.tolist() == list(map(str, labels))


def test_labels_that_would_be_written_alike_are_refused():
    with pytest.raises(sigkit.InputError, match="repeats sample '1'"):
        sigkit.refit(CATALOGUE.set_axis([1, "1", "a"], axis=1), method="cone")


@pytest.mark.parametrize("collection", [np.array, pd.Series, set, dict.fromkeys])
def test_cosmic_names_come_in_any_collection(collection):
    assert np.allclose(sigkit.refit(CATALOGUE, collection(["SBS1", "SBS5"]), "cone").signatures, KNOWN)


def test_extracted_signatures_are_matched_in_their_own_territory(tmp_path):
    exomic = sigkit.cosmic(build="mm10", exome=True)
    catalogue = (exomic[["SBS5"]] * 1e6).round().astype("Int64")
    catalogue.attrs = {"build": "mm10", "territory": "exome"}
    assert np.allclose(sigkit.extract(catalogue, "nmf", 1, fixed=["SBS5"]).signatures, exomic[["SBS5"]])
    fit = sigkit.extract(catalogue, "nmf", 1)
    fit.save(tmp_path)
    for signatures in (fit.signatures, sigkit.load(tmp_path).signatures):
        assert sigkit.match(signatures)["cosine"].item() == pytest.approx(1, abs=1e-5)


def test_text_is_no_flag():
    with pytest.raises(sigkit.InputError, match="True or False"):
        sigkit.cosmic(exome="false")

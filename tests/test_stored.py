"""Results saved by a released format must open in every later release. Never regenerate these files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sigkit
from sigkit.storage import FORMAT_VERSION

STORED = Path(__file__).with_name("stored")


def test_the_current_format_has_an_example():
    assert (STORED / f"format-{FORMAT_VERSION}").is_dir()


def test_a_format_1_fit():
    fit = sigkit.load(STORED / "format-1/fit")
    assert fit.exposures["S1"].to_dict() == pytest.approx({"SBS1": 243.542196, "SBS2": 0, "SBS4": 251.457804})
    assert fit.diagnostics.keys() >= {"lower", "upper", "presence", "detection_limit", "prior", "level"}
    assert (fit.method, fit.draws.shape, fit.catalogue.shape) == ("cohort", (4, 3, 3), (96, 3))
    assert fit.task == "refit"
    frozen = sigkit.refit(fit.catalogue, fit.signatures, prior=STORED / "format-1/fit")
    assert frozen.exposures.to_numpy() == pytest.approx(fit.exposures.to_numpy(), abs=10)


@pytest.mark.parametrize("version", [1, 2])
def test_an_extraction_with_a_baseline(version):
    fit = sigkit.load(STORED / f"format-{version}/components")
    assert fit.task == "extract"
    assert fit.reconstruction.to_numpy() == pytest.approx(fit.catalogue.to_numpy())


@pytest.mark.parametrize("name", ["refit", "extraction"])
def test_a_format_2_fit_opens_with_every_table_that_was_written_for_reading(name):
    folder = STORED / "format-2" / name
    fit = sigkit.load(folder)
    for path in [*folder.glob("*.tsv"), *folder.glob("diagnostics/*.tsv")]:
        table = getattr(fit, path.stem) if path.parent == folder else fit.diagnostics[path.stem]
        written = pd.read_csv(path, sep="\t").iloc[:, table.index.nlevels :]
        assert list(written) == list(map(str, table)) and len(written) == len(table), path
        numbers = table.select_dtypes("number")
        np.testing.assert_allclose(numbers, written[numbers.columns.map(str)].astype(float), rtol=1e-5, atol=1e-9)


def test_a_format_2_refit_gives_its_verdicts_and_still_serves_as_a_prior():
    folder = STORED / "format-2/refit"
    fit = sigkit.load(folder)
    assert (fit.task, fit.method, fit.draws.shape, fit.diagnostics["level"]) == ("refit", "cohort", (3, 4, 4), 0.9)
    assert sigkit.verdicts(fit)["S1"].tolist() == ["present", "present", "present", "absent"]
    again = sigkit.refit(fit.catalogue[["S2"]], fit.signatures, prior=folder)
    assert again.exposures["S2"].tolist() == pytest.approx([111.54, 158.04, 286.42, 0], abs=1)
    pd.testing.assert_frame_equal(again.diagnostics["prior_levels"], fit.diagnostics["prior_levels"])


def test_a_format_2_extraction():
    fit = sigkit.load(STORED / "format-2/extraction")
    assert (fit.task, fit.method, fit.diagnostics["runner_up_rank"]) == ("extract", "negbin", 3)
    assert fit.catalogue.attrs == fit.signatures.attrs == {"build": "GRCh37", "territory": "genome"}
    assert sigkit.match(fit.signatures)["match"].tolist() == ["SBS4", "SBS1"]


def test_format_1_mutations():
    mutations = sigkit.Mutations.load(STORED / "format-1/mutations")
    assert mutations.table["SBS96"].tolist() == ["A[C>T]G", "T[C>A]A"]
    assert mutations.ledger["failed_filter"].to_dict() == {"A": 0, "B": 1}
    assert mutations.catalogue().equals(sigkit.read_matrix(STORED / "format-1/mutations"))


def test_a_format_1_study():
    study = sigkit.load_study(STORED / "format-1/study")
    assert study.table["sensitivity"].tolist() == pytest.approx([2 / 7, 3 / 7])
    with pytest.raises(sigkit.InputError, match="without its cosines"):
        study.at(0.77)


def test_a_fit_of_format_1_still_serves_as_a_prior():
    fit = sigkit.load(STORED / "format-1" / "fit")
    again = sigkit.refit(fit.catalogue.iloc[:, :1], fit.signatures, prior=STORED / "format-1" / "fit")
    expected = sigkit.refit(fit.catalogue, fit.signatures).exposures.iloc[:, :1]
    assert again.exposures.to_numpy() == pytest.approx(expected.to_numpy(), rel=1e-3)

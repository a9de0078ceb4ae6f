import pandas as pd
import pytest

import sigkit


@pytest.fixture
def sheet(tmp_path):
    path = tmp_path / "sheet.csv"
    path.write_text("Site;ID;Arm\nleft;PD3851a;A\nleft;PD3890a;B\nright;PD3904a;a\nright;PD3905a;\nleft;other;A\n")
    return path


def test_selection_takes_any_value_of_a_column_and_all_columns(sheet):
    def selected(*conditions):
        return list(
            sigkit.read_cohort(sigkit.example(), sheet=sheet, select=conditions).catalogue.columns.sort_values()
        )

    assert selected("arm=A") == ["PD3851a", "PD3904a"]
    assert selected("arm=A", "Arm = B") == ["PD3851a", "PD3890a", "PD3904a"]
    assert selected("arm=A", "site=left") == ["PD3851a"]


def test_samples_that_the_sheet_lacks_have_no_label(sheet):
    labels = sigkit.read_cohort(sigkit.example(), sheet=sheet).labels("arm")
    assert len(labels) == 21
    assert labels.dropna().to_dict() == {"PD3851a": "A", "PD3890a": "B", "PD3904a": "a"}


def test_selected_variants_are_saved_alone(sheet, tmp_path):
    cohort = sigkit.read_cohort(sigkit.example_variants(), "SBS1536", sheet=sheet, select="site=right")
    cohort.save(tmp_path / "saved")
    again = sigkit.read_cohort(tmp_path / "saved")
    assert again.catalogue.equals(cohort.catalogue)
    assert list(again.mutations.ledger.index) == list(again.mutations.samples) == ["PD3904a", "PD3905a"]
    assert sigkit.read_cohort(tmp_path / "saved", "SBS96").catalogue.sum().equals(cohort.catalogue.sum())


def test_a_saved_matrix_remembers_what_it_was_said_to_be(tmp_path):
    sigkit.write_matrix(sigkit.example(), tmp_path / "counts.tsv")
    assert "assumed" in sigkit.read_cohort(tmp_path / "counts.tsv").reference()[1]
    sigkit.read_cohort(tmp_path / "counts.tsv", build="hg38", territory="exome").save(tmp_path / "saved")
    signatures, description = sigkit.read_cohort(tmp_path / "saved").reference()
    assert signatures.equals(sigkit.cosmic(build="GRCh38", exome=True))
    assert "assumed" not in description


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"select": "arm=C"}, "No sample has arm=C"),
        ({"select": "arm"}, "column=value"),
        ({"select": "age=5"}, "Unknown sample sheet column 'age'"),
        ({"kind": "ID83"}, "holds SBS96, not ID83"),
        ({"build": "GRCh38"}, "input is on GRCh37"),
    ],
)
def test_contradictions_are_explained(sheet, options, message):
    with pytest.raises(sigkit.InputError, match=message):
        sigkit.read_cohort(sigkit.example(), sheet=sheet, **options)


def test_a_sheet_that_disagrees_with_itself_is_refused(sheet):
    sheet.write_text(sheet.read_text() + "left;PD3851a;B\n")
    with pytest.raises(sigkit.InputError, match="disagree for sample 'PD3851a'"):
        sigkit.read_cohort(sigkit.example(), sheet=sheet)


def test_a_search_that_finds_no_file_is_refused(tmp_path):
    for source in (tmp_path.glob("*.vcf"), [], ""):
        with pytest.raises(sigkit.InputError, match="No variant files"):
            sigkit.read_cohort(source)


def test_tables_in_memory_and_folders_with_a_manifest_of_their_own(tmp_path):
    calls = pd.DataFrame({"sample": "P1", "chrom": "1", "pos": [10, 90], "ref": "C", "alt": "T"})
    regions = pd.DataFrame({"chrom": ["1"], "start": [1], "end": [50]})
    assert sigkit.read_cohort(calls, "SBS6", regions=regions).catalogue.sum().to_dict() == {"P1": 1}
    calls.to_csv(tmp_path / "calls.maf", index=False)
    (tmp_path / "manifest.json").write_text("{}")
    assert sigkit.read_cohort(tmp_path, "SBS6").catalogue.sum().to_dict() == {"P1": 2}

    numbered = sigkit.example().set_axis(range(21), axis=1)
    (tmp_path / "sheet.csv").write_text("sample,arm\n3,A\n4,B\n")
    cohort = sigkit.read_cohort(numbered, territory="exome", sheet=tmp_path / "sheet.csv", select="arm=B")
    assert cohort.catalogue.equals(numbered[[4]])
    assert numbered.attrs == sigkit.example().attrs

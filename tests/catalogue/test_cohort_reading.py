import pandas as pd
import pytest

import sigkit
from sigkit import channels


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


def matrix(kind, *samples):
    return pd.DataFrame(dict.fromkeys(samples, 2), channels.labels(kind))


def test_several_matrices_are_one_cohort_and_are_saved_whole(tmp_path):
    parts = {"a": matrix("ID83", "P1", "P4"), "b": matrix("SBS192", "P1", "P2"), "c": matrix("SBS192", "P3")}
    for name, part in parts.items():
        sigkit.write_matrix(part, tmp_path / "given" / f"{name}.tsv")
    for name in ("README.md", "~$a.xlsx"):
        (tmp_path / "given" / name).write_text("Not a matrix")
    sheet = pd.DataFrame({"arm": list("AABA"), "id": ["p1", "P2", "P3", "P4"]})
    cohort = sigkit.read_cohort(tmp_path / "given", territory="exome", sheet=sheet, select="arm=A")
    cohort.save(tmp_path / "saved")
    for each in (cohort, sigkit.read_cohort(tmp_path / "saved")):
        totals = {kind: table.sum().to_dict() for kind, table in each.catalogues.items()}
        substitutions = {"P1": 384, "P2": 384}
        assert totals == {"SBS192": substitutions, "SBS96": substitutions, "ID83": {"P1": 166, "P4": 166}}
        assert each.of_kind("id83").catalogue.attrs == {"territory": "exome"}
        assert each.of_kind("ID83").labels("arm").to_dict() == {"P1": "A", "P4": "A"}


def test_a_matrix_beside_variants(tmp_path):
    sigkit.read_cohort([matrix("ID83", "PD3851a"), sigkit.example_variants()]).save(tmp_path / "saved")
    cohort = sigkit.read_cohort(tmp_path / "saved")
    assert list(cohort.catalogues) == ["SBS96", "DBS78", "ID83"]
    assert cohort.of_kind("SBS24576").catalogue.sum().equals(cohort.catalogue.sum())
    with pytest.raises(sigkit.InputError, match="Two inputs give SBS96"):
        sigkit.read_cohort([tmp_path / "saved", matrix("SBS96", "other")])


def test_parts_that_are_not_one_cohort_are_refused():
    with pytest.raises(sigkit.InputError, match="both have sample 'P1'"):
        sigkit.read_cohort([matrix("ID83", "P1"), matrix("ID83", "P1", "P2")])
    exome = sigkit.read_cohort(matrix("SBS96", "P1"), territory="exome").catalogue
    with pytest.raises(sigkit.InputError, match="differ in territory"):
        sigkit.read_cohort([exome, sigkit.read_cohort(matrix("SBS96", "P2"), territory="genome").catalogue])


def test_joined_exomes_stay_exomes_however_each_was_known_to_be_one():
    found = sigkit.read_mutations(sigkit.example_variants())
    parts = []
    for basis in ("given", "positions"):
        found.provenance = {"build": "GRCh38", "territory": "exome", "territory_from": basis}
        parts.append(found.catalogue().add_prefix(basis))
    assert sigkit.reference_for(pd.concat(parts, axis=1))[0].equals(sigkit.cosmic(build="GRCh38", exome=True))
    parts[0].attrs["contexts"] = {"ACA": 1}
    assert sigkit.read_cohort(parts).catalogue.attrs == {"build": "GRCh38", "territory": "exome"}


def test_a_sheet_of_numbers_is_no_catalogue(tmp_path):
    path = tmp_path / "clinical.csv"
    path.write_text("sample,age,pack_years,stage\nP1,61,40,2\nP2,55,0,1\nP3,70,25,3\n")
    with pytest.raises(sigkit.InputError, match="not mutation types: 'P1'"):
        sigkit.read_cohort(path)
    sigkit.read_cohort(path, custom_channels=True).save(tmp_path / "saved")
    assert list(sigkit.read_cohort(tmp_path / "saved").catalogues) == ["counts"]


def test_names_that_differ_only_in_case_stay_apart():
    sheet = pd.DataFrame({"id": ["ab", "AB", "aB"], "arm": list("xyz")})
    cohort = sigkit.read_cohort(matrix("SBS6", "AB", "ab", "Ab"), sheet=sheet)
    assert cohort.labels("arm").dropna().to_dict() == {"AB": "y", "ab": "x"}


def test_names_match_however_their_accents_and_spaces_are_encoded():
    sheet = pd.DataFrame({"age": [61]}, pd.Index(["Mu\u0308ller\xa02"], name="id"))
    assert sigkit.read_cohort(matrix("SBS6", "Müller 2"), sheet=sheet).labels("age").tolist() == ["61"]


def test_a_kind_that_no_selected_sample_has_is_not_saved(tmp_path):
    sheet = pd.DataFrame({"id": ["P1", "P2"]})
    cohort = sigkit.read_cohort([matrix("SBS96", "P1"), matrix("ID83", "P2")], sheet=sheet, select="id=P1")
    cohort.save(tmp_path)
    assert list(sigkit.read_cohort(tmp_path).catalogues) == ["SBS96"]


def test_a_folder_gives_each_tumour_its_small_variants_segments_and_rearrangements(tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    header = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
    files = {
        "P1_facets_cncf.tsv": "chrom\tstart\tend\ttcn.em\tlcn.em\n2\t1\t30000000\t2\t0\n2\t30000001\t243000000\t2\t1\n",
        "P1.sv.vcf": header + "2\t5\t.\tN\t<DEL>\t.\tPASS\tSVTYPE=DEL;END=9000\n",
        "P2.bedpe": "2\t5\t6\t2\t9000\t9001\t.\t.\t-\t-\n",
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    assert sigkit.read_cohort(folder, strands="BRASS").kinds == ["CN48", "SV32"]
    for name in ("P1", "P2"):
        (folder / f"{name}.vcf").write_text(header + "2\t5\t.\tC\tT\t.\tPASS\t.\n")
    with pytest.raises(sigkit.InputError, match=r"P2\.bedpe: too few junctions"):
        sigkit.read_cohort(folder, "SBS6")
    sigkit.read_cohort(folder, "SBS6", strands="BRASS").save(tmp_path / "out")
    cohort = sigkit.read_cohort(tmp_path / "out")
    assert cohort.catalogue.sum().to_dict() == {"P1": 1, "P2": 1}
    assert cohort.segments.scars()["HRD_score"].to_dict() == {"P1": 3}
    assert cohort.catalogues["SV32"].idxmax().to_dict() == {
        "P1": "non-clustered_del_1-10Kb",
        "P2": "non-clustered_tds_1-10Kb",
    }


@pytest.mark.parametrize("name", ["b.SBS96.all", "b.SBS96.all.gz", "b.xls", "b.vcf.zip"])
def test_a_damaged_file_among_matrices_is_not_passed_over(tmp_path, name):
    sigkit.write_matrix(matrix("SBS96", "P1"), tmp_path / "a.tsv")
    (tmp_path / name).write_bytes(b"\x1f\x8b\x08")
    with pytest.raises(sigkit.InputError):
        sigkit.read_cohort(tmp_path)

import gzip
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sigkit
from sigkit import InputError, channels, read_matrix, read_sheet, write_matrix
from sigkit.files import is_matrix
from sigkit.files.text.streams import as_saved
from sigkit.limits import LIMITS


def counts(kind="SBS96", samples=("P1.primary", "007", "NA")):
    labels = channels.labels(kind)
    return pd.DataFrame(np.random.default_rng(0).integers(0, 3000, (len(labels), len(samples))), labels, list(samples))


MATRIX = counts()
TEXT = MATRIX.to_csv(sep="\t")
SBS = r"(.)\[(.)>(.)\](.)"


def grouped(mark):
    return MATRIX.map(lambda value: f"{value:,}".replace(",", mark))


FORMS = {
    "comma": MATRIX.to_csv(),
    "semicolon": MATRIX.to_csv(sep=";"),
    "aligned": MATRIX.rename_axis(None).to_string(),
    "windows": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "old mac": TEXT.replace("\n", "\r"),
    "titles": "Cohort 2024, batch 1\t\t\t\n# made today\n\n" + TEXT + "\t\t\t\n\n",
    "commented header": "#" + TEXT,
    "trailing tabs": TEXT.replace("\n", "\t\t\n"),
    "shuffled": MATRIX.sample(frac=1, random_state=0).to_csv(),
    "transposed": MATRIX.T.to_csv(),
    "transposed with a type": MATRIX.T.assign(kind="lung")[["kind", *MATRIX.index]].to_csv(),
    "R write.table": MATRIX.to_csv(sep=" ", index_label=False, quoting=2),
    "row numbers": MATRIX.reset_index().to_csv(),
    "labels in the middle": MATRIX.reset_index().iloc[:, [1, 0, 2, 3]].to_csv(index=False),
    "remarks": MATRIX.assign(Remarks=["", "checked"] * 48).to_csv(),
    "floats": MATRIX.astype(float).to_csv(),
    "decimal comma": MATRIX.astype(float).to_csv(sep=";", decimal=","),
    "thousands": grouped(",").to_csv(),
    "thin spaces": grouped("\u202f").to_csv(sep=";"),
    "totals": (lambda t: t.assign(Total=t.sum(axis=1)))(pd.concat([MATRIX, MATRIX.sum().to_frame("Total").T])).to_csv(),
    "gzip": gzip.compress(TEXT.encode()),
    "PCAWG": re.sub(SBS, r"\2>\3\t\1\2\4", TEXT).replace("MutationType", "Mutation type\tTrinucleotide"),
    "COSMIC v2": re.sub(SBS, r"\2>\3\t\1\2\4\t\g<0>", TEXT).replace("MutationType", "Type\tTri\tSomatic"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_matrix(write, form):
    path = write(FORMS[form])
    pd.testing.assert_frame_equal(read_matrix(path), MATRIX)
    assert is_matrix(path)


@pytest.mark.parametrize("spelling", [r"\1.\2.\3.\4", r"\1\2\4>\1\3\4", r"\1\2\4\3", r"\2\3\1\4", r"\2\3 \1.\4"])
def test_substitution_spellings(write, spelling):
    pd.testing.assert_frame_equal(read_matrix(write(re.sub(SBS, spelling, TEXT))), MATRIX)


def patterns_indel(label):
    size, event, unit, count = label.split(":")
    word = {"Del": "deletion", "Ins": "insertion"}[event] + "_with_microhomology" * (unit == "M")
    number = int(count) + (event == "Del" and unit != "M")
    start = unit if size == "1" else f"{size}{'+' * (size == '5')}bp"
    return f"{start}_{word}_{number}{'+' * (count == '5')}"


def pcawg_indel(label):
    size, event, unit, count = label.replace("5", "5+").split(":")
    return f"{event.upper()},{ {'R': 'repeats', 'M': 'MH'}.get(unit, unit) },{size},{count}"


@pytest.mark.parametrize(
    ("kind", "spell"),
    [
        ("SBS96", str.lower),
        ("SBS192", lambda label: f"{label[2:]}-{'un' * (label[0] == 'U')}transcribed"),
        ("SBS192", lambda label: re.sub("(.):" + SBS, r"\1,\3>\4,\2\3\5", label)),
        ("SBS1536", lambda label: re.sub(r"(..)\[(.)>(.)\](..)", r"\2>\3,\1\2\4", label)),
        ("DBS78", lambda label: label.replace(">", "_")),
        ("DBS78", lambda label: label.replace(">", ",")),
        ("ID83", lambda label: "X" + label.replace(":", ".")),
        ("ID83", patterns_indel),
        ("ID83", pcawg_indel),
    ],
)
def test_other_tools_labels(write, kind, spell):
    matrix = counts(kind)
    text = matrix.rename(spell).to_csv().replace('"', "")
    text = text.replace("MutationType", "Part," * spell(matrix.index[0]).count(",") + "Type")
    pd.testing.assert_frame_equal(read_matrix(write(text)), matrix)


def test_one_sample_numeric_names_and_other_alphabets(write):
    for matrix in (counts(samples=["only"]), counts(samples=["1", "2", "3"])):
        path = write(matrix.to_csv(sep="\t"))
        pd.testing.assert_frame_equal(read_matrix(path), matrix)
        assert is_matrix(path)
    other = read_matrix(write("class,a,b\ngain,1,2\nloss,3,4\n"))
    assert other.to_dict() == {"a": {"gain": 1, "loss": 3}, "b": {"gain": 2, "loss": 4}}


def test_too_many_samples_are_refused(write, monkeypatch):
    monkeypatch.setitem(LIMITS, "samples", 2)
    for text in (TEXT, FORMS["aligned"]):
        with pytest.raises(InputError, match="3 samples; the limit is 2"):
            read_matrix(write(text))


def test_a_wide_quoted_matrix_is_recognised(write):
    assert is_matrix(write(counts("SBS6", [f"sample {number}" for number in range(5001)]).to_csv(quoting=2)))


def test_xlsx(tmp_path):
    with pd.ExcelWriter(tmp_path / "counts.xlsx") as book:
        pd.DataFrame({"Table S3": ["Counts by channel"]}).to_excel(book, sheet_name="Legend", index=False)
        MATRIX.to_excel(book, startrow=2, startcol=1)
    pd.testing.assert_frame_equal(read_matrix(tmp_path / "counts.xlsx"), MATRIX)
    assert is_matrix(tmp_path / "counts.xlsx")


def with_cell(value):
    table = MATRIX.astype(object)
    table.iloc[4, 1] = value
    return table.to_csv(sep="\t")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MATRIX.drop("A[C>T]G").to_csv(), r"lacks 1 SBS96 channels: 'A\[C>T\]G'"),
        (TEXT.replace("A[C>T]G", "A[C>T]X"), r"not SBS96 channels: 'A\[C>T\]X'"),
        (pd.concat([MATRIX, MATRIX[:1]]).to_csv(), r"duplicate channel 'A\[C>A\]A'"),
        (TEXT.replace("007", "NA"), "duplicate sample or signature name 'NA'"),
        (with_cell(-2), "line 6: '-2' under '007' is negative"),
        (with_cell(""), "line 6: the cell under '007' is empty"),
        (MATRIX.assign(x="#DIV/0!").to_csv(), "line 2: '#DIV/0!' under 'x'"),
        (with_cell("NaN"), "line 6: 'NaN' under '007' is not a number"),
        (with_cell("x").replace("x", "1\t2"), "line 6: 5 cells"),
        ((MATRIX // 2).map(lambda value: f"{value:,}".replace(",", ".")).to_csv(), "ambiguous"),
        ((MATRIX / MATRIX.sum()).to_csv(), "proportions"),
        (MATRIX.to_csv(header=False), "no header"),
        (TEXT.encode("utf-16-le"), "UTF-8"),
        ((100 * MATRIX / MATRIX.sum()).round(1).to_csv(), "percentages"),
        (gzip.compress(TEXT.encode())[:-30], "truncated"),
        ("", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_faults_name_their_cause(write, text, message):
    with pytest.raises(InputError, match=message):
        read_matrix(write(text), counts=True)


def test_written_matrices_read_back(tmp_path):
    matrix, path = counts(samples=["=1+1", "a\tb", '"quoted"', "#1", "é"]), tmp_path / "out.tsv"
    write_matrix(matrix.iloc[::-1], path)
    assert path.read_text().startswith("MutationType\t'=1+1\t")
    pd.testing.assert_frame_equal(read_matrix(path), matrix)
    with pytest.raises(InputError, match="exists"):
        write_matrix(matrix, path)
    write_matrix(sigkit.cosmic(), path, alphabetical=True, overwrite=True)
    assert pd.read_csv(path, sep="\t", index_col=0).index.is_monotonic_increasing
    pd.testing.assert_frame_equal(read_matrix(path), sigkit.cosmic())


@pytest.mark.parametrize(
    "text",
    [
        "sample,group,note\n007,NA,\nb,x y,z\n",
        "My samples;;\n\nsample;group;note\n 007 ;NA\n;;\nb;x y;z",
        "# made by hand\nsample\tgroup\tnote\t\n007\tNA\t\t\nb\tx y\tz\t\n",
    ],
)
def test_sheets_stay_text(write, text):
    assert read_sheet(write(text)).to_dict("list") == {
        "sample": ["007", "b"],
        "group": ["NA", "x y"],
        "note": ["", "z"],
    }


def test_sheet_headers_are_not_mistaken(write):
    assert read_sheet(write("Batch 1\nsample,age\na,50\nb,60\n")).columns.tolist() == ["sample", "age"]
    assert read_sheet(write("sample,group,note\na,x,\nb,y,\nc,z,\n")).shape == (3, 3)
    assert read_sheet(write("sample name\nfirst one\nsecond\n")).shape == (2, 1)


def test_public_files_are_told_apart(shared):
    assert not any(map(is_matrix, (shared / "data/variants").iterdir()))
    assert all(map(is_matrix, (shared / "data/catalogues").glob("breast*")))


@pytest.mark.parametrize("name", ["Total", "Total mutations", "row_sum", "All"])
@pytest.mark.parametrize("place", [0, 3])
def test_totals_are_left_out_wherever_they_stand(write, name, place):
    table = counts()
    table.insert(place, name, table.sum(axis=1))
    for text in (table.to_csv(), table.T.to_csv()):
        pd.testing.assert_frame_equal(read_matrix(write(text)), counts())


def test_rows_are_named_from_the_sample_column(write):
    table = counts(samples=["101", "205", "333"]).T.reset_index(names="Sample Names")
    typed = pd.concat([pd.Series(["Breast", "Lung", "Skin"], name="Cancer Types"), table], axis=1)
    for text in (table.to_csv(), typed.to_csv(index=False)):
        assert read_matrix(write(text)).columns.tolist() == ["101", "205", "333"]
    assert read_matrix(write(counts().T.assign(x=["a", "b", "c"]).to_csv(index=False))).columns.tolist() == list("abc")
    with pytest.raises(InputError, match="duplicate sample"):
        read_matrix(write(table.replace({"205": "101"}).to_csv()))


@pytest.mark.parametrize(
    "text", [",arm\nS1,A\nS2,B\n", '"arm"\n"S1" "A"\n"S2" "B"\n"S3" "A"\n', "#sample\tarm\nS1\tA\nS2\tA\n"]
)
def test_a_sheet_of_words_keeps_its_first_sample(write, text):
    assert read_sheet(write(text)).set_index("arm").iloc[:1, 0].to_dict() == {"A": "S1"}


def test_a_matrix_that_ends_in_words_is_a_matrix(write):
    for table in (counts(), counts().T):
        assert sigkit.read_cohort(write(table.assign(remark="fine").to_csv())).catalogue.equals(counts())


def test_a_matrix_is_not_written_under_another_format_s_name(tmp_path):
    for name in ("counts.xlsx", "counts.csv", "counts.tsv.gz", ""):
        with pytest.raises(InputError, match="tab-separated"):
            write_matrix(counts(), tmp_path / name, overwrite=True)
    write_matrix(counts(), tmp_path / "new/counts.tsv")
    assert read_matrix(tmp_path / "new/counts.tsv").equals(counts())


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig", "utf-8"])
def test_what_excel_saves_reads_the_same_in_each_encoding(write, encoding):
    names = ["Müller–1", "½ µg", "São"]
    matrix = counts(samples=names)
    cohort = sigkit.read_cohort(write(matrix.to_csv(sep="\t", lineterminator="\r\n").encode(encoding)))
    pd.testing.assert_frame_equal(cohort.catalogue, matrix)
    sheet = read_sheet(write("Échantillon;Größe\r\nSão;½\r\n".encode(encoding)))
    assert sheet.to_dict("list") == {"Échantillon": ["São"], "Größe": ["½"]}


@settings(derandomize=True, max_examples=50)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"), min_size=1))
def test_utf8_is_never_taken_for_another_encoding(text):
    assert as_saved(text.encode(), "text") == text


def test_the_sample_column_may_follow_the_channels(write):
    text = MATRIX.T.assign(Sample=MATRIX.columns).to_csv(index=False)
    pd.testing.assert_frame_equal(read_matrix(write(text)), MATRIX)

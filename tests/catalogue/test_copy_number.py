import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sigkit
from sigkit import InputError, read_segments

MB = 1_000_000
ASCAT = "chr\tstartpos\tendpos\tnMajor\tnMinor\n"


def written(tmp_path, text, name="P1.tsv"):
    (tmp_path / name).write_text(text)
    return tmp_path / name


def profile(*rows, chrom="2"):
    """Rows of start and end in megabases, major and minor. GRCh37's chromosome 2 has its centromere at 90.5 to 96.8."""
    table = pd.DataFrame(rows, columns=["start", "end", "major", "minor"]).assign(chrom=chrom)
    return table.assign(start=(table["start"] * MB).astype(int), end=(table["end"] * MB).astype(int))


@pytest.mark.parametrize(
    "text",
    [
        ASCAT + "X\t1\t500001\t3\t1\n",
        "7,23,1,500001,2,1,4,1\n",
        "Chromosome,Start Position,End Position,Normal TCN,Normal BCN,Tumour TCN,Tumour BCN\nX,1,500001,2,0,4,1\n",
        "chrom start end tcn lcn tcn.em lcn.em\n23 1 500001 2 0 4 1\n",
        "chromosome\tstart.pos\tend.pos\tCNt\tA\tB\nchrX\t1\t500001\t4\t1\t3\n",
        "chromosome;start;end;minorAlleleCopyNumber;majorAlleleCopyNumber\nX;1;500001;0,99;2,51\n",
        "GDC_Aliquot\tChromosome\tStart\tEnd\tCopy_Number\tMajor_Copy_Number\tMinor_Copy_Number\n"
        "P1\tchrX\t1\t500001\t4\t3\t1\n",
        "Sample\tChromosome\tStart\tEnd\tModal_HSCN_1\tModal_HSCN_2\nP1\t23\t1\t500001\t1\t3\n",
    ],
)
def test_every_layout_gives_the_same_segment(tmp_path, text):
    table = read_segments(written(tmp_path, text)).table
    assert table[["sample", "chrom", "major", "minor", "CN48"]].to_numpy().tolist() == [
        ["P1", "X", 3, 1, "3-4:het:100kb-1Mb"]
    ]


def test_the_ledger_accounts_for_what_cannot_be_counted(tmp_path):
    rows = "1\t1\t900\t2\tNA\n1\t5000\t4000\t1\t1\n2\t1\t900\t1\t-0.2\n2\t1\t900\t1\t-0.2\n"
    segments = read_segments(written(tmp_path, ASCAT + rows))
    assert segments.ledger.loc["P1"].tolist() == [4, 1, 1, 1, 1]
    assert segments.dropped.set_index("reason")["line"].to_dict() == {
        "no_copy_number": 2,
        "reversed": 3,
        "duplicate": 5,
    }
    assert segments.table["CN48"].tolist() == ["1:LOH:0-100kb"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chr\tstart\tend\tmodal_cn\n1\t1\t9\t2\n", "only one column of copy numbers, 'modal_cn'"),
        (ASCAT + "1\t1\t9\t1\t1\n1\t10\t19\ttwo\t1\n", "line 3: nMajor is 'two', not a number"),
        (ASCAT + "1\t1\t9\t1\t-1\n", "line 2: nMinor is '-1', not a possible"),
        (ASCAT + "1\t1\tx\t1\t1\n", "line 2: endpos is 'x'"),
        ("chr\tstart\tend\ttcn\tlcn\n1\t1\t9\t1\t2\n", "line 2: lcn is more than the total"),
        (ASCAT + "1\t1\t900\t1\t1\n1\t5\t800\t2\t1\n", "line 3: this segment of 'P1' overlaps that in line 2"),
    ],
)
def test_faults_are_named_with_their_place(tmp_path, text, message):
    with pytest.raises(InputError, match=f"P1.tsv.*{message}"):
        read_segments(written(tmp_path, text))


@pytest.mark.parametrize(
    ("rows", "scores"),
    [
        ([(0, 243, 1, 1)], [0, 0, 0]),
        ([(0, 243, 1, 0)], [0, 0, 0]),  # a whole chromosome
        ([(0, 20, 1, 0), (20, 243, 1, 1)], [1, 1, 1]),
        ([(0, 15, 1, 0), (15, 243, 1, 1)], [0, 1, 1]),
        ([(0, 9, 2, 1), (9, 243, 1, 1)], [0, 1, 0]),
        ([(0, 110, 2, 1), (110, 243, 1, 1)], [0, 0, 1]),  # crosses the centromere
        ([(0, 30, 1, 1), (30, 40, 1, 0), (40, 49, 2, 0), (49, 243, 1, 1)], [1, 0, 1]),  # one loss, in two states
        ([(0, 30, 1, 1), (30, 32, 3, 1), (32, 243, 1, 1)], [0, 0, 0]),  # smoothed away
        ([(0, 30, 1, 1), (30, 32, 3, 1), (32, 243, 2, 2)], [0, 0, 1]),
        ([(0, 220, 2, 1), (220, 243, 2, 2)], [0, 1, 1]),  # balance is 2 + 1 in a triploid chromosome
    ],
)
def test_scars_follow_their_definitions(rows, scores):
    assert read_segments(profile(*rows), build="hg19").scars().iloc[0].tolist() == [*scores, sum(scores)]


def test_the_build_comes_from_the_chromosome_ends_or_is_asked_for():
    assert read_segments(profile((0, 243, 1, 1))).provenance == {"build": "GRCh37"}
    assert read_segments(profile((0, 83, 1, 1), chrom="17")).provenance == {"build": "GRCh38"}
    unknown = read_segments(profile((0, 91, 2, 1), (91, 200, 1, 1)))
    with pytest.raises(InputError, match="Give build="):
        unknown.scars()
    assert [unknown.scars(build)["TAI"].item() for build in ("GRCh37", "GRCh38")] == [0, 1]


@settings(max_examples=10)
@given(st.integers(0, 2**32))
def test_order_of_rows_and_alleles_and_a_prefix_change_nothing(seed):
    random = np.random.default_rng(seed)
    edges = np.sort(random.uniform(0, 240, 21))
    table = profile(*zip(edges, edges[1:], *random.integers(0, 3, (2, 20)), strict=False))
    other = table.sample(frac=1, random_state=random).assign(chrom="chr2", major=table["minor"], minor=table["major"])
    first, second = (read_segments(rows, build="GRCh38") for rows in (table, other))
    pd.testing.assert_frame_equal(first.table, second.table)
    assert first.table["start"].tolist() == table["start"].tolist()


def test_saved_segments_open_whole(tmp_path):
    segments = read_segments(profile((0, 20, 1, 0), (20, 243, 1, 1)).assign(sample="007"))
    segments.save(tmp_path / "out")
    cohort = sigkit.read_cohort(tmp_path / "out")
    pd.testing.assert_frame_equal(cohort.catalogue, segments.catalogue(), check_names=False)
    pd.testing.assert_frame_equal(cohort.segments.scars(), segments.scars())


def test_public_matrices_are_reproduced_but_for_the_peers_faults(shared):
    folder = shared / "data/structure/cn"
    faults = {"facets_HCC2218": "no_copy_number", "sequenza_scarhrd_example": "reversed"}
    checked = 0
    for path in sorted(folder.glob("*.*")):
        name = path.name.split(".")[0].removesuffix("_segments")
        if (folder / f"expected/{name}.CN48.tsv").exists():
            segments, expected = read_segments(path), sigkit.read_matrix(folder / f"expected/{name}.CN48.tsv")
            missing = expected.sort_index(axis=1).to_numpy() - segments.catalogue().to_numpy()
            assert missing.min() == 0
            assert missing.sum() == (segments.ledger[faults[name]].sum() if name in faults else 0)
            checked += 1
    assert checked == 12
    dominant = read_segments(folder / "battenberg_lung.tsv.gz").catalogue(subclones=False)
    assert (
        (dominant - sigkit.read_matrix(folder / "expected/battenberg_lung.dominant_state.CN48.tsv"))
        .eq(0)
        .all(axis=None)
    )
    edges = pd.read_csv(folder / "bin_edges.tsv", sep="\t")
    assert read_segments(edges).table["CN48"].tolist() == edges["channel"].tolist()


def test_public_scar_scores_are_reproduced(shared):
    segments, expected = (
        pd.read_csv(shared / f"data/structure/scars/{name}", sep="\t").assign(
            sample=lambda t: t["source"] + t["sample"]
        )
        for name in ("segments.tsv.gz", "expected_scores.tsv")
    )
    scores = read_segments(segments).scars().loc[expected["sample"], ["LOH", "TAI", "LST"]]
    assert scores.size == 213
    assert scores.to_numpy().tolist() == expected[scores.columns].to_numpy().tolist()


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_files_with_one_header_keep_their_own_samples_and_lines(tmp_path, ending):
    header = "chr\tstart\tend\tnMajor\tnMinor"
    rows = {"a": ["1\t1\t9\t2\t1", "", "2\t1\t9\tNA\t1"], "b": [], "c": ["", "1\t9\t1\t2\t1", "2\t1\t9\t2\t0"]}
    for name, lines in rows.items():
        (tmp_path / f"{name}.tsv").write_text(ending.join([header, *lines, ""]), newline="")
    segments = sigkit.read_segments(tmp_path)
    assert segments.ledger["records"].to_dict() == {"a": 2, "b": 0, "c": 2}
    assert segments.dropped[["sample", "line"]].to_numpy().tolist() == [["a", 4], ["c", 3]]
    (tmp_path / "d.tsv").write_text(ending.join([header, "1\t1\t9\ttwo\t1", ""]), newline="")
    with pytest.raises(sigkit.InputError, match=r"d\.tsv, line 2: nMajor"):
        sigkit.read_segments(tmp_path)


def test_a_column_that_numbers_the_segments_is_not_taken_for_samples(tmp_path):
    rows = "".join(f"seg{n}\t{n}\t1\t900\t2\t1\n" for n in range(1, 23))
    with pytest.raises(InputError, match="each segment a sample of its own"):
        read_segments(written(tmp_path, f"ID\t{ASCAT}{rows}"))

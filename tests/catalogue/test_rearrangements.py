import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sigkit
from sigkit import InputError, read_rearrangements

BEDPE = "chrom1\tstart1\tend1\tchrom2\tstart2\tend2\tstrand1\tstrand2\n"
FLIP = {"+": "-", "-": "+"}


def vcf(tmp_path, *records, columns="", name="P1.vcf"):
    """Each record is CHROM POS ID ALT FILTER INFO, then any columns."""
    header = "##fileformat=VCFv4.2\n" + '##FORMAT=<ID=VF,Number=1,Type=Integer,Description="">\n'
    header += "\t".join(f"#CHROM POS ID REF ALT QUAL FILTER INFO {columns and 'FORMAT'} {columns}".split())
    rows = ["\t".join([*cells[:3], "N", cells[3], ".", *cells[4:]]) for cells in map(str.split, records)]
    (tmp_path / name).write_text(" \n".join([header, *rows, "", ""]))
    return tmp_path / name


def junctions(random, count=300):
    """A tumour with PCAWG's strands and many deletions."""
    starts = random.integers(1, 10**8, count)
    strands = random.choice(["+-", "-+", "++", "--"], count, p=[0.6, 0.1, 0.15, 0.15])
    table = pd.DataFrame({"chrom1": random.integers(1, 23, count), "start1": starts})
    table = table.assign(chrom2=table["chrom1"], start2=starts + (10 ** random.uniform(3.1, 7.5, count)).astype(int))
    return table.assign(strand1=[pair[0] for pair in strands], strand2=[pair[1] for pair in strands])


@pytest.mark.parametrize(
    ("lower", "upper", "svclass"),
    [
        ("N[1:9000[", "]1:1000]N", "deletion"),
        ("]1:9000]N", "N[1:1000[", "tandem duplication"),
        ("N]1:9000]", "N]1:1000]", "inversion"),
        ("[1:9000[N", "[1:1000[N", "inversion"),
    ],
)
def test_either_breakend_or_both_give_one_junction(tmp_path, lower, upper, svclass):
    first, second = f"1 1000 a {lower} PASS SVTYPE=BND", f"1 9000 b {upper} PASS SVTYPE=BND"
    for records in ([first], [second], [second, first]):
        table = read_rearrangements(vcf(tmp_path, *records)).table
        assert table[["pos1", "pos2", "svclass"]].to_numpy().tolist() == [[1000, 9000, svclass]]


def test_every_record_of_a_vcf_is_accounted_for(tmp_path):
    found = read_rearrangements(
        vcf(
            tmp_path,
            "1 1000 a N]chr2:507] PASS MATEID=b",  # within homology, ALT is a little off the mate's POS
            "2 500 b N]chr1:1007] PASS MATEID=a",
            "1 5000 c N]2:800] PASS MATEID=d",
            "2 800 d N]1:5000] PON MATEID=c",
            "3 9000 e <TRA> PASS SVTYPE=TRA;CHR2=1;END=20",
            "3 1000 f <DUP:TANDEM> . SVTYPE=DUP;SVLEN=10000",
            "3 1000 g <DEL> PASS SVTYPE=DEL;CIEND=-5,5;END=1999",
            "3 1000 h <INS:ME:ALU> PASS SVTYPE=INS",
            "3 1000 i NACGT. PASS SVTYPE=BND",
            "3 1000 j <CNV> PASS SVTYPE=CNV;END=90000",
        )
    )
    assert found.table["SV32"].tolist() == ["non-clustered_trans"] * 2 + ["non-clustered_tds_1-10Kb"]
    assert found.table["pos1"].tolist() == [1000, 20, 1000]
    reasons = ["same_junction", *["failed_filter"] * 2, "under_1kb", "insertion", "single_breakend", "no_junction"]
    assert found.dropped["reason"].tolist() == reasons
    assert found.ledger.iloc[0, :2].tolist() == [10, 3]


def test_tumours_are_the_columns_with_reads(tmp_path):
    reads = ["0 9 9", "0 9 0", "1 30 0"]
    records = [f"1 {1000 + n} . <DEL> PASS END=9000 VF {cells}" for n, cells in enumerate(reads)]
    assert read_rearrangements(vcf(tmp_path, *records, columns="x y z")).catalogue().sum().to_dict() == {"y": 3, "z": 1}
    germline = vcf(tmp_path, "1 1000 . <DEL> PASS END=9000 VF 8 9", columns="x y")
    with pytest.raises(InputError, match="none is a normal"):
        read_rearrangements(germline)
    assert read_rearrangements(germline, tumour=["x", "y"]).catalogue().sum().tolist() == [1, 1]


def test_the_convention_of_strands_comes_from_the_data():
    pcawg = junctions(np.random.default_rng(0))
    expected = read_rearrangements(pcawg, strands="pcawg").catalogue()
    assert expected.filter(like="_del_", axis=0).sum().item() == (pcawg["strand1"] + pcawg["strand2"]).eq("+-").sum()
    for table in (pcawg, pcawg.assign(strand2=pcawg["strand2"].map(FLIP))):
        pd.testing.assert_frame_equal(read_rearrangements(table).catalogue(), expected)


def test_a_few_junctions_follow_their_class_column_or_their_cohort_or_ask(tmp_path):
    few = junctions(np.random.default_rng(1), 2).assign(strand1="+", strand2="-")
    few.to_csv(tmp_path / "few.tsv", index=False)
    with pytest.raises(InputError, match=r"few.tsv: too few junctions.*strands='BRASS'"):
        read_rearrangements(tmp_path / "few.tsv")
    assert set(read_rearrangements(few.assign(svclass=["INV", "BND"])).table["svclass"]) == {"inversion"}
    junctions(np.random.default_rng(0)).to_csv(tmp_path / "many.tsv", index=False)
    table = read_rearrangements([tmp_path / "few.tsv", tmp_path / "many.tsv"]).table
    assert table.loc[table["sample"] == "few", "svclass"].tolist() == ["deletion"] * 2


@settings(max_examples=10)
@given(st.integers(0, 2**32))
def test_a_planted_cluster_is_found_whatever_the_order_of_rows_and_ends(seed):
    random = np.random.default_rng(seed)
    table = junctions(random, 80)
    table.loc[:29, ["chrom1", "chrom2"]] = 23
    table.loc[:29, "start1"] = random.integers(50_000_000, 50_400_000, 30)
    table.loc[:29, "start2"] = random.integers(50_500_000, 51_000_000, 30)
    table.loc[30, ["chrom1", "chrom2"]] = 23
    found = read_rearrangements(table, strands="PCAWG")
    assert found.table["clustered"][:30].mean() > 0.7
    assert not found.table["clustered"][31:].any()
    other = table.rename(columns=lambda name: name[:-1] + "21"[int(name[-1]) - 1]).sample(frac=1, random_state=random)
    other["chrom1"] = "chr" + other["chrom1"].astype(str)
    pd.testing.assert_frame_equal(read_rearrangements(other, strands="PCAWG").catalogue(), found.catalogue())


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1\t5\t6\t1\t9000\t9001\t+\tup", "strand2 is 'up', not \\+ or -"),
        ("1\t5\t6\t1\t9000\t9001\t+\t.", "a junction within one chromosome needs strand1 and strand2"),
        ("#N/A\t5\t6\t1\t9000\t9001\t+\t+", "chrom1 is '#N/A', not the name of a chromosome"),
        ("1\t5\t6\t2\tfar\t9001\t+\t+", "start2 is not a whole number"),
    ],
)
def test_faults_in_bedpe_are_named_with_their_place(tmp_path, row, message):
    (tmp_path / "P1.bedpe").write_text(f"{BEDPE}1\t5\t6\t.\t-1\t-1\t+\t.\n{row}\n")
    with pytest.raises(InputError, match=f"P1.bedpe, line 3: {message}"):
        read_rearrangements(tmp_path / "P1.bedpe", strands="BRASS")


@pytest.mark.parametrize(
    "record",
    ["1 x . <DEL> PASS END=9", "1 5 . N[1:x[ PASS .", "1 5 . <DEL> PASS END=-9", "1 5 . <DEL> PASS SVTYPE=DEL"],
)
def test_faults_in_a_vcf_are_named_with_their_place(tmp_path, record):
    with pytest.raises(InputError, match=r"P1\.vcf, line 5"):
        read_rearrangements(vcf(tmp_path, "1 5 . <DEL> PASS END=9000", record))


def test_two_call_sets_of_a_sample_are_not_added_up(tmp_path):
    for name in ("a.tsv", "b.tsv"):
        junctions(np.random.default_rng(0)).assign(sample="P1").to_csv(tmp_path / name, index=False)
    with pytest.raises(InputError, match="'P1' has rearrangements in each of"):
        read_rearrangements([tmp_path / "a.tsv", tmp_path / "b.tsv"])


@pytest.mark.parametrize("heading", ["Patient", "donor_id", "specimen"])
def test_samples_may_be_named_as_in_a_table_of_small_variants(heading):
    table = junctions(np.random.default_rng(0), 3).assign(**{heading: ["a", "b", "b"]})
    assert read_rearrangements(table, strands="PCAWG").catalogue().sum().to_dict() == {"a": 1, "b": 2}


def test_a_sample_with_no_junction_is_kept_and_saved(tmp_path):
    read_rearrangements(vcf(tmp_path)).save(tmp_path / "out")
    assert sigkit.Rearrangements.load(tmp_path / "out").catalogue().sum().to_dict() == {"P1": 0}


def test_public_junctions_get_the_expected_channels(shared):
    folder = shared / "data/structure/sv"
    for name in ("brass_breast50", "pcawg50"):
        labels = pd.read_csv(folder / f"{name}.labels.tsv.gz", sep="\t").query("channel != 'dropped'")
        found = read_rearrangements(folder / f"{name}.bedpe.gz")
        assert found.table["SV32"].tolist() == labels["channel"].tolist()
        assert (found.catalogue() - sigkit.read_matrix(folder / f"{name}.expected.SV32.tsv")).eq(0).all(axis=None)
    for name, expected in sigkit.read_matrix(folder / "vcfs.expected.SV32.tsv").items():
        assert read_rearrangements(folder / f"{name}.vcf.gz").catalogue().squeeze().tolist() == expected.tolist()

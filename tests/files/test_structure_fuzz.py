import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sigkit

SEGMENTS = (
    b"sample\tchr\tstartpos\tendpos\tnMaj1_A\tnMin1_A\tfrac1_A\tnMaj2_A\tnMin2_A\n"
    b"P1\t1\t1\t30000000\t2\t0\t0.4\t1\t1\nP1\t1\t30000001\t249000000\t1\t1\t1\tNA\tNA\n"
)
BEDPE = (
    b"chrom1\tstart1\tend1\tchrom2\tstart2\tend2\tstrand1\tstrand2\tsvclass\n"
    b"1\t5\t6\t1\t9000\t9001\t+\t-\tDEL\n1\t5\t6\t2\t70\t71\t+\t+\tTRA\n2\t5\t6\t2\t7000\t7001\t-\t+\tBND\n"
)
VCF = (
    b'##fileformat=VCFv4.2\n##FORMAT=<ID=PR,Number=.,Type=Integer,Description="">\n'
    b"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tN\tT\n"
    b"1\t5\ta\tA\tA[2:70[\t.\tPASS\tMATEID=b\tPR\t9,0\t9,5\n2\t70\tb\tA\t]1:5]A\t.\tPASS\tMATEID=a\tPR\t9,0\t9,5\n"
    b"2\t90\tc\tA\t<DEL>\t.\tPASS\tSVTYPE=DEL;END=9000\tPR\t9,0\t9,5\n"
)
PIECES = [
    b"",
    b"\t",
    b"\n",
    b"\r",
    b".",
    b"-",
    b"0",
    b"9" * 22,
    b"1e400",
    b"NA",
    b'"',
    b"#",
    b"[",
    b":",
    b"\xff",
    b"\0",
]


@pytest.mark.parametrize("text", [SEGMENTS, BEDPE, VCF], ids=["segments", "bedpe", "vcf"])
@settings(max_examples=60)
@given(edits=st.lists(st.tuples(st.integers(0, 400), st.integers(0, 9), st.sampled_from(PIECES)), max_size=3))
def test_a_damaged_file_is_accounted_for_or_refused_by_name(tmp_path_factory, text, edits):
    path = tmp_path_factory.getbasetemp() / "damaged.txt"
    damaged = text
    for at, length, piece in edits:
        at = len(damaged) - at % len(damaged)
        damaged = damaged[:at] + piece + damaged[at + length :]
    path.write_bytes(damaged)
    try:
        found = sigkit.read_segments(path, build="GRCh37") if text is SEGMENTS else sigkit.read_rearrangements(path)
    except sigkit.InputError as error:
        assert edits
        assert path.name in str(error)
        return
    lines = damaged.splitlines()
    assert all(lines[number - 1].strip() for number in found.dropped["line"])
    is_subclonal = found.table.get("subclonal", [])
    assert found.ledger["records"].sum() == len(found.table) - sum(is_subclonal) + len(found.dropped)
    assert found.catalogue().sum().sum() == len(found.table)
    if text is SEGMENTS:  # a segment can be a loss, and an imbalance at a telomere, and begin a transition
        assert found.scars()["HRD_score"].sum() <= 3 * found.ledger["counted"].sum()

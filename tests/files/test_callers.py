"""Files in the styles of particular callers and converters."""

from pathlib import Path

import pandas as pd
import pytest

from sigkit import InputError, read_mutations
from sigkit.files.text import discovery as sources
from sigkit.files.variants.callers import CALLERS

pytestmark = pytest.mark.filterwarnings("ignore:Most records")

MAF = "Tumor_Sample_Barcode\tChromosome\tStart_Position\tReference_Allele\tTumor_Seq_Allele2"


def vcf(meta, samples, *records):
    """Records are `POS ALT INFO FORMAT cells...`, each a PASS at a C."""
    lines = [f"1 {r[0]} . C {r[1]} . PASS {' '.join(r[2:])}" for r in map(str.split, records)]
    table = "\n".join([f"#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT {samples}", *lines, ""])
    return f"##fileformat=VCFv4.2\n##{meta}\n" + table.replace(" ", "\t")


def counted(source, **options):
    return list(read_mutations(source, **options).table[["pos", "alt"]].itertuples(index=False, name=None))


STATUSES = {
    "VarScan": vcf(
        "source=VarScan2",
        "NORMAL TUMOR",
        "10 T DP=9;SS=1;SSC=1 GT 0/1 0/1",
        "20 T SOMATIC;SS=2;TSS=1 GT 1/1 0/1",
        "30 T SS=3 GT 0/1 1/1",
    ),
    "VarDict": vcf(
        'INFO=<ID=STATUS,Number=1,Type=String,Description="Somatic or germline status">',
        "TUMOR NORMAL",
        "10 T STATUS=Germline;DP=9 GT 0/1 0/1",
        "20 T STATUS=StrongSomatic GT 0/1 0/0",
        "30 T STATUS=LikelyLOH GT 1/1 0/1",
    ),
    "SomaticSniper": vcf(
        "phasing=none",
        "NORMAL TUMOR",
        "10 T . GT:DP:SS:SSC 0/1:9:1:. 0/1:9:1:20",
        "20 T . GT:DP:SS:SSC 0/0:9:0:. 0/1:1:2:30",
        "30 T . GT:SS 0/1:1 1/1:3",
    ),
    "FreeBayes": vcf(
        "source=freeBayes",
        "P1_T P1_N",
        "10 T . GT:GL 0/1:-9,0,-9 0/1:-9,0,-9",
        "20 A,T . GT:GL 1/2:. 0/1:.",
        "30 T . GT:GL 1/1:-9,-9,0 0/1:-9,0,-9",
    ),
    "Octopus": vcf(
        'octopus=<version=0.7.4>\n##INFO=<ID=SOMATIC,Number=0,Type=Flag,Description="">',
        "NORMAL TUMOR",
        "10 T AC=2 GT 0|1 0|1",
        "20 T AC=1;SOMATIC GT 0|0 0|0|1",
        "30 T NOT_SOMATIC;SOMATICALLY=1 GT 1|1 1|1",
    ),
    "DRAGEN": vcf(
        "DRAGENCommandLine=<ID=dragen>",
        "P1",
        "10 T GermlineStatus=Germline_DB GT:SQ:AD 0/1:9:5,5",
        "20 T GermlineStatus=Somatic GT:SQ:AD 0/1:9:5,5",
        "30 T DP=9;GermlineStatus=Germline_Proxi GT:SQ:AD 0/1:9:5,5",
    ),
    "MAF": f"{MAF}\tMutation_Status\tValidation_Status\nS\t1\t10\tC\tT\tSomatic\tInvalid\n"
    "S\t1\t20\tC\tT\tSomatic\tUntested\nS\t1\t30\tC\tT\tUNCALLED\t\n",
    "VarScan table": "chrom\tposition\tref\tvar\tsomatic_status\n1\t10\tC\tT\tGermline\n1\t20\tC\tT\tSomatic\n"
    "1\t30\tC\tT\tLOH\n",
}


@pytest.mark.parametrize("caller", STATUSES)
def test_inherited_variants_are_not_counted(write, caller):
    mutations = read_mutations(write(STATUSES[caller]))
    assert mutations.table[["pos", "alt"]].to_numpy().tolist() == [[20, "T"]]
    assert mutations.ledger[["records", "counted", "not_somatic"]].to_numpy().tolist() == [[3, 1, 2]]


def test_other_tumours_and_other_meanings_of_ss_drop_nothing(write):
    joint = vcf("source=x", "A B C", "10 T SS=1 GT:PL 0/1:. 0/1:. 0/0:.", "20 T . GT:PL:SS 0/1 0/0:.:1 0/0:.:1")
    assert counted(write(joint), tumour="A") == [(10, "T"), (20, "T")]
    assert counted(write(joint), tumour="A", normal="B") == [(20, "T")]


def test_mutect_alleles_that_failed_are_not_counted(write):
    file = write(vcf("source=Mutect2", "P1", "10 A,T AS_FilterStatus=weak_evidence,strand_bias|SITE;DP=9 GT 0/1/2"))
    assert counted(file) == [(10, "T")]
    assert counted(file, pass_only=False) == [(10, "A"), (10, "T")]
    stats = "contig\tposition\tref_allele\talt_allele\tjudgement\n1\t10\tC\tT\tREJECT\n1\t20\tC\tT\tKEEP\n"
    assert counted(write(stats)) == [(20, "T")]
    with pytest.warns(match="unfiltered"):
        counted(write(vcf("filtering_status=Warning: unfiltered Mutect 2 calls.", "P1", "10 T . GT 0/1")))


@pytest.mark.parametrize("name", ["TUMOR", "__UNKNOWN__"])
def test_mafs_are_not_merged_by_a_placeholder(write, tmp_path, name):
    for patient in ("P1", "P2"):
        write(f"{MAF}\n{name}\t1\t10\tC\tT\n", f"{patient}.maf")
    assert read_mutations(tmp_path).ledger["counted"].to_dict() == {"P1": 1, "P2": 1}


def test_tables_are_named_by_file_only_if_they_hold_one_sample(write, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 16)
    write(f"{MAF}\nA\t1\t10\tC\tT\n", "one.maf")
    write(f"{MAF}\nA\t1\t20\tC\tT\nA\t1\t30\tC\tT\nB\t1\t20\tC\tT\n", "two.maf")
    assert read_mutations(tmp_path, name_by_file=True).ledger["counted"].to_dict() == {"A": 2, "B": 1, "one": 1}
    assert "joined: 'A'" in read_mutations(tmp_path).notes[0]


def test_a_normal_is_not_counted_for_a_slip(write):
    file = write(vcf("source=x", "P1_T1 P1_T2 P1_blood", "10 T . GT 0/1 0/1 0/1"))
    assert list(read_mutations(file).samples) == ["P1_T1", "P1_T2"]
    with pytest.raises(InputError, match="P1_blod"):
        read_mutations(file, normal="P1_blod")
    with pytest.warns(match="P1_T3"):
        read_mutations(file, tumour=["P1_T1", "P1_T3"])
    with pytest.raises(InputError, match="True or False"):
        read_mutations(file, pass_only="false")


def test_starts_and_ends_do_not_pass_for_mpf(write):
    annovar = read_mutations(write("1\t10\t10\tC\tT\n2\t20\t20\tC\tA\n", "P1.avinput")).table
    assert annovar[["chrom", "pos", "alt"]].to_numpy().tolist() == [["1", 10, "T"], ["2", 20, "A"]]
    with pytest.raises(InputError, match="no header"):
        read_mutations(write("chr1\t9\t10\tC\tT\n"))
    assert counted(write("7\t1\t1000\tC\tT\n")) == [(1000, "T")]


def test_substitutions_with_no_context_are_reported(write):
    lines = [f"P1\t1\t{10 * row + 10}\tC\tT\t{'ACG' if row else ''}" for row in range(20)]
    with pytest.warns(match="1 substitutions count in SBS6 only"):
        assert read_mutations(write("\n".join([f"{MAF}\tCONTEXT", *lines, ""]))).catalogue().sum().item() == 19


def test_each_tumour_is_judged_by_its_own_reads_and_filter(write):
    records = (
        "10 T . GT:AD 0/1:9,5 0/1:10,0 0/0:9,0",
        "20 A,T . GT:AD:FT 0/1/2:9,0,10:PASS 0/1/2:0,4,0 0/0:9,0,0:.",
        "30 T . GT:FT:AD 0/1:strand_bias:9,5 0/1:.:9,5 0/0",
    )
    file = write(vcf("source=Mutect2", "A B normal", *records))
    mutations = read_mutations(file)
    found = mutations.table[["sample", "pos", "alt"]].to_numpy().tolist()
    assert found == [["A", 10, "T"], ["A", 20, "T"], ["B", 20, "A"], ["B", 30, "T"]]
    assert mutations.ledger[["failed_filter", "not_carried"]].to_numpy().tolist() == [[1, 0], [0, 1]]
    assert counted(file, tumour="B") == [(20, "A"), (30, "T")]


def test_rarer_forms_of_the_specification_and_of_mutect(write):
    records = ("10 T . GT 0 0/1", "20 .[2:5[ . GT 0 0/1", "30 C<ctg1> . GT 0 0/1")
    ledger = read_mutations(write(vcf("source=x", "none P1", *records))).ledger
    assert ledger[["counted", "no_base_change"]].T.to_dict("list") == {"P1": [1, 2]}


def test_tables_with_genotypes_or_two_columns_of_names(write):
    assert counted(write("sample,chr,pos,ref,alt,GT\nS,1,10,C,T,0/0\nS,1,20,C,T,0/1\n")) == [(20, "T")]
    with pytest.raises(InputError, match="'Tumor', 'Patient' may name the samples"):
        read_mutations(write("Tumor,Patient,chr,pos,ref,alt\nBRCA,P1,1,10,C,T\nBRCA,P2,1,10,C,T\n"))


# The header's mark, then FORMAT, the tumour's cell and the normal's. The tumour has T in 10 reads of 40.
CELLS = {
    "Mutect2": ("source=Mutect2", "GT:AD:AF:DP", "0/1:30,10:2.5e-01:40", "0/0:40,0:0.01:40"),
    "MuTect": ("phasing=none", "GT:AD:BQ:DP:FA", "0/1:30,10:30:40:0.250", "0:40,0:.:40:0.00"),
    "Strelka": ("content=strelka somatic snv calls", "DP:AU:CU:GU:TU", "40:0,0:30,33:0,0:10,12", "9:0,0:9,9:0,0:0,0"),
    "VarScan": ("source=VarScan2", "GT:GQ:DP:RD:AD:FREQ", "0/1:.:40:30:10:25%", "0/0:.:40:40:0:0%"),
    "MuSE": ('MuSE_version="v2"', "GT:DP:AD:BQ:SS", "0/1:40:30,10:30,30:2", "0/0:40:40,0:30,0:."),
    "SomaticSniper": ("phasing=none", "GT:IGT:DP:BCOUNT", "0/1:0/1:40:0,30,0,10", "0/0:0/0:40:0,40,0,0"),
    "CaVEMan": ("cavemanVersion=1", "GT:FAZ:FCZ:FGZ:FTZ:RAZ:RCZ:RGZ:RTZ", "0|1:0:20:0:4:0:10:0:6", "0|0:0:9:0:0"),
    "Pindel": ("phasing=none", "GT:PP:NP:PR:NR:PU:NU", "./.:2:2:25:15:6:4", "./.:0:0:9:9:0:0"),
    "VarDict": ("source=VarDict_v1.8", "GT:DP:VD:AD:RD", "0/1:40:10:6,4:20,10", "0/0:40:0:0,0:20,20"),
    "FreeBayes": ("source=freeBayes v1.3", "GT:DP:RO:AO", "0/1:40:30:10", "0/0:40:40:0"),
    "Octopus": ("octopus=<version=0.7.4>", "GT:DP:AF", "0|0|1:40:0.75,0.25", "0|0:40:1,0"),
    "DRAGEN": ("DRAGENCommandLine=<ID=dragen>", "GT:SQ:AD:AF", "0/1:9:30,10:0.25", "0/0:0:40,0:0"),
    "TNscope": ("SentieonCommandLine.TNscope=<ID=TNscope>", "GT:AD", "0/1:30,10", "0/0:40,0"),
    "SAGE": ("sageVersion=3.4", "GT:AD:DP", "./.:30,10:40", "./.:40,0:40"),
    "PURPLE": ("purpleVersion=4.0\n##sageVersion=3.4", "GT:AD", "0/1:30,10", "0/0:40,0"),
    "DeepSomatic": ('FILTER=<ID=GERMLINE,Description="Non somatic variants">', "GT:DP:VAF", "1/1:40:0.25", ""),
    "ClairS": ("source=ClairS", "GT:DP:AF:AD", "0/1:40:0.25:10", ""),
}


@pytest.mark.parametrize("caller", CELLS)
def test_each_caller_gives_its_tumour_with_fraction_and_depth(write, caller):
    mark, keys, tumour, normal = CELLS[caller]
    order = 1 if caller in ("MuSE", "VarDict", "TNscope") or not normal else -1
    names, cells = " ".join(["x", "y" * bool(normal)][::order]), " ".join([tumour, normal][::order])
    mutations = read_mutations(write(vcf(mark, names.strip(), f"10 T . {keys} {cells}")))
    assert mutations.table[["sample", "vaf", "depth"]].to_numpy().tolist() == [["x", 0.25, 40]]
    assert set(mutations.files["caller"]) == {caller}


def test_the_manual_prints_every_row_of_the_table():
    manual = (Path(__file__).parents[2] / "docs/inputs.md").read_text().splitlines()
    for caller in CALLERS:
        facts = [
            caller.marks[0],
            *caller.passes,
            *[("first", "last")[caller.tumour or 0]] * (caller.tumour is not None),
        ]
        assert any(line.startswith(f"| {caller.name}") and all(fact in line for fact in facts) for line in manual), (
            caller
        )


def test_filters_and_genotypes_at_the_users_word(write):
    text = vcf('MuSE_version="v2"', "TUMOR NORMAL", *(f"{n}0 T . GT 0/1 0/0" for n in range(1, 5)), "50 T . GT 0/0 0/0")
    for value in ("Tier1", "Tier5", "Tier5;odd"):
        text = text.replace("PASS", value, 1)
    file = write(text)
    for options, expected in [
        ({}, [10, 40]),
        ({"filters": "PASS"}, [40]),
        ({"filters": ["tier5"]}, [20, 40]),
        ({"filters": ["Tier5", "odd"], "ignore_genotypes": True}, [20, 30, 40, 50]),
    ]:
        assert [position for position, _ in counted(file, **options)] == expected


def test_a_column_appended_by_sage_is_not_taken_for_the_tumour(write):
    file = write(vcf("sageVersion=3.4", "C7 later", "10 T . GT 0/1 0/1"), "C7.sage.somatic.vcf")
    assert list(read_mutations(file).samples) == ["C7"]


def test_pindel_is_judged_by_reads(write):
    records = ("10 T . GT:AD 0/0:40,0 0/0:36,5", "20 T . GT:AD 0/0:36,2 0/0:40,0", "30 T . GT:AD 0/1:9,9 0/1:9,9")
    assert counted(write(vcf("source=pindel", "NORMAL TUMOR", *records))) == [(10, "T")]


def test_genotypes_added_in_merging_strelkas_files_are_used(write):
    file = write(vcf("content=strelka somatic snv calls", "A B C", "10 T . GT ./. 0/1 ./.", "20 T . GT 0/1 0/1 ./."))
    assert read_mutations(file).ledger["counted"].tolist() == [1, 2, 0]


def test_cells_may_drop_their_last_fields_and_records_their_genotypes(write):
    for columns, cells in (
        ("NORMAL TUMOR", "30:0:1 30:0.4"),
        ("P1_N P1_T", "30:0:1 30:0.4"),
        ("NORMAL TUMOR", "9:0:1 30"),
    ):
        mutations = read_mutations(write(vcf("source=x", columns, f"10 T . DP:AF:XX {cells}"), "P1_T.vcf"))
        assert mutations.table[["sample", "depth"]].to_numpy().tolist() == [["P1_T", 30]]
    joint = vcf("source=x", "A B C", "10 T . GT 0/1 0/0 0/1", "20 <CNV> . CN 2 3 4")
    assert read_mutations(write(joint)).ledger["counted"].tolist() == [1, 0, 1]
    assert list(read_mutations(write(vcf("source=x", "NORMAL TUMOR Gene"), "P2.vcf")).samples) == ["P2"]


@pytest.mark.parametrize("separator", "\t,")
def test_a_vcf_that_a_spreadsheet_saved_keeps_its_header(write, separator):
    contigs = "".join(f"\n##contig=<ID={number},length=99>" for number in range(99))
    text = vcf(f"PEDIGREE=<Derived=y,Original=x>{contigs}", "x y", "10 T . GT 0/1 0/1")
    cells = pd.Series(text.splitlines()).str.split("\t", expand=True)
    cells = cells.fillna("").map(lambda cell: f'"{cell}"' if "," in cell else cell)
    saved = "".join(separator.join(row) + "\r\n" for row in cells.to_numpy())
    assert read_mutations(write(saved)).ledger["counted"].to_dict() == {"y": 1}


def test_vcfs_without_their_header(write):
    records = ["1 10 . C T . PASS . GT 0/0 0/1", "1 20 id7 C A . weak . GT 0/0 0/1", "1 30 . C A,G . . . GT 0/0 0/2"]
    annovar = ["Chr Start End Ref Alt AF Otherinfo", *(f"1 1 1 C T 0.5 0.25 . 60 {record}" for record in records)]
    for lines in (records, annovar):
        assert counted(write("\n".join([*lines, ""]).replace(" ", "\t"))) == [(10, "T"), (30, "G")]


def test_a_long_table_gives_each_sample_its_own_genotypes(write):
    lines = ["a,1,10,C,T,0/1", "b,1,10,C,T,./.", 'a,1,20,C,"A,G",0|2', 'b,1,20,C,"A,G",0/0', "b,1,30,C,G,0/2"]
    assert counted(write("SAMPLE,CHROM,POS,REF,ALT,GT\na,1,10,C,T,.\n")) == [(10, "T")]  # the caller gave no GT
    table = read_mutations(write("\n".join(["SAMPLE,CHROM,POS,REF,ALT,GT", *lines]))).table
    assert table[["sample", "pos", "alt"]].to_numpy().tolist() == [["a", 10, "T"], ["a", 20, "G"], ["b", 30, "G"]]


@pytest.mark.parametrize(
    ("mark", "keys", "cells", "doublets"),
    [
        ("source=x", "GT", ("0|1", "1|0"), 0),
        ("source=x", "GT", ("0|1", "0|1"), 1),
        ("source=x", "GT", ("0|1", "1/0"), 1),
        ("source=x", "GT", ("0|1", "1|1"), 1),
        ("source=x", "GT:PS", ("0|1:10", "1|0:10"), 0),
        ("source=x", "GT:PS", ("0|1:7", "1|0:11"), 1),
        ("source=Mutect2", "GT:PGT:PID", ("0/1:0|1:10_C_T", "0/1:1|0:10_C_T"), 0),
        ("cavemanVersion=1", "GT", ("0|1", "1|0"), 1),
    ],
)
def test_neighbours_on_opposite_haplotypes_are_no_doublet(write, mark, keys, cells, doublets):
    file = write(vcf(mark, "P1", f"10 T . {keys} {cells[0]}", f"11 T . {keys} {cells[1]}"))
    table = read_mutations(file, doublets_in_sbs=False).table
    assert (table["DBS78"].count(), table["SBS6"].count()) == (doublets, 2 - 2 * doublets)

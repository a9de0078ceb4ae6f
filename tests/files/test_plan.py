"""Folders laid out as pipelines write them. Each call is known by its position."""

import gzip

import pandas as pd
import pytest

from sigkit import InputError, Mutations, plan_files, read_cohort, read_mutations, read_rearrangements, read_segments

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

MAF = "Tumor_Sample_Barcode\tChromosome\tStart_Position\tReference_Allele\tTumor_Seq_Allele2\n"
MUTECT = "source=Mutect2\n##normal_sample=P_N1\n##tumor_sample=P_T1"
STRELKA = "source=strelka\n##content=strelka somatic calls"


def vcf(meta, columns, positions, cells="GT 0/0 0/1", alt="T", failed=(), passed="PASS"):
    header = f"#CHROM POS ID REF ALT QUAL FILTER INFO {'FORMAT ' * bool(columns)}{columns}".strip()
    lines = [f"1 {at} . C {alt} . {'weak' if at in failed else passed} . {cells}".strip() for at in positions]
    return f"##fileformat=VCFv4.2\n##{meta}\n" + "\n".join([header, *lines, ""]).replace(" ", "\t")


def maf(**positions):
    return MAF + "".join(f"{sample}\t1\t{at}\tC\tT\n" for sample, own in positions.items() for at in own)


@pytest.fixture
def folder(write, tmp_path):
    def write_all(files):
        for name, text in files.items():
            write(text, f"results/{name}")
        return tmp_path / "results"

    return write_all


def found(source, **options):
    """Each sample's positions. With no genome, an indel is in `dropped`."""
    mutations = read_mutations(source, **options)
    rows = pd.concat([mutations.table, mutations.dropped.query("reason == 'needs_genome'")])
    return {sample: sorted(rows["pos"][rows["sample"] == sample]) for sample in mutations.samples}


def roles(source, **options):
    plan = plan_files(source, **options).query("role != 'normal' or column == ''")
    return dict(zip(plan["file"].str.rpartition("/")[2], plan["role"], strict=True))


SAREK = {
    "variant_calling/mutect2/T1_vs_N1/T1_vs_N1.mutect2.vcf": vcf(
        f"{MUTECT}\n##filtering_status=Warning: unfiltered", "P_N1 P_T1", [10, 20, 30, 40], passed="."
    ),
    "variant_calling/mutect2/T1_vs_N1/T1_vs_N1.mutect2.filtered.vcf": vcf(
        MUTECT, "P_N1 P_T1", [10, 20, 30, 40], failed=[30]
    ),
    "variant_calling/mutect2/T1_vs_N1/T1_vs_N1.mutect2.filtered.vcf.gz.tbi": "",
    "variant_calling/mutect2/T1_vs_N1/T1_vs_N1.mutect2.filteringStats.tsv": "filter\tFP\tFDR\nweak\t1\t2\n",
    "annotation/mutect2/T1_vs_N1/T1_vs_N1.mutect2.filtered_VEP.ann.vcf": vcf(
        MUTECT, "P_N1 P_T1", [10, 20, 30, 40], failed=[30]
    ),
    "variant_calling/strelka/T1_vs_N1/T1_vs_N1.strelka.somatic_snvs.vcf": vcf(
        STRELKA, "NORMAL TUMOR", [10, 30, 50], "DP 9 9"
    ),
    "variant_calling/strelka/T1_vs_N1/T1_vs_N1.strelka.somatic_indels.vcf": vcf(
        STRELKA, "NORMAL TUMOR", [60], "DP 9 9", "CA"
    ),
    "variant_calling/strelka/N1/N1.strelka.variants.vcf": vcf("source=strelka", "P_N1", [70], "GT 0/1"),
    "variant_calling/haplotypecaller/N2/N2.haplotypecaller.vcf": vcf("source=HaplotypeCaller", "Q_N2", [70], "GT 0/1"),
    "variant_calling/freebayes/T1_vs_N1/T1_vs_N1.freebayes.vcf": vcf(
        "source=freeBayes", "P_T1 P_N1", [10, 20], "GT 0/1 0/0"
    ),
    "variant_calling/manta/T1_vs_N1/T1_vs_N1.manta.somatic_sv.vcf": vcf(
        "source=x", "P_N1 P_T1", [80], "PR 9,0 9,5", "<DEL>"
    ),
    "variant_calling/manta/T1_vs_N1/T1_vs_N1.manta.diploid_sv.vcf": vcf("source=x", "P_N1", [90], "GT 0/1", "<DEL>"),
    "variant_calling/ascat/T1_vs_N1/T1_vs_N1.cnvs.txt": "chr\tstartpos\tendpos\tnMajor\tnMinor\n1\t1\t900\t2\t1\n",
    "variant_calling/tiddit/N1/N1.tiddit.vcf": vcf("source=TIDDIT", "P_N1", [90], "GT 0/1", "<DEL>"),
    "variant_calling/cnvkit/N1/N1.call.cns": "chromosome\tstart\tend\tcn1\tcn2\n1\t1\t900\t1\t1\n",
    "multiqc/multiqc_report.html": "<html>",
}


def test_several_callers_are_never_pooled_unasked(folder):
    results = folder(SAREK)
    with pytest.raises(InputError, match=r"'P_T1' has calls from several callers.*caller=.*min_callers="):
        found(results)
    assert found(results, caller="mutect2") == {"P_T1": [10, 20, 40]}
    assert found(results, caller="Strelka") == {"P_T1": [10, 30, 50, 60]}
    assert found(results, min_callers=1) == {"P_T1": [10, 20, 30, 40, 50, 60]}
    assert read_mutations(results, min_callers=2).table["pos"].tolist() == [10, 20]
    ledger = read_mutations(results, min_callers=3).ledger.iloc[0]
    assert ledger[["counted", "duplicate", "too_few_callers"]].tolist() == [1, 2, 5]
    with pytest.raises(InputError, match=r"No file is from 'muse'\. The callers are"):
        found(results, caller="MuSE")


def test_one_problem_names_all_the_tumours_that_have_several_callers(folder):
    results = folder({f"{caller}.maf": maf(a=[at], b=[at]) for caller, at in (("muse", 10), ("varscan", 20))})
    (problem,) = plan_files(results).attrs["problems"]
    assert problem.startswith("'a', 'b' have calls from several callers: 'MuSE', 'VarScan'")


LONG_MAF = maf(a=range(10, 200_000, 10))


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("b.xlsx", b"PK\x03\x04", "is not a readable xlsx workbook"),
        ("b.maf.gz", gzip.compress(LONG_MAF.encode())[:-50], "is truncated or damaged"),
        ("b.maf", LONG_MAF + "a\t1\tx\tC\tT\n", "line 20001: Start_Position is 'x'"),
        ("P1.raw.vcf", vcf("source=x", "P1", [10, "x"], "GT 0/1"), "line 5: POS is 'x'"),
        ("b.vcf", vcf("source=x", "x y", [10, "20 extra"]), "line 5: 12 columns"),
    ],
    ids=lambda value: value[:8],
)
def test_a_faulty_file_is_listed_with_its_reason_and_stops_the_reading(folder, name, content, reason):
    results = folder({"P1.vcf": vcf("source=x", "P1", [10], "GT 0/1"), name: content})
    plan = plan_files(results)
    assert plan.loc[plan["file"] == str(results / name), "why"].str.startswith(reason).all()
    assert plan.loc[plan["used"], "file"].tolist() == [str(results / "P1.vcf")]
    assert len(plan.attrs["problems"]) == 1
    with pytest.raises(InputError, match=f"{name},? {reason}"):
        found(results)


def test_damaged_tables_and_archives_among_callers_files_are_alerts(folder):
    packed = dict.fromkeys(["clinical.xlsx", "P1.vcf.zip", "P2.vcf.zip"], b"PK\x03\x04")
    mutations = read_mutations(folder(packed | {"P1.vcf": vcf(MUTECT, "P_N1 P_T1", [10])}))
    assert mutations.ledger["counted"].to_dict() == {"P_T1": 1}
    assert "clinical.xlsx is not a readable xlsx workbook" in mutations.alerts[0]
    assert mutations.alerts[1:] == ["Not read, as they are archives: 'P2.vcf.zip'. Unpack them."]


def test_the_plan_gives_each_file_its_role_and_is_kept(folder, tmp_path):
    results = folder(SAREK)
    plan = plan_files(results, caller="Mutect2")
    assert plan.query("used")[["column", "caller", "sample"]].to_numpy().tolist() == [["P_T1", "Mutect2", "P_T1"]]
    reasons = dict(zip(plan["file"].str.rpartition("/")[2], plan["why"], strict=True))
    assert reasons["T1_vs_N1.mutect2.vcf"] == "T1_vs_N1.mutect2.filtered_VEP.ann.vcf is read in its place"
    assert reasons["T1_vs_N1.strelka.somatic_snvs.vcf"] == "you chose another caller"
    assert roles(results, caller="Mutect2").items() >= {
        ("T1_vs_N1.mutect2.vcf", "unfiltered twin"),
        ("T1_vs_N1.mutect2.filtered.vcf", "copy"),
        ("T1_vs_N1.mutect2.filtered.vcf.gz.tbi", "index"),
        ("N2.haplotypecaller.vcf", "germline"),
        ("multiqc_report.html", "other"),
    }
    large = plan[plan["role"].isin(["copy number", "rearrangements"])]
    assert large[["role", "sample"]].to_numpy().tolist() == [["copy number", "P_T1"], ["rearrangements", "P_T1"]]
    read_mutations(results, caller="Mutect2").save(tmp_path / "saved")
    pd.testing.assert_frame_equal(Mutations.load(tmp_path / "saved").files, plan)


SAGE, PURPLE = "sageVersion=3.4", "sageVersion=3.4\n##purpleVersion=4.0"
SANGER = "SAMPLE=<ID=TUMOUR,SampleName=PD1a>\n##SAMPLE=<ID=NORMAL,SampleName=PD1b>"
CAVEMAN, PINDEL = f"cavemanVersion=1\n##{SANGER}", f"log=<InputVCFSource=<Pindel>>\n##{SANGER}"
DRAGEN = "DRAGENCommandLine=<ID=dragen>"
PIPELINES = {
    "oncoanalyser": (
        {
            "g/sage/somatic/C1T.sage.somatic.vcf": vcf(SAGE, "C1R C1T", [10, 20, 30]),
            "g/sage/germline/C1T.sage.germline.vcf": vcf(SAGE, "C1T C1R", [40], "GT 0/1 0/1"),
            "g/pave/C1T.sage.somatic.pave.vcf": vcf(SAGE, "C1R C1T", [10, 20, 30], failed=[20]),
            "g/purple/C1T.purple.somatic.vcf": vcf(PURPLE, "C1R C1T C1T_RNA", [10, 30], "GT 0/0 0/1 0/1"),
            "g/purple/C1T.purple.germline.vcf": vcf(PURPLE, "C1R C1T", [40], "GT 0/1 0/1"),
            "g/purple/C1T.purple.sv.vcf": vcf(PURPLE, "C1R C1T", []),
            "g/amber/C1T.amber.contamination.tsv": "chromosome\tposition\tref\talt\n1\t50\tC\tT\n",
            "g/amber/C1R.amber.snp.vcf": vcf("amberVersion=4", "C1R", [60], "GT 0/1"),
        },
        {"C1T": [10, 30]},
    ),
    "Sanger": (
        {
            "caveman/PD1a_vs_PD1b.muts.ids.vcf": vcf(CAVEMAN, "NORMAL TUMOUR", [10, 20], passed="."),
            "caveman/PD1a_vs_PD1b.flagged.muts.vcf": vcf(CAVEMAN, "NORMAL TUMOUR", [10, 20], failed=[20]),
            "caveman/PD1a_vs_PD1b.snps.ids.vcf": vcf(CAVEMAN, "NORMAL TUMOUR", [30], "GT 0|1 0|1"),
            "pindel/PD1a_vs_PD1b.flagged.vcf": vcf(PINDEL, "NORMAL TUMOUR", [40], "GT:PP ./.:0 ./.:5", "CA"),
            "ascat/PD1a.copynumber.caveman.vcf": vcf("source=x", "NORMAL TUMOUR", [50], alt="<CNV>"),
        },
        {"PD1a": [10, 40]},
    ),
    "DRAGEN": (
        {
            "A/A.vcf": vcf(DRAGEN, "x A", [10, 20], "GT:SQ:DP 0/0:0:9 0/1:9:9"),
            "A/A.hard-filtered.vcf": vcf(DRAGEN, "x A", [10, 20], "GT:SQ:DP 0/0:0:9 0/1:9:9", failed=[10]),
            "A/A.cnv.vcf": vcf(DRAGEN, "A", [30], "GT 0/1", "<DUP>"),
            "x/x.hard-filtered.vcf": vcf(DRAGEN, "x", [40], "GT:PL 0/1:9,0,9"),
        },
        {"A": [20]},
    ),
    "VarScan": (
        {
            "P1.snp.vcf": vcf("source=VarScan2", "NORMAL TUMOR", [10, 20, 30]),
            "P1.snp.Somatic.vcf": vcf("source=VarScan2", "NORMAL TUMOR", [10, 20]),
            "P1.snp.Somatic.hc.vcf": vcf("source=VarScan2", "NORMAL TUMOR", [20]),
            "P1.snp.LOH.hc.vcf": vcf("source=VarScan2", "NORMAL TUMOR", [30]),
            "P1.indel.vcf": vcf("source=VarScan2", "NORMAL TUMOR", [40], alt="+A"),
        },
        {"P1": [20, 40]},
    ),
    "Strelka's own folders": (
        {
            f"{patient}/results/variants/somatic.{kind}.vcf": vcf(STRELKA, "NORMAL TUMOR", [at], "DP 9 9", alt)
            for patient in ("P1", "P2")
            for kind, at, alt in (("snvs", 10, "T"), ("indels", 20, "CA"))
        },
        {"P1": [10, 20], "P2": [10, 20]},
    ),
    "Strelka 1": (
        {
            "P1/results/all.somatic.snvs.vcf": vcf(STRELKA, "NORMAL TUMOR", [10, 20], "DP 9 9", failed=[20]),
            "P1/results/passed.somatic.snvs.vcf": vcf(STRELKA, "NORMAL TUMOR", [10], "DP 9 9"),
        },
        {"P1": [10]},
    ),
    "filtered twice, under any names": (
        {
            "first.vcf": vcf(MUTECT, "P_N1 P_T1", [10, 20, 30], failed=[20]),
            "second.vcf": vcf(MUTECT, "P_N1 P_T1", [10, 20, 30], failed=[20, 30]),
        },
        {"P_T1": [10]},
    ),
    "a file for each chromosome": (
        {f"P1.chr{n}.vcf": vcf("source=x", "DNA_NORMAL DNA_TUMOR", [10 * n]) for n in (1, 2)},
        {"P1": [10, 20]},
    ),
    "the pieces of a scattered run, beside its result": (
        {
            "shard-0/output.vcf": vcf(
                f"{MUTECT}\n##filtering_status=Warning: unfiltered", "P_N1 P_T1", [20], passed="."
            ),
            "P1.filtered.vcf": vcf(MUTECT, "P_N1 P_T1", [10, 20], failed=[20]),
            "P2.chr1.vcf": vcf("source=x", "", [20], ""),
            "P2.filtered.vcf": vcf("source=x", "", [10], ""),
        },
        {"P_T1": [10], "P2": [10]},
    ),
    "nothing passed": (
        {"P1.raw.vcf": vcf("source=x", "TUMOR", [10], "GT 0/1"), "P1.pass.vcf": vcf("source=x", "TUMOR", [])},
        {"P1": []},
    ),
    "cBioPortal": (
        {
            "data_mutations.txt": maf(a=[10], b=[20]),
            "data_mutations_mskcc.txt": maf(a=[10], b=[20]),
            "data_mutations_uncalled.txt": maf(a=[30], c=[30]),
            "data_clinical_sample.txt": "SAMPLE_ID\tPATIENT_ID\na\tp\n",
        },
        {"a": [10], "b": [20]},
    ),
    "a MAF made from the VCFs, with one more tumour": (
        {"P_T1.vcf": vcf(MUTECT, "P_N1 P_T1", [10, 20], failed=[20]), "all.maf": maf(P_T1=[10, 20], Q=[30])},
        {"P_T1": [10], "Q": [30]},
    ),
    "clones from a germline caller": (
        {f"c{n}.vcf": vcf("source=HaplotypeCaller", f"c{n}", [10 * n], "GT 0/1") for n in (1, 2)},
        {"c1": [10], "c2": [20]},
    ),
    "files of normals, and names that only mention the germline": (
        {f"{name}.vcf": vcf("source=x", "", [10], "") for name in ("P1_T", "P1_N", "P2.no_germline", "germline_P3")},
        {"P1_T": [10], "P2.no_germline": [10], "germline_P3": [10]},
    ),
    "PCAWG's consensus calls": (
        {
            "a1.consensus.20160830.somatic.snv_mnv.vcf": vcf("source=x", "", [10], ""),
            "a1.consensus.20161006.somatic.indel.vcf": vcf("source=x", "", [20], "", "CA"),
        },
        {"a1": [10, 20]},
    ),
    "indels in a folder named after Manta": (
        {
            "manta_strelka/P1.somatic.snvs.vcf": vcf(STRELKA, "NORMAL TUMOR", [10], "DP 9 9"),
            "manta_strelka/P1.somatic.indels.vcf": vcf(STRELKA, "NORMAL TUMOR", [20], "DP 9 9", "CA"),
            "other/P2.vcf": vcf("source=x", "P2", [30], "GT 0/1"),
        },
        {"P1": [10, 20], "P2": [30]},
    ),
    "samples whose names look like a pipeline's words": (
        {f"{name}.vcf": vcf("source=x", "", [10], "") for name in ("HC_1", "CN_1", "RPE1_diploid", "RPE1_del", "RPE1")},
        {name: [10] for name in ("HC_1", "CN_1", "RPE1_diploid", "RPE1_del", "RPE1")},
    ),
    "numbered folders": (
        {f"{n}/hg38.vcf": vcf("source=x", "", [n], "") for n in (3, 8)},
        {"3/hg38": [3], "8/hg38": [8]},
    ),
    "a file named by its pair": (
        {
            "a.vcf": vcf(MUTECT, "P_N1 P_T1", [10]),
            "P_N1--P_T1.indels.vcf": vcf(STRELKA, "NORMAL TUMOR", [20], "DP 9 9", "CA"),
        },
        {"P_T1": [10, 20]},
    ),
    "unknown suffixes": (
        {
            "P1.vcf": vcf("source=x", "NORMAL TUMOR", [10, 20]),
            "P1.mytool.vcf": vcf("source=x", "NORMAL TUMOR", [10, 20], failed=[20]),
            "P1.relapse.vcf": vcf("source=x", "NORMAL TUMOR", [10]),
            "P1.year2.vcf": vcf("source=x", "NORMAL TUMOR", [10, 30]),
            "P2.vcf": vcf("source=x", "NORMAL TUMOR", [40]),
            "P2 (1).vcf": vcf("source=x", "NORMAL TUMOR", [40]),
        },
        {"P1": [10], "P1.relapse": [10], "P1.year2": [10, 30], "P2": [40]},
    ),
    "a VCF above others": (
        {
            "P1.vcf": vcf("source=x", "", [10], ""),
            "more/P2.vcf": vcf("source=x", "", [20], ""),
            "pon.vcf": vcf("a", "", [5], ""),
        },
        {"P1": [10], "P2": [20]},
    ),
}


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_a_pipelines_folder_gives_its_tumours_calls(folder, pipeline):
    files, expected = PIPELINES[pipeline]
    assert found(folder(files)) == expected


def test_callers_named_only_in_the_files_names_or_not_at_all(folder, write):
    results = folder({"TCGA.LUSC.muse.somatic.maf": maf(a=[10, 20]), "TCGA.LUSC.varscan.somatic.maf": maf(a=[20, 30])})
    unknown = [
        write(vcf("source=x", "a", at, "GT 0/1"), f"{name}.vcf") for name, at in (("x", [10, 20]), ("y", [20, 30]))
    ]
    unknown[0].write_text(vcf("source=x", "a", [10, 20, 40], "GT 0/1", failed=[40]))  # no later version of the other
    for source in (results, unknown):
        with pytest.raises(InputError, match="min_callers"):
            found(source)
        assert found(source, min_callers=2) == {"a": [20]}
    assert found(unknown, name_by_file=True) == {"x": [10, 20], "y": [20, 30]}


def test_an_unknown_suffix_is_a_part_or_another_caller_but_no_second_sample(folder, write):
    results = folder({"P1.vcf": vcf("source=x", "", [10, 20], ""), "P1.mytool.vcf": vcf("source=x", "", [10], "")})
    assert found(results) == {"P1": [10, 20]}
    assert "only a part of the other's calls" in read_mutations(results).alerts[0]
    assert found(results, name_by_file=True) == {"P1": [10, 20], "P1.mytool": [10]}
    write(vcf("source=mytool", "", [10, 30], ""), "results/P1.mytool.vcf")
    with pytest.raises(InputError, match="min_callers"):
        found(results)
    assert found(results, min_callers=2) == {"P1": [10]}


def test_linked_folders_are_read_once(folder, tmp_path):
    results = folder({"P1/P1.vcf": vcf("source=x", "", [10], ""), "../disk2/P2.vcf": vcf("source=x", "", [20], "")})
    for link, target in {"P2": "disk2", "again": "disk2", "latest": "results/P1", "P1/up": "."}.items():
        (results / link).symlink_to(tmp_path / target)
    assert found(results) == {"P1": [10], "P2": [20]}
    assert len(plan_files(results)) == 2


def junctions(kind, count):
    lines = "".join(f"1\t{n}000000\t.\tC\t<{kind}>\t.\t.\tSVLEN=5000\tGT\t0/0\t0/1\n" for n in range(1, count + 1))
    return vcf("source=x", "P_N1 P_T1", []) + lines


@pytest.mark.parametrize("mark", "._")
def test_a_file_for_each_class_of_rearrangement(folder, mark):
    classes = {f"P1{mark}DEL.vcf": junctions("DEL", 2), f"P1{mark}DUP.vcf": junctions("DUP", 1)}
    results = folder(classes | {"P1.vcf": vcf(MUTECT, "P_N1 P_T1", [10])})
    assert read_cohort(results, "SV32").catalogue.sum().to_dict() == {"P_T1": 3}


def test_passing_over_a_caller_of_rearrangements_is_an_alert(folder):
    callers = {"P1.delly.vcf": junctions("DEL", 2), "P1.manta.vcf": junctions("DEL", 1)}
    with pytest.warns(match="another caller's file was: 'P1.manta.vcf'"):
        read_rearrangements(folder(callers))
    cohort = read_cohort(folder(callers | {"P1.vcf": vcf(MUTECT, "P_N1 P_T1", [10])}), "SV32")
    assert cohort.catalogue.sum().to_dict() == {"P_T1": 2}
    assert "'P1.manta.vcf'" in cohort.mutations.alerts[0]


SEGMENTS = "chr\tstartpos\tendpos\tnMajor\tnMinor\n1\t1\t900\t2\t1\n"


@pytest.mark.parametrize(
    "files",
    [
        {"P1.cnvs.txt": SEGMENTS, "P1.segments.txt": "sample\t" + SEGMENTS.replace("\n1", "\nP1\t1")},
        {"P1_copynumber.txt": SEGMENTS, "P1_copynumber_extended.txt": SEGMENTS},
    ],
    ids=["ASCAT", "Battenberg"],
)
def test_a_profile_that_its_caller_writes_twice_is_one_tumour(folder, files):
    assert read_segments(folder(files)).ledger["records"].to_dict() == {"P1": 1}


def test_no_tumour_of_a_folder_of_segments_is_lost_in_silence(folder):
    faulty = {"P2.cn.tsv": "", "P3.cn.tsv": "chr\tstart\tend\tcn\n1\t1\t9\t2\n"}
    results = folder(faulty | {"P1.cn.tsv": SEGMENTS, "samples.tsv": "id\tage\nP1\told\n"})
    for read in (read_segments, read_cohort):
        with pytest.warns(match=r"named like the files of copy number: 'P2.cn.tsv', 'P3.cn.tsv'\. "):
            read(results)
    with pytest.raises(InputError, match=r"P4\.cn\.tsv\.gz is truncated"):
        read_segments(folder({"P4.cn.tsv.gz": gzip.compress(SEGMENTS.encode())[:-9]}))


def test_two_patients_under_one_label_are_not_pooled(folder, write):
    results = folder({f"P{n}.vcf": vcf("source=x", "lab7", [10 + 2 * n, 50 + 2 * n], "GT 0/1") for n in (1, 2)})
    with pytest.raises(InputError, match=r"both name 'lab7'.*name_by_file"):
        found(results)
    parts = [write((results / f"P{n}.vcf").read_text(), f"lab7.set{n}.vcf") for n in (1, 2)]
    assert found(parts) == {"lab7": [12, 14, 52, 54]}


def test_samples_beyond_the_first_records_follow_their_table(folder, monkeypatch):
    monkeypatch.setattr("sigkit.files.variants.survey._COMPARED_ROWS", 2)
    results = folder({"x.protected.maf": maf(a=[10, 20], b=[30, 40]), "y.somatic.maf": maf(a=[10], b=[30])})
    assert found(results) == {"a": [10], "b": [30]}


def test_a_lone_column_that_is_always_reference(folder, write):
    """MutationalPatterns' organoids keep only their control's column. Samples cut from a joint call differ."""
    sites = {name: list(range(start, start + 300, 10)) for name, start in (("colon1", 10), ("colon2", 1000))}
    results = folder({f"{name}.vcf": vcf("source=x", "blood", own, "GT 0/0") for name, own in sites.items()})
    assert found(results) == sites
    cut = [
        write(vcf("source=x", name, sites["colon1"], f"GT {gt}"), f"{name}.vcf")
        for name, gt in (("A", "0/0"), ("B", "0/1"))
    ]
    assert found(cut) == {"A": [], "B": sites["colon1"]}
    assert "'A' (0 of 30 counted) were dropped, mainly as not_carried" in read_mutations(cut).alerts[0]


def test_a_sheet_overrides_the_plan(folder, write):
    results = folder(SAREK | {"joint.vcf": vcf("source=x", "A B C", [10], "GT 0/1 0/1 0/0")})
    strelka = "variant_calling/strelka/T1_vs_N1/T1_vs_N1.strelka.somatic"
    sheet = write(
        f"patient,sample,status,vcf\np,mine,1,{strelka}_snvs.vcf\np,mine,1,{strelka}_indels.vcf\np,B,1,joint.vcf\n"
        "q,clone,1,variant_calling/haplotypecaller/N2/N2.haplotypecaller.vcf\np,blood,0,gone.vcf\n",
        "results/samplesheet.csv",
    )
    expected = {"B": [10], "clone": [70], "mine": [10, 30, 50, 60]}
    assert found(sheet) == expected
    assert list(read_cohort(sheet, "SBS6").catalogue) == list(expected)
    with pytest.raises(InputError, match="listed for 'D'"):
        found(pd.DataFrame({"sample": ["D"], "path": [results / "joint.vcf"]}))


def test_every_sheet_of_a_workbook_is_read(tmp_path):
    with pd.ExcelWriter(tmp_path / "S2.xlsx") as book:
        pd.DataFrame({"Legend": ["Calls, a sheet each"]}).to_excel(book, sheet_name="About")
        for name, at in (("P1", 10), ("P2", 20)):
            pd.DataFrame({"chr": [1], "pos": at, "ref": "C", "alt": "T"}).to_excel(book, sheet_name=name, index=False)
        segments = pd.DataFrame({"chr": [1], "start": 1, "end": 900, "nMajor": 2, "nMinor": 1})
        for name in ("A", "B"):
            segments.to_excel(book, sheet_name=name, index=False)
    assert found(tmp_path / "S2.xlsx") == {"S2/P1": [10], "S2/P2": [20]}
    for read in (read_segments(tmp_path / "S2.xlsx"), read_cohort(tmp_path, "SBS6").segments):
        assert read.inputs == [str(tmp_path / "S2.xlsx")]
        assert read.ledger["counted"].to_dict() == {"S2/A": 1, "S2/B": 1}

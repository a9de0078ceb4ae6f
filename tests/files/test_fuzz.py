"""Damaged files give a result or an InputError: never a crash, a hang or an unbalanced ledger."""

import contextlib
import os
import random

import pytest

import sigkit
from sigkit.files import is_matrix
from sigkit.files.intervals import read_genes, read_regions, read_total_copies

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROUNDS = int(os.environ.get("SIGKIT_FUZZ_ROUNDS", "60"))
FASTA = ">chr1\nACGTACGTAC\nGGGTTTACAC\nACACTG\n>chr2\nTTNACGT\n"
INDEX = "chr1\t26\t6\t10\t11\nchr2\t7\t41\t7\t8\n"
VCF = (
    "##fileformat=VCFv4.2\n##normal_sample=N\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tN\tA\tB\n"
    "1\t2\t.\tCG\tTT,C\t.\tPASS\t.\tGT:DP\t0/0:1\t1/2:9\t0|1:3\n1\t18\t.\tC\tCAC\t.\t.\t.\tGT\t./.\t1\t0/1\n"
    "2\t5\t.\tC\tA\t.\tlow\t.\tGT\t0\t1\t1\n"
)
MAF = (
    "Tumor_Sample_Barcode,Chromosome,Start_Position,Reference_Allele,Tumor_Seq_Allele2,CONTEXT\n"
    'a,1,6,C,T,GTACGTA\n"b",1,13,-,G,\nb,1,1,AC,-,\nb,2,5,CG,AA,ACGT\n'
)
PIECES = [
    b"\t",
    b",",
    b"\n",
    b"\r",
    b'"',
    b" ",
    b"#",
    b"-",
    b".",
    b"0",
    b"9" * 12,
    b"\xff",
    b"\0",
    b">",
    b":",
    b"/",
    b"N",
]


def damage(text, rng):
    data = bytearray(text.encode())
    for _ in range(rng.choice([1, 1, 2, 4])):
        at, other = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        end = rng.choice([at, at, at + 1, at + 1, at + 5, at + 30, len(data)])
        data[at:end] = rng.choice([b"", rng.choice(PIECES), rng.choice(PIECES), data[other : other + 20]])
    return bytes(data)


def count(source, genome=None):
    mutations = sigkit.read_mutations(source, genome)
    ledger = mutations.ledger
    listed = ledger.drop(columns=["records", "counted", "not_carried", "no_genotype"]).sum()
    assert listed.to_dict() == mutations.dropped["reason"].value_counts()[listed.index].to_dict()
    assert ledger["records"].max() <= len(source.read_bytes().splitlines()) or ledger.empty
    assert mutations.catalogue("SBS6").to_numpy().sum() == mutations.table["SBS6"].count()
    assert (ledger["counted"] > 0).sum() == mutations.table["sample"].nunique()


def with_index(path, write):
    write(path.read_bytes(), "g.fa.fai")
    count(write(VCF, "calls.vcf"), write(FASTA, "g.fa"))


PARSERS = {
    "vcf": (VCF, lambda path, write: count(path, write(FASTA, "g.fa"))),
    "maf": (MAF, lambda path, write: count(path, write(FASTA, "g.fa"))),
    "maf contexts": (MAF, lambda path, write: count(path)),
    "mpf": ("a\t1\t2\tC\tT\na\t1\t3\tG\tA\n", lambda path, write: count(path)),
    "mfvf": ("a\t1\t2\t3\t1\nb\t6\t4\t4\t2\n", lambda path, write: count(path)),
    "mfvf index": ("a\t17\nb\t190\n", lambda path, write: count(path)),
    "fasta": (FASTA, lambda path, write: count(write(VCF, "calls.vcf"), path)),
    "fasta index": (INDEX, with_index),
    "bed": ("track x\n1\t0\t9\n2\t3\t5\n", lambda path, write: read_regions(path)),
    "gtf": (
        '1\ts\ttranscript\t2\t9\t.\t+\t.\tid "a";\n1\ts\tgene\t5\t19\t.\t-\t.\t.\n',
        lambda path, _: read_genes(path),
    ),
    "segments": ("sample,chrom,start,end,cn\na,1,1,9,3\na,1,10,20,1.5\n", lambda path, write: read_total_copies(path)),
    "matrix": (sigkit.example().iloc[:, :2].to_csv(), lambda path, write: sigkit.read_matrix(path)),
    "small matrix": ("x,C>A,C>G,C>T,T>A,T>C,T>G\na,1,2,3,4,5,6\n", lambda path, write: sigkit.read_matrix(path)),
    "sheet": ("sample;group\na;x\nb;y\n", lambda path, write: sigkit.read_sheet(path)),
}


@pytest.mark.parametrize("name", PARSERS)
def test_damaged_files(write, name):
    text, read = PARSERS[name]
    read(write(text), write)
    rng = random.Random(name)
    for _ in range(ROUNDS):
        data = damage(text, rng)
        path = write(data)
        try:
            is_matrix(path)  # which may raise nothing, not even an InputError
            with contextlib.suppress(sigkit.InputError):
                read(path, write)
        except Exception as error:
            error.add_note(f"The file: {data[:400]!r}")
            raise

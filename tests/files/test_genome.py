import gzip
import textwrap

import numpy as np
import pandas as pd
import pysam
import pytest

from sigkit import InputError
from sigkit.catalogue.small_variants.kernels import BASE_CODES, base_at
from sigkit.files.builds import contig_key
from sigkit.files.fasta import Genome
from sigkit.files.intervals import read_genes, read_regions, read_total_copies
from sigkit.files.tracks import read_track

RNG = np.random.default_rng(0)
CONTIGS = {name: "".join(RNG.choice(list("ACGTacgtN"), size)) for name, size in (("a", 300_000), ("b", 120), ("c", 7))}
FASTA = "".join(f">{name} a > b\n" + "\n".join(textwrap.wrap(bases, 60)) + "\n" for name, bases in CONTIGS.items())


def indexed(path):
    pysam.faidx(str(path))
    return path


def blocked(path):
    pysam.tabix_compress(str(path), f"{path}.gz")
    return path.with_name(f"{path.name}.gz")


FORMS = {
    "plain": lambda write: write(FASTA),
    "ragged": lambda write: write(FASTA.replace("AC", "A\n\nC")),
    "gzip": lambda write: write(gzip.compress(FASTA.encode(), 1)),
    "indexed": lambda write: indexed(write(FASTA.rstrip())),
    "windows": lambda write: write(FASTA.replace("\n", "\r\n")),
    "windows, indexed": lambda write: indexed(write(FASTA.replace("\n", "\r\n"))),
    "bgzip": lambda write: blocked(write(FASTA)),
    "bgzip, indexed": lambda write: indexed(blocked(write(FASTA.rstrip()))),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_bases_and_writes_nothing(write, tmp_path, form):
    genome = Genome(FORMS[form](write))
    before, starts = set(tmp_path.iterdir()), np.array([-5, 110, 64_180, 200_000, 299_990])
    found = dict(genome.contigs(lambda name: True, lambda name: (starts, starts + 40)))
    assert genome.lengths == {name: len(bases) for name, bases in CONTIGS.items()}
    for name, bases in CONTIGS.items():
        places = (starts[:, None] + np.arange(40)).ravel().tolist()
        expected = [BASE_CODES[ord(bases[at] if 0 <= at < len(bases) else "N")] for at in places]
        assert [base_at(found[name], at) for at in places] == expected
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize(
    "changed", [FASTA[:200_000], FASTA.replace(">a ", ">a  "), FASTA.replace("\n", "\r\n")], ids=len
)
def test_a_stale_index_is_refused(write, changed):
    path = indexed(write(FASTA))
    write(changed)
    with pytest.raises(InputError, match="does not match its index"):
        list(Genome(path).contigs(lambda name: True))


def test_bgzip_that_changed_under_its_index_is_refused(write):
    path = indexed(blocked(write(FASTA)))
    other = blocked(write(FASTA.replace(">a ", ">a" + " " * 99).lower(), "other.fa")).read_bytes()
    for changed in (path.read_bytes()[:60_000] + other[-28:], other):
        path.write_bytes(changed)
        with pytest.raises(InputError, match=r"truncated"):
            list(Genome(path).contigs(lambda name: True))


def test_contig_names_match():
    for names in (["1", "chr1", "Chr1", "NC_000001.11"], ["MT", "chrM", "M", "chrMT"], ["X", "chrx", "NC_000023.10"]):
        assert set(map(contig_key, names)) == {names[0]}


def spans(intervals):
    return list(intervals.to_frame().itertuples(index=False, name=None))


@pytest.mark.parametrize(
    "text",
    [
        "chr1\t10\t20\nchr1\t15\t30\nchr2\t0\t5\n",
        'browser position chr1:1-9\ntrack name="a 1 2"\n2 0 5 x\n1 10 30 y\n1 12 13 z\n',
        "Chromosome,Start,End\n1,10,30\n2,0,5",
        "@SQ\tSN:1\tLN:99\n1\t11\t30\t+\t.\n2\t1\t5\t+\t.\n",
        "1\t11\t30\t+\tbait\n2\t1\t5\t-\tbait\n",
        "@HD\tVN:1.0\n@SQ\tSN:1\tLN:99\n1\t11\t30\t+\t.\n2\t1\t5\t+\t.\n",
    ],
)
def test_regions(write, text):
    regions = read_regions(write(text))
    assert spans(regions) == [("1", 10, 30), ("2", 0, 5)]
    assert read_track(write(text), column=False).to_numpy().tolist() == [["1", 10, 30], ["2", 0, 5]]
    assert regions.contains("chr1", np.array([9, 10, 29, 30])).tolist() == [False, True, True, False]


@pytest.mark.parametrize(
    "text",
    [
        '#!build x\n1\ts\tgene\t1\t99\t.\t+\t.\tgene_id "a";\n1\ts\ttranscript\t11\t20\t.\t+\t.\tgene_id "a";\n'
        '1\ts\ttranscript\t16\t40\t.\t-\t.\tgene_id "b";\n',
        "##gff-version 3\n1\ts\tregion\t1\t99\t.\t+\t.\tID=r\n1\ts\tmRNA\t11\t20\t.\t+\t.\tID=a\n"
        "1\ts\tlnc_RNA\t16\t40\t.\t-\t.\tID=b\n##FASTA\n>1\nACGT\n",
        '1\ts\texon\t11\t12\t.\t+\t.\ttranscript_id "a";\n1\ts\texon\t19\t20\t.\t+\t.\ttranscript_id "a";\n'
        '1\ts\texon\t16\t40\t.\t-\t.\ttranscript_id "b";\n',
        "chr1\t10\t20\ta\t0\t+\nchr1\t15\t40\tb\t0\t-\n",
        "#chrom\tstart\tend\tname\tscore\tstrand\nchr1\t10\t20\ta\t0\t+\nchr1\t15\t40\tb\t0\t-\n",
        "#chrom\tstart\tend\nchr1\t10\t20\ta\t0\t+\nchr1\t15\t40\tb\t0\t-\n",
        "chr1\t10\t20\t7157\t0\t+\t0\t0\t0\t1\t10,\t0,\nchr1\t15\t40\t672\t0\t-\t0\t0\t0\t1\t25,\t0,\n",
        "1\ts\tgene\t11\t20\t.\t+\t.\tID=g1\n1\ts\tCDS\t12\t19\t.\t+\t0\tParent=g1\n1\ts\tgene\t13\t14\t.\t+\t.\tID=g2\n"
        "1\ts\ttRNA\t13\t14\t.\t+\t.\tID=t;Parent=g2\n1\ts\tgene\t1\t99\t.\t-\t.\tID=g3\n"
        "1\ts\tV_gene_segment\t16\t40\t.\t-\t.\tID=v;Parent=g3\n",
        "chrom,strand,start,end\n1,1,11,20\n1,-1,16,40\n",
        "#name\tchrom\tstrand\ttxStart\ttxEnd\na\tchr1\t+\t10\t20\nb\tchr1\t-\t15\t40\n",
    ],
)
def test_genes(write, text):
    genes = read_genes(write(text))
    assert (spans(genes.plus), spans(genes.minus)) == ([("1", 10, 20)], [("1", 15, 40)])


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (read_regions, "1\t5\t9\n1\t9\t5\n", "line 2: the end"),
        (read_regions, "1\t5\t9\n1\t9\n", "line 2: 2 columns"),
        (read_track, "1\t5\t9\nall of 2\t5\t9\n", "line 2: chrom is 'all of 2', not the name of a chromosome"),
        (read_regions, "1\t5\tx\n1\t9\t15\n", "line 1"),
        (read_genes, "chrom,start,end,strand\n1,1,5,up\n", r"line 2: strand is 'up', not \+ or -"),
        (read_genes, "1\t5\t9\n", "not a GTF"),
        (read_total_copies, "sample,chrom,start,end,cn\na,1,1,5,-1\n", "line 2: cn is '-1'"),
        (read_total_copies, "sample,chrom,start,end,cn\na,1,1,9,1\na,1,5,12,3\n", "line 3: this segment overlaps"),
        (Genome, "ACGT\n", "not a FASTA"),
    ],
)
def test_faults(write, reader, text, message):
    with pytest.raises(InputError, match=message):
        reader(write(text))


def test_frames_are_read_like_files():
    assert spans(read_regions(pd.DataFrame({"chrom": [1], "start": [3], "end": [8]}))) == [("1", 3, 8)]


@pytest.mark.parametrize("further", ["", "\t7"])
def test_a_track_of_plus_and_minus_keeps_both_and_counts_from_zero(write, further):
    rows = [f"chr1\t{1000 * n}\t{1000 * (n + 1)}\t{sign}{further}\n" for n, sign in enumerate("+-+")]
    track = read_track(write("".join(rows), "forks.bed"))
    assert track["value"].tolist() == ["+", "-", "+"]
    assert track["start"].tolist() == [0, 1000, 2000]


def test_regions_may_lie_on_a_contig_with_brackets(write):
    assert len(read_regions(write("chr1\t0\t10\nscaffold(2)\t0\t10\n", "odd.bed")).to_frame()) == 2

"""Agreement with SigProfilerMatrixGenerator 1.4.0, on its stored output."""

import pandas as pd
import pytest

import sigkit
from sigkit.channels import reverse_complement

pytestmark = pytest.mark.filterwarnings("ignore:.*contigs that the genome lacks")


def labels(path):
    return pd.read_csv(path, sep="\t", dtype={"chrom": str})


def as_set(table, *columns):
    return set(zip(*(table[column].tolist() for column in columns), strict=True))


@pytest.fixture(scope="module")
def oracle(shared):
    folder = shared / "data/oracle"
    return folder, sigkit.read_mutations(folder / "vcf", folder / "genome.fa", folder / "genes.gtf")


@pytest.fixture(scope="module")
def chr20(shared):
    folder = shared / "data/chr20"
    return folder, lambda source: sigkit.read_mutations(
        source, folder / "GRCh37_chr20.fa.gz", folder / "transcripts_chr20.tsv"
    )


@pytest.mark.parametrize("kind", ["DBS78", "ID83"])
def test_oracle_cells_are_equal(oracle, kind):
    folder, mutations = oracle
    pd.testing.assert_frame_equal(mutations.catalogue(kind), sigkit.read_matrix(folder / f"expected/{kind}.tsv"))


def test_oracle_substitutions_differ_only_by_triplets_and_nearby_n(oracle):
    folder, mutations = oracle
    triplets = set()
    for path in (folder / "vcf").iterdir():
        records = [line.split("\t") for line in path.read_text().splitlines() if "KIND=mnv3" in line]
        triplets |= {(path.stem, record[0], int(record[1]) + step) for record in records for step in range(3)}
    table = mutations.table
    in_triplet = pd.MultiIndex.from_frame(table[["sample", "chrom", "pos"]]).isin(triplets)
    as_the_peer = sigkit.Mutations(**vars(mutations) | {"table": table[~in_triplet & table["SBS1536"].notna()]})
    expected = {
        kind: sigkit.read_matrix(folder / f"expected/{kind}.tsv") for kind in ("SBS6", "SBS96", "SBS384", "SBS1536")
    }
    for kind, matrix in expected.items():
        pd.testing.assert_frame_equal(as_the_peer.catalogue(kind), matrix)
    pd.testing.assert_frame_equal(as_the_peer.catalogue("SBS192"), expected["SBS384"][:192])
    shared_out = as_the_peer.catalogue("SBS288", flanks=1)
    pd.testing.assert_frame_equal(shared_out, sigkit.read_matrix(folder / "expected/SBS288.tsv"))
    assert (mutations.catalogue() - expected["SBS96"]).to_numpy().sum() == 257


def test_tcga_labels(chr20):
    folder, read = chr20
    mutations = read(folder / "tcga_chr20.maf.gz")
    snvs = mutations.table.dropna(subset="SBS6").astype(object)
    snvs["SBS6144"] = snvs["strand"] + ":" + snvs["SBS1536"]
    columns = ("sample", "pos", "ref", "alt", "SBS96", "SBS6144")
    assert as_set(snvs, *columns) == as_set(labels(folder / "tcga_chr20.snv_labels.tsv.gz"), *columns)

    doublets = labels(folder / "tcga_chr20.dbs_labels.tsv")
    assert as_set(snvs.dropna(subset="DBS78"), "sample", "pos", "DBS78") == as_set(doublets, "sample", "pos", "DBS78")

    indels, expected = mutations.table.dropna(subset="ID83"), labels(folder / "tcga_chr20.indel_labels.tsv")
    ours, theirs = (t.sort_values(["sample", "pos"])[["sample", "ID83", "strand"]] for t in (indels, expected))
    assert ours.to_numpy().tolist() == theirs.to_numpy().tolist()
    as_vcf = read(expected[["sample", "chrom", "pos", "ref", "alt"]]).table
    assert as_set(as_vcf, *columns[:4], "ID83") == as_set(indels, *columns[:4], "ID83")
    assert mutations.provenance.items() >= {"build": "GRCh37", "territory": "exome"}.items()


def test_breast_labels(chr20, shared):
    folder, read = chr20
    mutations = read(shared / "data/variants/breast21_hg19.mpf.txt.gz")
    for kind in ("SBS96", "SBS288", "DBS78"):
        expected = sigkit.read_matrix(folder / f"breast21_chr20.expected.{kind}.tsv")
        pd.testing.assert_frame_equal(mutations.catalogue(kind), expected)
    table = mutations.table.astype(object).assign(SBS6144=lambda t: t["strand"] + ":" + t["SBS1536"])
    columns = ("sample", "pos", "SBS6144")
    assert as_set(table, *columns) == as_set(labels(folder / "breast21_chr20.snv_labels.tsv"), *columns)
    assert mutations.ledger["unknown_contig"].sum() == 183_916 - 4_158
    assert mutations.provenance["territory"] == "genome"


def test_variants_stored_with_their_flanks(shared, contig_of):
    indels = labels(shared / "data/labelled/indels_with_flanks.tsv")
    pieces = indels["left_flank"] + indels["ref"] + indels["right_flank"] + "N"
    positions = pieces.str.len().cumsum() - pieces.str.len() + indels["left_flank"].str.len() + 1
    found = contig_of("".join(pieces)).read(zip(positions, indels["ref"], indels["alt"], strict=True))
    assert found.table["ID83"].tolist() == indels["ID83_sigprofiler"].tolist()

    snvs = labels(shared / "data/labelled/snvs_with_flanks.tsv")
    found = contig_of("".join(snvs["context21"])).read(zip(21 * snvs.index + 11, snvs["ref"], snvs["alt"], strict=True))
    for label, context, alt in zip(found.table["SBS24576"], snvs["context21"], snvs["alt"], strict=True):
        bases, alt = (context, alt) if context[10] in "CT" else map(reverse_complement, (context, alt))
        assert label == f"{bases[7:10]}[{bases[10]}>{alt}]{bases[11:14]}"


def test_real_calls_from_another_build_are_refused(chr20, shared):
    with pytest.raises(sigkit.InputError, match=r"another build than .*GRCh37.*'DheML6d1'.*its file says GRCh38"):
        chr20[1](shared / "data/variants/cgppindel_GRCh38.vcf.gz")


def test_counted_and_bundled_opportunities(chr20, shared):
    table = pd.read_csv(shared / "data/opportunities/trinucleotide_by_strand.tsv", sep="\t", index_col=0)
    counted = sigkit.opportunities(chr20[0] / "GRCh37_chr20.fa.gz", "SBS384", genes=chr20[0] / "transcripts_chr20.tsv")
    assert counted.sum() == 3 * 59_505_508
    for label, sites in counted.items():
        assert sites == pytest.approx(table.at[label[:3] + label[4] + label[8], "GRCh37_chr20_genome"], rel=0.002)
    assert sigkit.opportunities("hg38", "SBS384", exome=True)["B:A[C>T]A"] == table.at["B:ACA", "GRCh38_exome"]

import numpy as np
import pandas as pd
import pytest

import sigkit
from sigkit import plots


@pytest.fixture(scope="module")
def tumour(tmp_path_factory):
    """C>T falls evenly on two contigs, and T>A on the second alone."""
    folder, rng = tmp_path_factory.mktemp("local"), np.random.default_rng(0)
    contigs = {name: rng.choice(list("ACGT"), 40_000) for name in ("chr1", "chr2")}
    (folder / "genome.fa").write_text("".join(f">{name}\n{''.join(bases)}\n" for name, bases in contigs.items()))
    rows = [
        ("P1", name, 3 * place + 3, ref, alt)
        for name, ref, alt in (("chr1", "C", "T"), ("chr2", "C", "T"), ("chr2", "T", "A"))
        for place in rng.choice(np.flatnonzero(contigs[name][2:-2:3] == ref), 800, replace=False)
    ]
    pd.DataFrame(rows, columns=["sample", "chrom", "pos", "ref", "alt"]).to_csv(folder / "calls.csv", index=False)
    mutations = sigkit.read_mutations(folder / "calls.csv", genome=folder / "genome.fa")
    catalogue = mutations.catalogue()
    signatures = pd.DataFrame({c: catalogue.index.str.contains(c) + 1e-3 for c in ("C>T", "T>A")}, catalogue.index)
    return sigkit.bin_genome(mutations, 10_000), sigkit.refit(catalogue, signatures, "emu")


def test_finds_where_a_signature_acts(tumour):
    bins, fit = tumour
    table = sigkit.local_exposures(bins, fit, "P1")
    enrichment = table.groupby(["signature", "chrom"])["enrichment"].mean()
    assert enrichment.tolist() == pytest.approx([1, 1, 0, 2], abs=0.03)
    np.testing.assert_allclose(table.groupby(["chrom", "start"])["mutations"].sum(), bins.catalogue("P1").sum())
    assert b">T&gt;A<" in plots.image(plots.local_exposures(table), "svg")


def test_copy_number_scales_the_rate_and_a_deletion_loses_no_mutation(tumour):
    bins, fit = tumour
    segments = pd.DataFrame({"sample": "P1", "chrom": ["chr1", "chr2"], "start": 1, "end": [40_000, 10_000]})
    table = sigkit.local_exposures(bins, fit, "P1", copy_number=segments.assign(copy_number=[4, 0]))
    rates = table[table["signature"] == "C>T"].groupby("chrom")["enrichment"].mean()
    assert rates["chr2"] / rates["chr1"] == pytest.approx(2, rel=0.08)
    assert table["mutations"].sum() == pytest.approx(2400) and table["enrichment"].isna().sum() == 2


def test_what_a_bin_cannot_tell_apart_is_shared_as_in_the_whole_tumour(tumour):
    bins, fit = tumour
    twins = fit.signatures.assign(twin=fit.signatures["C>T"])
    exposures = pd.DataFrame({"P1": [1440, 800, 160]}, twins.columns)
    table = sigkit.local_exposures(bins, sigkit.Fit("made", fit.catalogue, twins, exposures), "P1")
    totals = table.groupby("signature")["mutations"].sum()
    assert totals["C>T"] / totals["twin"] == pytest.approx(9, rel=0.1)


def test_an_unknown_sample_is_refused(tumour):
    with pytest.raises(sigkit.InputError, match="no sample 'other'"):
        sigkit.local_exposures(*tumour, "other")

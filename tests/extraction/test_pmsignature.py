from functools import reduce

import numpy as np
import pandas as pd
import pytest

import sigkit
from sigkit import channels
from sigkit.extraction.parts.features import background_of, features_of
from sigkit.reference.contexts import bundled_contexts, channel_counts
from sigkit.solvers.features import Mixture


def planted(flanks, mutations=4000):
    """Labels run by strand, substitution, 5' bases and 3' bases, as does the outer product."""
    rng, index = np.random.default_rng(0), pd.Index(channels.substitution_labels(flanks, "TU"))
    factors = [[rng.dirichlet(np.full(size, 0.7)) for size in (2, 6, *[4] * 2 * flanks)] for _ in range(2)]
    signatures = pd.DataFrame(np.array([reduce(np.kron, own) for own in factors]).T, index)
    counts = rng.poisson(signatures.to_numpy() @ rng.dirichlet([0.5, 0.5], 12).T * mutations)
    return pd.DataFrame(counts, index), signatures, factors


def test_recovers_three_flanking_bases_and_strand_from_the_channels_that_occur():
    catalogue, signatures, factors = planted(3)
    occurring = catalogue[catalogue.any(axis=1)].sample(frac=1, random_state=0)
    fit = sigkit.extract(occurring, "pmsignature", 2, restarts=3)
    best = sigkit.match(signatures.loc[occurring.index], fit.signatures)["best"]
    found = fit.diagnostics["features"].groupby(["signature", "feature"])["probability"]
    for name, own in zip(best, factors, strict=True):
        for feature, truth in zip(
            ["strand", "substitution", "5'3", "5'2", "5'1", "3'1", "3'2", "3'3"], own, strict=True
        ):
            np.testing.assert_allclose(found.get_group((name, feature)), truth, atol=0.02)


def test_an_em_step_matches_the_formulas_and_acceleration_never_descends():
    rng = np.random.default_rng(0)
    counts, codes = rng.poisson(2, (6, 4)) * 1.0, np.array([(a, b) for a in (0, 1) for b in (2, 3, 4)])
    background = rng.dirichlet(np.ones(6))[:, None]
    mixture = Mixture.of(counts, codes, np.array([0, 2, 5]), background)
    start = mixture.random_start(3, rng)
    joint = np.column_stack([background, start[codes, 1:].prod(axis=1)])[:, None, :] * start[5:]
    allocated = counts[:, :, None] * joint / joint.sum(axis=2, keepdims=True)
    updated, likelihood = mixture.step(start)
    assert likelihood == pytest.approx((counts * np.log(joint.sum(axis=2))).sum())
    np.testing.assert_allclose(updated[5:], allocated.sum(axis=0) / counts.sum(axis=0)[:, None])
    np.testing.assert_allclose(updated[0, 1:], allocated[:3, :, 1:].sum(axis=(0, 1)) / allocated.sum(axis=(0, 1))[1:])
    climb = [mixture.maximise(start, 0, iterations).log_likelihood for iterations in range(3, 60, 3)]
    assert np.diff([likelihood, *climb]).min() > -1e-9


def test_bootstrap_errors_are_binomial_for_one_signature():
    catalogue = planted(1)[0]
    fit = sigkit.extract(catalogue, "pmsignature", 1, bootstrap=300)
    table = fit.diagnostics["features"]
    expected = np.sqrt(table["probability"] * (1 - table["probability"]) / catalogue.sum(axis=None))
    np.testing.assert_allclose(table["error"], expected, rtol=0.15)
    np.testing.assert_allclose(sigkit.signature_features(fit.signatures)["probability"], table["probability"])


@pytest.mark.parametrize("kind", ["SBS6", "SBS96", "SBS192", "SBS384", "SBS1536"])
def test_background_is_proportional_to_the_sites(kind):
    sites = channel_counts(bundled_contexts("GRCh38", exome=True), kind)
    np.testing.assert_allclose(background_of(features_of(sites.index), "GRCh38", True), sites / sites.sum(), rtol=1e-3)


def test_background_extends_to_longer_contexts_and_takes_its_share():
    catalogue, signatures, _ = planted(3)
    background = background_of(features_of(catalogue.index), "GRCh37", False)
    assert background.sum() == pytest.approx(1, abs=1e-3)
    counts = np.random.default_rng(0).poisson(20_000 * (0.3 * background + 0.7 * signatures[0]))
    fit = sigkit.extract(pd.Series(counts, catalogue.index), "pmsignature", 2, background="genome", restarts=2)
    assert fit.shares.loc["background"].item() == pytest.approx(0.3, abs=0.015)


def test_other_alphabets_get_the_full_model():
    catalogue = sigkit.example().reset_index(drop=True)
    assert sigkit.extract(catalogue, "pmsignature", 2).diagnostics["model"] == "full"
    with pytest.raises(sigkit.InputError, match="substitution channels"):
        sigkit.extract(catalogue, "pmsignature", 2, model="independent")


def test_finds_aristolochic_acid_on_the_transcribed_strand(shared):
    catalogue = sigkit.read_mutations(shared / "data/variants/hoang.mfvf_independent.txt.gz").catalogue(
        "SBS192", flanks=2
    )
    table = sigkit.extract(catalogue, "pmsignature", 3, background="exome").diagnostics["features"]
    largest = table[table["signature"] == "denovo-A"].set_index(["feature", "value"])["probability"]
    assert largest["substitution", "T>A"] > 0.85 and largest["strand", "T"] > 0.65

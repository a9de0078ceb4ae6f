import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sigkit
from sigkit import progress
from sigkit.extraction import joint
from sigkit.solvers.model import constants
from sigkit.solvers.similarity import cosine_matrix

NAMES = ["SBS1", "SBS2", "SBS4", "SBS5", "SBS17b"]


def planted(names=NAMES, samples=60, mutations=3000, size=30, seed=0, kind="SBS96"):
    rng = np.random.default_rng(seed)
    signatures = sigkit.cosmic(kind=kind)[names]
    shape = len(names), samples
    exposures = rng.lognormal(0, 0.8, shape) * (rng.random(shape) < (0.6 if len(names) > 1 else 1)) * mutations / 3
    parts = signatures.to_numpy()[:, :, None] * exposures
    counts = rng.poisson((parts * rng.gamma(size, 1 / size, parts.shape)).sum(axis=1))
    return pd.DataFrame(counts, signatures.index), signatures, exposures


def cosines(fit, truth):
    return cosine_matrix(fit.signatures.loc[truth.index].to_numpy(), truth.to_numpy())


def assert_explains(fit, cosine):
    """The typical sample is rebuilt this closely, and no diagnostic is missing or infinite."""
    assert fit.quality["cosine"].median() > cosine
    for table in fit.diagnostics.values():
        if isinstance(table, pd.DataFrame):
            assert np.isfinite(table.to_numpy(float)).all()


@pytest.fixture(scope="module")
def cohort():
    catalogue, signatures, exposures = planted()
    return sigkit.extract(catalogue), signatures, exposures


def test_recovers_the_signatures_their_number_and_who_carries_them(cohort):
    fit, truth, exposures = cohort
    assert_explains(fit, 0.98)
    assert fit.signatures.shape[1] == len(NAMES)
    assert cosines(fit, truth).max(axis=0).min() > 0.97
    found = fit.exposures.to_numpy()[cosines(fit, truth).argmax(axis=0)]
    assert np.mean((found > 0) == (exposures > 0)) > 0.95
    assert np.abs(found - exposures).sum() < 0.15 * exposures.sum()


def test_diagnostics_describe_the_planted_cohort(cohort):
    fit, truth, exposures = cohort
    order, notes = cosines(fit, truth).argmax(axis=0), fit.diagnostics
    lower, upper = (notes[key].loc[truth.index].to_numpy()[:, order] for key in ("signature_lower", "signature_upper"))
    assert np.mean((lower <= truth) & (truth <= upper)) > 0.88
    assert np.mean(upper - lower) < 0.005
    assert notes["signatures"]["stability"].min() > 0.95
    assert np.abs(notes["signatures"]["support"].to_numpy()[order] - (exposures > 0).sum(axis=1)).max() <= 5
    assert notes["rank_evidence"]["evidence"].idxmax() == 5
    assert notes["runner_up_rank"] == 6
    assert notes["runner_up_margin"] > 0
    assert 0.02 < notes["dispersion"]["dispersion"] < 0.045


@pytest.mark.parametrize("name", ["SBS1", "SBS5"])
@pytest.mark.parametrize("size", [10, 1e6])
@pytest.mark.parametrize(("samples", "mutations"), [(1, 1000), (5, 300), (30, 30), (100, 100_000)])
def test_one_signature_gives_rank_one(name, size, samples, mutations):
    catalogue, truth, _ = planted([name], samples, mutations, size)
    similarity = cosines(sigkit.extract(catalogue), truth)
    assert similarity.shape == (1, 1)
    assert similarity.min() > 0.85


def test_hypermutated_samples_do_not_hide_the_others():
    catalogue, truth, _ = planted()
    catalogue["pole"] = planted(["SBS10a"], 1, 5_000_000)[0][0]
    fit = sigkit.extract(catalogue)
    assert fit.signatures.shape[1] == 6
    assert cosines(fit, truth.join(sigkit.cosmic()["SBS10a"])).max(axis=0).min() > 0.97


def test_a_seed_gives_one_result_on_any_number_of_workers():
    catalogue = planted(samples=20)[0]
    one, two = (sigkit.extract(catalogue, seed=3, workers=workers) for workers in (1, 2))
    pd.testing.assert_frame_equal(one.exposures, two.exposures, check_exact=True)
    pd.testing.assert_frame_equal(one.diagnostics["signature_upper"], two.diagnostics["signature_upper"])


@pytest.mark.parametrize(("rank", "recovered"), [(1, 0), (3, 2), (8, 5)])
def test_a_given_rank_is_kept_and_spent_on_true_signatures(rank, recovered):
    catalogue, truth, _ = planted(samples=20)
    fit = sigkit.extract(catalogue, rank=rank)
    assert fit.signatures.shape[1] == rank
    assert (cosines(fit, truth).max(axis=0) > 0.9).sum() == recovered


def test_a_given_rank_is_kept_when_the_data_cannot_fill_it():
    fit = sigkit.extract(pd.DataFrame({"only": [4, 4, 4, 4]}, list("abcd")), rank=3)
    np.testing.assert_allclose(fit.reconstruction, 4, rtol=0.05)
    assert fit.signatures.shape[1] == 3


@pytest.mark.parametrize("held", [3, 5])
def test_fixed_signatures_are_held_while_the_rest_are_found(held):
    catalogue, truth, _ = planted()
    fit = sigkit.extract(catalogue, fixed=truth.iloc[:, :held])
    assert list(fit.signatures.columns[:held]) == NAMES[:held]
    assert np.allclose(fit.signatures.loc[truth.index].iloc[:, :held], truth.iloc[:, :held], atol=1e-7)
    assert fit.signatures.shape[1] == 5
    assert cosines(fit, truth).max(axis=0).min() > 0.97


def test_a_new_signature_holds_none_of_a_fixed_background():
    background, agent, rng = sigkit.cosmic()[["SBS5"]], sigkit.cosmic()[["SBS35"]], np.random.default_rng(0)
    catalogue = (background.join(agent) @ np.array([[5000] * 6, [0, 0, 0, 1500, 1500, 1500]])).apply(rng.poisson)
    assert cosines(sigkit.extract(catalogue, rank=2, fixed=background), agent)[1, 0] > 0.9


def test_opportunities_keep_one_process_from_looking_like_two():
    truth, rng = sigkit.cosmic()[["SBS5"]], np.random.default_rng(0)
    tilt = np.linspace(0.1, 1.9, 96)
    sites = pd.DataFrame(np.repeat([tilt, 2 - tilt], 15, axis=0).T, truth.index)
    catalogue = pd.DataFrame(rng.poisson(5000 * truth.to_numpy() * sites), truth.index)
    assert sigkit.extract(catalogue).signatures.shape[1] == 2
    fit = sigkit.extract(catalogue, opportunities=sites)
    assert cosines(fit, truth).shape == (1, 1)
    assert cosines(fit, truth).min() > 0.995
    assert fit.quality["cosine"].min() > 0.98


@pytest.mark.parametrize(("kind", "names"), [("ID83", ["ID1", "ID3", "ID6"]), ("DBS78", ["DBS1", "DBS2", "DBS4"])])
def test_other_kinds_and_fractional_counts(kind, names):
    catalogue, truth, _ = planted(names, mutations=500, kind=kind)
    similarity = cosines(sigkit.extract(catalogue * 0.77), truth)
    assert similarity.shape == (3, 3)
    assert similarity.max(axis=0).min() > 0.98


@given(
    st.integers(2, 12),
    st.integers(1, 8),
    st.sampled_from([1, 2.5, 1e3, 1e10]),
    st.integers(0, 1000),
    st.booleans(),
)
def test_any_small_table_is_explained_no_worse_than_by_one_average_spectrum(
    channels, samples, scale, seed, with_opportunities
):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(rng.lognormal(0, 2, (channels, samples))) * scale
    counts[0, 0] += scale
    catalogue = pd.DataFrame(counts, [f"c{k}" for k in range(channels)])
    sites = (catalogue > 0) * rng.lognormal(0, 2, counts.shape) + np.eye(channels, 1) if with_opportunities else None
    fit = sigkit.extract(catalogue, opportunities=sites, searches=2)
    shares = (catalogue / catalogue.sum()).dropna(axis=1)
    averages = pd.DataFrame({"of samples": shares.mean(axis=1), "of mutations": catalogue.sum(axis=1)})
    assert_explains(fit, 0 if with_opportunities else sigkit.similarity(shares, averages).median().min() - 0.1)


def test_progress_moves_during_a_search_and_can_stop_it():
    steps = []

    def cancel(label, done, total):
        steps.append(done)
        if done == 3:
            raise progress.Cancelled

    with progress.listen(cancel), pytest.raises(progress.Cancelled):
        sigkit.extract(planted(samples=10)[0], searches=1)
    assert steps == [0, 1, 2, 3]


def test_a_rare_signature_is_freed_of_the_background(monkeypatch):
    catalogue = planted(["SBS5", "SBS1"], 120, seed=1)[0]
    rare, rng = sigkit.cosmic()[["SBS35"]], np.random.default_rng(0)
    for sample in catalogue.sum().nlargest(4).index:
        catalogue[sample] += rng.multinomial(catalogue[sample].sum(), rare["SBS35"])
    pulled = cosines(sigkit.extract(catalogue, searches=1), rare).max()
    monkeypatch.setattr(constants, "SPARSITY", 0.0)
    assert pulled > cosines(sigkit.extract(catalogue, searches=1), rare).max() + 0.005


@pytest.mark.parametrize("hidden", [[], ["SBS17b"]])
def test_with_a_reference_only_what_it_lacks_is_new(hidden):
    catalogue, truth, exposures = planted(samples=40, size=1e6)
    reference = sigkit.cosmic().drop(columns=hidden)
    fit = sigkit.extract(catalogue, reference=reference)
    assert list(fit.signatures.columns) == [*reference.columns, *["denovo-A"] * len(hidden)]
    found = fit.exposures.rename({"denovo-A": "SBS17b"}).loc[NAMES]
    assert np.abs(found.to_numpy() - exposures).sum() < 0.06 * exposures.sum()
    assert cosines(fit, truth).max(axis=0).min() > 0.99
    assert "present" in set(fit.table["verdict"])


def test_a_constant_companion_is_left_to_its_known_signature():
    catalogue, rng, cosmic = planted(["SBS1", "SBS5"], 40)[0], np.random.default_rng(0), sigkit.cosmic()
    catalogue += rng.poisson((cosmic[["SBS2", "SBS13"]] @ rng.uniform(0.4, 0.6, (2, 40))) * rng.lognormal(6, 1, 40))
    fit = sigkit.extract(catalogue, reference=cosmic.drop(columns="SBS13"))
    assert sigkit.similarity(fit.signatures[["denovo-A"]], cosmic[["SBS13"]]).iloc[0, 0] > 0.95


def test_a_new_signature_is_found_among_many_samples_with_a_handful_of_mutations(monkeypatch):
    monkeypatch.setattr(joint, "_ALWAYS_SEARCHED", 5)
    catalogue = pd.concat([planted(samples=60, mutations=3)[0], planted(samples=20)[0]], axis=1, ignore_index=True)
    searched = []
    search = joint.searched
    monkeypatch.setattr(joint, "searched", lambda problem, models: searched.extend(models) or search(problem, models))
    fit = sigkit.extract(catalogue, reference=sigkit.cosmic()[NAMES[:-1]])
    assert len(searched[0].shares) == (catalogue.sum() >= 10).sum() < 30
    assert sigkit.match(fit.signatures.filter(like="denovo"))["match"].tolist() == ["SBS17b"]


def test_a_reference_takes_no_rank():
    with pytest.raises(sigkit.InputError, match="reference= needs"):
        sigkit.extract(sigkit.example(), rank=3, reference=sigkit.cosmic())


@pytest.mark.parametrize("option", [{"searches": 0}, {"distinct": 2}, {"tolerance": -1}])
def test_bad_options_are_named(option):
    with pytest.raises(sigkit.InputError, match=next(iter(option))):
        sigkit.extract(sigkit.example(), **option)


def test_real_pentanucleotide_catalogue_holds_apobec(shared):
    fit = sigkit.extract(sigkit.read_matrix(shared / "data/catalogues/breast21_wgs.SBS1536.tsv"))
    assert_explains(fit, 0.8)
    assert any("SBS2 " in text and "SBS13 " in text for text in sigkit.decompose(fit.signatures)["decomposition"])

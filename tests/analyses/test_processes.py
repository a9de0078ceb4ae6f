import numpy as np
import pandas as pd
import pytest

import sigkit
from sigkit.analyses.processes import PROCESSES, evidence
from sigkit.analyses.processes.clues import Clue
from sigkit.analyses.processes.shares import _mean_shares, fit_shares
from sigkit.reference.formalin import formalin_signatures
from sigkit.reference.selection import territory_of

QUIET = {"SBS1": 0.1, "SBS5": 0.6, "SBS40a": 0.3}
QUIET_INDELS = {"ID1": 0.4, "ID2": 0.1, "ID5": 0.5}
PLANTED = {
    "HRD": {"SBS3": 1},
    "MMRd": {"SBS15": 0.5, "SBS44": 0.5},
    "POLE": {"SBS10a": 0.5, "SBS10b": 0.5},
    "APOBEC": {"SBS2": 0.5, "SBS13": 0.5},
    "UV": {"SBS7a": 0.7, "SBS7b": 0.3},
    "tobacco": {"SBS4": 1},
    "platinum": {"SBS31": 0.5, "SBS35": 0.5},
    "temozolomide": {"SBS11": 1},
    "aristolochic acid": {"SBS22a": 1},
    "formalin": {"FFPE-unrepaired": 1},
}


def drawn(mixture, mutations, kind="SBS96", samples=("T",), seed=0):
    reference = sigkit.cosmic(kind=kind)
    if kind == "SBS96":
        reference = reference.join(formalin_signatures(reference))
    spectrum = reference[list(mixture)] @ pd.Series(mixture)
    counts = np.random.default_rng(seed).multinomial(mutations, spectrum / spectrum.sum(), len(samples))
    catalogue = pd.DataFrame(counts.T, reference.index, list(samples))
    catalogue.attrs["territory"] = "genome"
    return catalogue


def rows(source, process, **options):
    return sigkit.processes(source, **options).query("process == @process").set_index("sample")


def present(source):
    return sigkit.processes(source).query("verdict == 'present'")["process"].tolist()


@pytest.mark.parametrize("process", PROCESSES)
def test_a_planted_process_is_the_only_one_present_and_its_interval_holds_its_share(process):
    table = sigkit.processes(drawn(QUIET, 4000) + drawn(PLANTED[process], 4000)).set_index("process")
    assert table.index[table["verdict"] == "present"].tolist() == [process]
    assert 0.15 < table.loc[process, "lower"] < 0.5 < table.loc[process, "upper"] < 0.85


def test_a_quiet_genome_is_cleared_of_everything():
    table = sigkit.processes([drawn(QUIET, 5000), drawn(QUIET_INDELS, 400, "ID83")])
    assert list(table) == ["sample", "process", "probability", "verdict", "share", "lower", "upper", "evidence"]
    assert set(table["verdict"]) == {"absent"}
    assert not table["lower"].any()


@pytest.mark.parametrize("mutations", [0, 1, 5, 12])
def test_few_mutations_tell_nothing(mutations):
    table = sigkit.processes(drawn(QUIET, mutations, samples=list("ABCDEF")))
    assert set(table["verdict"]) == {"cannot tell"}


def test_four_mutations_prove_nothing_even_among_carriers():
    cohort = drawn(PLANTED["POLE"], 500, samples=range(20))
    cohort[0] = 4 * (cohort.index == "T[C>A]T")
    assert rows(cohort, "POLE")["verdict"].iloc[:2].tolist() == ["cannot tell", "present"]


def test_indels_settle_what_substitutions_cannot():
    doubtful = drawn(QUIET | {"SBS3": 0.15}, 5000)
    scarred = drawn(QUIET_INDELS | {"ID6": 1}, 400, "ID83")
    sources = [doubtful, [doubtful, scarred], [doubtful, drawn(QUIET_INDELS, 400, "ID83")], scarred]
    assert [rows(source, "HRD").loc["T", "verdict"] for source in sources] == [
        "cannot tell",
        "present",
        "absent",
        "present",
    ]
    homologous = scarred.loc[[f"5:Del:M:{bases}" for bases in (2, 3, 4, 5)], "T"].sum() / 400
    words = rows([doubtful, scarred], "HRD").loc["T", "evidence"]
    assert words.startswith(f"{homologous:.0%} of 400 indels are long deletions with microhomology (for); ")


def test_slippage_and_doublets_are_weighed():
    quiet = drawn(QUIET, 300)
    for process, signature, kind in [("MMRd", "ID2", "ID83"), ("UV", "DBS1", "DBS78"), ("platinum", "DBS5", "DBS78")]:
        alone = rows(quiet, process).loc["T", "probability"]
        assert rows([quiet, drawn({signature: 1}, 100, kind)], process).loc["T", "probability"] > 10 * alone


def test_a_kind_that_is_empty_or_lacks_the_sample_counts_neither_way():
    substitutions = drawn(QUIET | {"SBS3": 1}, 5000, samples=["A", "B"])
    indels = drawn(QUIET_INDELS, 400, "ID83", samples=["A", "B"])
    alone = sigkit.processes(substitutions)
    pd.testing.assert_frame_equal(sigkit.processes([substitutions, indels * 0]), alone)
    for partial in (indels[["A"]], indels.assign(B=0)):
        table = rows([substitutions, partial], "HRD")
        assert table.loc["B", "verdict"] == "present"
        assert "indels" not in table.loc["B", "evidence"]


@pytest.mark.parametrize("process", ["MMRd", "POLE", "UV", "temozolomide", "formalin"])
def test_a_hypermutator_gets_no_other_verdict(process):
    assert present(drawn(QUIET, 5000) + drawn(PLANTED[process], 1_000_000)) == [process]


@pytest.mark.parametrize("protocol", ["FFPE-unrepaired", "FFPE-repaired"])
def test_formalin_is_named_and_does_not_clear_what_it_dilutes(protocol):
    fixed = drawn(QUIET | {"SBS3": 0.7}, 1000) + drawn({protocol: 1}, 15_000)
    assert present(fixed) == ["formalin"]
    assert rows(fixed, "HRD").loc["T", "verdict"] == "cannot tell"


def test_declaring_ffpe_raises_formalin_alone_and_decides_nothing():
    plain, declared = (sigkit.processes(drawn(QUIET, 60), ffpe=ffpe).set_index("process") for ffpe in (False, True))
    assert plain.index[declared["probability"] > plain["probability"]].tolist() == ["formalin"]
    assert declared.loc["formalin", "verdict"] != "present"


@pytest.mark.parametrize("exome", [False, True])
def test_formalin_does_not_hide_a_bare_catalogues_territory(exome):
    reference = sigkit.cosmic(exome=exome)
    tumour = reference[list(QUIET)] @ pd.Series(QUIET)
    for protocol, damage in formalin_signatures(reference).items():
        bare = (1000 * tumour + 4000 * damage).round().to_frame(protocol)
        assert territory_of(bare) == ("exome" if exome else "genome")


def test_a_cohort_moves_probabilities_but_decides_nothing():
    cohort = drawn(QUIET | {"SBS4": 2}, 500, samples=range(40))
    cohort[0] = drawn(QUIET, 3)["T"]
    among, alone = rows(cohort, "tobacco").iloc[0], rows(cohort[[0]], "tobacco").iloc[0]
    assert among["probability"] > 3 * alone["probability"]
    assert among["verdict"] == "cannot tell"


def test_a_panels_low_burden_clears_mismatch_repair_only_beside_fuller_samples():
    panel = drawn(QUIET, 8, samples=range(20))
    panel[0] = drawn({"SBS5": 1}, 2)["T"]
    panel[[1, 2, 3]] = drawn(PLANTED["MMRd"], 40, samples=[1, 2, 3])
    assert rows(panel, "MMRd")["verdict"].iloc[:4].tolist() == ["absent", "present", "present", "present"]
    assert rows(panel[[0]], "MMRd")["verdict"].iloc[0] == "cannot tell"


def test_a_log_ratio_is_zero_without_mutations_rises_with_the_mark_and_has_a_floor():
    marked, total = np.array([0.0, 0, 0, 10, 50]), np.array([0.0, 1e6, 10, 100, 100])
    ratios = evidence.log_ratio(Clue("HRD", "ID83", marked, total, ""), 3, 0.1, 10, 1)
    expected = np.log(0.01 + 0.99 * np.array([1, 0, 10 / 20, 1, 510 / 110]) ** 3)
    np.testing.assert_allclose(ratios, expected, atol=1e-9)


def test_a_fit_of_few_mutations_moves_the_neutral_share():
    clue = Clue("HRD", "SBS96", np.array([20.0, 1e7]), np.array([100.0, 1e8]), "")
    np.testing.assert_allclose(evidence.log_ratio(clue, 3, 0.1, 10, when_few=4), 0, atol=1e-4)


def test_a_sample_does_not_raise_its_own_prevalence():
    assert evidence.probabilities(np.log([9.0]), 0.1) == pytest.approx([0.5])


def test_shares_follow_the_documented_iteration():
    signatures, prior = sigkit.cosmic()[["SBS1", "SBS4", "SBS5", "SBS13"]].to_numpy(), np.array([0.5, 0.03, 1.5, 0.5])
    counts = drawn(QUIET, 30).to_numpy()
    shrunk, weights = counts[:, 0] / (1 + 30 / 5000), np.ones(4)
    for _ in range(1000):
        votes = signatures * weights / (signatures @ weights)[:, None]
        assigned = shrunk @ votes
        weights = prior + assigned - shrunk @ votes**2 / assigned
    np.testing.assert_allclose(_mean_shares(counts, signatures, prior)[:, 0], assigned / assigned.sum(), atol=1e-5)


def test_a_class_that_was_filtered_out_is_not_held_against_the_signatures_that_make_it():
    tumour = drawn(QUIET, 10_000)
    tumour[tumour.index.str.contains("T>C")] = 0
    assert fit_shares(tumour)[1].loc[list(QUIET), "T"].sum() > 0.6
    assert present(tumour) == []


def test_every_source_gives_the_same_table(tmp_path):
    mutations = sigkit.read_mutations(sigkit.example_variants())
    catalogues = {kind: mutations.catalogue(kind) for kind in ("DBS78", "SBS1536")}
    cohort = sigkit.read_cohort(sigkit.example_variants())
    cohort.save(tmp_path / "saved")
    expected = sigkit.processes(mutations)
    for source in (catalogues, list(catalogues.values()), cohort, tmp_path / "saved"):
        pd.testing.assert_frame_equal(sigkit.processes(source), expected)


def test_a_kind_with_no_clues_is_refused():
    with pytest.raises(sigkit.InputError, match="SBS96"):
        sigkit.processes(pd.DataFrame({"T": [3, 4]}, ["x", "y"]))


def test_removing_formalin_recovers_the_tumour_and_spares_a_fresh_one():
    tumour = drawn(QUIET | {"SBS2": 0.3, "SBS13": 0.3}, 3000)
    cleaned = sigkit.remove_formalin(tumour + drawn({"FFPE-unrepaired": 1}, 10_000))
    assert sigkit.similarity(cleaned, tumour).iloc[0, 0] > 0.98
    assert cleaned.sum().item() == pytest.approx(3000, rel=0.15)
    assert sigkit.remove_formalin(tumour).sum().item() > 2850
    indels = drawn(QUIET_INDELS, 50, "ID83")
    assert sigkit.remove_formalin(indels).equals(indels)


@pytest.mark.parametrize("protocol", ["unrepaired", "repaired"])
def test_formalin_is_removed_better_than_by_ffpesig(shared, protocol):
    def read(name):
        return sigkit.read_matrix(shared / "data" / name)

    noisy = read(f"structure/ffpe/simulated_{protocol}.noisy.SBS96.tsv.gz").iloc[:, 1::2]  # not those summarised
    truth = read("catalogues/pcawg_wgs.SBS96.tsv")[noisy.columns].mul(~noisy.index.str.contains("T>C"), axis=0)
    theirs = read(f"structure/ffpe/simulated_{protocol}.ffpesig.SBS96.tsv.gz")[noisy.columns]
    ours, peer = (np.diag(sigkit.similarity(each, truth)).mean() for each in (sigkit.remove_formalin(noisy), theirs))
    assert ours > peer

import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sigkit
from sigkit.evaluation.study.cohorts import named_cohorts
from sigkit.evaluation.study.cost import affordable
from sigkit.evaluation.study.design import design
from sigkit.evaluation.study.fingerprint import fingerprint

LUNG = sigkit.profile("lung")
SMALL = {"profiles": "lung", "samples": 12, "mutations": 1000, "replicates": 2, "workers": 1}
AXES = ["method", "profile", "samples", "mutations", "replicate", "cutoff"]


def oracle(catalogue, rank):
    return LUNG.signatures.iloc[::-1, : rank or 5]


def largest_samples(catalogue, k):
    return catalogue[catalogue.sum().nlargest(k).index]


def counting(log, scale=1):
    def method(catalogue, rank):
        with log.open("a") as lines:
            lines.write("x")
        return largest_samples(catalogue, rank) ** scale

    return method


def untimed(study):
    return study.table.drop(columns="seconds")


def test_the_table_has_a_row_for_each_place_and_the_truth_scores_one():
    study = sigkit.evaluate([oracle, "nmf"], ["lung", "melanoma"], [8, 12], [100, 1000], [0.8, 0.9], 2, workers=1)
    assert len(study.table) == len(study.table.drop_duplicates(AXES)) == 2**6
    summary = study.summary.set_index(["method", "profile"]).sort_index()
    assert (summary.loc[("oracle", "lung"), ["sensitivity", "specificity", "sensitivity_lower"]] == 1).all(axis=None)
    np.testing.assert_allclose(summary.loc[("oracle", "melanoma"), "sensitivity"], 2 / 5)  # signatures 1 and 5


def test_pooling_two_settings_gives_welchs_interval():
    study = sigkit.evaluate(largest_samples, **SMALL | {"samples": [8, 20], "replicates": 4, "cutoffs": 0.8})
    small, large = (scores for _, scores in study.table.groupby("samples")["mean_cosine"])
    interval = stats.ttest_ind(small / 2, -large / 2, equal_var=False).confidence_interval()
    assert study.pooled().loc[0, ["mean_cosine_lower", "mean_cosine_upper"]].tolist() == pytest.approx(interval)


def test_a_rows_seed_remakes_it():
    row = sigkit.evaluate("nmf", **SMALL).table.iloc[-1]
    made = sigkit.simulate("lung", 12, 1000, row["seed"])
    fit = sigkit.extract(made.catalogue, "nmf", 7, row["seed"])
    scores = sigkit.score_signatures(fit.signatures, made.signatures, LUNG.reference, row["cutoff"]).iloc[0]
    assert row[scores.index].tolist() == pytest.approx(scores.tolist())
    assert row["reconstruction_error"] == pytest.approx(sigkit.reconstruction_error(fit))


def test_a_cell_does_not_depend_on_the_rest_of_the_grid():
    alone = untimed(sigkit.evaluate(largest_samples, **SMALL))
    among = untimed(sigkit.evaluate([oracle, largest_samples], **SMALL | {"samples": [8, 12], "replicates": 3}))
    pd.testing.assert_frame_equal(among.merge(alone[AXES]), alone)
    assert alone["mean_cosine"].nunique() == 2


def test_the_store_serves_new_cutoffs_and_more_replicates(tmp_path):
    log = tmp_path / "log"
    first = sigkit.evaluate(counting(log), store=tmp_path, **SMALL)
    pd.testing.assert_frame_equal(sigkit.evaluate(counting(log), store=tmp_path, **SMALL).table, first.table)
    sigkit.evaluate(counting(log), cutoffs=0.5, store=tmp_path, **SMALL | {"replicates": 3})
    assert log.read_text() == "xxx"


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"simulation": {"pi": 0.5}},
        {"simulation": {"signatures": sigkit.cosmic(2, build="GRCh38")}},
        {"profiles": {"lung": {1: 1, 4: 2}}},
        {"mutations": 1001},
        {"scale": 2},
    ],
)
def test_a_changed_parameter_never_reuses_a_cell(tmp_path, change):
    log = tmp_path / "log"
    sigkit.evaluate(counting(log), store=tmp_path, **SMALL)
    options = SMALL | change
    sigkit.evaluate(counting(log, options.pop("scale", 1)), store=tmp_path, **options)
    assert log.read_text() == "xxxx"


SOURCE = """
import functools, numpy as np, sigkit
POWER, NAMES, TABLE = 2, {"a", "b", "c"}, sigkit.cosmic(2)
class Model:
    size = 3
    def fit(self): return np.ones(4)
@functools.cache
def helper(x, shift=5): return [x ** POWER + shift for _ in NAMES]
def method(catalogue): return helper(6), Model().fit(), TABLE, method
"""


def defined(source):
    exec(source, names := {"__name__": "__main__"})
    return fingerprint(names["method"])


@pytest.mark.parametrize(
    "edit", ["= 2,>= 7,", '"c">"d"', "cosmic(2)>cosmic(3)", "3>7", "4>7", "5>7", "6>7", "ones>zeros", "**>*"]
)
def test_an_edit_to_a_function_or_what_it_uses_changes_its_fingerprint(edit):
    assert defined(SOURCE) == defined("\n\n" + SOURCE) != defined(SOURCE.replace(*edit.split(">")))


def test_a_fingerprint_is_the_same_in_another_process():
    code = SOURCE + "from sigkit.evaluation.study.fingerprint import fingerprint; print(fingerprint(method))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == defined(SOURCE)


def test_options_of_a_built_in_method_are_in_its_fingerprint():
    few, same, more = (fingerprint(partial(sigkit.extract, method="nmf", restarts=n)) for n in (2, 2, 3))
    assert few == same != more


def test_failed_cells_are_counted_and_tried_again(tmp_path):
    switch = tmp_path / "mended"

    def fragile(catalogue, rank):
        if catalogue.shape[1] == 8 and not switch.exists():
            raise MemoryError("<too large>")
        return oracle(catalogue, rank)

    options = SMALL | {"samples": [8, 12], "cutoffs": 0.8, "store": tmp_path}
    with pytest.warns(UserWarning, match="2 of 4 cells failed"):
        study = sigkit.evaluate(fragile, **options)
    assert study.summary[["replicates", "failed"]].to_numpy().tolist() == [[0, 2], [2, 0]]
    assert study.table["specificity"].isna().tolist() == [True, True, False, False]
    assert study.failures.to_numpy().tolist() == [["recovery", "fragile", "MemoryError: <too large>", 2]]
    assert "&lt;too large" in study._repr_html_()
    switch.touch()
    assert not sigkit.evaluate(fragile, **options).table["failed"].any()


@pytest.mark.parametrize("answer", [None, np.full((96, 2), np.nan), np.ones((2, 96)), (np.ones((96, 2)), np.ones(3))])
def test_a_malformed_answer_fails_its_cell(answer):
    with pytest.warns(UserWarning, match="2 of 2 cells failed"):
        assert sigkit.evaluate(lambda catalogue: answer, **SMALL).table["sensitivity"].isna().all()


def test_the_choice_of_rank_is_scored():
    ranks = sigkit.evaluate(oracle, parts="rank", cutoffs=0.8, **SMALL).ranks
    assert ranks.loc[0, ["rank", "rank_error", "rank_right", "precision"]].tolist() == [5, -2, 0, 1]


def test_a_planted_bias_is_measured():
    def shifted(catalogue, signatures, seed):
        exposures = sigkit.simulate("lung", 12, 1000, seed).exposures.reindex(signatures.columns, fill_value=0)
        exposures.loc[["Signature_3", "Signature_4"]] += np.array([[4], [-3]])
        return exposures

    study = sigkit.evaluate(refit_methods=shifted, **SMALL)
    assert study.table.empty
    bias = study.bias.set_index("signature")["bias"]
    assert bias[bias != 0].to_dict() == {"Signature_3": 4, "Signature_4": -3}
    assert study.mse["mse"].tolist() == [25]


def test_real_cohorts_are_scored_whole_and_split():
    def nothing(catalogue):
        return np.ones((96, 1)), np.zeros((1, catalogue.shape[1]))

    real = sigkit.example()
    study = sigkit.evaluate(nothing, refit_methods="cone", cohorts={"mine": real}, timing_samples=[5, 99], **SMALL)
    errors = study.reconstruction.set_index("split")
    np.testing.assert_allclose(errors["reconstruction_error"], np.linalg.norm(real))
    assert errors.loc[True, "error_as_fitted"] < errors.loc[False, "error_as_fitted"] / 2
    assert study.timing[["task", "samples"]].to_numpy().tolist() == [
        [task, size] for task in ("extraction", "refitting") for size in (5, 21)
    ]


def test_cohorts_are_named_by_their_files(tmp_path):
    sigkit.write_matrix(sigkit.example(), path := tmp_path / "mine.SBS96.tsv")
    assert list(named_cohorts([str(path), f"lung={path}"])) == ["mine", "lung"]
    with pytest.raises(sigkit.InputError, match="Two cohorts"):
        named_cohorts([str(path)] * 2)


def test_a_saved_study_reads_back(tmp_path):
    study = sigkit.evaluate({"=name": oracle}, **SMALL)
    study.save(tmp_path / "out")
    pd.testing.assert_frame_equal(sigkit.load_study(tmp_path / "out").summary, study.summary)
    assert pd.read_csv(tmp_path / "out/table.tsv", sep="\t")["method"].tolist() == ["'=name"] * 12


def test_a_saved_study_is_scored_at_any_cutoff(tmp_path):
    options = SMALL | {"parts": ["recovery", "rank"], "mutations": 200}
    sigkit.evaluate("helmsman", cutoffs=0.8, **options).save(tmp_path / "out")
    rescored = sigkit.load_study(tmp_path / "out").at([0.97, 0.63])
    fresh = sigkit.evaluate("helmsman", cutoffs=[0.97, 0.63], **options)
    for part in options["parts"]:
        pd.testing.assert_frame_equal(*(study.runs[part].drop(columns="seconds") for study in (rescored, fresh)))
    strict, lenient = rescored.summary["sensitivity"]
    assert strict < lenient


def test_a_budget_gives_slow_methods_fewer_whole_replicates():
    cells = design(
        methods={"fast": oracle, "slow": largest_samples}, profiles="lung", grid="cross", replicates=10
    ).cells
    seconds = {cell: {"fast": 1, "slow": 20}[cell.method.name] for cell in cells}
    for budget, expected in [(0, (1, 1)), (360, (10, 3)), (1e9, (10, 10))]:
        names = [cell.method.name for cell in affordable(cells, seconds, budget)]
        assert (names.count("fast") / 5, names.count("slow") / 5) == expected


def test_paper_is_the_full_grid_and_states_its_cost_first(capsys):
    cost = sigkit.study_cost(preset="paper", methods=["nmf", oracle], parts="recovery")
    assert cost.table["cells"].tolist() == [4 * 5 * 5 * 50] * 2
    assert cost.table["seconds"][0] > 0
    assert "no timings to go by for oracle" in repr(cost)

    def stop(catalogue):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sigkit.evaluate(stop, preset="paper", parts="recovery", replicates=1, workers=1)
    assert "The study has 100 cells" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"methods": "nfm"}, "Unknown extraction method"),
        ({"methods": "cone"}, "is a refitting method"),
        ({"methods": "no_such_module:fit"}, "Cannot import"),
        ({"methods": [lambda c: c, lambda c: 2 * c]}, "Two methods are named"),
        ({"methods": []}, "empty"),
        ({"profiles": [{1: 1}, {2: 1}]}, "Two profiles are named"),
        ({"cutoffs": [80]}, "cut-off"),
        ({"replicates": {"nfm": 2}}, "not a method"),
        ({"replicates": 10**9}, "the limit is"),
        ({"noise": "zinb"}, "simulation="),
        ({"simulation": {"pie": 0.5}}, "no option 'pie'"),
        ({"simulation": {"pi": 2}}, "pi must be"),
        ({"workers": 0}, "workers must be"),
    ],
)
def test_bad_input_is_refused_before_any_work(arguments, message):
    with pytest.raises(sigkit.InputError, match=message):
        sigkit.evaluate(**SMALL | arguments)


def test_a_damaged_store_is_named_and_left_alone(tmp_path):
    (tmp_path / "cells.sqlite").write_text("notes " * 100)
    with pytest.raises(sigkit.InputError, match=r"cells\.sqlite"):
        sigkit.evaluate(oracle, store=tmp_path, **SMALL)
    assert (tmp_path / "cells.sqlite").read_text() == "notes " * 100


def test_the_shipped_study_covers_every_method_in_every_part():
    from sigkit.evaluation.study.contenders import TABLES

    ran = sigkit.shipped_study().coverage.groupby("part")["method"].agg(set)
    assert ran["recovery"] == ran["rank"] == ran["reconstruction"] <= set(TABLES["extraction"])
    assert ran["timing"] == ran["recovery"] | ran["refit"]
    assert (len(ran["recovery"]), len(ran["refit"])) == (16, 9)


def test_the_shipped_study_has_ten_replicates_and_can_be_scored_at_any_cutoff():
    study = sigkit.shipped_study()
    assert study.coverage["replicates"].min() >= 10
    sensitivity = study.at([0.8, 0.83, 0.85]).table.groupby("cutoff")["sensitivity"].mean()
    assert sensitivity[0.8] == pytest.approx(study.table.query("cutoff == 0.8")["sensitivity"].mean())
    assert sensitivity[0.8] > sensitivity[0.83] > sensitivity[0.85]


@pytest.mark.parametrize("method", ["nmf", "helmsman", "negbin"])
def test_a_cell_of_the_shipped_study_is_what_the_code_gives_today(method):
    place = "profile == 'melanoma' and samples == 30 and mutations == 10000 and replicate == 0 and cutoff == 0.8"
    shipped = sigkit.shipped_study().table.query(f"method == @method and {place}")
    again = sigkit.evaluate(method, "melanoma", 30, 10_000, 0.8, replicates=1, workers=1).table
    assert again["mean_cosine"].item() == pytest.approx(shipped["mean_cosine"].item(), abs=0.002)

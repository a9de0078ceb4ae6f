import hashlib
import io
import json
import re
import shutil
import subprocess
import sys
from functools import partial

import nbformat
import pandas as pd
import psutil
import pytest
from typer.testing import CliRunner

import sigkit
import sigkit.storage
from sigkit.launch import resources
from sigkit.launch.batch import parameters, runs
from sigkit.launch.batch.cohorts import run_batch
from sigkit.launch.cli import app
from sigkit.launch.lab import copy_notebooks

QUICK = ["--extract-method", "nmf", "--rank", "2", "--refit-method", "cone"]


@pytest.fixture(scope="module")
def run(command, tmp_path_factory):
    out = tmp_path_factory.mktemp("run") / 'my {results} é "1"'
    done = command("run", sigkit.example_variants(), "--out", out, *QUICK, "--seed", "3", "--per-mutation")
    assert done.returncode == 0, done.stderr
    assert done.stdout == f"{out / 'report.html'}\n"
    return out


def test_a_run_gives_what_the_api_gives(run):
    catalogue = sigkit.read_mutations(sigkit.example_variants()).catalogue()
    pd.testing.assert_frame_equal(sigkit.read_matrix(run / "catalogue/SBS96.tsv"), catalogue)
    expected = {"extract": sigkit.extract(catalogue, "nmf", 2, 3), "refit": sigkit.refit(catalogue, method="cone")}
    for stage, fit in expected.items():
        written = pd.read_csv(run / stage / "exposures.tsv", sep="\t", index_col=0)
        pd.testing.assert_frame_equal(written, fit.exposures, check_names=False, check_dtype=False)
    assert pd.read_csv(run / "catalogue/ledger.tsv", sep="\t")["counted"].sum() == 721
    assert len(pd.read_csv(run / "refit/diagnostics/mutations.tsv", sep="\t")) == 721


def test_each_stage_records_how_it_was_made(run):
    manifests = {stage: json.loads((run / stage / "manifest.json").read_text()) for stage in parameters.RUN_STAGES}
    digest = hashlib.sha256(sigkit.example_variants().read_bytes()).hexdigest()
    assert list(manifests["catalogue"]["inputs"].values()) == [digest]
    assert (manifests["extract"]["seed"], manifests["extract"]["stage_parameters"]["rank"]) == (3, 2)
    assert str(run / "catalogue/SBS96.tsv") in manifests["refit"]["inputs"]
    for stage, manifest in manifests.items():
        assert manifest["format_version"] == sigkit.storage.FORMAT_VERSION
        assert "numpy" in manifest["versions"]
        notebook = nbformat.read(run / stage / f"{stage}.ipynb", 4)
        nbformat.validate(notebook)
        assert ".sigkit-partial" not in json.dumps([notebook, manifest])


def test_the_report_has_results_and_no_code(run):
    page = (run / "report.html").read_text()
    assert "721 substitutions" in page
    assert "COSMIC v3.6 SBS96 for the GRCh37 genome" in page
    assert "read_cohort" not in page


def test_a_second_run_into_the_folder_is_refused(run, command):
    before = (run / "report.html").read_bytes()
    done = command("run", "--example", "--out", run)
    assert done.returncode == 1
    assert "already holds results" in done.stderr
    assert (run / "report.html").read_bytes() == before


def test_a_run_analyses_every_kind(run):
    processes = pd.read_csv(run / "processes.tsv", sep="\t")
    assert processes["verdict"].tolist() == sigkit.processes(run)["verdict"].tolist()
    assert sigkit.load(run / "refit/DBS78").signatures.columns[0] == "DBS1"
    table = pd.read_csv(run / "refit/table.tsv", sep="\t")
    assert table["mutations"].sum() == pytest.approx(sigkit.load(run / "refit").exposures.sum().sum())


def test_overwriting_spares_an_input_and_renews_the_report(run, command, tmp_path):
    run = shutil.copytree(run, tmp_path / "run")
    words = ["refit", run / "catalogue", "--method", "qp", "--kind", "SBS96", "--overwrite", "--out"]
    done = command(*words, run)
    assert done.returncode == 1 and (run / "extract").is_dir()
    assert command(*words, run / "refit").returncode == 0
    page = (run / "report.html").read_text()
    assert "The qp method" in page and "The cone method" not in page
    assert (run / "processes.tsv").exists()
    sigkit.storage.check_folder(run, True, "run", [])
    with pytest.raises(sigkit.InputError, match="would replace the input"):
        runs.run_cohort({"inputs": [str(run / "catalogue")]}, run, True, None, parameters.RUN_STAGES, "")


def test_one_stage_feeds_the_next(command, tmp_path):
    assert command("simulate", "--profile", "melanoma", "--samples", "12", "--out", tmp_path / "a").returncode == 0
    options = ["--cosmic", "2", "--method", "deconstructsigs", "--options", "cutoff=0.3"]
    assert command("refit", tmp_path / "a", *options, "--out", tmp_path / "b").returncode == 0
    fit = sigkit.load(tmp_path / "b")
    assert fit.summary.index[0] == "Signature_7"
    assert (fit.exposures.shape, fit.parameters["cutoff"]) == ((30, 12), 0.3)


def test_the_quick_study_on_a_small_grid_runs_every_part_and_draws_every_figure(command, tmp_path):
    grid = ["--profiles", "melanoma", "--samples", "8,10", "--mutations", "200,500", "--grid", "cross"]
    done = command("evaluate", *grid, "--replicates", "1", "--workers", "1", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    study = sigkit.load_study(tmp_path)
    methods = study.coverage.groupby("part")["method"].nunique().to_dict()
    assert methods == {"recovery": 4, "rank": 4, "refit": 4, "reconstruction": 4, "timing": 8}
    assert study.failures.empty
    page = (tmp_path / "report.html").read_text().partition("</main>")[0]
    figures = {f"Fig {number}" for number in range(1, 11)} | {f"S{number}" for number in range(1, 7)}
    assert set(re.findall(r'\((Fig \d+|S\d)\)"', page)) == figures
    assert 'class="finding">Told the number of signatures' in page and "No results" not in page


def test_plain_papermill_runs_a_notebook(tmp_path):
    notebook = resources.folder("notebooks") / "refit.ipynb"
    words = [notebook, tmp_path / "done.ipynb", "-p", "method", "cone", "-p", "cosmic", "3.3", "-p", "out", "2024"]
    with resources.kernel_environment() as environment:
        done = subprocess.run(
            [sys.executable, "-m", "papermill", *words], env=environment, cwd=tmp_path, capture_output=True, text=True
        )
    assert done.returncode == 0, done.stderr
    assert "unknown parameter" not in done.stderr
    assert sigkit.load(tmp_path / "2024").signatures.columns.equals(sigkit.cosmic(3.3).columns)


def test_a_batch_goes_on_past_a_failure_and_resumes_after_an_interruption(tmp_path, monkeypatch):
    sigkit.write_matrix(sigkit.example().iloc[:, :4], tmp_path / "four.tsv")
    rows = ["Cohort,Inputs,Refit method", "../up,four.tsv,cone", "<b>gone,,", "last,four.tsv,qp"]
    (tmp_path / "cohorts.csv").write_text("\n".join(rows))
    out, run_cohort, started = tmp_path / "out", runs.run_cohort, []

    def interrupted_once(values, folder, *more):
        started.append(folder.name)
        if started == ["up", "last"]:
            raise KeyboardInterrupt
        return run_cohort(values, folder, *more)

    monkeypatch.setattr(runs, "run_cohort", interrupted_once)
    batch = partial(run_batch, tmp_path / "cohorts.csv", out=out, overwrite=False, stages=("catalogue", "refit"))
    with pytest.raises(KeyboardInterrupt, match="Finished cohorts are kept"):
        batch(shared={})
    assert "Not run yet" in (out / "index.html").read_text()
    open_files = psutil.Process().num_fds()
    assert batch(shared={})[1] == ["<b>gone"]
    assert psutil.Process().num_fds() < open_files + 10
    assert started == ["up", "last", "last"]
    assert [sigkit.load(out / name / "refit").method for name in ("up", "last")] == ["cone", "qp"]
    index = (out / "index.html").read_text()
    assert all(text in index for text in ['href="up/report.html"', 'href="last/report.html"', "&lt;b&gt;gone"])
    assert not runs.is_finished(out / "up", {"inputs": [str(tmp_path / "four.tsv")]}, ("catalogue", "refit"))


def test_a_dry_run_gives_the_plan_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = CliRunner().invoke(app, ["run", str(sigkit.example_variants()), "--dry-run"])
    plan = pd.read_csv(io.StringIO(done.stdout), sep="\t")
    assert plan["used"].all() and set(plan["file"]) == {str(sigkit.example_variants())}
    assert list(tmp_path.iterdir()) == []


def test_a_dry_run_passes_a_folder_of_copy_number_alone_but_not_of_total_copies(tmp_path):
    (tmp_path / "P1.tsv").write_text("sample\tchrom\tstart\tend\tcopy_number\nP1\t1\t1\t9000000\t3\n")
    assert CliRunner().invoke(app, ["run", str(tmp_path), "--dry-run"]).exit_code == 1
    (tmp_path / "P1.tsv").write_text("chr\tstart\tend\tnMajor\tnMinor\n1\t1\t9000000\t2\t1\n")
    done = CliRunner().invoke(app, ["run", str(tmp_path), "--dry-run"])
    assert done.exit_code == 0 and "copy number" in done.stdout


def test_lab_keeps_edited_copies(tmp_path):
    assert {path.stem for path in copy_notebooks(tmp_path)} == {*parameters.STAGES, "tour"}
    (tmp_path / "refit.ipynb").write_text("edited")
    assert copy_notebooks(tmp_path) == []
    assert (tmp_path / "refit.ipynb").read_text() == "edited"


def test_committed_notebooks_store_only_checked_text():
    for path in [*resources.folder("notebooks").glob("*.ipynb"), *resources.folder("dashboards").glob("*.ipynb")]:
        for cell in nbformat.read(path, 4).cells:
            checked = "nbval-check-output" in cell.metadata.get("tags", ())
            assert {output.output_type for output in cell.get("outputs", ())} == ({"stream"} if checked else set())

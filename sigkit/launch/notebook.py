"""How a stage's notebook begins and ends: typed parameters, and a folder that matches the screen."""

import shutil
import sys
from pathlib import Path
from typing import Any

from sigkit import storage
from sigkit.errors import InputError
from sigkit.launch.batch import parameters
from sigkit.launch.batch.parameters import PROCESSES, REPORT
from sigkit.launch.report import document, views
from sigkit.launch.report.results import Results


def start(stage: str, namespace: dict[str, Any]) -> dict[str, Any]:
    """Set up a notebook, and give its parameters their declared types: in `namespace`, and as the dict returned."""
    views.start()
    settings = {name: parameter.typed(namespace[name]) for name, parameter in parameters.declared(stage).items()}
    namespace.update(settings)
    if settings["out"]:
        storage.check_folder(settings["out"], **_claim(stage, settings))
    return settings


def save(stage: str, result: Any, settings: dict[str, Any]) -> None:
    """Save `result` to the folder ``out``, if one is set, in place of this stage's earlier results there."""
    if not settings["out"]:
        return
    out = Path(settings["out"]).expanduser().resolve()
    with storage.whole_folder(out, **_claim(stage, settings)) as scratch:
        result.save(scratch)
        if Path.cwd() == out and (out / f"{stage}.ipynb").exists() and storage.holds_results(out):
            shutil.copy2(out / f"{stage}.ipynb", scratch)  # the executed notebook, opened and run again
        used = {name: settings[name] for name in parameters.stage_options(stage)}
        storage.write_manifest(scratch, stage=stage, stage_parameters=used)
    renew_run(out)


def _claim(stage: str, settings: dict[str, Any]) -> dict[str, Any]:
    """What a notebook may replace: its own stage's earlier results, and never an input."""
    out = settings["out"]
    if storage.holds_results(out) and storage.read_manifest(out).get("stage") != stage:
        raise InputError(f"{out} holds results that the {stage} notebook did not make. Set out to another folder.")
    return {"overwrite": True, "result": stage, "inputs": parameters.input_files(settings)}


def write_report(folder: storage.PathLike) -> None:
    """Write the report of a run or of a stage into its folder, with the run's own table of processes."""
    root = Path(folder)
    manifest = storage.read_manifest(root)
    if manifest["result"] != "run" and manifest["stage"] not in parameters.RUN_STAGES:
        storage.rewrite_files(root, {REPORT: document.notebook_report(root, manifest)})
        return
    results = Results.load(root)
    if not results.is_coherent():
        print(f"Warning: The stages in {root} no longer hold the same counts, so it has no report.", file=sys.stderr)
        return
    texts = {REPORT: document.report(results)}
    if manifest["result"] == "run" and results.processes is not None:
        texts[PROCESSES] = storage.tsv_text(results.processes.set_index("sample"))
    storage.rewrite_files(root, texts, summary=document.summary(results))


def renew_run(folder: storage.PathLike) -> None:
    """Write a run's report again, if `folder` is one of its stages. Replacing the stage removed it."""
    stage = Path(folder).resolve()
    in_run = storage.holds_results(stage.parent) and storage.read_manifest(stage.parent).get("result") == "run"
    if in_run and stage.name == storage.read_manifest(stage)["stage"] in parameters.RUN_STAGES:
        write_report(stage.parent)

"""One stage, or a whole run from variants to a report, into a folder that appears whole or not at all."""

import hashlib
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client import AsyncKernelManager

from sigkit import storage
from sigkit.launch.batch import execution, parameters
from sigkit.launch.batch.parameters import PROCESSES, REPORT


def run_stage(stage: str, values: dict[str, Any], out: Path, overwrite: bool, manager: AsyncKernelManager) -> Path:
    """Run one notebook into `out`, and return the path of its report."""
    if "store" in parameters.declared(stage):
        values = values | {"store": str(out / "cells")}  # outlives a killed run, so that a rerun resumes
    names = [REPORT, f"{stage}.ipynb"]
    with storage.whole_folder(out, overwrite, names, inputs=parameters.input_files(values), result=stage) as scratch:
        _execute_into(scratch, stage, values, manager, scratch, out)
        execution.in_kernel("write_report", scratch, manager)
    if storage.holds_results(out.parent):
        execution.in_kernel("renew_run", out, manager)
    return out / REPORT


def run_cohort(
    values: dict[str, Any], out: Path, overwrite: bool, manager: AsyncKernelManager, stages: tuple[str, ...], title: str
) -> Path:
    """Run `stages`, the catalogue first, into a folder each under `out`, and return the path of the report."""
    names = [REPORT, PROCESSES, *parameters.RUN_STAGES]
    request = _request(values, stages, out)
    with storage.whole_folder(out, overwrite, names, inputs=parameters.input_files(values), result="run") as scratch:
        used = {}
        for stage in stages:
            own = parameters.for_stage(stage, values)
            if stage != "catalogue":
                own["catalogue"] = [str(scratch / "catalogue")]
            if stage == "refit" and "extract" in stages and not _has_reference(scratch / "catalogue", own):
                print("sigkit: no refit, as COSMIC has no such signatures. Give --signatures.", file=sys.stderr)
                continue
            used[stage] = _execute_into(scratch / stage, stage, own, manager, scratch, out)
        storage.write_manifest(scratch, result="run", title=title, stages=used, request=request)
        execution.in_kernel("write_report", scratch, manager)
    return out / REPORT


def is_finished(out: Path, values: dict[str, Any], stages: tuple[str, ...]) -> bool:
    """Whether `out` holds the run that these options would make of today's files."""
    return (out / REPORT).is_file() and storage.read_manifest(out).get("request") == _request(values, stages, out)


def _request(values: dict[str, Any], stages: tuple[str, ...], out: Path) -> str:
    """A digest of a run's options, and of the size and date of each file under its inputs."""
    files = parameters.input_files(values, deep=True)
    dates = [(path, path.stat().st_size, path.stat().st_mtime_ns) for path in files if out.parent not in path.parents]
    return hashlib.sha256(repr([sorted((values | {"workers": ""}).items()), stages, dates]).encode()).hexdigest()


def _has_reference(catalogue: Path, values: dict[str, Any]) -> bool:
    return bool(values.get("signatures")) or storage.read_manifest(catalogue)["in_cosmic"]


def _execute_into(
    folder: Path, stage: str, values: dict[str, Any], manager: AsyncKernelManager, scratch: Path, out: Path
) -> dict[str, Any]:
    """Run a notebook that saves to `folder`, add the executed notebook, and return the parameters used.

    `folder` lies in `scratch`, which will become `out`, so the stored parameters name `out`.
    """
    print(f"sigkit: {stage}", file=sys.stderr, flush=True)
    with ThreadPoolExecutor(1) as background:
        hashes = background.submit(storage.file_hashes, parameters.input_files(values))
        notebook = execution.execute(stage, values | {"out": str(folder)}, manager)
    used, inputs, stored = _relocated([parameters.defaults(stage) | values, hashes.result(), notebook], scratch, out)
    notebook = nbformat.from_dict(stored)
    injected = next(cell for cell in notebook.cells if "injected-parameters" in cell.metadata.get("tags", ()))
    injected.source = "\n".join(f"{name} = {value!r}" for name, value in notebook.metadata.papermill.parameters.items())
    (folder / f"{stage}.ipynb").write_text(json.dumps(notebook, indent=1), encoding="utf-8")
    seed = {"seed": used["seed"]} if "seed" in used else {}
    inputs = storage.read_manifest(folder).get("inputs", {}) | inputs  # the reader knows those in subfolders
    warnings = execution.warnings_in(notebook)
    storage.write_manifest(folder, stage_parameters=used, inputs=inputs, warnings=warnings, **seed)
    return used


def _relocated(value: Any, scratch: Path, out: Path) -> Any:
    old, new = (json.dumps(str(path))[1:-1] for path in (scratch, out))
    return json.loads(json.dumps(value).replace(old, new))

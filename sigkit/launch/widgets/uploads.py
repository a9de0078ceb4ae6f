"""Reading what a visitor uploads. The files go once read; the cohort is kept, so that other pages can open it."""

import re
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

import sigkit
from sigkit.errors import InputError, and_more
from sigkit.files.detection import holds_channels
from sigkit.files.text.discovery import INDEX_SUFFIXES
from sigkit.files.variants.sources import holds_calls, lists_files
from sigkit.launch import stages
from sigkit.launch.batch import parameters
from sigkit.launch.report.results import Results
from sigkit.launch.widgets.datasets import Dataset
from sigkit.launch.widgets.sources import FASTA

_TABLES = (".csv", ".tsv", ".txt", ".xlsx")
# The library's remedies name arguments, which a visitor has as controls.
_REMEDIES = {
    "pass custom_channels=True": "tick the box that says so, and upload it again",
    "give it as the sample sheet": "upload it as the sample sheet, or together with its matrix",
}


class Upload(NamedTuple):
    """A cohort, the sheet that came with it, and the folder where it is kept."""

    data: Dataset
    sheet: pd.DataFrame | None
    folder: Path


def consume(folder: Path, read: Callable[[], Any]) -> Any:
    """Read an upload and remove it."""
    try:
        return read()
    except InputError as error:
        message = str(error).replace(f"{folder}/", "")
        for argument, control in _REMEDIES.items():
            message = message.replace(argument, control)
        if re.search(r"\b[a-z_]+=", message):
            message += " A page has no such option: use sigkit run, and serve its folder."
        raise InputError(message) from error
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def read(paths: list[Path], genome: Path | None, custom_channels: bool, shelf: Path) -> Upload:
    """One cohort's matrices or variant files, with perhaps their FASTA and their sheet. It is saved under `shelf`."""
    genome = next((path for path in paths if path.name.lower().endswith(FASTA)), genome)
    paths = sorted(path for path in paths if not path.name.lower().endswith(FASTA + INDEX_SUFFIXES))
    if not paths:
        raise InputError("Choose the variant files together with their genome.")
    sheets = [path for path in paths if len(paths) > 1 and _is_sheet(path)]
    sheets = sheets if len(sheets) == 1 else []
    paths = [path for path in paths if path not in sheets]
    name = f"Upload: {and_more(paths[0].name, len(paths))}"
    cohort = _cohort(paths, genome, custom_channels)
    settings = parameters.defaults("catalogue") | {"genome": genome if cohort.mutations else ""}
    results = replace(stages.catalogue(cohort, settings), settings={})  # the tests that need the genome, before it goes
    data = Dataset(name, results)
    sheet = sigkit.read_sheet(sheets[0]) if sheets else None
    if sheet is not None:
        try:
            data.with_sheet(sheet)
        except InputError as error:
            raise InputError(f"{sheets[0].name}: {error}") from error
    folder = Path(tempfile.mkdtemp(dir=shelf))
    results.save(folder)
    return Upload(data, sheet, folder)


def reopened(name: str, folder: Path) -> Dataset:
    """An upload that another of the visitor's pages read."""
    return Dataset(name, Results.load(folder))


def _is_sheet(path: Path) -> bool:
    """Whether a file is a table that holds neither mutation types nor any calls."""
    return path.name.lower().endswith(_TABLES) and not holds_channels(path) and not holds_calls(path)


def _cohort(paths: list[Path], genome: Path | None, custom_channels: bool) -> sigkit.Cohort:
    for path in filter(lists_files, paths):  # it could name any file on the server
        raise InputError(f"{path.name} lists files, and a page does not open those. Upload the files themselves.")
    cohort = sigkit.read_cohort(paths, genome=genome, custom_channels=custom_channels)
    filled = [kind for kind, counts in cohort.catalogues.items() if counts.to_numpy().any()]
    if not filled:
        why = cohort.mutations.why_empty() if cohort.mutations else "Every count is 0."
        raise InputError(f"{paths[0].name} has no mutations to count. {why}")
    return cohort if cohort.catalogue.to_numpy().any() else cohort.of_kind(filled[0])

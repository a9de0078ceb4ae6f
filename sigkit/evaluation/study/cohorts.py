"""The real cohorts of a study."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from sigkit import channels, tables
from sigkit.errors import InputError, choose, listed, whole_number
from sigkit.evaluation.study.cells import RealCohort
from sigkit.files.matrices import read_matrix
from sigkit.files.text.grids import read_sheet
from sigkit.reference import reference_for
from sigkit.reference.examples import example
from sigkit.reference.signatures import COSMIC_KINDS, LATEST
from sigkit.simulation.profiles import PROFILES
from sigkit.storage import PathLike

DEFAULT_RANK = 5


def named_cohorts(
    entries: Sequence[str], matrix: PathLike = "", sheet: PathLike = "", column: str = ""
) -> dict[str, pd.DataFrame]:
    """Catalogues by name, from ``NAME=FILE`` or ``FILE``; with no entries, the bundled example.

    Given one `matrix` and a sample `sheet`, an entry is ``NAME=LABEL`` or ``LABEL``, for the samples with that label in
    the sheet's `column`.
    """
    if any((matrix, sheet, column)) and not all((matrix, sheet, column, entries)):
        raise InputError("To pick cohorts from one matrix, give all of cohorts, matrix, sheet and column.")
    pairs = [entry.split("=", 1) if "=" in entry else (Path(entry).name.partition(".")[0], entry) for entry in entries]
    names = pd.Index([name.strip() for name, _ in pairs])
    if not names.is_unique:
        raise InputError(f"Two cohorts are named {listed(names[names.duplicated()])}. Name each, as in lung=FILE.")
    sources = dict(zip(names, (source.strip() for _, source in pairs), strict=True))
    if not matrix:
        return _catalogues(sources or None)
    whole = read_matrix(matrix, counts=True)
    rows = tables.align_sheet(read_sheet(sheet), whole.columns, str(sheet))
    labels = rows[choose("column of the sample sheet", column, rows.columns)]
    known = labels[labels != ""].unique()
    return {name: whole.loc[:, labels == choose(column, label, known)] for name, label in sources.items()}


def _catalogues(cohorts: Any) -> dict[str, pd.DataFrame]:
    if not isinstance(cohorts, Mapping):
        cohorts = {"example": example()} if cohorts is None else {"cohort": cohorts}
    read = {name: read_matrix(c, counts=True) if isinstance(c, str | os.PathLike) else c for name, c in cohorts.items()}
    return {str(name): tables.checked_catalogue(catalogue) for name, catalogue in read.items()}


def checked_cohorts(cohorts: Any, rank: int | None) -> list[RealCohort]:
    """Cohorts from catalogues or files by name, each with its rank and, if COSMIC has one, its reference."""
    found = []
    for name, catalogue in _catalogues(cohorts).items():
        kept = catalogue.to_numpy().any(axis=0)
        if not kept.any():
            raise InputError(f"Cohort '{name}' has no mutations. Leave it out.")
        own = len(PROFILES.get(name.lower(), ())) or DEFAULT_RANK
        kind = channels.kind_of(catalogue.index)
        version = 2 if kind == "SBS96" else LATEST
        reference = reference_for(catalogue, version)[0] if kind in COSMIC_KINDS else None
        size = own if rank is None else whole_number("cohort_rank", rank)
        found.append(RealCohort(name, catalogue.loc[:, kept], size, reference))
    if not found:
        raise InputError("cohorts is empty. Give at least one, or leave it out to use the bundled example.")
    return found

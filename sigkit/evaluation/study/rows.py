"""From cells and their outcomes to the rows of a study's tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from sigkit.evaluation.scores import confusion, nearest_references
from sigkit.evaluation.study.cells import REFIT_COLUMNS, Cell, Outcome
from sigkit.solvers.similarity import cosine_matrix

SIMULATED = ("method", "profile", "samples", "mutations")
AXES = {
    "recovery": SIMULATED,
    "rank": SIMULATED,
    "refit": SIMULATED,
    "reconstruction": ("method", "cohort", "samples", "split"),
    "timing": ("method", "task", "cohort", "samples"),
}
EXTRACTIONS = ("recovery", "rank")  # the parts that are scored at a cut-off
_BY_SIGNATURE = ("best", "cosine", "is_true", "references", "mean_cosine")
MEASURES = {
    **dict.fromkeys(EXTRACTIONS, (*_BY_SIGNATURE, "rank", "true_rank", "reconstruction_error")),
    "refit": ("signature", *REFIT_COLUMNS, "mse"),
    "reconstruction": ("reconstruction_error", "error_as_fitted"),
    "timing": (),
}

Block = dict[str, Any]  # a cell's columns: single values, or arrays with a value for each signature


def block(cell: Cell, outcome: Outcome) -> Block:
    """Measure an outcome. A failed cell keeps its rows, with no scores."""
    columns: Block = {
        "method": cell.method.name,
        "task": cell.method.task,
        "profile": cell.source.name,
        "cohort": cell.source.name,
        "samples": cell.samples,
        "mutations": cell.mutations,
        "split": cell.split,
        "replicate": cell.replicate,
        "seed": cell.seed,
        "failed": bool(outcome.error),
        "error": outcome.error,
    } | outcome.numbers
    if cell.part in EXTRACTIONS:
        reference = cell.source.profile.reference
        shares = cell.source.profile.shares
        columns["true_rank"] = len(shares)
        if not outcome.error:
            cosines = cosine_matrix(outcome.array.astype(float), reference.to_numpy())
            columns |= nearest_references(cosines, reference.columns, reference.columns.isin(shares.index))
    elif cell.part == "refit":
        columns["signature"] = cell.source.profile.reference.columns.to_numpy(object)
        if not outcome.error:
            columns |= dict(zip(REFIT_COLUMNS, outcome.array.T, strict=True))
    return columns


def table(part: str, blocks: Sequence[Block]) -> pd.DataFrame:
    """Stack the blocks of a part, which may have none."""
    lengths = [max(np.size(each.get(axis, 0)) for axis in ("best", "signature")) for each in blocks]

    def column(name: str) -> Any:
        values = [each.get(name, np.nan) for each in blocks]
        if not any(isinstance(value, np.ndarray) for value in values):
            return pd.Index(values, dtype=None if values else float).repeat(lengths)
        return np.concatenate([np.broadcast_to(value, length) for value, length in zip(values, lengths, strict=True)])

    names = (*AXES[part], "replicate", *MEASURES[part], "seconds", "seed", "failed", "error")
    return pd.DataFrame({name: column(name) for name in names}).astype({"failed": bool, "error": "str"})


def scored(cosines: pd.DataFrame, cutoffs: Sequence[float]) -> pd.DataFrame:
    """From a row an extracted signature to a row for each cell and cut-off."""
    axes = [*SIMULATED, "replicate"]
    cosines = cosines.set_axis(cosines.groupby(axes, sort=False).ngroup())
    cells = cosines[~cosines.index.duplicated()].drop(columns=list(_BY_SIGNATURE))
    cells = cells.loc[cells.index.repeat(len(cutoffs))]
    scores = confusion(cosines, cutoffs)
    if cells["failed"].any():
        measured = scores.columns.drop("cutoff")
        scores[measured] = scores[measured].mask(cells["failed"], axis=0)
    return pd.concat([cells[axes], scores, cells.drop(columns=axes)], axis=1).reset_index(drop=True)

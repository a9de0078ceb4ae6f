"""From cells and their outcomes to the rows of a study's tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from sigkit.evaluation.scores import confusion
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
_COUNTS = ("true_positives", "false_positives", "true_negatives", "false_negatives")
_RECOVERY = (
    *("cutoff", "sensitivity", "specificity", "precision", "f1", "mean_cosine", *_COUNTS),
    *("rank", "true_rank", "reconstruction_error"),
)
MEASURES = {
    "recovery": _RECOVERY,
    "rank": _RECOVERY,
    "refit": ("signature", *REFIT_COLUMNS, "mse"),
    "reconstruction": ("reconstruction_error", "error_as_fitted"),
    "timing": (),
}

Block = dict[str, Any]  # a cell's columns: single values, or arrays with a value for each cut-off or signature


def block(cell: Cell, outcome: Outcome, cutoffs: Sequence[float]) -> Block:
    """Score an outcome. A failed cell keeps its rows, with no scores."""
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
    if cell.part in ("recovery", "rank"):
        reference, shares = cell.source.profile.reference, cell.source.profile.shares
        columns |= {"cutoff": np.array(cutoffs), "true_rank": len(shares)}
        if not outcome.error:
            cosines = cosine_matrix(outcome.array.astype(float), reference.to_numpy())
            columns |= confusion(cosines, reference.columns.isin(shares.index), cutoffs) | {"rank": len(cosines)}
    elif cell.part == "refit":
        columns["signature"] = cell.source.profile.reference.columns.to_numpy(object)
        if not outcome.error:
            columns |= dict(zip(REFIT_COLUMNS, outcome.array.T, strict=True))
    return columns


def table(part: str, blocks: Sequence[Block]) -> pd.DataFrame:
    """Stack the blocks of a part, which may have none."""
    lengths = [max(np.size(each.get(axis, 0)) for axis in ("cutoff", "signature")) for each in blocks]

    def column(name: str) -> Any:
        values = [each.get(name, np.nan) for each in blocks]
        if not any(isinstance(value, np.ndarray) for value in values):
            return pd.Index(values, dtype=None if values else float).repeat(lengths)
        return np.concatenate([np.broadcast_to(value, length) for value, length in zip(values, lengths, strict=True)])

    names = (*AXES[part], "replicate", *MEASURES[part], "seconds", "seed", "failed", "error")
    return pd.DataFrame({name: column(name) for name in names}).astype({"failed": bool, "error": "str"})

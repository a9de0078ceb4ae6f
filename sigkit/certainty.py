"""The rule that turns a fit's probabilities into verdicts, and the table that holds both."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from sigkit.results import Fit

VERDICTS = ("present", "cannot tell", "absent")
RULE = (
    "*Present* needs a probability of 90%, and at least half as many mutations as the detection limit, which is the "
    "most that could go unseen in that sample. In a sample that the reference does not describe, it also needs twice "
    "as many as are unexplained. *Absent* needs a probability of 90% too, and a limit of no more than a "
    "tenth of the sample. Otherwise we *cannot tell*."
)


def has_verdicts(fit: "Fit") -> bool:
    """Whether the fit's method gives what a verdict needs."""
    return {"presence", "detection_limit"} <= fit.diagnostics.keys()


def judge(fit: "Fit", certainty: float = 0.9, tolerance: float = 0.1) -> pd.DataFrame:
    """Signatures x samples verdicts; `sigkit.verdicts` explains the options."""
    presence = fit.diagnostics["presence"].to_numpy()
    limit = fit.diagnostics["detection_limit"].to_numpy()
    totals = fit.catalogue.sum().to_numpy()
    exposures = fit.exposures.to_numpy()
    # A process that the reference lacks lands on the nearest signatures, and only its remainder shows as unexplained.
    unexplained = totals * np.where(fit.quality.get("flagged", False), fit.quality.get("unexplained", 0), 0)
    is_enough = (exposures > 0) & (exposures >= np.maximum(limit / 2, 2 * unexplained))
    present = (presence >= certainty) & is_enough & (limit < totals)
    would_show = (limit <= tolerance * totals) & (totals > 0)
    absent = (presence + certainty <= 1) & (exposures == 0) & would_show
    return pd.DataFrame(in_words(present, absent), fit.exposures.index, fit.exposures.columns, dtype=object)


def in_words(present: np.ndarray, absent: np.ndarray) -> np.ndarray:
    """One of `VERDICTS` for each cell of two masks that never both hold."""
    return np.array(VERDICTS, object)[np.select([present, absent], [0, 2], 1)]


def long_table(fit: "Fit", signatures: pd.Index) -> pd.DataFrame:
    """The rows of `Fit.table` for these signatures."""
    totals = fit.catalogue.sum().clip(lower=1)
    found = fit.diagnostics
    missing = fit.exposures * np.nan
    columns = {"mutations": fit.exposures, "share": fit.shares}
    columns |= {end: (found.get(end, missing) / totals).clip(upper=1) for end in ("lower", "upper")}
    columns["probability"] = found.get("presence", missing)
    columns["verdict"] = judge(fit) if has_verdicts(fit) else missing
    index = pd.MultiIndex.from_product([fit.exposures.columns, signatures], names=["sample", "signature"])
    table = pd.DataFrame({name: wide.loc[signatures].to_numpy().T.ravel() for name, wide in columns.items()}, index)
    return table.reset_index()

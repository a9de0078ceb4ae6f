"""What rank rules share: the candidates, the search, measures of fit, and the record of a choice."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from sigkit.errors import InputError, whole_number
from sigkit.problem import Problem
from sigkit.progress import track

Found = TypeVar("Found")


def candidates(problem: Problem, min_rank: int, max_rank: int) -> range:
    """The ranks to try: the one asked for, or a method's range cut to what the catalogue can support."""
    least = whole_number("min_rank", min_rank)
    most = whole_number("max_rank", max_rank)
    if least > most:
        raise InputError(f"min_rank={least} is above max_rank={most}. Raise max_rank, or lower min_rank.")
    if problem.rank is not None:
        return range(problem.rank, problem.rank + 1)
    held = problem.reference.shape[1]
    supported = min(held + len(problem.samples), int(problem.counts.any(axis=1).sum()))
    least = max(min(least, supported), held)
    return range(least, max(min(held + most, supported), least) + 1)


def scan_ranks(
    ranks: range,
    attempt: Callable[[int, Found | None], tuple[Found, dict[str, Any]]],
    enough: Callable[[pd.DataFrame], bool] = lambda evidence: False,
) -> tuple[dict[int, Found], pd.DataFrame]:
    """Try rank after rank, until the evidence so far is `enough`. Returns each rank's result, and the evidence.

    ``attempt(rank, result of the rank before)`` gives a result and its row of evidence.
    """
    found: dict[int, Found] = {}
    rows = {}
    for rank in track(iter(ranks), "Choosing the rank"):
        found[rank], rows[rank] = attempt(rank, found.get(rank - 1))
        if enough(evidence_table(rows)):
            break
    return found, evidence_table(rows)


def past_peak(merit: pd.Series, patience: int = 2) -> bool:
    """Whether `patience` ranks have been tried beyond the best."""
    return int(merit.index[-1]) - int(merit.idxmax()) >= patience


def fit_measures(counts: np.ndarray, fitted: np.ndarray) -> dict[str, float]:
    """The residual sum of squares, and the share of the uncentred sum of squares that is explained."""
    rss = float(np.square(counts - fitted).sum())
    return {"explained_variance": 1 - rss / float(np.square(counts).sum()), "rss": rss}


def evidence_table(rows: dict[int, dict[str, Any]]) -> pd.DataFrame:
    """A row a rank."""
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="rank"))


def rank_notes(evidence: pd.DataFrame, rule: str, chosen: int, merit: pd.Series | None = None) -> dict[str, Any]:
    """The diagnostics of a choice. The runner-up has the highest `merit`; without one it is the nearest rank."""
    if merit is None:
        merit = -abs(evidence.index.to_series() - chosen)
    others = merit.drop(chosen).dropna()
    return {
        "rank_evidence": evidence,
        "rank_rule": rule,
        "runner_up_rank": int(others.idxmax()) if len(others) else None,
    }


def elbow_depths(errors: pd.Series) -> pd.Series:
    """How far the logarithm of each rank's error lies below the line from the first rank's to the last's."""
    logs = np.log(errors + 1e-9 * errors.max() + 1e-300)
    return np.linspace(logs.iloc[0], logs.iloc[-1], len(logs)) - logs


def last_worth_adding(gains: pd.Series, least: float | pd.Series) -> int:
    """The rank before the first whose gain is below `least`, or else the last. A missing gain is never below it."""
    below = (gains < least).to_numpy()
    return int(gains.index[max(below.argmax() - 1, 0) if below.any() else -1])

"""Alternating non-negative lasso, with leading signatures held and some cells optionally hidden."""

from typing import NamedTuple

import numpy as np

from sigkit.solvers.regression.nnls import nnls_rows

_IMPUTATIONS = 5


class Rates(NamedTuple):
    """Each penalty as a share of the one that would zero every coefficient."""

    signature: float
    exposure: float


def lasso(design: np.ndarray, targets: np.ndarray, penalties: np.ndarray | float) -> np.ndarray:
    """Minimise ``|design @ x - y|^2 / 2 + penalty * sum(x)`` over x >= 0 for each column y, with its own penalty."""
    return nnls_rows(design.T @ design, targets.T @ design - np.reshape(penalties, (-1, 1))).T


def penalties_at(rate: float, design: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """`rate` times the largest product of each target with a column of `design`."""
    return rate * np.abs(design.T @ targets).max(axis=0, initial=0)


def alternate(
    counts: np.ndarray, start: np.ndarray, held: int, rates: Rates, rounds: int, hidden: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, list[float]]:
    """Fit K x N signatures from `start`, and N x G exposures, in turn; also return the objective of each round.

    Penalties are frozen at their first use. Cells in the mask `hidden` start as zeros and are replaced by their
    predictions after each fifth of the rounds. The round with the lowest objective since then is returned.
    """
    counts = counts if hidden is None else np.where(hidden, 0, counts)
    signatures = start.copy()
    exposures = lasso(start, counts, 0.0)
    objectives = []
    lowest = np.inf
    interval = max(rounds // _IMPUTATIONS, 1)
    for done in range(rounds):
        if hidden is not None and done and done % interval == 0:
            counts[hidden] = (signatures @ exposures)[hidden]
            lowest = np.inf
        free = exposures[held:].T
        rest = (counts - signatures[:, :held] @ exposures[:held]).T
        if not done:
            by_channel = penalties_at(rates.signature, free, rest)
        signatures[:, held:] = lasso(free, rest, by_channel).T
        if not done:
            by_sample = penalties_at(rates.exposure, signatures, counts)
        exposures = lasso(signatures, counts, by_sample)
        errors = (counts - signatures @ exposures).ravel()
        signature_penalty = (by_channel @ signatures[:, held:]).sum()
        exposure_penalty = (exposures @ by_sample).sum()
        objectives.append(errors @ errors / 2 + signature_penalty + exposure_penalty)
        if objectives[-1] < lowest:
            lowest = objectives[-1]
            best = (signatures.copy(), exposures)
    return *best, objectives

"""SparseSignatures: lasso-penalised signatures over a fixed background, chosen by bi-cross-validation."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from sigkit.errors import InputError, number_between, whole_number
from sigkit.extraction.parts.ranks import candidates, rank_notes
from sigkit.extraction.parts.runs import Engine, repeated
from sigkit.problem import Problem, Solution
from sigkit.solvers.nmf.lasso import Rates, alternate, lasso, penalties_at

_TOTAL = 2500
_RATE = 0.05
_GRID = (0.0, 0.01, 0.05, 0.1)
_ROUNDS, _START_RESTARTS, _HIDDEN = 30, 10, 0.01
_RULE = "the lowest median squared error on hidden cells, over ranks and penalties"


def extract(
    problem: Problem,
    *,
    signature_rate: float | Sequence[float] | None = None,
    exposure_rate: float | Sequence[float] | None = None,
    repetitions: int = 10,
    min_rank: int = 3,
    max_rank: int = 10,
) -> Solution:
    """Sparse signatures over a background, on samples rescaled to 2,500 mutations (Lal et al. 2021).

    The background counts towards the rank. It is the ``fixed=`` signatures, such as SBS5, or else the mean spectrum.
    As in the original, exposures are the lasso's own, so they need not add up to a sample's total.

    Parameters
    ----------
    signature_rate, exposure_rate : float or list of float, optional
        Lasso penalties, as shares of those that would zero everything; a list is cross-validated. By default
        0.05 with ``rank=``, and otherwise each of 0, 0.01, 0.05 and 0.1.
    repetitions : int
        Of the cross-validation. Each hides 1% of the cells that hold mutations.
    min_rank, max_rank : int
        Any ``fixed=`` signatures come on top of `max_rank`.
    """
    default = _GRID if problem.rank is None else _RATE
    pairs = product(_rates("signature_rate", signature_rate, default), _rates("exposure_rate", exposure_rate, default))
    grid = [Rates(*pair) for pair in pairs]
    repetitions = whole_number("repetitions", repetitions)
    totals = problem.counts.sum(axis=0)
    counts = problem.counts * (_TOTAL / totals)
    background = counts.mean(axis=1, keepdims=True) / _TOTAL if problem.signatures is None else problem.signatures
    starts = {rank: _start(counts, background, rank, problem) for rank in candidates(problem, min_rank, max_rank)}
    held = background.shape[1]
    rank = min(starts)
    rates = grid[0]
    notes: dict = {}
    if problem.rank is None or len(grid) > 1:
        rank, rates, notes = _cross_validate(counts, starts, held, grid, repetitions, problem)

    signatures, _, objectives = alternate(counts, starts[rank], held, rates, _ROUNDS)
    sums = signatures.sum(axis=0)
    signatures /= np.where(sums > 0, sums, 1)
    exposures = lasso(signatures, counts, penalties_at(rates.exposure, signatures, counts))
    return Solution(
        np.where(sums > 0, signatures, starts[rank]),
        exposures * (totals / _TOTAL),
        notes | {"signature_rate": rates.signature, "exposure_rate": rates.exposure, "objective": min(objectives)},
        per_signature={"pruned": sums == 0},
        names=["background"] if problem.signatures is None else [],
    )


def _rates(what: str, given: object, default: object) -> list[float]:
    given = default if given is None else given
    values = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not (rates := sorted({number_between(what, value, 0, 0.99) for value in values})):
        raise InputError(f"{what} is an empty list. Give at least one rate.")
    return rates


def _start(counts: np.ndarray, background: np.ndarray, rank: int, problem: Problem) -> np.ndarray:
    """The background, then KL-NMF of what it leaves."""
    if rank == background.shape[1]:
        return background
    rest = np.maximum(counts - background @ lasso(background, counts, 0.0), 1e-9)
    found = Engine(tolerance=1e-5).best(rest, rank - background.shape[1], _START_RESTARTS, problem)
    return np.hstack([background, found.signatures])


def _cross_validate(
    counts: np.ndarray, starts: dict[int, np.ndarray], held: int, grid: list[Rates], repetitions: int, problem: Problem
) -> tuple[int, Rates, dict]:
    errors = repeated(partial(_hidden_errors, counts, starts, held, grid), repetitions, problem, "Cross-validating")
    rows = [(rank, *rates) for rank, rates in product(starts, grid)]
    table = pd.DataFrame(rows, columns=["rank", "signature_rate", "exposure_rate"])
    table.insert(0, "hidden_error", np.median(errors, axis=0))
    evidence = table.loc[table.groupby("rank")["hidden_error"].idxmin()].set_index("rank")
    rank = int(evidence["hidden_error"].idxmin())
    notes = rank_notes(evidence, _RULE, rank, -evidence["hidden_error"]) | {"cross_validation": table}
    return rank, Rates(*evidence.loc[rank, ["signature_rate", "exposure_rate"]].tolist()), notes


def _hidden_errors(
    counts: np.ndarray, starts: dict[int, np.ndarray], held: int, grid: list[Rates], rng: np.random.Generator
) -> list[float]:
    """One repetition: the error of each rank and pair of rates, on the same hidden cells."""
    cells = np.flatnonzero(counts)
    hidden = np.zeros(counts.shape, bool)
    hidden.flat[rng.choice(cells, max(round(_HIDDEN * len(cells)), 1), replace=False)] = True
    fits = (alternate(counts, start, held, rates, _ROUNDS, hidden) for start, rates in product(starts.values(), grid))
    return [np.mean((np.rint(signatures @ exposures) - counts)[hidden] ** 2) for signatures, exposures, _ in fits]

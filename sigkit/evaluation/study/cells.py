"""One cell of a study: a method run once on one catalogue."""

import math
import os
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from sigkit.evaluation.scores import score_exposures
from sigkit.evaluation.study.contenders import Contender
from sigkit.evaluation.study.fingerprint import fingerprint, package_fingerprint
from sigkit.extraction.parts.hypermutators import split_hypermutators
from sigkit.simulation.api import Simulation, simulate
from sigkit.simulation.profiles import Profile

Answer = TypeVar("Answer")

CALLED_SHARE = 0.01  # a refit calls a signature that has this share of a sample's mutations
REFIT_COLUMNS = ("truth", "bias", "carriers", "carriers_called", "others_called")


@dataclass(frozen=True, eq=False)
class Simulated:
    """A profile, with the options of `simulate`."""

    profile: Profile
    options: dict[str, Any]

    @property
    def name(self) -> str:
        return self.profile.name

    @cached_property
    def key(self) -> str:
        return fingerprint([self.name, self.profile.shares, self.profile.reference, sorted(self.options.items())])


@dataclass(frozen=True, eq=False)
class RealCohort:
    """A real catalogue without its empty samples, the rank to extract, and the signatures to refit."""

    name: str
    catalogue: pd.DataFrame
    rank: int
    reference: pd.DataFrame | None

    @cached_property
    def key(self) -> str:
        return fingerprint([self.name, self.catalogue, self.rank, self.reference])


@dataclass(frozen=True, eq=False)
class Cell:
    """Everything that one run depends on. Real cohorts have no `mutations` axis, and only they are `split`."""

    part: str
    method: Contender
    source: Any  # Simulated or RealCohort
    samples: int
    mutations: float
    replicate: int
    study_seed: int
    split: bool = False

    @cached_property
    def seed(self) -> int:
        """Of the catalogue and the fit. Every method gets the same, whatever else is in the grid."""
        place = zlib.crc32(f"{self.source.name} {self.samples} {float(self.mutations)}".encode())
        return int(np.random.SeedSequence([self.study_seed, place, self.replicate]).generate_state(1)[0] >> 1)

    @cached_property
    def key(self) -> str:
        axes = (self.part, self.samples, float(self.mutations), self.replicate, self.study_seed, self.split)
        return fingerprint([package_fingerprint(), self.method.key, self.source.key, *axes])

    def simulated(self) -> Simulation:
        return simulate(self.source.profile, self.samples, self.mutations, self.seed, **self.source.options)


class Outcome(NamedTuple):
    """What a cell measured: plain numbers, and signatures or a refit's errors. `error` is why it failed, if it did."""

    numbers: dict[str, float]
    array: np.ndarray = np.empty(0)
    error: str = ""


def run_cell(cell: Cell) -> Outcome:
    """Run a cell. Whatever goes wrong in it is recorded, and stops no other cell."""
    try:
        cell.method.warm_up()
        return _RUNS[cell.part](cell)
    except (Exception, SystemExit) as error:
        return Outcome({}, error=f"{type(error).__name__}: {error}")


def lost_cell(cell: Cell) -> Outcome:
    """The outcome of a cell that kills every worker that tries it."""
    return Outcome({}, error="Its worker died at every attempt: a crash, or too little memory.")


def _timed(function: Callable[..., Answer], *arguments: Any) -> tuple[Answer, float]:
    """A call's answer and CPU seconds: this thread's, and those of any programs that it ran."""

    def clock() -> float:
        times = os.times()
        return time.thread_time() + times.children_user + times.children_system

    start = clock()
    return function(*arguments), clock() - start


def _distance(catalogue: pd.DataFrame, reconstruction: np.ndarray | None) -> float:
    return math.nan if reconstruction is None else float(np.linalg.norm(catalogue.to_numpy() - reconstruction))


def _extraction(cell: Cell) -> Outcome:
    truth = cell.simulated()
    rank = truth.signatures.shape[1] if cell.part == "recovery" else None
    (signatures, reconstruction), seconds = _timed(cell.method.extract, truth.catalogue, rank, cell.seed)
    numbers = {"reconstruction_error": _distance(truth.catalogue, reconstruction), "seconds": seconds}
    return Outcome(numbers, signatures.astype(np.float32))


def _refit(cell: Cell) -> Outcome:
    truth = cell.simulated()
    exposures, seconds = _timed(cell.method.refit, truth.catalogue, truth.profile.reference, cell.seed)
    errors = score_exposures(exposures, truth.exposures)
    carries = truth.exposures.reindex(exposures.index, fill_value=0).to_numpy() >= 0.5
    called = exposures.to_numpy() >= np.maximum(CALLED_SHARE * truth.catalogue.to_numpy().sum(axis=0), 0.5)
    tallies = [mask.sum(axis=1) for mask in (carries, carries & called, ~carries & called)]
    array = np.column_stack([errors["truth"], errors["bias"], *tallies])
    return Outcome({"mse": float(errors["mse"].sum()), "seconds": seconds}, array)


def _reconstruction(cell: Cell) -> Outcome:
    whole = cell.source.catalogue
    pieces = whole
    owners = np.arange(whole.shape[1])
    if cell.split:
        counts, owners = split_hypermutators(whole.to_numpy(float))
        pieces = pd.DataFrame(counts, whole.index).add_prefix("piece ")
    (_, fitted), seconds = _timed(cell.method.extract, pieces, cell.source.rank, cell.seed)
    summed = None if fitted is None else pd.DataFrame(fitted.T).groupby(owners).sum().to_numpy().T
    errors = {"reconstruction_error": _distance(whole, summed), "error_as_fitted": _distance(pieces, fitted)}
    return Outcome(errors | {"seconds": seconds})


def _timing(cell: Cell) -> Outcome:
    cohort = cell.source
    order = np.random.default_rng([cell.study_seed, cell.replicate]).permutation(cohort.catalogue.shape[1])
    catalogue = cohort.catalogue.iloc[:, order[: cell.samples]]
    if cell.method.task == "extraction":
        return Outcome({"seconds": _timed(cell.method.extract, catalogue, cohort.rank, cell.seed)[1]})
    return Outcome({"seconds": _timed(cell.method.refit, catalogue, cohort.reference, cell.seed)[1]})


_RUNS = {
    "recovery": _extraction,
    "rank": _extraction,
    "refit": _refit,
    "reconstruction": _reconstruction,
    "timing": _timing,
}

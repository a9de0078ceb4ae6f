"""`Study`, the result of `evaluate`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from sigkit import storage
from sigkit.errors import InputError, as_list, choose
from sigkit.evaluation.scores import checked_cutoffs, monte_carlo
from sigkit.evaluation.study.rows import AXES, EXTRACTIONS, SIMULATED, scored

SHIPPED = Path(__file__).with_name("shipped")

_SHARE = (0, 1)
_SIZE = (0, math.inf)
_ANY = (-math.inf, math.inf)
_RECOVERY_SCORES = dict.fromkeys(("sensitivity", "specificity", "precision", "f1", "mean_cosine"), _SHARE)
_SUMMARIES = ("summary", "ranks", "bias", "mse", "reconstruction", "timing", "failures", "coverage")


@dataclass(eq=False, repr=False)
class Study:
    """A comparison of methods.

    Each summary has a row a setting, with the number of ``replicates`` that worked and that ``failed``. A score is the
    mean over those that worked, and ``<score>_lower`` and ``<score>_upper`` are its 95% Monte Carlo interval.

    Attributes
    ----------
    runs : dict of DataFrame
        Every replicate of each part: ``recovery``, ``rank``, ``refit``, ``reconstruction`` and ``timing``.
        A part that was not run is empty. ``seconds`` is CPU time; ``seed`` remakes a row's catalogue and fit.
    parameters : dict
    cosines : dict of DataFrame
        For ``recovery`` and ``rank``, a row an extracted signature: its ``best`` reference, their ``cosine``, and
        whether that reference ``is_true``. Empty for a study saved by sigkit 0.1.0.
    """

    runs: dict[str, pd.DataFrame]
    parameters: dict[str, Any] = field(default_factory=dict)
    cosines: dict[str, pd.DataFrame] = field(default_factory=dict)

    def at(self, cutoffs: float | Sequence[float]) -> "Study":
        """The same study scored at other cut-offs h, with nothing run again."""
        cutoffs = checked_cutoffs(cutoffs)
        if not self.cosines:
            raise InputError("This study was saved without its cosines, so it has only its own cut-offs. Run it again.")
        runs = self.runs | {part: scored(table, cutoffs) for part, table in self.cosines.items()}
        return Study(runs, self.parameters | {"cutoffs": cutoffs}, self.cosines)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each method, profile, samples, mutations, replicate and cutoff, extracted at the true rank."""
        return self.runs["recovery"]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """`table` over replicates: sensitivity, specificity, precision, F1, cosine, reconstruction error, seconds."""
        scores = _RECOVERY_SCORES | {"reconstruction_error": _SIZE, "seconds": _SIZE}
        return monte_carlo(self.table, [*SIMULATED, "cutoff"], scores)

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """As `summary` when methods choose the rank, with ``rank_error`` (chosen minus true) and ``rank_right``."""
        runs = self.runs["rank"]
        error = runs["rank"] - runs["true_rank"]
        runs = runs.assign(rank_error=error, rank_right=(error == 0).astype(float).where(error.notna()))
        scores = {"rank": _SIZE, "rank_error": _ANY, "rank_right": _SHARE} | _RECOVERY_SCORES | {"seconds": _SIZE}
        return monte_carlo(runs, [*SIMULATED, "true_rank", "cutoff"], scores)

    @cached_property
    def bias(self) -> pd.DataFrame:
        """Each refit method's bias for each signature, beside the true exposure, in mutations a sample."""
        return monte_carlo(self.runs["refit"], [*SIMULATED, "signature"], {"bias": _ANY, "truth": _SIZE})

    @cached_property
    def mse(self) -> pd.DataFrame:
        """Each refit method's squared error in a sample, summed over the signatures."""
        return monte_carlo(self.cells("refit"), SIMULATED, {"mse": _SIZE, "seconds": _SIZE})

    @cached_property
    def reconstruction(self) -> pd.DataFrame:
        """Frobenius error on real cohorts: of the original samples, and ``error_as_fitted`` of the split ones."""
        scores = dict.fromkeys(("reconstruction_error", "error_as_fitted", "seconds"), _SIZE)
        return monte_carlo(self.runs["reconstruction"], AXES["reconstruction"], scores)

    @cached_property
    def timing(self) -> pd.DataFrame:
        """CPU seconds against the number of samples of a real cohort."""
        return monte_carlo(self.runs["timing"], AXES["timing"], {"seconds": _SIZE})

    def pooled(self, by: Sequence[str] = ("method",), part: str = "recovery") -> pd.DataFrame:
        """The scores of ``recovery`` or ``rank``, averaged over every axis but the cut-off and those in `by`."""
        runs = self.runs[choose("part", part, EXTRACTIONS)]
        axes = [choose("axis", axis, SIMULATED) for axis in as_list(by)]
        return monte_carlo(runs, [*axes, "cutoff"], _RECOVERY_SCORES, [axis for axis in SIMULATED if axis not in axes])

    def cells(self, part: str) -> pd.DataFrame:
        """The first row of each cell of a part, for values that are the same at every cut-off or signature."""
        return self.runs[part].drop_duplicates([*AXES[part], "replicate"])

    @cached_property
    def _all_cells(self) -> pd.DataFrame:
        ran = [self.cells(part).assign(part=part) for part, runs in self.runs.items() if len(runs)]
        return pd.concat(ran or [self.table.assign(part="")], ignore_index=True)

    @cached_property
    def failures(self) -> pd.DataFrame:
        """The number of failed cells for each part, method and message."""
        failed = self._all_cells[self._all_cells["failed"]]
        return failed.groupby(["part", "method", "error"], sort=False).size().reset_index(name="cells")

    @cached_property
    def coverage(self) -> pd.DataFrame:
        """What was run: cells, replicates, failures and CPU seconds for each part and method."""
        groups = self._all_cells.groupby(["part", "method"], sort=False)
        columns = {"cells": ("failed", "size"), "replicates": ("replicate", "nunique"), "failed": ("failed", "sum")}
        return groups.agg(**columns, seconds=("seconds", "sum")).reset_index()

    def save(self, folder: storage.PathLike, *, overwrite: bool = False) -> None:
        """Write the study to a new folder that `load_study` opens. Every table is also written as TSV."""
        with storage.whole_folder(folder, overwrite) as scratch:
            self.write_runs(scratch / "runs")
            named = {"table": self.table} | {name: getattr(self, name) for name in _SUMMARIES}
            named |= {f"runs/{part}": runs for part, runs in self.runs.items() if part != "recovery"}
            for name, table in named.items():
                if len(table):
                    storage.write_tsv(table.set_index(table.columns[0]), scratch / f"{name}.tsv")
            storage.write_manifest(
                scratch, result="study", parameters=self.parameters, seed=self.parameters.get("seed")
            )

    def write_runs(self, folder: Path) -> None:
        """Write `runs` and `cosines` exactly and compactly, a file a part."""
        folder.mkdir(exist_ok=True)
        for name, table in (self.runs | {f"{part}.cosines": each for part, each in self.cosines.items()}).items():
            table.to_parquet(folder / f"{name}.parquet", compression="zstd", index=False)

    def __repr__(self) -> str:
        ran = self.coverage
        return (
            f"Study({ran['method'].nunique()} methods, {ran['cells'].sum():,} cells, {ran['failed'].sum():,} failed, "
            f"{ran['seconds'].sum() / 60:.1f} CPU minutes)"
        )

    def _repr_html_(self) -> str:
        shown = [table for table in (self.coverage, self.failures) if len(table)]
        tables = "".join(table.to_html(index=False, float_format="{:,.1f}".format, border=0) for table in shown)
        return f"<p><b>{escape(repr(self))}</b></p>{tables}"


def load_study(folder: storage.PathLike) -> Study:
    """Open a study written by `Study.save` or by ``sigkit evaluate``.

    Parameters
    ----------
    folder : path

    Returns
    -------
    Study
    """
    manifest = storage.read_manifest(folder)
    if manifest.get("result") != "study":
        raise InputError(f"{folder} does not hold a study. Give a folder written by sigkit evaluate.")
    files = Path(folder).expanduser() / "runs"
    with_cosines = [part for part in EXTRACTIONS if f"runs/{part}.cosines.parquet" in manifest["files"]]
    with storage.reading(folder):
        runs = {part: pd.read_parquet(files / f"{part}.parquet") for part in AXES}
        cosines = {part: pd.read_parquet(files / f"{part}.cosines.parquet") for part in with_cosines}
    return Study(runs, manifest["parameters"], cosines)


def shipped_study() -> Study:
    """The comparison of every built-in method that comes with sigkit; docs/study.md says how much was run.

    Returns
    -------
    Study
    """
    return load_study(SHIPPED)

"""`Results`: all that the stages found for one cohort, which is what a report is made from."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sigkit import channels, plots, storage
from sigkit.analyses.burden import burden
from sigkit.catalogue.cohort import Cohort, read_cohort
from sigkit.catalogue.contents import CUSTOM
from sigkit.launch.batch.parameters import RUN_STAGES
from sigkit.results import Fit, load, load_fits

JOINT = "with-reference"


@dataclass(eq=False, repr=False)
class Results:
    """A cohort, and whatever has been found in it.

    Attributes
    ----------
    cohort : Cohort
    refits, extractions : dict of Fit
        By kind, the leading kind first.
    processes : DataFrame or None
        From `sigkit.processes`.
    groups : Series or None
        Each sample's group, named after the sheet's column.
    title : str
    settings : dict
        Each stage's parameters.
    checks : dict of Fit
        Further extractions of the leading kind: by other methods, and `JOINT` with the reference.
    tables : dict of DataFrame
        The smaller analyses, such as ``apobec`` and ``ID83/associations``. Each is saved under that path, less the
        leading kind.
    warnings : list of str
    """

    cohort: Cohort
    refits: dict[str, Fit] = field(default_factory=dict)
    extractions: dict[str, Fit] = field(default_factory=dict)
    processes: pd.DataFrame | None = None
    groups: pd.Series | None = None
    title: str = ""
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    checks: dict[str, Fit] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def burden(self) -> pd.DataFrame:
        """A row a sample: its count of each kind, and ``per_megabase`` if the territory's size is known."""
        return self.tables["burden"] if "burden" in self.tables else burden(self.cohort)

    @cached_property
    def order(self) -> pd.Index | None:
        """The samples in the order of every chart that sets them side by side, if there is a refit."""
        leading = next(iter(self.refits.values()), None)
        return None if leading is None else plots.sample_order(leading.exposures, self.processes)

    @property
    def catalogues(self) -> dict[str, pd.DataFrame]:
        """The catalogue of each kind that was fitted, or of every kind if none was."""
        fits = self.refits or self.extractions
        return {kind: fit.catalogue for kind, fit in fits.items()} or self.cohort.catalogues

    def is_coherent(self) -> bool:
        """Whether every fit is of this cohort's counts, which a stage that was run again need not be."""
        for kind, fit in [*self.refits.items(), *self.extractions.items()]:
            if kind not in (*self.cohort.kinds, self.cohort.kind or CUSTOM):
                return False
            counts = self.cohort.catalogue if kind == CUSTOM else self.cohort.of_kind(kind).catalogue
            if set(counts.columns) != set(fit.catalogue.columns):
                return False
            formalin_removed = fit.task == "extract" and self.settings.get("extract", {}).get("ffpe")
            if not formalin_removed and not np.allclose(counts.sum()[fit.catalogue.columns], fit.catalogue.sum()):
                return False
        return True

    def save(self, folder: storage.PathLike, *, overwrite: bool = False) -> None:
        """Write one stage's results: its leading fit or the cohort, a folder for each other fit, and the tables."""
        fits = self.refits | self.extractions
        leading = next(iter(fits), "")
        others = {kind: fit for kind, fit in fits.items() if kind != leading}
        others |= {f"checks/{name}": fit for name, fit in self.checks.items()}
        named = {"processes": self.processes, "groups": None if self.groups is None else self.groups.to_frame()}
        tables = {name: table for name, table in (self.tables | named).items() if table is not None}
        with storage.whole_folder(folder, overwrite) as scratch:
            (fits[leading] if fits else self.cohort).save(scratch)
            for name, fit in others.items():
                fit.save(scratch / name)
            for name, table in tables.items():
                labelled = table.set_index(table.columns[0]) if isinstance(table.index, pd.RangeIndex) else table
                path = scratch / f"{name.removeprefix(f'{leading}/')}.tsv"
                storage.write_tsv(labelled, path)
            reported = [name for name in tables if "/diagnostics/" not in name and not name.endswith("/table")]
            (scratch / "exact").mkdir(exist_ok=True)
            for name in reported:
                tables[name].to_parquet(_exact(scratch, name))
            in_cosmic = channels.cosmic_kind(self.cohort.catalogue.index) is not None
            storage.write_manifest(scratch, checks=list(self.checks), analyses=reported, in_cosmic=in_cosmic)

    @classmethod
    def load(cls, folder: storage.PathLike) -> "Results":
        """Open a run, or the folder of one stage."""
        root = Path(folder).expanduser()
        manifest = storage.read_manifest(root)
        fits: dict[str, dict[str, Fit]] = {"refit": {}, "extract": {}}
        for fit in load_fits(root):
            fits[fit.task][channels.kind_of(fit.catalogue.index) or CUSTOM] = fit
        own = [fit.catalogue for fit in (fits["refit"] or fits["extract"]).values()]
        cohort = read_cohort(own if manifest.get("result") == "fit" else root)
        results = cls(cohort, fits["refit"], fits["extract"], title=manifest.get("title", ""))
        for stage in [root / name for name in RUN_STAGES] if manifest.get("result") == "run" else [root]:
            if storage.holds_results(stage):
                results._add_stage(stage)
        results.processes = results.tables.pop("processes", None)
        if "groups" in results.tables:
            results.groups = results.tables.pop("groups").iloc[:, 0]
        return results

    def _add_stage(self, folder: Path) -> None:
        manifest = storage.read_manifest(folder)
        if "stage_parameters" in manifest:
            self.settings[manifest["stage"]] = manifest["stage_parameters"]
        self.warnings += manifest.get("warnings", [])
        self.checks |= {name: load(folder / "checks" / name) for name in manifest.get("checks", ())}
        with storage.reading(folder):
            self.tables |= {name: pd.read_parquet(_exact(folder, name)) for name in manifest.get("analyses", ())}


def _exact(folder: Path, name: str) -> Path:
    return folder / "exact" / f"analyses.{name.replace('/', '.')}.parquet"

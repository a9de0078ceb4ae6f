"""What copy-number segments and rearrangements share: their files, ledger, catalogue and saving."""

import copy
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from sigkit import channels, storage
from sigkit.catalogue import tallies
from sigkit.errors import InputError, choose, counted, listed
from sigkit.files.text import discovery
from sigkit.files.text.bundles import Table
from sigkit.files.text.discovery import Files, Source
from sigkit.files.text.grids import is_workbook
from sigkit.files.variants import structure
from sigkit.files.variants.plan import Choice, make_plan
from sigkit.files.variants.sources import tables_in
from sigkit.files.variants.survey import COPY_NUMBER, TOTAL_COPIES
from sigkit.limits import check_size
from sigkit.storage import PathLike

_TABLES = ("table", "ledger", "dropped")


@dataclass(repr=False, eq=False)
class LargeVariants:
    """Classified events of one kind, and an account of the records that they came from."""

    KIND: ClassVar[str]
    REASONS: ClassVar[Mapping[str, str]]

    table: pd.DataFrame
    ledger: pd.DataFrame
    dropped: pd.DataFrame
    notes: list[str]
    provenance: dict[str, Any]
    inputs: list[str]

    @property
    def samples(self) -> pd.Index:
        """The samples in alphabetical order, those with nothing counted included."""
        return self.ledger.index.rename(None)

    @property
    def kinds(self) -> list[str]:
        """The kinds of catalogue available."""
        return [self.KIND]

    def catalogue(self, kind: str = "") -> pd.DataFrame:
        """Channels x samples, in events, with the build in ``attrs`` where it is known."""
        choose("catalogue kind", kind or self.KIND, [self.KIND])
        labels = channels.labels(self.KIND)
        matrix = pd.DataFrame(_crossed(self.table[self.KIND], self.table["sample"]), labels, self.samples)
        matrix.attrs = copy.deepcopy(self.provenance)
        return matrix

    def of_samples(self, samples: Iterable[str]) -> Self:
        """The same for those of `samples` that are here."""
        kept = self.samples[self.samples.isin(list(samples))]
        table = tallies.rows_of_samples(self.table, kept)
        dropped = self.dropped[self.dropped["sample"].isin(kept)]
        return replace(self, table=table, dropped=dropped, ledger=self.ledger.loc[kept].rename_axis("sample"))

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write ``<kind>.tsv``, ``ledger.tsv``, the tables as parquet, and a manifest."""
        name = f"{self.KIND}.tsv"
        with storage.whole_folder(folder, overwrite) as scratch:
            storage.write_tsv(self.catalogue(), scratch / name)
            storage.write_tsv(self.ledger, scratch / "ledger.tsv")
            for table in _TABLES:
                getattr(self, table).to_parquet(scratch / f"{table}.parquet")
            storage.write_manifest(
                scratch,
                result=type(self).__name__.lower(),
                catalogue=name,
                provenance=self.provenance,
                notes=self.notes,
                inputs=storage.file_hashes(path for path in self.inputs if Path(path).is_file()),
            )

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        """Open a folder written by `save`."""
        manifest = storage.read_manifest(folder)
        if manifest.get("result") != cls.__name__.lower():
            raise InputError(f"{folder} does not hold {cls.__name__.lower()}.")
        with storage.reading(folder):
            table, ledger, dropped = (pd.read_parquet(Path(folder).expanduser() / f"{n}.parquet") for n in _TABLES)
        for name, categories in (("sample", ledger.index.rename(None)), (cls.KIND, channels.labels(cls.KIND))):
            table[name] = table[name].astype("category").cat.set_categories(categories)
        return cls(table, ledger, dropped, manifest["notes"], manifest["provenance"], list(manifest["inputs"]))

    @classmethod
    def account(cls, records: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The ledger and the dropped records, from each record's sample, file, line, and "" or one of REASONS."""
        counts = _crossed(records["sample"], records["reason"])
        ledger = tallies.ledger_of(counts, records["sample"].cat.categories, cls.REASONS)
        dropped = records.loc[records["reason"] != "", ["sample", "file", "line", "reason"]]
        return ledger, dropped.reset_index(drop=True)

    def warn(self, alerts: list[str]) -> Self:
        """Give each of these as a warning, and keep it among the notes."""
        self.notes[:0] = alerts
        for alert in alerts:
            warnings.warn(alert, stacklevel=3)
        return self

    def summary(self) -> str:
        """The ledger's totals, in words."""
        return tallies.ledger_summary(self.ledger, self.REASONS)

    def __repr__(self) -> str:
        samples = counted(len(self.samples), "sample")
        return f"{type(self).__name__}: {len(self.table):,} in {samples}; {self.KIND}\n{self.summary()}"

    def _repr_html_(self) -> str:
        return tallies.ledger_html(repr(self), self.ledger, self.notes, [])


def _crossed(rows: pd.Series, columns: pd.Series) -> np.ndarray:
    height = len(rows.cat.categories)
    width = len(columns.cat.categories)
    return tallies.cross_count(rows.cat.codes.to_numpy(), height, columns.cat.codes.to_numpy(), width)


def sources_of(files: Files, role: str) -> tuple[list[Source], list[str]]:
    """The files to read, and alerts on others. Those named one by one are all read; of a folder's, the plan chooses."""
    if isinstance(files, pd.DataFrame):
        return [discovery.frame_source(files)], []
    items = discovery.path_list(files)
    if any(Path(item).expanduser().is_dir() for item in items):
        surveys = make_plan(items, Choice()).files
        sources = structure.sources_in(surveys, role)
        if not sources and role == COPY_NUMBER:
            sources = structure.sources_in(surveys, TOTAL_COPIES)  # for the reader to say what they lack
        alerts = structure.alerts_on(surveys, role)
    else:
        found = discovery.find_files(items)
        paths = [path for path, optional in found.items() if discovery.may_be_table(path, optional)]
        stems = discovery.file_stems(paths)
        sources = [source for path in sorted(paths) for source in _sources_in(path, stems[path], role)]
        alerts = []
    if not sources:
        raise InputError(f"No file of {role} found in {listed(items)}. Name the file itself to learn what it lacks.")
    return sources, alerts


def _sources_in(path: Path, stem: str, role: str) -> list[Source]:
    """A file, or each sheet of a workbook that has the role."""
    sheets = [sheet for sheet in tables_in(path) if sheet.content == role] if is_workbook(path) else []
    sources = [replace(sheet.open(0), stem=sheet.label.stem if len(sheets) > 1 else stem) for sheet in sheets]
    return sources or [discovery.file_source(path, stem=stem)]


def paths_of(sources: list[Source]) -> list[str]:
    """The files behind these tables, a workbook once however many its sheets."""
    return list(dict.fromkeys(str(source.path) for source in sources if source.path))


def joined(tables: list[Table]) -> pd.DataFrame:
    """The records of all files, with texts as categoricals. A file with no record still names its sample."""
    sources, _, parts = zip(*tables, strict=True)
    sizes = [len(part["line"]) for part in parts]
    check_size("segments or junctions", sum(sizes))
    columns: dict[str, Any] = {}
    for name in parts[0]:
        values = np.concatenate([part[name] for part in parts])
        columns[name] = _categorical(values) if values.dtype == object else values
    empty = {source.stem for source, size in zip(sources, sizes, strict=True) if not size}
    samples = pd.Index(sorted({*columns["sample"].categories.tolist(), *empty}), dtype="str")
    check_size("samples", len(samples))
    columns["sample"] = columns["sample"].set_categories(samples)
    columns["file"] = pd.Categorical.from_codes(np.repeat(range(len(sizes)), sizes), [s.name for s in sources])
    return pd.DataFrame(columns, copy=False)


def _categorical(texts: np.ndarray) -> pd.Categorical:
    """Samples and chromosomes come in runs, so only the first of each run is looked up."""
    opens_run = np.ones(len(texts), bool)
    opens_run[1:] = texts[1:] != texts[:-1]
    codes, categories = pd.factorize(texts[opens_run], sort=True)
    return pd.Categorical.from_codes(codes[np.cumsum(opens_run) - 1], pd.Index(categories, dtype="str"))

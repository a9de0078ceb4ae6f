"""A cohort from whatever an analyst has: variants, matrices or saved results, and perhaps a sample sheet."""

import copy
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from sigkit import channels, storage, tables
from sigkit.catalogue.contents import CUSTOM, SAVED_SHEET, Contents, Input, open_inputs, without_regions
from sigkit.catalogue.copy_number import Segments
from sigkit.catalogue.rearrangements import Rearrangements
from sigkit.catalogue.small_variants.mutations import Mutations
from sigkit.errors import InputError, as_list, choose, counted, listed, yes_or_no
from sigkit.files import read_matrix, read_sheet
from sigkit.files.builds import build_name
from sigkit.reference.selection import TERRITORIES, reference_for
from sigkit.reference.signatures import LATEST
from sigkit.storage import PathLike
from sigkit.tables import align_sheet


@dataclass(eq=False, repr=False)
class Cohort:
    """What `read_cohort` returns: every kind of catalogue that the input gave, one of which is in use.

    Attributes
    ----------
    catalogue : DataFrame
        The kind in use: channels x samples, with the build and territory in ``attrs`` where they are known.
    sheet : DataFrame or None
        The sample sheet, with a row for each sample of the cohort; empty cells where it lacks the sample.
    """

    catalogue: pd.DataFrame
    sheet: pd.DataFrame | None = None
    _contents: Contents = field(default_factory=Contents)

    @property
    def mutations(self) -> Mutations | None:
        """The classified mutations and the ledger, if the cohort came from variants."""
        return self._records("mutations")

    @property
    def segments(self) -> Segments | None:
        """The copy-number segments, if the input had any."""
        return self._records("segments")

    @property
    def rearrangements(self) -> Rearrangements | None:
        """The rearrangements, if the input had any."""
        return self._records("rearrangements")

    def _records(self, name: str) -> Any:
        load = self._contents.records.get(name)
        return load() if load else None

    @property
    def kinds(self) -> list[str]:
        """The kinds of catalogue available."""
        return [kind for kind in channels.KINDS if kind == self.kind or kind in self._contents.catalogues]

    @property
    def catalogues(self) -> dict[str, pd.DataFrame]:
        """By kind: `catalogue`, then each other kind that has a COSMIC set and is not empty.

        A kind has only the samples that were measured for it. An alphabet of the user's own is ``"counts"``.
        """
        others = {kind: self.of_kind(kind).catalogue for kind in channels.COSMIC_KINDS if kind in self.kinds}
        others = {kind: table for kind, table in others.items() if kind != self.kind and table.to_numpy().any()}
        return {self.kind or CUSTOM: self.catalogue} | others

    def of_kind(self, kind: str) -> "Cohort":
        """The same cohort with another of its `kinds` in use."""
        kind = choose("catalogue kind", kind, channels.KINDS)
        if kind == self.kind:
            return self
        return replace(self, catalogue=_counted(self._contents, kind, self.catalogue.attrs))

    def restated(self, build: str = "", territory: str = "") -> "Cohort":
        """The same cohort, said to be on another build or territory. An empty argument changes nothing."""
        catalogue = self.catalogue.copy(deep=False)
        if build:
            catalogue.attrs["build"] = build_name(build)
        if territory:
            territory = choose("territory", territory, TERRITORIES)
            if territory != catalogue.attrs.get("territory", territory):
                catalogue.attrs = without_regions(catalogue.attrs)
            catalogue.attrs["territory"] = territory
        return replace(self, catalogue=catalogue)

    def with_sheet(self, sheet: PathLike | pd.DataFrame) -> "Cohort":
        """The same cohort with a sample sheet, whose column of sample names is found from its values."""
        first, *others = (table.columns for table in self.catalogues.values())
        samples = first.append(others).unique()
        if isinstance(sheet, pd.DataFrame):
            sheet = sheet.reset_index(drop=sheet.index.name in (None, *sheet.columns))
            return replace(self, sheet=align_sheet(sheet.astype("str").rename(columns=str), samples))
        return replace(self, sheet=align_sheet(read_sheet(sheet), samples, str(sheet)))

    @property
    def kind(self) -> str | None:
        """The catalogue's kind, or None for an alphabet of the user's own."""
        return channels.kind_of(self.catalogue.index)

    def labels(self, column: str) -> pd.Series | None:
        """A column of the sample sheet, missing where a sample has no value. None if `column` is empty."""
        if not column:
            return None
        if self.sheet is None:
            raise InputError(f"Grouping or selecting by {column!r} needs a sample sheet. Give one as sheet.")
        values = self.sheet[choose("sample sheet column", column, self.sheet.columns)].reindex(self.catalogue.columns)
        return values.where(values != "")

    def samples(self, names: str | Sequence[str]) -> list[str]:
        """Check that `names` are samples of the cohort; ``"all"`` stands for every one."""
        names = as_list(names)
        known = self.catalogue.columns
        if names == ["all"]:
            return list(known)
        if unknown := [name for name in names if name not in known]:
            raise InputError(f"There is no sample {listed(unknown)}. The samples are {listed(known)}.")
        return names

    def catalogue_for(self, signatures: pd.DataFrame | None) -> pd.DataFrame:
        """The catalogue, summed to SBS96 if it is of a finer kind and `signatures` are not."""
        is_sbs96 = signatures is not None and channels.kind_of(signatures.index) == "SBS96"
        return channels.as_sbs96(self.catalogue) if is_sbs96 else self.catalogue

    def reference(
        self, signatures: PathLike = "", version: str | float = LATEST, *, whole_genome: bool = False
    ) -> tuple[pd.DataFrame | None, str]:
        """Signatures from a file, or else COSMIC's for this cohort if there are any, and a sentence on which."""
        if signatures:
            return read_matrix(signatures), f"the signatures in {Path(signatures).name}"
        if channels.cosmic_kind(self.catalogue.index) is None:
            return None, f"none, as COSMIC has no signatures for {self.kind or 'these channels'}"
        return reference_for(channels.as_sbs96(self.catalogue), version, whole_genome=whole_genome)

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write a folder that `read_cohort` opens: ``<kind>.tsv`` for each kind, the records and the sheet."""
        provenance = self.catalogue.attrs
        with storage.whole_folder(folder, overwrite) as scratch:
            if self.mutations is None:
                storage.write_manifest(scratch, result="matrix")
            else:
                self.mutations.save(scratch)
                if provenance == tables.attrs_of(self.mutations.provenance):
                    provenance = self.mutations.provenance
            for name in self._contents.records.keys() - {"mutations"}:
                self._records(name).save(scratch / name)
            in_use = self.kind or CUSTOM
            storage.write_tsv(self.catalogue, scratch / f"{in_use}.tsv")
            recounted = self.mutations.kinds if self.mutations else []
            for kind, count in self._contents.catalogues.items():
                if kind not in (in_use, *recounted) and not count().empty:
                    storage.write_tsv(count(), scratch / f"{kind}.tsv")
            if self.sheet is not None:
                (scratch / SAVED_SHEET).parent.mkdir(exist_ok=True)
                self.sheet.rename(index=str).to_parquet(scratch / SAVED_SHEET)
            storage.write_manifest(scratch, catalogue=f"{in_use}.tsv", provenance=provenance)

    def __repr__(self) -> str:
        totals = self.catalogue.sum()
        unit = channels.KINDS[self.kind].counted_from if self.kind else "mutations"
        empty = f"; {(totals == 0).sum():,} have none" if (totals == 0).any() else ""
        kind = self.kind or f"{len(self.catalogue):,}-channel"
        return (
            f"{kind} catalogue: {totals.sum():,.0f} {unit} in "
            f"{counted(len(totals), 'sample')} (median {totals.median():,.0f}{empty})"
        )


def read_cohort(
    source: Input | Iterable[Input],
    kind: str = "",
    *,
    build: str = "",
    territory: str = "",
    sheet: PathLike | pd.DataFrame = "",
    select: str | Sequence[str] = (),
    custom_channels: bool = False,
    **reading: Any,
) -> Cohort:
    """Read variants, count matrices or saved results, whichever `source` holds. Empty arguments mean "not given".

    Parameters
    ----------
    source : path or DataFrame, or a list of those
        As for `read_mutations` or `read_matrix`, a catalogue, or a folder that sigkit saved. Matrices of different
        kinds are one cohort's, and matrices of one kind are joined.
    kind : str
        The catalogue to use first. By default SBS96, or the kind that a matrix has.
    build, territory : str
        Such as ``"GRCh38"`` and ``"exome"``, where the files do not say. They choose the COSMIC set.
    sheet : path or DataFrame
        A table with a row a sample. The column that holds the samples' names is found from its values.
    select : str or list of str
        Keep the samples with ``"column=value"`` in the sheet. Values of one column are alternatives.
    custom_channels : bool
        Accept a file whose rows are no known mutation types. Any table of numbers would pass for one.
    **reading
        Options of `read_mutations`, such as ``genome``, and ``strands`` for `read_rearrangements`. A matrix needs
        none, and ignores them.

    Returns
    -------
    Cohort

    Examples
    --------
    >>> import sigkit
    >>> cohort = sigkit.read_cohort(sigkit.example_variants())
    >>> cohort.kinds
    ['SBS6', 'SBS96', 'SBS1536', 'SBS24576', 'DBS78']
    >>> cohort.of_kind("SBS6").catalogue.shape
    (6, 5)
    """
    kind = kind and choose("catalogue kind", kind, channels.KINDS)
    reading = {name: value for name, value in reading.items() if not (isinstance(value, str | list) and not value)}
    contents = open_inputs(source, yes_or_no("custom_channels", custom_channels), reading)
    if build and contents.attrs.get("build", build_name(build)) != build_name(build):
        raise InputError(f"The build is given as {build}, but the input is on {contents.attrs['build']}. Leave it out.")
    catalogue = _counted(contents, kind or contents.leading, contents.attrs)
    cohort = Cohort(catalogue, contents.sheet, contents).restated(build, territory)
    if not catalogue.to_numpy().any() and cohort.mutations and cohort.kind in cohort.mutations.kinds:
        warnings.warn(cohort.mutations.why_empty(str(cohort.kind)), stacklevel=2)
    if isinstance(sheet, pd.DataFrame) or sheet:
        cohort = cohort.with_sheet(sheet)
    if select:
        cohort = _selected(cohort, as_list(select))
    return cohort


def _counted(contents: Contents, kind: str, attrs: dict[str, Any]) -> pd.DataFrame:
    if kind not in contents.catalogues:
        if load := contents.records.get(channels.KINDS[kind].counted_from):
            load().catalogue(kind)  # says what the kind needs
        held = ", ".join(contents.catalogues).replace(CUSTOM, "other channels")
        raise InputError(f"The input holds {held or 'one matrix'}, not {kind}. Leave the kind out.")
    catalogue = contents.catalogues[kind]().copy(deep=False)
    catalogue.attrs = copy.deepcopy(attrs)
    return catalogue


def _selected(cohort: Cohort, conditions: Sequence[str]) -> Cohort:
    sheet = cohort.sheet
    if sheet is None:
        raise InputError(f"Selecting by {listed(conditions)} needs a sample sheet. Give one as sheet.")
    wanted: dict[str, pd.Series] = {}
    for condition in conditions:
        column, equals, value = (part.strip() for part in condition.partition("="))
        if not (column and equals):
            raise InputError(f"select takes column=value, not {condition!r}.")
        column = choose("sample sheet column", column, sheet.columns)
        labels = sheet[column].replace("", None)
        meets = labels.str.casefold() == value.casefold()
        if not meets.any():
            values = sorted(labels.dropna().unique())
            raise InputError(f"No sample has {condition}. Its values are {listed(values, 40)}.")
        wanted[column] = wanted.get(column, False) | meets
    sheet = sheet[pd.DataFrame(wanted).all(axis=1)]
    catalogue = cohort.catalogue.loc[:, cohort.catalogue.columns.isin(sheet.index)]
    if catalogue.empty:
        raise InputError(f"No sample meets all of {listed(conditions)}.")
    return Cohort(catalogue, sheet, cohort._contents.of_samples(sheet.index))

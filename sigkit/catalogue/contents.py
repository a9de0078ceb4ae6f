"""What an input holds: variants, matrices and saved results are opened here, and put together."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import pyarrow.parquet as pq

from sigkit import channels, storage, tables
from sigkit.catalogue.copy_number import Segments, segments_in
from sigkit.catalogue.rearrangements import Rearrangements, rearrangements_in
from sigkit.catalogue.small_variants.mutations import Mutations
from sigkit.catalogue.small_variants.reading import plan_for, read_mutations
from sigkit.errors import InputError, listed
from sigkit.files import is_matrix, read_matrix
from sigkit.files.text.discovery import HIDDEN_PREFIXES, names_variants
from sigkit.files.variants import structure
from sigkit.files.variants.survey import COPY_NUMBER, REARRANGEMENTS, TOTAL_COPIES
from sigkit.storage import PathLike

Input: TypeAlias = PathLike | pd.DataFrame
CUSTOM = "counts"  # stands for the kind of a matrix in the user's own alphabet
SAVED_SHEET = "exact/sheet.parquet"
_DOCUMENT = re.compile(r"(readme|licen[cs]e)(\.txt)?|.*\.(md|rst|pdf|html|docx|png|svg|log|md5)", re.IGNORECASE)
# The classes of what catalogues are counted from, by `Kind.counted_from`.
RECORDS: dict[str, Any] = {"mutations": Mutations, "segments": Segments, "rearrangements": Rearrangements}


@dataclass
class Contents:
    """Catalogues and records are made or loaded when first asked for.

    Records have ``kinds``, ``provenance``, ``catalogue(kind)``, ``of_samples(samples)``, ``save`` and ``load``.
    """

    catalogues: dict[str, Callable[[], pd.DataFrame]] = field(default_factory=dict)  # by kind
    records: dict[str, Callable[[], Any]] = field(default_factory=dict)  # by the keys of `RECORDS`
    attrs: dict[str, Any] = field(default_factory=dict)
    leading: str = "SBS96"  # the kind to use if none is asked for
    sheet: pd.DataFrame | None = None

    @classmethod
    def of_records(cls, name: str, records: Any) -> "Contents":
        count = records.count if name == "mutations" else records.catalogue  # a kind may be empty without a warning
        catalogues = {kind: partial(count, kind) for kind in records.kinds}
        leading = "SBS96" if name == "mutations" else records.kinds[0]
        return cls(_cached(catalogues), {name: _ready(records)}, tables.attrs_of(records.provenance), leading)

    @classmethod
    def of_matrix(cls, matrix: pd.DataFrame) -> "Contents":
        kind = channels.kind_of(matrix.index) or CUSTOM
        return cls({kind: _ready(matrix)}, {}, tables.attrs_of(matrix.attrs), kind)

    def of_samples(self, samples: pd.Index) -> "Contents":
        def columns(count: Callable[[], pd.DataFrame]) -> pd.DataFrame:
            return count().loc[:, count().columns.isin(samples)]

        def rows(load: Callable[[], Any]) -> Any:
            return load().of_samples(samples)

        catalogues = {kind: partial(columns, count) for kind, count in self.catalogues.items()}
        records = {name: partial(rows, load) for name, load in self.records.items()}
        return replace(self, catalogues=_cached(catalogues), records=_cached(records))


def _ready(value: Any) -> Callable[[], Any]:
    return lambda: value


def _cached(makers: dict[str, Any]) -> dict[str, Callable[[], Any]]:
    return {name: cache(make) for name, make in makers.items()}


def open_inputs(source: Input | Iterable[Input], custom_channels: bool, reading: dict[str, Any]) -> Contents:
    """Open each input as what its content shows it to be. All that holds variants is read together."""
    items = [source] if isinstance(source, str | os.PathLike | pd.DataFrame) else source
    parts: list[Contents] = []
    variants: list[Input] = []
    for item in items:
        if isinstance(item, pd.DataFrame):
            if item.select_dtypes("number").shape == item.shape:
                parts.append(Contents.of_matrix(tables.checked_catalogue(item).copy()))
            else:
                variants.append(item)
        elif not item:
            continue
        elif storage.holds_results(item):
            parts.append(_open_saved(Path(item).expanduser()))
        elif matrices := _matrices_in(Path(item).expanduser()):
            parts += [_open_matrix(file, custom_channels) for file in matrices]
        else:
            variants.append(item)
    if variants or not parts:
        parts = _open_variants(variants, reading) + parts
    return _together(parts)


def _open_variants(inputs: list[Any], reading: dict[str, Any]) -> list[Contents]:
    """A part for each class of records that these files, folders and patterns hold."""
    is_table = len(inputs) == 1 and isinstance(inputs[0], pd.DataFrame)
    strands = reading.pop("strands", None)
    plan = plan_for(inputs[0] if is_table else inputs, **reading)
    found: dict[str, Any] = {}
    if not plan.has_only_structure:
        found["mutations"] = read_mutations(plan, **reading)
    if sources := structure.sources_in(plan.files, REARRANGEMENTS):
        found["rearrangements"] = rearrangements_in(sources, strands, reading.get("tumour") or ())
    if sources := structure.sources_in(plan.files, COPY_NUMBER):
        found["segments"] = segments_in(sources)
    elif not found:  # refused, with what total copy numbers lack
        found["segments"] = segments_in(structure.sources_in(plan.files, TOTAL_COPIES))
    for name, role in (("rearrangements", REARRANGEMENTS), ("segments", COPY_NUMBER)):
        if name in found and "mutations" in found:
            strangers = found[name].samples.difference(found["mutations"].samples)
            alert = f"{listed(strangers)} have {name} but no small variants. Is each tumour named alike throughout?"
            found[name].warn([alert] if len(strangers) else [])
        elif name in found:
            found[name].warn(structure.alerts_on(plan.files, role))
    return [Contents.of_records(name, records) for name, records in found.items()]


def _matrices_in(path: Path) -> list[Path]:
    """The file if it is a matrix, or the files of a folder that holds nothing else but documents."""
    files = [path]
    if path.is_dir():
        shown = (file for file in path.iterdir() if not file.name.startswith(HIDDEN_PREFIXES))
        files = sorted(file for file in shown if not _DOCUMENT.fullmatch(file.name))
    return files if all(not names_variants(file) and is_matrix(file) for file in files) else []


def _open_matrix(file: Path, custom_channels: bool) -> Contents:
    matrix = read_matrix(file, counts=True)
    if not custom_channels and channels.kind_of(matrix.index) is None:
        raise InputError(
            f"The rows of {file} are not mutation types: {listed(matrix.index, 3)}. If it describes the samples, "
            "give it as the sample sheet. If it counts channels of your own, pass custom_channels=True."
        )
    return Contents.of_matrix(matrix)


def _open_saved(folder: Path) -> Contents:
    """Any folder of results that has a catalogue: a run, a cohort, mutations, a simulation or a fit."""
    manifest = storage.read_manifest(folder)
    result = manifest.get("result")
    files = manifest["files"]
    if result == "run":
        return _open_saved(folder / "catalogue")
    if "catalogue.tsv" in files:
        return Contents.of_matrix(read_matrix(folder / "catalogue.tsv"))
    homes = {name: folder / name for name in RECORDS if f"{name}/{storage.MANIFEST}" in files}
    if result in RECORDS:
        homes[result] = folder
    records = _cached({name: partial(RECORDS[name].load, home) for name, home in homes.items()})
    catalogues: dict[str, Any] = {}
    if result == "mutations":  # large catalogues are not saved, but counted again
        with storage.reading(folder):
            columns = pq.read_schema(folder / "mutations.parquet").names
        catalogues = {
            kind: lambda kind=kind: records["mutations"]().count(kind) for kind in channels.KINDS if kind in columns
        }
    saved = [kind for kind in (*channels.KINDS, CUSTOM) if f"{kind}.tsv" in files]
    catalogues |= {kind: partial(read_matrix, folder / f"{kind}.tsv") for kind in saved}
    if not catalogues:
        raise InputError(f"{folder} holds results of sigkit, but no catalogue. Name a run or one of its stages.")
    leading = Path(manifest.get("catalogue", "SBS96" if result == "mutations" else saved[0])).stem
    with storage.reading(folder):
        sheet = pd.read_parquet(folder / SAVED_SHEET) if SAVED_SHEET in files else None
    return Contents(_cached(catalogues), records, tables.attrs_of(manifest.get("provenance", {})), leading, sheet)


def _together(parts: list[Contents]) -> Contents:
    """One cohort's parts: different kinds side by side, and matrices of one kind joined by their samples."""
    leaders = [part.leading for part in parts]
    whole = Contents(attrs=_common_attrs(parts), leading=min(leaders, key=_precedence))
    for part in parts:
        if whole.sheet is None:
            whole.sheet = part.sheet
        for kind, count in part.catalogues.items():
            if kind in whole.catalogues:
                if part.records or _counted_from(kind) in whole.records:
                    raise InputError(f"Two inputs give {kind}, and only matrices can be joined. Leave one out.")
                count = _ready(_joined(whole.catalogues[kind](), count()))
            whole.catalogues[kind] = count
        whole.records |= part.records
    for kind, count in list(whole.catalogues.items()):
        if kind != CUSTOM and channels.KINDS[kind].collapses_to:
            whole.catalogues.setdefault(channels.KINDS[kind].collapses_to, cache(partial(_summed, count)))
    return whole


def _precedence(kind: str) -> tuple[bool, int]:
    """Kinds that meet COSMIC lead, in the order of `channels.KINDS`."""
    if kind == CUSTOM:
        return True, len(channels.KINDS)
    record = channels.KINDS[kind]
    return not (record.cosmic or record.collapses_to), list(channels.KINDS).index(kind)


def _counted_from(kind: str) -> str | None:
    return None if kind == CUSTOM else channels.KINDS[kind].counted_from


def _summed(count: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    return channels.as_sbs96(count())


def _joined(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    shared = first.columns.intersection(second.columns)
    if len(shared):
        raise InputError(f"Two matrices of one kind both have sample {listed(shared)}. Keep each sample in one.")
    return pd.concat([first, tables.aligned(second, first.index, "second matrix", "first")], axis=1)


def _common_attrs(parts: list[Contents]) -> dict[str, Any]:
    """What any part states. Counts of contexts hold for some regions only, so parts that differ in them lose them."""
    attrs: dict[str, Any] = {}
    for part in parts:
        for key in ("build", "territory"):
            if key in attrs and part.attrs.get(key, attrs[key]) != attrs[key]:
                raise InputError(f"The inputs differ in {key}: {attrs[key]} and {part.attrs[key]}. Analyse them apart.")
        attrs = part.attrs | attrs
    if any(part.attrs.get("contexts") != attrs.get("contexts") for part in parts if "territory" in part.attrs):
        return without_regions(attrs)
    return attrs


def without_regions(attrs: dict[str, Any]) -> dict[str, Any]:
    """A catalogue's attrs, less the counts of contexts in the regions that were sequenced."""
    return {key: value for key, value in attrs.items() if not key.endswith("contexts")}

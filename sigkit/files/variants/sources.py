"""The files that a source stands for, each surveyed: those of folders and globs, or those that a sheet lists."""

from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path

import pandas as pd

from sigkit import limits
from sigkit.errors import InputError
from sigkit.files.text import discovery
from sigkit.files.text.grids import is_workbook, read_sheet, workbook_sheets
from sigkit.files.text.header import simplify
from sigkit.files.text.streams import local_file
from sigkit.files.variants.paths import Label, label_paths
from sigkit.files.variants.samples import OTHER
from sigkit.files.variants.schema import VARIANTS
from sigkit.files.variants.survey import Column, Survey
from sigkit.progress import track

INDEX = "index"
_PATH_NAMES = "vcf vcfpath vcffile maf path filepath file filename"
_LARGEST_SHEET = 2**25  # bytes


def survey_files(
    source: discovery.Files, keep_columns: Collection[str], *, as_one_sample: bool
) -> tuple[list[Survey], dict[str, list[str]]]:
    """A survey of each file; and if the source is a sheet, the samples that it gives each file."""
    if isinstance(source, pd.DataFrame):
        files = [_frame(source, keep_columns).look(as_one_sample=as_one_sample)]
        sheet = _listed_files(source, Path()) if files[0].content == OTHER else {}
    else:
        found = discovery.find_files(source)
        files = _survey(found, as_one_sample)
        sheet = _listed_files(_as_sheet(files[0]), min(found).parent) if len(found) == 1 else {}
    if sheet:
        files = _survey(dict.fromkeys(map(Path, sheet), False), as_one_sample=True)
    return files, sheet


def tables_in(path: Path) -> list[Survey]:
    """A survey of one file, or of each sheet of a workbook. No other file is opened."""
    return _survey({path: False}, as_one_sample=False)


def holds_calls(path: Path) -> bool:
    """Whether a file holds variants, segments or junctions."""
    return any(table.content != OTHER for table in tables_in(path))


def lists_files(path: Path) -> bool:
    """Whether a file would be read as a sheet of other files."""
    return all(_listing_columns(_as_sheet(tables_in(path)[0])))


def _as_sheet(file: Survey) -> pd.DataFrame:
    """The cells of a small table that holds no calls, and otherwise none."""
    if file.path and file.content == OTHER and file.path.stat().st_size < _LARGEST_SHEET:
        with suppress(InputError):
            return read_sheet(file.path)
    return pd.DataFrame()


def _survey(found: dict[Path, bool], as_one_sample: bool) -> list[Survey]:
    tables = [path for path, optional in found.items() if discovery.may_be_table(path, optional)]
    labels = label_paths(tables)
    files = []
    for path, optional in track(found.items(), "Looking at the files"):
        label = labels.get(path)
        file = Survey(path, str(path), label or Label("", ""), partial(discovery.file_source, path), optional)
        if label is None:
            role = INDEX if path.name.endswith(discovery.INDEX_SUFFIXES) else OTHER
            file.content = OTHER
            file.columns = [Column(file, role=role, why="its name says so")]
            files.append(file)
        else:
            sheets = _sheets(file, path, as_one_sample) if is_workbook(path) else []
            files += sheets or [file.look(as_one_sample=as_one_sample)]
    return files


def _sheets(workbook: Survey, path: Path, as_one_sample: bool) -> list[Survey]:
    """Every sheet is a table. Where several hold the same, each one's title may name its sample."""
    try:
        sheets = dict(workbook_sheets(path))
    except InputError:  # which the workbook's own survey will note
        return []
    files = {}
    for title, rows in sheets.items():
        name = f"{path}, sheet {title}" if len(sheets) > 1 else str(path)
        opener = partial(discovery.text_source, name, discovery.sheet_text(rows), path=path)
        optional = workbook.optional or len(sheets) > 1
        files[title] = Survey(path, name, workbook.label, opener, optional).look(as_one_sample=as_one_sample)
    contents = Counter(file.content for file in files.values())
    for title, file in files.items():
        if contents[file.content] > 1:
            label = file.label
            file.label = Label(f"{label.stem}/{title}", f"{label.key}/{title}", f"{label.path}/{title.lower()}")
    return list(files.values())


def _frame(frame: pd.DataFrame, keep_columns: Collection[str]) -> Survey:
    limits.check_size("mutations", len(frame))
    if any(map(VARIANTS.role_of, frame.index.names)):
        frame = frame.reset_index(allow_duplicates=True)
    roles = [VARIANTS.role_of(name) for name in frame.columns]
    if "sample" in roles and "format" not in roles:  # the other columns need not be written out
        kept = set(map(simplify, keep_columns))
        frame = frame.loc[:, [bool(role) or simplify(name) in kept for role, name in zip(roles, frame, strict=True)]]
    return Survey(None, "The DataFrame", Label("sample", "sample"), partial(discovery.frame_source, frame))


def _listing_columns(sheet: pd.DataFrame) -> tuple[list[str], list[str]]:
    """A sheet's columns of samples, and its columns of paths."""
    headings = {simplify(name): name for name in sheet.columns}
    samples = [headings[name] for name in VARIANTS.names["sample"].split() if name in headings]
    paths = [headings[name] for name in _PATH_NAMES.split() if name in headings]
    return samples, paths


def _listed_files(sheet: pd.DataFrame, folder: Path) -> dict[str, list[str]]:
    """The samples of each path in a sheet, less nf-core's normals (status 0). Empty if this is no such sheet."""
    headings = {simplify(name): name for name in sheet.columns}
    sample, path = _listing_columns(sheet)
    if not (sample and path):
        return {}
    if "status" in headings:
        sheet = sheet[pd.to_numeric(sheet[headings["status"]], errors="coerce") != 0]
    listed = defaultdict(list)
    for name, text in sheet[[sample[0], path[0]]].fillna("").astype(str).drop_duplicates().itertuples(index=False):
        if text and not name:
            raise InputError(f"The sheet gives no sample for {text}.")
        if text:
            beside = folder / text
            listed[str(local_file(beside if beside.exists() else text).absolute())].append(name)
    return dict(listed)

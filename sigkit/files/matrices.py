"""Read and write catalogues and signatures."""

import contextlib
import re
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sigkit import channels, limits, storage, tables
from sigkit.errors import InputError, listed
from sigkit.files.spellings import standard_labels
from sigkit.files.text.grids import WORKBOOKS, Grid, is_number, read_grid, refuse_repeats
from sigkit.storage import PathLike

MAX_LABEL_COLUMNS = 4
_MOST_TEXT_COLUMNS = 20  # that are searched for labels
_TOTAL = re.compile(r"(?<![a-z])(total|sum)s?(?![a-z\d])|^all$", re.IGNORECASE)
_SAMPLE = re.compile(r"(tumou?r.?)?sample.?(ids?|names?|barcodes?)?|id|name", re.IGNORECASE)
_MISSING = re.compile(r"|n/?a|null|none|[-.?]|#.*", re.IGNORECASE)
_THOUSANDS = r"[1-9]\d{{0,2}}(?:[{}]\d{{3}})+"
_SPACED = re.compile(r"(?<=\d)[ '\xa0\u202f](?=\d{3})")


def read_matrix(path: PathLike, *, counts: bool = False) -> pd.DataFrame:
    """Read a catalogue or a set of signatures.

    Takes text or xlsx as COSMIC, SigProfiler, PCAWG, MutationalPatterns, R and Excel write it:
    either orientation, any row order, and their spellings of the labels. A matrix in any other
    alphabet has its channels as rows and its labels in the first column.

    Parameters
    ----------
    path
        The file, or the folder of a saved catalogue (for its SBS96).
    counts
        Refuse proportions, where a catalogue is needed.

    Returns
    -------
    DataFrame
        Channels x samples (or signatures), with COSMIC's labels in plotting order. Integers if
        every value is whole. A saved catalogue gets back its build and territory in ``attrs``.

    Examples
    --------
    >>> import sigkit
    >>> sigkit.write_matrix(sigkit.example(), "counts.tsv")
    >>> int(sigkit.read_matrix("counts.tsv")["PD4120a"].sum())
    70690
    """
    file = saved_matrix(path) or path
    grid = read_grid(file)
    matrix = _from_rows(grid)
    if matrix is None:
        matrix = _from_columns(grid)
    if matrix is None:
        matrix = _labelled(grid, grid.column(0), list(range(1, len(grid.header))))
    if matrix.empty:
        raise InputError(f"{grid.path} has no values: it needs a header, labels and numbers.")
    matrix.index = storage.from_text(matrix.index)
    matrix.columns = storage.from_text(matrix.columns)
    refuse_repeats(matrix.index.tolist(), "channel", grid.path)
    refuse_repeats(matrix.columns.tolist(), "sample or signature name", grid.path)
    limits.check_size("samples", matrix.shape[1], str(grid.path))
    matrix = _complete(matrix, grid.path)
    if (matrix.to_numpy() % 1 == 0).all():
        matrix = matrix.astype(np.int64)
    if counts:
        tables.refuse_proportions(matrix, str(grid.path))
    matrix.attrs = _provenance(grid.path)
    return matrix


def write_matrix(matrix: pd.DataFrame, path: PathLike, *, alphabetical: bool = False, overwrite: bool = False) -> None:
    """Write a catalogue or signatures as tab-separated text, channels as rows.

    Parameters
    ----------
    matrix
        Channels x samples, or channels x signatures.
    alphabetical
        Sort substitutions by label, as SigProfilerAssignment needs of a signature file. Otherwise a known kind
        is in plotting order, which MutationalPatterns needs.
    overwrite
        Replace the file if it exists.
    """
    table = tables.checked_table(matrix, "matrix", "sample")
    if kind := channels.kind_of(table.index):
        table = table.sort_index() if alphabetical and kind in channels.SBS_KINDS else table.loc[channels.labels(kind)]
    file = Path(path).expanduser()
    if file.is_dir() or file.suffix.lower() in (".csv", ".gz", ".xls", *WORKBOOKS):
        raise InputError(f"{file} is no name for a file of tab-separated text. Give one that ends in .tsv or .txt.")
    if file.exists() and not overwrite:
        raise InputError(f"{file} exists. Choose another name, or pass overwrite=True.")
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".sigkit-partial-", dir=file.parent) as scratch:
        storage.write_tsv(table.rename_axis("MutationType"), Path(scratch, "matrix"))
        Path(scratch, "matrix").replace(file)


def saved_matrix(path: PathLike) -> Path | None:
    """The SBS96 file of a saved catalogue's folder."""
    file = Path(path).expanduser() / "SBS96.tsv"
    return file if file.is_file() and file.with_name(storage.MANIFEST).is_file() else None


def _provenance(file: Path) -> dict[str, Any]:
    """The build and territory in the manifest of the folder that this file was saved in."""
    try:
        manifest = storage.read_manifest(file.parent)
    except InputError:
        return {}
    return tables.attrs_of(manifest.get("provenance", {})) if file.name in manifest.get("files", ()) else {}


def _recognised(written: list[str]) -> list[str | None] | None:
    """Standard labels, if these are mostly channels of a known kind."""
    labels = standard_labels(written)
    found = len(labels) - labels.count(None)
    return labels if found >= 2 and found > len(labels) / 2 else None


def _from_rows(grid: Grid) -> pd.DataFrame | None:
    """A matrix with known channels as rows, labelled by one column or by several leading ones."""
    width = len(grid.header)
    first_row = grid.rows[0] if grid.rows else []
    texts = [index for index, cell in enumerate(first_row) if not is_number(cell)][:_MOST_TEXT_COLUMNS]
    spans = [range(index, index + 1) for index in texts]
    for start in texts[:2]:  # the first may hold row names
        spans += [range(start, stop) for stop in range(start + 2, min(start + MAX_LABEL_COLUMNS + 1, width))]
    best: list[str | None] = []
    for span in spans:
        columns = [grid.column(index) for index in span]
        if all(map(is_number, columns[-1])):
            continue
        written = [":".join(cells) for cells in zip(*columns, strict=True)]
        labels = _recognised(written) or []
        if len(set(labels)) > len(set(best)):
            best = labels
            used = span
            names = [label or text for label, text in zip(labels, written, strict=True)]
    if not best:
        return None
    if standard_labels([grid.header[used.start]]) != [None] and all(map(is_number, grid.header[used.stop :])):
        raise InputError(f"{grid.path} has no header. Add a first row that names the samples.")
    unused = {*used, *(index for index in texts if _is_text(grid.column(index)))}
    if used.start and (not grid.header[0] or _is_row_numbers(grid.column(0))):
        unused.add(0)
    return _labelled(grid, names, [index for index in range(width) if index not in unused])


def _is_row_numbers(cells: list[str]) -> bool:
    return any(set(cells) == set(map(str, range(first, first + len(cells)))) for first in (0, 1))


def _from_columns(grid: Grid) -> pd.DataFrame | None:
    """A matrix with known channels as columns, and a row for each sample."""
    labels = _recognised(grid.header)
    if labels is None:
        return None
    first = next(index for index, label in enumerate(labels) if label)
    kept = [
        index
        for index in range(first, len(labels))
        if labels[index] or not (_SAMPLE.fullmatch(grid.header[index]) or _is_text(grid.column(index)))
    ]
    others = sorted(set(range(len(labels))).difference(kept))
    if others:
        names = grid.column(max(others, key=lambda index: _names_samples(grid.header[index], grid.column(index))))
    else:
        names = [str(row + 1) for row in range(len(grid.rows))]
    grid.header = [label or text for label, text in zip(labels, grid.header, strict=True)]
    return _labelled(grid, names, kept).T


def _names_samples(header: str, cells: list[str]) -> tuple[bool, ...]:
    """The evidence that a column holds the samples' names, strongest first."""
    unique = len(set(cells)) == len(cells)
    named = bool(_SAMPLE.fullmatch(header))
    return unique and named, unique and _is_text(cells), named, unique, not _is_row_numbers(cells), bool(header)


def _is_text(cells: list[str]) -> bool:
    """Whether a column holds words, and not numbers or the marks of missing ones."""
    return not any(map(is_number, cells)) and not all(map(_MISSING.fullmatch, cells))


def _labelled(grid: Grid, names: list[str], columns: list[int]) -> pd.DataFrame:
    """These columns as numbers, less any row or column of totals."""
    header = [grid.header[column] for column in columns]
    if "" in names:
        raise InputError(f"{grid.path}, line {grid.lines[names.index('')]}: the row has no label.")
    if "" in header:
        raise InputError(f"{grid.path}: column {columns[header.index('')] + 1} has no name.")
    cells = np.array(grid.rows, object).reshape(len(names), len(grid.header))[:, columns]
    matrix = pd.DataFrame(_numbers(grid, cells, header), names, header)
    return _without_totals(_without_totals(matrix).T).T


def _without_totals(matrix: pd.DataFrame) -> pd.DataFrame:
    """Leave out a row that is called a total, and is the sum of the others."""
    values = matrix.to_numpy()
    sums = values.sum(axis=0)
    for row, name in enumerate(matrix.index.tolist()):
        if _TOTAL.search(name) and sums.any() and np.allclose(2 * values[row], sums):
            return matrix.iloc[np.arange(len(matrix)) != row]
    return matrix


def _numbers(grid: Grid, cells: np.ndarray, header: list[str]) -> np.ndarray:
    def fault(index: int | np.integer, problem: str) -> InputError:
        row, column = divmod(int(index), len(header))
        text = cells[row, column].strip()
        subject = f"{text[:40]!r} under {header[column]!r} {problem}"
        if not text:
            subject = f"the cell under {header[column]!r} is empty. Write 0 if that is meant"
        return InputError(f"{grid.path}, line {grid.lines[row]}: {subject}.")

    try:
        texts = pa.array(cells.ravel(), pa.large_string())
        values = texts.cast(pa.float64()).to_numpy(writable=True, zero_copy_only=False)
    except ValueError:
        values = local_numbers([cell.strip() for cell in cells.ravel()])
    is_exact = abs(values) < 2**53  # false of NaN too
    for faulty, problem in ((~is_exact, "is not a number"), (values < 0, "is negative")):
        if faulty.any():
            raise fault(faulty.argmax(), problem)
    # Whole numbers below a thousand beside a few like 1.234: the dot may group thousands.
    fractions = np.flatnonzero(values % 1)
    if 0 < len(fractions) < np.count_nonzero(values) / 2 and values.max() < 1000:
        grouped = re.compile(_THOUSANDS.format("."))
        if all(grouped.fullmatch(cells.flat[index].strip()) for index in fractions):
            raise fault(fractions[0], "is ambiguous. Save numbers with no thousands separator")
    return values.reshape(cells.shape)


def local_numbers(cells: list[str]) -> np.ndarray:
    """Numbers with decimal commas, grouped thousands or percent signs; NaN for other text."""
    grouped = re.compile(_THOUSANDS.format(",") + r"(\.\d+)?")
    with_comma = [cell for cell in cells if "," in cell]
    is_decimal = 2 * sum(not grouped.fullmatch(cell) for cell in with_comma) > len(with_comma)
    values = np.full(len(cells), np.nan)
    for index, cell in enumerate(cells):
        if is_decimal:
            cell = cell.replace(",", ".")
        elif grouped.fullmatch(cell):
            cell = cell.replace(",", "")
        number = _SPACED.sub("", cell).removesuffix("%")
        with contextlib.suppress(ValueError):
            values[index] = float(number) / (100 if cell.endswith("%") else 1)
    return values


def _complete(matrix: pd.DataFrame, path: Path) -> pd.DataFrame:
    """A known kind in plotting order, with no channel missing; other alphabets as they are."""
    present = set(matrix.index)
    known = {name: record.label_set for name, record in channels.KINDS.items()}
    kind = min(known, key=lambda name: (-len(present & known[name]), len(known[name])))
    labels = channels.labels(kind).tolist()
    missing = [label for label in labels if label not in present]
    unknown = sorted(present.difference(labels))
    is_other_alphabet = len(unknown) > max(3, 2 * len(missing)) or 2 * len(unknown) >= len(present)
    if is_other_alphabet:
        return matrix.rename_axis("MutationType")
    problems = [f"lacks {len(missing):,} {kind} channels: {listed(missing)}"] if missing else []
    problems += [f"has labels that are not {kind} channels: {listed(unknown)}"] if unknown else []
    if problems:
        raise InputError(f"{path} {', and '.join(problems)}. A missing channel needs a row of 0.")
    return matrix.loc[labels].rename_axis("MutationType")

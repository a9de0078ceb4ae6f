"""Tell a matrix from a variant file by its content."""

import itertools
import re
from pathlib import Path

from sigkit.channels import kind_of
from sigkit.errors import InputError
from sigkit.files.junctions import BEDPE
from sigkit.files.matrices import MAX_LABEL_COLUMNS, read_matrix, saved_matrix
from sigkit.files.segments import SEGMENT_TABLE
from sigkit.files.spellings import known_labels
from sigkit.files.text.discovery import file_source
from sigkit.files.text.grids import PREVIEW_ROWS, is_number, is_workbook, text_rows, workbook_rows
from sigkit.files.text.header import roles_in_table
from sigkit.files.text.streams import as_saved, open_bytes
from sigkit.files.variants.schema import VARIANTS
from sigkit.storage import PathLike

_FILE_START = 2**22  # bytes
_LINE_START = 20_000  # characters of each line that are looked at


def is_matrix(path: PathLike) -> bool:
    """Whether `path` is for `read_matrix` and not for `read_mutations`.

    True for a table of numbers with labels, even a faulty one, and for the folder of a saved catalogue. False for
    variant files, other folders, globs and anything unreadable, which `read_mutations` explains.
    """
    file = Path(path).expanduser()
    if not file.is_file():
        return saved_matrix(file) is not None
    try:
        rows = _first_rows(file)
        is_numeric = _is_mostly_numbers(rows[1:]) and not _has_places(file)
        return (is_numeric or _names_channels(rows)) and not _has_variants(file, rows)
    except InputError:
        return False


def _is_mostly_numbers(rows: list[list[str]]) -> bool:
    """Whether half of the rows that have several cells are numbers, but for any labels."""
    filled = [[cell for cell in row[:PREVIEW_ROWS] if cell.strip()] for row in rows]
    values = [row[MAX_LABEL_COLUMNS:] or row[-1:] for row in filled if len(row) > 1]
    return 2 * sum(all(map(is_number, row)) for row in values) >= len(values) > 0


def holds_channels(file: Path) -> bool:
    """Whether a file is a matrix of known mutation types, even a faulty one, and so not a sheet of numbers."""
    if not is_matrix(file):
        return False
    try:
        return kind_of(read_matrix(file).index) is not None
    except InputError:
        return _names_channels(_first_rows(file))


def _first_rows(file: Path) -> list[list[str]]:
    if is_workbook(file):
        return [cells for _, cells in workbook_rows(file, PREVIEW_ROWS)]
    with open_bytes(file) as stream:
        start = as_saved(stream.read(_FILE_START), file)
    lines = [line[:_LINE_START] for line in re.split(r"\r\n?|\n", start, maxsplit=PREVIEW_ROWS)[:PREVIEW_ROWS]]
    return [cells for _, cells in text_rows("\n".join(lines), file)]


def _names_channels(rows: list[list[str]]) -> bool:
    """Whether the first row, or some column, is mostly different channels."""
    lines = [*rows[:1], *itertools.islice(itertools.zip_longest(*rows), PREVIEW_ROWS)]
    known = known_labels()
    return any(len(known.intersection(line)) > max(len(line) / 2, 2) for line in lines)


def _has_places(path: Path) -> bool:
    """Whether the rows are segments or junctions."""
    return any(roles_in_table(file_source(path), schema) for schema in (SEGMENT_TABLE, BEDPE))


def _has_variants(path: Path, rows: list[list[str]]) -> bool:
    roles = roles_in_table(file_source(path), VARIANTS)
    repeats_samples = len({row[0] for row in rows}) < len(rows)
    is_mfvf = repeats_samples and all(cell.strip().isdecimal() for cell in rows[0][1:] if cell)
    return "chrom" in roles or (bool(roles) and is_mfvf)

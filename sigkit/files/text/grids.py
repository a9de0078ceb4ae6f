"""Small tables as people save them: any usual separator, title rows, empty rows, Excel."""

import csv
import itertools
import re
import statistics
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from sigkit.errors import InputError, listed
from sigkit.files.text.streams import DAMAGE, Unreadable, check_expansion, local_file, read_text
from sigkit.limits import check_size
from sigkit.storage import PathLike

WORKBOOKS = (".xlsx", ".xlsm")
PREVIEW_ROWS = 60
_NUMBER_MARKS = re.compile(r"(?<=\d)[,' \xa0\u202f%]")

Row = tuple[int, list[str]]  # line number and cells


@dataclass
class Grid:
    """The text cells of a table: every row is as long as the header."""

    path: Path
    header: list[str]
    rows: list[list[str]]
    lines: list[int]

    def column(self, index: int) -> list[str]:
        return [row[index].strip() for row in self.rows]


def read_sheet(path: PathLike) -> pd.DataFrame:
    """Read a sample sheet, or a sheet of cohorts, as text.

    Parameters
    ----------
    path
        A table with a header row: text with tabs, commas, semicolons or spaces, or the first
        table of an xlsx workbook. Title rows, comment lines and empty rows are skipped.

    Returns
    -------
    DataFrame
        A row for each row of the file, with a default index. Every cell is text as written, less
        surrounding spaces, so ``007`` and ``NA`` stay as they are. An empty cell is ``""``.
    """
    grid = read_grid(path)
    refuse_repeats(grid.header, "column", grid.path)
    columns = {name: grid.column(index) for index, name in enumerate(grid.header)}
    return pd.DataFrame(columns, dtype="str")


def read_grid(path: PathLike) -> Grid:
    """Find the header of a table and square its rows."""
    file = local_file(path)
    return _square(file, workbook_rows(file) if is_workbook(file) else text_rows(read_text(file), file))


def is_workbook(path: Path) -> bool:
    return path.name.lower().endswith(WORKBOOKS)


def refuse_repeats(names: list[str], what: str, path: PathLike) -> None:
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(f"{path}: duplicate {what} {listed(repeated)}. Each must appear once.")


def workbook_rows(path: Path, limit: int | None = None) -> list[Row]:
    """The rows with content of the first sheet of several columns, as a legend may come before it."""
    one_column: list[Row] = []
    for _, rows in workbook_sheets(path, limit):
        if any(_filled(cells) > 1 for _, cells in rows):
            return rows
        one_column = one_column or rows
    return one_column


def workbook_sheets(path: Path, limit: int | None = None) -> Iterator[tuple[str, list[Row]]]:
    """The title of each sheet that has content, and its rows that do."""
    import openpyxl

    try:
        with path.open("rb") as file:
            check_expansion(path, sum(member.file_size for member in zipfile.ZipFile(file).infolist()))
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()
                values = sheet.iter_rows(values_only=True, max_row=limit)
                texts = (["" if value is None else str(value) for value in row] for row in values)
                rows = [(line, cells) for line, cells in enumerate(texts, 1) if _has_content(cells)]
                if rows:
                    yield sheet.title, rows
    except InputError:
        raise
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, *DAMAGE) as error:
        raise Unreadable(f"{path} is not a readable xlsx workbook: {error}") from None


def text_rows(text: str, path: Path) -> list[Row]:
    """The rows with content of a text table."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    check_size("lines in a matrix or sheet", text.count("\n"), str(path))
    lines = [line + "\n" for line in text.split("\n")]
    filled = (line for line in lines if line.strip() and not line.startswith("#"))
    preview = list(itertools.islice(filled, PREVIEW_ROWS))
    separator = next(separators_of(preview), "\t")
    if preview and separator != " ":  # refuse before the cells take memory
        check_size("samples", preview[-1].count(separator), str(path))
        check_size("matrix cells", max(preview[-1].count(separator) * len(lines), text.count(separator)), str(path))
    if separator == " ":
        lines = [line.strip() + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        return [(reader.line_num, cells) for cells in reader if _has_content(cells)]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from None


def _has_content(cells: list[str]) -> bool:
    return any(cell.strip() for cell in cells)


def separators_of(lines: list[str]) -> Iterator[str]:
    """The separators that split at least half of the lines, likeliest first. Spaces must split the later half."""
    unquoted = ["".join(line.strip(" \n").split('"')[::2]) for line in lines]
    for separator in "\t;,|":
        if 2 * sum(separator in line for line in unquoted) >= len(lines):
            yield separator
    if all(" " in line for line in unquoted[len(lines) // 2 :]):
        yield " "


def _extent(cells: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    extent = len(cells)
    while extent and not cells[extent - 1].strip():
        extent -= 1
    return extent


def _filled(cells: list[str]) -> int:
    return len(cells) - list(map(str.strip, cells)).count("")


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#")


def _header_index(rows: list[Row]) -> int:
    """Skip titles and comments: the rows above the header, which fill fewer cells."""
    counts = [_filled(cells) for _, cells in rows[:PREVIEW_ROWS]]
    body = [count for count, (_, cells) in zip(counts, rows, strict=False) if not _is_comment(cells)]
    usual = statistics.median_high(body or [0])
    is_of_words = not any(map(is_number, rows[-1][1][:PREVIEW_ROWS]))
    for index, count in enumerate(counts[:-1]):
        cells = rows[index][1]
        below = rows[index + 1 : index + 1 + PREVIEW_ROWS]
        if _is_comment(cells):
            is_header = count >= usual > 1 and not _is_comment(below[0][1]) and _is_data(below)
        elif count == usual - 1:  # no name above the row labels. In a table of words, only its width shows that
            is_header = (is_of_words and _extent(cells) >= usual) or _is_data(below)
        else:
            is_header = count >= usual
        if is_header:
            return index
    return len(counts) - 1


def _is_data(rows: list[Row]) -> bool:
    """Whether the first of these rows is no header: it has a number, or a value that recurs in its column."""
    first, *later = (cells[:PREVIEW_ROWS] for _, cells in rows)
    pairs = (pair for cells in later if cells != first for pair in zip(first, cells, strict=False))
    return any(map(is_number, first)) or any(cell.strip() and cell == other for cell, other in pairs)


def is_number(cell: str) -> bool:
    try:
        float(_NUMBER_MARKS.sub("", cell))
    except ValueError:
        return False
    return True


def _square(path: Path, rows: list[Row]) -> Grid:
    if not rows:
        raise InputError(f"{path} is empty.")
    start = _header_index(rows)
    header = [cell.strip() for cell in rows[start][1]]
    header[0] = header[0].removeprefix("#").strip()
    body = [row for row in rows[start + 1 :] if not (_is_comment(row[1]) and _filled(row[1]) == 1)]
    extents = [_extent(cells) for _, cells in body]
    header = header[: _extent(header)]
    if 2 * extents.count(len(header) + 1) > len(body) and header[:1] != [""]:
        header.insert(0, "")  # R writes no name above its row names
    width = len(header)
    for (line, _), extent in zip(body, extents, strict=True):
        if extent > width:
            raise InputError(f"{path}, line {line}: {extent} cells, but the header has {width}.")
    cells = [row[:width] + [""] * (width - len(row)) for _, row in body]
    used = [i for i, name in enumerate(header) if name or any(row[i].strip() for row in cells)]
    if len(used) < width:
        header = [header[i] for i in used]
        cells = [[row[i] for i in used] for row in cells]
    return Grid(path, header, cells, [line for line, _ in body])

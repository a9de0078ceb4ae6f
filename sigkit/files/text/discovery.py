"""Find input files, and present each (text, BCF, xlsx or a DataFrame) as blocks of lines."""

import codecs
import glob
import io
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from sigkit.errors import InputError
from sigkit.files.text.grids import Row, is_workbook, workbook_rows
from sigkit.files.text.streams import Unreadable, local_file, open_bytes, quiet_pysam, read_text
from sigkit.storage import PathLike

Files: TypeAlias = PathLike | Iterable[PathLike] | pd.DataFrame

BLOCK_BYTES = 2**22
MAX_LINE_BYTES = 2**26
BLOCK_ROWS = 100_000
_CELL_BYTES = 40  # roughly, to size a block of rows that are not yet text
_COMPRESSION = r"(\.(gz|bgz|bgzf|bz2|xz))?$"
_VARIANT_SUFFIX = re.compile(r"\.(vcf|gvcf|bcf|maf|mpf|mfvf)" + _COMPRESSION, re.IGNORECASE)
_TABLE_SUFFIX = re.compile(r"\.(txt|tsv|csv|tab|xlsx|avinput|bedpe|cns|seg|segments)" + _COMPRESSION, re.IGNORECASE)
INDEX_SUFFIXES = (".tbi", ".csi", ".idx", ".gzi", ".fai", ".md5")
HIDDEN_PREFIXES = (".", "~$")  # the second is of Excel's lock files
_MOST_LINES_IN_CELL = 100


@dataclass
class Source:
    """A table to read. Every block ends with a line break."""

    name: str
    stem: str  # names a sample that the table does not name
    blocks: Generator[bytes, None, None]
    is_frame: bool = False
    path: Path | None = None  # of the file or workbook that holds it

    def peek(self) -> list[bytes]:
        """The first block, and the second if there is one. The table can still be read from its start."""
        ahead = list(itertools.islice(self.blocks, 2))
        self.blocks = (block for block in itertools.chain(ahead, self.blocks))
        return ahead or [b""]

    def error(self, line: int, problem: str) -> InputError:
        place = f"row {line - 1}" if self.is_frame else f"line {line}"
        return InputError(f"{self.name}, {place}: {problem}")


def file_source(path: Path, block_bytes: int = 0, stem: str = "") -> Source:
    if is_workbook(path):
        return text_source(str(path), sheet_text(workbook_rows(path)), stem=stem, path=path)
    return Source(str(path), stem, _file_blocks(path, block_bytes or BLOCK_BYTES), path=path)


def text_source(name: str, text: bytes, block_bytes: int = 0, stem: str = "", path: Path | None = None) -> Source:
    """Text that is in memory already, and so is one block whatever size is asked for."""
    return Source(name, stem, (block for block in [text]), path=path)


def frame_source(frame: pd.DataFrame, block_bytes: int = 0, stem: str = "sample") -> Source:
    return Source("The DataFrame", stem, _frame_blocks(frame, _rows_in(block_bytes)), is_frame=True)


def path_list(source: PathLike | Iterable[PathLike]) -> list[PathLike]:
    items = list(source) if isinstance(source, Iterable) and not isinstance(source, str | io.IOBase) else [source]
    if not all(isinstance(item, str | os.PathLike) for item in items):
        raise InputError("Give the variants as a path, a glob, a folder, a list of those, or one DataFrame.")
    return items


def find_files(source: PathLike | Iterable[PathLike]) -> dict[Path, bool]:
    """Each file once, and whether it is optional: found in a folder, and not named as a file of variants."""
    found: dict[Path, bool] = {}
    for path, optional in itertools.chain.from_iterable(map(_expand, path_list(source))):
        found.setdefault(path.absolute(), optional)
    if not found:
        raise InputError(f"No variant files (VCF, BCF, MAF or a table) found in {source!r}.")
    return found


def may_be_table(path: Path, optional: bool) -> bool:
    return bool(_TABLE_SUFFIX.search(path.name)) if optional else not path.name.endswith(INDEX_SUFFIXES)


def names_variants(path: Path) -> bool:
    return bool(_VARIANT_SUFFIX.search(path.name))


def without_suffix(name: str) -> str:
    return _VARIANT_SUFFIX.sub("", _TABLE_SUFFIX.sub("", name))


def _expand(item: PathLike) -> list[tuple[Path, bool]]:
    path = Path(item).expanduser()
    if path.is_dir():
        files = sorted(_files_in(path, {path.resolve()}), key=str)
        return [(file, not names_variants(file)) for file in files]
    if not path.exists() and "://" not in str(item) and re.search(r"[*?[]", str(item)):
        matches = sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207 (Path.glob takes no absolute pattern)
        if not matches:
            raise InputError(f"No file matches {item}.")
        return [found for match in matches for found in _expand(match)]
    return [(local_file(item), False)]


def _files_in(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """The visible files below a folder. A link to a folder is followed, unless it leads back up or into one `seen`."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except PermissionError:
        raise InputError(f"{folder} cannot be read: permission denied. Name the other folders one by one.") from None
    for entry in entries:
        if entry.name.startswith(HIDDEN_PREFIXES):
            continue
        path = folder / entry.name
        if entry.is_dir(follow_symlinks=False):
            yield from _files_in(path, seen)
        elif entry.is_file(follow_symlinks=False) or path.is_file() or not path.exists():  # a broken link is reported
            yield path
        elif path.is_dir() and _is_elsewhere(path.resolve(), folder, seen):
            seen.add(path.resolve())
            yield from _files_in(path, seen)


def _is_elsewhere(target: Path, folder: Path, seen: set[Path]) -> bool:
    return seen.isdisjoint([target, *target.parents]) and target not in folder.resolve().parents


def file_stems(paths: list[Path]) -> dict[Path, str]:
    """File names less their format; namesakes also get the folders that tell them apart."""
    namesakes = defaultdict(list)
    for path in paths:
        namesakes[without_suffix(path.name)].append(path)
    stems = {}
    for stem, group in namesakes.items():
        if len(group) == 1:
            stems[group[0]] = stem
            continue
        levels = itertools.zip_longest(*(path.parts[:-1] for path in group))
        differing = [level for level in levels if len(set(level)) > 1]
        for index, path in enumerate(group):
            stems[path] = "/".join([*filter(None, (level[index] for level in differing)), stem])
    return stems


def _file_blocks(path: Path, size: int) -> Generator[bytes, None, None]:
    """A last line with no break comes as a block of its own, ending in a bare carriage return."""
    with open_bytes(path) as stream:
        pending = stream.read(size).removeprefix(codecs.BOM_UTF8)
        if pending.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # Excel's "Unicode text"
            yield read_text(path).encode() + b"\n"
            return
        if pending.startswith(b"BCF\x02"):
            yield from _bcf_blocks(path, _rows_in(size))
            return
        while more := stream.read(size):
            end = _last_row_end(pending)
            if end:
                yield pending[:end]
            elif len(pending) > MAX_LINE_BYTES:
                raise InputError(f"{path} has a line of over {MAX_LINE_BYTES >> 20} MB.")
            pending = pending[end:] + more
    if pending:
        yield pending if pending.endswith(b"\n") else pending + b"\r"


def _last_row_end(data: bytes) -> int:
    """Just after the last line break that is not inside a quoted cell."""
    last = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
    end = last
    quotes = data.count(b'"', 0, end) if b'"' in data else 0
    for _ in range(_MOST_LINES_IN_CELL):
        if quotes % 2 == 0:
            return end
        start = data.rfind(b"\n", 0, end - 1) + 1
        quotes -= data.count(b'"', start, end)
        end = start
    return last


def _rows_in(block_bytes: int) -> int:
    return min(block_bytes // _CELL_BYTES, BLOCK_ROWS) or BLOCK_ROWS


def _bcf_blocks(path: Path, cells: int) -> Iterator[bytes]:
    # Given an open file, htslib has no name to take for an address or to seek an index by.
    try:
        with quiet_pysam() as pysam, path.open("rb") as file, pysam.VariantFile(file) as records:
            text = str(records.header)
            rows = max(cells // (1 + len(records.header.samples)), 1)
            while text := text + "".join(map(str, itertools.islice(records, rows))):
                yield text.encode()
                text = ""
    except ValueError as error:
        raise Unreadable(f"{path} is truncated or damaged: {error}") from None


def sheet_text(rows: list[Row]) -> bytes:
    """A sheet as tab-separated text, with each row on the line of its number."""
    lines: list[str] = []
    width = max((len(cells) for _, cells in rows), default=0)
    for line, cells in rows:
        lines += [""] * (line - 1 - len(lines))
        padded = cells + [""] * (width - len(cells))
        lines.append("\t".join(re.sub(r"[\t\r\n]", " ", cell) for cell in padded))
    return "\n".join([*lines, ""]).encode()


def _frame_blocks(frame: pd.DataFrame, rows: int) -> Generator[bytes, None, None]:
    names = [str(name) for name in frame.columns]
    is_named = not isinstance(frame.columns, pd.RangeIndex)
    for start in range(0, max(len(frame), 1), rows):
        columns = [
            pa.array(column if column.dtype.kind in "iuf" else column.astype("str"))
            for _, column in frame.iloc[start : start + rows].items()
        ]
        text = io.BytesIO()
        if start == 0 and not is_named:
            text.write(b"\n")  # in the header's place, so that rows keep their numbers
        options = csv.WriteOptions(include_header=start == 0 and is_named, delimiter="\t")
        csv.write_csv(pa.table(columns, names=names), text, options)
        yield text.getvalue()

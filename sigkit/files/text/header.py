"""Find the header of a long table, and which of its columns plays which role."""

import csv
import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from sigkit.errors import InputError
from sigkit.files.text.discovery import Source
from sigkit.files.text.grids import PREVIEW_ROWS, separators_of
from sigkit.files.text.streams import as_saved
from sigkit.files.text.tokeniser import NOT_AN_INTEGER, Cells

CHROMOSOME_NAMES = "chrom chromosome chr seqnames seqname contig chromosomename seqid"
SAMPLE_NAMES = (
    "tumorsamplebarcode tumoursamplebarcode icgcsampleid sample sampleid samplename sampleids samples gdcaliquot "
    "gdcaliquotid tumorsample tumoursample tumorsampleid tumorid tumourid tumorname samplebarcode specimen specimenid "
    "aliquotid modelid depmapid cellline"
)
PATIENT_NAMES = "icgcdonorid patient patientid donor donorid case caseid subject subjectid individual"
_LINE = re.compile(rb"([^\r\n]*)(?:\r\n?|\n)")
_DATA_ROW = re.compile(rb"[^#].{0,200}?[\t,;]\d+[\t,;]\d+[\t,;]")
_MOST_NAMED = 1000  # columns searched for a role's name
_META_MARKS = (b"##", b'"##')  # a spreadsheet quotes those that have a comma
_META_LINES = re.compile(rb"(?:##[^\r\n]*+\r?\n)*+")
_MAX_PREAMBLE_BYTES = 2**26
_MAX_PREAMBLE_LINES = 10**6
_PREVIEW_BYTES = 2**15
MISSING = frozenset(("", ".", "-", "na", "nan", "n/a", "#n/a", "<na>", "null", "none", "unknown"))


class UnknownFormat(InputError):
    """The file is not this kind of table at all."""


@dataclass(eq=False)
class Schema:
    """A kind of table: the names each role goes by, best first, and its headerless forms."""

    description: str
    names: Mapping[str, str]
    required: tuple[str, ...]
    headerless: Callable[[list[str], str], dict[str, int] | None] = lambda cells, separator: None
    ranks: dict[str, tuple[str, int]] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        for role, names in self.names.items():
            for rank, name in enumerate(names.split()):
                self.ranks.setdefault(name, (role, rank))

    def role_of(self, heading: object) -> str:
        """The role that a column of this name would play, or ""."""
        return self.ranks.get(simplify(heading), ("", 0))[0]

    def roles_of(self, header: list[str]) -> dict[str, int]:
        """For each role, the first column that has its best name."""
        found = []
        for column, heading in enumerate(header[:_MOST_NAMED]):
            if known := self.ranks.get(simplify(heading)):
                role, rank = known
                found.append((rank, column, role))
        return {role: column for _, column, role in sorted(found, reverse=True)}


@dataclass
class Layout:
    """Where a table's rows begin, and how to read them."""

    source: Source
    separator: str
    roles: dict[str, int]  # the column of each role
    header: list[str]  # empty if there is none
    preamble: bytes
    body: bytes  # the rest of the block that holds the header

    def preview(self, rows: int = PREVIEW_ROWS) -> Iterator[list[str]]:
        lines = (match[1].decode(errors="replace") for match in _LINE.finditer(self.body))
        cells = (split_line(line, self.separator) for line in lines if not line.startswith("#"))
        return itertools.islice(filter(any, cells), rows)

    def cells(self, *roles: str, rows: int = PREVIEW_ROWS) -> Iterator[tuple[str, ...]]:
        """These roles' cells in the first rows."""
        columns = [self.roles[role] for role in roles]
        return (tuple(row[at] for at in columns) for row in self.preview(rows) if len(row) > max(columns))

    def name(self, role: str) -> str:
        return self.header[self.roles[role]] if self.header else role


@lru_cache(maxsize=4096, typed=True)
def simplify(name: object) -> str:
    """A heading less its case, its punctuation and the [1] that bcftools puts before it."""
    return re.sub(r"\[\d+\]|[^a-z0-9]", "", str(name).lower())


def cell_text(cell: bytes) -> str:
    """A cell as it was typed, or a null character if it is not text."""
    try:
        return (cell.decode() if cell.isascii() else as_saved(cell, "")).replace('""', '"').strip()
    except InputError:
        return "\0"


def split_line(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split() if separator == " " else [c.strip() for c in line.split(separator)]
    try:
        cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [line]
    return [cell.strip() for cell in cells]


def find_layout(source: Source, schema: Schema) -> Layout:
    """Read past comments and titles to the header, or to the first row of a headerless form."""
    passed = bytearray()
    nearest: dict[str, int] = {}  # the most roles that any line has named
    for line in _first_lines(source, passed):
        lacks_column = len(nearest) > 1  # a header was seen, so the rows below it are no headerless form
        if lacks_column and _DATA_ROW.match(line[1]):
            continue
        separator, cells, roles, is_header = _recognise(line[1], schema)
        if is_header or (separator and not lacks_column):
            start = line.end() if is_header else line.start()
            preamble = bytes(passed) + line.string[:start]
            body = line.string[start:]
            if len(body) < _PREVIEW_BYTES:
                body += next(source.blocks, b"")
            header = list(cells) if is_header else []  # copies, as readers change what `_recognise` caches
            layout = Layout(source, separator, dict(roles), header, preamble, body)
            return _allow_row_names(layout) if is_header else _refuse_lost_rows(layout)
        if not separator and not line[1].startswith(b"# "):
            nearest = max(nearest, roles, key=len)
    raise _unknown(source, schema, bytes(passed), nearest)


def _first_lines(source: Source, passed: bytearray) -> Iterator[re.Match[bytes]]:
    """The lines that may be a header or a first row. Each block that is done with is added to `passed`."""
    lines = tried = 0
    for block in source.blocks:
        after_meta = _META_LINES.match(block).end()  # type: ignore[union-attr]
        for line in _LINE.finditer(block, after_meta):
            lines += 1
            if lines > _MAX_PREAMBLE_LINES or tried > PREVIEW_ROWS:
                break
            if line[1].strip(b" \t,;") and not line[1].startswith(_META_MARKS):
                yield line
                tried += not line[1].startswith(b"#")
        passed += block
        if len(passed) > _MAX_PREAMBLE_BYTES or lines > _MAX_PREAMBLE_LINES:
            raise InputError(f"{source.name} has too many header lines: the limit is {_MAX_PREAMBLE_BYTES >> 20} MB.")
        if tried > PREVIEW_ROWS:
            return


def roles_in_table(source: Source, schema: Schema) -> dict[str, int]:
    """The column of each role, if this is a table of the schema. The source is closed."""
    with suppress(InputError), closing(source.blocks):
        return find_layout(source, schema).roles
    return {}


def roles_in_header(line: bytes, schema: Schema) -> dict[str, int]:
    """The column of each role, if this line is a header of the schema."""
    _, _, roles, is_header = _recognise(line.rstrip(b"\r\n"), schema)
    return roles if is_header and not line.startswith(b"##") else {}


@lru_cache(maxsize=16)
def _recognise(line: bytes, schema: Schema) -> tuple[str, list[str], dict[str, int], bool]:
    """The separator ("" if none fits), cells and roles of a line, and whether it is a header."""
    text = line.decode(errors="replace")
    nearest: dict[str, int] = {}
    for separator in separators_of([text]):
        cells = split_line(text.removeprefix("#"), separator)
        roles = schema.roles_of(cells)
        if set(schema.required) <= set(roles):
            return separator, cells, roles, True
        if not text.startswith("#") and (unnamed := schema.headerless(cells, separator)):
            return separator, cells, unnamed, False
        nearest = max(nearest, roles, key=len)
    return "", [], nearest, False


def _allow_row_names(layout: Layout) -> Layout:
    """R writes no name above its row names."""
    width = len(layout.header)
    if layout.preamble.startswith(b"##") or not any(layout.preview(1)):
        return layout
    if all(len(row) == width + 1 and row[0].isdigit() and row[-1] for row in layout.preview(3)):
        layout.header = ["", *layout.header]
        layout.roles = {role: column + 1 for role, column in layout.roles.items()}
    return layout


def _refuse_lost_rows(layout: Layout) -> Layout:
    """With no header, a faulty first row must not pass for a title."""
    first = list(filter(None, next(layout.preview(1), [])))
    for number, match in enumerate(_LINE.finditer(layout.preamble), 1):
        cells = list(filter(None, split_line(match[1].decode(errors="replace"), layout.separator)))
        is_row = len(cells) >= max(len(first) - 1, 2) and any(c.isdigit() or len(c) == 1 or c in first for c in cells)
        if is_row and not match[1].startswith(b"#"):
            raise layout.source.error(number, "this row is not of the same form as those below.")
    return layout


def _unknown(source: Source, schema: Schema, data: bytes, nearest: dict[str, int]) -> InputError:
    if not data.strip():
        return UnknownFormat(f"{source.name} is empty.")
    if b"\0" in data[:1024]:
        return UnknownFormat(f"{source.name} is not UTF-8 text. Unpack it, or save it as UTF-8 text or xlsx.")
    if data.startswith(b"##fileformat=VCF"):
        line = data.count(b"\n") + data.endswith(b"\r")
        return source.error(line, "the VCF is truncated or malformed: it has no #CHROM header.")
    missing = [role for role in schema.required if role not in nearest]
    return UnknownFormat(f"{source.name} is not {schema.description}: no header has a column for {', '.join(missing)}.")


class Rows:
    """The rows of a table, a block at a time, checked for shape.

    `slots` gives each role's place in the cells; `extra` columns follow those of the roles.
    """

    def __init__(self, layout: Layout, optional: tuple[str, ...] = (), extra: tuple[int, ...] = ()) -> None:
        self.layout = layout
        self.slots = {role: slot for slot, role in enumerate(layout.roles)}
        columns = [*layout.roles.values(), *extra]
        self.kept = np.full(max(columns) + 1, -1, np.int32)
        self.kept[columns] = np.arange(len(columns))
        needed = [column for role, column in layout.roles.items() if role not in optional]
        self.required = 1 + max([*needed, *extra])
        self.line = 1 + (layout.preamble.count(b"\n") or layout.preamble.count(b"\r"))  # where the block begins
        self.ragged = False

    def __iter__(self) -> Iterator[Cells]:
        for block in itertools.chain([self.layout.body], self.layout.source.blocks):
            cells = Cells.split(block, self.layout.separator, self.kept, self.required)
            if len(cells):
                self._check_widths(cells)
                yield cells
            self.line += cells.line_count

    def error(self, cells: Cells, row: int | np.integer, problem: str) -> InputError:
        return self.layout.source.error(self.line + int(cells.lines[row]), problem)

    def not_a_position(self, cells: Cells, row: int | np.integer, role: str) -> InputError:
        text = cells.text(row, self.slots[role])[:40]
        return self.error(cells, row, f"{self.layout.name(role)} is {text!r}, not a whole number below 2.1 billion.")

    def positions(self, cells: Cells, role: str, *, may_lack: bool = False) -> tuple[Cells, np.ndarray]:
        """A column of positions, and the cells less any comments and repeats of the header.

        With `may_lack`, a position that is left empty or called NA is NOT_AN_INTEGER, and no fault.
        """
        slot = self.slots[role]
        name = self.layout.name(role)
        values = cells.integers(slot)
        kept = values != NOT_AN_INTEGER
        if kept.all():
            return cells, values
        for row in np.flatnonzero(~kept):
            text = cells.text(row, slot)
            if text == name and "format" in self.slots:
                raise self.error(cells, row, "a second header. Give joined VCFs as separate files.")
            line_start = cells.data.rfind(b"\n", 0, cells.starts[row].min() + 1) + 1
            if text == name or cells.data.startswith(b"#", line_start):
                continue
            if not (may_lack and text.lower() in MISSING and cells.extents[row] > 1):
                raise self.not_a_position(cells, row, role)
            kept[row] = True
        rows = np.flatnonzero(kept)
        return cells.take(rows), values[rows]

    def texts(self, cells: Cells, role: str, *, may_lack: bool = False) -> tuple[np.ndarray, list[str]]:
        """Each row's code, and the distinct texts of a column, none of which is empty unless `may_lack`."""
        codes, values = cells.distinct(self.slots[role])
        texts = []
        for code, (value,) in enumerate(values):
            text = cell_text(value)
            if not (text or may_lack) or "\0" in text:
                problem = "is not text. Save the file as UTF-8" if text else "is empty"
                raise self.error(cells, np.argmax(codes == code), f"{self.layout.name(role)} {problem}.")
            texts.append(text)
        return codes, texts

    def _check_widths(self, cells: Cells) -> None:
        """Some writers drop the empty cells that end a row; one short row alone is a fault."""
        width = len(self.layout.header)
        faulty = cells.widths < self.required
        if width:
            faulty |= cells.extents > width
            short = cells.widths < width
            self.ragged = self.ragged or int(np.count_nonzero(short)) > 1
            lacks_last_break = cells.data.endswith(b"\r")
            if not self.ragged and (len(cells) > 1 or lacks_last_break):
                faulty |= short
        if faulty.any():
            row = np.argmax(faulty)
            found = cells.widths[row]
            expected = width or self.required
            hint = " The file may be truncated." if found < expected else ""
            raise self.error(cells, row, f"{found} columns where {expected} are expected.{hint}")

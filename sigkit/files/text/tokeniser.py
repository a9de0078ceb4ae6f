"""Locate the wanted cells of a block of text without copying it, and read them by column."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from sigkit.solvers.jit import kernel

NEWLINE, RETURN, SPACE, QUOTE, HASH, ZERO = b'\n\r "#0'
COLON, COMMA, POINT, MINUS, PERCENT, LETTER_E = b":,.-%e"
SUM, WHOLE = -1, -2  # in place of an item of a list: all of them, or the cell with a comma for its decimal point
LOWER_CASE_BIT = 32
NOT_AN_INTEGER = -1
MAX_POSITION = 2**31 - 2**20  # leaves room in an int32 for the alleles that follow
_MOST_BREAKS = 100  # in one cell

_PLAIN = re.compile(r"\+?\d{1,12}(\.0{1,2}|\.0{4,})?", re.ASCII)
_EXPONENT = re.compile(r"\d\.?(\d*)[eE]\+?(\d\d?)", re.ASCII)
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.' \xa0\u202f]\d{3}){1,3}", re.ASCII)


@dataclass
class Cells:
    """Byte ranges of the wanted cells: `starts` and `ends` are rows x wanted columns."""

    data: bytes
    starts: np.ndarray
    ends: np.ndarray
    lines: np.ndarray  # each row's line in the block, from 0
    widths: np.ndarray  # cells in the row
    extents: np.ndarray  # cells up to the last that is filled
    line_count: int

    @classmethod
    def split(cls, data: bytes, separator: str, slots: np.ndarray, required: int) -> "Cells":
        """Split whole lines, keeping column c in `slots[c]` unless that is negative.

        Blank rows and comments are skipped. Stops after a row of fewer than `required` cells.
        """
        if data and not data.endswith((b"\n", b"\r")):
            data += b"\n"
        breaks = sum(np.count_nonzero(as_array(data) == byte) for byte in (NEWLINE, RETURN) if byte in data)
        most = min(breaks, len(data) // required) + 1
        starts, ends = np.empty((2, most, int(slots.max()) + 1), np.int32)
        shapes = np.empty((3, most), np.int32)
        rows, lines = _split(as_array(data), ord(separator), slots, required, starts, ends, shapes)
        first_lines, widths, extents = shapes[:, :rows]
        return cls(data, starts[:rows], ends[:rows], first_lines, widths, extents, lines)

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: np.ndarray | slice) -> "Cells":
        parts = ("starts", "ends", "lines", "widths", "extents")
        return replace(self, **{name: getattr(self, name)[rows] for name in parts})

    def text(self, row: int | np.integer, slot: int) -> str:
        return self.data[self.starts[row, slot] : self.ends[row, slot]].decode(errors="replace")

    def column(self, slot: int) -> "Ranges":
        return Ranges(self.data, self.starts[:, slot].copy(), self.ends[:, slot].copy())

    def integers(self, slot: int) -> np.ndarray:
        """A column of whole numbers up to MAX_POSITION, with NOT_AN_INTEGER for anything else."""
        values = _integers(as_array(self.data), self.starts, self.ends, slot)
        for row in np.flatnonzero(values == NOT_AN_INTEGER):
            values[row] = parse_integer(self.text(row, slot))
        return values

    def distinct(self, *slots: int) -> tuple[np.ndarray, list[tuple[bytes, ...]]]:
        """Each row's code, and the distinct values of these columns in order of appearance."""
        codes, values = _distinct(self.data, self.starts, self.ends, slots)
        return codes, [tuple(value.split(b"\r")) for value in values]


@dataclass
class Ranges:
    """One range of bytes for each of some cells. A value is absent where its range is empty."""

    data: bytes
    starts: np.ndarray
    ends: np.ndarray

    def field(self, places: np.ndarray) -> "Ranges":
        """The part of each at this place among its colons, or nothing where the place is negative."""
        return Ranges(self.data, *_fields(as_array(self.data), self.starts, self.ends, places))

    def numbers(self, item: np.ndarray | int = WHOLE) -> np.ndarray:
        """An item of each list of numbers, or NaN. A percentage is a fraction."""
        return _numbers(as_array(self.data), self.starts, self.ends, np.full(len(self.starts), item, np.int32))

    def distinct(self) -> tuple[np.ndarray, list[str]]:
        codes, values = _distinct(self.data, self.starts[:, None], self.ends[:, None], (0,))
        return codes, [value.decode(errors="replace") for value in values]

    def map(self, function: Callable[[str], object], dtype: type) -> np.ndarray:
        """The function of each cell's text, called once for each distinct text."""
        codes, texts = self.distinct()
        return np.array([function(text) for text in texts], dtype)[codes]


def _distinct(
    data: bytes, starts: np.ndarray, ends: np.ndarray, slots: tuple[int, ...]
) -> tuple[np.ndarray, list[bytes]]:
    bounds, text, is_constant = _joined(as_array(data), starts, ends, np.array(slots))
    if is_constant:  # as FILTER and FORMAT often are. Calling Arrow would double the cost of a small file
        return np.zeros(len(starts), np.int32), [text[: bounds[1]].tobytes()]
    values = pa.Array.from_buffers(pa.binary(), len(starts), [None, pa.py_buffer(bounds), pa.py_buffer(text)])
    coded = values.dictionary_encode()
    return coded.indices.to_numpy(), coded.dictionary.to_pylist()


def as_array(data: bytes) -> np.ndarray:
    return np.frombuffer(data, np.uint8)


def parse_integer(text: str) -> int:
    """A whole number however it was exactly written, or NOT_AN_INTEGER."""
    if _GROUPED.fullmatch(text):
        text = re.sub(r"\D", "", text)
    # R writes 1e+05 where that is shorter, and exact. 1.23E+08 and 1.23457e+08 have lost digits.
    if scientific := _EXPONENT.fullmatch(text):
        exponent = int(scientific[2])
        is_exact = len(scientific[1]) >= exponent or ("e" in text and len(text) <= exponent)
    else:
        is_exact = bool(_PLAIN.fullmatch(text))
    if not is_exact:
        return NOT_AN_INTEGER
    value = float(text)
    return int(value) if value.is_integer() and value <= MAX_POSITION else NOT_AN_INTEGER


@kernel
def _closing_quote(data: np.ndarray, at: int, separator: int, required: int) -> tuple[int, int]:
    """Where the cell that opens with a quote closes, or -1 if the quote is only a character; and its line breaks.

    A cell may run over lines, but not over one with enough separators to be a row.
    """
    breaks = separators = 0
    at += 1
    while at < len(data) - 1 and (breaks == 0 or separators < required - 1) and breaks <= _MOST_BREAKS:
        if data[at] == QUOTE:
            after = data[at + 1]
            if after != QUOTE:
                return (at, breaks) if after == separator or after <= SPACE else (-1, 0)
            at += 1
        elif data[at] == NEWLINE or (data[at] == RETURN and data[at + 1] != NEWLINE):
            breaks += 1
            separators = 0
        separators += data[at] == separator
        at += 1
    return -1, 0


@kernel
def _split(
    data: np.ndarray,
    separator: int,
    slots: np.ndarray,
    required: int,
    starts: np.ndarray,
    ends: np.ndarray,
    shapes: np.ndarray,
) -> tuple[int, int]:
    """`data` ends with a line break, so the inner loops need no bounds checks."""
    at = row = line = 0
    while at < len(data):
        is_comment = data[at] == HASH
        is_meta = is_comment and data[at + 1] == HASH
        width = extent = 0
        first_line = line
        while True:
            while data[np.uint64(at)] == SPACE:
                at += 1
            start = at
            end = -1
            if data[np.uint64(at)] == QUOTE and not is_meta:
                end, breaks = _closing_quote(data, at, separator, required)
                line += breaks
                if end >= 0:
                    start += 1
                    at = end
            byte = data[np.uint64(at)]
            while byte != separator and (byte > RETURN or (byte != NEWLINE and byte != RETURN)):
                at += 1
                byte = data[np.uint64(at)]
            if end < 0:
                end = at
            if width < len(slots) and slots[width] >= 0:
                while end > start and data[np.uint64(end - 1)] == SPACE:
                    end -= 1
                starts[row, slots[width]], ends[row, slots[width]] = start, end
            width += 1
            if end > start:
                extent = width
            at += 1
            if byte != separator:
                break
        if byte == RETURN and at < len(data) and data[at] == NEWLINE:
            at += 1
        line += 1
        if extent == 0 or is_meta or (is_comment and extent < required):
            continue
        for column in range(width, len(slots)):
            if slots[column] >= 0:
                starts[row, slots[column]] = ends[row, slots[column]] = 0
        shapes[0, row], shapes[1, row], shapes[2, row] = first_line, width, extent
        row += 1
        if width < required:
            break
    return row, line


@kernel
def _integers(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, slot: int) -> np.ndarray:
    values = np.empty(len(starts), np.int32)
    for row in range(len(starts)):
        value = 0 if ends[row, slot] > starts[row, slot] else NOT_AN_INTEGER
        for at in range(starts[row, slot], ends[row, slot]):
            digit = int(data[at]) - ZERO
            value = 10 * value + digit
            if digit < 0 or digit > 9 or value > MAX_POSITION:
                value = NOT_AN_INTEGER
                break
        values[row] = value
    return values


@kernel
def _joined(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, slots: np.ndarray
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Each row's cells with a carriage return between, as Arrow's bounds and bytes; and whether all rows are alike."""
    bounds = np.zeros(len(starts) + 1, np.int32)
    for row in range(len(starts)):
        size = len(slots) - 1
        for slot in slots:
            size += ends[row, slot] - starts[row, slot]
        bounds[row + 1] = bounds[row] + size
    text = np.empty(bounds[-1] + 1, np.uint8)
    for row in range(len(starts)):
        place = bounds[row]
        for slot in slots:
            for at in range(starts[row, slot], ends[row, slot]):
                text[place] = data[at] if data[at] != RETURN else SPACE
                place += 1
            text[place] = RETURN  # the next row overwrites the last
            place += 1
    size = bounds[-1] // max(len(starts), 1)
    is_constant = len(starts) > 0 and (np.diff(bounds) == size).all()
    return bounds, text, is_constant and (text[size:-1] == text[: bounds[-1] - size]).all()


@kernel
def _fields(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, places: np.ndarray) -> np.ndarray:
    found = np.zeros((2, len(starts)), np.int32)
    for row in range(len(starts)):
        at = starts[row]
        skip = places[row]
        while skip and at < ends[row]:
            skip -= data[at] == COLON
            at += 1
        found[0, row] = at
        while at < ends[row] and data[at] != COLON:
            at += 1
        found[1, row] = at
    return found


@kernel
def _numbers(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, items: np.ndarray) -> np.ndarray:
    values = np.full(len(starts), np.nan, np.float32)
    for row in range(len(starts)):
        at = starts[row]
        total = 0.0
        item = 0
        while at < ends[row]:
            end = at
            while end < ends[row] and (data[end] != COMMA or items[row] == WHOLE):
                end += 1
            if items[row] == item or items[row] < 0:
                total += _number(data, at, end)
                values[row] = total
            item += 1
            at = end + 1
    return values


@kernel
def _number(data: np.ndarray, start: int, end: int) -> float:
    """The number without a sign that these bytes begin with, or NaN."""
    value = 0.0
    scale = 1.0
    is_fraction = has_digits = False
    for at in range(start, end):
        byte = data[at]
        if ZERO <= byte <= ZERO + 9:
            value = 10 * value + (byte - ZERO)
            scale *= 10 if is_fraction else 1
            has_digits = True
        elif byte == POINT or byte == COMMA:  # noqa: SIM109 (numba)
            is_fraction = True
        elif byte | LOWER_CASE_BIT == LETTER_E:
            power = 0
            for digit in data[at + 1 : end]:
                power = min(10 * power + digit - ZERO, 99) if ZERO <= digit <= ZERO + 9 else power
            scale *= 10.0 ** (power if data[at + 1] == MINUS else -power)
            break
        else:
            scale *= 100 if data[end - 1] == PERCENT else 1
            break
    return value / scale if has_digits else np.nan

"""Read a table of moderate length whole, as an array for each role."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from sigkit.files.builds import SEX_CHROMOSOMES, contig_key
from sigkit.files.text.header import MISSING, Layout, Rows, cell_text
from sigkit.files.text.tokeniser import NOT_AN_INTEGER
from sigkit.limits import check_size

_CONTIG = re.compile(r"\w[\w!#$%&()*+./:;=?@^|~-]*", re.ASCII)


@dataclass
class Fields:
    """The columns of a table. Each distinct text is held, and later parsed, once."""

    layout: Layout
    lines: np.ndarray
    positions: dict[str, np.ndarray]
    codes: dict[str, np.ndarray]
    texts: dict[str, list[bytes]]

    def __contains__(self, role: str) -> bool:
        return role in self.layout.roles

    def refuse(self, faulty: np.ndarray, problem: str) -> None:
        """Stop at the first faulty row, if there is one."""
        if faulty.any():
            raise self.layout.source.error(int(self.lines[np.argmax(faulty)]), problem)

    def parsed(self, role: str, parse: Callable[[str], Any], dtype: type = object) -> np.ndarray:
        """A column through `parse`, whose ValueError says what is wrong with a value."""
        values: np.ndarray = np.empty(len(self.texts[role]), dtype)
        for code, raw in enumerate(self.texts[role]):
            text = cell_text(raw)
            try:
                if "\0" in text:
                    raise ValueError("not text. Save the file as UTF-8")
                values[code] = parse(text)
            except ValueError as error:
                self.refuse(self.codes[role] == code, f"{self.layout.name(role)} is {text[:40]!r}, {error}.")
        return values[self.codes[role]]

    def samples(self) -> np.ndarray:
        """Each row's sample: from its column, or else from the name of the file."""
        if "sample" in self:
            return self.parsed("sample", _sample)
        return np.full(len(self.lines), self.layout.source.stem, object)


def _sample(text: str) -> str:
    if text.lower() in ("", "total", "totals"):
        raise ValueError("not the name of a sample")
    return text


def contig(text: str) -> str:
    if not _CONTIG.fullmatch(text):
        raise ValueError("not the name of a chromosome")
    return contig_key(text)


@lru_cache(maxsize=1024)
def chromosome(text: str) -> str:
    """The key of a contig that must be known. FACETS and ascatNgs call the sex chromosomes 23 and 24."""
    key = contig("" if text.lower().removeprefix("chr") in MISSING else text)
    return SEX_CHROMOSOMES.get(key, key)


def number(text: str) -> float:
    """A finite number with a decimal point or comma, or NaN where it is missing."""
    if text.lower() in MISSING:
        return np.nan
    try:
        value = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        value = np.inf
    if abs(value) == np.inf:
        raise ValueError("not a number")
    return value


def read_fields(
    layout: Layout, positions: tuple[str, str], optional: Collection[str] = (), features: str = ""
) -> Fields:
    """Read the rows below a header, or of an annotation those whose feature matches the pattern `features`.

    The second of `positions`, if it is `optional`, is NOT_AN_INTEGER where it is unreadable.
    """
    rows = Rows(layout, tuple(optional))
    first, second = positions
    parts = {role: [np.empty(0, np.int64)] for role in ("line", *layout.roles)}
    texts: dict[str, list[bytes]] = {role: [] for role in layout.roles if role not in positions}
    is_wanted = re.compile(features, re.IGNORECASE).fullmatch
    for cells in rows:
        check_size("segments or junctions", rows.line, layout.source.name)
        if "feature" in rows.slots:
            cells = cells.take(cells.column(rows.slots["feature"]).map(is_wanted, bool))
        cells, starts = rows.positions(cells, first)
        ends = cells.integers(rows.slots[second])
        if second not in optional and NOT_AN_INTEGER in ends:
            raise rows.not_a_position(cells, np.argmin(ends), second)
        parts[first].append(starts)
        parts[second].append(ends)
        parts["line"].append(rows.line + cells.lines)
        for role, known in texts.items():
            codes, distinct = cells.distinct(rows.slots[role])
            parts[role].append(codes + len(known))
            known += [value for (value,) in distinct]
    whole = {role: np.concatenate(arrays) for role, arrays in parts.items()}
    lines = whole.pop("line")
    places = {role: whole.pop(role) for role in positions}
    return Fields(layout, lines, places, whole, texts)

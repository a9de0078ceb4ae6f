"""Read many small tables that share a header as one, since each table has a fixed cost."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np

from sigkit.errors import InputError
from sigkit.files.text.discovery import Source, text_source
from sigkit.files.text.header import Layout, Schema, find_layout, roles_in_header

_BUNDLE_BYTES = 2**20

Columns = dict[str, np.ndarray]  # among them "line" and "sample"
Reader = Callable[[Layout], Columns]


class Table(NamedTuple):
    source: Source
    header: tuple[str, ...]
    columns: Columns


def read_tables(sources: Iterable[Source], schema: Schema, read: Reader) -> Iterator[Table]:
    """Each source's columns, just as if `read` had been given it alone."""
    texts = ((source, _whole_text(source)) for source in sources)
    for header, group in itertools.groupby(texts, lambda pair: pair[1][: pair[1].find(b"\n") + 1]):
        if not roles_in_header(header, schema):
            yield from (_read_one(source, schema, read) for source, _ in group)
            continue
        alike = list(group)
        blocks = np.cumsum([len(text) for _, text in alike]) // _BUNDLE_BYTES
        for block in np.unique(blocks):
            bundle = list(itertools.compress(alike, blocks == block))
            bodies = [text[len(header) :] for _, text in bundle]
            yield from _read_together([source for source, _ in bundle], header, bodies, schema, read)


def _whole_text(source: Source) -> bytes:
    """The text of a file that is one block of plainly ended lines, and otherwise none."""
    text, *more = source.peek()
    is_plain = text.endswith(b"\n") and (b"\r" not in text or text.count(b"\r") == text.count(b"\r\n"))
    return text if is_plain and not more else b""


def _read_one(source: Source, schema: Schema, read: Reader) -> Table:
    with closing(source.blocks):
        layout = find_layout(source, schema)
        return Table(source, tuple(layout.header), read(layout))


def _read_together(
    sources: list[Source], heading: bytes, bodies: list[bytes], schema: Schema, read: Reader
) -> list[Table]:
    try:
        _, header, columns = _read_one(text_source("", b"".join([heading, *bodies])), schema, read)
    except InputError:  # the faulty file, read alone, names itself and its line
        return [_read_one(source, schema, read) for source in sources]
    lines_before = np.cumsum([0, *(body.count(b"\n") for body in bodies)])
    first_rows = np.searchsorted(columns["line"], lines_before + 2).tolist()  # a file's rows begin in its line 2
    sizes = np.diff(first_rows)
    columns["line"] = columns["line"] - lines_before[:-1].repeat(sizes)
    if "sample" not in roles_in_header(heading, schema):
        columns["sample"] = np.array([source.stem for source in sources], object).repeat(sizes)
    return [
        Table(source, header, {name: values[start:end] for name, values in columns.items()})
        for source, (start, end) in zip(sources, itertools.pairwise(first_rows), strict=True)
    ]

"""Read a FASTA a contig at a time. An index makes it faster; none is ever written."""

import mmap
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sigkit.errors import InputError
from sigkit.files.builds import build_of_lengths, contig_key
from sigkit.files.text.streams import is_bgzip, local_file, open_bytes
from sigkit.storage import PathLike

_BLOCK_BYTES = 2**22
_TILE = 2**16  # bases, about one block of bgzip
_UNBROKEN = 2**62  # the width of a line that never ends
_NOT_SEQUENCE = b"\r \t"
_HEADER = re.compile(rb">[ \t]*(\S*)[^\r\n]*")

Spans = tuple[np.ndarray, np.ndarray]  # starts and ends, from 0, ends excluded


class Sequence(NamedTuple):
    """A contig as it lies in the file: lines of `width` bases, `stride` bytes apart."""

    text: np.ndarray
    length: int
    width: int = _UNBROKEN
    stride: int = _UNBROKEN

    @classmethod
    def of(cls, bases: bytes | bytearray) -> "Sequence":
        """Bases with no line breaks."""
        return cls(_read_only(np.frombuffer(bases or b"N", np.uint8)), len(bases))


class _Entry(NamedTuple):
    length: int
    offset: int
    width: int
    stride: int

    @property
    def end(self) -> int:
        lines, within = divmod(self.length - 1, self.width)
        return self.offset + lines * self.stride + within + 1


class Genome:
    """A FASTA file, plain or compressed.

    With a ``.fai`` (and a ``.gzi``, for bgzip) only the parts needed are read. Otherwise the
    whole file is read in order, and `lengths` is complete only after a pass.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = local_file(path).absolute()
        with open_bytes(self.path) as stream:
            start = stream.read(1024)
        if not start.lstrip(b"\xef\xbb\xbf \r\n").startswith(b">"):
            raise InputError(f"{self.path}, line 1: not a FASTA file, which begins with '>'.")
        with self.path.open("rb") as raw:
            self._is_blocked = is_bgzip(raw) and Path(f"{self.path}.gzi").is_file()
            is_plain = raw.read(1024) == start
        self._index = _read_index(self.path) if is_plain or self._is_blocked else {}
        self.lengths = {name: entry.length for name, entry in self._index.items()}

    @property
    def build(self) -> str | None:
        return build_of_lengths(self.lengths.values())

    def contigs(
        self, wanted: Callable[[str], bool], near: Callable[[str], Spans] | None = None
    ) -> Iterator[tuple[str, Sequence]]:
        """Each wanted contig, in file order. Bases outside `near(name)` may read as unknown.

        Of contigs whose names match each other, such as chrM and MT, only the first is given.
        """
        seen: set[str] = set()

        def is_due(name: str) -> bool:
            key = contig_key(name)
            due = key not in seen and wanted(name)
            seen.add(key)
            return due

        if not self._index:
            yield from self._stream(is_due)
            return
        for name, entry in self._index.items():
            if not (entry.length and is_due(name)):
                continue
            if self._is_blocked:
                whole = (np.zeros(1), np.full(1, entry.length))
                yield name, self._fetch(name, near(name) if near else whole)
            else:
                yield name, Sequence(self._map(entry), entry.length, entry.width, entry.stride)

    def _map(self, entry: _Entry) -> np.ndarray:
        """A contig's bytes, after a check that the line breaks are where the index says."""
        with self.path.open("rb") as raw:
            whole = mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_READ)  # unmapped with the array
        text = np.frombuffer(whole, np.uint8)[entry.offset - 1 : entry.end + 1]
        size = entry.end - entry.offset
        fits = len(text) > size and text[0] in b"\r\n" and text[size] not in b"\0\r\n"
        if not fits or (len(text) > size + 1 and text[-1] not in b"\r\n"):
            raise InputError(
                f"{self.path} does not match its index: it is truncated, or has changed. "
                "Restore it, or rebuild or remove the index."
            )
        return _read_only(text[1 : size + 1])

    def _fetch(self, name: str, near: Spans) -> Sequence:
        """Decompress the tiles that hold `near`. The rest takes no memory."""
        import pysam

        length = self.lengths[name]
        lows, highs = (np.clip(edge, 0, length - 1).astype(np.int64) // _TILE for edge in near)
        opened, closed = (np.bincount(edges, minlength=length // _TILE + 2) for edges in (lows, highs + 1))
        tiles = np.flatnonzero(np.cumsum(opened - closed))
        bases = np.zeros(length, np.uint8)
        try:
            with pysam.FastaFile(str(self.path)) as fasta:
                for start in (tiles * _TILE).tolist():
                    text = fasta.fetch(name, start, start + _TILE).encode()
                    bases[start : start + _TILE] = np.frombuffer(text, np.uint8)
        except (OSError, ValueError) as error:
            raise InputError(f"{self.path} is truncated, or its index is stale: {error}") from None
        return Sequence(_read_only(bases), length)

    def _stream(self, is_due: Callable[[str], bool]) -> Iterator[tuple[str, Sequence]]:
        name = ""
        bases = bytearray()
        due = False
        lengths: dict[str, int] = {}
        for header, piece in _pieces(self.path):
            if header is None:
                if name:
                    lengths[name] += len(piece)
                if due:
                    bases += piece
                continue
            if due:
                yield name, Sequence.of(bases)
            if header in lengths:
                raise InputError(f"{self.path} has two sequences named {header!r}.")
            name = header
            bases = bytearray()
            lengths[name] = self.lengths[name] = 0
            due = is_due(name)
        self.lengths = lengths
        if due:
            yield name, Sequence.of(bases)


def _pieces(path: Path) -> Iterator[tuple[str | None, bytes]]:
    """The file as names (with no bases) and runs of bases (with no name)."""
    with open_bytes(path) as stream:
        while block := stream.read(_BLOCK_BYTES) + stream.readline(_BLOCK_BYTES):
            at = 0
            while (mark := block.find(b">", at)) >= 0:
                yield None, _bases(block[at:mark])
                header = _HEADER.match(block, mark)
                assert header is not None
                yield header[1].decode(errors="replace") or "?", b""
                at = header.end()
            yield None, _bases(block[at:])


def _bases(lines: bytes) -> bytes:
    joined = lines.replace(b"\n", b"")
    return joined.translate(None, _NOT_SEQUENCE) if any(byte in joined for byte in _NOT_SEQUENCE) else joined


def _read_index(fasta: Path) -> dict[str, _Entry]:
    path = Path(f"{fasta}.fai")
    if not path.is_file():
        return {}
    index = {}
    with open_bytes(path) as stream:
        for number, line in enumerate(stream, 1):
            name, *fields = line.decode(errors="replace").split() or [""]
            numbers = [int(field) for field in fields[:4] if field.isdecimal() and len(field) < 16]
            entry = _Entry(*numbers) if len(numbers) == 4 else None
            if entry and entry.offset and (not entry.length or 0 < entry.width <= entry.stride):
                index[name] = entry
            elif name:
                raise InputError(f"{path}, line {number}: not a FASTA index. Rebuild or remove it.")
    return index


def _read_only(array: np.ndarray) -> np.ndarray:
    """One array type for every source, so that kernels compile once."""
    array.flags.writeable = False
    return array

"""Open local files, compressed or not, and report their faults as input errors."""

import io
import lzma
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import charset_normalizer
from isal import isal_zlib
from xopen import xopen

from sigkit.errors import InputError
from sigkit.limits import check_size
from sigkit.storage import PathLike

BGZF_HEADER = b"\x1f\x8b\x08\x04"
BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
MOST_EXPANSION = 100  # of a compressed matrix or sheet, once it is past ALWAYS_READ_BYTES
ALWAYS_READ_BYTES = 2**26
DAMAGE: tuple[Any, ...] = (EOFError, OSError, lzma.LZMAError, zlib.error, isal_zlib.error)


class Unreadable(InputError):
    """The file is damaged or locked, so nothing says what it holds."""


def local_file(path: PathLike) -> Path:
    """The path of an existing file; never an address."""
    if "://" in str(path):
        raise InputError(f"{path} is an address. sigkit reads local files only: download it first.")
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"{file} is a folder, not a file." if file.is_dir() else f"No file {file}.")
    return file


def is_bgzip(raw: BinaryIO) -> bool:
    """Whether an open file is block gzip. Leaves it at its start."""
    header = raw.read(14)
    raw.seek(0)
    return header[:4] == BGZF_HEADER and header[12:] == b"BC"


def lacks_bgzip_end(raw: BinaryIO) -> bool:
    """Whether block gzip stops short. A cut between two blocks decompresses without error."""
    if not is_bgzip(raw):
        return False
    raw.seek(max(os.fstat(raw.fileno()).st_size - len(BGZF_END), 0))
    tail = raw.read()
    raw.seek(0)
    return tail != BGZF_END


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    """The decompressed bytes of a file."""
    try:
        # Opened with no name, so that xopen goes by the content and not by a suffix that may be wrong.
        with os.fdopen(os.open(path, os.O_RDONLY), "rb", io.DEFAULT_BUFFER_SIZE) as raw:
            cut_short = lacks_bgzip_end(raw)
            with xopen(raw, "rb", threads=0) as stream:
                yield stream
        if cut_short:
            raise Unreadable(f"{path} is truncated: it lacks the end marker of bgzip.")
    except (PermissionError, FileNotFoundError) as error:
        raise Unreadable(f"{path} cannot be read: {str(error.strerror).lower()}.") from None
    except DAMAGE as error:
        raise Unreadable(f"{path} is truncated or damaged: {error}") from None


@contextmanager
def quiet_pysam() -> Iterator[Any]:
    """pysam, which is slow to import, with htslib's own messages off."""
    import pysam

    verbosity = pysam.set_verbosity(0)
    try:
        yield pysam
    finally:
        pysam.set_verbosity(verbosity)


def read_text(path: Path) -> str:
    """The whole text of a matrix or sheet. Its size is measured first, in constant memory."""
    with open_bytes(path) as stream:
        size = 0
        while block := stream.read(2**22):
            size += len(block)
            check_expansion(path, size)
    with open_bytes(path) as stream:
        return as_saved(stream.read(), path)


def check_expansion(path: Path, size: int) -> None:
    """Refuse a file that is too large once decompressed, or a small one that would fill the memory."""
    check_size("bytes in a matrix or sheet", size, str(path))
    if size > max(MOST_EXPANSION * path.stat().st_size, ALWAYS_READ_BYTES):
        raise InputError(
            f"{path} expands to over {MOST_EXPANSION} times its size. If it is sound, give it as uncompressed text."
        )


def as_saved(data: bytes, name: object) -> str:
    """Text in any encoding that Excel saves."""
    # The first that decodes is taken: labels such as A[C>A]A defeat the library's guesses at what looks like prose.
    found = charset_normalizer.from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=100,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        preemptive_behaviour=False,
    ).best()
    if found is None or "\0" in str(found):
        raise InputError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8 text or xlsx.")
    return str(found)

"""Writing results: folders that appear whole or not at all, tables and manifests."""

import hashlib
import json
import os
import platform
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sigkit.errors import InputError, listed

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
PathLike = str | os.PathLike[str]

_FORMULA = r"^('*[=+\-@\t\r])"
_PACKAGES = ("sigkit-mutsig", "numpy", "scipy", "pandas", "numba", "pysam", "pyarrow", "altair", "papermill")


def check_replaceable(folder: Path, overwrite: bool) -> None:
    """Refuse to put results at `folder` if that would lose anything that the user did not ask to replace."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} already holds files that are not sigkit results. Choose a new or empty folder.")
    if not overwrite:
        raise InputError(f"{folder} already holds results. Choose another folder, or ask to overwrite them.")
    if added := sorted(set(_files(folder)) - set(read_manifest(folder)["files"])):
        raise InputError(f"{folder} holds files that sigkit did not write: {listed(added)}. Move them out first.")


@contextmanager
def whole_folder(folder: PathLike, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch folder that becomes `folder` if the block ends well, and vanishes otherwise."""
    target = Path(folder).expanduser().resolve()
    check_replaceable(target, overwrite)
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".sigkit-partial-", dir=target.parent))
    new, old = scratch / "new", scratch / "old"
    try:
        new.mkdir()
        yield new
        check_replaceable(target, overwrite)
        if target.exists() and any(target.iterdir()):
            target.rename(old)
        new.replace(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        shutil.rmtree(scratch, ignore_errors=True)


def as_text(values: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula (a Series or an Index)."""
    if isinstance(values, pd.MultiIndex):
        return values.set_levels([as_text(level) for level in values.levels])
    if values.dtype.kind != "O":
        return values
    texts = values.astype("str")
    risky = np.asarray(texts.str.contains(r"^'*[=+\-@\t\r]", na=False)) & np.asarray(texts.str.len() > 1)
    return values.astype(object).where(~risky, "'" + texts) if risky.any() else values


def from_text(values: pd.Index) -> pd.Index:
    """Undo `as_text` on labels."""
    return values.str.replace("^'" + _FORMULA[1:], r"\1", regex=True)


def tsv_text(table: pd.DataFrame) -> str:
    """A table as tab-separated text in which labels and text cells stay text in a spreadsheet."""
    safe = table.set_axis(as_text(table.index)).set_axis(as_text(table.columns), axis=1)
    for position in np.flatnonzero([dtype.kind == "O" for dtype in table.dtypes]):
        safe.isetitem(position, as_text(safe.iloc[:, position]))
    return safe.to_csv(sep="\t", lineterminator="\n", float_format="%.10g")


def write_tsv(table: pd.DataFrame, path: PathLike) -> None:
    """Write `tsv_text` to a file."""
    Path(path).write_text(tsv_text(table), encoding="utf-8")


def file_hashes(paths: Iterable[PathLike]) -> dict[str, str]:
    """SHA-256 of each file, by the path as given."""
    hashes = {}
    for path in paths:
        with Path(path).open("rb") as handle:
            hashes[str(path)] = hashlib.file_digest(handle, "sha256").hexdigest()
    return hashes


@cache
def versions() -> dict[str, str]:
    """Versions of Python and of the packages that shape a result."""
    return {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}


def _files(folder: Path) -> list[str]:
    found = (path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())
    return sorted(path.as_posix() for path in found if not any(part.startswith(".") for part in path.parts))


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        return f"table of {value.shape[0]} x {value.shape[1]}"
    if isinstance(value, pd.Series):
        return {str(key): item for key, item in value.items()}
    return value.tolist() if hasattr(value, "tolist") else str(value)


def write_manifest(folder: Path, **entries: Any) -> None:
    """Write or extend the manifest of a result folder. Call it after the folder's other files are written."""
    path = folder / MANIFEST
    earlier = read_manifest(folder) if path.exists() else {}
    files = sorted({*_files(folder), MANIFEST})
    manifest = {"format_version": FORMAT_VERSION} | earlier | entries | {"versions": versions(), "files": files}
    path.write_text(json.dumps(manifest, indent=1, default=_plain) + "\n", encoding="utf-8")


def read_manifest(folder: PathLike) -> dict[str, Any]:
    """Read a result folder's manifest, refusing formats newer than this release."""
    path = Path(folder).expanduser() / MANIFEST
    try:
        manifest = json.loads(path.read_text(encoding="utf-8"))
        stored = int(manifest["format_version"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder} is not a folder of sigkit results: cannot read its {MANIFEST}.") from error
    if stored > FORMAT_VERSION:
        raise InputError(f"{path} has format {stored}, and this sigkit reads up to {FORMAT_VERSION}. Upgrade sigkit.")
    return manifest

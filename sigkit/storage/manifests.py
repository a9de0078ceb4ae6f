"""Manifests: what a folder of results is, what it holds, and what made it."""

import hashlib
import json
import os
import platform
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from sigkit.errors import InputError

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
PathLike = str | os.PathLike[str]

_COMMANDS = {"mutations": "catalogue", "matrix": "catalogue", "simulation": "simulate", "study": "evaluate"}
_LITTER = (".sigkit-", ".ipynb_checkpoints", ".DS_Store")
_PACKAGES = ("sigkit-mutsig", "numpy", "scipy", "pandas", "numba", "pysam", "pyarrow", "altair", "papermill")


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


def files_under(folder: Path, root: Path) -> list[str]:
    """Files under `folder`, relative to `root`, but for scratch and what Jupyter and macOS leave behind."""
    found = (path.relative_to(root) for path in folder.rglob("*") if not path.is_dir())
    return [path.as_posix() for path in found if not any(part.startswith(_LITTER) for part in path.parts)]


def _plain(value: Any) -> Any:
    import pandas as pd

    if isinstance(value, pd.DataFrame):
        return f"table of {value.shape[0]} x {value.shape[1]}"
    if isinstance(value, pd.Series):
        return {str(key): item for key, item in value.items()}
    return value.tolist() if hasattr(value, "tolist") else str(value)


def write_manifest(folder: Path, files: Iterable[str] = (), **entries: Any) -> None:
    """Write or extend the manifest of a scratch folder. It lists all that is there by now, and any other `files`."""
    path = folder / MANIFEST
    manifest = parse_manifest(folder) if path.exists() else {"format_version": FORMAT_VERSION}
    manifest |= entries | {"versions": versions(), "files": sorted({*files, *files_under(folder, folder), MANIFEST})}
    path.write_text(json.dumps(manifest, indent=1, default=_plain) + "\n", encoding="utf-8")


def has_manifest(folder: Path) -> bool:
    """Whether the folder has a manifest of sigkit's."""
    return (folder / MANIFEST).is_file() and b'"format_version"' in (folder / MANIFEST).read_bytes()


def parse_manifest(folder: Path) -> dict[str, Any]:
    """A folder's manifest, in today's terms. Formats newer than this release are refused."""
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_text(encoding="utf-8"))
        stored = int(manifest["format_version"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder} is not a folder of sigkit results: cannot read its {MANIFEST}.") from error
    if stored > FORMAT_VERSION:
        raise InputError(f"{path} has format {stored}, and this sigkit reads up to {FORMAT_VERSION}. Upgrade sigkit.")
    if stored == 1 and manifest.get("result") == "fit":
        manifest["task"] = "extract" if "rank" in manifest["parameters"] else "refit"
    return {"files": []} | manifest


def result_kind(manifest: dict[str, Any]) -> str:
    """What a folder holds, by the command that writes such a one: ``"run"``, ``"catalogue"``, ``"refit"`` ..."""
    result = manifest.get("task") or manifest.get("result", "")
    return _COMMANDS.get(result, result)


@contextmanager
def reading(folder: PathLike) -> Iterator[None]:
    """Report a missing or unreadable file of saved results as an input error."""
    try:
        yield
    except (OSError, ValueError) as error:
        raise InputError(f"{folder} is damaged or incomplete: {error}") from error

"""Folders of results that appear whole or not at all, and never in place of anything but their like."""

import json
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from sigkit.errors import InputError, listed
from sigkit.storage.manifests import (
    MANIFEST,
    PathLike,
    files_under,
    has_manifest,
    parse_manifest,
    result_kind,
    write_manifest,
)

_NEW = ".sigkit-partial"
_EARLIER = ".sigkit-earlier"  # exists only while entries are being swapped
_ARRIVING = ".sigkit-arriving"  # in it, once every earlier entry is: the names of the new ones


def holds_results(folder: PathLike) -> bool:
    """Whether sigkit wrote this folder. Downloads and pipelines leave manifests of their own."""
    return has_manifest(_recovered(folder))


def read_manifest(folder: PathLike) -> dict[str, Any]:
    """Read a result folder's manifest, refusing formats newer than this release."""
    return parse_manifest(_recovered(folder))


def _recovered(folder: PathLike) -> Path:
    path = Path(folder).expanduser()
    if (path / _EARLIER).is_dir() and not (path / MANIFEST).exists():
        with claimed_folder(path):
            pass
    return path


@contextmanager
def claimed_folder(folder: PathLike) -> Iterator[Path]:
    """Create `folder`, hold it against other runs, and settle any swap that a killed run left.

    A new folder that stays empty is removed again.
    """
    target = Path(folder).expanduser().resolve()
    if target.exists() and not target.is_dir():
        raise InputError(f"{target} is a file. Name a folder for the results.")
    created = not target.exists()
    target.mkdir(parents=True, exist_ok=True)
    lock = FileLock(target / ".sigkit-lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is writing to {target}. Wait for it, or choose another folder.") from None
    try:
        if (target / _EARLIER / _ARRIVING).exists() and (target / MANIFEST).exists():
            _discard(target / _EARLIER)  # the new results had all arrived
        _roll_back(target)
        shutil.rmtree(target / _NEW, ignore_errors=True)
        yield target
    finally:
        shutil.rmtree(target / _NEW, ignore_errors=True)
        Path(lock.lock_file).unlink(missing_ok=True)
        lock.release()
        if created and not any(target.iterdir()):
            target.rmdir()


@contextmanager
def whole_folder(
    folder: PathLike,
    overwrite: bool = False,
    names: Collection[str] = (),
    *,
    result: str = "",
    inputs: Collection[PathLike] = (),
) -> Iterator[Path]:
    """Yield a scratch folder whose entries move into `folder` if the block ends well, and vanish otherwise.

    Other files in `folder` stay as they are. `overwrite` replaces results of the same kind only, and none of the
    `inputs`. Give the `names` to be written and their `result_kind` to learn of a clash before the work.
    """
    with claimed_folder(folder) as target:
        _replaced_entries(target, names, overwrite, result, inputs)
        new = target / _NEW
        new.mkdir()
        yield new
        arriving = sorted((entry.name for entry in new.iterdir()), key=lambda name: name == MANIFEST)
        if MANIFEST in arriving:
            result = result_kind(parse_manifest(new))
        leaving = _replaced_entries(target, {*names, *arriving}, overwrite, result, inputs)
        _publish(target, leaving, arriving)
        _remove_outdated(target)


def check_folder(folder: PathLike, overwrite: bool, result: str, inputs: Collection[PathLike]) -> None:
    """Refuse now, before the work, what `whole_folder` would refuse after it."""
    with claimed_folder(folder) as target:
        _replaced_entries(target, (), overwrite, result, inputs)


def _replaced_entries(
    folder: Path, names: Collection[str], overwrite: bool, result: str, inputs: Iterable[PathLike]
) -> list[str]:
    """The entries of earlier results in `folder`, manifest first. Refuses if writing `names` would lose anything."""
    written: set[str] = set()
    if (folder / MANIFEST).exists():
        earlier = result_kind(parse_manifest(folder))
        if result and earlier and earlier != result:
            raise InputError(
                f"{folder} holds another kind of result ({earlier}, not {result}), which is never overwritten. "
                "Choose another folder."
            )
        if not overwrite:
            raise InputError(f"{folder} already holds results. Choose another folder, or ask to overwrite them.")
        written = _own_files(folder, names)
    at_risk = {Path(file).parts[0] for file in written}.union(names)
    present = [entry for entry in folder.iterdir() if entry.name in at_risk]
    for given in inputs:
        path = Path(given).expanduser()
        if any(_lies_in(path, entry) or _lies_in(path / MANIFEST, entry) for entry in present):
            raise InputError(f"Writing to {folder} would replace the input {given}. Choose another folder.")
    files = [file for entry in present for file in (files_under(entry, folder) if entry.is_dir() else [entry.name])]
    if foreign := sorted(set(files) - written):
        raise InputError(f"Writing to {folder} would replace your {listed(foreign)}. Choose another folder.")
    return sorted((entry.name for entry in present), key=lambda name: name != MANIFEST)


def _own_files(folder: Path, names: Collection[str] = ()) -> set[str]:
    """What sigkit wrote in a folder of results, whose stages may have been run again on their own."""
    files = set(parse_manifest(folder)["files"])
    for name in {Path(file).parts[0] for file in files}.union(names):
        if name != ".." and holds_results(folder / name):
            files |= {f"{name}/{file}" for file in _own_files(folder / name)}
    return files


def _lies_in(path: Path, entry: Path) -> bool:
    """Whether an existing `path` is `entry` or is inside it, by any link or spelling."""
    if not (path.exists() and entry.exists()):
        return False
    return any(place.samefile(entry) for place in (path, *path.resolve().parents))


def _publish(folder: Path, leaving: list[str], arriving: list[str]) -> None:
    """Swap the results in by renaming. The manifest leaves first and arrives last, and a failure undoes the moves.

    What has moved is read from the disk, never from memory, so that a later process can undo it as well.
    """
    new = folder / _NEW
    earlier = folder / _EARLIER
    try:
        earlier.mkdir()
        for name in leaving:
            (folder / name).rename(earlier / name)
        (new / _ARRIVING).write_text(json.dumps(arriving), encoding="utf-8")
        (new / _ARRIVING).replace(earlier / _ARRIVING)
        for name in arriving:
            (new / name).rename(folder / name)
        _discard(earlier)
    finally:
        _roll_back(folder)


def _roll_back(folder: Path) -> None:
    """Undo an unfinished swap, if there is one. This too can be interrupted anywhere and done again."""
    earlier = folder / _EARLIER
    if not earlier.is_dir():
        return
    if (earlier / _ARRIVING).exists():
        arriving = json.loads((earlier / _ARRIVING).read_text(encoding="utf-8"))
        for entry in sorted(folder.iterdir(), key=lambda entry: entry.name != MANIFEST):
            if entry.name in arriving and not (folder / _NEW / entry.name).exists():
                _discard(entry)
        (earlier / _ARRIVING).unlink()
    for entry in sorted(earlier.iterdir(), key=lambda entry: entry.name == MANIFEST):
        if (folder / entry.name).exists():
            raise InputError(f"Results set aside in {earlier} cannot go back. Move {folder / entry.name} away.")
        entry.rename(folder / entry.name)
    earlier.rmdir()


def _discard(entry: Path) -> None:
    """Remove in one step, by a move into the scratch folder."""
    (entry.parent / _NEW).mkdir(exist_ok=True)
    entry.replace(entry.parent / _NEW / entry.name)


def _remove_outdated(folder: Path) -> None:
    """Remove what the results around `folder` derived from its earlier contents: a run's own files, or a report."""
    parent = folder.parent
    if not has_manifest(parent):
        return
    manifest = parse_manifest(parent)
    is_run = result_kind(manifest) == "run"
    if f"{folder.name}/{MANIFEST}" in manifest["files"] or (is_run and folder.name in ("extract", "refit")):
        for entry in parent.iterdir():
            is_derived = entry.name != MANIFEST if is_run else entry.suffix == ".html"
            if is_derived and entry.name in manifest["files"]:
                entry.unlink()
        _remove_outdated(parent)


def rewrite_files(folder: PathLike, texts: Mapping[str, str], **entries: Any) -> None:
    """Replace or add files at the top of published results, such as a run's report, and extend their manifest."""
    with claimed_folder(folder) as target:
        written = _own_files(target)
        if foreign := [name for name in texts if name not in written and (target / name).exists()]:
            raise InputError(f"Writing to {target} would replace your {listed(foreign)}. Move it away.")
        new = target / _NEW
        new.mkdir()
        for name, text in texts.items():
            (new / name).write_text(text, encoding="utf-8")
        shutil.copy(target / MANIFEST, new)
        write_manifest(new, files=[file for file in written if (target / file).exists()], **entries)
        arriving = [*texts, MANIFEST]
        _publish(target, [name for name in reversed(arriving) if (target / name).exists()], arriving)

"""Which of a plan's files of copy number and of rearrangements are read. Their own readers do the rest."""

from collections import defaultdict
from dataclasses import replace

from sigkit.errors import InputError, listed
from sigkit.files.text.discovery import Source
from sigkit.files.variants.samples import OTHER
from sigkit.files.variants.survey import TOTAL_COPIES, TWIN, Column, Survey


def keep_last_versions(columns: list[Column]) -> None:
    """Of a tumour's files of copy number, and of rearrangements, keep that furthest along its pipeline.

    Files at one stage whose names differ may be parts of a call set, which their reader checks.
    """
    kept: dict[tuple, list[Survey]] = defaultdict(list)
    for column in sorted(columns, key=lambda column: (-column.file.label.stage, not column.file.sample_column)):
        label = column.file.label
        others = kept[column.role, column.sample or label.key, label.parts]
        better = [file for file in others if file.label.stage > label.stage or file.label.key == label.key]
        if not better or column.file in others:
            others.append(column.file)
            column.why = "it is read apart from the small variants"
            continue
        callers = better[0].label.structure_callers
        column.chosen = not callers or label.structure_callers <= callers
        column.set_aside(TWIN, f"{better[0].short_name} is read in its place")


def sources_in(files: list[Survey], role: str) -> list[Source]:
    """The files of a role, each with its tumour's name as its stem. None of their like may be damaged."""
    for file in _missed(files, role):
        if file.is_unreadable:
            raise InputError(file.problem)
    return [replace(file.open(0), stem=sample) for file, sample in _tumours(files, role).items()]


def alerts_on(files: list[Survey], role: str) -> list[str]:
    """Sentences on the files that a user would expect to be read in this role, and that are not."""
    alerts = []
    passed_over = [file.short_name for file in files if file.content == role and not file.is_chosen]
    if passed_over:
        alerts.append(
            f"Not read, as another caller's file was: {listed(passed_over)}. To choose, name the files to read."
        )
    missed = [file.short_name for file in _missed(files, role) if not file.is_unreadable]
    if missed:
        alerts.append(
            f"Not read, though named like the files of {role}: {listed(missed)}. Name one alone to learn what it lacks."
        )
    return alerts


def _tumours(files: list[Survey], role: str) -> dict[Survey, str]:
    """The files that have a role, and the first tumour of each."""
    tumours: dict[Survey, str] = {}
    for file in files:
        for column in file.columns:
            if column.role == role:
                tumours.setdefault(file, column.sample)
    return tumours


def _missed(files: list[Survey], role: str) -> list[Survey]:
    """Faulty files that are named like those of a role, for a sample that has none: B.cn.tsv beside A.cn.tsv."""
    faulty = [
        file
        for file in files
        if file.is_unreadable or file.content == TOTAL_COPIES or (file.content == OTHER and file.problem)
    ]
    read = _tumours(files, role) if faulty else {}
    keys = {file.label.key for file in read}
    endings = {_ending(file) for file in read}
    return [file for file in faulty if file.label.key not in keys and _ending(file) in endings]


def _ending(file: Survey) -> str:
    return file.short_name.removeprefix(file.label.key).removesuffix(".gz")

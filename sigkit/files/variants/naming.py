"""Say whose calls each column holds, so that the files of one tumour get one name."""

import itertools
import re
from collections import defaultdict

from sigkit.errors import listed
from sigkit.files.text.header import simplify
from sigkit.files.variants import rivals
from sigkit.files.variants.samples import NORMAL, SOMATIC, is_generic
from sigkit.files.variants.survey import STRUCTURE, Column, Survey


def name_samples(files: list[Survey], sheet: dict[str, list[str]], *, by_file: bool, joins: bool) -> None:
    """A column's own name if it has one; else that of the tumour in a file named alike; else the file's.

    With `by_file` a lone tumour's own name is not used. Without `joins`, files named alike stay apart.
    """
    unnamed = []
    tumours_of = defaultdict(set)  # by the keys of their files
    for file in files:
        column = _name_columns(file, sheet.get(file.name, []))
        if column is None:
            continue
        is_named = column.sample and not is_generic(column.sample, in_table=bool(file.sample_column))
        if is_named and file.content == SOMATIC and not by_file:
            tumours_of[file.label.key].add(column.sample)
        else:
            unnamed.append(column)
    keys = [column.file.label.key for column in unnamed]
    self_named = {file.label.key for file in files if file.content in STRUCTURE and file.sample_column}
    is_shared = joins and (len(set(keys)) < len(keys) or not self_named.isdisjoint(keys))
    tumours = [column for file in files for column in file.columns if column.role == SOMATIC]
    named = {column.sample for column in tumours} - {""}
    pairs = {} if by_file or not unnamed else _tumours_by_pair(files)
    for column in unnamed:
        label = column.file.label
        before_normal = label.key.partition("_vs_")[0]
        if len(tumours_of[label.key]) == 1:
            column.sample = min(tumours_of[label.key])
        elif column.role != SOMATIC and column.sample in named and not is_generic(column.sample):
            continue
        elif before_normal in named and not by_file:
            column.sample = before_normal
        else:
            column.sample = pairs.get(simplify(label.key), label.key if is_shared else label.stem)
    if joins:
        _join_offshoots([column for column in unnamed if column.used], tumours)


def _name_columns(file: Survey, listed_as: list[str]) -> Column | None:
    """Give the names that the file or a sheet states. Returns its one tumour, if the file's name may serve for it."""
    for column in file.columns:
        column.sample = file.aliases.get(column.name, column.name)
    tumours = [column for column in file.columns if column.role in (SOMATIC, *STRUCTURE)]
    is_lone = len(tumours) == 1 and (tumours[0].name or not file.sample_column)
    given = [name for name in listed_as if all(name != column.name for column in tumours)]
    if is_lone and len(given) == 1:
        tumours[0].sample = given[0]
    elif given and not file.sample_column and not file.problem:
        file.problem = f"{file.name} is listed for {listed(given)}, but that is not the name of one of its tumours."
    elif is_lone:
        return tumours[0]
    elif not file.sample_column:
        for column in tumours:
            if is_generic(column.sample) and "sample" not in column.name.lower():
                column.sample = f"{file.label.key if file.label.parts else file.label.stem}/{column.name}"
    return None


def _tumours_by_pair(files: list[Survey]) -> dict[str, str]:
    """Pipelines name a file by its tumour and its normal, in either order and with any marks between."""
    found = {}
    for file in files:
        tumours = [column.sample for column in file.columns if column.role == SOMATIC]
        normals = [column.sample for column in file.columns if column.role == NORMAL]
        if len(tumours) == len(normals) == 1 and not is_generic(tumours[0]):
            for pair in itertools.permutations(tumours + normals):
                found[simplify("".join(pair))] = found[simplify("vs".join(pair))] = tumours[0]
    return found


def _join_offshoots(unnamed: list[Column], tumours: list[Column]) -> None:
    """P1.mytool.vcf is P1's if it has only calls of P1.vcf, or shares some and comes from another program."""
    by_key = defaultdict(list)
    for column in tumours:
        if column.used and not column.file.sample_column:
            by_key[column.file.label.key].append(column)
    for column in sorted(unnamed, key=lambda column: len(column.file.label.key)):
        key = column.file.label.key
        for mark in re.finditer(r"[. ]", key):
            bases = by_key[key[: mark.start()]]
            if len({base.sample for base in bases}) != 1 or is_generic(key[mark.end() :]):  # as in P1.relapse
                continue
            if any(rivals.is_excerpt(column, base) or rivals.is_second_opinion(column, base) for base in bases):
                column.sample = bases[0].sample

"""Several files for one tumour: parts to join, versions to choose among, or different callers."""

from collections import defaultdict
from typing import NamedTuple

from sigkit.errors import listed
from sigkit.files.variants.survey import TWIN, Column, Site, Survey

COPY = "copy"
_MOST_COMPARED = 100  # later files of one tumour
_REWRITTEN = 0.2  # the share of sites that a later version may write otherwise, as in splitting or aligning alleles


class _Maturity(NamedTuple):
    """How far along its pipeline a file is, by the strongest evidence first."""

    is_filtered: bool
    is_vcf: bool
    is_refined: bool
    stage: int
    scrutiny: float

    @classmethod
    def of(cls, file: Survey) -> "_Maturity":
        return cls(not file.is_unfiltered, file.is_vcf, bool(file.caller.refines), file.label.stage, file.head.scrutiny)


def keep_callers(columns: list[Column], callers: frozenset[str]) -> list[str]:
    """Leave out the columns of any caller that the user did not choose. Returns the problem, if there is one."""
    present = {_caller(column.file).lower(): _caller(column.file) for column in columns}
    wanted = {name.lower() for name in callers}
    if absent := wanted - present.keys():
        return [f"No file is from {listed(absent)}. The callers are {listed(present.values(), 20)}."]
    for column in columns:
        if wanted and _caller(column.file).lower() not in wanted:
            column.chosen = False
            column.why = "you chose another caller"
    return []


def joined_files(columns: list[Column]) -> dict[str, list[Column]]:
    """Set aside all but the last version of each tumour's calls. Returns the tumours that still have several."""
    files_of = defaultdict(list)
    for column in columns:
        column.call_set = _caller(column.file)
        files_of[column.sample].append(column)
    for sample, group in files_of.items():
        if len(group) > 1 and not _are_complementary(group):
            files_of[sample] = _last_versions(group)
    return {sample: group for sample, group in files_of.items() if len(group) > 1}


def is_excerpt(one: Column, other: Column) -> bool:
    """Whether a file has calls, and all of them are among another's."""
    return bool(_sites(one) & _sites(other)) and not _own_sites(one, other)


def is_second_opinion(one: Column, other: Column) -> bool:
    """Whether two programs found some of the same calls."""
    is_one_program = one.file.caller == other.file.caller and one.file.program == other.file.program
    return not is_one_program and not _sites(one).isdisjoint(_sites(other))


def _own_sites(one: Column, other: Column) -> set[Site]:
    """The sites that one file has and another lacks, as far as the other's first records reach."""
    own = _sites(one) - _sites(other)
    if other.file.head.is_whole:
        return own
    contig, start, end = other.file.head.span
    return {site for site in own if site[0] == contig and start <= site[1] <= end}


def _caller(file: Survey) -> str:
    return file.caller.name or ("VCF" if file.is_vcf else "table")


def _sites(column: Column) -> set[Site]:
    return column.file.head.sites.get(column.name if column.file.sample_column else "", set())


def _are_complementary(columns: list[Column]) -> bool:
    """Whether these are a tumour's substitutions and its indels, which need no comparing."""
    return sorted(sorted(column.file.kinds) for column in columns) == [["indels"], ["substitutions"]]


def _last_versions(columns: list[Column]) -> list[Column]:
    kept: list[Column] = []
    maturity = {column: _Maturity.of(column.file) for column in columns}
    by_name: dict[tuple, list[Column]] = defaultdict(list)
    for column in sorted(columns, key=maturity.__getitem__, reverse=True):
        file = column.file
        namesakes = by_name[file.label.key, file.label.parts]
        later = [other for other in kept[:_MOST_COMPARED] if maturity[other] > maturity[column]]
        better = next((other.file for other in later if _supersedes(other, column, other in namesakes)), None)
        same = next((o.file for o in namesakes if o.file.caller == file.caller and _sites(o) == _sites(column)), None)
        if same and (not better or same.is_unfiltered == file.is_unfiltered) and not file.sample_column:
            column.set_aside(COPY, f"{same.short_name} has the same calls")
        elif better:
            role = TWIN if file.is_vcf == better.is_vcf else COPY
            column.set_aside(role, f"{better.short_name} is read in its place")
        else:
            kept.append(column)
            namesakes.append(column)
    return kept


def _supersedes(later: Column, earlier: Column, is_namesake: bool) -> bool:
    """Whether one file was made from the other: their callers agree, and so do their names or their sites."""
    made = later.file.caller
    source = earlier.file.caller
    is_related = source.name in (made.name, made.refines or made.name)
    may_be_converted = not (made.name and source.name) and (is_namesake or not earlier.file.is_vcf)
    if not (is_related or may_be_converted):
        return False
    is_merged = later.file.is_vcf and is_related and not later.file.label.parts
    was_filtered = earlier.file.is_unfiltered and not later.file.is_unfiltered
    if is_merged and (was_filtered or _is_chromosome_of(earlier, later)):
        return True  # most pieces of a scattered run lie beyond the first records
    if later.file.sample_column and earlier.file.sample_column:  # most samples lie beyond the first records
        new = later.file.head.sites
        old = earlier.file.head.sites
        return is_namesake or any(not new[name].isdisjoint(old[name]) for name in new.keys() & old)
    if shared := _sites(later) & _sites(earlier):
        is_rewritten = len(_own_sites(later, earlier)) <= _REWRITTEN * len(shared)
        return is_namesake or not earlier.file.is_vcf or is_rewritten
    is_unseen = bool(earlier.file.sample_column) and not _sites(earlier)
    return (is_namesake or is_unseen) and (not later.file.kinds or bool(later.file.kinds & earlier.file.kinds))


def _is_chromosome_of(piece: Column, whole: Column) -> bool:
    label = piece.file.label
    is_piece = label.key == whole.file.label.key and any(part.startswith("chr") for part in label.parts)
    return is_piece and piece.file.kinds <= whole.file.kinds


def name_call_sets(columns: list[Column]) -> list[Column]:
    """Say which calls are independent, for counting callers. Returns two files that cover the same ground, if any.

    Files of one caller are parts of one set, unless each has sites of its own besides those that they share, or
    they cover one stretch and their names do not mention the sample.
    """
    if _are_complementary(columns):
        return []
    clash: list[Column] = []
    by_site: dict[str, dict[tuple, Column]] = defaultdict(dict)  # for each caller
    by_kind: dict[str, Column] = {}
    for column in columns:
        sites = _sites(column)
        known = by_site[column.call_set]
        sharers = {known[site] for site in sites & known.keys()}
        known.update(dict.fromkeys(sites, column))
        for other in sharers:
            is_nested = sites <= _sites(other) or sites >= _sites(other)
            if not is_nested and other.file.label.key != column.file.label.key:
                column.call_set = column.file.name
                clash = [other, column]
        for other in {by_kind.setdefault(kind, column) for kind in column.file.kinds} - {column}:
            if _caller(other.file) != _caller(column.file) or _may_be_strangers(other, column):
                clash = [other, column]
    return clash


def has_excerpt(columns: list[Column]) -> bool:
    """Whether one of a tumour's two files holds a part of the other's calls, and nothing else."""
    if len(columns) != 2 or _are_complementary(columns) or columns[0].call_set != columns[1].call_set:
        return False
    return is_excerpt(*columns) != is_excerpt(*reversed(columns))


def _may_be_strangers(one: Column, other: Column) -> bool:
    contig, start, end = one.file.head.span
    other_contig, other_start, other_end = other.file.head.span
    keys = {one.file.label.key, other.file.label.key}
    is_unexplained = one.file.is_vcf and len(keys) > 1 and not all(one.sample in key for key in keys)
    overlap = contig == other_contig and start < other_end and other_start < end
    return is_unexplained and overlap and _sites(one).isdisjoint(_sites(other))


def describe_clashes(clashes: dict[str, list[Column]], joined: dict[str, list[Column]]) -> list[str]:
    """A problem for all the tumours that have several callers, and one for those that two files of one caller name."""
    callers_of = {sample: dict.fromkeys(_caller(column.file) for column in joined[sample]) for sample in clashes}
    files_of = {sample: " and ".join(column.file.name for column in pair) for sample, pair in clashes.items()}
    several = [sample for sample in clashes if len(callers_of[sample]) > 1]
    alike = [sample for sample in clashes if len(callers_of[sample]) == 1]
    problems = []
    if several:
        callers = dict.fromkeys(caller for sample in several for caller in callers_of[sample])
        problems.append(
            f"{listed(several)} {'has' if len(several) == 1 else 'have'} calls from several callers: "
            f"{listed(callers, 20)} (as in {files_of[several[0]]}). Choose one with caller=, or count the calls that "
            "at least n of them make with min_callers=n."
        )
    if alike:
        others = f" So it is with {listed(alike[1:])}." if alike[1:] else ""
        problems.append(
            f"{files_of[alike[0]]} both name {alike[0]!r}, and cover the same ground.{others} If they are two samples, "
            "pass name_by_file=True. If they are two callers, count the calls that at least n of them make with "
            "min_callers=n."
        )
    return problems

"""Look at all the files together, and decide which of their columns are read, and as whose."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

import pandas as pd

from sigkit.errors import listed
from sigkit.files.text.discovery import Files
from sigkit.files.variants import rivals, samples, structure
from sigkit.files.variants.naming import name_samples
from sigkit.files.variants.samples import NORMAL, OTHER, SOMATIC
from sigkit.files.variants.sources import INDEX, survey_files
from sigkit.files.variants.survey import COPY_NUMBER, REARRANGEMENTS, STRUCTURE, TWIN, Column, Survey

GERMLINE = "germline"
FIELDS = ["file", "column", "caller", "role", "sample", "used", "why"]
_FEWEST_SITES = 20  # records, all 0/0, that show a lone column to be a control's
_MOST_SKIPPED = 10  # files that get an alert each
_PACKED = re.compile(r"(.*\.(?:vcf|maf))(?:\.gz)?\.(?:zip|zst|7z|rar)", re.IGNORECASE)


@dataclass
class Choice:
    """The user's word on which columns are tumours, what to call them, and whose calls count."""

    tumour: frozenset[str] = frozenset()
    normal: frozenset[str] = frozenset()
    name_by_file: bool = False
    caller: frozenset[str] = frozenset()
    min_callers: int = 0


@dataclass
class FilePlan:
    files: list[Survey]
    choice: Choice
    problems: list[str] = field(default_factory=list)  # any one stops the reading
    alerts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def files_with(self, *roles: str) -> list[Survey]:
        return [file for file in self.files if any(column.role in roles for column in file.columns)]

    def columns(self, *roles: str) -> list[Column]:
        return [column for file in self.files for column in file.columns if not roles or column.role in roles]

    @property
    def has_only_structure(self) -> bool:
        """Whether there are files of copy number or rearrangements, and none that should hold small variants."""
        has_variants = any(file.content == SOMATIC or (file.problem and not file.optional) for file in self.files)
        return bool(self.columns(*STRUCTURE)) and not has_variants

    @property
    def used(self) -> list[Column]:
        return [column for column in self.columns() if column.used]

    @property
    def used_files(self) -> list[Survey]:
        return [file for file in self.files if any(column.used for column in file.columns)]

    @property
    def paths(self) -> list[str]:
        """The files that are read, a workbook once however many its sheets."""
        return list(dict.fromkeys(str(file.path) for file in self.used_files if file.path))

    def table(self) -> pd.DataFrame:
        rows = []
        for column in self.columns():
            file = column.file
            problem = file.problem.removeprefix(file.name).lstrip(",: ")
            reasons = (problem, column.why) if column.role == SOMATIC else (column.why, problem)
            why = next(filter(None, reasons), "nothing speaks against it")
            heading = file.sample_column or column.name
            rows.append((file.name, heading, file.caller.name, column.role, column.sample, column.used, why))
        return pd.DataFrame(rows, columns=FIELDS).astype(dict.fromkeys(FIELDS, "str") | {"used": bool})


def make_plan(source: Files, choice: Choice, keep_columns: Collection[str] = ()) -> FilePlan:
    files, sheet = survey_files(source, keep_columns, as_one_sample=choice.name_by_file)
    plan = FilePlan(files, choice)
    if not sheet:
        _set_aside_by_products(plan)
    _list_table_samples(plan)
    declared = _declared_roles(plan)
    for file in files:
        if file.columns[0].index is not None and file.columns[0].role != OTHER:
            _judge_columns(file, choice, declared, sheet.get(file.name, []))
    if not sheet:
        _set_aside_germline(plan)
    by_file = _find_site_lists(plan) or choice.name_by_file
    name_samples(files, sheet, by_file=by_file, joins=not choice.name_by_file)
    _set_aside_normals(plan, declared, paired=not sheet)
    structure.keep_last_versions(plan.columns(*STRUCTURE))
    for role in (COPY_NUMBER, REARRANGEMENTS):
        plan.alerts += structure.alerts_on(files, role)
    somatic = plan.files_with(SOMATIC)
    _settle_rivals(plan)
    plan.problems[:0] = [file.problem for file in somatic if file.problem]  # comparing files may have found more
    _refuse_what_is_missing(plan)
    _add_alerts(plan)
    _add_notes(plan)
    return plan


def _set_aside_by_products(plan: FilePlan) -> None:
    """What pipelines leave beside their calls. Among callers' own files, a table counts only if it names samples."""
    files = [file for file in plan.files if file.content != OTHER]
    called = {file.label.root for file in files if file.is_vcf and file.caller.marks}
    if len(files) == 1:
        return
    strays = []
    for file in files:
        if file.label.is_by_product or (file.label.is_resource and file.is_vcf and file.columns[0].index is None):
            why = "its name is that of a by-product or a resource"
        elif called and file.optional and file.is_unreadable:
            why = ""  # its problem says
        elif called and file.optional and file.content == SOMATIC and not (file.sample_column or file.is_vcf):
            why = "a table that names no sample, among callers' own files"
            if file.label.root not in called:
                strays.append(file.name)
        else:
            continue
        file.columns = [Column(file, role=OTHER, why=why)]
    if strays:
        plan.alerts.append(
            f"Not read, as tables that name no sample: {listed(strays)}. To read one, name it as an input."
        )


def _list_table_samples(plan: FilePlan) -> None:
    """A table is read through for its samples only if they must be renamed, or compared with another file's."""
    files = [file for file in plan.files_with(SOMATIC) if not file.problem]
    for file in files:
        if file.sample_column and file.path and (len(files) > 1 or plan.choice.name_by_file or file.starts_unnamed):
            file.list_samples()


def _declared_roles(plan: FilePlan) -> samples.Roles:
    """What any header says. A clone may be the tumour of one file and the normal of the next, and is then neither."""
    roles = defaultdict(set)
    for file in plan.files:
        for name, role in file.declared.items():
            roles[name].add(role)
    return {name: min(found) for name, found in roles.items() if len(found) == 1 and not samples.is_generic(name)}


def _judge_columns(file: Survey, choice: Choice, declared: samples.Roles, listed_as: list[str]) -> None:
    names = [column.name for column in file.columns]
    wanted = set(names) if choice.tumour == {"all"} else set(names) & (choice.tumour | set(listed_as))
    given = dict.fromkeys(wanted, SOMATIC) | dict.fromkeys(choice.normal & set(names), NORMAL)
    if len(names) == 1 and listed_as:
        given.setdefault(names[0], SOMATIC)
    stated = [("you named it", given), ("the header says so", file.declared), ("another header says so", declared)]
    found = samples.judge_columns(names, stated, file.label.key, file.caller.tumour, file.silent_columns)
    for column in file.columns:
        role, why = found.get(column.name, (SOMATIC, "the normal is another column" if len(names) == 2 else ""))
        column.set_aside(file.content if role == SOMATIC else role, why)
        if wanted and role == SOMATIC and column.name not in wanted:
            column.set_aside(OTHER, "you named another column")
    tumours = [column for column in file.columns if column.role == file.content]
    is_unclear = len(tumours) == len(names) == 2 and len(found) < 2
    if file.content == REARRANGEMENTS:
        if is_unclear:  # its reader tells the normal by the reads
            file.columns = [Column(file, role=REARRANGEMENTS)]
    elif file.problem:
        return
    elif choice.tumour and not wanted and len(names) > 2:
        file.problem = f"{file.name} has none of the columns given as tumour=. It has {listed(names)}."
    elif is_unclear:
        file.problem = (
            f"{file.name}: cannot tell which of the columns {listed(names)} is the tumour. Name it with "
            "tumour=, or name the normal with normal=, or count every column with tumour='all'."
        )


def _set_aside_germline(plan: FilePlan) -> None:
    """Clones and organoids are called with germline callers, so such files count unless somatic ones are there."""

    def is_germline_call(file: Survey) -> bool:
        return file.caller.germline and all(column.role != NORMAL for column in file.columns)

    plain = [file for file in plan.files_with(SOMATIC) if not file.label.not_somatic]
    somatic = [file for file in plain if not is_germline_call(file)]
    has_somatic = any(file.caller.name or file.sample_column or "somatic" in file.label.words for file in somatic)
    read = []
    for file in plan.files_with(SOMATIC, *STRUCTURE):
        if word := file.label.not_somatic:
            why = f"its name says {word}"
            is_displaced = bool(plain) or file.content != SOMATIC
        elif file.content == SOMATIC and is_germline_call(file):
            why = f"{file.caller.name} lists inherited variants, and has no normal here"
            is_displaced = has_somatic
        else:
            continue
        for column in file.columns:
            if is_displaced and column.role == file.content:
                column.set_aside(GERMLINE, why)
        if any(column.role == SOMATIC for column in file.columns):
            read.append(file.label.stem)
    if read:
        plan.alerts.append(
            f"{listed(read)} may hold inherited variants. They were read, as no file is plainly somatic."
        )


def _find_site_lists(plan: FilePlan) -> bool:
    """A lone column that is 0/0 throughout is a control's, left on its clone's calls. Returns whether there is one.

    If another file lists the same sites, though, the two were cut from one joint call, and the genotypes stand.
    """
    lone = [column for column in plan.columns(SOMATIC) if column.index is not None and len(column.file.columns) == 1]
    genotyped = [c for c in lone if c.used and (c.file.caller.germline or not c.file.caller.name)]
    silent = [c for c in genotyped if c.file.starts_uncarried and c.file.silent_columns(_FEWEST_SITES)]
    if not silent:
        return False
    sites = {column: frozenset(column.file.head.sites.get("", ())) for column in lone}
    files_with_sites = Counter(sites.values())
    found = [column for column in silent if files_with_sites[sites[column]] == 1]
    for column in found:
        column.index = None
        column.why = "its one column is 0/0 throughout, so every site counts"
    if found:
        stems = listed([column.file.label.stem for column in found])
        plan.alerts.append(f"The one column of {stems} is 0/0 throughout, like a control's. Every site was counted.")
    return bool(found)


def _set_aside_normals(plan: FilePlan, declared: samples.Roles, *, paired: bool) -> None:
    """A file of one sample that is the normal of another file's tumour."""
    tumours = plan.used
    pairs = samples.paired_roles({column.sample for column in tumours}) if paired else {}
    normals = {column.sample for column in plan.columns(NORMAL) if len(column.file.columns) > 1}
    for column in tumours:
        is_lone = len(column.file.columns) == 1 and not column.file.sample_column and not column.why
        if is_lone and column.sample not in plan.choice.tumour and plan.choice.tumour != {"all"}:
            if column.sample in normals or declared.get(column.sample) == NORMAL:
                column.set_aside(NORMAL, "it is the normal in another file")
            elif pairs.get(column.sample) == NORMAL:
                column.set_aside(NORMAL, "its name pairs it with a tumour")
    if not paired:
        return
    normals |= {column.file.label.key.partition("_vs_")[2] for column in tumours}
    normals -= {"", *(column.sample for column in plan.used)}
    for column in plan.columns(*STRUCTURE):
        is_own = len(column.file.columns) == 1 and column.name in normals and not samples.is_generic(column.name)
        if is_own or column.file.label.key in normals:
            column.set_aside(GERMLINE, "its sample is the normal in another file")


def _settle_rivals(plan: FilePlan) -> None:
    """Where a tumour has several files, choose among versions and callers, and join the rest."""
    plan.problems += rivals.keep_callers(plan.used, plan.choice.caller)
    joined = rivals.joined_files(plan.used)
    clashes = {sample: rivals.name_call_sets(columns) for sample, columns in joined.items()}
    if not plan.choice.min_callers:
        plan.problems += rivals.describe_clashes({sample: pair for sample, pair in clashes.items() if pair}, joined)
    if joined:
        plan.notes.append(f"Samples with calls in several files, which were joined: {listed(joined)}.")
    if nested := [sample for sample, columns in joined.items() if rivals.has_excerpt(columns)]:
        plan.alerts.append(
            f"One file of {listed(nested)} holds only a part of the other's calls, and all were counted. If it is "
            "the filtered one, give it alone. If it is a sample of its own, pass name_by_file=True."
        )


def _unrecognised(plan: FilePlan) -> list[Survey]:
    """The files that were left out for what they lack, and not for what they are."""
    return [column.file for column in plan.columns(OTHER) if column.file.problem and not column.why]


def _names_in(plan: FilePlan) -> set[str]:
    return {name for column in plan.columns() for name in (column.name, column.sample)}


def _refuse_what_is_missing(plan: FilePlan) -> None:
    normal = plan.choice.normal
    if normal and normal.isdisjoint(_names_in(plan)):  # a mistyped normal would be counted
        plan.problems.append(f"No VCF has a column {listed(sorted(normal))}, given as normal=. Check it.")
    plan.problems += [file.problem for file in _unrecognised(plan) if not file.optional]
    if not plan.used and not plan.problems:
        plan.problems.append(_nothing_to_read(plan.columns()))


def _add_alerts(plan: FilePlan) -> None:
    """Say what the user may not expect."""
    used = plan.used
    may_be_samples = any(column.file.optional for column in used)  # with faulty headers, as they are named alike
    skipped = [file for file in _unrecognised(plan) if may_be_samples or file.is_unreadable]
    plan.alerts += [f"Skipped: {file.problem}" for file in skipped[:_MOST_SKIPPED]]
    given = (plan.choice.normal | plan.choice.tumour) - {"all"}
    unchosen = {column.sample for column in plan.columns(SOMATIC) if not column.chosen}
    alerts = {
        "Not read, as they are archives: {}. Unpack them.": _still_packed(plan.files),
        "No VCF has a column {}, given as tumour= or normal=.": given - _names_in(plan),
        "Mutect2's calls for {} are unfiltered. Give FilterMutectCalls' output.": {
            column.sample for column in used if column.file.is_unfiltered
        },
        "No column is called sample, so each table was taken as one sample: {}.": {
            column.sample for column in used if column.file.has_unknown_columns
        },
        "{} have no calls from the caller that you chose, and were left out.": unchosen - {c.sample for c in used},
        "{} were taken for normals, and left out. To count one, name it with tumour=.": {
            column.sample for column in plan.columns(NORMAL) if len(column.file.columns) == 1
        },
    }
    plan.alerts += [sentence.format(listed(sorted(subjects))) for sentence, subjects in alerts.items() if subjects]


def _still_packed(files: list[Survey]) -> set[str]:
    names = {file.short_name.removesuffix(".gz") for file in files}
    return {packed[0] for packed in map(_PACKED.fullmatch, names) if packed and packed[1] not in names}


def _add_notes(plan: FilePlan) -> None:
    unread = defaultdict(list)
    for file in plan.files:
        if not any(column.used for column in file.columns) and file.columns[0].role != INDEX:
            role = next((column.role for column in file.columns if column.role != NORMAL), NORMAL)
            unread["another caller's" if role == SOMATIC else role].append(file.short_name)
    plan.notes += [f"Not read as small variants ({role}): {listed(files)}." for role, files in unread.items()]
    if normals := {column.name: None for column in plan.columns(NORMAL) if len(column.file.columns) > 1}:
        plan.notes.append(f"Columns not counted, as normals: {listed(normals)}.")


def _nothing_to_read(columns: list[Column]) -> str:
    column = min(columns, key=lambda column: (column.role in (OTHER, INDEX, TWIN), not column.file.problem))
    if column.role == NORMAL:
        return f"{column.file.name}: {column.name!r} is a normal, as {column.why}. To count it, name it with tumour=."
    cause = column.file.problem or f"{column.file.name} was not read ({column.role}): {column.why or 'by its content'}."
    return f"No variant files with somatic calls found. {cause}"

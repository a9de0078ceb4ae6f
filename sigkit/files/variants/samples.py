"""Decide which columns of a VCF are tumours."""

import re
from collections.abc import Callable, Collection, Iterator

SOMATIC, NORMAL, OTHER = "somatic", "normal", "other"
Roles = dict[str, str]  # by the names of columns

_GENERIC = re.compile(
    r"(?:(?:tumou?r|normal|primary|relapse|metastasis|cancer|case|control|sample|unknown|default|unnamed|none|null|na"
    r"|dna|wgs|wes|wxs|sorted|bam|cram)[-_. ]*|_)+0*1?|[TN]|column \d+",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"tumou?r|sample|_*unknown_*", re.IGNORECASE)  # as vcf2maf and Funcotator write
_NORMAL_WORD = re.compile(r"(?<![a-z])(normal|germline)(?![a-z])", re.IGNORECASE)
_CONTROL_WORD = re.compile(r"(?<![a-z])(control|blood|pbmc|buffy)(?![a-z])", re.IGNORECASE)
_TUMOUR_WORD = re.compile(r"(?<![a-z])tumou?r(?![a-z])", re.IGNORECASE)
_RNA_WORD = re.compile(r"(?<![a-z])rna(?![a-z])", re.IGNORECASE)
_TCGA_TYPE = re.compile(r"TCGA-\w\w-\w{4}-([01])\d")
_LETTER = re.compile(r"(.*)(?<![A-Za-z])([TN])(?![A-Za-z])")
_DESCRIBED = re.compile(r"\n##(SAMPLE|PEDIGREE)=([^\r\n]*)")
# In header lines, and in the command lines of Mutect, Sentieon, DRAGEN, MuSE and Octopus.
_DECLARED = {
    SOMATIC: re.compile(r'(?:--tumor[-_]sample | tumor_sample_name=|--RGSM-tumor |##TUMOR="Sample=)([^\s,"]+)'),
    NORMAL: re.compile(r'(?:--normal[-_]samples? | normal_sample_name=|##NORMAL="Sample=)([^\s,"]+)'),
}
_DEFINITIONS = re.compile(r"\n##(?:INFO|FORMAT|FILTER)=.*")
_WHOLE_LINE = re.compile(r"\n##(tumou?r|normal)_sample=([^\r\n]*)")


def is_generic(name: str, *, in_table: bool = False) -> bool:
    """Whether this is a caller's or converter's default, and names nobody."""
    return bool((_PLACEHOLDER if in_table else _GENERIC).fullmatch(name))


def declarations(header: str) -> tuple[Roles, dict[str, str]]:
    """The role that a VCF's header gives each sample, and the real names of generic columns."""
    header = _DEFINITIONS.sub("", header)
    roles = {name: role for role, pattern in _DECLARED.items() for name in pattern.findall(header)}
    roles |= {name.strip(): NORMAL if key == "normal" else SOMATIC for key, name in _WHOLE_LINE.findall(header)}
    aliases = {}
    for key, value in _DESCRIBED.findall(header):
        fields = dict(re.findall(r'(\w+)="?([^,>"]*)', value))
        column = fields.get("ID", "")
        if key == "PEDIGREE" and "Original" in fields:
            roles[fields.get("Derived", column)] = SOMATIC
            roles.setdefault(fields["Original"], NORMAL)
        elif name := fields.get("SampleName", fields.get("NAME")):
            aliases[column] = name
            if role := role_by_name(column):
                roles[name] = role
        elif role := role_by_name(fields.get("Genomes", "")):
            roles[column] = role
    for column, role in (("TUMOR", SOMATIC), ("NORMAL", NORMAL)):
        named = [name for name in roles if roles[name] == role]
        if len(named) == 1:
            aliases.setdefault(column, named[0])
    return roles, {column: name for column, name in aliases.items() if not is_generic(name)}


def role_by_name(name: str) -> str:
    if barcode := _TCGA_TYPE.match(name):
        return NORMAL if barcode[1] == "1" else SOMATIC
    roles = [role for role, word in ((NORMAL, _NORMAL_WORD), (SOMATIC, _TUMOUR_WORD)) if word.search(name)]
    return roles[0] if len(roles) == 1 else ""


def paired_roles(names: Collection[str]) -> Roles:
    """P1_N is a normal only beside a P1_T, and so is P1_normal beside P1_tumour."""
    spelt = {name: _NORMAL_WORD.sub("N", _TUMOUR_WORD.sub("T", name)) for name in names}
    lettered = {name: found for name in names if (found := _LETTER.match(spelt[name]))}
    patients = {found[1] for found in lettered.values() if found[2] == "T"}
    return {name: NORMAL if found[2] == "N" else SOMATIC for name, found in lettered.items() if found[1] in patients}


def judge_columns(
    names: list[str], stated: list[tuple[str, Roles]], file: str, place: int | None, silent: Callable[[], set[str]]
) -> dict[str, tuple[str, str]]:
    """Each column's role and the reason, from the strongest evidence. Columns that nothing speaks of are left out.

    `stated` is what the user and the headers say, `file` the file's name, `place` where the caller puts the tumour
    of a pair, and `silent` finds the columns that have no ALT allele in any record.
    """
    found: dict[str, tuple[str, str]] = {}

    def evidence() -> Iterator[tuple[str, Roles]]:
        yield from stated
        if len(names) > 1:
            yield "its name says RNA", {name: OTHER for name in names if _RNA_WORD.search(name)}
            yield "the file is named tumour_vs_normal", _roles_in_file_name(names, file)
        is_plain = any(name.upper() in ("TUMOR", "TUMOUR") for name in names)
        pair = [name for name in names if name not in found or found[name][0] != OTHER]
        has_tumour = len(pair) == 2 and (is_plain or any(role == SOMATIC for role, _ in found.values()))
        yield "its name says so", {name: role for name in names if (role := role_by_name(name))}
        yield "its name says so", paired_roles(names) | {"none": NORMAL}  # MuTect's word for no normal
        roles = {name: role for name, (role, _) in found.items()}
        unknown = [name for name in pair if name not in roles]
        if NORMAL in roles.values() or not unknown or len(pair) < 2:
            return
        has_solid = any(role == SOMATIC and not _CONTROL_WORD.search(name) for name, role in roles.items())
        if has_tumour or (has_solid and all(map(_CONTROL_WORD.search, unknown))):
            yield "it stands beside a named tumour", dict.fromkeys(unknown, NORMAL)
            return
        lacking = silent().intersection(unknown) if len(pair) == 2 or place is not None else set()
        if len(lacking) == 1:
            yield "no genotype of it has an ALT allele", dict.fromkeys(lacking, NORMAL)
        elif len(pair) == 2 and place is not None and file in pair:
            yield "the file is named after the other column", {name: NORMAL for name in pair if name != file}
        elif len(pair) == 2 and place is not None:
            yield "the caller puts the normal there", {pair[1 - place]: NORMAL}

    for why, roles in evidence():
        found = {name: (roles[name], why) for name in names if name in roles} | found
    return found


def _roles_in_file_name(names: list[str], file: str) -> Roles:
    """nf-core/sarek calls the file T_vs_N, and its columns patient_T and patient_N."""
    tumour, versus, normal = file.rpartition("/")[2].partition("_vs_")
    sides = {tumour: SOMATIC, normal: NORMAL} if versus else {}
    return {name: role for side, role in sides.items() for name in names if f"_{name}".endswith(f"_{side}")}

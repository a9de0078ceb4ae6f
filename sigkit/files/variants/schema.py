"""The columns of VCF, MAF, ICGC, MPF and plain tables, and which of them hold samples."""

import itertools
import re

from sigkit.files.text.discovery import Source
from sigkit.files.text.grids import is_number
from sigkit.files.text.header import CHROMOSOME_NAMES, PATIENT_NAMES, SAMPLE_NAMES, Layout, Schema, find_layout
from sigkit.files.variants import mfvf

_ALLELE = re.compile(r"[ACGTN,*-]+", re.IGNORECASE)
_CHROMOSOME = re.compile(r"(chr)?(\d\d?|[XYM]|MT)", re.IGNORECASE)
_VCF_ID = re.compile(r"\.|PASS|rs\d+")
_FORMAT = re.compile(r"GT|[A-Z]\w*(:\w+)+")
_VCF_ROLES = {"chrom": 0, "pos": 1, "ref": 3, "alt": 4, "filter": 6, "info": 7, "format": 8}
_VCF_HEADER = ["CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
_NAMED_SAMPLE = re.compile(r"tumou?r|normal", re.IGNORECASE)
_SAMPLE_NOUNS = (
    "tumor tumour tumorsample sample specimen biopsy clone patient donor case subject individual participant"
)
_NAME_NOUNS = "id name barcode code label number no identifier uuid"
_COMPOUND_NAMES = " ".join(map("".join, itertools.product(_SAMPLE_NOUNS.split(), _NAME_NOUNS.split())))


def _vcf_roles(cells: list[str]) -> dict[str, int] | None:
    """The roles, if these cells are a record of a VCF."""
    if len(cells) < 5 or not is_number(cells[1]) or not all(map(_ALLELE.fullmatch, cells[3:5])):
        return None
    is_record = _FORMAT.fullmatch(cells[8]) if len(cells) > 8 else _VCF_ID.fullmatch(cells[2])
    return {role: at for role, at in _VCF_ROLES.items() if at < len(cells)} if is_record else None


def _headerless(cells: list[str], separator: str) -> dict[str, int] | None:
    while cells and not cells[-1]:
        cells = cells[:-1]
    if roles := _vcf_roles(cells):
        return roles
    alleles = [at for at in (2, 3) if len(cells) > at + 1 and all(map(_ALLELE.fullmatch, cells[at : at + 2]))]
    if alleles == [3] and _CHROMOSOME.fullmatch(cells[0]) and cells[1].isdecimal() and cells[2].isdecimal():
        span = int(cells[2]) - int(cells[1])
        if span == len(cells[3]) - 1:  # ANNOVAR's input: chromosome, start, end
            return {"chrom": 0, "pos": 1, "ref": 3, "alt": 4}
        if span == len(cells[3]):  # BED's start and end, which must not pass for MPF's chromosome and position
            return None
    if alleles == [3] and len(cells) == 5 and is_number(cells[2]):
        return {"sample": 0, "chrom": 1, "pos": 2, "ref": 3, "alt": 4}
    if alleles and len(cells) == 4 and is_number(cells[1]):
        return {"chrom": 0, "pos": 1, "ref": 2, "alt": 3}
    return mfvf.roles(cells, separator)


VARIANTS = Schema(
    "a VCF, BCF, MAF, ICGC, MPF or MFVF file, or a table of variants",
    {
        "sample": f"{SAMPLE_NAMES} tumor tumour {PATIENT_NAMES} {_COMPOUND_NAMES}",
        "chrom": CHROMOSOME_NAMES,
        "pos": "startposition chromosomestart genomestart pos position posstart startpos start genomicposition",
        "ref": "referenceallele referencegenomeallele genomicwtallele ref refallele reference refbase wt wtallele",
        "alt": "tumorseqallele2 tumourseqallele2 mutatedtoallele genomicmutallele alt altallele alternate "
        "alternateallele alternative alternativeallele variantallele tumorallele tumorseqallele "
        "altbase mutantallele mutant mut var mutallele varallele observedallele",
        "other": "tumorseqallele1",
        "filter": "filter filters judgement",
        "status": "mutationstatus somaticstatus",
        "validation": "validationstatus",
        "genotype": "gt genotype tumorgt tumourgt",
        "context": "context refcontext referencecontext trinucleotidecontext flankingbps",
        "build": "ncbibuild assemblyversion build genomebuild assembly genome",
        # A column called AF is not here: annotators give that name to the frequency in a population.
        "vaf": "vaf tumorvaf tumourvaf tvaf tumorf tumorvarfreq allelefreqt allelefraction variantallelefrequency",
        "depth": "tdepth tumordepth tumourdepth totalreadcount depth dp",
        "alt reads": "taltcount mutantallelereadcount tumorreads2 altcount altreads varreads",
        "ref reads": "trefcount tumorreads1 refcount refreads",
        "info": "info",
        "format": "format",
    },
    ("chrom", "pos", "ref", "alt"),
    _headerless,
)


def find_variants(source: Source) -> tuple[Layout, list[int]]:
    """A table's layout, and its columns of genotypes. Those follow FORMAT, whatever their names."""
    layout = find_layout(source, VARIANTS)
    if "chrom" not in layout.roles:
        return layout, []
    _name_embedded_vcf(layout)
    roles = layout.roles
    columns = _genotype_columns(layout) if roles.get("format", -1) > roles["alt"] else []
    if columns and roles.get("sample", columns[0]) in columns:
        layout.roles = {role: column for role, column in roles.items() if column < columns[0]}
        return layout, columns
    roles.pop("format", None)
    if "genotype" in roles and {row[0] for row in layout.cells("genotype")} <= {"."}:
        del roles["genotype"]  # the caller gave none
    return layout, []


def _name_embedded_vcf(layout: Layout) -> None:
    """Give a header to a VCF that lost its own, or that ANNOVAR carried along in its Otherinfo columns."""
    starts = [at for at, name in enumerate(layout.header) if name.lower().startswith("otherinfo")]
    if not starts and (layout.header or "format" not in layout.roles):
        return
    for row in layout.preview(5):
        for start in range(starts[0], len(row)) if starts else [0]:
            if roles := _vcf_roles(row[start:]):
                before = (layout.header + [""] * start)[:start]
                unnamed = [f"column {at + 1}" for at in range(start + len(_VCF_HEADER), len(row))]
                layout.header = before + _VCF_HEADER[: len(row) - start] + unnamed
                named = {"sample": layout.roles["sample"]} if "sample" in layout.roles else {}
                layout.roles = named | {role: start + at for role, at in roles.items()}
                return


def _genotype_columns(layout: Layout) -> list[int]:
    """The columns after FORMAT, up to any annotations that were appended."""
    at = layout.roles["format"]
    columns = [c for c in range(at + 1, len(layout.header)) if layout.header[c]]
    if len(columns) < 2:
        return columns
    named = [index for index, column in enumerate(columns) if _NAMED_SAMPLE.search(layout.header[column])]
    if len(columns) == 2 and 1 in named:
        return columns
    rows = [row for row in layout.preview(8) if len(row) > at]
    if not rows:
        return columns[:2] if named == [0, 1] else columns
    last = columns[-1]
    if all(len(row) > last and "/" in row[last] and _is_sample_cell(row[at], row[last]) for row in rows):
        return columns
    for index, column in enumerate(columns[1:], 1):
        is_pair = index == 1 and index in named
        if not is_pair and not any(len(row) <= column or _is_sample_cell(row[at], row[column]) for row in rows):
            return columns[:index]
    return columns


def _is_sample_cell(keys: str, cell: str) -> bool:
    """A sample may leave out its last values, though with one alone it cannot be told from an annotation."""
    if keys.split(":")[0] == "GT":
        return bool(re.match(r"\.|[/|]?[\d.]+[/|:]|\d$", cell))
    return cell == "." or (bool(re.match(r"[\d.]", cell)) and (":" in cell or ":" not in keys))

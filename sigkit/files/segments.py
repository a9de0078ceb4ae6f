"""Read allele-specific copy-number segments. Callers differ only in what they name their columns."""

import numpy as np

from sigkit.errors import InputError
from sigkit.files.builds import builds_named
from sigkit.files.text.columns import Fields, chromosome, number, read_fields
from sigkit.files.text.header import CHROMOSOME_NAMES, PATIENT_NAMES, SAMPLE_NAMES, Layout, Schema

_MOST_COPIES = 100_000
COPY_ROLES = ("major", "minor", "total")


def _ascat_ngs(cells: list[str], separator: str) -> dict[str, int] | None:
    """ascatNgs writes no header: a count, the place, then total and minor copies in the normal and the tumour."""
    if len(cells) == 8 and all(map(str.isdecimal, cells[:1] + cells[2:])) and max(map(int, cells[4:6])) <= 2:
        return {"chrom": 1, "start": 2, "end": 3, "total": 6, "minor": 7}
    return None


SEGMENT_TABLE = Schema(
    "a table of copy-number segments",
    {
        "sample": f"{SAMPLE_NAMES} id {PATIENT_NAMES}",
        "chrom": CHROMOSOME_NAMES,
        "start": "startpos startposition startpositionbp startbp chromstart chromosomestart locstart start",
        "end": "endpos endposition endpositionbp endbp chromend chromosomeend locend end stop",
        "major": "nmajor nmaj1a majorallelecopynumber majoralleleploidy majorcopynumber majorcn cnmajor modalhscn2 "
        "modala2 acn cn1 nmaj major na a",
        "minor": "nminor nmin1a minorallelecopynumber minoralleleploidy minorcopynumber minorcn cnminor modalhscn1 "
        "modala1 lcnem tumourbcn tumorbcn minorcopynumberintumour bcn cn2 lcn nmin minor nb b",
        "total": "tcnem tumourtcn tumortcn totalcopynumberintumour totalcopynumber totalcn copynumber modalcn cnt "
        "tcn cn copies",
        "major2": "nmaj2a",  # Battenberg's second state, and the share of cells in the first
        "minor2": "nmin2a",
        "fraction": "frac1a",
        "build": "build genomebuild ncbibuild assembly",
    },
    ("chrom", "start", "end"),
    _ascat_ngs,
)


def segment_columns(layout: Layout) -> dict[str, np.ndarray]:
    """A row a segment, with whole copy numbers, major first, and NaN where they are missing.

    ``major`` and ``minor`` are the state of most cells; ``major2`` and ``minor2`` are a subclone's.
    """
    given = [layout.name(role) for role in COPY_ROLES if role in layout.roles]
    if len(given) < 2:
        found = f"only one column of copy numbers, {given[0]!r}" if given else "no column of copy numbers"
        raise InputError(
            f"{layout.source.name} has {found}. CN48 and scar scores need each allele's copies, to tell loss of "
            "heterozygosity: give a table with two of the major, minor and total copy numbers."
        )
    if len(given) == len(COPY_ROLES):
        del layout.roles["total"]
    fields = read_fields(layout, ("start", "end"))
    first = _alleles(fields)
    second = np.full_like(first, np.nan)
    if "major2" in fields and "minor2" in fields:
        second = _major_first(fields.parsed("major2", _copies, float), fields.parsed("minor2", _copies, float))
    if "fraction" in fields:
        swapped = (fields.parsed("fraction", number, float) < 0.5) & ~np.isnan(second).any(axis=0)
        first, second = np.where(swapped, [second, first], [first, second])
    return {
        "sample": fields.samples(),
        "chrom": fields.parsed("chrom", chromosome),
        **fields.positions,
        "major": first[0],
        "minor": first[1],
        "major2": second[0],
        "minor2": second[1],
        "build": fields.parsed("build", _build) if "build" in fields else np.full(len(fields.lines), "", object),
        "line": fields.lines,
    }


def _alleles(fields: Fields) -> np.ndarray:
    """Major and minor copies, from any two of those and their total."""
    roles = [role for role in COPY_ROLES if role in fields]
    one, other = (fields.parsed(role, _copies, float) for role in roles)
    if "total" in roles:
        fields.refuse(one > other, f"{fields.layout.name(roles[0])} is more than the total copy number.")
        other = other - one
    return _major_first(one, other)


def _major_first(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """2 x rows. If either allele's copies are missing, the major is NaN."""
    return np.array([np.maximum(one, other), np.fmin(one, other)])


def _copies(text: str) -> float:
    """The nearest whole number. PURPLE's estimates scatter about it, and so may fall below 0."""
    value = number(text)
    if value > _MOST_COPIES or (value < 0 and value.is_integer()):
        raise ValueError("not a possible copy number")
    return 0.0 if value < 0 else round(value, 0)


def _build(text: str) -> str:
    return min(builds_named(text), default="")

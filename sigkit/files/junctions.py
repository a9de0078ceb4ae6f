"""Read rearrangement junctions from BEDPE, and settle what its strands mean."""

import numpy as np
import pandas as pd
from scipy.special import betaln

from sigkit.errors import InputError
from sigkit.files.text.bundles import Columns, Table
from sigkit.files.text.columns import chromosome, read_fields
from sigkit.files.text.header import MISSING, PATIENT_NAMES, SAMPLE_NAMES, Layout, Schema, simplify
from sigkit.files.text.tokeniser import NOT_AN_INTEGER, parse_integer

CLASSES = ("deletion", "tandem duplication", "inversion", "translocation")
DELETION, DUPLICATION, INVERSION, TRANSLOCATION, INSERTION, UNCLASSED = range(6)
CONVENTIONS = ("BRASS", "PCAWG")
# A junction keeps the DNA on the left (0) or right (1) of each end. By 2 x the lower end's side + the upper's:
CLASS_OF_SIDES = np.array([INVERSION, DELETION, DUPLICATION, INVERSION])

_CLASS_NAMES = {
    DELETION: "del deletion",
    DUPLICATION: "dup duplication tandemduplication duptandem tandemdup tds td",
    INVERSION: "inv inversion h2hinv t2tinv",
    TRANSLOCATION: "tra trans translocation ctx",
    INSERTION: "ins insertion",
}
CLASS_OF_NAME = {name: code for code, names in _CLASS_NAMES.items() for name in names.split()}
_STRANDS = {"+": 0, "1": 0, "+1": 0, "-": 1, "-1": 1, "−": 1}
_DECADES = 10  # of size, below the longest chromosome
_SETTLED = np.log(1000)  # the odds at which the data settle a convention
_BALANCE = 20  # inversions point either way with a chance of Beta(20, 20): a half, give or take 0.08


def _headerless(cells: list[str], separator: str) -> dict[str, int] | None:
    if len(cells) < 7 or any(parse_integer(cells[at]) == NOT_AN_INTEGER for at in (1, 2, 4, 5)):
        return None
    roles = {"chrom1": 0, "pos1": 1, "chrom2": 3, "pos2": 4}
    if len(cells) >= 10 and {"+", "-", "."}.issuperset(cells[8:10]):
        roles |= {"strand1": 8, "strand2": 9}
    classes = [at for at in range(6, len(cells)) if cells[at].lower().replace("-", "") in (*CLASS_OF_NAME, "bnd")]
    if classes:
        roles["class"] = classes[0]
    return roles if len(roles) > 4 else None


BEDPE = Schema(
    "a BEDPE file or a VCF of rearrangements",
    {
        "sample": f"{SAMPLE_NAMES} {PATIENT_NAMES}",
        "chrom1": "chrom1 chr1 chromosome1 chroma chra chrfrom",
        "pos1": "start1 pos1 position1 starta posa chrfrombkpt",
        "chrom2": "chrom2 chr2 chromosome2 chromb chrb chrto",
        "pos2": "start2 pos2 position2 startb posb chrtobkpt",
        "strand1": "strand1 stranda",
        "strand2": "strand2 strandb",
        "class": "svclass svtype class type",
        "filter": "filter",
    },
    ("chrom1", "pos1", "chrom2", "pos2"),
    _headerless,
)


def _unsettled(columns: Columns) -> np.ndarray:
    """The junctions that have no class until the convention of the strands is known."""
    return (columns["strands"] >= 0) & (columns["class"] == UNCLASSED)


def _sides(columns: Columns, convention: str) -> np.ndarray:
    """Each row's index into CLASS_OF_SIDES. PCAWG's strands are sides; BRASS flips the second."""
    first, second = np.divmod(columns["strands"].clip(0), 2)
    if convention == "BRASS":
        second = 1 - second
    return np.where(columns["pos1"] <= columns["pos2"], 2 * first + second, 2 * second + first)


def _odds_of_brass(columns: Columns) -> float:
    """Log odds of BRASS's convention against PCAWG's: from rows with a class, or else from symmetry."""
    rows = (columns["strands"] >= 0) & (columns["reason"] == "")
    brass, pcawg = (_sides(columns, name)[rows] for name in CONVENTIONS)
    stated = columns["class"][rows]
    lead = int((CLASS_OF_SIDES[brass] == stated).sum() - (CLASS_OF_SIDES[pcawg] == stated).sum())
    if lead:
        return lead * _SETTLED
    decades = np.log10(np.abs(columns["pos2"] - columns["pos1"])[rows] + 1).astype(int)
    strata = pd.factorize(columns["sample"][rows])[0] * _DECADES + decades
    return _symmetry(brass, strata) - _symmetry(pcawg, strata)


def _symmetry(sides: np.ndarray, strata: np.ndarray) -> float:
    """The evidence that the two orientations of inversions are equally common.

    They are so in each sample and at each size, whereas deletions and duplications are in any proportion.
    """
    left, right = (np.bincount(strata, sides == side) for side in (0, 3))
    balanced = betaln(left + _BALANCE, right + _BALANCE) - betaln(_BALANCE, _BALANCE)
    return float((balanced - betaln(left + 1, right + 1)).sum())


def bedpe_columns(layout: Layout) -> Columns:
    """A row a junction. ``strands`` is 0 for + + to 3 for - -, or -1 without both strands on one chromosome."""
    fields = read_fields(layout, ("pos1", "pos2"), optional=("pos2",))
    count = len(fields.lines)
    columns = {"sample": fields.samples(), **fields.positions, "line": fields.lines}
    columns["chrom1"] = fields.parsed("chrom1", chromosome)
    columns["chrom2"] = fields.parsed("chrom2", lambda text: "." if text.lower() in MISSING else chromosome(text))
    single = columns["chrom2"] == "."
    fields.refuse(~single & (columns["pos2"] < 0), f"{layout.name('pos2')} is not a whole number below 2.1 billion.")

    classes = fields.parsed("class", _class, int) if "class" in fields else np.full(count, UNCLASSED)
    within = columns["chrom1"] == columns["chrom2"]
    classes[within & (classes == TRANSLOCATION)] = UNCLASSED
    classes[~within & (classes != INSERTION)] = TRANSLOCATION
    strands = np.full((2, count), -1)
    if "strand1" in fields and "strand2" in fields:
        strands = np.array([fields.parsed(role, _strand, int) for role in ("strand1", "strand2")])

    reasons = np.full(count, "", object)
    reasons[classes == INSERTION] = "insertion"
    reasons[single] = "single_breakend"
    if "filter" in fields:
        reasons[~fields.parsed("filter", lambda text: text.upper() in ("PASS", ".", ""), bool)] = "failed_filter"
    stranded = within & (strands >= 0).all(axis=0)
    fields.refuse(
        (classes == UNCLASSED) & ~stranded & (reasons == ""),
        "a junction within one chromosome needs strand1 and strand2, or an svclass of DEL, DUP or INV.",
    )
    pairs = np.where(stranded, 2 * strands[0] + strands[1], -1)
    return columns | {"class": classes, "reason": reasons, "strands": pairs}


def settle_strands(files: list[Table], convention: str | None) -> list[str]:
    """Class the junctions that have only strands, and return notes on the conventions that were inferred.

    A file too small to tell follows those with the same header, if they agree.
    """
    alike: dict[tuple[str, ...], list[Table]] = {}
    for file in files:
        if _unsettled(file.columns).any():
            alike.setdefault(file.header, []).append(file)
    used = set()
    for group in alike.values():
        odds = [0.0 if convention else _odds_of_brass(file.columns) for file in group]
        disagree = min(odds) <= -_SETTLED and max(odds) >= _SETTLED
        together = 0.0 if disagree else sum(odds)
        for file, own in zip(group, odds, strict=True):
            name = convention or _convention(own) or _convention(together)
            if not name:
                raise InputError(
                    f"{file.source.name}: too few junctions to tell what the strands mean. Give "
                    "strands='BRASS' if a deletion is + +, or strands='PCAWG' if it is + -, or add an svclass column."
                )
            rows = _unsettled(file.columns)
            file.columns["class"][rows] = CLASS_OF_SIDES[_sides(file.columns, name)[rows]]
            used.add(name)
    return [] if convention else [f"The junctions show that strands follow {n}'s convention." for n in sorted(used)]


def _convention(odds: float) -> str | None:
    if abs(odds) < _SETTLED:
        return None
    return "BRASS" if odds > 0 else "PCAWG"


def _class(text: str) -> int:
    return CLASS_OF_NAME.get(simplify(text), UNCLASSED)


def _strand(text: str) -> int:
    if text not in _STRANDS and text.lower() not in MISSING:
        raise ValueError("not + or -")
    return _STRANDS.get(text, -1)

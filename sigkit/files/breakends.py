"""Read rearrangement junctions from a VCF: pairs of breakends, or one record with its END."""

import re
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sigkit.errors import InputError, listed
from sigkit.files.junctions import CLASS_OF_NAME, CLASS_OF_SIDES, INSERTION, TRANSLOCATION, UNCLASSED
from sigkit.files.text.columns import chromosome
from sigkit.files.text.discovery import Source
from sigkit.files.text.header import simplify
from sigkit.files.text.streams import quiet_pysam
from sigkit.files.text.tokeniser import MAX_POSITION
from sigkit.limits import check_size

_BRACKETS = re.compile(r"([A-Za-z.]*)([\[\]])(.+):(\d{1,10})\2[A-Za-z.]*")
_INFO = re.compile(r"(?:^|;)(SVTYPE|END|SVLEN|CHR2|POS2|CT|STRANDS|INV3|INV5|MATEID|PARID)\b=?([^;]*)")
# FORMAT fields whose last value counts supporting reads, in GRIDSS, DELLY, SvABA and Manta. The first found is used.
_SUPPORT = (("VF",), ("DV", "RV"), ("AD",), ("PR", "SR"))
_TRACE = 0.1  # support below this share of the best column's is noise, or tumour cells in the normal

LEFT, RIGHT = range(2)  # the side of a breakend whose DNA is kept

End = tuple[str, int]


@dataclass
class Record:
    line: int
    name: str
    here: End
    there: End
    mate: str = ""
    sides: tuple[int, int] | None = None  # of a bracket allele
    orientation: str = ""  # of any other
    svclass: int = UNCLASSED
    reason: str = ""
    support: tuple[float, ...] = ()


def read_breakends(source: Source, tumours: Collection[str]) -> dict[str, np.ndarray]:
    """A row for each record and tumour, in the form of `junctions.bedpe_columns`."""
    records, names = _parse(source)
    _pair(records)
    columns = {
        "chrom1": np.array([record.here[0] for record in records], object),
        "pos1": np.array([record.here[1] for record in records], np.int64),
        "chrom2": np.array([record.there[0] for record in records], object),
        "pos2": np.array([record.there[1] for record in records], np.int64),
        "class": np.array([record.svclass for record in records], int),
        "line": np.array([record.line for record in records], np.int64),
    }
    samples, reasons = zip(*_by_tumour(records, names, tumours, source), strict=True)
    columns = {name: np.tile(values, len(samples)) for name, values in columns.items()}
    return columns | {"sample": np.array(samples, object).repeat(len(records)), "reason": np.concatenate(reasons)}


def _parse(source: Source) -> tuple[list[Record], list[str]]:
    """htslib stops at a blank line or a trailing space, and counts no lines, so it is given a tidied copy."""
    numbers: list[int] = []  # the line of each record
    records: list[Record] = []
    with tempfile.TemporaryFile() as tidy:
        lines = (line.strip() for block in source.blocks for line in block.splitlines())
        for number, line in enumerate(lines, 1):
            if not line:
                continue
            if not line.startswith(b"#"):
                numbers.append(number)
                check_size("segments or junctions", len(numbers), source.name)
            tidy.write(line + b"\n")
        tidy.seek(0)
        variants = None
        try:
            with quiet_pysam() as pysam, pysam.VariantFile(tidy) as variants:
                for variant, number in zip(variants, numbers, strict=True):
                    records.append(_record(variant, number))
                return records, list(variants.header.samples)
        except (OSError, ValueError) as error:
            if variants is None or len(records) == len(numbers):
                raise InputError(f"{source.name}: the VCF's header is truncated or malformed.") from None
            raise source.error(numbers[len(records)], f"this is not a valid VCF record ({error}).") from None


def _record(variant: Any, line: int) -> Record:
    # pysam hides an END that lies before POS, as old DELLY's does when it is on another chromosome.
    info = dict(_INFO.findall(str(variant).rstrip().split("\t", 8)[7]))
    alt = variant.alts[0] if variant.alts else "."
    here = (chromosome(variant.chrom), variant.pos)
    record = Record(line, variant.id or "", here, here, info.get("MATEID") or info.get("PARID", ""))
    svtype = alt if alt.startswith("<") and alt != "<BND>" else info.get("SVTYPE", "")
    record.svclass = CLASS_OF_NAME.get(simplify(svtype.partition(":ME")[0]), UNCLASSED)
    if not set(variant.filter) <= {"PASS"}:
        record.reason = "failed_filter"
    elif record.svclass == INSERTION:
        record.reason = "insertion"
    elif brackets := _BRACKETS.fullmatch(alt):
        bases_before, bracket, contig, position = brackets.groups()
        record.there = (chromosome(contig), int(position))
        record.sides = (LEFT if bases_before else RIGHT, RIGHT if bracket == "[" else LEFT)
    elif "[" in alt or "]" in alt:
        raise ValueError(f"{alt[:40]!r} is not a breakend")
    elif len(alt) > 1 and "." in (alt[0], alt[-1]):
        record.reason = "single_breakend"
    else:
        _place_end(record, info)
    if not all(0 <= position <= MAX_POSITION for _, position in (record.here, record.there)):
        raise ValueError("a position is not a whole number below 2.1 billion")
    if len(variant.samples) < len(variant.header.samples):
        raise ValueError("it lacks the samples' columns")
    if not record.reason:
        record.support = tuple(map(_support, variant.samples.values()))
    return record


def _place_end(record: Record, info: dict[str, str]) -> None:
    contig = chromosome(info["CHR2"]) if "CHR2" in info else record.here[0]
    if contig == record.here[0] and record.svclass in (UNCLASSED, TRANSLOCATION):
        record.reason = "no_junction"
        return
    if not {"POS2", "END", "SVLEN"} & set(info):
        raise ValueError("it has neither END nor SVLEN")
    end = info.get("POS2") or info.get("END") or record.here[1] + abs(int(info.get("SVLEN", "")))
    record.there = (contig, int(end))
    record.orientation = info.get("CT") or info.get("STRANDS") or str("INV5" in info)


def _support(column: Any) -> float:
    for keys in _SUPPORT:
        if present := [column[key] for key in keys if key in column]:
            lasts = [value[-1] if isinstance(value, tuple) else value for value in present]
            return sum(float(last or 0) for last in lasts)
    return float(any(column.get("GT") or ()))


def _pair(records: list[Record]) -> None:
    """Class each junction from its lower end, and keep one record for it.

    A mate's own POS is its place: within homology, Manta's ALT points a few bases away from it.
    """
    named = {record.name: record for record in records if record.name}
    for record in records:
        mate = named.get(record.mate)
        if record.sides and mate and mate.mate == record.name:
            record.there = mate.here
            if mate.reason == "failed_filter":
                record.reason = mate.reason
    seen = set()
    for record in (record for record in records if not record.reason):
        ends = sorted((record.here, record.there))
        if record.sides:
            lower, upper = record.sides if record.here == ends[0] else record.sides[::-1]
            record.svclass = CLASS_OF_SIDES[2 * lower + upper]
            record.orientation = f"{lower}{upper}"
        if record.here[0] != record.there[0]:
            record.svclass = TRANSLOCATION
        junction = (*ends, record.svclass, record.orientation)
        if junction in seen:
            record.reason = "same_junction"
        seen.add(junction)


def _by_tumour(
    records: list[Record], names: list[str], tumours: Collection[str], source: Source
) -> Iterator[tuple[str, np.ndarray]]:
    """Each tumour, and its reason for leaving out each record. The normal is the column that lacks the junctions."""
    reasons = np.array([record.reason for record in records], object)
    counted = np.flatnonzero(reasons == "")
    support = np.array([records[row].support for row in counted]).reshape(len(counted), len(names))
    carried = support > _TRACE * support.max(axis=1, initial=0, keepdims=True)
    chosen = [column for column, name in enumerate(names) if name in tumours]
    if not chosen and len(names) > 1:
        normal = np.argmin(carried.sum(axis=0))
        if 2 * carried[:, normal].sum() > len(counted):
            raise InputError(
                f"{source.name}: each of the columns {listed(names)} has most of the junctions, so none is a normal. "
                "Filter out germline calls, or if all are tumours, name them with tumour=."
            )
        chosen = [column for column in range(len(names)) if column != normal]
    if len(names) <= 2 and len(chosen) <= 1:
        yield source.stem, reasons
        return
    for column in chosen:
        own = reasons.copy()
        own[counted[~carried[:, column]]] = "not_carried"
        yield names[column], own

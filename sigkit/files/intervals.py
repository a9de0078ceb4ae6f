"""Regions (BED), genes (GTF, GFF3 or a table) and copy-number segments, by contig."""

import re
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from sigkit.errors import InputError
from sigkit.files.builds import contig_key
from sigkit.files.fasta import Spans
from sigkit.files.segments import SEGMENT_TABLE
from sigkit.files.text.columns import Fields, contig, number, read_fields
from sigkit.files.text.discovery import file_source, frame_source
from sigkit.files.text.header import CHROMOSOME_NAMES, Layout, Schema, find_layout
from sigkit.files.text.streams import local_file
from sigkit.files.text.tokeniser import NOT_AN_INTEGER, parse_integer
from sigkit.storage import PathLike

TableSource: TypeAlias = PathLike | pd.DataFrame

_SPELLINGS = {"+": "+ 1 +1 1.0", "-": "- -1 -1.0", ".": ". ? * 0"}
_STRANDS = {text: strand for strand, texts in _SPELLINGS.items() for text in texts.split()}
_COLUMNS = {
    "chrom": CHROMOSOME_NAMES + " chromosomescaffoldname",
    "start": "txstart transcriptstartbp transcriptstart chromstart start startposition startpos "
    "locstart genestartbp genestart",
    "end": "txend transcriptendbp transcriptend chromend end endposition endpos locend stop geneendbp geneend",
}
_ZERO_BASED_NAMES = ("txstart", "chromstart")
_EXTRA_LINE = re.compile(rb"\n(?=track[ \t]|browser[ \t]|@[A-Z][A-Z]\t|#chrom\s+start\s+end\s*\n)")
_TRANSCRIPT = r".*(transcript|rna|gene_segment)"
_GENE = r".*gene"
_EXON = "exon|cds"
_NONE: Spans = (np.empty(0, np.int64), np.empty(0, np.int64))


@dataclass
class Intervals:
    """Sorted, disjoint spans for each contig key."""

    spans: dict[str, Spans]

    @classmethod
    def merge(cls, table: pd.DataFrame) -> "Intervals":
        """The union of the rows of a table with chrom, start and end."""
        spans = {}
        for key, rows in table[table.end > table.start].sort_values("start").groupby("chrom"):
            starts = rows.start.to_numpy()
            ends = np.maximum.accumulate(rows.end.to_numpy())
            opens = np.append(True, starts[1:] > ends[:-1])
            spans[str(key)] = starts[opens], ends[np.roll(opens, -1)]
        return cls(spans)

    @property
    def size(self) -> int:
        return sum(int((ends - starts).sum()) for starts, ends in self.spans.values())

    def on(self, contig: str) -> Spans:
        return self.spans.get(contig_key(contig), _NONE)

    def contains(self, contig: str, positions: np.ndarray) -> np.ndarray:
        starts, ends = self.on(contig)
        return np.append(0, ends)[np.searchsorted(starts, positions, "right")] > positions.clip(0)

    def to_frame(self) -> pd.DataFrame:
        spans = self.spans or {"": _NONE}
        return pd.concat(pd.DataFrame({"chrom": key, "start": s, "end": e}) for key, (s, e) in spans.items())


@dataclass
class Genes:
    """The spans of the transcripts on each strand, introns included."""

    plus: Intervals
    minus: Intervals


def _is_span(cells: list[str], at: int) -> bool:
    return len(cells) > at + 1 and NOT_AN_INTEGER not in map(parse_integer, cells[at : at + 2])


def _bed(cells: list[str], separator: str) -> dict[str, int] | None:
    return {"chrom": 0, "start": 1, "end": 2} if _is_span(cells, 1) else None


def _annotation(cells: list[str], separator: str) -> dict[str, int] | None:
    if len(cells) >= 6 and (roles := _bed(cells, separator)):
        return roles | {"strand": 5}
    if len(cells) >= 8 and _is_span(cells, 3) and cells[6] in _STRANDS:
        return {"chrom": 0, "feature": 2, "start": 3, "end": 4, "strand": 6, "attributes": 8}
    return None


_SPAN = ("chrom", "start", "end")
REGIONS = Schema("a BED file", _COLUMNS, _SPAN, _bed)
GENES = Schema(
    "a GTF, GFF3 or six-column BED file, or a table of genes",
    _COLUMNS | {"strand": "strand"},
    (*_SPAN, "strand"),
    _annotation,
)
_COPY_COLUMNS = {role: SEGMENT_TABLE.names[role] for role in (*_SPAN, "sample", "total")}
TOTAL_COPIES = Schema(SEGMENT_TABLE.description, _COPY_COLUMNS, tuple(_COPY_COLUMNS))


def read_regions(source: TableSource) -> Intervals:
    """Read BED: starts count from 0 and ends are excluded. Overlaps are merged."""
    with open_spans(source, REGIONS) as layout:
        table, _ = read_spans(layout, is_bed=True)
    regions = Intervals.merge(table)
    if not regions.size:
        raise InputError(f"{layout.source.name} has no region of one base or more.")
    return regions


def read_genes(source: TableSource) -> Genes:
    """Read transcripts from GTF, GFF3, six-column BED, or a table that counts from 1.

    Of an annotation, the transcript rows are used, and the genes that have none; failing both, the exons.
    """
    table = _read_features(source, f"{_TRANSCRIPT}|{_GENE}")
    if "feature" in table:
        table = _transcripts(table) if len(table) else _joined_exons(_read_features(source, _EXON))
    if (table.strand == ".").all():
        name = "The DataFrame" if isinstance(source, pd.DataFrame) else source
        raise InputError(f"{name} has no transcript or gene with a strand.")
    return Genes(Intervals.merge(table[table.strand == "+"]), Intervals.merge(table[table.strand == "-"]))


def _read_features(source: TableSource, features: str) -> pd.DataFrame:
    with open_spans(source, GENES) as layout:
        table, fields = read_spans(layout, is_bed=_is_bed(layout), features=features)
    texts = {role: pd.array(fields.parsed(role, str), "str") for role in ("feature", "attributes") if role in fields}
    return table.assign(strand=fields.parsed("strand", _strand), **texts)


def _transcripts(table: pd.DataFrame) -> pd.DataFrame:
    is_transcript = table["feature"].str.fullmatch(_TRANSCRIPT, case=False)
    parents = table["attributes"][is_transcript].str.extract(r"(?:Parent=|gene_id +)([^;]+)")[0]
    genes = table["attributes"][~is_transcript].str.extract(r"(?:\bID=|gene_id +)([^;]+)")[0]
    has_transcripts = genes.isin(parents.str.split(",").explode().dropna()) | (genes.isna() & is_transcript.any())
    return table.drop(genes.index[has_transcripts])


def _joined_exons(exons: pd.DataFrame) -> pd.DataFrame:
    names = exons["attributes"].str.extract(r"(?:transcript_id|Parent)[ =]+([^;]+)")[0]
    return exons.groupby(["chrom", "strand", names]).agg({"start": "min", "end": "max"}).reset_index()


def read_total_copies(source: TableSource) -> pd.DataFrame:
    """Read total copy numbers: sample, chrom, start and end (from 1, inclusive), copy_number."""
    with open_spans(source, TOTAL_COPIES) as layout:
        table, fields = read_spans(layout, is_bed=_is_bed(layout))
    if table.empty:
        raise InputError(f"{layout.source.name} has no rows.")
    table = table.assign(sample=fields.samples(), copies=fields.parsed("total", _copies, float))
    table = table.sort_values(["sample", "chrom", "start"])
    same = (table[["sample", "chrom"]] == table[["sample", "chrom"]].shift()).all(axis=1)
    previous_end = table.end.shift(fill_value=0)
    overlapping = same & (table.start < previous_end - 1)  # callers often share a boundary base
    fields.refuse(overlapping.sort_index().to_numpy(), "this segment overlaps another of its sample.")
    return table.assign(start=table.start.where(~same, np.maximum(table.start, previous_end)))


def _copies(text: str) -> float:
    copies = number(text)
    if not copies >= 0:
        raise ValueError("not a possible copy number")
    return copies


def _strand(text: str) -> str:
    if text not in _STRANDS:
        raise ValueError("not + or -")
    return _STRANDS[text]


@contextmanager
def open_spans(table: TableSource, schema: Schema) -> Iterator[Layout]:
    source = frame_source(table) if isinstance(table, pd.DataFrame) else file_source(local_file(table))
    source.blocks = _without_extras(source.blocks)
    with closing(source.blocks):
        yield find_layout(source, schema)


def read_spans(layout: Layout, *, is_bed: bool, features: str = "") -> tuple[pd.DataFrame, Fields]:
    """Each row's contig key, start (from 0) and end (excluded); and its other columns, yet to be parsed."""
    fields = read_fields(layout, ("start", "end"), ("attributes", "value"), features)
    starts = fields.positions["start"]
    ends = fields.positions["end"]
    fields.refuse(ends < starts, "the end comes before the start.")
    if not is_bed or _is_interval_list(layout):
        starts = (starts - 1).clip(0)
    return pd.DataFrame({"chrom": fields.parsed("chrom", contig), "start": starts, "end": ends}), fields


def _is_bed(layout: Layout) -> bool:
    """A header that is a comment, above BED's first three columns, leaves it a BED file."""
    if not layout.header:
        return "feature" not in layout.roles
    is_marked = layout.preamble.splitlines()[-1].startswith(b"#") or ".bed" in Path(layout.source.name).suffixes
    is_in_order = [layout.roles[role] for role in _SPAN] == [0, 1, 2]
    return layout.name("start").lower() in _ZERO_BASED_NAMES or (is_marked and is_in_order)


def _is_interval_list(layout: Layout) -> bool:
    """Picard's list counts from 1. It has a SAM header, or five columns of which the fourth is a strand."""
    row = next(layout.preview(1), [])
    has_its_columns = not layout.header and len(row) == 5 and row[3] in ("+", "-")
    return b"##@" in layout.preamble or (has_its_columns and "value" not in layout.roles)


def _without_extras(blocks: Iterator[bytes]) -> Generator[bytes, None, None]:
    """Make comments of BED's track lines and Picard's header, and stop at GFF3's sequences."""
    for block in blocks:
        head, fasta, _ = (b"\n" + block).partition(b"\n##FASTA")
        yield _EXTRA_LINE.sub(b"\n##", head)[1:]
        if fasta:
            return

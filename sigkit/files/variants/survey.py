"""Look at the start of one file: what it holds, who called it, and which samples it has."""

import itertools
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from sigkit import limits
from sigkit.errors import InputError, listed
from sigkit.files.builds import contig_key
from sigkit.files.junctions import BEDPE
from sigkit.files.segments import COPY_ROLES, SEGMENT_TABLE
from sigkit.files.text.discovery import Source, text_source
from sigkit.files.text.grids import is_number, refuse_repeats
from sigkit.files.text.header import Layout, Rows, UnknownFormat, roles_in_header, roles_in_table, simplify
from sigkit.files.text.streams import Unreadable
from sigkit.files.text.tokeniser import Cells
from sigkit.files.variants import callers, mfvf, samples
from sigkit.files.variants.fields import Formats
from sigkit.files.variants.paths import Label
from sigkit.files.variants.samples import NORMAL, OTHER, SOMATIC
from sigkit.files.variants.schema import VARIANTS, find_variants

COPY_NUMBER, TOTAL_COPIES, REARRANGEMENTS = STRUCTURE = "copy number", "total copy number", "rearrangements"
TWIN = "unfiltered twin"
Site = tuple[str, int, str]  # contig, position and ALT
_HEAD_BYTES = 2**16
_KEPT_BYTES = 2**14
_COMPARED_BYTES = 2**19
_COMPARED_ROWS = 2000
_PLACE_ROLES = ("sample", "chrom", "pos", "ref", "alt")
_SPREADSHEET_MARKS = re.compile(r'^"|"?[\t,;]*\r?$', re.MULTILINE)
_CONTIG_LINES = re.compile(rb"##contig=[^\n]*\n(?:##contig=[^\n]*\n)*")
_STRUCTURAL_CALLER = re.compile(r"GenerateSVCandidates|##gridssVersion|##esveeVersion|##INFO=<ID=(SVMETHOD|MATEID),")
_STRUCTURAL_ALLELE = re.compile(r"<(?!NON_REF|\*)|[][]|^\.\w|\w\.$")
_STRUCTURAL_WORDS = {"sv", "svs", "somaticsv", "diploidsv", "tumorsv", "brass", "manta", "tiddit", "virusbreakend"}
_COPY_NUMBER_WORDS = {"cnv", "cna", "copynumber"}
CARRIES = re.compile(r"[^:]*[1-9]")
_ANNOTATION = re.compile(
    r"gene|symbol|hugo|type|class|effect|func|consequence|impact|transcript|filter|strand|cent(er|re)|study|project"
    r"|caller|variant|mutation|locus|region|note|comment"
)


@dataclass(eq=False)
class Column:
    """A row of the plan: a column of a VCF, a sample of a table, or a whole file."""

    file: "Survey"
    name: str = ""
    index: int | None = None  # in the header, if it holds genotypes
    role: str = SOMATIC
    why: str = ""
    sample: str = ""
    chosen: bool = True  # false if another caller was chosen
    call_set: str = ""  # shared by the files that one run of one caller wrote

    @property
    def used(self) -> bool:
        return self.role == SOMATIC and self.chosen and not self.file.problem

    def set_aside(self, role: str, why: str) -> None:
        self.role = role
        self.why = why


@dataclass
class Head:
    """A file's first records, by which it is compared with another."""

    sites: dict[str, set[Site]] = field(default_factory=dict)  # by a table's sample, or else under ""
    span: tuple[str, int, int] = ("", 0, 0)  # on its first contig
    is_whole: bool = True
    scrutiny: float = 0  # the share of records that have been filtered, plus the share that failed

    @classmethod
    def of(cls, rows: Rows, cells: Cells, positions: np.ndarray) -> "Head":
        head = cls(is_whole=len(cells) < _COMPARED_ROWS and not next(rows.layout.source.blocks, None))
        slots = rows.slots
        if not len(cells):
            return head
        contigs, names = rows.texts(cells, "chrom", may_lack=True)
        keys = np.array(list(map(contig_key, names)), object)[contigs]
        alts = cells.column(slots["alt"]).map(str, object)
        owners, names = rows.texts(cells, "sample") if "sample" in slots else (np.zeros(len(cells), int), [""])
        for owner, name in enumerate(names):
            own = owners == owner
            head.sites[name] = set(zip(keys[own], positions[own].tolist(), alts[own], strict=True))
        head.span = keys[0], int(positions[contigs == 0].min()), int(positions[contigs == 0].max())
        if "filter" in slots:
            head.scrutiny = cells.column(slots["filter"]).map(lambda text: {".": 0, "PASS": 1}.get(text, 2), int).mean()
        return head


@dataclass(eq=False)
class Survey:
    """What is known of a file before it is read. `open` takes a size of block, and starts from the top."""

    path: Path | None
    name: str
    label: Label
    open: Callable[[int], Source]
    optional: bool = False  # found in a folder, under a name that any table may have
    content: str = SOMATIC
    problem: str = ""  # why it cannot be read as it is
    caller: callers.Caller = callers.UNKNOWN
    columns: list[Column] = field(default_factory=list)
    declared: samples.Roles = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)
    sample_column: str = ""  # the heading of a table's column of samples
    program: list[str] = field(default_factory=list)  # the first ##source of its header, if it has one
    is_unreadable: bool = False  # from its start, so that it may hold anything
    is_vcf: bool = False
    is_unfiltered: bool = False
    has_unknown_columns: bool = False
    whole: Layout | None = None  # a small file is not opened twice
    starts_unnamed: bool = False  # the first row of its column of samples has a placeholder
    starts_uncarried: bool = False  # its one sample lacks the first record's alleles

    @property
    def short_name(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def is_joint(self) -> bool:
        """Whether it lists the calls of several tumours."""
        return sum(column.role != NORMAL for column in self.columns) > 1

    @property
    def is_chosen(self) -> bool:
        return all(column.chosen for column in self.columns)

    @contextmanager
    def layout(self, block_bytes: int = 0) -> Iterator[Layout]:
        if self.whole:
            yield replace(self.whole)
            return
        source = self.open(block_bytes)
        with closing(source.blocks):
            yield find_variants(source)[0]

    def look(self, *, as_one_sample: bool) -> "Survey":
        try:
            source = self.open(_HEAD_BYTES)
            with closing(source.blocks):
                self._look_at(source, as_one_sample)
        except InputError as error:
            self.is_unreadable = isinstance(error, Unreadable)
            self.content = self._other_table() if isinstance(error, UnknownFormat) else SOMATIC
            self.problem = "" if self.content in STRUCTURE else str(error)
        self.columns = self.columns or [Column(self)]
        for column in self.columns:
            column.role = self.content
        return self

    def _look_at(self, source: Source, as_one_sample: bool) -> None:
        start, *more = source.peek()
        if self._opens_as_structure(start[: start.find(b"\n") + 1]):  # which spares a search for variants
            if not more and not source.is_frame:
                self.open = partial(text_source, self.name, start, path=self.path)
            return
        layout, genotypes = find_variants(source)
        self._describe(layout, genotypes, as_one_sample)
        if not more and len(start) < _KEPT_BYTES:
            self.whole = layout

    def _describe(self, layout: Layout, genotypes: list[int], as_one_sample: bool) -> None:
        if "chrom" not in layout.roles:
            mfvf.check_form(layout, self.optional)
            self.sample_column = "column 1"
            return
        first = next(layout.preview(1), [])
        header = _CONTIG_LINES.sub(b"", layout.preamble).decode(errors="replace")
        if header.partition("\n")[0].rstrip("\r").endswith(layout.separator):
            header = _SPREADSHEET_MARKS.sub("", header)
        self.is_vcf = "info" in layout.roles and "sample" not in layout.roles
        first_record = "\t".join(first[:20]) if self.is_vcf else ""
        self.caller = callers.recognise(header + first_record, self.label.words)
        self.is_unfiltered = callers.is_unfiltered(header)
        if self.is_vcf:
            self.content = self._vcf_content(layout, header)
            self.program = re.findall(r"##source=([A-Za-z]*)", header)[:1]
            self.declared, self.aliases = samples.declarations(header)
        if genotypes:
            refuse_repeats([layout.header[at] for at in genotypes], "sample column", self.name)
            self.columns = [Column(self, layout.header[at], at) for at in genotypes]
            self.starts_uncarried = len(first) == genotypes[0] + 1 and not CARRIES.match(first[-1])
        elif "sample" in layout.roles:
            self.sample_column = layout.name("sample")
            self.starts_unnamed = any(samples.is_generic(n, in_table=True) for (n,) in layout.cells("sample", rows=1))
            named = [name for name in layout.header if VARIANTS.role_of(name) == "sample"]
            if simplify(self.sample_column) in ("tumor", "tumour") and len(named) > 1:  # it may be the cancer's type
                raise InputError(f"{self.name}: any of {listed(named)} may name the samples. Rename one 'sample'.")
        elif not as_one_sample:
            self.has_unknown_columns = len(layout.header) > len(layout.roles) and not self.is_vcf
            if doubtful := _may_hold_samples(layout):
                raise InputError(
                    f"{self.name} has no column called sample, but {listed(doubtful)} may tell samples apart. "
                    "Give a row a call with a column 'sample', or pass name_by_file=True if it is all one sample."
                )

    def _vcf_content(self, layout: Layout, header: str) -> str:
        words = set(self.label.words)
        is_marked = words & _STRUCTURAL_WORDS or (_STRUCTURAL_CALLER.search(header) and self.caller.name != "TNscope")
        content = REARRANGEMENTS if is_marked else SOMATIC
        if words & _COPY_NUMBER_WORDS:
            content = OTHER
        alleles = []
        for ref, alt, info in layout.cells("ref", "alt", "info"):
            is_substitution = len(ref) == len(alt) == 1 and alt in "ACGT"
            is_indel = not alt.strip("ACGT,") and "SVTYPE=" not in info  # Manta too spells out short deletions
            if is_substitution or is_indel or (content == SOMATIC and not _STRUCTURAL_ALLELE.search(alt)):
                return SOMATIC
            alleles.append(alt)
        if "<CNV>" in alleles:
            return OTHER
        return REARRANGEMENTS if alleles and content == SOMATIC else content

    def _opens_as_structure(self, line: bytes) -> bool:
        if line.startswith(b"##") or (roles_in_header(line, VARIANTS) and "bedpe" not in self.label.words):
            return False
        return any(self._holds_structure(roles_in_header(line, schema)) for schema in (BEDPE, SEGMENT_TABLE))

    def _other_table(self) -> str:
        for schema in (BEDPE, SEGMENT_TABLE) if "bedpe" in self.label.words else (SEGMENT_TABLE, BEDPE):
            if self._holds_structure(roles_in_table(self.open(_HEAD_BYTES), schema)):
                return self.content
        return OTHER

    def _holds_structure(self, roles: dict[str, int]) -> bool:
        """Note what a table with these columns holds, if that is junctions or segments."""
        copies = roles.keys() & set(COPY_ROLES)
        if "chrom2" in roles:
            self.content = REARRANGEMENTS
        elif len(copies) > 1 or "total" in copies:
            self.content = COPY_NUMBER if len(copies) > 1 else TOTAL_COPIES
        else:
            return False
        self.sample_column = "sample" if "sample" in roles else ""
        return True

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        """Make a fault further down the file its `problem`, so that the plan can still be made and list it."""
        try:
            yield
        except InputError as error:
            self.problem = str(error)

    def list_samples(self) -> None:
        """Read a table's column of samples to its end, and give each sample a row of the plan."""
        names: dict[str, None] = {}
        with self._noting_faults(), self.layout() as layout:
            if "chrom" not in layout.roles:
                return
            layout.roles = {role: layout.roles[role] for role in _PLACE_ROLES}
            rows = Rows(layout)
            for block in rows:
                cells, _ = rows.positions(block, "pos", may_lack=True)
                names |= dict.fromkeys(rows.texts(cells, "sample")[1])
                limits.check_size("samples", len(names))
        self.columns = [Column(self, name) for name in names] or self.columns

    def silent_columns(self, fewest_records: int = 1) -> set[str]:
        """The columns that are genotyped as reference, and have no ALT allele in any record."""
        counts = dict.fromkeys(range(len(self.columns)), 0)
        with self._noting_faults(), self.layout(_HEAD_BYTES) as layout:
            rows = Rows(layout, extra=tuple(column.index or 0 for column in self.columns))
            for cells in rows:
                codes, keys = rows.texts(cells, "format")
                places = Formats([text.split(":") for text in keys], codes).places("GT")
                for at in list(counts):
                    codes, genotypes = cells.column(len(rows.slots) + at).field(places).distinct()
                    counts[at] += int(np.array(["0" in genotype for genotype in genotypes])[codes].sum())
                    if any(map(CARRIES.match, genotypes)):
                        del counts[at]
                if not counts:
                    break
        return {self.columns[at].name for at, count in counts.items() if count >= fewest_records}

    def _first_records(self) -> Iterator[tuple[Rows, Cells, np.ndarray]]:
        """Once, unless there are none: the table, its first records and their positions."""
        with self.layout(_COMPARED_BYTES) as layout:
            rows = Rows(layout, optional=tuple(layout.roles.keys() - _PLACE_ROLES))
            for block in itertools.islice(rows, 1 if "pos" in layout.roles else 0):
                yield rows, *rows.positions(block.take(slice(_COMPARED_ROWS)), "pos", may_lack=True)

    @cached_property
    def head(self) -> Head:
        with self._noting_faults():
            for rows, cells, positions in self._first_records():
                return Head.of(rows, cells, positions)
        return Head()

    @cached_property
    def kinds(self) -> set[str]:
        """Whether the first records have substitutions, and indels. Callers of either write a few longer swaps."""
        sizes = set()
        with self._noting_faults():
            for rows, cells, _ in self._first_records():
                for ref, alt in cells.distinct(rows.slots["ref"], rows.slots["alt"])[1]:
                    sizes.add((len(ref.strip(b"-")), len(alt.split(b",")[0].strip(b"-"))))
        return {"substitutions" if ref == alt else "indels" for ref, alt in sizes if ref != alt or ref == 1}


def _may_hold_samples(layout: Layout) -> list[str]:
    """Columns of genotypes in a wide table, and unknown columns before the chromosome whose few values repeat."""
    wide = [name for name in layout.header if re.search(r"[.:_]GT$", name) and samples.role_by_name(name) == ""]
    doubtful = wide if len(wide) > 1 else []
    for at, name in enumerate(layout.header[: layout.roles["chrom"]]):
        if at not in layout.roles.values() and not _ANNOTATION.search(name.lower()):
            values = [row[at] for row in layout.preview(_COMPARED_ROWS) if len(row) > at and row[at] != name]
            if 1 < len(set(values)) < len(values) and not any("." in value and is_number(value) for value in values):
                doubtful.append(name)
    return doubtful

"""Turn the rows of one table of variants into calls."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from sigkit.files.builds import builds_in_vcf_header, builds_named
from sigkit.files.text.header import MISSING, Layout, Rows, simplify
from sigkit.files.text.tokeniser import NOT_AN_INTEGER, Cells, Ranges, as_array
from sigkit.files.variants import fields
from sigkit.files.variants.calls import Calls, Columns, Fate, intern
from sigkit.files.variants.fields import Formats, SampleCells
from sigkit.files.variants.genotypes import NO_FIELD, carried_alleles
from sigkit.files.variants.samples import NORMAL, SOMATIC
from sigkit.files.variants.survey import CARRIES, Survey

KEPT = "kept: "  # comes before the name of a column that the user keeps
_PASSED = ("PASS", "PASSED", ".", "", "NA", "KEEP")
_NOT_SOMATIC = {
    "status": ("GERMLINE", "LOH", "WILDTYPE", "REFERENCE", "UNCALLED", "POST-TRANSCRIPTIONAL MODIFICATION"),
    "validation": ("INVALID", "WILDTYPE", "REDACTED"),
}
_REQUIRED = ("sample", "chrom", "pos", "ref", "alt", "other", "format")
_NOT_SOMATIC_SS = (0, 1, 3)  # wild type, germline, LOH
_UNCALLED = re.compile(r"\.([/|]\.)?:")
_NUMBERED_GENOTYPE = re.compile(r"[\d.]+([/|][\d.]+)*")
_BASE_NUMBERS = np.zeros(256, np.int8)
_BASE_NUMBERS[list(b"CGTcgt")] = [1, 2, 3] * 2


@dataclass
class Rules:
    """Which records to count, and what to keep of them."""

    pass_only: bool = True
    filters: frozenset[str] = frozenset()
    ignore_genotypes: bool = False
    keep_columns: tuple[str, ...] = ()


class _Evidence(Enum):
    """What says that a tumour has an allele."""

    GENOTYPE = auto()
    READS = auto()
    BOTH = auto()
    RECORD = auto()  # it has every one


class _Carried(NamedTuple):
    """For each allele that a column carries: the row of its record, the column, and which ALT it is, from 0."""

    row: np.ndarray
    column: np.ndarray
    alt: np.ndarray


class Records:
    """Turns the blocks of one table into calls, for the columns or samples that the plan uses."""

    def __init__(self, layout: Layout, file: Survey, calls: Calls, rules: Rules, call_sets: list[int]) -> None:
        self.file = file
        self.calls = calls
        self.rules = rules
        self.used = [column for column in file.columns if column.used]
        self.call_sets = np.array(call_sets)  # for each of `used`; empty unless callers are counted
        self.samples = calls.sample_codes([column.sample for column in self.used if column.sample])
        self.tumours = [column.index for column in self.used if column.index is not None]
        self.normals = self._genotyped_normals(layout)
        self.rows = self._rows(layout)
        self.slots = self.rows.slots
        self.first_tumour = len(self.slots) + len(self.normals)
        self.absent = np.zeros((max(len(self.tumours), 1), 2), np.int64)  # reference and missing genotypes
        self.passing = {word.upper() for word in (*_PASSED, *(rules.filters or file.caller.passes))}
        self.needs_flag = file.caller.somatic_flag and b"##INFO=<ID=SOMATIC," in layout.preamble
        self.evidence = self._evidence(layout)
        # ICGC gives the base after an insertion; MAF and the rest give the base before it.
        self.insertion_offset = int(simplify(layout.name("pos")) != "chromosomestart")
        self.blank_is_gap = simplify(layout.name("ref")) == "genomicwtallele"  # COSMIC

    def _genotyped_normals(self, layout: Layout) -> list[int]:
        """FreeBayes and HaplotypeCaller genotype each column, giving likelihoods, and list germline variants too.

        A somatic caller has already set the tumour against the normal, whose GT is then no evidence.
        """
        columns = self.file.columns
        others = [c.index for c in columns if c.index and not c.used and (c.role == NORMAL or len(columns) == 2)]
        if not others or not self.tumours:
            return []
        has_likelihoods = any({"PL", "GL"} & set(keys.split(":")) for (keys,) in layout.cells("format", rows=1))
        return others if has_likelihoods or self.file.caller.germline or self.file.caller.lacks_genotypes else []

    def _rows(self, layout: Layout) -> Rows:
        is_wanted = {"context": self.calls.with_contexts, "format": bool(self.tumours)}
        layout.roles = {role: column for role, column in layout.roles.items() if is_wanted.get(role, True)}
        self.kept: dict[str, str] = {}  # the role that holds each column that the user keeps
        for name in self.rules.keep_columns:
            headings = list(map(simplify, layout.header))
            if simplify(name) in headings:
                at = headings.index(simplify(name))
                self.kept[name] = next((role for role, column in layout.roles.items() if column == at), KEPT + name)
                layout.roles[self.kept[name]] = at
        optional = tuple(role for role in layout.roles if role not in _REQUIRED)
        return Rows(layout, optional, (*self.normals, *self.tumours))

    def _evidence(self, layout: Layout) -> _Evidence:
        columns = self.file.columns
        if self.rules.ignore_genotypes or not self.tumours:
            return _Evidence.RECORD
        last = self.tumours[-1]
        if self.file.caller.lacks_genotypes:  # but those that were added later, as in merging files, say more
            keys = next(layout.cells("format"), ("",))[0].split(":")
            if keys[0] != "GT" or "AD" in keys:
                return _Evidence.READS
            cells = (row[at] for row in layout.preview(20) if len(row) > last for at in self.tumours)
            return _Evidence.GENOTYPE if any(map(CARRIES.match, cells)) else _Evidence.READS
        if len(self.tumours) == 1 and len(columns) == 2:  # some callers write ./. beside every count of reads
            cells = (row[last] for row in layout.preview() if len(row) > last)
            if all(_UNCALLED.match(cell) and re.search("[1-9]", cell) for cell in cells):
                return _Evidence.READS
        # Mutect2 and SAGE give each tumour of a joint call 0/1, even one with no read of the allele.
        is_joint = self.file.is_joint or list(self.file.declared.values()).count(SOMATIC) > 1
        return _Evidence.BOTH if is_joint else _Evidence.GENOTYPE

    def read(self) -> None:
        seen = set(self.samples.tolist())
        for block in self.rows:
            cells, positions = self.rows.positions(block, "pos", may_lack=True)
            owners = None
            if "sample" in self.slots:
                cells, positions, owners = self._owners(cells, positions)
            if len(cells):
                self._add(cells, positions, owners)
            seen.update(self.samples.tolist())
        in_header = builds_in_vcf_header(self.rows.layout.preamble)
        for sample in seen:
            self.calls.builds[sample] |= in_header
        for column, kind in zip(*self.absent.nonzero(), strict=True):
            fate = (Fate.NOT_CARRIED, Fate.NO_GENOTYPE)[kind]
            self.calls.absent[int(self.samples[column]), fate] += int(self.absent[column, kind])

    def _owners(self, cells: Cells, positions: np.ndarray) -> tuple[Cells, np.ndarray, np.ndarray]:
        """The rows of a table's samples that are used, and each one's place in `samples`."""
        codes, names = self.rows.texts(cells, "sample")
        if not self.used[0].name:  # the plan did not list them
            self.samples = self.calls.sample_codes(names)
            if len(self.call_sets):
                self.call_sets = np.zeros(len(names))
            return cells, positions, codes
        places = {column.name: place for place, column in enumerate(self.used)}
        owners = np.array([places.get(name, -1) for name in names], np.int32)[codes]
        rows = np.flatnonzero(owners >= 0)
        return cells.take(rows), positions[rows], owners[rows]

    def _add(self, cells: Cells, positions: np.ndarray, owners: np.ndarray | None) -> None:
        contig_codes, contigs = self.rows.texts(cells, "chrom", may_lack=True)
        first_alleles, alt_counts = self._alleles(cells)
        formats = self._formats(cells)
        genotypes = self._genotype_places(cells, formats, first_alleles)
        carried = self._carried(cells, genotypes, alt_counts, self.first_tumour, self.absent)
        row, column, alt = carried
        alleles = first_alleles[row] + alt
        first = np.ones(len(row), bool)
        first[1:] = (row[1:] != row[:-1]) | (column[1:] != column[:-1])

        fates = self._row_fates(cells)
        lacks_contig = [name.lower() in MISSING for name in contigs]
        if any(lacks_contig) or positions.min() == NOT_AN_INTEGER:
            _drop(fates, np.array(lacks_contig)[contig_codes] | (positions == NOT_AN_INTEGER), Fate.UNPLACED)
            positions = positions.clip(0)
        fates = fates[row]
        if any(keys not in ([], ["GT"]) for keys in formats.keys) or (self.tumours and b"|" in cells.data):
            own = self._sample_cells(cells, carried, formats, alt_counts)
            columns = self._judge_cells(own, genotypes[row] == NO_FIELD, fates)
        else:
            support = fields.table_support(cells, self.slots)
            columns = {name: values[row] for name, values in support.items() if len(values)}
        if "genotype" in self.slots and not self.rules.ignore_genotypes:
            self._judge_table_genotypes(cells, carried, alt_counts, fates)
        if self.normals:
            _drop(fates, self._in_normal(cells, carried, formats, alt_counts), Fate.NOT_SOMATIC)
        if "info" in self.slots and alt_counts.max() > 1:
            self._judge_alleles(cells, carried, alt_counts, alleles, fates)

        owners = column if owners is None else owners[row]
        samples = self.samples[owners]
        columns |= {name: values[row] for name, values in self._extras(cells).items()}
        columns["call set"] = self.call_sets[owners] if len(self.call_sets) else self.call_sets
        columns["contig"] = intern(self.calls.contigs, [name or "NA" for name in contigs])[contig_codes[row]]
        self.calls.add(**columns, sample=samples, pos=positions[row], allele=alleles, fate=fates, first=first)
        if "build" in self.slots:
            self._note_builds(cells, row, samples)

    def _alleles(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        codes, values = cells.distinct(*(self.slots[role] for role in ("ref", "alt", "other") if role in self.slots))
        if self.blank_is_gap:
            values = [tuple(text or b"-" for text in alleles) for alleles in values]
        firsts, counts = self.calls.allele_spans(values, self.insertion_offset)
        return firsts[codes], counts[codes]

    def _fails(self, filters: str) -> bool:
        return not self.passing.issuperset(word.strip() for word in re.split("[;,]", filters.upper()))

    def _row_fates(self, cells: Cells) -> np.ndarray:
        """What a record's own columns say, for all its samples."""
        fates = np.zeros(len(cells), np.int8)
        if "filter" in self.slots and self.rules.pass_only:
            _drop(fates, cells.column(self.slots["filter"]).map(self._fails, bool), Fate.FAILED_FILTER)
        for role in _NOT_SOMATIC.keys() & self.slots:
            codes, texts = cells.column(self.slots[role]).distinct()
            _drop(fates, np.isin([text.upper() for text in texts], _NOT_SOMATIC[role])[codes], Fate.NOT_SOMATIC)
        if "info" in self.slots and (self.needs_flag or self.file.caller.inherited):
            entries = fields.info_entries(cells, self.slots["info"], self.file.caller.inherited or "SOMATIC")
            _drop(fates, (entries.ends > entries.starts) != self.needs_flag, Fate.NOT_SOMATIC)
        return fates

    def _sample_cells(self, cells: Cells, carried: _Carried, formats: Formats, alt_counts: np.ndarray) -> SampleCells:
        row, column, alt = carried
        slots = self.first_tumour + column
        ranges = Ranges(cells.data, cells.starts[row, slots], cells.ends[row, slots])
        alt_starts = cells.starts[row, self.slots["alt"]] + 2 * alt  # if each ALT is one base and a comma
        bases = _BASE_NUMBERS[as_array(cells.data).take(alt_starts, mode="clip")]
        return SampleCells(ranges, Formats(formats.keys, formats.codes[row]), alt, alt_counts[row], bases)

    def _judge_cells(self, own: SampleCells, lacks_genotype: np.ndarray, fates: np.ndarray) -> Columns:
        """Apply each tumour's own reads, filter and somatic status. Returns the columns that its cells give."""
        support = own.support()
        reads = support.pop("reads")
        if len(reads) and self.evidence is not _Evidence.RECORD:
            if self.evidence is _Evidence.BOTH or (self.evidence is _Evidence.READS and "AD" in own.formats):
                fates[reads == 0] = Fate.NOT_CARRIED
            if len(self.tumours) > 1:  # where nothing else says which of them has it
                fates[lacks_genotype & ~(reads > 0)] = Fate.NOT_CARRIED
        if "FT" in own.formats and self.rules.pass_only:
            _drop(fates, own.values("FT").map(self._fails, bool), Fate.FAILED_FILTER)
        if "SS" in own.formats:
            _drop(fates, np.isin(own.numbers("SS"), _NOT_SOMATIC_SS), Fate.NOT_SOMATIC)
        if self.file.caller.phases and b"|" in own.cells.data:
            phases = own.phases()
            if phases.any():
                support["phase"] = phases
        return support

    def _judge_table_genotypes(
        self, cells: Cells, carried: _Carried, alt_counts: np.ndarray, fates: np.ndarray
    ) -> None:
        """A long table has a row for each sample and site. A row cut from a record of several ALTs keeps its GT."""
        row, _, alt = carried
        codes, genotypes = cells.column(self.slots["genotype"]).distinct()
        for code, genotype in enumerate(genotypes):
            if _NUMBERED_GENOTYPE.fullmatch(genotype):
                calls = np.flatnonzero(codes[row] == code)
                numbers = [int(number) for number in re.findall(r"\d{1,4}", genotype)]
                has_it = np.where(alt_counts[row[calls]] > 1, np.isin(alt[calls] + 1, numbers), any(numbers))
                fates[calls[~has_it]] = Fate.NOT_CARRIED if numbers else Fate.NO_GENOTYPE

    def _judge_alleles(
        self, cells: Cells, carried: _Carried, alt_counts: np.ndarray, alleles: np.ndarray, fates: np.ndarray
    ) -> None:
        """Strelka lists each base seen, with the genotype in INFO. Mutect2 passes a record if any ALT passes."""
        if b"SGT=" not in cells.data and b"AS_FilterStatus=" not in cells.data:
            return
        row, _, alt = carried
        for call in np.flatnonzero(alt_counts[row] > 1):
            info = cells.text(row[call], self.slots["info"])
            genotype = re.search(r"SGT=[ACGT]+->([ACGT]+)", info)
            status = re.search(r"AS_FilterStatus=([^;]+)", info)
            filters = status[1].replace("SITE", "").split("|") if status else []
            if genotype and self.calls.alts[alleles[call]] not in genotype[1]:
                fates[call] = Fate.NOT_CARRIED
            elif self.rules.pass_only and len(filters) > max(alt[call], 1) and self._fails(filters[alt[call]]):
                fates[call] = fates[call] or Fate.FAILED_FILTER

    def _in_normal(self, cells: Cells, carried: _Carried, formats: Formats, alt_counts: np.ndarray) -> np.ndarray:
        """For each of these alleles, whether a normal's genotype has it."""
        genotypes = formats.places("GT")
        uncounted = np.zeros((len(self.normals), 2), np.int64)
        normal = self._carried(cells, genotypes, alt_counts, len(self.slots), uncounted)
        firsts = np.cumsum(alt_counts) - alt_counts
        is_shared = np.isin(firsts[carried.row] + carried.alt, firsts[normal.row] + normal.alt)
        return is_shared & (genotypes[carried.row] != NO_FIELD)

    def _formats(self, cells: Cells) -> Formats:
        if not self.tumours:
            return Formats([[]], np.zeros(len(cells), np.int32))
        codes, texts = self.rows.texts(cells, "format")
        formats = Formats([text.upper().split(":") for text in texts], codes)
        last = cells.text(-1, -1)
        is_short = last.count(":") < len(formats.keys[codes[-1]]) - 1 and not last.startswith(".")
        if is_short and self.tumours[-1] == cells.widths[-1] - 1 and cells.data.endswith(b"\r"):
            raise self.rows.error(cells, -1, "the file is truncated inside this record.")
        return formats

    def _genotype_places(self, cells: Cells, formats: Formats, first_alleles: np.ndarray) -> np.ndarray:
        """The place of GT in each row's FORMAT, or NO_FIELD where it does not decide."""
        if self.evidence in (_Evidence.RECORD, _Evidence.READS):
            return np.full(len(cells), NO_FIELD, np.int32)
        places = formats.places("GT")
        if len(self.tumours) == 1:
            return places
        for row in np.flatnonzero(places == NO_FIELD):
            if not self.calls.alts[first_alleles[row]].strip("ACGT") and "AD" not in formats.keys[formats.codes[row]]:
                problem = "with no GT, nothing says which sample carries it. Name one with tumour=."
                raise self.rows.error(cells, row, problem)
        return places

    def _carried(
        self, cells: Cells, genotypes: np.ndarray, alt_counts: np.ndarray, first_slot: int, absent: np.ndarray
    ) -> _Carried:
        """The alleles carried in the columns from `first_slot` on."""
        most_genotyped = min(int(alt_counts.sum()) * len(absent), len(cells.data))
        ungenotyped = int(alt_counts[genotypes == NO_FIELD].sum()) * len(absent)
        found = np.empty((3, most_genotyped + ungenotyped), np.int32)
        count, row, column = carried_alleles(
            as_array(cells.data), cells.starts, cells.ends, first_slot, genotypes, alt_counts, found, absent
        )
        if row >= 0:
            name = self.rows.layout.header[[*self.normals, *self.tumours][first_slot - len(self.slots) + column]]
            text = cells.text(row, first_slot + column)[:40]
            raise self.rows.error(cells, row, f"{text!r} is not a valid genotype for {name}.")
        return _Carried(*found[:, :count])

    def _extras(self, cells: Cells) -> Columns:
        """For each row: the columns or INFO entries that the user keeps, and where its context is stored."""
        extras = {"site": self._sites(cells)} if "context" in self.slots and self.calls.with_contexts else {}
        for name in self.rules.keep_columns:
            if name in self.kept:
                values = cells.column(self.slots[self.kept[name]])
            elif "info" in self.slots:
                values = fields.info_entries(cells, self.slots["info"], rf"{re.escape(name)}(?:=[^;\s]*)?")
            else:
                continue
            codes, texts = values.distinct()
            if name in self.kept or any(texts):
                texts = [text.replace('""', '"').removeprefix(f"{name}=").strip() for text in texts]
                extras[KEPT + name] = intern(self.calls.texts, texts)[codes]
        return extras

    def _sites(self, cells: Cells) -> np.ndarray:
        """Where each REF lies among the stored contexts, each of which is centred on its REF."""
        codes, values = cells.distinct(self.slots["context"], self.slots["ref"])
        sites = []
        for context, ref in values:
            flank, odd = divmod(len(context) - len(ref), 2)
            centred = flank > 0 and not odd and context[flank:-flank].upper() == ref.upper()
            sites.append(len(self.calls.contexts) + flank if centred else -1)
            self.calls.contexts += context + b"N"
        return np.array(sites)[codes]

    def _note_builds(self, cells: Cells, row: np.ndarray, samples: np.ndarray) -> None:
        codes, texts = cells.column(self.slots["build"]).distinct()
        for code, text in enumerate(texts[:20]):
            if builds := builds_named(text):
                for sample in np.unique(samples[codes[row] == code]).tolist():
                    self.calls.builds[sample] |= builds


def _drop(fates: np.ndarray, chosen: np.ndarray, fate: Fate) -> None:
    fates[chosen & (fates == Fate.COUNTED)] = fate

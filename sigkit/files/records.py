"""Turn the rows of one table of variants into calls."""

import re
from dataclasses import dataclass, field

import numpy as np

from sigkit.files.builds import builds_in_vcf_header, builds_named
from sigkit.files.calls import BadAllele, Calls, Fate
from sigkit.files.cells import Cells, as_array
from sigkit.files.genotypes import NO_FIELD, carried_alleles
from sigkit.files.layout import (
    Layout,
    Rows,
    simplify,
)
from sigkit.files.tumours import Choice, find_tumours

_PASSED = {b"PASS", b".", b"", b"NA"}
_NOT_SOMATIC = {b"GERMLINE", b"LOH", b"WILDTYPE"}
_OPTIONAL = ("filter", "status", "context", "build", "info")
_STRELKA_GENOTYPE = re.compile(r"SGT=[ACGT]+->([ACGT]+)")


@dataclass
class Rules:
    """Which calls to keep, and whose."""

    choice: Choice = field(default_factory=Choice)
    pass_only: bool = True
    name_by_file: bool = False


class Records:
    """Turns the blocks of one table into calls."""

    def __init__(self, layout: Layout, calls: Calls, rules: Rules) -> None:
        self.calls, self.rules = calls, rules
        self.tumours = find_tumours(layout, rules.choice)
        if rules.name_by_file and len(self.tumours.names) == 1:
            self.tumours.names = [layout.source.stem]
        self.rows = Rows(layout, _OPTIONAL, self.tumours.columns)
        self.slots = self.rows.slots
        self.absent = np.zeros((len(self.tumours.names), 2), np.int64)  # reference and missing genotypes
        # ICGC gives the base after an insertion; MAF and the rest give the base before it.
        self.insertion_offset = int(simplify(layout.name("pos")) != "chromosomestart")
        if "sample" not in self.slots:
            self.samples = calls.sample_codes(self.tumours.names)
            builds = builds_in_vcf_header(layout.preamble)
            for sample in self.samples.tolist():
                calls.builds[sample] |= builds

    def read(self) -> None:
        for cells in self.rows:
            self._add(cells)
        for column, kind in np.argwhere(self.absent).tolist():
            fate = (Fate.NOT_CARRIED, Fate.NO_GENOTYPE)[kind]
            self.calls.absent[int(self.samples[column]), fate] += int(self.absent[column, kind])

    def _add(self, cells: Cells) -> None:
        cells, positions = self.rows.positions(cells, "pos")
        if not len(cells):
            return
        codes, names = self.rows.texts(cells, "chrom")
        contigs = self.calls.contig_codes(names)[codes]
        first_alleles, allele_counts = self._alleles(cells)
        row, column, alt = self._carried(cells, allele_counts)
        alleles = first_alleles[row] + alt
        first = np.ones(len(row), bool)
        first[1:] = (row[1:] != row[:-1]) | (column[1:] != column[:-1])
        fates = self._fates(cells)[row]
        if "info" in self.slots and not first.all():
            self._apply_strelka_genotypes(cells, row, alleles, fates, allele_counts)
        samples = self._samples(cells)[row] if "sample" in self.slots else self.samples[column]
        columns = {"sample": samples, "contig": contigs[row], "pos": positions[row]}
        if self.calls.with_contexts:
            columns["site"] = self._sites(cells)[row]
        self.calls.add(**columns, allele=alleles, fate=fates, first=first)

    def _samples(self, cells: Cells) -> np.ndarray:
        codes, names = self.rows.texts(cells, "sample")
        samples = self.calls.sample_codes(names)[codes]
        if "build" in self.slots:
            codes, values = cells.distinct(self.slots["build"])
            for code, (value,) in enumerate(values[:20]):
                if builds := builds_named(value.decode(errors="replace")):
                    for sample in np.unique(samples[codes == code]).tolist():
                        self.calls.builds[sample] |= builds
        return samples

    def _alleles(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        slots = [self.slots[role] for role in ("ref", "alt", "other") if role in self.slots]
        codes, values = cells.distinct(*slots)
        try:
            firsts, counts = self.calls.allele_spans(values, self.insertion_offset)
        except BadAllele as error:
            code, problem = error.args
            raise self.rows.error(cells, np.argmax(codes == code), problem) from None
        return firsts[codes], counts[codes]

    def _fates(self, cells: Cells) -> np.ndarray:
        fates = np.zeros(len(cells), np.int8)
        if "status" in self.slots:
            codes, values = cells.distinct(self.slots["status"])
            fates[np.array([v.upper() in _NOT_SOMATIC for (v,) in values])[codes]] = Fate.NOT_SOMATIC
        if "filter" in self.slots and self.rules.pass_only:
            codes, values = cells.distinct(self.slots["filter"])
            fates[np.array([v.upper() not in _PASSED for (v,) in values])[codes]] = Fate.FAILED_FILTER
        return fates

    def _genotype_fields(self, cells: Cells) -> np.ndarray:
        if not self.tumours.columns:
            return np.full(len(cells), NO_FIELD, np.int32)
        codes, formats = self.rows.texts(cells, "format")
        keys = [text.upper().split(":") for text in formats]
        usable = not self.tumours.uncalled
        places = [key.index("GT") if usable and "GT" in key else NO_FIELD for key in keys]
        if NO_FIELD in places and len(self.tumours.columns) > 1:
            row = np.argmax(codes == places.index(NO_FIELD))
            problem = "with no GT, nothing says which sample carries it. Name one with tumour=."
            raise self.rows.error(cells, row, problem)
        last = cells.text(-1, -1)
        is_last_column = self.tumours.columns[-1] == cells.widths[-1] - 1
        is_short = last.count(":") < len(keys[codes[-1]]) - 1 and not last.startswith(".")
        if is_last_column and is_short and cells.data.endswith(b"\r"):
            raise self.rows.error(cells, -1, "the file is truncated inside this record.")
        return np.array(places, np.int32)[codes]

    def _carried(self, cells: Cells, allele_counts: np.ndarray) -> np.ndarray:
        """The row, tumour column and ALT index of each allele carried."""
        found = np.empty((3, min(int(allele_counts.sum()) * len(self.absent), len(cells.data))), np.int32)
        fields, first_slot = self._genotype_fields(cells), len(self.slots)
        data = as_array(cells.data)
        count, row, column = carried_alleles(
            data, cells.starts, cells.ends, first_slot, fields, allele_counts, found, self.absent
        )
        if row >= 0:
            name = self.rows.layout.header[self.tumours.columns[column]]
            text = cells.text(row, first_slot + column)[:40]
            raise self.rows.error(cells, row, f"{text!r} is not a valid genotype for {name}.")
        return found[:, :count]

    def _apply_strelka_genotypes(
        self, cells: Cells, row: np.ndarray, alleles: np.ndarray, fates: np.ndarray, counts: np.ndarray
    ) -> None:
        """Strelka lists every base seen as an ALT, and gives the tumour's genotype in INFO."""
        if b"SGT=" not in cells.data:
            return
        for index in np.flatnonzero(counts[row] > 1):
            genotype = _STRELKA_GENOTYPE.search(cells.text(row[index], self.slots["info"]))
            if genotype and self.calls.alts[alleles[index]] not in genotype[1]:
                fates[index] = Fate.NOT_CARRIED

    def _sites(self, cells: Cells) -> np.ndarray:
        """Where each REF lies among the stored contexts, each of which is centred on its REF."""
        if "context" not in self.slots:
            return np.full(len(cells), -1)
        codes, values = cells.distinct(self.slots["context"], self.slots["ref"])
        sites = []
        for context, ref in values:
            flank, odd = divmod(len(context) - len(ref), 2)
            centred = flank > 0 and not odd and context[flank:-flank].upper() == ref.upper()
            sites.append(len(self.calls.contexts) + flank if centred else -1)
            self.calls.contexts += context + b"N"
        return np.array(sites)[codes]

"""Read VCF, MAF, ICGC, MPF and plain tables, which differ only in their columns."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd

from sigkit import limits
from sigkit.errors import InputError, listed
from sigkit.files import features
from sigkit.files.builds import builds_in_vcf_header, builds_named
from sigkit.files.calls import BadAllele, Calls, Fate
from sigkit.files.cells import Cells, as_array
from sigkit.files.genotypes import NO_FIELD, carried_alleles
from sigkit.files.grids import is_number
from sigkit.files.layout import (
    CHROMOSOME_NAMES,
    Layout,
    Rows,
    Schema,
    UnknownFormat,
    find_layout,
    simplify,
)
from sigkit.files.sources import Source, find_sources, frame_source
from sigkit.files.tumours import Choice, find_tumours
from sigkit.progress import track
from sigkit.storage import PathLike

VariantSource: TypeAlias = PathLike | Iterable[PathLike] | pd.DataFrame

_ALLELE = re.compile(r"[ACGTN,*-]+", re.IGNORECASE)
_VCF_ID = re.compile(r"\.|PASS|rs\d+")
_PASSED = {b"PASS", b".", b"", b"NA"}
_NOT_SOMATIC = {b"GERMLINE", b"LOH", b"WILDTYPE"}
_OPTIONAL = ("filter", "status", "context", "build", "info")
_STRELKA_GENOTYPE = re.compile(r"SGT=[ACGT]+->([ACGT]+)")


def _headerless(cells: list[str], separator: str) -> dict[str, int] | None:
    while cells and not cells[-1]:
        cells = cells[:-1]
    alleles = [at for at in (2, 3) if len(cells) > at + 1 and all(map(_ALLELE.fullmatch, cells[at : at + 2]))]
    if alleles == [3] and len(cells) <= 8 and is_number(cells[1]) and _VCF_ID.fullmatch(cells[2]):
        return {"chrom": 0, "pos": 1, "ref": 3, "alt": 4} | ({"filter": 6} if len(cells) > 6 else {})
    if alleles == [3] and len(cells) == 5 and is_number(cells[2]):
        return {"sample": 0, "chrom": 1, "pos": 2, "ref": 3, "alt": 4}
    if alleles and len(cells) == 4 and is_number(cells[1]):
        return {"chrom": 0, "pos": 1, "ref": 2, "alt": 3}
    return features.roles(cells, separator)


VARIANTS = Schema(
    "a VCF, BCF, MAF, ICGC, MPF or MFVF file, or a table of variants",
    {
        "sample": "tumorsamplebarcode tumoursamplebarcode icgcsampleid sample sampleid samplename "
        "sampleids samples tumorsample tumoursample tumorsampleid tumorid tumourid tumorname "
        "specimen specimenid icgcdonorid patient patientid donor donorid case caseid",
        "chrom": CHROMOSOME_NAMES,
        "pos": "startposition chromosomestart pos position posstart startpos start",
        "ref": "referenceallele referencegenomeallele ref refallele reference refbase wt",
        "alt": "tumorseqallele2 tumourseqallele2 mutatedtoallele alt altallele alternate "
        "alternateallele alternative alternativeallele variantallele tumorallele tumorseqallele "
        "altbase mutantallele mutant mut var",
        "other": "tumorseqallele1",
        "filter": "filter filters",
        "status": "mutationstatus",
        "context": "context refcontext referencecontext trinucleotidecontext flankingbps",
        "build": "ncbibuild assemblyversion build genomebuild assembly genome",
        "info": "info",
        "format": "format",
    },
    ("chrom", "pos", "ref", "alt"),
    _headerless,
)


@dataclass
class Rules:
    """Which calls to keep, and whose."""

    choice: Choice = field(default_factory=Choice)
    pass_only: bool = True
    name_by_file: bool = False


def read_calls(source: VariantSource, rules: Rules, *, with_contexts: bool) -> Calls:
    """Read every source into one set of calls."""
    calls = Calls(with_contexts)
    sources = [_frame(source)] if isinstance(source, pd.DataFrame) else find_sources(source)
    skipped, normals, files_of = [], [], defaultdict(list)
    for item in track(sources, "Reading variants"):
        with closing(item.blocks):
            try:
                layout = find_layout(item, VARIANTS)
                calls.files += [] if item.is_frame else [item.name]
                if "chrom" not in layout.roles:
                    features.read_features(layout, calls)
                    continue
            except UnknownFormat as error:
                if not item.optional:
                    raise
                skipped.append(str(error))
                continue
            reader = _Reader(layout, calls, rules)
            for cells in reader.rows:
                reader.add(cells)
        normals += reader.tumours.normals
        for name in reader.tumours.names if "sample" not in layout.roles else ():
            files_of[name].append(item.name)
    if len(skipped) == len(sources):
        raise InputError(f"No variant files found. {skipped[0]}")
    calls.notes += [f"Skipped: {reason}" for reason in skipped[:10]]
    if normals:
        calls.notes.append(f"Columns not counted, as normals: {listed([*dict.fromkeys(normals)])}.")
    if joined := [name for name, files in files_of.items() if len(files) > 1]:
        calls.notes.append(f"Samples named in several files, which were joined: {listed(joined)}.")
    return calls


def _frame(frame: pd.DataFrame) -> Source:
    limits.check_size("mutations", len(frame))
    if any(simplify(name) in VARIANTS.ranks for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    names = [simplify(name) for name in frame.columns]
    known = [name in VARIANTS.ranks for name in names]
    return frame_source(frame.loc[:, known] if any(known) and "format" not in names else frame)


def _settle_roles(layout: Layout, calls: Calls) -> None:
    """In a VCF the columns after FORMAT are samples, whatever their names."""
    roles = layout.roles
    last = roles.get("format", -1)
    is_vcf = last >= 0 and last - 1 == roles.get("info") and roles.get("sample", last) >= last
    unused = {"context"} if not calls.with_contexts else set()
    if not is_vcf:
        unused |= {"format", "info"}
    layout.roles = {
        role: column for role, column in roles.items() if role not in unused and (not is_vcf or column <= last)
    }


class _Reader:
    """Turns the blocks of one table into calls."""

    def __init__(self, layout: Layout, calls: Calls, rules: Rules) -> None:
        _settle_roles(layout, calls)
        self.calls, self.rules = calls, rules
        self.tumours = find_tumours(layout, rules.choice)
        if rules.name_by_file and len(self.tumours.names) == 1:
            self.tumours.names = [layout.source.stem]
        if not self.tumours.columns:
            layout.roles = {r: c for r, c in layout.roles.items() if r not in ("format", "info")}
        self.rows = Rows(layout, _OPTIONAL, self.tumours.columns)
        self.slots = self.rows.slots
        # ICGC gives the base after an insertion; MAF and the rest give the base before it.
        self.insertion_offset = int(simplify(layout.name("pos")) != "chromosomestart")
        if "sample" not in self.slots:
            self.samples = calls.sample_codes(self.tumours.names)
            builds = builds_in_vcf_header(layout.preamble)
            for sample in self.samples.tolist():
                calls.builds[sample] |= builds

    def add(self, cells: Cells) -> None:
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
        width = max(len(self.tumours.columns), 1)
        most = min(int(allele_counts.sum()) * width, len(cells.data))
        found, absent = np.empty((3, most), np.int32), np.zeros((width, 2), np.int64)
        fields, first_slot = self._genotype_fields(cells), len(self.slots)
        data = as_array(cells.data)
        count, row, column = carried_alleles(
            data, cells.starts, cells.ends, first_slot, fields, allele_counts, found, absent
        )
        if row >= 0:
            name = self.rows.layout.header[self.tumours.columns[column]]
            text = cells.text(row, first_slot + column)[:40]
            raise self.rows.error(cells, row, f"{text!r} is not a valid genotype for {name}.")
        for column, kind in zip(*np.nonzero(absent), strict=True):
            fate = (Fate.NOT_CARRIED, Fate.NO_GENOTYPE)[kind]
            self.calls.absent[int(self.samples[column]), fate] += int(absent[column, kind])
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

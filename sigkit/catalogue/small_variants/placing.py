"""Check, normalise and classify calls, a contig at a time."""

from dataclasses import dataclass

import numpy as np

from sigkit.catalogue.small_variants import classes, kernels
from sigkit.catalogue.small_variants.changes import SUBSTITUTIONS, Changes
from sigkit.files.builds import HUMAN_BUILDS, SEX_CHROMOSOMES, contig_key, contig_order
from sigkit.files.fasta import Genome, Sequence, Spans
from sigkit.files.intervals import Genes, Intervals
from sigkit.files.variants.calls import ODD, Calls, Columns, Fate, intern
from sigkit.files.variants.mfvf import NO_CONTIG
from sigkit.progress import track

_NUMBER_OF_CONTIG = {key: number for number, key in SEX_CHROMOSOMES.items()}
PLACED = {
    "row": np.int32,  # of the call
    "sample": np.int32,
    "pos": np.int32,  # from 1, in VCF form
    "written": np.int32,  # a code of Changes.written
    "flanks": np.int16,
    "reach": np.int8,  # flanking bases known on both sides; -1 if it counts in no SBS kind
    "DBS78": np.int8,
    "ID83": np.int8,
    "strand": np.int8,
}


@dataclass
class Counting:
    """The user's rules for counting."""

    genes: Genes | None
    regions: Intervals | None
    doublets_in_sbs: bool
    min_callers: int


class Placer:
    """Turns calls into mutations. It only reads the calls, and keeps its own account of their `fates`."""

    def __init__(self, calls: Calls, columns: Columns, counting: Counting) -> None:
        self.calls = calls
        self.columns = columns
        self.counting = counting
        self.changes = Changes(calls)
        # For each sample, the REFs that were compared with the genome and those that differed.
        self.checked, self.mismatched = np.zeros((2, len(calls.samples)), np.int64)
        is_odd = np.array([alt.startswith(ODD) for alt in calls.alts], bool)
        by_allele = np.select([self.changes.is_change, is_odd], [Fate.COUNTED, Fate.UNPLACED], Fate.NO_BASE_CHANGE)
        by_allele = by_allele.astype(np.int8)[columns["allele"]]
        self.fates = np.where(columns["fate"] == Fate.COUNTED, by_allele, columns["fate"])

    def place_all(self, genome: Genome | None) -> dict[str, Columns]:
        """The mutations of each contig, which is held in memory only while its turn lasts."""
        pending = self._rows_by_contig()
        if genome is None:
            contexts = Sequence.of(self.calls.contexts)
            keys = sorted(pending, key=contig_order)
            return {key: self.place(key, pending[key], contexts, is_genome=False) for key in keys}

        def is_wanted(name: str) -> bool:
            key = contig_key(name)
            number = _NUMBER_OF_CONTIG.get(key, "")
            if number in pending and genome.build in HUMAN_BUILDS:  # as older MAFs write them
                pending[key] = np.sort(np.append(pending.get(key, pending[number][:0]), pending.pop(number)))
            return key in pending

        contigs = genome.contigs(is_wanted, lambda name: self.spans(pending[contig_key(name)]))
        placed = {
            name: self.place(name, pending.pop(contig_key(name)), contig, is_genome=True)
            for name, contig in track(contigs, "Classifying", len(pending))
        }
        for rows in pending.values():
            self.fates[rows] = Fate.UNKNOWN_CONTIG
        return placed

    def _rows_by_contig(self) -> dict[str, np.ndarray]:
        """The rows still in the running, in their order, under each contig's key."""
        keys: dict[str, int] = {}
        key_codes = intern(keys, list(map(contig_key, self.calls.contigs)))
        groups = key_codes.astype(np.min_scalar_type(len(keys)))[self.columns["contig"]]
        groups[self.fates != Fate.COUNTED] = len(keys)
        order = np.argsort(groups, kind="stable")
        bounds = np.searchsorted(groups, np.arange(len(keys) + 1, dtype=groups.dtype), sorter=order)
        rows = {key: order[bounds[at] : bounds[at + 1]].astype(np.int32) for key, at in keys.items()}
        return {key: found for key, found in rows.items() if len(found)}

    def spans(self, rows: np.ndarray) -> Spans:
        """The bases that placing these calls may read."""
        positions = self.columns["pos"][rows]
        margins = self.changes.margins[self.columns["allele"][rows]]
        return positions - margins, positions + margins

    def place(self, name: str, rows: np.ndarray, contig: Sequence, *, is_genome: bool) -> Columns:
        """The mutations among these calls, by sample and position.

        Without a genome, `contig` holds the contexts that the files gave.
        """
        fates = self.fates
        alleles = self.columns["allele"][rows]
        starts = self.columns["pos"][rows].astype(np.int64) - 1 + self.changes.offsets[alleles]
        if is_genome:
            matches = self._check_reference(rows, alleles, starts, contig)
            fates[rows[~matches]] = Fate.REF_MISMATCH
            rows, alleles, starts = rows[matches], alleles[matches], starts[matches]
        fates[rows] = Fate.COMPLEX  # until one of its changes says otherwise
        owners, shifts, codes = self.changes.expand(alleles)
        found = {"row": rows[owners], "start": starts[owners] + shifts, "code": codes}
        found["sample"] = self.columns["sample"][found["row"]]
        if not is_genome:
            sites = self.columns["site"][found["row"]] if "site" in self.columns else -1
            found["site"] = np.where(sites < 0, -1, sites + shifts)

        is_indel = codes >= SUBSTITUTIONS
        if not is_indel.any():
            return self._substitutions(name, found, contig)
        parts = [self._substitutions(name, _take(found, ~is_indel), contig)]
        if not is_genome:
            fates[found["row"][is_indel]] = Fate.NEEDS_GENOME
            return parts[0]
        parts.append(self._indels(name, _take(found, is_indel), contig))
        placed = {column: np.concatenate([part[column] for part in parts]) for column in parts[0]}
        return _take(placed, np.argsort(_loci(placed["sample"], placed["pos"]), kind="stable"))

    def _check_reference(
        self, rows: np.ndarray, alleles: np.ndarray, starts: np.ndarray, contig: Sequence
    ) -> np.ndarray:
        matches = kernels.match_words(contig, starts, alleles, *self.changes.refs)
        bounds = self.changes.refs.bounds
        samples = self.columns["sample"][rows]
        tested = (bounds[alleles + 1] > bounds[alleles]) | ~matches  # MAF insertions have no REF
        np.add.at(self.checked, samples[tested], 1)
        np.add.at(self.mismatched, samples[~matches], 1)
        return matches

    def _keep(self, name: str, found: Columns, order: np.ndarray) -> Columns:
        """Put changes in order, less those outside the regions, repeated in a sample, or made by too few callers."""
        fates = self.fates
        regions = self.counting.regions
        if regions is not None:
            inside = regions.contains(name, found["start"])
            fates[found["row"][~inside]] = Fate.OUTSIDE_REGIONS
            order = order[inside[order]]
        keys = np.atleast_2d(found.pop("key"))[:, order]
        if len(order) and name != NO_CONTIG:
            repeats = np.append(False, (keys[:, 1:] == keys[:, :-1]).all(axis=0))
            fates[found["row"][order[repeats]]] = Fate.DUPLICATE
            if self.counting.min_callers > 1:
                changes = np.cumsum(~repeats) - 1
                supports = np.unique(changes << 16 | self.columns["call set"][found["row"][order]])
                too_few = (np.bincount(supports >> 16) < self.counting.min_callers)[changes]
                fates[found["row"][order[too_few]]] = Fate.TOO_FEW_CALLERS
                repeats |= too_few
            order = order[~repeats]
        found = _take(found, order)
        fates[found["row"]] = Fate.COUNTED
        return found

    def _substitutions(self, name: str, found: Columns, contig: Sequence) -> Columns:
        found["key"] = _loci(found["sample"], found["start"] + 1) << 4 | found["code"]
        found = self._keep(name, found, np.argsort(found["key"], kind="stable"))
        starts = found["start"]
        codes = found["code"]
        flanks, reach = kernels.read_flanks(contig, found.get("site", starts), classes.STORED_FLANKS)
        doublets = classes.doublets(_loci(found["sample"], starts + 1), codes)
        if "phase" in self.columns:
            doublets[:-1][_in_trans(self.columns["phase"][found["row"]])] = -1
        if not self.counting.doublets_in_sbs:
            firsts = np.flatnonzero(doublets >= 0)
            reach[firsts] = reach[firsts + 1] = -1
        if "strand" in self.columns:
            strands = self.columns["strand"][found["row"]]
        else:
            strands = classes.strands(self.counting.genes, name, starts, classes.PURINE_REF[codes])
        return _placed(found, pos=starts + 1, written=codes, flanks=flanks, reach=reach, DBS78=doublets, strand=strands)

    def _indels(self, name: str, found: Columns, contig: Sequence) -> Columns:
        changes = self.changes
        indels = found["code"] - SUBSTITUTIONS
        deleted = changes.is_deletion[indels]
        bounds = changes.words.bounds
        sizes = bounds[indels + 1] - bounds[indels]
        shifts, anchors, runs = kernels.place_indels(contig, found["start"], deleted, indels, *changes.words)
        starts = found["start"] - shifts
        found |= {
            "start": np.where(deleted, starts, starts - 1).clip(0),  # the first base lost, or that before a gain
            "pos": np.maximum(starts, 1),
            "written": changes.write_indels(indels, shifts % sizes, anchors, starts == 0),
            "ID83": classes.indels(deleted, sizes, changes.words.bases[bounds[indels]], runs),
        }
        found["key"] = np.array([_loci(found["sample"], found["pos"]), found["written"]])
        found = self._keep(name, found, np.lexsort(found["key"][::-1]))
        purines = changes.purine_words[found["code"] - SUBSTITUTIONS]
        strands = classes.strands(self.counting.genes, name, found["start"], purines)
        return _placed(found, strand=strands)


def _loci(samples: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """One number that orders by sample and then position."""
    return samples.astype(np.int64) << 32 | positions


def _in_trans(phases: np.ndarray) -> np.ndarray:
    """Whether each call and the next are in one phase set, and on no haplotype together."""
    first = phases[:-1]
    second = phases[1:]
    return (first > 0) & (second > 0) & (first >> 8 == second >> 8) & (first & second & 255 == 0)


def _take(columns: Columns, rows: np.ndarray) -> Columns:
    return {name: column[rows] for name, column in columns.items()}


def _placed(found: Columns, **more: np.ndarray) -> Columns:
    columns = found | more
    missing = np.full(len(found["row"]), -1)
    return {name: columns.get(name, missing).astype(dtype) for name, dtype in PLACED.items()}

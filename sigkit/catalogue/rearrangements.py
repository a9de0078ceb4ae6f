"""Rearrangement junctions, classed as SV32 and marked where they cluster."""

from collections.abc import Collection
from contextlib import closing
from typing import ClassVar

import numpy as np
import pandas as pd

from sigkit import channels
from sigkit.catalogue.large_variants import LargeVariants, joined, paths_of, sources_of
from sigkit.errors import InputError, as_list, choose, listed
from sigkit.files import junctions
from sigkit.files.breakends import read_breakends
from sigkit.files.builds import builds_in_vcf_header, contig_order
from sigkit.files.text.bundles import Table, read_tables
from sigkit.files.text.discovery import Files, Source
from sigkit.files.variants.survey import REARRANGEMENTS
from sigkit.solvers.jit import kernel

SMALLEST = 1000
_LONGEST = (10_000, 100_000, 1_000_000, 10_000_000)
_GENOME_BASES = 3_000_000_000
_FEWEST = 10  # breakpoints in a cluster
_DENSER = 10  # times than the sample's average


class Rearrangements(LargeVariants):
    """What `read_rearrangements` found.

    Attributes
    ----------
    table : DataFrame
        A row for each junction: sample, chrom1, pos1, chrom2, pos2 (the lower end first), ``svclass``,
        ``clustered`` and SV32.
    ledger, dropped : DataFrame
        Each sample's records by what became of them; the file, line and reason of each one not counted.
    """

    KIND = "SV32"
    REASONS: ClassVar = {
        "same_junction": "the other breakend of a junction, or a repeat",
        "failed_filter": "FILTER is neither PASS nor '.'",
        "not_carried": "the tumour has no reads for it",
        "under_1kb": "SV32 starts at 1,000 bases",
        "insertion": "SV32 has no insertions",
        "single_breakend": "the other end is unknown",
        "no_junction": "not a deletion, tandem duplication, inversion or translocation",
    }


def read_rearrangements(
    source: Files, *, strands: str | None = None, tumour: str | Collection[str] = ()
) -> Rearrangements:
    """Read somatic rearrangements, and class them as Nik-Zainal et al. (2016, Nature 534:47) and COSMIC do.

    Parameters
    ----------
    source : path, folder, glob, list of those, or DataFrame
        BEDPE, or VCF or BCF as Manta, GRIDSS, DELLY and SvABA write it.
    strands : {"BRASS", "PCAWG"}, optional
        Whether a deletion is ``+ +`` or ``+ -`` in BEDPE. Needed only where there is no class column, and too few
        junctions to show it.
    tumour : str or list of str
        The VCF columns to count. By default all but the normal, which is the one that lacks the junctions.

    Returns
    -------
    Rearrangements

    Examples
    --------
    >>> rows = {"chrom1": [1], "start1": [5000], "chrom2": [1], "start2": [65000], "svclass": ["DEL"]}
    >>> read_rearrangements(pd.DataFrame(rows)).table["SV32"].tolist()
    ['non-clustered_del_10-100Kb']
    """
    sources, alerts = sources_of(source, REARRANGEMENTS)
    return rearrangements_in(sources, strands, tumour).warn(alerts)


def rearrangements_in(sources: list[Source], strands: str | None, tumour: str | Collection[str]) -> Rearrangements:
    convention = choose("convention of strands", strands, junctions.CONVENTIONS) if strands else None
    vcfs, others = [], []
    builds: set[str] = set()
    for item in sources:
        start = item.peek()[0]
        if start.lstrip().startswith(b"##fileformat=VCF"):
            builds |= builds_in_vcf_header(start)
            with closing(item.blocks):
                vcfs.append(Table(item, (), read_breakends(item, as_list(tumour))))
        else:
            others.append(item)
    bedpes = list(read_tables(others, junctions.BEDPE, junctions.bedpe_columns))
    notes = junctions.settle_strands(bedpes, convention)
    records = _lower_end_first(joined(vcfs + bedpes))
    placed = records[records["reason"] == ""]
    _refuse_two_call_sets(placed)

    sizes = (placed["pos2"] - placed["pos1"]).to_numpy()
    classes = placed["class"].to_numpy()
    within = classes != junctions.TRANSLOCATION
    clustered = _clustered(placed)
    # The 16 clustered channels come first: five sizes of each class within a chromosome, then translocations.
    codes = np.where(clustered, 0, 16) + 5 * classes + np.where(within, np.searchsorted(_LONGEST, sizes), 0)
    table = placed[["sample", "chrom1", "pos1", "chrom2", "pos2"]].assign(
        svclass=pd.Categorical.from_codes(classes, junctions.CLASSES),
        clustered=clustered,
        SV32=pd.Categorical.from_codes(codes, channels.labels("SV32")),
    )
    small = within & (sizes < SMALLEST)
    records["reason"] = records["reason"].cat.set_categories(["", *Rearrangements.REASONS])
    records.loc[placed.index[small], "reason"] = "under_1kb"
    ledger, dropped = Rearrangements.account(records)
    provenance = {"build": builds.pop()} if len(builds) == 1 else {}
    return Rearrangements(table[~small].reset_index(drop=True), ledger, dropped, notes, provenance, paths_of(sources))


def _lower_end_first(records: pd.DataFrame) -> pd.DataFrame:
    contigs = records["chrom1"].cat.categories.union(records["chrom2"].cat.categories)
    contigs = pd.Index(sorted(contigs, key=contig_order), dtype="str")
    codes = np.array([records[name].cat.set_categories(contigs).cat.codes for name in ("chrom1", "chrom2")])
    positions = records[["pos1", "pos2"]].to_numpy().T
    swapped = np.where(codes[0] == codes[1], positions[0] > positions[1], codes[0] > codes[1])
    for own, other in ((0, 1), (1, 0)):
        records[f"chrom{own + 1}"] = pd.Categorical.from_codes(np.where(swapped, codes[other], codes[own]), contigs)
        records[f"pos{own + 1}"] = np.where(swapped, positions[other], positions[own])
    return records


def _refuse_two_call_sets(placed: pd.DataFrame) -> None:
    """A sample may come in a file for each class or chromosome. Otherwise its files are different callers'."""
    if len(placed["file"].cat.categories) == 1:
        return
    parts = placed[["sample", "class", "chrom1", "chrom2", "file"]].drop_duplicates()
    twice = parts[parts.duplicated(["sample", "class", "chrom1", "chrom2"], keep=False)]
    if len(twice):
        sample = twice["sample"].iloc[0]
        files = twice.loc[twice["sample"] == sample, "file"].unique()
        raise InputError(f"{sample!r} has rearrangements in each of {listed(files)}. Give one call set a sample.")


def _clustered(placed: pd.DataFrame) -> np.ndarray:
    """Whether either end of each junction lies in a cluster of its sample's breakpoints."""
    samples = np.tile(placed["sample"].cat.codes.to_numpy(np.int64), 2)
    contigs = np.concatenate([placed["chrom1"].cat.codes, placed["chrom2"].cat.codes])
    positions = np.concatenate([placed["pos1"], placed["pos2"]])
    chromosomes = samples * len(placed["chrom1"].cat.categories) + contigs
    others = np.roll(positions, len(placed))  # break ties, so that the order of the rows does not matter
    order = np.lexsort([np.tile(placed["class"], 2), others, positions, chromosomes])
    firsts = np.flatnonzero(np.diff(chromosomes[order], prepend=-1))
    thresholds = _GENOME_BASES / np.bincount(samples)[samples[order[firsts]]] / _DENSER
    inside = np.empty(len(order), bool)
    inside[order] = _in_clusters(positions[order], np.append(firsts, len(order)), thresholds)
    return inside[: len(placed)] | inside[len(placed) :]


@kernel
def _in_clusters(positions: np.ndarray, edges: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """A piece is a cluster if its mean gap is within the threshold, and it is as dense as its chromosome."""
    inside = np.zeros(len(positions), np.bool_)
    for index in range(len(thresholds)):
        places = positions[edges[index] : edges[index + 1]]
        if len(places) <= _FEWEST:
            continue
        gaps = np.empty(len(places))
        for at in range(len(places)):
            gaps[at] = max(places[at] - (places[at - 1] if at else 0), 1)
        starts = _piece_starts(gaps)
        end = len(places)
        while end:
            start = starts[end]
            is_dense = (end - start) * (places[-1] - places[0]) >= len(places) * (places[end - 1] - places[start])
            if is_dense and gaps[start:end].mean() <= thresholds[index]:
                inside[edges[index] + start : edges[index] + end] = True
            end = start
    return inside


@kernel
def _piece_starts(gaps: np.ndarray) -> np.ndarray:
    """Cut into pieces of 10 or more with the least squared deviation: where the best piece ending at each starts.

    SigProfiler's penalty for a cut is in bases and its cost in bases squared, so cuts are in effect free. A piece
    of 20 can then always be cut in two, which leaves ten lengths to try.
    """
    best = np.full(len(gaps) + 1, np.inf)
    best[0] = 0
    starts = np.zeros(len(gaps) + 1, np.int64)
    for end in range(_FEWEST, len(gaps) + 1):
        mean = deviation = 0.0
        for length in range(1, min(2 * _FEWEST - 1, end) + 1):
            step = gaps[end - length] - mean
            mean += step / length
            deviation += step * (gaps[end - length] - mean)
            if length >= _FEWEST and best[end - length] + deviation < best[end]:
                best[end] = best[end - length] + deviation
                starts[end] = end - length
    return starts

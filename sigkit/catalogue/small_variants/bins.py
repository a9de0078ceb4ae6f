"""Catalogues and opportunities along the genome, for local exposures."""

import copy
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sigkit import channels
from sigkit.catalogue.small_variants.contexts import (
    NORMAL_COPIES,
    context_names,
    context_shape,
    contigs_within,
    count_between,
)
from sigkit.catalogue.small_variants.mutations import Mutations
from sigkit.catalogue.tallies import cross_count
from sigkit.errors import InputError, choose, listed, whole_number
from sigkit.files.builds import contig_key
from sigkit.files.intervals import TableSource, read_total_copies
from sigkit.limits import check_size
from sigkit.reference.contexts import by_channel


@dataclass(repr=False, eq=False)
class Bins:
    """Equal stretches of the genome. Bins are named ``chr1:1-1000000``; those with no site are left out.

    Attributes
    ----------
    table : DataFrame
        A row for each bin: chrom, start (from 0) and end (excluded).
    sites : DataFrame
        Channels x bins: the sites at which each channel could occur, within any regions.
    """

    table: pd.DataFrame
    sites: pd.DataFrame
    mutations: Mutations
    kind: str
    _codes: np.ndarray  # each mutation's bin, or -1

    def catalogue(self, sample: str | None = None) -> pd.DataFrame:
        """Channels x bins: the mutations of one sample, or of all together."""
        rows = self._codes >= 0
        if sample is not None:
            rows &= self.mutations.codes("sample") == self._sample(sample)
        counts = cross_count(self.mutations.codes(self.kind)[rows], len(self.sites), self._codes[rows], len(self.table))
        matrix = pd.DataFrame(counts, self.sites.index, self.sites.columns)
        matrix.attrs = copy.deepcopy(self.mutations.provenance)
        return matrix

    def opportunities(self, sample: str | None = None, copy_number: TableSource | None = None) -> pd.DataFrame:
        """Channels x bins: `sites` times the sample's mean copy number in each bin, which is 2 by default."""
        copies = np.full(len(self.table), float(NORMAL_COPIES))
        if copy_number is not None:
            segments = read_total_copies(copy_number)
            segments = segments[segments["sample"] == sample]
            if segments.empty:
                raise InputError(f"The copy-number table has no segment for sample {sample!r}.")
            keys = self.table["chrom"].map(contig_key)
            starts, ends = self.table["start"], self.table["end"]
            for key, part in segments.groupby("chrom"):
                gains = np.cumsum(((part["copies"] - NORMAL_COPIES) * (part["end"] - part["start"])).to_numpy())
                edges = np.column_stack([part["start"], part["end"]]).ravel()
                totals = np.append(0, np.repeat(gains, 2)[:-1])  # extra copies up to each edge
                gained = np.interp(ends, edges, totals) - np.interp(starts, edges, totals)
                copies += np.where(keys == key, gained / (ends - starts), 0)
        return self.sites * copies.clip(0)

    def _sample(self, name: str) -> int:
        if name not in self.mutations.samples:
            raise InputError(f"No sample {name!r}. The samples are {listed(self.mutations.samples)}.")
        return self.mutations.samples.tolist().index(name)

    def __repr__(self) -> str:
        return f"Bins: {len(self.table):,} of {self.kind}, for {len(self.mutations.samples):,} samples"


def bin_genome(mutations: Mutations, size: int = 1_000_000, kind: str = "SBS96") -> Bins:
    """Cut the genome into bins, and count each one's sites, as EMu does (Fischer et al. 2013, Genome Biol 14:R39).

    Parameters
    ----------
    mutations : Mutations
        Read with a genome, which is read again. Any regions and genes that it was read with apply.
    size : int
        Bases in a bin.
    kind : str
        Any SBS kind, or DBS78.

    Returns
    -------
    Bins
        With ``.catalogue(sample)`` and ``.opportunities(sample, copy_number)``, both channels x bins.
    """
    size = whole_number("size", size)
    genome = mutations.genome("Binning")
    kind = choose("kind with opportunities", kind, channels.CONTEXT_KINDS)
    length, genes = context_shape(kind, mutations.genes)
    rows_of = mutations.table.groupby("chrom").indices
    positions = mutations.table["pos"].to_numpy()
    codes = np.full(len(positions), -1, np.int32)
    tables, counts = [], []
    total = 0  # bins so far
    for name, contig in contigs_within(genome, mutations.regions):
        check_size("matrix cells", (total + contig.length / size) * len(channels.labels(kind)), "The binned catalogue")
        starts = np.arange(0, contig.length, size)
        sites = count_between(name, contig, starts[1:], length, mutations.regions, genes)
        kept = sites.any(axis=1)
        if name in rows_of:
            numbers = np.where(kept, total + np.cumsum(kept) - 1, -1)
            codes[rows_of[name]] = numbers[(positions[rows_of[name]].astype(np.int64) - 1) // size]
        ends = np.minimum(starts + size, contig.length)
        tables.append(pd.DataFrame({"chrom": name, "start": starts[kept], "end": ends[kept]}))
        counts.append(sites[kept])
        total += int(kept.sum())
    table = pd.concat(tables)
    table.index = pd.Index([f"{c}:{s + 1}-{e}" for c, s, e in table.itertuples(index=False)], name="bin")
    contexts = pd.DataFrame(np.concatenate(counts).T, context_names(length, genes), table.index)
    return Bins(table, by_channel(contexts, kind), mutations, kind, codes)

"""Count sequence contexts in a FASTA: the opportunities that each channel had to mutate."""

import itertools
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from sigkit import channels
from sigkit.catalogue.small_variants import classes, kernels
from sigkit.errors import InputError, choose, listed
from sigkit.files.builds import contig_key
from sigkit.files.fasta import Genome, Sequence, Spans
from sigkit.files.intervals import Genes, Intervals, TableSource, read_genes, read_regions, read_total_copies
from sigkit.limits import check_size
from sigkit.progress import track
from sigkit.reference.contexts import BUNDLED_KINDS, bundled_contexts, by_channel, channel_counts
from sigkit.storage import PathLike

NORMAL_COPIES = 2
_NO_CUTS = np.empty(0, np.int64)


def opportunities(
    genome: PathLike,
    kind: str = "SBS96",
    *,
    regions: TableSource | None = None,
    genes: TableSource | None = None,
    copy_number: TableSource | None = None,
    exome: bool = False,
) -> pd.Series | pd.DataFrame:
    """The number of sites at which each channel's mutation could occur (Fischer et al. 2013, Genome Biol 14:R39).

    Parameters
    ----------
    genome : path or build
        A FASTA to count, or one of ``GRCh37``, ``GRCh38``, ``mm9``, ``mm10`` and ``mm39`` for a bundled table.
    kind : str
        Any SBS kind, or DBS78.
    regions, genes : path or DataFrame, optional
        With a FASTA: count only sites inside these regions; the transcripts, which a stranded kind needs.
    copy_number : path or DataFrame, optional
        With a FASTA: segments with columns sample, chrom, start, end (from 1, inclusive) and copy_number. Each
        site then counts once for each copy, and twice where a sample has no segment.
    exome : bool
        With a build: its exome's table.

    Returns
    -------
    Series or DataFrame
        Sites for each channel, both strands pooled; channels x samples with `copy_number`.
    """
    kind = choose("kind with opportunities", kind, channels.CONTEXT_KINDS)
    if isinstance(genome, str) and genome.isalnum() and not Path(genome).exists():
        if any(option is not None for option in (regions, genes, copy_number)):
            raise InputError("regions=, genes= and copy_number= need a FASTA file, not the name of a build.")
        return channel_counts(bundled_contexts(genome, exome), choose("bundled kind", kind, BUNDLED_KINDS))
    if exome:
        raise InputError("exome=True is for a bundled table. With a FASTA, give the exome's BED as regions=.")
    targets = None if regions is None else read_regions(regions)
    transcripts = None if genes is None else read_genes(genes)
    return count_opportunities(Genome(genome), kind, targets, transcripts, copy_number)


def count_opportunities(
    genome: Genome, kind: str, regions: Intervals | None, genes: Genes | None, copy_number: TableSource | None
) -> pd.Series | pd.DataFrame:
    size, genes = context_shape(kind, genes)
    if copy_number is None:
        return channel_counts(count_contexts(genome, (size,), regions, genes), kind)
    segments = read_total_copies(copy_number)
    owners, samples = pd.factorize(segments["sample"], sort=True)
    rows_of = segments.groupby("chrom").indices
    totals = np.zeros((len(samples), len(context_names(size, genes))))
    for name, contig in contigs_within(genome, regions):
        rows = rows_of.get(contig_key(name), _NO_CUTS)
        starts, ends, copies = (segments[column].to_numpy()[rows] for column in ("start", "end", "copies"))
        cuts = np.union1d(starts, ends)
        before = count_between(name, contig, cuts, size, regions, genes).cumsum(axis=0)
        inside = before[np.searchsorted(cuts, ends)] - before[np.searchsorted(cuts, starts)]
        totals += NORMAL_COPIES * before[-1]
        np.add.at(totals, owners[rows], (copies - NORMAL_COPIES)[:, None] * inside)
    if rows_of.keys().isdisjoint(map(contig_key, genome.lengths)):
        raise InputError(f"{genome.path} has none of the copy-number table's contigs: {listed(rows_of)}.")
    return by_channel(pd.DataFrame(totals.T, context_names(size, genes), samples), kind)


def context_shape(kind: str, genes: Genes | None) -> tuple[int, Genes | None]:
    """The length of a kind's contexts, and the genes if it is stranded."""
    if kind == "DBS78":
        return 2, None
    flanks, letters = channels.SBS_KINDS[kind]
    if letters and genes is None:
        raise InputError(f"{kind} needs the transcripts. Give genes=.")
    return 2 * flanks + 1, genes if letters else None


def count_contexts(
    genome: Genome, sizes: tuple[int, ...], regions: Intervals | None, genes: Genes | None = None
) -> dict[str, float]:
    """Totals of the contexts of each size, in one pass over the genome."""
    names = [name for size in sizes for name in context_names(size, genes)]
    totals = np.zeros(len(names), np.int64)
    for name, contig in contigs_within(genome, regions):
        totals += np.concatenate([count_between(name, contig, _NO_CUTS, size, regions, genes)[0] for size in sizes])
    return dict(zip(names, totals.tolist(), strict=True))


def contigs_within(genome: Genome, regions: Intervals | None) -> Iterator[tuple[str, Sequence]]:
    """The contigs that the regions touch, or all."""

    def near(name: str) -> Spans:
        starts, ends = regions.on(name) if regions else (np.array([0]), np.array([genome.lengths[name]]))
        return starts - classes.STORED_FLANKS, ends + classes.STORED_FLANKS

    name = None
    contigs = genome.contigs(lambda name: regions is None or contig_key(name) in regions.spans, near)
    for name, contig in track(contigs, "Counting contexts"):
        yield name, contig
    if name is None and regions is not None:
        raise InputError(f"{genome.path} has none of the regions' contigs: {listed(regions.spans)}.")


@cache
def _words(size: int) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The contexts as channels name them, with the code of each and of its reverse complement."""
    every = ["".join(word) for word in itertools.product(channels.BASES, repeat=size)]
    code = {word: index for index, word in enumerate(every)}
    words = list(channels.DOUBLET_REFERENCES) if size == 2 else [word for word in every if word[size // 2] in "CT"]
    return words, np.array([code[w] for w in words]), np.array([code[channels.reverse_complement(w)] for w in words])


def context_names(size: int, genes: Genes | None) -> list[str]:
    words = _words(size)[0]
    return words if genes is None else [f"{strand}:{word}" for strand in "TUBN" for word in words]


def count_between(
    name: str, contig: Sequence, cuts: np.ndarray, size: int, regions: Intervals | None, genes: Genes | None
) -> np.ndarray:
    """Contexts inside the regions, in each stretch that sorted `cuts` make: len(cuts) + 1 x `context_names`."""
    layers = [layer for layer in (regions, genes and genes.plus, genes and genes.minus) if layer]
    edges = np.concatenate([[0, contig.length], cuts, *(edge for layer in layers for edge in layer.on(name))])
    edges = np.unique(edges.clip(0, contig.length))
    inside = slice(None) if regions is None else regions.contains(name, edges[:-1])
    starts = edges[:-1][inside]
    ends = edges[1:][inside]
    groups = np.searchsorted(cuts, starts, "right")
    strands = 1 if genes is None else len("TUBN")
    if genes is not None:
        groups = strands * groups + classes.strands(genes, name, starts, np.zeros(len(starts)))
    check_size("matrix cells", (len(cuts) + 1) * strands * 4**size, f"The table of contexts along {name}")
    counts = np.zeros((len(cuts) + 1, strands, 4**size), np.int64)
    kernels.count_words(contig, starts, ends, groups, size, counts.reshape(-1, 4**size))
    _, forward, reverse = _words(size)
    flipped = counts if genes is None else counts[:, [1, 0, 2, 3]]  # a purine's partner lies on the other strand
    mirrored = np.where(forward == reverse, 0, flipped[:, :, reverse])  # a palindrome counts once
    return (counts[:, :, forward] + mirrored).reshape(len(counts), -1)

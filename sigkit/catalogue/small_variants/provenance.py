"""Which build and territory a set of mutations came from."""

from typing import Any

import numpy as np
import pandas as pd

from sigkit.catalogue.small_variants.contexts import count_contexts
from sigkit.errors import listed
from sigkit.files.builds import contig_key
from sigkit.files.fasta import Genome
from sigkit.files.intervals import Genes, Intervals
from sigkit.files.variants.calls import Calls
from sigkit.reference.exomes import near_exons

SMALLEST_EXOME = 20_000_000  # bases
LARGEST_EXOME = 200_000_000
SMALLEST_BUILD = 2_500_000_000
# About one position in eight lies near an exon, and nearly every mutation that an exome reports.
EXOME_SHARE = 0.5
FEWEST_TO_JUDGE = 20  # mutations in a cohort
FEWEST_TO_JUDGE_ALONE = 100  # in one sample
_MOST_EXAMINED = 2_000_000


def describe(
    table: pd.DataFrame,
    calls: Calls,
    genome: Genome | None,
    regions: Intervals | None,
    genes: Genes | None,
    territory: str | None,
) -> tuple[dict[str, Any], list[str]]:
    """A catalogue's ``attrs``, and notes on how they were found."""
    claimed = set().union(*calls.builds.values())
    build = (genome and genome.build) or (claimed.pop() if len(claimed) == 1 else None)
    attrs: dict[str, Any] = {"build": build} if build else {}
    notes: list[str] = []
    if regions is not None and genome is not None:
        attrs["contexts"] = {word: int(n) for word, n in count_contexts(genome, (3, 2), regions).items()}
    basis = "given"
    if not territory and regions is not None:
        basis = "regions"
        territory = _by_size(regions.size, sum(genome.lengths.values()) if genome else 0)
    if not territory and build and len(table) >= FEWEST_TO_JUDGE:
        basis = "positions"
        territory, notes = _by_positions(table, build)
    if not territory:
        basis = "assumed"
        territory = "genome"
    if genes and genome and (regions is not None or (territory == "genome" and not _is_whole_build(genome))):
        sites = count_contexts(genome, (3,), regions, genes)
        attrs["strand_contexts"] = {word: int(n) for word, n in sites.items() if word[0] in "TU"}
    return attrs | {"territory": territory, "territory_from": basis}, notes


def _is_whole_build(genome: Genome) -> bool:
    """Whether the bundled counts of contexts describe this FASTA."""
    return bool(genome.build) and sum(genome.lengths.values()) > SMALLEST_BUILD


def _by_size(bases: int, genome_bases: int) -> str:
    if bases > LARGEST_EXOME or 0 < genome_bases < 2 * bases:
        return "genome"
    return "exome" if bases >= SMALLEST_EXOME else "panel"


def _by_positions(table: pd.DataFrame, build: str) -> tuple[str | None, list[str]]:
    """The territory that the share of mutations near exons shows, if the build's exons are bundled, and notes."""
    rows = table[["sample", "chrom", "pos"]].iloc[:: len(table) // _MOST_EXAMINED + 1]
    keys = [contig_key(name) for name in rows["chrom"].cat.categories]
    near = near_exons(build, keys, rows["chrom"].cat.codes.to_numpy(), rows["pos"].to_numpy())
    if near is None:
        return None, []
    territory = "exome" if near.mean() > EXOME_SHARE else "genome"
    notes = [f"Taken as {territory} data: {near.mean():.0%} of the mutations lie in or near exons."]
    samples = rows["sample"].cat
    examined = np.bincount(samples.codes, minlength=len(samples.categories))
    is_exome = np.bincount(samples.codes, near, len(examined)) > EXOME_SHARE * examined
    others = samples.categories[(examined >= FEWEST_TO_JUDGE_ALONE) & (is_exome != (territory == "exome"))]
    if len(others):
        notes.append(f"{len(others):,} samples do not look like {territory}s: {listed(others)}. Read them apart.")
    return territory, notes

"""Clustered substitutions: doublets, multi-base events, omikli and kataegis."""

import copy
from itertools import pairwise

import numpy as np
import pandas as pd

from sigkit.catalogue.small_variants.mutations import Mutations
from sigkit.catalogue.tallies import cross_count
from sigkit.errors import InputError
from sigkit.files.variants.mfvf import NO_CONTIG
from sigkit.solvers.gaps import cluster_probabilities
from sigkit.solvers.jit import kernel

CLASSES = ("doublet", "multi-base", "omikli", "kataegis")
_WINDOW = 1_000_000  # bases over which a genome's background rate is taken as even
_SEQUENCED = {"genome": 1.0, "exome": 0.012, "panel": 0.0003}  # shares of a genome, where no regions were given
_CREDIBLE = 0.75  # the probability at which two neighbours are joined
_USUAL_DEPTH = 50  # reads, where the files give a fraction and no depth
_MOST_DEPTH = 300  # beyond this, fractions vary by more than sampling
_MOST_DEVIATIONS = 3


def clusters(mutations: Mutations) -> pd.DataFrame:
    """Find substitutions that lie closer together than their sample's background explains.

    The background is the sample's own rate in each megabase. Where allele fractions are known, mutations whose
    fractions differ by more than their depths allow are not of one event. The classes are those of Bergstrom et al.
    (2022, Nature 602:510).

    Parameters
    ----------
    mutations : Mutations
        From `read_mutations`. No genome is needed.

    Returns
    -------
    DataFrame
        A row for each event: ``sample``, ``chrom``, ``start`` and ``end`` (its first and last mutation), the number
        of ``mutations``, those ``at_c_or_g``, their mean ``vaf`` if known, and ``class``. Adjacent bases are a
        "doublet" (two) or "multi-base" (more). Four or more mutations at three or more places are "kataegis".
        Any other is "omikli".

    Examples
    --------
    >>> import sigkit
    >>> events = clusters(sigkit.read_mutations(sigkit.example_variants()))
    >>> events["class"].value_counts().to_dict()
    {'omikli': 7, 'doublet': 5, 'kataegis': 1, 'multi-base': 0}
    """
    marked = mark_clusters(mutations)
    members = marked[marked["event"] >= 0]
    members = members.assign(at_c_or_g=members["ref"].isin(["C", "G"]))
    columns = {
        "sample": ("sample", "first"),
        "chrom": ("chrom", "first"),
        "start": ("pos", "min"),
        "end": ("pos", "max"),
        "class": ("class", "first"),
        "mutations": ("pos", "size"),
        "at_c_or_g": ("at_c_or_g", "sum"),
    }
    fractions = {"vaf": ("vaf", "mean")} if "vaf" in members else {}
    return members.groupby("event").agg(**columns, **fractions)


def cluster_catalogues(mutations: Mutations, kind: str = "SBS96") -> dict[str, pd.DataFrame]:
    """Count clustered and unclustered mutations apart, to be fitted apart.

    Returns
    -------
    dict
        Channels x samples for "clustered" and "unclustered", which add up to ``mutations.catalogue(kind)``, and for
        each class of `clusters`. Indels are all unclustered.
    """
    whole = mutations.catalogue(kind)
    classes = mark_clusters(mutations)["class"].reindex(mutations.table.index)
    chosen = {"clustered": classes.notna(), "unclustered": classes.isna()}
    chosen |= {name: classes == name for name in CLASSES}
    codes = mutations.codes(kind.upper())
    samples = mutations.codes("sample")
    catalogues = {}
    for name, rows in chosen.items():
        counts = cross_count(codes[rows], len(whole), samples[rows], whole.shape[1])
        catalogues[name] = pd.DataFrame(counts, whole.index, whole.columns)
        catalogues[name].attrs = copy.deepcopy(whole.attrs)
    return catalogues


def mark_clusters(mutations: Mutations) -> pd.DataFrame:
    """The substitutions of ``mutations.table`` in order along each sample's genome, with their clusters.

    Returns
    -------
    DataFrame
        The table's rows and index, with ``event`` (a row of `clusters`, or -1) and its ``class``.
    """
    if not isinstance(mutations, Mutations) or NO_CONTIG in mutations.table["chrom"].cat.categories:
        raise InputError("Clusters need each mutation's position. Give the result of read_mutations on variants.")
    rows = np.flatnonzero(mutations.codes("SBS6") >= 0)
    chromosomes = mutations.codes("sample").astype(np.int64) * len(mutations.table["chrom"].cat.categories)
    places = ((chromosomes + mutations.codes("chrom")) << 32) + mutations.table["pos"].to_numpy()
    rows = rows[np.argsort(places[rows], kind="stable")]
    table = mutations.table.take(rows)
    probabilities = np.zeros(len(rows))
    for first, last in pairwise(np.flatnonzero(np.diff(table["sample"].cat.codes, prepend=-1, append=-1))):
        probabilities[first:last] = _probabilities(places[rows[first:last]], mutations)

    joins_next = probabilities >= _CREDIBLE
    joins_last = np.roll(joins_next, 1)
    linked = joins_next | joins_last
    groups = np.cumsum(~joins_last[linked]) - 1
    if "vaf" in table:
        fractions, depths = table.reindex(columns=["vaf", "depth"])[linked].to_numpy(float).T
        depths = np.where(depths > 0, depths, _USUAL_DEPTH).clip(max=_MOST_DEPTH)
        groups = _split_by_fraction(groups, np.arcsin(np.sqrt(fractions)), depths)
    events = np.full(len(rows), -1)
    events[linked], classes = _events(groups, table["pos"].to_numpy()[linked])
    named = pd.Categorical.from_codes(np.append(classes, -1)[events], CLASSES)
    return table.assign(event=events, **{"class": named})


def _probabilities(places: np.ndarray, mutations: Mutations) -> np.ndarray:
    """For one sample's sorted places, whose upper 32 bits tell the chromosome."""
    positions = places & 0xFFFFFFFF
    is_last = np.diff(places >> 32, append=-1) != 0
    gaps = np.where(is_last, 0, np.diff(places, append=0))
    territory = mutations.provenance.get("territory", "genome")
    bases = max(float(positions[is_last].sum()), _WINDOW) * _SEQUENCED[territory]
    if territory == "genome":
        opens_window = np.diff(positions // _WINDOW, prepend=-1) != 0
        opens_chromosome = np.roll(is_last, 1)
        windows = np.cumsum(opens_window | opens_chromosome) - 1
        return cluster_probabilities(gaps, windows, float(_WINDOW), bases)
    # Mutations crowd into the targets. A neighbour is never likelier than if the targets lay end to end.
    bases = float(mutations.regions.size) if mutations.regions else bases
    return cluster_probabilities(gaps, np.zeros(len(gaps), np.int64), bases, bases)


@kernel
def _split_by_fraction(chains: np.ndarray, angles: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """Each mutation joins the group in its chain whose allele fraction is nearest, if that is near enough.

    An angle is arcsin(sqrt(fraction)), whose variance is 1 / (4 depth) at any fraction.
    """
    groups = np.empty(len(chains), np.int64)
    sums = np.zeros(len(chains))
    reads = np.zeros(len(chains))
    first = count = 0
    for at in range(len(chains)):
        if at and chains[at] != chains[at - 1]:
            first = count
        best = count
        least = float(_MOST_DEVIATIONS)
        for group in range(first, count):
            deviations = 0.0
            if reads[group] and not np.isnan(angles[at]):
                spread = np.sqrt(1 / depths[at] + 1 / min(reads[group], _MOST_DEPTH)) / 2
                deviations = abs(angles[at] - sums[group] / reads[group]) / spread
            if deviations < least:
                best, least = group, deviations
        groups[at] = best
        count = max(count, best + 1)
        if not np.isnan(angles[at]):
            sums[best] += depths[at] * angles[at]
            reads[best] += depths[at]
    return groups


def _events(groups: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each mutation's event (-1 if it is alone in its group), and each event's class."""
    order = np.argsort(groups, kind="stable")
    apart = (np.diff(positions[order], prepend=0) > 1) & (np.diff(groups[order], prepend=-1) == 0)
    sizes = np.bincount(groups)
    spaces = np.bincount(groups[order], apart)
    is_adjacent = spaces == 0
    rules = [is_adjacent & (sizes == 2), is_adjacent, (sizes < 4) | (spaces < 2), np.full(len(sizes), True)]
    classes = np.argmax(rules, axis=0)  # the first of CLASSES whose rule holds
    numbers = np.where(sizes > 1, np.cumsum(sizes > 1) - 1, -1)
    return numbers[groups], classes[sizes > 1]

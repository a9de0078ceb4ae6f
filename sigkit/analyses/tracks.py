"""Where mutations fall, against the sites at risk: by replication strand, and along any track."""

import numpy as np
import pandas as pd
from scipy import special, stats

from sigkit import channels, tables
from sigkit.analyses.groups import group_codes
from sigkit.analyses.unmixing import unmixing
from sigkit.catalogue.small_variants.contexts import context_names, contigs_within, count_between, count_contexts
from sigkit.catalogue.small_variants.mutations import Mutations
from sigkit.catalogue.tallies import cross_count
from sigkit.errors import InputError, listed, whole_number
from sigkit.files.builds import contig_key
from sigkit.files.intervals import Genes, Intervals, TableSource
from sigkit.files.tracks import read_track
from sigkit.reference.contexts import by_channel
from sigkit.results import Fit

STRANDS = ["leading", "lagging"]
_MOVES_RIGHT = {"right": True, "r": True, "+": True, "left": False, "l": False, "-": False}
_FDR = 0.05
_FEWEST = 1  # mutations of a signature in a sample, for it to be followed there


def replication_bias(
    mutations: Mutations, forks: TableSource, *, fit: Fit | None = None, groups: tables.Groups | None = None
) -> pd.DataFrame:
    """Whether mutations favour the template of the leading or the lagging strand (Haradhvala et al. 2016).

    Where a fork moves right, the reference strand is the lagging strand's template. A mutation lies on the strand
    of its pyrimidine. Without a genome, the two strands are taken to have equal sites.

    Parameters
    ----------
    mutations : Mutations
    forks : path or DataFrame
        BED whose fourth column is the direction of replication, ``left`` or ``right``.
    fit, groups
        As for `track_enrichment`.

    Returns
    -------
    DataFrame
        As from `track_enrichment`, with the levels "leading" and "lagging".
    """
    track = read_track(forks)
    directions = track.get("value", track["chrom"]).astype(str).str.lower().map(_MOVES_RIGHT)
    if directions.isna().any():
        raise InputError("The fourth column of the forks must give each region's direction: left or right.")
    rightward = directions.to_numpy(bool)
    rows = _rows_of(mutations, track)
    is_pyrimidine = mutations.table["ref"].isin(["C", "T"]).to_numpy()
    is_lagging = rightward[rows] == is_pyrimidine
    levels = np.where(rows >= 0, is_lagging, -1)  # positions in STRANDS
    sites = np.ones((1, 2))
    if mutations.parameters["genome"]:
        # A fork that moves right is counted as a gene on the plus strand, whose template is the other one.
        mutated = track["chrom"].isin(_mutated_contigs(mutations))
        genes = Genes(Intervals.merge(track[mutated & rightward]), Intervals.merge(track[mutated & ~rightward]))
        counts = count_contexts(mutations.genome("Counting sites"), (3,), mutations.regions, genes)
        sites = _by_channel(np.reshape(list(counts.values()), (4, -1))[:2])
    return _enrichment(mutations, levels, STRANDS, sites, fit, groups)


def track_enrichment(
    mutations: Mutations,
    track: TableSource,
    *,
    column: str | bool = True,
    quantiles: int = 5,
    fit: Fit | None = None,
    groups: tables.Groups | None = None,
) -> pd.DataFrame:
    """Mutations at each level of a track, over those expected from the sites that it holds.

    With a genome, each trinucleotide has its own sites, within any regions; without one, every base is a site.
    Mutations are taken as independent, so kataegis makes the p-values too small.

    Parameters
    ----------
    mutations : Mutations
    track : path or DataFrame
        BED or bedGraph, with or without a header. Numbers, such as replication timing, are cut into quantiles. Up
        to 25 labels are levels as they stand. Plain regions give "inside" and "outside".
    column : str or bool
        The column of values; by default the fourth. False reads plain regions.
    quantiles : int
    fit : Fit, optional
        An SBS96 fit of these samples, to test its signatures in place of the six substitutions.
    groups : Series, dict or list, optional
        Each sample's group. By default each sample is tested alone.

    Returns
    -------
    DataFrame
        A row for each ``group``, ``substitution`` or ``signature``, and ``level``: ``mutations``, ``expected``,
        their ratio ``enrichment``, the two-sided ``p_value``, ``q_value`` (Benjamini-Hochberg) and ``significant``
        (q at most 0.05).
    """
    spans = read_track(track, column)
    span_levels, names = _levels(spans, whole_number("quantiles", quantiles, least=2))
    outside = -1 if "value" in spans else 1
    span_levels = np.append(span_levels, outside)
    levels = span_levels[_rows_of(mutations, spans)]
    return _enrichment(mutations, levels, names, _sites(mutations, spans, span_levels, len(names)), fit, groups)


def _levels(spans: pd.DataFrame, quantiles: int) -> tuple[np.ndarray, list[str]]:
    if "value" not in spans:
        return np.zeros(len(spans), int), ["inside", "outside"]
    values = spans["value"]
    if values.dtype.kind != "f" or values.nunique() <= quantiles:
        codes, names = pd.factorize(values, sort=True)
        return codes, [f"{name:g}" if isinstance(name, float) else name for name in names]
    shares = np.linspace(0, 1, quantiles + 1)
    edges = np.unique(np.quantile(values, shares[1:], weights=spans["end"] - spans["start"], method="inverted_cdf"))
    codes = np.searchsorted(edges, values)
    return codes, [f"{own.min():.4g} to {own.max():.4g}" for _, own in values.groupby(codes)]


def _mutated_contigs(mutations: Mutations) -> set[str]:
    return {contig_key(name) for name in mutations.table["chrom"].unique()}


def _locate(spans: pd.DataFrame, key: str, sites: np.ndarray) -> np.ndarray:
    """The row of the sorted `spans` that holds each site of a contig, or -1."""
    first = spans["chrom"].searchsorted(key)
    last = spans["chrom"].searchsorted(key, "right")
    rows = first + np.searchsorted(spans["start"].to_numpy()[first:last], sites, "right") - 1
    return np.where((rows >= first) & (sites < spans["end"].to_numpy()[rows]), rows, -1)


def _rows_of(mutations: Mutations, spans: pd.DataFrame) -> np.ndarray:
    if not spans["chrom"].isin(_mutated_contigs(mutations)).any():
        raise InputError(f"No mutation lies on the track's contigs: {listed(spans['chrom'].unique())}.")
    rows = np.full(len(mutations.table), -1)
    for name, own in mutations.table.groupby("chrom").indices.items():
        rows[own] = _locate(spans, contig_key(str(name)), mutations.table["pos"].to_numpy()[own] - 1)
    return rows


def _sites(mutations: Mutations, spans: pd.DataFrame, span_levels: np.ndarray, count: int) -> np.ndarray:
    """Channels x levels, on the contigs that have mutations. Without a genome, one row serves every channel."""
    regions = mutations.regions
    if regions is None and mutations.provenance.get("territory", "genome") != "genome":
        raise InputError("In an exome or a panel, only the targets are at risk. Read the variants with regions=.")
    last = {contig_key(name): end for name, end in mutations.table.groupby("chrom")["pos"].max().items()}

    def pieces(key: str) -> tuple[np.ndarray, np.ndarray]:
        """Where a contig is cut, and the level of each piece that this makes."""
        edges = spans.loc[spans["chrom"] == key, ["start", "end"]].to_numpy().ravel()
        cuts = np.unique(np.concatenate([edges, *(regions.on(key) if regions else ())]))
        return cuts, span_levels[_locate(spans, key, np.append(-1, cuts))]

    if not mutations.parameters["genome"]:
        bases = np.zeros(count + 1)
        for key, end in last.items():
            cuts, levels = pieces(key)
            lengths = np.diff(cuts, prepend=0, append=cuts.max(initial=end))
            if regions:
                lengths[~regions.contains(key, np.append(0, cuts))] = 0
            np.add.at(bases, levels, lengths)
        return bases[None, :-1]
    contexts = np.zeros((count + 1, len(context_names(3, None))))
    for name, contig in contigs_within(mutations.genome("Counting sites"), regions):
        if contig_key(name) in last:
            cuts, levels = pieces(contig_key(name))
            np.add.at(contexts, levels, count_between(name, contig, cuts, 3, regions, None))
    return _by_channel(contexts[:-1])


def _by_channel(contexts: np.ndarray) -> np.ndarray:
    return by_channel(pd.DataFrame(contexts.T, context_names(3, None)), "SBS96").to_numpy(float)


def _enrichment(
    mutations: Mutations,
    levels: np.ndarray,
    level_names: list[str],
    sites: np.ndarray,
    fit: Fit | None,
    groups: tables.Groups | None,
) -> pd.DataFrame:
    """Each statistic is a weighted sum over channels, within each of which the levels are multinomial."""
    kind = "SBS96" if fit is not None or len(sites) > 1 else "SBS6"
    whole = mutations.catalogue(kind)
    cells = mutations.codes("sample").astype(np.int64) * len(level_names) + levels
    placed = levels >= 0
    counts = cross_count(mutations.codes(kind)[placed], len(whole), cells[placed], whole.shape[1] * len(level_names))
    counts = counts.reshape(*whole.shape, -1)
    chances = sites / np.maximum(sites.sum(axis=1, keepdims=True), 1)
    members, group_names = group_codes(whole.columns if groups is None else groups, whole.columns)
    if fit is None:
        names = pd.Index(channels.SUBSTITUTIONS, name="substitution")
        weights = np.eye(len(names)).repeat(len(whole) // len(names), axis=1)
    else:
        names = fit.exposures.index.rename("signature")
        signatures = tables.checked_signatures(fit.signatures, whole.index, "SBS96 catalogue").to_numpy()
        if missing := whole.columns[(members >= 0) & ~whole.columns.isin(fit.exposures.columns)].tolist():
            raise InputError(f"The fit has no sample {listed(missing)}. Fit these mutations, or give groups=.")
    observed, expected, variance = np.zeros((3, len(group_names), len(names), len(level_names)))
    for sample in np.flatnonzero(members >= 0):
        if fit is not None:
            weights = _unmixing(signatures, fit.exposures[whole.columns[sample]].to_numpy(float))
        means = counts[:, sample].sum(axis=1, keepdims=True) * chances
        observed[members[sample]] += weights @ counts[:, sample]
        expected[members[sample]] += weights @ means
        variance[members[sample]] += weights**2 @ (means * (1 - chances))

    index = pd.MultiIndex.from_product([group_names, names, level_names], names=["group", names.name, "level"])
    columns = {"mutations": observed.clip(0), "expected": expected, "p_value": _p_values(observed, expected, variance)}
    table = pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index)
    table = table[table["expected"] > 0].reset_index()
    table.insert(5, "enrichment", table["mutations"] / table["expected"])
    table["q_value"] = stats.false_discovery_control(table["p_value"])
    return table.assign(significant=table["q_value"] <= _FDR)


def _unmixing(signatures: np.ndarray, exposures: np.ndarray) -> np.ndarray:
    """Signatures x channels: the weighted least-squares estimate of each exposure from any part of a sample.

    Sharing each channel out by the sample's own proportions would lend one signature's bias to the others.
    """
    carried = exposures >= _FEWEST
    weights = np.zeros(signatures.T.shape)
    weights[carried] = unmixing(signatures[:, carried], signatures @ exposures)
    return weights


def _p_values(observed: np.ndarray, expected: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Twice the smaller tail of the binomial with this mean and variance. It is exact for plain counts."""
    with np.errstate(divide="ignore", invalid="ignore"):
        total = expected.sum(axis=2, keepdims=True)
        chance = expected / total
        trials = total**2 * chance * (1 - chance) / variance
        hits = (observed / total).clip(0, 1) * trials
        at_least = special.betainc(np.maximum(hits, 1e-12), trials - hits + 1, chance)
        at_most = special.betainc(np.maximum(trials - hits, 1e-12), hits + 1, 1 - chance)
    return np.nan_to_num(2 * np.minimum(at_least, at_most), nan=1).clip(0, 1)

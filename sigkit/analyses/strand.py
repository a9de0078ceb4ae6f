"""The test for transcription strand bias."""

import numpy as np
import pandas as pd
from scipy import stats

from sigkit import tables
from sigkit.analyses.groups import group_codes
from sigkit.catalogue.small_variants.mutations import Mutations
from sigkit.channels import SUBSTITUTIONS, labels
from sigkit.errors import InputError, number_between
from sigkit.reference.contexts import bundled_contexts, channel_counts
from sigkit.reference.selection import territory_of


def strand_bias(
    catalogue: pd.DataFrame | Mutations,
    groups: tables.Groups | None = None,
    *,
    opportunities: pd.Series | None = None,
    fdr: float = 0.1,
) -> pd.DataFrame:
    """Whether each substitution favours one strand of genes more than its sites do.

    With no bias, a mutation falls on the transcribed strand with the share of its trinucleotide's sites that lie
    there. The test is the two-sided binomial test at the mean of those shares; with equal sites it is
    MutationalPatterns' (Manders et al. 2022). It pools a group's samples, so one hypermutated tumour can decide it.
    Mutations outside genes, or in genes on both strands, are left out.

    Parameters
    ----------
    catalogue : DataFrame or Mutations
        Stranded channels x samples, such as SBS192 or SBS384; or mutations that were read with ``genes=``.
    groups : Series, dict or list, optional
        Each sample's group; samples without one are left out. ``catalogue.columns`` tests each sample alone.
    opportunities : Series, optional
        The sites at risk, by SBS192 channel. By default, those of the genome, genes and regions that the mutations
        were read with, or else the bundled counts for the catalogue's build and territory.
    fdr : float
        The false discovery rate of ``significant``.

    Returns
    -------
    DataFrame
        A row for each ``group`` and ``substitution``: the mutations whose pyrimidine is on the ``transcribed`` and
        on the ``untranscribed`` strand, their ``ratio``, the ``expected`` ratio, ``p_value``, ``q_value``
        (Benjamini-Hochberg) and ``significant``.
    """
    if isinstance(catalogue, Mutations):
        mutations = catalogue
        catalogue = catalogue.catalogue("SBS192")
        is_uncounted = "strand_contexts" not in catalogue.attrs and catalogue.attrs.get("territory") == "genome"
        if opportunities is None and is_uncounted and mutations.parameters["genome"]:
            opportunities = mutations.opportunities("SBS192")
    catalogue = tables.checked_catalogue(catalogue)
    fdr = number_between("fdr", fdr, 0, 1)
    counts = _as_sbs192(catalogue)
    if (counts.to_numpy() % 1).any():
        raise InputError("Strand bias is an exact test, so it needs whole counts of mutations.")
    sites = _sites(catalogue) if opportunities is None else opportunities
    sites = _as_sbs192(tables.checked_table(sites, "opportunity table", "sample")).sum(axis=1).to_numpy(float)
    sites = sites.reshape(2, len(SUBSTITUTIONS), -1)
    chance = np.divide(sites[0], sites.sum(axis=0), out=np.full(sites[0].shape, 0.5), where=sites.any(axis=0))

    codes, names = group_codes(["all"] * catalogue.shape[1] if groups is None else groups, catalogue.columns)
    pooled = np.zeros((len(names), len(counts)), np.int64)
    np.add.at(pooled, codes[codes >= 0], counts.to_numpy(np.int64).T[codes >= 0])
    pooled = pooled.reshape(len(names), *sites.shape)  # groups x strands x substitutions x flanks
    transcribed = pooled[:, 0].sum(axis=-1).ravel()
    totals = pooled.sum(axis=(1, 3)).ravel()
    expected = (pooled.sum(axis=1) * chance).sum(axis=-1).ravel()
    null = stats.binom(totals, expected / np.maximum(totals, 1))
    p_values = np.minimum(2 * np.minimum(null.cdf(transcribed), null.sf(transcribed - 1)), 1)
    q_values = stats.false_discovery_control(p_values)
    with np.errstate(divide="ignore", invalid="ignore"):
        columns = {
            "group": names.repeat(len(SUBSTITUTIONS)),
            "substitution": list(SUBSTITUTIONS) * len(names),
            "transcribed": transcribed,
            "untranscribed": totals - transcribed,
            "ratio": transcribed / (totals - transcribed),
            "expected": expected / (totals - expected),
        }
    return pd.DataFrame(columns | {"p_value": p_values, "q_value": q_values, "significant": q_values < fdr})


def _as_sbs192(table: pd.DataFrame) -> pd.DataFrame:
    """The transcribed and untranscribed rows, summed over any outer bases."""
    parts = table.index.astype("str").str.extract(r"^([TU]:)[ACGT]*([ACGT]\[.>.\][ACGT])")
    if parts[0].isna().all():
        raise InputError("Strand bias needs channels such as T:A[C>A]A. Read variants with genes=, and take SBS192.")
    return table.groupby((parts[0] + parts[1]).to_numpy()).sum().reindex(labels("SBS192"), fill_value=0)


def _sites(catalogue: pd.DataFrame) -> pd.Series:
    if "strand_contexts" in catalogue.attrs:
        return channel_counts(catalogue.attrs["strand_contexts"], "SBS192")
    contexts = bundled_contexts(catalogue.attrs.get("build", "GRCh37"), exome=territory_of(catalogue) != "genome")
    return channel_counts(contexts, "SBS192")

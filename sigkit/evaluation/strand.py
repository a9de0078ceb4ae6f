"""The test for transcription strand bias."""

import numpy as np
import pandas as pd
from scipy import stats

from sigkit import tables
from sigkit.channels import SUBSTITUTIONS
from sigkit.errors import InputError, number_between
from sigkit.evaluation.groups import Groups, group_codes
from sigkit.extraction.parts.features import features_of


def strand_bias(catalogue: pd.DataFrame, groups: Groups | None = None, *, fdr: float = 0.1) -> pd.DataFrame:
    """Whether each substitution falls more often on one strand of genes, as in MutationalPatterns (Manders 2022).

    The test is the two-sided exact test of equal Poisson rates. It pools a group's samples, so one hypermutated
    tumour can decide it. Mutations outside genes, or in genes on both strands, are left out.

    Parameters
    ----------
    catalogue : DataFrame
        Stranded channels x samples, such as SBS192 or SBS384.
    groups : Series, dict or list, optional
        Each sample's group; samples without one are left out. ``catalogue.columns`` tests each sample alone.
    fdr : float
        The false discovery rate of ``significant``.

    Returns
    -------
    DataFrame
        A row for each ``group`` and ``substitution``: the mutations whose pyrimidine is on the ``transcribed`` and
        on the ``untranscribed`` strand, their ``ratio``, ``p_value``, ``q_value`` (Benjamini-Hochberg) and
        ``significant``.
    """
    catalogue, fdr = tables.checked_catalogue(catalogue), number_between("fdr", fdr, 0, 1)
    features = features_of(catalogue.index)
    if features is None or "strand" not in features:
        raise InputError("Strand bias needs channels such as T:A[C>A]A. Read variants with genes=, and take SBS192.")
    counts = catalogue.to_numpy(float)
    if (counts % 1).any():
        raise InputError("Strand bias is an exact test, so it needs whole counts of mutations.")
    codes, names = group_codes(["all"] * catalogue.shape[1] if groups is None else groups, catalogue.columns)
    table = pd.MultiIndex.from_product([names, SUBSTITUTIONS], names=["group", "substitution"]).to_frame(index=False)
    for column, letter in (("transcribed", "T"), ("untranscribed", "U")):
        chosen = np.array([(features["strand"] == letter) & (features["substitution"] == s) for s in SUBSTITUTIONS])
        pooled = pd.DataFrame((chosen @ counts).T[codes >= 0]).groupby(codes[codes >= 0]).sum()
        table[column] = pooled.to_numpy(np.int64).ravel()
    sides = table[["transcribed", "untranscribed"]]
    table["ratio"] = table["transcribed"] / table["untranscribed"]
    table["p_value"] = np.minimum(2 * stats.binom.cdf(sides.min(axis=1), sides.sum(axis=1), 0.5), 1)
    table["q_value"] = stats.false_discovery_control(table["p_value"])
    return table.assign(significant=table["q_value"] < fdr)

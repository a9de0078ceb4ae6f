"""Enrichment of mutations at APOBEC's motif."""

from itertools import product

import numpy as np
import pandas as pd
from scipy import stats

from sigkit.catalogue.small_variants import kernels
from sigkit.catalogue.small_variants.mutations import Mutations
from sigkit.channels import BASES

WINDOW = 20  # bases each side of a mutation
ENRICHED_ABOVE = 2
FALSE_DISCOVERIES = 0.05
_TRIPLETS = ["".join(bases) for bases in product(BASES, repeat=3)]
_MOTIFS = np.isin(_TRIPLETS, ["TCA", "TCT", "TGA", "AGA"])  # TCW on either strand


def apobec_enrichment(mutations: Mutations) -> pd.DataFrame:
    """How much more often C>T and C>G fall at TCW (W is A or T) than the sequence around them predicts.

    The score of Roberts et al. (2013), as maftools computes it: (x / n) / (motifs / cytosines), with both strands
    of the 41 bases centred on each of the n mutations as background. The one-sided Fisher test is on the table
    [[x, n - x], [motifs, cytosines - motifs]], which matches the score; maftools builds another.

    Parameters
    ----------
    mutations : Mutations
        Read with a genome, which is read again.

    Returns
    -------
    DataFrame
        A row for each sample: ``mutations`` (n), ``at_tcw`` (x), ``background_c``, ``background_tcw``,
        ``enrichment`` (NaN without mutations or motifs), ``p_value``, ``q_value`` (Benjamini-Hochberg) and
        ``enriched`` (enrichment above 2 and q below 0.05, as one mutation at the motif can score far above 2).
    """
    genome = mutations.genome("APOBEC enrichment")
    samples = mutations.codes("sample").astype(np.int64)
    size = len(mutations.samples)
    chosen = mutations.table["SBS6"].isin(["C>G", "C>T"]).to_numpy()
    at_motif = mutations.table["SBS96"].isin([f"T[C>{alt}]{right}" for alt in "GT" for right in "AT"]).to_numpy()
    bases = np.zeros((size, 4), np.int64)
    triplets = np.zeros((size, 64), np.int64)
    for rows, sites, contig in mutations.by_contig(genome, chosen, WINDOW):
        kernels.count_words(contig, sites - WINDOW, sites + WINDOW + 1, samples[rows], 1, bases)
        kernels.count_words(contig, sites - WINDOW + 1, sites + WINDOW, samples[rows], 3, triplets)

    n = np.bincount(samples[chosen], minlength=size)
    x = np.bincount(samples[at_motif], minlength=size)
    cytosines = bases[:, [BASES.index("C"), BASES.index("G")]].sum(axis=1)
    motifs = triplets[:, _MOTIFS].sum(axis=1)
    columns = {"mutations": n, "at_tcw": x, "background_c": cytosines, "background_tcw": motifs}
    table = pd.DataFrame(columns, mutations.samples.rename("sample"))
    table["enrichment"] = (table["at_tcw"] / n) / (table["background_tcw"] / cytosines)
    tested = n > 0
    table["p_value"] = table["q_value"] = np.nan
    p_values = stats.hypergeom.sf((x - 1)[tested], (n + cytosines)[tested], (x + motifs)[tested], n[tested])
    table.loc[tested, "p_value"] = p_values
    table.loc[tested, "q_value"] = stats.false_discovery_control(p_values.clip(0, 1))
    return table.assign(enriched=(table["enrichment"] > ENRICHED_ABOVE) & (table["q_value"] < FALSE_DISCOVERIES))

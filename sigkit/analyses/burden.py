"""How many mutations each sample has, and how many per megabase."""

import pandas as pd

from sigkit import channels
from sigkit.catalogue.cohort import Cohort
from sigkit.errors import number_between
from sigkit.reference.contexts import bundled_contexts, channel_counts

_FEWEST_CHROMOSOMES = 15  # calls on fewer were cut from a genome, or came from part of one


def burden(cohort: Cohort, megabases: float | None = None) -> pd.DataFrame:
    """Each sample's count of each kind, and its substitutions and indels per megabase where the size is known.

    Parameters
    ----------
    cohort : Cohort
    megabases : float, optional
        The size of what was sequenced. By default that of the regions, or of the genome. Exome kits and panels
        differ too much to guess.

    Returns
    -------
    DataFrame
        A row a sample, and a column a kind named by its unit, such as ``substitutions``; missing where the kind was
        not measured. Then ``per_megabase``, with the size in ``attrs["megabases"]``.
    """
    totals = {unit_of(kind): counts.sum() for kind, counts in cohort.catalogues.items()}
    table = pd.concat(totals, axis=1).rename_axis("sample")
    size = number_between("megabases", megabases, 1e-6) if megabases else _megabases(cohort)
    if size and "substitutions" in table:
        table["per_megabase"] = table.filter(["substitutions", "indels"]).sum(axis=1, min_count=1) / size
        table.attrs["megabases"] = size
    return table


def unit_of(kind: str) -> str:
    """What a kind counts, in the plural."""
    return channels.KINDS[kind].unit if kind in channels.KINDS else "mutations"


def _megabases(cohort: Cohort) -> float | None:
    mutations = cohort.mutations
    attrs = cohort.catalogue.attrs
    if mutations is not None and mutations.regions is not None:
        return float(mutations.regions.size) / 1e6
    is_partial = mutations is not None and mutations.table["chrom"].nunique() < _FEWEST_CHROMOSOMES
    if attrs.get("territory") != "genome" or is_partial:
        return None
    sites = channel_counts(bundled_contexts(attrs.get("build", "GRCh37")), "SBS96").sum() / 3  # three changes each
    return float(sites) / 1e6

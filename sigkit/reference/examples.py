"""The bundled real cohort."""

from pathlib import Path

import pandas as pd

from sigkit import channels
from sigkit.reference.signatures import DATA

EXAMPLE = DATA / "breast21.tsv.gz"
EXAMPLE_VARIANTS = DATA / "breast5_chr20.maf.gz"


def example() -> pd.DataFrame:
    """The 21 breast cancer genomes of Nik-Zainal et al. (2012), Cell 149:979.

    Returns
    -------
    DataFrame
        SBS96 channels x 21 samples, in mutations, on GRCh37.
    """
    catalogue = pd.read_csv(EXAMPLE, sep="\t", index_col=0).reindex(channels.labels("SBS96"))
    catalogue.attrs = {"build": "GRCh37", "territory": "genome"}
    return catalogue


def example_variants() -> Path:
    """The path of a small real MAF: the chromosome 20 substitutions of five of the `example` genomes.

    It has a context column, so `read_mutations` needs no genome for it.
    """
    return EXAMPLE_VARIANTS

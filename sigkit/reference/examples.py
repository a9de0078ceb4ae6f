"""The bundled real cohort."""

from pathlib import Path

import pandas as pd

from sigkit import channels

EXAMPLE = Path(__file__).with_name("data") / "breast21.tsv.gz"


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

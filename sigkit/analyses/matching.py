"""Matching extracted signatures to a reference by cosine similarity."""

import numpy as np
import pandas as pd

from sigkit import tables
from sigkit.channels import as_sbs96
from sigkit.errors import number_between
from sigkit.reference import reference_for
from sigkit.solvers.similarity import cosine_matrix

NEW = "new"


def comparable(signatures: pd.DataFrame, reference: pd.DataFrame | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both tables checked and on the same channels, with COSMIC as the default reference."""
    signatures = tables.checked_table(signatures, "signature table", "signature", signed=True)
    reference = reference_for(as_sbs96(signatures))[0] if reference is None else reference
    reference = tables.checked_table(reference, "reference", "signature", signed=True)
    if len(reference) == 96:
        signatures = as_sbs96(signatures)
    return signatures, tables.aligned(reference, signatures.index, "reference", "signature table")


def similarity(signatures: pd.DataFrame, reference: pd.DataFrame | None = None) -> pd.DataFrame:
    """Cosine similarity of every signature to every reference signature.

    Parameters
    ----------
    signatures : DataFrame
        Channels x signatures. Finer SBS kinds are summed to SBS96 for an SBS96 reference.
    reference : DataFrame, optional
        Channels x reference signatures, aligned by label. By default, the latest COSMIC set.

    Returns
    -------
    DataFrame
        Signatures x reference signatures.

    Examples
    --------
    >>> import sigkit
    >>> cosines = sigkit.similarity(sigkit.cosmic()[["SBS5"]])
    >>> cosines.loc["SBS5", ["SBS3", "SBS2"]].round(1).tolist()
    [0.8, 0.3]
    """
    signatures, reference = comparable(signatures, reference)
    cosines = cosine_matrix(signatures.to_numpy(float), reference.to_numpy(float))
    return pd.DataFrame(cosines, signatures.columns.rename("signature"), reference.columns)


def match(signatures: pd.DataFrame, reference: pd.DataFrame | None = None, h: float = 0.8) -> pd.DataFrame:
    """Assign each signature to its most similar reference, or call it new (Omichessan et al. 2019).

    Parameters
    ----------
    signatures : DataFrame
        Channels x signatures. Finer SBS kinds are summed to SBS96 for an SBS96 reference.
    reference : DataFrame, optional
        Channels x reference signatures, aligned by label. By default, the latest COSMIC set.
    h : float
        The cut-off: a signature whose best cosine is below it is new.

    Returns
    -------
    DataFrame
        A row a signature: ``match`` (a reference name or ``"new"``), then ``best`` and ``cosine``,
        ``runner_up`` and ``runner_up_cosine``, which do not depend on `h`.

    Examples
    --------
    >>> import sigkit
    >>> sigkit.match(sigkit.cosmic(2)[["Signature_1", "Signature_4"]])["match"].tolist()
    ['SBS1', 'SBS4']
    """
    h = number_between("The cut-off h", h, 0, 1)
    cosines = similarity(signatures, reference)
    values = cosines.to_numpy()
    rows = np.arange(len(cosines))
    order = np.argsort(-values, axis=1, kind="stable")
    best = cosines.columns[order[:, 0]]
    cosine = values[rows, order[:, 0]]
    alone = order.shape[1] == 1
    columns = {
        "match": best.astype(object).where(cosine >= h - 1e-12, NEW),
        "best": best,
        "cosine": cosine,
        "runner_up": None if alone else cosines.columns[order[:, 1]],
        "runner_up_cosine": np.nan if alone else values[rows, order[:, 1]],
    }
    return pd.DataFrame(columns, cosines.index)

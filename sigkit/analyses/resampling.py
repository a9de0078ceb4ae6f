"""Bootstrapped cosine similarity."""

import numpy as np
import pandas as pd

from sigkit import tables
from sigkit.analyses.matching import comparable
from sigkit.errors import InputError, choose, number_between, whole_number
from sigkit.limits import check_size
from sigkit.progress import track
from sigkit.refitting.bootstrap import redrawn
from sigkit.solvers.similarity import cosine_matrix


def bootstrap_similarity(
    signatures: pd.DataFrame,
    reference: pd.DataFrame | None = None,
    *,
    resample: str = "channels",
    replicates: int = 1000,
    level: float = 0.9,
    most: int = 3,
    seed: int = 0,
) -> pd.DataFrame:
    """How firmly each signature's nearest references are the nearest.

    This is an interpretation of mSignatureDB's bootstrapped cosine similarity (Huang et al. 2018).

    Parameters
    ----------
    signatures : DataFrame
        Channels x signatures, or a catalogue.
    reference : DataFrame, optional
        Channels x reference signatures. By default, the latest COSMIC set.
    resample : {"channels", "mutations"}
        Channels are drawn with replacement, for both sides alike: a match that rests on one peak gets a wide
        interval. Mutations are drawn for a catalogue of counts: a sample with few gets a wide interval, and one
        that lies low, as each redraw adds counting noise.
    replicates : int
    level : float
        Of the percentile intervals.
    most : int
        References listed for each signature.
    seed : int

    Returns
    -------
    DataFrame
        For each ``signature``, its closest ``reference`` first: ``cosine``, ``lower``, ``upper``, and ``nearest``,
        the share of replicates in which no reference is closer.
    """
    by_channel = choose("resampling", resample, ("channels", "mutations")) == "channels"
    replicates = whole_number("replicates", replicates)
    most = whole_number("most", most)
    level = number_between("level", level, 0, 1)
    rng = np.random.default_rng(whole_number("seed", seed, least=0))
    signatures, reference = comparable(signatures if by_channel else tables.checked_catalogue(signatures), reference)
    signatures = signatures.loc[:, signatures.any()]
    if signatures.empty:
        raise InputError("Every column is all zeros, so there is nothing to compare.")
    check_size("matrix cells", replicates * max(reference.shape), "The bootstrap")
    ours = signatures.to_numpy(float)
    theirs = reference.to_numpy(float)
    cosines = cosine_matrix(ours, theirs)
    parts = []
    closest = np.argsort(-cosines, axis=1, kind="stable")[:, :most]
    times = redrawn(np.ones((len(ours), replicates)), rng).T
    lengths = np.sqrt(times @ np.square(theirs))
    for column, chosen in track(list(zip(ours.T, closest, strict=True)), "Resampling"):
        if by_channel:
            norms = np.sqrt(times @ np.square(column))[:, None] * lengths
            draws = (times * column) @ theirs / np.where(norms > 0, norms, 1)
        else:
            draws = cosine_matrix(redrawn(np.tile(column[:, None], replicates), rng), theirs)
        limits = np.quantile(draws[:, chosen], [(1 - level) / 2, (1 + level) / 2], axis=0)
        is_nearest = draws.argmax(axis=1)[:, None] == chosen
        parts.append(np.column_stack([*limits, is_nearest.mean(axis=0)]))
    table = pd.DataFrame(np.vstack(parts).clip(-1, 1), columns=["lower", "upper", "nearest"])
    table.insert(0, "signature", signatures.columns.repeat(closest.shape[1]))
    table.insert(1, "reference", reference.columns[closest.ravel()])
    table.insert(2, "cosine", np.take_along_axis(cosines, closest, axis=1).ravel())
    return table

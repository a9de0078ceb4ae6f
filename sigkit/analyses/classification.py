"""signeR's classification of samples by their exposures."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from sigkit.analyses.groups import draws_of, group_codes, labelled_samples, sample_divisors
from sigkit.errors import InputError, number_between, whole_number
from sigkit.progress import track
from sigkit.results import Fit
from sigkit.tables import Groups

UNDEFINED = "undefined"


def classify(
    fit: Fit, labels: Groups, *, neighbours: int = 3, agreement: float = 0.75, shares: bool = False
) -> pd.DataFrame:
    """signeR's classification: label samples by their nearest labelled neighbours in each draw (Rosales et al. 2017).

    Parameters
    ----------
    fit : Fit
        With draws, of labelled and unlabelled samples together.
    labels : Series, dict or list
        The known labels. Samples without one are classified.
    neighbours : int
        Who vote, by Euclidean distance between exposures, each signature's divided by their standard deviation.
        The nearest breaks a tie.
    agreement : float
        The share of draws that must agree, or the sample is ``"undefined"``, as is one with no mutations.
    shares : bool
        Measure distance between shares of each sample. signeR uses mutations.

    Returns
    -------
    DataFrame
        A row for each unlabelled sample: ``label``, ``best`` and its ``agreement``, ``runner_up`` and
        ``runner_up_agreement``.
    """
    neighbours = whole_number("neighbours", neighbours)
    agreement = number_between("agreement", agreement, 0, 1)
    every_code, names = group_codes(labels, fit.catalogue.columns)
    known, codes, names = labelled_samples(fit, every_code, names)
    unknown = np.flatnonzero(every_code < 0)
    if not len(unknown):
        raise InputError("Every sample has a label, so none is left to classify. Leave out those to predict.")
    if neighbours > len(known):
        raise InputError(f"neighbours={neighbours} is more than the {len(known)} labelled samples. Lower it.")
    draws = draws_of(fit)
    divisors = sample_divisors(fit, shares)
    used = draws.any(axis=(0, 2))
    rows = np.arange(len(unknown))
    wins = np.zeros((len(unknown), len(names)))
    for draw in track(draws, "Classifying"):
        points = (draw[used] / divisors).T
        spread = points[known].std(axis=0)
        points = points / np.where(spread > 0, spread, 1)
        nearest = KDTree(points[known]).query(points[unknown], range(1, neighbours + 1))[1]
        wins[rows, _commonest(codes[nearest])] += 1
    has_mutations = fit.catalogue.to_numpy().any(axis=0)[unknown]
    wins[~has_mutations] = 0
    wins /= len(draws)

    first, second = np.argsort(-wins, axis=1, kind="stable").T[:2]
    support = wins[rows, first]
    best = names[first].where(support > 0)
    columns = {
        "label": best.where((support >= agreement - 1e-12) & (support > 0), UNDEFINED),
        "best": best,
        "agreement": support,
        "runner_up": names[second].where(wins[rows, second] > 0),
        "runner_up_agreement": wins[rows, second],
    }
    return pd.DataFrame(columns, fit.catalogue.columns[unknown].rename("sample"))


def _commonest(votes: np.ndarray) -> np.ndarray:
    """The commonest value in each row, and the earliest of those that tie."""
    allies = sum(votes == votes[:, [voter]] for voter in range(votes.shape[1]))
    return votes[np.arange(len(votes)), np.argmax(allies, axis=1)]

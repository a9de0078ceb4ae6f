"""Scores of a result against known truth (Omichessan et al. 2019, PLoS ONE 14:e0221235)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sigkit.analyses.matching import similarity
from sigkit.errors import InputError, as_list, listed, number_between
from sigkit.results import Fit

CUTOFFS = (0.7, 0.75, 0.8, 0.85, 0.9, 0.95)


def reconstruction_error(fit: Fit) -> float:
    """The Frobenius norm of a fit's catalogue minus its reconstruction, in mutations."""
    return float(np.linalg.norm(fit.catalogue.to_numpy(float) - fit.reconstruction.to_numpy()))


def nearest_references(cosines: np.ndarray, names: pd.Index, is_true: np.ndarray) -> dict[str, Any]:
    """All that scoring needs of extracted x reference cosines: arrays by extracted signature, and single values."""
    from scipy.optimize import linear_sum_assignment

    best = cosines.argmax(axis=1)
    to_truth = cosines[:, is_true]
    paired = to_truth[linear_sum_assignment(to_truth, maximize=True)]
    return {
        "best": names.to_numpy(object)[best],
        "cosine": cosines.max(axis=1),
        "is_true": is_true[best],
        "rank": len(cosines),
        "true_rank": is_true.sum(),
        "references": len(names),
        "mean_cosine": paired.sum() / is_true.sum(),
    }


def confusion(nearest: pd.DataFrame, cutoffs: Sequence[float]) -> pd.DataFrame:
    """The columns of `score_signatures`, from rows of `nearest_references`.

    The index says which extraction a row belongs to. The result has a row for each extraction and cut-off.
    """
    nearest = nearest.sort_values("cosine", ascending=False)
    matched = nearest[["cosine"]].to_numpy(float) >= np.asarray(cutoffs) - 1e-12
    is_true = nearest["is_true"].to_numpy(bool)
    is_closest = ~pd.MultiIndex.from_arrays([nearest.index, nearest["best"]]).duplicated()

    def count(chosen: np.ndarray) -> np.ndarray:
        return pd.DataFrame(matched & chosen[:, None], nearest.index).groupby(level=0).sum().to_numpy().ravel()

    runs = nearest[~nearest.index.duplicated()].sort_index()
    runs = runs.loc[runs.index.repeat(len(cutoffs))]
    hits = count(is_closest & is_true)
    false_alarms = runs["rank"] - count(is_true)
    rejections = runs["references"] - runs["true_rank"] - count(is_closest & ~is_true)
    columns = {
        "cutoff": np.resize(cutoffs, len(runs)),
        "sensitivity": hits / runs["true_rank"],
        "specificity": (rejections / (rejections + false_alarms)).fillna(1.0),
        "precision": hits / runs["rank"],
        "f1": 2 * hits / (runs["rank"] + runs["true_rank"]),
        "mean_cosine": runs["mean_cosine"],
        "true_positives": hits,
        "false_positives": false_alarms,
        "true_negatives": rejections,
        "false_negatives": runs["true_rank"] - hits,
    }
    return pd.DataFrame(columns)


def checked_cutoffs(cutoffs: float | Sequence[float]) -> tuple[float, ...]:
    """One or more cut-offs as distinct numbers from 0 to 1."""
    values = np.atleast_1d(np.asarray(cutoffs, object))
    return tuple(dict.fromkeys(number_between("A cut-off h", h, 0, 1) for h in values))


def score_signatures(
    found: pd.DataFrame,
    truth: pd.DataFrame | Sequence[str],
    reference: pd.DataFrame,
    cutoffs: float | Sequence[float] = CUTOFFS,
) -> pd.DataFrame:
    """Sensitivity and specificity of an extraction followed by matching.

    Each extracted signature goes to its most similar reference signature, or is new if that cosine is below the
    cut-off. A true signature that receives any is one true positive. Each extracted signature that is new, or goes
    to another reference, is a false positive. References neither true nor received are true negatives.

    Parameters
    ----------
    found : DataFrame
        Channels x extracted signatures.
    truth : list of str or DataFrame
        The true signatures' names in `reference`, or a table with those columns.
    reference : DataFrame
        Channels x reference signatures.
    cutoffs : float or sequence of float

    Returns
    -------
    DataFrame
        A row a ``cutoff``: ``sensitivity`` TP / (TP + FN), ``specificity`` TN / (TN + FP), ``precision`` (TP over
        the number extracted), ``f1``, ``mean_cosine`` (of each true signature with an extracted one, paired one to
        one; 0 if none is left), and the four counts.

    Examples
    --------
    >>> import sigkit
    >>> known = sigkit.cosmic(2)
    >>> scores = sigkit.score_signatures(known[["Signature_2"]], ["Signature_2", "Signature_4"], known, 0.9)
    >>> scores[["sensitivity", "precision"]].to_numpy().tolist()
    [[0.5, 1.0]]
    """
    cosines = similarity(found, reference)
    names = as_list(truth)
    if not names:
        raise InputError("There are no true signatures to score against. Name at least one.")
    if absent := [name for name in names if name not in cosines.columns]:
        raise InputError(f"The true signatures must be in the reference, which lacks {listed(absent)}.")
    nearest = nearest_references(cosines.to_numpy(), cosines.columns, cosines.columns.isin(names))
    return confusion(pd.DataFrame(nearest, [0] * len(cosines)), checked_cutoffs(cutoffs)).reset_index(drop=True)


def score_exposures(estimated: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """Bias and mean squared error of a refit.

    Parameters
    ----------
    estimated, truth : DataFrame
        Signatures x samples, in mutations, aligned by label. A signature that one lacks is 0 there.

    Returns
    -------
    DataFrame
        A row a signature, with means over the samples: ``truth``, ``bias`` (estimated minus true) and ``mse``.
        The sum of ``mse`` is the review's MSE.
    """
    if set(estimated.columns) != set(truth.columns):
        odd = estimated.columns.symmetric_difference(truth.columns)
        raise InputError(f"Estimated and true exposures must have the same samples, but only one has {listed(odd)}.")
    names = estimated.index.union(truth.index, sort=False)
    true = truth.reindex(names, fill_value=0).to_numpy(float)
    errors = estimated.reindex(index=names, columns=truth.columns, fill_value=0).to_numpy(float) - true
    columns = {"truth": true.mean(axis=1), "bias": errors.mean(axis=1), "mse": (errors**2).mean(axis=1)}
    return pd.DataFrame(columns, names.rename("signature"))


def monte_carlo(
    table: pd.DataFrame, by: Sequence[str], scores: Mapping[str, tuple[float, float]], over: Sequence[str] = ()
) -> pd.DataFrame:
    """Mean of each score over replicates, with Student's 95% interval held within the score's bounds.

    Settings that differ only in the axes `over` are averaged with equal weight, with Satterthwaite's (1946) degrees of
    freedom. Rows whose ``failed`` is set are counted, and left out of the means. One replicate gives no interval.
    """
    from scipy.special import stdtrit

    def pooled(values: pd.DataFrame) -> Any:
        return values.groupby(level=list(by), sort=False)

    settings = table.groupby([*by, *over], sort=False)
    failed = settings["failed"].sum()
    values = settings[list(scores)]
    columns = {"replicates": pooled(settings.size() - failed).min(), "failed": pooled(failed).sum()}
    setting_means = pooled(values.mean())
    variances = values.sem() ** 2
    total = pooled(variances).sum(skipna=False)
    freedom = (total**2 / pooled(variances**2 / (values.count() - 1)).sum()).fillna(1)
    means = setting_means.mean()
    margins = stdtrit(freedom, 0.975) * np.sqrt(total) / setting_means.count()
    for score, bounds in scores.items():
        mean, margin = means[score], margins[score]
        columns[score] = mean
        columns |= {f"{score}_lower": (mean - margin).clip(*bounds), f"{score}_upper": (mean + margin).clip(*bounds)}
    return pd.DataFrame(columns).reset_index()

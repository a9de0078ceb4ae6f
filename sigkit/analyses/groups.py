"""signeR's tests of groups of samples (Rosales et al. 2017), over the draws of any fit."""

from collections.abc import Iterator
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from sigkit.analyses.design import interpreted
from sigkit.errors import InputError, listed, number_between, yes_or_no
from sigkit.progress import track
from sigkit.results import Fit
from sigkit.tables import Groups, checked_groups

_SMALLEST = 1e-300
_FEWEST_EXPECTED = 5  # Cochran's rule for the chi-squared approximation, applied to a group's untied values
_SHUFFLES = 10_000
_SHUFFLED_CELLS = 10_000_000  # large cohorts get fewer shuffles


def group_codes(groups: Groups, samples: pd.Index) -> tuple[np.ndarray, pd.Index]:
    """Each sample's group as a position among the sorted names, which are text; -1 where it is missing or blank."""
    labels = interpreted(checked_groups(groups, samples), as_numbers=False)
    codes, names = pd.factorize(pd.Index(labels).rename(None), sort=True)
    return codes, names


def differential_exposure(fit: Fit, groups: Groups, *, shares: bool = False, alpha: float = 0.05) -> pd.DataFrame:
    """signeR's differential exposure score: whether a signature's exposures differ between groups.

    Each draw gets a Kruskal-Wallis test, and the score is the median of -ln p (Rosales et al. 2017). Unlike
    signeR's, p comes from permutations where a group is too small for the chi-squared approximation.

    Parameters
    ----------
    fit : Fit
        With draws: from the default refit with ``draws=``, ``signer``, ``sigfit``, or any refit with ``bootstrap=``.
    groups : Series, dict or list
        Each sample's group. Samples without one, or without mutations, are left out.
    shares : bool
        Compare shares of each sample. With mutations, as in signeR, a group with more of them differs in everything.
    alpha : float

    Returns
    -------
    DataFrame
        A row a signature in use, highest score first: ``score`` with its quartiles ``lower`` and ``upper``,
        ``p_value`` (exp(-score)), ``q_value`` (Benjamini-Hochberg over the signatures), ``significant``
        (``q_value`` of at most `alpha`) and ``highest``, the group with the highest mean rank.
    """
    alpha = number_between("alpha", alpha, 0, 1)
    rows = {}
    for signature, ranks in _ranked(fit, groups, shares):
        highest = ranks.names[ranks.means.mean(axis=0).argmax()]
        lower, score, upper = ranks.scores
        rows[signature] = score, lower, upper, np.exp(-score), highest
    columns = ["score", "lower", "upper", "p_value", "highest"]
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="signature"), columns)
    table.insert(4, "q_value", stats.false_discovery_control(table["p_value"]))
    table.insert(5, "significant", table["q_value"] <= alpha)
    return table.sort_values("score", ascending=False, kind="stable")


def pairwise_exposure(fit: Fit, groups: Groups, *, shares: bool = False, alpha: float = 0.05) -> pd.DataFrame:
    """Which groups differ: Conover's tests after `differential_exposure`, whose parameters these are.

    Returns
    -------
    DataFrame
        A row for each signature and pair of groups: ``signature``, ``higher``, ``than``, ``score``,
        ``p_value`` (adjusted over the pairs by Benjamini-Hochberg, and no lower than that of all the groups, which
        Conover's test presupposes) and ``significant``.
    """
    alpha = number_between("alpha", alpha, 0, 1)
    rows = []
    for signature, ranks in _ranked(fit, groups, shares):
        left, right = np.array(list(combinations(range(len(ranks.names)), 2))).T
        total = ranks.sizes.sum()
        freedom = ranks.sizes.sum() - len(ranks.names)
        within = ranks.variance * (total - 1 - ranks.statistic).clip(0) / freedom
        spread = np.sqrt(within[:, None] * (1 / ranks.sizes[left] + 1 / ranks.sizes[right]))
        gaps = ranks.means[:, left] - ranks.means[:, right]
        p_values = 2 * stats.t.sf(np.abs(gaps) / np.maximum(spread, 1e-100), freedom)
        adjusted = stats.false_discovery_control(p_values, axis=1)
        scores = np.median(-np.log(adjusted.clip(_SMALLEST)), axis=0)
        scores = np.minimum(scores, ranks.scores[1]) + 0.0  # adding turns -0.0 into 0.0
        for a, b, gap, score in zip(ranks.names[left], ranks.names[right], gaps.mean(axis=0), scores, strict=True):
            higher, lower = (a, b) if gap >= 0 else (b, a)
            rows.append((signature, higher, lower, score, np.exp(-score)))
    table = pd.DataFrame(rows, columns=["signature", "higher", "than", "score", "p_value"])
    return table.assign(significant=table["p_value"] <= alpha)


class _Ranks(NamedTuple):
    names: pd.Index
    sizes: np.ndarray
    means: np.ndarray  # draws x groups, about the overall mean
    variance: np.ndarray  # of each draw's ranks, which ties reduce
    statistic: np.ndarray  # Kruskal and Wallis's H for each draw
    scores: np.ndarray  # the three quartiles of -ln p


def _ranked(fit: Fit, groups: Groups, shares: bool) -> Iterator[tuple[Any, _Ranks]]:
    draws = draws_of(fit)
    if interpreted(checked_groups(groups, fit.catalogue.columns)).dtype.kind == "f":
        raise InputError("These groups are measurements. Use sigkit.associate, or give them as .astype('category').")
    samples, codes, names = labelled_samples(fit, *group_codes(groups, fit.catalogue.columns))
    refuse_own_priors(fit, samples, codes)
    if len(samples) == len(names):
        raise InputError("Every sample is in a group of its own. Give categories, not names or measurements.")
    sizes = np.bincount(codes)
    divisors = sample_divisors(fit, shares)[samples]
    averages = (codes[:, None] == np.arange(len(names))) / sizes
    shuffled = cache(lambda: _shuffled(codes))
    for n in track(np.flatnonzero(fit.exposures.to_numpy().any(axis=1)), "Testing"):
        values = draws[:, n, samples] / divisors
        ranks = stats.rankdata(values, axis=1) - (len(samples) + 1) / 2
        means = ranks @ averages
        variance = ranks.var(axis=1, ddof=1)
        statistic = np.square(means) @ sizes / np.where(variance > 0, variance, 1)
        carriers = np.median((values > values.min(axis=1, keepdims=True)).mean(axis=1))
        if carriers * sizes.min() >= _FEWEST_EXPECTED:
            scores = -np.log(stats.chi2.sf(statistic, len(names) - 1).clip(_SMALLEST))
            quartiles = np.quantile(scores, [0.25, 0.5, 0.75])
        else:  # only the draws at the quartiles are shuffled
            chosen = np.argsort(statistic)[np.linspace(0, len(draws) - 1, 5).astype(int)[1:4]]
            quartiles = -np.log([_permutation_p(row, shuffled(), sizes) for row in ranks[chosen]])
        yield fit.exposures.index[n], _Ranks(names, sizes, means, variance, statistic, np.sort(quartiles) + 0.0)


def _shuffled(codes: np.ndarray) -> np.ndarray:
    """Samples x distinct shuffles of their labels, the true labels first.

    A small design has few arrangements, so all of them come up and the test is exact.
    """
    count = min(_SHUFFLES, _SHUFFLED_CELLS // len(codes))
    shuffles = np.random.default_rng(0).permuted(np.tile(codes, (count, 1)), axis=1)
    distinct = {row.tobytes(): row for row in (codes, *shuffles)}
    return np.column_stack(list(distinct.values()))


def _permutation_p(ranks: np.ndarray, shuffles: np.ndarray, sizes: np.ndarray) -> float:
    """The share of the shuffles that set the groups' ranks as far apart as the first does."""
    carriers = np.flatnonzero(ranks > ranks.min())  # counted from the lowest rank, the others add nothing
    sums = np.zeros((len(sizes), shuffles.shape[1]))
    columns = np.arange(shuffles.shape[1])
    for carrier, excess in zip(carriers, ranks[carriers] - ranks.min(), strict=True):
        sums[shuffles[carrier], columns] += excess
    spreads = (1 / sizes) @ np.square(sums)
    return float(np.mean(spreads >= spreads[0] * (1 - 1e-12)))


def labelled_samples(fit: Fit, codes: np.ndarray, names: pd.Index) -> tuple[np.ndarray, np.ndarray, pd.Index]:
    """From `group_codes`: positions of the samples with mutations and a group, their codes, and the groups' names."""
    samples = np.flatnonzero((codes >= 0) & fit.catalogue.to_numpy().any(axis=0))
    present, codes = np.unique(codes[samples], return_inverse=True)
    if len(present) < 2:
        raise InputError(f"At least two groups need samples with mutations; here: {listed(names[present]) or 'none'}.")
    return samples, codes, names[present]


def refuse_own_priors(fit: Fit, samples: np.ndarray, codes: np.ndarray) -> None:
    """A prior learned for each group pulls its samples together, so that even random groups differ."""
    if "group" not in fit.quality:
        return
    priors = fit.quality["group"].to_numpy()[samples]
    if pd.Series(codes).groupby(priors).nunique().max() == 1:
        raise InputError("The fit gave these groups priors of their own, which biases the test. Refit without groups=.")


def draws_of(fit: Fit) -> np.ndarray:
    """The fit's draws x signatures x samples, which it must have."""
    if fit.draws is None:
        raise InputError(
            f"This fit ({fit.method}) has no draws. Refit with draws=100 (the default method) or bootstrap=200."
        )
    if not fit.exposures.to_numpy().any():
        raise InputError("The fit attributes no mutations to any signature.")
    return fit.draws


def sample_divisors(fit: Fit, shares: bool) -> np.ndarray:
    """What each sample's exposures are divided by: its total for shares, and otherwise 1."""
    totals = fit.catalogue.to_numpy(float).sum(axis=0)
    return np.where(totals > 0, totals, 1) if yes_or_no("shares", shares) else np.ones(len(totals))

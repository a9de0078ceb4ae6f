"""How each signature's exposure goes with a column of the sample sheet."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import stdtr, stdtrit

from sigkit.analyses.design import SheetDesign, design_of
from sigkit.analyses.groups import refuse_own_priors
from sigkit.analyses.unmixing import unconstrained_exposures
from sigkit.errors import InputError, choose, listed, number_between, yes_or_no
from sigkit.parallel import single_threaded_blas
from sigkit.results import Fit
from sigkit.solvers.regression.contrasts import Contrasts, estimate_contrasts, within_blocks
from sigkit.tables import Groups

SMALLEST_SHARE = 0.02  # a signature is tested if two samples have this much of it
_LEAST_VARIANCE = 0.25  # of an exposure: it is never known to better than half a mutation


def associate(
    fit: Fit,
    sheet: pd.DataFrame | Groups,
    column: str | None = None,
    adjust: str | Sequence[str] = (),
    pair: str | None = None,
    *,
    compare: tuple[Any, Any] | None = None,
    trend: bool | None = None,
    shares: bool = True,
    alpha: float = 0.05,
) -> pd.DataFrame:
    """Estimate how each signature differs between groups, or changes with a measurement.

    This is a linear regression in which samples with few mutations count less. A fit understates an effect that
    its samples show only faintly, so the interval reaches out to what an unbiased fit allows. docs/groups.md gives
    the model.

    Parameters
    ----------
    fit : Fit
        From any method, with or without draws.
    sheet : DataFrame, Series, dict or list
        A row a sample, named in the index or in any column; or one value for each sample.
    column : str, optional
        What to test. Samples that lack a value, have no mutations, or are alone in their group are left out.
    adjust : str or list of str
        Columns to hold constant, such as age or batch.
    pair : str, optional
        A column, such as the patient, within whose values samples are compared.
    compare : pair of groups, optional
        The effect is the first less the second. By default, for each signature, the two that differ most clearly.
    trend : bool, optional
        Whether `column` is a measurement. By default numbers are, unless they take two values or count up from 0
        or 1 like the codes of groups.
    shares : bool
        Model each sample's share, from 0 to 1. Otherwise, its number of mutations.
    alpha : float
        The false discovery rate of ``significant``. Intervals have a level of 1 - `alpha`.

    Returns
    -------
    DataFrame
        A row a signature, clearest first: ``term`` (such as ``"colon vs liver"``, or the measurement), ``effect``
        (the difference, or the change per unit), ``lower``, ``upper``, ``p_value``, ``q_value`` (Benjamini-Hochberg)
        and ``significant``. ``attrs["method"]`` says in words what was tested.

    Examples
    --------
    >>> import sigkit
    >>> fit = sigkit.refit(sigkit.simulate("lung", samples=20).catalogue, ["SBS1", "SBS4", "SBS5"], "cone")
    >>> smokers = fit.shares.loc["SBS4"] > 0.3  # real labels must not come from the fit
    >>> sigkit.associate(fit, smokers).query("significant and effect > 0")["term"].to_dict()
    {'SBS4': 'True vs False'}
    """
    alpha = number_between("alpha", alpha, 1e-9, 0.5)
    shares = yes_or_no("shares", shares)
    totals = fit.catalogue.sum()
    design = design_of(totals.index, sheet, column, adjust, pair, trend, usable=totals.to_numpy() > 0)
    samples = design.values.index
    if not design.is_trend:
        refuse_own_priors(fit, totals.index.get_indexer(samples), pd.factorize(design.values)[0])
    predictors, blocks = _predictors(design)
    contrasts = _contrasts(design, compare, predictors.shape[1])
    tested = fit.exposures.index[(fit.shares[samples].abs() >= SMALLEST_SHARE).sum(axis=1) >= 2]
    if tested.empty:
        raise InputError("No signature is found in two of these samples, so there is nothing to compare.")

    sizes = totals[samples].to_numpy(float)
    divisors = sizes if shares else np.ones(len(samples))
    loadings = np.array(list(contrasts.values()))

    def regress(exposures: np.ndarray, variances: np.ndarray) -> Contrasts:
        response = exposures / divisors
        noise = variances / np.square(divisors)
        return estimate_contrasts(response, noise, _weights(response, noise, divisors), predictors, blocks, loadings)

    exposures = fit.exposures.loc[tested, samples].to_numpy()
    variances = _counting_variance(fit, shares).loc[tested, samples].to_numpy()
    with single_threaded_blas():
        free_exposures, free_variances = unconstrained_exposures(fit, tested, samples)
        if shares:  # given its total, a sample is multinomial
            free_variances -= np.square(exposures) / sizes
        fitted = map(regress, exposures, variances)
        unbiased = map(regress, free_exposures, np.maximum(free_variances, _LEAST_VARIANCE))
        rows = [_clearest(*readings, list(contrasts), alpha) for readings in zip(fitted, unbiased, strict=True)]
    table = pd.DataFrame(rows, tested.rename("signature"))
    if not design.is_trend and compare is None and len(contrasts) > 1:
        table = _higher_first(table)
    table["term"] = [" vs ".join(term) for term in table["term"]]
    table["q_value"] = stats.false_discovery_control(table["p_value"])
    table["significant"] = table["q_value"] <= alpha
    table = table.sort_values("p_value", kind="stable")
    sentence = _in_words(design, len(totals), len(contrasts), shares, alpha)
    table.attrs = {"method": sentence, "design": "trend" if design.is_trend else "groups", "shares": shares}
    return table


def _predictors(design: SheetDesign) -> tuple[np.ndarray, np.ndarray]:
    """Samples x predictors, the tested ones first, and each sample's block."""
    blocks = np.zeros(len(design.values), int) if design.pairs is None else pd.factorize(design.pairs)[0]
    tested = pd.get_dummies(design.values.to_frame(), drop_first=True).to_numpy(float)
    covariates = [pd.get_dummies(design.covariates[[name]], drop_first=True) for name in design.covariates]

    def rank(columns: np.ndarray) -> int:
        centred = within_blocks(columns / np.abs(columns).max(axis=0).clip(1e-300), blocks, np.ones(len(blocks)))
        return int(np.linalg.matrix_rank(centred, tol=1e-8))

    kept = np.empty((len(blocks), 0))
    for covariate in np.column_stack([kept, *covariates]).astype(float).T:  # age is redundant within a patient
        wider = np.column_stack([kept, covariate])
        if rank(wider) == wider.shape[1]:
            kept = wider
    predictors = np.column_stack([tested, kept])
    if rank(predictors) < predictors.shape[1]:
        pairing = [] if design.pairs is None else [design.pairs.name]
        others = listed([*design.covariates, *pairing])
        raise InputError(f"'{design.values.name}' cannot be told apart from {others}: it does not vary within them.")
    if len(blocks) <= predictors.shape[1] + blocks.max() + 1:
        raise InputError(f"{len(blocks)} samples are too few for this design. Adjust for less, or add samples.")
    return predictors, blocks


def _contrasts(design: SheetDesign, compare: tuple[Any, Any] | None, width: int) -> dict[tuple[str, ...], np.ndarray]:
    """For each term, the weights of the coefficients."""
    if design.is_trend:
        if compare is not None:
            raise InputError(f"'{design.values.name}' is a measurement. To compare two of its values, add trend=False.")
        return {(str(design.values.name),): np.eye(width)[0]}
    groups = sorted(set(design.values))
    means = dict(zip(groups, np.eye(len(groups), width, -1), strict=True))
    pairs = [(later, earlier) for earlier, later in combinations(groups, 2)]
    if compare is not None:
        named = [choose("group", group, groups) for group in np.ravel(compare)]
        if len(named) != 2 or named[0] == named[1]:
            raise InputError(f"compare takes two different groups, of {listed(groups)}.")
        pairs = [(named[0], named[1])]
    return {(first, second): means[first] - means[second] for first, second in pairs}


def _counting_variance(fit: Fit, given_totals: bool) -> pd.DataFrame:
    """Of each exposure: that of the fit's interval, and at least that of counting the signature's mutations."""
    counted = fit.exposures.abs() + 0.5
    variance = counted * (1 - counted / (fit.catalogue.sum() + 1)) if given_totals else counted
    variance = variance.clip(lower=_LEAST_VARIANCE)
    if "upper" not in fit.diagnostics:
        return variance
    half_width = (fit.diagnostics["upper"] - fit.diagnostics["lower"]) / 2
    stated = (half_width / stats.norm.ppf((1 + fit.diagnostics.get("level", 0.9)) / 2)) ** 2
    return variance.mask(stated > variance, stated)


def _weights(response: np.ndarray, noise: np.ndarray, divisors: np.ndarray) -> np.ndarray:
    """1 / (variance between samples + counting variance).

    The second is smoothed to c / mutations, as weights that followed a sample's own share would bias the effect. The
    first is at least the lower quartile of the second, so that no few samples carry all the weight.
    """
    counting = noise.sum() / (1 / divisors).sum() / divisors
    between = max(response.var(ddof=1) - counting.mean(), np.quantile(counting, 0.25))
    return 1 / (between + counting)


def _clearest(fitted: Contrasts, unbiased: Contrasts, terms: list[tuple[str, ...]], alpha: float) -> dict[str, Any]:
    """The row of the contrast with the lowest p-value, under its most cautious variance and Bonferroni's correction.

    A fit's prior and its floor at zero pull an effect towards 0. That leaves the test sound, and any limit that
    excludes 0. The other limits also cover the unbiased estimate's interval.
    """
    errors = np.sqrt(fitted.variances).clip(1e-150)
    p_values = 2 * stdtr(fitted.freedoms, -np.abs(fitted.estimates) / errors).max(axis=0)
    best = int(p_values.argmin())
    lower, upper = _limits(fitted, best, alpha / len(terms))
    lowest, highest = _limits(unbiased, best, alpha / len(terms))
    return {
        "term": terms[best],
        "effect": fitted.estimates[best],
        "lower": lower if lower > 0 else min(lower, lowest),
        "upper": upper if upper < 0 else max(upper, highest),
        "p_value": min(p_values[best] * len(terms), 1.0),
    }


def _limits(found: Contrasts, term: int, alpha: float) -> tuple[float, float]:
    """One contrast's widest interval."""
    margin = (stdtrit(found.freedoms[:, term], 1 - alpha / 2) * np.sqrt(found.variances[:, term])).max()
    return found.estimates[term] - margin, found.estimates[term] + margin


def _higher_first(table: pd.DataFrame) -> pd.DataFrame:
    terms = [term[::-1] for term in table["term"]]
    turned = table.assign(term=terms, effect=-table["effect"], lower=-table["upper"], upper=-table["lower"])
    return table.where(table["effect"] >= 0, turned, axis=0)


def _in_words(design: SheetDesign, samples: int, contrasts: int, shares: bool, alpha: float) -> str:
    quantity = "share of a sample" if shares else "mutations"
    relation = "per unit of" if design.is_trend else "by"
    words = f"Difference in each signature's {quantity} {relation} {design.values.name}"
    if design.pairs is not None:
        words += f", within each {design.pairs.name}"
    if len(design.covariates.columns):
        words += f", adjusted for {' and '.join(design.covariates)}"
    words += f", in {len(design.values):,} of {samples:,} samples. "
    if contrasts > 1:
        words += f"The clearest of {contrasts} pairs of groups is shown, corrected for that choice. "
    return f"{words}Intervals are {100 - 100 * alpha:g}% and include counting noise. Significant means q ≤ {alpha:g}."

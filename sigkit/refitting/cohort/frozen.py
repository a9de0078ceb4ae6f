"""Learned priors as a table that a `Fit` carries, and back."""

from collections.abc import Sequence
from os import PathLike

import numpy as np
import pandas as pd

from sigkit.errors import InputError, listed
from sigkit.refitting.cohort.hints import ONE_GROUP
from sigkit.refitting.cohort.prior import Prior
from sigkit.results import Fit, load
from sigkit.solvers.spike_slab import BINS

_BIN_COLUMNS = [f"bin_{number}" for number in range(BINS)]


def prior_table(priors: dict[str, Prior], names: pd.Index) -> pd.DataFrame:
    """A row for each group and signature."""
    parts = []
    for group, prior in priors.items():
        values = {"prevalence": prior.prevalence, "dispersion": prior.dispersion, "misfit": prior.misfit}
        head = pd.DataFrame({"group": group, "signature": names.map(str), **values})
        parts.append(head.join(pd.DataFrame(prior.histograms, columns=_BIN_COLUMNS)))
    return pd.concat(parts, ignore_index=True)


def frozen_priors(source: Fit | str | PathLike, groups: Sequence[str], names: pd.Index) -> dict[str, Prior]:
    """The prior of each group, from an earlier fit or the folder that it was saved in."""
    fit = load(source) if isinstance(source, str | PathLike) else source
    if not isinstance(fit, Fit) or "prior" not in fit.diagnostics:
        raise InputError("prior= takes a fit made by method 'cohort', or the folder that one was saved in.")
    tables = {str(group): table.set_index("signature") for group, table in fit.diagnostics["prior"].groupby("group")}
    if len(tables) == 1 and (ONE_GROUP in tables or list(groups) == [ONE_GROUP]):
        tables = dict.fromkeys(groups, tables.popitem()[1])
    if unknown := [group for group in groups if group not in tables]:
        found = "" if unknown == [ONE_GROUP] else f", not {listed(unknown)}"
        raise InputError(
            f"The prior was learned for groups {listed(tables)}{found}. Assign samples to them with groups=."
        )
    return {group: _prior(tables[group], names.map(str)) for group in groups}


def _prior(table: pd.DataFrame, names: pd.Index) -> Prior:
    if len(differing := names.symmetric_difference(table.index)):
        raise InputError(
            f"The prior was learned with other signatures: only one side has {listed(differing)}. "
            "Pass the earlier fit's .signatures as well."
        )
    table = table.loc[names]
    histograms = np.ascontiguousarray(table[_BIN_COLUMNS])
    return Prior(table["prevalence"].to_numpy(), histograms, table["dispersion"].iloc[0], table["misfit"].iloc[0])

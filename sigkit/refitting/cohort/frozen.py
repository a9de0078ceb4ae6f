"""Learned priors as tables that a `Fit` carries, and back."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sigkit.errors import InputError, listed
from sigkit.refitting.cohort.hints import ONE_GROUP
from sigkit.solvers.model.levels import LEVELS
from sigkit.solvers.model.noise import Noise
from sigkit.solvers.model.prior import Prior

_LEVEL_COLUMNS = [f"level_{level}" for level in range(LEVELS)]


def prior_tables(priors: dict[str, Prior], alphabet: pd.Index, names: pd.Index) -> dict[str, pd.DataFrame]:
    """``prior`` is for reading, a row a group and signature. The others hold the whole of each prior."""
    first = next(iter(priors.values()))
    levels = np.array([prior.levels for prior in priors.values()], np.float32)
    weights = np.array([prior.weights for prior in priors.values()])
    noise = np.array([prior.noise for prior in priors.values()]).repeat(len(names), axis=0)
    labels = names.map(str).tolist()
    summary = {
        "group": np.repeat(list(priors), len(names)),
        "signature": labels * len(priors),
        "prevalence": np.einsum("gt,gtn->gn", weights, 1 - levels[..., 0]).ravel(),
        "dispersion": noise[:, 0],
        "misfit": noise[:, 1],
    }
    rows = pd.MultiIndex.from_product([list(priors), first.types, labels], names=["group", "type", "signature"])
    departures = {group: pd.DataFrame(prior.departures, columns=alphabet.map(str)) for group, prior in priors.items()}
    return {
        "prior": pd.DataFrame(summary),
        "prior_types": pd.DataFrame(weights.T, pd.Index(first.types, name="type"), list(priors)),
        "prior_levels": pd.DataFrame(levels.reshape(-1, LEVELS), rows, _LEVEL_COLUMNS),
        "prior_departures": pd.concat(departures, names=["group", "departure"]),
    }


def frozen_priors(
    tables: dict[str, pd.DataFrame], groups: Sequence[str], alphabet: pd.Index, names: pd.Index
) -> dict[str, Prior]:
    """The prior of each group, from the tables of an earlier fit."""
    types = tables["prior_types"]
    names = names.map(str)
    if len(differing := names.symmetric_difference(pd.Index(tables["prior"]["signature"].unique()))):
        raise InputError(
            f"The prior was learned with other signatures: only one side has {listed(differing)}. "
            "Pass the earlier fit's .signatures as well."
        )
    departures = tables["prior_departures"]
    if not alphabet.map(str).isin(departures.columns).all():
        raise InputError("The prior was learned on other channels. Give a fit of the same kind of catalogue.")

    def restored(group: str) -> Prior:
        levels = tables["prior_levels"].xs(group).loc[pd.MultiIndex.from_product([types.index, names])]
        noise = tables["prior"].set_index("group").loc[[group], list(Noise._fields)].iloc[0]
        return Prior(
            tuple(types.index),
            levels.to_numpy().reshape(len(types), len(names), LEVELS),
            types[group].to_numpy(copy=True),
            departures.loc[departures.index.get_level_values("group") == group, alphabet.map(str)].to_numpy(copy=True),
            Noise(*noise.tolist()),
        )

    if len(types.columns) == 1 and (ONE_GROUP in types or list(groups) == [ONE_GROUP]):
        return dict.fromkeys(groups, restored(types.columns[0]))
    if unknown := [group for group in groups if group not in types]:
        found = "" if unknown == [ONE_GROUP] else f", not {listed(unknown)}"
        raise InputError(
            f"The prior was learned for groups {listed(types)}{found}. Assign samples to them with groups=."
        )
    return {group: restored(group) for group in groups}

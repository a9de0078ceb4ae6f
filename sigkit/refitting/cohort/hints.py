"""The prior before any sample is seen: PCAWG's types of tumour, and what the user knows of groups and tissues."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sigkit import channels
from sigkit.errors import InputError, as_list, choose, listed
from sigkit.problem import Problem
from sigkit.reference.formalin import FORMALIN
from sigkit.reference.tumour_types import LEARNED_KINDS, TumourTypes, tissue_name, tissues, tumour_types
from sigkit.solvers.model import constants
from sigkit.solvers.model.levels import VAGUE, smoothed, spike_and_slab
from sigkit.solvers.model.prior import Prior
from sigkit.tables import checked_groups

ONE_GROUP = "all"
UNKNOWN = "unknown"
_TYPICAL_SIGNATURES = 4  # the median in a PCAWG genome
_SPLIT_SINCE_VERSION_2 = {"SBS7": "SBS7a", "SBS10": "SBS10a", "SBS17": "SBS17b"}


def sample_groups(groups: Any, problem: Problem) -> np.ndarray:
    """A label, as text, for each sample of the problem."""
    if groups is None:
        return np.full(len(problem.samples), ONE_GROUP, object)
    if not isinstance(groups, Mapping | pd.Series | pd.DataFrame) and problem.kept is not None:
        groups = checked_groups(groups, pd.RangeIndex(len(problem.kept))).to_numpy()[problem.kept]
    labels = checked_groups(groups, problem.samples).to_numpy()
    if (missing := pd.isna(labels)).any():
        raise InputError(f"groups= has no group for sample {listed(problem.samples[missing])}. Give each sample one.")
    return np.array([str(label) for label in labels], object)


def group_tissues(tissue: str | Mapping[Any, str] | None, groups: Sequence[str]) -> dict[str, str | None]:
    """The tissue of each group, from one for all or a mapping that may leave groups out."""
    if isinstance(tissue, Mapping | pd.Series):
        named = {str(group): name for group, name in tissue.items()}
        if not named.keys() & set(groups):
            raise InputError(f"tissue= maps groups to tissues, but names none of the groups {listed(groups)}.")
    else:
        named = {} if tissue is None else dict.fromkeys(groups, tissue)
    return {group: tissue_name(named[group]) if group in named else None for group in groups}


def starting_prior(
    alphabet: pd.Index, names: pd.Index, tissue: str | None = None, expected: Sequence[str] | None = None
) -> Prior:
    """The prior for these signatures over these channels. Those that PCAWG does not name start level."""
    names = names.map(str)
    kind = channels.kind_of(alphabet)
    unknown = spike_and_slab(np.full(len(names), min(_TYPICAL_SIGNATURES / len(names), 0.5)))
    prior = Prior((UNKNOWN,), unknown[None], np.ones(1), np.empty((0, len(alphabet))))
    if kind in LEARNED_KINDS:
        known = tumour_types(kind)
        as_version_3 = [name.replace("Signature_", "SBS") for name in names]
        rows = pd.Index(known.signatures).get_indexer([_SPLIT_SINCE_VERSION_2.get(name, name) for name in as_version_3])
        if (rows >= 0).any():
            levels = np.where((rows >= 0)[:, None], _with_exceptions(known.levels[:, rows]), unknown)
            departures = known.departures[:, channels.labels(kind).get_indexer(alphabet)]
            prior = Prior((*known.types, UNKNOWN), np.vstack([levels, [unknown]]), _weights(known, tissue), departures)
    prior.levels[:, names.isin(FORMALIN)] = spike_and_slab(0.5)  # they are offered only for samples said to be FFPE
    if tissue is not None or expected is not None:
        _apply_hints(prior.levels, names, tissue, expected)
    prior.levels[..., 0] += constants.UNKNOWN_TYPE / 10  # nothing is certain to be present
    prior.levels[:] /= prior.levels.sum(axis=2, keepdims=True)
    return prior


def _with_exceptions(levels: np.ndarray) -> np.ndarray:
    """Let a signature turn up in any type: as often as it does elsewhere, and now and then though never seen."""
    levels = smoothed(levels, constants.SMOOTHING)
    pooled = levels.mean(axis=0)
    elsewhere = (pooled + spike_and_slab(1 - pooled[:, 0])) / 2
    unseen = min(constants.UNSEEN / levels.shape[1] ** 2, 0.5)  # a short list is itself a hint
    return (1 - unseen) * (levels + constants.EXCEPTIONS * (elsewhere - levels)) + unseen * VAGUE


def _weights(known: TumourTypes, tissue: str | None) -> np.ndarray:
    """The chance of each type, and last of none. PCAWG's numbers reflect its donors as much as the clinic's."""
    weights = np.sqrt(known.tumours.sum(axis=1))
    weights /= weights.sum()
    if tissue in known.tissues:
        in_tissue = known.tumours[:, known.tissues == tissue][:, 0]
        weights = constants.EXCEPTIONS * weights + (1 - constants.EXCEPTIONS) * in_tissue / in_tissue.sum()
    return np.append(weights * (1 - constants.UNKNOWN_TYPE), constants.UNKNOWN_TYPE)


def _apply_hints(levels: np.ndarray, names: pd.Index, tissue: str | None, expected: Sequence[str] | None) -> None:
    """A tissue only lowers what it lacks. A signature that the user expects also gains an even chance."""
    allowed = names.isin([] if tissue is None else tissues()[tissue])
    if tissue is not None and not allowed.any():
        raise InputError("tissue= needs signatures with COSMIC version 3 names. List your own with expected=.")
    favoured = names.isin([choose("expected signature", name, list(names)) for name in as_list(expected)])
    levels[:, favoured] = (levels[:, favoured] + VAGUE) / 2
    levels[:, ~(allowed | favoured | names.isin(FORMALIN)), 1:] *= constants.EXCEPTIONS

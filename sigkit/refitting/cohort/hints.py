"""What the user knows beforehand: the samples' groups, their tissue, and signatures to expect."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sigkit.errors import InputError, choose, listed
from sigkit.problem import Problem
from sigkit.reference.annotation import aetiology, tissue_table, tissues
from sigkit.tables import checked_groups

ONE_GROUP = "all"
_CLOCKS = ("SBS1", "SBS5", "Signature_1", "Signature_5")
_CLOCK_PREVALENCE = 0.8
_PREVALENCE_IN_TISSUE = 0.3  # Of a signature, in a tissue where it occurs at all.
_TYPICAL_SIGNATURES = 4  # In one tumour.
_UNEXPECTED = 0.1  # A hint scales the odds of the signatures that it leaves out by this.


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
    return {group: choose("tissue", named[group], tissues()) if group in named else None for group in groups}


def base_prevalence(names: pd.Index, tissue: str | None, expected: Sequence[str] | None) -> np.ndarray:
    """The probability that each signature is present, before any sample is seen.

    A COSMIC signature starts in proportion to the number of tissues it is known in; others start level. A short
    list of signatures is itself a hint, so probabilities are raised until a typical tumour's number is expected.
    """
    names = names.map(str)
    known = tissue_table().reindex(names, fill_value=False)
    level = min(_TYPICAL_SIGNATURES / len(names), 0.5)
    spread = _PREVALENCE_IN_TISSUE * (known.sum(axis=1).to_numpy() + 0.5) / (known.shape[1] + 0.5)
    clocks = names.isin(_CLOCKS)
    in_table = names.isin(aetiology().index) & ~names.str.startswith("Signature_")
    prevalence = np.where(clocks, _CLOCK_PREVALENCE, np.where(in_table, spread, level))
    shortfall = max(level * len(names) - prevalence.sum(), 0)
    prevalence += shortfall * (1 - prevalence) / (1 - prevalence).sum()

    if tissue is None and expected is None:
        return prevalence
    hinted = np.zeros(len(names), bool)
    if tissue is not None:
        hinted |= known[tissue].to_numpy()
        if not hinted.any():
            raise InputError("tissue= needs signatures with COSMIC version 3 names. List your own with expected=.")
    if expected is not None:
        wanted = [expected] if isinstance(expected, str) else expected
        hinted |= names.isin([choose("expected signature", name, list(names)) for name in wanted])
    return np.where(hinted, np.maximum(prevalence, _PREVALENCE_IN_TISSUE), prevalence * _UNEXPECTED)

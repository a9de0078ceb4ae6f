"""Known and new signatures in one fit: a refit, a search of what it leaves, and a refit with what that finds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sigkit.errors import number_between
from sigkit.extraction.api import new_names
from sigkit.extraction.negbin import searched, spectra_of
from sigkit.problem import Problem, Solution
from sigkit.refitting.cohort import refit
from sigkit.refitting.cohort.hints import ONE_GROUP
from sigkit.refitting.cohort.method import PASSES, learned_priors
from sigkit.solvers.model import constants
from sigkit.solvers.model.factorisation import Factorisation
from sigkit.solvers.model.levels import exponential, spike_and_slab
from sigkit.solvers.model.state import ABSENT, SUPPORT
from sigkit.solvers.similarity import closest_mix, cosine_matrix

_HANDFUL = 10  # mutations
_ALWAYS_SEARCHED = 500  # of the largest samples, however few mutations they have


def extract(
    problem: Problem,
    *,
    tissue: str | None = None,
    expected: Sequence[str] | None = None,
    level: float = 0.9,
    draws: int = 0,
    distinct: float = 0.9,
) -> Solution:
    """Fit the reference, and whatever it lacks; docs/model.md has the equations.

    Parameters
    ----------
    problem : Problem
    tissue, expected, level, draws
        As for the default refit.
    distinct : float
        A signature whose cosine to a mix of the known ones in use reaches this is a variant of them, and not new.

    Returns
    -------
    Solution
    """
    hints: dict[str, Any] = {"tissue": tissue, "expected": expected}
    solution = refit(problem, level=level, draws=draws, **hints)
    candidates = _candidates(problem, solution, number_between("distinct", distinct, 0, 1))
    margins = _margins(_with(problem, candidates), len(candidates), hints)
    problem, known = _with(problem, candidates[margins > 0]), problem.reference.shape[1]
    if (margins > 0).any():
        solution = refit(problem, level=level, draws=draws, **hints)
    order = known + np.argsort(-solution.exposures[known:].sum(axis=1), kind="stable")
    if (order[1:] < order[:-1]).any():  # the names, which the stand-ins use, go by size
        problem = replace(problem, signatures=problem.reference[:, np.append(np.arange(known), order)])
        solution = refit(problem, level=level, draws=draws, **hints)
    solution.per_signature["new"] = np.arange(solution.signatures.shape[1]) >= known
    solution.notes = {key: value for key, value in solution.notes.items() if not key.startswith("prior")}
    return solution


def _with(problem: Problem, new: np.ndarray) -> Problem:
    """The problem whose reference has these rows too."""
    taken = list(pd.Index(problem.names).map(str))
    names = pd.Index(taken + new_names(len(new), taken))
    return replace(problem, signatures=np.hstack([problem.reference, new.T]), names=names)


def _candidates(problem: Problem, known: Solution, distinct: float) -> np.ndarray:
    """The signatures that a search adds to those that the refit uses."""
    shares = known.exposures / problem.counts.sum(axis=0)
    in_use = (known.per_exposure["presence"] * shares).max(axis=1) > 0.01
    in_use[shares.sum(axis=1).argmax()] = True
    tolerance = max(known.notes["prior"]["misfit"].iloc[0] / constants.TOLERATED_MISFIT, 1)
    prevalence = np.clip(known.per_exposure["presence"][in_use].mean(axis=1), 0.05, 0.95)
    mean_shares = shares[in_use].mean(axis=1) / prevalence
    priors = spike_and_slab(prevalence, exponential(np.maximum(mean_shares, 0.05)))
    used = problem.reference.T[in_use]
    rows = _worth_searching(problem.counts.sum(axis=0))
    spectra = spectra_of(problem).take(rows)
    start = Factorisation(spectra, used, len(used), tolerance, has_background=True, held_priors=priors)
    model = searched(problem, [start])[0]
    shares = shares[:, rows]
    centred = [each - each.mean(axis=0) for each in (model.shares[:, model.fixed :], shares[in_use].T)]
    # A companion's share rises and falls with the new signature's, and it is not a mere stand-in for it.
    is_kept = model.shares[:, : model.fixed].mean(axis=0) > shares[in_use].mean(axis=1) / 10
    companions = (cosine_matrix(*centred) > 0.5) & is_kept
    new = [
        _without_imprints(each, used[row])
        for each, row in zip(model.signatures[model.fixed :], companions, strict=True)
    ]
    return np.array([each for each in new if closest_mix(used.T, each)[0] < distinct]).reshape(-1, used.shape[1])


def _worth_searching(totals: np.ndarray) -> np.ndarray:
    """The samples to search. Those with a handful of mutations show no pattern, yet take longest, as any may fit."""
    is_worth = totals >= _HANDFUL
    is_worth[np.argsort(-totals, kind="stable")[:_ALWAYS_SEARCHED]] = True
    return np.flatnonzero(is_worth)


def _without_imprints(signature: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Take out each companion whose whole shape is in this signature, as SBS2's is in what is found for SBS13."""
    for companion in known[np.argsort(-known.max(axis=1))]:
        ratios = signature / (companion + 1e-12)
        low, high = np.quantile(ratios, [0.3, 0.6], weights=companion, method="inverted_cdf")
        rest = np.maximum(signature - low * companion, 1e-9)
        rest /= rest.sum()
        if high <= constants.IMPRINT * low and rest @ rest > signature @ signature:  # and leaves it sharper
            signature = rest
    return signature


def _margins(problem: Problem, new: int, hints: dict[str, Any]) -> np.ndarray:
    """Nats by which each of the last `new` signatures repays its cost, once the reference's usual error is allowed for.

    Carriers that share a misfit repeat each other's evidence, so a pattern that is slight in each counts for little.
    """
    if not new:
        return np.zeros(0)
    prior = learned_priors(problem, np.full(len(problem.samples), ONE_GROUP), **hints)[ONE_GROUP]
    posterior = prior.infer(spectra_of(problem), problem.reference.T, PASSES)
    states = posterior.states[:, -new:]
    carriers = (1 - states[..., ABSENT]).sum(axis=0)
    evidence = np.maximum(states[..., SUPPORT], 0).sum(axis=0)
    design_effect = 1 + np.maximum(carriers - 1, 0) * posterior.residuals().correlation(prior.noise)
    return evidence / design_effect - len(problem.channels) / 2  # fitting noise gains half a nat a channel

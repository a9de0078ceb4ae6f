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

_IN_USE = 0.01  # the share that a known signature must reach in some sample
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
    known = problem.reference.shape[1]
    problem = _with(problem, candidates[margins > 0])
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
    totals = problem.counts.sum(axis=0)
    shares = known.exposures / totals
    presence = known.per_exposure["presence"]
    in_use = (presence * shares).max(axis=1) > _IN_USE
    in_use[shares.sum(axis=1).argmax()] = True
    used = problem.reference.T[in_use]
    priors = _held_priors(shares[in_use], presence[in_use])
    tolerance = max(known.notes["prior"]["misfit"].iloc[0] / constants.TOLERATED_MISFIT, 1)

    rows = _worth_searching(totals)
    spectra = spectra_of(problem).take(rows)
    start = Factorisation(spectra, used, len(used), tolerance, has_background=True, held_priors=priors)
    model = searched(problem, [start])[0]

    found = model.signatures[model.fixed :]
    companions = _companions(model, shares[np.ix_(in_use, rows)].T)
    cleaned = [_without_imprints(each, used[its]) for each, its in zip(found, companions, strict=True)]
    new = [each for each in cleaned if closest_mix(used.T, each)[0] < distinct]
    return np.reshape(new, (len(new), used.shape[1]))


def _held_priors(shares: np.ndarray, presence: np.ndarray) -> np.ndarray:
    """Each known signature's prior, from its shares and presence in the refit (signatures x samples)."""
    prevalence = np.clip(presence.mean(axis=1), 0.05, 0.95)  # so that none is certain, nor impossible
    share_in_carriers = np.maximum(shares.mean(axis=1) / prevalence, 0.05)
    return spike_and_slab(prevalence, exponential(share_in_carriers))


def _companions(model: Factorisation, refitted: np.ndarray) -> np.ndarray:
    """Free x known signatures: whether their shares rise and fall together, the known one not as a mere stand-in."""
    free = model.shares[:, model.fixed :]
    correlations = cosine_matrix(free - free.mean(axis=0), refitted - refitted.mean(axis=0))
    is_still_used = model.shares[:, : model.fixed].mean(axis=0) > refitted.mean(axis=0) / 10
    return (correlations > 0.5) & is_still_used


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

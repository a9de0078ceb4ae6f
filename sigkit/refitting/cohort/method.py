"""The cohort refit from end to end: learn a prior for each group, then fit every sample under it."""

from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sigkit.errors import InputError, whole_number
from sigkit.limits import check_size
from sigkit.parallel import stream_tasks, worker_count
from sigkit.problem import Problem, Solution
from sigkit.reference.annotation import aetiology
from sigkit.refitting.cohort.chains import Chains, fingerprints
from sigkit.refitting.cohort.frozen import frozen_priors, prior_table
from sigkit.refitting.cohort.hints import base_prevalence, group_tissues, sample_groups
from sigkit.refitting.cohort.learning import learn_prior
from sigkit.refitting.cohort.posterior import infer
from sigkit.refitting.cohort.prior import Prior
from sigkit.results import Fit

_LEARNING_SAMPLES = 1000  # A larger group learns its prior from a random subset of this size.
_BATCH_SAMPLES = 64
_BATCH_CELLS = 1_500_000  # Keeps a batch's largest array near 12 MB.
_FREQUENT_STAND_IN = 0.2  # The share of a signature's carriers in which a stand-in must fit, to be named.


class _Samples(NamedTuple):
    """Rows of a catalogue, as a worker receives them."""

    counts: np.ndarray
    weights: np.ndarray | None
    seeds: np.ndarray

    def take(self, rows: np.ndarray) -> "_Samples":
        return _Samples(self.counts[rows], None if self.weights is None else self.weights[rows], self.seeds[rows])

    def chains(self, signatures: np.ndarray, prior: Prior) -> Chains:
        weights = np.ones_like(self.counts) if self.weights is None else self.weights
        return Chains(self.counts, weights, signatures, self.seeds, prior)


def refit(
    problem: Problem,
    *,
    groups: Any = None,
    tissue: str | Mapping[Any, str] | None = None,
    expected: Sequence[str] | None = None,
    prior: Fit | str | PathLike | None = None,
    level: float = 0.9,
    draws: int = 0,
    passes: int = 200,
) -> Solution:
    """Empirical-Bayes spike-and-slab refit with negative-binomial noise; docs/refit.md gives the model.

    Parameters
    ----------
    problem : Problem
    groups : Series, dict or list, optional
        Each sample's group, by name or in the catalogue's order. Every group learns its own prior.
    tissue : str or dict, optional
        A soft hint: one of `sigkit.tissues`, or one for each group.
    expected : list of str, optional
        A soft hint: signatures to favour. The others can still be called on strong evidence.
    prior : Fit or path, optional
        An earlier fit, or its saved folder. Its prior is used unchanged, so a sample's result does not depend
        on what it is run with.
    level : float
        The probability that an interval holds.
    draws : int
        The number of posterior draws to keep in ``Fit.draws``.
    passes : int
        The length of each sample's chain. More give steadier probabilities and interval ends.
    """
    draws = whole_number("draws", draws, least=0)
    passes = max(whole_number("passes", passes, least=20), draws)
    signatures, names = np.ascontiguousarray(problem.reference.T), pd.Index(problem.names)
    check_size("matrix cells", len(names) * max(draws * len(problem.samples), passes), "The array of draws")
    counts = np.ascontiguousarray(problem.counts.T)
    weights = None if problem.weights is None else problem.weights.T
    samples = _Samples(counts, weights, fingerprints(counts, problem.seed))
    labels = sample_groups(groups, problem)
    members = {str(group): rows for group, rows in pd.Series(labels).groupby(labels).indices.items()}
    batch = int(np.clip(_BATCH_CELLS // (len(names) * max(len(names), passes)), 1, _BATCH_SAMPLES))

    if prior is None:
        tissues = group_tissues(tissue, list(members))
        bases = {name: base_prevalence(names, name, expected) for name in set(tissues.values())}
        cohorts = [(samples.take(_learning_rows(rows, samples)), bases[tissues[g]]) for g, rows in members.items()]
        learn = partial(_learn, signatures, batch, worker_count(problem.workers))
        if len(cohorts) == 1:
            learned = {0: learn(cohorts[0])}
        else:
            learned = dict(stream_tasks(learn, cohorts, workers=problem.workers, label="Learning from each group"))
        priors = {group: learned[position] for position, group in enumerate(members)}
    elif tissue is None and expected is None:
        priors = frozen_priors(prior, list(members), names)
    else:
        raise InputError("A frozen prior= takes no hints. Give tissue= or expected= to the fit that learns it.")

    batches = [(part, priors[group]) for group, rows in members.items() for part in _split(rows, batch)]
    tasks = [(samples.take(rows), group_prior) for rows, group_prior in batches]
    work = partial(_infer, signatures, passes=passes, kept_draws=draws, level=level)
    found: dict[str, np.ndarray] = {}
    for position, result in stream_tasks(work, tasks, workers=problem.workers, label="Refitting"):
        for key, values in result.items():
            if key not in found:
                found[key] = np.empty((len(counts), *values.shape[1:]), values.dtype)
            found[key][batches[position][0]] = values

    solution = _solution(problem, names, found)
    solution.notes |= {"level": level, "prior": prior_table(priors, names)}
    if groups is not None:
        solution.per_sample["group"] = labels.astype(str)
    return solution


def _split(rows: np.ndarray, batch: int) -> list[np.ndarray]:
    return np.array_split(rows, -(-len(rows) // batch))


def _learning_rows(rows: np.ndarray, samples: _Samples) -> np.ndarray:
    """Chosen and ordered by fingerprint, so that the order of a catalogue's columns makes no difference."""
    return rows[np.argsort(samples.seeds[rows], kind="stable")[:_LEARNING_SAMPLES]]


def _learn(signatures: np.ndarray, batch: int, workers: int, cohort: tuple[_Samples, np.ndarray]) -> Prior:
    samples, base = cohort
    start = Prior.vague(base)
    batches = [samples.take(rows).chains(signatures, start) for rows in _split(np.arange(len(samples.seeds)), batch)]
    return learn_prior(batches, base, workers)


def _infer(signatures: np.ndarray, task: tuple[_Samples, Prior], **settings: Any) -> dict[str, np.ndarray]:
    samples, prior = task
    return infer(samples.chains(signatures, prior), prior, **settings)


def _solution(problem: Problem, names: pd.Index, found: dict[str, np.ndarray]) -> Solution:
    exposures = found["exposures"]
    known = aetiology().reindex(names)
    artefact = known["artefact"].eq(True).to_numpy()
    rows, columns = np.nonzero(found["stand_in"] >= 0)
    stand_ins = pd.DataFrame(
        {
            "sample": problem.samples[rows],
            "signature": names[columns],
            "stand_in": names[found["stand_in"][rows, columns]],
        }
    )
    return Solution(
        problem.reference,
        exposures.T,
        notes={"stand_ins": stand_ins},
        per_exposure={key: found[key].T for key in ("lower", "upper", "presence", "detection_limit")},
        per_signature={
            "cause": known["cause"].fillna("").to_numpy(),
            "artefact": artefact,
            "stand_ins": _frequent_stand_ins(found["stand_in"], (exposures > 0).sum(axis=0), names),
        },
        per_sample={key: found[key] for key in ("unexplained", "flagged", "dispersion")}
        | {"artefact_share": exposures[:, artefact].sum(axis=1) / problem.counts.sum(axis=0)},
        draws=found["draws"].transpose(1, 2, 0) if found["draws"].size else None,
    )


def _frequent_stand_ins(stand_ins: np.ndarray, carriers: np.ndarray, names: pd.Index) -> list[str]:
    """For each signature, the names of those that could often replace it, most frequent first."""
    named, labels = [], names.to_numpy()
    for column, carried in zip(stand_ins.T, carriers, strict=True):
        tally = np.bincount(column[column >= 0], minlength=len(names))
        order = np.argsort(-tally, kind="stable")
        named.append(", ".join(map(str, labels[order[tally[order] > _FREQUENT_STAND_IN * carried]])))
    return named

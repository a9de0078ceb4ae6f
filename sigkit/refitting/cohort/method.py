"""The cohort refit from end to end: learn a prior for each group, then fit every sample under it."""

import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sigkit.errors import InputError, whole_number
from sigkit.limits import check_size
from sigkit.parallel import stream_tasks
from sigkit.problem import Problem, Solution
from sigkit.reference.annotation import aetiology
from sigkit.reference.selection import territory_of
from sigkit.refitting.cohort.frozen import frozen_priors, prior_tables
from sigkit.refitting.cohort.hints import group_tissues, sample_groups, starting_prior
from sigkit.refitting.cohort.summaries import Summary
from sigkit.results import Fit, load
from sigkit.solvers.model import constants
from sigkit.solvers.model.noise import Spectra
from sigkit.solvers.model.prior import Prior
from sigkit.solvers.model.state import ABSENT

PASSES = 14
_LEARNING_SAMPLES = 1000  # A larger group learns its prior from a subset of this size.
_BATCH_CELLS = 20_000  # Of samples by signatures or channels, which keeps a batch's arrays in the cache.
_FREQUENT_STAND_IN = 0.2  # The share of a signature's carriers in which a stand-in must fit, to be named.


class Samples(NamedTuple):
    """Rows of a catalogue, as a worker receives them."""

    counts: np.ndarray
    weights: np.ndarray | None
    fingerprints: np.ndarray  # so that order and chance depend on a sample's counts, and not on its place

    @classmethod
    def of(cls, problem: Problem) -> "Samples":
        counts = np.ascontiguousarray(problem.counts.T)
        fingerprints = np.array([zlib.crc32(row.tobytes()) for row in counts])
        return cls(counts, None if problem.weights is None else problem.weights.T, fingerprints)

    @property
    def spectra(self) -> Spectra:
        return Spectra.of(self.counts, self.weights)

    def take(self, rows: np.ndarray) -> "Samples":
        return Samples(self.counts[rows], None if self.weights is None else self.weights[rows], self.fingerprints[rows])

    def to_learn_from(self) -> "Samples":
        return self.take(np.argsort(self.fingerprints, kind="stable")[:_LEARNING_SAMPLES])


def refit(
    problem: Problem,
    *,
    groups: Any = None,
    tissue: str | Mapping[Any, str] | None = None,
    expected: Sequence[str] | None = None,
    prior: Fit | str | PathLike | None = None,
    level: float = 0.9,
    draws: int = 0,
    passes: int = PASSES,
) -> Solution:
    """The default model with known signatures only; docs/model.md has its equations.

    Parameters
    ----------
    problem : Problem
    groups : Series, dict or list, optional
        Each sample's group, by name or in the catalogue's order. Every group learns its own prior.
    tissue : str or dict, optional
        A soft hint: one of `sigkit.tissues`, an everyday name or a TCGA code; or one for each group.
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
        The number of times that each sample's posterior is updated.
    """
    draws = whole_number("draws", draws, least=0)
    passes = whole_number("passes", passes, least=4)
    names = pd.Index(problem.names)
    check_size("matrix cells", len(names) * draws * len(problem.samples), "The array of draws")
    labels = sample_groups(groups, problem)
    if prior is None:
        priors = learned_priors(problem, labels, tissue, expected)
    elif tissue is None and expected is None:
        priors = frozen_priors(_tables_of(_earlier_fit(prior)), sorted(set(labels)), problem.channels, names)
    else:
        raise InputError("A frozen prior= takes no hints. Give tissue= or expected= to the fit that learns it.")
    solution = solved(problem, labels, priors, level=level, draws=draws, passes=passes)
    solution.notes |= prior_tables(priors, problem.channels, names)
    if groups is not None:
        solution.per_sample["group"] = labels.astype(str)
    return solution


def _members(labels: np.ndarray) -> dict[str, np.ndarray]:
    return {group: np.flatnonzero(labels == group) for group in sorted(set(labels))}


def learned_priors(
    problem: Problem, labels: np.ndarray, tissue: Any = None, expected: Sequence[str] | None = None
) -> dict[str, Prior]:
    """The prior of each group that `labels` names, after it has seen that group's samples."""
    samples = Samples.of(problem)
    members = _members(labels)
    tissues = group_tissues(tissue, list(members))
    start = partial(starting_prior, problem.channels, pd.Index(problem.names), expected=expected)
    tasks = [(samples.take(rows).to_learn_from(), start(tissues[group])) for group, rows in members.items()]
    learn = partial(_learn, problem.reference.T)
    if len(tasks) == 1:
        return dict.fromkeys(members, learn(tasks[0]))
    learned = dict(stream_tasks(learn, tasks, workers=problem.workers, label="Learning from each group"))
    return {group: learned[position] for position, group in enumerate(members)}


def _learn(signatures: np.ndarray, task: tuple[Samples, Prior]) -> Prior:
    samples, start = task
    learned = start.learn(samples.spectra, signatures)
    return replace(learned, levels=learned.levels.astype(np.float32))  # as it will be stored


def reference_territory(options: dict[str, Any], catalogue: pd.DataFrame) -> str | None:
    """Under a frozen prior, a bare matrix is of the earlier fit's territory, so that company makes no difference."""
    if options.get("prior") is None or "territory" in catalogue.attrs:
        return None
    return territory_of(_earlier_fit(options["prior"]).catalogue)


def _earlier_fit(source: Fit | str | PathLike) -> Fit:
    fit = load(source) if isinstance(source, str | PathLike) else source
    if not isinstance(fit, Fit) or "prior" not in fit.diagnostics:
        raise InputError("prior= takes a fit made by method 'cohort', or the folder that one was saved in.")
    return fit


def _tables_of(fit: Fit) -> dict[str, pd.DataFrame]:
    """The tables of a fit's prior. Version 0.1.0 stored another model's, so they are learned again from its counts."""
    if "prior_levels" in fit.diagnostics:
        return fit.diagnostics
    problem = Problem.of(
        fit.catalogue, 0, fit.signatures, None, None if fit.weights is None else fit.weights.to_numpy()
    )
    labels = sample_groups(fit.quality.get("group"), problem)
    priors = learned_priors(problem, labels, fit.parameters.get("tissue"), fit.parameters.get("expected"))
    return prior_tables(priors, problem.channels, fit.signatures.columns)


def solved(problem: Problem, labels: np.ndarray, priors: dict[str, Prior], **settings: Any) -> Solution:
    """Fit every sample under its group's prior; `settings` are `level`, `draws` and `passes`."""
    samples = Samples.of(problem)
    size = max(_BATCH_CELLS // max(problem.reference.shape), 1)
    batches = [
        (batch, priors[group])
        for group, rows in _members(labels).items()
        for batch in np.array_split(rows, math.ceil(len(rows) / size))
    ]
    tasks = [(samples.take(rows), prior) for rows, prior in batches]
    work = partial(_infer, problem.reference.T, seed=problem.seed, **settings)
    found: dict[str, np.ndarray] = {}
    for position, result in stream_tasks(work, tasks, workers=problem.workers, label="Refitting"):
        for key, values in result.items():
            if key not in found:
                found[key] = np.empty((len(labels), *values.shape[1:]), values.dtype)
            found[key][batches[position][0]] = values
    solution = _solution(problem, pd.Index(problem.names), found)
    solution.notes["level"] = settings["level"]
    return solution


def _infer(
    signatures: np.ndarray, task: tuple[Samples, Prior], *, seed: int, level: float, draws: int, passes: int
) -> dict[str, np.ndarray]:
    samples, prior = task
    posterior = prior.infer(samples.spectra, signatures, passes)
    summary = Summary(posterior, samples.counts, samples.weights, prior.noise.dispersion)
    lower, upper = summary.intervals(level)
    unexplained, beyond_chance = summary.unexplained()
    misfits = posterior.misfits[:, 0].astype(float)
    usual_misfit = prior.noise.misfit + prior.noise.dispersion / 4
    stands_out = (misfits > 4 * usual_misfit) & (unexplained > constants.POOR_FIT / 6)
    return {
        "exposures": summary.exposures,
        "lower": lower,
        "upper": upper,
        "presence": 1 - posterior.resolved_levels()[..., ABSENT].astype(float),
        "detection_limit": summary.detection_limits(),
        "stand_in": summary.stand_ins(),
        "unexplained": unexplained,
        "flagged": beyond_chance & ((unexplained > constants.POOR_FIT) | stands_out),
        "misfit": misfits,
        "dispersion": np.full(len(misfits), prior.noise.dispersion),
        "draws": summary.draws(draws, np.column_stack([samples.fingerprints, np.full(len(misfits), seed)])),
    }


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
        per_sample={key: found[key] for key in ("unexplained", "flagged", "misfit", "dispersion")}
        | {"artefact_share": exposures[:, artefact].sum(axis=1) / problem.counts.sum(axis=0)},
        draws=found["draws"].transpose(1, 2, 0) if found["draws"].size else None,
    )


def _frequent_stand_ins(stand_ins: np.ndarray, carriers: np.ndarray, names: pd.Index) -> list[str]:
    """For each signature, the names of those that could often replace it, most frequent first."""
    named = []
    labels = names.to_numpy()
    for column, carried in zip(stand_ins.T, carriers, strict=True):
        tally = np.bincount(column[column >= 0], minlength=len(names))
        order = np.argsort(-tally, kind="stable")
        named.append(", ".join(map(str, labels[order[tally[order] > _FREQUENT_STAND_IN * carried]])))
    return named

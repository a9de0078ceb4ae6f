"""pmsignature (Shiraishi et al. 2015): signatures as products of independent features."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from sigkit.errors import InputError, choose, number_between, whole_number
from sigkit.extraction.api import new_names
from sigkit.extraction.parts.features import background_of, feature_table, features_of
from sigkit.extraction.parts.ranks import candidates, past_peak, rank_notes, scan_ranks
from sigkit.extraction.parts.runs import repeated
from sigkit.problem import Problem, Solution
from sigkit.refitting.bootstrap import redrawn
from sigkit.solvers.features import Estimate, Mixture

_ROUGH = 1e-6  # log-likelihood a mutation: a gain that tells one start from another
_ROUGH_ITERATIONS = 300
_BOOTSTRAP_TOLERANCE = 1e-2


def extract(
    problem: Problem,
    *,
    model: str | None = None,
    background: str | None = None,
    restarts: int = 10,
    bootstrap: int = 0,
    tolerance: float = 1e-4,
    iterations: int = 10_000,
    max_rank: int = 10,
) -> Solution:
    """Maximum-likelihood signatures and memberships.

    For the independent model, ``diagnostics["features"]`` holds the fitted distribution of each feature.

    Parameters
    ----------
    model : {"independent", "full"}, optional
        Independent features, read from labels such as ``T:ACA[C>T]GTT``, or a free probability for each channel.
        By default the first for substitutions, and the second for other alphabets.
    background : {"genome", "exome"}, optional
        Add a fixed signature, counted in the rank, of mutations that fall evenly on that territory.
    restarts : int
    bootstrap : int
        Refits of the resampled cohort, which give ``signature_error``, ``error`` and the features' errors.
    tolerance : float
        Stop when the log-likelihood gains less.
    iterations : int
        The most EM steps.
    max_rank : int
        The most new signatures that the search by BIC tries.
    """
    restarts = whole_number("restarts", restarts)
    bootstrap = whole_number("bootstrap", bootstrap, least=0)
    tolerance = number_between("tolerance", tolerance, 0)
    iterations = whole_number("iterations", iterations)
    features = features_of(problem.channels)
    model = choose("model", model or ("full" if features is None else "independent"), ("independent", "full"))
    if features is None and (model == "independent" or background is not None):
        raise InputError("The independent model and the background need substitution channels, such as A[C>T]G.")
    if background is not None:
        problem = _with_background(problem, features, choose("background", background, ("genome", "exome")))
    codes, edges = _coded(features if model == "independent" else None, len(problem.channels))
    mixture = Mixture.of(problem.counts, codes, edges, problem.reference)

    start, notes = _search(problem, mixture, restarts, max_rank)
    found = mixture.maximise(start, tolerance, iterations)
    held = problem.reference.shape[1]
    values = mixture.edges[-1]
    totals = problem.counts.sum(axis=0)
    order = held + np.argsort(-totals @ found.parameters[values:, held:], kind="stable")
    parameters = np.ascontiguousarray(found.parameters[:, [*range(held), *order]])

    def results(parameters: np.ndarray) -> tuple[np.ndarray, ...]:
        spectra = np.column_stack([problem.reference, parameters[codes, held:].prod(axis=1)])
        return spectra / spectra.sum(axis=0), parameters[values:].T * totals, parameters[:values, held:]

    signatures, exposures, probabilities = estimates = results(parameters)
    names = [] if problem.names is None else list(problem.names)
    notes |= {"model": model, "log_likelihood": found.log_likelihood, "converged": found.converged}
    solution = Solution(signatures, exposures, notes, names=names + new_names(len(order), names))
    columns = {"probability": probabilities}
    if bootstrap:
        refits = repeated(partial(_refitted, mixture, parameters, iterations), bootstrap, problem, "Bootstrap")
        draws = [np.array(part) for part in zip(*map(results, refits), strict=True)]
        errors = [np.sqrt(np.square(part - centre).mean(axis=0)) for part, centre in zip(draws, estimates, strict=True)]
        solution.per_channel["signature_error"], solution.per_exposure["error"], columns["error"] = errors
        solution.draws = draws[1]
    if model == "independent":
        notes["features"] = feature_table(features, solution.names[held:], **columns)
    return solution


def _coded(features: pd.DataFrame | None, channels: int) -> tuple[np.ndarray, np.ndarray]:
    """A `Mixture`'s codes and edges. The full model has a single feature: the channel."""
    if features is None:
        return np.arange(channels)[:, None], np.array([0, channels])
    edges = np.cumsum([0, *(len(features[name].cat.categories) for name in features)])
    return np.column_stack([features[name].cat.codes for name in features]) + edges[:-1], edges


def _with_background(problem: Problem, features: pd.DataFrame, territory: str) -> Problem:
    names = pd.Index([*([] if problem.names is None else problem.names), "background"])
    if not names.is_unique or (problem.rank is not None and problem.rank < len(names)):
        raise InputError("The background counts in the rank, and no fixed signature may share its name.")
    chances = background_of(features, problem.provenance.get("build", "GRCh37"), territory == "exome")
    return replace(problem, signatures=np.column_stack([problem.reference, chances]), names=names)


def _search(problem: Problem, mixture: Mixture, restarts: int, max_rank: int) -> tuple[np.ndarray, dict]:
    """The best rough estimate at the rank asked for, or at the rank with the highest BIC."""
    held = problem.reference.shape[1]
    each = mixture.edges[-1] - len(mixture.edges) + 1

    def attempt(rank: int, _: object) -> tuple[np.ndarray, dict]:
        runs = repeated(partial(_rough, mixture, rank), restarts, problem, f"Rank {rank}")
        parameters, likelihood, _ = max(runs, key=lambda run: run.log_likelihood)
        free = (rank - held) * each + (rank - 1) * len(problem.samples)
        return parameters, {"bic": 2 * likelihood - free * np.log1p(mixture.counts.sum()), "log_likelihood": likelihood}

    found, evidence = scan_ranks(candidates(problem, 1, max_rank), attempt, lambda so_far: past_peak(so_far["bic"]))
    best = int(evidence["bic"].idxmax())
    rule = "the highest BIC" + (", which was still rising at the last rank tried" if best == max(found) else "")
    return found[best], {} if problem.rank else rank_notes(evidence, rule, best, evidence["bic"])


def _rough(mixture: Mixture, rank: int, rng: np.random.Generator) -> Estimate:
    return mixture.maximise(mixture.random_start(rank, rng), _ROUGH * mixture.counts.sum(), _ROUGH_ITERATIONS)


def _refitted(mixture: Mixture, estimate: np.ndarray, iterations: int, rng: np.random.Generator) -> np.ndarray:
    """Draw the pooled cohort's mutations again, and climb from the estimate."""
    resampled = replace(mixture, counts=redrawn(mixture.counts[:, None], rng).ravel())
    start = 0.999 * estimate + 0.001 * mixture.random_start(estimate.shape[1], rng)  # EM cannot leave a zero
    return resampled.maximise(start, _BOOTSTRAP_TOLERANCE, iterations).parameters

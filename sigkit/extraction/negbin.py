"""The default extraction: the default model with free signatures, and a search over their number.

docs/model.md has the equations; the numerical parts are in ``sigkit.solvers.model``.
"""

from functools import partial
from itertools import count

import numpy as np
import pandas as pd

from sigkit import progress
from sigkit.errors import number_between, whole_number
from sigkit.parallel import run_tasks
from sigkit.problem import Problem, Solution
from sigkit.solvers.model import consensus, uncertainty
from sigkit.solvers.model.factorisation import Factorisation
from sigkit.solvers.model.noise import Spectra
from sigkit.solvers.model.search import Search, neighbours
from sigkit.solvers.similarity import paired_cosines

MOST_NEW_SIGNATURES = 100
RANK_RULE = "Signatures are added while the evidence rises, and kept if they are distinct and most searches find them."
_FOLDS = 5  # one for each of the usual five searches
_REPLICATES = 12


def extract(
    problem: Problem, *, searches: int | None = None, distinct: float = 0.9, tolerance: float = 1.0
) -> Solution:
    """Extract signatures and choose their number.

    Parameters
    ----------
    problem : Problem
    searches : int, optional
        Independent searches to run. By default 5, or 3 above 200 samples, or 1 above 1,000.
    distinct : float
        Signatures whose cosine and correlation reach this are reported as one, unless the rank is given.
    tolerance : float
        Scales how much a signature may vary between tumours before a second one is needed.

    Returns
    -------
    Solution
    """
    if searches is None:
        searches = _usual_searches(len(problem.samples))
    distinct = number_between("distinct", distinct, 0, 1)
    tolerance = number_between("tolerance", tolerance, 0, 100)
    spectra = spectra_of(problem)
    fixed = problem.reference.T
    start = fixed if len(fixed) else spectra.observed.mean(axis=0, keepdims=True) + 1e-9
    start = start / start.sum(axis=1, keepdims=True)
    subsets = _subsets(problem, whole_number("searches", searches))
    models = [Factorisation(spectra.take(rows), start, len(fixed), tolerance, len(fixed) > 0) for rows in subsets]
    found = [_new_signatures(model, problem.rank, distinct) for model in searched(problem, models)]
    signatures = _agreed(fixed, found, problem.rank)
    return _described(problem, Factorisation.holding(spectra, signatures, tolerance), found)


def spectra_of(problem: Problem) -> Spectra:
    return Spectra.of(problem.counts.T, None if problem.weights is None else problem.weights.T)


def _usual_searches(samples: int) -> int:
    if samples <= 200:
        return _FOLDS
    return 3 if samples <= 1000 else 1


def _rng(problem: Problem, *stream: int) -> np.random.Generator:
    return np.random.default_rng([problem.seed, *stream])


def _subsets(problem: Problem, searches: int) -> list[np.ndarray]:
    """The samples of each search. Each leaves out a different part, so that a chance pattern does not recur."""
    samples = len(problem.samples)
    size = samples // max(searches, _FOLDS) if searches > 2 else 0
    order = _rng(problem, 3).permutation(samples)
    return [np.setdiff1d(order, order[number * size : (number + 1) * size]) for number in range(searches)]


def searched(problem: Problem, models: list[Factorisation]) -> list[Factorisation]:
    """Search from each model, all in step."""
    channels, samples = problem.counts.shape
    limit = problem.rank or min(channels, models[0].fixed + min(samples, MOST_NEW_SIGNATURES))
    searches = [Search(model, _rng(problem, 0, n), limit, problem.rank is not None) for n, model in enumerate(models)]
    for _ in progress.track(count(), "Trying signatures"):
        with progress.listen(progress.ignore):
            searches = run_tasks(_advanced, searches, workers=problem.workers)
        if all(search.finished for search in searches):
            break
    return [search.model for search in searches]


def _advanced(search: Search) -> Search:
    return search if search.finished else search.step()


def _new_signatures(model: Factorisation, rank: int | None, distinct: float) -> np.ndarray:
    if rank is not None:
        return model.signatures[model.fixed :]
    return consensus.merge_variants(model.signatures, model.shares.sum(axis=0), model.fixed, distinct)[model.fixed :]


def _agreed(fixed: np.ndarray, found: list[np.ndarray], rank: int | None) -> np.ndarray:
    """The fixed signatures, then the means of those that most searches found."""
    groups = consensus.recurring(found)
    if rank is None:
        majority = [group for group in groups if len(group) > len(found) / 2]
        groups = majority if majority or len(fixed) else groups[:1]  # a fit needs at least one signature
    else:
        groups = groups[: rank - len(fixed)]
    return np.vstack([fixed, *(group.mean(axis=0) for group in groups)])


def _described(problem: Problem, model: Factorisation, found: list[np.ndarray]) -> Solution:
    signatures = model.signatures
    held = problem.reference.shape[1]
    resample = partial(uncertainty.refitted_replicate, model, held)
    streams = [_rng(problem, 1, number) for number in range(_REPLICATES)]
    replicates = np.array(run_tasks(resample, streams, workers=problem.workers, label="Resampling"))
    stability, between = consensus.agreement(signatures, [np.vstack([signatures[:held], new]) for new in found])
    free = model.freed(held).settle(32)
    lower, upper = uncertainty.intervals(signatures, replicates, between, free.information, held)
    notes = {"level": uncertainty.LEVEL, "searches": len(found), "dispersion": model.measured_noise._asdict()}
    return Solution(
        signatures.T,
        uncertainty.called_exposures(model, problem.counts),
        notes | _rank_notes(problem, free, [held + len(new) for new in found]),
        per_exposure={"presence": model.presence.T.astype(float)},
        per_channel={"signature_lower": lower.T, "signature_upper": upper.T},
        per_signature={
            "stability": stability,
            "support": (model.presence >= uncertainty.LEVEL).sum(axis=0),
            "resampled_cosine": paired_cosines(signatures.T, replicates.transpose(0, 2, 1)).mean(axis=0),
        },
    )


def _rank_notes(problem: Problem, model: Factorisation, ranks: list[int]) -> dict:
    """The evidence for one signature fewer and one more, beside where the searches ended."""
    evidence = {model.rank: 0.0} | neighbours(model, _rng(problem, 2))
    table = pd.DataFrame({"evidence": evidence}).rename_axis("rank").sort_index()
    table["searches"] = [ranks.count(rank) for rank in table.index]
    notes = {"rank_evidence": table, "rank_rule": RANK_RULE if problem.rank is None else "The rank was given."}
    rivals = table["evidence"].drop(model.rank)
    if len(rivals):
        notes |= {"runner_up_rank": int(rivals.idxmax()), "runner_up_margin": -float(rivals.max())}
    return notes

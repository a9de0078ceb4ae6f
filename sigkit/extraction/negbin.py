"""The default extraction: sparse exposures, negative-binomial noise, and a search over rank.

docs/extraction.md describes the model; its numerical parts are in ``sigkit.solvers.negbin``.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from sigkit import progress
from sigkit.errors import number_between, whole_number
from sigkit.parallel import run_tasks
from sigkit.problem import Problem, Solution
from sigkit.solvers.negbin import consensus, uncertainty
from sigkit.solvers.negbin.model import Model
from sigkit.solvers.negbin.noise import Cells
from sigkit.solvers.negbin.search import neighbours, resize, search
from sigkit.solvers.similarity import cosine_matrix

FIRST_SEARCHES = 4  # if these agree, no more are run
MOST_NEW_SIGNATURES = 100
RANK_RULE = "Signatures are added while the evidence rises, and kept if they are distinct and most searches find them."


@dataclass
class _Job:
    """What every task of one extraction shares."""

    problem: Problem
    cells: Cells
    distinct: float
    abandoned: bool = False

    @property
    def fixed(self) -> np.ndarray:
        return self.problem.reference.T

    def rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.problem.seed, *stream])

    def check(self) -> None:
        """Stop a search that is still running on a thread after its caller was interrupted."""
        if self.abandoned:
            raise progress.Cancelled


def extract(
    problem: Problem, *, searches: int | None = None, distinct: float = 0.9, tolerance: float = 1.0
) -> Solution:
    """Extract signatures and choose their number.

    Parameters
    ----------
    problem : Problem
    searches : int, optional
        The most independent searches to run; only four are run if those agree. By default 15, falling to 5
        between 400 and 1,200 samples.
    distinct : float
        Signatures whose cosine and correlation reach this are reported as one, unless the rank is given.
    tolerance : float
        Scales how much a signature may vary between tumours before a second one is needed.

    Returns
    -------
    Solution
    """
    if searches is None:
        searches = min(max(6000 // len(problem.samples), 5), 15)
    searches = whole_number("searches", searches)
    cells = Cells.of(problem.counts, problem.weights, number_between("tolerance", tolerance, 0, 100))
    job = _Job(problem, cells, number_between("distinct", distinct, 0, 1))
    try:
        found = _searched(job, range(min(searches, FIRST_SEARCHES)), "Searching")
        if not consensus.unanimous(found):
            found += _searched(job, range(len(found), searches), "Confirming")
        return _described(job, _agreed(job, found), found)
    finally:
        job.abandoned = True


def _searched(job: _Job, numbers: range, label: str) -> list[np.ndarray]:
    return run_tasks(partial(_search, job), numbers, workers=job.problem.workers, label=label)


def _search(job: _Job, number: int) -> np.ndarray:
    """The new signatures (rows) of one search."""
    rng, held, rank = job.rng(0, number), len(job.fixed), job.problem.rank
    model = Model(job.cells, job.fixed if held else job.cells.mean_spectrum[None], held)
    if rank is not None:
        return resize(search(model, rng, rank, job.check), rng, rank, job.check).signatures[held:]
    channels, samples = job.problem.counts.shape
    model = search(model, rng, min(channels, held + min(samples, MOST_NEW_SIGNATURES)), job.check)
    return consensus.merge_variants(model.signatures, model.shares.sum(axis=0), held, job.distinct)[held:]


def _agreed(job: _Job, found: list[np.ndarray]) -> np.ndarray:
    """The fixed signatures, then those that most searches found."""
    held, groups = len(job.fixed), consensus.recurring(found)
    if job.problem.rank is None:
        groups = [group for group in groups if len(group) > len(found) / 2] or groups[: 0 if held else 1]
    else:
        groups = groups[: job.problem.rank - held]
    return np.vstack([job.fixed, *(group.mean(axis=0) for group in groups)])


def _tidied(job: _Job, agreed: np.ndarray) -> np.ndarray:
    held = len(job.fixed)
    signatures = consensus.purified(agreed, Model.holding(job.cells, agreed).shares, held)
    if job.problem.rank is not None:
        return signatures
    return consensus.merge_variants(signatures, np.ones(len(signatures)), held, job.distinct)


def _described(job: _Job, agreed: np.ndarray, found: list[np.ndarray]) -> Solution:
    signatures = _tidied(job, agreed)
    model, held = Model.holding(job.cells, signatures), len(job.fixed)
    exposures = uncertainty.called_exposures(model, job.problem.counts)
    replicates = np.array(
        run_tasks(partial(_resampled, job, model), range(12), workers=job.problem.workers, label="Resampling")
    )
    origin = cosine_matrix(signatures.T, agreed.T).argmax(axis=1)
    runs = [np.vstack([job.fixed, new]) for new in found]
    stability, between = (values[origin] for values in consensus.agreement(agreed, runs))
    between += (signatures - agreed[origin]) ** 2  # a companion's imprint may belong in the signature after all
    lower, upper = uncertainty.intervals(signatures, replicates, between, model.information, held)
    notes = {
        "level": uncertainty.LEVEL,
        "searches": len(found),
        "dispersion": dict(zip(("contribution", "cell", "dirichlet"), model.cells.components.tolist(), strict=True)),
    }
    return Solution(
        signatures.T,
        exposures,
        notes | _rank_notes(job, model, [held + len(new) for new in found]),
        per_exposure={"presence": model.presence.T.astype(float)},
        per_channel={"signature_lower": lower.T, "signature_upper": upper.T},
        per_signature={
            "stability": stability,
            "support": (model.presence >= uncertainty.LEVEL).sum(axis=0),
            "resampled_cosine": np.mean(
                [cosine_matrix(signatures.T, each.T).diagonal() for each in replicates], axis=0
            ),
        },
    )


def _resampled(job: _Job, model: Model, number: int) -> np.ndarray:
    return uncertainty.refitted_replicate(model, len(job.fixed), job.rng(1, number))


def _rank_notes(job: _Job, model: Model, ranks: list[int]) -> dict:
    """The evidence for one signature fewer and one more, beside where the searches ended."""
    evidence = {model.rank: 0.0} | neighbours(model.freed(len(job.fixed)).settle(100), job.rng(2))
    table = pd.DataFrame({"evidence": evidence}).rename_axis("rank").sort_index()
    table["searches"] = [ranks.count(rank) for rank in table.index]
    notes = {"rank_evidence": table, "rank_rule": RANK_RULE if job.problem.rank is None else "The rank was given."}
    rivals = table["evidence"].drop(model.rank)
    if len(rivals):
        notes |= {"runner_up_rank": int(rivals.idxmax()), "runner_up_margin": -float(rivals.max())}
    return notes

"""`evaluate`: run a study's cells, resuming from a store."""

import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from sigkit.errors import number_between
from sigkit.evaluation.study import rows
from sigkit.evaluation.study.cells import Cell, Outcome, lost_cell, run_cell
from sigkit.evaluation.study.contenders import Methods
from sigkit.evaluation.study.cost import Cost, affordable, cost
from sigkit.evaluation.study.design import PARTS, design
from sigkit.evaluation.study.result import Study
from sigkit.evaluation.study.store import Store, open_store
from sigkit.parallel import Workers, stream_tasks
from sigkit.storage import PathLike

ANNOUNCED_CELLS = 2000  # a study this large states its cost, as the paper preset always does


def evaluate(
    methods: Methods | None = None,
    profiles: Any = None,
    samples: int | Sequence[int] | None = None,
    mutations: float | Sequence[float] | None = None,
    cutoffs: float | Sequence[float] | None = None,
    replicates: int | Mapping[str, int] | None = None,
    seed: int = 0,
    *,
    store: PathLike | None = None,
    workers: Workers = None,
    cpu_minutes: float | None = None,
    **options: Any,
) -> Study:
    """Compare methods on simulated and real catalogues, as Omichessan et al. (2019) did.

    Each catalogue is extracted once, and scored at every cut-off; `Study.at` scores it at others. What is not given
    comes from the preset.

    Parameters
    ----------
    methods : names or functions, in a list or a dict by name
        Extraction methods, or ``"all"``. A function, or ``"module:function"``, is called as
        ``f(catalogue, rank, seed=seed)``, leaving out what it does not take. It returns a `Fit`, channels x
        signatures, or a pair of signatures and exposures.
    profiles : names, proportions or Profiles, in a list or a dict by name
    samples, mutations, cutoffs : one value or several
        G, r and h.
    replicates : int, or dict by method name
    seed : int
        A cell's result depends on the seed and on its own place alone: not on the workers or the rest of the grid.
    store : path, optional
        A folder that keeps cells as they finish. A rerun computes only those that are missing, changed or failed.
    workers : int, Dask client or scheduler address, optional
        By default, a process on each allotted core.
    cpu_minutes : float, optional
        A budget. Every method runs one replicate, and the rest of the time is shared out in whole replicates.
    preset : {"quick", "paper"}, optional
        A preset runs every part. Without one, only the parts that the arguments speak of are run.
    parts : list of str, optional
        Of ``recovery`` (extraction at the true rank), ``rank`` (at the method's own), ``refit`` (bias and MSE),
        ``reconstruction`` and ``timing`` (on real cohorts).
    refit_methods : as `methods`
        A function is called as ``f(catalogue, signatures, seed=seed)``, and returns a `Fit` or exposures.
    simulation : dict, optional
        Keyword options of `simulate`, such as ``{"noise": "zinb", "signatures": table}``.
    grid : {"full", "cross"}, optional
        ``cross`` varies each of `samples` and `mutations` only at the middle value of the other.
    cohorts : dict of catalogues or paths by name, optional
        Real cohorts. By default, the bundled example.
    cohort_rank : int, optional
        Signatures to extract from them. By default, as many as the profile of the same name has, or else 5.
    timing_samples : list of int, optional
        The numbers of samples to time, drawn from the cohort named ``lung`` or else the largest.

    Returns
    -------
    Study
        A cell that fails has ``failed`` set and its ``error`` recorded, and raises a warning.
    """
    axes = {"methods": methods, "profiles": profiles, "samples": samples, "mutations": mutations}
    plan = design(cutoffs=cutoffs, replicates=replicates, seed=seed, **axes, **options)
    budget = None if cpu_minutes is None else 60 * number_between("cpu_minutes", cpu_minutes, 0)
    cells = plan.cells
    blocks = dict[Cell, rows.Block]()
    with open_store(store) as kept:

        def score(chosen: list[Cell]) -> None:
            blocks.update((cell, rows.block(cell, out)) for cell, out in outcomes(chosen, kept, workers))

        if plan.parameters["preset"] == "paper" or len(cells) >= ANNOUNCED_CELLS:
            limit = "" if budget is None else f" This run is held to about {cpu_minutes:g} CPU minutes."
            print(f"{cost(cells, kept.keys())}{limit}", file=sys.stderr, flush=True)
        if budget is not None:
            score([cell for cell in cells if cell.replicate == 0])
            cells = affordable(cells, {cell: block.get("seconds", 0) for cell, block in blocks.items()}, budget)
        score([cell for cell in cells if cell not in blocks])
    runs = {part: rows.table(part, [blocks[cell] for cell in cells if cell.part == part]) for part in PARTS}
    warn_of_failures([block["error"] for block in blocks.values()])
    cosines = {part: runs[part] for part in rows.EXTRACTIONS}
    return Study(runs, plan.parameters | {"cpu_minutes": cpu_minutes}, cosines).at(plan.cutoffs)


def study_cost(*, store: PathLike | None = None, **arguments: Any) -> Cost:
    """Say what `evaluate` would run, and estimate its CPU time from the shipped study, without running it.

    Parameters
    ----------
    store : path, optional
        Cells that are already there cost nothing.
    **arguments
        The arguments of `evaluate` that shape the study.

    Returns
    -------
    Cost
        It prints as a sentence, and its ``table`` has a row for each part and method.
    """
    cells = design(**arguments).cells
    with open_store(store if store and Path(store).expanduser().exists() else None) as kept:
        return cost(cells, kept.keys())


def outcomes(cells: Sequence[Cell], store: Store, workers: Workers) -> Iterator[tuple[Cell, Outcome]]:
    """Yield every cell with its outcome. Missing ones run a replicate at a time, so a stopped study is balanced."""
    stored = store.keys()
    yield from ((cell, store.get(cell.key)) for cell in cells if cell.key in stored)
    missing = sorted((cell for cell in cells if cell.key not in stored), key=lambda cell: cell.replicate)
    finished = stream_tasks(run_cell, missing, workers=workers, label="Study", processes=True, lost=lost_cell)
    for position, outcome in finished:
        if not outcome.error:
            store.put(missing[position].key, outcome)
        yield missing[position], outcome


def warn_of_failures(errors: Sequence[str]) -> None:
    """Warn if any of the cells' errors is not empty."""
    if failed := [error for error in errors if error]:
        warnings.warn(f"{len(failed):,} of {len(errors):,} cells failed. One said: {failed[0]}", stacklevel=3)

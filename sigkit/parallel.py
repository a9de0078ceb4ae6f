"""One way to spread independent tasks over threads, processes or a Dask cluster."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from functools import cache, partial
from numbers import Number
from typing import Any, NoReturn, TypeVar

from threadpoolctl import ThreadpoolController

from sigkit import pools, progress
from sigkit.errors import whole_number

Task = TypeVar("Task")
Result = TypeVar("Result")
Workers = Any  # None for every allotted core, a number, a Dask client or a Dask scheduler's address

_inside_task: ContextVar[bool] = ContextVar("inside_task", default=False)
_blas_lock = threading.Lock()
_blas_holds: list[Any] = []  # the first holder's limit, then None for each later holder


def _is_digits(workers: Workers) -> bool:
    return isinstance(workers, str) and workers.isdecimal()


def _is_cluster(workers: Workers) -> bool:
    return not (workers is None or isinstance(workers, Number) or _is_digits(workers))


def worker_count(workers: Workers = None) -> int:
    """Local workers to use: as asked, else SIGKIT_WORKERS, else the cores allotted to this process."""
    if _inside_task.get():
        return 1
    what = "workers"
    if workers is None or _is_cluster(workers):
        what = "SIGKIT_WORKERS"
        workers = os.environ.get(what, "").strip() or _allotted_cores()
    return whole_number(what, int(workers) if _is_digits(workers) else workers)


@cache
def _allotted_cores() -> int:
    import joblib

    cores = joblib.cpu_count()  # knows affinity masks and container quotas
    return min(cores, int(os.environ.get("SLURM_CPUS_PER_TASK", cores)))


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (numba calls SciPy's BLAS, which must be loaded to be found)

    return ThreadpoolController()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Hold BLAS to one thread, so workers do not oversubscribe and sums do not depend on the core count."""
    with _blas_lock:  # the limit is the whole process's, so only the last thread to leave may lift it
        _blas_holds.append(None if _blas_holds else _thread_pools().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _blas_lock:
            if limit := _blas_holds.pop():
                limit.restore_original_limits()


def _run_one(function: Callable[[Task], Result], task: Task) -> Result:
    token = _inside_task.set(True)
    try:
        with progress.listen(progress.ignore), single_threaded_blas():
            return function(task)
    finally:
        _inside_task.reset(token)


def _give_up(task: object) -> NoReturn:
    raise RuntimeError("Workers died again and again on the same task. They may need more memory.")


def stream_tasks(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    *,
    workers: Workers = None,
    label: str = "Working",
    processes: bool = False,
    lost: Callable[[Task], Result] = _give_up,
) -> Iterator[tuple[int, Result]]:
    """Yield ``(position, function(task))`` as tasks finish, showing progress.

    Local workers are threads, which suit kernels that release the GIL, unless `processes` is set. For
    processes and Dask, `function` and the tasks must pickle. Tasks started inside a task run in turn.
    A task whose worker dies is tried again; if it keeps killing workers, its result is ``lost(task)``.
    """
    run = partial(_run_one, function)
    finished: pools.Finished
    if len(tasks) and _is_cluster(workers) and not _inside_task.get():
        finished = pools.on_dask(run, tasks, workers, lost)
    elif processes and worker_count(workers) > 1:
        finished = pools.on_processes(run, tasks, worker_count(workers), lost)
    elif (count := min(worker_count(workers), len(tasks))) > 1:
        finished = pools.on_threads(run, tasks, count)
    else:
        finished = ((position, run(task)) for position, task in enumerate(tasks))
    with single_threaded_blas(), closing(finished):
        yield from progress.track(finished, label, len(tasks))


def run_tasks(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    *,
    workers: Workers = None,
    label: str = "Working",
    processes: bool = False,
) -> list[Result]:
    """Return ``[function(task) for task in tasks]``, computed as by `stream_tasks`."""
    results = dict(stream_tasks(function, tasks, workers=workers, label=label, processes=processes))
    return [results[position] for position in range(len(tasks))]

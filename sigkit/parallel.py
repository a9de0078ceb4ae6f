"""One way to spread independent tasks over threads, processes or a Dask cluster."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from functools import cache, partial
from numbers import Number
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from sigkit import progress
from sigkit.errors import InputError, whole_number

Task = TypeVar("Task")
Result = TypeVar("Result")
Workers = Any  # None for every allotted core, a number, a Dask client or a Dask scheduler's address

_inside_task: ContextVar[bool] = ContextVar("inside_task", default=False)


def worker_count(workers: Workers = None) -> int:
    """Local workers to use: as asked, else SIGKIT_WORKERS, else the cores allotted to this process."""
    if _inside_task.get():
        return 1
    if isinstance(workers, Number):
        return whole_number("workers", workers)
    return int(os.environ.get("SIGKIT_WORKERS") or _allotted_cores())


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
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


def _run_one(function: Callable[[Task], Result], numbered: tuple[int, Task]) -> tuple[int, Result]:
    token = _inside_task.set(True)
    try:
        with progress.listen(progress.ignore):
            return numbered[0], function(numbered[1])
    finally:
        _inside_task.reset(token)


def _run_in_own_process(function: Callable[[Task], Result], numbered: tuple[int, Task]) -> tuple[int, Result]:
    with single_threaded_blas():
        return _run_one(function, numbered)


def _on_threads(run: Callable, numbered: list, count: int) -> Iterator:
    pool = ThreadPoolExecutor(count)
    try:
        for future in as_completed([pool.submit(run, task) for task in numbered]):
            yield future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _on_processes(run: Callable, numbered: list, count: int) -> Iterator:
    from joblib import Parallel, delayed

    yield from Parallel(count, return_as="generator_unordered", batch_size=1)(delayed(run)(task) for task in numbered)


def _on_dask(run: Callable, numbered: list, cluster: Workers) -> Iterator:
    try:
        import distributed
    except ImportError:
        raise InputError("A Dask scheduler needs sigkit's cluster extra: pip install '.[cluster]'.") from None
    with ExitStack() as stack:
        client = cluster
        if isinstance(cluster, str):
            client = stack.enter_context(distributed.Client(cluster, set_as_default=False))
        futures = client.map(run, numbered, pure=False, key="sigkit-" + os.urandom(8).hex())
        stack.callback(client.cancel, futures)
        for _, result in distributed.as_completed(futures, with_results=True, loop=client.loop):
            yield result


def stream_tasks(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    *,
    workers: Workers = None,
    label: str = "Working",
    processes: bool = False,
) -> Iterator[tuple[int, Result]]:
    """Yield ``(position, function(task))`` as tasks finish, showing progress.

    Local workers are threads, which suit kernels that release the GIL, unless `processes` is set. For
    processes and Dask, `function` and the tasks must pickle. Tasks started inside a task run in turn.
    """
    numbered = list(enumerate(tasks))
    here, elsewhere = partial(_run_one, function), partial(_run_in_own_process, function)
    if workers is not None and not isinstance(workers, Number) and not _inside_task.get():
        finished = _on_dask(elsewhere, numbered, workers)
    elif (count := min(worker_count(workers), len(numbered))) <= 1:
        finished = (here(task) for task in numbered)
    elif processes:
        finished = _on_processes(elsewhere, numbered, count)
    else:
        finished = _on_threads(here, numbered, count)
    with single_threaded_blas(), closing(finished):  # type: ignore[type-var]
        yield from progress.track(finished, label, len(numbered))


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

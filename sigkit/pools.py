"""Threads, processes and Dask behind one shape: run every task, and yield ``(position, result)`` as each ends."""

import os
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ThreadPoolExecutor, as_completed, wait
from contextlib import ExitStack
from itertools import islice
from typing import Any

from sigkit.errors import InputError

Finished = Generator[tuple[int, Any], None, None]

ATTEMPTS = 3  # a task is given up once this many processes have died under it
DASK_BACKLOG = 2000  # tasks that a scheduler holds at once


def on_threads(run: Callable, tasks: Sequence, count: int) -> Finished:
    """Run tasks on `count` threads."""
    pool = ThreadPoolExecutor(count)
    try:
        positions = {pool.submit(run, task): position for position, task in enumerate(tasks)}
        for future in as_completed(positions):
            yield positions.pop(future), future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def on_processes(run: Callable, tasks: Sequence, count: int, lost: Callable) -> Finished:
    """Run tasks on `count` new processes. Each has a pool to itself, so that a death costs one task one attempt."""
    from joblib.externals.loky import ProcessPoolExecutor

    waiting = deque(range(len(tasks)))
    deaths = Counter[int]()
    idle: list[Any] = []
    running: dict[Future, tuple[int, Any]] = {}

    def start(position: int) -> None:
        pool = idle.pop() if idle else ProcessPoolExecutor(1, initializer=_end_with, initargs=(os.getpid(),))
        try:
            running[pool.submit(run, tasks[position])] = position, pool
        except BrokenExecutor:  # it died between tasks
            waiting.appendleft(position)

    try:
        while waiting or running:
            while waiting and len(running) < count:
                start(waiting.popleft())
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                position, pool = running.pop(future)
                if not isinstance(future.exception(), BrokenExecutor):
                    idle.append(pool)
                    yield position, future.result()
                    continue
                deaths[position] += 1
                if deaths[position] < ATTEMPTS:
                    waiting.appendleft(position)
                else:
                    yield position, lost(tasks[position])
    finally:
        for pool in idle + [pool for _, pool in running.values()]:
            pool.shutdown(kill_workers=True)


def _end_with(parent: int) -> None:
    """End this worker when its parent ends, even by ``kill -9``."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def on_dask(run: Callable, tasks: Sequence, cluster: Any, lost: Callable) -> Finished:
    """Run tasks in order through a Dask client, cluster or scheduler address. Dask itself retries after a death."""
    try:
        import distributed
    except ImportError:
        raise InputError("A Dask scheduler needs sigkit's cluster extra: pip install '.[cluster]'.") from None
    with ExitStack() as stack:
        client = cluster
        if not isinstance(cluster, distributed.Client):
            try:
                client = stack.enter_context(distributed.Client(cluster, set_as_default=False))
            except (OSError, TypeError, ValueError) as error:
                raise InputError(
                    f"Cannot reach a Dask scheduler at {cluster!r} ({error}). "
                    "Give workers a number, a client or a running scheduler's tcp://host:port."
                ) from error
        # The function holds the data that the tasks share. As a task of its own it travels once to each worker.
        shared = client.submit(lambda: run, pure=False)
        waiting = iter(enumerate(tasks))
        positions: dict[Any, int] = {}
        finished = distributed.as_completed(loop=client.loop)
        stack.callback(lambda: client.cancel([shared, *positions]))

        def submit(count: int) -> None:
            for position, task in islice(waiting, count):
                future = client.submit(_applied, shared, _Opaque(task), pure=False, priority=-position)
                positions[future] = position
                finished.add(future)

        submit(DASK_BACKLOG)
        for future in finished:
            try:
                result = future.result()
            except distributed.KilledWorker:
                result = lost(tasks[positions[future]])
            submit(1)
            yield positions.pop(future), result


class _Opaque:
    """Hides a task from Dask, which reads some tuples as calls."""

    def __init__(self, task: Any) -> None:
        self.task = task


def _applied(run: Callable, wrapped: _Opaque) -> Any:
    return run(wrapped.task)

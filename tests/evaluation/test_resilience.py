"""Studies on real processes and a real Dask cluster, some of which are killed."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial

import pandas as pd
import psutil
import pytest

import sigkit
from sigkit.parallel import run_tasks

GRID = {"profiles": "lung", "samples": [8, 12], "mutations": 1000, "replicates": 4}

# The method is built from source, so that the test, a killed run and every worker hold the same one.
METHOD = """
import os, signal, time
from pathlib import Path

def method(catalogue, rank, folder):
    with (folder / "started").open("a") as log:
        print(os.getpid(), file=log)
    count = len((folder / "started").read_text().split())
    if count > 3 and (folder / "hang").exists():
        time.sleep(120)
    if (count == 3 and (folder / "die once").exists()) or (catalogue.shape[1] == 8 and (folder / "die").exists()):
        os.kill(os.getpid(), signal.SIGKILL)
    return catalogue[catalogue.sum().nlargest(rank).index]
"""
RUN = """
import functools, json, sys, sigkit
folder = Path(sys.argv[1])
sigkit.evaluate(functools.partial(method, folder=folder), store=folder, **json.loads(sys.argv[2]))
"""


def study(folder, **options):
    exec(METHOD, names := {"__name__": "__main__"})
    return sigkit.evaluate(partial(names["method"], folder=folder), store=folder, **GRID | options)


def started(folder):
    return [int(pid) for pid in (folder / "started").read_text().split()] if (folder / "started").exists() else []


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return study(tmp_path_factory.mktemp("unbroken"), workers=1).table.drop(columns="seconds")


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    """The address of a ``dask scheduler`` on loopback with two workers, which their nannies restart."""
    folder = tmp_path_factory.mktemp("dask")
    file = folder / "scheduler.json"
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", file]
    shared += ["--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        for command in (["scheduler", "--port", "0"], ["worker", "--nworkers", "2", "--nthreads", "1"]):
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *command, *shared], start_new_session=True, cwd=folder
            )
            stack.callback(process.wait)
            stack.callback(os.killpg, process.pid, signal.SIGKILL)
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        yield json.loads(file.read_text())["address"]


@pytest.fixture(params=["processes", "dask"])
def workers(request):
    return 2 if request.param == "processes" else request.getfixturevalue("scheduler")


def test_a_killed_worker_changes_nothing(tmp_path, workers, unbroken):
    (tmp_path / "die once").touch()
    pd.testing.assert_frame_equal(study(tmp_path, workers=workers).table.drop(columns="seconds"), unbroken)
    assert len(started(tmp_path)) > 8
    assert os.getpid() not in started(tmp_path)


def test_a_cell_that_kills_every_worker_fails_alone(tmp_path):
    (tmp_path / "die").touch()
    with pytest.warns(UserWarning, match="worker died"):
        summary = study(tmp_path, workers=2, replicates=1, cutoffs=0.8).summary
    assert summary["failed"].tolist() == [1, 0]


def test_a_killed_run_leaves_no_workers_and_resumes(tmp_path, unbroken):
    (tmp_path / "hang").touch()
    run = subprocess.Popen([sys.executable, "-c", METHOD + RUN, tmp_path, json.dumps(GRID | {"workers": 2})])
    try:
        wait_until(lambda: len(started(tmp_path)) >= 5)
        children = psutil.Process(run.pid).children(recursive=True)
    finally:
        run.kill()
        run.wait()
    assert set(started(tmp_path)) <= {child.pid for child in children}
    wait_until(lambda: all(has_ended(child) for child in children))
    (tmp_path / "hang").unlink()
    before = len(started(tmp_path))
    pd.testing.assert_frame_equal(study(tmp_path, workers=1).table.drop(columns="seconds"), unbroken)
    assert 5 <= len(started(tmp_path)) - before < 8


def test_extraction_restarts_give_one_result_on_a_dask_client(scheduler):
    from distributed import Client

    extract = partial(sigkit.extract, sigkit.example(), "nmf", 3)
    with Client(scheduler, set_as_default=False) as client:
        assert extract(workers=client).signatures.equals(extract(workers=1).signatures)
        assert run_tasks(len, [(abs, -1), ("a", "b", "c")], workers=client) == [2, 3]
        with pytest.raises(ValueError, match="invalid literal"):
            run_tasks(int, ["1", "x"], workers=client)

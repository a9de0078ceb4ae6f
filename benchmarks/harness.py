"""What the benchmark scripts share: arguments, timing, peers and public data."""

import argparse
import json
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd


class Timing(NamedTuple):
    wall: float
    cpu: float
    result: Any


def timed(function: Callable[[], Any], repeats: int = 1) -> Timing:
    """The fastest of `repeats` calls, in seconds."""
    timings = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        result = function()
        timings.append(Timing(time.perf_counter() - wall, time.process_time() - cpu, result))
    return min(timings, key=lambda timing: timing.wall)


def read_table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", index_col=0)


def run_peer(python: Path, code: str, *arguments: object) -> Any:
    """Run `code` in a peer's environment, and return the JSON on the last line that it prints."""
    done = subprocess.run([python, "-c", code, *map(str, arguments)], capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"The peer failed:\n{done.stderr[-2000:]}")
    return json.loads(done.stdout.splitlines()[-1])


def run_parts(description: str | None, *parts: Callable[[argparse.Namespace], None]) -> None:
    """Run the parts named on the command line, or all. Each gets `.data` and `.peer`."""
    named = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(named)}")
    parser.add_argument("--data", type=Path, default=Path("../shared"), help="the folder of public data")
    parser.add_argument("--peer", type=Path, help="the Python of an environment that holds the peers")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(named):
        parser.error(f"no part named {', '.join(unknown)}")
    for name in arguments.parts or named:
        print(f"## {name}", flush=True)
        named[name](arguments)

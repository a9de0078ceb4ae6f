"""The study's speed: the quick preset, the gain from a second worker, and the cost of a cell and of simulating.

python benchmarks/study.py [quick] [workers] [overhead] [simulate]
"""

import subprocess
import sys
import tempfile
import time

from harness import run_parts, timed

import sigkit
from sigkit import progress


def quick(arguments):
    """The whole command, report included, on two workers."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["evaluate", "--preset", "quick", "--workers", "2", "--out", f"{folder}/out"]
        start = [sys.executable, "-c", "from sigkit.launch.cli import main; main()"]
        wall = timed(lambda: subprocess.run([*start, *command], check=True, capture_output=True)).wall
    print(f"sigkit evaluate --preset quick: {wall:.0f} s")


def workers(arguments):
    """Cells a second with one worker and with two: over the whole call, and once the workers have started."""
    grid = {"methods": ["negbin", "nmf"], "samples": 30, "mutations": 1000, "replicates": 30}
    sigkit.evaluate(**grid | {"replicates": 1}, workers=1)
    whole, running = {}, {}
    for count in (1, 2):
        ends = []
        with progress.listen(lambda *_, ends=ends: ends.append(time.perf_counter())):
            run = timed(lambda count=count: sigkit.evaluate(**grid, workers=count))
        cells = run.result.coverage["cells"].sum()
        whole[count], running[count] = cells / run.wall, (cells - 10) / (ends[-1] - ends[10 - cells - 1])
        print(f"workers={count}: {run.wall:.1f} s; {running[count]:.2f} cells a second after the tenth", flush=True)
    print(f"ratio {whole[2] / whole[1]:.2f} for the whole call, {running[2] / running[1]:.2f} after the tenth cell")


def overhead(arguments):
    """What a cell costs besides its method: simulating, storing and scoring."""
    answer = sigkit.profile("lung").signatures
    with tempfile.TemporaryDirectory() as store:
        grid = {"preset": "paper", "parts": "recovery", "replicates": 10, "store": store, "workers": 1}
        for name in ("computed", "read from the store"):
            run = timed(lambda: sigkit.evaluate(lambda catalogue: answer, **grid))
            print(f"{name}: {1000 * run.cpu / run.result.coverage['cells'].sum():.1f} CPU ms a cell")


def simulate(arguments):
    for samples in (30, 2000, 20_000, 200_000):
        start = time.process_time()
        sigkit.simulate("breast", samples)
        print(f"{samples:,} samples: {time.process_time() - start:.3f} CPU s")


if __name__ == "__main__":
    run_parts(__doc__, quick, workers, overhead, simulate)

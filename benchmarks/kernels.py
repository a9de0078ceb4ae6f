"""Time `nmf` to the KL divergence at which scikit-learn and sonata-learn end.

    python benchmarks/kernels.py [breast] [liu] --peer PYTHON

The peer's environment holds scikit-learn and sonata-learn. For each of 5 seeds, each peer runs once from a random
start. Then `sigkit.extract` runs with 1, 2, 3 ... restarts, until one call ends at or below the lower of the two
divergences, and that whole call's time counts. Nobody's compilation is timed.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import read_table, run_parts, run_peer, timed
from scipy.special import kl_div

import sigkit

SEEDS = 5
MOST_RESTARTS = 20
PEERS = """
import json, sys, time, warnings
import anndata, numpy as np, sonata
from scipy.special import kl_div
from sklearn.decomposition import NMF
warnings.simplefilter("ignore")
counts, rank, seeds = np.load(sys.argv[1]).T.copy(), int(sys.argv[2]), int(sys.argv[3])

def scikit_learn(seed, most=200_000):
    model = NMF(rank, init="random", solver="mu", beta_loss="kullback-leibler", tol=1e-8, max_iter=most,
                random_state=seed)
    return model.fit_transform(counts) @ model.components_

def sonata_learn(seed, most=10_000):
    model = sonata.models.NMF(rank, init_method="random", max_iterations=most)
    model.fit(anndata.AnnData(counts.copy()), init_kwargs={"seed": seed})
    return model.exposures.to_numpy() @ model.signatures.to_numpy()

rows = []
for peer in (scikit_learn, sonata_learn):
    peer(0, 10)
    for seed in range(seeds):
        wall, cpu = time.perf_counter(), time.process_time()
        fitted = peer(seed)
        times = {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}
        rows.append({"tool": peer.__name__, "seed": seed, **times, "kl": kl_div(counts, fitted).sum()})
print(json.dumps(rows))
"""


def time_to_reach(catalogue: pd.DataFrame, rank: int, seed: int, target: float) -> dict:
    row = {"tool": "sigkit", "seed": seed}
    for restarts in range(1, MOST_RESTARTS + 1):
        call = partial(sigkit.extract, catalogue, "nmf", rank, seed, restarts=restarts)
        wall, cpu, fit = timed(call)
        if (divergence := kl_div(fit.catalogue, fit.reconstruction).to_numpy().sum()) <= target:
            return row | {"wall": wall, "cpu": cpu, "kl": divergence, "restarts": restarts}
    return row | {"wall": np.inf, "cpu": np.inf, "kl": divergence}


def race(catalogue: pd.DataFrame, rank: int, peer: Path | None) -> None:
    if peer is None:
        raise SystemExit("Give --peer, the Python of an environment with scikit-learn and sonata-learn.")
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder) / "counts.npy", catalogue.to_numpy(float))
        theirs = pd.DataFrame(run_peer(peer, PEERS, path, rank, SEEDS))
    sigkit.extract(catalogue, "nmf", 2, restarts=2)
    targets = theirs.groupby("seed")["kl"].min()
    ours = [time_to_reach(catalogue, rank, seed, target) for seed, target in targets.items()]
    table = pd.concat([theirs, pd.DataFrame(ours)])
    print(table.to_string(index=False, na_rep=""))
    medians = table.groupby("tool")[["wall", "cpu"]].median()
    speed = medians.loc[theirs["tool"].unique()].min() / medians
    print(medians.join(speed.round(1).add_suffix(", times the faster peer")).to_string())


def breast(arguments: argparse.Namespace) -> None:
    race(sigkit.example(), 5, arguments.peer)


def liu(arguments: argparse.Namespace) -> None:
    race(read_table(arguments.data / "benchmarks/extract/liu2023/SBS_set1_realistic/catalog.tsv"), 23, arguments.peer)


if __name__ == "__main__":
    run_parts(__doc__, breast, liu)

"""Time every extraction method, and set the NMF family beside the originals that install.

    python benchmarks/methods.py timing                     (METHODS=wtsi,pca in the environment picks some)
    python benchmarks/methods.py r_packages                 (needs Rscript with NMF and MutationalPatterns)
    python benchmarks/methods.py sigprofiler --peer PYTHON  (an environment with SigProfilerExtractor)
    python benchmarks/methods.py analyzer --peer PYTHON     (an environment with signatureanalyzer)

Times are CPU seconds with one worker, and leave out imports and compilation. Set OMP_NUM_THREADS=1.
"""

import argparse
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import read_table, run_parts, run_peer, timed
from scipy.optimize import linear_sum_assignment
from scipy.special import kl_div

import sigkit
from sigkit.extraction.api import METHODS
from sigkit.extraction.maftools import cophenetic_correlation, leading_signatures
from sigkit.extraction.parts.consensus import HUNGARIAN, consensus
from sigkit.extraction.parts.hypermutators import burden_cap
from sigkit.extraction.parts.runs import Engine
from sigkit.refitting.bootstrap import redrawn
from sigkit.solvers.nmf.factorisation import Factors
from sigkit.solvers.similarity import cosine_matrix

extract = partial(sigkit.extract, workers=1)
RESTARTS, REPLICATES, PRUNINGS = 20, 6, 3

R_PACKAGES = """
suppressMessages({library(NMF); library(MutationalPatterns)})
arguments <- commandArgs(TRUE); setwd(arguments[1]); rank <- as.integer(arguments[2])
counts <- as.matrix(read.table("counts.tsv")); shares <- sweep(counts, 2, colSums(counts), "/")
put <- function(value, name) write.table(value, name, row.names = FALSE, col.names = FALSE)
record <- function(name, call) {
  seconds <- sum(system.time(factors <- call())[1:2])
  put(factors[[1]], paste0(name, ".signatures")); put(factors[[2]], paste0(name, ".exposures")); put(seconds, name)
}
once <- function(data, method) {
  fit <- nmf(data, rank, method, seed = 123456); list(basis(fit), coef(fit))
}
invisible(once(counts, "brunet"))
record("somaticsignatures", function() once(shares, "brunet"))
record("maftools", function() once(counts, "brunet"))
record("mutspec", function() extract_signatures(counts, rank, nrun = as.integer(arguments[3]), single_core = TRUE))
record("pca", function() {fit <- prcomp(shares, scale. = TRUE, rank. = rank); list(fit$x, t(fit$rotation))})
runs <- nmf(counts, rank, "brunet", nrun = 10, seed = 1, .options = "k-p")
put(do.call(rbind, lapply(runs, function(run) coef(run) * colSums(basis(run)))), "runs")
put(sapply(runs, function(run) apply(coef(run), 2, which.max)), "labels"); put(cophcor(runs), "cophenetic")
"""
SIGPROFILER = """
import json, sys, time
import numpy as np
from SigProfilerExtractor import subroutines
data, rank = np.load(sys.argv[1]), int(sys.argv[2])
settings = {"min_NMF_iterations": 10_000, "max_NMF_iterations": 1_000_000, "NMF_tolerance": 1e-15,
            "NMF_test_conv": 10_000, "precision": "single"}
signatures, exposures, seconds = [], [], []
for seed, counts in enumerate(data["replicates"]):
    start = time.process_time()
    left, right, _ = subroutines.nnmf_cpu(counts, rank, "random", settings, np.random.default_rng(seed))
    seconds.append(time.process_time() - start)
    left, right = np.array(left, float), np.array(right, float)
    signatures.append(left / left.sum(axis=0)); exposures.append(right * left.sum(axis=0)[:, None])
means, *_, stability = subroutines.cluster_converge_outerloop(
    np.hstack(signatures), np.vstack(exposures), rank, cluster_rand_seq=np.random.SeedSequence(0), n_cpu=1)
cap = subroutines.get_normalization_cutoff(data["counts"], 9600)
answer = {"signatures": signatures, "exposures": exposures, "seconds": seconds, "means": means,
          "stability": stability, "cap": cap}
print(json.dumps({name: np.array(value).tolist() for name, value in answer.items()}))
"""
ANALYZER = """
import json, sys, time
import numpy as np, pandas as pd
from signatureanalyzer.signatureanalyzer_gpu.ARD_NMF import ARD_NMF, run_method_engine
counts, runs = pd.DataFrame(np.load(sys.argv[1])["counts"]), []
for seed in range(int(sys.argv[2])):
    np.random.seed(seed)
    start = time.process_time()
    left, right, *_ = run_method_engine(ARD_NMF(counts, "poisson", verbose=False), 10.0, 1.0, None, 1, sys.argv[3],
        sys.argv[3], len(counts), 1e-6, 10_000, report_freq=10_000, cuda_int=None, verbose=False)
    seconds, kept = time.process_time() - start, left.sum(axis=0) * right.sum(axis=1) > 0.01
    runs.append({"seconds": seconds, "signatures": left[:, kept].tolist(), "exposures": right[kept].tolist()})
print()
print(json.dumps(runs))
"""


def exomes(data: Path, samples: int) -> pd.DataFrame:
    """Lung adenocarcinomas, and other TCGA exomes once they run out."""
    catalogue = read_table(data / "data/catalogues/tcga_wes.SBS96.tsv.gz")
    projects = read_table(data / "data/catalogues/tcga_wes.samples.tsv")["tcga_project"].sample(frac=1, random_state=0)
    return catalogue[(projects != "LUAD").sort_values(kind="stable").index[:samples]]


def matched_cosines(ours: Any, theirs: Any) -> np.ndarray:
    cosines = np.abs(cosine_matrix(np.asarray(ours), np.asarray(theirs)))
    return cosines[linear_sum_assignment(cosines, maximize=True)]


def divergence(counts: Any, signatures: Any, exposures: Any) -> float:
    return kl_div(np.asarray(counts, float), np.asarray(signatures) @ np.asarray(exposures)).sum()


def ask_peer(python: Path | None, code: str, arrays: dict, *arguments: object) -> Any:
    if python is None:
        raise SystemExit("Give --peer, the Python of an environment that holds the original.")
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder) / "data.npz", **arrays)
        return run_peer(python, code, path, *arguments)


def timing(arguments: argparse.Namespace) -> None:
    """Default options: at rank 7 on three sizes of cohort, and with each method's own rank on the first two."""
    breast, lung, many = sigkit.example(), exomes(arguments.data, 200), exomes(arguments.data, 2000)
    print("| Method | 21 genomes | 200 exomes | 2,000 exomes | Own rank, 21 | Own rank, 200 |\n" + "|---" * 6 + "|")
    for method in os.environ["METHODS"].split(",") if "METHODS" in os.environ else METHODS:
        extract(breast.iloc[:, :4], method, 2)
        cells = [f"{timed(partial(extract, cohort, method, 7)).cpu:.2g}" for cohort in (breast, lung, many)]
        for cohort in (breast, lung):
            _, cpu, fit = timed(partial(extract, cohort, method))
            cells.append(f"{cpu:.2g} (rank {fit.signatures.shape[1]})")
        print(f"| `{method}` | {' | '.join(cells)} |", flush=True)


def r_packages(arguments: argparse.Namespace) -> None:
    """The calls to R's NMF that the R tools make, MutationalPatterns' extraction, and prcomp."""
    for catalogue, rank in ((sigkit.example(), 4), (exomes(arguments.data, 200), 4)):
        counts = catalogue.to_numpy(float)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            np.savetxt(folder / "counts.tsv", counts)
            (folder / "peer.R").write_text(R_PACKAGES)
            subprocess.run(
                ["Rscript", folder / "peer.R", name, str(rank), str(RESTARTS)], check=True, capture_output=True
            )
            theirs = {path.name: np.loadtxt(path) for path in folder.iterdir() if path.suffix != ".R"}
        print(f"{counts.shape[1]} samples, rank {rank}")
        for method in ("somaticsignatures", "maftools", "mutspec", "pca"):
            options = {"restarts": RESTARTS} if method == "mutspec" else {}
            _, cpu, fit = timed(partial(extract, catalogue, method, rank, **options), repeats=3)
            factors, seconds = (theirs[f"{method}.{part}"] for part in ("signatures", "exposures")), theirs[method]
            signatures, exposures = factors
            line = f"  {method}: least cosine {matched_cosines(fit.signatures, signatures).min():.4f}"
            if method != "pca":
                scale = counts.sum(axis=0) if method == "somaticsignatures" else 1
                losses = (
                    divergence(counts / scale, *pair)
                    for pair in ((fit.signatures, fit.exposures / scale), (signatures, exposures))
                )
                line += ", KL {:.6g} against {:.6g}".format(*losses)
            print(f"{line}, {cpu:.3f} s against {seconds:.3f} s ({seconds / cpu:.0f} times)")
        labels = np.column_stack([leading_signatures(exposures) for exposures in np.split(theirs["runs"], 10)])
        print(f"  from R's exposures in mutations, {np.mean(labels + 1 == theirs['labels']):.0%} of its labels")
        print(f"  cophenetic correlation {cophenetic_correlation(labels):.3f} against {theirs['cophenetic']:.3f}")


def sigprofiler(arguments: argparse.Namespace) -> None:
    """Both solvers on the same replicates; then both clusterings on the original's runs."""
    counts, rank, rng = sigkit.example().to_numpy(float), 5, np.random.default_rng(0)
    cap = burden_cap(counts.sum(axis=0), 9600)
    drawn = [np.maximum(redrawn(counts, rng), 1e-4) for _ in range(REPLICATES)]
    replicates = np.array([each * np.minimum(cap / each.sum(axis=0), 1) for each in drawn])
    theirs = ask_peer(arguments.peer, SIGPROFILER, {"counts": counts, "replicates": replicates}, rank)
    runs = [
        Factors(np.array(signatures), np.array(exposures), divergence(data, signatures, exposures), 0, True)
        for data, signatures, exposures in zip(replicates, theirs["signatures"], theirs["exposures"], strict=True)
    ]
    Engine().run(counts, 2, rng)
    ratios = []
    for data, run, seconds in zip(replicates, runs, theirs["seconds"], strict=True):
        spent, losses = 0.0, []
        while len(losses) < 20 and min(losses, default=np.inf) > run.loss * (1 + 1e-4):
            _, cpu, ours = timed(partial(Engine().run, data, rank, rng))
            spent, losses = spent + cpu, [*losses, ours.loss]
        ratios.append(seconds / spent)
        print(
            f"KL {min(losses):.2f} in {len(losses)} starts and {spent:.4f} s, against {run.loss:.2f} in {seconds:.2f} s"
        )
    print(f"Median {np.median(ratios):.0f} times, to within 0.01% of the original's divergence")
    joined = consensus(runs, HUNGARIAN, rng)
    print(f"Consensus of the same runs: least cosine {matched_cosines(joined.signatures, theirs['means']).min():.6f}")
    print(
        "Stability",
        np.sort(joined.per_signature["stability"]).round(3),
        "against",
        np.sort(theirs["stability"]).round(3),
    )
    print(f"Burden cap {cap:.0f} against {theirs['cap']}")


def analyzer(arguments: argparse.Namespace) -> None:
    """Single runs from 96 signatures, with the original's defaults."""
    breast, lung = sigkit.example(), exomes(arguments.data, 200)
    extract(breast, "bayesnmf", 2)
    for catalogue, prior in ((breast, "L1"), (breast, "L2"), (lung, "L1")):
        theirs = ask_peer(arguments.peer, ANALYZER, {"counts": catalogue.to_numpy(float)}, PRUNINGS, prior)
        _, cpu, fit = timed(partial(extract, catalogue, "bayesnmf", prior=prior))
        print(
            f"{catalogue.shape[1]} samples, {prior}: our runs by rank",
            fit.diagnostics["rank_evidence"]["runs"].to_dict(),
        )
        print(f"  ours: KL {divergence(catalogue, fit.signatures, fit.exposures):.1f}, {cpu / 10:.3f} s a run")
        for run in theirs:
            loss = divergence(catalogue, run["signatures"], run["exposures"])
            print(
                f"  theirs: rank {len(run['exposures'])}, KL {loss:.1f}, "
                f"least cosine {matched_cosines(fit.signatures, run['signatures']).min():.4f}, "
                f"{run['seconds']:.2f} s ({run['seconds'] / (cpu / 10):.0f} times)"
            )


if __name__ == "__main__":
    run_parts(__doc__, timing, r_packages, sigprofiler, analyzer)

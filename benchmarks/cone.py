"""`refit(method="cone")` against a loop of scipy.optimize.nnls, on real samples."""

import argparse

import numpy as np
import scipy.optimize
from harness import run_parts, timed

import sigkit


def scipy_loop(signatures: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.column_stack([scipy.optimize.nnls(signatures, column)[0] for column in counts.T])


def compare(catalogue, signatures) -> str:
    design, counts = np.ascontiguousarray(signatures), np.asfortranarray(catalogue, float)
    ours = timed(lambda: sigkit.refit(catalogue, signatures, method="cone").exposures, 7)
    peer = timed(lambda: scipy_loop(design, counts), 3)
    # More signatures than channels can fit a sample in several ways, so compare the fits too.
    difference = ours.result.to_numpy() - peer.result
    totals = np.maximum(counts.sum(axis=0), 1)
    exposures, fits = ((np.abs(gap) / totals).max() for gap in (difference, design @ difference))
    return (
        f"{ours.wall * 1e3:6.1f} ms, scipy {peer.wall * 1e3:6.0f} ms: {peer.wall / ours.wall:4.1f} times "
        f"({peer.cpu / ours.cpu:4.1f} in CPU); exposures differ by {exposures:.0e} and fits by {fits:.0e} of a total"
    )


def speed(arguments: argparse.Namespace) -> None:
    for name in ("pcawg_wgs.SBS96.tsv", "tcga_wes.SBS96.tsv.gz"):
        catalogue = sigkit.read_matrix(arguments.data / "data/catalogues" / name)
        for signatures in map(sigkit.cosmic, (2, 3, 3.6)):
            print(f"{catalogue.shape[1]} samples, {signatures.shape[1]:3} signatures:", compare(catalogue, signatures))


if __name__ == "__main__":
    run_parts(__doc__, speed)

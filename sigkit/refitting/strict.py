"""MutationalPatterns' strict refit (Manders et al. 2022): drop signatures while the reconstruction barely suffers."""

from itertools import combinations

import numpy as np

from sigkit.errors import InputError, choose, number_between
from sigkit.problem import Problem, Solution
from sigkit.refitting.blocks import in_blocks
from sigkit.solvers.jit import kernel
from sigkit.solvers.regression.nnls import nnls, nnls_into, nnls_rows

_MOST_FOR_SUBSETS = 16


def refit(problem: Problem, *, max_delta: float = 0.004, search: str = "backwards") -> Solution:
    """Least squares for each sample, with signatures removed one at a time.

    Parameters
    ----------
    max_delta : float
        A removal that lowers the reconstruction's cosine by more is undone, and ends the search.
    search : {"backwards", "best_subset"}
        Remove the smallest contributor, or try every subset that is one smaller (for up to 16 signatures in use).
    """
    max_delta = number_between("max_delta", max_delta, 0, 1)
    exhaustive = choose("search", search, ("backwards", "best_subset")) == "best_subset"
    exposures = nnls(problem.reference, problem.counts, problem.workers)
    used = exposures.any(axis=1)
    if exhaustive and used.sum() > _MOST_FOR_SUBSETS:
        raise InputError(
            f"search='best_subset' takes up to {_MOST_FOR_SUBSETS} signatures, and the cohort uses {used.sum()}. "
            "Give fewer, or search backwards."
        )
    signatures = np.ascontiguousarray(problem.reference[:, used])
    gram = signatures.T @ signatures
    prune = _best_subsets if exhaustive else _backwards

    def solve(part: Problem) -> np.ndarray:
        lengths = np.linalg.norm(part.counts, axis=0)
        return prune(gram, (part.counts / lengths).T @ signatures, max_delta).T * lengths

    if used.any():
        exposures[used] = in_blocks(solve, problem)
    return Solution(problem.reference, exposures)


# Both searches take samples of length 1, whose cosine with a least-squares fit x is sqrt(product @ x). They remove a
# signature by zeroing its product: as the Gram matrix is non-negative, it can then never enter the fit.


@kernel
def _backwards(gram: np.ndarray, products: np.ndarray, max_delta: float) -> np.ndarray:
    size = len(gram)
    exposures = np.zeros(products.shape)
    trial = np.empty(size)
    factor = np.empty((size, size))
    work = np.empty((5, size))
    active = np.empty(size, np.int64)
    for row in range(len(products)):
        product = products[row]
        cosine = 0.0
        while True:
            count = nnls_into(gram, product, trial, factor, work, active)
            explained = 0.0
            smallest = -1
            for n in range(size):
                explained += product[n] * trial[n]
                if trial[n] == 0:
                    product[n] = 0.0
                elif smallest < 0 or trial[n] < trial[smallest]:
                    smallest = n
            if cosine - np.sqrt(explained) > max_delta:
                break
            cosine = np.sqrt(explained)
            for n in range(size):
                exposures[row, n] = trial[n]
            if count <= 1:
                break
            product[smallest] = 0.0
    return exposures


def _best_subsets(gram: np.ndarray, products: np.ndarray, max_delta: float) -> np.ndarray:
    size = len(gram)
    exposures = nnls_rows(gram, products)
    cosines = np.sqrt((exposures * products).sum(axis=1))
    searching = np.ones(len(products), bool)
    for count in range(size - 1, 0, -1):
        masks = np.eye(size)[np.array(list(combinations(range(size), count)))].sum(axis=1)
        for row in np.flatnonzero(searching & (np.count_nonzero(exposures, axis=1) > count)):
            trials = nnls_rows(gram, masks * products[row])
            reached = np.sqrt(trials @ products[row])
            searching[row] = cosines[row] - reached.max() <= max_delta
            if searching[row]:
                exposures[row] = trials[reached.argmax()]
                cosines[row] = reached.max()
    return exposures

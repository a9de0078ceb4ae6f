"""SignatureEstimation's generalised simulated annealing (Huang, Wojtowicz and Przytycka 2018)."""

from functools import partial

import numpy as np

from sigkit.errors import number_between, whole_number
from sigkit.limits import check_size
from sigkit.problem import Problem, Solution
from sigkit.progress import track
from sigkit.refitting.blocks import in_blocks
from sigkit.solvers.regression.simplex import anneal, descend_greedily, exact_shares, moments

_VISITING, _ACCEPTANCE = 2.62, -5.0  # Tsallis and Stariolo's two exponents, at GenSA's values
Walk = tuple[np.ndarray, np.ndarray, np.ndarray]


def refit(
    problem: Problem, *, temperature: float = 10, iterations: int = 1000, suboptimal: int = 0, within: float = 1.05
) -> Solution:
    """Anneal each sample's shares on the objective of ``qp``, then search locally.

    Parameters
    ----------
    temperature : float
        At the start.
    iterations : int
        Sweeps over the signatures.
    suboptimal : int
        Further runs, each stopped as soon as its error is `within` times the optimal one. They become the fit's
        draws, and show how different nearly optimal answers can be.
    """
    signatures = problem.reference
    totals = problem.counts.sum(axis=0)
    temperature = number_between("temperature", temperature, 1e-6)
    iterations = whole_number("iterations", iterations)
    suboptimal = whole_number("suboptimal", suboptimal, least=0)
    within = number_between("within", within, 1)
    check_size("matrix cells", signatures.shape[1] * max(iterations, suboptimal * len(totals)), "The annealing")
    walk = partial(_walk, np.random.default_rng(problem.seed), signatures.shape[1], temperature, iterations)

    shares = in_blocks(partial(_optimum, walk()), problem, size=64)
    runs = [
        in_blocks(partial(_near_optimum, walk(), within), problem, size=64)
        for _ in track(range(suboptimal), "Suboptimal runs")
    ]
    return Solution(signatures, shares * totals, draws=np.array(runs) * totals if runs else None)


def _walk(rng: np.random.Generator, size: int, temperature: float, iterations: int) -> Walk:
    """A start, jumps and allowances. All samples share them, so a sample's result does not depend on its cohort."""
    sweeps = np.arange(1, iterations + 1)[:, None]
    heat = temperature * (2 ** (_VISITING - 1) - 1) / ((1 + sweeps) ** (_VISITING - 1) - 1)
    # In one dimension, Tsallis's visiting distribution is Student's t.
    jumps = rng.standard_t((3 - _VISITING) / (_VISITING - 1), (iterations, size))
    jumps *= heat ** (1 / (3 - _VISITING)) / np.sqrt(3 - _VISITING)
    jumps = np.where(np.abs(jumps) < 1e8, jumps, rng.random(jumps.shape)) % 1
    allowances = heat / sweeps * (1 - rng.random(jumps.shape) ** (1 - _ACCEPTANCE)) / (1 - _ACCEPTANCE)
    return 1 - rng.random(size), jumps, allowances


def _optimum(walk: Walk, part: Problem) -> np.ndarray:
    signatures, counts = part.reference, part.counts
    given = moments(signatures, counts)
    shares = anneal(*given, *walk, np.zeros(counts.shape[1]))
    descend_greedily(*given, shares, np.ones(shares.shape, bool), signatures.shape[1], 1e6, 1e-9)
    return shares.T


def _near_optimum(walk: Walk, within: float, part: Problem) -> np.ndarray:
    signatures, counts = part.reference, part.counts
    given = moments(signatures, counts)
    lowest = np.linalg.norm(counts / counts.sum(axis=0) - signatures @ exact_shares(*given).T, axis=0)
    return anneal(*given, *walk, within * lowest).T

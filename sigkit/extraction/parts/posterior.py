"""What the sampled extractions share: their start, and the summary of their draws."""

from collections.abc import Callable, Iterable

import numpy as np

from sigkit.extraction.parts.runs import Engine
from sigkit.problem import Problem, Solution
from sigkit.solvers.sampling.hamiltonian import Chain
from sigkit.solvers.sampling.summaries import convergence, effective_draws, highest_density, split_r_hat

_RESTARTS = 4
_LONGER = 3


def starting_point(problem: Problem, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Signatures and activities of the best of a few factorisations, lifted off zero by one mutation an entry."""
    run = Engine(fixed=problem.signatures, weights=problem.weights).best(problem.counts, rank, _RESTARTS, problem)
    spectra = run.signatures * run.exposures.sum(axis=1) + 1
    signatures = spectra / spectra.sum(axis=0)
    reach = 1 if problem.weights is None else np.maximum(signatures.T @ problem.weights, 1e-6)
    return signatures, (run.exposures + 1) / reach


def estimated(
    chain: Chain,
    count: int,
    extensions: int,
    factors: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    summarise: Callable[..., Solution],
) -> Solution:
    """Summarise `count` draws. Until they converge, at most `extensions` times, draw anew with longer trajectories."""
    solution = summarise(map(factors, chain.draws(count)))
    for _ in range(extensions):
        if not solution.notes["converged"]:
            chain.steps *= _LONGER
            solution = summarise(map(factors, chain.draws(count)))
    solution.notes["steps"] = chain.steps
    return solution


def summarised(
    draws: Iterable[tuple[np.ndarray, np.ndarray]], centre: Callable, level: float, held: int = 0
) -> Solution:
    """Estimates, intervals and convergence from draws of signatures (K x N, `held` fixed) and exposures (N x G)."""
    compact = [[factor.astype(np.float32) for factor in draw] for draw in draws]
    signatures, exposures = map(np.array, zip(*compact, strict=True))
    free = signatures[..., held:]
    r_hats = split_r_hat(exposures)
    effective = effective_draws(exposures)
    report = convergence(np.append(split_r_hat(free), r_hats), np.append(effective_draws(free), effective))
    estimate = centre(signatures, axis=0).astype(float)
    return Solution(
        estimate / estimate.sum(axis=0),
        centre(exposures, axis=0).astype(float),
        {"level": level, "interval": "highest posterior density"} | report,
        dict(zip(("lower", "upper"), highest_density(exposures, level), strict=True)),
        dict(zip(("signature_lower", "signature_upper"), highest_density(signatures, level), strict=True)),
        {"r_hat": np.median(r_hats, axis=1), "effective_draws": np.median(effective, axis=1)},
        draws=exposures,
    )

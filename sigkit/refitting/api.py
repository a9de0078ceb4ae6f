"""`refit` and its table of methods."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from sigkit import tables
from sigkit.errors import choose
from sigkit.parallel import Workers
from sigkit.problem import Method, Problem, Solution, labelled_fit, relative_weights, solve
from sigkit.reference import resolve_signatures, territory_opportunities
from sigkit.results import Fit

METHODS = {
    "cohort": Method("sigkit.refitting.cohort:refit", ("opportunities",)),
    "cone": Method("sigkit.refitting.cone:refit", ("opportunities",)),
}


def refit(
    catalogue: pd.DataFrame,
    signatures: pd.DataFrame | Sequence[str] | None = None,
    method: str = "cohort",
    seed: int = 0,
    *,
    opportunities: pd.DataFrame | pd.Series | None = None,
    workers: Workers = None,
    **options: Any,
) -> Fit:
    """Estimate how many mutations of each sample each known signature made.

    Parameters
    ----------
    catalogue : DataFrame
        Channels x samples, in mutations.
    signatures : DataFrame or list of str, optional
        Channels x signatures, or names of COSMIC signatures. By default, the latest COSMIC set for the
        catalogue's kind, build and territory.
    method : str
        A key of `METHODS`; docs/methods.md gives each one's source paper.
    seed : int
        A seed gives one result, whatever the number of workers.
    opportunities : DataFrame or Series, optional
        Channels x samples, or one column for all: the sites at which each channel could be seen. Signatures
        are then taken to be stated for the whole genome, and are rescaled for each sample.
    workers : int, Dask client or scheduler address, optional
        By default, the cores allotted to this process.
    **options
        The method's own options.

    Returns
    -------
    Fit
        Exposures are signatures x samples, in mutations. Empty samples are zeros.
    """
    method = choose("refitting method", method, METHODS)
    function = METHODS[method].prepare(method, options, opportunities=opportunities)
    catalogue = tables.checked_catalogue(catalogue)
    reference, description = resolve_signatures(signatures, catalogue, whole_genome=opportunities is not None)
    sites = weights = None
    if opportunities is not None:
        sites = tables.checked_opportunities(opportunities, catalogue)
        weights = relative_weights(sites, territory_opportunities(catalogue, sites))
    problem = Problem.of(catalogue, seed, reference, sites, weights, workers=workers)

    if len(problem.samples):
        solution = solve(function, problem, options)
    else:
        solution = Solution(problem.reference, np.zeros((reference.shape[1], 0)))
    solution.notes["reference"] = description
    return labelled_fit(solution, reference.columns, catalogue, weights, method, {"seed": problem.seed} | options)

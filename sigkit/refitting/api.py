"""`refit` and its table of methods."""

import inspect
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sigkit import channels, tables
from sigkit.errors import InputError, as_list, choose, number_between, whole_number, yes_or_no
from sigkit.parallel import Workers
from sigkit.problem import Method, Problem, Solution, labelled_fit, relative_weights, solve
from sigkit.reference import resolve_signatures, territory_opportunities
from sigkit.reference.annotation import without
from sigkit.reference.formalin import formalin_signatures
from sigkit.reference.selection import at_resolution_of, reference_for, reported_channels
from sigkit.refitting.bootstrap import bootstrapped
from sigkit.results import Fit

METHODS = {
    "cohort": Method("sigkit.refitting.cohort:refit", ("opportunities",)),
    "cone": Method("sigkit.refitting.cone:refit", ("opportunities",)),
    "qp": Method("sigkit.refitting.qp:refit"),
    "annealing": Method("sigkit.refitting.annealing:refit"),
    "deconstructsigs": Method("sigkit.refitting.deconstructsigs:refit"),
    "yapsa": Method("sigkit.refitting.yapsa:refit"),
    "strict": Method("sigkit.refitting.strict:refit"),
    "emu": Method("sigkit.refitting.emu:refit", ("opportunities",)),
    "sigfit": Method("sigkit.refitting.sigfit:refit", ("opportunities",)),
}


def refit(
    catalogue: pd.DataFrame,
    signatures: pd.DataFrame | Sequence[str] | None = None,
    method: str = "cohort",
    seed: int = 0,
    *,
    exclude: str | Sequence[str] = (),
    ffpe: bool = False,
    opportunities: pd.DataFrame | pd.Series | None = None,
    bootstrap: int = 0,
    level: float | None = None,
    workers: Workers = None,
    **options: Any,
) -> Fit:
    """Estimate how many mutations of each sample each known signature made.

    Parameters
    ----------
    catalogue : DataFrame
        Channels x samples, in mutations. A finer SBS kind is summed to SBS96, unless `signatures` are of that kind.
    signatures : DataFrame or list of str, optional
        Channels x signatures, or names of COSMIC signatures. By default, the latest COSMIC set for the
        catalogue's kind, build and territory.
    method : str
        A key of `METHODS`; docs/methods.md gives each one's source paper.
    seed : int
        A seed gives one result, whatever the number of workers.
    exclude : list of str
        Signatures to leave out: by name, by process (see `aetiology`), or as "artefacts" or "treatments".
    ffpe : bool
        The samples were fixed in formalin, so its two artefact signatures are fitted too (SBS96 only).
    opportunities : DataFrame or Series, optional
        Channels x samples, or one column for all: the sites at which each channel could be seen. Signatures
        are then taken to be stated for the whole genome, and are rescaled for each sample.
    bootstrap : int
        Refit this many catalogues, each sample redrawn from its own proportions. The results become the fit's
        ``draws``, and their percentiles its ``lower`` and ``upper``, in place of any that the method gives.
    level : float, optional
        The coverage of intervals. For a bootstrap, 0.9 by default.
    workers : int, Dask client or scheduler address, optional
        By default, the cores allotted to this process.
    **options
        The method's own options.

    Returns
    -------
    Fit
        Exposures are signatures x samples, in mutations. Empty samples are zeros.

    Examples
    --------
    >>> import sigkit
    >>> fit = sigkit.refit(sigkit.example(), exclude=["artefacts", "treatments"])
    >>> fit.table.query("sample == 'PD4120a' and share > 0.3")[["signature", "verdict"]].to_numpy().tolist()
    [['SBS2', 'present'], ['SBS13', 'present']]
    """
    method = choose("refitting method", method, METHODS)
    function = METHODS[method].prepare(method, options, opportunities=opportunities)
    bootstrap = whole_number("bootstrap", bootstrap, least=0)
    if level is not None:
        level = number_between("level", level, 0, 1)
        if "level" in inspect.signature(function).parameters:
            options["level"] = level
        elif not bootstrap:
            raise InputError(f"Method '{method}' has no intervals whose level can be set. Add bootstrap=200 for some.")
    catalogue, opportunities = at_resolution_of(signatures, tables.checked_catalogue(catalogue), opportunities)
    territory = "genome" if opportunities is not None else METHODS[method].territory(options, catalogue)
    reference, description = _reference(signatures, catalogue, territory, yes_or_no("ffpe", ffpe))
    exclude = as_list(exclude)
    if exclude:
        reference = without(reference, exclude)
    sites = weights = None
    if opportunities is not None:
        sites = tables.checked_opportunities(opportunities, catalogue)
        weights = relative_weights(sites, territory_opportunities(catalogue, sites))
    elif ffpe and "opportunities" in METHODS[method].honours:
        sites = weights = _without_filtered_classes(catalogue)
    problem = Problem.of(catalogue, seed, reference, sites, weights, workers=workers)

    if len(problem.samples):
        solution = solve(function, problem, options)
        if bootstrap:
            solution = bootstrapped(partial(solve, function, options=options), problem, solution, bootstrap, level)
    else:
        solution = Solution(problem.reference, np.zeros((reference.shape[1], 0)))
    solution.notes["reference"] = description
    parameters: dict[str, Any] = {"seed": problem.seed}
    if bootstrap:
        parameters |= {"bootstrap": bootstrap, "level": level}
    parameters |= options
    if exclude:
        parameters["exclude"] = exclude
    if ffpe:
        parameters["ffpe"] = True
    return labelled_fit(solution, reference.columns, catalogue, weights, "refit", method, parameters)


def _reference(
    signatures: pd.DataFrame | Sequence[str] | None, catalogue: pd.DataFrame, territory: str | None, ffpe: bool
) -> tuple[pd.DataFrame, str]:
    """Where opportunities or the method correct for the catalogue's territory, COSMIC's set is for `territory`."""
    if territory:
        catalogue = catalogue.copy(deep=False)
        build = {"build": catalogue.attrs["build"]} if "build" in catalogue.attrs else {}
        catalogue.attrs = build | {"territory": territory}
    reference, description = resolve_signatures(signatures, catalogue)
    if ffpe and channels.kind_of(catalogue.index) == "SBS96":
        formalin = formalin_signatures(reference_for(catalogue)[0]).drop(columns=reference.columns, errors="ignore")
        return reference.join(formalin), f"{description}, and formalin's artefacts"
    return reference, description


def _without_filtered_classes(catalogue: pd.DataFrame) -> np.ndarray | None:
    """Weights under which a class of substitution that was filtered out is missing, and not zero."""
    if channels.kind_of(catalogue.index) != "SBS96" or (reported := reported_channels(catalogue)).all():
        return None
    return np.outer(reported / reported.mean(), np.ones(catalogue.shape[1]))

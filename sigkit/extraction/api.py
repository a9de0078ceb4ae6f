"""`extract` and its table of methods."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count, islice, product
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd

from sigkit import tables
from sigkit.errors import InputError, choose, whole_number, yes_or_no
from sigkit.extraction.parts import hypermutators
from sigkit.parallel import Workers
from sigkit.problem import Method, Problem, Solution, labelled_fit, relative_weights, solve
from sigkit.reference import resolve_signatures, territory_opportunities
from sigkit.reference.selection import at_resolution_of, territory_of
from sigkit.results import Fit

METHODS = {
    "negbin": Method("sigkit.extraction.negbin:extract", ("opportunities", "fixed")),
    "nmf": Method("sigkit.extraction.nmf:extract", ("opportunities", "fixed")),
    "wtsi": Method("sigkit.extraction.wtsi:extract"),
    "sigprofiler": Method("sigkit.extraction.sigprofiler:extract"),
    "mutsignatures": Method("sigkit.extraction.mutsignatures:extract"),
    "somaticsignatures": Method("sigkit.extraction.somaticsignatures:extract"),
    "mutspec": Method("sigkit.extraction.mutspec:extract"),
    "maftools": Method("sigkit.extraction.maftools:extract"),
    "helmsman": Method("sigkit.extraction.helmsman:extract"),
    "pca": Method("sigkit.extraction.pca:extract"),
    "bayesnmf": Method("sigkit.extraction.bayesnmf:extract"),
    "sparsesignatures": Method("sigkit.extraction.sparsesignatures:extract", ("fixed",)),
    "emu": Method("sigkit.extraction.emu:extract", ("opportunities",)),
    "signer": Method("sigkit.extraction.signer:extract", ("opportunities",)),
    "pmsignature": Method("sigkit.extraction.pmsignature:extract", ("fixed",)),
    "sigfit": Method("sigkit.extraction.sigfit:extract", ("opportunities", "fixed")),
}
_JOINT = Method("sigkit.extraction.joint:extract")


def extract(
    catalogue: pd.DataFrame,
    method: str = "negbin",
    rank: int | None = None,
    seed: int = 0,
    *,
    reference: pd.DataFrame | Sequence[str] | None = None,
    fixed: pd.DataFrame | Sequence[str] | None = None,
    opportunities: pd.DataFrame | pd.Series | None = None,
    split_hypermutators: bool = False,
    workers: Workers = None,
    **options: Any,
) -> Fit:
    """Find the signatures of a cohort de novo.

    Parameters
    ----------
    catalogue : DataFrame
        Channels x samples, in mutations. Any alphabet works.
    method : str
        A key of `METHODS`; docs/methods.md gives each one's source paper.
    rank : int, optional
        The number of signatures, fixed ones included. By default the method's own rule chooses.
    seed : int
        A seed gives one result, whatever the number of workers.
    reference : DataFrame or list of str, optional
        Channels x known signatures, such as `sigkit.cosmic`, of which the cohort may have any. The fit is then the
        default refit's, with as many new signatures as the reference is found to lack.
    fixed : DataFrame or list of str, optional
        Channels x known signatures, or names of COSMIC signatures, to hold while looking for new ones.
    opportunities : DataFrame or Series, optional
        Channels x samples, or one column for all. Signatures are stated for the cohort's mean opportunity.
    split_hypermutators : bool
        Extract from the pieces that `sigkit.split_hypermutators` gives, then sum each sample's exposures.
    workers : int, Dask client or scheduler address, optional
        Where restarts run. By default, on the cores allotted to this process.
    **options
        The method's own options.

    Returns
    -------
    Fit
        New signatures are named ``denovo-A``, ``denovo-B`` ..., the one with most mutations first.

    Examples
    --------
    >>> import sigkit
    >>> fit = sigkit.extract(sigkit.example(), reference=sigkit.cosmic().drop(columns="SBS13"))
    >>> sigkit.match(fit.signatures[["denovo-A"]])["match"].tolist()
    ['SBS13']
    """
    method = choose("extraction method", method, METHODS)
    catalogue = tables.checked_catalogue(catalogue)
    if reference is None:
        function = METHODS[method].prepare(method, options, fixed=fixed, opportunities=opportunities)
    elif method != "negbin" or rank is not None or fixed is not None or split_hypermutators:
        raise InputError("reference= needs the default method, and no rank=, fixed= or split_hypermutators=.")
    else:
        function = _JOINT.prepare(method, options)
        catalogue, opportunities = at_resolution_of(reference, catalogue, opportunities)
    given = fixed if reference is None else reference
    rescaled = reference is not None and opportunities is not None
    known = None if given is None else resolve_signatures(given, catalogue, whole_genome=rescaled)[0]
    sites = weights = None
    if opportunities is not None:
        sites = tables.checked_opportunities(opportunities, catalogue)
        mean_sites = relative_weights(sites, np.ones(len(sites))).mean(axis=1)
        weights = relative_weights(sites, territory_opportunities(catalogue, sites) if rescaled else mean_sites)
    rank = None if rank is None else whole_number("rank", rank)
    problem = Problem.of(catalogue, seed, known, sites, weights, rank=rank, workers=workers)
    _check_rank(problem)

    if yes_or_no("split_hypermutators", split_hypermutators):
        pieces, owners = hypermutators.split_problem(problem)
        solution = hypermutators.summed_back(solve(function, pieces, options), owners)
        options = options | {"split_hypermutators": True}
    else:
        solution = solve(function, problem, options)
    leading = solution.names or ([] if known is None else list(map(str, known.columns)))
    names = leading + new_names(solution.signatures.shape[1] - len(leading), taken=leading)
    parameters = {"seed": problem.seed, "rank": rank} | options
    solution = _largest_first(solution, len(leading))
    fit = labelled_fit(solution, pd.Index(names), catalogue, weights, "extract", method, parameters)
    # The signatures are to be matched to COSMIC's set for the same territory.
    fit.signatures.attrs = dict(catalogue.attrs)
    if territory_of(catalogue) == "exome":
        fit.signatures.attrs["territory"] = "exome"
    return fit


def _check_rank(problem: Problem) -> None:
    if not len(problem.samples):
        raise InputError("The catalogue has no mutations, so there is nothing to extract.")
    if problem.rank is None:
        return
    held = problem.reference.shape[1]
    if problem.rank < held:
        raise InputError(f"rank={problem.rank} counts the {held} fixed signatures too. Raise it, or leave it out.")
    if problem.rank > len(problem.channels):
        raise InputError(
            f"rank={problem.rank} is more than the catalogue's {len(problem.channels)} channels. Lower it."
        )


def new_names(number: int, taken: list[str]) -> list[str]:
    """The first names for new signatures that are not `taken`."""
    words = ("denovo-" + "".join(word) for size in count(1) for word in product(ascii_uppercase, repeat=size))
    return list(islice((word for word in words if word not in taken), number))


def _largest_first(solution: Solution, leading: int) -> Solution:
    totals = np.abs(solution.exposures[leading:]).sum(axis=1)
    order = np.concatenate([np.arange(leading), leading + np.argsort(-totals, kind="stable")])
    return replace(
        solution,
        signatures=solution.signatures[:, order],
        exposures=solution.exposures[order],
        per_exposure={key: values[order] for key, values in solution.per_exposure.items()},
        per_channel={key: values[:, order] for key, values in solution.per_channel.items()},
        per_signature={key: np.asarray(values)[order] for key, values in solution.per_signature.items()},
        draws=None if solution.draws is None else solution.draws[:, order],
    )

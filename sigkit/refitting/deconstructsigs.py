"""deconstructSigs (Rosenthal et al. 2016): a greedy search, with small weights left as "unknown"."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sigkit import channels, tables
from sigkit.errors import InputError, choose, number_between, whole_number
from sigkit.problem import Problem, Solution
from sigkit.reference.contexts import BUNDLED_KINDS, bundled_contexts, channel_counts, context_of
from sigkit.refitting.blocks import in_blocks
from sigkit.solvers.regression.simplex import descend_greedily, moments

# The powers of a context's count in the genome and in the exome that multiply a channel.
NORMALISATIONS = {
    "default": (0, 0),
    "exome": (0, -1),
    "genome": (-1, 0),
    "exome2genome": (1, -1),
    "genome2exome": (-1, 1),
}
_PEAK, _RARE = 0.2, 0.01  # a signature is excluded if it has such a peak where the sample has so little
_REACH = 100 / 10  # the largest increment of a weight, over the first signature's weight
_TOLERANCE = 1e-3
_FEW = 50


def refit(
    problem: Problem, *, normalisation: str | pd.Series = "default", cutoff: float = 0.06, limit: int | None = None
) -> Solution:
    """Start from the best single signature, and change one weight at a time until the error barely falls.

    The original's weights are ``diagnostics["weight"]``. With a normalisation they are shares of the rescaled
    sample, so the fit's signatures and exposures are scaled back to the mutations that were observed.

    Parameters
    ----------
    normalisation : str or Series
        A key of `NORMALISATIONS`, or a factor for each channel or each context (``ACG``).
    cutoff : float
        Smaller weights become zero, and add up to each sample's ``unknown`` share.
    limit : int, optional
        The most signatures in one sample.
    """
    signatures = problem.reference
    totals = problem.counts.sum(axis=0)
    cutoff = number_between("cutoff", cutoff, 0, 1)
    most = signatures.shape[1] if limit is None else whole_number("limit", limit)
    factors = _factors(normalisation, problem)[:, None]

    found = in_blocks(partial(_weights, most), replace(problem, counts=problem.counts * factors))
    weights = np.where(found >= cutoff, found, 0)
    reach = (signatures / factors).sum(axis=0)
    exposures = weights * reach[:, None] * (totals / np.where(found.any(axis=0), reach @ found, 1))
    return Solution(
        signatures / factors / reach,
        exposures,
        per_exposure={"weight": weights},
        per_sample={"unknown": (1 - weights.sum(axis=0)).round(12).clip(0), "few_mutations": totals <= _FEW},
    )


def reference_territory(options: dict[str, Any], catalogue: pd.DataFrame) -> str | None:
    """A normalisation corrects for the territory, so COSMIC's set must not do so too."""
    normalisation = str(options.get("normalisation", "default")).strip().lower()
    return {"default": None, "genome2exome": "exome"}.get(normalisation, "genome")


def _weights(most: int, part: Problem) -> np.ndarray:
    gram, products, squares = moments(part.reference, part.counts)
    rare = part.counts < _RARE * part.counts.sum(axis=0)
    allowed = rare.T.astype(float) @ (part.reference >= _PEAK) == 0
    first = np.where(allowed, np.diag(gram) - 2 * products, np.inf).argmin(axis=1)
    shares = np.eye(len(gram))[first] * allowed
    descend_greedily(gram, products, squares, shares, allowed, most, _REACH, _TOLERANCE)
    return shares.T


def _factors(normalisation: str | pd.Series | pd.DataFrame, problem: Problem) -> np.ndarray:
    if isinstance(normalisation, pd.Series | pd.DataFrame):
        table = tables.checked_table(normalisation, "normalisation", "sample")
        contexts = problem.channels.map(lambda channel: context_of(str(channel)))
        if contexts.isin(table.index).all():
            table = table.loc[contexts].set_axis(problem.channels)
        factors = tables.aligned(table, problem.channels, "normalisation").to_numpy(float)
        if factors.shape[1] > 1 or not factors.all():
            raise InputError("The normalisation must be one column of factors above 0.")
        return factors[:, 0]
    powers = NORMALISATIONS[choose("normalisation", normalisation, NORMALISATIONS)]
    if not any(powers):
        return np.ones(len(problem.channels))
    kind = channels.kind_of(problem.channels)
    build = problem.provenance.get("build", "GRCh37")
    if kind is None or kind not in BUNDLED_KINDS:
        raise InputError(f"No context counts are bundled for {kind or 'these channels'}. Give a Series of factors.")
    genome, exome = (channel_counts(bundled_contexts(build, exome), kind).to_numpy(float) for exome in (False, True))
    return genome ** powers[0] * exome ** powers[1]

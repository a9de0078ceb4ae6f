"""Each mutation's probability of coming from each signature."""

from typing import Any

import numpy as np
import pandas as pd

from sigkit import channels
from sigkit.errors import InputError, listed
from sigkit.limits import check_size
from sigkit.results import Fit

_BLOCK = 100_000  # Mutations at a time.


def attribute(mutations: Any, fit: Fit) -> pd.DataFrame:
    """Join to each mutation the probability that each signature made it.

    That is the signature's part of the count that the fit expects in the mutation's channel and sample. It takes
    the exposures as known.

    Parameters
    ----------
    mutations : Mutations or DataFrame
        From `read_mutations`, or any table with a ``sample`` column and one of channel labels named after the
        fit's kind, such as ``SBS96``.
    fit : Fit
        A refit or extraction of those samples.

    Returns
    -------
    DataFrame
        The table, with ``signature`` (the likeliest), ``probability`` (its probability) and a column for each
        signature in use, such as ``p_SBS1``. They are missing for mutations of another kind, or of a sample
        outside the fit.

    Examples
    --------
    >>> import sigkit
    >>> mutations = sigkit.read_mutations(sigkit.example_variants())
    >>> table = sigkit.attribute(mutations, sigkit.refit(mutations.catalogue("SBS96")))
    >>> table.query("SBS96 == 'A[C>T]G'")["signature"].mode().tolist()
    ['SBS1']
    """
    table = mutations if isinstance(mutations, pd.DataFrame) else getattr(mutations, "table", None)
    kind = channels.kind_of(fit.signatures.index) or "channel"
    if not isinstance(table, pd.DataFrame) or not {"sample", kind} <= set(table.columns):
        raise InputError(
            f"attribute needs the result of read_mutations, or a table with columns 'sample' and '{kind}'."
        )
    if (fit.signatures < 0).any(axis=None) or (fit.exposures < 0).any(axis=None):
        raise InputError(f"Method '{fit.method}' gave negative values, which cannot be read as probabilities.")
    names = fit.exposures.index[(fit.exposures > 0).any(axis=1)]
    columns = [f"p_{name}" for name in names]  # SBS6 and SBS96 name both signatures and kinds of catalogue.
    taken = table.columns.intersection([*columns, "signature", "probability"])
    if len(taken):
        raise InputError(f"The mutation table already has column {listed(taken)}. Rename or drop it.")
    check_size("matrix cells", len(table) * len(names), "The table of probabilities")
    samples = _positions(table["sample"], fit.exposures.columns)
    rows = _positions(table[kind], fit.signatures.index)
    if len(table) and (samples < 0).all():
        raise InputError(f"None of the mutations' samples is in the fit, which has {listed(fit.exposures.columns, 3)}.")

    signatures = fit.signatures[names].to_numpy()
    rates = fit.exposures.loc[names].to_numpy(float).T
    if fit.weights is not None:
        rates = rates / np.maximum(fit.weights.to_numpy().T @ signatures, 1e-300)
    probabilities = np.full((len(table), len(names)), np.nan, np.float32)
    likeliest = np.full(len(table), -1)
    highest = np.full(len(table), np.nan, np.float32)
    fitted = np.flatnonzero((samples >= 0) & (rows >= 0) & (len(names) > 0))
    for start in range(0, len(fitted), _BLOCK):
        block = fitted[start : start + _BLOCK]
        parts = signatures[rows[block]] * rates[samples[block]]
        wholes = parts.sum(axis=1, keepdims=True)
        probabilities[block] = parts / np.where(wholes > 0, wholes, np.nan)
        likeliest[block] = np.where(wholes[:, 0] > 0, parts.argmax(axis=1), -1)
        highest[block] = probabilities[block, likeliest[block]]
    best = {"signature": pd.Categorical.from_codes(likeliest, names), "probability": highest}
    return pd.concat([table.assign(**best), pd.DataFrame(probabilities, table.index, columns, copy=False)], axis=1)


def _positions(values: pd.Series, labels: pd.Index) -> np.ndarray:
    """Where each value is among the labels, compared as text, or -1."""
    codes, distinct = pd.factorize(values)
    return np.append(labels.map(str).get_indexer([str(value) for value in distinct]), -1)[codes]

"""Steps that go before or after any extraction."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sigkit import channels, tables
from sigkit.errors import InputError, choose, listed
from sigkit.extraction.parts import hypermutators
from sigkit.reference.contexts import BUNDLED_KINDS, bundled_contexts, channel_counts
from sigkit.results import Fit
from sigkit.solvers.regression.nnls import nnls


def split_hypermutators(catalogue: pd.DataFrame) -> pd.DataFrame:
    """Split hypermutated samples into equal pieces, as BayesNMF's ``get.lego96.hyper`` does (Kim et al. 2016).

    Samples whose total is above the median plus 1.5 interquartile ranges are halved, and the fence is drawn again
    with the halves as samples, until none is above it. Empty samples do not count towards the fence.
    ``sigkit.extract(..., split_hypermutators=True)`` does this and sums the exposures back.

    Parameters
    ----------
    catalogue : DataFrame
        Channels x samples, in mutations.

    Returns
    -------
    DataFrame
        Channels x pieces, unrounded. The pieces of sample ``S`` are ``S#1``, ``S#2`` ..., and
        ``attrs["pieces"]`` maps each to its sample. Other samples keep their names.
    """
    catalogue = tables.checked_catalogue(catalogue)
    counts, owners = hypermutators.split_hypermutators(catalogue.to_numpy(float))
    split = pd.DataFrame(counts, catalogue.index, hypermutators.piece_names(catalogue.columns, owners))
    origins = zip(split.columns, catalogue.columns[owners], strict=True)
    split.attrs = catalogue.attrs | {"pieces": {piece: sample for piece, sample in origins if piece != sample}}
    return split


def refine_exposures(fit: Fit, allowed: pd.DataFrame | None = None) -> Fit:
    """Fit each sample again by NNLS, on the signatures that it may carry (the WTSI framework's last step).

    Parameters
    ----------
    fit : Fit
    allowed : DataFrame, optional
        Signatures x samples, False where tumour type or other evidence, such as a lack of strand bias, rules a
        signature out. Signatures and samples that it leaves out are unrestricted.

    Returns
    -------
    Fit
        The same signatures with new exposures, in mutations.
    """
    if fit.weights is not None or (fit.signatures < 0).any(axis=None):
        raise InputError("Exposures can be refined only in a fit with non-negative signatures and no opportunities.")
    mask = np.ones(fit.exposures.shape, bool) if allowed is None else _checked_rules(allowed, fit.exposures)
    signatures = fit.signatures.to_numpy()
    counts = fit.catalogue.to_numpy(float)
    exposures = np.zeros(mask.shape)
    rules, groups = np.unique(mask, axis=1, return_inverse=True)
    for group, rule in enumerate(rules.T):
        members = groups.ravel() == group
        exposures[np.ix_(rule, members)] = nnls(signatures[:, rule], counts[:, members])
    table = pd.DataFrame(exposures, fit.exposures.index, fit.exposures.columns)
    kept = {key: value for key, value in fit.diagnostics.items() if key.startswith(("signature", "rank", "runner_up"))}
    parameters = fit.parameters | {"refined": True}
    return Fit(fit.method, fit.catalogue, fit.signatures, table, kept, parameters, task=fit.task)


def to_genome(fit: Fit) -> Fit:
    """Restate signatures from exomes for the whole genome, as the WTSI framework does (Alexandrov et al. 2013).

    Each channel is multiplied by its context's count in the genome over that in the exome, or in the regions that
    the mutations were read with. Exposures stay in observed mutations, and the reconstruction is unchanged.

    Parameters
    ----------
    fit : Fit
        An extraction from exomes or panels, by any method but ``pca``.

    Returns
    -------
    Fit
        Its signatures are matched to COSMIC's for the genome. Errors of the old signatures are dropped.
    """
    attrs = fit.catalogue.attrs
    kind = channels.kind_of(fit.catalogue.index)
    if fit.weights is not None or attrs.get("territory") == "genome" or (fit.signatures < 0).any(axis=None):
        raise InputError("Only non-negative signatures from exomes or panels, with no opportunities, can be converted.")
    kind = choose("kind with context counts", kind, BUNDLED_KINDS)
    build = attrs.get("build", "GRCh37")
    counted = attrs.get("contexts") if kind in ("SBS96", "DBS78") else None
    sequenced = channel_counts(counted or bundled_contexts(build, exome=True), kind)
    ratio = sequenced / channel_counts(bundled_contexts(build), kind)
    signatures = fit.signatures.div(ratio.where(ratio > 0, np.inf), axis=0)
    signatures /= signatures.sum()
    signatures.attrs = {"build": build, "territory": "genome"}
    weights = pd.DataFrame(np.outer(ratio / ratio.mean(), np.ones(fit.catalogue.shape[1])), *fit.catalogue.axes)
    diagnostics = {key: value for key, value in fit.diagnostics.items() if not key.startswith("signature_")}
    return replace(fit, signatures=signatures, weights=weights, diagnostics=diagnostics)


def _checked_rules(allowed: pd.DataFrame, exposures: pd.DataFrame) -> np.ndarray:
    if not isinstance(allowed, pd.DataFrame) or not allowed.isin([True, False]).all(axis=None):
        raise InputError("allowed must be a DataFrame of signatures x samples that holds only True and False.")
    for name, given, known in zip(("signature", "sample"), allowed.axes, exposures.axes, strict=True):
        if len(wrong := given[~given.isin(known) | given.duplicated()]):
            raise InputError(f"allowed repeats {name} {listed(wrong)}, or the fit has none so named. Check its labels.")
    return allowed.astype(bool).reindex(exposures.index, columns=exposures.columns, fill_value=True).to_numpy(bool)

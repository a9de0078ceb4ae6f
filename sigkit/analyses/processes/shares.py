"""Shares of COSMIC's signatures and of formalin damage in each sample's substitutions, from that sample alone.

The weights of the clues are learned on this fit, so it is fixed: a change here needs scripts/learn_processes.py.
"""

import numpy as np
import pandas as pd

from sigkit import channels, tables
from sigkit.parallel import single_threaded_blas
from sigkit.reference.formalin import FORMALIN, formalin_signatures
from sigkit.reference.selection import reference_for, reported_channels

_VERSION = "3.6"
# Close enough to SBS3, SBS4 or formalin to take their mutations, and apt to take a few percent of any tumour.
_LOOKALIKES = ["SBS39", *(f"SBS{number}" for number in range(100, 113))]
# The Dirichlet prior, in mutations. Most tumours have the common signatures.
_COMMON = dict.fromkeys(["SBS1", "SBS2", "SBS3", "SBS8", "SBS13", "SBS18", "SBS40a"], 0.5) | {"SBS5": 1.5}
_RARE = 0.03
_DECLARED_FORMALIN = 0.5
_MOST_MUTATIONS = 5000  # N mutations count as N / (1 + N / this), as no signature is exact
_LEAST_ENTRY = 1e-12  # of a signature: smaller ones would square to numbers that are slow to compute with
_STEPS = 300
_PLAIN_STEPS = 10
_OVERSHOOT = 0.9
_BLOCK_SAMPLES = 128  # stays in the cache


def fit_shares(catalogue: pd.DataFrame, formalin_prior: float = _RARE) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The signatures, and their shares as signatures x samples, for an SBS96 catalogue. Empty samples get zeros."""
    signatures = reference_for(catalogue, _VERSION)[0].drop(columns=_LOOKALIKES, errors="ignore")
    signatures = signatures.join(formalin_signatures(reference_for(catalogue)[0]))
    signatures = signatures.loc[reported_channels(catalogue) & signatures.any(axis=1)]
    signatures = signatures.loc[:, signatures.any()]
    signatures /= signatures.sum()
    prior = pd.Series(_COMMON | dict.fromkeys(FORMALIN, formalin_prior))
    prior = prior.reindex(signatures.columns, fill_value=_RARE)
    counts = catalogue.loc[signatures.index].to_numpy(float)
    blocks = np.array_split(counts, 1 + counts.shape[1] // _BLOCK_SAMPLES, axis=1)
    with single_threaded_blas():
        shares = np.hstack([_mean_shares(block, signatures.to_numpy(), prior.to_numpy()) for block in blocks])
    return signatures, pd.DataFrame(shares, signatures.columns, catalogue.columns)


def _mean_shares(counts: np.ndarray, signatures: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Collapsed variational Bayes: EM in which a mutation's own vote is left out of the weights that assign it.

    Single precision takes under half the time, and moves a share by about a millionth.
    """
    counts = (counts / (1 + counts.sum(axis=0) / _MOST_MUTATIONS)).astype(np.float32)
    signatures = np.maximum(signatures, _LEAST_ENTRY).astype(np.float32)
    prior = prior[:, None].astype(np.float32)
    transposed = signatures.T.copy()
    squares = transposed**2
    weights = prior + counts.sum(axis=0) / len(prior)
    for step in range(_STEPS):
        expected = signatures @ weights
        ratio = counts / expected
        gain = transposed @ ratio + 1e-30
        assigned = weights * gain
        own_vote = weights * (squares @ (ratio / expected)) / gain
        updated = prior + np.maximum(assigned - own_vote, 0)
        if step >= _PLAIN_STEPS:
            updated *= np.exp(_OVERSHOOT * np.log(updated / weights))  # NumPy vectorises these, but not a power
        weights = updated
    return np.where(counts.any(axis=0), assigned / assigned.sum(axis=0, dtype=float), 0)


def remove_formalin(catalogue: pd.DataFrame) -> pd.DataFrame:
    """Take the expected formalin artefacts out of the substitutions of FFPE samples.

    Formalin is fitted beside COSMIC's signatures, and each channel keeps the part that the others explain. Both
    of the spectra of Guo et al. (2022, Nature Communications 13:4487) are offered, so the protocol need not be known.

    Parameters
    ----------
    catalogue : DataFrame
        Channels x samples, in mutations: SBS96 or a finer kind. Any other kind comes back unchanged.

    Returns
    -------
    DataFrame
        The same channels and samples, in mutations, which are no longer whole numbers.
    """
    catalogue = tables.checked_catalogue(catalogue)
    if channels.cosmic_kind(catalogue.index) != "SBS96":
        return catalogue
    signatures, shares = fit_shares(channels.as_sbs96(catalogue), _DECLARED_FORMALIN)
    damage = signatures[FORMALIN] @ shares.loc[FORMALIN] / (signatures @ shares)
    trinucleotides = catalogue.index.str.extract(r"(.\[.>.\].)", expand=False)
    return catalogue * (1 - damage.reindex(trinucleotides).fillna(0).to_numpy())

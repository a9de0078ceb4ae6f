"""Whether counts are better explained by signatures as a genome shows them, or as an exome does."""

import numpy as np

_MOST_SAMPLES = 32
_MOST_MUTATIONS = 1500  # N mutations count as N / (1 + N / this), as no signature is exact
_STEPS = 40


def exome_evidence(counts: np.ndarray, genome: np.ndarray, exome: np.ndarray) -> np.ndarray:
    """The log likelihood ratio for an exome, in each of some samples (columns) spread over the range of burdens."""
    totals = counts.sum(axis=0)
    order = np.lexsort((np.arange(len(counts)) @ counts, totals))[np.count_nonzero(totals <= 0) :]
    chosen = order[np.linspace(0, len(order) - 1, min(len(order), _MOST_SAMPLES)).astype(int)]
    counts = counts[:, chosen] / (1 + totals[chosen] / _MOST_MUTATIONS)
    return _log_likelihood(counts, exome) - _log_likelihood(counts, genome)


def _log_likelihood(counts: np.ndarray, signatures: np.ndarray) -> np.ndarray:
    """Of the best mix for each sample, by over-relaxed EM."""
    signatures = signatures / np.maximum(signatures.sum(axis=0), 1e-300) + 1e-7
    shares = np.full((signatures.shape[1], counts.shape[1]), 1 / signatures.shape[1])
    for step in range(_STEPS):
        shares *= (signatures.T @ (counts / (signatures @ shares))) ** (1.0 if step < 3 else 1.7)
        shares /= shares.sum(axis=0)
    return (counts * np.log(signatures @ shares)).sum(axis=0)

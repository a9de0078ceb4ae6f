"""Exposures by weighted least squares, with no prior and no floor at zero: noisier than a fit's, but unbiased."""

import numpy as np
import pandas as pd

from sigkit.results import Fit

_RIDGE = 1e-10  # relative; signatures that depend on each other share what they cannot be told apart by


def unmixing(signatures: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The N x K matrix that turns a sample's counts into exposures, from K x N signatures and K expected counts."""
    weighted = signatures.T / (expected + 1)
    information = weighted @ signatures
    ridge = _RIDGE * np.trace(information) * np.eye(len(information))
    return np.linalg.solve(information + ridge, weighted)


def unconstrained_exposures(fit: Fit, names: pd.Index, samples: pd.Index) -> tuple[np.ndarray, np.ndarray]:
    """Names x samples exposures once those signatures take up what the fit left over, and their Poisson variances."""
    signatures = fit.signatures[names].to_numpy()
    expected = fit.reconstruction[samples].to_numpy()
    residuals = fit.catalogue[samples].to_numpy() - expected
    weights = None if fit.weights is None else fit.weights[samples].to_numpy()
    exposures = fit.exposures.loc[names, samples].to_numpy(float, copy=True)
    variances = np.empty(exposures.shape)
    for sample, means in enumerate(expected.clip(0).T):
        seen = signatures
        if weights is not None:
            seen = signatures * weights[:, [sample]]
            seen /= np.maximum(seen.sum(axis=0), 1e-300)
        matrix = unmixing(seen, means)
        exposures[:, sample] += matrix @ residuals[:, sample]
        variances[:, sample] = np.square(matrix) @ means
    return exposures, variances

"""What a fitted model says about its exposures, and how sure its signatures are."""

import numpy as np

from sigkit.solvers.model.factorisation import Factorisation

LEVEL = 0.95
_WIDTH = 2.2  # Student's t at that level, for a variance taken from about a dozen replicates
_REFIT_STEPS = 16


def called_exposures(model: Factorisation, counts: np.ndarray) -> np.ndarray:
    """Share out each sample's `counts` among the signatures that it probably has: signatures x samples."""
    shares = model.shares.T.astype(float) + 1e-12
    signatures = model.signatures + 1e-12
    shares *= (model.presence.T >= 0.5) | (shares == shares.max(axis=0))
    return shares * (signatures @ (counts / (signatures.T @ shares)))


def refitted_replicate(model: Factorisation, fixed: int, rng: np.random.Generator) -> np.ndarray:
    """The signatures estimated again from a catalogue that is simulated from the model."""
    replicate = model.freed(fixed)
    replicate.posterior.redraw(model.expected, rng)
    return replicate.infer(2).fit(_REFIT_STEPS).signatures


def intervals(
    signatures: np.ndarray, replicates: np.ndarray, between: np.ndarray, information: np.ndarray, fixed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Lower and upper limits for each channel, from the replicates' error and the variance `between` searches.

    The prior holds an undetermined channel at zero in every replicate, so the error is never taken below
    what the likelihood's curvature (`information`) allows.
    """
    error = np.maximum(((replicates - signatures) ** 2).mean(axis=0), 1 / (information + 1e-12))
    width = _WIDTH * np.sqrt(error + between)
    width[:fixed] = 0
    return np.maximum(signatures - width, 0), np.minimum(signatures + width, 1)

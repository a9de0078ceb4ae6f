"""The posterior of a batch of samples' shares. Nothing here lets one sample affect another, not even by rounding."""

import numpy as np

from sigkit.solvers.jit import kernel
from sigkit.solvers.model import constants
from sigkit.solvers.model.levels import CENTRES, LEVELS, WIDTHS
from sigkit.solvers.model.likelihood import DISPERSION, OBSERVED, PADDING, UNIT
from sigkit.solvers.model.noise import Noise, Residuals, Spectra
from sigkit.solvers.model.propagation import propagate
from sigkit.solvers.model.state import ABSENT, FIELDS, MARGINAL_FIELDS, MEAN, PRECISION, SHARE, SITE_PRECISION

_DAMPING = 0.8  # how far a pass moves each marginal, which sets the pace but not where it ends
NOT_WANTED = np.empty((0, 0), np.float32)


class Posterior:
    """Each sample's shares of some signatures, and the noise and priors under which they are being found.

    Parameters
    ----------
    spectra : Spectra
    signatures : (signatures, channels)
    prior : (signatures, levels)
    departures : (departures, channels), optional
        The directions in which real tumours usually depart from a fit, over the square root of that fit.
    """

    def __init__(
        self, spectra: Spectra, signatures: np.ndarray, prior: np.ndarray, departures: np.ndarray = NOT_WANTED
    ) -> None:
        self.spectra = spectra
        self.signatures = np.ascontiguousarray(signatures, np.float32)
        self.departures = np.ascontiguousarray(departures, np.float32)
        self.priors = np.ascontiguousarray(prior[None], np.float32)
        self.states = np.tile(_starting_state(prior), (len(spectra.unit), 1, 1))
        self.marginals = np.zeros((0, 0, MARGINAL_FIELDS), np.float32)
        self.leverages = np.zeros_like(spectra.unit)
        self.set_noise(np.full((len(spectra.unit), 1), Noise().misfit, np.float32))

    @property
    def shares(self) -> np.ndarray:
        """Samples x signatures: the means of the joint posterior."""
        return np.maximum(self.states[..., MEAN], 0)

    def set_noise(self, misfits: np.ndarray, dispersion: float = 0.0, fit: Residuals | None = None) -> None:
        """Weigh the cells by each sample's misfit (samples x 1), and the dispersion of the parts of `fit`."""
        observed, unit = self.spectra
        self.misfits = misfits
        unit = unit + constants.INFLATION * misfits / unit.shape[1]
        padding = constants.PSEUDOCOUNT * unit
        relative = np.full_like(unit, 1e-6)
        if fit is not None:
            relative += dispersion * (fit.squares + padding**2) / (fit.expected**2 + padding**2)
        self.cells = np.stack([observed, unit, relative, padding], axis=1)

    def propagate(
        self, *, screen: bool, leverages: bool = False, hessian: np.ndarray = NOT_WANTED, slope: np.ndarray = NOT_WANTED
    ) -> tuple[float, float]:
        """One pass of `propagation.propagate`."""
        return propagate(
            self.cells,
            self.departures,
            constants.DEPARTURE_INFLATION * self.misfits[:, 0] / self.signatures.shape[1],
            self.signatures,
            self.priors,
            self.states,
            _DAMPING,
            constants.PLAUSIBLE,
            screen,
            self.marginals,
            self.leverages if leverages else NOT_WANTED,
            hessian,
            slope,
        )

    def refine(self) -> None:
        """Two passes that leave `marginals`: one lets the latest arrivals settle, and one weighs every signature."""
        if not len(self.marginals):
            self.marginals = np.zeros((*self.states.shape[:2], MARGINAL_FIELDS), np.float32)
        self.propagate(screen=False, leverages=True)
        self.propagate(screen=True, leverages=True)

    def resolved_levels(self) -> np.ndarray:
        """Samples x signatures x levels: the marginals, where a trace that cannot be told from zero counts as zero."""
        trace = np.minimum(2 / np.sqrt(self.states[..., PRECISION]), constants.TRACE)
        part_above_trace = np.clip((CENTRES - trace[..., None]) / WIDTHS + 0.5, 0, 1)
        levels = self.marginals[..., :LEVELS] * part_above_trace.astype(np.float32)
        levels[..., ABSENT] = 0
        levels[..., ABSENT] = np.maximum(1 - levels.sum(axis=2), 0)
        return levels

    def weights(self, expected: np.ndarray) -> np.ndarray:
        """One over the variance of each cell, about these fractions."""
        padded = expected + self.cells[:, PADDING]
        return 1 / (padded * (self.cells[:, UNIT] + self.cells[:, DISPERSION] * padded))

    def redraw(self, expected: np.ndarray, rng: np.random.Generator) -> None:
        """Replace the counts with new ones that have the present noise about these fractions."""
        self.cells = self.cells.copy()
        unit, dispersion = self.cells[:, UNIT], self.cells[:, DISPERSION]
        self.cells[:, OBSERVED] = unit * rng.poisson(rng.gamma(1 / dispersion, dispersion) * expected / unit)

    def residuals(self) -> Residuals:
        expected, squares = contributions(self.shares, self.signatures)
        return Residuals(self.spectra, expected, squares, 1 - np.clip(self.leverages, 0, 0.99))


def _starting_state(prior: np.ndarray) -> np.ndarray:
    """Sites as wide as the prior for the signatures that it favours, or for its likeliest eight."""
    prevalence = 1 - prior[:, ABSENT]
    active = prevalence >= min(0.1, np.sort(prevalence)[-8:][0])
    state = np.zeros((len(prior), FIELDS), np.float32)
    state[:, ABSENT] = ~active
    state[:, SHARE] = prior @ CENTRES / prevalence
    state[:, MEAN] = active * (prior @ CENTRES)
    state[:, SITE_PRECISION] = active / (prior @ CENTRES**2)
    return state


@kernel
def contributions(shares: np.ndarray, signatures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sum of the signatures' contributions to each cell, and of their squares.

    Unlike in BLAS, a row's rounding does not depend on the other rows.
    """
    sums = np.zeros((len(shares), signatures.shape[1]), np.float32)
    squares = np.zeros_like(sums)
    for g in range(len(shares)):
        for n in range(len(signatures)):
            if shares[g, n] > 0:
                for k in range(signatures.shape[1]):
                    part = shares[g, n] * signatures[n, k]
                    sums[g, k] += part
                    squares[g, k] += part * part
    return sums, squares

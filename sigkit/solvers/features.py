"""pmsignature's mixed-membership model (Shiraishi et al. 2015), fitted by accelerated EM over the non-zero cells.

A signature is a product of independent distributions, one for each feature of a mutation. The parameters are one
array with a column for each signature: a row for each value of each feature, then a row of memberships a sample.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sigkit.solvers.jit import kernel
from sigkit.solvers.logarithm import vector_log

_FLOOR = 1e-20


class Estimate(NamedTuple):
    parameters: np.ndarray  # (values + G) x N
    log_likelihood: float
    converged: bool


@dataclass(frozen=True)
class Mixture:
    """Counts as their non-zero cells, sample by sample, with the features of the channels that occur."""

    counts: np.ndarray  # of each cell
    channels: np.ndarray  # of each cell, as a row of `codes` and `fixed`
    starts: np.ndarray  # G + 1: where each sample's cells begin
    codes: np.ndarray  # channels x features: the parameter row of the channel's value
    edges: np.ndarray  # features + 1: where each feature's rows begin
    fixed: np.ndarray  # channels x F: distributions that are neither factorised nor fitted

    @classmethod
    def of(cls, counts: np.ndarray, codes: np.ndarray, edges: np.ndarray, fixed: np.ndarray) -> "Mixture":
        """From K x G counts with no empty sample, K x features codes and K x F fixed distributions."""
        seen = counts.any(axis=1)
        by_sample = counts[seen].T
        samples, channels = np.nonzero(by_sample)
        starts = np.searchsorted(samples, np.arange(len(by_sample) + 1))
        tables = np.ascontiguousarray(codes[seen]), edges, np.ascontiguousarray(np.maximum(fixed[seen], _FLOOR))
        return cls(by_sample[samples, channels], channels.astype(np.uint32), starts, *tables)

    def random_start(self, rank: int, rng: np.random.Generator) -> np.ndarray:
        """Every distribution drawn from a flat Dirichlet."""
        parameters = rng.standard_exponential((self.edges[-1] + len(self.starts) - 1, rank))
        _normalise(parameters, self.edges)
        return parameters

    def step(self, parameters: np.ndarray) -> tuple[np.ndarray, float]:
        """One EM update, and the log-likelihood before it."""
        updated = np.zeros(parameters.shape)
        likelihood = _allocate(self.counts, self.channels, self.starts, self.codes, self.fixed, parameters, updated)
        _normalise(updated, self.edges)
        return updated, likelihood

    def maximise(self, start: np.ndarray, tolerance: float, iterations: int) -> Estimate:
        """EM with SQUAREM's extrapolation (Varadhan and Roland 2008), until a cycle gains under `tolerance`."""
        now = start
        reached = -np.inf
        longest = 1.0
        for _ in range(math.ceil(iterations / 3)):
            once, likelihood = self.step(now)
            if likelihood - reached < tolerance:
                return Estimate(now, likelihood, True)
            twice, reached = self.step(once)
            first = once - now
            second = twice - 2 * once + now
            length = min(max(np.sqrt(np.vdot(first, first) / (np.vdot(second, second) + 1e-300)), 1), longest)
            leap = np.maximum(now + 2 * length * first + length**2 * second, 0.1 * twice)
            _normalise(leap, self.edges)
            settled, at_leap = self.step(leap)
            if at_leap >= reached:
                now = settled
                if length == longest:
                    longest *= 4
            else:
                now = twice
                longest = max(longest / 4, 1)
            reached = likelihood
        return Estimate(now, self.step(now)[1], False)


@kernel
def _allocate(
    counts: np.ndarray,
    channels: np.ndarray,
    starts: np.ndarray,
    codes: np.ndarray,
    fixed: np.ndarray,
    parameters: np.ndarray,
    tallies: np.ndarray,
) -> float:
    """Add to `tallies` the mutations that each parameter is expected to account for; return the log-likelihood."""
    rank = parameters.shape[1]
    held = fixed.shape[1]
    values = len(parameters) - len(starts) + 1
    spectra = np.ones((len(codes), rank))
    pulls = np.zeros((len(codes), rank))
    fitted = np.empty(len(counts))
    for k in range(len(codes)):
        for n in range(held):
            spectra[k, n] = fixed[k, n]
        for row in codes[k]:
            for n in range(held, rank):
                spectra[k, n] *= parameters[row, n]
    for sample in range(len(starts) - 1):
        shares, tally = parameters[values + sample], tallies[values + sample]
        for cell in range(starts[sample], starts[sample + 1]):
            channel = channels[cell]
            total = 0.0
            for n in range(rank):
                total += spectra[channel, n] * shares[n]
            fitted[cell] = total
            ratio = counts[cell] / total
            for n in range(rank):
                tally[n] += ratio * spectra[channel, n]
                pulls[channel, n] += ratio * shares[n]
        for n in range(rank):
            tally[n] *= shares[n]
    for k in range(len(codes)):
        for row in codes[k]:
            for n in range(held, rank):
                tallies[row, n] += spectra[k, n] * pulls[k, n]
    likelihood = 0.0
    for cell in range(len(counts)):
        likelihood += counts[cell] * vector_log(fitted[cell])
    return likelihood


@kernel
def _normalise(parameters: np.ndarray, edges: np.ndarray) -> None:
    """Make each feature's rows sum to 1 down a column, and each sample's row sum to 1."""
    rank = parameters.shape[1]
    for feature in range(len(edges) - 1):
        for n in range(rank):
            total = 0.0
            for row in range(edges[feature], edges[feature + 1]):
                total += parameters[row, n] + _FLOOR
            for row in range(edges[feature], edges[feature + 1]):
                parameters[row, n] = (parameters[row, n] + _FLOOR) / total
    for row in range(edges[-1], len(parameters)):
        total = 0.0
        for n in range(rank):
            total += parameters[row, n] + _FLOOR
        for n in range(rank):
            parameters[row, n] = (parameters[row, n] + _FLOOR) / total

"""Hamiltonian Monte Carlo (Neal 2011) for positive parameters.

A parameter is ``scale * softplus(y)``, where the scale is its spread with all others held. The map is logarithmic
near zero and linear far from it, so the curvature in y stays near 1 whether an exposure is absent or huge. A step
costs three matrix products, however many mutations there are.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sigkit.errors import whole_number
from sigkit.limits import check_size
from sigkit.progress import track

_ACCEPTANCE = 0.8  # that the step size is tuned to
_WINDOWS = (0, 0.1, 0.25, 0.5, 0.75)  # shares of the warm-up at which scales are set again
_LINEAR = np.float32(30)  # beyond this, softplus is the identity


class Density:
    """A density over D x C arrays of positive numbers, whose C columns are independent."""

    def log_density(self, x: np.ndarray) -> np.ndarray:
        """Up to a constant, for each column. `x` is float64."""
        raise NotImplementedError

    def slope(self, x: np.ndarray) -> np.ndarray:
        """The gradient of `log_density`, as a new array. `x` is float32: rounding costs acceptance, not accuracy."""
        raise NotImplementedError

    def precision(self, x: np.ndarray) -> np.ndarray:
        """Roughly, each parameter's inverse variance around `x` with the others held."""
        raise NotImplementedError

    def refresh(self, x: np.ndarray, rng: np.random.Generator, learning: bool) -> bool:
        """Draw any further parameters given `x`, and say whether that changed the density."""
        return False


def column(*parts: np.ndarray) -> np.ndarray:
    """Arrays laid end to end, as the state of a single chain."""
    return np.concatenate(parts, axis=None)[:, None]


class Chain:
    """A chain for each column of `start` (D x C), each with its own step size."""

    def __init__(self, posterior: Density, start: np.ndarray, rng: np.random.Generator, steps: int) -> None:
        self.posterior, self.rng, self.steps = posterior, rng, steps
        self.size = np.full(start.shape[1], 0.5 * len(start) ** -0.25)
        self.x = start
        self._rescale(start)

    def warm_up(self, iterations: int, label: str = "Warming up") -> None:
        """Move towards the posterior while tuning scales and step sizes."""
        windows = {round(end * iterations): round(begin * iterations) for begin, end in pairwise(_WINDOWS)}
        settled = round(_WINDOWS[-1] * iterations)
        total = np.zeros(self.x.shape)
        since = 0
        sizes = []
        for done in track(range(1, iterations + 1), label):
            accepted = self._advance(learning=done <= settled)
            total = total + self.x
            since += 1
            self.size *= np.exp((accepted - _ACCEPTANCE) * 1.5 / np.sqrt(since + 4))
            if done > settled:
                sizes.append(self.size.copy())
            elif done in windows:
                self._rescale(total / since)
                total = np.zeros(self.x.shape)
                since = 0
        if sizes:
            self.size = np.exp(np.log(sizes).mean(axis=0))

    def draws(self, count: int, label: str = "Sampling") -> Iterator[np.ndarray]:
        """Yield the next states."""
        for _ in track(range(count), label):
            self._advance(learning=False)
            yield self.x

    def _rescale(self, typical: np.ndarray) -> None:
        self.scale = (self.posterior.precision(typical) ** -0.5).astype(np.float32)
        relative = np.maximum(self.x / self.scale, 1e-8)
        self.y = (relative + np.log(-np.expm1(-relative))).astype(np.float32)
        self.x, self.height = self._measure(self.y)

    def _measure(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The parameters at `y`, and the log density of `y`."""
        exact = y.astype(float)
        softplus = np.maximum(exact, 0) + np.log1p(np.exp(-np.abs(exact)))
        x = self.scale * softplus
        return x, self.posterior.log_density(x) + (exact - softplus).sum(axis=0)

    def _force(self, y: np.ndarray) -> np.ndarray:
        odds = np.exp(np.minimum(y, _LINEAR))
        x = np.maximum(np.log1p(odds), y)
        x *= self.scale
        force = self.posterior.slope(x)
        force *= self.scale
        force *= odds
        force += 1
        odds += 1
        force /= odds
        return force

    def _advance(self, learning: bool) -> np.ndarray:
        """One trajectory of leapfrog steps. Returns each column's probability of acceptance."""
        # Sizes vary, so that no trajectory length resonates and a tight corner can be left.
        size = (self.size * self.rng.uniform(0.6, 1.4, self.size.shape)).astype(np.float32)
        momentum = self.rng.standard_normal(self.y.shape, np.float32)
        square = size**2
        before = self.height - np.square(momentum, dtype=float).sum(axis=0) / 2
        with np.errstate(all="ignore"):  # a trajectory that diverges ends in NaN, and is refused
            move = size * momentum + square / 2 * self._force(self.y)
            y = self.y + move
            for _ in range(self.steps - 1):
                force = self._force(y)
                force *= square
                move += force
                y += move
            momentum = move / size + size / 2 * self._force(y)
            x, height = self._measure(y)
            gain = height - np.square(momentum, dtype=float).sum(axis=0) / 2 - before
            chance = np.where(np.isfinite(gain), np.exp(np.minimum(gain, 0)), 0)
        taken = self.rng.random(len(chance)) < chance
        self.x = np.where(taken, x, self.x)
        self.y = np.where(taken, y, self.y)
        self.height = np.where(taken, height, self.height)
        if self.posterior.refresh(self.x, self.rng, learning):
            self.height = self._measure(self.y)[1]
        return chance


class Schedule(NamedTuple):
    """How long a chain runs: trajectories to warm up, trajectories to keep, and leapfrog steps in each."""

    warmup: int
    draws: int
    steps: int

    @classmethod
    def checked(cls, warmup: int, draws: int, steps: int, parameters: int) -> "Schedule":
        """A schedule from a user's options, for draws of so many `parameters`."""
        schedule = cls(
            whole_number("warmup", warmup, 10), whole_number("draws", draws, 4), whole_number("steps", steps)
        )
        check_size("matrix cells", schedule.draws * parameters, "The sample of the posterior")
        return schedule

    def trial(self) -> "Schedule":
        """A shorter run, to compare ranks."""
        return Schedule(max(self.warmup // 2, 10), max(self.draws // 5, 4), max(self.steps // 2, 1))

    def warmed(self, posterior: Density, start: np.ndarray, rng: np.random.Generator) -> Chain:
        """A chain from `start` (D x C), ready to draw."""
        chain = Chain(posterior, start, rng, self.steps)
        chain.warm_up(self.warmup)
        return chain

"""The search over rank: add a signature while one pays for itself, and remove any that has stopped paying."""

from dataclasses import dataclass

import numpy as np

from sigkit.solvers.model.factorisation import Factorisation
from sigkit.solvers.model.proposals import propose
from sigkit.solvers.similarity import closest_mix

# Limits on effort, which trade time against thoroughness.
_CANDIDATES = 4  # for a new signature, which must all fail before growth stops
_CYCLES = 2  # of growing and pruning
_LAPS = 4  # of ten steps, that a trial gets
_MOST_REMOVALS = 4  # tried in a cycle
_HOPELESS = 5  # a trial is given up when it trails by the cost of this many signatures
_NEARLY_A_MIX = 0.9  # the cosine to a mix of the others from which a signature is tried for removal
_SAFE_SUPPORT = 3  # likewise, the multiple of its cost below which it is


def gain(larger: Factorisation, smaller: Factorisation) -> float:
    """Nats by which the larger model is better, by the less favourable of its two scores.

    A mix of signatures that often occur together raises the evidence, by making samples sparser, but not
    the accuracy; a signature that fits only noise does the opposite.
    """
    return min(larger.evidence - smaller.evidence, larger.accuracy - smaller.accuracy)


def lead_of(trial: Factorisation, current: Factorisation) -> float:
    """Fit `trial` until it leads `current` or could not at its present pace; return its lead."""
    trial.infer(2)
    lead = -np.inf
    for laps_left in range(_LAPS, 0, -1):
        trial.fit(10)
        last = lead
        lead = gain(trial, current) if trial.rank > current.rank else -gain(current, trial)
        projected = lead + (lead - last) * laps_left / 2  # if the laps left gain half as fast
        if lead > 0 or projected < 0 or lead < -_HOPELESS * trial.cost.max():
            break
    return lead


def best_birth(model: Factorisation, rng: np.random.Generator) -> tuple[float, Factorisation | None]:
    """The first candidate that improves the model or, failing that, the best; and its lead."""
    best: tuple[float, Factorisation | None] = -np.inf, None
    for signature, shares in propose(model, rng, _CANDIDATES):
        trial = model.plus(signature, shares)
        if (lead := lead_of(trial, model)) > best[0]:
            best = lead, trial
        if lead > 0:
            break
    return best


def doubtful(model: Factorisation) -> list[int]:
    """Free signatures that the samples hardly need or that are nearly a mix of the others; the weakest first."""
    if model.rank == 1:
        return []
    support = np.maximum(model.support.sum(axis=0), 1e-9)
    doubt = {}
    for row in range(model.fixed, model.rank):
        cosine = closest_mix(np.delete(model.signatures, row, axis=0).T, model.signatures[row])[0]
        doubt[row] = max(cosine / _NEARLY_A_MIX, _SAFE_SUPPORT * model.cost[row] / support[row])
    ranked = sorted(doubt, key=lambda row: -doubt[row])
    return [row for place, row in enumerate(ranked) if place < 2 or doubt[row] > 1]


def best_death(model: Factorisation) -> tuple[float, Factorisation | None]:
    """The model that loses least by giving up one signature, and its lead."""
    trials = (model.without(row) for row in doubtful(model)[:_CANDIDATES])
    leads = ((lead_of(trial, model), trial) for trial in trials)
    return max(leads, key=lambda pair: pair[0], default=(-np.inf, None))


def neighbours(model: Factorisation, rng: np.random.Generator) -> dict[int, float]:
    """The lead of the best model with one signature fewer and with one more, by rank, where there is one."""
    rivals = best_death(model), best_birth(model, rng)
    return {rival.rank: lead for lead, rival in rivals if rival is not None}


@dataclass
class Search:
    """A search that goes one step at a time, so that it can show progress and be stopped.

    It grows to `limit` signatures at most. With `exactly`, it then goes on to that many whether or not they pay.
    """

    model: Factorisation
    rng: np.random.Generator
    limit: int
    exactly: bool = False
    cycles_left: int = _CYCLES
    has_grown: bool = False
    finished: bool = False

    def step(self) -> "Search":
        if self.model.evidence == -np.inf:
            self.model.infer(4).settle(8)
        elif self.cycles_left:
            if not self._grow():
                self._prune()
        elif self.exactly and self.model.rank != self.limit:
            self._force()
        else:
            if self.model.rank > self.model.fixed:
                self.model = self.model.settle(48).sharpened()
            self.finished = True
        return self

    def _grow(self) -> bool:
        if self.model.rank >= self.limit:
            return False
        lead, larger = best_birth(self.model, self.rng)
        if larger is None or lead <= 0:
            return False
        self.model = larger.settle(8 if lead > larger.cost[-1] else 24)
        self.has_grown = True
        return True

    def _prune(self) -> None:
        """End a cycle. Another follows only if this one both added and removed a signature."""
        rank = self.model.rank
        alive = list(range(rank))
        suspects = doubtful(self.model.settle(64))[:_MOST_REMOVALS] if self.has_grown else []
        for row in suspects:
            smaller = self.model.without(alive.index(row))
            if smaller.rank and lead_of(smaller, self.model) > 0:
                self.model = smaller.settle(24)
                alive.remove(row)
        self.cycles_left = self.cycles_left - 1 if self.model.rank < rank else 0
        self.has_grown = False

    def _force(self) -> None:
        model = self.model
        if model.rank < self.limit:
            model = model.overstretched()
            changed = best_birth(model, self.rng)[1]
        else:
            changed = best_death(model)[1]
        if changed is None:  # an exact fit leaves no residual to propose from
            changed = model.plus(self.rng.dirichlet(np.ones(model.signatures.shape[1])), np.zeros(len(model.shares)))
        self.model = changed.settle(48)

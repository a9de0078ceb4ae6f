"""From clues to probabilities, verdicts and intervals."""

import numpy as np
from scipy.special import expit, logit

from sigkit.analyses.processes.clues import PROCESSES, Clue
from sigkit.certainty import in_words

_MISS = 0.01  # the chance that a process leaves no mark in one clue, as when a caller filters it out
_FEW = 100  # mutations, at which a fit is halfway from its prior to the data
_OTHER_TUMOURS = 10  # how many samples a process's general prevalence is worth, beside the cohort
_PREVALENCE_STEPS = 30
_CERTAINTY = 0.9
_ODDS_TO_FIND = 20  # the likelihood ratio that a sample's own mutations must give
_FEWEST_TO_FIND = 5  # mutations; fewer may all come from one event
_FEWEST_TO_CLEAR = 22  # mutations; one in ten smaller samples would have none from a process with a 10% share
RULE = (
    f"*Present* and *absent* each need a probability of {_CERTAINTY:.0%}, and the sample's own mutations must favour "
    f"*present* by {_ODDS_TO_FIND} to 1, or *absent* by at least 5 to 1. *Present* also needs {_FEWEST_TO_FIND} "
    f"mutations, and *absent* {_FEWEST_TO_CLEAR} or, for MMRd on a panel, far fewer than other samples have. "
    "Otherwise we *cannot tell*."
)


def log_ratio(clue: Clue, weight: float, neutral: float, pseudocount: float, when_few: float) -> np.ndarray:
    """The log likelihood ratio that a clue gives for its process: 0 with no mutations, or at the neutral share.

    A fit of few mutations leans on its prior, which moves the neutral share by a factor of up to `when_few`.
    Foreign mutations dilute a true mark and can mimic a false one, so the less decisive reading is taken.
    """
    leaning = _FEW / (clue.total + _FEW)
    marked = clue.marked / (neutral * when_few**leaning) + pseudocount
    of_all = np.log(marked / (clue.total + pseudocount))
    of_own = np.log(marked / (clue.total - clue.foreign + pseudocount))
    return np.logaddexp(np.log(_MISS), np.log1p(-_MISS) + weight * np.clip(0, of_all, of_own))


def probabilities(evidence: np.ndarray, prevalence: float) -> np.ndarray:
    """Each sample's probability, under a prevalence that the cohort's other samples help to set."""
    probability = expit(evidence + logit(prevalence))
    for _ in range(_PREVALENCE_STEPS):
        others = probability.sum() - probability
        prior = (others + _OTHER_TUMOURS * prevalence) / (len(evidence) - 1 + _OTHER_TUMOURS)
        probability = expit(evidence + logit(np.minimum(prior, 0.5)))
    return probability


def verdicts(probability: np.ndarray, clues: list[Clue], ratios: np.ndarray) -> np.ndarray:
    """A verdict for each sample, from clues x samples log ratios. The prevalence alone decides nothing."""
    evidence = ratios.sum(axis=0)
    mutations = np.max([clue.total for clue in clues if clue.name != "burden"], axis=0)
    from_burden = ratios[[clue.name == "burden" for clue in clues]].sum(axis=0)
    can_clear = (mutations >= _FEWEST_TO_CLEAR) | (from_burden <= -logit(_CERTAINTY))
    present = (probability >= _CERTAINTY) & (evidence >= np.log(_ODDS_TO_FIND)) & (mutations >= _FEWEST_TO_FIND)
    against = evidence <= -np.log(PROCESSES[clues[0].process].odds_to_clear)
    absent = (probability <= 1 - _CERTAINTY) & against & can_clear
    return in_words(present, absent)


def share_interval(clue: Clue, probability: np.ndarray, noise: float, misfit: float) -> dict[str, np.ndarray]:
    """A share with its 90% interval, even on the arcsine scale, and from 0 if the process may not be there."""
    total = np.where(clue.total > 0, clue.total, np.nan)
    share = np.minimum(clue.marked / total, 1)
    angle = np.arcsin(np.sqrt(share))
    reach = np.sqrt(noise / total + misfit)
    lower = np.sin(np.maximum(angle - reach, 0)) ** 2
    lower[(probability < _CERTAINTY) & (clue.total > 0)] = 0
    upper = np.sin(np.minimum(angle + reach, np.pi / 2)) ** 2
    return {"share": share, "lower": lower, "upper": upper}

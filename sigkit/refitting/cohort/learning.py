"""Learn the prior from a cohort by stochastic EM.

Real tumours depart from any reference, and in the same way in every sample of a tissue. Plain EM
would learn that departure as a dozen extra signatures. So a pilot first tests whether the residuals
agree between samples. As far as they do, the prior is then held at its sparse start while the
signatures bend to take up what all samples share, and is only slowly let go.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from sigkit.parallel import run_tasks
from sigkit.progress import ignore, listen, track
from sigkit.refitting.cohort.chains import Chains, typical_dispersion
from sigkit.refitting.cohort.prior import Prior, pool_draws

_PILOT_ROUNDS = 9
_ROUNDS = 19
_HELD_ROUNDS = 13
_PRESSED_ROUNDS = 8
_PASSES = 5
_BENDING = 0.05  # Prior variance of a signature's relative change in a channel, at full misfit.
_TYPICAL_CORRELATION = 0.08  # Between the residuals of two real tumours of one type.
_PRIOR_LOG_ODDS = 1.7  # That excess variance is a shared misfit, as it is in real tumours.
_DEGREES_OF_FREEDOM = 60  # Of the agreement statistic, when the reference is right.
_CHANCE_AGREEMENT = 1.55  # Three standard deviations above that statistic's mean.
_SLIGHT_DISPERSION = 0.004  # Misfit well below this cannot mislead the fit.


def learn_prior(batches: Sequence[Chains], base: np.ndarray, workers: int) -> Prior:
    """Learn a prior from samples, starting from the prevalences `base`."""
    reference = batches[0].signatures
    prior = Prior.vague(np.minimum(base + 0.2, np.maximum(base, 0.5)))
    for _ in range(2):
        prior = _update_noise(batches, prior)
    for _ in range(_PILOT_ROUNDS):
        prior = _update_noise(batches, prior)
        prior = _update_shares(batches, prior, base, workers, step=1.0)

    prior = replace(prior, misfit=_misfit(batches, prior.dispersion))
    for done in track(range(_ROUNDS), "Learning from the cohort"):
        if prior.misfit > 0:
            _bend_signatures(batches, reference, prior.misfit)
            prior = _held_back(prior, base, done)
        prior = _update_noise(batches, prior)
        prior = _update_shares(batches, prior, base, workers, 1.0 if done < _HELD_ROUNDS else 0.4)
    return prior


def _held_back(prior: Prior, base: np.ndarray, done: int) -> Prior:
    """Pull the prevalences to their base, and at first below it, to evict signatures that only patch the misfit."""
    hold, press = (prior.misfit * max(1 - done / rounds, 0) for rounds in (_HELD_ROUNDS, _PRESSED_ROUNDS))
    return replace(prior, prevalence=(prior.prevalence + hold * (base - prior.prevalence)) * base**press)


def _update_noise(batches: Sequence[Chains], prior: Prior) -> Prior:
    measured = [chains.measure_dispersion() for chains in batches]
    estimates, variances = np.concatenate(measured, axis=1)
    typical = typical_dispersion(estimates, variances, prior.dispersion)
    for chains, (estimate, variance) in zip(batches, measured, strict=True):
        chains.shrink_dispersion(estimate, variance, typical)
    return replace(prior, dispersion=typical)


def _update_shares(batches: Sequence[Chains], prior: Prior, base: np.ndarray, workers: int, step: float) -> Prior:
    """One round of EM. A step below one averages over rounds, to quieten the sampler's noise."""
    with listen(ignore):
        draws = run_tasks(lambda chains: chains.advance(prior, _PASSES).draws, batches, workers=workers)
    prevalence, histograms = pool_draws(np.concatenate(draws), base, prior.misfit)
    return replace(
        prior,
        prevalence=prior.prevalence + step * (prevalence - prior.prevalence),
        histograms=prior.histograms + step * (histograms - prior.histograms),
    )


def _misfit(batches: Sequence[Chains], dispersion: float) -> float:
    """How surely the samples depart alike from the reference, and by enough to matter: from 0 to 1.

    The squared sum of standardised residuals over their sum of squares is near 1 for independent
    noise, and near 1 + (samples - 1) * correlation for a shared departure. One sample cannot tell
    the two apart, and is then taken for a real tumour.
    """
    parts, information = [], 0.0
    for chains in batches:
        error = np.sqrt(chains.mean * (1 + chains.excess_variance() * chains.mean))
        residual, height = (chains.counts - chains.mean) / error, chains.mean / error
        information += (height**2).mean(axis=1).sum()
        slope = (residual * height).sum(axis=1) / (height**2).sum(axis=1)
        parts.append(residual - slope[:, None] * height)  # An error in a sample's overall height is no misfit.
    residuals = np.concatenate(parts)
    agreement = (residuals.sum(axis=0) ** 2).sum() / max((residuals**2).sum(), 1e-300)
    if_shared = 1 + (len(residuals) - 1) * _TYPICAL_CORRELATION
    evidence = _DEGREES_OF_FREEDOM / 2 * (agreement * (1 - 1 / if_shared) - np.log(if_shared))
    in_noise = expit(evidence + _PRIOR_LOG_ODDS) * dispersion / (dispersion + _SLIGHT_DISPERSION)
    # Exomes hide their dispersion under counting noise, but many together still show what they share.
    shared_variance = max(agreement - _CHANCE_AGREEMENT, 0) / information
    return round(float(max(in_noise, shared_variance / (shared_variance + _SLIGHT_DISPERSION / 2))), 3)


def _bend_signatures(batches: Sequence[Chains], reference: np.ndarray, misfit: float) -> None:
    """A multiplicative update of the signatures, under a gamma prior centred on the reference."""
    observed, exposed = np.zeros_like(reference), np.zeros_like(reference)
    for chains in batches:
        weight = chains.weights / (1 + chains.excess_variance() * chains.mean)
        exposures = (chains.shares * chains.scale).T
        observed += exposures @ (weight * chains.counts / chains.mean)
        exposed += exposures @ weight
    stiffness = 1 / (_BENDING * misfit)
    bent = reference * (stiffness + batches[0].signatures * observed)
    bent /= stiffness + reference * exposed
    bent /= bent.sum(axis=1, keepdims=True)
    for chains in batches:
        chains.use(bent, misfit)

"""The signature that a treatment adds to the background of its controls."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import integrate, stats

from sigkit import tables
from sigkit.analyses.groups import group_codes
from sigkit.errors import InputError, choose, listed, number_between, whole_number
from sigkit.problem import Solution, labelled_fit
from sigkit.results import Fit
from sigkit.solvers.sampling.treatment import Ratio, sample_addition

# Until the controls say otherwise, replicates' totals differ by about 20%. That counts as much as two more controls.
_USUAL_SCATTER = 0.2
_USUAL_FREEDOM = 2
_FEWEST_CONTRASTS = 3  # of four samples; fewer cannot show how replicates vary
_SHARES = np.square(np.linspace(0.005, 0.995, 100))  # a grid that is finest near zero


def treatment_signature(
    catalogue: pd.DataFrame,
    groups: tables.Groups,
    control: Any = "control",
    treated: Any = None,
    *,
    level: float = 0.9,
    seed: int = 0,
) -> Fit:
    """Find the signature that a treatment or knockout adds to the mutations that its controls also get.

    docs/groups.md gives the model, and how well it does.

    Parameters
    ----------
    catalogue : DataFrame
        Channels x samples, in mutations. Any alphabet works.
    groups : Series, dict or list
        Each sample's group. Doses of one agent may share a group.
    control, treated : labels
        The two groups to compare. `treated` is needed only if there are more than two.
    level : float
        Of the intervals.
    seed : int

    Returns
    -------
    Fit
        Of those samples, with the signatures ``background`` and ``treatment``. Its diagnostics hold
        ``signature_lower`` and ``signature_upper``; ``lower`` and ``upper``, in mutations; and ``p_value``, for the two
        groups having one spectrum. If that is not small, the treatment's signature is noise.

    Examples
    --------
    >>> import sigkit
    >>> control = sigkit.simulate({"SBS18": 1}, 3, 1000, noise="poisson").catalogue
    >>> treated = sigkit.simulate({"SBS18": 5, "SBS31": 1}, 3, 1200, seed=1, noise="poisson").catalogue
    >>> clones = control.join(treated.add_suffix("+"))
    >>> fit = sigkit.treatment_signature(clones, ["control"] * 3 + ["cisplatin"] * 3)
    >>> sigkit.match(fit.signatures).at["treatment", "match"]
    'SBS31'
    """
    level = number_between("level", level, 0, 1)
    seed = whole_number("seed", seed, least=0)
    catalogue, is_treated, names = _two_groups(tables.checked_catalogue(catalogue), groups, control, treated)
    counts = catalogue.to_numpy(float)
    rng = np.random.default_rng(seed)
    controls = counts[:, ~is_treated]
    cases = counts[:, is_treated]

    dispersion = _dispersion(controls)
    pooled_controls, pooled_cases = (np.rint(group.sum(axis=1) / dispersion).astype(int) for group in (controls, cases))
    prior = _ratio_of_backgrounds(controls.sum(axis=0), cases.shape[1])
    # The first reading gives the estimates. The second, in which the totals alone set the background, widens limits.
    readings = [sample_addition(pooled_controls, pooled_cases, prior, rng, hold_ratio) for hold_ratio in (False, True)]

    # Each of these is readings x (background, treatment) x draws x channels or samples.
    amounts = np.array(readings)
    spectra = amounts / amounts.sum(axis=-1, keepdims=True)
    shares = np.zeros((*spectra.shape[:3], len(is_treated)))
    for reading, (backgrounds, additions) in enumerate(spectra):
        shares[reading, 1][:, is_treated] = _treatment_shares(cases / dispersion, backgrounds, additions, rng)
    shares[:, 0] = 1 - shares[:, 1]
    exposures = shares * counts.sum(axis=0)

    signatures = amounts[0].sum(axis=1).T / amounts[0].sum(axis=(1, 2))
    signature_lower, signature_upper = _widest(spectra, level)
    solution = Solution(
        signatures,
        exposures[0].mean(axis=1),
        {"p_value": same_spectrum(controls, cases), "dispersion": dispersion, "level": level},
        dict(zip(("lower", "upper"), _widest(exposures, level), strict=True)),
        {"signature_lower": signature_lower.T, "signature_upper": signature_upper.T},
        per_sample={"treated": is_treated},
    )
    parameters = {"seed": seed, "control": names[0], "treated": names[1]}
    labels = pd.Index(["background", "treatment"])
    fit = labelled_fit(solution, labels, catalogue, None, "extract", "treatment", parameters)
    fit.signatures.attrs = dict(catalogue.attrs)
    return fit


def _two_groups(
    catalogue: pd.DataFrame, groups: tables.Groups, control: Any, treated: Any
) -> tuple[pd.DataFrame, np.ndarray, list[str]]:
    """The two groups' samples that have mutations, which of them were treated, and the groups' names."""
    codes, names = group_codes(groups, catalogue.columns)
    control = choose("control group", control, names)
    others = names.drop(control)
    if treated is None and len(others) != 1:
        raise InputError(f"Name the group to compare with '{control}' as treated=. Others: {listed(others) or 'none'}.")
    pair = [control, others[0] if treated is None else choose("treated group", treated, others)]
    members = (codes == names.get_indexer(pair)[:, None]) & catalogue.to_numpy().any(axis=0)
    if not members.any(axis=1).all():
        raise InputError(f"Both '{pair[0]}' and '{pair[1]}' need a sample with mutations.")
    used = members.any(axis=0)
    return catalogue.loc[:, used], members[1, used], pair


def _dispersion(controls: np.ndarray) -> float:
    """Pearson's statistic over its degrees of freedom. Controls that differ make every mutation worth less."""
    residuals = _residuals(controls, controls.mean(axis=1))
    freedom = (len(residuals) - 1) * (controls.shape[1] - 1)
    return max(float(np.square(residuals).sum()) / max(freedom, 1), 1.0)


def _ratio_of_backgrounds(totals: np.ndarray, treated: int) -> Ratio:
    """What the controls' totals say of the background in so many treated samples."""
    freedom = len(totals) - 1 + _USUAL_FREEDOM
    variance = (len(totals) * np.log(totals).var() + _USUAL_FREEDOM * _USUAL_SCATTER**2) / freedom
    return Ratio(np.log(treated / len(totals)), np.sqrt(variance * (1 / treated + 1 / len(totals))), freedom)


def _treatment_shares(
    counts: np.ndarray, backgrounds: np.ndarray, additions: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """For each draw of the two spectra, a draw of each sample's share of the second, under a prior that favours 0."""
    draws = []
    for background, added in zip(backgrounds, additions, strict=True):
        mixes = np.outer(1 - _SHARES, background) + np.outer(_SHARES, added)
        log_likelihoods = np.log(mixes) @ counts
        draws.append(_SHARES[(log_likelihoods + rng.gumbel(size=log_likelihoods.shape)).argmax(axis=0)])
    return np.array(draws)


def _widest(draws: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
    """Limits that hold under both readings, from readings x signatures x draws x anything."""
    lower, upper = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=2)
    return lower.min(axis=0), upper.max(axis=0)


def _residuals(counts: np.ndarray, spectrum: np.ndarray) -> np.ndarray:
    """Each sample's departure from its group's proportions, over the counting noise of `spectrum`'s channels."""
    totals = counts.sum(axis=0)
    seen = spectrum > 0
    departures = counts - np.outer(counts.sum(axis=1) / totals.sum(), totals)
    return departures[seen] / np.sqrt(np.outer(spectrum[seen] / spectrum.sum(), totals))


def same_spectrum(controls: np.ndarray, cases: np.ndarray) -> float:
    """The p-value of Pearson's statistic between the groups, against counting noise and against that within them.

    The second is a rotation test: how often a random contrast of the samples would be as large as that of the groups.
    It holds however few directions the replicates vary in, as when they differ in one process.
    """
    pooled = np.column_stack([controls.sum(axis=1), cases.sum(axis=1)])
    spectrum = pooled.sum(axis=1)
    between = np.square(_residuals(pooled, spectrum)).sum()
    residuals = _residuals(np.hstack([controls, cases]), spectrum)
    p_value = stats.chi2.sf(between, max(len(residuals) - 1, 1))
    contrasts = residuals.shape[1] - 1
    if contrasts < _FEWEST_CONTRASTS or p_value == 1:
        return float(p_value)
    variances = np.square(np.linalg.svd(residuals, compute_uv=False))[:contrasts]
    variances = np.pad(variances, (0, contrasts - len(variances)))
    return float(max(p_value, _chance_of_positive(variances - between)))


def _chance_of_positive(weights: np.ndarray) -> float:
    """That a weighted sum of squared standard normals is above 0, by inverting its characteristic function."""
    weights = weights / np.linalg.norm(weights)

    def integrand(u: float) -> float:
        return np.exp(-np.log(1 - 1j * u * weights).sum() / 2).imag / u

    return min(0.5 + integrate.quad(integrand, 0, np.inf, limit=500)[0] / np.pi, 1)

"""Simulated counterparts of a real cohort, to judge the noise models by."""

import pandas as pd

from sigkit import tables
from sigkit.simulation.api import simulate
from sigkit.simulation.profiles import ProfileLike, learn_profile


def lookalikes(catalogue: pd.DataFrame, profile: ProfileLike | None = None, seed: int = 0) -> dict[str, pd.DataFrame]:
    """A cohort beside simulations of its size and mean burden, as in S3 Fig of Omichessan et al. (2019).

    Parameters
    ----------
    catalogue : DataFrame
        Channels x samples, in mutations.
    profile : str, dict or Profile, optional
        By default, one learned from the catalogue by NNLS on COSMIC.
    seed : int

    Returns
    -------
    dict of DataFrame
        The real catalogue; the zero-inflated Poisson model with each sample's own burden, then with their mean;
        and the Poisson and zero-inflated negative binomial models with that mean.
    """
    real = tables.checked_catalogue(catalogue)
    profile = learn_profile(real, method="cone") if profile is None else profile
    totals = real.sum()
    models = {"ZIP, one burden": "zip", "Poisson": "poisson", "ZINB": "zinb"}
    return {"Real": real, "ZIP, own burdens": simulate(profile, mutations=totals, seed=seed).catalogue} | {
        name: simulate(profile, len(totals), totals.mean(), seed, noise=noise).catalogue
        for name, noise in models.items()
    }

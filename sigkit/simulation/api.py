"""`simulate` and its result."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from sigkit import storage, tables
from sigkit.errors import InputError, choose, number_between, whole_number
from sigkit.limits import check_size
from sigkit.problem import relative_weights
from sigkit.reference import territory_opportunities
from sigkit.results import expected_counts
from sigkit.simulation import profiles
from sigkit.simulation.noise import NOISE_MODELS, draw_counts, draw_exposures

MOST_MUTATIONS = 1e9  # in one sample
DEFAULT_SAMPLES = 30


@dataclass(eq=False, repr=False)
class Simulation:
    """A simulated catalogue and the truth behind it.

    Attributes
    ----------
    catalogue : DataFrame
        Channels x samples, in mutations. Some samples may be empty.
    signatures : DataFrame
        Channels x the profile's signatures.
    exposures : DataFrame
        Signatures x samples, in mutations, before the noise of counting.
    profile : Profile
        Its ``shares`` and its whole ``reference``.
    parameters : dict
    """

    catalogue: pd.DataFrame
    signatures: pd.DataFrame
    exposures: pd.DataFrame
    profile: profiles.Profile
    parameters: dict[str, Any]

    @property
    def summary(self) -> pd.DataFrame:
        """A row a signature: its share in the profile, its share as drawn, its mutations and its carriers."""
        totals = self.exposures.sum(axis=1)
        columns = {"profile_share": self.profile.shares, "drawn_share": totals / (totals.sum() or 1)}
        return pd.DataFrame(columns | {"mutations": totals, "carriers": (self.exposures >= 0.5).sum(axis=1)})

    def save(self, folder: storage.PathLike, *, overwrite: bool = False) -> None:
        """Write ``catalogue.tsv``, ``signatures.tsv``, ``exposures.tsv`` and a manifest to a new folder."""
        with storage.whole_folder(folder, overwrite) as scratch:
            for name in ("catalogue", "signatures", "exposures"):
                storage.write_tsv(getattr(self, name), scratch / f"{name}.tsv")
            storage.write_manifest(
                scratch,
                result="simulation",
                parameters=self.parameters,
                seed=self.parameters["seed"],
                shares=self.profile.shares,
                provenance=self.catalogue.attrs,
            )

    def __repr__(self) -> str:
        totals = self.catalogue.sum()
        return (
            f"Simulation({self.profile.name}, {self.parameters['noise']}: {len(totals):,} samples, "
            f"{(totals == 0).sum():,} empty, mean {totals.mean():,.0f} mutations, {len(self.exposures)} signatures)"
        )

    def _repr_html_(self) -> str:
        share = "{:.1%}".format
        formats = {"profile_share": share, "drawn_share": share, "mutations": "{:,.0f}".format}
        return f"<p><b>{escape(repr(self))}</b></p>{self.summary.to_html(formatters=formats, border=0)}"


def simulate(
    profile: profiles.ProfileLike = "lung",
    samples: int | None = None,
    mutations: float | Sequence[float] | np.ndarray | pd.Series = 1000,
    seed: int = 0,
    *,
    noise: str = "zip",
    pi: float = 0.6,
    dispersion: float = 1.0,
    concentration: float = 5.0,
    overdispersion: float = 0.0,
    signatures: pd.DataFrame | None = None,
    opportunities: pd.DataFrame | pd.Series | None = None,
) -> Simulation:
    """Simulate a catalogue. The default is the zero-inflated Poisson model of Omichessan et al. (2019).

    The exposure of a sample to signature n is 0 with probability `pi`, and otherwise Poisson with mean
    ``q_n r / (1 - pi)``, for shares q and r mutations. Counts are Poisson about signatures x exposures.

    Parameters
    ----------
    profile : str, dict, Series or Profile
        ``breast``, ``lymphoma``, ``lung``, ``melanoma``, proportions by signature, or a learned profile.
    samples : int, optional
        By default 30, or one for each burden in `mutations`.
    mutations : float or sequence
        The mean number in a sample, or one for each sample. A Series also names the samples.
    seed : int
    noise : {"zip", "poisson", "zinb", "dirichlet-multinomial"}
        ``poisson`` has no structural zeros. ``zinb`` draws the other exposures from a negative binomial, which gives
        hypermutated samples. ``dirichlet-multinomial`` draws each sample's shares, then exactly r mutations.
    pi : float
        ``zip`` and ``zinb``: the probability that a signature is absent from a sample.
    dispersion : float
        ``zinb``: a non-zero exposure with mean m has variance ``m + dispersion * m**2``.
    concentration : float
        ``dirichlet-multinomial``: shares are Dirichlet(concentration x q), so a larger value makes samples more alike.
    overdispersion : float
        Any model: a count with mean m has variance ``m + overdispersion * m**2``.
    signatures : DataFrame, optional
        Channels x reference signatures, of any alphabet. See `sigkit.profile` for the default.
    opportunities : DataFrame or Series, optional
        Channels x samples, or one column for all. They reshape each sample's signatures as in `sigkit.refit`.

    Returns
    -------
    Simulation

    Examples
    --------
    >>> import sigkit
    >>> cohort = sigkit.simulate({"SBS1": 1, "SBS4": 3}, samples=50, mutations=2000, noise="poisson")
    >>> cohort.catalogue.shape
    (96, 50)
    >>> (cohort.exposures.sum(axis=1) / cohort.catalogue.sum().sum()).round(2).to_dict()
    {'SBS1': 0.25, 'SBS4': 0.75}
    """
    chosen = profiles.profile(profile, signatures)
    burdens = _burdens(samples, mutations, opportunities)
    check_size("matrix cells", len(burdens) * len(chosen.reference), "The simulation")
    model: dict[str, Any] = {
        "noise": choose("noise model", noise, NOISE_MODELS),
        "pi": number_between("pi", pi, 0, 0.999),
        "dispersion": number_between("dispersion", dispersion, 0, 100),
        "concentration": number_between("concentration", concentration, 0.001),
    }
    overdispersion = number_between("overdispersion", overdispersion, 0, 100)
    seed = whole_number("seed", seed, least=0)
    truth = chosen.signatures
    rng = np.random.default_rng(seed)
    weights = None if opportunities is None else _weights(opportunities, truth, burdens.index)

    exposures = draw_exposures(rng, shares=chosen.shares.to_numpy(), burdens=burdens.to_numpy(), **model)
    counts = draw_counts(rng, model["noise"], expected_counts(truth.to_numpy(), exposures, weights), overdispersion)
    mean = burdens.iloc[0] if np.ndim(mutations) == 0 else burdens.tolist()
    parameters = {"profile": chosen.name, "samples": len(burdens), "mutations": mean, "seed": seed}
    return Simulation(
        pd.DataFrame(counts, truth.index, burdens.index),
        truth,
        pd.DataFrame(exposures, chosen.shares.index, burdens.index),
        chosen,
        parameters | model | {"overdispersion": overdispersion},
    )


def _burdens(samples: int | None, mutations: Any, opportunities: object) -> pd.Series:
    """Each sample's mean number of mutations, by name."""
    names = None
    if isinstance(opportunities, pd.DataFrame) and opportunities.shape[1] > 1:
        names = opportunities.columns
    if isinstance(mutations, pd.Series):
        names = mutations.index
    if np.ndim(mutations):
        count = len(mutations)
    elif names is not None:
        count = len(names)
    else:
        count = DEFAULT_SAMPLES if samples is None else samples
    check_size("samples", count := whole_number("samples", count), "The simulation")
    if samples not in (None, count) or (names is not None and len(names) != count):
        raise InputError("samples, the burdens and the opportunity columns disagree on the number of samples.")
    values = [number_between("mutations", value, 0, MOST_MUTATIONS) for value in np.atleast_1d(mutations).tolist()]
    if names is None:
        names = pd.Index([f"S{number:0{len(str(count))}}" for number in range(1, count + 1)])
    return pd.Series(np.broadcast_to(values, count), names)


def _weights(opportunities: Any, truth: pd.DataFrame, samples: pd.Index) -> np.ndarray:
    empty = pd.DataFrame(0, truth.index, samples)
    sites = tables.checked_opportunities(opportunities, empty)
    weights = relative_weights(sites, territory_opportunities(empty, sites))
    if not (reach := truth.to_numpy().T @ weights).all():
        signature, sample = np.argwhere(reach == 0)[0]
        raise InputError(f"Sample '{samples[sample]}' has no opportunity in any channel of {truth.columns[signature]}.")
    return weights

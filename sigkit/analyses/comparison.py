"""Several methods on one cohort, and what they agree on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy

from sigkit import channels
from sigkit.analyses.matching import match
from sigkit.errors import InputError, choose, listed, number_between
from sigkit.extraction import api as extraction
from sigkit.parallel import Workers
from sigkit.progress import track
from sigkit.refitting import api as refitting
from sigkit.results import Fit
from sigkit.solvers.similarity import cosine_matrix, paired_cosines

DEFAULTS = {"extract": ("negbin", "nmf", "emu", "signer"), "refit": ("cohort", "cone", "deconstructsigs", "strict")}
_LEAST_SHARE = 0.01  # of the average sample, for a refit to count as using a signature


@dataclass(eq=False, repr=False)
class Comparison:
    """What several fits of one cohort agree on. Signatures that are the same across methods form a group.

    Attributes
    ----------
    fits : dict
        Each method's `Fit`.
    summary : DataFrame
        A row a group, best supported first: how many ``methods`` find it, its mean ``share`` of a sample, the
        ``lowest_cosine`` between two of its members, and ``exposure_overlap``: the mutations that all those methods
        give it in the same samples, over the most that any gives. Extractions of COSMIC's kinds add the closest
        COSMIC signature, ``best``, and its ``cosine``.
    members : DataFrame
        A row for each signature of each method: ``group``, ``method``, ``signature``, mean ``share``,
        ``cosine`` to the group's mean, and ``found``, which for a refit means at least 1% of the average sample.
    signatures : DataFrame
        Channels x groups: the members' mean.
    agreement : DataFrame
        Methods x methods: the share of a sample that both give to the same groups, averaged over samples.
    samples : Series
        For each sample, that share averaged over pairs of methods. Missing for an empty sample.
    """

    fits: dict[str, Fit]
    summary: pd.DataFrame
    members: pd.DataFrame
    signatures: pd.DataFrame
    agreement: pd.DataFrame
    samples: pd.Series

    @classmethod
    def of(cls, fits: Mapping[str, Fit], h: float = 0.9) -> "Comparison":
        """Compare ready fits of the same samples. Refits are grouped by signature name, others by cosine `h`."""
        fits = _checked(fits)
        h = number_between("The cut-off h", h, 0, 1)
        first = next(iter(fits.values()))
        by_name = all(fit.task == "refit" for fit in fits.values())
        members = pd.concat({name: fit.summary["share"] for name, fit in fits.items()}, names=["method", "signature"])
        members = members.reset_index()
        if members.empty:
            raise InputError("No method attributes any mutation to a signature, so there is nothing to compare.")
        pairs = list(zip(members["method"], members["signature"], strict=True))
        spectra = np.column_stack([fits[m].signatures[s].loc[first.catalogue.index] for m, s in pairs])
        exposures = np.array([fits[m].exposures.loc[s, first.catalogue.columns] for m, s in pairs])
        members["found"] = members["share"] >= (_LEAST_SHARE if by_name else 0)
        members.insert(0, "group", members["signature"] if by_name else _clusters(spectra, members["method"], h))

        places = members.groupby("group", sort=False).indices
        rows = [_described(members.iloc[own], spectra[:, own], exposures[own]) for own in places.values()]
        summary = pd.DataFrame(rows, list(places)).sort_values(["methods", "share"], ascending=False, kind="stable")
        means = np.column_stack([spectra[:, places[group]].mean(axis=1) for group in summary.index])
        codes = summary.index.get_indexer(members["group"])
        names = summary.index if by_name else [f"group-{number + 1}" for number in range(len(summary))]
        summary.index = pd.Index(names, name="group")

        members = members.assign(group=summary.index[codes], cosine=paired_cosines(spectra, means[:, codes]))
        signatures = pd.DataFrame(means, first.catalogue.index, summary.index.rename(None))
        signatures.attrs = dict(first.catalogue.attrs)
        if not by_name and channels.cosmic_kind(signatures.index):
            summary = summary.join(match(signatures)[["best", "cosine"]])
        agreement, samples = _overlaps(list(fits), members.assign(code=codes), exposures, first.catalogue.sum())
        members = members.iloc[np.argsort(codes, kind="stable")].reset_index(drop=True)
        return cls(fits, summary, members, signatures, agreement, samples)

    def __repr__(self) -> str:
        everywhere = (self.summary["methods"] == len(self.fits)).sum()
        anywhere = (self.summary["methods"] > 0).sum()
        return (
            f"Comparison({', '.join(self.fits)}: all find {everywhere} of {anywhere} signatures, "
            f"and pairs agree on {self.samples.mean():.0%} of a sample)"
        )

    def _repr_html_(self) -> str:
        found = self.summary[self.summary["methods"] > 0]
        table = found.to_html(formatters={"share": "{:.1%}".format}, float_format="{:.2f}".format, na_rep="", border=0)
        return f"<p><b>{escape(repr(self))}</b></p>{table}"


def compare(
    catalogue: pd.DataFrame,
    methods: Sequence[str] | Mapping[str, Mapping[str, Any]] | None = None,
    rank: int | None = None,
    seed: int = 0,
    *,
    task: str | None = None,
    signatures: pd.DataFrame | Sequence[str] | None = None,
    h: float = 0.9,
    workers: Workers = None,
) -> Comparison:
    """Run several methods on one cohort, as Omichessan et al. (2019) advise, and see what they agree on.

    Parameters
    ----------
    catalogue : DataFrame
        Channels x samples, in mutations.
    methods : list of str, or dict of method to options, optional
        At least two. By default, those in `DEFAULTS`.
    rank : int, optional
        For extraction. By default each method's own rule chooses.
    seed : int
    task : {"extract", "refit"}, optional
        By default a refit if `signatures` are given or a method can only refit, and otherwise extraction.
    signatures : DataFrame or list of str, optional
        The reference of a refit.
    h : float
        Extracted signatures form a group if every two of them, each from another method, have this cosine.
    workers : int, Dask client or scheduler address, optional

    Returns
    -------
    Comparison
    """
    h = number_between("The cut-off h", h, 0, 1)
    methods = [methods] if isinstance(methods, str) else methods
    if task is None:
        known = extraction.METHODS | refitting.METHODS
        extracts = all(choose("method", method, known) in extraction.METHODS for method in methods or ())
        task = "extract" if extracts and signatures is None else "refit"
    task = choose("task", task, DEFAULTS)
    misplaced = rank if task == "refit" else signatures
    if misplaced is not None:
        raise InputError("rank= is for extraction and signatures= for refitting. Give the one that suits the methods.")
    table = extraction.METHODS if task == "extract" else refitting.METHODS
    asked = methods if isinstance(methods, Mapping) else {method: {} for method in methods or DEFAULTS[task]}
    options = {choose(f"method to {task} with", method, table): given for method, given in asked.items()}
    if len(options) < 2 or "pca" in options:
        raise InputError("A comparison needs two methods or more, and not 'pca', whose exposures are not mutations.")
    run: Any = extraction.extract if task == "extract" else refitting.refit
    own = {"rank": rank} if task == "extract" else {"signatures": signatures}
    common = {"seed": seed, "workers": workers} | own
    fits = {name: run(catalogue, method=name, **common | dict(options[name])) for name in track(options, "Methods")}
    return Comparison.of(fits, h)


def _checked(fits: Mapping[str, Fit]) -> dict[str, Fit]:
    named = {str(name): fit for name, fit in fits.items()}
    if len(named) < 2:
        raise InputError("A comparison needs two fits or more.")
    shapes = {name: [set(axis) for axis in fit.catalogue.axes] for name, fit in named.items()}
    if others := [name for name, shape in shapes.items() if shape != next(iter(shapes.values()))]:
        raise InputError(f"Fit {listed(others)} has other samples or channels than the first. Fit one catalogue.")
    if signed := [name for name, fit in named.items() if (fit.exposures.to_numpy() < 0).any()]:
        raise InputError(f"Fit {listed(signed)} has negative exposures, which are not mutations. Leave it out.")
    return named


def _clusters(spectra: np.ndarray, methods: pd.Series, h: float) -> np.ndarray:
    """Complete linkage, in which two signatures of one method are too far apart ever to join."""
    if len(methods) < 2:
        return np.ones(len(methods), int)
    codes = pd.factorize(methods)[0]
    distances = np.where(codes[:, None] == codes, 2, 1 - cosine_matrix(spectra, spectra))
    tree = hierarchy.complete(distances[np.triu_indices(len(codes), 1)])
    return hierarchy.fcluster(tree, 1 - h + 1e-12, "distance")


def _described(members: pd.DataFrame, spectra: np.ndarray, exposures: np.ndarray) -> dict[str, float]:
    found = members["found"].to_numpy()
    several = found.sum() > 1
    given = exposures[found]
    return {
        "methods": int(found.sum()),
        "share": (members[found] if found.any() else members)["share"].mean(),
        "lowest_cosine": cosine_matrix(spectra, spectra).min() if several else np.nan,
        "exposure_overlap": given.min(axis=0).sum() / given.max(axis=0).sum() if several else np.nan,
    }


def _overlaps(
    methods: list[str], members: pd.DataFrame, exposures: np.ndarray, totals: pd.Series
) -> tuple[pd.DataFrame, pd.Series]:
    sizes = totals.where(totals > 0).to_numpy(float)
    rows = {method: members.index[members["method"] == method].to_numpy() for method in methods}
    # Least squares can hand out more mutations than a sample has.
    shares = {method: exposures[own] / np.maximum(exposures[own].sum(axis=0), sizes) for method, own in rows.items()}
    agreement = pd.DataFrame(np.eye(len(methods)), methods, methods)
    overlaps = []
    for a, b in combinations(methods, 2):
        _, left, right = np.intersect1d(members["code"][rows[a]], members["code"][rows[b]], return_indices=True)
        overlap = np.minimum(shares[a][left], shares[b][right]).sum(axis=0)
        overlaps.append(np.where(totals > 0, overlap, np.nan))
        agreement.loc[a, b] = agreement.loc[b, a] = np.nanmean(overlaps[-1])
    return agreement, pd.Series(np.mean(overlaps, axis=0), totals.index, name="agreement")

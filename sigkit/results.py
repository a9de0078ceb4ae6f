"""`Fit`, the result of every extraction and refit."""

from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sigkit import storage
from sigkit.certainty import long_table
from sigkit.channels import KINDS
from sigkit.errors import InputError
from sigkit.tables import attrs_of


def expected_counts(signatures: np.ndarray, exposures: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Channels x samples counts that exposures (in mutations) give, under optional opportunity weights."""
    if weights is None:
        return signatures @ exposures
    reach = signatures.T @ weights
    return weights * (signatures @ np.divide(exposures, reach, out=np.zeros(exposures.shape), where=reach != 0))


@dataclass(eq=False, repr=False)
class Fit:
    """Signatures and exposures fitted to a catalogue.

    Attributes
    ----------
    method : str
    catalogue : DataFrame
        Channels x samples, as fitted.
    signatures : DataFrame
        Channels x signatures; each column sums to 1, unless there is a `baseline`.
    exposures : DataFrame
        Signatures x samples, in mutations. Empty samples are zeros.
    diagnostics : dict
        Plain values and DataFrames. Methods that have them use these names:
        ``lower``, ``upper``, ``presence`` and ``detection_limit`` (signatures x samples), with ``level``;
        ``signature_lower`` and ``signature_upper`` (channels x signatures);
        ``signatures``, a row a signature (``stability``, ``support``, ``stand_ins`` ...);
        ``samples``, a row a sample (``unexplained``, ``flagged`` ...);
        ``rank_evidence``, a row a rank with the deciding score first, ``rank_rule`` and ``runner_up_rank``;
        ``converged``; and ``reference``, which says what the signatures were assumed to be.
    parameters : dict
        The seed and options of the call.
    draws : ndarray or None
        Posterior or bootstrap exposures: draws x signatures x samples.
    weights : DataFrame or None
        Channels x samples opportunities, relative to the territory that the signatures are stated in.
    task : {"extract", "refit"}
        Whether the signatures were found in this catalogue, or given. Only given ones compare by name across fits.
    baseline : DataFrame or None
        Channels x 1: a spectrum, as shares of each sample, that the signatures describe departures from.
    """

    method: str
    catalogue: pd.DataFrame
    signatures: pd.DataFrame
    exposures: pd.DataFrame
    diagnostics: dict[str, Any] = field(default_factory=dict)
    parameters: dict[str, Any] = field(default_factory=dict)
    draws: np.ndarray | None = None
    weights: pd.DataFrame | None = None
    task: str = "extract"
    baseline: pd.DataFrame | None = None

    @cached_property
    def reconstruction(self) -> pd.DataFrame:
        """Channels x samples counts that the fit expects."""
        weights = None if self.weights is None else self.weights.to_numpy()
        counts = expected_counts(self.signatures.to_numpy(), self.exposures.to_numpy(), weights)
        if self.baseline is not None:
            counts += self.baseline.to_numpy() * self.catalogue.sum().to_numpy()
        return pd.DataFrame(counts, self.catalogue.index, self.catalogue.columns)

    @property
    def shares(self) -> pd.DataFrame:
        """Signatures x samples exposures as fractions of each sample's mutations; zeros for an empty sample."""
        totals = self.catalogue.sum()
        return self.exposures / totals.where(totals > 0, 1)

    @cached_property
    def quality(self) -> pd.DataFrame:
        """A row a sample: mutations, reconstruction cosine (missing if empty), then the method's own columns."""
        observed = self.catalogue.to_numpy(float)
        expected = self.reconstruction.to_numpy()
        norms = np.linalg.norm(observed, axis=0) * np.linalg.norm(expected, axis=0)
        cosine = np.einsum("kg,kg->g", observed, expected) / np.where(norms > 0, norms, 1)
        totals = self.catalogue.sum()
        table = pd.DataFrame({"mutations": totals, "cosine": np.where(totals > 0, cosine, np.nan)})
        own = self.diagnostics.get("samples")
        return table if own is None else table.join(own.drop(columns=table.columns, errors="ignore"))

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row a signature in use, largest first: mutations, mean share, carriers, the method's columns."""
        totals = self.exposures.sum(axis=1)
        share = self.shares.sum(axis=1) / max(self.catalogue.any().sum(), 1)
        table = pd.DataFrame({"mutations": totals, "share": share, "carriers": (self.exposures >= 0.5).sum(axis=1)})
        if (own := self.diagnostics.get("signatures")) is not None:
            table = table.join(own.drop(columns=table.columns, errors="ignore"))
        return table[(self.exposures != 0).any(axis=1)].sort_values("mutations", ascending=False, kind="stable")

    @property
    def table(self) -> pd.DataFrame:
        """A row a sample and signature: mutations, share, its lower and upper bounds, probability and verdict.

        What the method does not give is missing.
        """
        return long_table(self, self.exposures.index)

    def save(self, folder: storage.PathLike, *, overwrite: bool = False) -> None:
        """Write the fit to a new folder that `load` opens. Every table is also written as TSV."""
        tables = {name: value for name, value in self.diagnostics.items() if isinstance(value, pd.DataFrame)}
        values = {name: value for name, value in self.diagnostics.items() if name not in tables}
        own = {name: getattr(self, name) for name in _OWN_TABLES if getattr(self, name) is not None}
        with storage.whole_folder(folder, overwrite) as scratch:
            (scratch / "exact").mkdir()
            (scratch / "diagnostics").mkdir()
            for name, table in own.items():
                storage.write_tsv(table, scratch / f"{name}.tsv")
                _write_exact(table, scratch / "exact" / f"{name}.parquet")
            for name, table in tables.items():
                storage.write_tsv(table, scratch / "diagnostics" / f"{name}.tsv")
                _write_exact(table, scratch / "exact" / f"diagnostics.{name}.parquet")
            storage.write_tsv(self.quality, scratch / "quality.tsv")
            if self.draws is not None:
                np.save(scratch / "exact" / "draws.npy", self.draws)
            storage.write_manifest(
                scratch,
                result="fit",
                task=self.task,
                method=self.method,
                parameters=self.parameters,
                seed=self.parameters.get("seed"),
                provenance=self.catalogue.attrs,
                signature_provenance=self.signatures.attrs,
                diagnostics=values,
                tables=list(tables),
            )

    def __repr__(self) -> str:
        used = len(self.summary)
        samples = self.exposures.shape[1]
        cosine = self.quality["cosine"].dropna()
        fit = f", median cosine {cosine.median():.3f}" if len(cosine) else ""
        return f"Fit({self.method}: {used} signatures in use, {samples:,} samples{fit})"

    def _repr_html_(self) -> str:
        formats = {"mutations": "{:,.0f}".format, "share": "{:.1%}".format}
        table = self.summary.to_html(formatters=formats, float_format="{:.3g}".format, max_rows=40, border=0)
        return f"<p><b>{escape(repr(self))}</b></p>{table}"


_OWN_TABLES = ("catalogue", "signatures", "exposures", "weights", "baseline")


def _write_exact(table: pd.DataFrame, path: Path) -> None:
    """Parquet is slow with thousands of columns, so a wide matrix is stored on its side."""
    wide = table.shape[1] > max(table.shape[0], 50) and table.dtypes.nunique() == 1
    stored = table.T if wide else table.copy(deep=False)
    stored.attrs = {"transposed": wide}
    stored.to_parquet(path)


def _read_exact(path: Path) -> pd.DataFrame:
    stored = pd.read_parquet(path)
    return stored.T if stored.attrs.pop("transposed") else stored


def load(folder: storage.PathLike) -> Fit:
    """Open a fit written by `Fit.save`, or by the ``extract`` or ``refit`` stage of a run.

    Parameters
    ----------
    folder : path

    Returns
    -------
    Fit

    Examples
    --------
    >>> import sigkit
    >>> fit = sigkit.refit(sigkit.example(), ["SBS1", "SBS2", "SBS5"], method="qp")
    >>> fit.save("breast")
    >>> sigkit.load("breast").exposures.equals(fit.exposures)
    True
    """
    manifest = storage.read_manifest(folder)
    if manifest.get("result") != "fit":
        raise InputError(f"{folder} does not hold a fit. In a run, open its extract or refit folder.")
    exact = Path(folder).expanduser() / "exact"
    files = manifest["files"]
    with storage.reading(folder):
        own = {name: _read_exact(exact / f"{name}.parquet") for name in _OWN_TABLES if f"exact/{name}.parquet" in files}
        tables = {name: _read_exact(exact / f"diagnostics.{Path(name).name}.parquet") for name in manifest["tables"]}
        draws = np.load(exact / "draws.npy") if "exact/draws.npy" in files else None
    own["catalogue"].attrs = attrs_of(manifest["provenance"])
    own["signatures"].attrs = attrs_of(manifest.get("signature_provenance", {}))
    diagnostics = manifest["diagnostics"] | tables
    if manifest["format_version"] == 1:
        own["baseline"] = diagnostics.get("centre")
    method = manifest["method"]
    parameters = manifest["parameters"]
    return Fit(method, diagnostics=diagnostics, parameters=parameters, draws=draws, task=manifest["task"], **own)


def load_fits(folder: storage.PathLike) -> list[Fit]:
    """Every fit in a run or in a stage's folder: refits first, and each stage's own before those of further kinds."""
    root = Path(folder).expanduser()
    manifest = storage.read_manifest(folder)
    if manifest.get("result") == "run":
        inner = [stage for stage in ("refit", "extract") if storage.holds_results(root / stage)]
    else:
        inner = [kind for kind in KINDS if f"{kind}/{storage.MANIFEST}" in manifest["files"]]
    own = [load(root)] if manifest.get("result") == "fit" else []
    return own + [fit for name in inner for fit in load_fits(root / name)]

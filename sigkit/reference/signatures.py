"""The bundled COSMIC signatures."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from sigkit import channels
from sigkit.channels import COSMIC_KINDS
from sigkit.errors import InputError, choose, yes_or_no
from sigkit.files.builds import build_name

DATA = Path(__file__).with_name("data")
VERSIONS = ("2", "3", "3.1", "3.2", "3.3", "3.4", "3.5", "3.6")
LATEST = VERSIONS[-1]


def version_name(version: str | float) -> str:
    """The bundled tables' name for a COSMIC version: ``"3"`` for ``"v3.0"``."""
    return choose("COSMIC version", str(version).strip().lower().removeprefix("v").removesuffix(".0"), VERSIONS)


@cache
def _stored(kind: str) -> dict[str, np.ndarray]:
    with np.load(DATA / f"cosmic_{kind}.npz") as arrays:
        return dict(arrays)


def versions_of(kind: str) -> list[str]:
    """The COSMIC versions that have signatures of a kind, the earliest first."""
    return sorted({name.split()[0] for name in _stored(kind)["sets"]}, key=VERSIONS.index)


def cosmic(
    version: str | float = LATEST, kind: str = "SBS96", build: str = "GRCh37", exome: bool = False
) -> pd.DataFrame:
    """COSMIC's reference signatures (Alexandrov et al. 2020, Nature 578:94). COSMIC's own terms of use apply.

    Parameters
    ----------
    version : str or float
        2, 3, or 3.1 to 3.6. Version 2 has SBS96 only, named ``Signature_1`` to ``Signature_30``.
    kind : {"SBS96", "DBS78", "ID83", "CN48", "SV32"}
        CN48 begins with version 3.3, and SV32 with 3.4.
    build : {"GRCh37", "GRCh38", "mm9", "mm10", "mm39"}
        mm10's set serves for mm39: their context frequencies agree to 0.03%, and several published mm39 sets
        are wrongly scaled.
    exome : bool
        Signatures as an exome shows them. For ID83, CN48 and SV32, one set serves every build and territory.

    Returns
    -------
    DataFrame
        Channels x signatures; each column sums to 1.

    Examples
    --------
    >>> import sigkit
    >>> sigkit.cosmic(2).shape
    (96, 30)
    >>> sigkit.cosmic(kind="DBS78")["DBS1"].idxmax()
    'CC>TT'
    """
    version = version_name(version)
    kind = choose("COSMIC kind", kind, COSMIC_KINDS)
    build = build_name(build)
    exome = yes_or_no("exome", exome)
    if not channels.KINDS[kind].by_context:
        build, exome = "GRCh37", False
    elif build == "mm39":
        build = "mm10"
    stored = _stored(kind)
    chosen = stored["sets"] == f"{version} {build} {'exome' if exome else 'genome'}"
    if not chosen.any():
        first = versions_of(kind)[0]
        raise InputError(f"COSMIC version {version} has no {kind} signatures. Choose version {first} or later.")
    values = stored["spectra"][stored["rows"][chosen]].T.astype(float)
    return pd.DataFrame(values / values.sum(axis=0), channels.labels(kind), stored["names"][chosen].tolist())

"""Choosing the reference signatures that suit a catalogue."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sigkit import channels, tables
from sigkit.errors import InputError, choose
from sigkit.reference.signatures import COSMIC_KINDS, LATEST, cosmic, version_name


def reference_for(
    catalogue: pd.DataFrame, version: str | float = LATEST, *, whole_genome: bool = False
) -> tuple[pd.DataFrame, str]:
    """COSMIC signatures for a catalogue's kind, build and territory, and a sentence on what was assumed."""
    kind = channels.kind_of(catalogue.index)
    if kind not in COSMIC_KINDS:
        raise InputError(f"COSMIC has no signatures for {kind or 'these channels'}. Give your own signatures.")
    build = catalogue.attrs.get("build", "GRCh37")
    territory = "genome" if whole_genome else catalogue.attrs.get("territory", "genome")
    assumed = " and ".join(key for key in ("build", "territory") if key not in catalogue.attrs)
    description = f"COSMIC v{version_name(version)} {kind} for the {build} {territory}"
    if assumed:
        description += f" ({assumed} assumed: the catalogue does not say)"
    return cosmic(version, str(kind), build, exome=territory == "exome"), description


def resolve_signatures(
    signatures: pd.DataFrame | Sequence[str] | None, catalogue: pd.DataFrame, *, whole_genome: bool = False
) -> tuple[pd.DataFrame, str]:
    """Checked signatures in the catalogue's channel order, from a table, COSMIC names or nothing."""
    description = "signatures given by the user"
    if signatures is None or isinstance(signatures, list | tuple | pd.Index):
        reference, description = reference_for(catalogue, whole_genome=whole_genome)
        names = reference.columns if signatures is None else signatures
        signatures = reference[[choose("COSMIC signature", name, reference.columns) for name in names]]
    return tables.checked_signatures(signatures, catalogue.index), description


def territory_opportunities(catalogue: pd.DataFrame, opportunities: np.ndarray) -> np.ndarray:
    """Opportunities, one a channel, of the territory that reference signatures are stated in."""
    return opportunities.mean(axis=1)

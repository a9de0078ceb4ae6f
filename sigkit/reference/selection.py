"""Choosing the reference signatures that suit a catalogue."""

from collections.abc import Collection
from functools import cache

import numpy as np
import pandas as pd

from sigkit import channels, tables
from sigkit.errors import InputError, choose
from sigkit.files.builds import build_name
from sigkit.reference.contexts import BUNDLED_KINDS, bundled_contexts, channel_counts
from sigkit.reference.formalin import formalin_signatures
from sigkit.reference.signatures import COSMIC_KINDS, LATEST, cosmic, version_name
from sigkit.solvers.regression.territory import exome_evidence

TERRITORIES = ("genome", "exome", "panel")
_CLEAR = 5.0  # nats, which one real sample in 500 shows for the wrong territory
_ENOUGH_FOR_EVERY_CLASS = 2000  # substitutions


def reference_for(
    catalogue: pd.DataFrame, version: str | float = LATEST, *, whole_genome: bool = False
) -> tuple[pd.DataFrame, str]:
    """COSMIC signatures for a catalogue's kind, build and territory, and a sentence on what was assumed.

    Counts stay counts. For a catalogue made with regions, each channel of the genome signatures is multiplied by
    its context's frequency in the regions over that in the genome, and the signatures are renormalised.

    Parameters
    ----------
    catalogue : DataFrame
        Channels x samples. Its ``attrs`` may hold ``build``, ``territory`` and ``contexts``.
    version : str or float
        Of COSMIC.
    whole_genome : bool
        Ignore the territory, for a caller that applies opportunities itself.

    Returns
    -------
    signatures : DataFrame
        Channels x signatures; each column sums to 1.
    description : str

    Examples
    --------
    >>> import sigkit
    >>> signatures, description = sigkit.reference_for(sigkit.example(), version=3.4)
    >>> description
    'COSMIC v3.4 SBS96 for the GRCh37 genome'
    """
    kind = channels.kind_of(catalogue.index)
    if kind is None or kind not in COSMIC_KINDS:
        raise InputError(f"COSMIC has no signatures for {kind or 'these channels'}. Give your own signatures.")
    name = f"COSMIC v{version_name(version)} {kind}"
    if not channels.KINDS[kind].by_context:
        return cosmic(version, kind), f"{name}, which has one set for every build and territory"
    attrs = catalogue.attrs
    build = _build(catalogue)
    caveats = [] if "build" in attrs else ["build assumed"]
    territory = "genome" if whole_genome else territory_of(catalogue, ask=True)
    if not whole_genome and "territory" not in attrs:
        caveats.append("territory judged from the counts")
    caveat = f" ({', '.join(caveats)})" if caveats else ""
    if "contexts" in attrs and not whole_genome:
        ratio = channel_counts(attrs["contexts"], kind) / channel_counts(bundled_contexts(build), kind)
        scaled = cosmic(version, kind, build).mul(ratio, axis=0)
        scaled = scaled.loc[:, scaled.any()]
        return scaled / scaled.sum(), f"{name}, rescaled from the {build} genome to the regions sequenced"
    if territory == "genome":
        return cosmic(version, kind, build), f"{name} for the {build} genome{caveat}"
    if territory == "panel":
        caveat += ", the nearest to a panel whose regions were not counted"
    return cosmic(version, kind, build, exome=True), f"{name} for the {build} exome{caveat}"


def territory_of(catalogue: pd.DataFrame, *, ask: bool = False) -> str:
    """What was sequenced: as the catalogue's ``attrs`` say, or else "genome" or "exome", whichever its counts favour.

    With `ask`, a catalogue that clearly holds some of each is refused, since no one set of signatures suits it.
    """
    if "territory" in catalogue.attrs:
        return choose("territory", catalogue.attrs["territory"], TERRITORIES)
    catalogue = channels.as_sbs96(catalogue)
    kind = channels.cosmic_kind(catalogue.index)
    if kind is None or not channels.KINDS[kind].by_context:
        return "genome"
    if kind == "SBS96":
        catalogue = catalogue[reported_channels(catalogue)]
    forms = [_possible_signatures(kind, _build(catalogue), exome).loc[catalogue.index] for exome in (False, True)]
    evidence = exome_evidence(catalogue.to_numpy(float), *(form.to_numpy() for form in forms))
    if ask and min((evidence > _CLEAR).sum(), (evidence < -_CLEAR).sum()) >= max(len(evidence) / 4, 2):
        raise InputError(
            "Some of these samples look like genomes and others like exomes, which need different signatures. Fit them "
            "apart, or say what was sequenced: territory='genome' or 'exome' in read_cohort, or --territory."
        )
    return "exome" if evidence.sum() > 1 else "genome"  # with next to no evidence, the choice hardly matters


@cache
def _possible_signatures(kind: str, build: str, exome: bool) -> pd.DataFrame:
    """COSMIC's, and the damage of FFPE samples, which COSMIC lacks."""
    known = cosmic(LATEST, kind, build, exome)
    return known.join(formalin_signatures(known)).copy() if kind == "SBS96" else known


def reported_channels(catalogue: pd.DataFrame) -> pd.Series:
    """Of SBS96's channels, False for a class that was filtered out, as T>C often is from FFPE samples."""
    totals = np.nansum(catalogue.to_numpy(), axis=1)
    classes = np.array([label[2:5] for label in catalogue.index.tolist()])
    is_seen = np.isin(classes, classes[totals > 0])
    return pd.Series(is_seen | (totals.sum() < _ENOUGH_FOR_EVERY_CLASS), catalogue.index)


def _build(catalogue: pd.DataFrame) -> str:
    """mm10 serves for mm39: their context frequencies agree to 0.03%, and several mm39 sets are wrongly scaled."""
    build = build_name(catalogue.attrs.get("build", "GRCh37"))
    return "mm10" if build == "mm39" else build


def at_resolution_of(
    signatures: object, catalogue: pd.DataFrame, opportunities: pd.DataFrame | pd.Series | None
) -> tuple[pd.DataFrame, pd.DataFrame | pd.Series | None]:
    """A finer SBS catalogue and its opportunities summed to SBS96, if the signatures are COSMIC's or of that kind."""
    if isinstance(signatures, pd.DataFrame | pd.Series) and channels.kind_of(signatures.index) != "SBS96":
        return catalogue, opportunities
    if isinstance(opportunities, pd.DataFrame | pd.Series):
        opportunities = channels.as_sbs96(opportunities)
    return channels.as_sbs96(catalogue), opportunities


def resolve_signatures(
    signatures: pd.DataFrame | Collection[str] | None, catalogue: pd.DataFrame, *, whole_genome: bool = False
) -> tuple[pd.DataFrame, str]:
    """Checked signatures in the catalogue's channel order, from a table, COSMIC names or nothing."""
    description = "signatures given by the user"
    names = _as_names(signatures)
    if signatures is None or names is not None:
        reference, description = reference_for(catalogue, whole_genome=whole_genome)
        known = reference.columns.tolist()
        signatures = reference if names is None else reference[[choose("COSMIC signature", n, known) for n in names]]
    return tables.checked_signatures(signatures, catalogue.index), description


def _as_names(signatures: object) -> list[str] | None:
    """The names in one text or any collection of texts; None for a table of numbers."""
    if isinstance(signatures, str) and signatures.isidentifier():  # and so no path
        return [signatures]
    if isinstance(signatures, pd.DataFrame | str) or not isinstance(signatures, Collection):
        return None
    if not all(isinstance(name, str) for name in signatures):
        return None
    return sorted(signatures) if isinstance(signatures, set | frozenset) else list(signatures)


def territory_opportunities(catalogue: pd.DataFrame, opportunities: np.ndarray) -> np.ndarray:
    """Opportunities, one a channel, of the territory that reference signatures are stated in.

    That is the whole genome of the catalogue's build, or the cohort's mean for an alphabet with no bundled table.
    """
    kind = channels.kind_of(catalogue.index)
    if kind is None or kind not in BUNDLED_KINDS:
        return opportunities.mean(axis=1)
    return channel_counts(bundled_contexts(_build(catalogue)), kind).loc[catalogue.index].to_numpy(float)

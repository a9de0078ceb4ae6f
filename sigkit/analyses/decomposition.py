"""Extracted signatures as sparse mixes of reference signatures."""

import re
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from sigkit.analyses.matching import NEW, comparable, match
from sigkit.errors import number_between, whole_number
from sigkit.solvers.similarity import closest_mix, unit_columns

SHORTLIST = 16  # references among which every pair is tried
MIX_CUTOFF = 0.9


def decompose(
    signatures: pd.DataFrame,
    reference: pd.DataFrame | None = None,
    h: float = MIX_CUTOFF,
    *,
    most: int = 4,
    gain: float = 0.02,
) -> pd.DataFrame:
    """Explain each signature as a mix of a few reference signatures, or call it new.

    Parameters
    ----------
    signatures : DataFrame
        Channels x signatures. Finer SBS kinds are summed to SBS96 for an SBS96 reference.
    reference : DataFrame, optional
        Channels x reference signatures, aligned by label. By default, the latest COSMIC set.
    h : float
        A signature whose cosine to its best mix is below this is new. A mix fits more easily than one
        signature does, so the default is stricter than that of `match`.
    most : int
        The most parts in a mix.
    gain : float
        The cosine that each further part must add.

    Returns
    -------
    DataFrame
        A row a signature: ``decomposition`` (such as ``"SBS2 55% + SBS13 45%"``, or ``"new"``), ``cosine`` to
        the best mix, its number of ``parts``, then ``part_1``, ``share_1``, ``part_2`` ..., largest first.
        Shares are of the mix's mutations. A new signature keeps its best mix in those columns.

    Examples
    --------
    >>> import sigkit
    >>> known = sigkit.cosmic()
    >>> blend = 0.7 * known["SBS2"] + 0.3 * known["SBS13"]
    >>> sigkit.decompose(blend.to_frame("blend")).at["blend", "decomposition"]
    'SBS2 70% + SBS13 30%'
    """
    h = number_between("The cut-off h", h, 0, 1)
    gain = number_between("gain", gain, 0, 1)
    most = whole_number("most", most)
    signatures, reference = comparable(signatures, reference)
    unit = unit_columns(reference.to_numpy(float))
    rows = []
    for target in unit_columns(signatures.to_numpy(float)).T:
        cosine, chosen, weights = _sparse_mix(unit, target, most, gain)
        mutations = pd.Series(weights * unit[:, chosen].sum(axis=0), reference.columns[chosen])
        shares = mutations[mutations > 0].sort_values(ascending=False) / mutations.sum()
        text = " + ".join(f"{name} {share:.0%}" for name, share in shares.items())
        row = {"decomposition": text if text and cosine >= h - 1e-12 else NEW, "cosine": cosine, "parts": len(shares)}
        for place, (name, share) in enumerate(shares.items(), start=1):
            row |= {f"part_{place}": str(name), f"share_{place}": share}
        rows.append(row)
    return pd.DataFrame(rows, signatures.columns.rename("signature"))


def identify(signatures: pd.DataFrame, reference: pd.DataFrame | None = None, h: float = 0.8) -> pd.DataFrame:
    """Name each signature as a reference signature, else as a mix of a few. Only what no mix explains is new.

    Parameters
    ----------
    signatures, reference, h
        As for `match`. A mix must reach a cosine of 0.9, or `h` if that is higher.

    Returns
    -------
    DataFrame
        A row a signature: ``identity`` (such as ``"SBS1"``, ``"a mix of SBS2 and SBS13"`` or ``"new"``), the
        columns of `match`, and the best mix as ``decomposition``, ``mix`` (its names) and ``cosine_of_mix``.

    Examples
    --------
    >>> import sigkit
    >>> known = sigkit.cosmic()
    >>> blend = 0.5 * known["SBS2"] + 0.5 * known["SBS17b"]
    >>> sigkit.identify(blend.to_frame("blend"), h=0.9).at["blend", "identity"]
    'a mix of SBS2 and SBS17b'
    """
    table = match(signatures, reference, h)
    mixes = decompose(signatures, reference)
    parts = mixes.filter(regex="^part_").apply(lambda row: sorted(row.dropna(), key=_in_number_order), axis=1)
    names = parts.map(_in_words)
    return at_cutoff(table.assign(decomposition=mixes["decomposition"], mix=names, cosine_of_mix=mixes["cosine"]), h)


def at_cutoff(table: pd.DataFrame, h: float) -> pd.DataFrame:
    """The table of `identify` at any cut-off, with no mix fitted again."""
    matched = table["cosine"] >= h - 1e-12
    mixed = table["cosine_of_mix"] >= max(h, MIX_CUTOFF) - 1e-12
    table = table.drop(columns="identity", errors="ignore")
    table["match"] = table["best"].astype(object).where(matched, NEW)
    table.insert(0, "identity", table["match"].mask(mixed & ~matched, "a mix of " + table["mix"]))
    return table


def _in_words(names: list[str]) -> str:
    """Such as "A, B and C"."""
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def _in_number_order(name: str) -> list[str]:
    return [part.zfill(9) for part in re.split(r"(\d+)", name)]


class _Mix(NamedTuple):
    cosine: float
    members: list[int]
    weights: np.ndarray


def _sparse_mix(unit: np.ndarray, target: np.ndarray, most: int, gain: float) -> _Mix:
    """The mix with the best cosine less `gain` a member, by local search."""

    def fitted(members: list[int]) -> _Mix:
        cosine, weights = closest_mix(unit[:, members], target)
        return _Mix(cosine, members, weights)

    def worth(mix: _Mix) -> float:
        return mix.cosine - (gain + 1e-9) * len(mix.members)

    # The closest reference is often a lookalike of the whole mix, so pairs are not grown from it alone.
    cosines = target @ unit
    in_dense_fit = closest_mix(unit, target)[1]
    shortlist = np.lexsort((-cosines, -in_dense_fit))[:SHORTLIST].tolist()
    starts = [[int(cosines.argmax())]]
    if most > 1:
        starts += map(list, combinations(shortlist, 2))
    best = max(map(fitted, starts), key=worth)
    while True:
        members = best.members
        fewer = [members[:place] + members[place + 1 :] for place in range(len(members))]
        bases = [*fewer, members] if len(members) < most else fewer
        moves = [[*base, new] for base in bases for new in range(len(cosines)) if new not in members]
        rival = max(map(fitted, moves + [base for base in fewer if base]), key=worth, default=best)
        if worth(rival) <= worth(best) + 1e-12:
            return best
        best = rival

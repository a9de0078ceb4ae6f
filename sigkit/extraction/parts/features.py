"""Substitution channels as pmsignature's features: the change, each flanking base and the strand."""

import re

import numpy as np
import pandas as pd

from sigkit import tables
from sigkit.channels import BASES, SUBSTITUTIONS
from sigkit.errors import InputError
from sigkit.reference.contexts import bundled_contexts

_LABEL = re.compile(r"(?:([TUBN]):)?([ACGT]*)\[?(C>[AGT]|T>[ACG])\]?([ACGT]*)")


def features_of(channels: pd.Index) -> pd.DataFrame | None:
    """Channels x categorical features, or None unless all labels have one shape, such as ``T:ACA[C>T]GTT``.

    The columns run ``5'2``, ``5'1``, ``substitution``, ``3'1``, ``3'2``, ``strand``, as far as the labels go.
    """
    matches = [_LABEL.fullmatch(str(label)) for label in channels.tolist()]
    parts = [match.groups("") for match in matches if match]
    if len(parts) < len(matches) or len({tuple(map(len, part)) for part in parts}) > 1:
        return None
    strands, lefts, changes, rights = zip(*parts, strict=True)

    def bases(words: tuple[str, ...], place: int) -> pd.Categorical:
        return pd.Categorical([word[place] for word in words], list(BASES))

    columns = {f"5'{away}": bases(lefts, -away) for away in range(len(lefts[0]), 0, -1)}
    columns["substitution"] = pd.Categorical(changes, SUBSTITUTIONS)
    columns |= {f"3'{place + 1}": bases(rights, place) for place in range(len(rights[0]))}
    if letters := set(strands) - {""}:
        columns["strand"] = pd.Categorical(strands, [letter for letter in "TUBN" if letter in letters | {"T", "U"}])
    return pd.DataFrame(columns, channels)


def signature_features(signatures: pd.DataFrame) -> pd.DataFrame:
    """The distribution of each feature in each signature: what pmsignature's logo draws (Shiraishi et al. 2015).

    Parameters
    ----------
    signatures : DataFrame
        Substitution channels x signatures, from any method.

    Returns
    -------
    DataFrame
        Columns ``signature``, ``feature``, ``value`` and ``probability``.
    """
    signatures = tables.checked_signatures(signatures)
    features = features_of(signatures.index)
    if features is None:
        raise InputError("Only substitution channels such as A[C>T]G or T:AA[C>T]GT have features.")
    margins = [signatures.groupby(features[name], observed=False).sum().to_numpy() for name in features]
    return feature_table(features, signatures.columns, probability=np.concatenate(margins))


def feature_table(features: pd.DataFrame, names: pd.Index | list[str], **columns: np.ndarray) -> pd.DataFrame:
    """A long table from arrays of (values of every feature) x signatures."""
    values = [(feature, value) for feature in features for value in features[feature].cat.categories]
    table = pd.DataFrame(
        [(name, *value) for name in names for value in values], None, ["signature", "feature", "value"]
    )
    return table.assign(**{name: array.T.ravel() for name, array in columns.items()})


def background_of(features: pd.DataFrame, build: str, exome: bool) -> np.ndarray:
    """Each channel's probability if mutations fell evenly on a territory's sites and alternative bases.

    Contexts are counted to two flanking bases; further ones are drawn from the territory's base composition.
    """
    contexts = pd.Series(bundled_contexts(build, exome))
    text = features.astype(str)
    text["substitution"] = text["substitution"].str[0]
    triplets = contexts[contexts.index.str.fullmatch("[ACGT]{3}")]
    pairs = triplets.groupby(triplets.index.str[1]).sum() / triplets.sum()
    composition = {"A": pairs["T"] / 2, "C": pairs["C"] / 2, "G": pairs["C"] / 2, "T": pairs["T"] / 2}
    reach = sum(f"5'{away}" in text and f"3'{away}" in text for away in (1, 2))

    def words(flanks: int) -> pd.Series:
        names = ["5'2", "5'1", "substitution", "3'1", "3'2"][2 - flanks : 3 + flanks]
        return sum((text[name] for name in names[1:]), text[names[0]])

    chance = (contexts[words(reach)] / triplets.sum() if reach else pairs[words(0)]).to_numpy() / 3
    for name in text.columns.drop(["substitution", "strand"], errors="ignore"):
        if int(name[2:]) > reach:
            chance = chance * text[name].map(composition).to_numpy(float)
    if "strand" in text:
        stranded = pd.DataFrame(
            {s: contexts[f"{s}:" + triplets.index].to_numpy() for s in features["strand"].cat.categories}
        )
        stranded = stranded.groupby(triplets.index if reach else triplets.index.str[1]).sum()
        plain = triplets if reach else pairs * triplets.sum()
        enrichment = stranded.div(plain, axis=0) * (triplets.sum() / stranded.to_numpy().sum())
        by_strand = enrichment.loc[words(min(reach, 1))].to_numpy()
        chance = chance * by_strand[np.arange(len(text)), features["strand"].cat.codes]
    return chance

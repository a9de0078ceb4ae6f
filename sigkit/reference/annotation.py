"""What is known of each COSMIC signature: its proposed cause."""

from collections.abc import Collection
from functools import cache

import pandas as pd

from sigkit.errors import InputError, as_list
from sigkit.reference.signatures import DATA


@cache
def _aetiology() -> pd.DataFrame:
    return pd.read_csv(DATA / "aetiology.tsv", sep="\t", index_col="signature")


def aetiology() -> pd.DataFrame:
    """The proposed cause of each COSMIC signature, in brief. COSMIC's own pages hold the evidence.

    Returns
    -------
    DataFrame
        A row a signature. ``cause`` is for reading, and keeps COSMIC's hedges. ``process`` is a short name to
        group by, such as "HRD" or "tobacco", and is missing where no one process is proposed. ``artefact`` marks
        those thought to come from sequencing or calling, and ``treatment`` those put down to a drug.

    Examples
    --------
    >>> known = aetiology()
    >>> list(known.index[known["process"] == "platinum"])
    ['SBS31', 'SBS35', 'DBS5']
    """
    return _aetiology().copy()


def without(signatures: pd.DataFrame, exclude: str | Collection[str]) -> pd.DataFrame:
    """Leave out signatures by name, by process, or as "artefacts" or "treatments", in any letter case."""
    known = _aetiology()
    groups = {str(name).lower(): [name] for name in [*known.index, *signatures.columns]}
    groups |= {str(process).lower(): list(names) for process, names in known.groupby("process").groups.items()}
    for word in ("artefact", "artefacts", "artifact", "artifacts"):
        groups[word] = list(known.index[known["artefact"]])
    groups["treatment"] = groups["treatments"] = list(known.index[known["treatment"]])
    for word in as_list(exclude):
        key = str(word).strip().lower()
        if key not in groups:
            raise InputError(
                f"Cannot exclude {word!r}. Name a signature, 'artefacts', 'treatments' or one of these processes: "
                f"{', '.join(sorted(known['process'].dropna().unique(), key=str.lower))}."
            )
        signatures = signatures.drop(columns=groups[key], errors="ignore")
    if signatures.columns.empty:
        raise InputError("exclude= leaves no signature to fit. Exclude fewer.")
    return signatures

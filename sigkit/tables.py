"""Checks of labelled tables, made once where they enter the API."""

import copy
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from sigkit import channels
from sigkit.errors import InputError, listed
from sigkit.limits import check_size

Groups: TypeAlias = pd.Series | Mapping[Any, Any] | Sequence[Any]


def checked_table(table: Any, what: str, column: str, signed: bool = False) -> pd.DataFrame:
    """Return a channels x `column`s table with unique labels and finite, non-negative numbers."""
    if isinstance(table, pd.Series):
        table = table.to_frame(column if table.name is None else table.name)
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            f"The {what} must be a DataFrame of channels x {column}s, not {type(table).__name__}. "
            "sigkit.read_matrix reads one from a file."
        )
    check_size(f"{column}s", table.shape[1], f"The {what}")
    check_size("matrix cells", table.size, f"The {what}")
    if table.empty:
        raise InputError(f"The {what} has no channels or no {column}s.")
    table = _plainly_labelled(table)
    if channels.kind_of(table.columns) and not channels.kind_of(table.index):
        raise InputError(f"The {what} has its channels as columns. Transpose it with .T.")
    for axis, name in ((table.index, "channel"), (table.columns, column)):
        if not axis.is_unique:
            raise InputError(f"The {what} repeats {name} {listed(axis[axis.duplicated()].unique())}. Keep one of each.")
    values = table.to_numpy()
    if values.dtype.kind not in "iuf":
        values = table.apply(pd.to_numeric, errors="coerce").to_numpy(float, copy=True, na_value=np.nan)
    numbers = table
    if values.flags.writeable:  # a copy, gathered from separate columns: keep it, so that it is made only once
        numbers = pd.DataFrame(values, table.index, table.columns, copy=False)
        numbers.attrs = table.attrs
    bad = ~np.isfinite(values) if signed else ~(np.isfinite(values) & (values >= 0))
    if bad.any():
        row, place = np.argwhere(bad)[0]
        raise InputError(
            f"The {what} has {table.iat[row, place]} for {column} '{table.columns[place]}', channel "
            f"'{table.index[row]}'. Every cell must be a number of at least 0, with channel labels as the index."
        )
    return numbers


def _plainly_labelled(table: pd.DataFrame) -> pd.DataFrame:
    """Categorical labels as their values, and labels of mixed types as text, so that results can be saved."""
    for axis, labels in enumerate(table.axes):
        if isinstance(labels, pd.CategoricalIndex) or (labels.dtype == object and labels.nlevels == 1):
            plain = pd.Index(labels.tolist(), name=labels.name, tupleize_cols=False)
            table = table.set_axis(plain.map(str) if plain.dtype == object else plain, axis=1 if axis else 0)
    return table


def checked_catalogue(catalogue: Any) -> pd.DataFrame:
    """Return a channels x samples table of counts, in plotting order if its alphabet is a known one."""
    table = checked_table(catalogue, "catalogue", "sample")
    refuse_proportions(table, "The catalogue")
    kind = channels.kind_of(table.index)
    return table.reindex(channels.labels(kind)) if kind else table


def refuse_proportions(table: pd.DataFrame, place: str) -> None:
    """Refuse a table that is not on the scale of mutations, which is what tells a model how sure it can be."""
    values = table.to_numpy()
    totals = values.sum(axis=0)
    filled = totals > 0
    if not filled.any():
        return
    totals = totals[filled]
    if values.dtype.kind == "f" and (values != np.floor(values)).any():
        # A mutation lies in one channel, so counts, even reweighted or expected ones, are not spread this thin.
        typical_cell = np.median(totals / np.count_nonzero(values, axis=0)[filled])
        is_thin = typical_cell < 0.1 and np.median(values.max(axis=0)[filled]) < 1
        are_proportions = totals.max() < 1.5
        are_percentages = np.mean(abs(totals - 100) <= 2) >= 0.9
        is_scaled = is_thin or are_proportions or are_percentages
    else:
        is_scaled = _are_whole_percentages(totals)
    if is_scaled:
        raise InputError(
            f"{place} holds proportions, percentages or rates, not counts: a typical sample sums to "
            f"{np.median(totals):.3g}. Give counts of mutations."
        )


def _are_whole_percentages(totals: np.ndarray) -> bool:
    """Whether totals scatter around 100 as rounding makes them (SD 3 to 6), which is less than counting does (10)."""
    squares = np.square(totals - 100.0)
    if squares.mean() > 6**2 or np.mean(totals == 100) >= 0.5:  # samples may have been cut to 100 mutations
        return False
    from scipy.special import chdtr  # slow to import, and seldom needed

    return bool(chdtr(len(totals), squares.sum() / 100) < 1e-4)


def aligned(table: pd.DataFrame, index: pd.Index, what: str, other: str = "catalogue") -> pd.DataFrame:
    """Put the rows of `table` in the order of `index`, which must hold the same channels."""
    if table.index.equals(index):
        return table
    if len(table) != len(index) or not index.isin(table.index).all():
        missing = index.difference(table.index, sort=False)
        extra = table.index.difference(index, sort=False)
        sides = [
            f"only the {side} has {listed(only, 3)}" for side, only in ((other, missing), (what, extra)) if len(only)
        ]
        raise InputError(f"The {what} and the {other} must have the same channels, but {' and '.join(sides)}.")
    return table.reindex(index)


def checked_signatures(signatures: Any, index: pd.Index | None = None, other: str = "catalogue") -> pd.DataFrame:
    """Return channels x signatures with columns that sum to 1, in the order of `index` if given."""
    table = checked_table(signatures, "signature table", "signature")
    if index is not None:
        table = aligned(table, index, "signature table", other)
    values = table.to_numpy(float)
    totals = values.sum(axis=0)
    if (totals == 0).any():
        raise InputError(f"Signature {listed(table.columns[totals == 0])} is all zeros. Remove it.")
    shares = pd.DataFrame(values / totals, table.index, table.columns)
    shares.attrs = table.attrs
    return shares


def checked_groups(groups: Groups, samples: pd.Index) -> pd.Series:
    """Return each sample's group, missing where it has none or a blank one. Samples are matched as text."""
    if isinstance(groups, pd.DataFrame) and groups.shape[1] == 1:
        groups = groups.iloc[:, 0]
    if not isinstance(groups, Mapping | pd.Series):
        if np.ndim(groups) != 1 or len(groups) != len(samples):
            raise InputError("The groups must map sample names to groups, or list a group for each sample.")
        groups = dict(zip(samples, groups, strict=True))
    named = groups if isinstance(groups, pd.Series) else pd.Series(list(groups.values()), list(map(str, groups)))
    named = named.dropna()
    texts = named.astype("str").str.strip()
    named, texts = named[texts != ""], texts[texts != ""]
    rows, repeated = _rows_of(samples, named.index, texts.to_frame())
    if len(repeated):
        raise InputError(f"The groups put sample {listed(repeated)} in two groups.")
    if (rows < 0).all():
        raise InputError(f"The groups name none of the samples, such as {listed(samples, 3)}. Index them by sample.")
    named = named.astype(object) if named.dtype.kind in "bui" else named
    return named.reset_index(drop=True).reindex(rows).set_axis([str(sample) for sample in samples.tolist()])


def align_sheet(sheet: pd.DataFrame, samples: pd.Index, place: str = "The sample sheet") -> pd.DataFrame:
    """A sheet's row for each of `samples`, in their order, found by the column that names most of them."""
    folded = set(map(_folded, samples.tolist()))
    found = [len(folded.intersection(map(_folded, column.tolist()))) for _, column in sheet.items()]
    if not any(found):
        raise InputError(f"{place} has no column with the names of the samples, such as {listed(samples, 3)}.")
    rows, repeated = _rows_of(samples, sheet.iloc[:, np.argmax(found)], sheet)
    if len(repeated):
        raise InputError(f"{place} has rows that disagree for sample {listed(repeated)}. Keep one row for each.")
    blanks = {name: "" for name, column in sheet.items() if column.dtype == "str"}
    return sheet.reset_index(drop=True).reindex(rows).fillna(blanks).set_axis(samples)


def _as_names(labels: pd.Index | pd.Series) -> pd.Index:
    return pd.Index([str(label) for label in labels.tolist()], dtype="str")


def _folded(name: object) -> str:
    """A name without what the eye passes over: letter case, kinds of space, and how accents are encoded."""
    return unicodedata.normalize("NFKC", str(name)).strip().casefold()


def _rows_of(samples: pd.Index, keys: pd.Index | pd.Series, table: pd.DataFrame) -> tuple[np.ndarray, pd.Index]:
    """Each sample's row in `table`, or -1; and the samples with rows that disagree.

    Names match as text, and `_folded` where that is unambiguous.
    """
    names = _as_names(samples)
    keys = _as_names(keys)
    folded = names.map(_folded)
    unambiguous = ~folded.duplicated(keep=False) & ~names.isin(keys)
    spelling = dict(zip(folded[unambiguous], names[unambiguous], strict=True))
    owners = names.get_indexer(pd.Index([spelling.get(_folded(key), key) for key in keys.tolist()], dtype="str"))
    is_new = ~table.set_axis(owners).reset_index(allow_duplicates=True).duplicated().to_numpy()
    used = np.flatnonzero((owners >= 0) & is_new)
    rows = np.full(len(names), -1)
    rows[owners[used]] = used
    return rows, names[np.bincount(owners[used], minlength=len(names)) > 1]


def attrs_of(provenance: Mapping[str, Any]) -> dict[str, Any]:
    """A catalogue's ``attrs``: what is known of it, but not how, as pandas drops attrs that differ when joining."""
    unstated = ("territory_from", "territory") if provenance.get("territory_from") == "assumed" else ("territory_from",)
    return {key: copy.deepcopy(value) for key, value in provenance.items() if key not in unstated}


def checked_opportunities(opportunities: Any, catalogue: pd.DataFrame) -> np.ndarray:
    """Return channels x samples opportunities, from one column for all samples or a column for each."""
    table = aligned(checked_table(opportunities, "opportunity table", "sample"), catalogue.index, "opportunity table")
    if table.shape[1] > 1:
        missing = catalogue.columns.difference(table.columns)
        if len(missing):
            raise InputError(f"The opportunity table has no column for sample {listed(missing)}. Add one for each.")
        table = table[catalogue.columns]
    values = np.broadcast_to(table.to_numpy(float), catalogue.shape)
    impossible = (values == 0) & (catalogue.to_numpy() > 0)
    if impossible.any():
        row, column = np.argwhere(impossible)[0]
        raise InputError(
            f"Sample '{catalogue.columns[column]}' has mutations in channel '{catalogue.index[row]}', where its "
            "opportunity is 0. Count mutations and opportunities over the same regions."
        )
    return values

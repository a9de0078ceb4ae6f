"""From the columns of a sample sheet to the design of a comparison."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sigkit.errors import InputError, as_list, choose, listed
from sigkit.files.matrices import local_numbers
from sigkit.tables import Groups, align_sheet, checked_groups

MOST_CODES = 10  # whole numbers that count up from 0 or 1, such as stages or batches, name groups
MOST_GROUPS = 50
_MISSING = re.compile(r"n/?a|nan|null|unknown|not reported|[-.?]|'--|#n/a|\[not .*\]|\[unknown\]", re.IGNORECASE)


@dataclass(frozen=True)
class SheetDesign:
    """The samples of a comparison, which are those with every value that it needs."""

    values: pd.Series  # what is tested, named after its column: floats for a measurement, else text
    covariates: pd.DataFrame  # what is adjusted for, in the same form
    pairs: pd.Series | None

    @property
    def is_trend(self) -> bool:
        return self.values.dtype.kind == "f"


def design_of(
    samples: pd.Index,
    sheet: pd.DataFrame | Groups,
    column: str | None = None,
    adjust: str | Sequence[str] = (),
    pair: str | None = None,
    trend: bool | None = None,
    usable: np.ndarray | None = None,
) -> SheetDesign:
    """Check the arguments of `associate` against the `samples`, of which only the `usable` are kept."""
    sheet = _by_sample(sheet, samples, column)
    if column is None and sheet.shape[1] > 1:
        raise InputError(f"Name the column to test, one of {listed(sheet.columns, 20)}.")
    adjust = as_list(adjust)
    pairing = [pair] if pair else []
    asked = [column or sheet.columns[0], *adjust, *pairing]
    names = [choose("column of the sample sheet", name, sheet.columns) for name in asked]
    if len(set(names)) < len(names):
        raise InputError(f"Each of {listed(names)} can be tested, adjusted for or paired by, but only one of these.")
    as_numbers = [trend] + [None] * len(adjust) + [False] * len(pairing)
    columns = {name: interpreted(sheet[name], form) for name, form in zip(names, as_numbers, strict=True)}
    table = pd.DataFrame(columns)
    table = (table if usable is None else table[usable]).dropna()

    # A sample that is alone in its group or pair is fitted exactly, so it says nothing about the scatter.
    categories = [name for name in names if table[name].dtype.kind != "f"]
    while (alone := _alone(table[categories])).any():
        table = table[~alone]
    if table[names[0]].nunique() < 2:
        raise InputError(
            f"'{names[0]}' has nothing to compare: it needs two groups of at least two samples, or a measurement that "
            f"varies, among samples with mutations and with every value needed. It holds {listed(columns[names[0]])}."
        )
    for name in set(categories) - {names[-1] if pair else None}:
        if table[name].nunique() > MOST_GROUPS:
            raise InputError(f"'{name}' has {table[name].nunique():,} groups, and the limit is {MOST_GROUPS}.")
    return SheetDesign(table[names[0]], table[names[1 : 1 + len(adjust)]], table[names[-1]] if pair else None)


def _alone(categories: pd.DataFrame) -> pd.Series:
    shared = {name: categories[name].duplicated(keep=False) for name in categories}
    return ~pd.DataFrame(shared, categories.index).all(axis=1)


def _by_sample(sheet: pd.DataFrame | Groups, samples: pd.Index, column: str | None) -> pd.DataFrame:
    if not isinstance(sheet, pd.DataFrame):
        name = column or getattr(sheet, "name", None) or "group"
        return checked_groups(sheet, samples).set_axis(samples).to_frame(str(name))
    is_unnamed = isinstance(sheet.index, pd.RangeIndex) and not isinstance(samples, pd.RangeIndex)
    with_index = sheet if is_unnamed else sheet.reset_index(allow_duplicates=True)
    return align_sheet(with_index, samples).iloc[:, -sheet.shape[1] :].rename(columns=str)


def interpreted(column: pd.Series, as_numbers: bool | None = None) -> pd.Series:
    """A column as floats if it is a measurement, else as text. Blanks and words such as NA become missing."""
    text = column.astype("str").str.strip()
    text = text.mask((text == "") | text.str.fullmatch(_MISSING))
    given = text.dropna()
    numbers = pd.Series(local_numbers(given.tolist()), given.index).replace([np.inf, -np.inf], np.nan)
    if as_numbers is None:
        as_numbers = not isinstance(column.dtype, pd.CategoricalDtype) and _is_measurement(numbers)
    if not as_numbers:
        # Colon and colon are one group. Codes of two letters keep their case, as genotypes such as Aa need it.
        return text.groupby(text.where(text.str.len() <= 2, text.str.casefold())).transform("first")
    if numbers.isna().any():
        words = listed(given[numbers.isna()].unique())
        raise InputError(f"'{column.name}' is a measurement, but it holds {words}. Put a number there, or a blank.")
    return numbers.reindex(column.index).rename(column.name)


def _is_measurement(numbers: pd.Series) -> bool:
    levels = np.unique(numbers.dropna())
    if len(levels) <= 2 or numbers.isna().mean() >= 0.5:
        return False
    counts_up = levels[0] in (0, 1) and (np.diff(levels) == 1).all()
    return not (counts_up and len(levels) <= min(MOST_CODES, len(numbers) / 2))

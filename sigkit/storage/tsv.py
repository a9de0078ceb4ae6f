"""Tables as tab-separated text, in which text stays text in a spreadsheet."""

import csv
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sigkit.storage.manifests import PathLike

_FORMULA = r"'*[=+\-@\t\r]"
_BLOCK_CELLS = 2**20


def as_text(values: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula (a Series or an Index)."""
    if isinstance(values, pd.MultiIndex):
        return values.set_levels([as_text(level) for level in values.levels])
    if values.dtype.kind != "O":
        return values
    texts = values.astype("str")
    risky = np.asarray(texts.str.match(_FORMULA, na=False)) & np.asarray(texts.str.len() > 1)
    return values.astype(object).where(~risky, "'" + texts) if risky.any() else values


def from_text(values: pd.Index) -> pd.Index:
    """Undo `as_text` on labels."""
    return values.str.replace(f"^'({_FORMULA})", r"\1", regex=True)


def tsv_text(table: pd.DataFrame) -> str:
    """A table as tab-separated text in which labels and text cells stay text in a spreadsheet."""
    safe = table.set_axis(as_text(table.index)).set_axis(as_text(table.columns), axis=1)
    kinds = np.array([dtype.kind for dtype in table.dtypes])
    if set(kinds) in ({"i"}, {"f"}) and table.index.nlevels == table.columns.nlevels == 1:
        return "".join(_matrix_lines(safe))
    for position in np.flatnonzero(kinds == "O"):
        safe.isetitem(position, as_text(safe.iloc[:, position]))
    return safe.to_csv(sep="\t", lineterminator="\n")


def _matrix_lines(matrix: pd.DataFrame) -> Iterator[str]:
    """Arrow writes numbers ten times faster than pandas, however many columns there are."""
    quoted: list[str] = []
    writer = csv.writer(SimpleNamespace(write=quoted.append), delimiter="\t", lineterminator="\n")
    writer.writerow([matrix.index.name or "", *matrix.columns])
    writer.writerows([label, ""] for label in matrix.index)
    yield quoted[0]
    values = matrix.to_numpy()
    step = max(1, _BLOCK_CELLS // matrix.shape[1])
    for start in range(0, len(values), step):
        block = values[start : start + step]
        cells = pa.array(block.ravel(), from_pandas=True).cast(pa.string()).fill_null("")
        rows = pc.binary_join(pa.ListArray.from_arrays(np.arange(0, block.size + 1, block.shape[1]), cells), "\t")
        for label, row in zip(quoted[1 + start : 1 + start + step], rows.to_pylist(), strict=True):
            yield f"{label[:-1]}{row}\n"


def write_tsv(table: pd.DataFrame, path: PathLike) -> None:
    """Write `tsv_text` to a file."""
    Path(path).write_text(tsv_text(table), encoding="utf-8")

"""Count coded events by two of their codes, and keep and describe the ledger of their records."""

from collections.abc import Iterable, Mapping
from html import escape

import numpy as np
import pandas as pd

_BLOCK_ROWS = 2**22


def cross_count(rows: np.ndarray, height: int, columns: np.ndarray, width: int) -> np.ndarray:
    """Count pairs of codes, leaving out those whose row is -1."""
    counts = np.zeros((height + 1, width), np.int64)
    for start in range(0, len(rows), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        np.add.at(counts.reshape(-1), (rows[block].astype(np.int64) + 1) * width + columns[block], 1)
    return counts[1:]


def ledger_of(counts: np.ndarray, samples: pd.Index, reasons: Iterable[str]) -> pd.DataFrame:
    """A row for each sample, in which records = counted + the reasons, from the counts of those."""
    ledger = pd.DataFrame(counts, samples.rename("sample"), ["counted", *reasons])
    ledger.insert(0, "records", counts.sum(axis=1))
    return ledger


def drops_in(ledger: pd.DataFrame, reasons: Mapping[str, str]) -> str:
    """The dropped records by reason, commonest first, as part of a sentence."""
    totals = ledger.filter(list(reasons)).sum().sort_values(ascending=False, kind="stable")
    return "; ".join(f"{total:,} {name} ({reasons[str(name)]})" for name, total in totals.items() if total)


def ledger_summary(ledger: pd.DataFrame, reasons: Mapping[str, str]) -> str:
    summary = f"Counted {ledger['counted'].sum():,} of {ledger['records'].sum():,} records"
    drops = drops_in(ledger, reasons)
    return f"{summary}; dropped {drops}" if drops else summary


def ledger_html(heading: str, ledger: pd.DataFrame, notes: list[str], alerts: list[str]) -> str:
    """A notebook's view: a title and a summary (the lines of `heading`), the notes, and the reasons that occur."""
    title, summary = map(escape, heading.split("\n"))
    items = [f"<b>{escape(note)}</b>" if note in alerts else escape(note) for note in notes]
    bullets = "".join(f"<li>{item}</li>" for item in items)
    shown = ledger.loc[:, ledger.any() | ledger.columns.isin(["records", "counted"])]
    return f"<div><p><b>{title}</b><br>{summary}</p><ul>{bullets}</ul>{shown.to_html(max_rows=10, border=0)}</div>"


def rows_of_samples(table: pd.DataFrame, samples: pd.Index) -> pd.DataFrame:
    """The rows of a table of events that belong to these samples, which become its only categories."""
    rows = table[table["sample"].isin(samples)]
    return rows.assign(sample=rows["sample"].cat.set_categories(samples)).reset_index(drop=True)

"""Read a track along the genome: regions, with a number or a label for each if it has them."""

import numpy as np
import pandas as pd

from sigkit.errors import InputError, choose
from sigkit.files.intervals import REGIONS, Intervals, TableSource, open_spans, read_spans
from sigkit.files.text.columns import number
from sigkit.files.text.grids import is_number
from sigkit.files.text.header import MISSING

MOST_LABELS = 25  # more are the names of regions, and not classes of them


def read_track(track: TableSource, column: str | bool = True) -> pd.DataFrame:
    """Sorted, disjoint rows of chrom, start (from 0), end (excluded) and ``value``, less those that lack a value.

    `column` names the values; True takes the one after the end. Plain regions are merged, and have no ``value``.
    """
    with open_spans(track, REGIONS) as layout:
        width = len(layout.header or next(layout.preview(1)))
        others = [at for at in range(width) if at not in layout.roles.values()]
        if isinstance(column, str):
            named = {layout.header[at]: at for at in others if layout.header}
            others = [named[choose("column of values", column, named)]]
        if column and others:
            after_end = [at for at in others if at > layout.roles["end"]]
            layout.roles = layout.roles | {"value": (after_end or others)[0]}
        table, fields = read_spans(layout, is_bed=True)
    texts = {text.decode(errors="replace").strip() for text in fields.texts.get("value", ())}
    directions = {"+", "-"} if "+" in texts else set()  # on its own, a dash is a missing value
    texts = {text for text in texts if text in directions or text.lower() not in MISSING}
    if 2 * sum(map(is_number, texts)) > len(texts):
        table["value"] = fields.parsed("value", number, float)
    elif 0 < len(texts) <= MOST_LABELS:
        spellings = {text.casefold(): text for text in sorted(texts)}
        table["value"] = fields.parsed("value", lambda text: spellings.get(text.casefold()))
    else:
        table = Intervals.merge(table).to_frame()
    table = table[table["end"] > table["start"]].dropna().sort_values(["chrom", "start"])
    if table.empty:
        raise InputError(f"{layout.source.name} has no region of one base or more.")
    overlaps = (table["start"] < table["end"].shift()) & (table["chrom"] == table["chrom"].shift())
    fields.refuse(
        np.isin(range(len(fields.lines)), table.index[overlaps]),
        "this region overlaps another, so a site would have two values. Starts count from 0, as in BED. "
        "For plain regions, pass column=False.",
    )
    return table.reset_index(drop=True)

"""Label the coded mutations and dropped records as tables of categoricals."""

import numpy as np
import pandas as pd

from sigkit.catalogue.small_variants import classes
from sigkit.catalogue.small_variants.changes import Changes
from sigkit.catalogue.small_variants.placing import PLACED
from sigkit.channels import KINDS, SBS_KINDS
from sigkit.errors import InputError, listed
from sigkit.files.text.header import MISSING
from sigkit.files.variants.calls import ODD, Calls, Columns, Fate
from sigkit.files.variants.mfvf import NO_CONTIG
from sigkit.files.variants.records import KEPT

# Without a genome, a kind is offered when the files give its context for this share of the substitutions.
CONTEXT_SHARE = 0.9


def mutation_table(
    placed: dict[str, Columns],
    changes: Changes,
    carried_over: dict[str, np.ndarray | pd.Categorical],
    samples: pd.Index,
    left_out: np.ndarray,
    has_genome: bool,
    has_strands: bool,
) -> pd.DataFrame:
    """A row for each mutation, with a column for each kind available, then those `carried_over` from its call.

    Empties `placed` as it goes.
    """
    if left_out.any():
        for part in placed.values():
            kept = ~left_out[part["sample"]]
            part.update({name: column[kept] for name, column in part.items()})
    sizes = [len(part["pos"]) for part in placed.values()]
    columns = {
        name: np.concatenate([np.empty(0, dtype), *(part.pop(name) for part in placed.values())])
        for name, dtype in PLACED.items()
    }
    owners = (np.cumsum(~left_out, dtype=np.int32) - 1)[columns.pop("sample")]
    contigs = np.repeat(np.arange(len(sizes), dtype=np.min_scalar_type(-len(sizes) - 1)), sizes)
    table = {
        "sample": _coded(owners, samples[~left_out]),
        "chrom": _coded(contigs, pd.Index(list(placed), dtype="str")),
        "pos": columns["pos"],
        "ref": _texts(columns["written"], [text.partition(">")[0] for text in changes.written]),
        "alt": _texts(columns["written"], [text.partition(">")[2] for text in changes.written]),
    }
    codes = _substitution_kinds(columns, has_genome)
    if has_strands:
        table["strand"] = _coded(columns["strand"], pd.Index(list(classes.STRANDS)))
        for kind, (_, letters) in SBS_KINDS.items():
            if letters and "SBS96" in codes:
                codes[kind] = classes.stranded(codes["SBS96"], 96, letters, columns["strand"], owners)
    if NO_CONTIG not in placed:
        codes["DBS78"] = columns["DBS78"]
    if has_genome:
        codes["ID83"] = columns["ID83"]
    for kind in KINDS:
        if kind in codes:
            table[kind] = pd.Categorical.from_codes(codes.pop(kind), dtype=classes.dtype(kind), validate=False)
    if clashes := table.keys() & carried_over.keys():
        raise InputError(
            f"The table of mutations has a column {listed(clashes)} already. Leave it out of keep_columns."
        )
    return pd.DataFrame(table | {name: column[columns["row"]] for name, column in carried_over.items()}, copy=False)


def call_values(
    columns: Columns, calls: Calls, keep_columns: tuple[str, ...]
) -> dict[str, np.ndarray | pd.Categorical]:
    """For each call: its allele fraction and depth if any file gives them, and the columns that the user keeps."""
    values: dict = {name: columns[name] for name in ("vaf", "depth") if not np.isnan(columns.get(name, np.nan)).all()}
    texts = pd.Series([*calls.texts, ""], dtype="str")  # the code of a call with no value is -1
    texts = texts.mask(texts.str.lower().isin(MISSING - {"-", "none", "unknown"}))
    for name in keep_columns:
        if KEPT + name not in columns and calls.rows:
            raise InputError(f"No file has a column or an INFO entry {name!r}, given in keep_columns.")
        used, codes = np.unique(columns.get(KEPT + name, np.empty(0, int)), return_inverse=True)
        own = texts.iloc[used]
        numbers = pd.to_numeric(own.str.replace(",", "."), errors="coerce")
        values[name] = (numbers.to_numpy() if numbers.count() == own.count() else pd.Categorical(own))[codes]
    return values


def _substitution_kinds(columns: Columns, has_genome: bool) -> Columns:
    reach = columns["reach"]
    needed = 0 if has_genome else max(CONTEXT_SHARE * np.count_nonzero(reach >= 0), 1)
    return {
        kind: classes.substitutions(columns["written"], columns["flanks"], reach, flanks)
        for flanks, kind in enumerate(classes.FLANKED_KINDS)
        if not flanks or np.count_nonzero(reach >= flanks) >= needed
    }


def dropped_records(columns: Columns, fates: np.ndarray, calls: Calls, samples: pd.Index) -> pd.DataFrame:
    """A row for each record that a sample carries and that was not counted, as it was written."""
    rows = np.flatnonzero(columns["first"] & (fates != Fate.COUNTED) & (fates < Fate.NOT_CARRIED))
    used, alleles = np.unique(columns["allele"][rows], return_inverse=True)
    table = {
        "sample": _coded(columns["sample"][rows], samples),
        "chrom": _texts(columns["contig"][rows], list(calls.contigs)),
        "pos": columns["pos"][rows],
        "ref": _texts(alleles, [calls.refs[code] or "-" for code in used.tolist()]),
        "alt": _texts(alleles, [calls.alts[code].removeprefix(ODD) or "-" for code in used.tolist()]),
        "reason": _coded(fates[rows] - 1, pd.Index([fate.name.lower() for fate in Fate][1:])),
    }
    return pd.DataFrame(table, copy=False)


def _coded(codes: np.ndarray, categories: pd.Index) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, categories, validate=False)


def _texts(codes: np.ndarray, texts: list[str]) -> pd.Categorical:
    """Codes into a list with repeats, as a categorical with sorted categories."""
    places, categories = pd.Index(texts, dtype="str").factorize(sort=True)
    return _coded(places.astype(np.min_scalar_type(-len(texts) - 1))[codes], categories)

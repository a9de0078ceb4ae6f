"""The processes, and the clues to each: counts of the form "k of m mutations bear its mark"."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from sigkit.reference.annotation import aetiology
from sigkit.reference.formalin import FORMALIN


class Process(NamedTuple):
    meaning: str
    prevalence: float  # among tumours of every type, roughly
    signatures: str  # those whose shares are summed
    odds_to_clear: int = 5  # higher for a process that often makes so small a share that it is easily missed


PROCESSES = {
    "HRD": Process("Homologous recombination deficiency, as after loss of BRCA1 or BRCA2", 0.07, "SBS3"),
    "MMRd": Process("Mismatch repair deficiency", 0.04, "SBS6 SBS14 SBS15 SBS20 SBS21 SBS26 SBS44"),
    "POLE": Process("Faulty proofreading by polymerase epsilon", 0.01, "SBS10a SBS10b SBS14"),
    "APOBEC": Process("Deamination by the cell's own APOBEC enzymes", 0.25, "SBS2 SBS13"),
    "UV": Process("Ultraviolet light", 0.05, "SBS7a SBS7b SBS7c SBS7d"),
    "tobacco": Process("Tobacco, smoked or chewed", 0.1, "SBS4 SBS29 SBS92"),
    "platinum": Process("Platinum chemotherapy", 0.02, "SBS31 SBS35", 20),
    "temozolomide": Process("Temozolomide or a like alkylating drug", 0.01, "SBS11"),
    "aristolochic acid": Process("Aristolochic acid, from herbal remedies", 0.01, "SBS22a SBS22b", 20),
    "formalin": Process("Damage to the specimen by formalin fixation: an artefact", 0.02, " ".join(FORMALIN)),
}

_SLIPPAGE = r"1:Del:[CT]:[45]"
# Process, kind, the channels that bear its mark, and their description.
_MARKS = [
    ("HRD", "ID83", r"5:Del:M:[2-5]", "indels are long deletions with microhomology"),
    ("UV", "DBS78", r"CC>TT", "doublets are CC>TT"),
    ("tobacco", "DBS78", r"CC>AA", "doublets are CC>AA"),
    ("tobacco", "ID83", r"1:Del:C:[0-3]", "indels are deletions of one C"),
    ("platinum", "DBS78", r"CT>A[AC]", "doublets are CT>AA or CT>AC"),
]
_PANEL_MUTATIONS = 20  # a cohort with a lower median is of a panel's size
_HYPERMUTATED_PANEL = 40  # more than this no longer points to MMRd rather than to another hypermutator


class Clue(NamedTuple):
    """In each sample, `marked` of `total` mutations. The total is 0 where the clue cannot be read."""

    process: str
    name: str
    marked: np.ndarray
    total: np.ndarray
    words: str  # a template for the share, the total and the number marked
    foreign: np.ndarray | float = 0.0  # of the total, those that drugs and artefacts added


def read_clues(counts: dict[str, pd.DataFrame], exposures: pd.DataFrame, genome: bool) -> Iterator[Clue]:
    """Every clue, from SBS96, DBS78 and ID83 counts of the same samples and the exposures of the first."""
    totals = {kind: table.to_numpy(float).sum(axis=0) for kind, table in counts.items()}
    known = aetiology().loc[exposures.index]
    added = (known["artefact"] | known["treatment"]).to_numpy()
    values = exposures.to_numpy()
    for process in PROCESSES:
        own = exposures.index.isin(PROCESSES[process].signatures.split())
        words = "{share:.0%} of {total:,.0f} substitutions fit its signatures"
        foreign = values[added & ~own].sum(axis=0)
        yield Clue(process, "SBS96", values[own].sum(axis=0), totals["SBS96"], words, foreign)
    for process, kind, pattern, words in _MARKS:
        yield Clue(process, kind, _marked(counts[kind], pattern), totals[kind], "{share:.0%} of {total:,.0f} " + words)

    # Coding sequence has few long runs, so slippage has its own weights there.
    territory = "genome" if genome else "exome"
    slipped = _marked(counts["ID83"], _SLIPPAGE)
    words = "{share:.0%} of {total:,.0f} indels are deletions in long runs of one base"
    yield Clue("MMRd", f"ID83, {territory}", slipped, totals["ID83"], words)
    both = (totals["SBS96"] > 0) & (totals["ID83"] > 0)
    mutations = totals["SBS96"] + totals["ID83"]
    words = "deletions in long runs make {share:.1%} of all mutations"
    marked, total, foreign = np.where(both, [slipped, mutations, values[added].sum(axis=0)], 0)
    yield Clue("MMRd", f"slippage, {territory}", marked, total, words, foreign)
    yield _burden(np.where(totals["SBS96"] > 0, mutations, 0))


def _marked(table: pd.DataFrame, pattern: str) -> np.ndarray:
    return table.to_numpy(float)[table.index.str.fullmatch(pattern)].sum(axis=0)


def _burden(mutations: np.ndarray) -> Clue:
    """A panel's few mutations are set against those of the cohort's other samples, which show what it can find."""
    median = np.median(mutations)
    usual = min(np.quantile(mutations, 0.9), 3 * median)
    readable = (mutations > 0) & (0 < median < _PANEL_MUTATIONS)
    words = "{marked:.0f} mutations, counted up to 40, where most of the cohort have {total:.0f} or fewer"
    marked = np.where(readable, np.minimum(mutations, _HYPERMUTATED_PANEL), 0)
    return Clue("MMRd", "burden", marked, np.where(readable, usual, 0), words)

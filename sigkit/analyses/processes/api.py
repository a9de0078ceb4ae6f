"""`processes`: from any source to a table of verdicts."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from sigkit import channels
from sigkit.analyses.processes import evidence
from sigkit.analyses.processes.clues import PROCESSES, Clue, read_clues
from sigkit.analyses.processes.shares import fit_shares
from sigkit.catalogue.cohort import Cohort, read_cohort
from sigkit.catalogue.contents import Input
from sigkit.catalogue.small_variants.mutations import Mutations
from sigkit.errors import InputError, listed, yes_or_no
from sigkit.reference.selection import territory_of
from sigkit.reference.signatures import DATA

WEIGHTS_FILE = DATA / "processes.tsv"
KINDS = ("SBS96", "DBS78", "ID83")
_DECLARED_PREVALENCE = 0.5  # of formalin damage among FFPE samples: callers remove it from many
_WORTH_TELLING = 0.5  # a log likelihood ratio

Source = Input | Iterable[Input] | Mapping[str, pd.DataFrame] | Mutations | Cohort


def processes(source: Source, *, ffpe: bool = False) -> pd.DataFrame:
    """Say which processes are at work in each sample, how surely, and on what evidence.

    Substitutions, doublets and indels are all weighed. A kind that a sample lacks counts neither way.

    Parameters
    ----------
    source : DataFrame, list or dict of DataFrames, Mutations, Cohort or path
        A catalogue, catalogues of different kinds, or anything that `read_cohort` opens, such as a saved run.
    ffpe : bool
        The samples were fixed in formalin, which raises the prior probability of its damage. It is fitted anyway.

    Returns
    -------
    DataFrame
        A row a sample and process. ``verdict`` is "present", "absent" or "cannot tell". ``share`` is the part of
        the sample's substitutions that the process made (NaN if it has none), and ``lower`` and ``upper`` are its 90%
        interval. ``evidence`` gives the clues in words, the weightiest first.

    Examples
    --------
    >>> import sigkit
    >>> table = sigkit.processes(sigkit.example())
    >>> table.query("sample == 'PD4120a' and verdict == 'present'")["process"].tolist()
    ['APOBEC']
    """
    ffpe = yes_or_no("ffpe", ffpe)
    counts = aligned_counts(source)
    samples = counts["SBS96"].columns
    clues = gather_clues(counts)
    weights = pd.read_csv(WEIGHTS_FILE, sep="\t", index_col=["process", "clue"])
    parts = []
    for name, process in PROCESSES.items():
        prevalence = _DECLARED_PREVALENCE if ffpe and name == "formalin" else process.prevalence
        columns = judge([clue for clue in clues if clue.process == name], weights.loc[name], prevalence)
        parts.append(pd.DataFrame({"sample": samples, "process": name, **columns}))
    return pd.concat(parts).sort_index(kind="stable", ignore_index=True)


def aligned_counts(source: Source) -> dict[str, pd.DataFrame]:
    """A catalogue of each of `KINDS`, all of the same samples. What was not measured is zero."""
    if isinstance(source, Mutations):
        source = [source.count(kind) for kind in KINDS if kind in source.kinds]
    if isinstance(source, Mapping):
        source = list(source.values())
    cohort = source if isinstance(source, Cohort) else read_cohort(source)
    given = {channels.cosmic_kind(table.index): channels.as_sbs96(table) for table in cohort.catalogues.values()}
    if not given.keys() & KINDS:
        raise InputError(f"Processes are read from {listed(KINDS)}, but the input has {listed(cohort.catalogues)}.")
    first, *others = (table.columns for table in given.values())
    samples = first.append(others).unique()
    return {
        kind: given.get(kind, pd.DataFrame()).reindex(channels.labels(kind), columns=samples, fill_value=0)
        for kind in KINDS
    }


def gather_clues(counts: dict[str, pd.DataFrame]) -> list[Clue]:
    """Fit the substitutions of `aligned_counts`, and read every clue."""
    substitutions = counts["SBS96"].copy(deep=False)
    territory = territory_of(substitutions)
    substitutions.attrs["territory"] = territory  # spares reading it again
    exposures = fit_shares(substitutions)[1] * substitutions.sum()
    return list(read_clues(counts, exposures, genome=territory == "genome"))


def judge(clues: list[Clue], weights: pd.DataFrame, prevalence: float) -> dict[str, np.ndarray | list[str]]:
    """The columns of one process. Its first clue is that of the substitutions; `weights` has a row a clue."""
    constants = weights[["weight", "neutral", "pseudocount", "when_few"]]
    ratios = np.array([evidence.log_ratio(clue, *constants.loc[clue.name]) for clue in clues])
    probability = evidence.probabilities(ratios.sum(axis=0), prevalence)
    return {
        "probability": probability,
        "verdict": evidence.verdicts(probability, clues, ratios),
        **evidence.share_interval(clues[0], probability, *weights.loc["SBS96", ["noise", "misfit"]]),
        "evidence": _in_words(clues, ratios),
    }


def _in_words(clues: list[Clue], ratios: np.ndarray) -> list[str]:
    """For each sample, the clues that could be read and which way each points, from clues x samples log ratios."""
    sides = np.select([ratios > _WORTH_TELLING, ratios < -_WORTH_TELLING], ["for", "against"], "neither way")
    phrases = np.full(ratios.shape, "", object)
    for row, clue in enumerate(clues):
        read = clue.total > 0
        readings = zip(clue.marked[read].tolist(), clue.total[read].tolist(), sides[row, read].tolist(), strict=True)
        phrases[row, read] = [
            f"{clue.words.format(share=marked / total, total=total, marked=marked)} ({side})"
            for marked, total, side in readings
        ]
    weightiest_first = np.take_along_axis(phrases, np.argsort(-np.abs(ratios), axis=0, kind="stable"), axis=0)
    return ["; ".join(filter(None, own)) or "no mutations that bear on it" for own in weightiest_first.T.tolist()]

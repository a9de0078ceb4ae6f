"""The tables and sentences that notebooks and reports show."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
from IPython.display import HTML, Markdown, display

from sigkit import channels, plots
from sigkit.analyses.burden import unit_of
from sigkit.analyses.matching import NEW
from sigkit.analyses.processes import PROCESSES
from sigkit.analyses.verdicts import share_table
from sigkit.certainty import VERDICTS, has_verdicts
from sigkit.errors import and_more, counted
from sigkit.reference.annotation import aetiology
from sigkit.results import Fit

# With fewer, even a signature unlike any other has a share that is uncertain by 15 points either way (90%).
FEWEST_MUTATIONS = 30
LEAST_SHARE = 0.005  # rounds to 1%
_NONE_PRESENT = "No process could be shown to be present."
_PERCENTAGES = ("share", "unexplained", "artefact_share", "unknown", "agreement", "sensitivity", "specificity", "power")
_FORMS = {"mutations": "{:,.0f}", "per_megabase": "{:.2f}", "p_value": "{:.2g}", "q_value": "{:.2g}"}
_FORMS |= dict.fromkeys(("effect", "lower", "upper"), "{:.3g}")


class Finding(str):
    """A sentence that answers the reader's question."""


def start() -> None:
    """Set up a notebook: charts that draw with no network, and warnings as plain sentences."""
    plots.offline()
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    warnings.filterwarnings("default", category=UserWarning)  # forgets those given earlier in this kernel


def show(items: Iterable[Any]) -> None:
    """Show a part of a report in a notebook: text, Markdown (never a user's text), tables and charts."""
    for item in items:
        if isinstance(item, str):
            print(item, flush=True)
        elif isinstance(item, pd.DataFrame):
            display(table(item))
        elif isinstance(item, Markdown):
            display(item)
        else:
            plots.show(item)


def table(frame: pd.DataFrame, most: int = 200) -> HTML:
    """The first `most` rows of a table, with numbers rounded for reading and text escaped."""
    shown = frame.head(most).apply(_readable).rename(columns=lambda name: str(name).replace("_", " "))
    rest = f"<p>The first {most} of {len(frame):,} rows.</p>" if len(frame) > most else ""
    with pd.option_context("display.max_colwidth", None):
        labelled = not isinstance(frame.index, pd.RangeIndex)
        html = shown.to_html(border=0, index=labelled, index_names=False, classes="tex2jax_ignore mathjax_ignore")
    return HTML(html + rest)


def _readable(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "b":
        return column.map({True: "yes", False: ""})
    if column.dtype.kind not in "iuf":
        return column.astype(object).fillna("")
    if column.name in _PERCENTAGES:
        form = "{:.1%}"
    elif column.name in _FORMS:
        form = _FORMS[str(column.name)]
    else:
        form = "{:,.0f}" if (column.dropna() % 1 == 0).all() or column.abs().median() >= 1000 else "{:.3f}"
    return column.map(form.format, na_action="ignore").astype(object).fillna("")


def leading_spectra(catalogue: pd.DataFrame, samples: int = 3) -> pd.DataFrame:
    """As fractions: the mean sample, in which each has equal weight, then the samples with most mutations."""
    totals = catalogue.sum().loc[lambda totals: totals > 0]
    if totals.empty:
        return catalogue.iloc[:, :1]
    fractions = catalogue[totals.index] / totals
    largest = fractions[totals.nlargest(samples).index]
    mean = fractions.mean(axis=1).rename("Mean of the samples")
    return pd.concat([mean, largest], axis=1) if len(totals) > 1 else largest


def totals_in_words(totals: Mapping[str, float]) -> str:
    """Such as "1,200 substitutions, 1 indel", from counts by their units in the plural."""
    return ", ".join(counted(total, unit.removesuffix("s")) for unit, total in totals.items())


def too_few(totals: pd.Series) -> str:
    """A sentence if most samples have too few mutations to say much, or else nothing."""
    if totals.median() >= FEWEST_MUTATIONS:
        return ""
    return (
        f"Too few mutations to tell most processes in most samples: the median is {totals.median():,.0f}, and "
        f"{(totals < FEWEST_MUTATIONS).sum():,} of {len(totals):,} samples have fewer than {FEWEST_MUTATIONS}."
    )


def _verdict_counts(rows: pd.DataFrame, by: str) -> pd.DataFrame:
    counts = rows.groupby([by, "verdict"], sort=False, observed=True).size().unstack(fill_value=0)
    return counts.reindex(columns=list(VERDICTS), fill_value=0).rename_axis(columns=None)


def process_table(processes: pd.DataFrame) -> pd.DataFrame:
    """A row a process, the commonest first: what it is, the samples with each verdict, and its surest carriers."""
    counts = _verdict_counts(processes, "process").sort_values(["present", "absent"], ascending=[False, True])
    present = processes[processes["verdict"] == "present"].sort_values(["probability", "share"], ascending=False)
    carriers = present.groupby("process", observed=True)["sample"].agg(_first_names)
    counts.insert(0, "meaning", pd.Series({name: process.meaning for name, process in PROCESSES.items()}))
    return counts.assign(present_in=carriers)


def _first_names(names: pd.Series, room: int = 64) -> str:
    """As many of `names` as fit in about `room` characters."""
    texts = names.astype("str")
    shown = max(1, int(((texts.str.len() + 2).cumsum() <= room).sum()))
    return and_more(", ".join(texts[:shown]), 1 + len(names) - shown)


def process_findings(processes: pd.DataFrame, catalogue: pd.DataFrame) -> str:
    """A cohort's verdicts on processes in a few sentences."""
    samples = processes["sample"].nunique()
    if samples == 1:
        return sample_findings(list(processes.itertuples()), catalogue.to_numpy().sum())
    counts = process_table(processes)
    named = ", ".join(f"{name} in {number:,}" for name, number in counts["present"].items() if number)
    sentences = [too_few(catalogue.sum()), f"Present, of {samples:,} samples: {named}." if named else _NONE_PRESENT]
    cleared = counts.index[counts["absent"] == samples]
    if len(cleared):
        sentences.append(f"Absent from all: {', '.join(cleared)}.")
    return " ".join(filter(None, sentences))


def sample_findings(processes: list[Any], mutations: float) -> str:
    """One sample's rows of `sigkit.processes` in a few sentences."""
    few = mutations < FEWEST_MUTATIONS
    named = {verdict: ", ".join(row.process for row in processes if row.verdict == verdict) for verdict in VERDICTS}
    sentences = [f"Too few mutations ({mutations:,.0f}) to tell most processes."] if few else []
    if processes:
        sentences.append(f"Present: {named['present']}." if named["present"] else _NONE_PRESENT)
    if named["cannot tell"] and not few:
        sentences.append(f"Cannot tell: {named['cannot tell']}.")
    return " ".join(sentences)


def signature_rows(fit: Fit) -> pd.DataFrame:
    """The rows of `Fit.table` that are worth a line, the largest share first."""
    rows = share_table(fit)
    shown = (rows["share"].abs() >= LEAST_SHARE) | (rows["verdict"] == "present")
    return rows[shown].sort_values("share", ascending=False, kind="stable")


def signature_table(fit: Fit) -> pd.DataFrame:
    """A row a signature in use: its cause, mean share, mutations, and the samples with each verdict."""
    summary = fit.summary.sort_values("share", ascending=False, kind="stable")
    leading = summary[["share", "mutations"]]
    if has_verdicts(fit):
        leading = leading.join(_verdict_counts(share_table(fit), "signature"))
        summary = summary.drop(columns="carriers")
    table = leading.join(summary.drop(columns=leading.columns, errors="ignore"))
    if fit.task == "refit":
        table = table.assign(cause=aetiology()["cause"]).drop(columns="artefact", errors="ignore")
    return table.dropna(axis=1, how="all")


def sample_signatures(fit: Fit, name: str) -> pd.DataFrame:
    """One sample's signatures: mutations, share, its interval, the probability of being present, and the verdict."""
    rows = signature_rows(fit)
    rows = rows[rows["sample"] == name].drop(columns="sample").set_index("signature")
    return with_intervals(rows, fit.diagnostics.get("level"))


def with_intervals(rows: pd.DataFrame, level: float | None = None) -> pd.DataFrame:
    """Rows of estimates, the largest share first, with the ends of its interval as one labelled column."""
    ends = list(map(interval, rows["lower"], rows["upper"]))
    title = f"{level:.0%} interval of share" if level else "interval of share"
    rows = rows.assign(lower=ends).rename(columns={"lower": title}).drop(columns="upper")
    return rows.sort_values("share", ascending=False, kind="stable").dropna(axis=1, how="all")


def interval(lower: float, upper: float) -> str | None:
    """The ends of an interval on a share, such as "12–30%"."""
    return None if pd.isna(lower) else f"{100 * lower:.0f}–{upper:.0%}"


def sample_table(fit: Fit, processes: pd.DataFrame | None = None, burden: pd.DataFrame | None = None) -> pd.DataFrame:
    """A row a sample, the most mutated first: its counts, its processes, and its signatures by their certainty."""
    quality = fit.quality.sort_values("mutations", ascending=False, kind="stable")
    table = quality[["mutations"]] if burden is None else burden.reindex(quality.index.append(burden.index).unique())
    columns = {}
    if processes is not None:
        columns["processes_present"] = _joined(processes[processes["verdict"] == "present"], processes["process"])
    rows = signature_rows(fit)
    entries = rows["signature"].astype("str") + rows["share"].map("\N{NO-BREAK SPACE}{:.0%}".format).astype("str")
    if has_verdicts(fit):
        columns["signatures_present"] = _joined(rows[rows["verdict"] == "present"], entries)
        columns["cannot_tell"] = _joined(rows[rows["verdict"] == "cannot tell"], entries)
    else:
        columns["signatures"] = _joined(rows, entries)
    return table.assign(**columns).join(quality.filter(["cosine", "flagged"]))


def _joined(rows: pd.DataFrame, texts: pd.Series) -> pd.Series:
    """The `texts` of each sample's `rows`, as one line."""
    lines: dict[Any, list[str]] = {}
    for sample, text in zip(rows["sample"].tolist(), texts[rows.index].tolist(), strict=True):
        lines.setdefault(sample, []).append(text)
    return pd.Series({sample: ", ".join(line) for sample, line in lines.items()}, dtype="str")


def _unit(fit: Fit) -> str:
    return unit_of(channels.kind_of(fit.catalogue.index) or "")


def refit_findings(fit: Fit) -> str:
    """A refit in a sentence, which names as present only what has that verdict."""
    totals = fit.catalogue.sum()
    few = f"Too few {_unit(fit)} in most samples (median {totals.median():,.0f}). " if too_few(totals) else ""
    if has_verdicts(fit):
        present = _verdict_counts(share_table(fit), "signature")["present"].sort_values(ascending=False, kind="stable")
        named = pd.Series([f"{name} in {number:,}" for name, number in present[present > 0].items()])
        among = f"Present, of {counted(len(totals), 'sample')}: {_first_names(named, 120)}."
        return few + (among if len(named) else "No signature could be shown to be present.")
    shares = fit.summary["share"].loc[lambda shares: shares >= LEAST_SHARE].nlargest(6)
    named = ", ".join(f"{name} {share:.0%}" for name, share in shares.items())
    return few.strip() or f"The average sample is {named}. The {fit.method} method gives no verdicts."


def extraction_findings(fit: Fit, matches: pd.DataFrame | None) -> str:
    """An extraction in a sentence. `matches` is from `sigkit.identify`."""
    found = f"Extraction found {counted(len(fit.summary), 'signature')}"
    if too_few(fit.catalogue.sum()):
        found += ", from too few mutations a sample to rely on"
    if matches is None:
        return f"{found}."
    own = matches.loc[fit.summary.index].query("signature != best")
    words = own["identity"].mask(own["identity"] == own["best"], "like " + own["best"].astype("str"))
    named = "; ".join(f"{name} is {identity}" for name, identity in words.items())
    return f"{found}: {named}." if named else f"{found}."


def novelty_findings(fit: Fit, matches: pd.DataFrame) -> str:
    """Whether the reference lacks something, from an extraction and its `matches`."""
    new = matches.index[matches["identity"] == NEW]
    if len(new):
        shares = ", ".join(f"{name} ({fit.summary.at[name, 'share']:.0%} of the average sample)" for name in new)
        found = f"No reference signature, and no mix of a few, explains {shares}."
    else:
        found = "Every signature found is a reference signature, or a mix of a few."
    if too_few(fit.catalogue.sum()):
        return f"Too few mutations to tell whether the reference lacks anything. {found}"
    return f"The {_unit(fit)} need {'something' if len(new) else 'nothing'} new. {found}"


def artefact_findings(fit: Fit) -> str:
    """A sentence on the samples that are much affected by signatures of the laboratory, if there are any."""
    rows = signature_rows(fit)
    rows = rows[rows["signature"].isin(aetiology().query("artefact").index) & (rows["verdict"] == "present")]
    shares = rows.groupby("sample", observed=True)["share"].sum().sort_values(ascending=False)
    affected = shares.index[shares >= 0.25]
    if affected.empty:
        return ""
    names = ", ".join(rows.loc[rows["sample"].isin(affected), "signature"].unique())
    samples = f"{counted(len(affected), 'sample')}: {_first_names(affected.to_series(), 120)}"
    return f"Signatures that are probably artefacts ({names}) make a quarter or more of {samples}."

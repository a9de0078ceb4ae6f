"""The parts of a report. Each yields Markdown, plain text, tables and charts, which the notebooks show too."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import Markdown

import sigkit
from sigkit import certainty, channels, plots
from sigkit.analyses.burden import unit_of
from sigkit.analyses.matching import NEW
from sigkit.analyses.processes import RULE as PROCESS_RULE
from sigkit.catalogue.small_variants.ledger import describe_drops
from sigkit.errors import InputError, counted
from sigkit.launch.report import views
from sigkit.launch.report.results import JOINT, Results
from sigkit.launch.report.views import Finding
from sigkit.results import Fit

Items = Iterator[Any]

SIGNATURE = (
    "A **signature** is the pattern of mutations that one process leaves. Its **share** is the fraction of a "
    "sample's mutations of that kind that it made"
)
SCARS = (
    "The **scar score** counts marks of HRD in copy number: long losses of heterozygosity (LOH), imbalances that reach "
    "a telomere (TAI) and large-scale transitions (LST). 42 is the usual threshold. It does not enter the verdict."
)
FLAGGED = (
    "**Cosine** is how like a sample's spectrum its fitted signatures are, where 1 is identical. Few mutations alone "
    "lower it, so a sample is **flagged** only if more is unexplained than noise accounts for."
)


def _heading(kind: str, lead: str = "") -> Markdown:
    words = f"{lead}{unit_of(kind)}".capitalize()
    return Markdown(f"### {words} ({kind})" if kind in channels.KINDS else f"### {words}")


def _in_units(table: pd.DataFrame, kind: str) -> pd.DataFrame:
    return table.round({"mutations": 0}).rename(columns={"mutations": unit_of(kind)})


def verdict_rule(results: Results) -> str:
    """The rule for verdicts on signatures, to follow a sentence, if any refit has them."""
    return f" {certainty.RULE}" if any(map(certainty.has_verdicts, results.refits.values())) else ""


def processes(results: Results) -> Items:
    """The verdict on each process in each sample."""
    if results.processes is None:
        if "scars" in results.tables:
            yield from (Markdown(SCARS), results.tables["scars"])
        return
    yield Finding(views.process_findings(results.processes, results.cohort.catalogue))
    yield plots.processes(results.processes, results.groups, order=results.order)
    yield Markdown(f"A column is a sample. {PROCESS_RULE}")
    yield views.process_table(results.processes)
    if (scars := results.tables.get("scars")) is not None:
        yield Markdown(f"### HRD and its scars\n\n{SCARS}")
        hrd = results.processes.query("process == 'HRD'").set_index("sample")[["verdict", "probability"]]
        table = hrd.join(scars, how="right").rename(columns={"HRD_score": "scar_score"})
        yield table.sort_values(["probability", "scar_score"], ascending=False)


def signatures(results: Results) -> Items:
    """Each kind's known signatures, with their intervals."""
    if not results.refits:
        return
    yield Markdown(f"{SIGNATURE}; in a table of signatures, the mean over the samples.{verdict_rule(results)}")
    for place, (kind, fit) in enumerate(results.refits.items()):
        yield _heading(kind)
        yield Finding(views.refit_findings(fit))
        if artefacts := views.artefact_findings(fit):
            yield artefacts
        few = bool(views.too_few(fit.catalogue.sum()))
        table = views.signature_table(fit).filter(["cause", "share", "mutations", *certainty.VERDICTS, "carriers"])
        if few and certainty.has_verdicts(fit):  # the other shares would be the prior's, not the samples'
            table = table[table["present"] > 0].drop(columns="share").sort_values("present", ascending=False)
        if len(table):
            strips = table.index[: 5 if place else 8]
            least = views.FEWEST_MUTATIONS if few else 0
            yield plots.signature_shares(fit, results.groups, strips, least=least, order=results.order)
        if not few:
            yield plots.exposures(fit.exposures, results.groups, shares=True, order=results.order, width=680)
        if len(table):
            yield _in_units(table, kind)
        yield f"Reference: {fit.diagnostics.get('reference', 'not recorded')}."


def groups(results: Results) -> Items:
    """Whether the signatures' shares differ between the groups."""
    if results.groups is None or not results.refits:
        return
    tested = {kind: results.tables.get(f"{kind}/associations") for kind in results.refits}
    if all(table is None for table in tested.values()):
        yield f"The charts are split by {results.groups.name}, and differences were not tested."
        if "group" in next(iter(results.refits.values())).quality:
            yield "Each group was fitted with its own prior, which would bias a test. --test-groups fits them as one."
        return
    yield Markdown(
        "The **effect** is the difference in share between two groups, or its change for each unit of a measurement, "
        "with a 95% interval. It is **significant** if **q**, the p-value corrected for testing every signature, is at "
        "most 0.05."
    )
    for kind, table in tested.items():
        if table is not None:
            found = ", ".join(map(str, table.index[table["significant"]])) or "no signature"
            yield _heading(kind)
            yield Finding(f"Significant by {results.groups.name}: {found}.")
            yield from (plots.associations(table), table.head(max(5, table["significant"].sum())))


def samples(results: Results) -> Items:
    """A row for each sample."""
    if not results.refits:
        return
    kind, fit = next(iter(results.refits.items()))
    size = results.burden.attrs.get("megabases")
    rate = f" **Per megabase** counts substitutions and indels in {size:,.4g} Mb." if size else ""
    yield Markdown(f"Signatures of {unit_of(kind)}, with their shares. {FLAGGED}{rate}")
    counts = results.burden.filter(dict.fromkeys([unit_of(kind), "indels", "per_megabase"]))
    yield views.sample_table(fit, results.processes, counts)


def novelty(results: Results) -> Items:
    """Whether the reference lacks a signature, and then the signatures found with no reference."""
    h = results.settings.get("extract", {}).get("h", 0.8)
    for place, (kind, fit) in enumerate(results.extractions.items()):
        reference = _reference(results, kind)
        matches = None if reference is None else sigkit.identify(fit.signatures, reference, h)
        if matches is not None and not place and fit.baseline is None:  # principal components are no signatures
            yield from _beyond(results.checks.get(JOINT, fit), reference, h)
            if kind in results.refits and (flagged := np.sum(results.refits[kind].quality.get("flagged", 0))):
                yield f"The refit flags {counted(flagged, 'sample')} that the reference describes poorly."
            yield Markdown(
                "**Extraction** finds signatures from the cohort alone, so processes that act together come out as "
                f"one. Each is named after the closest reference signature if their **cosine** is at least {h:g} "
                "(1 is the same shape), and else as a mix of a few. Only what no mix explains is **new**."
            )
        yield _heading(kind, "Extracted from ")
        yield views.extraction_findings(fit, matches)
        if matches is None or reference is None:
            yield from (spectra(fit), views.signature_table(fit))
            continue
        own = fit.summary.index.difference(reference.columns, sort=False)
        for start in range(0, len(own), 4):  # a few to a chart, so that a printed page can break between them
            yield plots.matches(fit.signatures[own[start : start + 4]], reference, h, found=matches, width=780)
        mixes = matches[["identity", "best", "cosine", "decomposition", "cosine_of_mix"]]
        table = views.signature_table(fit).filter(["share", "mutations"]).join(mixes)
        yield _in_units(table, kind).rename(columns={"best": "closest", "decomposition": "best mix"})


def _reference(results: Results, kind: str) -> pd.DataFrame | None:
    """What an extraction is compared with: the reference saved with it, or else the refit's, or COSMIC."""
    if f"{kind}/reference" in results.tables:
        return results.tables[f"{kind}/reference"]
    if kind in results.refits:
        return results.refits[kind].signatures
    return sigkit.Cohort(results.extractions[kind].catalogue).reference()[0]


def _beyond(fit: Fit, reference: pd.DataFrame | None, h: float) -> Items:
    matches = sigkit.identify(fit.signatures[fit.summary.index], reference, h)
    yield Finding(views.novelty_findings(fit, matches))
    if (matches.index == matches["best"]).any():
        yield "This rests on one fit of the reference's signatures together with as many others as the cohort needs."
        new = matches.index[matches["identity"] == NEW]
        if len(new):
            yield spectra(fit, new)


def spectra(fit: Fit, names: Any = None, *, height: float = 70, **options: Any) -> Any:
    """A fit's signatures, by default all in use, with their intervals."""
    names = fit.summary.index if names is None else names
    ends = [fit.diagnostics.get(f"signature_{end}") for end in ("lower", "upper")]
    return plots.spectrum(fit.signatures[names], *ends, height=height, **options)


def reading(results: Results) -> Items:
    """What was done with each file, and what became of each record."""
    mutations = results.cohort.mutations
    large = [records for records in (results.cohort.segments, results.cohort.rearrangements) if records]
    if mutations and len(mutations.files):
        files = mutations.files
        yield Markdown("### What was done with each file")
        common = os.path.commonpath([Path(file).absolute().parent for file in files["file"]])
        shown = files.assign(file=files["file"].str.removeprefix(f"{common}/")).sort_values("used", kind="stable")
        yield shown.set_index("file").replace("", None).dropna(axis=1, how="all")
    if mutations or large:
        yield Markdown("### What became of each record")
    for records in large:
        yield f"{type(records).__name__}: {records.summary()}."
        yield from records.notes
    if mutations is None:
        return
    ledger = mutations.ledger
    yield account(ledger)
    yield from mutations.notes[len(mutations.alerts) :]
    yield from filter(None, (mutations.why_empty(kind) for kind in mutations.kinds if kind in channels.COSMIC_KINDS))
    lost = 1 - ledger["counted"] / ledger["records"]
    worst = lost[lost > 0].nlargest(20).index
    if len(worst):
        yield from (plots.ledger(ledger), ledger.loc[worst, ledger.any()])


def account(ledger: pd.DataFrame) -> str:
    """A ledger in a sentence."""
    drops = describe_drops(ledger)
    totals = f"Counted {ledger['counted'].sum():,} of {counted(ledger['records'].sum(), 'record')}."
    return totals + (f" Dropped: {drops}." if drops else "")


def catalogue(results: Results) -> Items:
    """The samples' burdens and spectra, and the tests that need the genome."""
    counts = next(iter(results.catalogues.values()))
    if counts.shape[1] > 1:
        yield Markdown("### Mutations in each sample")
        yield plots.burden(counts, results.groups)
    yield Markdown("### Spectra\n\nThe fraction of mutations in each **channel**, or class of change.")
    for place, each in enumerate(results.catalogues.values()):
        yield plots.spectrum(views.leading_spectra(each, 1).iloc[:, : 1 if place else 2], height=70)
    mutations = results.cohort.mutations
    if mutations is not None and len(mutations.samples) == 1 and counts.attrs.get("territory") == "genome":
        with suppress(InputError):  # some formats have no positions
            yield from (Markdown("### Along the genome"), plots.rainfall(mutations, mutations.samples[0]))
    if (bias := results.tables.get("strand_bias")) is not None:
        yield Markdown("### Transcription strand bias\n\nRepair follows transcription, and so spares one strand.")
        yield plots.strand_bias(bias)
    if (enrichment := results.tables.get("apobec")) is not None:
        yield Markdown(
            "### APOBEC enrichment\n\nHow many times more often C>T and C>G fall at APOBEC's motif, TCA or TCT (TCW), "
            "than the sequence around them predicts. Every sample's score is in `apobec.tsv`."
        )
        yield plots.apobec_enrichment(enrichment)


def checks(results: Results) -> Items:
    """How well the fits describe the samples, and how the extraction chose."""
    fit = next(iter((results.refits or results.extractions).values()), None)
    if fit is not None and fit.catalogue.shape[1] > 1:
        yield Markdown(f"### Quality of fit\n\n{FLAGGED} It may carry a process that the reference lacks.")
        yield plots.quality(fit.quality)
    extraction = next(iter(results.extractions.values()), None)
    if extraction is not None and "rank_evidence" in extraction.diagnostics:
        yield Markdown("### How many signatures to extract")
        yield plots.rank_evidence(extraction)
    if extraction is not None:
        others = {name: fit for name, fit in results.checks.items() if name not in (JOINT, extraction.method)}
        if others:
            yield Markdown("### Agreement between extraction methods")
            yield plots.comparison(sigkit.Comparison.of({extraction.method: extraction} | others))
    if (local := results.tables.get("local_exposures")) is not None:
        yield Markdown("### Signatures along the genome")
        for name, own in local.groupby(level="sample", sort=False):
            yield plots.local_exposures(own.reset_index(drop=True), title=str(name))

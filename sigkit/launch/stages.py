"""What the catalogue, extract and refit notebooks do with their parameters, which come as a dict of `settings`."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

import sigkit
from sigkit import channels
from sigkit.analyses.burden import burden
from sigkit.analyses.design import design_of, interpreted
from sigkit.catalogue.cohort import Cohort
from sigkit.catalogue.contents import CUSTOM
from sigkit.errors import InputError, choose
from sigkit.launch.batch import parameters
from sigkit.launch.report.results import JOINT, Results
from sigkit.reference.annotation import without
from sigkit.reference.selection import territory_of
from sigkit.results import Fit

Settings = dict[str, Any]

FEWEST_TO_EXTRACT = 1000  # mutations, in two samples or more, for an extraction that nobody asked for
_TABLE_DECIMALS = 4  # of table.tsv, which has a row for every sample and reference signature
_NOT_FOR_READING = ("inputs", "kind", "group_by", "megabases", "out")
_FOR_VARIANTS = ("genome", "genes", "regions", "caller", "min_callers", "pass_only", "filters", "ignore_genotypes")
_OF_LEADING_KIND = ("opportunities", "options", "rank", "prior")
_HINTS = ("tissue", "expected", "exclude", "ffpe", "prior", "draws")
_IMPLYING_TEST = ("test_groups", "draws", "bootstrap", "adjust", "pair")
_NAMING_SIGNATURES = ("signatures", "fixed", "reference", "expected", "exclude")


def read(source: Any, settings: Settings) -> Cohort:
    """The cohort in `source`, or the bundled example, with the first kind asked for in use."""
    reading = parameters.declared("catalogue").keys() & settings.keys() - set(_NOT_FOR_READING)
    leading = settings["kind"][0] if settings["kind"] else ""
    return sigkit.read_cohort(source or sigkit.example(), leading, **{name: settings[name] for name in reading})


def catalogue(cohort: Cohort, settings: Settings) -> Results:
    """A cohort's burden, and the tests that need its mutations and their genome."""
    for kind in settings["kind"]:
        cohort.of_kind(kind)  # refuses a kind that the input lacks
    mutations = cohort.mutations
    groups = groups_of(cohort, settings)
    changed = [name for name in _FOR_VARIANTS if settings[name] != parameters.defaults("catalogue")[name]]
    if changed and mutations is None:
        warnings.warn(f"Not used, as the input has no small variants: {'=, '.join(changed)}=.", stacklevel=2)
    tables = {"burden": burden(cohort, settings["megabases"])}
    if mutations is not None and "SBS192" in mutations.kinds:
        tables["strand_bias"] = sigkit.strand_bias(mutations, groups)
    if mutations is not None and settings["genome"]:
        tables["apobec"] = sigkit.apobec_enrichment(mutations)
    if cohort.segments is not None:
        with _optional("The table of scar scores", needed=False):
            tables["scars"] = cohort.segments.scars(cohort.catalogue.attrs.get("build"))
    return Results(cohort, groups=groups, settings={"catalogue": settings}, tables=tables)


def extract(cohort: Cohort, settings: Settings, held: dict[str, Fit] | None = None) -> Results:
    """Each kind's signatures de novo, what they resemble, and whether the reference lacks any."""
    results = Results(cohort, groups=groups_of(cohort, settings), settings={"extract": settings})
    fits = _each_kind(extract_kind, cohort, settings, held or {}, _can_extract)
    for kind, (own, chosen, fit) in fits.items():
        results.extractions[kind] = fit
        if (reference := reference_of(own, chosen)[0]) is not None:
            results.tables[f"{kind}/reference"] = reference
            results.tables[f"{kind}/diagnostics/matches"] = sigkit.identify(fit.signatures, reference, settings["h"])
    leading, (own, chosen, _) = next(iter(fits.items()))
    for method in settings["compare"]:
        results.checks[method] = sigkit.extract(own.catalogue, method, settings["rank"] or None, settings["seed"])
    has_reference = f"{leading}/reference" in results.tables
    if settings["beyond"] and not settings["reference"] and has_reference and _can_extract(own.catalogue):
        joint = {"reference": "cosmic", "method": "negbin", "rank": 0, "options": {}, "fixed": ""}
        results.checks[JOINT] = extract_kind(own, chosen | joint)
    return results


def _can_extract(counts: pd.DataFrame) -> bool:
    return counts.any().sum() > 1 and counts.to_numpy().sum() >= FEWEST_TO_EXTRACT


def refit(cohort: Cohort, settings: Settings, held: dict[str, Fit] | None = None) -> Results:
    """The verdict on each process, each kind's known signatures, and what the settings ask of them."""
    groups = groups_of(cohort, settings)
    paged = cohort.samples(settings["pages"])
    tested = groups is not None and groups.nunique() > 1 and not _has_own_priors(groups, settings)
    design = {"column": settings["group_by"], "adjust": settings["adjust"], "pair": settings["pair"] or None}
    if tested:
        design_of(cohort.catalogue.columns, cohort.sheet, **design)  # refuses a bad column before the work
    elif groups is None and (settings["test_groups"] or settings["adjust"] or settings["pair"]):
        raise InputError("A test of groups needs the sheet's column to test. Give it as group_by=.")
    if settings["per_mutation"] and cohort.mutations is None:
        raise InputError("per_mutation=True needs variants, and a count matrix has none. Leave it out.")
    fits = _each_kind(refit_kind, cohort, settings, held or {}, lambda counts: True)
    refits = {kind: fit for kind, (_, _, fit) in fits.items()}
    results = Results(cohort, refits, groups=groups, settings={"refit": settings})
    results.processes = processes_of(cohort, settings)
    for place, (kind, fit) in enumerate(refits.items()):
        results.tables[f"{kind}/table"] = fit.table.round(_TABLE_DECIMALS)
        if tested:
            with _optional(f"The test of groups for {kind}", needed=place == 0):
                results.tables[f"{kind}/associations"] = sigkit.associate(fit, cohort.sheet, **design)
        if settings["per_mutation"] and cohort.mutations and kind in cohort.mutations.kinds:
            results.tables[f"{kind}/diagnostics/mutations"] = sigkit.attribute(cohort.mutations, fit)
    mapped = [name for name in paged if "SBS96" in refits and refits["SBS96"].exposures[name].any()]
    if mapped and cohort.mutations is not None and cohort.mutations.parameters["genome"]:
        bins = sigkit.bin_genome(cohort.mutations)
        local = {name: sigkit.local_exposures(bins, refits["SBS96"], name) for name in mapped}
        results.tables["local_exposures"] = pd.concat(local, names=["sample"]).droplevel(1)
    return results


def completed(held: Results) -> Results:
    """All that ``sigkit run`` finds with these settings, in memory.

    Fits and tables that are `held` are not made again, and the genome is never opened.
    """
    cohort = held.cohort
    settings = {stage: parameters.defaults(stage) | held.settings.get(stage, {}) for stage in parameters.RUN_STAGES}
    results = refit(cohort, settings["refit"] | {"pages": [], "per_mutation": False}, held.refits)
    extracted = extract(cohort, settings["extract"], held.extractions)
    counted = catalogue(cohort, settings["catalogue"] | {"genome": ""})
    return replace(
        held,
        refits=results.refits,
        extractions=extracted.extractions,
        processes=results.processes,
        groups=results.groups,
        settings=settings,
        checks=extracted.checks,
        tables=results.tables | extracted.tables | counted.tables | held.tables,
    )


def processes_of(cohort: Cohort, settings: Settings) -> pd.DataFrame | None:
    """The verdicts on processes, or None for a cohort with no kind that speaks of them."""
    if not {"SBS96", "DBS78", "ID83"} & {channels.cosmic_kind(each.index) for each in cohort.catalogues.values()}:
        return None
    return sigkit.processes(cohort, ffpe=settings["ffpe"])


def refit_kind(cohort: Cohort, settings: Settings) -> Fit:
    """The refit of the cohort's kind in use. Missing settings take the notebook's defaults."""
    settings = parameters.defaults("refit") | settings
    reference, about = reference_of(cohort, settings, whole_genome=bool(settings["opportunities"]))
    hints = {name: settings[name] for name in _HINTS if settings[name]}
    groups = groups_of(cohort, settings)
    if groups is not None and _has_own_priors(groups, settings):
        hints["groups"] = groups.fillna("no group")
    fit = sigkit.refit(
        cohort.catalogue_for(reference),
        reference,
        settings["method"],
        bootstrap=settings["bootstrap"],
        **_common(settings),
        **(hints | settings["options"]),
    )
    if settings["ffpe"] and channels.kind_of(fit.catalogue.index) == "SBS96":
        about += ", with formalin's artefacts"
    if settings["exclude"]:
        about += f", less {', '.join(settings['exclude'])}"
    return replace(fit, diagnostics=fit.diagnostics | {"reference": about})


def extract_kind(cohort: Cohort, settings: Settings) -> Fit:
    """The extraction of the cohort's kind in use. Missing settings take the notebook's defaults."""
    settings = parameters.defaults("extract") | settings
    known = {}
    for name in ("fixed", "reference"):
        if source := settings[name]:
            chosen = {} if source.lower() == "cosmic" else {"signatures": source}
            known[name] = reference_of(cohort, settings | chosen)[0]
    if known.get("reference") is not None:
        known["reference"] = without(known["reference"], settings["exclude"])
    counts = cohort.catalogue_for(known.get("reference"))
    return sigkit.extract(
        sigkit.remove_formalin(counts) if settings["ffpe"] else counts,
        settings["method"],
        settings["rank"] or None,
        split_hypermutators=settings["split_hypermutators"],
        **_common(settings),
        **(known | settings["options"]),
    )


def _common(settings: Settings) -> Settings:
    opportunities = sigkit.read_matrix(settings["opportunities"]) if settings["opportunities"] else None
    return {"seed": settings["seed"], "workers": settings["workers"] or None, "opportunities": opportunities}


def reference_of(cohort: Cohort, settings: Settings, whole_genome: bool = False) -> tuple[pd.DataFrame | None, str]:
    """The signatures in a file, those of COSMIC's that are named, or all of COSMIC's; and a sentence on which."""
    if isinstance(settings["signatures"], pd.DataFrame):
        return settings["signatures"], "signatures given by the user"
    names = parameters.signature_names(settings["signatures"])
    file = "" if names else settings["signatures"]
    reference, about = cohort.reference(file, settings["cosmic"], whole_genome=whole_genome)
    if not names or reference is None:
        return reference, about
    chosen = dict.fromkeys(choose("COSMIC signature", name, reference.columns) for name in names)
    return reference[list(chosen)], f"{len(chosen)} chosen signatures of {about}"


def settings_for(kind: str, settings: Settings, leading: bool = False) -> Settings:
    """The settings that bear on one kind. Files and a method's own options describe the leading kind alone."""
    own = {name: value for name, value in settings.items() if leading or name not in _OF_LEADING_KIND}
    for name in own.keys() & _NAMING_SIGNATURES:
        value = own[name]
        if isinstance(value, pd.DataFrame):
            own[name] = value if leading else ""
        elif isinstance(value, list):
            own[name] = _of_kind(value, kind)
        elif names := parameters.signature_names(value):
            own[name] = ",".join(_of_kind(names, kind))
        elif not leading and value.lower() != "cosmic":  # a file
            own[name] = ""
    if not leading and settings.get("prior") and Path(settings["prior"], kind).expanduser().is_dir():
        own["prior"] = str(Path(settings["prior"], kind))
    return own


def _of_kind(names: list[str], kind: str) -> list[str]:
    """`names` without COSMIC's signatures of other kinds."""
    record = channels.KINDS.get(kind)
    prefix = channels.KINDS[record.collapses_to or kind].cosmic if record else ""
    others = "|".join(other.cosmic for other in channels.KINDS.values() if other.cosmic not in ("", prefix))
    return [name for name in names if not re.match(rf"({others})\d", name, re.IGNORECASE)]


def _each_kind(
    fit_kind: Callable[[Cohort, Settings], Fit],
    cohort: Cohort,
    settings: Settings,
    held: dict[str, Fit],
    worthwhile: Callable[[pd.DataFrame], bool],
) -> dict[str, tuple[Cohort, Settings, Fit]]:
    """Fit the kinds asked for, or else the first with mutations and others that are `worthwhile`.

    Only a kind that nobody asked for may be left out."""
    asked = [choose("catalogue kind", kind, channels.KINDS) for kind in settings["kind"]]
    by_unit: dict[str | None, str] = {}  # SBS96 would repeat a finer kind
    for kind, counts in cohort.catalogues.items():
        if counts.to_numpy().any() and (not by_unit or worthwhile(counts)):
            by_unit.setdefault(channels.cosmic_kind(counts.index), kind)
    fits: dict[str, tuple[Cohort, Settings, Fit]] = {}
    for kind in asked or by_unit.values() or [cohort.kind or CUSTOM]:
        own = cohort if kind == CUSTOM else cohort.of_kind(kind)
        if fits and "territory" not in own.catalogue.attrs:  # the leading kind shows it best
            own = own.restated(territory=territory_of(next(iter(fits.values()))[0].catalogue))
        chosen = settings_for(kind, settings, leading=not fits)
        with _optional(kind, needed=bool(asked) or not fits):
            fit = held.get(kind) or fit_kind(own, chosen)
            fits.setdefault(channels.kind_of(fit.catalogue.index) or CUSTOM, (own, chosen, fit))
    return fits


@contextmanager
def _optional(what: str, needed: bool) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if needed:
            raise
        warnings.warn(f"{what} was left out. {error}", stacklevel=3)


def groups_of(cohort: Cohort, settings: Settings) -> pd.Series | None:
    """Each sample's group, or its value if the column holds a measurement. None if no column is named."""
    labels = cohort.labels(settings["group_by"])
    return None if labels is None else interpreted(labels).rename(labels.name)


def _has_own_priors(groups: pd.Series, settings: Settings) -> bool:
    """A prior for each group fits mixed cancer types best, but makes any groups differ, so a test rules it out."""
    wants_test = groups.dtype.kind == "f" or any(settings[name] for name in _IMPLYING_TEST)
    return settings["method"].lower() == "cohort" and not wants_test

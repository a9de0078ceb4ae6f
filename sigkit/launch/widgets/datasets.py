"""A cohort that a page has open, and its fits: those of its own run, or new ones made as ``sigkit run`` would."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from sigkit import channels
from sigkit.catalogue.cohort import Cohort
from sigkit.catalogue.contents import CUSTOM
from sigkit.errors import InputError
from sigkit.files.builds import BUILDS
from sigkit.launch import stages
from sigkit.launch.batch import parameters
from sigkit.launch.report.results import Results
from sigkit.launch.widgets.steps import Settings
from sigkit.reference.selection import TERRITORIES, territory_of
from sigkit.reference.signatures import version_name, versions_of
from sigkit.results import Fit
from sigkit.simulation.api import Simulation

AUTOMATIC = "automatic"
OWN_REFERENCE = "the run's own signatures"
TASKS = ("refit", "extract")
_OF_ONE_METHOD = ("options", "tissue", "expected", "prior", "draws")  # a run's settings that another would refuse
_MOST_GROUPS = 12  # in a column that is chosen unasked


@dataclass(eq=False)
class Dataset:
    """A cohort, with what its run found and the fits made of it since. Settings are named as the pages name them."""

    name: str
    saved: Results
    truth: Simulation | None = None
    made: dict[tuple, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.made:
            for task in TASKS:
                for kind, fit in self.saved_fits(task).items():
                    own = self.own_settings(task, kind)
                    self.made[self.restated(own).narrowed(own).key(task, own)] = fit

    @cached_property
    def kinds(self) -> list[str]:
        """The kinds to offer, the leading one first."""
        return list(self.saved.cohort.catalogues)

    def saved_fits(self, task: str) -> dict[str, Fit]:
        """The run's own fits, by kind."""
        return self.saved.refits if task == "refit" else self.saved.extractions

    def run_settings(self, task: str) -> Settings:
        """A stage's parameters as the run had them."""
        own = parameters.defaults(task) | self.saved.settings.get(task, {})
        if isinstance(own["kind"], str):  # as sigkit 0.1.0 wrote it
            own["kind"] = own["kind"].split()
        return own

    def own_settings(self, task: str, kind: str = "") -> Settings:
        """The settings under which a page shows the run's own fit of a kind, by default the leading one."""
        kind = kind or next(iter(self.saved_fits(task)), self.kinds[0])
        run = self.run_settings(task)
        fit = self.saved_fits(task).get(kind)
        references = self.references(kind)
        versions = (OWN_REFERENCE, version_name(run["cosmic"]), *references)
        return {
            **{name: options[0] for name, options in self._origins.items()},
            "kind": kind,
            "groups": "" if self.saved.groups is None else str(self.saved.groups.name),
            "method": fit.method if fit else run["method"],
            "rank": (fit and fit.parameters.get("rank")) or AUTOMATIC,
            "COSMIC": next((version for version in versions if version in references), None),
            "h": run.get("h"),
        }

    @cached_property
    def _origins(self) -> dict[str, list[str]]:
        """The builds and territories to offer. The cohort's own comes first, and says if it was not stated."""
        catalogue = self.saved.cohort.catalogue
        build = catalogue.attrs.get("build", f"{BUILDS[0]} (assumed)")
        territory = catalogue.attrs.get("territory") or f"{territory_of(catalogue)} (inferred)"
        offered = {"build": (build, *BUILDS), "territory": (territory, *TERRITORIES)}
        return {name: list(dict.fromkeys(options)) for name, options in offered.items()}

    @cached_property
    def columns(self) -> list[str]:
        """The columns of the sheet that could split the samples."""
        if (sheet := self.saved.cohort.sheet) is None:
            return []
        names = {"", *sheet.index.map(str).str.casefold()}
        return [name for name in sheet if not sheet[name].astype("str").str.casefold().isin(names).all()]

    def options(self) -> dict[str, Any]:
        """What each control that chooses the cohort can be set to."""
        groups = {"No groups": ""} | {name: name for name in self.columns}
        return self._origins | {"kind": self.kinds, "groups": groups}

    def own_reference(self, kind: str) -> Fit | None:
        """The run's refit of a kind, if its signatures came from a file or a table and not from a COSMIC version."""
        given = self.run_settings("refit")["signatures"]
        from_file = given and kind == next(iter(self.saved.refits), None) and not parameters.signature_names(given)
        return self.saved.refits.get(kind) if from_file or "refit" not in self.saved.settings else None

    def references(self, kind: str) -> list[str]:
        """The COSMIC versions that have this kind, the latest first, after any signatures of the run's own."""
        served = kind != CUSTOM and channels.cosmic_kind(channels.labels(kind))
        versions = versions_of(served)[::-1] if served else []
        return versions if self.own_reference(kind) is None else [OWN_REFERENCE, *versions]

    def with_sheet(self, sheet: pd.DataFrame) -> "Dataset":
        """The same cohort with another sample sheet."""
        data = replace(self, saved=replace(self.saved, cohort=self.saved.cohort.with_sheet(sheet)))
        if not data.columns:
            raise InputError("The sheet names the samples, but has no other column to split them by.")
        return data

    def likeliest_groups(self) -> str:
        """The first column of the sheet that makes a few groups, if any does."""
        sheet: Any = self.saved.cohort.sheet
        few = [name for name in self.columns if 1 < sheet[name].nunique() <= min(_MOST_GROUPS, len(sheet) - 1)]
        return few[0] if few else ""

    def restated(self, settings: Settings) -> "Selection":
        """The cohort on the build and territory, and in the groups, of `settings`."""
        stated = {name: settings[name] for name, options in self._origins.items() if settings[name] != options[0]}
        cohort = self.saved.cohort.restated(**stated)
        return Selection(self, cohort, cohort, tuple(stated.items()), settings.get("groups", ""))


@dataclass(frozen=True, eq=False)
class Selection:
    """One kind of a dataset, on a build and territory, and perhaps in groups.

    Attributes
    ----------
    data : Dataset
    whole, cohort : Cohort
        With the leading kind in use, and with the chosen kind.
    """

    data: Dataset
    whole: Cohort
    cohort: Cohort
    stated: tuple[tuple[str, str], ...]
    group_by: str = ""

    @property
    def kind(self) -> str:
        """The chosen kind."""
        return self.cohort.kind or CUSTOM

    @cached_property
    def groups(self) -> pd.Series | None:
        """Each sample's group or measurement."""
        return stages.groups_of(self.cohort, {"group_by": self.group_by})

    def narrowed(self, settings: Settings) -> "Selection":
        """The selection of the kind in `settings`."""
        cohort = self.whole if settings["kind"] == CUSTOM else self.whole.of_kind(settings["kind"])
        return replace(self, cohort=cohort)

    def key(self, task: str, settings: Settings) -> tuple:
        """All that a fit depends on."""
        if task == "extract":
            return task, self.kind, self.stated, settings["method"], settings["rank"]
        labels = None if self.groups is None else tuple(self.groups.astype("str").fillna(""))
        return task, self.kind, self.stated, settings["method"], settings.get("COSMIC"), labels

    def fit(self, task: str, settings: Settings) -> Fit:
        """The fit with these settings and the run's others. It is made only once."""
        settings = self.data.own_settings(task, self.kind) | settings
        if (key := self.key(task, settings)) not in self.data.made:
            fit_kind = stages.refit_kind if task == "refit" else stages.extract_kind
            chosen = self.stage_settings(task, settings)
            chosen = stages.settings_for(self.kind, chosen, leading=self.kind == self.data.own_settings(task)["kind"])
            if task == "extract":
                chosen["rank"] = 0 if settings["rank"] == AUTOMATIC else settings["rank"]
            fit = fit_kind(self.cohort, chosen)
            if task == "refit":
                fit.diagnostics["reference"] = self.reference(settings["COSMIC"])[1]
            self.data.made[key] = fit
        return self.data.made[key]

    def stage_settings(self, task: str, settings: Settings) -> Settings:
        """The run's parameters for a stage, changed as a page's settings ask. They name no file."""
        run = self.data.run_settings(task)
        if settings["method"] != run["method"].lower():
            run |= {name: parameters.defaults(task)[name] for name in _OF_ONE_METHOD if name in run}
        sets = [run.get(name, "") for name in ("fixed", "reference")]
        files = [each for each in sets if each and each.lower() != "cosmic" and not parameters.signature_names(each)]
        weighted = any(fit.weights is not None for fit in self.data.saved_fits(task).values())
        if files or weighted or run.get("prior"):
            raise InputError("This run was fitted with files that are not here. Use sigkit run to change it.")
        run |= {"method": settings["method"], "group_by": self.group_by, "workers": ""}
        return run | self._reference_settings(settings["COSMIC"])

    def _reference_settings(self, version: str | None) -> Settings:
        run = self.data.run_settings("refit")
        if version == OWN_REFERENCE and (fit := self.data.own_reference(self.kind)):
            return {"signatures": fit.signatures, "cosmic": run["cosmic"]}
        names = run["signatures"] if parameters.signature_names(run["signatures"]) else ""
        return {"signatures": names, "cosmic": version or run["cosmic"]}

    def reference(self, version: str | None) -> tuple[pd.DataFrame | None, str]:
        """Known signatures for this kind, if there are any, and a sentence on which."""
        if version == OWN_REFERENCE and (fit := self.data.own_reference(self.kind)):
            return fit.signatures, fit.diagnostics.get("reference", OWN_REFERENCE)
        return stages.reference_of(self.cohort, stages.settings_for(self.kind, self._reference_settings(version)))

"""From a study's arguments and presets to its list of cells."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from sigkit.errors import InputError, choose, listed, number_between, whole_number
from sigkit.evaluation.scores import CUTOFFS, checked_cutoffs
from sigkit.evaluation.study.cells import Cell, RealCohort, Simulated
from sigkit.evaluation.study.cohorts import checked_cohorts
from sigkit.evaluation.study.contenders import Contender, contenders
from sigkit.limits import check_size
from sigkit.simulation.api import MOST_MUTATIONS, simulate
from sigkit.simulation.profiles import PROFILES, Profile, profile

PARTS = ("recovery", "rank", "refit", "reconstruction", "timing")

# A preset's own values, then what each part does differently. Arguments that the user gives replace both.
PRESETS: dict[str, dict[str, Any]] = {
    "quick": {
        "methods": ("negbin", "nmf", "bayesnmf", "emu"),
        "refit_methods": ("cohort", "cone", "qp", "deconstructsigs"),
        "profiles": tuple(PROFILES),
        "samples": (10, 30, 50),
        "mutations": (100, 1000, 10_000),
        "replicates": 3,
        "grid": "cross",
        "timing_samples": (5, 10, 20),
        "rank": {"samples": (30,), "mutations": (1000,)},
        "refit": {"profiles": ("lung",), "samples": (30,), "mutations": (10_000,), "replicates": 10},
        "timing": {"replicates": 1},
    },
    "paper": {
        "methods": "all",
        "refit_methods": "all",
        "profiles": tuple(PROFILES),
        "samples": (10, 20, 30, 50, 100),
        "mutations": (10, 100, 1000, 10_000, 100_000),
        "replicates": 50,
        "grid": "full",
        "timing_samples": (10, 20, 50, 100, 200),
        "rank": {"samples": (30,), "mutations": (1000, 10_000)},
        "refit": {"profiles": ("lung",), "samples": (1, 30), "mutations": (10_000,)},
        "reconstruction": {"replicates": 10},
        "timing": {"replicates": 3},
    },
}


@dataclass(frozen=True)
class Design:
    """A study's cells, in the order of its tables; the cut-offs to score them at; and its parameters."""

    cells: list[Cell]
    cutoffs: tuple[float, ...]
    parameters: dict[str, Any]


def design(
    *,
    seed: int = 0,
    cutoffs: float | Sequence[float] | None = None,
    preset: str | None = None,
    parts: str | Sequence[str] | None = None,
    cohorts: Any = None,
    cohort_rank: int | None = None,
    simulation: Mapping[str, Any] | None = None,
    **axes: Any,
) -> Design:
    """Check the arguments of `evaluate`, and list the cells that they ask for."""
    if unknown := set(axes) - (set(PRESETS["paper"]) - set(PARTS)):
        raise InputError(
            f"A study has no option {listed(sorted(unknown))}. Those of simulate go in simulation={{...}}."
        )
    given = {name: value for name, value in axes.items() if value is not None}
    preset = None if preset is None else choose("preset", preset, PRESETS)
    base = PRESETS[preset or "quick"]
    if "samples" in given or "mutations" in given:
        given.setdefault("grid", "full")
    chosen = _parts(parts, preset, given, cohorts)
    seed = whole_number("seed", seed, least=0)
    settings = base | given
    methods = {
        "extraction": contenders(settings["methods"], "extraction"),
        "refitting": contenders(settings["refit_methods"], "refitting"),
    }
    _check_replicate_names(given.get("replicates"), methods)
    real = checked_cohorts(cohorts, cohort_rank) if {"reconstruction", "timing"} & set(chosen) else []
    cells: list[Cell] = []
    for part in chosen:
        defaults = base | base.get(part, {})
        places = list(_places(part, defaults | given, real, dict(simulation or {})))
        for method in _entrants(part, methods, real):
            count = _replicates(given.get("replicates"), method.name, defaults["replicates"])
            check_size("study cells", len(cells) + count * len(places), "The study")
            for (source, samples, mutations, split), replicate in product(places, range(count)):
                cells.append(Cell(part, method, source, samples, mutations, replicate, seed, split))
    cutoffs = checked_cutoffs(CUTOFFS if cutoffs is None else cutoffs)
    if not cells or not cutoffs:
        raise InputError("The study is empty. Give at least one method, and one value on every axis.")
    record = {"preset": preset, "parts": chosen, "seed": seed, "cutoffs": cutoffs, "simulation": dict(simulation or {})}
    sources = dict.fromkeys(cell.source for cell in cells)
    record["profiles"] = {source.name: source.profile.shares for source in sources if isinstance(source, Simulated)}
    record["cohorts"] = {cohort.name: {"samples": cohort.catalogue.shape[1], "rank": cohort.rank} for cohort in real}
    return Design(cells, cutoffs, record)


def _parts(parts: Any, preset: str | None, given: dict[str, Any], cohorts: object) -> list[str]:
    """The parts asked for; else all of a preset; else those that the arguments speak of."""
    if parts is not None:
        named = {choose("part of the study", part, PARTS) for part in _values(parts)}
    elif preset or (not given and cohorts is None):
        named = set(PARTS)
    else:
        named = {"refit"} if "refit_methods" in given else set()
        if "methods" in given or not named:
            named.add("recovery")
        if cohorts is not None:
            named |= {"reconstruction", "timing"}
    return [part for part in PARTS if part in named]


def _values(axis: Any) -> list[Any]:
    """An axis given as one value or as several, without repeats."""
    return list(dict.fromkeys([axis] if isinstance(axis, str) or not np.iterable(axis) else axis))


def _entrants(part: str, methods: dict[str, tuple[Contender, ...]], real: list[RealCohort]) -> tuple[Contender, ...]:
    if part == "timing" and _timed_cohort(real).reference is not None:
        return methods["extraction"] + methods["refitting"]
    return methods["refitting" if part == "refit" else "extraction"]


def _replicates(asked: Any, method: str, default: int) -> int:
    count = asked.get(method) if isinstance(asked, Mapping) else asked
    return whole_number("replicates", default if count is None else count)


def _check_replicate_names(asked: Any, methods: dict[str, tuple[Contender, ...]]) -> None:
    names = {method.name for entrants in methods.values() for method in entrants}
    if isinstance(asked, Mapping) and (unknown := sorted(set(asked) - names)):
        raise InputError(f"replicates names {listed(unknown)}, which is not a method of this study.")


def _places(part: str, axes: dict[str, Any], real: list[RealCohort], options: dict[str, Any]) -> Iterator[tuple]:
    """Source, samples, mutations and split of each setting of a part."""
    if part == "reconstruction":
        yield from ((cohort, cohort.catalogue.shape[1], 0, split) for cohort, split in product(real, (False, True)))
    elif part == "timing":
        cohort = _timed_cohort(real)
        sizes = (whole_number("timing_samples", size) for size in _values(axes["timing_samples"]))
        yield from ((cohort, size, 0, False) for size in sorted({min(s, cohort.catalogue.shape[1]) for s in sizes}))
    else:
        grid = simulation_grid(axes["samples"], axes["mutations"], axes["grid"])
        sources = simulated_sources(axes["profiles"], options)
        yield from ((source, samples, mutations, False) for source, (samples, mutations) in product(sources, grid))


def simulation_grid(samples: Any, mutations: Any, grid: str = "full") -> list[tuple[int, float]]:
    """Every pair of the axes, or with ``cross`` those where either axis is at its middle value."""
    sizes = sorted(whole_number("samples", size) for size in _values(samples))
    check_size("samples", max(sizes, default=0), "The study")
    burdens = sorted(number_between("mutations", burden, 1, MOST_MUTATIONS) for burden in _values(mutations))
    full = choose("grid", grid, ("full", "cross")) == "full"
    return [
        (size, burden if burden % 1 else int(burden))
        for size, burden in product(sizes, burdens)
        if full or size == sizes[len(sizes) // 2] or burden == burdens[len(burdens) // 2]
    ]


def simulated_sources(profiles: Any, options: dict[str, Any]) -> list[Simulated]:
    """Profiles given as one, as a list or by name, each with checked options of `simulate`."""
    known = [name for name in simulate.__kwdefaults__ or () if name != "signatures"]
    signatures = options.pop("signatures", None)
    if unknown := sorted(set(options) - set(known)):
        raise InputError(f"simulation has no option {listed(unknown)}. It has: signatures, {', '.join(known)}.")
    is_proportions = isinstance(profiles, Mapping) and all(isinstance(share, Real) for share in profiles.values())
    if is_proportions or isinstance(profiles, str | Profile | pd.Series):
        profiles = [profiles]
    named = profiles.items() if isinstance(profiles, Mapping) else [(None, each) for each in profiles]
    sources = [Simulated(profile(each, signatures, name), options) for name, each in named]
    names = pd.Index([source.name for source in sources])
    if not names.is_unique:
        raise InputError(
            f"Two profiles are named {listed(names[names.duplicated()])}. Give a dict of names and profiles."
        )
    for source in sources:
        simulate(source.profile, **options)
    return sources


def _timed_cohort(real: list[RealCohort]) -> RealCohort:
    """The review timed its lung cohort; without one, the largest serves."""
    return max(real, key=lambda cohort: (cohort.name.lower() == "lung", cohort.catalogue.shape[1]))

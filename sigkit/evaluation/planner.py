"""How many samples and mutations it takes to find a signature."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from sigkit import storage
from sigkit.errors import InputError, choose, listed, number_between, whole_number
from sigkit.evaluation.study.api import outcomes, warn_of_failures
from sigkit.evaluation.study.cells import REFIT_COLUMNS, Cell, Outcome
from sigkit.evaluation.study.contenders import MethodLike, contenders
from sigkit.evaluation.study.design import simulated_sources, simulation_grid
from sigkit.evaluation.study.store import open_store
from sigkit.limits import check_size
from sigkit.parallel import Workers
from sigkit.simulation import profiles
from sigkit.solvers.similarity import cosine_matrix
from sigkit.storage import PathLike

# What each way of finding a signature runs: the part of a study, the task and the default method.
_APPROACHES = {"extract": ("rank", "extraction", "negbin"), "refit": ("refit", "refitting", "cohort")}


@dataclass(eq=False, repr=False)
class Plan:
    """The chance of finding a signature, by design.

    Attributes
    ----------
    signature : str
    profile : Profile
        The cohort as simulated, with the signature in it.
    table : DataFrame
        A row for each ``samples`` and ``mutations``: ``power`` with Wilson's 95% interval, the ``false_alarms`` in
        cohorts without the signature, ``failed`` runs (which find nothing), and whether the design is ``enough``.
        The interval's trials are cohorts for extraction, and carriers for a refit.
    """

    signature: str
    profile: profiles.Profile
    table: pd.DataFrame

    @property
    def smallest(self) -> pd.DataFrame:
        """The designs that are enough, and that no other such design undercuts in both samples and mutations."""
        enough = self.table[self.table["enough"]].sort_values(["samples", "mutations"])
        fewest_so_far = enough["mutations"].cummin().shift(fill_value=np.iinfo(int).max)
        return enough[enough["mutations"] < fewest_so_far]

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write `table` as ``plan.tsv``, and a manifest, to a new folder."""
        with storage.whole_folder(folder, overwrite) as scratch:
            storage.write_tsv(self.table.set_index("samples"), scratch / "plan.tsv")
            storage.write_manifest(scratch, result="plan", signature=self.signature, shares=self.profile.shares)

    def __repr__(self) -> str:
        designs = [f"{row.samples:,} samples of {row.mutations:,} mutations" for row in self.smallest.itertuples()]
        answer = ", or ".join(designs) or "more than any design tried"
        return f"Finding {self.signature} at {self.profile.shares[self.signature]:.1%} of mutations takes {answer}."

    def _repr_html_(self) -> str:
        table = self.table.to_html(index=False, float_format="{:.2f}".format, border=0)
        return f"<p><b>{escape(repr(self))}</b></p>{table}"


def plan(
    cohort: pd.DataFrame | profiles.ProfileLike,
    signature: str | int,
    share: float | None = None,
    *,
    samples: int | Sequence[int] = (10, 30, 100),
    mutations: float | Sequence[float] = (100, 1000, 10_000),
    by: str = "extract",
    method: MethodLike | None = None,
    power: float = 0.8,
    false_alarms: float = 0.1,
    h: float = 0.8,
    replicates: int = 20,
    seed: int = 0,
    simulation: Mapping[str, Any] | None = None,
    store: PathLike | None = None,
    workers: Workers = None,
) -> Plan:
    """Estimate how many samples and mutations a cohort like yours needs for a signature to be found.

    Cohorts are simulated with the signature and without it. The signatures are exactly the reference's, which real
    ones are not, so read the answer as a lower bound.

    Parameters
    ----------
    cohort : DataFrame, str, dict or Profile
        A catalogue to learn a profile from, or a profile.
    signature : str or int
        A signature of the profile's reference.
    share : float, optional
        Its mean share of the mutations. By default, the share that it has in the profile.
    samples, mutations : one value or several
        The designs to try.
    by : {"extract", "refit"}
        ``extract``: power is the share of cohorts in which, at the method's own rank, an extracted signature matches
        it at cut-off `h`. ``refit``: power is the share of its carriers given at least 1% of their mutations.
    method : str or function, optional
        By default, sigkit's default.
    power, false_alarms : float
        A design is enough if it reaches this power with no more than this rate of false alarms.
    h, replicates, seed, simulation, store, workers
        As for `sigkit.evaluate`.

    Returns
    -------
    Plan
    """
    part, task, default = _APPROACHES[choose("way to find a signature", by, _APPROACHES)]
    power = number_between("power", power, 0, 1)
    false_alarms = number_between("false_alarms", false_alarms, 0, 1)
    h = number_between("The cut-off h", h, 0, 1)
    replicates = whole_number("replicates", replicates)
    seed = whole_number("seed", seed, least=0)
    options = dict(simulation or {})
    build = profiles.learn_profile if isinstance(cohort, pd.DataFrame) else profiles.profile
    base = build(cohort, options.pop("signatures", None))
    if all(str(name).startswith("Signature_") for name in base.reference):  # COSMIC v2's, as in the built-in profiles
        signature = str(signature).removeprefix("SBS")
    name, *others = profiles.signatures_named(signature, base.reference.columns)
    if others:
        raise InputError(f"{signature} stands for {listed([name, *others])}. Choose one.")
    present, absent = simulated_sources(_with_and_without(base, name, share), options)
    contender = contenders([method or default], task)[0]
    grid = simulation_grid(samples, mutations)
    check_size("study cells", 2 * len(grid) * replicates, "The plan")
    if not grid:
        raise InputError("There is no design to try. Give at least one number of samples and of mutations.")
    places = product((present, absent), grid, range(replicates))
    cells = [Cell(part, contender, source, *design, replicate, seed) for source, design, replicate in places]

    position = base.reference.columns.get_loc(name)
    with open_store(store) as kept:
        results = {cell: (*_tally(cell, out, position, h), out.error) for cell, out in outcomes(cells, kept, workers)}
    runs = pd.DataFrame([results[cell] for cell in cells], columns=["found", "trials", "error"])
    warn_of_failures(runs["error"].tolist())
    runs["failed"] = runs.pop("error") != ""
    sums = runs.to_numpy(float).reshape(2, len(grid), replicates, -1).sum(axis=2)
    found, trials, failed = np.moveaxis(sums, -1, 0)  # each (with the signature, without it) x designs
    trials = np.maximum(trials, 1)
    when_present, when_absent = found / trials
    lower, upper = _wilson(when_present, trials[0])
    table = pd.DataFrame(grid, columns=["samples", "mutations"]).assign(
        power=when_present,
        power_lower=lower,
        power_upper=upper,
        false_alarms=when_absent,
        failed=failed.sum(axis=0).astype(int),
        enough=(when_present >= power) & (when_absent <= false_alarms),
    )
    return Plan(name, present.profile, table)


def _with_and_without(base: profiles.Profile, name: str, share: float | None) -> list[profiles.Profile]:
    if share is None and name not in base.shares:
        raise InputError(f"The cohort shows no {name}. Give the share of mutations to look for, such as share=0.05.")
    rest = base.shares.drop(name, errors="ignore")
    if rest.empty:
        raise InputError(f"The profile has no signature but {name}. Add those that it must be told from.")
    share = number_between("share", base.shares[name] if share is None else share, 1e-6, 0.999)
    mixed = (rest * (1 - share) / rest.sum()).to_dict() | {name: share}
    return [profiles.profile(mixed, base.reference, "with"), profiles.profile(rest, base.reference, "without")]


def _tally(cell: Cell, outcome: Outcome, position: int, h: float) -> tuple[float, float]:
    """How often a cell found the reference signature at `position`, and in how many chances."""
    profile = cell.source.profile
    if outcome.error:
        return 0, 1 if cell.part == "rank" else cell.samples
    if cell.part == "rank":
        cosines = cosine_matrix(outcome.array.astype(float), profile.reference.to_numpy())
        matches = (cosines.argmax(axis=1) == position) & (cosines[:, position] >= h)
        return float(matches.any()), 1
    counts = dict(zip(REFIT_COLUMNS, outcome.array[position], strict=True))
    if profile.reference.columns[position] in profile.shares:
        return counts["carriers_called"], counts["carriers"]
    return counts["others_called"], cell.samples


def _wilson(rate: np.ndarray, trials: np.ndarray, z: float = 1.96) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's (1927) interval for a proportion."""
    centre = rate + z**2 / (2 * trials)
    scale = 1 + z**2 / trials
    margin = z * np.sqrt(rate * (1 - rate) / trials + z**2 / (4 * trials**2))
    return ((centre - margin) / scale).clip(0, 1), ((centre + margin) / scale).clip(0, 1)

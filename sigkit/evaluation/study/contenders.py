"""The methods of a study: sigkit's own by name, and the user's as functions."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd

from sigkit import tables
from sigkit.errors import InputError, choose, listed
from sigkit.evaluation.study.fingerprint import fingerprint
from sigkit.extraction import api as extraction
from sigkit.refitting import api as refitting
from sigkit.results import Fit
from sigkit.simulation.api import simulate

MethodLike = str | Callable[..., Any]
Methods = MethodLike | Sequence[MethodLike] | Mapping[str, MethodLike]

TABLES = {"extraction": extraction.METHODS, "refitting": refitting.METHODS}


@dataclass(frozen=True)
class Contender:
    """A method under test. Its `task` is ``extraction`` or ``refitting``, and `key` is its fingerprint."""

    name: str
    task: str
    function: Callable[..., Any] = field(compare=False)
    key: str

    def extract(self, catalogue: pd.DataFrame, rank: int | None, seed: int) -> tuple[np.ndarray, np.ndarray | None]:
        """Channels x signatures, and the reconstructed catalogue if the method gives exposures."""
        answer = self._call(catalogue, "rank", rank, seed)
        signatures, exposures = answer if isinstance(answer, tuple) else (answer, None)
        signatures = answer.signatures if isinstance(answer, Fit) else signatures
        if isinstance(signatures, np.ndarray):
            signatures = pd.DataFrame(signatures, catalogue.index)
        signatures = tables.checked_table(signatures, "method's signature table", "signature", signed=True)
        found = tables.aligned(signatures, catalogue.index, "method's signature table").to_numpy(float)
        if isinstance(answer, Fit):
            return found, _on(answer.reconstruction, catalogue.index, catalogue.columns)
        return found, None if exposures is None else found @ _on(exposures, signatures.columns, catalogue.columns)

    def refit(self, catalogue: pd.DataFrame, reference: pd.DataFrame, seed: int) -> pd.DataFrame:
        """Reference signatures x samples exposures."""
        answer = self._call(catalogue, "signatures", reference.copy(), seed)
        exposures = answer.exposures if isinstance(answer, Fit) else answer
        return pd.DataFrame(_on(exposures, reference.columns, catalogue.columns), reference.columns, catalogue.columns)

    def warm_up(self) -> None:
        """Load or compile a built-in method's kernels, so that no cell is charged for it."""
        if isinstance(self.function, partial) and self.function.func in (extraction.extract, refitting.refit):
            _warm_up(self.task, self.function.keywords.get("method"))

    def _call(self, catalogue: pd.DataFrame, second: str, value: Any, seed: int) -> Any:
        """Pass the rank or the signatures by name if the function has that name, else second; and a seed if taken."""
        parameters = inspect.signature(self.function).parameters
        open_ended = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        by_name = {"seed": seed} if "seed" in parameters or open_ended else {}
        places = [p for p in parameters.values() if p.kind <= p.VAR_POSITIONAL and p.name != "seed"]
        if second not in parameters and len(places) > 1:
            return self.function(catalogue.copy(), value, **by_name)
        if second in parameters or open_ended:
            by_name[second] = value
        return self.function(catalogue.copy(), **by_name)


def _on(values: Any, rows: pd.Index, columns: pd.Index) -> np.ndarray:
    """A method's table on the given labels, with zeros for those that it left out."""
    if isinstance(values, pd.DataFrame):
        if len(unknown := values.index.difference(rows).append(values.columns.difference(columns))):
            raise InputError(f"The method's exposures must be signatures x samples, but have {listed(unknown)}.")
        values = values.reindex(index=rows, columns=columns, fill_value=0)
    array = np.asarray(values, float)
    if array.shape != (len(rows), len(columns)) or not np.isfinite(array).all():
        raise InputError(f"The method's exposures must be {len(rows)} signatures x {len(columns)} samples, all finite.")
    return array


@cache
def _warm_up(task: str, method: str | None) -> None:
    small = simulate({1: 1, 2: 1}, 6, 200, noise="poisson")
    named: dict[str, Any] = {"method": method} if method else {}
    if task == "extraction":
        extraction.extract(small.catalogue, rank=2, **named)
    else:
        refitting.refit(small.catalogue, small.signatures, **named)


def contenders(methods: Methods, task: str) -> tuple[Contender, ...]:
    """Check and name the methods for a task. ``"all"`` stands for every built-in one."""
    if isinstance(methods, str) or callable(methods):
        methods = [methods]
    if isinstance(methods, Mapping):
        return tuple(_contender(method, task, str(name)) for name, method in methods.items())
    spelled = [each for method in methods for each in (TABLES[task] if method == "all" else [method])]
    found = list(dict.fromkeys(_contender(method, task) for method in spelled))
    names = pd.Index([contender.name for contender in found])
    if not names.is_unique:
        raise InputError(
            f"Two methods are named {listed(names[names.duplicated()])}. Give a dict of names and methods."
        )
    return tuple(found)


def _name_of(function: Callable[..., Any]) -> str:
    if isinstance(function, partial):
        return str(function.keywords.get("method") or _name_of(function.func))
    return getattr(function, "__name__", type(function).__name__)


def _contender(method: MethodLike, task: str, name: str = "") -> Contender:
    if isinstance(method, str) and ":" in method:
        try:
            method = resolve_name(method)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"Cannot import the method '{method}': {error}. Write it as module:function.") from error
    if callable(method):
        return Contender(name or _name_of(method), task, method, fingerprint([task, method]))
    if task == "extraction" and method in refitting.METHODS and method not in extraction.METHODS:
        raise InputError(f"'{method}' is a refitting method. Give it among the refit methods.")
    method = choose(f"{task} method", method, TABLES[task])
    run: Callable[..., Fit] = extraction.extract if task == "extraction" else refitting.refit
    return Contender(name or method, task, partial(run, method=method), f"{task} {method}")

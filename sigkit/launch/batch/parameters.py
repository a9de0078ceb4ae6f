"""A notebook's parameters, read from its ``parameters`` cell, which is the one place that declares them."""

import ast
import glob
import json
import re
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from sigkit.errors import InputError
from sigkit.launch import resources

STAGES = ("catalogue", "simulate", "extract", "refit", "evaluate", "plan")
RUN_STAGES = ("catalogue", "extract", "refit")
REPORT = "report.html"
PROCESSES = "processes.tsv"
SOURCES = ("inputs", "catalogue")  # parameters that the command line takes by position
SIGNATURE_SETS = ("signatures", "fixed", "reference")  # each takes a file, or COSMIC's names
FILES: tuple[str, ...] = (*SOURCES, *SIGNATURE_SETS, "genome", "genes", "regions", "sheet", "opportunities", "prior")
FILES += ("learn_from", "cohorts", "matrix")

_SCALARS = {"str": str, "int": int, "float": float, "bool": bool, "dict": dict}
_SET_BY_LAUNCHER = ("out", "store")
_TRUTH = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}


@dataclass(frozen=True)
class Parameter:
    """One line of a parameters cell: ``name: type = default  # help``."""

    name: str
    kind: type  # of the value, or of each item of a list
    many: bool
    default: Any
    help: str
    stages: tuple[str, ...]

    def parse(self, texts: list[str]) -> Any:
        """The value that words from a command line or a sheet spell. Commas separate all items but files."""
        try:
            if self.kind is dict:
                return {key: _json_or_text(value) for key, value in (text.split("=", 1) for text in texts)}
            if not self.many:
                return self._item(texts[-1])
            whole = self.name in FILES or self.name in ("select", "pages")
            items = texts if whole else [item.strip() for text in texts for item in text.split(",")]
            return [self._item(item) for item in items if item]
        except (ValueError, KeyError):
            wanted = {dict: "KEY=VALUE", bool: "yes or no", int: "a whole number", float: "a number"}[self.kind]
            raise InputError(f"{self.name} takes {wanted}, not {' '.join(texts)!r}.") from None

    def typed(self, value: Any) -> Any:
        """`value` as this parameter's type. papermill's ``-p`` gives a number for 2024, and never a list."""
        if isinstance(value, list | tuple) and self.kind is str:
            return [str(item) if isinstance(item, int | float | Path) else item for item in value]
        if value is None or (isinstance(value, str) and not value):
            return self.default
        if isinstance(value, str | int | float | Path):
            return self.parse([str(value)])
        return [value] if self.many and not isinstance(value, list | tuple) else value

    def _item(self, text: str) -> Any:
        if self.kind is bool:
            return _TRUTH[text.strip().lower()]
        if self.kind is int and not text.isdigit() and float(text).is_integer():
            return int(float(text))
        return self.kind(text)


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text.lower() if text in ("True", "False") else text)
    except ValueError:
        return text


@cache
def _cells(stage: str) -> list[dict[str, Any]]:
    return json.loads((resources.folder("notebooks") / f"{stage}.ipynb").read_text(encoding="utf-8"))["cells"]


def summary(stage: str) -> str:
    """The paragraph under a notebook's title."""
    return " ".join("".join(_cells(stage)[0]["source"]).split("\n\n")[1].split())


@cache
def declared(stage: str) -> dict[str, Parameter]:
    """Every parameter of a stage's notebook, by name."""
    lines = next(cell["source"] for cell in _cells(stage) if "parameters" in cell["metadata"].get("tags", ()))
    found = {}
    for node in ast.parse("".join(lines)).body:
        if isinstance(node, ast.AnnAssign) and node.value:
            name = ast.unparse(node.target)
            annotation = ast.unparse(node.annotation)
            item = annotation.removeprefix("list[").removesuffix("]")
            comment = lines[node.lineno - 1].partition("  # ")[2].strip()
            default = ast.literal_eval(node.value)
            found[name] = Parameter(name, _SCALARS[item], item != annotation, default, comment, (stage,))
    return found


def stage_options(stage: str) -> dict[str, Parameter]:
    """The parameters of one stage that a user sets."""
    return {name: parameter for name, parameter in declared(stage).items() if name not in _SET_BY_LAUNCHER}


def defaults(stage: str) -> dict[str, Any]:
    """The value that each of those has when it is not set."""
    return {name: parameter.default for name, parameter in stage_options(stage).items()}


def signature_names(text: str) -> list[str]:
    """The COSMIC names that a parameter lists, such as ``"SBS1,SBS5"``. Empty if it names a file."""
    names = re.findall(r"[^,;\s]+", text)
    are_names = all(re.fullmatch(r"(SBS|DBS|ID|CN|SV|Signature_)\d+[a-z]?", name, re.IGNORECASE) for name in names)
    return names if are_names and (len(names) > 1 or not Path(text).is_file()) else []


def input_files(values: dict[str, Any], deep: bool = False) -> list[Path]:
    """The files that parameters name, directly or through a pattern or a folder, and if `deep` its subfolders."""
    named = [value if isinstance(value, list) else [value] for name, value in values.items() if name in FILES]
    found: list[Path] = []
    for text in chain.from_iterable(named):
        if not isinstance(text, str) or not text or signature_names(text):
            continue
        path = Path(text if Path(text).exists() else text.split("=", 1)[-1]).expanduser()  # a cohort may be NAME=FILE
        if path.is_dir():
            found += sorted(path.rglob("*") if deep else path.iterdir())
        elif path.exists():
            found.append(path)
        else:
            found += map(Path, sorted(glob.glob(str(path), recursive=True)))  # noqa: PTH207
    return [path for path in found if path.is_file()]


def run_options() -> dict[str, Parameter]:
    """The parameters of a whole run. Stages share one that they declare alike; else its name takes the stage's."""
    alike: dict[str, list[Parameter]] = {}
    for stage in RUN_STAGES:
        for name, parameter in stage_options(stage).items():
            if name != "catalogue":
                alike.setdefault(name, []).append(parameter)
    options = {}
    for name, group in alike.items():
        if len({parameter.help for parameter in group}) == 1:
            options[name] = replace(group[0], stages=tuple(parameter.stages[0] for parameter in group))
        else:
            options |= {f"{parameter.stages[0]}_{name}": parameter for parameter in group}
    return options


def for_stage(stage: str, run_values: dict[str, Any]) -> dict[str, Any]:
    """The part of a run's options that goes to one stage, under the notebook's own names."""
    options = run_options()
    return {options[name].name: value for name, value in run_values.items() if stage in options[name].stages}


def flag(name: str) -> str:
    """A parameter's name as the command line spells it."""
    return "--" + name.replace("_", "-")


def in_command_words(message: str) -> str:
    """Spell a remedy such as ``genome=`` or ``name_by_file=True`` as the command line takes it."""

    def option(found: re.Match[str]) -> str:
        name, value = found.groups()
        if name not in run_options():
            return found[0]
        spelt = flag(f"no_{name}" if value == "False" else name)
        return f"{spelt} " if value is None else spelt  # a value follows

    return re.sub(r"(?<![\w/.'=-])([a-z_]+)=(True|False|(?=[\s.,]))?", option, message)

"""What a study will cost, and how much of it fits in a budget."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sigkit.evaluation.study.cells import Cell
from sigkit.evaluation.study.result import shipped_study

# How a budget is shared among the parts. Within a part, methods share equally.
PART_WEIGHTS = {"recovery": 12, "rank": 4, "refit": 1, "reconstruction": 2, "timing": 1}

Arm = tuple[str, str, str]  # part, task, method


@dataclass(frozen=True, eq=False)
class Cost:
    """A study's size. `table` has a row for each part and method: ``cells``, ``to_run`` and their CPU ``seconds``."""

    table: pd.DataFrame

    def __repr__(self) -> str:
        cells, to_run, seconds = (self.table[name].sum() for name in ("cells", "to_run", "seconds"))
        text = f"The study has {cells:,} cells"
        text += f", of which {cells - to_run:,} are stored." if to_run < cells else "."
        if seconds:
            time = f"{seconds / 3600:,.1f} CPU hours" if seconds >= 5400 else f"{seconds / 60:.1f} CPU minutes"
            text += f" Expect about {time}, shared among the workers, going by the shipped study's timings."
        if len(unknown := self.table.loc[self.table["seconds"].isna(), "method"].unique()):
            text += f" There are no timings to go by for {', '.join(unknown)}."
        return text


def _arm(cell: Cell) -> Arm:
    return cell.part, cell.method.task, cell.method.name


def _arms(cells: Iterable[Cell]) -> dict[Arm, list[Cell]]:
    arms = defaultdict(list)
    for cell in cells:
        arms[_arm(cell)].append(cell)
    return arms


def cost(cells: Sequence[Cell], stored: set[str]) -> Cost:
    """Estimate the CPU time of the cells that are not stored."""
    shipped = shipped_study()
    measured = {part: shipped.cells(part).query("seconds > 0") for part in shipped.runs}
    rows = []
    for (part, task, method), members in _arms(cells).items():
        known = measured["timing" if part == "reconstruction" else part]
        known = known[(known["method"] == method) & (known.get("task", task) == task)]
        left = [cell for cell in members if cell.key not in stored]
        rows.append((part, method, len(members), len(left), _predicted_seconds(known, left)))
    return Cost(pd.DataFrame(rows, columns=["part", "method", "cells", "to_run", "seconds"]))


def _predicted_seconds(known: pd.DataFrame, cells: Sequence[Cell]) -> float:
    """Fit the time for one sample as a power law in samples and mutations, and add it up over `cells`."""
    if not cells or known.empty:
        return np.nan if cells else 0.0
    sizes = known.reindex(columns=["samples", "mutations"], fill_value=0).to_numpy(float)
    centre = np.log1p(sizes).mean(axis=0)
    seconds = known["seconds"].to_numpy()
    slopes = np.linalg.lstsq((np.log1p(sizes) - centre).round(9), np.log(seconds / sizes[:, 0]))[0]

    def relative(points: np.ndarray) -> float:
        return points[:, 0] @ np.exp((np.log1p(points) - centre) @ slopes)

    return seconds.sum() * relative(np.array([(cell.samples, cell.mutations) for cell in cells])) / relative(sizes)


def affordable(cells: Sequence[Cell], seconds: Mapping[Cell, float], budget: float) -> list[Cell]:
    """The whole replicates that fit in `budget` seconds, given what the first replicate's cells took.

    Every method keeps its first replicate. What cheap methods leave of their share goes to the others.
    """
    arms = _arms(cells)
    methods = Counter(part for part, _, _ in arms)
    weight = {arm: PART_WEIGHTS[arm[0]] / methods[arm[0]] for arm in arms}
    price = {arm: sum(seconds[cell] for cell in members if cell.replicate == 0) for arm, members in arms.items()}
    wanted = {arm: max(cell.replicate for cell in members) + 1 for arm, members in arms.items()}
    budget -= sum(price.values())
    granted = dict.fromkeys(arms, 1)
    # Further replicates are granted in order of what their arm would then have spent, for its weight.
    further = [(price[arm] * count / weight[arm], arm) for arm in arms for count in range(2, wanted[arm] + 1)]
    for _, arm in sorted(further):
        if price[arm] <= budget:
            budget -= price[arm]
            granted[arm] += 1
    return [cell for cell in cells if cell.replicate < granted[_arm(cell)]]

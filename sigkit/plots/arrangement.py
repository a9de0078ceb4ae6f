"""Putting a cohort's samples along an axis: in order, in groups, and pooled when there are too many to draw."""

from collections.abc import Sequence
from dataclasses import dataclass

import altair as alt
import numpy as np
import pandas as pd

from sigkit.errors import and_more
from sigkit.plots import theme
from sigkit.plots.theme import category, marks, pixels
from sigkit.tables import Groups, checked_groups

MOST_GROUPS = 40
_MOST_LINKED = 1000  # samples clustered exactly; the cost grows with the square
_CENTRES = 300  # of k-means, past that
_MOST_VALUES = 12  # numbers with more distinct values are measurements, not groups


def cluster_order(points: np.ndarray) -> np.ndarray:
    """An order of rows that puts similar ones together: Ward's tree, on k-means centres if there are many."""
    from scipy.cluster import hierarchy, vq

    if len(points) < 3:
        return np.arange(len(points))
    if len(points) <= _MOST_LINKED:
        return hierarchy.leaves_list(hierarchy.ward(points))
    centres = points[np.linspace(0, len(points) - 1, _CENTRES).astype(int)]
    for _ in range(4):
        nearest = vq.vq(points, centres)[0]
        centres = pd.DataFrame(points).groupby(nearest).mean().to_numpy()
    centre_places = np.argsort(cluster_order(centres))
    return np.argsort(centre_places[vq.vq(points, centres)[0]], kind="stable")


def members(samples: pd.Index, groups: Groups | None) -> dict[str, np.ndarray]:
    """Positions of the samples in each group, in the groups' own order. The smallest are pooled past `MOST_GROUPS`."""
    if groups is None:
        return {"": np.arange(len(samples))}
    labels = checked_groups(groups, samples).infer_objects()
    if pd.api.types.is_numeric_dtype(labels) and labels.nunique() > _MOST_VALUES:
        labels = pd.qcut(labels, 4, duplicates="drop")
    codes, names = pd.factorize(labels, sort=True)
    sizes = np.bincount(codes[codes >= 0])
    kept = np.sort(np.argsort(-sizes, kind="stable")[:MOST_GROUPS])
    found = {_group_name(names[code]): np.flatnonzero(codes == code) for code in kept}
    rest = {f"{len(names) - len(kept)} more groups": (codes >= 0) & ~np.isin(codes, kept), "(no group)": codes < 0}
    return found | {name: np.flatnonzero(inside) for name, inside in rest.items() if inside.any()}


def sorted_within(groups: dict[str, np.ndarray], key: np.ndarray) -> dict[str, np.ndarray]:
    """Each group's positions, in rising order of `key`."""
    return {name: at[np.argsort(key[at], kind="stable")] for name, at in groups.items()}


def places_in(order: Sequence[object] | pd.Index, samples: pd.Index) -> np.ndarray:
    """Where each sample stands in a list of names. Those that it lacks come last."""
    places = pd.Index(order).unique().get_indexer(samples)
    return np.where(places < 0, len(order), places)


def _group_name(value: object) -> str:
    if isinstance(value, pd.Interval):
        return f"{value.left:.3g} to {value.right:.3g}"
    return f"{value:g}" if isinstance(value, float) else str(value)


@dataclass(frozen=True)
class Arrangement:
    """Columns of a chart, each holding one sample or a run of neighbours.

    Attributes
    ----------
    order : ndarray
        Positions of the samples, left to right.
    starts : ndarray
        Where each column begins in `order`.
    columns : DataFrame
        A row a column: ``left``, middle ``x`` and ``right`` in pixels, ``size``, its middle ``sample`` and a ``label``.
    groups : DataFrame
        A row a group: ``left`` and ``right`` in pixels, and a ``label``.
    """

    order: np.ndarray
    starts: np.ndarray
    columns: pd.DataFrame
    groups: pd.DataFrame

    @classmethod
    def of(cls, samples: pd.Index, ordered: dict[str, np.ndarray], width: float, most: int) -> "Arrangement":
        """Spread `ordered` groups of positions over `width` pixels, in about `most` columns at most."""
        order = np.concatenate(list(ordered.values()))
        gap = min(10, width / 5 / len(ordered))
        sizes = np.array([len(inside) for inside in ordered.values()])
        room = np.maximum(sizes, len(order) / 150)  # a tiny group stays visible
        spans = room / room.sum() * (width - gap * (len(sizes) - 1))
        lefts = np.cumsum(spans + gap) - spans - gap
        pieces = []
        for size, span, left, before in zip(sizes, spans, lefts, np.cumsum(sizes) - sizes, strict=True):
            count = min(size, int(np.ceil(size * most / len(order))))
            edges = np.linspace(0, size, count + 1).round().astype(int)
            places = left + np.linspace(0, span, len(edges))
            pieces.append(np.column_stack([before + edges[:-1], np.diff(edges), places[:-1], places[1:]]))
        columns = pd.DataFrame(np.vstack(pieces), columns=["start", "size", "left", "right"])
        starts = columns.pop("start").to_numpy(int)
        counts = columns["size"].to_numpy(int)
        columns["x"] = (columns["left"] + columns["right"]) / 2
        columns["sample"] = [str(name) for name in samples[order[starts + counts // 2]]]
        columns["label"] = list(map(and_more, columns["sample"], counts))
        titles = theme.short_names(ordered)
        labels = [f"{name} ({size:,})" if name else "" for name, size in zip(titles, sizes, strict=True)]
        return cls(order, starts, columns, pd.DataFrame({"left": lefts, "right": lefts + spans, "label": labels}))

    @property
    def pooled(self) -> bool:
        """Whether some column holds several samples."""
        return len(self.starts) < len(self.order)

    def means(self, values: np.ndarray) -> np.ndarray:
        """Rows x columns means of rows x samples `values`."""
        return np.add.reduceat(values[:, self.order], self.starts, axis=1) / self.columns["size"].to_numpy()

    def labels(self, height: float, samples: bool = True, groups: bool = True) -> list[alt.Chart]:
        """Layers that name the groups above the chart and, if they fit, the samples below it."""
        drawn = []
        words: dict = {"type": "text", "color": theme.MUTED, "fontSize": 10, "angle": 270}
        room = (self.columns["right"] - self.columns["left"]).min()
        if samples and not self.pooled and room >= words["fontSize"]:
            names = self.columns[["sample", "x"]].assign(text=theme.short_names(self.columns["sample"]))
            below = words | {"align": "right", "y": height + 5}
            if room >= 7 * names["text"].str.len().max():
                below |= {"angle": 0, "align": "center", "baseline": "top"}
            drawn.append(marks(names, below, x=pixels("x"), text=category("text")))
        if groups and self.groups["label"].any():
            spans = self.groups.assign(x=(self.groups["left"] + self.groups["right"]) / 2)
            above = words | {"color": theme.INK, "fontSize": 11, "align": "left", "y": -10}
            if (spans["right"] - spans["left"] + 8 >= 6 * spans["label"].str.len()).all():
                above |= {"angle": 0, "align": "center", "y": -15}
            bracket = {"type": "rule", "y": -6, "color": theme.MUTED, "strokeWidth": 1.5}
            drawn.append(marks(spans, bracket, **theme.across()))
            drawn.append(marks(spans, above, x=pixels("x"), text=category("label")))
        return drawn

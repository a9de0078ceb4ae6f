"""pmsignature's picture of a signature (Shiraishi et al. 2015)."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from sigkit.errors import whole_number
from sigkit.extraction.parts.features import signature_features
from sigkit.plots import layouts, theme
from sigkit.plots.theme import AnyChart, category, marks, number, pixels

BASE_COLOURS = {"A": "#59a14f", "C": "#4e79a7", "G": "#f28e2b", "T": "#e15759"}
_PITCH = 1.25  # between boxes, which are 1 wide
_LETTERED = 0.25  # a larger share of its box carries its letter
_HEIGHT = 3.1  # of a panel: caption, alternative bases, arrow and context
_ALTERNATIVES = 1.4  # the floor of the upper row of boxes, from the top
_CONTEXT = 2.75  # of the lower row
_FIELDS = ["left", "right", "top", "bottom", "letter", "room", "colour", "what", "probability"]


def signature_logo(
    signatures: pd.DataFrame,
    *,
    scaled: bool = False,
    columns: int | None = None,
    title: str | None = None,
    width: float = theme.WIDTH,
) -> AnyChart:
    """Each signature as boxes: the bases at each position below, what they become above, and the strand at right.

    Parameters
    ----------
    signatures : DataFrame
        Substitution channels x signatures from any method, or ``diagnostics["features"]`` of a pmsignature fit.
    scaled : bool
        Make each flanking box as high as the position is informative: (2 + ln sum p^2) / 2.
    columns : int, optional
        Signatures side by side. By default, as many as fit.
    """
    is_long = isinstance(signatures, pd.DataFrame) and {"feature", "probability"} <= set(signatures.columns)
    table = signatures if is_long else signature_features(signatures)
    if table.empty:
        return theme.message("No signatures to draw", width)
    places = [name for name in table["feature"].unique() if name != "strand"]
    centre = places.index("substitution") * _PITCH
    stranded = "strand" in set(table["feature"])
    span = max(len(places) * _PITCH, centre + 2 * _PITCH if stranded else 0) + 0.5
    columns = max(int(width // (44 * span)), 1) if columns is None else whole_number("columns", columns)
    unit = min(52, width / columns / span)
    boxes = []
    words = []
    for position, (name, own) in enumerate(table.groupby("signature", sort=False)):
        x = position % columns * span
        y = position // columns * _HEIGHT
        panel = pd.DataFrame(_boxes(own.set_index(["feature", "value"])["probability"], places, scaled), None, _FIELDS)
        panel[["left", "right", "top", "bottom"]] = (panel[["left", "right", "top", "bottom"]] + [x, x, y, y]) * unit
        boxes.append(panel.assign(signature=str(name)))
        words.append((x * unit, (y + 0.2) * unit, str(name), (x + centre + 0.5) * unit, (y + 1.575) * unit))
    drawn = pd.concat(boxes)
    captions = pd.DataFrame(words, columns=["x", "y", "name", "arrow_x", "arrow_y"])
    letters = drawn[drawn["room"] > _LETTERED]
    letters = letters.assign(x=(letters["left"] + letters["right"]) / 2, y=(letters["top"] + letters["bottom"]) / 2)
    corners = theme.across() | {"y": pixels("top"), "y2": {"field": "bottom"}}
    tooltip = [category("signature", "Signature"), category("what", "Feature")]
    tooltip.append(number("probability", "Probability", format=".3f"))
    at = {"x": pixels("x"), "y": pixels("y")}
    bold = {"type": "text", "fontWeight": "bold"}
    caption = bold | {"align": "left", "color": theme.INK, "fontSize": 12, "limit": span * unit - 10}
    arrow = {"type": "point", "shape": "triangle-up", "fill": theme.MUTED, "stroke": None, "size": (unit / 4) ** 2}
    note = "Below: the context, 5′ to 3′. Above: what the central base becomes."
    if stranded:
        note += " Upper right: the strand."
    return theme.layers(
        marks(drawn, {"type": "rect"}, fill=theme.literal("colour"), tooltip=tooltip, **corners),
        marks(letters, bold | {"color": "white", "fontSize": unit / 3.8}, text=category("letter"), **at),
        marks(captions, caption, text=category("name"), **at),
        marks(captions, arrow, x=pixels("arrow_x"), y=pixels("arrow_y")),
        width=min(columns, len(boxes)) * span * unit,
        height=math.ceil(len(boxes) / columns) * _HEIGHT * unit,
        **theme.heading(title, note),
    )


def _boxes(chances: pd.Series, places: list[str], scaled: bool) -> Iterator[tuple]:
    """One signature's rectangles, as `_FIELDS`, in box widths from the panel's upper left corner."""
    changes = chances["substitution"]
    centre = places.index("substitution") * _PITCH
    references = changes.groupby(changes.index.str[0]).sum()
    for place, name in enumerate(places):
        bases = references if name == "substitution" else chances[name]
        height = (2 + np.log(np.square(bases).sum())) / 2 if scaled and name != "substitution" else 1
        for base, left, right, chance in _spans(bases, place * _PITCH):
            what = f"Reference {base}" if name == "substitution" else f"{name}: {base}"
            yield left, right, _CONTEXT - height, _CONTEXT, base, chance, BASE_COLOURS[base], what, chance
    for base, left, right, total in _spans(references, centre):
        for change, top, bottom, given in _spans(changes[changes.index.str[0] == base] / total, _ALTERNATIVES - 1):
            letter = change[-1]
            yield left, right, top, bottom, letter, min(given, total), BASE_COLOURS[letter], change, given * total
    if "strand" in chances.index:
        step = 1 / len(chances["strand"])
        start = max((len(places) - 1) * _PITCH, centre + _PITCH)
        for place, (strand, chance) in enumerate(chances["strand"].items()):
            what, colour = layouts.STRANDS[strand]
            left = start + (place + 0.08) * step
            yield left, left + 0.84 * step, _ALTERNATIVES - chance, _ALTERNATIVES, strand, chance, colour, what, chance


def _spans(shares: pd.Series, origin: float) -> Iterator[tuple[str, float, float, float]]:
    for (name, share), end in zip(shares.items(), origin + shares.cumsum(), strict=True):
        if share > 1e-9:
            yield name, end - share, end, float(share)

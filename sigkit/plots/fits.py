"""How far a fit can be trusted: for the cohort, for one sample, and against a known truth."""

import numpy as np
import pandas as pd

from sigkit.errors import InputError, counted
from sigkit.plots import layouts, panels, theme
from sigkit.plots.cohort import count_axis
from sigkit.plots.theme import AnyChart, category, marks, number
from sigkit.results import Fit


def _thinned(x: np.ndarray, y: np.ndarray, kinds: np.ndarray, most: int = 1500) -> np.ndarray:
    """Positions of about `most` points that look like them all: one of each kind in each cell of a grid."""
    keep = np.arange(len(x))
    cells = 200.0  # along each side
    while len(keep) > most and cells > 4:
        column, row = (((values - values.min()) / (np.ptp(values) or 1) * cells).astype(int) for values in (x, y))
        keep = np.flatnonzero(~pd.MultiIndex.from_arrays([kinds, column, row]).duplicated())
        cells /= 1.3
    return keep


def quality(
    table: pd.DataFrame, *, unit: str = "Mutations", title: str | None = None, width: float = 420, height: float = 220
) -> AnyChart:
    """Each sample's reconstruction cosine against its burden, with flagged samples marked.

    Parameters
    ----------
    table : DataFrame
        ``Fit.quality``: a row a sample, with ``mutations``, ``cosine`` and perhaps ``flagged``.
    unit : str
        What is counted, for the axis.
    """
    table = table[table["cosine"].notna()]
    if table.empty:
        return theme.message("No sample has mutations", width)
    flagged = table["flagged"].to_numpy(bool) if "flagged" in table else np.zeros(len(table), bool)
    points = table[["mutations", "cosine"]].assign(sample=table.index.map(str))
    points["state"] = np.where(flagged, "Flagged", "Explained")
    keep = _thinned(np.log1p(points["mutations"].to_numpy(float)), points["cosine"].to_numpy(), flagged)
    note = f"Median cosine {table['cosine'].median():.3f}"
    note += f"; {flagged.sum():,} of {counted(len(table), 'sample')} flagged" if "flagged" in table else ""
    note += "; overlapping points drawn once" if len(keep) < len(table) else ""
    scale = {"domain": ["Explained", "Flagged"], "range": [theme.ACCENT, theme.ALERT]}
    dots = marks(
        points.iloc[keep].sort_values("state"),
        {"type": "circle", "opacity": 0.75, "size": 45 if len(keep) <= 200 else 18},
        x=count_axis("mutations", unit, points["mutations"].to_numpy()),
        y=number("cosine", "Reconstruction cosine", scale={"zero": False}, axis=theme.axis(domain=False, tickCount=5)),
        fill=category("state", scale=scale, legend=theme.legend(orient="bottom-right") if flagged.any() else None),
        tooltip=[
            category("sample", "Sample"),
            number("mutations", unit, format=",.0f"),
            number("cosine", "Cosine", format=".3f"),
        ],
    )
    return theme.layers(dots, width=width, height=height, **theme.heading(title, note))


def rank_evidence(fit: Fit, *, title: str | None = None, width: float = theme.WIDTH) -> AnyChart:
    """Each score in an extraction's ``rank_evidence`` against the rank, with the chosen rank marked."""
    evidence = fit.diagnostics.get("rank_evidence")
    if evidence is None or evidence.empty:
        return theme.message("No other number of signatures was tried", width)
    evidence = evidence.set_index("rank") if "rank" in evidence else evidence
    scores = evidence.select_dtypes("number").replace([np.inf, -np.inf], np.nan).dropna(axis=1, how="all").iloc[:, :6]
    table = scores.rename_axis(index="rank", columns="score").stack().rename("value").reset_index()
    table["score"] = table["score"].map(str).str.replace("_", " ")
    marked = {fit.diagnostics.get("runner_up_rank"): "Runner-up", fit.signatures.shape[1]: "Chosen"}
    table["state"] = [marked.get(rank, "Tried") for rank in table["rank"]]
    ticks = theme.axis(tickMinStep=1, format="d", grid=False)
    x = number("rank", "Number of signatures", scale={"zero": False, "nice": False, "padding": 10}, axis=ticks)
    y = number("value", scale={"zero": False}, axis=theme.axis(domain=False, tickCount=4))
    states = {"domain": ["Chosen", "Runner-up", "Tried"], "range": [theme.ALERT, "#f2b134", theme.ACCENT]}
    colour = category("state", scale=states, legend=theme.legend(orient="bottom"))
    tooltip = [number("rank", "Signatures"), category("score", "Score"), number("value", "Value", format=",.5~r")]
    columns = max(1, min(3, scores.shape[1]))
    panel = theme.layers(
        marks(None, {"type": "line", "color": theme.RULE}, x=x, y=y),
        marks(None, {"type": "circle", "size": 60, "opacity": 1}, x=x, y=y, fill=colour, tooltip=tooltip),
        width=min(420, width / columns - 50),
        height=140,
    )
    return theme.by_panel(panel, table, "score", columns, **theme.heading(title, fit.diagnostics.get("rank_rule")))


def _check_sample(fit: Fit, name: object) -> None:
    if name not in fit.catalogue.columns:
        raise InputError(f"The fit has no sample {name!r}. Its samples are in fit.catalogue.columns.")


def sample(fit: Fit, name: object, *, title: str | None = None, width: float = theme.WIDTH) -> AnyChart:
    """One sample's spectrum, its reconstruction and the residual, on one scale."""
    _check_sample(fit, name)
    observed = fit.catalogue[name]
    expected = fit.reconstruction[name]
    if not observed.any():
        return theme.message(f"{name} has no mutations", width)
    values = layouts.central(pd.concat([observed, expected, observed - expected], axis=1, ignore_index=True))
    captions = [
        f"{name}: {layouts.total_of(observed.sum(), observed.index)}",
        f"Reconstruction: cosine {fit.quality.at[name, 'cosine']:.3f}",
        "Residual: observed minus reconstructed",
    ]
    return panels.grid(values, captions, width=width, height=90, shared_y=True, **theme.heading(title))


def fitted_spectrum(fit: Fit, name: object, *, width: float = theme.WIDTH, height: float = 100) -> AnyChart:
    """One sample's spectrum as bars, with a dot on each for its reconstruction."""
    _check_sample(fit, name)
    observed, expected = (layouts.central(table[[name]]) for table in (fit.catalogue, fit.reconstruction))
    return panels.grid(observed, [""], fitted=expected.to_numpy(), width=width, height=height)


def intervals(fit: Fit, name: object, *, most: int = 20, title: str | None = None, width: float = 420) -> AnyChart:
    """One sample's exposures, with intervals and detection limits where the method gives them.

    Signatures that the cohort carries but this sample lacks follow its own, up to `most` rows in all, so that
    "absent" can be read against the smallest exposure that would have been seen.
    """
    _check_sample(fit, name)
    table = fit.exposures[name].rename("mutations").to_frame()
    known = [key for key in ("lower", "upper", "detection_limit", "presence") if key in fit.diagnostics]
    table = table.assign(**{key: fit.diagnostics[key][name] for key in known}).replace(np.inf, np.nan)
    if not table["mutations"].any():
        return theme.message(f"No mutations of {name} are attributed to any signature", width)
    table = table.loc[fit.summary.index].sort_values("mutations", ascending=False, key=abs, kind="stable")
    table = table.head(max(most if "detection_limit" in known else 0, np.count_nonzero(table["mutations"])))
    table["signature"] = table.index.map(str)
    unit = layouts.axis_title(fit.catalogue.index)
    x = number("mutations", unit, axis=theme.axis(format=",f", tickCount=5, tickMinStep=1))
    y = theme.rows("signature", table["signature"], paddingInner=0.25)
    words = {"mutations": unit, "lower": "At least", "upper": "At most", "detection_limit": "Detection limit"}
    tooltip = [category("signature", "Signature")]
    tooltip += [number(key, word, format=",.0f") for key, word in words.items() if key in table]
    tooltip += [number("presence", "Probability present", format=".2f")] if "presence" in table else []
    colour = category("signature", scale=theme.signature_scale(table.index), legend=None)
    drawn = [marks(table, {"type": "bar"}, x=x, y=y, fill=colour, tooltip=tooltip)]
    notes = []
    if "lower" in table and "upper" in table:
        line = {"type": "rule", "color": theme.INK, "strokeWidth": 1.5}
        drawn.append(marks(table, line, x=x | {"field": "lower"}, x2={"field": "upper"}, y=y, tooltip=tooltip))
        level = fit.diagnostics.get("level")
        notes.append(f"Lines: {level:.0%} intervals." if level else "Lines: intervals.")
    if "detection_limit" in table:
        diamond = {"type": "point", "shape": "diamond", "stroke": theme.INK, "fill": "white", "strokeWidth": 1}
        drawn.append(marks(table, diamond, x=x | {"field": "detection_limit"}, y=y, tooltip=tooltip))
        notes.append("Diamonds: detection limits.")
    return theme.layers(*drawn, width=width, height=20 * len(table), **theme.heading(title, " ".join(notes)))


def truth_against_estimate(
    truth: pd.DataFrame, estimate: pd.DataFrame, *, title: str | None = None, width: float = 320
) -> AnyChart:
    """Estimated against true exposures: a point for each signature in each sample. Points on an axis are errors.

    Parameters
    ----------
    truth, estimate : DataFrame
        Signatures x samples, in mutations, aligned by label. A signature that one lacks is zero there.
    """
    truth, estimate = truth.align(estimate, fill_value=0)
    true = truth.to_numpy(float)
    found = estimate.to_numpy(float).clip(min=0)
    row, column = np.nonzero((true >= 0.5) | (found >= 0.5))
    if not len(row):
        return theme.message("No exposures to compare", width)
    points = pd.DataFrame({"signature": truth.index.map(str)[row], "sample": truth.columns.map(str)[column]})
    points = points.assign(truth=true[row, column], estimate=found[row, column])
    points = points.iloc[_thinned(np.log1p(true[row, column]), np.log1p(found[row, column]), row)]
    reach = np.array([0, max(true.max(), found.max())])
    x = count_axis("truth", "True mutations", reach)
    y = count_axis("estimate", "Estimated mutations", reach)
    names = truth.index[np.unique(row)]
    key = theme.legend(symbolOpacity=1, symbolLimit=40, columns=2 if len(names) > 20 else 1, rowPadding=1)
    colour = category("signature", scale=theme.signature_scale(names), legend=key)
    tooltip = [category("sample", "Sample"), category("signature", "Signature")]
    tooltip += [number("truth", "True", format=",.0f"), number("estimate", "Estimated", format=",.0f")]
    diagonal = pd.DataFrame({"truth": reach, "estimate": reach})
    return theme.layers(
        marks(diagonal, {"type": "line", "color": theme.RULE, "strokeDash": [4, 3]}, x=x, y=y),
        marks(points, {"type": "circle", "size": 24, "opacity": 0.7}, x=x, y=y, fill=colour, tooltip=tooltip),
        width=width,
        height=width,
        **theme.heading(title),
    )

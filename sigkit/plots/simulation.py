"""Profiles, simulated cohorts and plans. Figure numbers are those of Omichessan et al. (2019)."""

from collections.abc import Mapping, Sequence

import pandas as pd

from sigkit.plots import cohort, spectra, theme
from sigkit.plots.study import TITLES, faceted
from sigkit.plots.theme import AnyChart, category, marks, number
from sigkit.simulation.api import Simulation


def profile_chart(
    shares: Mapping[str, Mapping[str, float] | pd.Series], *, title: str | None = None, width: float = theme.WIDTH
) -> AnyChart:
    """Each signature's share in each profile (S4), from shares by signature, by profile name."""
    rows = [(str(name), str(key), share) for name, each in shares.items() for key, share in each.items()]
    table = pd.DataFrame(rows, columns=["profile", "signature", "share"])
    if table.empty:
        return theme.message("No profiles", width)
    names = sorted(table["signature"].unique(), key=lambda name: (len(name), name))
    bars = marks(
        None,
        {"type": "bar"},
        x=number("share", "Share of mutations", axis=theme.axis(format=".0%", tickCount=4)),
        y=theme.rows("signature", names),
        color=category("signature", scale=theme.signature_scale(names), legend=None),
        tooltip=[category("signature", "Signature"), number("share", "Share", format=".1%")],
    )
    panel = theme.layers(bars, width=min(300, max(90, width / len(shares) - 14)), height=16 * len(names))
    return faceted(panel, table, "profile", **theme.heading(title))


def burdens_chart(
    catalogues: Mapping[str, pd.DataFrame], *, title: str | None = None, width: float = theme.WIDTH
) -> AnyChart:
    """Mutations in each sample of several cohorts, real or simulated (Fig 1 and S3)."""
    totals = pd.concat({str(name): catalogue.sum() for name, catalogue in catalogues.items()})
    labels = [f"{name}: {sample}" for name, sample in totals.index]
    names = pd.Categorical(totals.index.get_level_values(0), [str(name) for name in catalogues], ordered=True)
    return cohort.burden(totals.set_axis(labels), pd.Series(names, labels), title=title, width=width)


def spectra_chart(
    catalogues: Mapping[str, pd.DataFrame], *, title: str | None = None, width: float = theme.WIDTH
) -> AnyChart:
    """The mean spectrum of the samples of several cohorts, real or simulated (S6)."""
    sums = pd.DataFrame({name: (counts / counts.sum()).sum(axis=1) for name, counts in catalogues.items()})
    return spectra.spectrum(sums / sums.sum().replace(0, 1), title=title, width=width, height=70)


def simulations_chart(
    simulations: Sequence[Simulation], *, title: str | None = None, width: float = theme.WIDTH
) -> AnyChart:
    """True exposures of small simulated cohorts: a row for each profile, and a column for each mean burden (Fig 2)."""
    parts = []
    for each in simulations:
        ordered = each.exposures[each.exposures.sum().sort_values(kind="stable").index]
        long = ordered.set_axis(pd.RangeIndex(ordered.shape[1], name="place"), axis=1).stack()
        burden = f"r = {pd.Series(each.parameters['mutations']).mean():,g}"
        parts.append(long[long > 0].reset_index(name="mutations").assign(profile=each.profile.name, burden=burden))
    table = pd.concat(parts).astype({"signature": "str"})
    names = sorted(table["signature"].unique(), key=lambda name: (len(name), name))
    places = {"domain": list(range(max(each.exposures.shape[1] for each in simulations)))}
    bars = marks(
        None,
        {"type": "bar"},
        x=category("place", scale=places, axis=None),
        y=number("mutations", axis=theme.axis(format=",d", tickCount=3)),
        color=category("signature", scale=theme.signature_scale(names), legend=theme.legend()),
        tooltip=[category("signature", "Signature"), number("mutations", "Mutations", format=",.0f")],
    )
    panel = theme.layers(bars, width=width / table["burden"].nunique() - 50, height=90)
    heading = theme.heading(title, "True mutations from each signature, a bar a sample")
    return faceted(panel, table, "burden", "profile", resolve={"scale": {"y": "independent"}}, **heading)


def plan_chart(table: pd.DataFrame, *, title: str | None = None) -> AnyChart:
    """The power of each design in a `Plan.table`. Those that are enough are outlined."""
    ticks = theme.axis(labelAngle=0, format=",~r", ticks=False, domain=False, labelPadding=6)
    x, y = (
        {"field": name, "type": "ordinal", "title": TITLES[name], "axis": ticks} for name in ("samples", "mutations")
    )
    place = {"x": x, "y": y | {"sort": "descending"}}
    shades = {"domain": [0, 1], "range": ["#f4f8fc", "#7fb0dc"]}
    fields = {"power": "Power", "power_lower": "95% from", "power_upper": "95% to", "false_alarms": "False alarms"}
    tooltip = [number(field, name, format=".0%") for field, name in fields.items()]
    outline = {"type": "rect", "filled": False, "stroke": theme.INK, "strokeWidth": 2}
    return theme.layers(
        marks(None, {"type": "rect"}, **place, fill=number("power", scale=shades, legend=None), tooltip=tooltip),
        marks(None, outline, "datum.enough", **place),
        marks(None, {"type": "text", "dy": -6, "fontSize": 13}, **place, text=number("power", format=".0%")),
        marks(None, {"type": "text", "dy": 9, "fontSize": 10, "color": theme.INK}, **place, text=category("alarms")),
        data=theme.data(table.assign(alarms=[f"{rate:.0%} false" for rate in table["false_alarms"]])),
        width=80 * table["samples"].nunique(),
        height=48 * table["mutations"].nunique(),
        **theme.heading(title, "Power and false alarms. Outlined designs are enough"),
    )

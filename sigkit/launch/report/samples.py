"""Each sample's own page: its processes with their evidence, and each kind's spectrum and signatures."""

import base64
import gzip
import io
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from sigkit import plots
from sigkit.analyses.burden import unit_of
from sigkit.analyses.processes import PROCESSES
from sigkit.analyses.processes import RULE as PROCESS_RULE
from sigkit.launch.report import pages, sections, views
from sigkit.launch.report.results import Results
from sigkit.plots import layouts
from sigkit.reference.annotation import aetiology
from sigkit.results import Fit

PAGES_IN_PACK = 100  # a browser unpacks one pack to open one page
_LINES_ON_PAGE = 53  # of tables and charts, on A4; a longer page is printed smaller
_LINES = {"spectrum": 11, "alert": 4, "process": 2.5}  # that each takes
_MOST_ROWS = 7  # of a kind's signatures, unless more are present


class SamplePages:
    """Renders any sample's page. Charts are drawn in the browser, from one specification for each kind."""

    def __init__(self, results: Results) -> None:
        self.burden = results.burden.to_dict("index")
        self.groups = {} if results.groups is None else results.groups.dropna().to_dict()
        self.processes = {} if results.processes is None else _by_sample(results.processes, ["probability", "share"])
        self.scars = results.tables.get("scars", pd.DataFrame()).to_dict("index")
        self.kinds = {kind: _Kind(kind, fit) for kind, fit in results.refits.items()}
        self.charts = {kind: _chart(fit) for kind, fit in results.refits.items()}
        self.template = pages.template("sample.html")
        self.terms = pages.prose("\n\n".join(_terms(results)))

    def page(self, name: Any, alerts: Sequence[str] = ()) -> str:
        counts = {unit: count for unit, count in self.burden[name].items() if pd.notna(count)}
        rate = counts.pop("per_megabase", None)
        processes = self.processes.get(name, [])
        kinds = [kind.of(name) for kind in self.kinds.values() if name in kind.places]
        lines = sum(len(kind["rows"]) + _LINES["spectrum"] for kind in kinds) + _LINES["alert"] * len(alerts)
        lines += sum(_LINES["process"] for row in processes if row.verdict != "absent")
        return self.template.render(
            name=name,
            group=self.groups.get(name),
            totals=views.totals_in_words(counts),
            rate=rate,
            alerts=alerts,
            headline=views.sample_findings(processes, sum(counts.values())),
            processes=processes,
            meanings=PROCESSES,
            scars=self.scars.get(name),
            kinds=kinds,
            zoom=round(_LINES_ON_PAGE / max(lines, _LINES_ON_PAGE), 2),
            interval=views.interval,
        )

    def packs(self) -> Iterator[str]:
        """Every page in the order of `burden`, as JSON lists that are gzipped and in base64."""
        names = iter(self.burden)
        while pack := [self.page(name) for name in islice(names, PAGES_IN_PACK)]:
            yield base64.b64encode(gzip.compress(json.dumps(pack).encode(), 4, mtime=0)).decode()


class _Kind:
    """One refit, arranged for looking samples up."""

    def __init__(self, kind: str, fit: Fit) -> None:
        self.kind = kind
        self.places = {fit.catalogue.columns[place]: place for place in np.flatnonzero(fit.catalogue.any())}
        self.observed = layouts.central(fit.catalogue).to_numpy()
        self.fitted = layouts.central(fit.reconstruction).to_numpy().round(1)
        self.quality = fit.quality.filter(["cosine", "flagged"]).to_dict("records")
        rows = views.signature_rows(fit)
        causes = rows["signature"].map(aetiology()["cause"]).astype("str").fillna("")
        self.rows = _by_sample(rows.assign(cause=causes), ["share"])

    def of(self, name: Any) -> dict[str, Any]:
        place = self.places[name]
        rows = self.rows.get(name, [])
        values = [self.observed[:, place].tolist(), self.fitted[:, place].tolist()]
        few = sum(values[0]) < views.FEWEST_MUTATIONS
        others = [row for row in rows if row.verdict != "present"]
        room = 0 if few else max(0, _MOST_ROWS - len(rows) + len(others))
        rest = others[room:]
        return self.quality[place] | {
            "kind": self.kind,
            "unit": unit_of(self.kind),
            "few": few,
            "counts": json.dumps(values, separators=(",", ":")),
            "rows": [row for row in rows if row not in rest],
            "rest": rest,
        }


def _terms(results: Results) -> Iterator[str]:
    """Paragraphs that define the words on a page."""
    if results.processes is not None:
        yield f"**Processes.** {PROCESS_RULE} A process's share is of the substitutions."
    if "scars" in results.tables:
        yield sections.SCARS
    yield f"{sections.SIGNATURE}, and the **interval** is where that probably lies.{sections.verdict_rule(results)}"
    yield (
        "In a spectrum, bars count each class of mutation and dots show what the signatures give. Their **cosine** "
        "is 1 if they agree."
    )


def _by_sample(table: pd.DataFrame, largest_first: list[str]) -> dict[Any, list[Any]]:
    rows = defaultdict(list)
    for row in table.sort_values(largest_first, ascending=False, kind="stable").itertuples(index=False):
        rows[row.sample].append(row)
    return rows


def _chart(fit: Fit) -> dict[str, Any]:
    """A spectrum's chart, with its bars as records in the order of the channels."""
    chart = plots.spec(plots.fitted_spectrum(fit, fit.catalogue.columns[0], width=760, height=62))
    bars = pd.read_csv(io.StringIO(chart["datasets"].pop(chart["data"]["name"])), dtype=str, keep_default_na=False)
    return chart | {"data": {"values": bars.to_dict("records")}}

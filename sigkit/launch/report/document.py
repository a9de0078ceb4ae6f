"""The HTML report: of a cohort's results, or of what a notebook showed."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
import pandas as pd
from IPython.display import Markdown
from nbformat import NotebookNode

from sigkit import plots
from sigkit.errors import counted
from sigkit.launch.batch import parameters
from sigkit.launch.report import pages, sections, views
from sigkit.launch.report.results import Results
from sigkit.launch.report.samples import PAGES_IN_PACK, SamplePages

LESSON_TAG = "lesson"  # cells that teach, which a report leaves out
FINDINGS_TAG = "summary"  # cells that print what a report leads with
MOST_ROWS = 300


class Block(NamedTuple):
    kind: str  # chart, prose, table, text or finding
    content: Any


def report(results: Results) -> str:
    """The report of a cohort as HTML text: the answer first, and the workings last. One sample gets one page."""
    sample_pages = SamplePages(results)
    alone = bool(results.refits) and len(results.burden) == 1
    workings = [sections.catalogue, sections.checks, sections.reading]
    parts = {
        "Processes": [sections.processes],
        "Signatures": [sections.signatures],
        "Groups": [sections.groups],
        "Beyond the reference": [sections.novelty],
        "Samples": [sections.samples],
        "Workings" if results.refits or results.extractions else "Catalogue": workings,
    }
    shown = {"Workings": workings} if alone else parts
    blocks = {name: [_block(item) for part in own for item in part(results)] for name, own in shown.items()}
    asked = results.settings.get("refit", {}).get("pages", [])
    printed = list(results.burden.index) if alone or asked == ["all"] else asked
    mutations = results.cohort.mutations
    alerts = mutations.alerts if mutations else []
    return pages.render(
        "report.html",
        str(results.burden.index[0]) if alone else results.title or "Cohort",
        alone=alone,
        about=about(results),
        alerts=list(dict.fromkeys(map(parameters.in_command_words, [*alerts, *results.warnings]))),
        account=sections.account(mutations.ledger) if mutations else "",
        references=[fit.diagnostics.get("reference") for fit in results.refits.values()],
        sections={name: own for name, own in blocks.items() if own},
        samples=sample_pages,
        names=list(map(str, results.burden.index)) if results.refits and not alone else [],
        pack_size=PAGES_IN_PACK,
        printed=printed,
        settings=_changed(results.settings),
        vega=pages.vega_bundle(),
    )


def summary(results: Results) -> list[str]:
    """A cohort's line in an index of reports."""
    return [about(results), *(item for item in islice(sections.processes(results), 1) if isinstance(item, str))]


def about(results: Results) -> str:
    """What the cohort holds, in a line."""
    totals = results.burden.drop(columns="per_megabase", errors="ignore").sum()
    return f"{views.totals_in_words(totals.to_dict())} in {counted(len(results.burden), 'sample')}"


def _block(item: Any) -> Block:
    if isinstance(item, str):
        return Block("finding" if isinstance(item, views.Finding) else "text", item)
    if isinstance(item, Markdown):
        return Block("prose", pages.prose(item.data))
    if isinstance(item, pd.DataFrame):
        return Block("table", views.table(item, MOST_ROWS).data)
    return Block("chart", plots.spec(item))


def _changed(settings: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Each stage's method, seed and reference version, and whatever else differs from its default."""
    return {
        stage: {
            name: ", ".join(map(str, value)) if isinstance(value, list) else value
            for name, value in values.items()
            if name in ("method", "seed", "cosmic") or str(value) != str(parameters.defaults(stage).get(name))
        }
        for stage, values in settings.items()
    }


def notebook_report(folder: Path, manifest: dict[str, Any]) -> str:
    """What a reader sees of an executed notebook, as HTML text: its findings first, and no code or lessons."""
    notebook = nbformat.read(folder / f"{manifest['stage']}.ipynb", 4)
    title, _, introduction = notebook.cells[0].source.partition("\n")
    findings: list[Block] = []
    blocks: list[Block] = []
    for cell in notebook.cells[1:]:
        tags = cell.metadata.get("tags", ())
        if FINDINGS_TAG in tags:
            findings += [Block("finding", line) for block in _cell_blocks(cell) for line in block.content.splitlines()]
        elif LESSON_TAG not in tags:
            blocks += _cell_blocks(cell)
    parts = {"Findings": findings, "Details": [Block("prose", pages.prose(introduction)), *blocks]}
    return pages.render(
        "report.html",
        title.lstrip("# "),
        alerts=manifest["warnings"],
        sections=parts,
        settings=_changed({manifest["stage"]: manifest["stage_parameters"]}),
        vega=pages.vega_bundle(),
    )


def _cell_blocks(cell: NotebookNode) -> Iterator[Block]:
    if cell.cell_type == "markdown":
        yield Block("prose", pages.prose(cell.source))
    for output in cell.get("outputs", ()):
        data = output.get("data", {})
        if output.get("name") == "stdout":
            yield Block("text", output.text.strip())
        elif plots.MIME_TYPE in data:
            yield Block("chart", data[plots.MIME_TYPE])
        elif "text/markdown" in data:
            yield Block("prose", pages.prose(data["text/markdown"]))
        elif "text/html" in data:
            yield Block("table", data["text/html"])

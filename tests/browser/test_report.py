import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import sigkit
from sigkit import plots
from sigkit.launch import stages
from sigkit.launch.report import pages
from sigkit.launch.report.document import report
from sigkit.launch.report.results import Results

HOSTILE = ["</script><script>alert(1)</script>", "=1+1", "../x", "<img src=x onerror=alert(1)>"]
QUICK = {"extract": {"method": "nmf", "rank": 2, "beyond": False}, "refit": {"workers": "1"}}


@pytest.fixture
def opened(page, tmp_path):
    def open_report(*catalogues):
        results = stages.completed(Results(sigkit.read_cohort(catalogues), settings=QUICK))
        (tmp_path / "report.html").write_text(report(results), encoding="utf-8")
        page.goto((tmp_path / "report.html").as_uri())
        page.wait_for_selector("body[data-drawn]")
        assert page.locator(".chart svg.marks").count() == page.locator(".chart").count() > 0
        return page

    return open_report


def printed_pages(page):
    return len(re.findall(rb"/Type /Page\n", page.pdf(prefer_css_page_size=True)))


def test_a_report_draws_offline_opens_any_sample_and_prints_whole(opened):
    catalogue = sigkit.example().iloc[:, :8].assign(empty=0)
    page = opened(catalogue.set_axis([*HOSTILE, *catalogue.columns[4:]], axis=1))
    order = ["Processes", "Signatures", "Beyond the reference", "Samples", "Workings"]
    assert page.locator("main h2").all_inner_texts()[:5] == order
    assert set(HOSTILE) <= set(page.locator("#samples tbody th a").all_inner_texts())

    page.fill("#search", "ONERROR")
    page.press("#search", "Enter")
    expect(page.locator("#opened h1")).to_have_text(HOSTILE[3])
    bars = page.locator("#opened .mark-rect.role-mark").first.locator("path")
    expect(bars).to_have_count(96)
    heights = bars.evaluate_all("bars => bars.map(bar => bar.getBBox().height)")
    assert pd.Series(heights).corr(catalogue.iloc[:, 3].reset_index(drop=True)) > 0.999
    assert printed_pages(page) == 1

    page.go_back()
    expect(page.locator("main")).to_be_visible()
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 695, "height": 800})  # A4, less its margins
    overflowing = "parts => parts.filter(part => part.scrollWidth > part.clientWidth + 1).length"
    assert page.locator("html, figure, .table").evaluate_all(overflowing) == 0


def test_one_sample_of_three_kinds_is_one_page(opened):
    mixes = {"SBS96": ["SBS1", "SBS2", "SBS3", "SBS13"], "DBS78": ["DBS2", "DBS4"], "ID83": ["ID1", "ID6", "ID8"]}
    counts = [
        (900 * sigkit.cosmic(kind=kind)[names].sum(axis=1)).round().to_frame("T1") for kind, names in mixes.items()
    ]
    page = opened(*counts)
    assert re.match("Present: .*HRD", page.inner_text(".finding"))
    assert page.locator(".sample .chart").count() == 3
    assert printed_pages(page) == 1


def test_a_notebooks_chart_reads_in_a_dark_theme(page):
    with plots.output.alt.renderers.enable("default"):
        plots.offline()
        chart = plots.spectrum(sigkit.example().iloc[:, :1], title="Title")._repr_mimebundle_()[0][plots.MIME_TYPE]
    page.set_content(f"<div id='chart'></div><script>{pages.vega_bundle()}</script>")
    page.evaluate("async chart => { await vegaEmbed('#chart', chart, {theme: 'dark', renderer: 'svg'}) }", chart)
    assert page.locator("svg.marks").evaluate("svg => svg.style.backgroundColor") == "white"
    inks = page.locator(".role-axis text, .role-title text").evaluate_all("all => all.map(t => t.getAttribute('fill'))")
    assert set(inks) == {plots.theme.INK, plots.theme.MUTED}

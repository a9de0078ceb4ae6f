import io
import json
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import vl_convert
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

import sigkit
from sigkit import channels, plots
from sigkit.analyses.matching import similarity
from sigkit.plots import theme
from sigkit.plots.arrangement import Arrangement, cluster_order, members

ODD = ["<script>", "=1+1", "../x", "a'\"],b\\", "007", "NA"]


def words(chart):
    """Every text that a chart draws."""
    svg = ElementTree.fromstring(plots.image(chart))
    return ["".join(text.itertext()) for text in svg.iter("{http://www.w3.org/2000/svg}text")]


def rows(chart, column):
    """The chart's table that has this column."""
    tables = (pd.read_csv(io.StringIO(text), keep_default_na=False) for text in plots.spec(chart)["datasets"].values())
    return max((table for table in tables if column in table), key=len)


@pytest.fixture(scope="module")
def fit():
    """Awkward names, an empty sample and every optional diagnostic."""
    signatures = sigkit.cosmic()[["SBS1", "SBS2", "SBS4"]].set_axis(["SBS1", *ODD[2:4]], axis=1)
    exposures = pd.DataFrame(np.random.default_rng(0).uniform(50, 900, (3, 6)), signatures.columns, ODD)
    exposures["NA"] = 0.0
    diagnostics = {"lower": exposures * 0.8, "upper": exposures * 1.2, "detection_limit": exposures * 0 + 40}
    diagnostics["samples"] = pd.DataFrame({"flagged": [True] + [False] * 5}, ODD)
    diagnostics["rank_evidence"] = pd.DataFrame({"held_out": [1, 3, 2]}, pd.Index([2, 3, 4], name="rank"))
    return sigkit.Fit("cone", (signatures @ exposures).round(), signatures, exposures, diagnostics | {"level": 0.9})


CHARTS = {
    "spectrum": (lambda f: plots.spectrum(f.catalogue, f.catalogue * 0.9, f.catalogue * 1.1), ODD),
    "plain": (lambda f: plots.spectrum(f.exposures.T), ODD),
    "burden": (lambda f: plots.burden(f.catalogue, pd.Series(ODD[0], ODD[:2])), ["<script> (2)", "(no group) (4)"]),
    "exposures": (lambda f: plots.exposures(f.exposures, shares=True, order="cluster"), ODD),
    "ledger": (lambda f: plots.ledger(pd.DataFrame({"records": [8], "counted": [6], "complex": [2]})), ["2 (25.0%)"]),
    "matches": (lambda f: plots.matches(f.signatures), ["../x matches SBS2"]),
    "similarity": (lambda f: plots.similarity(similarity(f.signatures, f.signatures), 0.8), [ODD[3], "1.00"]),
    "ranges": (lambda f: plots.cutoff_ranges(sigkit.match(f.signatures)), ["SBS4 up to 1.000"]),
    "quality": (lambda f: plots.quality(f.quality), ["Median cosine 1.000; 1 of 5 samples flagged"]),
    "rank": (plots.rank_evidence, ["held out", "Chosen"]),
    "sample": (lambda f: plots.sample(f, "<script>"), ["Residual: observed minus reconstructed"]),
    "empty sample": (lambda f: plots.sample(f, "NA"), ["NA has no mutations"]),
    "intervals": (lambda f: plots.intervals(f, "007"), ["Lines: 90% intervals. Diamonds: detection limits."]),
    "truth": (lambda f: plots.truth_against_estimate(f.exposures, f.exposures.iloc[1:]), ["SBS1", ODD[3]]),
}


@pytest.mark.parametrize("name", CHARTS)
def test_chart_is_valid_and_draws_names_as_text(fit, name):
    build, expected = CHARTS[name]
    chart = build(fit)
    (chart & chart).to_dict(validate=True)
    assert set(expected) <= set(words(chart))
    vega = vl_convert.vegalite_to_vega(plots.spec(chart), vl_version="5.20")  # the version in JupyterLab

    def expressions(node):
        items = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
        for key, value in items:
            yield from [value] if key in ("signal", "expr", "test", "field") else expressions(value)

    assert not [code for code in expressions(vega) if "script" in str(code) or "../x" in str(code)]


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("SBS6", {"C>A", "T>G"}),
        ("SBS96", {"C>T", "ACA", "TTT"}),
        ("SBS288", {"Transcribed", "Untranscribed", "Intergenic", "GCG"}),
        ("SBS1536", {"A···T", "ACA"}),
        ("DBS78", {"CC>NN", "TT"}),
        ("ID83", {"1 bp deletion", "Microhomology", "6+", "5+", "0"}),
    ],
)
def test_each_alphabet_has_its_layout_whatever_the_row_order(kind, expected):
    values = pd.Series(np.arange(len(channels.labels(kind))) + 1, channels.labels(kind), name="x")
    chart = plots.spectrum(values[::-1])
    assert expected <= set(words(chart))
    drawn = rows(chart, "slot").groupby("slot")["value"].sum()
    given = channels.as_sbs96(values.to_frame())["x"]  # strands and outer bases share a slot
    assert (drawn / drawn.sum()).to_dict() == pytest.approx((given / given.sum()).to_dict(), rel=1e-5)


def test_spectrum_bars_have_the_fields_colours_and_no_panel_numbers():
    chart = plots.spectrum(sigkit.cosmic()[["SBS1", "SBS2"]])
    bars = rows(chart, "slot").query("panel == 0").set_index("slot")
    assert bars["value"].idxmax() == "A[C>T]G"
    assert bars.loc[["A[C>A]A", "A[C>G]A", "A[C>T]A"], "colour"].tolist() == ["#03bcee", "#010101", "#e32926"]
    assert not {"0", "1"} & set(words(chart))


def test_only_what_no_mix_explains_is_new():
    blend = sigkit.cosmic()[["SBS13", "SBS2"]].mean(axis=1).to_frame("x")
    assert "x is a mix of SBS2 and SBS13" in words(plots.matches(blend, h=0.9))
    assert any(text.startswith("x matches") for text in words(plots.matches(blend, h=0.6)))
    assert "x is new" in words(plots.matches(blend, sigkit.cosmic()[["SBS1", "SBS2"]], h=0.9))
    assert sigkit.identify(blend, h=0.9)["identity"].item() == "a mix of SBS2 and SBS13"


def test_the_chart_of_ranges_has_room_for_the_labels_of_any_cutoff():
    found = sigkit.identify(sigkit.cosmic()[["SBS2", "SBS13", "SBS17b"]].mean(axis=1).to_frame("x"))
    matched, mixed = (plots.cutoff_ranges(found, h) for h in (0.5, 0.95))
    assert "a mix of SBS2, SBS13 and SBS17b" in words(mixed) and "a mix" not in str(words(matched))
    assert len({ElementTree.fromstring(plots.image(chart)).get("width") for chart in (matched, mixed)}) == 1


def test_colours_are_compared_in_oklab():
    published = [[1, 0, 0], [0.628, 0.225, 0.126], [0.452, -0.032, -0.312]]  # of white, red and blue
    np.testing.assert_allclose(theme.oklab(["#ffffff", "#ff0000", "#0000ff"]), published, atol=0.002)


@given(st.lists(st.sampled_from(sigkit.cosmic().columns.tolist()), min_size=2, max_size=16, unique=True))
def test_signatures_shown_together_can_be_told_apart(names):
    assert pdist(theme.oklab(theme.signature_scale(names)["range"])).min() >= 0.08


@pytest.mark.parametrize("form", ["PROJECT_2024_batch_one_patient_{}", "a_long_shared_start_{}_and_a_long_shared_end"])
def test_long_names_stay_distinct(form):
    shown = words(plots.burden(pd.Series({form.format(number): 5 for number in ("P101", "P102", "Q7")})))
    assert [sum(name in text for text in shown) for name in ("P101", "P102", "Q7")] == [1, 1, 1]


def test_the_burden_chart_shows_every_hypermutator():
    totals = pd.Series(np.random.default_rng(0).pareto(1, 5000)).rename(str)
    assert set(totals.nlargest(50).index) <= set(rows(plots.burden(totals), "sample")["sample"].astype(str))


@pytest.mark.parametrize("count", [12, 3000])
def test_the_grid_gives_each_verdict_its_part_of_a_row(count):
    table = pd.MultiIndex.from_product([range(count), ["UV", "HRD"]], names=["sample", "process"]).to_frame(index=False)
    verdicts = np.random.default_rng(0).choice(["present", "cannot tell", "absent"], len(table))
    table = table.assign(verdict=verdicts, probability=0.5, evidence="words")
    cells = rows(plots.processes(table, width=600), "left")
    drawn = (cells["right"] - cells["left"]).groupby([cells["process"], cells["verdict"]]).sum() / 600
    np.testing.assert_allclose(drawn, table.groupby(["process", "verdict"]).size() / count, atol=0.03)
    assert len(cells) <= 24


def test_a_signature_keeps_its_colour_beside_unlike_ones():
    def colours(names):
        scale = plots.spec(plots.exposures(pd.DataFrame(1, names, ["a"])))["layer"][0]["encoding"]["fill"]["scale"]
        return dict(zip(scale["domain"], scale["range"], strict=True))

    assert colours(["SBS2", "mine", "SBS99"]).items() >= colours(["SBS99", "mine"]).items()
    names = sigkit.cosmic().columns
    assert names.map(plots.signature_colour).nunique() >= len(names) - 1  # SBS40 and SBS40a are one


def test_ten_thousand_samples_make_small_faithful_charts():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.gamma(0.3, 300, (30, 10_000)), sigkit.cosmic().columns[:30])
    totals, groups = table.sum(), pd.Series(rng.choice(list("abc"), 10_000))
    quality = pd.DataFrame({"mutations": totals, "cosine": rng.random(10_000), "flagged": totals.index == 7})
    charts = [
        plots.exposures(table, groups, shares=True, order="cluster"),
        plots.burden(totals),
        plots.quality(quality),
    ]
    assert max(len(json.dumps(plots.spec(chart))) for chart in charts) < 500_000
    np.testing.assert_allclose(rows(charts[0], "top").groupby("left")["value"].sum(), 1, rtol=1e-5)
    np.testing.assert_allclose(
        rows(charts[1], "sample")["mutations"].agg(["min", "max"]), [totals.min(), totals.max()], 1e-6
    )
    assert rows(charts[2], "state").query("state == 'Flagged'")["sample"].tolist() == [7]


@given(st.lists(st.integers(0, 60), min_size=1, max_size=300), st.integers(1, 50))
def test_columns_hold_every_sample_once_and_keep_totals(labels, most):
    samples = pd.RangeIndex(len(labels))
    layout = Arrangement.of(samples, members(samples, pd.Series(labels).astype(str)), 700, most)
    assert sorted(layout.order) == list(samples)
    assert layout.means(np.array([labels], float))[0] @ layout.columns["size"] == pytest.approx(sum(labels))
    edges = layout.columns[["left", "right"]].to_numpy().ravel()
    assert (np.diff(edges) > -1e-9).all() and edges[-1] == pytest.approx(700)


@pytest.mark.parametrize("count", [60, 3000])
def test_clustering_brings_planted_groups_together(count):
    rng = np.random.default_rng(1)
    planted = rng.integers(0, 4, count)
    order = cluster_order(np.eye(4)[planted] + rng.normal(0, 0.03, (count, 4)))
    assert np.count_nonzero(np.diff(planted[order])) == 3


def test_a_cohort_with_no_mutations_says_so(fit):
    assert words(plots.exposures(fit.exposures * 0)) == ["No mutations are attributed to any signature"]
    assert "6 samples, median 0 mutations, 6 empty" in words(plots.burden(fit.catalogue * 0))


@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<svg"), ("PNG", b"\x89PNG"), ("pdf", b"%PDF")])
def test_save(fit, tmp_path, suffix, start):
    plots.save(plots.intervals(fit, "007"), tmp_path / f"figure.{suffix}")
    assert (tmp_path / f"figure.{suffix}").read_bytes().startswith(start)


def test_mistakes_are_named(fit, tmp_path):
    with pytest.raises(sigkit.InputError, match="svg, png, pdf"):
        plots.save(plots.burden(fit.catalogue), tmp_path / "figure.jpg")
    with pytest.raises(sigkit.InputError, match="no sample 'x'"):
        plots.sample(fit, "x")
    with pytest.raises(sigkit.InputError, match="none of the samples"):
        plots.burden(fit.catalogue, pd.Series({"other": "a"}))


def test_altair_changes_only_when_asked():
    code = """
import altair as alt, sigkit
state = lambda: (alt.renderers.active, alt.theme.active, alt.data_transformers.active)
before, chart = state(), sigkit.plots.burden(sigkit.example())
assert state() == before
sigkit.plots.offline()
assert sigkit.plots.MIME_TYPE in chart._repr_mimebundle_()[0]
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("groups", [[2, 10, 2], {"7": 2, 8: 10, 9: 2}, pd.Series([2, 2, 10, 2], [9, 7, 8, 9])])
def test_groups_come_in_any_form(groups):
    assert [(name, at.tolist()) for name, at in members(pd.Index([7, 8, 9]), groups).items()] == [
        ("2", [0, 2]),
        ("10", [1]),
    ]


def test_one_signature_is_matched_as_a_series():
    assert any(
        text.startswith("mine matches SBS4") for text in words(plots.matches(sigkit.cosmic()["SBS4"].rename("mine")))
    )


def test_the_panels_of_a_figure_keep_their_keys():
    fit = sigkit.refit(sigkit.example(), ["SBS1", "SBS2"], "cone")
    panels = plots.burden(fit.catalogue), plots.exposures(fit.exposures), plots.spectrum(fit.signatures["SBS2"])
    assert sorted(words(plots.figure(*panels))) == sorted(word for panel in panels for word in words(panel))

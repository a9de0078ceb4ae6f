import io
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import sigkit
from sigkit import channels, plots

AWKWARD = "a.b['<i>\"]"


def words(chart):
    return [node.text for node in ElementTree.fromstring(plots.image(chart, "svg")).iter() if node.text]


@pytest.fixture(scope="module")
def fit():
    return sigkit.refit(sigkit.example(), ["SBS1", "SBS2", "SBS3", "SBS13"], "cone", bootstrap=10)


def test_group_charts_show_the_labels_as_text(fit):
    groups = pd.Series(np.where(fit.exposures.loc["SBS3"] > 3000, AWKWARD, "rest"), fit.exposures.columns)
    assert f"highest in {AWKWARD}" in words(plots.differential_exposure(sigkit.differential_exposure(fit, groups)))
    shown = words(plots.associations(sigkit.associate(fit, groups)))
    assert sum(text.endswith(f"rest vs {AWKWARD}") for text in shown) == 4
    table = sigkit.classify(fit, groups[5:])
    assert {f"{name} ({label})" for name, label in table["label"].items()} <= set(words(plots.classification(table)))


def test_strand_chart_stars_only_the_biased_substitution():
    index = channels.labels("SBS192")
    table = sigkit.strand_bias(pd.Series(5 + 5 * index.str.match(r"T:.\[C>A"), index), [AWKWARD])
    shown = words(plots.strand_bias(table))
    assert shown.count("*") == 1 and AWKWARD in shown


def test_similarity_and_comparison_charts_show_their_figures(fit):
    shown = words(plots.bootstrap_similarity(sigkit.bootstrap_similarity(fit.signatures, replicates=20)))
    assert "SBS3 and SBS3" in shown and shown.count("100%") == 4
    shown = words(plots.comparison(sigkit.Comparison.of({AWKWARD: fit, "again": fit})))
    assert AWKWARD in shown and shown.count(f"{fit.summary.at['SBS3', 'share']:.1%}") == 2


def test_apobec_chart_counts_the_enriched_samples():
    table = pd.DataFrame({"mutations": [10, 50, 0], "enrichment": [1, 3, np.nan], "q_value": [1, 0.01, np.nan]})
    table["enriched"] = table["enrichment"] > 2
    assert any(text.startswith("Enriched in 1 of 2 samples") for text in words(plots.apobec_enrichment(table)))
    assert "No sample" in words(plots.apobec_enrichment(table[2:]))[0]


def test_logo_boxes_have_the_area_of_their_probability():
    signature = pd.Series(0.0, channels.substitution_labels(2, "TU"), name=AWKWARD)
    signature[["T:AT[C>T]GA", "U:AT[T>G]CA"]] = 0.8, 0.2
    chart = plots.signature_logo(signature)
    assert words(chart)[:8] == [*"ATCGA", "T", "T", AWKWARD]
    boxes = pd.read_csv(io.StringIO(next(text for text in plots.spec(chart)["datasets"].values() if "what" in text)))
    areas = (boxes["right"] - boxes["left"]) * (boxes["bottom"] - boxes["top"]) / boxes["probability"]
    np.testing.assert_allclose(areas[~boxes["what"].str.contains("ranscribed")], areas[0], rtol=1e-5)
    with pytest.raises(sigkit.InputError, match="substitution channels"):
        plots.signature_logo(sigkit.cosmic(kind="ID83"))

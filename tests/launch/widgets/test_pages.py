"""The three pages, with no browser."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import sigkit
from sigkit import channels
from sigkit.analyses.matching import similarity
from sigkit.launch import resources
from sigkit.launch.widgets import cohort, cutoff, profiles, studies
from sigkit.launch.widgets.cohort import CohortPage
from sigkit.launch.widgets.cutoff import CutoffPage
from sigkit.launch.widgets.profiles import ProfilesPage


def counts(index, samples=6):
    return pd.DataFrame(np.random.default_rng(0).poisson(8, (len(index), samples)), index).add_prefix("s")


COHORTS = {
    "one sample": lambda: sigkit.example().iloc[:, :1],
    "an empty sample": lambda: sigkit.example().iloc[:, :4].assign(empty=0),
    "indels": lambda: sigkit.simulate({"ID1": 1, "ID6": 1}, 6).catalogue,
    "copy number": lambda: counts(channels.labels("CN48")),
    "stranded": lambda: counts(channels.labels("SBS192")),
    "own alphabet": lambda: counts(list("abcdefg")),
}


def assert_all_drew(visitor, page):
    assert not visitor.messages(page)
    for name, card in page.cards.items():
        assert "'name': 'error'" not in visitor.shown(page, name), visitor.shown(page, name)
        assert card.step.result is not None or card.step.when == "asked", name


@pytest.mark.parametrize("module", [cohort, cutoff, profiles])
def test_each_notebook_names_every_card(module):
    notebook = json.loads((resources.folder("dashboards") / f"{module.__name__.split('.')[-1]}.ipynb").read_text())
    assert re.findall(r'^    "(.+)",', "".join(notebook["cells"][0]["source"]), re.MULTILINE) == list(module.CARDS)


@pytest.mark.parametrize("name", COHORTS)
def test_any_cohort_opens(visitor, tmp_path, name):
    catalogue = COHORTS[name]()
    sigkit.read_cohort(catalogue).save(tmp_path)
    page = visitor.open(CohortPage, tmp_path)
    assert_all_drew(visitor, page)
    assert page.fitted.value.fit.catalogue.columns.equals(catalogue.columns)
    assert "1 samples" not in visitor.shown(page, "burden") + visitor.shown(page, "quality")
    assert ("Share of segments" in visitor.shown(page, "exposures")) == (name == "copy number")
    page.sample.value = catalogue.columns[-1].swapcase()
    assert catalogue.columns[-1] in str(page.cards["sample"].panel.content["items"][-3]["spec"])
    visitor.choose(page, page.task, "extract")
    assert_all_drew(visitor, page)
    assert page.signature.value.startswith("denovo")
    other = visitor.open(CutoffPage, tmp_path)
    if name == "own alphabet":
        assert "none can be matched" in other.cards["ranges"].panel.notice["text"]
    else:
        assert_all_drew(visitor, other)


def test_the_cohort_page_leads_with_processes_and_gives_intervals_on_shares(visitor):
    page = visitor.open(CohortPage)
    assert list(page.cards)[:2] == ["heading", "processes"] and "HRD in " in visitor.shown(page, "processes")
    name, table = visitor.download(page, "fit", "shares-and-verdicts")
    assert name.startswith("shares-and-verdicts_Example-21-breast-genomes_") and "_cohort_COSMIC-3.6" in name
    row = table.query("sample == 'PD4120a' and signature == 'SBS2'").iloc[0]
    assert (
        row["verdict"] == "present" and row["method"] == "cohort" and row["lower"] <= row["share"] <= row["upper"] < 1
    )
    assert f"{100 * row['lower']:.0f}–{row['upper']:.0%}" in visitor.shown(page, "sample")
    assert "interval of share" in visitor.shown(page, "sample")

    page.task.value = "extract"
    page.fitted.job.button.click()
    assert (page.task.value, page.method.value) == ("refit", "cohort") and "cone" in page.method.options
    visitor.choose(page, page.method, "deconstructsigs")
    assert_all_drew(visitor, page)
    page.task.value = "extract"
    visitor.choose(page, page.method, "pca")
    assert_all_drew(visitor, page)
    assert (page.fitted.value.fit.exposures < 0).any(axis=None) and "Method pca" in visitor.shown(page, "fit")


def test_a_mix_is_not_new_on_the_cutoff_page(visitor, tmp_path):
    known = sigkit.cosmic()
    novel = pd.Series(np.arange(96) % 31 == 7, known.index) / 3
    signatures = pd.DataFrame({"a": known["SBS4"], "b": (known["SBS2"] + known["SBS13"]) / 2, "c": novel})
    exposures = pd.DataFrame(np.eye(3) * 5000, signatures.columns).add_prefix("s")
    catalogue = (signatures @ exposures).round()
    catalogue.attrs["territory"] = "genome"
    sigkit.Fit("nmf", catalogue, signatures, exposures, parameters={"rank": 3}).save(tmp_path)
    page = visitor.open(CutoffPage, tmp_path)
    page.h.value = 0.95
    name, table = visitor.download(page, "summary", "identities")
    assert table["identity"].tolist() == ["SBS4", "a mix of SBS2 and SBS13", "new"]
    assert name.endswith("_nmf_rank-3_COSMIC-3.6_h-0.95.tsv") and set(table["h"]) == {0.95}
    assert "<b>1</b> explained by a mix</div><div><b>1</b> new" in visitor.shown(page, "summary")


def test_a_run_names_a_signature_at_its_own_cutoff_on_the_cohort_page_too(visitor, tmp_path):
    blend = (sigkit.cosmic()[["SBS2", "SBS13"]] @ [0.7, 0.3]).to_frame("a")  # a cosine of 0.93 to SBS2
    exposures = pd.DataFrame({"s": [5000.0]}, ["a"])
    fit = sigkit.Fit("nmf", (blend @ exposures).round(), blend, exposures, parameters={"rank": 1})
    fit.save(tmp_path)
    sigkit.storage.write_manifest(tmp_path, stage="extract", stage_parameters={"h": 0.97, "method": "nmf"})
    page = visitor.open(CohortPage, tmp_path, cards=["signature"])
    assert "a: a mix of SBS2 and SBS13 at h = 0.97" in visitor.shown(page, "signature")


def test_the_shipped_study_is_scored_at_every_place_of_the_slider(visitor, monkeypatch):
    truth = sigkit.simulate("melanoma", 1).signatures

    def blurred(catalogue, rank, seed):
        return truth.assign(Signature_7=truth["Signature_7"] + 0.03)

    cosine = similarity(blurred(None, None, None), truth).at["Signature_7", "Signature_7"]
    study = sigkit.evaluate([blurred], ["melanoma"], [5, 30], [1000], [0.8], 2, workers=1)
    monkeypatch.setattr(studies, "shipped", lambda: study)
    monkeypatch.setattr(studies, "shipped_at_every_cutoff", studies.shipped_at_every_cutoff.__wrapped__)
    scores = visitor.download(visitor.open(CutoffPage, cards=["scores"]), "scores", "shipped-scores")[1]
    assert scores["cutoff"].tolist() == pytest.approx(np.linspace(0.5, 1, 51))
    assert set(scores["rank"]) == {"given"} and 0.55 < cosine < 0.95
    below_one = scores[:-1]
    expected = np.where(below_one["cutoff"] <= cosine, 1, 1 - 1 / truth.shape[1])
    np.testing.assert_allclose(below_one["sensitivity"], expected)


def test_missed_signatures_are_those_that_sensitivity_counts():
    made = sigkit.simulate("lung", 5)
    found = made.signatures[["Signature_4", "Signature_13"]].set_axis(["x", "y"], axis=1)
    table = profiles.recovery(made, sigkit.Fit("nmf", made.catalogue, found, pd.DataFrame()))
    assert table.query("outcome == 'found'")["closest"].to_dict() == {"Signature_4": "x", "Signature_13": "y"}
    sensitivity = sigkit.score_signatures(found, made.signatures, made.profile.reference, 0.8)["sensitivity"].item()
    assert (table["outcome"] == "missed").mean() == pytest.approx(1 - sensitivity)


def test_a_refused_simulation_puts_its_controls_back(visitor):
    page = visitor.open(ProfilesPage, ["summary"])
    for box in page.proportions.children:
        box.value = 0
    assert "no signature with a share above 0" in visitor.messages(page)
    assert page.simulation.value.profile.shares.to_dict() == {"Signature_17": 1}
    assert page.proportions.boxes["Signature_17"].value == 1.1
    page.proportions.extra.value = "Signature_22"
    assert page.simulation.value.profile.shares.index.tolist() == ["Signature_17", "Signature_22"]
    page.samples.value = 2.5
    assert page.samples.value == 30 and "whole number" in visitor.messages(page)
    page.profile.value = "breast"
    assert page.simulation.value.profile.name == "breast" and "proportions" not in visitor.shown(page, "summary")


def test_a_study_gives_failures_their_reason_and_a_plan_its_answer(visitor, monkeypatch):
    def refuse(problem):
        raise sigkit.InputError("Too few samples.")

    page = visitor.open(ProfilesPage, ["new study", "plan", "shipped study"])
    page.samples.value = 6
    study, plan = page.cards["new study"].step, page.cards["plan"].step
    study.controls["methods"].value = ["helmsman", "pca"]
    study.controls["replicates"].value = 2
    monkeypatch.setattr("sigkit.extraction.pca.extract", refuse)
    with pytest.warns(UserWarning, match="cells failed"):
        study.run()
        visitor.settle(page)
    assert "pca failed in 2 of its cohorts: Too few samples." in visitor.shown(page, "new study")
    table = visitor.download(page, "new study", "study-scores")[1]
    assert table["cutoff"].nunique() == 51 and set(table["noise"]) == {"zip"}
    plan.controls["by"].value = "refit"
    plan.controls["replicates"].value = 1
    plan.run()
    visitor.settle(page)
    assert "Finding Signature_3 at 10.0% of mutations takes" in visitor.shown(page, "plan")
    assert set(visitor.download(page, "plan", "designs")[1]["samples"]) == {2, 6, 18}

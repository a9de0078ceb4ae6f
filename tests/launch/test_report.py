"""What the report says. The browser tests show that it draws."""

import io
import re

import numpy as np
import pandas as pd
import pytest

import sigkit
from sigkit import plots
from sigkit.launch import stages
from sigkit.launch.batch import parameters
from sigkit.launch.report import sections, views
from sigkit.launch.report.document import report
from sigkit.launch.report.results import JOINT, Results


def text_of(catalogue):
    results = stages.refit(sigkit.read_cohort(catalogue), parameters.defaults("refit") | {"workers": "1"})
    return report(results).partition("</main>")[0]


@pytest.mark.parametrize("samples", [1, 3])
def test_a_dozen_mutations_are_too_few(samples):
    counts = np.random.default_rng(0).multinomial(12, sigkit.cosmic()["SBS5"], samples).T
    text = text_of(pd.DataFrame(counts, sigkit.cosmic().index).rename(columns=str))
    assert text.partition('class="finding">')[2].startswith("Too few mutations")


def test_the_sample_table_hides_nothing_present_and_sets_the_doubtful_apart():
    fit = sigkit.refit(sigkit.example(), workers=1)
    table, told = views.sample_table(fit).fillna(""), sigkit.verdicts(fit)
    for name, row in table.iterrows():
        present, doubtful = (
            {entry.split()[0] for entry in cell.split(", ") if entry}
            for cell in row[["signatures_present", "cannot_tell"]]
        )
        assert present == set(told.index[told[name] == "present"])
        assert doubtful == set(told.index[(told[name] == "cannot tell") & (fit.shares[name] >= 0.005)])


@pytest.mark.parametrize(("lacking", "verdict"), [([], "need nothing new"), (["SBS17b"], "need something new")])
def test_the_fit_with_the_reference_says_whether_it_lacks_a_signature(lacking, verdict):
    reference = sigkit.cosmic()[["SBS1", "SBS2", "SBS17b"]]
    counts = sigkit.simulate(dict.fromkeys(reference, 1), 20, 2000, signatures=reference).catalogue
    known = reference.drop(columns=lacking)
    joint = sigkit.extract(counts, "nmf", 3, fixed=known, workers=1)
    blended = {"SBS96": sigkit.extract(counts, "nmf", 1, workers=1)}
    tables = {"SBS96/reference": known}
    results = Results(sigkit.read_cohort(counts), extractions=blended, checks={JOINT: joint}, tables=tables)
    assert verdict in next(sections.novelty(results))
    assert "rests on one fit" in report(results)


@pytest.mark.parametrize("group_by", ["", "arm"])
def test_a_sample_has_one_place_in_every_chart(group_by):
    def left_to_right(chart):
        tables = [pd.read_csv(io.StringIO(text)) for text in plots.spec(chart)["datasets"].values()]
        return next(table for table in tables if "text" in table).sort_values("x")["sample"].tolist()

    sheet = pd.DataFrame({"sample": sigkit.example().columns, "arm": list("ABC" * 7)})
    settings = parameters.defaults("refit") | {"method": "cone", "group_by": group_by}
    results = stages.refit(sigkit.read_cohort(sigkit.example(), sheet=sheet), settings)
    items = [*sections.processes(results), *sections.signatures(results)]
    verdicts, strips, exposures = (left_to_right(item) for item in items if hasattr(item, "properties"))
    assert verdicts == strips == exposures
    if not group_by:
        present = results.processes.query("verdict == 'present'")
        carriers = present[present["process"] == views.process_table(results.processes).index[0]]["sample"]
        assert 0 < len(carriers) < 21 and set(verdicts[: len(carriers)]) == set(carriers)


def test_share_means_one_thing():
    fit = sigkit.refit(sigkit.example().assign(empty=0), ["SBS1", "SBS2", "SBS3"], "cone")
    mean = fit.shares.drop(columns="empty").mean(axis=1)
    for table in (fit.summary, views.signature_table(fit)):
        np.testing.assert_allclose(table["share"], mean[table.index])


def test_one_of_anything_is_singular():
    counts = pd.DataFrame({"a": 0, "b": 0}, sigkit.cosmic().index)
    counts.iloc[0, 0] = 1
    assert "from 1 substitution in 2 samples" in text_of(counts)
    assert re.search(r'"quiet">1 substitution\b', text_of(counts[["a"]]))


def test_small_effects_keep_their_digits():
    html = views.table(pd.DataFrame({"lower": [0.109, 0.00012], "upper": [0.48, 0.00034]})).data
    assert all(f">{number}<" in html for number in ("0.109", "0.48", "0.00012", "0.00034"))


def test_the_mean_spectrum_is_labelled_as_fractions():
    chart = plots.spec(plots.spectrum(views.leading_spectra(sigkit.example())))
    assert chart["spec"]["layer"][0]["encoding"]["y"]["title"] == "Fraction"

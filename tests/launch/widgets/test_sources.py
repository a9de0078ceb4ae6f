"""Served runs and uploads."""

import base64
import gzip
import json
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import sigkit
from sigkit import storage
from sigkit.launch.widgets import frontend, sources
from sigkit.launch.widgets.cohort import CohortPage
from sigkit.launch.widgets.cutoff import CutoffPage

VCF = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n1\t6\t.\tC\tT\t.\tPASS\t.\n"
GENOME = ">1\nACGTACGTACGT\n"
MATRIX = sigkit.example().iloc[:, :4]
SHEET = pd.DataFrame({"id": MATRIX.columns.str.lower(), "age": [50, 61, 72, 83], "stage": [1, 2, 1, 2]})
ARMS = "id,arm\nPD3851a,x\nPD3890a,x\nPD3904a,y\nPD3905a,y\nPD3945a,y\n"


@pytest.fixture(scope="module")
def fit():
    return sigkit.refit(MATRIX, ["SBS1", "SBS2", "SBS3"], method="cone")


@pytest.fixture
def page(visitor, monkeypatch):
    """The cohort page, with no fitting."""
    monkeypatch.setattr("sigkit.launch.widgets.findings.Fitted.of", lambda *_: None)
    return visitor.open(CohortPage, cards=["heading", "burden", "ledger"])


def save_run(fit, folder, *other_kinds):
    sigkit.read_cohort([MATRIX, *other_kinds]).save(folder / "catalogue")
    fit.save(folder / "refit")
    storage.write_manifest(folder, result="run")


def test_a_batch_offers_each_run_with_its_own_signatures_and_lists_failures(visitor, fit, tmp_path):
    save_run(fit, tmp_path / "lung")
    fit.save(tmp_path / "alone")
    failed = {"name": "<liver>", "error": "/data/my study/liver.maf, line 3: no such base"}
    storage.write_manifest(tmp_path, result="batch", cohorts=[{"name": "lung", "error": ""}, failed])
    page = visitor.open(CohortPage, tmp_path, cards=["fit"])
    assert "<b>&lt;liver&gt;</b>: liver.maf, line 3" in page.picker.fields[1].value
    for name in ("Run: lung", "Run: alone"):
        visitor.choose(page, page.picker.choice, name)
        assert page.fitted.value.fit.exposures.equals(fit.exposures)
        visitor.choose(page, page.method, "qp")
        assert page.fitted.value.fit.signatures.columns.tolist() == ["SBS1", "SBS2", "SBS3"]
        assert "Method qp, with COSMIC v3.6" in visitor.shown(page, "fit")


def test_links_out_of_the_folder_are_not_followed(fit, tmp_path):
    served = tmp_path / "served"
    save_run(fit, tmp_path / "private")
    save_run(fit, served / "run")
    (tmp_path / "genome.fa").write_text(">1\nACGT\n")
    (served / "genome.fa").symlink_to(tmp_path / "genome.fa")
    (served / "linked").symlink_to(tmp_path / "private")
    shutil.rmtree(served / "run/refit")
    (served / "run/refit").symlink_to(tmp_path / "private/refit")
    assert sources.genomes_in(served) == []
    openers = sources.results_in(served)
    assert list(openers) == ["Run: run"]
    with pytest.raises(sigkit.InputError, match="outside the served folder"):
        openers["Run: run"]()


def findings(report):
    """The words and the numbers of a report's text, charts and sample pages, less its title and its parameters.

    Kernels compiled in two processes can differ in the last bit, so numbers are kept apart, and their hashes left out.
    """
    text = re.sub(r'(?s)<section id="settings".*?</section>', "", report[report.index("<main") :])
    text = re.sub(r'(?<=class="pack">)[^<]+', lambda pack: gzip.decompress(base64.b64decode(pack[0])).decode(), text)
    parts = re.split(r"(\d+(?:\.\d+)?(?:e[-+]\d+)?)", re.sub(r"data-[0-9a-f]{32}", "data", text))
    return parts[::2], [float(number) for number in parts[1::2]]


def test_a_run_is_served_with_its_settings_and_an_upload_of_its_files_gives_its_report(visitor, tmp_path):
    (tmp_path / "arms.csv").write_text(ARMS)
    options = ["--cosmic", "3.2", "--h", "0.9", "--rank", "2", "--sheet", "arms.csv", "--group-by", "arm"]
    command = [sys.executable, "-m", "sigkit.launch", "run", sigkit.example_variants(), "--workers", "1"]
    subprocess.run([*command, *options, "--out", "served/run"], cwd=tmp_path, check=True)
    (tmp_path / "arms.csv").unlink()

    cutoff = visitor.open(CutoffPage, tmp_path / "served")
    assert (cutoff.version.value, cutoff.h.value, cutoff.rank.value) == ("3.2", 0.9, 2)
    assert cutoff.extraction.value is cutoff.picker.data.value.saved.extractions["SBS96"]
    page = visitor.open(CohortPage, tmp_path / "served")
    assert page.picker.kind.options == ("SBS96", "DBS78") and "y (3)" in visitor.shown(page, "exposures")
    made = (tmp_path / "served/run/report.html").read_text()
    assert visitor.download(page, "fit", "report")[1] == made
    for kind in page.picker.kind.options:
        visitor.choose(page, page.picker.kind, kind)
        assert page.fitted.value.fit is page.picker.data.value.saved.refits[kind]
    visitor.choose(page, page.method, "cone")
    assert "Method cone, with COSMIC v3.2 DBS78" in visitor.shown(page, "fit")

    visitor.upload(page, {sigkit.example_variants().name: sigkit.example_variants().read_bytes(), "arms.csv": ARMS})
    page.picker.data.value.saved.settings["extract"] = {"h": 0.9, "rank": 2}  # which this page has no control for
    visitor.choose(page, page.version, "3.2")
    words, numbers = findings(visitor.download(page, "fit", "report")[1])
    assert words == findings(made)[0]
    assert numbers == pytest.approx(findings(made)[1], rel=1e-3, abs=1e-4)


def test_a_run_of_the_first_release_is_served_with_its_groups(visitor, tmp_path):
    groups = pd.Series(["x", "x", "y", "no group"], MATRIX.columns)
    saved = sigkit.refit(MATRIX, sigkit.cosmic(2), "cone")
    saved.diagnostics["samples"] = groups.to_frame("group")
    save_run(saved, tmp_path, sigkit.simulate({"ID1": 1}, 4).catalogue.set_axis(MATRIX.columns, axis=1))
    used = {"method": "cone", "kind": "", "cosmic": "2", "sheet": "gone.csv", "group_by": "arm", "signatures": ""}
    storage.write_manifest(tmp_path / "refit", stage="refit", stage_parameters=used)
    for file in tmp_path.rglob("manifest.json"):
        file.write_text(json.dumps(json.loads(file.read_text()) | {"format_version": 1}))
    page = visitor.open(CohortPage, tmp_path, cards=["exposures"])
    assert (page.picker.group.value, page.version.value) == ("arm", "2")
    assert page.fitted.value.fit is page.picker.data.value.saved.refits["SBS96"]
    visitor.choose(page, page.picker.kind, "ID83")  # which version 2 lacks
    assert page.version.value == "3.6"
    visitor.choose(page, page.picker.kind, "SBS96")
    assert page.version.value == "2" and "Signature_3" in visitor.shown(page, "exposures")
    assert "x (2)" in visitor.shown(page, "exposures") and "(no group) (1)" in visitor.shown(page, "exposures")


def test_variants_are_counted_against_the_genome_sent_with_them_and_a_new_upload_replaces_every_kind(visitor, page):
    visitor.upload(page, {"../t.vcf": VCF + "1\t7\t.\tGT\tG\t.\tPASS\t.\n", "g.fa": GENOME})
    assert page.picker.kind.options == ("SBS96", "ID83")
    visitor.choose(page, page.picker.kind, "ID83")
    visitor.upload(page, {"t.vcf": VCF, "g.fa": GENOME})
    for picker in (page.picker, visitor.open(CohortPage, cards=[]).picker):
        assert picker.choice.options[1:] == ("Upload: t.vcf",) and picker.kind.options == ("SBS96",)
        assert picker.selection.value.cohort.catalogue.loc["A[C>T]G"].tolist() == [1]
    assert visitor.download(page, "ledger", "records")[1]["counted"].tolist() == [1]
    assert len([path for path in page.picker._shelf.folder.iterdir() if path.is_dir()]) == 1


@pytest.mark.parametrize("order", ["together", "matrix first", "sheet first"])
def test_a_matrix_keeps_its_sheet(visitor, page, order):
    matrix, sheet = (
        {"m.csv": MATRIX.add_prefix("my").to_csv()},
        {"a.csv": SHEET.assign(id="MY" + SHEET["id"]).to_csv(index=False)},
    )
    steps = [(matrix, None), (sheet, page.picker.sheet_upload)]
    for files, button in {"together": [(matrix | sheet, None)], "matrix first": steps, "sheet first": steps[::-1]}[
        order
    ]:
        visitor.upload(page, files, button)
    assert page.picker.group.value == "stage"
    visitor.choose(page, page.picker.group, "age")
    visitor.choose(page, page.picker.choice, sources.EXAMPLE)
    assert page.selection.value.groups is None
    visitor.choose(page, page.picker.choice, "Upload: m.csv")
    for shown in (page, visitor.open(CohortPage, cards=[])):
        assert shown.selection.value.groups.astype(float).tolist() == [50, 61, 72, 83]


def test_an_exome_shows_its_territory_and_a_change_reaches_the_next_page(visitor, page):
    exome = sigkit.simulate({"SBS1": 1, "SBS5": 2, "SBS4": 2}, 20, 300, signatures=sigkit.cosmic(exome=True)).catalogue
    visitor.upload(page, {"exome.csv": exome.to_csv()})
    assert "build: GRCh37 (assumed) · territory: exome (inferred)" in visitor.shown(page, "heading")
    page.picker.territory.value = "genome"
    visitor.choose(page, page.picker.build, "GRCh38")
    cutoff = visitor.open(CutoffPage, cards=["summary"])
    assert "data: Upload: exome.csv" in visitor.shown(cutoff, "summary")
    assert "for the GRCh38 genome" in visitor.shown(cutoff, "summary")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"t.vcf": VCF}, "genome"),
        ({"g.fa": GENOME}, "together with their genome"),
        ({"m.tsv": (MATRIX * 0).to_csv(sep="\t")}, "m.tsv has no mutations"),
        ({"notes.txt": "hello\n"}, "notes.txt"),
        ({"ages.csv": SHEET.to_csv(index=False)}, "rows of ages.csv are not mutation types"),
        ({"m.csv": MATRIX.to_csv(), "other.csv": "id,arm\nq,x\n"}, "other.csv: The sample sheet has no column"),
        ({"list.csv": f"sample,vcf\nx,{sigkit.example_variants()}\n"}, "list.csv lists files"),
    ],
)
def test_a_bad_upload_gets_a_message_with_no_server_path_and_changes_nothing(visitor, page, files, message):
    visitor.upload(page, files)
    said = visitor.messages(page)
    assert message in said and "sigkit-upload" not in said and "=True" not in said
    assert page.picker.choice.options == (sources.EXAMPLE,)


def test_rows_of_ones_own_are_read_when_asked_and_too_large_an_upload_is_refused(visitor, page, monkeypatch):
    page.picker.custom.value = True
    visitor.upload(page, {"own.csv": "type,a,b\nx,10,20\ny,30,40\n"})
    assert page.picker.kind.value == "counts"
    monkeypatch.setattr(frontend, "MOST_UPLOAD_FILES", 1)
    page.picker.upload._receive(None, {"id": 0, "event": "start", "names": ["a", "b"], "size": 2}, [])
    assert "the limit is 4 GB" in visitor.messages(page)


def test_a_piece_that_is_sent_again_is_written_once(visitor, page):
    text = MATRIX.to_csv().encode()
    events = [
        {"event": "start", "names": ["m.csv"], "size": len(text)},
        {"event": "piece", "place": 0},
        {"event": "end"},
    ]
    for number, event in enumerate(events):
        for _ in range(2):
            page.picker.upload._receive(None, event | {"id": number}, [memoryview(text)])
    assert visitor.settle(page).selection.value.cohort.catalogue.sum().equals(MATRIX.sum())

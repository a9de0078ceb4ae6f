"""The three dashboards as a visitor uses them, on one `sigkit dashboard`."""

import io
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect

import sigkit

ODD = ["<script>alert(1)</script>", "=1+1", "../x"]


@pytest.fixture(scope="module")
def server(tmp_path_factory, browser):
    """Serves a run of 10,000 samples, for a user with no environment on PATH and a `python3` kernel of their own."""
    home = tmp_path_factory.mktemp("home")
    (home / "kernels/python3").mkdir(parents=True)
    (home / "kernels/python3/kernel.json").write_text(json.dumps({"argv": ["false"], "language": "python"}))
    (home / "secret.png").write_text("private")
    simulation = sigkit.simulate("lung", 10_000, 500)
    sigkit.refit(simulation.catalogue, simulation.signatures, method="cone").save(home / "results/large")
    command = [Path(sys.executable).with_name("sigkit"), "dashboard", "results", "--no-browser", "--port", "0"]
    environment = os.environ | {"PATH": "/usr/bin:/bin", "JUPYTER_PATH": str(home), "JUPYTER_DATA_DIR": str(home)}
    with subprocess.Popen(command, cwd=home, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            yield SimpleNamespace(url=url, address=url.split("/?")[0], process=process, home=home)
        finally:
            process.terminate()


def visit(page, server, name):
    page.goto(f"{server.address}/voila/render/{name}.ipynb?{server.url.split('?')[1]}")


def chart(page, name):
    return page.locator(f"[data-name={name}]")


def choose(page, control, label):
    page.get_by_role("combobox", name=control, exact=True).select_option(label=label)


def upload(page, button, name, text):
    file = {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
    page.get_by_label(button).set_input_files(file)


def download(page, button):
    with page.expect_download() as started:
        button.click()
    return started.value.path().read_bytes()


def assert_nothing_is_clipped(page):
    wider = """() => [...document.querySelectorAll('#rendered_cells, .sk-side, .sk-card')]
        .filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => box.innerText.slice(0, 30))"""
    assert page.evaluate(wider) == []


def test_cohort(server, new_page):
    page = new_page()
    page.goto(server.url)
    expect(chart(page, "exposures")).to_contain_text("10,000 samples; a bar is the mean of about 40")
    page.get_by_role("combobox", name="Sample", exact=True).fill("S09999")
    expect(chart(page, "sample")).to_contain_text("S09999:")

    counts = sigkit.example().iloc[:, :6].set_axis([*ODD, "a", "b", "c"], axis=1)
    upload(page, "Upload a matrix", "counts.csv", counts.to_csv())
    expect(chart(page, "exposures")).to_contain_text("=1+1")
    upload(page, "Upload a matrix", "notes.txt", "not a matrix\n")
    expect(page.get_by_role("alert")).to_contain_text("notes.txt")
    expect(page.locator("h1")).to_have_text("Upload: counts.csv")
    page.get_by_role("button", name="Dismiss").click()

    sheet = pd.DataFrame({"id": counts.columns, "subtype": ["<b>x</b>"] * 2 + ["y"] * 4})
    upload(page, "Upload a sample sheet", "sheet.csv", sheet.to_csv(index=False))
    expect(chart(page, "exposures")).to_contain_text("<b>x</b> (2)")
    choose(page, "Order", "As in the file")
    choose(page, "Show", "Mutations")
    expect(chart(page, "exposures")).not_to_contain_text("Share of mutations")
    expect(chart(page, "sample")).not_to_contain_text(ODD[1])
    chart(page, "exposures").locator(".mark-rect path").nth(1).dispatch_event("click")
    expect(chart(page, "sample")).to_contain_text(f"{ODD[1]}: {counts[ODD[1]].sum():,} mutations")
    expect(chart(page, "intervals")).to_contain_text("detection limits")
    chart(page, "exposures").get_by_text("SBS13", exact=True).click()
    expect(page.get_by_role("heading", name="SBS13: APOBEC")).to_be_visible()
    expect(page.locator(".sk-table").last).to_contain_text(ODD[0])
    assert_nothing_is_clipped(page)

    table = download(page, page.get_by_role("button", name="Exposures"))
    exposures = pd.read_csv(io.BytesIO(table), sep="\t", index_col=0)
    assert "'=1+1" in exposures
    assert exposures.sum().tolist() == pytest.approx(counts.sum().tolist())
    assert b"&lt;b&gt;x" in download(page, chart(page, "exposures").get_by_role("button", name="SVG"))
    assert download(page, chart(page, "burden").get_by_role("button", name="PNG")).startswith(b"\x89PNG")
    report = download(page, page.get_by_role("button", name="Report")).decode()
    assert "Upload: counts.csv" in report and ODD[0] not in report

    other = new_page()
    other.goto(server.url)
    expect(other.locator("h1")).to_have_text("Run: large")
    expect(other.get_by_role("combobox", name="Data")).not_to_contain_text("counts.csv")
    other.close()

    upload(page, "Upload a matrix", "laml.maf", "")
    expect(page.get_by_role("alert")).to_contain_text("laml.maf")
    page.get_by_label("Upload a matrix").set_input_files(sigkit.example_variants())
    expect(chart(page, "ledger")).to_contain_text("counted")

    # A genome too large for one message, with the variant at its far end.
    (server.home / "g.fa").write_text(">1\n" + ("A" * 60 + "\n") * 200_000 + "GCG\n")
    records = ["1\t12000002\t.\tC\tT\t.\tPASS\t.", "1\t5\t.\tA\tT\t.\tweak\t."]
    header = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
    (server.home / "t.vcf").write_text(header + "\n".join(records) + "\n")
    page.get_by_label("Upload a matrix").set_input_files([server.home / "t.vcf", server.home / "g.fa"])
    expect(chart(page, "ledger")).to_contain_text("failed filter")
    assert b"G[C>T]G\t1\n" in download(page, page.get_by_role("button", name="Catalogue"))


def test_cutoff_then_profiles(server, page):
    visit(page, server, "cutoff")
    choose(page, "Data", "Simulated: lung")
    expect(page.locator("h1")).to_have_text("Simulated: lung")
    choose(page, "Extraction method", "nmf")
    choose(page, "Number of signatures", "4")
    expect(page.get_by_text("nmf against COSMIC v2")).to_be_visible()
    expect(chart(page, "matches").get_by_text("Runner-up")).to_have_count(4)
    expect(chart(page, "matches")).to_contain_text("matches Signature_4")
    expect(chart(page, "scores")).to_contain_text("lung, G = 30")
    outlines = chart(page, "similarity").locator("path[stroke='#d9480f']")
    expect(outlines).not_to_have_count(0)

    page.locator(".noUi-handle").press("End")
    expect(chart(page, "matches").get_by_text("is new")).to_have_count(4)
    expect(outlines).to_have_count(0)
    expect(page.locator(".sk-tiles")).to_contain_text(re.compile(r"0 matched\s*4 new\s*0% sensitivity"))
    choose(page, "COSMIC version", "3.4")
    expect(chart(page, "ranges")).to_contain_text("SBS4 up to")
    expect(chart(page, "matches").get_by_text("is new")).to_have_count(4)
    assert_nothing_is_clipped(page)

    kernel = page.evaluate("JSON.parse(document.getElementById('jupyter-config-data').textContent).kernelId")
    assert page.request.get(f"{server.address}/api/kernels/{kernel}").ok
    replies = page.evaluate(RUN_CODE, [kernel, f"open({str(server.home / 'ran')!r}, 'w')"])
    assert replies == ["kernel_info_reply"] and not (server.home / "ran").exists()

    page.get_by_role("link", name="Profiles").click()
    check_profiles(page)
    assert page.request.get(f"{server.address}/api/kernels/{kernel}").status == 404


# Asks the page's own kernel to run code, then for its details, and gives the replies up to that second one.
RUN_CODE = """([kernel, code]) => new Promise((done) => {
  const socket = new WebSocket(`ws://${location.host}/api/kernels/${kernel}/channels?session_id=test`), replies = [];
  const send = (msg_type, content) => socket.send(JSON.stringify({
    channel: "shell", header: {msg_id: msg_type, msg_type, session: "test", version: "5.3"},
    parent_header: {}, metadata: {}, content}));
  socket.onopen = () => { send("execute_request", {code, silent: false}); send("kernel_info_request", {}); };
  socket.onmessage = ({data}) => {
    const message = typeof data === "string" && JSON.parse(data);
    if (message.channel === "shell") replies.push(message.header.msg_type);
    if (replies.includes("kernel_info_reply")) done(replies);
  };
})"""


def check_profiles(page):
    expect(chart(page, "true-exposures")).to_contain_text("Signature_4")
    choose(page, "Cancer profile", "melanoma")
    expect(chart(page, "true-exposures")).to_contain_text("Signature_7")
    page.get_by_role("spinbutton", name="Samples, G").fill("20")
    page.get_by_text("Edit its proportions").click()
    page.get_by_label("Signature 7", exact=True).fill("0")
    page.keyboard.press("Tab")
    expect(page.locator("h1")).to_have_text("Simulated melanoma, edited")
    expect(chart(page, "burden")).to_contain_text("20 samples")
    expect(chart(page, "true-exposures")).not_to_contain_text("Signature_7")
    expect(chart(page, "recovered").get_by_text("True Signature")).to_have_count(4)
    expect(chart(page, "truth-against-estimate")).to_contain_text("Signature_5")
    choose(page, "Score", "Specificity")
    expect(chart(page, "shipped-study")).to_contain_text("Specificity")

    study = page.locator(".sk-card", has_text="Run a small study")
    study.get_by_label("Replicates").fill("200")
    study.get_by_role("button", name="Run study").click()
    expect(study.get_by_role("status")).to_contain_text("of 400")
    study.get_by_role("button", name="Cancel").click()
    expect(study.get_by_role("status")).to_be_hidden()
    study.get_by_label("Replicates").fill("2")
    study.get_by_role("button", name="Run study").click()
    expect(study).to_contain_text("4 extractions finished")
    expect(chart(page, "new-study")).to_contain_text("melanoma, edited, G = 20")
    assert_nothing_is_clipped(page)


def test_only_the_token_opens_pages_and_no_file_is_served(server, page):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=\w{48}", server.url)
    for path in ("", "voila/render/cohort.ipynb", "voila/render/cohort.ipynb?token=wrong"):
        assert "/login" in page.request.get(f"{server.address}/{path}").url
    secret, token = str(server.home / "secret.png"), server.url.split("?")[1]
    for path in (f"voila/files/{secret}", f"voila/files/{'..%2F' * 20}{secret}", "voila/files/cohort.ipynb"):
        assert page.request.get(f"{server.address}/{path}?{token}").status in (403, 404)


def test_stopping_the_command_stops_its_kernels(server):
    command = psutil.Process(server.process.pid)
    kernels = command.children(recursive=True)
    listening = [c.laddr.ip for c in command.net_connections() if c.status == psutil.CONN_LISTEN]
    assert kernels and listening == ["127.0.0.1"]
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(60) == 0
    assert not psutil.wait_procs(kernels, timeout=10)[1]

"""The three dashboards as a visitor uses them, on one `sigkit dashboard`."""

import io
import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest
from marionette_driver import By, Wait
from playwright.sync_api import expect

import sigkit
from sigkit.launch import resources
from sigkit.launch.widgets import studies

ODD = ["<script>alert(1)</script>", "=1+1", "../x"]
VCF_HEADER = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"


@pytest.fixture(scope="module")
def server(tmp_path_factory, browser):
    """Serves a run of 3,000 samples, for a user with no environment on PATH and a `python3` kernel of their own."""
    home = tmp_path_factory.mktemp("home")
    (home / "kernels/python3").mkdir(parents=True)
    (home / "kernels/python3/kernel.json").write_text(json.dumps({"argv": ["false"], "language": "python"}))
    (home / "secret.png").write_text("private")
    simulation = sigkit.simulate("lung", 3000, 500)
    sigkit.refit(simulation.catalogue, simulation.signatures, method="cone").save(home / "results/large")
    command = [Path(sys.executable).with_name("sigkit"), "dashboard", "results", "--no-browser", "--port", "0"]
    command += ["--notebooks", "mine"]
    (home / "mine").mkdir()
    profiles = (resources.folder("dashboards") / "profiles.ipynb").read_text()
    (home / "mine/profiles.ipynb").write_text(re.sub(r'.*\\"plan\\".*\n', "", profiles))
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
    return page.locator(f".sk-chart[data-name={name}]")


def card(page, title):
    return page.locator(".sk-card", has=page.get_by_role("heading", name=title, exact=True, level=2))


def control(page, name):
    return page.get_by_role("combobox", name=name, exact=True)


def cancel(page, work):
    page.locator(".sk-job", has_text=work).get_by_role("button", name="Cancel").click()


def choose(page, name, label):
    control(page, name).select_option(label=label)


def upload(page, button, name, text):
    file = {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
    page.get_by_label(button).set_input_files(file)


def download(page, button):
    with page.expect_download() as started:
        button.click()
    return SimpleNamespace(name=started.value.suggested_filename, content=started.value.path().read_bytes())


def assert_nothing_is_clipped(page):
    wider = """() => [...document.querySelectorAll('#rendered_cells, .sk-side, .sk-card')]
        .filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => box.innerText.slice(0, 30))"""
    assert page.evaluate(wider) == []


def test_cohort(server, new_page):
    page = new_page()
    page.goto(server.url)
    expect(chart(page, "exposures")).to_contain_text("3,000 samples; a bar is the mean of about 12")
    page.get_by_role("combobox", name="Sample", exact=True).fill("s2999")
    expect(chart(page, "sample")).to_contain_text("S2999:")
    choose(page, "Method", "sigfit")  # slow, on this many samples
    expect(card(page, "Exposures")).to_contain_text("Old result, made with method: cone.")
    cancel(page, "Fitting with sigfit")
    expect(control(page, "Method")).to_have_value("cone")
    expect(page.locator(".sk-old")).to_have_count(0)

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
    expect(page.locator("[data-name=carriers]")).to_contain_text(ODD[0])
    expect(chart(page, "processes")).to_contain_text("APOBEC")
    assert_nothing_is_clipped(page)

    table = download(page, page.get_by_role("button", name="Exposures"))
    exposures = pd.read_csv(io.BytesIO(table.content), sep="\t", index_col=0)
    assert table.name.startswith("exposures_Upload-counts.csv_") and "'=1+1" in exposures
    assert exposures.sum().tolist() == pytest.approx(counts.sum().tolist())
    figure = download(page, chart(page, "exposures").get_by_role("button", name="SVG"))
    assert b"&lt;b&gt;x" in figure.content and b"data: Upload: counts.csv" in figure.content
    assert "_subtype_SBS96_refit_cohort_" in figure.name
    assert download(page, chart(page, "burden").get_by_role("button", name="PNG")).content.startswith(b"\x89PNG")
    report = download(page, page.get_by_role("button", name="Report")).content.decode()
    assert "Upload: counts.csv" in report and ODD[0] not in report

    other = new_page()
    other.goto(server.url)
    expect(other.locator("h1")).to_have_text("Run: large")
    expect(other.get_by_role("combobox", name="Data")).not_to_contain_text("counts.csv")
    other.close()

    choose(page, "Signatures", "Found in this cohort (de novo)")
    expect(page.get_by_text("Method negbin, with signatures found de novo")).to_be_visible()
    upload(page, "Upload a matrix", "counts.csv", counts.iloc[:, 3:].to_csv())
    expect(chart(page, "exposures")).not_to_contain_text("=1+1")
    expect(chart(page, "exposures")).to_contain_text("y (3)")

    upload(page, "Upload a matrix", "laml.maf", "")
    expect(page.get_by_role("alert")).to_contain_text("laml.maf")
    page.get_by_label("Upload a matrix").set_input_files(sigkit.example_variants())
    expect(chart(page, "ledger")).to_contain_text("counted")

    # A genome too large for one message, with the variant at its far end.
    (server.home / "g.fa").write_text(">1\n" + ("A" * 60 + "\n") * 200_000 + "GCG\n")
    records = ["1\t12000002\t.\tC\tT\t.\tPASS\t.", "1\t5\t.\tA\tT\t.\tweak\t."]
    (server.home / "t.vcf").write_text(VCF_HEADER + "\n".join(records) + "\n")
    page.get_by_label("Upload a matrix").set_input_files([server.home / "t.vcf", server.home / "g.fa"])
    expect(chart(page, "ledger")).to_contain_text("failed filter")
    assert b"G[C>T]G\t1\n" in download(page, page.get_by_role("button", name="Catalogue")).content

    page.get_by_role("link", name="Cut-off").click()
    expect(page.locator("h1")).to_have_text("Upload: t.vcf")


def test_cutoff_then_profiles(server, page):
    visit(page, server, "cutoff")
    choose(page, "Extraction method", "signer")  # slow, on this many samples
    choose(page, "Build", "GRCh38")
    expect(card(page, "The cohort")).to_contain_text("build: GRCh38")
    cancel(page, "Extracting with signer")
    expect(card(page, "Spectra")).to_contain_text("Cancelled.")
    card(page, "Spectra").get_by_role("button", name="Start again").click()
    expect(card(page, "Spectra")).to_contain_text("Working…")
    cancel(page, "Extracting with signer")
    choose(page, "Data", "Simulated: lung")
    expect(page.locator("h1")).to_have_text("Simulated: lung")
    choose(page, "Extraction method", "nmf")
    choose(page, "Number of signatures", "4")
    expect(card(page, "Spectra")).to_contain_text("method: nmf · rank: 4 · COSMIC: 2 · h: 0.80")
    expect(chart(page, "matches").get_by_text("Runner-up")).to_have_count(4)
    expect(chart(page, "matches")).to_contain_text("matches Signature_4")
    expect(chart(page, "scores")).to_contain_text("lung, G = 30")
    outlines = chart(page, "similarity").locator("path[stroke='#d9480f']")
    expect(outlines).not_to_have_count(0)

    page.get_by_role("slider", name="Cut-off h").press("End")
    highest = studies.shipped_at_every_cutoff()["cutoff"].max()
    expect(chart(page, "scores")).to_contain_text(f"Sensitivity at h = {highest:.2f}")
    expect(chart(page, "matches").get_by_text("is new")).to_have_count(4)
    expect(outlines).to_have_count(0)
    expect(page.locator(".sk-tiles")).to_contain_text(
        re.compile(r"0 matched\s*0 explained by a mix\s*4 new\s*0% sensitivity")
    )
    assert download(page, chart(page, "ranges").get_by_role("button", name="SVG")).name.endswith("_h-1.00.svg")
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
    expect(card(page, "Plan a cohort")).to_have_count(0)  # this analyst's notebook drops it
    choose(page, "Cancer profile", "melanoma")
    expect(chart(page, "true-exposures")).to_contain_text("Signature_7")
    burden = page.get_by_role("spinbutton", name="Mutations a sample, r")
    burden.clear()
    burden.press_sequentially("1e5")
    page.get_by_role("spinbutton", name="Samples, G").fill("20")
    expect(card(page, "The simulated cohort")).to_contain_text("r: 100000")
    page.get_by_text("Edit its proportions").click()
    page.get_by_label("Signature 7", exact=True).fill("0")
    page.keyboard.press("Tab")
    expect(page.locator("h1")).to_have_text("Simulated melanoma, edited")
    expect(chart(page, "burden")).to_contain_text("20 samples")
    expect(chart(page, "true-exposures")).not_to_contain_text("Signature_7")
    expect(chart(page, "recovered").get_by_text(": true Signature")).to_have_count(4)
    expect(chart(page, "truth-against-estimate")).to_contain_text("Signature_5")
    choose(page, "Score", "Specificity")
    expect(chart(page, "shipped-study")).to_contain_text("Specificity")

    page.get_by_role("spinbutton", name="Samples, G").fill("2.5")
    page.keyboard.press("Tab")
    expect(page.get_by_role("alert")).to_contain_text("whole number")
    expect(page.get_by_role("spinbutton", name="Samples, G")).to_have_value("20")

    study = card(page, "Run a small study")
    study.get_by_label("Replicates").fill("2")
    study.get_by_role("button", name="Run study").click()
    expect(study).to_contain_text("4 finished extractions")
    expect(chart(page, "new-study")).to_contain_text("melanoma, edited, G = 20")
    choose(page, "Noise model", "Poisson")
    study.get_by_label("Replicates").fill("200")
    study.get_by_role("button", name="Run study").click()
    expect(study.get_by_role("status")).to_contain_text("of 400")
    study.get_by_role("button", name="Cancel").click()
    expect(study).to_contain_text("Cancelled. Old result, made with noise: zip")
    scores = download(page, study.get_by_role("button", name="Scores at every h")).content
    assert set(pd.read_csv(io.BytesIO(scores), sep="\t")["noise"]) == {"zip"}
    assert_nothing_is_clipped(page)


class Proxy:
    """Forwards a port of this machine to the server. Cutting it drops every connection, until it is mended."""

    def __init__(self, server):
        self.port = int(server.address.rsplit(":", 1)[1])
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self.url = server.url.replace(server.address, self.address)
        self.sockets, self.is_cut, self.bytes_until_cut = [], False, float("inf")
        self.is_silent = False  # loses data, but leaves connections open
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while True:
                browser = self.listener.accept()[0]
                if self.is_cut:
                    browser.close()
                    continue
                server = socket.create_connection(("127.0.0.1", self.port))
                self.sockets += [browser, server]
                for ends in ((browser, server), (server, browser)):
                    threading.Thread(target=self.forward, args=ends, daemon=True).start()

    def forward(self, source, target):
        with suppress(OSError):
            while data := source.recv(2**16):
                self.bytes_until_cut -= len(data)
                if self.bytes_until_cut < 0:
                    self.cut()
                if not self.is_silent:
                    target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def cut(self):
        self.is_cut, self.bytes_until_cut = True, float("inf")
        for each in self.sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def proxy(server):
    proxy = Proxy(server)
    yield proxy
    proxy.cut()
    for each in (proxy.listener, *proxy.sockets):
        each.close()


def test_an_upload_goes_on_after_a_dropped_connection(server, proxy, page):
    visit(page, proxy, "cutoff")
    choose(page, "Extraction method", "pca")
    expect(card(page, "Spectra")).to_contain_text("method: pca")
    page.wait_for_timeout(2500)  # a change made just before a drop would call for a reload

    (server.home / "far.fa").write_text(">1\n" + ("A" * 60 + "\n") * 150_000 + "GCG\n")
    (server.home / "far.vcf").write_text(VCF_HEADER + "1\t9000002\t.\tC\tT\t.\tPASS\t.\n")
    proxy.bytes_until_cut = 5e6
    page.get_by_label("Upload a matrix").set_input_files([server.home / "far.vcf", server.home / "far.fa"])
    notice = page.locator(".sk-connection")
    expect(notice).to_contain_text("The connection to the server is lost")
    expect(page.locator(".sk-upload")).to_contain_text("Uploading")
    proxy.is_cut = False
    expect(page.locator("h1")).to_have_text("Upload: far.vcf")
    expect(notice).to_have_count(0)
    expect(page.locator(".sk-upload")).to_have_text("Upload a matrix or variant files")

    proxy.is_silent = True
    page.get_by_role("slider", name="Cut-off h").press("End")
    expect(notice).to_contain_text("The server is not answering")
    proxy.cut()
    expect(notice).to_contain_text("your last change may be lost")
    proxy.is_cut = proxy.is_silent = False
    notice.get_by_role("button", name="Reload").click()
    expect(notice).to_have_count(0)
    expect(page.locator("h1")).to_have_text("Upload: far.vcf")


def test_firefox_downloads_a_report_and_draws_it(server, firefox, tmp_path):
    sigkit.write_matrix(sigkit.example().iloc[:, :3], tmp_path / "three.tsv")
    firefox.navigate(server.url)
    firefox.find_element(By.CSS_SELECTOR, ".sk-chart[data-name=burden] svg")
    firefox.find_element(By.CSS_SELECTOR, ".sk-upload input").send_keys(str(tmp_path / "three.tsv"))
    firefox.find_element(By.XPATH, "//button[.='Report'][../p[contains(., 'three.tsv')]]").click()
    saved = Wait(firefox, timeout=300).until(
        lambda _: [file for file in tmp_path.glob("report_*.html") if b"</html>" in file.read_bytes()]
    )
    firefox.navigate(saved[0].as_uri())
    firefox.find_element(By.CSS_SELECTOR, "body[data-drawn]")
    drawn = firefox.find_elements(By.CSS_SELECTOR, ".chart svg.marks")
    assert len(drawn) == len(firefox.find_elements(By.CSS_SELECTOR, ".chart"))
    assert drawn[0].rect["height"] > 100 and "APOBEC" in drawn[0].text


def test_only_the_token_opens_pages_and_no_file_is_served(server, page):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=\w{48}", server.url)
    for path in ("", "voila/render/cohort.ipynb", "voila/render/cohort.ipynb?token=wrong"):
        answer = page.request.get(f"{server.address}/{path}")
        assert answer.status == 403 and "Ask for a new link" in answer.text() and "password" not in answer.text()
    secret, token = str(server.home / "secret.png"), server.url.split("?")[1]
    for path in (f"voila/files/{secret}", f"voila/files/{'..%2F' * 20}{secret}", "voila/files/cohort.ipynb"):
        assert page.request.get(f"{server.address}/{path}?{token}").status in (403, 404)


def test_stopping_the_command_stops_its_kernels_and_tells_visitors(server, page):
    page.goto(server.url)
    expect(chart(page, "exposures")).to_be_visible()
    command = psutil.Process(server.process.pid)
    kernels = command.children(recursive=True)
    listening = [c.laddr.ip for c in command.net_connections() if c.status == psutil.CONN_LISTEN]
    assert kernels and listening == ["127.0.0.1"]
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(60) == 0
    assert not psutil.wait_procs(kernels, timeout=10)[1]
    expect(page.locator(".sk-connection")).to_contain_text("The connection to the server is lost")
    assert page.locator(".sk-page").evaluate("(page) => page.inert")

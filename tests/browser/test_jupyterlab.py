"""Charts and dashboards draw in JupyterLab with no network."""

import os
import re
import subprocess
import sys
from pathlib import Path

import nbformat
from playwright.sync_api import expect

from sigkit.launch import resources

CHART = 'import sigkit\nsigkit.plots.offline()\nsigkit.plots.spectrum(sigkit.cosmic()["SBS4"])'
# Red pixels in the canvas that JupyterLab draws on: the C>T header and bars.
HAS_RED = """() => {
  const canvas = document.querySelector(".vega-embed canvas");
  const pixels = canvas?.width ? canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data : [];
  return pixels.filter((value, at) => at % 4 == 0 && value == 0xe3 && pixels[at + 1] == 0x29).length > 1000;
}"""


def test_a_chart_and_a_dashboard_draw_in_jupyterlab(page, tmp_path):
    notebook = nbformat.read(resources.folder("dashboards") / "cutoff.ipynb", as_version=4)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(CHART))
    nbformat.write(notebook, tmp_path / "mine.ipynb")
    command = [Path(sys.executable).with_name("sigkit"), "lab", tmp_path, "--no-browser", "--port", "0"]
    private = {f"JUPYTER_{name}_DIR": str(tmp_path / ".jupyter") for name in ("CONFIG", "DATA", "RUNTIME")}
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=os.environ | private, **output) as lab:
        try:
            links = (re.search(r"(http://127\.0\.0\.1:[1-9]\d*)/\S*(token=\w+)", line) for line in lab.stdout)
            address, token = next(filter(None, links)).groups()
            page.goto(f"{address}/doc/tree/mine.ipynb?{token}")
            expect(page.get_by_text("| Idle")).to_be_attached()
            page.locator(".jp-CodeCell .cm-content").first.click()
            page.keyboard.press("Shift+Enter")
            page.wait_for_function(HAS_RED, polling=500)
            page.keyboard.press("Control+Enter")
            expect(page.locator("[data-name=matches]")).to_contain_text("denovo-A")
            page.locator(".noUi-handle").press("End")
            expect(page.locator("[data-name=matches]")).to_contain_text("denovo-A is new")
            expect(page.locator(".sk-tiles")).to_contain_text("0 matched")
            page.close()
        finally:
            lab.terminate()
            lab.communicate()

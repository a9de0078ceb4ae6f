"""Every example in the docs runs, page by page, and the pages agree with the package."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import sigkit
from sigkit.limits import LIMITS

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Commands that serve until stopped, install, or need outside data are fenced as "console" and tested elsewhere.
EXAMPLE = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture
def analyst(tmp_path):
    """A folder with the files that the examples name."""
    rng = np.random.default_rng(0)
    bases = "".join(rng.choice(list("ACGT"), 60_000))
    (tmp_path / "genome.fa").write_text(">chr1\n" + "".join(f"{bases[at : at + 60]}\n" for at in range(0, 60_000, 60)))
    spans = [(1000, 20_000, "+"), (30_000, 50_000, "-")]
    genes = [
        f'chr1\ttest\ttranscript\t{start}\t{end}\t.\t{strand}\t.\tgene_id "g{start}";\n' for start, end, strand in spans
    ]
    (tmp_path / "genes.gtf").write_text("".join(genes))
    (tmp_path / "regions.bed").write_text("chr1\t100\t25000\n")
    (tmp_path / "calls").mkdir()
    for sample in range(4):
        lines = ["##fileformat=VCFv4.2", "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO"]
        for at in np.sort(rng.choice(np.arange(20, 59_000, 10), 400, replace=False)):
            snv = bases[at], rng.choice([base for base in "ACGT" if base != bases[at]])
            ref, alt = snv if rng.random() < 0.8 else (bases[at : at + 2], bases[at])
            lines.append(f"chr1\t{at + 1}\t.\t{ref}\t{alt}\t.\tPASS\t.")
        (tmp_path / "calls" / f"S{sample + 1}.vcf").write_text("\n".join(lines) + "\n")
    sigkit.write_matrix(sigkit.example(), tmp_path / "counts.tsv")
    arms = [f"{name}\t{'ABC'[number % 3]}\n" for number, name in enumerate(sigkit.example())]
    (tmp_path / "samples.tsv").write_text("sample\tarm\n" + "".join(arms))
    return tmp_path


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_examples_run(page, analyst, monkeypatch):
    monkeypatch.chdir(analyst)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {"__name__": "example"}
    for language, code in EXAMPLE.findall(page.read_text()):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            done = subprocess.run(["bash", "-ec", code], capture_output=True, text=True)
            assert done.returncode == 0, f"{code}\n{done.stderr}"


def test_links_lead_to_files():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_api_page_has_every_public_name():
    text = (ROOT / "docs/api.md").read_text()
    assert [name for name in sigkit.__all__ if f"`{name}`" not in text] == []


def test_the_stated_limits_are_the_real_ones():
    text = (ROOT / "docs/batch.md").read_text()
    assert [what for what, limit in LIMITS.items() if f"| {limit:,} |" not in text] == []

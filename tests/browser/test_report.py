import subprocess
import sys

import sigkit

HOSTILE = ["</script><script>alert(1)</script>", "=1+1", "../x", "<img src=x onerror=alert(1)>"]
PAINTED = """canvas => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data
    .some((value, at, all) => at % 4 == 0 && all[at + 3] && Math.abs(value - all[at + 2]) > 60)"""


def test_a_report_draws_every_chart_offline_and_names_stay_text(page, tmp_path):
    catalogue = sigkit.example().iloc[:, :8].assign(empty=0)
    sigkit.write_matrix(catalogue.set_axis([*HOSTILE, *catalogue.columns[4:]], axis=1), tmp_path / "counts.tsv")
    words = ["run", tmp_path / "counts.tsv", "--pages", HOSTILE[0], "--out", tmp_path / "out"]
    subprocess.run([sys.executable, "-m", "sigkit.launch", *words], check=True)

    page.goto((tmp_path / "out/report.html").as_uri())
    page.wait_for_selector("body[data-drawn]")
    canvases = page.locator(".chart canvas").all()
    assert len(canvases) == page.locator(".chart").count() >= 10
    assert all(canvas.evaluate(PAINTED) for canvas in canvases)
    text = page.inner_text("main")
    assert all(name in text for name in HOSTILE)
    assert "build and territory assumed" in text
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

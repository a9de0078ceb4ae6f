"""Draw the figures of docs/study.md from the shipped study."""

from pathlib import Path

import sigkit
from sigkit import plots

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"


def main() -> None:
    study = sigkit.shipped_study()
    charts = {
        "mutations": plots.score_chart(study.summary, "sensitivity", "mutations", width=900),
        "cutoff": plots.score_chart(study.summary, "sensitivity", "cutoff", width=900),
        "methods": plots.standings_chart(study.pooled(["method", "profile"]), width=900),
        "rank": plots.standings_chart(study.pooled(["method", "profile"], "rank"), "f1", width=900),
        "bias": plots.bias_chart(study.bias.query("samples == 1"), width=900),
        "split": plots.reconstruction_chart(study.runs["reconstruction"], width=900),
    }
    for name, chart in charts.items():
        plots.save(chart, IMAGES / f"study-{name}.png", dpi=72)


if __name__ == "__main__":
    main()

"""Run the study that sigkit ships: every method on the same catalogues, in every part.

Finished cells are kept in the store, so the same command resumes an interrupted run. The shipped files are replaced
only when every cell has worked.
"""

import argparse
import sys
from pathlib import Path

import pandas as pd

import sigkit
from sigkit import storage
from sigkit.evaluation.study.cohorts import named_cohorts
from sigkit.evaluation.study.result import SHIPPED

PROJECTS = {"breast": "BRCA", "lymphoma": "DLBC", "lung": "LUAD", "melanoma": "SKCM"}
DESIGN = {  # where it departs from the paper preset
    "recovery": {"grid": "cross", "replicates": 10},
    "rank": {"replicates": 10},
    "refit": {},
    "reconstruction": {},
    "timing": {"timing_samples": [10, 50, 200], "replicates": 10},
}


def real_cohorts(folder: Path) -> dict[str, pd.DataFrame]:
    entries = [f"{name}={project}" for name, project in PROJECTS.items()]
    return named_cohorts(entries, folder / "tcga_wes.SBS96.tsv.gz", folder / "tcga_wes.samples.tsv", "tcga_project")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared"), help="the folder of public data")
    parser.add_argument("--store", type=Path, required=True, help="a folder for finished cells")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--cost", action="store_true", help="print the CPU minutes that are left, and run nothing")
    options = parser.parse_args()
    common = {"preset": "paper", "cohorts": real_cohorts(options.data / "data/catalogues"), "store": options.store}

    if options.cost:
        costs = pd.concat(sigkit.study_cost(parts=part, **common, **axes).table for part, axes in DESIGN.items())
        minutes = costs.pivot_table("seconds", "method", "part", "sum", margins=True) / 60
        print(minutes.round(1).to_string())
        return

    parts = {part: sigkit.evaluate(parts=part, workers=options.workers, **common, **DESIGN[part]) for part in DESIGN}
    runs = {part: each.runs[part] for part, each in parts.items()}
    cosines = {part: each.cosines[part] for part, each in parts.items() if part in each.cosines}
    study = sigkit.Study(runs, {"preset": "paper", "seed": 0, "design": DESIGN}, cosines)
    print(study.coverage.to_string())
    if len(study.failures):
        sys.exit(f"{study.failures.to_string()}\nThe shipped study is unchanged.")
    study.write_runs(SHIPPED / "runs")
    storage.write_manifest(SHIPPED, result="study", parameters=study.parameters)


if __name__ == "__main__":
    main()

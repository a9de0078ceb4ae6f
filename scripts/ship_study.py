"""Run part of the paper preset on the TCGA cohorts, and put its rows into the study that sigkit ships.

Rows of other methods and parts are kept, so one method can be rerun alone. The manifest lists the options of each run.
"""

import argparse
from pathlib import Path

import sigkit
from sigkit import storage
from sigkit.evaluation.study.cohorts import named_cohorts
from sigkit.evaluation.study.result import SHIPPED, combined

PROJECTS = {"breast": "BRCA", "lymphoma": "DLBC", "lung": "LUAD", "melanoma": "SKCM"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared"), help="the folder of public data")
    parser.add_argument("--store", type=Path, help="a folder for finished cells, so that a rerun resumes")
    parser.add_argument("--afresh", action="store_true", help="drop every row that is shipped now")
    for name in ("parts", "methods", "refit-methods", "cohorts"):
        parser.add_argument(f"--{name}", nargs="*")
    parser.add_argument("--timing-samples", nargs="+", type=int)
    parser.add_argument("--replicates", type=int)
    parser.add_argument("--cpu-minutes", type=float)
    parser.add_argument("--grid", default="cross")
    options = {name: value for name, value in vars(parser.parse_args()).items() if value is not None}
    folder, store, afresh = options.pop("data") / "data/catalogues", options.pop("store", None), options.pop("afresh")

    entries = [f"{name}={PROJECTS[name]}" for name in options.get("cohorts", PROJECTS)]
    cohorts = named_cohorts(entries, folder / "tcga_wes.SBS96.tsv.gz", folder / "tcga_wes.samples.tsv", "tcga_project")
    study = sigkit.evaluate(preset="paper", store=store, **options | {"cohorts": cohorts})
    print(study.coverage.to_string(), study.failures.to_string(), sep="\n")

    earlier = [] if afresh else [sigkit.shipped_study()]
    runs = [run for each in earlier for run in each.parameters["runs"] if run != options] + [options]
    whole = combined([*earlier, study], {"preset": "paper", "seed": 0, "runs": runs})
    whole.write_runs(SHIPPED / "runs")
    storage.write_manifest(SHIPPED, result="study", parameters=whole.parameters)


if __name__ == "__main__":
    main()

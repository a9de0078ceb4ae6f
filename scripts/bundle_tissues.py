"""Rebuild the tissue lists from the published PCAWG attributions (Alexandrov et al. 2020).

python scripts/bundle_tissues.py ../shared/data/published
"""

import sys
from pathlib import Path

import pandas as pd

from sigkit.reference.annotation import TISSUE_FILE, aetiology
from sigkit.reference.signatures import COSMIC_KINDS

# PCAWG types are named organ-histology. These organs are abbreviated there.
ORGANS = {
    "CNS": "brain",
    "ColoRect": "colorectal",
    "Eso": "oesophagus",
    "Head": "head_and_neck",
    "Lymph": "lymphoid",
    "Panc": "pancreas",
    "Prost": "prostate",
    "SoftTissue": "soft_tissue",
    "Thy": "thyroid",
}
SUBDIVISIONS = {"SBS22": ["SBS22a", "SBS22b"], "SBS40": ["SBS40a"]}
LATER_FINDINGS = {
    "colorectal": ["SBS88", "ID18"],
    "kidney": ["SBS40b", "SBS40c", "DBS20", "ID23"],
    "lymphoid": ["SBS84", "SBS85"],
    "bladder": ["SBS92"],
    "lung": ["SBS92"],
    "oesophagus": ["SBS93"],
    "stomach": ["SBS93"],
}


def main(folder: Path) -> None:
    known = aetiology()
    tables = [pd.read_csv(folder / f"pcawg_wgs_exposures.{kind}.tsv", sep="\t", index_col=0) for kind in COSMIC_KINDS]
    exposures = pd.concat(tables).drop(columns="accuracy")
    organs = exposures.pop("cancer_type").str.split("-").str[0].replace(ORGANS).str.lower()
    lines = ["tissue\tsignatures"]
    for organ, seen in (exposures > 0).groupby(organs.to_numpy()).any().iterrows():
        names = {*seen.index[seen], *LATER_FINDINGS.get(organ, [])}
        names |= {part for name in names for part in SUBDIVISIONS.get(name, [])}
        lines.append(f"{organ}\t{' '.join(known.index[known.index.isin(names) & ~known['artefact']])}")
    TISSUE_FILE.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

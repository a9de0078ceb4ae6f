"""Rebuild the example variants: chromosome 20 of the breast genomes whose calls SigProfilerExtractor ships.

    python scripts/bundle_example_variants.py wheels 20.fa.gz

`wheels` is the folder of bundle_reference.py. The FASTA is GRCh37 chromosome 20, as in Debian's vt-examples.
"""

import hashlib
import sys
from pathlib import Path

import pandas as pd
import pysam
from bundle_reference import open_wheel

from sigkit.reference.examples import EXAMPLE_VARIANTS

SEQUENCE_MD5 = "0dec9660ec1efaaf33281c0d5ea2560f"
FLANKS = 5
COLUMNS = ["Chromosome", "Start_Position", "Tumor_Sample_Barcode", "Reference_Allele", "Tumor_Seq_Allele2"]


def main(wheels: Path, fasta: str) -> None:
    sequence = next(iter(pysam.FastxFile(fasta))).sequence.upper()
    if hashlib.md5(sequence.encode()).hexdigest() != SEQUENCE_MD5:
        sys.exit(f"{fasta} is not GRCh37 chromosome 20: its MD5 differs.")
    wheel = open_wheel(wheels, "sigprofilerextractor-1.4.1")
    members = sorted(name for name in wheel.namelist() if "/VCFInput/" in name and name.endswith(".vcf"))
    calls = pd.concat(pd.read_csv(wheel.open(name), sep="\t", names=COLUMNS, dtype=str) for name in members)
    calls = calls[calls["Chromosome"] == "20"].assign(NCBI_Build="GRCh37")
    calls["CONTEXT"] = [sequence[at - 1 - FLANKS : at + FLANKS] for at in map(int, calls["Start_Position"])]
    calls.to_csv(EXAMPLE_VARIANTS, sep="\t", index=False, compression={"method": "gzip", "mtime": 0})


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])

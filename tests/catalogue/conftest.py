from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sigkit


@dataclass
class Contig:
    """A genome of one contig, chr1, and a short way to read variants on it."""

    bases: str
    path: Path

    def read(self, rows, **options):
        """Rows are (pos, ref, alt), or (pos, ref, alt, sample)."""
        table = pd.DataFrame([(*row, "S")[:4] for row in rows], columns=["pos", "ref", "alt", "sample"])
        return sigkit.read_mutations(table.assign(chrom="1"), self.path, **options)

    def snvs(self, count, sample="S", seed=0):
        rng = np.random.default_rng(seed)
        places = [at for at in rng.choice(len(self.bases), count, replace=False).tolist() if self.bases[at] != "N"]
        return [(at + 1, self.bases[at], rng.choice(sorted(set("ACGT") - {self.bases[at]})), sample) for at in places]


@pytest.fixture(scope="session")
def contig_of(tmp_path_factory):
    def make(bases):
        path = tmp_path_factory.mktemp("genome") / "genome.fa"
        path.write_text(">chr1\n" + "".join(bases[at : at + 50] + "\n" for at in range(0, len(bases), 50)))
        path.with_suffix(".fa.fai").write_text(f"chr1\t{len(bases)}\t6\t50\t51\n")
        return Contig(bases, path)

    return make


@pytest.fixture(scope="session")
def contig(contig_of):
    bases = "".join(np.random.default_rng(0).choice(list("ACGT"), 3000))
    return contig_of(bases[:1000] + "NNN" + bases[1003:])


@pytest.fixture(scope="session")
def genes():
    return pd.DataFrame({"chrom": "1", "start": [101, 901], "end": [1500, 2400], "strand": ["+", "-"]})

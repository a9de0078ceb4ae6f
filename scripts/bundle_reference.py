"""Rebuild sigkit/reference/data from its makers' wheels.

    pip download --no-deps -d wheels SigProfilerAssignment==1.1.5 SigProfilerExtractor==1.4.1 \
        SigProfilerMatrixGenerator==1.4.0
    python scripts/bundle_reference.py wheels
"""

import hashlib
import re
import sys
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd

from sigkit import channels
from sigkit.reference.examples import EXAMPLE
from sigkit.reference.signatures import BUILDS, COSMIC_KINDS, DATA, VERSIONS

HASHES = {
    "sigprofilerassignment-1.1.5": "4773a69acabf49ee023c2468d3ff86473aa521c68a70843b6f28364182529d7c",
    "sigprofilerextractor-1.4.1": "cc0456d43f61f7ad102a3e8f54c9c965a8b04eafc6eb67991b8a3749aee52943",
    "sigprofilermatrixgenerator-1.4.0": "96104539d62cdd1af3f9ddb4826f3003c2210ac3718b9d97b6246ba8ae209166",
}


def open_wheel(folder: Path, name: str) -> ZipFile:
    path = folder / f"{name}-py3-none-any.whl"
    if hashlib.sha256(path.read_bytes()).hexdigest() != HASHES[name]:
        sys.exit(f"{path} is not the expected file: its SHA-256 differs.")
    return ZipFile(path)


def bundle_cosmic(wheel: ZipFile, kind: str) -> None:
    """Versions mostly repeat each other, so each distinct spectrum is stored once."""
    pattern = re.compile(rf".*/COSMIC_v([\d.]+)_{kind.rstrip('0123456789')}_([^_]+)(_exome)?\.txt")
    sets, names, spectra = [], [], []
    for member in sorted(wheel.namelist()):
        found = pattern.fullmatch(member)
        if found and found[1] in VERSIONS and found[2] in BUILDS:
            table = pd.read_csv(wheel.open(member), sep="\t", index_col=0).loc[channels.labels(kind)]
            sets += [f"{found[1]} {found[2]} {'exome' if found[3] else 'genome'}"] * table.shape[1]
            names += list(table.columns)
            spectra.append(table.to_numpy(np.float32).T)
    distinct, rows = np.unique(np.concatenate(spectra), axis=0, return_inverse=True)
    np.savez_compressed(DATA / f"cosmic_{kind}.npz", sets=sets, names=names, rows=rows, spectra=distinct)


def bundle_example(wheel: ZipFile) -> None:
    table = pd.read_csv(wheel.open("SigProfilerExtractor/data/TextInput/Samples_SBS.txt"), sep="\t", index_col=0)
    table.loc[channels.labels("SBS96")].to_csv(EXAMPLE, sep="\t", compression={"method": "gzip", "mtime": 0})


def main(folder: Path) -> None:
    for kind in COSMIC_KINDS:
        bundle_cosmic(open_wheel(folder, "sigprofilerassignment-1.1.5"), kind)
    bundle_example(open_wheel(folder, "sigprofilerextractor-1.4.1"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

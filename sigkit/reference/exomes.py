"""A coarse map of the exons of each build, enough to tell an exome's mutations from a genome's."""

import numpy as np

from sigkit.reference.signatures import DATA

EXOMES = DATA / "exome_tiles.npz"
TILE = 2048  # bases
CONTIGS = (*map(str, range(1, 23)), "X", "Y")
TILES_A_CONTIG = 2**17


def near_exons(build: str, contigs: list[str], codes: np.ndarray, positions: np.ndarray) -> np.ndarray | None:
    """Whether each position on `contigs[code]` shares a tile with a capture bait. None for a build with no map."""
    with np.load(EXOMES) as maps:
        if build not in maps:
            return None
        tiles = np.unpackbits(maps[build], axis=1).view(bool)
    rows = np.array([CONTIGS.index(name) if name in CONTIGS else -1 for name in contigs])[codes]
    return tiles[rows, np.minimum(positions // TILE, TILES_A_CONTIG - 1)] & (rows >= 0)

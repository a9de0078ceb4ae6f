"""Cosine similarity between the columns of arrays."""

import math

import numpy as np


def unit_columns(columns: np.ndarray) -> np.ndarray:
    """Scale each column to Euclidean length 1; a zero column stays zero."""
    norms = np.linalg.norm(columns, axis=-2, keepdims=True)
    return columns / np.where(norms > 0, norms, 1)


def cosine_matrix(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """A x B cosines between the columns of a K x A and a K x B array."""
    return np.clip(unit_columns(left).T @ unit_columns(right), -1, 1)


def paired_cosines(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The cosine of each column of `left` with the same column of `right`."""
    return np.clip((unit_columns(left) * unit_columns(right)).sum(axis=-2), -1, 1)


def closest_mix(columns: np.ndarray, target: np.ndarray) -> tuple[float, np.ndarray]:
    """The best cosine between `target` (K) and a non-negative mix of `columns` (K x A), and that mix's A weights."""
    from scipy.optimize import nnls  # slow to import; for one target it is as quick as a kernel, and needs no compiling

    weights = nnls(columns, target)[0]
    mix = columns @ weights  # a projection of the target, so the ratio of their lengths is their cosine
    return min(math.sqrt(mix @ mix / (target @ target or 1)), 1.0), weights


def flatness(signatures: np.ndarray) -> np.ndarray:
    """The cosine of each row, which sums to 1, to a level spectrum."""
    return 1 / np.sqrt((signatures**2).sum(axis=1) * signatures.shape[1])

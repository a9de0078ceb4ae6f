"""Stacks of symmetric matrices, stored as one row for each entry of the lower triangle.

The stack runs along the last axis, so that one matrix product builds it and each loop is vectorised.
"""

import functools

import numpy as np

from sigkit.solvers.jit import kernel

LANES = 32  # matrices inverted side by side


@functools.cache
def pairs(size: int) -> tuple[np.ndarray, np.ndarray]:
    """The matrix row and column of each stored entry."""
    return np.tril_indices(size)


def products(rows: np.ndarray) -> np.ndarray:
    """The outer product of each column of `rows` with itself."""
    first, second = pairs(len(rows))
    return rows[first] * rows[second]


@kernel
def entry(row: int, column: int) -> int:
    """Where a matrix entry is stored."""
    return row * (row + 1) // 2 + column if row >= column else column * (column + 1) // 2 + row


@kernel
def solve_in_place(stack: np.ndarray, right: np.ndarray, log_determinant: np.ndarray) -> None:
    """Sweep `LANES` positive definite matrices: `stack` becomes minus the inverses, `right` the solutions."""
    size = len(right)
    column, factor, inverse = np.empty((size, LANES)), np.empty(LANES), np.empty(LANES)
    solved = np.empty(LANES)
    for lane in range(LANES):
        log_determinant[lane] = 0.0
    for pivot in range(size):
        for row in range(size):
            at = entry(row, pivot)
            for lane in range(LANES):
                column[row, lane] = stack[at, lane]
                stack[at, lane] = 0.0
        for lane in range(LANES):
            value = max(column[pivot, lane], 1e-3)  # rounding can push the pivot of a duplicate below zero
            log_determinant[lane] += np.log(value)
            inverse[lane] = 1.0 / value
            column[pivot, lane] = -1.0
            solved[lane] = right[pivot, lane]
            right[pivot, lane] = 0.0
        at = 0
        for row in range(size):
            for lane in range(LANES):
                factor[lane] = column[row, lane] * inverse[lane]
                right[row, lane] -= factor[lane] * solved[lane]
            for other in range(row + 1):
                for lane in range(LANES):
                    stack[at, lane] -= factor[lane] * column[other, lane]
                at += 1

"""Stacks of symmetric matrices, stored as one row for each entry of the lower triangle.

The stack runs along the last axis, so that one matrix product builds it and each loop is vectorised.
"""

import functools

import numpy as np

from sigkit.solvers.jit import kernel
from sigkit.solvers.logarithm import vector_log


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
def copy_column(stack: np.ndarray, index: int, column: np.ndarray) -> None:
    """Fill `column` (size x matrices) with one column of every matrix."""
    for row in range(len(column)):
        at = entry(row, index)
        for lane in range(column.shape[1]):
            column[row, lane] = stack[at, lane]


@kernel
def add_outer(stack: np.ndarray, vector: np.ndarray, column: np.ndarray, scale: np.ndarray, step: np.ndarray) -> None:
    """Add `scale * outer(column, column)` to each matrix, and `step * column` to each `vector`."""
    size, lanes = column.shape
    at = 0
    for row in range(size):
        for lane in range(lanes):
            vector[row, lane] += step[lane] * column[row, lane]
        for other in range(row + 1):
            for lane in range(lanes):
                stack[at, lane] += scale[lane] * column[row, lane] * column[other, lane]
            at += 1


@kernel
def solve_in_place(stack: np.ndarray, right: np.ndarray) -> float:
    """Sweep positive definite matrices: `stack` becomes minus their inverses and `right` the solutions.

    Returns the sum of their log determinants.
    """
    size, lanes = right.shape
    column, scale, step = np.empty((size, lanes)), np.empty(lanes), np.empty(lanes)
    log_determinant = 0.0
    for pivot in range(size):
        copy_column(stack, pivot, column)
        for row in range(size):
            at = entry(row, pivot)
            for lane in range(lanes):
                stack[at, lane] = 0.0
        for lane in range(lanes):
            value = max(column[pivot, lane], 1e-3)  # rounding can push the pivot of a duplicate below zero
            log_determinant += vector_log(value)
            scale[lane], step[lane] = -1.0 / value, -right[pivot, lane] / value
            column[pivot, lane], right[pivot, lane] = -1.0, 0.0
        add_outer(stack, right, column, scale, step)
    return log_determinant

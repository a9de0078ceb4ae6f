"""A logarithm that the compiler can vectorise, which the C library's is not."""

import numpy as np

from sigkit.solvers.jit import kernel, subroutine

_BITS_OF_ROOT_HALF = 0x3FE6A09E667F3BCD
_BITS_OF_ROOT_HALF_32 = 0x3F3504F3
_LOG_TWO = 0.6931471805599453


@kernel
def vector_log(value: float) -> float:
    """Natural logarithm of a positive, normal float64, to an absolute error of 1e-13."""
    bits = np.float64(value).view(np.int64)
    exponent = (bits - _BITS_OF_ROOT_HALF) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    ratio = (mantissa - 1) / (mantissa + 1)
    square = ratio * ratio
    tail = 1 / 9 + square * (1 / 11 + square * (1 / 13 + square * (1 / 15)))
    series = 1 + square * (1 / 3 + square * (1 / 5 + square * (1 / 7 + square * tail)))
    return float(np.int32(exponent) * _LOG_TWO + 2 * ratio * series)


@subroutine
def vector_log32(value: np.float32) -> np.float32:
    """The same for a float32, to its own precision and twice as many at a time."""
    bits = np.float32(value).view(np.int32)
    exponent = np.int32(np.int32(bits - np.int32(_BITS_OF_ROOT_HALF_32)) >> np.int32(23))
    mantissa = np.int32(bits - np.int32(exponent << np.int32(23))).view(np.float32)
    ratio = (mantissa - np.float32(1)) / (mantissa + np.float32(1))
    square = ratio * ratio
    series = np.float32(2) + square * (np.float32(2 / 3) + square * (np.float32(2 / 5) + square * np.float32(2 / 7)))
    return np.float32(exponent) * np.float32(_LOG_TWO) + ratio * series

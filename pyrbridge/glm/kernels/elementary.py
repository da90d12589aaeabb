"""Elementary functions as polynomials, so that a loop over rows vectorises. A call of the C
library's would keep it to one row at a time. Both are accurate to a few units of rounding."""

import math

import numpy as np

from pyrbridge.compiled import tiny_kernel

_LOG_2 = math.log(2.0)
# Coefficients, the highest power first.
_EXP_SERIES = np.array([1 / math.factorial(k) for k in range(12, -1, -1)])
_ATANH_SERIES = 1 / np.arange(31.0, 0.0, -2.0)


@tiny_kernel
def exp_of_minus(x: float) -> float:
    """exp(-x) for x from 0 to 700, as 2^-k exp(k log 2 - x) with the nearest whole k."""
    k = np.int32(x / _LOG_2 + 0.5)
    rest, total = k * _LOG_2 - x, 0.0
    for j in range(13):
        total = total * rest + _EXP_SERIES[j]
    return total * np.int64((1023 - np.int64(k)) << 52).view(np.float64)


@tiny_kernel
def log_of_one_plus(x: float) -> float:
    """log(1 + x) for x from 0 to 1, as 2 atanh(x / (2 + x))."""
    ratio, total = x / (2.0 + x), 0.0
    square = ratio * ratio
    for j in range(16):
        total = total * square + _ATANH_SERIES[j]
    return 2.0 * ratio * total

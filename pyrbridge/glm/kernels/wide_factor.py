"""Cross-products with a factor of many levels, in time that does not grow with their number.

Its centred column j is `base[j]` plus the indicator of one level. So its product with any vector
is `base[j]` times the vector's sum, plus the sum over that level's rows.
"""

from typing import NamedTuple

import numpy as np

from pyrbridge.arrays import Floats, Ints
from pyrbridge.compiled import workspace_kernel
from pyrbridge.glm.kernels.algebra import add_gram
from pyrbridge.glm.problem import Problem


class WideFactor(NamedTuple):
    """The L columns from `first` on, in a sample of n rows. L is 0 if there is no such factor."""

    first: int
    level: Ints  # (n,) which of them marks each row; L for none
    base: Floats  # (L,)
    sums: Floats  # (L + 1,) scratch


def wide_factor(problem: Problem, rows: Ints) -> WideFactor:
    first, level, base = problem.indicator_columns
    return WideFactor(first, level[rows], base, np.empty(len(base) + 1))


@workspace_kernel
def add_products(
    x: Floats,
    factor: WideFactor,
    weights: Floats,
    columns: Ints,
    first: int,
    panel: Floats,
    out: Floats,
) -> None:
    """`add_gram`, by sums over levels where most of the `columns` are the factor's."""
    low, level, base, sums = factor
    high, size, indicators = low + len(base), len(columns), 0
    for column in columns:
        indicators += low <= column < high
    if 2 * indicators <= size:
        add_gram(x, weights, columns, first, panel, out)
        return
    for b in range(size):
        if low <= columns[b] < high:
            continue
        own = x[columns[b]]
        sums[:] = 0.0
        for i in range(len(weights)):
            sums[level[i]] += weights[i] * own[i]
        total = 0.0
        for j in range(len(sums)):
            total += sums[j]
        for a in range(0 if b >= first else first, size):
            j, other = columns[a] - low, x[columns[a]]
            if 0 <= j < len(base):
                out[max(a, b), min(a, b)] += base[j] * total + sums[j]
            elif a <= b:
                product = 0.0
                for i in range(len(weights)):
                    product += weights[i] * own[i] * other[i]
                out[b, a] += product
    sums[:] = total = 0.0
    for i in range(len(weights)):
        sums[level[i]] += weights[i]
        total += weights[i]
    for b in range(first, size):
        k = columns[b] - low
        for a in range(b + 1 if 0 <= k < len(base) else 0):
            j = columns[a] - low
            if 0 <= j < len(base):
                out[b, a] += base[j] * (base[k] * total + sums[k]) + (base[k] + (j == k)) * sums[j]

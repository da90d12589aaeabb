"""Dense linear algebra on chosen columns, without copying them out.

A design is stored a column per row: `x[j]` is column j, contiguous.
"""

import math

import numpy as np

from pyrbridge.arrays import Floats, Ints
from pyrbridge.compiled import tiny_kernel, workspace_kernel

BLOCK = 512  # rows of data at a time, so that the columns in use stay in cache

_PIVOT_FLOOR = 1e-14


def triangle(matrix: Floats) -> Floats:
    """The R of a QR decomposition."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


@tiny_kernel
def dot(a: Floats, b: Floats) -> float:
    """The inner product of `a` (m,) with the first m entries of `b`."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@workspace_kernel
def copy(source: Floats, target: Floats) -> None:
    """Overwrite the first m entries of `target` with `source` (m,)."""
    for i in range(len(source)):
        target[i] = source[i]


@workspace_kernel
def combine(x: Floats, columns: Ints, coefficients: Floats, out: Floats) -> None:
    """out (n,) = sum over a of coefficients[a] * x[columns[a]], for `x` (K, n)."""
    out[:] = 0.0
    whole = len(columns) // 4 * 4
    for a in range(0, whole, 4):
        x0, x1, x2, x3 = x[columns[a]], x[columns[a + 1]], x[columns[a + 2]], x[columns[a + 3]]
        c0, c1 = coefficients[a], coefficients[a + 1]
        c2, c3 = coefficients[a + 2], coefficients[a + 3]
        for i in range(len(out)):
            out[i] += c0 * x0[i] + c1 * x1[i] + c2 * x2[i] + c3 * x3[i]
    for a in range(whole, len(columns)):
        x0, c0 = x[columns[a]], coefficients[a]
        for i in range(len(out)):
            out[i] += c0 * x0[i]


@workspace_kernel
def add_gram(
    x: Floats, weights: Floats, columns: Ints, first: int, panel: Floats, out: Floats
) -> None:
    """out[a, b] += sum over i of weights[i] * x[columns[a], i] * x[columns[b], i].

    Covers a >= first and b <= a, and spills up to two places past each edge: `out` needs two
    spare rows and columns. `panel` is scratch of shape (3, BLOCK). Three by three at a time, so
    that six loads feed nine multiplications.
    """
    last = len(columns) - 1
    for low in range(0, len(weights), BLOCK):
        w = weights[low : low + BLOCK]
        p0, p1, p2 = panel[0], panel[1], panel[2]
        for a in range(first, last + 1, 3):
            for d in range(3):
                source, target = x[columns[min(a + d, last)]][low:], panel[d]
                for i in range(len(w)):
                    target[i] = w[i] * source[i]
            for b in range(0, min(a + 3, last + 1), 3):
                q0 = x[columns[b]][low:]
                q1 = x[columns[min(b + 1, last)]][low:]
                q2 = x[columns[min(b + 2, last)]][low:]
                s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = 0.0
                for i in range(len(w)):
                    s00 += p0[i] * q0[i]
                    s01 += p0[i] * q1[i]
                    s02 += p0[i] * q2[i]
                    s10 += p1[i] * q0[i]
                    s11 += p1[i] * q1[i]
                    s12 += p1[i] * q2[i]
                    s20 += p2[i] * q0[i]
                    s21 += p2[i] * q1[i]
                    s22 += p2[i] * q2[i]
                out[a, b] += s00
                out[a, b + 1] += s01
                out[a, b + 2] += s02
                out[a + 1, b] += s10
                out[a + 1, b + 1] += s11
                out[a + 1, b + 2] += s12
                out[a + 2, b] += s20
                out[a + 2, b + 1] += s21
                out[a + 2, b + 2] += s22


@workspace_kernel
def cholesky(matrix: Floats, size: int) -> float:
    """Replace the leading lower triangle by L, with L L' = matrix. Return the least pivot,
    relative to its diagonal.

    A pivot lost in rounding is raised to rounding's size, so a solve stays finite. A clearly
    negative one ends the work.
    """
    least = 1.0
    for a in range(size):
        row = matrix[a]
        for b in range(a):
            row[b] = (row[b] - dot(row[:b], matrix[b])) / matrix[b, b]
        scale = abs(row[a]) + 1e-250  # under the square of any column that a design accepts
        pivot = row[a] - dot(row[:a], row)
        least = min(least, pivot / scale)
        if not pivot > -1e-8 * scale:
            return -1.0
        row[a] = math.sqrt(max(pivot, _PIVOT_FLOOR * scale))
    return max(least, 0.0)


@workspace_kernel
def solve(lower: Floats, values: Floats) -> None:
    """Replace `values` (m,) by the solution of L L' z = values, by forward and back substitution.
    L is the leading (m, m) triangle of `lower`."""
    for a in range(len(values)):
        values[a] = (values[a] - dot(values[:a], lower[a])) / lower[a, a]
    for a in range(len(values) - 1, -1, -1):
        row, z = lower[a], values[a] / lower[a, a]
        values[a] = z
        for b in range(a):
            values[b] -= z * row[b]


@workspace_kernel
def extend_basis(vectors: Floats, count: int, size: int, least: float) -> bool:
    """Make `vectors[count, :size]` orthonormal to the rows before it, by Gram-Schmidt. Return
    False if the squared length of its new part is at most `least`."""
    new = vectors[count][:size]
    square = dot(new, new)
    for _ in range(2):  # twice is enough to be orthogonal to rounding, and once if little cancels
        for a in range(count):
            old = vectors[a]
            along = dot(new, old)
            for i in range(size):
                new[i] -= along * old[i]
        before, square = square, dot(new, new)
        if square > 0.25 * before:
            break
    if square <= least:
        return False
    for i in range(size):
        new[i] /= math.sqrt(square)
    return True

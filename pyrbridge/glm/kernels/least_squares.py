"""Least squares that columns enter and leave, by orthogonal reflections alone.

The factor is kept rotated so that the model's columns span the first `rank` coordinates. Beside
each such column x_j sits its dual v_j, with v_j . x_k = [j == k]. Then the coefficient is v_j . y,
its unscaled variance is v_j . v_j, and y's later coordinates are the residual.
"""

import math
from typing import NamedTuple

import numpy as np

from pyrbridge.arrays import Floats, Ints
from pyrbridge.compiled import as_int, tiny_kernel, workspace_kernel
from pyrbridge.glm.kernels.lanes import LANES, add_product, load_lanes, padded, spread, store_lanes

OUT, BASIS, ALIASED, _WANTED = 0, 1, 2, 4
RANK, N_ALIASED, N_ROWS = range(3)
LENGTH, CROSS, SQUARE = range(3)

# As in R's lm, a column is aliased when under 1e-7 of its length is new.
ALIASED_SQUARED = 1e-14
# A residual this small, beside the response, is rounding: the fit is exact.
_EXACT_SQUARED = 1e-26
# Past this variance inflation a leaving column takes digits from the other duals.
_REBUILD_INFLATION = 1e6


class LeastSquares(NamedTuple):
    """For K columns and m coordinates."""

    work: Floats  # (m, 2 * duals): the columns, the response at K, and from `duals` on the duals
    response: int
    duals: int
    state: Ints  # (K,) OUT, BASIS or ALIASED
    counts: Ints  # RANK, N_ALIASED, N_ROWS
    sums: Floats  # (3, 2 * duals): squared LENGTH, and see `term_effects.score_columns`
    vectors: Floats  # (2 * widest term + 1, m) scratch


def least_squares_workspace(coordinates: int, width: int, widest: int) -> LeastSquares:
    duals = padded(width + 1)
    return LeastSquares(
        np.zeros((coordinates, 2 * duals)),
        width,
        duals,
        np.zeros(width, np.int64),
        np.zeros(3, np.int64),
        np.zeros((3, 2 * duals)),
        np.zeros((2 * widest + 1, coordinates)),
    )


@workspace_kernel
def load(ls: LeastSquares, factor: Floats, n_rows: int) -> None:
    """Start from a sample's factor, with padded rows, and with no column in the model."""
    for j in range(0, ls.duals, LANES):
        length = spread(0.0)
        for i in range(len(factor)):
            entries = load_lanes(factor, i, j)
            store_lanes(ls.work, i, j, entries)
            length = add_product(length, entries, entries)
        store_lanes(ls.sums, LENGTH, j, length)
    ls.counts[N_ROWS] = n_rows
    clear(ls)


@workspace_kernel
def clear(ls: LeastSquares) -> None:
    for i in range(ls.counts[RANK]):
        for j in range(ls.duals, 2 * ls.duals, LANES):
            store_lanes(ls.work, i, j, spread(0.0))
    ls.state[:] = OUT
    ls.counts[RANK] = ls.counts[N_ALIASED] = 0


@tiny_kernel
def _take_column(rows: Floats, column: int, out: Floats) -> float:
    """Copy a column out, and return its squared length."""
    total = 0.0
    for i in range(len(rows)):
        out[i] = entry = rows[i, column]
        total += entry * entry
    return total


@tiny_kernel
def _reflect(rows: Floats, width: int, vector: Floats, square: float, axis: int) -> None:
    """Reflect `width` columns so that `vector`, of this squared length, lies along `axis`."""
    length = math.sqrt(square)
    scale = -1.0 / (square + length * abs(vector[axis]))
    vector[axis] += math.copysign(length, vector[axis])
    for j in range(0, width, LANES):
        along = spread(0.0)
        for i in range(len(rows)):
            along = add_product(along, spread(vector[i]), load_lanes(rows, i, j))
        along = add_product(spread(0.0), spread(scale), along)
        for i in range(len(rows)):
            store_lanes(rows, i, j, add_product(load_lanes(rows, i, j), spread(vector[i]), along))


@tiny_kernel
def _enter(ls: LeastSquares, column: int) -> None:
    work, rank, vector = ls.work, ls.counts[RANK], ls.vectors[0]
    new = _take_column(work[rank:], column, vector)
    if new <= ALIASED_SQUARED * ls.sums[LENGTH, column]:
        ls.state[column] = ALIASED
        ls.counts[N_ALIASED] += 1
        return
    _reflect(work[rank:], ls.duals, vector, new, as_int(0))
    inverse = 1.0 / work[rank, column]
    for j in range(ls.duals, 2 * ls.duals, LANES):
        along = spread(0.0)
        for i in range(rank):
            along = add_product(along, spread(work[i, column]), load_lanes(work, i, j))
        store_lanes(work, rank, j, add_product(spread(0.0), spread(-inverse), along))
    work[rank, ls.duals + column] = inverse
    ls.state[column] = BASIS
    ls.counts[RANK] += 1


@tiny_kernel
def _leave(ls: LeastSquares, column: int) -> bool:
    """Return False, having done nothing, if the other duals would lose accuracy."""
    work, rank, vector = ls.work, ls.counts[RANK], ls.vectors[0]
    variance = _take_column(work[:rank], ls.duals + column, vector)
    if variance * ls.sums[LENGTH, column] > _REBUILD_INFLATION:
        return False
    _reflect(work[:rank], 2 * ls.duals, vector, variance, rank - 1)
    for j in range(ls.duals, 2 * ls.duals, LANES):
        store_lanes(work, rank - 1, j, spread(0.0))
    for i in range(rank):
        work[i, ls.duals + column] = 0.0
    ls.state[column] = OUT
    ls.counts[RANK] -= 1
    return True


@tiny_kernel
def set_columns(ls: LeastSquares, columns: Ints) -> None:
    """Make `columns` the model. Of columns that depend on each other, the later are aliased."""
    state = ls.state
    for column in columns:
        state[column] |= _WANTED
    sound = ls.counts[N_ALIASED] == 0 and 2 * len(columns) > ls.counts[RANK]
    for column in range(len(state)):
        if sound and state[column] == BASIS:
            sound = _leave(ls, column)
        state[column] &= ~_WANTED
    for afresh in range(0 if sound else 1, 2):
        if afresh:
            clear(ls)
        for column in columns:
            if state[column] == OUT:
                _enter(ls, column)
        if ls.counts[N_ALIASED] == 0:
            break


@tiny_kernel
def exact_fit_floor(ls: LeastSquares) -> float:
    return _EXACT_SQUARED * ls.sums[LENGTH, ls.response] + 1e-300


@tiny_kernel
def residual_sum(ls: LeastSquares) -> float:
    total = _take_column(ls.work[ls.counts[RANK] :], ls.response, ls.vectors[0])
    return max(total, exact_fit_floor(ls))


@workspace_kernel
def fit_samples(
    ls: LeastSquares, factors: Floats, columns: Ints, coefficients: Floats, duals: Floats
) -> None:
    """Fit `columns` on each factor. The outputs, (samples, K) and (samples, K, K), start at 0."""
    for s in range(len(factors)):
        load(ls, factors[s], as_int(0))
        set_columns(ls, columns)
        for i in range(ls.counts[RANK]):
            for j in columns:
                duals[s, i, j] = ls.work[i, ls.duals + j]
                coefficients[s, j] += duals[s, i, j] * ls.work[i, ls.response]

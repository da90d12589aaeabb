"""What a term's entry or exit would do to the residual sum of squares, without making the move."""

from pyrbridge.arrays import Floats, Ints
from pyrbridge.compiled import as_int, tiny_kernel, workspace_kernel
from pyrbridge.glm.kernels.algebra import dot, extend_basis
from pyrbridge.glm.kernels.lanes import LANES, add_product, load_lanes, spread, store_lanes
from pyrbridge.glm.kernels.least_squares import (
    ALIASED,
    ALIASED_SQUARED,
    CROSS,
    LENGTH,
    N_ALIASED,
    RANK,
    SQUARE,
    LeastSquares,
)


@tiny_kernel
def score_columns(ls: LeastSquares) -> None:
    """Fill `sums` with each column's and each dual's CROSS product with y, and its SQUARE, over
    the coordinates that it would move. CROSS ** 2 / SQUARE is then its sum of squares."""
    rank = ls.counts[RANK]
    for j in range(0, 2 * ls.duals, LANES):
        rows = ls.work[rank:] if j < ls.duals else ls.work[:rank]
        cross = square = spread(0.0)
        for i in range(len(rows)):
            entries = load_lanes(rows, i, j)
            cross = add_product(cross, entries, spread(rows[i, ls.response]))
            square = add_product(square, entries, entries)
        store_lanes(ls.sums, CROSS, j, cross)
        store_lanes(ls.sums, SQUARE, j, square)


@tiny_kernel
def column_effect(ls: LeastSquares, column: int, leaving: bool) -> tuple[float, int]:
    """`term_effect` of one column, from `score_columns`."""
    j = column + ls.duals * leaving
    if ls.sums[SQUARE, j] <= ALIASED_SQUARED * ls.sums[LENGTH, j]:
        return 0.0, 0
    return ls.sums[CROSS, j] ** 2 / ls.sums[SQUARE, j], 1


@workspace_kernel
def _along(rows: Floats, column: int, vector: Floats) -> float:
    total = 0.0
    for i in range(len(rows)):
        total += rows[i, column] * vector[i]
    return total


@workspace_kernel
def term_effect(ls: LeastSquares, columns: Ints, leaving: bool, refill: bool) -> tuple[float, int]:
    """The sum of squares and degrees of freedom of a term's columns, which are in the model if
    `leaving` and out of it if not. With `refill`, less what other terms' aliased columns win
    back once it has left."""
    rows = ls.work[: ls.counts[RANK]] if leaving else ls.work[ls.counts[RANK] :]
    total, df, back = 0.0, as_int(0), as_int(0)
    for column in columns:
        j = column + ls.duals * leaving
        for i in range(len(rows)):
            ls.vectors[df, i] = rows[i, j]
        if extend_basis(ls.vectors, df, len(rows), ALIASED_SQUARED * ls.sums[LENGTH, j]):
            ls.vectors[-1, df] = _along(rows, ls.response, ls.vectors[df])
            total += ls.vectors[-1, df] ** 2
            df += 1
    regained = ls.vectors[df:]
    for j in range(len(ls.state) if refill and ls.counts[N_ALIASED] else 0):
        if back < df and ls.state[j] == ALIASED and not columns[0] <= j <= columns[-1]:
            for a in range(df):
                regained[back, a] = _along(rows, j, ls.vectors[a])
            if extend_basis(regained, back, df, ALIASED_SQUARED * ls.sums[LENGTH, j]):
                total -= dot(regained[back][:df], ls.vectors[-1]) ** 2
                back += 1
    return max(total, 0.0), df - back

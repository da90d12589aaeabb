"""A swept matrix of cross-products, from which the fit of every neighbouring model can be read.

Sweeping the symmetric matrix A on column j, with d = A[j, j], takes A[a, j] A[j, b] / d from every
other entry, divides row j by |d| and leaves -1 / d at [j, j]. Doing it again undoes it. With the
model's columns swept, the response's row holds their coefficients and its diagonal entry the
residual, and toggling column j takes A[y, j]² / A[j, j] from that. Only the diagonal and the rows
of the response and of the model's columns are stored, so a move costs model size times columns.
"""

import math
from typing import NamedTuple

import numpy as np

from pyrbridge.arrays import Bools, Floats, Ints
from pyrbridge.bayesian.regression import LEAST_PIVOT
from pyrbridge.compiled import workspace_kernel

RESPONSE_ROW = 0


class Tableau(NamedTuple):
    """The matrix A for a model with m of the k columns. Column k is the response."""

    gram: Floats  # [k + 1, k + 1]: the cross-products, unswept
    n_columns: Ints  # [1]: m
    rows: Floats  # [largest m + 1, k + 1]: RESPONSE_ROW, then those of the model's columns
    column_at: Ints  # [largest m + 1]: the column that each of `rows` belongs to
    row_of: Ints  # [k + 1]: each column's place in `rows`; -1 if it has none
    diagonal: Floats  # [k + 1]
    # Workspace, for moves that toggle at most w columns
    pivot_row: Floats  # [k + 1]
    moving: Ints  # [w + 1]: the columns of the proposed move, those that leave first
    block: Floats  # [w + 1, w + 1]: their part of A, with the response last


def new_tableau(gram: Floats, most_columns: int, widest_move: int) -> Tableau:
    """Room for a tableau, which `rebuild` must fill."""
    capacity = min(len(gram), most_columns + 1)
    return Tableau(
        gram=gram,
        n_columns=np.zeros(1, np.int64),
        rows=np.empty((capacity, len(gram))),
        column_at=np.zeros(capacity, np.int64),
        row_of=np.zeros(len(gram), np.int64),
        diagonal=np.empty(len(gram)),
        pivot_row=np.empty(len(gram)),
        moving=np.zeros(widest_move + 1, np.int64),
        block=np.empty((widest_move + 1, widest_move + 1)),
    )


@workspace_kernel
def toggle(t: Tableau, j: int) -> None:
    """Sweep column j into the model or out of it.

    Row j is stored only while j is in. Otherwise it is first worked out from the cross-products
    G, as A[j, b] = G[j, b] - Σ G[j, c] A[c, b] over the model's columns c.
    """
    rows, pivot_row, width = t.rows, t.pivot_row, len(t.pivot_row)
    count, at = t.n_columns[0], t.row_of[j]
    if at < 0:
        for b in range(width):
            pivot_row[b] = t.gram[j, b]
        for r in range(1, count + 1):
            product = t.gram[j, t.column_at[r]]
            for b in range(width):
                pivot_row[b] -= product * rows[r, b]
        for r in range(1, count + 1):
            pivot_row[t.column_at[r]] = rows[r, j]
    else:
        moved = t.column_at[count]
        for b in range(width):
            pivot_row[b] = rows[at, b]
        for b in range(width):
            rows[at, b] = rows[count, b]
        t.column_at[at], t.row_of[moved] = moved, at
        t.row_of[j] = -1
        count -= 1
    inverse = 1 / t.diagonal[j]
    for r in range(count + 1):
        cross = rows[r, j]
        factor = cross * inverse
        for b in range(width):
            rows[r, b] -= factor * pivot_row[b]
        rows[r, j] = cross * abs(inverse)
    for b in range(width):
        t.diagonal[b] -= inverse * pivot_row[b] * pivot_row[b]
    t.diagonal[j] = -inverse
    if at < 0:
        count += 1
        for b in range(width):
            rows[count, b] = inverse * pivot_row[b]
        rows[count, j] = -inverse
        t.column_at[count], t.row_of[j] = j, count
    t.n_columns[0] = count


@workspace_kernel
def rebuild(t: Tableau, model: Bools, first_column: Ints) -> None:
    """Sweep the columns of `model` [T] afresh from the cross-products, which clears rounding."""
    last = len(t.gram) - 1
    for b in range(last + 1):
        t.rows[RESPONSE_ROW, b], t.diagonal[b], t.row_of[b] = t.gram[last, b], t.gram[b, b], -1
    t.n_columns[0], t.row_of[last], t.column_at[RESPONSE_ROW] = 0, RESPONSE_ROW, last
    for term in range(len(model)):
        if model[term]:
            for j in range(first_column[term], first_column[term + 1]):
                toggle(t, j)


@workspace_kernel
def residual_after(t: Tableau, count: int) -> float:
    """The residual if the first `count` of `t.moving` were swept; NaN if that is singular.

    Only their block of A is swept, in `t.block`, and the tableau stays as it is. An entering
    column's coefficient is then in the response's column of the block, and minus its entry of
    (X'X)⁻¹ on the diagonal.
    """
    block, moving = t.block, t.moving
    moving[count] = len(t.gram) - 1
    for a in range(count + 1):
        i = moving[a]
        block[a, a] = t.diagonal[i]
        for b in range(a):
            j = moving[b]
            if t.row_of[i] >= 0:
                entry = t.rows[t.row_of[i], j]
            elif t.row_of[j] >= 0:
                entry = t.rows[t.row_of[j], i]
            else:
                entry = t.gram[i, j]
                for r in range(1, t.n_columns[0] + 1):
                    entry -= t.gram[i, t.column_at[r]] * t.rows[r, j]
            block[a, b] = block[b, a] = entry
    for p in range(count):
        if t.row_of[moving[p]] < 0 and not block[p, p] > LEAST_PIVOT:
            return math.nan
        inverse = 1 / block[p, p]
        for a in range(count + 1):
            if a != p:
                cross = block[a, p]
                for b in range(count + 1):
                    block[a, b] -= cross * inverse * block[p, b]
                block[a, p] = cross * abs(inverse)
        for b in range(count + 1):
            block[p, b] *= abs(inverse)
        block[p, p] = -inverse
    return block[count, count]

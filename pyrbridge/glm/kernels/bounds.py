"""Lower bounds on the loss of a model near a fitted one, without fitting it.

At the fitted model let row i have loss f, slope g and curvature h. One Newton step towards the
other model's optimum moves the predictor by d, and makes t = g + h d orthogonal to that model's
columns. For a convex loss, duality then gives

    least loss >= sum of  f + t d - h d^2 (1/2 + u/6 + u^2/3),

where u = |d| times the row's `curvature_decay` on that side, provided that u <= 1. No row's loss
is negative, so a row with u > 1 can be left out and the step solved again.
"""

import math
from typing import NamedTuple

import numpy as np

from pyrbridge.arrays import Floats, Ints
from pyrbridge.compiled import as_int, workspace_kernel
from pyrbridge.families import CLOGLOG, LOGIT
from pyrbridge.glm.kernels.algebra import add_gram, cholesky, combine, copy, dot, solve
from pyrbridge.glm.kernels.likelihood import CURVE, LOSS, SLOPE, curvature_decay
from pyrbridge.glm.kernels.newton import Newton

_DOWN, _UP, _KEPT = 3, 4, 5

# Rows this near a perfect fit at infinity add nothing to a bound, and often have u > 1.
_NEGLIGIBLE_LOSS = 1e-4
_ROUNDS = 4


class Anchor(NamedTuple):
    """The quadratic model of the loss at a fit, and scratch for steps away from it."""

    rows: Floats  # (6, n): loss, slope, curvature, the two decay rates, and which rows count
    hessian: Floats  # (c + 2, c + 2)
    gradient: Floats
    reduced: Floats  # the Hessian, with the gradient as a last row, less the rows left out
    step: Floats
    free: Ints  # the step's free coordinates; the last entry counts them


def anchor_workspace(s: Newton) -> Anchor:
    size = s.vectors.shape[1]
    square = np.zeros((2, size + 2, size + 2))
    return Anchor(
        np.empty((6, len(s.y))),
        square[0],
        np.zeros(size),
        square[1],
        np.zeros(size),
        np.zeros(size + 1, np.int64),
    )


@workspace_kernel
def _extend(s: Newton, anchor: Anchor, columns: Ints, first: int) -> None:
    for a in range(first, len(columns)):
        anchor.hessian[a][: a + 1] = 0.0
        anchor.gradient[a] = dot(s.x[columns[a]], anchor.rows[SLOPE])
    add_gram(s.x, anchor.rows[CURVE], columns, first, s.panel, anchor.hessian)


@workspace_kernel
def set_anchor(s: Newton, anchor: Anchor, columns: Ints) -> None:
    """Anchor at the point that `s` is at, a fit on `columns`."""
    binomial = LOGIT <= s.code <= CLOGLOG
    for i in range(len(s.y)):
        anchor.rows[:, i] = 0.0
        if s.rows[LOSS, i] > _NEGLIGIBLE_LOSS or not (binomial or s.y[i] == 0):
            slope, curve = s.rows[SLOPE, i], s.rows[CURVE, i]
            anchor.rows[LOSS, i] = s.weights[i] * s.rows[LOSS, i]
            anchor.rows[SLOPE, i], anchor.rows[CURVE, i] = slope, curve
            anchor.rows[_DOWN, i], anchor.rows[_UP, i] = curvature_decay(
                s.code, s.eta[0, i], s.y[i], s.weights[i], slope, curve
            )
    _extend(s, anchor, columns, as_int(0))


@workspace_kernel
def _solve_step(s: Newton, anchor: Anchor, size: int, n_free: int) -> bool:
    """Complete `anchor.step`, whose entries outside `anchor.free` are given."""
    reduced, step, values = anchor.reduced, anchor.step, s.vectors[0][:n_free]
    free = anchor.free[:n_free]
    for a in free:
        step[a] = 0.0
    for p in range(n_free):
        values[p] = -reduced[size, free[p]]
        for q in range(p + 1):
            s.hessian[p, q] = reduced[free[p], free[q]]
    for b in range(size):
        if step[b] != 0.0:
            for p in range(n_free):
                values[p] -= reduced[max(free[p], b), min(free[p], b)] * step[b]
    if cholesky(s.hessian, n_free) < 0:
        return False
    solve(s.hessian, values)
    for p in range(n_free):
        step[free[p]] = values[p]
    return True


@workspace_kernel
def step_towards(
    s: Newton, anchor: Anchor, columns: Ints, anchored: int, wanted: Ints, beta: Floats
) -> bool:
    """Put in `anchor.step` the Newton step from `beta` to the model of the `wanted` columns.

    `columns` starts with the `anchored` ones and goes on with those that enter. `wanted` marks
    pool columns with 1. Returns False where the quadratic model has no minimum.
    """
    size, n_free = len(columns), as_int(0)
    _extend(s, anchor, columns, anchored)
    for a in range(size):
        copy(anchor.hessian[a][: a + 1], anchor.reduced[a])
        anchor.step[a] = -beta[columns[a]]
        if wanted[columns[a]] == 1:
            anchor.free[n_free] = a
            n_free += 1
    copy(anchor.gradient[:size], anchor.reduced[size])
    anchor.free[-1] = n_free
    return _solve_step(s, anchor, size, n_free)


@workspace_kernel
def _dual_value(rows: Floats, shift: Floats) -> tuple[float, int]:
    loss, slope, curve = rows[LOSS], rows[SLOPE], rows[CURVE]
    down, up, kept = rows[_DOWN], rows[_UP], rows[_KEPT]
    total, beyond = 0.0, 0
    for i in range(len(shift)):
        d = shift[i]
        u = kept[i] * max(d * up[i], -d * down[i])
        beyond += u > 1.0
        total += kept[i] * (loss[i] + d * (slope[i] + curve[i] * d * (0.5 - u * (1 / 6 + u / 3))))
    return total, beyond


@workspace_kernel
def lower_bound(s: Newton, anchor: Anchor, columns: Ints) -> float:
    """The bound for the step of the last `step_towards`; minus infinity if none was found.

    For cauchit, whose loss is not convex, this is only the quadratic model's estimate.
    """
    size, rows, shift, x_i = len(columns), anchor.rows, s.eta[1], s.vectors[1]
    rows[_KEPT][:] = 1.0
    for _ in range(_ROUNDS):
        combine(s.x, columns, anchor.step, shift)
        total, beyond = _dual_value(rows, shift)
        if beyond == 0:
            # The solve leaves t orthogonal to the columns only to rounding.
            spread = 0.0
            for a in range(size):
                spread += abs(anchor.hessian[a, a]) * anchor.step[a] ** 2
            return total - 1e-12 * size * spread - 1e-11 * abs(total)
        if 4 * beyond > len(shift):
            break
        for i in range(len(shift)):
            if rows[_KEPT, i] * max(shift[i] * rows[_UP, i], -shift[i] * rows[_DOWN, i]) > 0.9:
                rows[_KEPT, i] = 0.0
                for a in range(size):
                    x_i[a] = s.x[columns[a], i]
                    anchor.reduced[size, a] -= rows[SLOPE, i] * x_i[a]
                    row, entry = anchor.reduced[a], rows[CURVE, i] * x_i[a]
                    for b in range(a + 1):
                        row[b] -= entry * x_i[b]
        if not _solve_step(s, anchor, size, anchor.free[-1]):
            break
    return -math.inf

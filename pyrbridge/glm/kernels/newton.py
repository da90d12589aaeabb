"""Maximum likelihood by Newton's method with a line search, so that no step raises the loss."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from pyrbridge.arrays import Floats, Ints
from pyrbridge.compiled import as_int, inlined, workspace_kernel
from pyrbridge.families import CAUCHIT
from pyrbridge.glm.kernels.algebra import BLOCK, add_gram, cholesky, combine, copy, dot, solve
from pyrbridge.glm.kernels.likelihood import CURVE, SLOPE, evaluate_rows
from pyrbridge.glm.problem import Problem

MAX_ITERATIONS = 200


class Newton(NamedTuple):
    """A sample of n rows and K columns, with scratch for fits of up to c columns."""

    code: int
    x: Floats  # (K, n)
    y: Floats
    log_y: Floats  # 0 where y is 0
    weights: Floats
    offset: Floats
    level: float  # a constant predictor near the null model's
    null_loss: float  # the loss there
    saturated_loss: float  # the deviance is 2 * (loss - saturated_loss)
    tolerance: float  # a gain in loss that is of no account
    eta: Floats  # (3, n): the fit's predictor, a direction, a trial point
    rows: Floats  # (3, n): `evaluate_rows` at the last point tried
    hessian: Floats  # (c + 2, c + 2)
    vectors: Floats  # (2, c)
    panel: Floats


def newton_sample(problem: Problem, rows: Ints, capacity: int | None = None) -> Newton:
    """The fitting workspace for `rows`. Threads must not share one."""
    family, y, weights = problem.family, problem.y[rows], problem.weights[rows]
    saturated = 0.0
    if family.is_binomial and (mixed := (y > 0) & (y < 1)).any():
        saturated = float(weights @ (special.entr(y) + special.entr(1 - y)))
        rows = np.concatenate([rows, rows[mixed]])
        weights = np.concatenate([weights * np.where(mixed, y, 1), (weights * (1 - y))[mixed]])
        y = np.concatenate([np.ceil(y), np.zeros(mixed.sum())])
    offset, n = problem.offset[rows], len(rows)
    log_y = np.log(y, out=np.zeros(n), where=y > 0)
    level = _null_level(problem, y, weights, offset)
    at_null = np.empty((3, n))
    null_loss = evaluate_rows(family.code, level + offset, y, log_y, weights, at_null)
    size = capacity or problem.width
    return Newton(
        code=family.code,
        x=problem.gather(rows),
        y=y,
        log_y=log_y,
        weights=weights,
        offset=offset,
        level=level,
        null_loss=null_loss,
        saturated_loss=saturated,
        tolerance=1e-11 * float(weights.mean()),
        eta=np.empty((3, n)),
        rows=at_null,
        hessian=np.zeros((size + 2, size + 2)),
        vectors=np.zeros((2, size)),
        panel=np.empty((3, BLOCK)),
    )


def _null_level(problem: Problem, y: Floats, weights: Floats, offset: Floats) -> float:
    link, total = problem.family.link, weights.sum()
    mean = weights @ y / total
    if problem.family.name != "gamma":
        mean = np.clip(mean, 1e-10, 1 - 1e-10 if problem.family.is_binomial else None)
    level = link.predictor(mean)
    if link.name == "log":
        top = offset.max()
        return float(level - top - np.log(weights @ np.exp(offset - top) / total))
    return float(level - (offset.min() if link.name == "inverse" else weights @ offset / total))


@workspace_kernel
def _try_step(s: Newton, size: float) -> float:
    eta, direction, trial = s.eta[0], s.eta[1], s.eta[2]
    for i in range(len(eta)):
        trial[i] = eta[i] + size * direction[i]
    return evaluate_rows(s.code, trial, s.y, s.log_y, s.weights, s.rows)


@workspace_kernel
def loss_at(s: Newton, columns: Ints, beta: Floats) -> float:
    """Move to the coefficients `beta[columns]`, and return the loss there."""
    packed, eta = s.vectors[0], s.eta[0]
    for a in range(len(columns)):
        packed[a] = beta[columns[a]]
    combine(s.x, columns, packed, eta)
    for i in range(len(eta)):
        eta[i] += s.offset[i]
    return evaluate_rows(s.code, eta, s.y, s.log_y, s.weights, s.rows)


@workspace_kernel
def _newton_step(s: Newton, columns: Ints) -> tuple[float, bool]:
    """Put the step for `s.rows` in `s.vectors[0]`. Return twice the gain that the quadratic
    model expects of it, and whether the Hessian is singular."""
    size, curve = len(columns), s.rows[CURVE]
    step, gradient = s.vectors[0][:size], s.vectors[1]
    for _ in range(2):
        for a in range(size):
            s.hessian[a][: a + 1] = 0.0
        add_gram(s.x, curve, columns, as_int(0), s.panel, s.hessian)
        pivot = cholesky(s.hessian, size)
        if pivot >= 0:
            break
        # Not convex here (cauchit): leave out the rows that bend the wrong way.
        for i in range(len(curve)):
            curve[i] = max(curve[i], 0.0)
    for a in range(size):
        gradient[a] = dot(s.x[columns[a]], s.rows[SLOPE])
        step[a] = -gradient[a]
    solve(s.hessian, step)
    return -dot(step, gradient), pivot < 1e-13


@inlined
def _start_cold(s: Newton, columns: Ints, beta: Floats) -> float:
    """Move to the coefficients whose predictor is closest to the constant `s.level`."""
    for i in range(len(s.y)):
        s.rows[SLOPE, i], s.rows[CURVE, i] = -s.level, 1.0
    _newton_step(s, columns)
    for a in range(len(columns)):
        beta[columns[a]] = s.vectors[0, a]
    return loss_at(s, columns, beta)


@workspace_kernel
def _line_search(s: Newton, loss: float, expected: float) -> tuple[float, float]:
    """A step size along `s.eta[1]` and the loss there; size 0 if no step gains."""
    size, new = 1.0, _try_step(s, 1.0)
    if loss - new > 0.6 * expected > 1e3 * s.tolerance:
        # More gain than a quadratic gives: a coefficient is far from its optimum, or has none.
        while size < 1e3:
            further = _try_step(s, 2 * size)
            if not further < new:
                return size, _try_step(s, size)
            size, new = 2 * size, further
    rounding = 1e-13 * abs(loss) + s.tolerance
    while not new <= loss - 1e-4 * size * expected + rounding:
        size *= 0.4
        if size * expected < 1e-3 * rounding or not size > 1e-60:
            return 0.0, _try_step(s, 0.0)
        new = _try_step(s, size)
    return size, new


@workspace_kernel
def fit_columns(s: Newton, columns: Ints, beta: Floats, warm: bool) -> tuple[float, bool]:
    """Minimise the loss over `beta[columns]`. Return it, and whether the fit converged.

    `columns` are linearly independent. A `warm` start is `beta` as given, unless the null model
    is better. On return `s.eta[0]` and `s.rows` are those of the fit. The loss is infinite if no
    start in the family's range was found.
    """
    loss = loss_at(s, columns, beta) if warm else math.inf
    if not loss <= s.null_loss:
        loss = _start_cold(s, columns, beta)
    previous = 0.0
    for _ in range(MAX_ITERATIONS):
        if loss == math.inf:
            break
        expected, singular = _newton_step(s, columns)
        combine(s.x, columns, s.vectors[0], s.eta[1])
        size, loss = _line_search(s, loss, expected)
        if size == 0.0:
            return loss, expected < 1e-9 * abs(loss) + 1e6 * s.tolerance
        for a in range(len(columns)):
            beta[columns[a]] += size * s.vectors[0, a]
        copy(s.eta[2], s.eta[0])
        # Once the gains shrink quadratically, the step just taken has left next to nothing.
        if expected < s.tolerance + 1e-15 * loss or expected < min(
            1e3 * s.tolerance, 1e-3 * previous
        ):
            return loss, True
        # Cauchit's tail is so heavy that rounding hides a separating direction's curvature before
        # the last 1e-4 or so of the loss is gone. Steps only crawl from there.
        if s.code == CAUCHIT and singular and expected < 1e6 * s.tolerance:
            return loss, True
        previous = expected
    return loss, False

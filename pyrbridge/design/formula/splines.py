"""Regression splines with the knots and the bases of R's `ns` and `bs`.

The knots are kept in `memory`, so that new rows get the basis of the fitted ones.
"""

from typing import Any

import numpy as np

from pyrbridge.arrays import Floats
from pyrbridge.design.formula.values import FALSE, TRUE, Value, number, numbers, scalar, whole
from pyrbridge.design.formula.whole_columns import MAX_DEGREE, Memory, present_values, quantiles
from pyrbridge.errors import DataWarning, InputError, LimitError, warn

MAX_KNOTS = 100

_CUBIC = number(3)


def ns(
    x: Value,
    df: Value | None = None,
    knots: Value | None = None,
    intercept: Value = FALSE,
    Boundary_knots: Value | None = None,
    *,
    memory: Memory,
) -> Value:
    """Cubic B-splines, combined so that they are straight at and beyond the boundary knots."""
    first = 0 if scalar(intercept, "intercept") else 1
    if not memory:
        memory.update(_learn_knots(x, df, knots, Boundary_knots, df_without_knots=2 - first))
    basis = _b_splines(memory, 3)
    inside = np.clip(numbers(x), *memory["boundary"])
    columns = basis(inside) + (x.data - inside)[:, None] * basis(inside, nu=1)
    curvature = basis(memory["boundary"], nu=2)[:, first:]
    # Adding zero turns -0 into 0, whose sign would otherwise flip a reflection of the QR.
    straight = np.linalg.qr(curvature.T + 0.0, mode="complete").Q[:, 2:]
    return _numbered(columns[:, first:] @ straight)


def bs(
    x: Value,
    df: Value | None = None,
    knots: Value | None = None,
    degree: Value = _CUBIC,
    intercept: Value = FALSE,
    Boundary_knots: Value | None = None,
    warn_outside: Value = TRUE,
    *,
    memory: Memory,
) -> Value:
    """B-splines, whose outer polynomial pieces continue beyond the boundary knots."""
    power = whole(degree, "degree", 1)
    if power > MAX_DEGREE:
        raise LimitError(f"the degree may be at most {MAX_DEGREE}")
    first = 0 if scalar(intercept, "intercept") else 1
    if not memory:
        memory.update(_learn_knots(x, df, knots, Boundary_knots, power + 1 - first))
    low, high = memory["boundary"]
    outside = np.count_nonzero((numbers(x) < low) | (x.data > high))
    if outside and scalar(warn_outside, "warn.outside"):
        warn(
            f"bs() extrapolates a polynomial for {outside:,} of the rows, which lie beyond its "
            f"boundary knots {low:g} and {high:g}. ns() extrapolates a straight line.",
            DataWarning,
        )
    return _numbered(_b_splines(memory, power)(x.data)[:, first:])


def _b_splines(memory: Memory, degree: int) -> Any:
    """A function from n values to the [n, knots + degree + 1] matrix of every B-spline."""
    from scipy.interpolate import BSpline  # slow to import, and most formulas have no spline

    knots = np.sort([*memory["boundary"] * (degree + 1), *memory["knots"]])
    return BSpline(knots, np.eye(len(knots) - degree - 1), degree)


def _numbered(columns: Floats) -> Value:
    return Value("matrix", columns, tuple(str(j + 1) for j in range(columns.shape[1])))


def _learn_knots(
    x: Value, df: Value | None, knots: Value | None, boundary: Value | None, df_without_knots: int
) -> Memory:
    present = present_values(x)
    ends = np.array([present.min(), present.max()]) if boundary is None else numbers(boundary)
    if len(ends) != 2 or not np.isfinite(ends).all():
        raise InputError("Boundary.knots must be two numbers, as in c(20, 80)")
    low, high = sorted(ends.tolist())
    if not 1e-100 < high - low < 1e100:
        raise InputError("it needs values that vary, between two different boundary knots")
    if knots is not None:
        count = len(numbers(knots))
    else:
        count = 0 if df is None else whole(df, "df", df_without_knots) - df_without_knots
    if count > MAX_KNOTS:
        raise LimitError(f"a spline may have at most {MAX_KNOTS} knots")
    interior = _at_quantiles(present, count, low, high) if knots is None else knots.data
    if not np.all((interior > low) & (interior < high)):
        raise InputError(f"the knots must lie between the boundary knots, {low:g} and {high:g}")
    return {"knots": interior.tolist(), "boundary": [low, high]}


def _at_quantiles(present: Floats, count: int, low: float, high: float) -> Floats:
    """Ties can put a knot on the boundary. R moves it an eighth of the way to the next knot."""
    if not count:
        return np.empty(0)
    inside = present[(present >= low) & (present <= high)]
    if not len(inside):
        raise InputError("no value lies between the boundary knots")
    knots = quantiles(inside, np.linspace(0, 1, count + 2)[1:-1])
    for end in (low, high):
        others = knots[knots != end]
        if not len(others):
            raise InputError(
                f"so many values equal {end:g} that every knot would lie there. Give knots, as "
                "in knots = c(2, 5), or use fewer degrees of freedom"
            )
        knots[knots == end] += (others[np.argmin(np.abs(others - end))] - end) / 8
    return knots

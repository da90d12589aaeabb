"""The path of the lasso, by least-angle regression (Efron et al., 2004)."""

from collections.abc import Iterator

import numpy as np

from pyrbridge.arrays import Floats, Ints

_ROUNDING = 1e-10


def active_sets(x: Floats, y: Floats) -> Iterator[Ints]:
    """The columns whose coefficients are not zero, on each stretch of a falling penalty.

    The columns of `x` have length one or zero. The fit minimises |y - x b|^2 plus the
    penalty on |b|. Between knots, the active columns' correlations with the residual fall together.
    """
    correlation = y @ x
    level, entering = np.abs(correlation).max(initial=0), int(np.argmax(np.abs(correlation)))
    end, barred = _ROUNDING * level, np.zeros(x.shape[1], np.bool_)
    active, beta, gram = np.empty(0, np.int64), np.empty(0), np.empty((0, 0))
    while level > end:
        if entering >= 0:
            barred[entering], cross = True, x[:, entering] @ x[:, active]
            if 1 - cross @ np.linalg.solve(gram, cross) > _ROUNDING:  # else it is aliased
                active, beta = np.append(active, entering), np.append(beta, 0.0)
                gram, smaller = np.ones((len(active),) * 2), gram
                gram[:-1, :-1], gram[-1, :-1], gram[:-1, -1] = smaller, cross, cross
        yield active
        direction = np.linalg.solve(gram, np.sign(correlation[active]))
        fall = x[:, active] @ direction @ x
        with np.errstate(divide="ignore", invalid="ignore"):
            rising = np.where(fall < 1 - _ROUNDING, (level - correlation) / (1 - fall), np.inf)
            falling = np.where(fall > _ROUNDING - 1, (level + correlation) / (1 + fall), np.inf)
            leaves = np.where(beta * direction < 0, -beta / direction, np.inf)
        joins = np.where(barred, np.inf, np.minimum(rising, falling))
        entering, leaving = int(joins.argmin()), int(leaves.argmin())
        step = max(min(joins[entering], leaves[leaving], level), 0.0)
        beta, correlation, level = beta + step * direction, correlation - step * fall, level - step
        if leaves[leaving] <= joins[entering]:
            barred[active[leaving]], entering, stay = False, -1, active != active[leaving]
            active, beta, gram = active[stay], beta[stay], gram[stay][:, stay]

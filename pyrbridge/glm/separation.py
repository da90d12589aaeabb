"""Which terms have no finite coefficient, because they fit some rows perfectly."""

import numpy as np

from pyrbridge.arrays import Bools, Floats, Ints
from pyrbridge.glm.fit import Fit
from pyrbridge.glm.kernels.algebra import triangle
from pyrbridge.glm.problem import Problem

# Only rows fitted this closely are examined. Any usable fit puts a separated row far closer.
_NEARLY_PERFECT = 1e-2
_ZERO = 1e-9


def separating_terms(problem: Problem, rows: Ints, fit: Fit) -> Bools:
    """Mark the terms needed for a direction that improves some rows without end, and moves no
    other.

    The fit only says where to look. The answer is a fact of the data, the same in each engine.
    """
    found = np.zeros(len(problem.design.terms) + 1, np.bool_)
    if not problem.family.can_separate or not len(fit.columns):
        return found[1:]
    x, y = problem.gather(rows, fit.columns), problem.y[rows]
    mu = problem.family.link.mean(fit.coefficients @ x + problem.offset[rows])
    lowest, highest = problem.family.mean_range
    at_edge = (y == lowest) | (y == highest)
    suspect = at_edge & (np.abs(y - mu) < _NEARLY_PERFECT)
    if not suspect.any():
        return found[1:]
    x = (x / np.sqrt((x**2).sum(axis=1, keepdims=True))).T
    directions, side = _null_space(x[~suspect]), np.where(y == highest, 1.0, -1.0)[:, None]
    if not directions.size:
        return found[1:]
    separated = suspect.copy()
    separated[suspect] = _can_gain(side[suspect] * (x[suspect] @ directions))
    if separated.any():
        directions = directions @ _null_space(x[suspect & ~separated] @ directions)
        association = np.abs((y - y.mean()) @ x)
        owner = problem.owner[fit.columns]
        found[_needed_terms(side[separated] * x[separated], directions, owner, association) + 1] = (
            True
        )
    return found[1:]


def _needed_terms(signed: Floats, directions: Floats, owner: Ints, association: Floats) -> Ints:
    """Terms that separate all the `signed` rows with no help from others, and none to spare.

    Once rows are separated, any small change in the direction still separates them, so noise has no
    finite coefficient either. Terms are set aside while that loses no row, the weakest first.
    """

    def moving() -> Ints:
        return np.flatnonzero((np.abs(directions).max(axis=1, initial=0) > 1e-6) & (owner >= 0))

    columns = moving()
    by_strength = owner[columns[np.argsort(-association[columns], kind="stable")]]
    terms = list(dict.fromkeys(by_strength.tolist()))
    for term in reversed(terms if len(terms) > 1 else []):
        others = directions @ _null_space(directions[owner == term])
        if others.size and _can_gain(signed @ others).all():
            directions = others
    return np.unique(owner[moving()])


def _null_space(x: Floats) -> Floats:
    if not len(x):
        return np.eye(x.shape[1])
    # A cross-product is quick, and exact enough unless some direction is nearly null.
    squares, directions = np.linalg.eigh(x.T @ x)
    null = directions[:, squares <= 1e-12]
    if not null.size or np.linalg.norm(x @ null) < 1e-3 * _ZERO:
        return null
    _, values, directions = np.linalg.svd(triangle(x))
    return directions[np.count_nonzero(values > _ZERO) :].T


def _can_gain(gains: Floats) -> Bools:
    """The rows that some z with `gains @ z >= 0` makes positive.

    The shortest z = gains' w over weights w >= 1 has `gains @ z >= 0`, and by Stiemke's lemma it
    is zero only if no row can gain. Rows that gain are set aside, and the rest asked again.
    """
    from scipy.optimize import nnls

    lengths = np.sqrt((gains**2).sum(axis=1))
    gained, undecided = np.zeros(len(gains), np.bool_), np.flatnonzero(lengths > _ZERO)
    while len(undecided):
        unit = gains[undecided] / lengths[undecided, None]
        extra = nnls(unit.T, -unit.sum(axis=0), maxiter=100 * len(unit))[0]
        gain = unit @ (unit.T @ (1 + extra)) > 1e-12 * (len(unit) + extra.sum()) + _ZERO
        if not gain.any():
            break
        gained[undecided[gain]] = True
        undecided = undecided[~gain]
    return gained

"""Few rows that have the cross-product of many, where most columns belong to one factor."""

import numpy as np

from pyrbridge.arrays import Floats, Ints
from pyrbridge.glm.kernels.algebra import triangle
from pyrbridge.glm.problem import Problem


def condensed_rows(
    problem: Problem, rows: Ints, columns: Ints, weights: Floats, response: Floats | None = None
) -> Floats | None:
    """F with F'F = A' diag(weights) A, for A the `columns` at `rows` and then the `response`. It
    is None unless most of the columns are `problem.indicator_columns`.

    As in an analysis of variance, F has a row for each level's mean, and then the triangle of the
    deviations from those means, which are zero in the factor's own columns.
    """
    first, level, base = problem.indicator_columns
    own = (columns >= first) & (columns < first + len(base))
    if 2 * np.count_nonzero(own) <= len(columns):
        return None
    others, indicators = problem.gather(rows, columns[~own]), columns[own] - first
    if response is not None:
        others, own = np.vstack([others, response]), np.append(own, False)
    present, level = np.unique(level[rows], return_inverse=True)
    totals = np.bincount(level, weights)
    means = np.array([np.bincount(level, weights * x) / totals for x in others])
    means = means.reshape(len(others), len(present))
    within = triangle(((others - means[:, level]) * np.sqrt(weights)).T)
    out = np.zeros((len(present) + len(within), len(own)))
    between = out[: len(present)]
    between[:, own], between[:, ~own] = base[indicators] + (present[:, None] == indicators), means.T
    between *= np.sqrt(totals)[:, None]
    out[len(present) :, ~own] = within
    return out

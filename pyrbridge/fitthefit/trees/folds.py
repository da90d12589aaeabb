"""Which rows a big tree is scored on."""

import numpy as np
import pandas as pd

from pyrbridge.arrays import Floats, Ints
from pyrbridge.design.predictors import Predictors

# The repeats in a factorial table are not copies, and holding out a whole cell would ask a tree
# about levels that it never saw. Such a table fills most of its grid, or is this small and coarse.
GRID_CELLS = 128
GRID_STEPS = 10


def row_groups(predictors: Predictors, fitted: Floats) -> Ints:
    """Number the groups of rows that must share a fold, in order of their fitted value.

    Copies of a row form a group: split up, they would let a tree look the answer up through any
    irrelevant column. The numbering ignores the order of the rows, and the columns' scales.
    """
    by_fit = np.argsort(fitted, kind="stable")
    cells = np.zeros(len(fitted), np.int64)
    coarse, grid = True, 1
    for values, levels in zip(predictors.values, predictors.levels, strict=True):
        codes, steps = pd.factorize(values[by_fit])
        cells = pd.factorize(cells * len(steps) + codes)[0]
        coarse &= levels > 0 or len(steps) <= GRID_STEPS
        grid *= len(steps)
    distinct = int(cells.max()) + 1
    if 2 * distinct > grid or (coarse and distinct <= GRID_CELLS):
        cells = np.arange(len(fitted))
    groups = np.empty_like(cells)
    groups[by_fit] = cells
    return groups


def draw_folds(groups: Ints, folds: int, seed: int) -> Ints:
    """A fold for each row. Each run of `folds` groups is dealt out at random, one to a fold."""
    runs = groups.max() // folds + 1
    dealt = np.random.default_rng(seed).permuted(np.tile(np.arange(folds), (runs, 1)), axis=1)
    return dealt.ravel()[groups]

"""The big tree of any subset, grown by rpart or natively under the same rules."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyrbridge.arrays import Bools, Floats, Ints
from pyrbridge.design.predictors import Predictors, Subset
from pyrbridge.fitthefit.trees.state import MAX_DEPTH, TREES_AT_ONCE, TreeProblem, new_workspace
from pyrbridge.options import Engine

CP = 1e-6
_JITTER = 1e-7

# Batches are sized to take about a second at most, so that Ctrl-C and progress are prompt.
_NATIVE_CELLS = 20_000_000
_RPART_CELLS = 200_000

SPARE_LIST_SPACE = 1 << 22


def min_split(min_leaf: int) -> int:
    """The fewest rows in a node that may be split."""
    return 2 * min_leaf + 1


@dataclass(frozen=True, eq=False)
class BigTrees:
    """`y` is the fit to be fitted, standardised: `centre + scale * y` gives it back.

    In a small node several columns often cut off the same rows. Both engines then take the first,
    and the columns are in order of strength, so that the user's order does not matter.
    """

    predictors: Predictors
    y: Floats
    centre: float
    scale: float
    entries: Ints | None  # the sorted columns of the native engine; None for rpart

    @classmethod
    def of(cls, predictors: Predictors, fit: Floats, engine: Engine) -> "BigTrees":
        centre, scale = float(fit.mean()), float(fit.std())
        y = (fit - centre) / scale
        predictors = predictors.reordered(np.argsort(-_strengths(predictors, y), kind="stable"))
        if len(pd.unique(y)) < len(y):
            # Equal values make splits tie exactly, and rounding would decide each engine's way.
            y += np.random.default_rng(0).uniform(-_JITTER, _JITTER, len(y))
        entries = _sorted_entries(predictors) if engine == "native" else None
        return cls(predictors, y, centre, scale, entries)

    @property
    def by_rpart(self) -> bool:
        return self.entries is None

    def batches(self, subsets: list[Subset]) -> list[list[Subset]]:
        """Cut `subsets` into the lists that `predict` takes."""
        cells = _RPART_CELLS if self.by_rpart else _NATIVE_CELLS
        each = len(self.y) * max(1, *map(len, subsets))
        size = min(max(cells // each, 1), TREES_AT_ONCE)
        return [subsets[first : first + size] for first in range(0, len(subsets), size)]

    def predict(self, subsets: list[Subset], held: Bools, min_leaf: int) -> Floats:
        """Fit `y` on the rows not `held`. Returns [subsets, held rows (all, if none is held)]."""
        holds = self.predictors.membership(subsets)
        if self.entries is None:
            return self._in_r(holds, held, min_leaf)
        return self._natively(self.entries, holds, held, min_leaf)

    def _in_r(self, holds: Bools, held: Bools, min_leaf: int) -> Floats:
        from pyrbridge.r.packages.rpart import big_tree_predictions

        sizes = {"minsplit": min_split(min_leaf), "minbucket": min_leaf}
        return big_tree_predictions(self.predictors, self.y, held, holds, **sizes, cp=CP)

    def _natively(self, entries: Ints, holds: Bools, held: Bools, min_leaf: int) -> Floats:
        from pyrbridge.fitthefit.trees.growth import grow_trees

        allowed_trees = (1 << np.arange(len(holds), dtype=np.int64)) @ holds
        columns = (entries, self.predictors.values, self.predictors.levels, allowed_trees)
        out = np.empty((len(holds), len(held)))
        problem = TreeProblem(*columns, self.y, held, min_split(min_leaf), min_leaf, CP, out)
        # Nodes shrink with depth, so only a very lopsided tree needs all that it could.
        per_depth = (int(np.count_nonzero(allowed_trees)) + 2) * len(held)
        most = (MAX_DEPTH + 2) * per_depth
        if not grow_trees(
            problem, new_workspace(problem, min(most, 8 * per_depth + SPARE_LIST_SPACE))
        ):
            grow_trees(problem, new_workspace(problem, most))
        return out[:, held] if held.any() else out


def _strengths(predictors: Predictors, y: Floats) -> Floats:
    """The sum of squares of `y` that each column explains: by a line, or by its levels' means."""
    strengths = np.zeros(len(predictors.levels))
    for column, values in enumerate(predictors.values):
        if predictors.levels[column]:
            codes = values.astype(np.intp)
            sums, counts = np.bincount(codes, y), np.bincount(codes)
            strengths[column] = np.sum(sums**2 / np.maximum(counts, 1))
        elif squares := (centred := values - values.mean()) @ centred:
            strengths[column] = (centred @ y) ** 2 / squares
    return np.round(strengths / len(y), 9)


def _sorted_entries(predictors: Predictors) -> Ints:
    """Each column's rows in its order, as `rank << 32 | row`."""
    entries = np.argsort(predictors.values, axis=1, kind="stable").astype(np.int64, copy=False)
    for rows, values, levels in zip(entries, predictors.values, predictors.levels, strict=True):
        rising = values[rows]
        if levels:
            rows |= rising.astype(np.int64) << 32
        else:
            rows[1:] |= np.cumsum(rising[1:] != rising[:-1], dtype=np.int64) << 32
    return entries

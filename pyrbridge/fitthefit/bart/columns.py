"""Predictors as the sampler sees them: a byte for each number, from its rank."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pyrbridge.arrays import Floats, Ints
from pyrbridge.design.predictors import Predictors
from pyrbridge.storage.codec import Storable

MAX_CUTS = 255
_ROW_BLOCK = 32  # rows are padded to whole vectors, so that no loop has a scalar remainder


class CodedColumns(NamedTuple):
    """Rule `k` of a numeric column sends the rows whose code exceeds `k` to the right."""

    codes: np.ndarray  # uint8 [columns, padded rows]; the number of cut points below the value
    levels: np.ndarray  # int32 [factors, padded rows]
    factor: Ints  # per column, its row of `levels`, or -1 if it is numeric
    choices: Ints  # per column, its number of cut points or of levels
    owner: Ints  # per column, its term
    rows: int
    terms: int


@dataclass(frozen=True, eq=False)
class CutPoints(Storable, tag="bart.cut_points"):
    """Where the trees may split. A factor with two levels is a number with one cut point."""

    values: Floats  # ascending within each column, column after column
    counts: Ints  # per column
    levels: Ints  # per column; 0 unless it is split by sets of levels

    @classmethod
    def of(cls, predictors: Predictors, numcut: int = 100) -> "CutPoints":
        """At most `numcut` for each column, evenly spaced in the ranks of its distinct values."""
        levels = np.where(predictors.levels > 2, predictors.levels, 0)
        cuts = [
            np.empty(0) if count else _cut_points(ordered, min(numcut, MAX_CUTS))
            for ordered, count in zip(np.sort(predictors.values, axis=1), levels, strict=True)
        ]
        return cls(np.concatenate(cuts), np.array([len(each) for each in cuts], np.int64), levels)

    def by_column(self) -> list[Floats]:
        return np.split(self.values, np.cumsum(self.counts)[:-1])

    def code(self, predictors: Predictors) -> CodedColumns:
        """Code the training rows, or new rows of the same columns."""
        rows, is_factor = predictors.rows, self.levels > 0
        padded = -(-rows // _ROW_BLOCK) * _ROW_BLOCK
        codes = np.zeros((len(self.counts), padded), np.uint8)
        for code, cuts, values in zip(codes, self.by_column(), predictors.values, strict=True):
            code[:rows] = cuts.searchsorted(values)
        levels = np.zeros((is_factor.sum(), padded), np.int32)
        levels[:, :rows] = predictors.values[is_factor]
        factor = np.where(is_factor, np.cumsum(is_factor) - 1, -1)
        choices, owner = self.counts + self.levels, np.array(predictors.owner, np.int64)
        return CodedColumns(codes, levels, factor, choices, owner, rows, len(predictors.terms))


def _cut_points(ordered: Floats, most: int) -> Floats:
    gaps = np.flatnonzero(ordered[1:] > ordered[:-1])
    if len(gaps) > most:
        gaps = gaps[(2 * np.arange(most) + 1) * len(gaps) // (2 * most)]
    below, above = ordered[gaps], ordered[gaps + 1]
    middle = below / 2 + above / 2
    return np.where(middle < above, middle, below)  # neighbouring floats have no middle


def code_columns(
    predictors: Predictors, new: Predictors | None = None, numcut: int = 100
) -> tuple[CodedColumns, CodedColumns | None]:
    """The training rows and the new rows, both coded by the training rows' cut points."""
    cuts = CutPoints.of(predictors, numcut)
    return cuts.code(predictors), None if new is None else cuts.code(new)

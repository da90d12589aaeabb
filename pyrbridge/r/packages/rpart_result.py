"""What `rpart` returns."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from pyrbridge.arrays import Floats, Ints
from pyrbridge.design.design import Design
from pyrbridge.design.predictors import predictors_of
from pyrbridge.errors import InputError
from pyrbridge.options import check_choice
from pyrbridge.results import Result, Table

LEFT, STAY, RIGHT = 1, 2, 3  # rpart's codes
Prediction = Literal["vector", "prob", "class"]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RpartFit(Result, tag="rpart.fit"):
    """`frame` has a row per node, numbered as in R: the children of node i are 2i and 2i + 1."""

    design: Design
    method: str
    frame: pd.DataFrame
    cptable: pd.DataFrame
    variable_importance: pd.Series
    where: Ints  # each training row's position in `frame`
    probabilities: pd.DataFrame | None  # nodes by classes

    column: Ints  # per node; negative at a leaf
    cut: Floats  # per node; a factor's is 0
    sides: np.ndarray  # [nodes, levels]; a number's are those of below the cut, and of the rest

    def _positions(self, newdata: Any) -> Ints:
        predictors = predictors_of(self.design.prediction_rows(newdata))
        numbers = self.frame.index.to_numpy()
        children = [self.frame.index.get_indexer(2 * numbers + side) for side in (0, 1)]
        following = np.column_stack([children[0], np.arange(len(numbers)), children[1]])
        position = np.zeros(predictors.rows, np.int64)
        while len(rows := np.flatnonzero(self.column[position] >= 0)):
            node = position[rows]
            values = predictors.values[self.column[node], rows]
            is_factor = predictors.levels[self.column[node]] > 0
            level = np.where(is_factor, values, values >= self.cut[node]).astype(int)
            position[rows] = following[node, self.sides[node, level] - LEFT]
            if (position[rows] == node).all():
                break
        return position

    def predict(self, newdata: Any = None, type: Prediction | None = None) -> Any:
        """As R's `predict`, without R: means or rates, or for classes a frame of probabilities.

        `type="class"` gives the most likely class.
        """
        position = self.where if newdata is None else self._positions(newdata)
        type = None if type is None else check_choice("type", type, Prediction)
        values = self.frame["yval"].to_numpy()[position]
        if type == "vector" or (type is None and self.probabilities is None):
            return values
        if self.probabilities is None:
            raise InputError(f'type={type!r} needs a tree with method="class".')
        if type == "class":
            return self.probabilities.columns.to_numpy()[values.astype(int) - 1]
        return self.probabilities.iloc[position].reset_index(drop=True)

    def headline(self) -> str:
        leaves = np.count_nonzero(self.column < 0)
        return f"rpart {self.method} tree of {self.design.response}: {leaves:,} leaves"

    def captioned_tables(self) -> list[Table]:
        nodes = (
            "As R's frame. Node i sends the rows that meet its rule to 2i, and the rest to 2i + 1."
        )
        complexity = "As R's cptable: errors relative to a tree with no split."
        importance = "The improvement from each variable's splits."
        return [
            Table("nodes", "Nodes", self.frame, nodes),
            Table("complexity", "Complexity", self.cptable, complexity),
            Table(
                "importance", "Variable importance", self.variable_importance.to_frame(), importance
            ),
        ]

    def notes(self) -> list[str]:
        return self.design.notes()

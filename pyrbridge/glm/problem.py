"""A design as the fits see it: numbered columns, and the terms that own them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyrbridge.arrays import Floats, Ints
from pyrbridge.design.coded_rows import CodedRows
from pyrbridge.design.design import Design
from pyrbridge.families import Family

_MANY_LEVELS = 24


@dataclass(frozen=True, eq=False)
class NumberedColumns:
    """The intercept, if there is one, and then the design's centred candidate columns."""

    design: CodedRows

    @cached_property
    def owner(self) -> Ints:
        """Each column's term; -1 for the intercept."""
        return np.concatenate([np.full(self.fixed, -1), self.design.structure.candidate_terms])

    @property
    def fixed(self) -> int:
        """How many leading columns are in every model."""
        return int(self.design.intercept)

    @property
    def width(self) -> int:
        return len(self.owner)

    @cached_property
    def first_column(self) -> Ints:
        """Term t owns the columns from `first_column[t]` up to `first_column[t + 1]`."""
        return np.searchsorted(self.owner, np.arange(len(self.design.terms) + 1))

    @cached_property
    def names(self) -> list[str]:
        """As in R, a predictor that has the intercept's name gets backticks."""
        own = self.design.structure.candidate_names
        return ["(Intercept)"] * self.fixed + [f"`{n}`" if n == "(Intercept)" else n for n in own]

    @cached_property
    def offset(self) -> Floats:
        offset = self.design.offset
        return np.zeros(len(self.design.rows)) if offset is None else offset

    @cached_property
    def indicator_columns(self) -> tuple[int, Ints, Floats]:
        """Of the factor with most levels, if it has many: its first column, which of its L columns
        marks each row (L for none), and each column's value in the rows that it does not mark."""
        design, widths = self.design, np.diff(self.first_column)
        for term in np.argsort(-widths)[: np.count_nonzero(widths >= _MANY_LEVELS)]:
            variable, *others = design.members[term]
            if design.predictors[variable].is_factor and not others:
                first = int(self.first_column[term])
                block = design.candidate_matrix[:, first - self.fixed :][:, : widths[term]]
                base = block.min(axis=0)
                marked = block > base + 0.5
                return first, np.where(marked.any(axis=1), marked.argmax(axis=1), len(base)), base
        return 0, np.zeros(len(design.rows), np.int64), np.empty(0)

    def model_columns(self, order: Iterable[int]) -> Ints:
        """The columns of the model that holds these terms, in this order."""
        candidates = self.design.structure.model_columns(order)
        return np.concatenate([np.arange(self.fixed), candidates + self.fixed])

    def gather(self, rows: Ints, columns: Ints | None = None, spare: int = 0) -> Floats:
        """Columns at `rows`, one to a row of the result, and `spare` unset rows after."""
        candidates = self.design.candidate_matrix.T
        out = np.empty(((self.width if columns is None else len(columns)) + spare, len(rows)))
        if columns is None:
            out[: self.fixed] = 1.0
            candidates.take(rows, axis=1, out=out[self.fixed : self.width], mode="clip")
            return out
        for target, column in zip(out, columns.tolist(), strict=False):
            if column < self.fixed:
                target[:] = 1.0
            else:
                candidates[column - self.fixed].take(rows, out=target, mode="clip")
        return out


@dataclass(frozen=True, eq=False)
class Problem(NumberedColumns):
    """The columns, with the response and the family to fit."""

    design: Design
    family: Family

    @cached_property
    def y(self) -> Floats:
        return self.design.y

    @cached_property
    def weights(self) -> Floats:
        """R's prior weights, which for successes and failures include the number of trials."""
        weights = np.ones(len(self.design.rows))
        for multiplier in (self.design.weights, self.design.trials):
            if multiplier is not None:
                weights *= multiplier
        return weights

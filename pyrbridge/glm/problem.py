"""A design as the fits see it: one numbered pool of columns, and the terms that own them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyrbridge.arrays import Floats, Ints
from pyrbridge.design.design import Design
from pyrbridge.families import Family


@dataclass(frozen=True, eq=False)
class Problem:
    """The pool is the intercept, if there is one, and then `design.recoding`'s centred columns."""

    design: Design
    family: Family

    @cached_property
    def owner(self) -> Ints:
        """Each pool column's term; -1 for the intercept."""
        return np.concatenate([np.full(self.fixed, -1), self.design.recoding.assign])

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
        return ["(Intercept)"] * self.fixed + list(self.design.recoding.columns)

    @cached_property
    def weights(self) -> Floats:
        """R's prior weights, which for successes and failures include the number of trials."""
        weights = np.ones(len(self.design.rows))
        for factor in (self.design.weights, self.design.trials):
            if factor is not None:
                weights *= factor
        return weights

    @cached_property
    def y(self) -> Floats:
        assert self.design.y is not None
        return self.design.y

    @cached_property
    def offset(self) -> Floats:
        offset = self.design.offset
        return np.zeros(len(self.design.rows)) if offset is None else offset

    def gather(self, rows: Ints, columns: Ints | None = None, spare: int = 0) -> Floats:
        """Pool columns at `rows`, one to a row of the result, and `spare` unset rows after."""
        pool = self.design.recoding.matrix.T
        out = np.empty(((self.width if columns is None else len(columns)) + spare, len(rows)))
        if columns is None:
            out[: self.fixed] = 1.0
            pool.take(rows, axis=1, out=out[self.fixed : self.width], mode="clip")
            return out
        for target, column in zip(out, columns.tolist(), strict=False):
            if column < self.fixed:
                target[:] = 1.0
            else:
                pool[column - self.fixed].take(rows, out=target, mode="clip")
        return out

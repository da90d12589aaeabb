"""The checked model that every engine works from."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pyrbridge.arrays import Bools, Floats, Ints
from pyrbridge.design import labels
from pyrbridge.design.coding import Column, Recoding, fill, lay_out, make_unique, starts_of
from pyrbridge.design.formula.terms import Term
from pyrbridge.design.variables import Variable
from pyrbridge.errors import listing
from pyrbridge.families import Family, find_family
from pyrbridge.storage.codec import Storable


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Design(Storable, tag="design"):
    """n rows, T live terms and k columns. `build_design` makes one."""

    formula: str
    response: str
    family: str
    event: str | None
    intercept: bool
    y: Floats  # None where there is no response
    weights: Floats | None
    trials: Floats | None
    offset: Floats | None

    terms: tuple[str, ...]
    all_terms: tuple[str, ...]
    aliased: dict[str, str]
    members: tuple[Term, ...]  # each live term's positions in `predictors`
    predictors: tuple[Variable, ...]
    values: Floats  # the model frame in Fortran order, factors as positions in their levels
    pool_centres: Floats  # of `recoding.matrix`
    column_aliased: Bools

    rows: Ints
    rows_given: int
    missing: dict[str, int]  # rows that each variable lacked
    weightless: int  # rows of weight zero or without trials

    outcome: Variable | None  # how to compute the response and offset of new rows
    offsets: tuple[Variable, ...]
    aliasing: str
    array_width: int | None = None  # of the data, if its columns had only positions
    settled: bool = True  # whether centres and aliasing are those of these very rows
    whole_terms: Design | None = None  # without rows: the design whose columns are these terms

    def __repr__(self) -> str:
        return f"<Design {self.formula!r}: {len(self.rows)} rows, {len(self.terms)} terms>"

    def __getstate__(self) -> dict[str, Any]:
        """Derived arrays are cheaper to rebuild than to send to another process."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @property
    def distribution(self) -> Family:
        """The record of the response's family, under its default link."""
        return find_family(self.family)

    @property
    def rows_dropped(self) -> int:
        return self.rows_given - len(self.rows) if self.missing or self.weightless else 0

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return labels.distinct_labels(self.predictors, [(v,) for v in range(len(self.predictors))])

    @cached_property
    def incidence(self) -> Bools:
        """[T, variables]: which variables each term multiplies."""
        incidence = np.zeros((len(self.terms), len(self.predictors)), bool)
        for t, term in enumerate(self.members):
            for v in term:
                incidence[t, v] = True
        return incidence

    @cached_property
    def contains(self) -> Bools:
        """[T, T]: `contains[s, t]` when term t is a proper margin of term s."""
        contains = np.zeros((len(self.terms),) * 2, bool)
        first = sum(len(term) == 1 for term in self.members)
        if first < len(self.terms):
            holding = self.incidence[first:].T.copy()
            for t, term in enumerate(self.members):
                contains[first + np.flatnonzero(holding[list(term)].all(axis=0)), t] = True
            np.fill_diagonal(contains, False)
        return contains

    @cached_property
    def frame_columns(self) -> dict[str, tuple[str, ...]]:
        pairs = list(zip(self.variables, self.predictors, strict=True))
        names = iter(make_unique([name + part for name, v in pairs for part in v.parts]))
        return {name: tuple(next(names) for _ in v.parts) for name, v in pairs}

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The evaluated predictors, uncentred: floats, or categories with the baseline first."""
        names = [name for columns in self.frame_columns.values() for name in columns]
        frame = pd.DataFrame(self.values, columns=names, copy=False)
        for variable, start in zip(self.predictors, starts_of(self.predictors), strict=False):
            if variable.is_factor:
                codes = self.values[:, start].astype(np.intp)
                frame[names[start]] = pd.Categorical.from_codes(codes, variable.levels)
        return frame

    @cached_property
    def pool(self) -> list[Column]:
        return lay_out(self.predictors, self.members, self.intercept, len(self.rows))

    @cached_property
    def in_full_model(self) -> Bools:
        """Which of the pool's columns `matrix` has."""
        return np.array([column.in_full_model for column in self.pool], bool)

    @cached_property
    def pool_matrix(self) -> Floats:
        matrix = fill(self.values, self.pool)
        matrix -= self.pool_centres
        return matrix

    @cached_property
    def recoding(self) -> Recoding:
        yields_to = np.zeros((len(self.pool), len(self.terms)), bool)
        for j, column in enumerate(self.pool):
            if column.yields_to:
                yields_to[j, list(column.yields_to)] = True
        names = tuple(column.name for column in self.pool)
        assign = np.array([column.term for column in self.pool], np.int64)
        return Recoding(self.pool_matrix, names, self.pool_centres, assign, yields_to)

    @cached_property
    def matrix(self) -> Floats:
        """[n, k]: R's model matrix without the intercept, less `centres`, in Fortran order."""
        if self.in_full_model.all():
            return self.pool_matrix
        return np.asfortranarray(self.pool_matrix[:, self.in_full_model])

    @cached_property
    def centres(self) -> Floats:
        return self.pool_centres[self.in_full_model]

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.pool if column.in_full_model)

    @cached_property
    def assign(self) -> Ints:
        return np.array([column.term for column in self.pool if column.in_full_model], np.int64)

    @cached_property
    def data_hash(self) -> str:
        """A digest of the values, names, levels and terms."""
        arrays = [self.values.T, self.y, self.weights, self.trials, self.offset]
        names = [(variable.name, variable.levels) for variable in self.predictors]
        described = [self.response, self.family, self.intercept, self.terms, self.all_terms, names]
        shapes = [None if array is None else array.shape for array in arrays]
        digest = hashlib.sha256(ascii([described, shapes]).encode())
        for array in arrays:
            if array is not None and array.size:
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def notes(self) -> list[str]:
        """What was done to the data, a sentence each."""
        notes = []
        if self.event is not None:
            notes.append(f"The event is {self.response} = {self.event}.")
        if self.missing:
            notes.append(self.missing_note())
        if self.weightless:
            notes.append(f"Rows dropped for zero weight or no trials: {self.weightless:,}.")
        if self.aliased:
            notes.append(self.aliased_note())
        for variable in (self.whole_terms or self).predictors:
            if variable.shift:
                notes.append(
                    f"{variable.name!r} is far from zero for its spread, so its interactions "
                    f"measure it from its mean, {variable.shift:.15g}."
                )
        return notes

    def missing_note(self) -> str:
        return (
            f"Dropped {self.rows_dropped - self.weightless:,} of {self.rows_given:,} rows for "
            f"missing values in {listing(self.missing)}."
        )

    def aliased_note(self) -> str:
        named = [f"{term!r} ({reason})" for term, reason in self.aliased.items()]
        more = f" and {len(named) - 12} more" if len(named) > 12 else ""
        return f"Removed as aliased: {'; '.join(named[:12])}{more}."

    def term_positions(self, names: str | Iterable[str], option: str = "keep") -> list[int]:
        """Positions in `terms` of one name or several, in any of their spellings."""
        return labels.find_terms(self, names, option)

    def take(self, positions: Any) -> Design:
        """Those of its rows, with the same terms, columns and centres."""
        chosen = np.arange(len(self.rows))[positions]

        def part(array: Any) -> Any:
            return None if array is None else array[chosen]

        return replace(
            self,
            values=self.values.T.take(chosen, axis=1).T,
            **{name: part(getattr(self, name)) for name in ("y", "weights", "trials", "offset")},
            rows=self.rows[chosen],
            missing={},
            weightless=0,
            settled=False,
        )

    def with_terms(self, names: str | Iterable[str]) -> Design:
        """The same rows with those terms only, in this design's order."""
        from pyrbridge.design.settle import restrict

        return restrict(self, sorted(self.term_positions(names, "terms")))

    def new_rows(self, data: Any, y: Any = None) -> Design:
        """The same levels, transformations and centres on other rows, matched by name.

        The response is `y`, or else is taken from `data` if it is there. `data` may also be rows
        taken from the design that this one was made from.
        """
        from pyrbridge.design.new_rows import apply_recipe

        return apply_recipe(self, data, y)

    def r_model(self) -> dict[str, Any]:
        """The `frame`, its `matrices` and the `terms` under names that are safe in R."""
        from pyrbridge.design.safe_names import r_model

        return r_model(self)

"""A model's terms, the lower-order terms of each, and the columns of every model made of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from pyrbridge.arrays import Bools, Ints
from pyrbridge.design.columns import Column, lay_out, make_unique
from pyrbridge.design.formula.terms import Term
from pyrbridge.design.labels import distinct_labels
from pyrbridge.design.variables import Variable, starts_of
from pyrbridge.storage.codec import Storable


@dataclass(frozen=True, eq=False, kw_only=True)
class TermStructure(Storable, tag="design.term_structure"):
    """T terms in R's order, which is by degree.

    R codes a factor by contrasts or by all its indicators according to the terms that come before
    it, so a smaller model may have a column that the full model lacks. The K `candidates` are all
    the columns that any model can have, and `model_columns` picks those of one model.
    """

    labels: tuple[str, ...]
    members: tuple[Term, ...]  # each term's positions in `variables`
    variables: tuple[Variable, ...]
    intercept: bool

    def __getstate__(self) -> dict[str, Any]:
        """Derived arrays are cheaper to rebuild than to send to another process."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def variable_labels(self) -> tuple[str, ...]:
        return distinct_labels(self.variables, [(v,) for v in range(len(self.variables))])

    @cached_property
    def frame_columns(self) -> dict[str, tuple[str, ...]]:
        """The names of each variable's columns in the model frame."""
        pairs = list(zip(self.variable_labels, self.variables, strict=True))
        names = iter(make_unique([name + part for name, v in pairs for part in v.parts]))
        return {name: tuple(next(names) for _ in v.parts) for name, v in pairs}

    @cached_property
    def starts(self) -> list[int]:
        """Where each variable's columns begin in the model frame, and at the end their number."""
        return starts_of(self.variables)

    def frame_positions(self, variables: Iterable[int]) -> list[int]:
        """The model frame's columns that hold those variables."""
        return [j for v in variables for j in range(self.starts[v], self.starts[v + 1])]

    @cached_property
    def degrees(self) -> Ints:
        """[T]: how many variables each term multiplies."""
        return np.array([len(term) for term in self.members], np.int64)

    @cached_property
    def interacting(self) -> frozenset[int]:
        """The variables that enter an interaction."""
        return frozenset(v for term in self.members if len(term) > 1 for v in term)

    @cached_property
    def incidence(self) -> Bools:
        """[T, variables]: which variables each term multiplies."""
        incidence = np.zeros((len(self.members), len(self.variables)), bool)
        for t, term in enumerate(self.members):
            for v in term:
                incidence[t, v] = True
        return incidence

    @cached_property
    def _main_effects(self) -> int:
        """How many terms come before the first interaction."""
        return int(np.count_nonzero(self.degrees == 1))

    @cached_property
    def contains(self) -> Bools:
        """[T, T]: `contains[s, t]` when t is a lower-order term of s."""
        contains = np.zeros((len(self.members),) * 2, bool)
        first = self._main_effects
        if first < len(self.members):
            holding = self.incidence[first:].T.copy()
            for t, term in enumerate(self.members):
                contains[first + np.flatnonzero(holding[list(term)].all(axis=0)), t] = True
            np.fill_diagonal(contains, False)
        return contains

    @cached_property
    def lower_order_pairs(self) -> Ints:
        """[pairs, 2]: an interaction, and one of its lower-order terms."""
        first = self._main_effects
        return np.ascontiguousarray(np.argwhere(self.contains[first:]) + np.array([first, 0]))

    def with_lower_order_terms(self, terms: Bools) -> Bools:
        """[..., T]: the marked terms, and all their lower-order terms."""
        first = self._main_effects
        if first == len(self.members):
            return terms
        return terms | (terms[..., first:] @ self.contains[first:])

    @cached_property
    def candidates(self) -> list[Column]:
        return lay_out(self.variables, self.members, self.intercept)

    @cached_property
    def candidate_names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.candidates)

    @cached_property
    def candidate_terms(self) -> Ints:
        """[K]: the term of each candidate, in ascending order."""
        return np.array([column.term for column in self.candidates], np.int64)

    @cached_property
    def omissions(self) -> Ints:
        """[pairs, 2]: a candidate, and a term. R omits the candidate if that term comes earlier."""
        pairs = [(j, t) for j, column in enumerate(self.candidates) for t in column.omitted_after]
        return np.array(pairs, np.int64).reshape(-1, 2)

    @property
    def is_recoded(self) -> bool:
        """Whether the columns of some term depend on the other terms in the model."""
        return len(self.omissions) > 0

    def model_columns(self, order: Iterable[int]) -> Ints:
        """The candidates that R fits for a model of these terms, in this order.

        The terms must respect marginality, and be in order of degree.
        """
        terms, absent = np.fromiter(order, np.int64), len(self.members)
        rank = np.full(absent, absent)
        rank[terms] = np.arange(len(terms))
        column_rank = rank[self.candidate_terms]
        if self.is_recoded:
            column, other = self.omissions.T
            column_rank[column[rank[other] < column_rank[column]]] = absent
        columns = (column_rank < absent).nonzero()[0]
        return columns[column_rank[columns].argsort(kind="stable")]

    @cached_property
    def full_model(self) -> Ints:
        """[k]: the candidates in the model of all the terms."""
        return self.model_columns(range(len(self.members)))

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The names of the full model's columns."""
        return tuple(self.candidate_names[j] for j in self.full_model.tolist())

    @cached_property
    def assign(self) -> Ints:
        """[k]: the term of each of the full model's columns."""
        return self.candidate_terms[self.full_model]

    def variables_of(self, terms: Iterable[int]) -> list[int]:
        """The variables that those terms use, in order."""
        return sorted({v for t in terms for v in self.members[t]})

    def subset(self, terms: Sequence[int]) -> tuple["TermStructure", list[int]]:
        """Those terms alone, and the model frame's columns that they need."""
        used = self.variables_of(terms)
        renumbered = {v: i for i, v in enumerate(used)}
        smaller = replace(
            self,
            labels=tuple(self.labels[t] for t in terms),
            members=tuple(tuple(renumbered[v] for v in self.members[t]) for t in terms),
            variables=tuple(self.variables[v] for v in used),
        )
        return smaller, self.frame_positions(used)

"""Terms to columns: R's treatment coding, in the full model and in every smaller one.

R leaves a factor's baseline out of a term when an earlier term holds all the term's other
variables. Without an intercept, the first factor of the model keeps its baseline regardless.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, product
from math import prod
from typing import NamedTuple

import numpy as np

from pyrbridge.arrays import Bools, Floats, Ints
from pyrbridge.design.formula.terms import Term
from pyrbridge.design.variables import Variable
from pyrbridge.errors import InputError, LimitError

MAX_COLUMNS = 50_000
MAX_CELLS = 500_000_000
# lm gives up on a column that is within 1e-7 of the others; products of variables whose means
# are together this many spreads from zero are about to be.
_FAR_FROM_ZERO = 1e6


class Column(NamedTuple):
    """A product of `pieces`: (column of the values, level or -1 for a number, shift)."""

    name: str
    term: int
    pieces: tuple[tuple[int, int, float], ...]
    yields_to: frozenset[int] = frozenset()

    @property
    def in_full_model(self) -> bool:
        return not self.yields_to or min(self.yields_to) > self.term


@dataclass(frozen=True, eq=False)
class Recoding:
    """The columns of every model that can be made of a design's terms.

    Take terms that respect marginality, in R's order (by degree). The model has the columns j
    whose term is among them and for which no earlier term t has `yields_to[j, t]`.
    """

    matrix: Floats
    columns: tuple[str, ...]
    centres: Floats
    assign: Ints
    yields_to: Bools


def starts_of(variables: Sequence[Variable]) -> list[int]:
    """Where each variable's columns begin in the values, and at the end their number."""
    return [0, *accumulate(len(variable.parts) for variable in variables)]


def term_label(variables: Sequence[Variable], term: Term) -> str:
    if len(term) == 1:
        return variables[term[0]].name
    return ":".join(variables[v].in_formula for v in term)


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise LimitError(
            f"The model matrix would have {rows:,} rows and at least {columns:,} columns. The "
            f"limits are {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. Use fewer rows, "
            "interactions or levels."
        )


def lay_out(
    variables: Sequence[Variable], terms: Sequence[Term], intercept: bool, rows: int
) -> list[Column]:
    """Every column that any model of these terms can have, term by term."""
    starts = starts_of(variables)
    baselines = _Baselines(variables, terms, intercept)
    columns: list[Column] = []
    for t, term in enumerate(terms):
        first = variables[term[0]]
        if len(term) == 1 and not first.is_factor:
            for i, part in enumerate(first.parts):
                columns.append(Column(first.name + part, t, ((starts[term[0]] + i, -1, 0.0),)))
            continue
        choices = []
        for v in term:
            variable, start = variables[v], starts[v]
            name = variable.name if len(term) == 1 else variable.in_formula
            if variable.is_factor:
                own = [
                    Column(name + x, t, ((start, i, 0.0),)) for i, x in enumerate(variable.levels)
                ]
                rivals = baselines.rivals(t, v)
                own[:1] = [] if rivals is None else [own[0]._replace(yields_to=rivals)]
            else:
                parts = enumerate(variable.parts)
                own = [Column(name + x, t, ((start + i, -1, variable.shift),)) for i, x in parts]
            choices.append(own)
        check_size(rows, len(columns) + prod(map(len, choices)))
        for backwards in product(*reversed(choices)):  # R varies the first variable fastest
            names, _, pieces, rival_sets = zip(*reversed(backwards), strict=True)
            columns.append(
                Column(":".join(names), t, sum(pieces, ()), frozenset().union(*rival_sets))
            )
    check_size(rows, len(columns))
    plain = {term for term in terms if len(term) == 1 and not variables[term[0]].is_factor}
    if len({column.name for column in columns}) < len(columns):
        order = sorted(range(len(columns)), key=lambda j: terms[columns[j].term] not in plain)
        for j, name in zip(order, make_unique([columns[j].name for j in order]), strict=True):
            columns[j] = columns[j]._replace(name=name)
    return columns


def make_unique(names: Sequence[str]) -> list[str]:
    """Number the repeats as R's `make.unique` does: the dummy g1 beside a column g1 is g1.1."""
    taken, repeats, unique = set(names), Counter[str](), []
    for name in names:
        spelling = name
        if name in repeats:
            while spelling in taken:
                repeats[name] += 1
                spelling = f"{name}.{repeats[name]}"
        repeats[name] += 0
        taken.add(spelling)
        unique.append(spelling)
    return unique


class _Baselines:
    def __init__(self, variables: Sequence[Variable], terms: Sequence[Term], intercept: bool):
        self.variables, self.terms, self.intercept = variables, terms, intercept
        self.present = set(terms)
        self.holding: dict[int, set[int]] = defaultdict(set)
        for t, term in enumerate(terms):
            for v in term:
                self.holding[v].add(t)
        self.with_factor = {
            t for v, held in self.holding.items() if variables[v].is_factor for t in held
        }

    def rivals(self, t: int, factor: int) -> frozenset[int] | None:
        """The terms that, coming earlier, cost term t the factor's baseline. None if one must."""
        term = self.terms[t]
        rest = tuple(v for v in term if v != factor)
        always_covered = not rest or rest in self.present
        may_be_first = not self.intercept and not any(self.variables[v].is_factor for v in rest)
        if always_covered and not may_be_first:
            return None

        def can_precede(others: set[int]) -> frozenset[int]:
            return frozenset(s for s in others if s != t and len(self.terms[s]) <= len(term))

        if always_covered:
            return can_precede(self.with_factor)
        covering = can_precede(set.intersection(*(self.holding[v] for v in rest)))
        if not may_be_first:
            return covering
        if covering - self.with_factor and can_precede(self.with_factor) - covering:
            raise InputError(
                f"Without an intercept, R's coding of {term_label(self.variables, term)!r} would "
                "depend on pairs of other terms, which is not supported. Keep the intercept, or "
                f"add the term {term_label(self.variables, rest)!r}."
            )
        return covering & self.with_factor


def fill(values: Floats, columns: Sequence[Column]) -> Floats:
    """The uncentred columns, in a new array in Fortran order."""
    matrix = np.empty((len(values), len(columns)), order="F")
    with np.errstate(all="ignore"):  # an overflow is reported with the column's name later
        for out, column in zip(matrix.T, columns, strict=True):
            for i, (position, level, shift) in enumerate(column.pieces):
                piece = values[:, position]
                piece = piece == level if level >= 0 else piece - shift if shift else piece
                if i:
                    out *= piece
                else:
                    out[:] = piece
    return matrix


def shiftable(terms: Sequence[Term], intercept: bool) -> set[int]:
    """The variables whose origin changes no model that respects marginality."""
    present = {*terms, *([()] if intercept else [])}
    tied = {v for term in terms for v in term if tuple(u for u in term if u != v) not in present}
    return {v for term in terms for v in term} - tied


def with_shifts(
    variables: Sequence[Variable], terms: Sequence[Term], intercept: bool, values: Floats
) -> tuple[Variable, ...]:
    """Move to their means the variables whose products would otherwise lose all precision."""
    interactions = [term for term in terms if len(term) > 1]
    starts = starts_of(variables)
    means, distances = {}, {}
    for v in {v for term in interactions for v in term}:
        if not variables[v].levels and len(variables[v].parts) == 1:
            with np.errstate(all="ignore"):
                means[v], spread = float(values[:, starts[v]].mean()), values[:, starts[v]].std()
                distances[v] = max(1.0, float(abs(means[v]) / spread)) if spread else 1.0
    far = {
        v
        for term in interactions
        if prod(distances.get(v, 1.0) for v in term) > _FAR_FROM_ZERO
        for v in term
        if distances.get(v, 1.0) > _FAR_FROM_ZERO ** (1 / len(term))
    }
    far = far and far & shiftable(terms, intercept)
    return tuple(
        replace(variable, shift=means[v] if v in far else 0.0)
        if v in far or variable.shift
        else variable
        for v, variable in enumerate(variables)
    )

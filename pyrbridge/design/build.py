"""From what the user passed to a checked Design."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from pyrbridge.arrays import Bools
from pyrbridge.design.coding import check_size, starts_of
from pyrbridge.design.design import Design
from pyrbridge.design.formula.expressions import BUILT_IN, check_finite
from pyrbridge.design.formula.table import Table
from pyrbridge.design.formula.terms import (
    Formula,
    Term,
    check_term_count,
    column_node,
    expand,
    names_in,
)
from pyrbridge.design.formula.values import Value
from pyrbridge.design.labels import distinct_labels
from pyrbridge.design.response import read_response, read_y
from pyrbridge.design.settle import settle, split_terms
from pyrbridge.design.variables import Evaluated, Variable, compute, learn_levels, missing_rows
from pyrbridge.errors import DataWarning, InputError, listing, warn
from pyrbridge.options import FamilyName, check_choice

Factors = Literal["term", "columns"]
Aliasing = Literal["linear", "duplicates"]


def build_design(
    formula: Any,
    data: Any = None,
    *,
    family: str | None = None,
    weights: Any = None,
    groups: Any = None,
    factors: Factors = "term",
    aliasing: Aliasing = "linear",
    response: bool = True,
) -> Design:
    """Check and code `(formula, data)` or `(X, y)`; with `response=False`, `X` alone.

    A column that `weights` or `groups` names is no predictor unless the formula names it too.
    `factors="columns"` makes each column of the model matrix a term. `aliasing="duplicates"`
    removes only constants and identical columns. A Design is returned as it is, except that the
    rows from `take` or `new_rows` get their own centres and aliasing.
    """
    family = None if family is None else check_choice("family", family, FamilyName)
    factors = check_choice("factors", factors, Factors)
    aliasing = check_choice("aliasing", aliasing, Aliasing)
    given = isinstance(formula, Design)
    if given and (data is not None or weights is not None or family not in (None, formula.family)):
        raise InputError("A Design already holds its data, weights and family. Pass it alone.")

    def unchecked() -> Design:
        reserved = [name for name in (weights, groups) if isinstance(name, str)]
        read = (
            formula
            if given
            else _read(formula, data, family, weights, reserved, aliasing, response)
        )
        return split_terms(read) if factors == "columns" else read

    design = settle(unchecked())  # unnamed, so that its values are freed if terms are removed
    if design.missing and not given:
        warn(design.missing_note(), DataWarning)
    if design.aliased != (formula.aliased if given else {}):
        warn(design.aliased_note(), DataWarning)
    return design


def _read(
    first: Any,
    second: Any,
    family: str | None,
    weights: Any,
    reserved: list[str],
    aliasing: str,
    response: bool,
) -> Design:
    if isinstance(first, str):
        table, formula, outcome = _from_formula(first, second, reserved, response)
    else:
        table, formula, outcome = _from_arrays(first, second, reserved, response)
    used = sorted({v for term in formula.terms for v in term})
    check_size(table.rows, len(used))
    predictors = [compute(formula.variables[v], formula.text, table) for v in used]
    offsets = [compute(node, formula.text, table) for node in formula.offsets]
    prior = None if weights is None else _read_weights(weights, table)

    everything = [*filter(None, [outcome]), *predictors, *offsets, *filter(None, [prior])]
    kept, missing, weightless = _usable_rows(everything, outcome, prior, table.rows)

    def rows_of(evaluated: Evaluated) -> Value:
        variable, value = evaluated
        value = value._replace(data=value.data[kept]) if missing or weightless else value
        check_finite(value.data, variable.name)
        return value

    variables = []
    values = np.empty((int(kept.sum()), starts_of([v for v, _ in predictors])[-1]), order="F")
    column = 0
    for evaluated in predictors:
        variable, value = evaluated[0], rows_of(evaluated)
        if value.kind in ("logical", "text", "factor"):
            variable = replace(variable, levels=learn_levels(value, variable.name))
        values.T[column : column + len(variable.parts)] = variable.code(value).T
        column += len(variable.parts)
        variables.append(variable)

    about: dict[str, Any] = {"response": "", "family": family or "gaussian"}
    about |= dict.fromkeys(["outcome", "y", "trials", "event"])
    if outcome:
        read = read_response(rows_of(outcome), outcome[0].name, family, prior is not None)
        about = {"family": read.family, "y": read.y, "trials": read.trials, "event": read.event}
        about |= {"response": outcome[0].name, "outcome": replace(outcome[0], levels=read.levels)}
    renumbered = {v: i for i, v in enumerate(used)}
    members = tuple(tuple(renumbered[v] for v in term) for term in formula.terms)
    labels = distinct_labels(variables, members)
    return Design(
        **about,
        formula=formula.text,
        intercept=formula.intercept,
        weights=rows_of(prior).data.copy() if prior else None,
        offset=np.sum([rows_of(offset).data for offset in offsets], axis=0) if offsets else None,
        offsets=tuple(variable for variable, _ in offsets),
        terms=labels,
        all_terms=labels,
        aliased={},
        members=members,
        predictors=tuple(variables),
        values=values,
        pool_centres=np.empty(0),
        column_aliased=np.empty(0, bool),
        rows=np.flatnonzero(kept),
        rows_given=table.rows,
        missing=missing,
        weightless=weightless,
        array_width=None if table.named else len(table.labels),
        aliasing=aliasing,
        settled=False,
    )


def _from_formula(
    text: str, data: Any, reserved: list[str], response: bool
) -> tuple[Table, Formula, Evaluated | None]:
    if data is None:
        raise InputError("A formula needs its data: pass a DataFrame as the second argument.")
    table = Table(data)
    formula = expand(text, table.labels, reserved)
    # A misspelt name after a minus sign would otherwise leave its column in the model.
    for node in formula.variables:
        for name in names_in(node):
            if node.kind == "name" or name not in BUILT_IN:
                table.require(name)
    if not response:
        return table, formula, None
    if formula.response is None:
        raise InputError(f"The formula {text!r} has no response. Name one before the '~'.")
    return table, formula, compute(formula.response, text, table)


def _from_arrays(
    X: Any, y: Any, reserved: list[str], response: bool
) -> tuple[Table, Formula, Evaluated | None]:
    table = Table(X, "X")
    names = [name for name in table.labels if name not in reserved]
    check_term_count(len(names))
    outcome = read_y(y, table) if response else None
    text = f"{outcome[0].in_formula} ~ ." if outcome else "~ ."
    terms: list[Term] = [(v,) for v in range(len(names))]
    return table, Formula(text, None, [column_node(n) for n in names], terms, [], True), outcome


def _read_weights(weights: Any, table: Table) -> Evaluated:
    if isinstance(weights, str):
        name, value = weights, table[weights]
    else:
        own = None if np.isscalar(weights) else table.beside(weights, "weights")
        if own is None or len(own.labels) != 1:
            raise InputError("weights must be one number for each row, or a column's name.")
        name, value = "weights", own[next(iter(own.labels))]
    if value.kind not in ("number", "logical") or np.any(value.data < 0):
        raise InputError(f"The weights ({name!r}) must be numbers that are zero or more.")
    return Variable(name), value


def _usable_rows(
    everything: list[Evaluated], outcome: Evaluated | None, prior: Evaluated | None, rows: int
) -> tuple[Bools, dict[str, int], int]:
    """Which rows stay, how many each variable lacks, and how many carry no weight."""
    counted = np.ones(rows, bool)
    if prior:
        counted &= prior[1].data != 0
    if outcome and outcome[1].kind == "matrix":
        counted &= outcome[1].data.any(axis=1)
    total = int(counted.sum())
    kept, missing = counted.copy(), {}
    for variable, value in everything:
        lacking = missing_rows(value)
        if lacking.any() and (count := int(np.count_nonzero(lacking & counted))):
            missing[variable.name] = count
            kept &= ~lacking
    if costly := [name for name, count in missing.items() if count > total / 2]:
        raise InputError(
            f"{listing(costly)} would cost most of the rows: {missing[costly[0]]:,} of {total:,} "
            "are missing or undefined. Leave it out, fill it in, or drop those rows yourself."
        )
    if kept.sum() < 2:
        cause = f" Values are missing in {listing(missing)}." if missing else ""
        cause += f" {rows - total} have zero weight or no trials." if total < rows else ""
        raise InputError(f"Only {kept.sum()} of the {rows} rows can be used: too few.{cause}")
    return kept, missing, rows - total

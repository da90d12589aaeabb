"""A fitted design's recipe, applied to other rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from pyrbridge.design.coding import fill, starts_of
from pyrbridge.design.design import Design
from pyrbridge.design.formula.table import Table
from pyrbridge.design.formula.values import Value
from pyrbridge.design.response import proportions, read_y
from pyrbridge.design.variables import Variable, check_complete
from pyrbridge.errors import InputError, listing


def apply_recipe(design: Design, data: Any, y: Any) -> Design:
    if isinstance(data, Design):
        return _recentred(design, data)
    table = Table(data, "the new data")
    source = design.whole_terms or design
    if not table.named:
        _check_unnamed(source, table)
    starts = starts_of(source.predictors)
    values = np.empty((table.rows, starts[-1]), order="F")
    for variable, start in zip(source.predictors, starts, strict=False):
        coded = variable.code(variable.on_new_rows(table))
        values[:, start : start + len(variable.parts)] = (
            coded if coded.ndim == 2 else coded[:, None]
        )
    if design.whole_terms:
        by_name = {column.name: column for column in source.pool}
        values = fill(values, [by_name[variable.name] for variable in design.predictors])
    offsets = [offset.code(offset.on_new_rows(table)) for offset in design.offsets]
    y, trials = _response(design, table, y)
    return replace(
        design,
        values=values,
        y=y,
        trials=trials,
        weights=None,
        offset=np.sum(offsets, axis=0) if offsets else None,
        rows=np.arange(table.rows),
        rows_given=table.rows,
        missing={},
        weightless=0,
        settled=False,
    )


def _check_unnamed(design: Design, table: Table) -> None:
    if design.array_width not in (None, len(table.labels)):
        raise InputError(
            f"The new data has {len(table.labels)} columns, but the fitted array had "
            f"{design.array_width}. Pass the same columns in the same order."
        )
    needed = [name for variable in design.predictors for name in variable.inputs()]
    if absent := [name for name in needed if name not in table]:
        raise InputError(
            f"The new data has no column {listing(absent)}. Columns are matched by name, and those "
            "of an array are x1, x2, ...: pass it in the same form as the fitted data."
        )


def _response(design: Design, table: Table, y: Any) -> tuple[Any, Any]:
    outcome = design.outcome
    if outcome is None:
        return None, None
    if y is not None:
        value = read_y(y, table)[1]
        check_complete(value, outcome.name)
        return _coded_response(outcome, value)
    try:
        return _coded_response(outcome, outcome.on_new_rows(table))
    except InputError:
        return None, None  # predictions need no response, so an absent or partial one is no fault


def _coded_response(outcome: Variable, value: Value) -> tuple[Any, Any]:
    if value.kind == "matrix":
        response = proportions(value, outcome.name)
        return response.y, response.trials
    return outcome.code(value).copy(), None


def _recentred(design: Design, other: Design) -> Design:
    """Rows of a design with the same origin, such as the test rows of a split."""
    held = {v.in_formula: i for i, v in enumerate(other.predictors)}
    starts = starts_of(other.predictors)
    columns: list[int] = []
    if design.whole_terms and not other.whole_terms:
        whole = _recentred(design.whole_terms, other)
        by_name = {column.name: column for column in whole.pool}
        values = fill(whole.values, [by_name[variable.name] for variable in design.predictors])
    else:
        for variable in design.predictors:
            i = held.get(variable.in_formula)
            if i is None or other.predictors[i].levels != variable.levels:
                raise InputError(f"The new rows lack {variable.name!r}, or code it differently.")
            columns.extend(range(starts[i], starts[i + 1]))
        values = other.values.T[columns].T
    row_fields = ("y", "weights", "trials", "offset", "rows", "rows_given", "missing", "weightless")
    theirs = {name: getattr(other, name) for name in row_fields}
    return replace(design, values=values, settled=False, **theirs)

"""The response and its family."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyrbridge.arrays import Floats
from pyrbridge.design.aliasing import check_magnitudes
from pyrbridge.design.formula.deparse import quote
from pyrbridge.design.formula.parser import parse
from pyrbridge.design.formula.table import Table
from pyrbridge.design.formula.values import Value, as_factor, recode, used_levels
from pyrbridge.design.variables import Evaluated, Variable, compute, refuse_numbers_as_text
from pyrbridge.errors import InputError, listing


class Response(NamedTuple):
    """`levels` are the two values that became 0 and 1, if there were such."""

    family: str
    y: Floats
    trials: Floats | None = None
    levels: tuple[str, ...] = ()
    event: str | None = None


def read_y(y: Any, table: Table) -> Evaluated:
    """The `y` that goes with an `X`, under a name that none of its columns has."""
    if y is None or isinstance(y, str):
        raise InputError("Pass a formula and its data, as in ('y ~ .', frame), or X and y.")
    own = table.beside(y, "y")
    names = list(own.labels)
    if len(names) > 1:
        text = f"cbind({', '.join(map(quote, names))})"
        return compute(parse(text), text, own)
    if not names:
        raise InputError("y has no column.")
    value = own[names[0]]
    named = isinstance(y, pd.DataFrame) or getattr(y, "name", None) not in (None, "")
    name = names[0] if named else "y"
    if name in table and np.array_equal(table[name].data, value.data, equal_nan=True):
        raise InputError(f"The response {name!r} is also a column of X. Drop it from X.")
    while name in table:
        name += "_"
    return Variable(name), value


def read_response(value: Value, name: str, family: str | None, weighted: bool) -> Response:
    """Check a complete, finite response against `family`, or infer the family."""
    response = _read(value, name, family, weighted)
    if response.y.min() == response.y.max():
        raise InputError(f"The response {name!r} is constant, so there is nothing to explain.")
    check_magnitudes(np.abs(response.y).max(keepdims=True), [name])
    if response.family == "gamma" and response.y.min() <= 0:
        raise InputError(
            f"family='gamma' needs a positive response, but {name!r} goes down to "
            f"{response.y.min():g}. Choose another family."
        )
    if response.family == "poisson" and not _are_counts(response.y):
        raise InputError(
            f"family='poisson' needs counts, but the response {name!r} has negative or fractional "
            "values. For a rate, model the count with offset(log(exposure))."
        )
    return response


def _are_counts(data: Floats) -> bool:
    return bool(data.min() >= 0 and np.abs(data - np.round(data)).max() < 1e-7)


def proportions(value: Value, name: str) -> Response:
    """Successes and failures as a proportion of trials."""
    if value.data.shape[1] != 2 or not _are_counts(value.data):
        raise InputError(
            f"The response {name!r} must be one column, or two columns of counts as in "
            "cbind(successes, failures)."
        )
    trials = value.data.sum(axis=1)
    return Response("binomial", value.data[:, 0] / np.maximum(trials, 1), trials)


def _read(value: Value, name: str, family: str | None, weighted: bool) -> Response:
    if value.kind == "matrix":
        if family not in (None, "binomial"):
            raise InputError(f"The response {name!r} has several columns: use family='binomial'.")
        return proportions(value, name)
    if value.kind == "number":
        low, high = value.data.min(), value.data.max()
        two_valued = np.all((value.data == low) | (value.data == high))
        if family not in (None, "binomial") or (family is None and not two_valued):
            return Response(family or "gaussian", value.data.copy())
        fractions = low >= 0 and high <= 1 and np.any(value.data % 1)
        if family and fractions and weighted:
            return Response("binomial", value.data.copy())
        if not two_valued:
            raise InputError(
                f"family='binomial' needs a response with two values, but {name!r} has more. Use "
                "cbind(successes, failures), or proportions with the trials as weights."
            )
    factor = as_factor(value)
    levels = used_levels(factor)
    if len(levels) > 2:
        if value.kind == "text":
            refuse_numbers_as_text(value, name)
        raise InputError(
            f"The response {name!r} has {len(levels)} categories ({listing(levels, 5)}), and only "
            "two can be modelled. Merge them, or compare one with the rest."
        )
    if value.kind == "text":
        levels = tuple(sorted(levels, key=str.casefold))  # "no" comes before "Yes"
    event = "True" if value.kind == "logical" else levels[-1]
    return Response(family or "binomial", recode(factor, levels), None, levels, event)

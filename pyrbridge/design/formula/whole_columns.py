"""R functions whose result depends on the whole column.

Each keeps what it learnt in `memory`, so that new rows are treated as the fitted ones were.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from pyrbridge.arrays import Floats
from pyrbridge.design.formula.values import (
    FALSE,
    TRUE,
    Value,
    as_factor,
    number,
    numbers,
    recode,
    scalar,
    strings,
    used_levels,
    whole,
)
from pyrbridge.errors import InputError, LimitError, listing

MAX_DEGREE = 25

Memory = dict[str, Any]

_QUARTILES = number([0, 0.25, 0.5, 0.75, 1])


def factor(
    x: Value,
    levels: Value | None = None,
    labels: Value | None = None,
    ordered: Value = FALSE,
    *,
    memory: Memory,
) -> Value:
    given = as_factor(x)
    if levels is not None:
        names = tuple(dict.fromkeys(name for name in strings(levels) if name is not None))
    else:
        # Levels that only new rows have go last, and are refused by name later on.
        known = memory.setdefault("levels", used_levels(given))
        names = tuple(dict.fromkeys([*known, *used_levels(given)]))
    codes = recode(given, names)
    if labels is None:
        return Value("factor", codes, names)
    renamed = tuple(map(str, strings(labels)))
    if len(set(renamed)) != len(names) or len(renamed) != len(names):
        raise InputError(f"it needs one label for each of the levels {listing(names)}")
    return Value("factor", codes, renamed)


def relevel(x: Value, ref: Value, *, memory: Memory) -> Value:
    if x.kind not in ("text", "factor") or len(ref.data) != 1:
        raise InputError('it needs a factor and one level, as in relevel(factor(g), "b")')
    if "ref" not in memory:
        by_position = {str(i + 1): label for i, label in enumerate(x.labels)}
        name = strings(ref)[0]
        memory["ref"] = name if ref.kind == "text" else by_position.get(name)
        if memory["ref"] not in x.labels:
            raise InputError(f"ref must be one of the levels {listing(x.labels)}")
    levels = tuple(dict.fromkeys([memory["ref"], *x.labels]))
    return Value("factor", recode(x, levels), levels)


def as_numeric(x: Value, *, memory: Memory) -> Value:
    if x.kind == "factor" or "levels" in memory:
        given = as_factor(x)
        levels = memory.setdefault("levels", given.labels)
        if unseen := [level for level in used_levels(given) if level not in levels]:
            raise InputError(f"the fitted data had no level {listing(unseen)}")
        return number(recode(given, levels) + 1)
    if x.kind != "text":
        return number(numbers(x))
    parsed = np.full(len(x.labels) + 1, np.nan)
    for i, label in enumerate(x.labels):
        try:
            parsed[i] = float(label)
        except ValueError:
            continue  # missing, as in R; the dropped rows are reported
    return number(parsed[np.nan_to_num(x.data, nan=-1).astype(np.intp)])


def as_integer(x: Value, *, memory: Memory) -> Value:
    return number(np.trunc(as_numeric(x, memory=memory).data))


def present_values(x: Value) -> Floats:
    present = numbers(x)[~np.isnan(x.data)]
    if len(present) < 2 or np.isinf(present).any():
        raise InputError("it needs at least two values, all finite")
    return present


def summary(
    function: Callable[[Floats], Any], x: Value, /, *, na_rm: Value = FALSE, memory: Memory
) -> Value:
    if "value" not in memory:
        memory["value"] = np.asarray(function(present_values(x))).tolist()
    return number(memory["value"])


def quantiles(values: Floats, probabilities: Floats) -> Floats:
    """Hyndman and Fan's type 7, rounded as in R: the last digit decides where `cut` puts a tie."""
    ordered, rank = np.sort(values), 1 + (len(values) - 1) * probabilities
    below, above = ordered[np.floor(rank).astype(int) - 1], ordered[np.ceil(rank).astype(int) - 1]
    return np.where(below == above, below, (1 - rank % 1) * below + rank % 1 * above)


def quantile(x: Value, probs: Value = _QUARTILES, na_rm: Value = FALSE, *, memory: Memory) -> Value:
    if not np.all((numbers(probs) >= 0) & (probs.data <= 1)):
        raise InputError("probs must lie between 0 and 1")
    return summary(lambda values: quantiles(values, probs.data), x, memory=memory)


def scale(x: Value, center: Value = TRUE, scale: Value = TRUE, *, memory: Memory) -> Value:
    if not memory:
        present = present_values(x)
        shift, spread = scalar(center, "center"), scalar(scale, "scale")
        if center.kind == "logical":
            shift *= float(present.mean())
        if scale.kind == "logical" and spread:
            spread = float(np.sqrt(np.sum((present - shift) ** 2) / (len(present) - 1)))
        memory.update(shift=shift, spread=spread or 1.0)
    return number((numbers(x) - memory["shift"]) / memory["spread"])


def poly(x: Value, degree: Value = TRUE, *, raw: Value = FALSE, memory: Memory) -> Value:
    """Orthonormal polynomials by their three-term recurrence, on x scaled to unit range."""
    order = whole(degree, "degree", 1)
    if order > MAX_DEGREE:
        raise LimitError(f"the degree may be at most {MAX_DEGREE}")
    powers = np.arange(1, order + 1)
    labels = tuple(map(str, powers))
    if scalar(raw, "raw"):
        return Value("matrix", numbers(x)[:, None] ** powers, labels)
    learning = not memory
    if learning:
        present = present_values(x)
        if len(np.unique(present)) <= order:
            raise InputError("the degree must be less than the number of distinct values")
        memory.update(shift=present.mean(), spread=np.ptp(present), steps=[], rows=len(present))
    z = (numbers(x) - memory["shift"]) / memory["spread"]
    columns, norm = [np.zeros_like(z), np.full_like(z, memory["rows"] ** -0.5)], 0.0
    for d in range(len(powers)):
        centre = np.nansum(z * columns[-1] ** 2) if learning else memory["steps"][d][0]
        column = (z - centre) * columns[-1] - norm * columns[-2]
        if learning:
            memory["steps"].append((centre, np.sqrt(np.nansum(column**2))))
        norm = memory["steps"][d][1]
        columns.append(column / norm)
    return Value("matrix", np.column_stack(columns[2:]), labels)

"""Factors made from other variables, with the levels and labels of R's `cut` and `interaction`."""

from collections import Counter
from itertools import pairwise, product
from math import prod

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
from pyrbridge.design.formula.whole_columns import Memory, present_values
from pyrbridge.errors import InputError, LimitError

MAX_INTERVALS = 1_000
MAX_COMBINATIONS = 100_000

_LABEL_DIGITS = number(3)
_DOT = Value("text", np.zeros(1), (".",))


def cut(
    x: Value,
    breaks: Value,
    labels: Value | None = None,
    include_lowest: Value = FALSE,
    right: Value = TRUE,
    dig_lab: Value = _LABEL_DIGITS,
    ordered_result: Value = FALSE,
    *,
    memory: Memory,
) -> Value:
    """The interval of each value, which is missing outside the breaks."""
    if not memory:
        memory["breaks"] = _learn_breaks(x, breaks).tolist()
    edges = memory["breaks"]
    closed_right = bool(scalar(right, "right"))
    closed_ends = bool(scalar(include_lowest, "include.lowest"))
    last = len(edges) - 2
    above = np.searchsorted(edges, numbers(x), "left" if closed_right else "right")
    codes = above.astype(float) - 1
    if closed_ends:
        codes[x.data == edges[0]], codes[x.data == edges[-1]] = 0, last
    codes[(codes < 0) | (codes > last)] = np.nan
    if labels is None:
        digits = min(whole(dig_lab, "dig.lab", 1), 22)
        return Value("factor", codes, _interval_labels(edges, digits, closed_right, closed_ends))
    if labels.kind == "logical" and labels.data.tolist() == [0]:
        return number(codes + 1)
    if len(labels.data) != last + 1:
        raise InputError(f"it needs one label for each of the {last + 1} intervals")
    return _merging_repeats(Value("factor", codes, tuple(map(str, strings(labels)))))


def _learn_breaks(x: Value, breaks: Value) -> Floats:
    given = numbers(breaks)
    intervals = whole(breaks, "the number of intervals", 2) if len(given) == 1 else len(given) - 1
    if intervals > MAX_INTERVALS:
        raise LimitError(f"it may have at most {MAX_INTERVALS:,} intervals")
    edges = _equal_widths(x, intervals) if len(given) == 1 else np.sort(given[~np.isnan(given)])
    if len(edges) < 2 or (edges[1:] == edges[:-1]).any():
        raise InputError("the breaks must all differ. Use fewer intervals")
    return edges + 0.0  # so that no label has -0


def _equal_widths(x: Value, intervals: int) -> Floats:
    """The outer breaks lie a thousandth of the range beyond the data."""
    present = present_values(x)
    low, high = present.min(), present.max()
    margin = (high - low or abs(low) or 1) / 1000
    if low == high:
        return np.linspace(low - margin, high + margin, intervals + 1)
    edges = np.linspace(low, high, intervals + 1)
    edges[[0, -1]] = low - margin, high + margin
    return edges


def _interval_labels(
    edges: list[float], digits: int, closed_right: bool, closed_ends: bool
) -> tuple[str, ...]:
    """With as many more digits, up to 12, as it takes to tell the breaks apart."""
    infinity = " Inf" if edges[0] == -np.inf else "Inf"  # R pads it to the width of -Inf
    for shown in range(digits, max(digits, 12) + 1):
        spelt = [infinity if e == np.inf else f"{e:.{shown}g}".replace("inf", "Inf") for e in edges]
        if len(set(spelt)) == len(spelt):
            break
    else:
        return tuple(f"Range_{i}" for i in range(1, len(edges)))
    labels = [f"({a},{b}]" if closed_right else f"[{a},{b})" for a, b in pairwise(spelt)]
    if closed_ends:
        end = 0 if closed_right else -1
        labels[end] = f"[{labels[end][1:-1]}]"
    return tuple(labels)


def interaction(
    first: Value, /, *rest: Value, drop: Value = FALSE, sep: Value = _DOT, lex_order: Value = FALSE
) -> Value:
    """One level for each combination. The first factor varies fastest, unless `lex.order`."""
    factors = [as_factor(value) for value in (first, *rest)]
    if len({len(factor.data) for factor in factors}) > 1:
        raise InputError("its arguments differ in length")
    if sep.kind != "text" or len(sep.data) != 1:
        raise InputError('sep must be one string, as in sep = "_"')
    if prod(len(factor.labels) for factor in factors) > MAX_COMBINATIONS:
        raise LimitError(f"it may have at most {MAX_COMBINATIONS:,} combinations of levels")
    step = 1 if scalar(lex_order, "lex.order") else -1
    codes = np.zeros(len(first.data))
    for factor in factors[::step]:
        codes = codes * len(factor.labels) + factor.data
    combinations = product(*(factor.labels for factor in factors[::step]))
    separator = str(strings(sep)[0])
    crossed = Value("factor", codes, tuple(separator.join(c[::step]) for c in combinations))
    used = used_levels(crossed)
    if shared := [label for label, count in Counter(used).items() if count > 1]:
        raise InputError(
            f'different combinations would share the label {shared[0]!r}. Set sep, as in sep = "_"'
        )
    if scalar(drop, "drop"):
        return Value("factor", recode(crossed, used), used)
    return _merging_repeats(crossed)


def _merging_repeats(factor: Value) -> Value:
    levels = tuple(dict.fromkeys(factor.labels))
    return Value("factor", recode(factor, levels), levels)

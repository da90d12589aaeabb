"""Passes over the rows. Each masks by leaf label, with no branch, so that it vectorises.

`labels` is uint8 and `residual` float32, both [padded rows]. A pass serves two leaves at once.
Beside floats, labels are compared as int32: to widen a mask of bytes costs more.
"""

import numpy as np

from pyrbridge.compiled import tiny_kernel, workspace_kernel
from pyrbridge.fitthefit.bart.columns import CodedColumns

_ZERO, _ONE = np.float32(0), np.float32(1)
_LOW_BITS = 0xFFFFFFFF


@workspace_kernel
def add_to_leaves(
    labels: np.ndarray, residual: np.ndarray, a: int, to_a: float, b: int, to_b: float
) -> None:
    first, second = np.int32(a), np.int32(b)
    to_first, to_second = np.float32(to_a), np.float32(to_b)
    for row in range(len(labels)):
        label = np.int32(labels[row])
        residual[row] += to_first if label == first else to_second if label == second else _ZERO


@workspace_kernel
def sum_leaves(
    labels: np.ndarray, residual: np.ndarray, weights: np.ndarray, a: int, b: int
) -> tuple[float, float]:
    """The weighted sums of the residuals in leaves `a` and `b`."""
    first, second = np.int32(a), np.int32(b)
    in_first = in_second = _ZERO
    weighted = len(weights) > 0
    for row in range(len(labels)):
        label, value = np.int32(labels[row]), residual[row]
        if weighted:
            value *= weights[row]
        in_first += value if label == first else _ZERO
        in_second += value if label == second else _ZERO
    return float(in_first), float(in_second)


@workspace_kernel
def sum_right(
    labels: np.ndarray,
    residual: np.ndarray,
    weights: np.ndarray,
    a: int,
    to_a: float,
    b: int,
    to_b: float,
    codes: np.ndarray,
    cut: int,
) -> tuple[float, float, float, float]:
    """Of the rows in leaves `a` and `b` whose code exceeds `cut`: their number, their weight, and
    their weighted sum as it would be after `add_to_leaves`. Then the weight of the other rows in
    those leaves, or -1 if there are no weights."""
    first, second, last_left = np.int32(a), np.int32(b), np.int32(cut)
    to_first, to_second = np.float32(to_a), np.float32(to_b)
    rows = weight = total = left_weight = _ZERO
    if len(weights) == 0:
        for row in range(len(labels)):
            label = np.int32(labels[row])
            is_right = np.float32(
                ((label == first) | (label == second)) & (np.int32(codes[row]) > last_left)
            )
            rows += is_right
            total += is_right * (residual[row] + (to_first if label == first else to_second))
        return float(rows), float(rows), float(total), -1.0
    for row in range(len(labels)):
        label, given = np.int32(labels[row]), weights[row]
        inside = given if (label == first) | (label == second) else _ZERO
        on_right = inside if np.int32(codes[row]) > last_left else _ZERO
        rows += _ONE if on_right > _ZERO else _ZERO
        weight += on_right
        left_weight += inside - on_right
        total += on_right * (residual[row] + (to_first if label == first else to_second))
    return float(rows), float(weight), float(total), float(left_weight)


@workspace_kernel
def divide(labels: np.ndarray, a: int, b: int, codes: np.ndarray, cut: int) -> None:
    """Label the rows of leaves `a` and `b` anew: `b` if their code exceeds `cut`, else `a`."""
    first, second, last_left = np.uint8(a), np.uint8(b), np.uint8(cut)
    for row in range(len(labels)):
        label = labels[row]
        side = second if codes[row] > last_left else first
        labels[row] = side if (label == first) | (label == second) else label


@tiny_kernel
def level_side(level: int, rule: int) -> int:
    """1 if the rule sends the level right. Rule `-1 - k` sends level k alone. Any other rule
    seeds a hash that tosses a coin for each level, so a set of any size takes one integer."""
    mixed = ((np.int64(level) + 1) * 0x3C6EF372 + rule) & _LOW_BITS
    mixed = ((mixed ^ (mixed >> 16)) * 0x21F0AAAD) & _LOW_BITS
    mixed = ((mixed ^ (mixed >> 15)) * 0x735A2D97) & _LOW_BITS
    return int(level == -1 - rule) if rule < 0 else int(mixed >> 31)


@workspace_kernel
def _fill_sides(levels: np.ndarray, rule: int, sides: np.ndarray) -> None:
    for row in range(len(sides)):
        sides[row] = level_side(levels[row], rule)


@tiny_kernel
def rule_codes(
    columns: CodedColumns, column: int, rule: int, sides: np.ndarray
) -> tuple[np.ndarray, int]:
    """Any rule as codes and a cut. A factor's codes are written to `sides`."""
    if columns.factor[column] < 0:
        return columns.codes[column], rule
    _fill_sides(columns.levels[columns.factor[column]], rule, sides)
    return sides, 0

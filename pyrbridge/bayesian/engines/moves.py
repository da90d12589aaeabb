"""The steps that the native samplers propose.

A move toggles a fixed set of terms, so it is its own reverse and needs no Hastings ratio. A scan
tries each term alone, and then some joint moves. Those let correlated terms change places, or
enter together, without passing through the poor models in between.
"""

from typing import NamedTuple

import numpy as np

from pyrbridge.arrays import Floats, Ints
from pyrbridge.bayesian.model_space import ModelSpace
from pyrbridge.bayesian.regression import Regression

# Accepting every uphill move would flip equally good terms in lockstep for ever.
ACCEPTANCE = 0.95
LARGEST_LOG_RATIO = 600.0  # of two models' weights, so that sums of ratios stay finite
# Moves of settled terms take the longest fits and all but never succeed, so only one scan in this
# many tries them. A fixed schedule leaves the posterior as it is.
RARELY = 8

_PARTNERS = 3
_STRENGTHS = np.array([0.3, 0.6, 0.8, 0.9, 0.95])  # a pair is listed once for each that it passes
_BLOCK = 256


class Moves(NamedTuple):
    """Move m toggles `terms[start[m]:start[m + 1]]`. The first T are the single terms."""

    start: Ints
    terms: Ints
    joint_per_scan: int


def plan_moves(space: ModelSpace, regression: Regression) -> Moves:
    count = len(space.kept)
    joint = _with_lower_order_terms(space)
    if count > 1:
        joint += _correlated_pairs(regression.gram[:-1, :-1], space)
        if regression.precision is not None:
            joint += _correlated_pairs(regression.precision, space)
    moves = [[term] for term in range(count)] + joint
    start = np.cumsum([0, *map(len, moves)], dtype=np.int64)
    terms = np.array([term for move in moves for term in move], np.int64)
    return Moves(start, terms, min(len(joint), (count + 1) // 2))


def widest_move(space: ModelSpace, moves: Moves) -> int:
    """The most columns that any move toggles."""
    return int(np.add.reduceat(space.widths[moves.terms], moves.start[:-1]).max())


def _with_lower_order_terms(space: ModelSpace) -> list[list[int]]:
    """Each interaction with one of its lower-order terms, and with all of them."""
    pairs = space.hierarchy[~space.kept[space.hierarchy].any(axis=1)].tolist()
    groups: dict[int, list[int]] = {}
    for term, lower in pairs:
        groups.setdefault(term, [term]).append(lower)
    return pairs + [group for group in groups.values() if len(group) > 2]


def _correlated_pairs(products: Floats, space: ModelSpace) -> list[list[int]]:
    """Each free term with those most correlated with it, by their closest columns."""
    owner = np.repeat(np.arange(len(space.kept)), space.widths)
    scale = np.where(space.kept[owner], 0.0, np.maximum(products.diagonal(), 1e-300) ** -0.5)
    strengths: dict[tuple[int, int], float] = {}
    for start in range(0, len(owner), _BLOCK):
        rows = slice(start, start + _BLOCK)
        block = np.abs(products[rows]) * scale * scale[rows, None]
        block[owner[rows, None] == owner] = 0.0
        for _ in range(_PARTNERS):
            at = np.arange(len(block)), block.argmax(axis=1)
            found = zip(
                owner[rows].tolist(), owner[at[1]].tolist(), block[at].tolist(), strict=True
            )
            for a, b, strength in found:
                pair = (a, b) if a < b else (b, a)
                strengths[pair] = max(strength, strengths.get(pair, 0.0))
            block[at] = 0.0
    copies = np.searchsorted(_STRENGTHS, list(strengths.values())).tolist()
    return [list(pair) for pair, n in zip(strengths, copies, strict=True) for _ in range(n)]

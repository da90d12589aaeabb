"""The trees of many draws as plain arrays, and prediction from them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pyrbridge.compiled import as_int, workspace_kernel
from pyrbridge.fitthefit.bart.columns import CodedColumns
from pyrbridge.fitthefit.bart.rows import add_to_leaves, divide, rule_codes
from pyrbridge.fitthefit.bart.state import LEAF, MAX_LEAVES, PADDING
from pyrbridge.storage.codec import Storable

CELLS_AT_ONCE = 2**18  # draws times rows


@dataclass(frozen=True, eq=False)
class Forest(Storable, tag="bart.native_forest"):
    """Nodes in preorder, tree after tree. A draw of f is `centre + scale * sum of leaves`."""

    column: np.ndarray  # int32; LEAF at a leaf
    payload: np.ndarray  # int32; a split's rule, or the bits of a leaf's float32 value
    trees: int  # in each draw
    draws: int
    centre: float
    scale: float

    @classmethod
    def joined(cls, parts: list["Forest"]) -> "Forest":
        column = np.concatenate([part.column for part in parts])
        payload = np.concatenate([part.payload for part in parts])
        draws, first = sum(part.draws for part in parts), parts[0]
        return cls(column, payload, first.trees, draws, first.centre, first.scale)

    def sums(self, columns: CodedColumns) -> Iterator[np.ndarray]:
        """The sums of leaves, a few draws at a time, as float32 [draws, rows]."""
        padded = columns.codes.shape[1]
        step, node = max(1, CELLS_AT_ONCE // max(padded, 1)), 0
        column, payload = (np.require(a, np.int32, ["C", "W"]) for a in (self.column, self.payload))
        scratch = np.empty((3, padded + MAX_LEAVES), np.uint8)
        for first in range(0, self.draws, step):
            out = np.zeros((min(step, self.draws - first), padded), np.float32)
            node = _sum_trees(
                column, payload, payload.view(np.float32), node, self.trees, columns, scratch, out
            )
            yield out[:, : columns.rows]


@workspace_kernel
def _sum_trees(
    column: np.ndarray,
    rule: np.ndarray,
    value: np.ndarray,
    node: int,
    trees: int,
    columns: CodedColumns,
    scratch: np.ndarray,
    out: np.ndarray,
) -> int:
    """Add `trees` trees to each row of `out`, from `node` on, and return the next node."""
    labels, sides = scratch[0, : out.shape[1]], scratch[1, : out.shape[1]]
    pending = scratch[2]  # the labels of the subtrees yet to visit
    for draw in range(len(out)):
        sums = out[draw]
        for _ in range(trees):
            for row in range(len(labels)):
                labels[row] = 0
            pending[0], waiting, leaves = 0, 1, as_int(1)
            held, held_value = as_int(PADDING), 0.0
            while waiting:
                label = as_int(pending[waiting - 1])
                if column[node] != LEAF:
                    codes, cut = rule_codes(
                        columns, as_int(column[node]), as_int(rule[node]), sides
                    )
                    divide(labels, label, leaves, codes, cut)
                    pending[waiting - 1], pending[waiting] = leaves, label
                    waiting, leaves = waiting + 1, leaves + 1
                else:
                    waiting -= 1
                    if held == PADDING and waiting:
                        held, held_value = label, np.float64(value[node])
                    else:
                        add_to_leaves(
                            labels, sums, label, np.float64(value[node]), held, held_value
                        )
                        held = as_int(PADDING)
                node += 1
    return node

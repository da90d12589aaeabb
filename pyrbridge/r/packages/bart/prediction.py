"""Kernels that drop rows down a `BartForest`."""

import numpy as np

from pyrbridge.arrays import Floats, Ints
from pyrbridge.compiled import kernel


@kernel
def subtree_ends(column: np.ndarray) -> Ints:
    """The node after each node's subtree. In preorder, `ends[node + 1]` is the right child."""
    ends = np.empty(len(column), np.int64)
    for node in range(len(column) - 1, -1, -1):
        ends[node] = node + 1 if column[node] < 0 else ends[ends[node + 1]]
    return ends


@kernel
def add_leaves(
    column: np.ndarray, value: Floats, ends: Ints, root: int, trees: int, x: Floats, out: Floats
) -> int:
    """Add `trees` trees to each row of `out`, from `root` on. `x` is [columns, rows].

    All rows step through a tree's nodes together, which needs no branch and so vectorises.
    Returns the next root.
    """
    rows = x.shape[1]
    at = np.empty(rows, np.int64)
    for draw in range(len(out)):
        for _ in range(trees):
            for row in range(rows):
                at[row] = root
            for node in range(root, ends[root]):
                split, number = column[node], value[node]
                if split < 0:
                    for row in range(rows):
                        out[draw, row] += number if at[row] == node else 0.0
                else:
                    right = ends[node + 1]
                    for row in range(rows):
                        child = node + 1 if x[split, row] <= number else right
                        at[row] = child if at[row] == node else at[row]
            root = ends[root]
    return root

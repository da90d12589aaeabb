"""The state of a walk that grows many trees at once. `tree_growth` has the walk itself."""

from typing import NamedTuple

import numpy as np

from pyrbridge.arrays import Bools, Floats, Ints

TREES_AT_ONCE = 63  # a set of trees is the bits of one integer
MAX_DEPTH = 30  # rpart's

# A node has a list of its rows for each column still in play, `step` apart from `at`, and a list
# of the rows that it is to predict.
_NODE = np.dtype(
    [(name, np.int64) for name in ("at", "step", "size", "targets_at", "targets")]
    + [("mean", np.float64), ("squares", np.float64)]
)
# What two sibling nodes share: the trees that reach them, their number of lists, and where unused
# space starts. `open` is the sibling being grown, and `waiting` its trees that have yet to split.
_TIER = np.dtype([(name, np.int64) for name in ("trees", "width", "free", "open", "waiting")])
# A list's column, and its best split of the open node.
_OFFER = np.dtype([("column", np.int64), ("gain", np.float64), ("left", np.int64)])


class Job(NamedTuple):
    """Fit `y` on the rows not `held`, and predict those that are (or all, if none is)."""

    entries: Ints  # [columns, rows]: each column's list of all rows
    values: Floats  # [columns, rows]
    levels: Ints  # per column; 0 if it is numeric
    users: Ints  # per column, the trees that may split on it
    y: Floats
    held: Bools
    min_split: int
    min_leaf: int
    cp: float
    out: Floats  # [trees, rows]


class Walk(NamedTuple):
    """Scratch space. The first four are indexed by depth."""

    tiers: np.ndarray
    nodes: np.ndarray  # [depth, sibling]
    offers: np.ndarray  # [depth, list]
    costs: Floats  # [depth, tree]: of the siblings' finished subtrees
    lists: Ints  # a stack: children's lists follow their parent's
    side: np.ndarray  # per row, the child that it goes to
    balance: Floats
    ranked: Floats
    level_side: Ints


def new_walk(job: Job, list_space: int) -> Walk:
    columns, rows = job.entries.shape
    depths, levels = MAX_DEPTH + 1, job.levels.max()
    return Walk(
        np.zeros(depths, _TIER),
        np.zeros((depths, 2), _NODE),
        np.empty((depths, columns), _OFFER),
        np.zeros((depths, TREES_AT_ONCE)),
        np.empty(list_space, np.int64),
        np.empty(rows, np.int8),
        np.zeros(rows),
        np.empty((levels, 3)),
        np.empty(levels, np.int64),
    )

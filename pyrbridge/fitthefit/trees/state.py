"""The state of a traversal that grows many trees at once. `growth` has the traversal itself."""

from typing import NamedTuple

import numpy as np

from pyrbridge.arrays import Bools, Floats, Ints

TREES_AT_ONCE = 63  # a set of trees is the bits of one integer
MAX_DEPTH = 30  # rpart's


def _record(**fields: type) -> np.dtype:
    """Fields that read as attributes, in plain Python as in numba. So none may be named like an
    attribute of numpy's scalars, such as `size` or `mean`."""
    return np.dtype((np.record, list(fields.items())))


# A node has a list of its `rows` for each column still in play, `step` apart from `at`, and a list
# of the `targets` that it is to predict. `value` is its mean, and `squares` its sum of squares.
_NODE = _record(at=int, step=int, rows=int, targets_at=int, targets=int, value=float, squares=float)
# What two sibling nodes share: the trees that reach them, their number of lists, and where unused
# space starts. `open` is the sibling being grown, and `waiting` its trees that have yet to split.
_SIBLINGS = _record(trees=int, width=int, free=int, open=int, waiting=int)
# A list's column, and its best split of the open node, which sends `left` rows left.
_CANDIDATE = _record(column=int, gain=float, left=int)
# A factor's level within a node: its rows, and their mean deviation from the node's mean.
_LEVEL = _record(deviation=float, rows=int, level=int)


class TreeProblem(NamedTuple):
    """Fit `y` on the rows not `held`, and predict those that are (or all, if none is)."""

    entries: Ints  # [columns, rows]: each column's list of all rows
    values: Floats  # [columns, rows]
    levels: Ints  # per column; 0 if it is numeric
    allowed_trees: Ints  # per column, the trees that may split on it
    y: Floats
    held: Bools
    min_split: int
    min_leaf: int
    cp: float
    out: Floats  # [trees, rows]


class Workspace(NamedTuple):
    """Scratch space. The first four are indexed by depth."""

    siblings: np.ndarray
    nodes: np.ndarray  # [depth, sibling]
    candidates: np.ndarray  # [depth, list]
    costs: Floats  # [depth, tree]: of the siblings' finished subtrees
    lists: Ints  # a stack: children's lists follow their parent's
    side: np.ndarray  # per row, the child that it goes to
    balance: Floats  # [rows]: see `numeric_split`
    ranked: np.ndarray  # [levels]: those in the open node, by rising mean
    level_side: Ints  # per level, the child that it goes to


def new_workspace(problem: TreeProblem, list_space: int) -> Workspace:
    """`list_space` is the number of entries that the stack of lists can hold."""
    columns, rows = problem.entries.shape
    depths, levels = MAX_DEPTH + 1, problem.levels.max()
    return Workspace(
        np.zeros(depths, _SIBLINGS),
        np.zeros((depths, 2), _NODE),
        np.empty((depths, columns), _CANDIDATE),
        np.zeros((depths, TREES_AT_ONCE)),
        np.empty(list_space, np.int64),
        np.empty(rows, np.int8),
        np.zeros(rows),
        np.empty(levels, _LEVEL),
        np.empty(levels, np.int64),
    )

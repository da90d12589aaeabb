"""Grow the big trees of many subsets at once.

Subsets that differ in a column or two mostly choose the same splits. So one walk serves them
all: a node is scanned once on every column that some tree there may use, the trees are grouped
by the column that each prefers, and each group goes down its own pair of children.
"""

from collections.abc import Callable

import numpy as np
from numba.cpython.unsafe import numbers

from pyrbridge.compiled import workspace_kernel
from pyrbridge.fitthefit.trees.splits import (
    NO_SPLIT,
    ROW,
    factor_split,
    numeric_split,
    partition,
    rank_levels,
    walk_step,
)
from pyrbridge.fitthefit.trees.state import MAX_DEPTH, Job, Walk

_first_tree: Callable[..., int] = numbers.trailing_zeros

# Columns that cut off the same rows differ in gain by rounding alone. The first one wins.
_TIE = 1 + 1e-10
_NO_GAIN = 1e-20
_STAYS = 2


@walk_step
def _plant(job: Job, walk: Walk) -> None:
    """Make the root."""
    rows, lists = len(job.y), walk.lists
    held, total, squares = 0, 0.0, 0.0
    for row in range(rows):
        if job.held[row]:
            lists[held] = row
            held += 1
        else:
            total += job.y[row]
            squares += job.y[row] * job.y[row]
    size, free, width = rows - held, held, 0
    for column in range(len(job.users)):
        if job.users[column]:
            walk.offers[0, width].column = column
            width += 1
            for i in range(rows):
                lists[np.uint64(free)] = job.entries[column, i]
                free += 1 - job.held[job.entries[column, i] & ROW]
    root, tier = walk.nodes[0, 0], walk.tiers[0]
    root.at, root.step, root.size, root.targets = held, size, size, held if held else size
    root.mean, root.squares = total / size, abs(squares - total * total / size)
    tier.trees, tier.width, tier.free = (1 << len(job.out)) - 1, width, free


@walk_step
def _scan(job: Job, walk: Walk, depth: int) -> None:
    """Find each column's best split of the open node."""
    tier = walk.tiers[depth]
    node = walk.nodes[depth, tier.open]
    size, mean = node.size, node.mean
    for i in range(size - 1):
        walk.balance[i + 1] = 1.0 / ((i + 1.0) * (size - i - 1.0))
    for j in range(tier.width):
        offer, at = walk.offers[depth, j], node.at + j * node.step
        if job.levels[offer.column]:
            found = rank_levels(walk.lists, at, size, job.y, mean, walk.ranked)
            offer.gain, offer.left = factor_split(walk.ranked, found, size, job.min_leaf)
        else:
            split = numeric_split(walk.lists, at, size, job.y, mean, walk.balance, job.min_leaf)
            offer.gain, offer.left = split


@walk_step
def _best_offer(job: Job, walk: Walk, depth: int) -> int:
    """The best list that a waiting tree may split on, or -1."""
    tier = walk.tiers[depth]
    best, gain = -1, _NO_GAIN
    for j in range(tier.width if tier.waiting else 0):
        offer = walk.offers[depth, j]
        if offer.gain > gain and job.users[offer.column] & tier.waiting:
            best, gain = j, offer.gain * _TIE
    return best


@walk_step
def _sort_by_side(job: Job, walk: Walk, depth: int, at: int, left: int) -> int:
    """Choose a side for each level of a factor, and return a copy of its list, left rows first.

    As in rpart, a level that the node lacks follows the majority, or stays if there is none.
    """
    node, below = walk.nodes[depth, walk.tiers[depth].open], walk.tiers[depth + 1]
    for level in range(len(walk.level_side)):
        walk.level_side[level] = _STAYS if 2 * left == node.size else 2 * left < node.size
    rows = 0
    for place in range(rank_levels(walk.lists, at, node.size, job.y, node.mean, walk.ranked)):
        walk.level_side[int(walk.ranked[place, 2])] = rows >= left
        rows += int(walk.ranked[place, 1])
    for i in range(node.size):
        entry = walk.lists[np.uint64(at + i)]
        walk.side[entry & ROW] = walk.level_side[entry >> 32]
    partition(walk.lists, at, node.size, walk.side, below.free, left)
    below.free += node.size
    return below.free - node.size


@walk_step
def _make_children(job: Job, walk: Walk, depth: int, at: int, left: int, price: float) -> None:
    """Split the open node after the first `left` rows of the list at `at`."""
    tier, below = walk.tiers[depth], walk.tiers[depth + 1]
    node = walk.nodes[depth, tier.open]
    size, mean, both_leaves = node.size, node.mean, True
    for side in range(2):
        first, count = (left, size - left) if side else (0, left)
        total, squares = 0.0, 0.0
        for i in range(count):
            row = walk.lists[np.uint64(at + first + i)] & ROW
            walk.side[row] = side
            deviation = job.y[row] - mean
            total += deviation
            squares += deviation * deviation
        child = walk.nodes[depth + 1, side]
        child.at, child.step, child.size = below.free + first, size, count
        child.targets_at, child.targets = at + first, count
        child.mean, child.squares = mean + total / count, squares - total * total / count
        both_leaves &= count < job.min_split or child.squares <= price
    below.width = 0
    for j in range(0 if both_leaves else tier.width):
        offer = walk.offers[depth, j]
        if offer.gain != NO_SPLIT and job.users[offer.column] & below.trees:
            partition(walk.lists, node.at + j * node.step, size, walk.side, below.free, left)
            walk.offers[depth + 1, below.width].column = offer.column
            below.width += 1
            below.free += size


@walk_step
def _predict(job: Job, walk: Walk, at: int, size: int, trees: int, mean: float) -> None:
    while trees:
        tree = np.uint64(_first_tree(trees))
        trees &= trees - 1
        for i in range(size):
            job.out[tree, walk.lists[np.uint64(at + i)] & ROW] = mean


@walk_step
def _route_held_rows(job: Job, walk: Walk, depth: int, column: int, boundary: int) -> None:
    """Send held rows to the children. A number is cut halfway between its training neighbours."""
    node, below = walk.nodes[depth, walk.tiers[depth].open], walk.tiers[depth + 1]
    lists, values = walk.lists, job.values[column]
    cut = (values[lists[boundary - 1] & ROW] + values[lists[boundary] & ROW]) / 2
    low, high = below.free, below.free + node.targets
    for i in range(node.targets):
        row = lists[np.uint64(node.targets_at + i)]
        value = values[np.uint64(row)]
        side = walk.level_side[int(value)] if job.levels[column] else int(value >= cut)
        if side == _STAYS:
            _predict(job, walk, node.targets_at + i, 1, below.trees, node.mean)
        else:
            high -= side
            lists[np.uint64(high if side else low)] = row
            low += 1 - side
    left, right = walk.nodes[depth + 1, 0], walk.nodes[depth + 1, 1]
    left.targets_at, left.targets = below.free, low - below.free
    below.free += node.targets
    right.targets_at, right.targets = high, below.free - high


@walk_step
def _prune(walk: Walk, depth: int, as_leaf: float) -> int:
    """Take up the finished children's costs. Returns the trees for which a leaf is cheaper."""
    trees, pruned = walk.tiers[depth + 1].trees, 0
    while trees:
        tree = _first_tree(trees)
        trees &= trees - 1
        if walk.costs[depth + 1, tree] < as_leaf:
            walk.costs[depth, tree] += walk.costs[depth + 1, tree]
        else:
            pruned |= 1 << tree
        walk.costs[depth + 1, tree] = 0.0
    return pruned


@workspace_kernel
def grow_trees(job: Job, walk: Walk) -> bool:
    """Fill `job.out`, or return False if `walk.lists` is too short.

    Each tree is the pruning of the greedy one that minimises its sum of squares plus a price for
    each leaf, which is `cp` times the root's sum.
    """
    _plant(job, walk)
    price, any_held = job.cp * walk.nodes[0, 0].squares, walk.nodes[0, 0].size < len(job.y)
    depth, entering = 0, True
    while depth >= 0:
        tier = walk.tiers[depth]
        node = walk.nodes[depth, tier.open]
        leaves = 0
        if not entering:
            leaves = _prune(walk, depth, node.squares + price)
        elif node.size < job.min_split or node.squares <= price or depth == MAX_DEPTH:
            leaves, tier.waiting = tier.trees, 0
        else:
            tier.waiting = tier.trees
            _scan(job, walk, depth)

        best = _best_offer(job, walk, depth)
        if best < 0:
            leaves |= tier.waiting
        _predict(job, walk, node.targets_at, node.targets, leaves, node.mean)
        while leaves:
            walk.costs[depth, _first_tree(leaves)] += node.squares + price
            leaves &= leaves - 1
        if best < 0:  # on to the right sibling, or back to the parent
            entering = depth > 0 and tier.open == 0
            tier.open = entering
            depth -= not entering
            continue

        if tier.free + (tier.width + 1) * node.size + node.targets > len(walk.lists):
            return False
        offer, below = walk.offers[depth, best], walk.tiers[depth + 1]
        below.trees, below.free = tier.waiting & job.users[offer.column], tier.free
        tier.waiting ^= below.trees
        at = node.at + best * node.step
        if job.levels[offer.column]:
            at = _sort_by_side(job, walk, depth, at, offer.left)
        _make_children(job, walk, depth, at, offer.left, price)
        if any_held:
            _route_held_rows(job, walk, depth, offer.column, at + offer.left)
        depth, entering = depth + 1, True
    return True

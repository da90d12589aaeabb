"""Every linear model, exactly, by walking the tree of subsets with one sweep for each model.

A model's matrix is its parent's, swept on one more term and written to the next level of a
stack. Nothing is ever swept back, so no model is more than T sweeps from the data, and rounding
cannot build up. The subsets of a few terms walk the tree side by side, as lanes, which turns
each step into a loop that the processor vectorises.
"""

import math
from typing import NamedTuple

import numpy as np

from pyrbridge.arrays import Floats, Ints
from pyrbridge.bayesian.engines.evidence import FIXED, LinearPrior, evidence, given_g
from pyrbridge.bayesian.model_space import ModelSpace
from pyrbridge.bayesian.regression import LEAST_PIVOT
from pyrbridge.bayesian.tally import FIRST, POSITIVE, SECOND, Leaders, Sums, pack
from pyrbridge.compiled import workspace_kernel
from pyrbridge.running.job import raise_if_cancelled, report_progress

_LANE_TERMS = 6
_TREE_TERMS = 15  # with the lanes, a call of the kernel takes well under a second
_STACK_BYTES = 64e6
_NEGLIGIBLE = -600.0  # smaller log weights would only make denormal numbers


class _Tree(NamedTuple):
    """T terms and k columns in the order of the walk, for L lanes.

    Terms before `root` are decided by each lane's bits at level 0. A term's bit is 0 if it is kept.
    """

    root: int
    first_column: Ints
    bit: Ints
    needs: Ints  # the bits of each term's margins
    log_odds: Floats
    log_size: Floats
    most_columns: int
    stack: Floats  # (levels, k + 1, k + 1, L): [column, row], rows up to the column
    lanes: Ints  # (levels, 4, L): bits, bits needed, terms, columns
    odds: Floats  # (levels, L): -inf once a lane's model is singular
    path: Ints  # (2, levels): the last term added, and how many columns are in `swept`
    swept: Ints
    scratch: Floats  # (4, L)


class _Totals(NamedTuple):
    moments: Floats  # (4, k): FIRST, SECOND, POSITIVE, and the weight of the column's models
    sizes: Floats
    totals: Floats  # weight, shrinkage, the log of the unit of weight, models
    best: Floats  # a heap of log weights, least first
    best_bits: Ints


@workspace_kernel
def _sweep(old: Floats, new: Floats, column: int, before: Ints, scale: Floats) -> None:
    """Sweep the later columns on `column`, where `scale` is 1 / pivot, or 0 to leave it out.

    The rows of swept columns hold coefficients, and their diagonal that of (X'X)⁻¹.
    """
    lanes, pivots = len(scale), old[column]
    for c in range(len(old) - 1, column, -1):
        source, target, link = old[c], new[c], old[c, column]
        for i in before:
            for n in range(lanes):
                target[i, n] = source[i, n] - pivots[i, n] * link[n] * scale[n]
        for i in range(column + 1, c + 1):
            for n in range(lanes):
                target[i, n] = source[i, n] - old[i, column, n] * link[n] * scale[n]
        for n in range(lanes):
            target[column, n] = link[n] * scale[n]
    for i in before:
        for n in range(lanes):
            new[i, i, n] = old[i, i, n] + pivots[i, n] * pivots[i, n] * scale[n]
    for n in range(lanes):
        new[column, column, n] = scale[n]


@workspace_kernel
def _add(tree: _Tree, term: int, source: int, level: int) -> None:
    """Put in `level` the models of `source` with `term`. At level 0, only where their bits say."""
    old, new, odds, scale = tree.lanes[source], tree.lanes[level], tree.odds[level], tree.scratch[0]
    start, stop, bit = tree.first_column[term], tree.first_column[term + 1], tree.bit[term]
    added, needs, log_odds = bit if level else 0, tree.needs[term], tree.log_odds[term]
    for n in range(len(odds)):
        new[0, n] = old[0, n] | added
        has = np.int64(new[0, n] & bit == bit)
        new[1, n] = old[1, n] | has * needs
        new[2, n] = old[2, n] + has
        new[3, n] = old[3, n] + has * (stop - start)
        odds[n] = tree.odds[source, n] + has * log_odds
    count = tree.path[1, source]
    for column in range(start, stop):
        matrix = tree.stack[source if column == start else level]
        for n in range(len(odds)):
            pivot, has = matrix[column, column, n], new[0, n] & bit == bit
            scale[n] = 1 / pivot if has & (pivot > LEAST_PIVOT) else 0.0
            odds[n] = -math.inf if has & (pivot <= LEAST_PIVOT) else odds[n]
        _sweep(matrix, tree.stack[level], column, tree.swept[:count], scale)
        tree.swept[count] = column
        count += 1
    tree.path[0, level], tree.path[1, level] = term, count


@workspace_kernel
def _replace_least(heap: Floats, bits: Ints, value: float, model: int) -> None:
    at = 0
    while 2 * at + 1 < len(heap):
        child = 2 * at + 1
        if child + 1 < len(heap) and heap[child + 1] < heap[child]:
            child += 1
        if heap[child] >= value:
            break
        heap[at], bits[at] = heap[child], bits[child]
        at = child
    heap[at], bits[at] = value, model


@workspace_kernel
def _change_unit(out: _Totals, log_unit: float) -> None:
    factor = math.exp(out.totals[2] - log_unit)
    for row in range(4):
        for j in range(out.moments.shape[1]):
            out.moments[row, j] *= factor
    for size in range(len(out.sizes)):
        out.sizes[size] *= factor
    out.totals[0] *= factor
    out.totals[1] *= factor
    out.totals[2] = log_unit


@workspace_kernel
def _count(tree: _Tree, level: int, prior: LinearPrior, out: _Totals) -> None:
    """Add the models of `level` to the totals."""
    matrix, lanes, odds = tree.stack[level], tree.lanes[level], tree.odds[level]
    weight, shrink, spread = tree.scratch[1], tree.scratch[2], tree.scratch[3]
    last, top, models = len(matrix) - 1, -math.inf, 0
    response = matrix[last]
    for n in range(len(odds)):
        value, s, v, k = -math.inf, 0.0, 0.0, lanes[3, n]
        if odds[n] > value and k <= tree.most_columns and not lanes[1, n] & ~lanes[0, n]:
            if prior.kind == FIXED:  # spelt out so that the usual case is inlined
                value, s, v = given_g(prior.value, prior.log_value, prior.dof, k, response[last, n])
            else:
                value, s, v = evidence(prior, k, response[last, n])
            value += odds[n] + tree.log_size[lanes[2, n]]
            top, models = max(top, value), models + 1
            if value > out.best[0]:
                _replace_least(out.best, out.best_bits, value, lanes[0, n])
        weight[n], shrink[n], spread[n] = value, s, v
    if not models:
        return
    if top > out.totals[2]:
        _change_unit(out, top)
    log_unit, total, shrunk = out.totals[2], 0.0, 0.0
    for n in range(len(odds)):
        gap = weight[n] - log_unit
        weight[n] = w = math.exp(gap) if gap > _NEGLIGIBLE else 0.0
        out.sizes[lanes[2, n]] += w
        total, shrunk = total + w, shrunk + w * shrink[n]
    out.totals[0] += total
    out.totals[1] += shrunk
    out.totals[3] += models
    for j in tree.swept[: tree.path[1, level]]:
        first, second, positive, present = 0.0, 0.0, 0.0, 0.0
        for n in range(len(odds)):
            w, mean, inverse = weight[n], shrink[n] * response[j, n], matrix[j, j, n]
            first += w * mean
            second += w * (mean * mean + spread[n] * inverse)
            positive += w if mean > 0 else 0.0
            present += w if inverse > 0 else 0.0
        out.moments[FIRST, j] += first
        out.moments[SECOND, j] += second
        out.moments[POSITIVE, j] += positive
        out.moments[3, j] += present


@workspace_kernel
def _walk(tree: _Tree, prior: LinearPrior, out: _Totals) -> None:
    """Count every model that adds terms from `root` on to a lane's own."""
    level = len(tree.bit[:0])  # a literal 0 would compile every callee twice
    tree.path[1, level] = 0
    for term in range(tree.root):
        _add(tree, term, level, level)
    _count(tree, level, prior, out)
    term = tree.root
    while level or term < len(tree.bit):
        if term == len(tree.bit):
            term, level = tree.path[0, level], level - 1
        elif tree.lanes[level, 3, 0] < tree.most_columns:  # lane 0 is the smallest
            _add(tree, term, level, level + 1)
            level += 1
            _count(tree, level, prior, out)
        term += 1


class Layout(NamedTuple):
    """How many free terms the lanes, the tree and the number of a branch decide."""

    lanes: int
    tree: int
    branch: int


def doublings_of_cost(space: ModelSpace) -> int:
    """How many times over a model costs twice what it does with two dozen plain columns."""
    leaves = np.sort(space.widths[space.free])[:3]
    cost = space.first_column[-1] * float(leaves @ leaves) / 3
    return int(cost / 48).bit_length()


def lay_out(space: ModelSpace) -> Layout:
    free, columns = len(space.free), int(space.first_column[-1]) + 1
    tree = min(max(_TREE_TERMS - doublings_of_cost(space), 7), max(free - _LANE_TERMS, 0))
    room = int(_STACK_BYTES / (8 * columns**2 * (tree + 1)))
    lanes = min(_LANE_TERMS, free, max(room.bit_length() - 1, 0))
    tree = min(tree + _LANE_TERMS - lanes, free - lanes)
    return Layout(lanes, tree, free - lanes - tree)


def enumerate_branches(
    gram: Floats, space: ModelSpace, prior: LinearPrior, branches: range, most_leaders: int
) -> tuple[Sums, int, Leaders, float]:
    """Sums for the standardised columns, the number of models, the best, and the log unit."""
    layout, terms, kept = lay_out(space), len(space.kept), int(space.kept.sum())
    # Narrow terms go last, since most sweeps happen near the leaves.
    order = np.lexsort((-space.widths, ~space.kept))
    position = np.argsort(order)
    owner = np.repeat(position, space.widths)
    columns = np.append(np.argsort(owner, kind="stable"), len(owner))
    bit = np.concatenate([np.zeros(kept, np.int64), 1 << np.arange(terms - kept, dtype=np.int64)])
    needs = np.zeros(terms, np.int64)
    np.bitwise_or.at(needs, position[space.margins[:, 0]], bit[position[space.margins[:, 1]]])
    levels, lanes = layout.tree + 1, 1 << layout.lanes
    tree = _Tree(
        root=terms - layout.tree,
        first_column=np.concatenate([[0], np.cumsum(space.widths[order])]).astype(np.int64),
        bit=bit,
        needs=needs,
        log_odds=space.log_odds[order],
        log_size=space.log_size,
        most_columns=space.most_columns,
        stack=np.empty((levels, len(columns), len(columns), lanes)),
        lanes=np.zeros((levels, 4, lanes), np.int64),
        odds=np.zeros((levels, lanes)),
        path=np.zeros((2, levels), np.int64),
        swept=np.zeros(len(columns), np.int64),
        scratch=np.zeros((4, lanes)),
    )
    out = _Totals(
        moments=np.zeros((4, len(owner))),
        sizes=np.zeros(terms + 1),
        totals=np.array([0.0, 0.0, -np.inf, 0.0]),
        best=np.full(most_leaders, -np.inf),
        best_bits=np.zeros(most_leaders, np.int64),
    )
    ordered = gram[np.ix_(columns, columns)][:, :, None]
    for done, branch in enumerate(branches, 1):
        raise_if_cancelled()
        tree.stack[0], tree.lanes[0], tree.odds[0] = ordered, 0, 0.0
        tree.lanes[0, 0] = branch | np.arange(lanes) << layout.branch
        _walk(tree, prior, out)
        report_progress(done / len(branches))

    moments = out.moments[:, np.argsort(columns[:-1])]
    totals = np.array([*out.totals[:2], 0.0])
    sums = Sums(
        moments[3, space.first_column[:-1]],
        moments[[FIRST, SECOND, POSITIVE, FIRST]],
        out.sizes,
        totals,
    )
    found = np.isfinite(out.best)
    models = pack(out.best_bits[found, None] & bit[position] == bit[position])
    leaders = Leaders.among(models, out.best[found], np.zeros(len(models)), most_leaders)
    return sums, int(out.totals[3]), leaders, float(out.totals[2])

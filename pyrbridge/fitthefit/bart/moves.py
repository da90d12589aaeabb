"""One tree's update: a Metropolis-Hastings move with the leaf values integrated out, then those.

A twig is a split whose children are both leaves. A move grows a leaf into a twig, prunes a twig,
gives a twig a new rule, or shifts its cut point. Rules are proposed from their prior, which then
cancels, except as `prior_over_proposal` says.
"""

import math

import numpy as np

from pyrbridge.compiled import as_int, inlined, tiny_kernel, workspace_kernel
from pyrbridge.fitthefit.bart.columns import CodedColumns
from pyrbridge.fitthefit.bart.rows import (
    add_and_sum,
    add_to_leaves,
    divide,
    level_side,
    rule_codes,
    sum_right,
)
from pyrbridge.fitthefit.bart.split_terms import (
    below,
    count_split,
    prior_over_proposal,
    propose_column,
)
from pyrbridge.fitthefit.bart.state import LEAF, MAX_NODES, Ensemble, Parameters, SplitTerms

GROW, PRUNE, CHANGE, SHIFT = range(4)
_GROWING = _PRUNING = 0.3  # but a lone leaf always grows
_CHANGING = 0.2
_NO_LABEL = 254


@tiny_kernel
def _is_twig(tree: np.ndarray, node: int) -> bool:
    return tree[node].column != LEAF and tree[node + 1].column == tree[node + 2].column == LEAF


@workspace_kernel
def _open_cuts(tree: np.ndarray, node: int, column: int, cuts: int) -> tuple[int, int]:
    """The range of a numeric column's cut points that the node's ancestors leave open."""
    low, high, child = 0, cuts, node
    for above in range(node - 1, -1, -1):
        if tree[above].depth < tree[child].depth:
            if tree[above].column == column:
                if child == above + 1:
                    high = min(high, tree[above].rule)
                else:
                    low = max(low, tree[above].rule + 1)
            child = above
    return low, high


@workspace_kernel
def _other_column_is_open(
    tree: np.ndarray, node: int, columns: CodedColumns, terms: SplitTerms, but: int
) -> bool:
    if len(terms.columns) > tree[node].depth + 1:  # an ancestor closes one column at most
        return True
    for column in terms.columns:
        low, high = _open_cuts(tree, node, column, columns.choices[column])
        if column != but and (columns.factor[column] >= 0 or low < high):
            return True
    return False


@tiny_kernel
def _level_rule(levels: int, rng: np.random.Generator) -> int:
    """One level against the rest or, as often, a random division of the levels."""
    if rng.random() < 0.5:
        return -1 - below(rng, levels)
    while True:
        rule = below(rng, as_int(2**31))
        for level in range(1, levels):
            if level_side(level, rule) != level_side(as_int(0), rule):
                return rule


@workspace_kernel
def _twig_odds(
    tree: np.ndarray,
    node: int,
    column: int,
    rule: int,
    ensemble: Ensemble,
    columns: CodedColumns,
    terms: SplitTerms,
) -> float:
    """The prior odds of a twig at `node` against a leaf, but for the probability of its rule.
    A child with no cut point left is certain to be a leaf."""
    depth = tree[node].depth
    here, stops = ensemble.split_probability[depth], 1 - ensemble.split_probability[depth + 1]
    if columns.factor[column] >= 0 or _other_column_is_open(tree, node, columns, terms, column):
        return here / (1 - here) * stops * stops
    low, high = _open_cuts(tree, node, column, columns.choices[column])
    return here / (1 - here) * (stops if rule > low else 1.0) * (stops if rule < high - 1 else 1.0)


@tiny_kernel
def _evidence(weight: float, total: float, parameters: Parameters) -> tuple[float, float]:
    """A leaf's likelihood, with its value integrated out, is exp(first) / sqrt(second)."""
    shrunk = weight + parameters.variance / parameters.leaf_variance
    fit = total * total / (2 * parameters.variance * shrunk)
    return fit, shrunk * parameters.leaf_variance / parameters.variance


@tiny_kernel
def _pick(tree: np.ndarray, size: int, twig: bool, rng: np.random.Generator) -> tuple[int, int]:
    """A uniformly chosen twig or leaf, and the number of twigs."""
    twigs = 0
    for node in range(size - 2):
        twigs += _is_twig(tree, node)
    skip = below(rng, twigs if twig else (size + 1) // 2)
    for node in range(size):
        skip -= _is_twig(tree, node) if twig else tree[node].column == LEAF
        if skip < 0:
            break
    return node, twigs


@tiny_kernel
def _sibling_is_leaf(tree: np.ndarray, size: int, node: int, after: int) -> bool:
    """`after` is the node that follows this one's subtree."""
    if node == 0:
        return False
    if tree[node - 1].depth < tree[node].depth:
        return tree[after].column == LEAF
    return tree[node - 1].depth == tree[node].depth


@tiny_kernel
def _free_label(tree: np.ndarray, size: int) -> int:
    taken, label = 0, 0
    for node in range(size):
        taken |= 1 << tree[node].label
    while taken >> label & 1:
        label += 1
    return label


@inlined
def _move(
    ensemble: Ensemble,
    index: int,
    columns: CodedColumns,
    terms: SplitTerms,
    parameters: Parameters,
    rng: np.random.Generator,
) -> None:
    """Propose one move for tree `index`, whose leaves hold their totals, and accept or reject."""
    tree, size, labels = ensemble.nodes[index], ensemble.sizes[index], ensemble.labels[index]
    draw = rng.random()
    if size == 1 or draw < _GROWING:
        move = GROW
    elif draw < _GROWING + _PRUNING:
        move = PRUNE
    else:
        move = CHANGE if draw < _GROWING + _PRUNING + _CHANGING else SHIFT
    node, twigs = _pick(tree, size, move != GROW, rng)
    old_column, old_rule = tree[node].column, tree[node].rule
    if move == GROW:
        if size == MAX_NODES or not _other_column_is_open(tree, node, columns, terms, as_int(-1)):
            return
        a = b = tree[node].label
        rows, weight, total = tree[node].rows, tree[node].weight, tree[node].total
    else:
        left, right = tree[node + 1], tree[node + 2]
        a, b = left.label, right.label
        rows, weight = left.rows + right.rows, left.weight + right.weight
        total = left.total + right.total

    # The acceptance ratio is odds * exp(fit) / sqrt(spread).
    odds, fit, spread = 1.0, 0.0, 1.0
    if move != GROW:
        count_split(terms, parameters, old_column, as_int(-1))
        odds /= _twig_odds(tree, node, old_column, old_rule, ensemble, columns, terms)
        odds /= prior_over_proposal(terms, parameters, old_column)
        for child in (node + 1, node + 2):
            gain, cost = _evidence(tree[child].weight, tree[child].total, parameters)
            fit, spread = fit - gain, spread / cost
    if move in (GROW, PRUNE):
        gain, cost = _evidence(weight, total, parameters)
        if move == GROW:
            twigs += not _sibling_is_leaf(tree, size, node, node + 1)
            odds *= _PRUNING / twigs / (1.0 if size == 1 else _GROWING / ((size + 1) // 2))
            fit, spread = fit - gain, spread / cost
        else:
            odds *= (1.0 if size == 3 else _GROWING / (size // 2)) / (_PRUNING / twigs)
            fit, spread = fit + gain, spread * cost

    column, rule, codes, cut = LEAF, 0, ensemble.sides, 0
    right_rows = right_weight = right_total = left_weight = 0.0
    if move != PRUNE:
        column, rule = _propose_rule(tree, node, move == SHIFT, columns, terms, parameters, rng)
        if column == LEAF:
            odds = 0.0
        else:
            codes, cut = rule_codes(columns, column, rule, ensemble.sides)
            right_rows, right_weight, right_total, left_weight = sum_right(
                labels, ensemble.residual, ensemble.weights, a, b, codes, cut
            )
            if left_weight < 0:
                left_weight = weight - right_weight
            odds *= min(right_rows, rows - right_rows) >= parameters.min_leaf
            odds *= _twig_odds(tree, node, column, rule, ensemble, columns, terms)
            odds *= prior_over_proposal(terms, parameters, column)
            gain, cost = _evidence(right_weight, right_total, parameters)
            fit, spread = fit + gain, spread * cost
            gain, cost = _evidence(left_weight, total - right_total, parameters)
            fit, spread = fit + gain, spread * cost

    if rng.random() * math.sqrt(spread) < odds * math.exp(min(fit, 600.0)):
        tree[node].column, tree[node].rule = column, rule
        if move == PRUNE:
            tree[node].rows, tree[node].weight, tree[node].total = rows, weight, total
            for later in range(node + 1, size - 2):
                tree[later] = tree[later + 2]
            ensemble.sizes[index] -= 2
            cut = 255
        else:
            if move == GROW:
                b = _free_label(tree, size)
                for later in range(size - 1, node, -1):
                    tree[later + 2] = tree[later]
                ensemble.sizes[index] += 2
            left, right = tree[node + 1], tree[node + 2]
            left.column = right.column = LEAF
            left.depth = right.depth = tree[node].depth + 1
            left.label, left.rows = a, rows - right_rows
            left.weight, left.total = left_weight, total - right_total
            right.label, right.rows = b, right_rows
            right.weight, right.total = right_weight, right_total
        divide(labels, a, b, codes, cut)
    if tree[node].column != LEAF:
        count_split(terms, parameters, tree[node].column, as_int(1))


@inlined
def _propose_rule(
    tree: np.ndarray,
    node: int,
    shift: bool,
    columns: CodedColumns,
    terms: SplitTerms,
    parameters: Parameters,
    rng: np.random.Generator,
) -> tuple[int, int]:
    """A column and its rule. The column is LEAF if the proposal has no prior mass."""
    while True:
        column = tree[node].column if shift else propose_column(terms, parameters, rng)
        if columns.factor[column] >= 0:
            return column, _level_rule(columns.choices[column], rng)
        low, high = _open_cuts(tree, node, column, columns.choices[column])
        if shift:
            step = 1 + int((high - low) * 0.25 * rng.random() ** 2)
            rule = tree[node].rule + (step if rng.random() < 0.5 else -step)
            return (column if low <= rule < high else LEAF), rule
        if low < high:
            return column, low + below(rng, high - low)
        if parameters.sparse:  # to draw again would break the urn's conjugacy
            return LEAF, 0


@inlined
def update_tree(
    ensemble: Ensemble,
    index: int,
    columns: CodedColumns,
    terms: SplitTerms,
    parameters: Parameters,
    rng: np.random.Generator,
) -> None:
    """Draw tree `index` given the others, and keep the residual in step."""
    tree, labels, residual = ensemble.nodes[index], ensemble.labels[index], ensemble.residual
    spare = tree[MAX_NODES]  # the partner of an odd leaf
    spare.label = _NO_LABEL
    waiting = -1
    for node in range(ensemble.sizes[index] + 1):
        if node == ensemble.sizes[index] and waiting >= 0:
            second = spare
        elif node == ensemble.sizes[index] or tree[node].column != LEAF:
            continue
        elif waiting < 0:
            waiting = node
            continue
        else:
            second = tree[node]
        first, waiting = tree[waiting], -1
        first.total, second.total = add_and_sum(
            labels, residual, ensemble.weights, first.label, first.value, second.label, second.value
        )

    if len(terms.columns) > 0:
        _move(ensemble, index, columns, terms, parameters, rng)

    label, value = _NO_LABEL, 0.0
    for node in range(ensemble.sizes[index]):
        leaf = tree[node]
        if leaf.column == LEAF:
            shrunk = leaf.weight + parameters.variance / parameters.leaf_variance
            noise = rng.standard_normal() * math.sqrt(parameters.variance / shrunk)
            leaf.value = leaf.total / shrunk + noise
            if label == _NO_LABEL:
                label, value = leaf.label, leaf.value
            else:
                add_to_leaves(labels, residual, label, -value, leaf.label, -leaf.value)
                label = _NO_LABEL
    if label != _NO_LABEL:
        add_to_leaves(labels, residual, label, -value, as_int(_NO_LABEL), 0.0)

"""Metropolis-Hastings moves at the tips of a tree, with its leaf values integrated out.

A twig is a split whose children are both leaves. A move grows a leaf into a twig, prunes a twig,
gives a twig a new rule, or shifts its cut point. Rules are proposed from their prior, which then
cancels, except as `prior_over_proposal` says.
"""

import math

import numpy as np

from pyrbridge.compiled import as_int, tiny_kernel
from pyrbridge.fitthefit.bart.columns import CodedColumns
from pyrbridge.fitthefit.bart.rows import (
    add_to_leaves,
    divide,
    rule_codes,
    sum_right,
)
from pyrbridge.fitthefit.bart.rules import open_cuts, other_column_is_open, propose_rule
from pyrbridge.fitthefit.bart.split_terms import (
    below,
    count_split,
    prior_over_proposal,
)
from pyrbridge.fitthefit.bart.state import (
    LEAF,
    MAX_NODES,
    Ensemble,
    Parameters,
    SplitTerms,
    evidence,
)

GROW, PRUNE, CHANGE, SHIFT = range(4)
_GROWING = _PRUNING = 0.3  # but a lone leaf always grows
_CHANGING = 0.2


@tiny_kernel
def _is_twig(tree: np.ndarray, node: int) -> bool:
    return tree[node].column != LEAF and tree[node + 1].column == tree[node + 2].column == LEAF


@tiny_kernel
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
    if columns.factor[column] >= 0 or other_column_is_open(tree, node, columns, terms, column):
        return here / (1 - here) * stops * stops
    low, high = open_cuts(tree, node, column, columns.choices[column])
    return here / (1 - here) * (stops if rule > low else 1.0) * (stops if rule < high - 1 else 1.0)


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


@tiny_kernel
def _pruning_over_growing(size: int, twigs: int) -> float:
    """For a tree of `size` nodes and one of its twigs: the probability of choosing to prune that,
    over that of choosing to grow it again."""
    return _PRUNING / twigs / (1.0 if size == 3 else _GROWING / (size // 2))


@tiny_kernel
def move_at_twig(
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
        if size == MAX_NODES or not other_column_is_open(tree, node, columns, terms, as_int(-1)):
            return
        a = b = tree[node].label
        in_a = in_b = tree[node].value
        rows, weight, total = tree[node].rows, tree[node].weight, tree[node].total
    else:
        left, right = tree[node + 1], tree[node + 2]
        a, b, in_a, in_b = left.label, right.label, left.value, right.value
        rows, weight = left.rows + right.rows, left.weight + right.weight
        total = left.total + right.total

    # The acceptance ratio is odds * exp(fit) / sqrt(spread).
    odds, fit, spread = 1.0, 0.0, 1.0
    if move != GROW:
        count_split(terms, parameters, old_column, as_int(-1))
        odds /= _twig_odds(tree, node, old_column, old_rule, ensemble, columns, terms)
        odds /= prior_over_proposal(terms, parameters, old_column)
        for child in (node + 1, node + 2):
            gain, cost = evidence(tree[child].weight, tree[child].total, parameters)
            fit, spread = fit - gain, spread / cost
    if move <= PRUNE:
        gain, cost = evidence(weight, total, parameters)
        if move == GROW:
            twigs += not _sibling_is_leaf(tree, size, node, node + 1)
            odds *= _pruning_over_growing(size + 2, twigs)
            fit, spread = fit - gain, spread / cost
        else:
            odds /= _pruning_over_growing(size, twigs)
            fit, spread = fit + gain, spread * cost

    column, rule, codes, cut = as_int(LEAF), as_int(0), ensemble.sides, as_int(255)  # a pruning
    right_rows = right_weight = right_total = left_weight = 0.0
    if move != PRUNE:
        column, rule = propose_rule(tree, node, move == SHIFT, columns, terms, parameters, rng)
        if column == LEAF:
            odds = 0.0
        else:
            codes, cut = rule_codes(columns, column, rule, ensemble.sides)
            right_rows, right_weight, right_total, left_weight = sum_right(
                labels, ensemble.residual, ensemble.weights, a, in_a, b, in_b, codes, cut
            )
            if left_weight < 0:
                left_weight = weight - right_weight
            odds *= min(right_rows, rows - right_rows) >= parameters.min_leaf
            odds *= _twig_odds(tree, node, column, rule, ensemble, columns, terms)
            odds *= prior_over_proposal(terms, parameters, column)
            gain, cost = evidence(right_weight, right_total, parameters)
            fit, spread = fit + gain, spread * cost
            gain, cost = evidence(left_weight, total - right_total, parameters)
            fit, spread = fit + gain, spread * cost

    if rng.random() * math.sqrt(spread) < odds * math.exp(min(fit, 600.0)):
        add_to_leaves(labels, ensemble.residual, a, in_a, b, in_b)
        tree[node].column, tree[node].rule, tree[node].value = column, rule, 0.0
        if move == PRUNE:
            tree[node].rows, tree[node].weight, tree[node].total = rows, weight, total
            for later in range(node + 1, size - 2):
                tree[later] = tree[later + 2]
            ensemble.sizes[index] -= 2
        else:
            if move == GROW:
                b = _free_label(tree, size)
                for later in range(size - 1, node, -1):
                    tree[later + 2] = tree[later]
                ensemble.sizes[index] += 2
            left, right = tree[node + 1], tree[node + 2]
            left.column = right.column = LEAF
            left.value = right.value = 0.0
            left.depth = right.depth = tree[node].depth + 1
            left.label, left.rows = a, rows - right_rows
            left.weight, left.total = left_weight, total - right_total
            right.label, right.rows = b, right_rows
            right.weight, right.total = right_weight, right_total
        divide(labels, a, b, codes, cut)
    if tree[node].column != LEAF:
        count_split(terms, parameters, tree[node].column, as_int(1))

"""Taking a tree out of the fit before it moves, and putting it back with new leaf values."""

import math

import numpy as np

from pyrbridge.compiled import as_int, tiny_kernel
from pyrbridge.fitthefit.bart.rows import add_and_sum, add_to_leaves
from pyrbridge.fitthefit.bart.state import LEAF, MAX_NODES, Ensemble, Parameters

_NO_LABEL = 254


@tiny_kernel
def _next_leaf(tree: np.ndarray, size: int, start: int) -> int:
    """The first leaf from `start` on. Past the last it is the spare node, which holds no row."""
    for node in range(start, size):
        if tree[node].column == LEAF:
            return node
    tree[MAX_NODES].label = _NO_LABEL
    return MAX_NODES


@tiny_kernel
def take_out(ensemble: Ensemble, index: int) -> None:
    """Add tree `index` to the residual, and give each of its leaves its total."""
    tree, size, labels = ensemble.nodes[index], ensemble.sizes[index], ensemble.labels[index]
    node = as_int(-1)
    while node < size - 1:
        node = _next_leaf(tree, size, node + 1)
        a = tree[node]
        node = _next_leaf(tree, size, node + 1)
        b = tree[node]
        a.total, b.total = add_and_sum(
            labels, ensemble.residual, ensemble.weights, a.label, a.value, b.label, b.value
        )


@tiny_kernel
def put_back(
    ensemble: Ensemble, index: int, parameters: Parameters, rng: np.random.Generator
) -> None:
    """Draw the leaf values of tree `index` from their normal posteriors, and subtract them."""
    tree, size, labels = ensemble.nodes[index], ensemble.sizes[index], ensemble.labels[index]
    for node in range(size):
        leaf = tree[node]
        if leaf.column == LEAF:
            shrunk = leaf.weight + parameters.variance / parameters.leaf_variance
            noise = rng.standard_normal() * math.sqrt(parameters.variance / shrunk)
            leaf.value = leaf.total / shrunk + noise
    last = as_int(-1)
    while last < size - 1:
        last = _next_leaf(tree, size, last + 1)
        a = tree[last]
        last = _next_leaf(tree, size, last + 1)
        b = tree[last]
        add_to_leaves(labels, ensemble.residual, a.label, -a.value, b.label, -b.value)

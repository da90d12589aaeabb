"""Every linear model, exactly: dividing the subsets into branches, and collecting their sums."""

from typing import NamedTuple

import numpy as np

from pyrbridge.arrays import Floats, Ints
from pyrbridge.bayesian.engines.evidence import LinearPrior
from pyrbridge.bayesian.engines.subset_tree import SubsetTree, TreeSums, traverse
from pyrbridge.bayesian.model_space import ModelSpace
from pyrbridge.bayesian.tally import Sums, TopModels, pack
from pyrbridge.running.job import raise_if_cancelled, report_progress

_VECTOR_TERMS = 6
_TREE_TERMS = 15  # with the vectorised terms, a call of the kernel takes well under a second
_STACK_BYTES = 64e6


class Layout(NamedTuple):
    """How many of the free terms are decided in each way."""

    vector: int  # their subsets are the base models that a kernel handles side by side
    tree: int  # their subsets are traversed in one call of the kernel
    branch: int  # each of their subsets is a call of its own


class Enumerated(NamedTuple):
    """Sums for the standardised columns, with weights in units of exp(`log_unit`)."""

    sums: Sums
    models: int
    top_models: TopModels
    log_unit: float


def doublings_of_cost(space: ModelSpace) -> int:
    """About log₂ of a model's cost, relative to its cost among two dozen one-column terms."""
    leaves = np.sort(space.widths[space.free])[:3]
    cost = space.first_column[-1] * float(leaves @ leaves) / 3
    return int(cost / 48).bit_length()


def lay_out(space: ModelSpace) -> Layout:
    free, columns = len(space.free), int(space.first_column[-1]) + 1
    tree = min(max(_TREE_TERMS - doublings_of_cost(space), 7), max(free - _VECTOR_TERMS, 0))
    room = int(_STACK_BYTES / (8 * columns**2 * (tree + 1)))
    vector = min(_VECTOR_TERMS, free, max(room.bit_length() - 1, 0))
    tree = min(tree + _VECTOR_TERMS - vector, free - vector)
    return Layout(vector, tree, free - vector - tree)


def enumerate_branches(
    gram: Floats, space: ModelSpace, prior: LinearPrior, branches: range, top_count: int
) -> Enumerated:
    """Count every model in `branches`, each of which numbers a subset of the branch terms."""
    layout = lay_out(space)
    # Kept terms go first. Narrow terms go last, since most sweeps happen near the leaves.
    order = np.lexsort((-space.widths, ~space.kept))
    position = np.argsort(order)
    columns = np.argsort(np.repeat(position, space.widths), kind="stable")
    tree = _new_tree(space, order, layout)
    found = _new_sums(len(order), len(columns), top_count)
    with_response = np.append(columns, len(columns))
    ordered = gram[np.ix_(with_response, with_response)][:, :, None]
    for done, branch in enumerate(branches, 1):
        raise_if_cancelled()
        tree.matrices[0] = ordered
        tree.included[0] = branch | np.arange(1 << layout.vector) << layout.branch
        tree.required[0] = tree.n_terms[0] = tree.n_columns[0] = tree.model_log_odds[0] = 0
        traverse(tree, prior, found)
        report_progress(done / len(branches))

    back = np.argsort(columns)
    sums = Sums(
        weight=found.weight,
        pip=found.inclusion[back][space.first_column[:-1]],
        first_moment=found.first_moment[back],
        second_moment=found.second_moment[back],
        positive=found.positive[back],
        coefficients=found.first_moment[back],
        sizes=found.sizes,
        shrinkage=found.shrinkage,
        level=np.zeros(1),
    )
    listed, bit = np.isfinite(found.top_log_weights), tree.bit[position]
    models = pack(found.top_bits[listed, None] & bit == bit)
    top = TopModels.among(models, found.top_log_weights[listed], np.zeros(len(models)), top_count)
    return Enumerated(sums, int(found.models[0]), top, float(found.log_unit[0]))


def _new_tree(space: ModelSpace, order: Ints, layout: Layout) -> SubsetTree:
    terms, kept, width = len(order), int(space.kept.sum()), space.first_column[-1] + 1
    bit = np.concatenate([np.zeros(kept, np.int64), 1 << np.arange(terms - kept, dtype=np.int64)])
    higher, lower = np.argsort(order)[space.hierarchy].T
    lower_order_bits = np.zeros(terms, np.int64)
    np.bitwise_or.at(lower_order_bits, higher, bit[lower])
    levels, bases = layout.tree + 1, 1 << layout.vector
    return SubsetTree(
        root=terms - layout.tree,
        first_column=np.concatenate([[0], np.cumsum(space.widths[order])]).astype(np.int64),
        bit=bit,
        lower_order_bits=lower_order_bits,
        log_odds=space.log_odds[order],
        log_size=space.log_size,
        most_columns=space.most_columns,
        matrices=np.empty((levels, width, width, bases)),
        included=np.zeros((levels, bases), np.int64),
        required=np.zeros((levels, bases), np.int64),
        n_terms=np.zeros((levels, bases), np.int64),
        n_columns=np.zeros((levels, bases), np.int64),
        model_log_odds=np.zeros((levels, bases)),
        last_term=np.zeros(levels, np.int64),
        n_swept=np.zeros(levels, np.int64),
        swept=np.zeros(width, np.int64),
        inverse_pivot=np.zeros(bases),
        weight=np.zeros(bases),
        shrinkage=np.zeros(bases),
        variance_scale=np.zeros(bases),
    )


def _new_sums(terms: int, columns: int, top_count: int) -> TreeSums:
    return TreeSums(
        log_unit=np.full(1, -np.inf),
        models=np.zeros(1, np.int64),
        weight=np.zeros(1),
        shrinkage=np.zeros(1),
        sizes=np.zeros(terms + 1),
        inclusion=np.zeros(columns),
        first_moment=np.zeros(columns),
        second_moment=np.zeros(columns),
        positive=np.zeros(columns),
        top_log_weights=np.full(top_count, -np.inf),
        top_bits=np.zeros(top_count, np.int64),
    )

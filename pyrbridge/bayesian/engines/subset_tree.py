"""The kernels that enumerate linear models, with one use of the sweep operator for each model.

A model's matrix is its parent's, swept on one more term and written to the next level of a
stack. Nothing is ever swept back, so no model is more than T sweeps from the data, and rounding
cannot build up. The same tree of subsets is added to B base models side by side, which turns each
step into a loop that the processor vectorises.
"""

import math
from typing import NamedTuple

import numpy as np

from pyrbridge.arrays import Floats, Ints
from pyrbridge.bayesian.engines.evidence import FIXED, LinearPrior, evidence, given_g
from pyrbridge.bayesian.regression import LEAST_PIVOT
from pyrbridge.compiled import as_int, workspace_kernel

_NEGLIGIBLE = -600.0  # smaller log weights would only make denormal numbers


class SubsetTree(NamedTuple):
    """T terms and k columns in the order of the traversal, for B base models and D levels.

    Level 0 holds the base models, which decide the terms before `root`. Each further level adds
    one later term to them all.
    """

    root: int
    first_column: Ints  # [T + 1]
    bit: Ints  # [T]: the term's bit in `included`; 0 for a kept term
    lower_order_bits: Ints  # [T]: the bits of the terms that must be in any model with it
    log_odds: Floats  # [T]
    log_size: Floats  # [T + 1]
    most_columns: int
    # The models at each level
    matrices: Floats  # [D, k + 1, k + 1, B]: by column, then rows up to it; the response is last
    included: Ints  # [D, B]: the bits of the model's terms
    required: Ints  # [D, B]: the bits of their lower-order terms
    n_terms: Ints  # [D, B]
    n_columns: Ints  # [D, B]
    model_log_odds: Floats  # [D, B]: -inf once the model is singular
    last_term: Ints  # [D]: the term that the level added
    n_swept: Ints  # [D]: how many entries of `swept` belong to the level
    swept: Ints  # [k + 1]: the columns swept on the way to the current level
    # Workspace, each [B]
    inverse_pivot: Floats
    weight: Floats
    shrinkage: Floats
    variance_scale: Floats


class TreeSums(NamedTuple):
    """Sums over models, each weighted by prior times Bayes factor over exp(`log_unit`)."""

    log_unit: Floats  # [1]: the largest log weight so far
    models: Ints  # [1]: how many were counted
    weight: Floats  # [1]
    shrinkage: Floats  # [1]
    sizes: Floats  # [T + 1]
    inclusion: Floats  # [k]
    first_moment: Floats  # [k]
    second_moment: Floats  # [k]
    positive: Floats  # [k]
    top_log_weights: Floats  # a heap, least first
    top_bits: Ints  # the models in that heap


@workspace_kernel
def _sweep(old: Floats, new: Floats, column: int, before: Ints, inverse_pivot: Floats) -> None:
    """Write to `new` the later columns of `old` [k + 1, k + 1, B], swept on j = `column`.

    A[i, c] loses A[i, j] A[j, c] / A[j, j], and row j is divided by A[j, j]. The rows of swept
    columns (`before`, and now j) then hold coefficients, and their diagonal that of (X'X)⁻¹.
    `inverse_pivot` [B] is 1 / A[j, j], or 0 for a model that leaves the column out.
    """
    bases, pivots = len(inverse_pivot), old[column]
    for c in range(len(old) - 1, column, -1):
        source, target, cross = old[c], new[c], old[c, column]
        for i in before:
            for b in range(bases):
                target[i, b] = source[i, b] - pivots[i, b] * cross[b] * inverse_pivot[b]
        for i in range(column + 1, c + 1):
            for b in range(bases):
                target[i, b] = source[i, b] - old[i, column, b] * cross[b] * inverse_pivot[b]
        for b in range(bases):
            target[column, b] = cross[b] * inverse_pivot[b]
    for i in before:
        for b in range(bases):
            new[i, i, b] = old[i, i, b] + pivots[i, b] * pivots[i, b] * inverse_pivot[b]
    for b in range(bases):
        new[column, column, b] = inverse_pivot[b]


@workspace_kernel
def _add_term(tree: SubsetTree, term: int, source: int, level: int) -> None:
    """Put in `level` the B models of level `source` with `term`, by a sweep on each of its columns.

    At level 0, only the base models whose bits name the term take it.
    """
    included, log_odds = tree.included[level], tree.model_log_odds[level]
    start, stop, bit = tree.first_column[term], tree.first_column[term + 1], tree.bit[term]
    added, lower_order, gain = bit if level else 0, tree.lower_order_bits[term], tree.log_odds[term]
    for b in range(len(included)):
        included[b] = tree.included[source, b] | added
        has = np.int64(included[b] & bit == bit)
        tree.required[level, b] = tree.required[source, b] | has * lower_order
        tree.n_terms[level, b] = tree.n_terms[source, b] + has
        tree.n_columns[level, b] = tree.n_columns[source, b] + has * (stop - start)
        log_odds[b] = tree.model_log_odds[source, b] + has * gain
    count = tree.n_swept[source]
    for column in range(start, stop):
        matrix = tree.matrices[source if column == start else level]
        for b in range(len(included)):
            pivot, has = matrix[column, column, b], included[b] & bit == bit
            tree.inverse_pivot[b] = 1 / pivot if has & (pivot > LEAST_PIVOT) else 0.0
            log_odds[b] = -math.inf if has & (pivot <= LEAST_PIVOT) else log_odds[b]
        _sweep(matrix, tree.matrices[level], column, tree.swept[:count], tree.inverse_pivot)
        tree.swept[count] = column
        count += 1
    tree.last_term[level], tree.n_swept[level] = term, count


@workspace_kernel
def _replace_least(heap: Floats, bits: Ints, log_weight: float, model: int) -> None:
    """Put a model in place of the root of a binary min-heap, and sift it down."""
    at = 0
    while 2 * at + 1 < len(heap):
        child = 2 * at + 1
        if child + 1 < len(heap) and heap[child + 1] < heap[child]:
            child += 1
        if heap[child] >= log_weight:
            break
        heap[at], bits[at] = heap[child], bits[child]
        at = child
    heap[at], bits[at] = log_weight, model


@workspace_kernel
def _change_unit(sums: TreeSums, log_unit: float) -> None:
    """Restate every sum in units of exp(`log_unit`), so that no weight overflows."""
    factor = math.exp(sums.log_unit[0] - log_unit)
    for j in range(len(sums.inclusion)):
        sums.inclusion[j] *= factor
        sums.first_moment[j] *= factor
        sums.second_moment[j] *= factor
        sums.positive[j] *= factor
    for size in range(len(sums.sizes)):
        sums.sizes[size] *= factor
    sums.weight[0] *= factor
    sums.shrinkage[0] *= factor
    sums.log_unit[0] = log_unit


@workspace_kernel
def _count_models(tree: SubsetTree, level: int, prior: LinearPrior, sums: TreeSums) -> None:
    """Add to `sums` those of the B models at `level` that have any prior weight.

    The response's column of a swept matrix holds the least-squares coefficients and then 1 - R².
    A coefficient's mean is the shrinkage times the former, and its second moment is the mean's
    square plus `variance_scale` times its diagonal entry of (X'X)⁻¹.
    """
    matrix, log_odds = tree.matrices[level], tree.model_log_odds[level]
    included, required = tree.included[level], tree.required[level]
    n_terms, n_columns = tree.n_terms[level], tree.n_columns[level]
    weight, shrinkage, variance_scale = tree.weight, tree.shrinkage, tree.variance_scale
    last, largest, models = len(matrix) - 1, -math.inf, 0
    response = matrix[last]
    for b in range(len(log_odds)):
        log_weight, s, v, k = -math.inf, 0.0, 0.0, n_columns[b]
        if log_odds[b] > -math.inf and k <= tree.most_columns and not required[b] & ~included[b]:
            rss = response[last, b]
            if prior.kind == FIXED:  # spelt out so that the usual case is inlined
                log_weight, s, v = given_g(prior.value, prior.log_value, prior.dof, k, rss)
            else:
                log_weight, s, v = evidence(prior, k, rss)
            log_weight += log_odds[b] + tree.log_size[n_terms[b]]
            largest, models = max(largest, log_weight), models + 1
            if log_weight > sums.top_log_weights[0]:
                _replace_least(sums.top_log_weights, sums.top_bits, log_weight, included[b])
        weight[b], shrinkage[b], variance_scale[b] = log_weight, s, v
    if not models:
        return
    if largest > sums.log_unit[0]:
        _change_unit(sums, largest)
    log_unit, total, shrunk = sums.log_unit[0], 0.0, 0.0
    for b in range(len(log_odds)):
        gap = weight[b] - log_unit
        weight[b] = w = math.exp(gap) if gap > _NEGLIGIBLE else 0.0
        sums.sizes[n_terms[b]] += w
        total, shrunk = total + w, shrunk + w * shrinkage[b]
    sums.weight[0] += total
    sums.shrinkage[0] += shrunk
    sums.models[0] += models
    for j in tree.swept[: tree.n_swept[level]]:
        first, second, positive, inclusion = 0.0, 0.0, 0.0, 0.0
        for b in range(len(log_odds)):
            w, mean, unscaled = weight[b], shrinkage[b] * response[j, b], matrix[j, j, b]
            first += w * mean
            second += w * (mean * mean + variance_scale[b] * unscaled)
            positive += w if mean > 0 else 0.0
            inclusion += w if unscaled > 0 else 0.0
        sums.first_moment[j] += first
        sums.second_moment[j] += second
        sums.positive[j] += positive
        sums.inclusion[j] += inclusion


@workspace_kernel
def traverse(tree: SubsetTree, prior: LinearPrior, sums: TreeSums) -> None:
    """Count, depth first, every model that adds terms from `root` on to a base model.

    Level 0 must hold the unswept cross-products and the base models' bits, and otherwise zeros.
    """
    level = as_int(0)
    tree.n_swept[level] = 0
    for term in range(tree.root):
        _add_term(tree, term, level, level)
    _count_models(tree, level, prior, sums)
    term = tree.root
    while level or term < len(tree.bit):
        if term == len(tree.bit):
            term, level = tree.last_term[level], level - 1
        elif tree.n_columns[level, 0] < tree.most_columns:  # the first base model is the smallest
            _add_term(tree, term, level, level + 1)
            level += 1
            _count_models(tree, level, prior, sums)
        term += 1

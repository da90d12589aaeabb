"""The sampler's kernel for linear models: Metropolis scans over a `Tableau`."""

import math
from typing import NamedTuple

import numpy as np

from pyrbridge.arrays import Bools, Floats, Ints
from pyrbridge.bayesian.engines.evidence import LinearPrior, evidence
from pyrbridge.bayesian.engines.moves import ACCEPTANCE, LARGEST_LOG_RATIO, Moves
from pyrbridge.bayesian.engines.tableau import (
    RESPONSE_ROW,
    Tableau,
    rebuild,
    residual_after,
    toggle,
)
from pyrbridge.bayesian.model_space import ModelSpace
from pyrbridge.bayesian.regression import LEAST_PIVOT
from pyrbridge.bayesian.tally import Sums
from pyrbridge.compiled import workspace_kernel

# Sweeping a column out leaves rounding in proportion to its variance inflation. Once that adds up
# to this, the tableau is rebuilt.
_MOST_ROUNDING = 1e5


class TermRules(NamedTuple):
    """A `ModelSpace` of T terms as the kernel takes it."""

    first_column: Ints  # [T + 1]
    kept: Bools  # [T]
    plain: Bools  # [T]: free terms of one column that marginality does not tie to another
    # Term t's lower- and higher-order terms are `related[related_start[t]:related_start[t + 1]]`.
    # Of two related terms, the one of lower order has the lower number.
    related_start: Ints  # [T + 1]
    related: Ints
    log_odds: Floats  # [T]
    log_size: Floats  # [T + 1]
    most_columns: int


def term_rules(space: ModelSpace) -> TermRules:
    terms = len(space.kept)
    pairs = np.concatenate([space.hierarchy, space.hierarchy[:, ::-1]])
    pairs = pairs[np.argsort(pairs[:, 0], kind="stable")]
    return TermRules(
        first_column=space.first_column,
        kept=space.kept,
        plain=~space.kept & (space.widths == 1) & ~np.isin(np.arange(terms), pairs),
        related_start=np.searchsorted(pairs[:, 0], np.arange(terms + 1)).astype(np.int64),
        related=np.ascontiguousarray(pairs[:, 1]),
        log_odds=space.log_odds,
        log_size=space.log_size,
        most_columns=space.most_columns,
    )


@workspace_kernel
def propose(
    rules: TermRules, model: Bools, terms: Ints, moving: Ints
) -> tuple[int, int, int, float]:
    """Toggle `terms` in `model` [T], and list their columns in `moving`, those that leave first.

    Return how many those are (0 if the move is not allowed), and the changes in the number of
    columns, the number of terms and the prior log odds.
    """
    count, columns, size, log_odds, allowed = 0, 0, 0, 0.0, True
    for term in terms:
        model[term] = not model[term]
    for sign in (-1, 1):
        for term in terms:
            if model[term] == (sign > 0):
                for j in range(rules.first_column[term], rules.first_column[term + 1]):
                    moving[count] = j
                    count, columns = count + 1, columns + sign
                size, log_odds = size + sign, log_odds + sign * rules.log_odds[term]
                allowed &= not rules.kept[term]
                for at in range(rules.related_start[term], rules.related_start[term + 1]):
                    other = rules.related[at]
                    allowed &= model[min(term, other)] or not model[max(term, other)]
    return count if allowed else 0, columns, size, log_odds


@workspace_kernel
def run_scans(
    t: Tableau,
    model: Bools,
    rules: TermRules,
    moves: Moves,
    order: Ints,
    prior: LinearPrior,
    sums: Sums,
    uniforms: Floats,
    trace: Bools,
    log_weights: Floats,
) -> int:
    """Advance `model` [T] by S scans, and return how many moves were accepted.

    A scan tries each term and J joint moves, in `order` [T + J]. Its row of `uniforms` [S, T + 2J]
    holds a number to accept each move by, and then one to pick each joint move. Its last model
    goes in `trace` [S, T], with the log of prior times Bayes factor in `log_weights` [S].

    If toggling a term multiplies that weight by r, then given the other terms it stays as it is
    with probability 1 / (1 + r). Each term adds to `sums` that conditional probability of being
    in, and its coefficients weighted by it, which varies less than visits do (Rao-Blackwell).
    """
    terms, last, joint = len(model), len(t.gram) - 1, moves.joint_per_scan
    size, log_odds, accepted, rounding = 0, 0.0, 0, math.inf
    for term in range(terms):
        size, log_odds = size + model[term], log_odds + model[term] * rules.log_odds[term]
    log_weight, shrinkage, scale = 0.0, 0.0, 0.0  # `scale` turns (X'X)⁻¹ into variances
    for scan in range(len(uniforms)):
        for step in order:
            if rounding > _MOST_ROUNDING:
                rebuild(t, model, rules.first_column)
                log_weight, shrinkage, scale = evidence(prior, t.n_columns[0], t.diagonal[last])
                log_weight, rounding = log_weight + log_odds + rules.log_size[size], 0.0

            # Propose a move.
            move = step
            if step >= terms:
                move = terms + int(uniforms[scan, step + joint] * (len(moves.start) - 1 - terms))
            if step < terms and rules.plain[step]:  # as `propose`, for the usual case
                model[step] = not model[step]
                t.moving[0], count = rules.first_column[step], 1
                columns = growth = 1 if model[step] else -1
                gain = growth * rules.log_odds[step]
            else:
                toggled = moves.terms[moves.start[move] : moves.start[move + 1]]
                count, columns, growth, gain = propose(rules, model, toggled, t.moving)
            new_columns = t.n_columns[0] + columns
            if new_columns > rules.most_columns:
                count = 0

            # Weigh the proposed model against the current one.
            rss = math.nan
            if count == 1:  # as `residual_after`, for the usual case
                pivot, cross = t.diagonal[t.moving[0]], t.rows[RESPONSE_ROW, t.moving[0]]
                if growth < 0 or pivot > LEAST_PIVOT:
                    t.block[0, 0], t.block[0, 1] = -1 / pivot, cross / pivot
                    rss = t.diagonal[last] - cross * cross / pivot
            elif count:
                rss = residual_after(t, count)
            ratio, new_log_weight, new_shrinkage, new_scale = 0.0, 0.0, 0.0, 0.0
            if not math.isnan(rss):
                new_log_weight, new_shrinkage, new_scale = evidence(prior, new_columns, rss)
                new_log_weight += log_odds + gain + rules.log_size[size + growth]
                log_ratio = min(new_log_weight - log_weight, LARGEST_LOG_RATIO)
                ratio = math.exp(max(log_ratio, -LARGEST_LOG_RATIO))

            # Credit a single term with its conditional probability.
            if step < terms:
                stay = 1 / (1 + ratio)
                sums.sizes[size] += stay
                sums.sizes[size + growth] += ratio * stay
                probability = stay if growth < 0 else ratio * stay
                sums.pip[step] += probability
                start = rules.first_column[step]
                for j in range(start, rules.first_column[step + 1] if probability else start):
                    if growth < 0:
                        mean = shrinkage * t.rows[RESPONSE_ROW, j]
                        variance = -scale * t.diagonal[j]
                    else:
                        mean = new_shrinkage * t.block[j - start, count]
                        variance = -new_scale * t.block[j - start, j - start]
                    sums.first_moment[j] += probability * mean
                    sums.second_moment[j] += probability * (mean * mean + variance)
                    sums.positive[j] += probability * (mean > 0)

            # Accept the move, or undo it.
            if uniforms[scan, step] < ACCEPTANCE * min(ratio, 1.0):
                for j in t.moving[:count]:
                    rounding += max(-t.diagonal[j], 10.0)
                    toggle(t, j)
                log_weight, shrinkage, scale = new_log_weight, new_shrinkage, new_scale
                size, log_odds, accepted = size + growth, log_odds + gain, accepted + 1
            else:
                for at in range(moves.start[move], moves.start[move + 1]):
                    model[moves.terms[at]] = not model[moves.terms[at]]
        sums.weight[0] += 1.0
        sums.shrinkage[0] += shrinkage
        for j in t.column_at[1 : t.n_columns[0] + 1]:
            sums.coefficients[j] += shrinkage * t.rows[RESPONSE_ROW, j]
        log_weights[scan] = log_weight
        for term in range(terms):
            trace[scan, term] = model[term]
    return accepted

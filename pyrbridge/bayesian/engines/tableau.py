"""The sampler's kernel for linear models: one swept matrix prices every move.

Sweeping the symmetric matrix A on column j, with d = A[j, j], takes A[a, j] A[j, b] / d from every
other entry, divides row j by |d| and leaves -1 / d at [j, j]. Doing it again undoes it. With the
model's columns swept, the response's row holds their coefficients and its diagonal entry the
residual, and toggling column j takes A[y, j]² / A[j, j] from that. Only the diagonal and the rows
of the response and of the model's columns are stored, so a move costs model size times columns.
"""

import math
from typing import NamedTuple

import numpy as np

from pyrbridge.arrays import Bools, Floats, Ints
from pyrbridge.bayesian.engines.evidence import LinearPrior, evidence
from pyrbridge.bayesian.engines.moves import ACCEPTANCE, Moves
from pyrbridge.bayesian.model_space import ModelSpace
from pyrbridge.bayesian.regression import LEAST_PIVOT
from pyrbridge.bayesian.tally import FIRST, MEAN, POSITIVE, SECOND
from pyrbridge.compiled import workspace_kernel

# Sweeping a column out leaves rounding in proportion to its variance inflation.
_MOST_WEAR = 1e5


class Tableau(NamedTuple):
    """One chain's state, for T terms and k columns. Index k is the response."""

    gram: Floats
    first_column: Ints
    kept: Bools
    plain: Bools  # free terms of one column that no margin ties to another
    related_start: Ints  # term t's margins, and the terms whose margin it is, are in
    related: Ints  # `related[related_start[t]:related_start[t + 1]]`; margins come earlier in T
    log_odds: Floats
    log_size: Floats
    most_columns: int
    model: Bools
    rows: Floats  # the response's row, then one for each of the model's columns
    diagonal: Floats
    column_at: Ints  # by row; entry 0 is the number of columns
    row_of: Ints  # by column; -1 if it has none
    fresh: Floats
    moving: Ints  # the columns of the move in hand, those that leave first
    block: Floats  # their part of the matrix, with the response last


def new_tableau(gram: Floats, space: ModelSpace, moves: Moves, model: Bools) -> Tableau:
    links = np.concatenate([space.margins, space.margins[:, ::-1]])
    links = links[np.argsort(links[:, 0], kind="stable")]
    widest = int(np.add.reduceat(space.widths[moves.terms], moves.start[:-1]).max())
    capacity = min(len(gram), space.most_columns + 1)
    return Tableau(
        gram=gram,
        first_column=space.first_column,
        kept=space.kept,
        plain=~space.kept & (space.widths == 1) & ~np.isin(np.arange(len(model)), links),
        related_start=np.searchsorted(links[:, 0], np.arange(len(model) + 1)).astype(np.int64),
        related=np.ascontiguousarray(links[:, 1]),
        log_odds=space.log_odds,
        log_size=space.log_size,
        most_columns=space.most_columns,
        model=model.copy(),
        rows=np.empty((capacity, len(gram))),
        diagonal=np.empty(len(gram)),
        column_at=np.zeros(capacity, np.int64),
        row_of=np.zeros(len(gram), np.int64),
        fresh=np.empty(len(gram)),
        moving=np.zeros(widest + 1, np.int64),
        block=np.empty((widest + 1, widest + 1)),
    )


@workspace_kernel
def _toggle(t: Tableau, j: int) -> None:
    """Sweep column j in or out."""
    rows, fresh, count, at, width = t.rows, t.fresh, t.column_at[0], t.row_of[j], len(t.fresh)
    if at < 0:
        for b in range(width):
            fresh[b] = t.gram[j, b]
        for r in range(1, count + 1):
            product = t.gram[j, t.column_at[r]]
            for b in range(width):
                fresh[b] -= product * rows[r, b]
        for r in range(1, count + 1):
            fresh[t.column_at[r]] = rows[r, j]
    else:
        moved = t.column_at[count]
        for b in range(width):
            fresh[b] = rows[at, b]
        for b in range(width):
            rows[at, b] = rows[count, b]
        t.column_at[at], t.row_of[moved] = moved, at
        t.row_of[j] = -1
        count -= 1
    inverse = 1 / t.diagonal[j]
    for r in range(count + 1):
        link = rows[r, j]
        factor = link * inverse
        for b in range(width):
            rows[r, b] -= factor * fresh[b]
        rows[r, j] = link * abs(inverse)
    for b in range(width):
        t.diagonal[b] -= inverse * fresh[b] * fresh[b]
    t.diagonal[j] = -inverse
    if at < 0:
        count += 1
        for b in range(width):
            rows[count, b] = inverse * fresh[b]
        rows[count, j] = -inverse
        t.column_at[count], t.row_of[j] = j, count
    t.column_at[0] = count


@workspace_kernel
def _rebuild(t: Tableau) -> None:
    """Sweep `t.model` afresh from the cross-products."""
    last = len(t.gram) - 1
    for b in range(last + 1):
        t.rows[0, b], t.diagonal[b], t.row_of[b] = t.gram[last, b], t.gram[b, b], -1
    t.column_at[0] = t.row_of[last] = 0
    for term in range(len(t.model)):
        if t.model[term]:
            for j in range(t.first_column[term], t.first_column[term + 1]):
                _toggle(t, j)


@workspace_kernel
def _residual_after(t: Tableau, count: int) -> float:
    """The residual if the first `count` of `t.moving` were swept; NaN if that is singular."""
    block, moving = t.block, t.moving
    moving[count] = len(t.gram) - 1
    for a in range(count + 1):
        i = moving[a]
        block[a, a] = t.diagonal[i]
        for b in range(a):
            j = moving[b]
            if t.row_of[i] >= 0:
                entry = t.rows[t.row_of[i], j]
            elif t.row_of[j] >= 0:
                entry = t.rows[t.row_of[j], i]
            else:
                entry = t.gram[i, j]
                for r in range(1, t.column_at[0] + 1):
                    entry -= t.gram[i, t.column_at[r]] * t.rows[r, j]
            block[a, b] = block[b, a] = entry
    for p in range(count):
        if t.row_of[moving[p]] < 0 and not block[p, p] > LEAST_PIVOT:
            return math.nan
        inverse = 1 / block[p, p]
        for a in range(count + 1):
            if a != p:
                link = block[a, p]
                for b in range(count + 1):
                    block[a, b] -= link * inverse * block[p, b]
                block[a, p] = link * abs(inverse)
        for b in range(count + 1):
            block[p, b] *= abs(inverse)
        block[p, p] = -inverse
    return block[count, count]


@workspace_kernel
def _propose(t: Tableau, terms: Ints) -> tuple[int, int, int, float]:
    """Toggle `terms` in `t.model` and list their columns in `t.moving`.

    Return how many those are (0 if the move is not allowed), and the changes in the number of
    columns, the size and the log odds.
    """
    count, columns, size, odds, allowed = 0, 0, 0, 0.0, True
    for term in terms:
        t.model[term] = not t.model[term]
    for sign in (-1, 1):
        for term in terms:
            if t.model[term] == (sign > 0):
                for j in range(t.first_column[term], t.first_column[term + 1]):
                    t.moving[count] = j
                    count, columns = count + 1, columns + sign
                size, odds = size + sign, odds + sign * t.log_odds[term]
                allowed &= not t.kept[term]
                for link in range(t.related_start[term], t.related_start[term + 1]):
                    other = t.related[link]
                    allowed &= t.model[min(term, other)] or not t.model[max(term, other)]
    return count if allowed else 0, columns, size, odds


@workspace_kernel
def sweep_chain(
    t: Tableau,
    moves: Moves,
    prior: LinearPrior,
    uniforms: Floats,
    sums: tuple[Floats, Floats, Floats, Floats],
    trace: Bools,
    log_weights: Floats,
) -> int:
    """Run a sweep for each row of `uniforms`, and return how many moves were accepted.

    Each term adds to `sums` its chance of being in given the other terms, and its coefficients
    weighted by that chance. That has less variance than counting visits (Rao-Blackwell).
    """
    pip, moments, sizes, totals = sums
    terms, last, joint = len(t.model), len(t.gram) - 1, moves.joint_per_sweep
    size, odds, accepted, wear = 0, 0.0, 0, math.inf
    for term in range(terms):
        size, odds = size + t.model[term], odds + t.model[term] * t.log_odds[term]
    value, shrink, spread = 0.0, 0.0, 0.0
    for sweep in range(len(uniforms)):
        for step in range(terms + joint):
            if wear > _MOST_WEAR:
                _rebuild(t)
                value, shrink, spread = evidence(prior, t.column_at[0], t.diagonal[last])
                value, wear = value + odds + t.log_size[size], 0.0
            move = step
            if step >= terms:
                move = terms + int(uniforms[sweep, step + joint] * (len(moves.start) - 1 - terms))
            if step < terms and t.plain[step]:  # as `_propose`, for the usual case
                t.model[step] = not t.model[step]
                t.moving[0], count = t.first_column[step], 1
                columns = growth = 1 if t.model[step] else -1
                gain = growth * t.log_odds[step]
            else:
                toggled = moves.terms[moves.start[move] : moves.start[move + 1]]
                count, columns, growth, gain = _propose(t, toggled)
            if t.column_at[0] + columns > t.most_columns:
                count = 0
            rss = math.nan
            if count == 1:  # as `_residual_after`, for the usual case
                pivot, cross = t.diagonal[t.moving[0]], t.rows[0, t.moving[0]]
                t.block[0, 0], t.block[0, 1] = -1 / pivot, cross / pivot
                if growth < 0 or pivot > LEAST_PIVOT:
                    rss = t.diagonal[last] - cross * cross / pivot
            elif count:
                rss = _residual_after(t, count)
            ratio, new_value, new_shrink, new_spread = 0.0, 0.0, 0.0, 0.0
            if not math.isnan(rss):
                new_value, new_shrink, new_spread = evidence(prior, t.column_at[0] + columns, rss)
                new_value += odds + gain + t.log_size[size + growth]
                ratio = math.exp(max(min(new_value - value, 600.0), -600.0))

            if step < terms:
                stay = 1 / (1 + ratio)
                sizes[size] += stay
                sizes[size + growth] += ratio * stay
                chance = stay if growth < 0 else ratio * stay
                pip[step] += chance
                start = t.first_column[step]
                for j in range(start, t.first_column[step + 1] if chance else start):
                    if growth < 0:
                        mean, variance = shrink * t.rows[0, j], -spread * t.diagonal[j]
                    else:
                        mean = new_shrink * t.block[j - start, count]
                        variance = -new_spread * t.block[j - start, j - start]
                    moments[FIRST, j] += chance * mean
                    moments[SECOND, j] += chance * (mean * mean + variance)
                    moments[POSITIVE, j] += chance * (mean > 0)

            if uniforms[sweep, step] < ACCEPTANCE * min(ratio, 1.0):
                for j in t.moving[:count]:
                    wear += max(-t.diagonal[j], 10.0)
                    _toggle(t, j)
                value, shrink, spread = new_value, new_shrink, new_spread
                size, odds, accepted = size + growth, odds + gain, accepted + 1
            else:
                for at in range(moves.start[move], moves.start[move + 1]):
                    t.model[moves.terms[at]] = not t.model[moves.terms[at]]
        totals[0] += 1.0
        totals[1] += shrink
        for j in t.column_at[1 : t.column_at[0] + 1]:
            moments[MEAN, j] += shrink * t.rows[0, j]
        log_weights[sweep] = value
        for term in range(terms):
            trace[sweep, term] = t.model[term]
    return accepted

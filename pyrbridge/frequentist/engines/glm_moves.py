"""What a search asks of a GLM: the best move, with few of the candidates fitted.

Candidates are taken best first by a lower bound on their criterion, and a bound is sharpened
only while it beats the best move fitted so far: first from earlier, larger models; then by
duality (`glm.bounds`) at the current fit; then by duality near the candidate's own optimum; and
last by the fit itself.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from pyrbridge.arrays import Floats, Ints
from pyrbridge.compiled import as_bool, as_int, inlined, workspace_kernel
from pyrbridge.families import CAUCHIT, GAMMA_INVERSE, GAMMA_LOG
from pyrbridge.frequentist.engines.moves import TIE, Moves
from pyrbridge.glm.kernels.algebra import copy, dot, extend_basis, triangle
from pyrbridge.glm.kernels.bounds import (
    Anchor,
    anchor_workspace,
    lower_bound,
    set_anchor,
    step_towards,
)
from pyrbridge.glm.kernels.least_squares import ALIASED_SQUARED
from pyrbridge.glm.kernels.likelihood import LOSS, SLOPE
from pyrbridge.glm.kernels.newton import Newton, fit_columns, loss_at
from pyrbridge.glm.problem import Problem

CURRENT, TRIAL, BEST = range(3)
_UNBOUNDED, _BOUNDED, _SHARPENED, _FITTED = range(4)
_MODEL, _UNION, _CANDIDATE, _SEEN, _NEW = range(3, 8)

# Cauchit has estimates where the others have bounds, so a candidate is fitted unless its
# estimated criterion is this much worse than the best.
_CAUCHIT_MARGIN = 1.0
# A Newton step that expects less gain than this is safe to take unchecked.
_SAFE_GAIN = 0.5
_FAR = 10.0
_SHIFT_CELLS = 4_000_000


class Glm(NamedTuple):
    """Three fits (CURRENT, TRIAL, BEST) of one sample, and what is known of the candidates."""

    sample: Newton
    anchor: Anchor  # at the current fit
    own_anchor: Anchor  # near a candidate's
    factor: Floats  # (K, m) the columns' least-squares factor, to tell which are aliased
    spanned: Floats  # (m + 1, m) scratch
    independent: bool  # whether none can be
    nested: bool  # whether dropping a term always leaves a submodel, as it does unless R recodes
    aic_weights: Floats
    aic_constant: float
    beta: Floats  # (3, K)
    loss: Floats  # (3,)
    converged: Ints  # (3,)
    lists: Ints  # (8, K): each fit's basis, the current model's columns, and scratch
    sizes: Ints  # (8,) of the lists
    marks: Ints  # (K,)
    floor: Floats  # (T,) no lower loss follows from moving the term, while the model only shrinks
    shift: Floats  # (S, K) how the coefficients changed when a term's move was last tried
    tried: Ints  # (S,) the term whose shift it is. Terms share rows only in very wide data.
    stage: Ints  # (T,)
    dispersion: Floats  # (1,)


def glm_model(problem: Problem, rows: Ints, sample: Newton, factor: Floats) -> Glm:
    width, n_terms = problem.width, len(problem.design.terms)
    factor, remembered = factor[:, :width], max(1, min(n_terms, _SHIFT_CELLS // max(width, 1)))
    independent = width <= len(factor) and bool(
        np.all(triangle(factor).diagonal() ** 2 > ALIASED_SQUARED * (factor**2).sum(0))
    )
    return Glm(
        sample,
        anchor_workspace(sample),
        anchor_workspace(sample),
        np.ascontiguousarray(factor.T),
        np.zeros((len(factor) + 1, len(factor))),
        independent,
        not any(column.yields_to for column in problem.design.pool),
        *_aic_parts(problem, rows, sample),
        beta=np.zeros((3, width)),
        loss=np.full(3, np.inf),
        converged=np.zeros(3, np.int64),
        lists=np.zeros((8, width), np.int64),
        sizes=np.zeros(8, np.int64),
        marks=np.zeros(width, np.int64),
        floor=np.zeros(n_terms),
        shift=np.zeros((remembered, width)),
        tried=np.full(remembered, -1),
        stage=np.zeros(n_terms, np.int64),
        dispersion=np.ones(1),
    )


def _aic_parts(problem: Problem, rows: Ints, sample: Newton) -> tuple[Floats, float]:
    """Weights and a constant that turn the rows' losses into R's -2 log likelihood."""
    y, weights = problem.y[rows], problem.weights[rows]
    if problem.family.name == "gamma":
        return weights, 2 * float(weights @ sample.log_y) + 2
    if problem.family.name == "poisson":
        return weights, 2 * float(weights @ (special.gammaln(y + 1) + y - y * sample.log_y))
    # R takes the weights for numbers of trials unless it is given those, and rounds them.
    trials = problem.design.trials
    trials = trials[rows] if trials is not None and (trials[rows] > 1).any() else weights
    share, mixed = weights / trials, (y > 0) & (y < 1)
    total, wins = np.round(trials), np.round(trials * y)
    rounded = np.concatenate(
        [share * np.where(mixed, wins, total), (share * (total - wins))[mixed]]
    )
    total, wins = total[mixed], wins[mixed]
    ways = -np.log1p(total) - special.betaln(wins + 1, total - wins + 1)
    return rounded, -2 * float(share[mixed] @ ways)


@workspace_kernel
def _choose_basis(model: Glm, columns: Ints) -> None:
    """Make TRIAL's basis the columns that are not aliased."""
    lists, size, known = model.lists, as_int(0), True
    for a, column in enumerate(columns):
        # Lists that begin alike share the work for that part.
        known &= a < model.sizes[_SEEN] and lists[_SEEN, a] == column
        if not (known or model.independent):
            entries = model.factor[column]
            copy(entries, model.spanned[size])
            least = ALIASED_SQUARED * dot(entries, entries)
            lists[_SEEN, a] = column
            lists[_NEW, a] = extend_basis(model.spanned, size, len(entries), least)
        if model.independent or lists[_NEW, a]:
            lists[TRIAL, size] = column
            size += 1
    model.sizes[_SEEN] = len(columns)
    model.sizes[TRIAL] = size


@workspace_kernel
def _prepare_move(model: Glm, moves: Moves, i: int, drops: int) -> None:
    """Set TRIAL's basis for move i, mark it, and list its union with the current basis."""
    lists, marks, size = model.lists, model.marks, 0
    moved = moves.columns[moves.start[i] : moves.start[i + 1]]
    for column in lists[_MODEL][: model.sizes[_MODEL]]:
        if i >= drops or not moved[0] <= column <= moved[-1]:
            lists[_CANDIDATE, size] = column
            size += 1
    if i >= drops:
        for column in moved:
            lists[_CANDIDATE, size] = column
            size += 1
    _choose_basis(model, lists[_CANDIDATE][:size])
    basis, size = lists[TRIAL][: model.sizes[TRIAL]], model.sizes[CURRENT]
    for column in basis:
        marks[column] = 0
    for a in range(size):
        lists[_UNION, a] = lists[CURRENT, a]
        marks[lists[CURRENT, a]] = -1
    for column in basis:
        if marks[column] == 0:
            lists[_UNION, size] = column
            size += 1
        marks[column] = 1
    model.sizes[_UNION] = size


@workspace_kernel
def _keep(model: Glm, source: int, target: int) -> None:
    for j in range(len(model.marks)):
        model.beta[target, j], model.lists[target, j] = (
            model.beta[source, j],
            model.lists[source, j],
        )
    model.loss[target], model.sizes[target] = model.loss[source], model.sizes[source]
    model.converged[target] = model.converged[source]


@inlined
def _fit_trial(model: Glm, warm: bool) -> None:
    basis, beta = model.lists[TRIAL][: model.sizes[TRIAL]], model.beta[TRIAL]
    model.loss[TRIAL], model.converged[TRIAL] = fit_columns(model.sample, basis, beta, warm)


@workspace_kernel
def _minus_two_log_likelihood(model: Glm) -> float:
    """At the point that the sample is at. For Gamma, also sets Pearson's dispersion."""
    s = model.sample
    loss = dot(model.aic_weights, s.rows[LOSS])
    if s.code != GAMMA_INVERSE and s.code != GAMMA_LOG:
        return 2 * loss + model.aic_constant
    total = pearson = 0.0
    for i in range(len(s.y)):
        total += s.weights[i]
        scale = s.eta[0, i] if s.code == GAMMA_INVERSE else 1.0
        pearson += (scale * s.rows[SLOPE, i]) ** 2 / s.weights[i]
    model.dispersion[0] = pearson / (len(s.y) - model.sizes[CURRENT])
    shape = total / (2 * loss)
    return (
        total * (1 + 2 * (math.lgamma(shape) + shape * (1 - math.log(shape)))) + model.aic_constant
    )


@workspace_kernel
def refit(model: Glm, columns: Ints, penalty: float) -> float:
    _choose_basis(model, columns)
    size, lists = model.sizes[TRIAL], model.lists
    fitted = model.loss[BEST] < math.inf and model.sizes[BEST] == size
    model.marks[:] = 0
    for a in range(size):
        model.marks[lists[BEST, a]] = 1
    for a in range(size):
        fitted &= model.marks[lists[TRIAL, a]] == 1
    copy(model.beta[BEST], model.beta[TRIAL])
    if fitted:
        model.loss[TRIAL], model.converged[TRIAL] = model.loss[BEST], model.converged[BEST]
    else:
        _fit_trial(model, model.loss[BEST] < math.inf)
    if not model.nested or len(columns) >= model.sizes[_MODEL]:
        model.floor[:] = 0.0
    _keep(model, as_int(TRIAL), as_int(CURRENT))
    for a in range(len(columns)):
        lists[_MODEL, a] = columns[a]
    model.sizes[_MODEL] = len(columns)
    # Coefficients outside the basis are zero, so that an entering column starts there.
    model.beta[CURRENT][:] = 0.0
    for column in lists[CURRENT][:size]:
        model.beta[CURRENT, column] = model.beta[TRIAL, column]
    if model.loss[CURRENT] == math.inf:
        return math.nan
    loss_at(model.sample, lists[CURRENT][:size], model.beta[CURRENT])
    return _minus_two_log_likelihood(model) + penalty * size


@inlined
def _examine(model: Glm, moves: Moves, i: int, drops: int) -> float:
    """Take move i one stage further. Return its bound, or its fitted loss."""
    s, term, beta, trial = model.sample, moves.term[i], model.beta[CURRENT], model.beta[TRIAL]
    _prepare_move(model, moves, i, drops)
    row = term % len(model.shift)
    basis, shift = model.lists[TRIAL][: model.sizes[TRIAL]], model.shift[row]
    helps, model.tried[row] = model.tried[row] != term, term
    model.stage[i] += 1
    for column in basis:
        if helps:
            shift[column] = 0.0
        trial[column] = beta[column] + shift[column]
    if model.stage[i] == _FITTED:
        _fit_trial(model, as_bool(True))
        for column in basis:
            shift[column] = trial[column] - beta[column]
        return model.loss[TRIAL]
    anchor, columns = model.anchor, model.lists[_UNION][: model.sizes[_UNION]]
    anchored, loss = model.sizes[CURRENT], math.inf
    if model.stage[i] == _SHARPENED:
        loss = loss_at(s, basis, trial)
        # A shift is only a guess. Far from the current loss, see if none does better.
        if not loss < model.loss[CURRENT] + (_FAR if i < drops else 0.0):
            plain = loss_at(s, basis, beta)
            if plain < loss:
                for column in basis:
                    shift[column] = 0.0
            loss = plain if plain < loss else loss_at(s, basis, trial)
        if loss == math.inf:
            return -math.inf
        anchor, columns, anchored = model.own_anchor, basis, len(basis)
        set_anchor(s, anchor, basis)
    if not step_towards(s, anchor, columns, anchored, model.marks, beta):
        return -math.inf
    if model.stage[i] == _SHARPENED:
        helps = -dot(anchor.step[:anchored], anchor.gradient) < _SAFE_GAIN
    for a in range(len(columns) if helps else 0):
        shift[columns[a]] += anchor.step[a]
    return lower_bound(s, anchor, columns)


@workspace_kernel
def score_moves(model: Glm, moves: Moves, drops: int, count: int, penalty: float) -> None:
    rank, loss, scale = model.sizes[CURRENT], model.loss[CURRENT], 2 / model.dispersion[0]
    cauchit = model.sample.code == CAUCHIT
    _keep(model, as_int(CURRENT), as_int(BEST))
    idle = False
    for i in range(count):
        _prepare_move(model, moves, i, drops)
        moves.df[i] = abs(model.sizes[TRIAL] - rank)
        least = max(model.floor[moves.term[i]], loss if i < drops else 0.0)
        moves.change[i] = scale * (least - loss) + penalty * (model.sizes[TRIAL] - rank)
        model.stage[i] = _UNBOUNDED if moves.df[i] else _FITTED
        idle |= i < drops and moves.df[i] == 0
    if not idle:  # a term that does nothing goes first, whatever the others would gain
        set_anchor(model.sample, model.anchor, model.lists[CURRENT][:rank])
    best, fresh = 0.0, drops
    while not idle:
        # An addition with no floor must be bounded anyway, and need not be searched for.
        while fresh < count and (model.stage[fresh] or model.floor[moves.term[fresh]]):
            fresh += 1
        i = fresh if fresh < count else as_int(-1)
        for k in range(count if i < 0 else 0):
            if model.stage[k] != _FITTED and (i < 0 or moves.change[k] < moves.change[i]):
                i = k
        # Cauchit ends its search only after fitting every move.
        margin = (_CAUCHIT_MARGIN if best < -TIE else math.inf) if cauchit else 1e-6
        if i != fresh and (i < 0 or moves.change[i] > best + margin):
            break
        value = _examine(model, moves, i, drops)
        change = scale * (value - loss) + penalty * (model.sizes[TRIAL] - rank)
        fitted = model.stage[i] == _FITTED
        moves.change[i] = change if fitted else max(change, moves.change[i])
        if model.converged[TRIAL] if fitted else not cauchit:
            model.floor[moves.term[i]] = max(model.floor[moves.term[i]], value)
        if fitted and change < best:
            best = change
            _keep(model, as_int(TRIAL), as_int(BEST))
    for i in range(count):
        if model.stage[i] != _FITTED:
            moves.change[i] = math.inf
        elif moves.change[i] == best < 0:
            # The way back leads to a model no better than this one, by the opposite shift.
            model.floor[moves.term[i]] = loss if i < drops else 0.0
            row = moves.term[i] % len(model.shift)
            model.shift[row][:] = 0.0
            model.tried[row] = moves.term[i]
            for column in model.lists[CURRENT][:rank]:
                model.shift[row, column] = model.beta[CURRENT, column]
            for column in model.lists[BEST][: model.sizes[BEST]]:
                model.shift[row, column] -= model.beta[BEST, column]

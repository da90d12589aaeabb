"""The state of one search among GLMs, for K columns and T terms. `glm_moves` works on it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pyrbridge.arrays import Bools, Floats, Ints
from pyrbridge.compiled.scalars import Scalars
from pyrbridge.glm.kernels.aliasing import Aliasing, aliasing_workspace
from pyrbridge.glm.kernels.bounds import Expansion, Step, expansion_workspace, step_workspace
from pyrbridge.glm.kernels.newton import Newton
from pyrbridge.glm.largest_model import quasi_dispersion
from pyrbridge.glm.problem import Problem

_SHIFT_CELLS = 4_000_000


class _FitSummary(Scalars):
    rank: int
    loss: float  # infinite if there is no fit
    converged: bool


class SubsetFit(NamedTuple):
    """A fit of some of the columns."""

    basis: Ints  # (K,) starts with the `summary.rank` columns that are not aliased
    beta: Floats  # (K,)
    summary: _FitSummary


class _ListLengths(Scalars):
    model: int
    union: int


class ColumnLists(NamedTuple):
    """The columns on either side of the move under trial. Each array has room for K."""

    model: Ints  # the current model's, aliased ones included
    moved: Ints  # the same, after the move
    union: Ints  # the current fit's basis, then what the trial's basis adds to it
    in_trial: Bools  # by column: whether it is in the trial's basis; set for `union` only
    lengths: _ListLengths


class MoveHistory(NamedTuple):
    """What is known of each term's move, from this step and earlier ones."""

    least_loss: Floats  # (T,) the move gives no lower loss, while the model only shrinks
    shift: Floats  # (S, K) how the coefficients changed when the move was last tried
    shift_term: Ints  # (S,) the term whose shift it is. Terms share rows only in very wide data.
    stage: Ints  # (T,) by position in this step's moves: how far each has been examined


class _Scale(Scalars):
    dispersion: float  # of the current fit


class AicTerms(NamedTuple):
    """What turns the rows' losses into R's criterion. See `Family.aic_terms`."""

    weights: Floats
    constant: float
    has_dispersion: bool
    scale: _Scale


class GlmState(NamedTuple):
    sample: Newton
    current: SubsetFit
    trial: SubsetFit  # after the move that is being examined
    best: SubsetFit  # after the best move fitted so far in this step
    at_current: Expansion
    near_trial: Expansion
    step: Step
    aliasing: Aliasing
    lists: ColumnLists
    history: MoveHistory
    aic: AicTerms
    nested: bool  # whether dropping a term always leaves a submodel, as it does unless R recodes


def glm_states(
    problem: Problem, rows: Ints, sample: Newton, gram_root: Floats
) -> Iterator[GlmState]:
    """The state for one search after another on `rows`, whose `sample` and `gram_root` these
    are. Each time, it has forgotten the last search."""
    width, n_terms = problem.width, len(problem.design.terms)
    remembered = max(1, min(n_terms, _SHIFT_CELLS // max(width, 1)))
    family, trials = problem.family, problem.design.trials
    aliasing, dispersion = aliasing_workspace(gram_root[:, :width]), 1.0
    if family.is_quasi:  # the criterion is the deviance over the largest model's dispersion
        dispersion = quasi_dispersion(problem, rows, sample, aliasing)
        aic_weights = sample.weights / dispersion
        aic_constant = -2 * sample.saturated_loss / dispersion
    else:
        aic_weights, aic_constant = family.aic_terms(
            problem.y[rows], problem.weights[rows], None if trials is None else trials[rows]
        )
    per_model = family.has_dispersion and not family.is_quasi
    state = GlmState(
        sample,
        _no_fit(width),
        _no_fit(width),
        _no_fit(width),
        expansion_workspace(sample),
        expansion_workspace(sample),
        step_workspace(sample),
        aliasing,
        lists=ColumnLists(
            model=np.zeros(width, np.int64),
            moved=np.zeros(width, np.int64),
            union=np.zeros(width, np.int64),
            in_trial=np.zeros(width, np.bool_),
            lengths=_ListLengths.zeros(),
        ),
        history=MoveHistory(
            least_loss=np.zeros(n_terms),
            shift=np.zeros((remembered, width)),
            shift_term=np.full(remembered, -1),
            stage=np.zeros(n_terms, np.int64),
        ),
        aic=AicTerms(aic_weights, aic_constant, per_model, _Scale.zeros()),
        nested=not len(problem.design.structure.omissions),
    )
    while True:
        state.aic.scale.dispersion, state.best.summary.loss, state.lists.lengths.model = (
            dispersion,
            np.inf,
            0,
        )
        state.best.beta.fill(0.0)
        state.history.shift_term.fill(-1)
        if not sample.convex:  # only then can a guess decide which optimum is found
            state.history.shift.fill(0.0)
        yield state


def saved_fit(fit: SubsetFit) -> SubsetFit:
    """A copy, which outlives the search."""
    return SubsetFit(fit.basis.copy(), fit.beta.copy(), fit.summary.copy())


def _no_fit(width: int) -> SubsetFit:
    summary = _FitSummary.zeros()
    summary.loss = np.inf
    return SubsetFit(np.zeros(width, np.int64), np.zeros(width), summary)

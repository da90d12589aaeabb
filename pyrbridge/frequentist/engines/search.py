"""The stepwise search, for every family. It makes the moves that R's `step` makes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload, register_jitable

from pyrbridge.arrays import Bools, Floats, Ints
from pyrbridge.compiled import WORKSPACE_OPTIONS, as_int, tiny_kernel
from pyrbridge.frequentist.engines import glm_moves, linear_moves
from pyrbridge.frequentist.engines.moves import NO_GAIN, TIE, Moves
from pyrbridge.frequentist.plans import Scope
from pyrbridge.glm.kernels.least_squares import LeastSquares

SIZE, WIDTH, STEPS, CLOCK, TERM = range(5)
_ABSENT = np.iinfo(np.int64).max
_DEGREE = 1 << 40
_AS_PART: Any = {**WORKSPACE_OPTIONS, "cache": False, "forceinline": True}  # of a calling kernel


class Walk(NamedTuple):
    """Where a search of T terms and K columns stands."""

    counts: Ints  # SIZE of `order`, WIDTH of `columns`, STEPS taken, a CLOCK, the last TERM moved
    criterion: Floats  # (1,)
    order: Ints  # the model's terms as R holds them: by degree, then by arrival
    rank: Ints  # (T,) sorts `order`; _ABSENT for terms outside the model
    columns: Ints
    blocked: Bools  # (T,) scratch
    yielded: Bools  # (K,) scratch
    moves: Moves


def new_walk(scope: Scope) -> Walk:
    terms, width = len(scope.keep), int(scope.first_column[-1])

    def ints(size: int) -> Ints:
        return np.zeros(size, np.int64)

    moves = Moves(ints(terms), ints(terms + 1), ints(width), np.zeros(terms), ints(terms))
    flags = np.zeros(terms, np.bool_), np.zeros(width, np.bool_)
    return Walk(ints(5), np.zeros(1), ints(terms), ints(terms), ints(width), *flags, moves)


def _by_model(name: str) -> Callable[..., Any]:
    """The kernel `name` of the module that serves the model, its first argument.

    A kernel that calls this gets the linear one. A GLM's steps are long enough to be taken from
    Python, and compiling its kernels into yet another would add a third to the first call.
    """
    linear, glm = getattr(linear_moves, name), getattr(glm_moves, name)

    def call(model: Any, *arguments: Any) -> Any:
        return (linear if isinstance(model, LeastSquares) else glm)(model, *arguments)

    overload(call, _AS_PART, strict=False)(lambda *types: linear.py_func)
    return call


_refit = _by_model("refit")
_score_moves = _by_model("score_moves")


@tiny_kernel
def _mark_yielded(scope: Scope, walk: Walk) -> None:
    """Mark the baseline columns that an earlier term makes redundant."""
    for pair in scope.yields:
        walk.yielded[pair[0]] = False
    for pair in scope.yields:
        walk.yielded[pair[0]] |= walk.rank[pair[2]] < walk.rank[pair[1]]


@tiny_kernel
def _list_columns(scope: Scope, walk: Walk, term: int, out: Ints, size: int) -> int:
    for column in range(scope.first_column[term], scope.first_column[term + 1]):
        if not walk.yielded[column]:
            out[size] = column
            size += 1
    return size


@tiny_kernel
def _toggle(scope: Scope, walk: Walk, term: int) -> None:
    order, size = walk.order, walk.counts[SIZE]
    if walk.rank[term] == _ABSENT:
        walk.rank[term] = scope.degree[term] * _DEGREE + walk.counts[CLOCK]
        walk.counts[CLOCK] += 1
        place = size
        while place > 0 and walk.rank[order[place - 1]] > walk.rank[term]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = term
        walk.counts[SIZE] += 1
    else:
        for place in range(1, size):
            if walk.rank[order[place]] > walk.rank[term]:
                order[place - 1] = order[place]
        walk.rank[term] = _ABSENT
        walk.counts[SIZE] -= 1


@tiny_kernel
def _list_model(scope: Scope, walk: Walk) -> None:
    _mark_yielded(scope, walk)
    size = scope.first_column[0]
    for term in walk.order[: walk.counts[SIZE]]:
        size = _list_columns(scope, walk, term, walk.columns, size)
    walk.counts[WIDTH] = size


@tiny_kernel
def begin(scope: Scope, walk: Walk, start: Bools) -> None:
    """Stand before the model of the `start` terms. The first step only fits it."""
    walk.counts[:] = 0
    walk.counts[STEPS], walk.criterion[0] = -1, np.inf
    walk.rank[:] = _ABSENT
    for term in range(len(start)):
        if start[term]:
            _toggle(scope, walk, term)


@tiny_kernel
def _list_moves(scope: Scope, walk: Walk, drop: bool, add: bool) -> tuple[int, int]:
    """List the moves that respect marginality. Return the number of drops, and of all."""
    moves, rank, count = walk.moves, walk.rank, as_int(0)
    walk.blocked[:] = False
    for pair in scope.margins:
        outer, inner = pair[0], pair[1]
        walk.blocked[inner] |= rank[outer] != _ABSENT
        walk.blocked[outer] |= rank[inner] == _ABSENT
    for term in walk.order[: walk.counts[SIZE] if drop else 0]:
        if not (walk.blocked[term] or scope.keep[term]):
            moves.term[count] = term
            count += 1
            moves.start[count] = _list_columns(
                scope, walk, term, moves.columns, moves.start[count - 1]
            )
    drops = count
    for term in range(len(rank) if add else 0):
        if rank[term] == _ABSENT and not walk.blocked[term]:
            moves.term[count] = term
            count += 1
    # R codes the candidates as if all were added at once.
    for i in range(drops, count):
        rank[moves.term[i]] = scope.degree[moves.term[i]] * _DEGREE + walk.counts[CLOCK] + i
    _mark_yielded(scope, walk)
    for i in range(drops, count):
        moves.start[i + 1] = _list_columns(
            scope, walk, moves.term[i], moves.columns, moves.start[i]
        )
        rank[moves.term[i]] = _ABSENT
    return drops, count


@tiny_kernel
def _best_move(moves: Moves, drops: int, count: int) -> int:
    for i in range(drops - 1, -1, -1):
        if moves.df[i] == 0:  # the last term that does nothing goes first
            return moves.term[i]
    chosen, best = -1, 0.0
    for i in range(count):
        if moves.df[i] > 0 and moves.change[i] < best - TIE:
            chosen, best = moves.term[i], moves.change[i]
    return chosen


@register_jitable(**_AS_PART)
def take_step(model: Any, scope: Scope, walk: Walk, penalty: float, drop: bool, add: bool) -> bool:
    """Make the best move, if any helps, and return whether the search goes on.

    Like R, it stops after a move that promised a gain but whose refit shows none. This runs as
    Python, and also as part of the linear replicate loop's kernel.
    """
    before = walk.criterion[0]
    if walk.counts[STEPS] >= 0:
        drops, count = _list_moves(scope, walk, drop, add)
        _score_moves(model, walk.moves, drops, count, penalty)
        walk.counts[TERM] = _best_move(walk.moves, drops, count)
        if walk.counts[TERM] < 0:
            return False
        _toggle(scope, walk, walk.counts[TERM])
    walk.counts[STEPS] += 1
    _list_model(scope, walk)
    walk.criterion[0] = _refit(model, walk.columns[: walk.counts[WIDTH]], penalty)
    return walk.criterion[0] < before + NO_GAIN

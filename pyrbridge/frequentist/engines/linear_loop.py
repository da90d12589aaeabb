"""Searches and tests of many linear samples in one kernel call."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from pyrbridge.arrays import Bools, Floats, Ints
from pyrbridge.compiled import as_bool, workspace_kernel
from pyrbridge.frequentist.engines.native import NativeEngine
from pyrbridge.frequentist.engines.search import SIZE, STEPS, Walk, begin, new_walk, take_step
from pyrbridge.frequentist.plans import Plan, Scope
from pyrbridge.frequentist.tally import Tally
from pyrbridge.glm.kernels.least_squares import BASIS, CROSS, RANK, LeastSquares, load, residual_sum
from pyrbridge.glm.kernels.term_effects import column_effect, score_columns, term_effect


def tally_linear(
    engine: NativeEngine, counts: Ints, plans: Sequence[Plan], starts: Bools, alpha: float | None
) -> Tally:
    """Run every plan on every sample, from `starts[sample, plan]`."""
    factors, sizes = engine.factors(counts), counts.sum(axis=1)
    tally = Tally.empty(starts.shape)
    distinct, which = np.unique(sizes, return_inverse=True)
    penalties = np.array([[plan.penalty(n) for plan in plans] for n in distinct])[which]
    rules = np.array([[plan.drop, plan.add, plan.max_steps] for plan in plans])
    f_values, df = np.zeros(starts.shape), np.zeros(starts.shape, np.int64)
    state = engine.workspace(factors), engine.scope, new_walk(engine.scope)
    outputs: Any = tally.selected, tally.sign, f_values, df, tally.residual_df, tally.steps
    _search_and_test(*state, factors, sizes, starts, penalties, rules, *outputs)
    if alpha is not None:
        # Few pairs of degrees of freedom occur, so critical values are cheaper than p-values.
        base = int(df.max(initial=0)) + 1
        below, which = np.unique(tally.residual_df, return_inverse=True)
        pair = which.reshape(*df.shape[:2], 1) * base + df
        occurring = np.flatnonzero(np.bincount(pair.ravel()))
        below, above = below[occurring // base], occurring % base
        critical = np.empty(occurring.max(initial=0) + 1)
        with np.errstate(divide="ignore", invalid="ignore"):  # NaN where there is no test
            critical[occurring] = (
                below / above * (1 / special.betaincinv(below / 2, above / 2, alpha) - 1)
            )
        np.greater(f_values, critical[pair], out=tally.significant)
    return tally


@workspace_kernel
def _search_and_test(
    squares: LeastSquares,
    scope: Scope,
    walk: Walk,
    factors: Floats,
    sizes: Ints,
    starts: Bools,
    penalties: Floats,
    rules: Ints,
    selected: Bools,
    sign: NDArray[np.int8],
    f_values: Floats,
    df: Ints,
    residual_df: Ints,
    steps: Ints,
) -> None:
    for s in range(len(factors)):
        load(squares, factors[s], sizes[s])
        for m in range(len(rules)):
            begin(scope, walk, starts[s, m])
            drop, add, going = rules[m, 0] > 0, rules[m, 1] > 0, True
            while going and walk.counts[STEPS] < rules[m, 2]:
                going = take_step(squares, scope, walk, penalties[s, m], drop, add)
            steps[s, m] = walk.counts[STEPS]
            residual_df[s, m] = sizes[s] - squares.counts[RANK]
            variance = residual_sum(squares) / residual_df[s, m]
            score_columns(squares)
            for term in walk.order[: walk.counts[SIZE]]:
                own, count = walk.moves.columns, 0
                for column in range(scope.first_column[term], scope.first_column[term + 1]):
                    if squares.state[column] == BASIS:
                        own[count] = column
                        count += 1
                if count == 1:
                    effect, df[s, m, term] = column_effect(squares, own[0], True)
                    sign[s, m, term] = 1 if squares.sums[CROSS, squares.duals + own[0]] > 0 else -1
                else:
                    effect, df[s, m, term] = term_effect(
                        squares, own[:count], as_bool(True), as_bool(False)
                    )
                f_values[s, m, term] = effect / count / variance
                selected[s, m, term] = True

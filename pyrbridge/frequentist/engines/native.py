"""The native engine: the search kernel on least squares or on safeguarded Newton fits."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pyrbridge.arrays import Bools, Floats, Ints
from pyrbridge.frequentist.engines.engine import FullFits, Selection, rows_of
from pyrbridge.frequentist.engines.glm_moves import CURRENT, glm_model
from pyrbridge.frequentist.engines.search import (
    SIZE,
    STEPS,
    TERM,
    WIDTH,
    Walk,
    begin,
    new_walk,
    take_step,
)
from pyrbridge.frequentist.plans import Plan, make_scope, model_columns
from pyrbridge.glm.fit import NO_VALID_START, Fit, glm_fit, wald_p_values
from pyrbridge.glm.kernels import least_squares as ls
from pyrbridge.glm.kernels.factors import Whitened, direct_factor, response_shift
from pyrbridge.glm.kernels.lanes import padded
from pyrbridge.glm.kernels.newton import fit_columns, newton_sample
from pyrbridge.glm.problem import Problem
from pyrbridge.running.job import one_blas_thread, raise_if_cancelled


class NativeEngine:
    def __init__(self, problem: Problem, keep: Bools, many_samples: bool) -> None:
        self.problem = problem
        self.scope = make_scope(problem, keep)
        self._widest = int(np.diff(problem.first_column).max(initial=1))
        self._whitened = None
        if many_samples and len(problem.y) > 2 * problem.width:
            with one_blas_thread:
                self._whitened = Whitened.of(problem)

    def versions(self) -> dict[str, str]:
        return {}

    def factors(self, counts: Ints) -> Floats:
        if self._whitened:
            return self._whitened.factors(counts)
        factors = [direct_factor(self.problem, count) for count in counts]
        height = max(map(len, factors))
        out = np.zeros((len(counts), height, padded(self.problem.width + 1)))
        for target, factor in zip(out, factors, strict=True):
            target[: len(factor), : factor.shape[1]] = factor
        return out

    def workspace(self, factors: Floats) -> ls.LeastSquares:
        return ls.least_squares_workspace(factors.shape[1], self.problem.width, self._widest)

    def select(self, counts: Ints, plans: Sequence[Sequence[Plan]]) -> list[list[Selection]]:
        factors, walk = self.factors(counts), new_walk(self.scope)
        samples = zip(factors, map(rows_of, counts), plans, strict=True)
        if not self.problem.family.is_linear:
            return [self._glm(walk, *sample) for sample in samples]
        squares = self.workspace(factors)
        return [self._linear(squares, walk, *sample) for sample in samples]

    def _walk(self, model: Any, walk: Walk, plan: Plan, n: int) -> tuple[list[int], list[float]]:
        penalty = plan.penalty(n)
        begin(self.scope, walk, plan.start)
        moved: list[int] = []
        criteria: list[float] = []
        going = True
        while going and walk.counts[STEPS] < plan.max_steps:
            raise_if_cancelled()
            going = take_step(model, self.scope, walk, penalty, plan.drop, plan.add)
            if walk.counts[STEPS] == len(criteria):
                moved.append(int(walk.counts[TERM]))
                criteria.append(float(walk.criterion[0]))
        return moved[1:], criteria

    def _linear(
        self,
        squares: ls.LeastSquares,
        walk: Walk,
        factor: Floats,
        rows: Ints,
        plans: Sequence[Plan],
    ) -> list[Selection]:
        problem, selections = self.problem, []
        ls.load(squares, factor, len(rows))
        for plan in plans:
            path = self._walk(squares, walk, plan, len(rows))
            columns = walk.columns[: walk.counts[WIDTH]]
            columns = columns[squares.state[columns] == ls.BASIS]
            rank, df = len(columns), len(rows) - len(columns)
            root = squares.work[:rank, squares.duals + columns].T
            beta = root @ squares.work[:rank, problem.width]
            beta[: problem.fixed] += response_shift(problem)
            rss = ls.residual_sum(squares)
            variance = rss / df if df else np.nan
            p_values = wald_p_values(problem, columns, beta, root, variance, df)
            fit = Fit(columns, beta, root, variance, rss, df, True, p_values)
            selections.append(Selection(walk.order[: walk.counts[SIZE]].tolist(), fit, *path))
        return selections

    def _glm(
        self, walk: Walk, factor: Floats, rows: Ints, plans: Sequence[Plan]
    ) -> list[Selection]:
        problem, selections = self.problem, []
        sample = newton_sample(problem, rows, min(problem.width, len(rows) + self._widest))
        for plan in plans:
            model = glm_model(problem, rows, sample, factor)
            path = self._walk(model, walk, plan, len(rows))
            columns = model.lists[CURRENT, : model.sizes[CURRENT]]
            deviance = 2 * (model.loss[CURRENT] - sample.saturated_loss)
            beta, converged = model.beta[CURRENT, columns], bool(model.converged[CURRENT])
            fit = glm_fit(problem, rows, columns, beta, deviance, converged)
            selections.append(Selection(walk.order[: walk.counts[SIZE]].tolist(), fit, *path))
        return selections

    def fit_full(self, counts: Ints) -> FullFits:
        problem, factors = self.problem, self.factors(counts)
        columns = model_columns(problem, range(len(problem.design.terms)))
        full = FullFits.empty(len(counts), problem.width)
        ls.fit_samples(self.workspace(factors), factors, columns, full.coefficients, full.roots)
        if problem.family.is_linear:
            full.coefficients[:, : problem.fixed] += response_shift(problem)
            return full
        # The linear fits have told which columns are aliased.
        for s, root in enumerate(full.roots):
            basis = columns[root[:, columns].any(axis=0)]
            sample, beta = newton_sample(problem, rows_of(counts[s])), full.coefficients[s]
            loss, full.converged[s] = fit_columns(sample, basis, beta, False)
            if loss == np.inf:
                beta[:], full.failures[s] = np.nan, NO_VALID_START
        return full

    def deviances_without(self, counts: Ints, fit: Fit, terms: Sequence[int]) -> list[float]:
        sample = newton_sample(self.problem, rows_of(counts), len(fit.columns))
        deviances = []
        for term in terms:
            beta = np.zeros(self.problem.width)
            beta[fit.columns] = fit.coefficients
            others = fit.columns[self.problem.owner[fit.columns] != term]
            deviances.append(
                2 * (fit_columns(sample, others, beta, True)[0] - sample.saturated_loss)
            )
        return deviances

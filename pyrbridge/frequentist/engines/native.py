"""The native engine: the search kernel on least squares or on safeguarded Newton fits."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pyrbridge.arrays import Bools, Floats, Ints
from pyrbridge.frequentist.engines.engine import FullFits, Selection, rows_of
from pyrbridge.frequentist.engines.glm_state import glm_states
from pyrbridge.frequentist.engines.search import SearchState, begin, new_search_state, take_step
from pyrbridge.frequentist.plans import Plan, make_scope
from pyrbridge.glm.fit import NO_VALID_START, Fit, glm_fit, wald_p_values
from pyrbridge.glm.kernels import least_squares as ls
from pyrbridge.glm.kernels.gram_roots import Whitened, direct_gram_root, response_shift
from pyrbridge.glm.kernels.newton import fit_columns, newton_sample
from pyrbridge.glm.kernels.simd import padded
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

    def gram_roots(self, counts: Ints) -> Floats:
        if self._whitened:
            return self._whitened.gram_roots(counts)
        gram_roots = [direct_gram_root(self.problem, count) for count in counts]
        height = max(map(len, gram_roots))
        out = np.zeros((len(counts), height, padded(self.problem.width + 1)))
        for target, gram_root in zip(out, gram_roots, strict=True):
            target[: len(gram_root), : gram_root.shape[1]] = gram_root
        return out

    def workspace(self, gram_roots: Floats) -> ls.LeastSquares:
        return ls.least_squares_workspace(gram_roots.shape[1], self.problem.width, self._widest)

    def select(self, counts: Ints, plans: Sequence[Sequence[Plan]]) -> list[list[Selection]]:
        gram_roots, state = self.gram_roots(counts), new_search_state(self.scope)
        samples = zip(gram_roots, map(rows_of, counts), plans, strict=True)
        if not self.problem.family.is_linear:
            return [self._glm(state, *sample) for sample in samples]
        squares = self.workspace(gram_roots)
        return [self._linear(squares, state, *sample) for sample in samples]

    def _walk(
        self, model: Any, state: SearchState, plan: Plan, n: int
    ) -> tuple[list[int], list[float]]:
        penalties = plan.penalties(self.problem, n)
        begin(self.scope, state, plan.start)
        moved: list[int] = []
        criteria: list[float] = []
        progress, going = state.progress, True
        while going and len(criteria) <= plan.max_steps:
            raise_if_cancelled()
            going = take_step(model, self.scope, state, penalties, plan.drop, plan.add)
            if progress.steps == len(criteria):
                moved.append(int(progress.last_moved))
                criteria.append(float(progress.criterion))
        return moved[1:], criteria

    def _linear(
        self,
        squares: ls.LeastSquares,
        state: SearchState,
        gram_root: Floats,
        rows: Ints,
        plans: Sequence[Plan],
    ) -> list[Selection]:
        problem, selections = self.problem, []
        ls.load(squares, gram_root, len(rows))
        for plan in plans:
            path = self._walk(squares, state, plan, len(rows))
            columns = state.columns[: state.progress.n_columns]
            columns = columns[squares.status[columns] == ls.BASIS]
            rank, df = len(columns), len(rows) - len(columns)
            root = squares.work[:rank, squares.duals + columns].T
            beta = root @ squares.work[:rank, problem.width]
            beta[: problem.fixed] += response_shift(problem)
            rss = ls.residual_sum(squares)
            variance = rss / df if df else np.nan
            p_values = wald_p_values(problem, columns, beta, root, variance, df)
            fit = Fit(columns, beta, root, variance, rss, df, True, p_values)
            selections.append(Selection(state.order[: state.progress.n_terms].tolist(), fit, *path))
        return selections

    def _glm(
        self, state: SearchState, gram_root: Floats, rows: Ints, plans: Sequence[Plan]
    ) -> list[Selection]:
        problem, selections = self.problem, []
        sample = newton_sample(problem, rows, min(problem.width, len(rows) + self._widest))
        for plan, model in zip(plans, glm_states(problem, rows, sample, gram_root), strict=False):
            path = self._walk(model, state, plan, len(rows))
            basis, beta, summary = model.current
            columns, converged = basis[: summary.rank], bool(summary.converged)
            deviance = 2 * (summary.loss - sample.saturated_loss)
            fit = glm_fit(problem, rows, columns, beta[columns], deviance, converged)
            selections.append(Selection(state.order[: state.progress.n_terms].tolist(), fit, *path))
        return selections

    def fit_full(self, counts: Ints) -> FullFits:
        problem, gram_roots = self.problem, self.gram_roots(counts)
        columns = problem.model_columns(range(len(problem.design.terms)))
        full = FullFits.empty(len(counts), problem.width)
        ls.fit_samples(
            self.workspace(gram_roots), gram_roots, columns, full.coefficients, full.roots
        )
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

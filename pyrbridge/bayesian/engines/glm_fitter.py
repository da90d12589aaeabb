"""A GLM's evidence from its deviance, and a normal approximation to its posterior."""

import math

import numpy as np
from scipy import special

from pyrbridge.arrays import Bools, Floats, Ints
from pyrbridge.bayesian.engines.model_fit import ModelFit
from pyrbridge.bayesian.g_prior import GPrior
from pyrbridge.bayesian.regression import Regression
from pyrbridge.compiled import workspace_kernel
from pyrbridge.families import Family
from pyrbridge.glm.fit import glm_fit
from pyrbridge.glm.kernels.newton import fit_columns, newton_sample
from pyrbridge.glm.problem import Problem
from pyrbridge.glm.separation import separating_terms


def deviance_evidence(prior: GPrior, k: int, drop: float) -> tuple[float, float]:
    """The log Bayes factor and mean shrinkage of k columns that lower the deviance by `drop`.

    Under a g-prior, Laplace's method gives (1 + g)^(-k/2) exp(s drop / 2) with s = g / (1 + g).
    Unlike the form with a Wald statistic, this one survives separation.
    """
    half = max(drop, 0.0) / 2
    if prior.kind == "bic":
        return half - k / 2 * math.log(prior.value), 1.0
    if prior.kind == "hyper":
        p = (k + prior.value) / 2 - 1
        log_integral = _log_gamma_integral(p, half)
        unshrunk = math.exp(_log_gamma_integral(p + 1, half) - log_integral)
        return math.log(prior.value / 2 - 1) + log_integral, 1 - unshrunk
    g = prior.value if prior.kind == "fixed" else max(2 * half / k - 1, 0.0) if k else 0.0
    return half * g / (1 + g) - k / 2 * math.log1p(g), g / (1 + g)


def _log_gamma_integral(p: float, x: float) -> float:
    """log ∫₀¹ uᵖ⁻¹ exp(x (1 - u)) du."""
    if x < p:
        return math.log(special.hyp1f1(1, p + 1, x) / p)
    return x - p * math.log(x) + math.lgamma(p) + math.log(special.gammainc(p, x))


@workspace_kernel
def _invert(lower: Floats, skip: int, root: Floats, squares: Floats) -> None:
    """Fill `root` [k, k] with L⁻ᵀ by forward substitution, and `squares` [k] with its rows' sums
    of squares, which are the diagonal of (L L')⁻¹. Both must start as zeros.

    L is the triangle of `lower` that starts `skip` rows and columns in.
    """
    for a in range(len(root)):
        for b in range(a, len(root)):
            total = 1.0 if a == b else 0.0
            for c in range(a, b):
                total -= lower[skip + b, skip + c] * root[a, c]
            root[a, b] = total / lower[skip + b, skip + b]
            squares[a] += root[a, b] ** 2


class GlmFitter:
    """Holds a workspace, so threads must not share one."""

    def __init__(self, regression: Regression, prior: GPrior, family: Family) -> None:
        design = regression.design
        self._regression, self._prior = regression, prior
        self._problem = Problem(design, family)
        self._always = np.arange(self._problem.fixed)
        self._rows = np.arange(len(design.rows))
        capacity = min(self._problem.width, regression.space.most_columns + 1)
        self._sample = newton_sample(self._problem, self._rows, capacity)
        self._null_loss = self._minimise(np.empty(0, np.int64), None)[0]

    def _with_fixed(self, columns: Ints) -> Ints:
        return np.concatenate([self._always, columns + len(self._always)])

    def _minimise(self, columns: Ints, near: ModelFit | None) -> tuple[float, bool, Floats]:
        """The loss, whether the fit converged, and the coefficients of every column."""
        fixed, chosen = len(self._always), self._with_fixed(columns)
        beta = np.zeros(self._problem.width)
        # Where there are local optima, a model's evidence must not depend on the way to it.
        if near is not None and self._problem.family.convex:
            beta[fixed:][near.columns] = near.estimate
            beta[:fixed] = near.level - near.centre @ near.estimate
            loss, converged = fit_columns(self._sample, chosen, beta, True)
            if converged:
                return loss, True, beta
        return *fit_columns(self._sample, chosen, beta, False), beta

    def fit(self, model: Bools, near: ModelFit | None, with_root: bool = False) -> ModelFit | None:
        columns = self._regression.columns_of(model)
        if columns is None:
            return None
        fixed, k = self._problem.fixed, len(columns)
        loss, converged, beta = self._minimise(columns, near)
        if not math.isfinite(loss):
            return None
        log_evidence, shrinkage = deviance_evidence(self._prior, k, 2 * (self._null_loss - loss))
        # With the intercept first, the information's Cholesky factor holds the columns' weighted
        # means below it, and then the factor for the columns centred on those.
        lower, root, unscaled_variances = self._sample.hessian, np.zeros((k, k)), np.zeros(k)
        _invert(lower, fixed, root, unscaled_variances)
        centre = lower[1 : k + 1, 0] / lower[0, 0] if fixed else np.zeros(k)
        estimate = beta[fixed:][columns]
        return ModelFit(
            log_evidence=log_evidence,
            columns=columns,
            estimate=estimate,
            unscaled_variances=unscaled_variances,
            root=root if with_root else None,
            shrinkage=shrinkage,
            variance_scale=shrinkage,
            centre=centre,
            level=float(beta[0] + centre @ estimate) if fixed else 0.0,
            level_variance=float(lower[0, 0] ** -2) if fixed else 0.0,
            converged=converged,
        )

    def separating(self, model: Bools) -> Bools:
        """The terms of `model` that have no finite coefficient."""
        columns = self._regression.columns_of(model)
        if columns is None or not len(columns):
            return np.zeros_like(model)
        loss, converged, beta = self._minimise(columns, None)
        chosen, deviance = self._with_fixed(columns), 2 * (loss - self._sample.saturated_loss)
        fit = glm_fit(self._problem, self._rows, chosen, beta[chosen], deviance, converged)
        return separating_terms(self._problem, self._rows, fit)

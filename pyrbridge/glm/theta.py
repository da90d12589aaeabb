"""Single negative binomial fits, and their theta."""

import math
from dataclasses import replace

import numpy as np

from pyrbridge.arrays import Floats, Ints
from pyrbridge.glm.fit import Fit, glm_fit
from pyrbridge.glm.kernels.negative_binomial import (
    Counts,
    count_sample,
    evaluate_counts,
    fit_counts,
)
from pyrbridge.glm.kernels.newton import fit_columns
from pyrbridge.glm.largest_model import largest_model
from pyrbridge.glm.problem import Problem

_LEAST_T = -15.0


def fit_afresh(counts: Counts, columns: Ints) -> tuple[Floats, float, bool]:
    """The coefficients followed by log(theta), the loss, and whether the fit converged. It starts
    from the Poisson fit."""
    estimate = np.zeros(len(counts.sample.x) + 1)
    fit_columns(counts.sample, columns, estimate[:-1], False)
    return estimate, *fit_counts(counts, columns, estimate, math.inf)


def theta_fit(
    problem: Problem, rows: Ints, columns: Ints, estimate: Floats, loss: float, converged: bool
) -> Fit:
    """As in MASS, the standard errors and tests take theta as known."""
    theta = math.exp(estimate[-1])
    known = replace(problem.family, variance=lambda mu: mu + mu**2 / theta)
    return glm_fit(
        replace(problem, family=known), rows, columns, estimate[columns], 2 * loss, converged
    )


def fitted_theta(problem: Problem, fit: Fit) -> float:
    """The theta of a fit to all the rows. It is infinite if they vary no more than Poisson's."""
    rows, estimate = np.arange(len(problem.y)), np.zeros(problem.width + 1)
    counts = count_sample(problem, rows, 1)
    counts.sample.offset[:] = fit.predictor(problem, rows)
    fit_counts(counts, rows[:0], estimate, math.inf)
    return math.exp(estimate[-1]) if estimate[-1] < counts.most_t - 1 else math.inf


def adjusted_theta(problem: Problem) -> float:
    """The largest model's theta, by Cox and Reid's adjusted profile likelihood.

    Maximum likelihood overlooks the degrees of freedom that the coefficients use, which makes
    noise look too strong. The adjustment is half the log determinant of their information, here
    to first order: the leverages times the logs of the rows' working weights.
    """
    from scipy.optimize import minimize_scalar

    columns = largest_model(problem)[1]
    counts = count_sample(problem, np.arange(len(problem.y)), len(columns))
    estimate, eta = fit_afresh(counts, columns)[0], counts.sample.eta

    def log_working_weights(t: float) -> Floats:
        return -np.logaddexp(-eta, -t)

    def adjusted_loss(t: float) -> float:
        return evaluate_counts(counts, eta, t)[0] + leverages @ log_working_weights(t) / 2

    root = np.sqrt(problem.weights * np.exp(log_working_weights(estimate[-1])))
    leverages = (np.linalg.qr((counts.sample.x[columns] * root).T)[0] ** 2).sum(axis=1)
    return math.exp(minimize_scalar(adjusted_loss, bounds=(_LEAST_T, counts.most_t)).x)

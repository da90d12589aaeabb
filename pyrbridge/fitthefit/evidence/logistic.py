"""A logistic regression with normal priors on its coefficients."""

import numpy as np
from scipy.special import expit

from pyrbridge.arrays import Floats
from pyrbridge.fitthefit.evidence.response import Response

_MOST_STEPS, _CONVERGED = 50, 1e-3


def logistic_mode(
    regressors: Floats, variances: Floats, response: Response
) -> tuple[Floats, float]:
    """The log odds at the posterior mode, and Laplace's log marginal likelihood.

    `regressors` is [regressors, rows]. The intercept has a flat prior.
    """
    y, trials = response.y, response.weights
    x, precisions = np.vstack([np.ones(len(y)), regressors]), np.append(0.0, 1 / variances)

    def log_density(coefficients: Floats) -> float:
        fit = coefficients @ x
        return float(trials @ (y * fit - np.logaddexp(0, fit)) - precisions @ coefficients**2 / 2)

    coefficients = np.append(response.null_fit()[0], np.zeros(len(variances)))
    height = log_density(coefficients)
    for _ in range(_MOST_STEPS):
        p = expit(coefficients @ x)
        scaled = x * np.sqrt(trials * p * (1 - p))
        information = scaled @ scaled.T + np.diag(precisions)
        gradient = x @ (trials * (y - p)) - precisions * coefficients
        step = np.linalg.solve(information, gradient)
        if step @ gradient < _CONVERGED:
            break
        while (higher := log_density(coefficients + step)) < height:
            step /= 2
        coefficients, height = coefficients + step, higher
    log_determinant = np.linalg.slogdet(information)[1] + np.log(variances).sum()
    return coefficients @ x, height - log_determinant / 2

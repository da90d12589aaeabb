"""A fit's coefficients for the columns as the user gave them."""

import numpy as np
import pandas as pd

from pyrbridge.arrays import Floats
from pyrbridge.glm.fit import Fit
from pyrbridge.glm.problem import Problem


def uncentred(problem: Problem, fit: Fit) -> tuple[Floats, Floats, Floats]:
    """The centres that the fit took off its columns, and then the coefficients and their
    covariance's root without that centring."""
    centres = np.append(np.zeros(problem.fixed), problem.design.candidate_centres)[fit.columns]
    beta, root = fit.coefficients.copy(), fit.root.copy()
    beta[: problem.fixed] -= centres @ beta
    root[: problem.fixed] -= centres @ root
    return centres, beta, root


def estimates(problem: Problem, fit: Fit) -> pd.DataFrame:
    """`estimate` and `se` by column number. Empty for a fit that failed."""
    _, beta, root = uncentred(problem, fit)
    table = {"estimate": beta, "se": np.sqrt((root**2).sum(axis=1) * fit.dispersion)}
    return pd.DataFrame(table, fit.columns).iloc[: 0 if fit.failure else None]

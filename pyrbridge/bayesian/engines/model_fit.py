"""One model's posterior, from a fit of its own."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from pyrbridge.arrays import Bools, Floats, Ints
from pyrbridge.bayesian.engines.evidence import LEAST_RSS, evidence, linear_prior
from pyrbridge.bayesian.g_prior import GPrior
from pyrbridge.bayesian.regression import Regression


class ModelFit(NamedTuple):
    """The linear predictor is `level + (x[columns] - centre) @ coefficients`.

    The coefficients have mean `shrinkage * estimate` and covariance `spread * root @ root.T`.
    """

    log_evidence: float  # the log Bayes factor against the model without terms
    columns: Ints
    estimate: Floats
    inverse: Floats  # the diagonal of root @ root.T
    root: Floats | None  # only if asked for, since many fits are held at once
    shrinkage: float
    spread: float
    centre: Floats
    level: float
    level_variance: float  # at a dispersion of one
    rss: float = 0.0  # 1 - R², for a linear model
    converged: bool = True


class Fitter(Protocol):
    def fit(self, model: Bools, near: ModelFit | None, rooted: bool = False) -> ModelFit | None:
        """None if the model is too large or singular. `near` may speed the fit up."""


@dataclass(frozen=True, eq=False)
class LinearFitter:
    """Least squares by QR, which keeps the digits that cross-products lose."""

    regression: Regression
    prior: GPrior

    def fit(self, model: Bools, near: ModelFit | None, rooted: bool = False) -> ModelFit | None:
        regression = self.regression
        columns = regression.columns_of(model)
        if columns is None:
            return None
        triangle = regression.triangle(np.append(columns, -1))
        root = np.linalg.inv(triangle[:-1, :-1]) * regression.units[columns, None]
        rss = min(max(float(triangle[-1, -1]) ** 2, LEAST_RSS), 1.0)
        prior = linear_prior(self.prior, regression.dof)
        log_evidence, shrinkage, spread = evidence(prior, len(columns), rss)
        return ModelFit(
            log_evidence=log_evidence,
            columns=columns,
            estimate=root @ triangle[:-1, -1],
            inverse=np.einsum("ij,ij->i", root, root),
            root=root if rooted else None,
            shrinkage=shrinkage,
            spread=spread,
            centre=regression.means[columns],
            level=float(regression.means[-1]),
            level_variance=regression.design.intercept / regression.total_weight,
            rss=rss,
        )


def new_fitter(regression: Regression, prior: GPrior, link: str | None) -> Fitter:
    """A fitter for one thread."""
    if regression.design.distribution.is_linear:
        return LinearFitter(regression, prior)
    from pyrbridge.bayesian.engines.glm_fitter import GlmFitter

    return GlmFitter(regression, prior, link)

"""One linear model's posterior."""

from dataclasses import dataclass

import numpy as np

from pyrbridge.arrays import Bools
from pyrbridge.bayesian.engines.evidence import LEAST_RSS, evidence, linear_prior
from pyrbridge.bayesian.engines.model_fit import ModelFit
from pyrbridge.bayesian.g_prior import GPrior
from pyrbridge.bayesian.regression import Regression


@dataclass(frozen=True, eq=False)
class LinearFitter:
    """Least squares by QR, which keeps the digits that cross-products lose."""

    regression: Regression
    prior: GPrior

    def fit(self, model: Bools, near: ModelFit | None, with_root: bool = False) -> ModelFit | None:
        regression = self.regression
        columns = regression.columns_of(model)
        if columns is None:
            return None
        triangle = regression.triangle(np.append(columns, -1))
        root = np.linalg.inv(triangle[:-1, :-1]) * regression.units[columns, None]
        rss = min(max(float(triangle[-1, -1]) ** 2, LEAST_RSS), 1.0)
        prior = linear_prior(self.prior, regression.dof)
        log_evidence, shrinkage, variance_scale = evidence(prior, len(columns), rss)
        return ModelFit(
            log_evidence=log_evidence,
            columns=columns,
            estimate=root @ triangle[:-1, -1],
            unscaled_variances=np.einsum("ij,ij->i", root, root),
            root=root if with_root else None,
            shrinkage=shrinkage,
            variance_scale=variance_scale,
            centre=regression.means[columns],
            level=float(regression.means[-1]),
            level_variance=regression.design.intercept / regression.total_weight,
            rss=rss,
        )

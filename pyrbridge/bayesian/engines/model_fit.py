"""One model's posterior, from a fit of its own."""

from typing import NamedTuple, Protocol

from pyrbridge.arrays import Bools, Floats, Ints


class ModelFit(NamedTuple):
    """The linear predictor is `level + (x[columns] - centre) @ coefficients`.

    The coefficients have mean `shrinkage * estimate` and covariance
    `variance_scale * root @ root.T`.
    """

    log_evidence: float  # the log Bayes factor against the model without terms
    columns: Ints
    estimate: Floats
    unscaled_variances: Floats  # the diagonal of root @ root.T
    root: Floats | None  # only if asked for, since many fits are held at once
    shrinkage: float
    variance_scale: float
    centre: Floats
    level: float
    level_variance: float  # at a dispersion of one
    rss: float = 0.0  # 1 - R², for a linear model
    converged: bool = True


class ModelFitter(Protocol):
    def fit(self, model: Bools, near: ModelFit | None, with_root: bool = False) -> ModelFit | None:
        """None if the model is too large or singular. `near` may speed the fit up."""

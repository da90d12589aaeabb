"""Choosing how single models are fitted."""

from pyrbridge.bayesian.engines.linear_fitter import LinearFitter
from pyrbridge.bayesian.engines.model_fit import ModelFitter
from pyrbridge.bayesian.g_prior import GPrior
from pyrbridge.bayesian.regression import Regression
from pyrbridge.families import Family


def new_fitter(regression: Regression, prior: GPrior, family: Family) -> ModelFitter:
    """A fitter for one thread."""
    if family.is_linear:
        return LinearFitter(regression, prior)
    # Imported here so that linear models do not wait for the GLM kernels.
    from pyrbridge.bayesian.engines.glm_fitter import GlmFitter

    return GlmFitter(regression, prior, family)

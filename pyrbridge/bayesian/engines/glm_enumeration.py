"""The kernel that fits every GLM of a block."""

import math

from pyrbridge.arrays import Bools, Floats, Ints
from pyrbridge.bayesian.engines.glm_models import (
    Fits,
    GlmWorkspace,
    fit_model,
    list_columns,
    start_from,
)
from pyrbridge.bayesian.engines.glm_scans import add_model
from pyrbridge.bayesian.tally import Sums
from pyrbridge.compiled import workspace_kernel


@workspace_kernel
def fit_block(w: GlmWorkspace, first_column: Ints, models: Bools, fits: Fits) -> None:
    """Fit each of `models` [S, T] into its slot of `fits`, starting from the one before."""
    for slot in range(len(models)):
        if slot and fits.log_evidence[slot - 1] > -math.inf:
            start_from(w, fits, slot - 1)
        fits.log_evidence[slot], fits.converged[slot] = -math.inf, True
        k = list_columns(w, models[slot], first_column)
        if k >= 0:
            fit_model(w, k, fits, slot)


@workspace_kernel
def add_block(sums: Sums, models: Bools, fits: Fits, weights: Floats) -> None:
    """Add `models` [S, T] to `sums` with their `weights` [S]."""
    for slot in range(len(models)):
        if weights[slot] > 0:
            add_model(sums, models[slot], fits, slot, weights[slot])

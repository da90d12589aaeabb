"""Step 3(a): the flexible fit again, on each subset, and its error on test rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pyrbridge.arrays import Floats
from pyrbridge.design.coded_rows import CodedRows
from pyrbridge.design.design import Design
from pyrbridge.design.predictors import Subset, predictors_of
from pyrbridge.fitthefit.bart.sampler import row_weights
from pyrbridge.fitthefit.distances import away_from_certainty
from pyrbridge.fitthefit.fitters.protocol import Fitter, Training, chain_seeds, response_less_offset
from pyrbridge.running.execution import Executor


def _refit(shared: tuple[Fitter, Training], job: tuple[Subset, int]) -> Floats:
    fitter, training = shared
    return fitter.chain_mean(training, *job)


def refit_subsets(
    fitter: Fitter,
    subsets: list[Subset],
    design: Design,
    future: CodedRows | None,
    test: Design | None,
    seed: int,
    executor: Executor,
) -> tuple[Floats, Floats]:
    """Each subset's posterior mean at the future rows and at the test rows, a row per subset."""
    predictors = predictors_of(design)
    new = None if future is None else predictors_of(future)
    future_rows = (new or predictors).rows
    if test is not None:
        values = np.hstack([(new or predictors).values, predictors_of(test).values])
        new = replace(predictors, values=values)
    jobs = [
        (subset, chain_seed)
        for subset in subsets
        for chain_seed in chain_seeds(seed, fitter.chains, len(subset))
    ]
    chains = executor.map("Refits", _refit, (fitter, Training(design, predictors, new)), jobs)
    means = np.reshape(chains, (len(subsets), fitter.chains, -1)).mean(axis=1)
    return means[:, :future_rows], means[:, future_rows:]


def errors_on(test: Design, predictions: Floats) -> pd.DataFrame:
    """RMSE, mean absolute error and deviance of each row of `predictions`."""
    y = response_less_offset(test)
    given = row_weights(test)
    weights = np.ones(len(y)) if given is None else given
    if test.distribution.is_binomial:  # each trial is an outcome of 0 or 1
        p, successes, failures = away_from_certainty(predictions), y * weights, (1 - y) * weights
        squared = ((1 - p) ** 2 @ successes + p**2 @ failures) / weights.sum()
        absolute = ((1 - p) @ successes + p @ failures) / weights.sum()
        deviance = -2 * (np.log(p) @ successes + np.log1p(-p) @ failures)
    else:
        deviance = (predictions - y) ** 2 @ weights
        squared, absolute = deviance / weights.sum(), abs(predictions - y) @ weights / weights.sum()
    return pd.DataFrame({"rmse": np.sqrt(squared), "absolute": absolute, "deviance": deviance})

"""Carvalho, Hahn and McCulloch's variable selection: fit flexibly, then fit the fit."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from pyrbridge.design.build import build_design
from pyrbridge.design.design import Design
from pyrbridge.design.predictors import predictors_of
from pyrbridge.errors import FitError, InputError
from pyrbridge.fitthefit.approximator_options import ApproximatorName, approximator_settings
from pyrbridge.fitthefit.fitters.given_draws import GivenDraws
from pyrbridge.fitthefit.fitters.names import default_fitter, find_source, sampler_settings
from pyrbridge.fitthefit.fitters.protocol import Training
from pyrbridge.fitthefit.result import FitTheFitResult
from pyrbridge.fitthefit.screen import find_evidence, shortlist_by, without_idle_terms
from pyrbridge.fitthefit.search import Direction, plan_search, run_search
from pyrbridge.fitthefit.trees.scoring import Score
from pyrbridge.options import Engine
from pyrbridge.running.start import start_call
from pyrbridge.storage.archive import PathLike


def fit_the_fit(
    formula: Any,
    data: Any = None,
    *,
    family: Literal["gaussian", "binomial"] | None = None,
    weights: Any = None,
    fitter: Any = None,
    future: Any = None,
    direction: Direction = "forward",
    max_size: int | None = None,
    draws: int = 1000,
    chains: int = 4,
    burn_in: int | None = None,
    fitter_options: dict[str, Any] | None = None,
    sigma: Any = None,
    approximator: ApproximatorName | None = None,
    score: Score | None = None,
    folds: int | None = None,
    min_leaf: int | Sequence[int] | None = None,
    engine: Engine | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
) -> FitTheFitResult:
    """Fit a flexible model, then find the subsets of terms that best recover its predictions.

    `formula, data` may be `X, y`. A binary response is fitted as a probability.

    weights: precisions of a numeric response, or numbers of trials of a binary one.
    fitter: "native" (the default), R's "dbarts" (the default with `engine="r"`) or "BART", a
        scikit-learn estimator, or your own posterior draws of the expected response as an array
        [draws, future rows], with `sigma` if you have its draws.
    future: the rows at which predictions matter; by default, the data's.
    draws, chains, burn_in: BART keeps `draws` in all, after `burn_in` in each chain (by default
        1,000 natively and 250 in R). `fitter_options` holds the sampler's other arguments, such
        as `{"ntree": 50}`.
    direction, max_size, approximator, score, folds, min_leaf, engine: as in `search_subsets`.
    """
    design = build_design(formula, data, family=family, weights=weights, aliasing="duplicates")
    _check_response(design)
    future_rows = None if future is None else design.prediction_rows(future)
    rows = future_rows or design
    predictors = predictors_of(rows)
    settings = approximator_settings(approximator, predictors.rows, score, folds, min_leaf, engine)
    search = plan_search(len(predictors.terms), settings, engine, direction, max_size)
    binary = design.distribution.is_binomial
    name = fitter if isinstance(fitter, str) else default_fitter(engine, fitter_options)
    sampler = sampler_settings(name, binary, chains, draws, burn_in, fitter_options)
    source = find_source(name if fitter is None else fitter, sigma, sampler, rows, binary)
    call, executor = start_call(
        "fit_the_fit",
        design,
        {
            "family": design.family,
            "fitter": source.described(),
            "future": future_rows and future_rows.data_hash,
            **search.described(),
        },
        engine=search.engine,
        seed=seed,
        n_jobs=n_jobs,
        progress=progress,
        checkpoint=checkpoint,
    )

    training = Training(design, predictors_of(design), predictors if future_rows else None)
    full = source.full_fit(training, call.seed, executor)
    if np.ptp(full.mean) <= 1e-14 * np.abs(full.mean).max():
        raise FitError("The fit is the same at every future row, so no term matters there.")

    trees = settings.build(predictors, full.mean, search.engine, call.seed, executor)
    evidence = None
    # The big tree is the slides' method, and the user's own draws need not be of this response.
    if settings.name == "ensemble" and not isinstance(source, GivenDraws):
        evidence = find_evidence(design, full.inclusion, call.seed, executor)
        if future_rows or full.deviations is None:
            evidence = without_idle_terms(evidence, design, predictors, full.mean, trees)
    shortlist = trees.shortlist() if evidence is None else shortlist_by(evidence, full.inclusion)
    path, contenders = run_search(search, predictors, trees, shortlist)
    subsets = [tuple(map(predictors.terms.index, terms)) for terms in path["terms"]]
    fits = trees.path_fits(subsets, shortlist)

    return FitTheFitResult(
        design=design,
        direction=search.direction,
        approximator=settings,
        path=path,
        contenders=contenders,
        fitter=source.name,
        sampler=sampler,
        future=future_rows,
        full=full,
        evidence=evidence,
        fits=pd.DataFrame(fits.T, index=pd.Index(rows.rows, name="row"), columns=path.index),
        provenance=call.provenance(source.r_versions() | trees.r_versions()),
    )


def _check_response(design: Design) -> None:
    if not (design.distribution.is_linear or design.distribution.is_binomial):
        raise InputError(
            f"fit_the_fit has no family {design.family!r}. Use 'gaussian' or 'binomial'."
        )
    if design.distribution.is_binomial and design.offset is not None:
        raise InputError("A binary response takes no offset here. Make it a predictor.")
    if (
        design.distribution.is_binomial
        and design.trials is None
        and design.weights is None
        and not np.isin(design.y, (0, 1)).all()
    ):
        raise InputError(
            f"{design.response!r} holds proportions. Write cbind(successes, failures), "
            'or give family="gaussian".'
        )

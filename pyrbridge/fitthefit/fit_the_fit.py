"""Carvalho, Hahn and McCulloch's variable selection: fit flexibly, then fit the fit."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Literal

import numpy as np
import pandas as pd

from pyrbridge.design.build import build_design
from pyrbridge.design.design import Design
from pyrbridge.design.predictors import predictors_of
from pyrbridge.errors import FitError, InputError
from pyrbridge.fitthefit.fitters import BartFitter, Fitter, Training, bart_fitter, estimator_fitter
from pyrbridge.fitthefit.posterior import FullFit, fit_fully, users_draws
from pyrbridge.fitthefit.result import FitTheFitResult
from pyrbridge.fitthefit.scoring import Score, held_out_fits
from pyrbridge.fitthefit.search import Direction, plan_search, run_search
from pyrbridge.fitthefit.search_subsets import rpart_versions
from pyrbridge.fitthefit.trees.big_trees import BigTrees
from pyrbridge.options import Engine
from pyrbridge.r.packages.bart.options import check_draws
from pyrbridge.r.transport.bridge import r_versions
from pyrbridge.running.run import Run
from pyrbridge.storage.archive import PathLike


def fit_the_fit(
    formula: Any,
    data: Any = None,
    *,
    family: Literal["gaussian", "binomial"] | None = None,
    fitter: Any = "dbarts",
    future: Any = None,
    direction: Direction = "forward",
    score: Score = "held_out",
    max_size: int | None = None,
    draws: int = 1000,
    chains: int = 4,
    burn_in: int = 250,
    fitter_options: dict[str, Any] | None = None,
    sigma: Any = None,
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

    fitter: "dbarts", "BART", a scikit-learn estimator, or your own posterior draws of the expected
        response as an array [draws, future rows], with `sigma` if you have its draws.
    future: the rows at which predictions matter; by default, the data's.
    draws, chains, burn_in: BART keeps `draws` in all, after `burn_in` in each chain.
        `fitter_options` holds the package's other arguments, such as `{"ntree": 50}`.
    direction, score, max_size, folds, min_leaf, engine: as in `search_subsets`.
    """
    design = build_design(formula, data, family=family, aliasing="duplicates")
    _check_response(design)
    future_rows = None if future is None else design.new_rows(future)
    rows = future_rows or design
    predictors = predictors_of(rows)
    search = plan_search(predictors, engine, direction, score, max_size, folds, min_leaf)
    binary = design.distribution.is_binomial
    package = fitter if isinstance(fitter, str) else "dbarts"
    bart = bart_fitter(package, binary, chains, draws, burn_in, fitter_options)
    source = _source(fitter, sigma, bart, rows)
    run = Run(
        "fit_the_fit",
        design,
        {
            "family": design.family,
            "fitter": source.settings(),
            "future": future_rows and future_rows.data_hash,
            **asdict(search),
        },
        engine=search.engine,
        seed=seed,
        n_jobs=n_jobs,
        progress=progress,
        checkpoint=checkpoint,
    )

    if isinstance(source, FullFit):
        full = source
    else:
        training = Training(design, predictors_of(design), predictors if future_rows else None)
        full = fit_fully(source, training, run)
    if np.ptp(full.mean) <= 1e-14 * np.abs(full.mean).max():
        raise FitError("The fit is the same at every future row, so no term matters there.")

    trees = BigTrees.of(predictors, full.mean, search.engine)
    path, contenders = run_search(search, trees, run)
    subsets = [tuple(map(predictors.terms.index, terms)) for terms in path["terms"]]
    fits = held_out_fits(trees, subsets, run)

    used = r_versions(bart.package) if source is bart else {}
    return FitTheFitResult(
        design=design,
        direction=search.direction,
        score=search.score,
        path=path,
        contenders=contenders,
        fitter=run.options["fitter"]["name"],
        bart=bart,
        future=future_rows,
        full=full,
        fits=pd.DataFrame(fits.T, index=pd.Index(rows.rows, name="row"), columns=path.index),
        provenance=run.provenance(used | rpart_versions(search.engine)),
    )


def _check_response(design: Design) -> None:
    if design.family not in ("gaussian", "binomial"):
        raise InputError(
            f"fit_the_fit has no family {design.family!r}. Use 'gaussian' or 'binomial'."
        )
    if design.weights is not None:
        raise InputError("fit_the_fit takes no weights. Leave them out.")
    if design.distribution.is_binomial and design.offset is not None:
        raise InputError("A binary response takes no offset here. Make it a predictor.")
    if (
        design.distribution.is_binomial
        and design.trials is None
        and not np.isin(design.y, (0, 1)).all()
    ):
        raise InputError(
            f"{design.response!r} holds proportions. Write cbind(successes, failures), "
            'or give family="gaussian".'
        )


def _source(fitter: Any, sigma: Any, bart: BartFitter, rows: Design) -> Fitter | FullFit:
    """What step 1 comes from."""
    if not isinstance(fitter, str) and not hasattr(fitter, "fit"):
        return users_draws(fitter, sigma, rows)
    if sigma is not None:
        raise InputError("sigma goes with draws of your own. Leave it out.")
    if not isinstance(fitter, str):
        return estimator_fitter(fitter, rows.distribution.is_binomial)
    check_draws(bart.chains * bart.draws, len(rows.rows), "draws")
    return bart

"""The flexible fitters: BART, or a scikit-learn estimator."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from pyrbridge.arrays import Floats
from pyrbridge.design.design import Design
from pyrbridge.design.predictors import Predictors, Subset
from pyrbridge.errors import InputError, listing
from pyrbridge.options import check_choice, check_count
from pyrbridge.r.packages.bart.chains import BartProblem, bernoulli_rows
from pyrbridge.r.packages.bart.options import Sampler, check_options
from pyrbridge.storage.codec import Storable

_SET_ELSEWHERE = ("ndpost", "nskip", "xinfo", "keeptrees", "nkeeptreedraws")


@dataclass(frozen=True, eq=False)
class Training:
    """The rows to fit, and those to predict (None for the same ones)."""

    design: Design
    predictors: Predictors
    new: Predictors | None

    @property
    def binary(self) -> bool:
        return self.design.distribution.is_binomial

    def arrays(self, subset: Subset, both_of_two: bool) -> tuple[Floats, Floats, Any, list[str]]:
        """x, y, the x to predict at or None, and names. Constant columns are left out."""
        x, owner, names = self.predictors.dummies(both_of_two=both_of_two)
        wanted = np.isin(owner, subset) & (np.ptp(x, axis=0) > 0)
        x, y = x[:, wanted], response_less_offset(self.design)
        x_new = self.new.dummies(both_of_two=both_of_two)[0][:, wanted] if self.new else None
        if self.design.trials is not None:
            rows, y = bernoulli_rows(self.design)
            x, x_new = x[rows], x if x_new is None else x_new
        return x, y, x_new, [name for name, kept in zip(names, wanted, strict=True) if kept]


def response_less_offset(design: Design) -> Floats:
    return design.y if design.offset is None else design.y - design.offset


@dataclass(frozen=True)
class BartFitter(Storable, tag="fitthefit.bart_fitter"):
    """`draws` are kept from each of `chains`, after `burn_in`."""

    package: str
    chains: int
    draws: int
    burn_in: int
    options: dict[str, Any]

    def settings(self) -> dict[str, Any]:
        """What decides the fit, for provenance and checkpoints."""
        counts = {"chains": self.chains, "draws": self.chains * self.draws, "burn_in": self.burn_in}
        return {"name": self.package, **counts, **self.options}

    def sampler(self, binary: bool) -> Sampler:
        return "dbarts" if self.package == "dbarts" else "pbart" if binary else "wbart"

    def chain(
        self, training: Training, subset: Subset, seed: int, mean_only: bool
    ) -> tuple[Floats, Floats | None]:
        """One chain's draws of the expected response, [rows, draws] or their mean, and of sigma."""
        sampler = self.sampler(training.binary)
        x, y, x_new, _ = training.arrays(subset, both_of_two=False)
        if x.shape[1] == 0:
            return np.full(len(x if x_new is None else x_new), y.mean()), None
        options = check_options(sampler, self.options)
        thinning = options.get("keepevery", 1) if sampler == "dbarts" else 1
        options |= {"ndpost": self.draws * thinning, "nskip": self.burn_in}
        # dbarts would take numbers that are all 0 or 1 for a binary response.
        shift = 0.0 if training.binary else float(y.mean())
        if training.binary:  # shrink towards the overall rate, as pbart does, and not to a half
            options.setdefault("binaryOffset", NormalDist().inv_cdf(y.mean()))
        elif "fmean" in options:
            options["fmean"] -= shift
        # Sigma's prior comes from a linear fit, which would drop a column far from zero.
        centre = x.mean(axis=0)
        x, x_new = x - centre, None if x_new is None else x_new - centre
        problem = BartProblem(sampler, x, y - shift, x_new, training.binary, options)
        chain = problem.call("posterior", seed, mean_only=mean_only)
        return chain["draws"] + shift, chain["sigma"]

    def mean(self, training: Training, subset: Subset, seed: int) -> Floats:
        return self.chain(training, subset, seed, mean_only=True)[0]


def bart_fitter(
    package: str, binary: bool, chains: int, draws: int, burn_in: int, options: Any
) -> BartFitter:
    """Check BART's settings. `draws` counts all chains, and is rounded up to suit them."""
    chains = check_count("chains", chains)
    each = -(-check_count("draws", draws, least=4 * chains) // chains)
    options = {} if options is None else options
    if not isinstance(options, Mapping):
        raise InputError('fitter_options must be a mapping, such as {"ntree": 50}.')
    if taken := [name for name in options if name in _SET_ELSEWHERE]:
        raise InputError(
            f"fitter_options cannot hold {listing(taken)}. For a chain's length, use draws and "
            "burn_in; for the rest, run BART yourself and pass its draws as fitter."
        )
    fitter = BartFitter(
        check_choice("fitter", package, ("dbarts", "BART")),
        chains,
        each,
        check_count("burn_in", burn_in, least=0),
        dict(options),
    )
    if "binaryOffset" in check_options(fitter.sampler(binary), options) and not binary:
        raise InputError("binaryOffset is for a binary response. Leave it out of fitter_options.")
    return fitter


@dataclass(frozen=True)
class EstimatorFitter:
    """A scikit-learn estimator. It sees a frame with a dummy for each level of a factor."""

    estimator: Any
    chains = 1

    def settings(self) -> dict[str, Any]:
        return {**self.estimator.get_params(), "name": type(self.estimator).__name__}

    def mean(self, training: Training, subset: Subset, seed: int) -> Floats:
        from sklearn.base import clone

        x, y, x_new, names = training.arrays(subset, both_of_two=False)
        model = clone(self.estimator)
        unseeded = [
            name
            for name, value in model.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        model.set_params(**dict.fromkeys(unseeded, seed))
        model.fit(pd.DataFrame(x, columns=names), y.astype(int) if training.binary else y)
        rows = pd.DataFrame(x if x_new is None else x_new, columns=names)
        fitted = model.predict_proba(rows)[:, 1] if training.binary else model.predict(rows)
        if not np.isfinite(fitted).all():
            raise InputError("The fitter predicted a missing or infinite value. Use another.")
        return np.ravel(fitted).astype(float)


def estimator_fitter(estimator: Any, binary: bool) -> EstimatorFitter:
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        raise InputError(
            "fitter must be an instance of a scikit-learn estimator, such as "
            "RandomForestRegressor(). For any other model, give its predictions to search_subsets."
        )
    from sklearn.base import is_classifier

    name = type(estimator).__name__
    if binary and not hasattr(estimator, "predict_proba"):
        raise InputError(
            f"The response is binary, and the fitter {name} has no predict_proba. "
            'Use a classifier that has, or give family="gaussian".'
        )
    if not binary and is_classifier(estimator):
        raise InputError(f"The response is numeric, and {name} is a classifier. Use a regressor.")
    return EstimatorFitter(estimator)


Fitter = BartFitter | EstimatorFitter

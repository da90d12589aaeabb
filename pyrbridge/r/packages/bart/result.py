"""What `wbart`, `pbart` and `dbarts` return."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pyrbridge.arrays import Floats, Ints
from pyrbridge.design.coded_rows import CodedRows
from pyrbridge.design.design import Design
from pyrbridge.design.predictors import predictors_of
from pyrbridge.errors import InputError
from pyrbridge.r.packages.bart.diagnostics import convergence_table, diagnose, mixing_notes
from pyrbridge.r.packages.bart.forest import BartForest
from pyrbridge.r.packages.bart.options import Sampler, check_draws
from pyrbridge.results import Result, Table


def bart_matrix(rows: CodedRows, sampler: Sampler, logical: tuple[str, ...]) -> tuple[Floats, Ints]:
    """The columns that the package itself would make of a data frame, and each one's variable."""
    predictors = predictors_of(rows)
    levels = predictors.levels * [predictors.terms[v] not in logical for v in predictors.owner]
    return replace(predictors, levels=levels).dummies(both_of_two=sampler != "dbarts")[:2]


def _probability(probit: Floats) -> Floats:
    from scipy.special import ndtr

    return ndtr(probit)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class BartFit(Result, tag="bart.fit"):
    """Fields are named as in R. Arrays have a row per draw, chain after chain.

    For a binary response `yhat_*` are on the probit scale, `prob_*` are probabilities, and there
    is no `sigma`.
    """

    sampler: Sampler
    design: Design
    logical: tuple[str, ...]  # the variables that are one column of zeros and ones, not factors
    chains: int
    yhat_train: Floats
    yhat_test: Floats | None
    sigma: Floats | None  # one for each kept draw
    first_sigma: Floats | None  # the burn-in
    varcount: pd.DataFrame  # splits on each variable; a factor's dummies are summed
    forest: BartForest | None

    @property
    def binary(self) -> bool:
        return self.design.distribution.is_binomial

    @property
    def yhat_train_mean(self) -> Floats:
        return self.yhat_train.mean(axis=0)

    @property
    def yhat_test_mean(self) -> Floats | None:
        return None if self.yhat_test is None else self.yhat_test.mean(axis=0)

    @property
    def prob_train(self) -> Floats | None:
        return _probability(self.yhat_train) if self.binary else None

    @property
    def prob_test(self) -> Floats | None:
        return _probability(self.yhat_test) if self.binary and self.yhat_test is not None else None

    @property
    def prob_train_mean(self) -> Floats | None:
        return None if (draws := self.prob_train) is None else draws.mean(axis=0)

    @property
    def prob_test_mean(self) -> Floats | None:
        return None if (draws := self.prob_test) is None else draws.mean(axis=0)

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        """Split R-hat (`rhat`) and effective sample size (`ess`) of sigma and of f."""
        return diagnose(self.yhat_train, self.sigma, self.chains)

    @property
    def trace(self) -> Floats:
        """Draws of f at the training rows, for the trace plot."""
        return self.yhat_train

    def training_band(self, positions: Ints) -> tuple[Floats, Floats, str]:
        """The ends of an interval for the expected response at some training rows, and its name."""
        f = self.yhat_train[:, positions]
        low, high = np.quantile(_probability(f) if self.binary else f, [0.05, 0.95], axis=0)
        return low, high, "5% to 95%"

    def predict(self, newdata: Any) -> Floats:
        """Draws of the expected response (a probability, if binary), [draws, rows]. Needs no R."""
        if self.forest is None:
            raise InputError("This fit kept no trees. Fit again and keep them, or give x_test.")
        x, _ = bart_matrix(self.design.prediction_rows(newdata), self.sampler, self.logical)
        check_draws(self.forest.draws, len(x), "ndpost")
        f = self.forest.predict(x)
        return _probability(f) if self.binary else f

    def headline(self) -> str:
        draws, rows = self.yhat_train.shape
        return f"{self.sampler} fit of {self.design.response}: {draws:,} draws, {rows:,} rows"

    def captioned_tables(self) -> list[Table]:
        splits = self.varcount.mean().rename_axis("term").to_frame("splits")
        caption = "How often the trees split on each term."
        return [
            Table("splits", "Mean splits in a draw", splits, caption),
            convergence_table(self.diagnostics),
        ]

    def caveats(self) -> list[str]:
        return mixing_notes(self.diagnostics, "nskip or ndpost")

    def notes(self) -> list[str]:
        sigma = [] if self.sigma is None else [f"Posterior mean sigma: {np.mean(self.sigma):.4g}."]
        return [*sigma, *self.caveats(), *self.design.notes()]

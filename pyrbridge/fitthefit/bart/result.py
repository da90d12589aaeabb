"""What `bart` returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pyrbridge.arrays import Floats, Ints
from pyrbridge.design.coded_rows import CodedRows
from pyrbridge.design.design import Design
from pyrbridge.design.predictors import predictors_of
from pyrbridge.errors import InputError
from pyrbridge.fitthefit.bart.columns import CutPoints
from pyrbridge.fitthefit.bart.forest import Forest
from pyrbridge.fitthefit.bart.markov_chain import has_fractions
from pyrbridge.fitthefit.bart.prior import Prior
from pyrbridge.fitthefit.bart.sampler import Chain, row_weights
from pyrbridge.fitthefit.bart.summaries import expected_response, summarise
from pyrbridge.options import check_number
from pyrbridge.r.packages.bart.diagnostics import convergence_table, diagnose, mixing_notes
from pyrbridge.r.packages.bart.options import check_draws
from pyrbridge.results import Result, Table
from pyrbridge.running.provenance import Provenance

_CELLS_FOR_QUANTILES = 2**23  # draws times rows


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class BartResult(Result, tag="bart.result"):
    """Named as in R and in `BartFit`. Arrays of draws have a row for each, chain after chain.

    Draws of f are not stored: `yhat_train` and the like compute them from the trees. For a binary
    response `yhat_*` are on the probit scale and `prob_*` are probabilities. All hold the offset.
    """

    design: Design
    test_rows: CodedRows | None
    prior: Prior  # with what it took from the data
    cuts: CutPoints
    chains: int
    train_mean: Floats  # the posterior mean and standard deviation of the expected response
    train_sd: Floats
    test_mean: Floats | None
    test_sd: Floats | None
    sigma: Floats | None  # one for each kept draw
    first_sigma: Floats | None  # the burn-in
    varcount: pd.DataFrame  # splits on each term in each draw
    trace: Floats  # draws of the expected response at up to 100 evenly spaced rows
    forest: Forest | None

    @classmethod
    def pooled(
        cls,
        chains: list[Chain],
        design: Design,
        test_rows: CodedRows | None,
        cuts: CutPoints,
        provenance: Provenance,
    ) -> "BartResult":
        def joined(name: str) -> Any:
            parts = [getattr(chain, name) for chain in chains]
            return None if parts[0] is None else np.concatenate(parts)

        def moments(mean: str, variance: str) -> tuple[Any, Any]:
            if (means := joined(mean)) is None:
                return None, None
            means, within = (a.reshape(len(chains), -1) for a in (means, joined(variance)))
            return means.mean(axis=0), np.sqrt(within.mean(axis=0) + means.var(axis=0))

        train, test = moments("mean", "variance"), moments("new_mean", "new_variance")
        forests = [chain.forest for chain in chains if chain.forest is not None]
        return cls(
            design=design,
            test_rows=test_rows,
            prior=chains[0].prior,
            cuts=cuts,
            chains=len(chains),
            train_mean=train[0],
            train_sd=train[1],
            test_mean=test[0],
            test_sd=test[1],
            sigma=joined("sigma"),
            first_sigma=joined("first_sigma"),
            varcount=pd.DataFrame(joined("split_counts"), columns=list(design.variables)),
            trace=joined("trace"),
            forest=Forest.joined(forests) if forests else None,
            provenance=provenance,
        )

    @property
    def binary(self) -> bool:
        return self.design.distribution.is_binomial

    @property
    def yhat_train(self) -> Floats:
        return self._draws(self.design, probability=False)

    @property
    def yhat_test(self) -> Floats | None:
        return None if self.test_rows is None else self._draws(self.test_rows, probability=False)

    @property
    def yhat_train_mean(self) -> Floats:
        return self._mean(self.design, probability=False) if self.binary else self.train_mean

    @property
    def yhat_test_mean(self) -> Floats | None:
        if self.binary and self.test_rows is not None:
            return self._mean(self.test_rows, probability=False)
        return self.test_mean

    @property
    def prob_train(self) -> Floats | None:
        return self._draws(self.design, probability=True) if self.binary else None

    @property
    def prob_test(self) -> Floats | None:
        return self._draws(self.test_rows, True) if self.binary and self.test_rows else None

    @property
    def prob_train_mean(self) -> Floats | None:
        return self.train_mean if self.binary else None

    @property
    def prob_test_mean(self) -> Floats | None:
        return self.test_mean if self.binary else None

    @property
    def inclusion(self) -> pd.Series:
        """The share of draws that split on each term. It tells little without the sparse prior."""
        return (self.varcount > 0).mean().rename("inclusion").rename_axis("term")

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        """Split R-hat (`rhat`) and effective sample size (`ess`) of sigma and of f."""
        return diagnose(self.trace, self.sigma, self.chains)

    def predict(self, newdata: Any) -> Floats:
        """Draws of the expected response (a probability, if binary), [draws, rows]."""
        return self._draws(self.design.prediction_rows(newdata), self.binary)

    def predict_mean(self, newdata: Any) -> Floats:
        """The mean of `predict`, without holding the draws."""
        return self._mean(self.design.prediction_rows(newdata), self.binary)

    def interval(self, newdata: Any = None, level: float = 0.9) -> pd.DataFrame:
        """The expected response's posterior `mean`, and the `lower` and `upper` ends of its central
        credible interval, at new rows or else at the training rows. The index is their position."""
        tail = (1 - check_number("level", level, high=1.0)) / 2
        rows = self.design if newdata is None else self.design.prediction_rows(newdata)
        step, table = (
            max(32, _CELLS_FOR_QUANTILES // len(self.trace)),
            np.empty((len(rows.rows), 3)),
        )
        for first in range(0, len(table), step):
            block = slice(first, first + step)
            draws = self._draws(
                CodedRows(recipe=rows.recipe, data=rows.data.take(np.arange(len(table))[block])),
                self.binary,
            )
            table[block, 0] = draws.mean(axis=0)
            table[block, 1:] = np.quantile(draws, [tail, 1 - tail], axis=0).T
        return pd.DataFrame(table, pd.Index(rows.rows, name="row"), ["mean", "lower", "upper"])

    def training_band(self, positions: Ints) -> tuple[Floats, Floats, str]:
        """The ends of an interval for the expected response at some training rows, and its name."""
        mean, reach = self.train_mean[positions], 2 * self.train_sd[positions]
        return mean - reach, mean + reach, "two standard deviations"

    def _trees(self) -> Forest:
        if self.forest is None:
            raise InputError("This fit kept no trees. Fit again with keeptrees=True.")
        return self.forest

    def _draws(self, rows: CodedRows, probability: bool) -> Floats:
        forest, columns = self._trees(), self.cuts.code(predictors_of(rows))
        check_draws(forest.draws, columns.rows, "ndpost")
        draws, done = np.empty((forest.draws, columns.rows)), 0
        for sums in forest.sums(columns):
            f = expected_response(sums, forest.centre, forest.scale, rows.offset, probability)
            draws[done : done + len(f)], done = f, done + len(f)
        return draws

    def _mean(self, rows: CodedRows, probability: bool) -> Floats:
        columns = self.cuts.code(predictors_of(rows))
        return summarise(self._trees(), columns, rows.offset, probability).mean

    def headline(self) -> str:
        kind = "Sparse BART" if self.prior.sparse else "BART"
        size = (
            f"{self.prior.ntree:,} trees, {len(self.trace):,} draws, {len(self.train_mean):,} rows"
        )
        return f"{kind} fit of {self.design.response}: {size}"

    def captioned_tables(self) -> list[Table]:
        splits = self.varcount.mean().rename_axis("term").to_frame("splits")
        caption = "How often the trees split on each term."
        if self.prior.sparse:
            splits["inclusion"] = self.inclusion
            caption += " Inclusion is the share of draws that split on it at all."
        splits = splits.sort_values("splits", ascending=False, kind="stable")
        return [
            Table("splits", "Mean splits in a draw", splits, caption),
            convergence_table(self.diagnostics),
        ]

    def caveats(self) -> list[str]:
        caveats, trials = (
            mixing_notes(self.diagnostics, "nskip and keepevery"),
            row_weights(self.design),
        )
        if self.binary and has_fractions(self.design.y, trials):
            caveats.append(
                "Some counts of successes or failures are not whole numbers, so the posterior is "
                "approximate. The weights count as trials."
            )
        return caveats

    def notes(self) -> list[str]:
        sigma = [] if self.sigma is None else [f"Posterior mean sigma: {np.mean(self.sigma):.4g}."]
        return [*sigma, *self.caveats(), *self.design.notes()]

"""What `fit_the_fit` returns, and steps 3(a) and 4, which are its methods."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from pyrbridge.arrays import Floats
from pyrbridge.design.coded_rows import CodedRows
from pyrbridge.design.missing_notes import unchosen_notes
from pyrbridge.design.predictors import Predictors, Subset, predictors_of
from pyrbridge.errors import FitWarning, InputError, warn
from pyrbridge.fitthefit import explanation
from pyrbridge.fitthefit.bart.sampler import row_weights
from pyrbridge.fitthefit.distances import Metric, available_metrics, check_metric, distance_draws
from pyrbridge.fitthefit.evidence.weigh import Evidence
from pyrbridge.fitthefit.fitters.names import find_fitter
from pyrbridge.fitthefit.fitters.protocol import SamplerSettings
from pyrbridge.fitthefit.posterior import FullFit
from pyrbridge.fitthefit.prices import cheapest_subset, check_prices, default_price
from pyrbridge.fitthefit.refit import errors_on, refit_subsets
from pyrbridge.fitthefit.search_subsets import SubsetSearchResult
from pyrbridge.options import check_count, check_number
from pyrbridge.r.packages.bart.diagnostics import convergence_table, mixing_notes
from pyrbridge.results import Table
from pyrbridge.running.execution import Executor
from pyrbridge.running.seeds import resolve_seed
from pyrbridge.running.start import start_call
from pyrbridge.storage.archive import PathLike


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class FitTheFitResult(SubsetSearchResult, tag="fitthefit.result"):
    """`fits` holds each subset's approximation of the full fit: a row for each future row, and a
    column for each size. They are the approximator's until `refit` replaces them."""

    fitter: str
    sampler: SamplerSettings  # what `refit` runs by default
    future: CodedRows | None
    full: FullFit
    evidence: Evidence | None  # without it, the default choice is by price
    fits: pd.DataFrame
    refitted: bool = False
    test_error: pd.DataFrame | None = None

    @property
    def binary(self) -> bool:
        return self.design.distribution.is_binomial

    @property
    def fitted(self) -> pd.Series:
        """The full fit at the future rows, indexed by their positions in the data."""
        return pd.Series(self.full.mean, index=self.fits.index, name="fitted")

    @property
    def draws(self) -> Floats | None:
        """Posterior draws of the full fit, [draws, future rows]."""
        return None if self.full.deviations is None else self.full.mean + self.full.deviations

    @property
    def sigma(self) -> Floats | None:
        return self.full.sigma

    @property
    def diagnostics(self) -> pd.DataFrame | None:
        """Split R-hat and effective sample size of BART's chains."""
        return self.full.diagnostics

    @property
    def inclusion_by_chain(self) -> pd.DataFrame | None:
        """For each term (rows), the share of each chain's draws in which a tree splits on it."""
        if self.full.inclusion is None:
            return None
        table = pd.DataFrame(self.full.inclusion.T, index=pd.Index(self.terms, name="term"))
        return table.rename_axis(columns="chain")

    @property
    def inclusion(self) -> pd.Series | None:
        """Each term's posterior inclusion in the native BART, over all chains."""
        by_chain = self.inclusion_by_chain
        return None if by_chain is None else by_chain.mean(axis=1).rename("inclusion")

    @property
    def support(self) -> pd.Series | None:
        """The probability that the response depends on each term, given the other chosen ones."""
        if self.evidence is None:
            return None
        index = pd.Index(self.terms, name="term")
        return pd.Series(expit(self.evidence.log_odds), index, name="support")

    @property
    def metrics(self) -> tuple[Metric, ...]:
        """What `distances` can measure here. The first is its default."""
        return available_metrics(self.full, self.binary)

    @property
    def loss(self) -> pd.Series:
        """Mean squared distance of each size's approximation from the full fit, from size 0."""
        squares = (self.fits.sub(self.full.mean, axis=0) ** 2).mean()
        return pd.Series({0: self.full.mean.var(), **squares}, name="loss").rename_axis("size")

    @property
    def default_price(self) -> float:
        """The price at which `choose` decides by default if there is no `support`."""
        weights = row_weights(self.design)
        rows = len(self.design.rows) if weights is None or not self.binary else int(weights.sum())
        precision = 1.0 if weights is None else float(weights.mean())
        return default_price(self.full, self.binary, max(rows, 2), precision, self.loss.min())

    def search_target(self) -> tuple[Predictors, Floats]:
        return predictors_of(self.future or self.design), self.full.mean

    def distances(self, metric: Metric | None = None, *, difference: bool = False) -> pd.DataFrame:
        """Step 4: each posterior draw's distance (rows) from each size's approximation (columns).

        The last column, that of all terms, is the full fit itself. `difference` subtracts it.
        metric: "rmse" (the default), "rmse_over_sigma", "excess_sigma" for
        `sqrt(MSE + sigma**2) - sigma`, "kl", or "absolute" (the default if binary).
        """
        metric = check_metric(metric, self.full, self.binary)
        fits = self.fits.copy()
        fits[len(self.terms)] = self.full.mean
        draws = distance_draws(self.full, np.ascontiguousarray(fits.to_numpy().T), metric)
        if difference:
            draws = draws - draws[:, -1:]
        return pd.DataFrame(draws, columns=fits.columns).rename_axis("draw")

    def choose(
        self,
        price: Any = None,
        *,
        tolerance: float | None = None,
        probability: float = 0.9,
        metric: Metric | None = None,
        difference: bool = True,
    ) -> list[str]:
        """The terms to keep, by `price` or by `tolerance`.

        With neither, those whose `support` is above a half. After the big tree, or from your own
        draws, there is no such measure, and the choice is by `default_price`.

        price: minimise `loss` plus this for each term. It is in squared units of the response,
            and is one number or a mapping from each term to its own.
        tolerance: take the smallest subset whose `distances(metric, difference=difference)` is at
            most this, with posterior `probability`. If none is, take all terms.
        """
        if tolerance is None:
            if metric is not None:
                raise InputError("metric is the scale of a tolerance. Give tolerance too.")
            if price is None and self.evidence is not None:
                return self._by_evidence(self.evidence)
            return self._by_price(self.default_price if price is None else price)
        if price is not None:
            raise InputError("Give price or tolerance, not both.")
        tolerance = check_number("tolerance", tolerance, closed=True)
        probability = check_number("probability", probability, high=1.0, closed=True)
        within = (self.distances(metric, difference=difference) <= tolerance).mean()
        size = min(within.index[within >= probability], default=len(self.terms))
        if size == len(self.terms) > 1 and self._distances_overstated:
            warn(
                "No smaller subset's trees come within the tolerance, so all terms are kept. "
                "Their own error counts against them: .refit() may find one that does.",
                FitWarning,
            )
        return self._terms_at(size)

    def chosen_terms(self) -> list[str]:
        """The terms that `choose` keeps by default."""
        return self.choose()

    def inclusion_probabilities(self) -> pd.Series | None:
        """Each term's `support`, on which the default choice rests."""
        return self.support

    @property
    def _distances_overstated(self) -> bool:
        return self.approximator.name == "big_tree" and not self.refitted

    def _by_evidence(self, evidence: Evidence) -> list[str]:
        chosen = [self.terms[term] for term in evidence.chosen]
        on_path = self._terms_at(min(len(chosen), len(self.path)))
        return on_path if len(chosen) > len(self.path) or set(on_path) == set(chosen) else chosen

    def _terms_at(self, size: int) -> list[str]:
        if size in self.path.index:
            return list(self.path.at[size, "terms"])
        return self.terms if size else []

    def _subset(self, size: int) -> Subset:
        return tuple(map(self.terms.index, self._terms_at(size)))

    def _by_price(self, price: Any) -> list[str]:
        prices = check_prices(price, tuple(self.terms), self.design.aliased)
        if np.ptp(prices) == 0:
            loss = self.loss
            return self._terms_at((loss + prices[0] * loss.index).idxmin())
        predictors, fit = self.search_target()
        seed = resolve_seed(self.provenance.seed)
        approximator = self.approximator.build(predictors, fit, "native", seed, Executor())

        def losses(subsets: list[Subset]) -> Floats:
            return ((approximator.fits(subsets) - fit) ** 2).mean(axis=1)

        path = [self._subset(size) for size in self.path.index]
        return list(predictors.labels(cheapest_subset(path, prices, losses)))

    def refit(
        self,
        test: Any = None,
        *,
        sizes: Any = None,
        fitter: Any = None,
        seed: int | None = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
        checkpoint: PathLike | None = None,
    ) -> "FitTheFitResult":
        """Step 3(a): run BART on each subset, and return a new result that uses those fits.

        test: rows with their response, as a frame or `(X, y)`. They give `test_error`, which
            includes the model of all terms.
        sizes: the sizes to refit; by default, the whole path.
        fitter: a name or a scikit-learn estimator; by default, BART as in step 1.
        seed: by default, this result's.
        """
        given = test if isinstance(test, tuple) else (test,)
        test_rows = None if test is None else self.design.test_rows(*given)
        sizes = self._check_sizes(self.path.index if sizes is None else sizes)
        if test_rows is not None and len(self.terms) not in sizes:
            sizes.append(len(self.terms))
        model = find_fitter(fitter, self.sampler, self.binary)
        options = {
            "fitter": model.described(),
            "subsets": [self._terms_at(size) for size in sizes],
            "future": self.future and self.future.data_hash,
            "test": test_rows and test_rows.data_hash,
        }
        call, executor = start_call(
            "refit",
            self.design,
            options,
            engine=self.provenance.engine,
            seed=self.provenance.seed if seed is None else seed,
            n_jobs=n_jobs,
            progress=progress,
            checkpoint=checkpoint,
        )
        subsets = [self._subset(size) for size in sizes]
        fits, tested = refit_subsets(
            model, subsets, self.design, self.future, test_rows, call.seed, executor
        )
        index = pd.Index(sizes, name="size")
        versions = call.provenance(model.r_versions()).versions
        return replace(
            self,
            fits=pd.DataFrame(fits.T, index=self.fits.index, columns=index),
            refitted=True,
            test_error=None if test_rows is None else errors_on(test_rows, tested).set_axis(index),
            provenance=replace(
                self.provenance,
                options={**self.provenance.options, "refit": {**call.options, "seed": call.seed}},
                versions={**self.provenance.versions, **versions},
            ),
        )

    def _check_sizes(self, sizes: Any) -> list[int]:
        wanted = sorted({check_count("sizes", size) for size in np.ravel(sizes)})
        if not wanted or wanted[-1] > len(self.path):
            raise InputError(f"sizes must be on the path, which runs from 1 to {len(self.path)}.")
        return wanted

    def headline(self) -> str:
        fitter = "native BART" if self.fitter == "native" else self.fitter
        return f"Fit-the-fit for {self.design.response} by {fitter}: {self._search_line()}"

    def captioned_tables(self) -> list[Table]:
        (path,) = super().captioned_tables()
        measures = [measure for measure in (self.inclusion, self.support) if measure is not None]
        tables = [path]
        if measures:
            by_term, meaning = pd.concat(measures, axis=1), explanation.MEANINGS
            caption = " ".join(meaning[name] for name in by_term)
            if self.direction == "all":
                tables.append(Table("terms", "Each term", by_term, caption))
            else:
                frame = path.frame.join(by_term, on="adds")
                tables = [replace(path, frame=frame, caption=f"{path.caption} {caption}")]
        if self.metrics:
            quantiles = self.distances(difference=True).quantile([0.05, 0.5, 0.95]).T
            quantiles = quantiles.set_axis(["5%", "median", "95%"], axis="columns")
            title = f"Posterior distance beyond the full fit's ({self.metrics[0]})"
            caption = (
                "How much further from the true mean each size is than the fit on all variables, "
                "with a 90% interval."
            )
            tables.append(Table("distances", title, quantiles, caption))
        if self.test_error is not None:
            title = "Error of the refits on the test rows"
            caption = "Each subset's own fit, scored on rows that it did not see."
            tables.append(Table("test_error", title, self.test_error, caption))
        if self.diagnostics is not None:
            tables.append(convergence_table(self.diagnostics))
        return tables

    def _recovered(self) -> float | None:
        """Where the data decide, it is the chosen terms that must recover the fit. If there are
        none, and the fit is faint beside the noise, there is nothing to recover."""
        if self.evidence is None:
            return super()._recovered()
        if size := len(self.evidence.chosen):
            return self.path["r2"].get(size)
        return 0.0 if self.full.mean.var() > self.evidence.error_variance / 2 else None

    def caveats(self) -> list[str]:
        caveats, by_chain = [], self.inclusion_by_chain
        if self.evidence is not None:
            if (count := len(self.evidence.chosen)) > len(self.path):
                caveats.append(
                    f"The data support {count} terms, and max_size cuts the choice short."
                )
            caveats += explanation.close_calls(self.evidence, self.terms)
        if by_chain is not None:
            caveats += explanation.doubts_of_chains(by_chain, self.choose())
        if self.metrics and self._distances_overstated:
            caveats.append("Distances include the trees' own error, which .refit() removes.")
        if self.diagnostics is not None:
            caveats += mixing_notes(self.diagnostics, "burn_in or draws")
        return caveats + super().caveats()

    def notes(self) -> list[str]:
        chosen, by_chain = self.choose(), self.inclusion_by_chain
        if self.evidence is None:
            sizes = list(self.fits.columns)
            among = "" if sizes == list(self.path.index) else f" among sizes {str(sizes)[1:-1]}"
            rule = f"At a price of {self.default_price:.3g} a term, the choice{among} is"
        else:
            rule = "By the evidence in the data, the choice is"
        if not self.can_choose:
            rule = "The result cannot choose with confidence. Its best guess is"
        entered = [term for terms in self.path["terms"] for term in terms]
        left_out = [term for term in dict.fromkeys([*entered, *self.terms]) if term not in chosen]
        on_path = chosen and chosen == self._terms_at(len(chosen)) and len(chosen) in self.loss
        share = self.loss[len(chosen)] / self.loss[0] if on_path else None
        return [
            f"{rule}: {', '.join(chosen) or 'no term'}.",
            explanation.what_is_left_out(left_out, share),
            *([] if self.evidence is None else explanation.idle_terms(self.evidence, self.terms)),
            *([] if by_chain is None else explanation.agreement_of_chains(by_chain, chosen)),
            *super().notes(),
            *unchosen_notes(self.design, chosen),
        ]

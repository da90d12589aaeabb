"""What `bayesian_pip` returns."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from pyrbridge.arrays import Floats, Ints
from pyrbridge.bayesian.engines.chains import CHAINS, MAX_R_HAT
from pyrbridge.bayesian.g_prior import GPrior
from pyrbridge.bayesian.model_space import ModelSpace
from pyrbridge.bayesian.regression import Regression
from pyrbridge.bayesian.settings import SamplingSettings
from pyrbridge.bayesian.tally import Packed, PosteriorTally, unpack
from pyrbridge.design.design import Design
from pyrbridge.design.term_pairs import jointness, pair_table
from pyrbridge.errors import InputError, listing
from pyrbridge.families import Family, find_family
from pyrbridge.glm.ratios import as_ratios, check_ratios
from pyrbridge.options import check_choice, check_count, check_number
from pyrbridge.results import Result, Table
from pyrbridge.running.start import start_call

if TYPE_CHECKING:
    from pyrbridge.bayesian.mixture import Mixture

Interval = Literal["prediction", "mean"]

_SUMMARIES = ["pip", "post_mean", "post_sd", "cond_pos_sign"]
_ROUNDING = 1e-12  # a PIP this close to a threshold is on it
_UNSIGNED = 2

_INCLUSION_CAPTION = (
    "Each coefficient's posterior mean and SD are averaged over all models, counting it as zero "
    "where its term is left out. The last column is the probability, among the models that "
    "include the term, of those in which its posterior mean is positive."
)
_COEFFICIENTS_CAPTION = (
    "The same summaries for each column of the model matrix, so that each level of a factor has "
    "its own, measured from the first level."
)
_TOP_MODELS_CAPTION = (
    "The column exact is each model's posterior probability. If even the best model has a low "
    "probability, no single model should be trusted."
)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class BayesianPipResult(Result, tag="bayesian.pip"):
    """The posterior over models. Terms removed as aliased are listed, with zeros."""

    design: Design
    link: str
    g_prior: GPrior
    space: ModelSpace
    settings: SamplingSettings
    tally: PosteriorTally
    errors: Floats
    r_hats: Floats
    draws: int  # after warming up, over all chains; 0 for an enumeration
    sample: Packed
    separated: tuple[
        str, ...
    ]  # terms without a finite maximum likelihood estimate in the best models

    @property
    def _family(self) -> Family:
        return find_family(self.design.distribution.name, self.link)

    def _by_term(self, values: Floats, name: str, removed: float = 0.0) -> pd.Series:
        live = pd.Series(values, index=list(self.design.terms), name=name, dtype=float)
        return live.reindex(pd.Index(self.design.all_terms, name="term"), fill_value=removed)

    @cached_property
    def _inclusion(self) -> Floats:
        return np.where(self.space.kept, 1.0, np.minimum(self.tally.pip, 1.0))

    @property
    def pip(self) -> pd.Series:
        return self._by_term(self._inclusion, "pip")

    @property
    def se(self) -> pd.Series:
        """Each PIP's Monte Carlo error; zero for an enumeration."""
        return self._by_term(self.errors, "se")

    @property
    def r_hat(self) -> pd.Series:
        return self._by_term(self.r_hats, "r_hat", removed=1.0)

    @property
    def search(self) -> str:
        return "mcmc" if self.draws else "enumerate"

    @property
    def models_visited(self) -> int:
        """Models enumerated, or moves that the chains accepted."""
        return self.tally.visited

    @property
    def mean_size(self) -> float:
        return float(self._inclusion.sum())

    @property
    def mean_shrinkage(self) -> float:
        """The posterior mean of g / (1 + g)."""
        return self.tally.shrinkage

    @property
    def coefficients(self) -> pd.DataFrame:
        """`table` with a row for each column of the model matrix."""
        pip = np.repeat(self._inclusion, self.space.widths)
        tally = self.tally
        sd = np.sqrt(np.maximum(tally.second_moment - tally.first_moment**2, 0))
        sign = np.minimum(tally.positive / np.where(pip > 0, pip, 1.0), 1.0).round(12)
        values = np.column_stack([pip, tally.coefficients, sd, sign])
        names = pd.Index(list(self.design.structure.candidate_names), name="column")
        return pd.DataFrame(values, index=names, columns=_SUMMARIES)

    @property
    def table(self) -> pd.DataFrame:
        """By term. One with several columns has only a PIP here: see `coefficients`."""
        values = self.coefficients.to_numpy()[self.space.first_column[:-1]]
        values[self.space.widths > 1, 1:] = np.nan
        columns = [self._by_term(v, name) for v, name in zip(values.T, _SUMMARIES, strict=True)]
        return pd.concat(columns, axis=1)

    @property
    def intercept(self) -> float:
        return float(self.tally.level - self.design.candidate_centres @ self.tally.coefficients)

    @property
    def size_distribution(self) -> pd.Series:
        """The posterior probability of each number of terms."""
        return pd.Series(self.tally.sizes, name="posterior").rename_axis("size")

    @cached_property
    def prior_size_distribution(self) -> pd.Series:
        from pyrbridge.bayesian.prior_sizes import prior_sizes

        return pd.Series(prior_sizes(self.space), name="prior").rename_axis("size")

    @property
    def _top_probabilities(self) -> Floats:
        top = self.tally.top_models
        if not self.draws:
            return np.exp(top.log_weights - self.tally.log_mass)
        weights = np.exp(top.log_weights - top.log_weights[0])
        return weights / weights.sum() * top.visits.sum() / self.draws

    @property
    def top_models(self) -> pd.DataFrame:
        """The best models by rank, with their `exact` probability and `sampled` frequency.

        After sampling, `exact` is each listed model's analytic posterior probability, rescaled so
        that the listed models sum to their share of the MCMC draws.
        """
        top, names = self.tally.top_models, np.array(self.design.terms, dtype=object)
        models = unpack(top.models, len(names))
        columns = {
            "terms": [tuple(names[model]) for model in models],
            "size": models.sum(axis=1),
            "exact": self._top_probabilities,
            "sampled": top.visits / self.draws if self.draws else np.nan,
        }
        return pd.DataFrame(columns, index=pd.RangeIndex(1, len(models) + 1, name="rank"))

    @property
    def top_signs(self) -> pd.DataFrame:
        """Ranks by terms: the coefficient's sign, 0 if left out, 2 if in with several columns."""
        count, owner = len(self.tally.top_models.models), self.design.structure.candidate_terms
        signs = _UNSIGNED * self._mixture.models[:count].astype(np.int8)
        for row, fit in zip(signs, self._mixture.fits, strict=False):
            single = self.space.widths[owner[fit.columns]] == 1
            row[owner[fit.columns[single]]] = np.where(fit.estimate[single] > 0, 1, -1)
        frame = pd.DataFrame(signs, pd.RangeIndex(1, count + 1, name="rank"), [*self.design.terms])
        return frame.reindex(columns=self.pip.index, fill_value=0)

    def median_model(self, threshold: float = 0.5) -> list[str]:
        """The terms whose PIP is at least `threshold`."""
        least = check_number("threshold", threshold, 0, 1, closed=True) - _ROUNDING
        return [self.design.terms[term] for term in np.flatnonzero(self._inclusion >= least)]

    def chosen_terms(self) -> list[str]:
        """The terms of the median probability model."""
        return self.median_model()

    def inclusion_probabilities(self) -> pd.Series:
        """Each term's PIP."""
        return self.pip

    def pairwise(self, *, terms: str | Iterable[str] | None = None) -> pd.DataFrame:
        """Terms by terms: the probability that both are in the model. The diagonal is `pip`.

        It is exact after an enumeration, and otherwise uses every draw. The first call enumerates
        or samples again, with the native engine.
        """
        return pair_table(self.design, terms, self._joint)

    def jointness(self, *, terms: str | Iterable[str] | None = None) -> pd.DataFrame:
        """Ley and Steel's jointness: the probability of both terms over that of exactly one."""
        return jointness(self.pairwise(terms=terms))

    @cached_property
    def _known_pairs(self) -> dict[bytes, Floats]:
        return {}

    def _joint(self, positions: Ints) -> Floats:
        from pyrbridge.bayesian.pairwise import PairFinder

        if (key := positions.tobytes()) not in self._known_pairs:
            seed, settings = self.provenance.seed or 0, self.settings
            _, executor = start_call("pairwise", self.design, {}, engine="native", seed=seed)
            regression = Regression(self.design, self.space)
            finder = PairFinder(regression, self.g_prior, self._family, self._inclusion, executor)
            if self.provenance.engine == "r":  # a draw of BMS's is a far smaller step
                settings = replace(settings, draws=None)
            self._known_pairs[key] = (
                finder.sampled(positions, settings, seed)
                if self.draws
                else finder.enumerated(positions, self.tally)
            )
        return self._known_pairs[key]

    def ratios(self, level: float = 0.95) -> pd.DataFrame:
        """Each column's odds, rate or hazard ratio: its posterior median and credible interval,
        given that its term is in the model. `averaged` is the exponential of the posterior mean
        over all models, which counts the coefficient as zero where the term is left out."""
        from pyrbridge.bayesian.mixture import normal_quantiles

        name, tail = check_ratios(self._family), (1 - check_number("level", level, 0, 1)) / 2
        table, points = self.coefficients, [0.5, tail, 1 - tail]
        found = [normal_quantiles(self._marginal(c), points) for c in range(len(table))]
        logs = pd.DataFrame(found, table.index, [name, "lower", "upper"], dtype=float)
        return pd.concat(
            [table["pip"], as_ratios(logs.assign(averaged=table["post_mean"]))], axis=1
        )

    def _marginal(self, column: int) -> Floats:
        return self._mixture.marginal(column)

    @cached_property
    def _mixture(self) -> Mixture:
        from pyrbridge.bayesian.mixture import Mixture

        best = self.tally.top_models.models, self._top_probabilities
        regression = Regression(self.design, self.space)
        return Mixture(regression, self.g_prior, self._family, *best, self.sample)

    def density(self, column: str, points: int = 300) -> pd.Series:
        """The posterior density of a coefficient, given that its term is in the model."""
        names = list(self.coefficients.index)
        if column in names:
            position = names.index(column)
        else:
            term = self.design.term_positions([column], "column")[0]
            position, stop = self.space.first_column[term : term + 2]
            if stop - position > 1:
                raise InputError(
                    f"{column!r} has the columns {listing(names[position:stop])}. Name one of them."
                )
        grid, heights = self._mixture.density(position, check_count("points", points, 2))
        if not len(grid):
            raise InputError(
                f"None of the best models has a coefficient for {column!r}. "
                "Raise top_models, or name its term in keep."
            )
        return pd.Series(heights, index=pd.Index(grid, name=names[position]), name="density")

    def predict(
        self, data: Any = None, *, interval: Interval | None = None, level: float = 0.95
    ) -> Any:
        """The posterior mean of the response at the rows of `data`, or at those fitted.

        With an `interval`, a frame of `fit`, `lower` and `upper`: for a new observation
        ("prediction"; of weight one in `data`), or for the "mean".
        """
        rows = self.design if data is None else self.design.prediction_rows(data)
        x, offset = rows.candidate_matrix, 0.0 if rows.offset is None else rows.offset
        index = data.index if isinstance(data, pd.DataFrame) else pd.Index(rows.rows)
        mean_of = self._family.link.mean
        tail = (1 - check_number("level", level, 0, 1)) / 2
        if interval is not None:
            interval = check_choice("interval", interval, Interval)
        if self._family.is_linear:
            fit = self.tally.level + x @ self.tally.coefficients + offset
        elif interval == "prediction":
            raise InputError("A GLM has intervals only for its mean. Use interval='mean'.")
        else:
            fit = np.zeros(len(x))
            for weight, eta in self._mixture.predictors(x):
                fit += weight * mean_of(eta + offset)
        if interval is None:
            return pd.Series(fit, index=index, name=self.design.response)
        noise = np.full(len(x), float(interval == "prediction"))
        if data is None and self.design.weights is not None:
            noise /= self.design.weights
        ends = self._mixture.quantiles(x, noise, [tail, 1 - tail]).T
        lower, upper = mean_of(ends + offset)
        return pd.DataFrame({"fit": fit, "lower": lower, "upper": upper}, index=index)

    def headline(self) -> str:
        how = f"all {self.models_visited:,} models" if self.models_visited > 1 else "one model"
        if self.draws:
            how = f"{self.draws:,} draws in {CHAINS} chains"
        return f"Bayesian PIPs for {self.design.response} ({self._family}), from {how}"

    def captioned_tables(self) -> list[Table]:
        main, best = self.table, self.top_models.head(10)
        if self.draws:
            main.insert(1, "se", self.se)
        else:
            best = best.drop(columns="sampled")
        main = main.sort_values("pip", ascending=False, kind="stable")
        best = best.assign(terms=[" + ".join(terms) or "1" for terms in best["terms"]])
        tables = [Table("inclusion", "Inclusion probabilities", main, _INCLUSION_CAPTION)]
        if (self.space.widths > 1).any():
            by_column = self.coefficients
            tables.append(Table("coefficients", "Coefficients", by_column, _COEFFICIENTS_CAPTION))
        return [*tables, Table("top_models", "Best models", best, _TOP_MODELS_CAPTION)]

    def fit_caveats(self) -> list[str]:
        """What `bayesian_pip` warns of."""
        caveats, settings = [], self.settings
        if self._family.if_overdispersed:
            from pyrbridge.glm.dispersion import overdispersion_caveats

            caveats += overdispersion_caveats(self.design, self.link)
        if self.draws and settings.draws is None and self.errors.max() > settings.target_se:
            caveats.append(
                "Sampling stopped at its limit, with a Monte Carlo error of up to "
                f"{self.errors.max():.3g}. Set draws to more than {self.draws:,}"
                + (", or use engine='native'." if self.provenance.engine == "r" else ".")
            )
        if unmixed := [self.design.terms[t] for t in np.flatnonzero(self.r_hats > MAX_R_HAT)]:
            caveats.append(
                f"The chains disagree on {listing(unmixed)} (R-hat up to {self.r_hats.max():.3f}), "
                "so the Monte Carlo errors may be understated. Take more draws."
            )
        if self.separated:
            consequence = (
                "The data give no upper limit to the size of such an effect, so its posterior mean "
                "and SD depend on the prior."
                if self.g_prior.kind == "mode"
                else "This choice of g assumes finite estimates, so the PIPs can favour noise and "
                "the coefficients are unreliable. Leave g at its default, which allows for it."
            )
            caveats.append(
                f"The best models have separation by {listing(self.separated)}. {consequence}"
            )
        if self.tally.unconverged:
            caveats.append(
                f"{self.tally.unconverged:,} model fits did not converge, so the probabilities of "
                "those models may be understated."
            )
        return caveats

    def caveats(self) -> list[str]:
        caveats = self.fit_caveats()
        if self.space.is_wide:
            caveats.append(
                f"With {len(self.design.rows):,} rows, only models of at most "
                f"{self.space.most_columns:,} independent columns are considered."
            )
        return caveats

    def notes(self) -> list[str]:
        median = ", ".join(self.median_model()) or "no terms"
        priors = f"{self.space.describe_prior()} {self.g_prior.describe()}"
        if self.g_prior.kind not in ("bic", "mode"):
            priors += f" The posterior mean shrinkage, g / (1 + g), is {self.mean_shrinkage:.4f}."
        notes = [
            f"The median probability model includes {median}. "
            f"The posterior mean number of terms is {self.mean_size:.4f}.",
            priors,
        ]
        if self._family.is_quasi or self._family.has_theta:
            from pyrbridge.glm.held_dispersion import held_notes

            notes += held_notes(self.design, self._family)
        if self.draws:
            notes.append(
                f"The largest Monte Carlo error is {self.errors.max():.4f}, "
                f"and the largest R-hat is {self.r_hats.max():.3f}."
            )
        return notes + self.caveats() + self.design.notes(self.chosen_terms())

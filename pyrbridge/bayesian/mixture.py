"""The posterior as a mixture over models, for densities and intervals."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from pyrbridge.arrays import Bools, Floats
from pyrbridge.bayesian.engines.chains import CHAINS
from pyrbridge.bayesian.engines.choice import native_engine
from pyrbridge.bayesian.engines.engine import SegmentPlan
from pyrbridge.bayesian.engines.fitters import new_fitter
from pyrbridge.bayesian.engines.model_fit import ModelFit
from pyrbridge.bayesian.g_prior import GPrior
from pyrbridge.bayesian.quantiles import mixture_quantiles
from pyrbridge.bayesian.regression import Regression
from pyrbridge.bayesian.tally import Packed, model_keys, unpack
from pyrbridge.families import Family
from pyrbridge.running.job import one_blas_thread

_NEGLIGIBLE = 1e-4  # a share of the posterior that need not be represented
_CELLS = 4_000_000  # rows times components, held at once
_NORMAL_DOF = 1e9
_SHRINKAGE_BINS = 8


class _Component(NamedTuple):
    """One model at one value of the shrinkage."""

    weight: float
    shrinkage: float
    dispersion: float  # the error variance; 1 for a GLM
    variance_scale: float


class Mixture:
    """The best models at their own probabilities, and draws that stand for all the others."""

    def __init__(
        self,
        regression: Regression,
        prior: GPrior,
        family: Family,
        best: Packed,
        probabilities: Floats,
        sample: Packed,
    ) -> None:
        self._regression, self._prior, self._family = regression, prior, family
        self._linear = family.is_linear
        self._dof = float(regression.dof) if self._linear else _NORMAL_DOF
        terms, rest = len(regression.space.kept), 1 - probabilities.sum()
        with one_blas_thread:
            others = best[:0]
            if rest > _NEGLIGIBLE:
                drawn = sample if len(sample) else self._draw(unpack(best[:1], terms)[0])
                others = drawn[~np.isin(model_keys(drawn), model_keys(best))]
            _, first, counts = np.unique(model_keys(others), return_index=True, return_counts=True)
            weights = np.concatenate([probabilities, rest * counts / max(len(others), 1)])
            self.weights = weights / weights.sum()
            self.models = unpack(np.concatenate([best, others[first]]), terms)
            self.fits = list(self._refit(None))

    def _draw(self, start: Bools) -> Packed:
        engine = native_engine(self._regression, self._prior, self._family, top_count=1)
        plans = [SegmentPlan(start, engine.run_lengths.initial, seed) for seed in range(CHAINS)]
        return np.concatenate([engine.sample(plan).sample for plan in plans])

    def _refit(self, known: list[ModelFit] | None) -> Iterator[ModelFit]:
        """Fit each model. Given their `known` fits, do so again with the roots."""
        fitter, fit = new_fitter(self._regression, self._prior, self._family), None
        for position, model in enumerate(self.models):
            fit = fitter.fit(model, known[position] if known else fit, with_root=bool(known))
            assert fit is not None
            yield fit

    def _components(self, weight: float, fit: ModelFit) -> list[_Component]:
        if not self._linear:
            return [_Component(weight, fit.shrinkage, 1.0, fit.variance_scale)]
        values = [fit.shrinkage]
        if self._prior.kind == "hyper" and len(fit.columns):
            values = _shrinkage_bins(fit, self._prior.value, self._dof).tolist()
        left = [(1 - s * (1 - fit.rss)) / (self._dof - 2) for s in values]
        total = self._regression.lengths[-1] ** 2
        pairs = zip(values, left, strict=True)
        return [_Component(weight / len(values), s, share * total, s * share) for s, share in pairs]

    def _scale(self, variance: Floats) -> Floats:
        return np.sqrt(variance * (1 - 2 / self._dof))

    def marginal(self, column: int) -> Floats:
        """[3, components]: a coefficient's weights, means and variances where it is included."""
        rows = [
            (
                component.weight,
                component.shrinkage * fit.estimate[at],
                component.variance_scale * fit.unscaled_variances[at],
            )
            for weight, fit in zip(self.weights, self.fits, strict=True)
            for at in np.flatnonzero(fit.columns == column)
            for component in self._components(weight, fit)
            if component.variance_scale > 0 and weight > 0
        ]
        return np.array(rows).reshape(-1, 3).T.copy()

    def density(self, column: int, points: int) -> tuple[Floats, Floats]:
        """A coefficient's density over the models that have it. Empty if none does."""
        weights, means, variances = self.marginal(column)
        if not len(weights):
            return np.empty(0), np.empty(0)
        weights, scales, dof = weights / weights.sum(), self._scale(variances), self._dof
        ends = mixture_quantiles(weights, means[None], scales[None], dof, [1e-4, 1 - 1e-4])[0]
        grid = np.linspace(ends[0], ends[1], points)
        height = weights / scales * special.poch(dof / 2, 0.5) / np.sqrt(dof * np.pi)
        logs = (np.log1p(((x - means) / scales) ** 2 / dof) for x in grid)
        return grid, np.array([height @ np.exp(-(dof + 1) / 2 * log) for log in logs])

    def predictors(self, x: Floats) -> Iterator[tuple[float, Floats]]:
        """Each model's weight, and its posterior mean of the linear predictor at the rows `x`."""
        for weight, fit in zip(self.weights, self.fits, strict=True):
            yield (
                weight,
                fit.level + (x[:, fit.columns] - fit.centre) @ (fit.shrinkage * fit.estimate),
            )

    def quantiles(self, x: Floats, noise: Floats, probabilities: list[float]) -> Floats:
        """Of the linear predictor at the rows `x`, plus errors of `noise` times the dispersion."""
        components = [
            self._components(w, fit) for w, fit in zip(self.weights, self.fits, strict=True)
        ]
        weights = np.array([component.weight for own in components for component in own])
        step = max(_CELLS // len(weights), 1)
        out = np.empty((len(x), len(probabilities)))
        for start in range(0, len(x), step):
            rows, means, variances = slice(start, start + step), [], []
            for fit, own in zip(self._refit(self.fits), components, strict=True):
                assert fit.root is not None
                centred = x[rows, fit.columns] - fit.centre
                slope, leverage = centred @ fit.estimate, ((centred @ fit.root) ** 2).sum(axis=1)
                for component in own:
                    means.append(fit.level + component.shrinkage * slope)
                    shared = component.dispersion * (fit.level_variance + noise[rows])
                    variances.append(shared + component.variance_scale * leverage)
            scales = self._scale(np.stack(variances, axis=1))
            centres = np.stack(means, axis=1)
            out[rows] = mixture_quantiles(weights, centres, scales, self._dof, probabilities)
        return out


def normal_quantiles(marginal: Floats, probabilities: list[float]) -> Floats:
    """Of a GLM's coefficient, from `Mixture.marginal`. NaN if no model has it."""
    weights, means, variances = marginal
    if not len(weights):
        return np.full(len(probabilities), np.nan)
    shares, scales = weights / weights.sum(), np.sqrt(variances)
    return mixture_quantiles(shares, means[None], scales[None], _NORMAL_DOF, probabilities)[0]


def _shrinkage_bins(fit: ModelFit, a: float, dof: float) -> Floats:
    """Under hyper-g, the mean shrinkage within equally probable ranges of it."""
    p = (len(fit.columns) + a) / 2 - 1
    logit = np.linspace(np.log(fit.rss / dof) - 15 / p, 12, 1000)
    u = special.expit(logit)
    log_height = (p + 1) * np.log(u) - logit - dof / 2 * np.log(fit.rss + (1 - fit.rss) * u)
    height = np.exp(log_height - log_height.max())
    mass, moment = np.cumsum(height), np.cumsum(height * (1 - u))
    cuts = np.linspace(0, mass[-1], _SHRINKAGE_BINS + 1)
    return np.diff(np.interp(cuts, np.append(0, mass), np.append(0, moment))) / cuts[1]

"""A Bayesian regression on a pool of effects, and a climb to its most probable model.

The coefficients of an effect are independent N(0, scale * error variance), with the scale from a
grid. A model gives each effect a scale, which is 0 if the effect is left out.
"""

from dataclasses import dataclass

import numpy as np

from pyrbridge.arrays import Bools, Floats
from pyrbridge.fitthefit.evidence.effects import Basis, Effect

# An effect's prior variance, over the sampling variance of a slope, starts where it can first be
# told from noise. It ends, over the error variance or in squared log odds, at these.
_LEAST_SIGNAL, _GRID_RATIO = 8.0, 4.0
_MOST_VARIANCE, _MOST_LOG_ODDS_VARIANCE = 1e5, 16.0

# Minus log prior probabilities. The first stands for averaging over the scales.
_COST_OF_A_SCALE, _COST_IF_FLEXIBLE, _COST_IF_INTERACTION = 1.0, 1.0, 1.0

# With k of p terms in, the prior odds of one more are (k + 1) ** _GROWTH / (p - k), up to a limit.
_GROWTH, _MOST_ODDS = 0.5, 1 / 3

_LOOK_AHEAD = 6


def _log_size_priors(terms: int) -> Floats:
    """For each size from 0, the log prior probability of one set of terms over the empty set's."""
    sizes = np.arange(terms)
    odds = np.minimum((sizes + 1) ** _GROWTH / (terms - sizes), _MOST_ODDS)
    return np.append(0.0, np.cumsum(np.log(odds)))


@dataclass(frozen=True, eq=False)
class Model:
    """A model and its neighbours, which each differ from it in one effect."""

    scales: Floats  # [effects]
    log_posterior: float
    best_scales: Floats  # what each effect should have if it is in, given the others
    gains: Floats  # in log posterior, from adding each effect, or dropping it if it is in


class Regression:
    """`values` and `weights` are the working response. Only a binary one has a known variance."""

    def __init__(
        self, basis: Basis, effects: list[Effect], values: Floats, weights: Floats, binary: bool
    ) -> None:
        blocks = [basis.regressors(effect) for effect in effects]
        self.effects, self._binary, self._rows = effects, binary, len(values)
        widths = np.array([len(block) for block in blocks])
        self._effect_of = np.repeat(np.arange(len(effects)), widths)
        starts = np.cumsum(widths) - widths
        self._by_width = [
            (members := np.flatnonzero(widths == width), starts[members, None] + np.arange(width))
            for width in np.unique(widths)
        ]
        self._regressors = np.vstack(blocks)
        self._gram, self._moments, self._total = _cross_products(self._regressors, values, weights)

        least = _LEAST_SIGNAL / weights.sum()
        most = _MOST_LOG_ODDS_VARIANCE if binary else _MOST_VARIANCE
        steps = max(int(np.log(most / least) / np.log(_GRID_RATIO)), 0)
        self._grid = least * _GRID_RATIO ** np.arange(steps + 1)

        owners = [basis.predictors.owner[list(effect.columns)] for effect in effects]
        self.terms = np.unique(np.concatenate(owners))
        self.holds = np.zeros((len(effects), len(self.terms)), np.int64)
        for row, owner in zip(self.holds, owners, strict=True):
            row[np.searchsorted(self.terms, owner)] = 1
        orders = np.array([len(effect.columns) for effect in effects])
        flexible = np.array([effect.flexible for effect in effects])
        is_factor = np.array([basis.predictors.levels[e.columns[0]] > 2 for e in effects])
        costs = _COST_OF_A_SCALE + _COST_IF_FLEXIBLE * (flexible & ~(is_factor & (orders == 1)))
        costs += _COST_IF_INTERACTION * (orders > 1)
        self._prior_counts = np.column_stack([costs, orders == 2, orders == 3])
        self._size_priors = _log_size_priors(len(basis.predictors.terms))

    def _log_priors(self, included: Bools) -> tuple[float, Floats]:
        """Of a model, and of each neighbour. An interaction is one of all that the terms allow."""
        change = np.append(np.where(included, -1, 1), 0)[:, None]

        def totals(parts: np.ndarray) -> np.ndarray:
            return included @ parts + change * np.vstack([parts, parts[:1]])

        sizes = np.count_nonzero(totals(self.holds), axis=1)
        costs, pairs, triples = totals(self._prior_counts).T
        possible_pairs = np.maximum(sizes * (sizes - 1) / 2, 1)
        possible_triples = np.maximum(possible_pairs * (sizes - 2) / 3, 1)
        costs = costs + pairs * np.log(possible_pairs) + triples * np.log(possible_triples)
        priors = self._size_priors[sizes] - costs
        return priors[-1], priors[:-1]

    def _log_likelihood(self, squares: np.ndarray) -> Floats:
        if self._binary:
            return -squares / 2
        return -(self._rows - 1) / 2 * np.log(np.maximum(squares, 1e-12 * self._total))

    def model(self, scales: Floats) -> Model:
        """Given the other effects, one effect's information S and score q give its Bayes factor
        at every scale g: the penalised sum of squares falls by `q' (S + I / g)^-1 q`, and the log
        determinant rises by that of `I + g S`. For an effect that is in, the posterior covariance
        C and mean b of its coefficients give `S = C^-1 - I / g` and `q = C^-1 b`."""
        included = scales > 0
        used = np.flatnonzero(included[self._effect_of])
        variances = scales[self._effect_of[used]]
        root = np.linalg.cholesky(self._gram[np.ix_(used, used)] + np.diag(1 / variances))
        whitener = np.linalg.inv(root)
        explained, projected = whitener @ self._moments[used], whitener @ self._gram[used]
        squares = self._total - explained @ explained
        scores = self._moments - explained @ projected
        scores[used], projected[:, used] = explained @ whitener, whitener

        best_scales, log_factors = np.empty(len(scales)), np.empty(len(scales))
        for members, columns in self._by_width:
            inside, parts = included[members], projected.T[columns]
            matrices = parts @ parts.transpose(0, 2, 1)
            outside = columns[~inside]
            matrices[~inside] = (
                self._gram[outside[:, :, None], outside[:, None]] - matrices[~inside]
            )
            information, vectors = np.linalg.eigh(matrices)
            q = np.einsum("eij,ei->ej", vectors, scores[columns])
            without = np.full(len(members), squares)
            without[inside] += (q[inside] ** 2 / information[inside]).sum(axis=1)
            q[inside] /= information[inside]
            information[inside] = 1 / information[inside] - 1 / scales[members[inside], None]
            inflation = 1 + self._grid[:, None, None] * np.maximum(information, 0)
            reduced = without - self._grid[:, None] * (q**2 / inflation).sum(axis=2)
            by_scale = self._log_likelihood(reduced) - np.log(inflation).sum(axis=2) / 2
            best_scales[members] = self._grid[by_scale.argmax(axis=0)]
            log_factors[members] = by_scale.max(axis=0) - self._log_likelihood(without)

        prior, neighbours = self._log_priors(included)
        log_determinant = 2 * np.log(root.diagonal()).sum() + np.log(variances).sum()
        log_posterior = float(self._log_likelihood(squares) - log_determinant / 2 + prior)
        gains = np.where(included, -log_factors, log_factors) + neighbours - prior
        return Model(scales, log_posterior, best_scales, gains)

    def _moved(self, model: Model, effect: int | None) -> Model:
        """With that effect added or dropped, and every scale brought up to date."""
        included = model.scales > 0
        if effect is not None:
            included[effect] = not included[effect]
        return self.model(np.where(included, model.best_scales, 0))

    def climb(self, model: Model, barred: Bools | None = None) -> Model:
        """Add or drop the effect that gains most, until none gains. `barred` effects stay out."""
        while True:
            gains = model.gains if barred is None else np.where(barred, -np.inf, model.gains)
            effect = int(gains.argmax()) if gains.max() > 0 else None
            if effect is None and (model.scales == model.best_scales)[model.scales > 0].all():
                return model
            moved = self._moved(model, effect)
            if moved.log_posterior <= model.log_posterior + 1e-6:
                return model
            model = moved

    def look_ahead(self, model: Model) -> Model:
        """The better of `model` and the end of a climb from a few forced steps beyond it. On few
        rows, each of several true effects may be lost in the noise that the others make."""
        ahead = model
        for _ in range(min(_LOOK_AHEAD, np.count_nonzero(model.scales == 0))):
            ahead = self._moved(ahead, int(np.where(ahead.scales, -np.inf, ahead.gains).argmax()))
        return max(model, self.climb(ahead), key=lambda each: each.log_posterior)

    def without(self, model: Model, position: int) -> Model:
        """The best model near `model` that lacks `self.terms[position]`."""
        barred = self.holds[:, position] > 0
        return self.climb(self.model(np.where(barred, 0, model.scales)), barred)

    def fitted(self, model: Model, values: Floats, weights: Floats) -> Floats:
        """The model's posterior mean for another working response."""
        variances = model.scales[self._effect_of]
        regressors = self._regressors[variances > 0]
        gram, moments, _ = _cross_products(regressors, values, weights)
        fit = np.linalg.solve(gram + np.diag(1 / variances[variances > 0]), moments) @ regressors
        return fit + np.average(values - fit, weights=weights)


def _cross_products(
    regressors: Floats, values: Floats, weights: Floats
) -> tuple[Floats, Floats, float]:
    """X'WX, X'Wy and y'Wy, after taking out the weighted means."""
    rows = np.vstack([regressors, values])
    rows -= (rows @ weights / weights.sum())[:, None]
    rows *= np.sqrt(weights)
    products = rows @ rows.T
    return products[:-1, :-1], products[:-1, -1], float(products[-1, -1])

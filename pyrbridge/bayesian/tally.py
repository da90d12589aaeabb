"""Posterior averages over some of the models, in a form that can be merged."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrbridge.arrays import Bools, Floats
from pyrbridge.storage.codec import Storable

Packed = NDArray[np.uint8]  # a model to a row, a term to a bit

_AVERAGES = (
    "pip",
    "first_moment",
    "second_moment",
    "positive",
    "coefficients",
    "sizes",
    "shrinkage",
    "level",
)
_COUNTS = ("visited", "unconverged")


def pack(models: Bools) -> Packed:
    return np.packbits(models, axis=1)


def unpack(models: Packed, terms: int) -> Bools:
    return np.unpackbits(models, axis=1, count=terms).astype(np.bool_)


def model_keys(models: Packed) -> NDArray[Any]:
    """One comparable value for each model."""
    padded = np.zeros((len(models), 8 * max(1, -(-models.shape[1] // 8))), np.uint8)
    padded[:, : models.shape[1]] = models
    return padded.view("u8" if padded.shape[1] == 8 else f"V{padded.shape[1]}")[:, 0]


@dataclass(frozen=True, eq=False)
class TopModels(Storable, tag="bayesian.top_models"):
    """The most probable models met, best first."""

    models: Packed
    log_weights: Floats  # prior times Bayes factor
    visits: Floats

    @classmethod
    def among(cls, models: Packed, log_weights: Floats, visits: Floats, most: int) -> "TopModels":
        """The best of `models`, adding up the visits of any that is listed more than once."""
        _, first, which = np.unique(model_keys(models), return_index=True, return_inverse=True)
        best = np.argsort(-log_weights[first], kind="stable")[:most]
        best = best[np.isfinite(log_weights[first[best]])]
        total = np.bincount(which, visits, len(first)).astype(float)
        return cls(models[first[best]], log_weights[first[best]], total[best])


@dataclass(frozen=True, eq=False, kw_only=True)
class PosteriorTally(Storable, tag="bayesian.tally"):
    """Averages for T terms and k columns, in the user's units.

    `first_moment` and `coefficients` both estimate the coefficients' posterior means. The native
    samplers estimate the first term by term, so the errors of correlated terms would not cancel
    in a prediction. The second averages whole models, where they do. Elsewhere the two are equal.
    """

    log_mass: float  # of the models' weights, or of the number of draws
    visited: int  # models enumerated, or moves accepted
    pip: Floats  # [T]
    first_moment: Floats  # [k]
    second_moment: Floats  # [k]
    positive: Floats  # [k]: the probability of the models in which a coefficient's mean is above 0
    coefficients: Floats  # [k]
    sizes: Floats  # [T + 1]
    shrinkage: float
    level: float  # the linear predictor where the design's centred columns are zero
    top_models: TopModels
    unconverged: int = 0  # GLM fits


def merge_tallies(tallies: Sequence[PosteriorTally], top_count: int) -> PosteriorTally:
    """One tally for the parts of an enumeration, or for several segments of chains."""
    log_masses = np.array([tally.log_mass for tally in tallies])
    log_mass = float(np.logaddexp.reduce(log_masses))
    shares = np.exp(log_masses - log_masses.max())
    shares /= shares.sum()
    averages: dict[str, Any] = {
        name: sum(s * getattr(tally, name) for s, tally in zip(shares, tallies, strict=True) if s)
        for name in _AVERAGES
    }
    top_models = TopModels.among(
        np.concatenate([tally.top_models.models for tally in tallies]),
        np.concatenate([tally.top_models.log_weights for tally in tallies]),
        np.concatenate([tally.top_models.visits for tally in tallies]),
        top_count,
    )
    counts: dict[str, Any] = {
        name: sum(getattr(tally, name) for tally in tallies) for name in _COUNTS
    }
    return PosteriorTally(log_mass=log_mass, top_models=top_models, **averages, **counts)


class Sums(NamedTuple):
    """The weighted sums behind the `PosteriorTally` fields of the same names.

    Engines add to them in place, so each single number is an array of length one.
    """

    weight: Floats  # [1]
    pip: Floats  # [T]
    first_moment: Floats  # [k]
    second_moment: Floats  # [k]
    positive: Floats  # [k]
    coefficients: Floats  # [k]
    sizes: Floats  # [T + 1]
    shrinkage: Floats  # [1]
    level: Floats  # [1]

    @classmethod
    def zeros(cls, terms: int, columns: int) -> "Sums":
        return cls(
            weight=np.zeros(1),
            pip=np.zeros(terms),
            first_moment=np.zeros(columns),
            second_moment=np.zeros(columns),
            positive=np.zeros(columns),
            coefficients=np.zeros(columns),
            sizes=np.zeros(terms + 1),
            shrinkage=np.zeros(1),
            level=np.zeros(1),
        )

    def tally(self, visited: int, top_models: TopModels, log_unit: float = 0.0) -> PosteriorTally:
        """The averages, where weights were counted in units of exp(`log_unit`)."""
        weight = self.weight[0]
        divisor = weight or 1.0
        return PosteriorTally(
            log_mass=float(np.log(weight) + log_unit) if weight else -np.inf,
            visited=int(visited),
            pip=self.pip / divisor,
            first_moment=self.first_moment / divisor,
            second_moment=self.second_moment / divisor,
            positive=self.positive / divisor,
            coefficients=self.coefficients / divisor,
            sizes=self.sizes / (self.sizes.sum() or 1.0),
            shrinkage=float(self.shrinkage[0] / divisor),
            level=float(self.level[0] / divisor),
            top_models=top_models,
        )

    def in_units(self, units: Floats, means: Floats) -> "Sums":
        """From standardised columns to the user's. `means` ends with the response's."""
        coefficients = self.coefficients * units
        return self._replace(
            first_moment=self.first_moment * units,
            second_moment=self.second_moment * units**2,
            coefficients=coefficients,
            level=means[-1] * self.weight - means[:-1] @ coefficients,
        )

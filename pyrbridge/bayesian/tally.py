"""Posterior averages over some of the models, in a form that pools."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyrbridge.arrays import Bools, Floats
from pyrbridge.storage.codec import Storable

Packed = NDArray[np.uint8]  # a model to a row, a term to a bit

# Rows of `PosteriorTally.moments`: each coefficient's two moments, and how often its mean is above
# zero. The native samplers estimate those term by term, so the errors of correlated terms do not
# cancel in a prediction. MEAN averages whole models, where they do; elsewhere it is FIRST.
FIRST, SECOND, POSITIVE, MEAN = range(4)
_AVERAGES = ("pip", "moments", "sizes", "shrinkage", "level")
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
class Leaders(Storable, tag="bayesian.top_models"):
    """The most probable models met, best first."""

    models: Packed
    log_weights: Floats  # prior times Bayes factor
    visits: Floats

    @classmethod
    def among(cls, models: Packed, log_weights: Floats, visits: Floats, most: int) -> "Leaders":
        """The best of `models`, adding up the visits of any that is listed more than once."""
        _, first, which = np.unique(model_keys(models), return_index=True, return_inverse=True)
        best = np.argsort(-log_weights[first], kind="stable")[:most]
        best = best[np.isfinite(log_weights[first[best]])]
        total = np.bincount(which, visits, len(first)).astype(float)
        return cls(models[first[best]], log_weights[first[best]], total[best])


@dataclass(frozen=True, eq=False, kw_only=True)
class PosteriorTally(Storable, tag="bayesian.tally"):
    """Averages for T terms and k columns, in the user's units."""

    log_mass: float  # of the models' weights, or of the number of draws
    visited: int  # models enumerated, or moves accepted
    pip: Floats
    moments: Floats  # [4, k]
    sizes: Floats  # [T + 1]
    shrinkage: float
    level: float  # the linear predictor where the design's centred columns are zero
    leaders: Leaders
    unconverged: int = 0  # GLM fits


def pool(tallies: Sequence[PosteriorTally], most_leaders: int) -> PosteriorTally:
    """One tally for the parts of an enumeration, or for several stretches of sampling."""
    log_masses = np.array([tally.log_mass for tally in tallies])
    log_mass = float(np.logaddexp.reduce(log_masses))
    shares = np.exp(log_masses - log_masses.max())
    shares /= shares.sum()
    averages: dict[str, Any] = {
        name: sum(s * getattr(tally, name) for s, tally in zip(shares, tallies, strict=True) if s)
        for name in _AVERAGES
    }
    leaders = Leaders.among(
        np.concatenate([tally.leaders.models for tally in tallies]),
        np.concatenate([tally.leaders.log_weights for tally in tallies]),
        np.concatenate([tally.leaders.visits for tally in tallies]),
        most_leaders,
    )
    counts: dict[str, Any] = {
        name: sum(getattr(tally, name) for tally in tallies) for name in _COUNTS
    }
    return PosteriorTally(log_mass=log_mass, leaders=leaders, **averages, **counts)


@dataclass(frozen=True, eq=False)
class Sums:
    """What a search adds to. `totals` holds the weight, the shrinkage and the level."""

    pip: Floats
    moments: Floats
    sizes: Floats
    totals: Floats

    @classmethod
    def zeros(cls, terms: int, columns: int) -> "Sums":
        return cls(np.zeros(terms), np.zeros((4, columns)), np.zeros(terms + 1), np.zeros(3))

    def tally(self, visited: int, leaders: Leaders, log_unit: float = 0.0) -> PosteriorTally:
        """The averages, where weights were counted in units of exp(`log_unit`)."""
        weight = self.totals[0]
        divisor = weight or 1.0
        return PosteriorTally(
            log_mass=float(np.log(weight) + log_unit) if weight else -np.inf,
            visited=int(visited),
            pip=self.pip / divisor,
            moments=self.moments / divisor,
            sizes=self.sizes / (self.sizes.sum() or 1.0),
            shrinkage=float(self.totals[1] / divisor),
            level=float(self.totals[2] / divisor),
            leaders=leaders,
        )

    def to_units(self, units: Floats, means: Floats) -> None:
        """From a standardised regression with these `means` to the user's columns."""
        self.moments[[FIRST, MEAN]] *= units
        self.moments[SECOND] *= units**2
        self.totals[2] = means[-1] * self.totals[0] - means[:-1] @ self.moments[MEAN]

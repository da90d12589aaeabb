"""Quantiles of mixtures of Student's t, for many rows at once."""

from functools import lru_cache

import numpy as np
from scipy import special

from pyrbridge.arrays import Floats
from pyrbridge.compiled import workspace_kernel

_KNOTS = 1 << 15


@lru_cache(maxsize=4)
def _cdf_table(dof: float) -> Floats:
    """At equal steps of z / (1 + |z|). Interpolating is good to 1e-8, and far quicker."""
    steps = np.linspace(-1, 1, _KNOTS + 1)[1:-1]
    return np.concatenate([[0.0], special.stdtr(dof, steps / (1 - np.abs(steps))), [1.0, 1.0]])


@workspace_kernel
def _solve(
    weights: Floats, means: Floats, scales: Floats, table: Floats, p: float, z: float
) -> float:
    """The x at which Σ weights · F((x - means) / scales) is `p`, for arrays [components].

    F is interpolated in `table`, and `z` is its own `p`-quantile. Newton's method is kept between
    the least and the greatest of the components' quantiles, which bracket the mixture's.
    """
    low, high, x = np.inf, -np.inf, 0.0
    for m in range(len(weights)):
        own = means[m] + z * scales[m]
        low, high, x = min(low, own), max(high, own), x + weights[m] * own
    for _ in range(200):
        gap, slope = -p, 0.0
        for m in range(len(weights)):
            distance = x - means[m]
            inverse = 1 / (scales[m] + abs(distance) + 1e-150)
            place = (distance * inverse + 1) * (_KNOTS / 2)
            knot = min(max(int(place), 0), _KNOTS)
            rise = table[knot + 1] - table[knot]
            gap += weights[m] * (table[knot] + (place - knot) * rise)
            slope += weights[m] * rise * scales[m] * inverse * inverse * (_KNOTS / 2)
        low, high = (low, x) if gap > 0 else (x, high)
        following = x - gap / slope
        if not low < following < high:
            following = (low + high) / 2
        if abs(gap) < 1e-9 or following == x:
            break
        x = following
    return x


def mixture_quantiles(
    weights: Floats, means: Floats, scales: Floats, dof: float, probabilities: list[float]
) -> Floats:
    """[rows, probabilities], where `means` and `scales` are [rows, components]."""
    table, points = _cdf_table(dof), special.stdtrit(dof, probabilities).tolist()
    pairs = list(zip(probabilities, points, strict=True))
    rows = zip(means, scales, strict=True)
    return np.array([[_solve(weights, *row, table, *pair) for pair in pairs] for row in rows])

"""Negative binomial fits, by Newton's method on the coefficients and t = log(theta) together.

With mu = exp(eta), a row's loss, which is minus its log likelihood, is

    (y + theta) log(1 + mu / theta) - y eta - G(y) + log y!,   G(y) = sum of log(1 + j / theta)

over j < y. In this form nothing cancels as theta grows and the loss becomes Poisson's.
An `estimate` (K + 1,) holds the coefficients and then t.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from pyrbridge.arrays import Floats, Ints
from pyrbridge.compiled import workspace_kernel
from pyrbridge.glm.kernels.algebra import combine, dot, solve
from pyrbridge.glm.kernels.elementary import exp_of_minus, log_of_one_plus
from pyrbridge.glm.kernels.newton import MAX_ITERATIONS, Newton, newton_sample, newton_step
from pyrbridge.glm.problem import Problem

_SUMMED = 32  # terms of G; Stirling's series gives the rest
_MOST_THETA = 1e8  # times the mean count. The variance is then Poisson's to eight digits.
_LONGEST_STEP, _LONGEST_T_STEP = 10.0, 2.0  # in a row's predictor, and in t
# Over a step this short no row's curvature changes by more than a factor exp(_SHORT_STEP).
_SHORT_STEP = 0.5


class Counts(NamedTuple):
    """A sample of n counts, for models of up to c columns."""

    sample: Newton
    above: Floats  # for each j below _SUMMED, the weight of the rows with y > j
    large: Floats  # the distinct counts above _SUMMED
    large_weights: Floats
    constant: float  # the weighted sum of log y!
    rounding: float  # of the loss
    most_t: float
    mixed: Floats  # (n,) the derivative of each row's slope in t
    coupling: Floats  # (c,) X' mixed
    drift: Floats  # (c,) how the best coefficients fall as t rises


def count_sample(problem: Problem, rows: Ints, capacity: int | None = None) -> Counts:
    """The fitting workspace for `rows`. Threads must not share one."""
    sample = newton_sample(problem, rows, capacity)
    y, weights = np.round(sample.y), sample.weights
    at_each = np.bincount(np.minimum(y, _SUMMED).astype(np.int64), weights)
    large, which = np.unique(y[y > _SUMMED], return_inverse=True)
    constant = float(weights @ special.gammaln(y + 1))
    return Counts(
        sample=sample,
        above=np.cumsum(at_each[:0:-1])[::-1].astype(np.float64),
        large=large,
        large_weights=np.bincount(which, weights[y > _SUMMED]).astype(np.float64),
        constant=constant,
        rounding=sample.tolerance + 1e-14 * (constant + float(weights.sum())),
        most_t=math.log(_MOST_THETA * max(float(y.mean()), 1.0)),
        mixed=np.empty(len(y)),
        coupling=np.empty_like(sample.step),
        drift=np.empty_like(sample.step),
    )


@workspace_kernel
def _gamma_terms(c: Counts, theta: float) -> tuple[float, float, float]:
    """The weighted sum of G, and its first two derivatives in t."""
    value = first = second = 0.0
    for j in range(1, len(c.above)):
        share = j / (theta + j)
        value += c.above[j] * math.log1p(j / theta)
        first -= c.above[j] * share
        second += c.above[j] * share * (1 - share)
    for i in range(len(c.large)):
        y, weight = c.large[i], c.large_weights[i]
        m, u, v = y - _SUMMED, 1 / (theta + _SUMMED), 1 / (theta + y)
        log_ratio = math.log1p(m * u)
        series = (v - u) / 12 - (v**3 - u**3) / 360 + (v**5 - u**5) / 1260
        value += weight * ((1 / u - 0.5) * log_ratio + m * (math.log1p(y / theta) - 1) + series)
        digammas = log_ratio + m * u * v / 2 + (u**2 - v**2) / 12 - (u**4 - v**4) / 120
        trigammas = -m * u * v * (1 + (u + v) / 2) - (u**3 - v**3) / 6 + (u**5 - v**5) / 30
        first += weight * (theta * digammas - m)
        second += weight * theta * (digammas + theta * trigammas)
    return value, first, second


@workspace_kernel
def evaluate_counts(c: Counts, eta: Floats, t: float) -> tuple[float, float, float]:
    """The loss at `eta` (n,) and t, and its first two derivatives in t. The rows' slopes,
    curvatures and `mixed` are filled in. Each loop writes few arrays, so that it vectorises."""
    y, weights, mixed, theta = c.sample.y, c.sample.weights, c.mixed, math.exp(t)
    work, slope, curvature = c.sample.rows
    total = logs = means = in_eta = in_both = 0.0
    for i in range(len(eta)):
        size = abs(eta[i] - t)
        work[i] = exp_of_minus(size if size < 300.0 else 300.0)
    for i in range(len(eta)):
        z = eta[i] - t
        log_sum = log_of_one_plus(work[i]) + (z if z > 0.0 else 0.0)
        total += weights[i] * ((y[i] + theta) * log_sum - y[i] * eta[i])
        logs += weights[i] * log_sum
    for i in range(len(eta)):
        larger = 1.0 / (1.0 + work[i])
        curvature[i] = weights[i] * (y[i] + theta) * work[i] * larger * larger
        work[i] = larger * (1.0 if eta[i] > t else work[i])  # mu / (mu + theta)
    for i in range(len(eta)):
        slope[i] = weights[i] * (theta * work[i] - y[i] * (1.0 - work[i]))
        means += weights[i] * work[i]
        in_eta += weights[i] * y[i] * work[i]
    for i in range(len(eta)):
        mixed[i] = weights[i] * theta * work[i] - curvature[i]
        in_both += mixed[i]
    value, first, second = _gamma_terms(c, theta)
    gap = theta * (logs - means)
    return total - value + c.constant, gap - in_eta - first, gap - in_both - second


@workspace_kernel
def _joint_step(
    c: Counts, columns: Ints, t: float, slope: float, bend: float
) -> tuple[float, float, float]:
    """Put Newton's step in `step` and `direction`, given the loss's `slope` and `bend` in t.
    Return the step in t, twice the expected gain, and the longest move of t or of a predictor."""
    s, k = c.sample, len(columns)
    expected, _ = newton_step(s, columns)
    step, coupling, drift = s.step[:k], c.coupling[:k], c.drift[:k]
    for a in range(k):
        coupling[a] = drift[a] = dot(s.x[columns[a]], c.mixed)
    solve(s.hessian, drift)
    slope, bend = slope + dot(coupling, step), bend - dot(coupling, drift)
    # Where the profile is too flat or not convex, go downhill as far as is allowed.
    t_step = -slope / max(bend, abs(slope) / _LONGEST_T_STEP, 1e-300)
    t_step = min(t_step, c.most_t - t)
    for a in range(k):
        step[a] -= t_step * drift[a]
    combine(s.x, columns, s.step, s.direction)
    longest = abs(t_step)
    for change in s.direction:
        longest = max(longest, abs(change))
    return t_step, expected - slope * t_step, longest


@workspace_kernel
def fit_counts(c: Counts, columns: Ints, estimate: Floats, wanted: float) -> tuple[float, bool]:
    """Minimise the loss over `columns` and t from `estimate`. Return it, and whether it converged.

    The fit is given up once its step is short and four times the step's expected gain would not
    bring the loss down to `wanted`. What is returned is then the loss less that much.
    """
    s, t = c.sample, min(estimate[-1], c.most_t)
    eta, trial, direction = s.eta, s.trial_eta, s.direction
    for a in range(len(columns)):
        s.step[a] = estimate[columns[a]]
    combine(s.x, columns, s.step, eta)
    for i in range(len(eta)):
        eta[i] += s.offset[i]
    loss, slope, bend = evaluate_counts(c, eta, t)
    for _ in range(MAX_ITERATIONS):
        t_step, expected, longest = _joint_step(c, columns, t, slope, bend)
        hopeless = longest < _SHORT_STEP and loss - 2 * expected > wanted
        settled = expected < 1e2 * c.rounding and longest < 1e-3
        # Towards a separated fit the steps stay long, but they gain nothing.
        settled |= expected < s.tolerance and (t_step > -_SHORT_STEP or slope < 1e-3 * c.rounding)
        size = _LONGEST_STEP / max(longest, _LONGEST_STEP)
        while not (hopeless or settled):
            for i in range(len(eta)):
                trial[i] = eta[i] + size * direction[i]
            new, slope, bend = evaluate_counts(c, trial, t + size * t_step)
            if new <= loss - 1e-4 * size * expected + c.rounding:
                loss = new
                break
            size *= 0.4
            if not size * longest > 1e-12:
                return loss, False
        for a in range(len(columns)):
            estimate[columns[a]] += size * s.step[a]
        for i in range(len(eta)):
            eta[i] += size * direction[i]
        estimate[-1] = t = t + size * t_step
        if hopeless or settled:
            return loss - (0.5 if settled else 2.0) * expected, True
    return loss, False

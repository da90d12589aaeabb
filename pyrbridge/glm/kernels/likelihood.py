"""Each row's loss (half its deviance) and the loss's derivatives in the linear predictor.

Binomial rows are all successes or all failures: a row with both is split in two beforehand.
This is the only kernel module that tells the families' codes apart. A new code needs a branch in
`evaluate_rows` and `curvature_decay` and, if it has a dispersion, in the two kernels after them.
"""

import math
from typing import NamedTuple

import numpy as np

from pyrbridge.arrays import Floats
from pyrbridge.compiled import tiny_kernel, workspace_kernel
from pyrbridge.families import (
    CAUCHIT,
    CLOGLOG,
    GAMMA_INVERSE,
    GAMMA_LOG,
    LOGIT,
    POISSON,
    PROBIT,
)
from pyrbridge.glm.kernels.elementary import exp_of_minus, log_of_one_plus

_Row = tuple[float, float, float]  # one row's loss, slope and curvature


class RowLosses(NamedTuple):
    """The loss of each of n rows, and its first two derivatives."""

    loss: Floats  # at weight one
    slope: Floats  # weighted
    curvature: Floats  # weighted


@workspace_kernel
def _logit_rows(eta: Floats, y: Floats, weights: Floats, out: RowLosses) -> float:
    """`evaluate_rows` for -log expit(margin). The margin is the predictor, negated for a failure.

    Each loop writes few arrays, since the compiler vectorises it only if it can rule out overlaps.
    """
    loss, slope, curvature = out
    total = 0.0
    for i in range(len(eta)):
        size = abs(eta[i])
        curvature[i] = exp_of_minus(size if size < 300.0 else 300.0)
    for i in range(len(eta)):
        small, against = curvature[i], (1.0 - 2.0 * y[i]) * eta[i]
        # A perfect fit has no loss at all, which ends a line search along a separating direction.
        tail = log_of_one_plus(small if small > 1e-16 else 0.0)
        loss[i] = tail + (0.0 if against < 0.0 else against)
        total += weights[i] * loss[i]
    for i in range(len(eta)):
        small, sign = curvature[i], 1.0 - 2.0 * y[i]
        likely = 1.0 / (1.0 + small)
        slope[i] = weights[i] * sign * likely * (small if sign * eta[i] < 0.0 else 1.0)
        curvature[i] = weights[i] * small * likely * likely
    return total


@workspace_kernel
def _probit(margin: float) -> _Row:
    """-log Phi(margin), whose slope is minus the inverse Mills ratio."""
    margin = min(margin, 25.0)
    log_density = -0.5 * (margin * margin + math.log(2 * math.pi))
    if margin < -30.0:  # erfc is about to underflow; use the series of the Mills ratio
        t = 1.0 / (margin * margin)
        excess = -(1.0 + t * (-2.0 + t * (10.0 - 74.0 * t))) / margin
        ratio = excess - margin
        return math.log(ratio) - log_density, -ratio, ratio * excess
    hit = 0.5 * math.erfc(-margin / math.sqrt(2.0))
    ratio = math.exp(log_density) / hit
    return -math.log(hit), -ratio, ratio * (ratio + margin)


@workspace_kernel
def _cauchit(margin: float) -> _Row:
    """-log(1/2 + atan(margin) / pi), which is not convex."""
    # The tail is taken through the reciprocal, where it does not cancel.
    tail = math.atan(1.0 / abs(margin)) / math.pi
    hit = 1.0 - tail if margin > 0 else tail
    density = 1.0 / (math.pi * (1.0 + margin * margin))
    ratio = density / hit
    return -math.log(hit), -ratio, ratio * (ratio + 2 * math.pi * margin * density)


@workspace_kernel
def _cloglog(eta: float, success: bool) -> _Row:
    """-log(1 - exp(-rate)) for a success, and the rate exp(eta) for a failure."""
    rate = np.exp(max(eta, -300.0))
    if not success:
        return rate, rate, rate
    if rate < 1e-5:
        return rate / 2 - eta, rate / 2 - 1.0, rate / 2
    rate = min(rate, 300.0)
    hit = -math.expm1(-rate)
    ratio = rate * math.exp(-rate) / hit
    return -math.log(hit), -ratio, ratio * (ratio + rate - 1.0)


@workspace_kernel
def evaluate_rows(
    code: int, eta: Floats, y: Floats, log_y: Floats, weights: Floats, out: RowLosses
) -> float:
    """Fill `out` at the predictor `eta`; all arrays are (n,). Return the weighted total loss,
    which is infinite where `eta` is out of the family's range."""
    total = _logit_rows(eta, y, weights, out) if code == LOGIT else 0.0
    for i in range(0 if code == LOGIT else len(eta)):
        if code == CLOGLOG:
            loss, slope, curvature = _cloglog(eta[i], y[i] > 0)
        elif code == POISSON:
            curvature = np.exp(max(eta[i], -300.0))
            loss, slope = curvature - y[i] - y[i] * (eta[i] - log_y[i]), curvature - y[i]
        elif code == GAMMA_LOG:
            curvature = np.exp(log_y[i] - eta[i])
            loss, slope = curvature - 1.0 - (log_y[i] - eta[i]), 1.0 - curvature
        elif code == GAMMA_INVERSE:
            ratio = y[i] * eta[i]
            loss = ratio - 1.0 - math.log(ratio) if ratio > 0 else math.inf
            slope, curvature = y[i] - 1.0 / eta[i], 1.0 / eta[i] ** 2
        else:
            sign = 2.0 * y[i] - 1.0
            if code == PROBIT:
                loss, slope, curvature = _probit(sign * eta[i])
            elif code == CAUCHIT:
                loss, slope, curvature = _cauchit(sign * eta[i])
            else:
                raise NotImplementedError("evaluate_rows has no branch for this family.")
            slope *= sign
        out.loss[i] = loss
        out.slope[i] = weights[i] * slope
        out.curvature[i] = weights[i] * curvature
        total += weights[i] * loss
    return total if total == total else math.inf


@tiny_kernel
def curvature_decay(
    code: int, eta: float, y: float, weight: float, slope: float, curvature: float
) -> tuple[float, float]:
    """Rates (downward, upward) that bound how fast a row's loss flattens as `eta` moves.

    On each side the slope either grows at least linearly (rate 0), or nears a limit, with the
    distance left log-concave in `eta`; the rate is then the curvature over that distance.
    """
    if code == POISSON:
        return 1.0, 0.0
    if code == GAMMA_LOG:
        return 0.0, 1.0
    if code == GAMMA_INVERSE:  # not log-concave, but its exact conjugate is under this rate's
        return 0.0, 2.0 / eta
    if code == CAUCHIT:
        return 0.0, 0.0
    if code == LOGIT:
        worse = abs(slope) / weight
    elif code == CLOGLOG:
        worse = 1.0 if y > 0 else 0.0
    elif code == PROBIT:
        worse = 0.0
    else:
        raise NotImplementedError("curvature_decay has no branch for this family.")
    better = curvature / abs(slope)
    return (worse, better) if y > 0 else (better, worse)


@tiny_kernel
def pearson_scale(code: int, eta: float) -> float:
    """sqrt(variance) / |d mean / d eta|, which turns a row's slope into its Pearson residual."""
    if code == GAMMA_INVERSE:
        return eta
    if code == GAMMA_LOG:
        return 1.0
    raise NotImplementedError("pearson_scale has no branch for this family.")


@tiny_kernel
def profile_deviance(code: int, loss: float, total_weight: float) -> float:
    """-2 log likelihood per unit of weight, apart from the constant of `Family.aic_terms`, with the
    dispersion set as in R's AIC: to the deviance over the total weight."""
    if code in (GAMMA_INVERSE, GAMMA_LOG):
        shape = total_weight / (2 * loss)
        return 1 + 2 * (math.lgamma(shape) + shape * (1 - math.log(shape)))
    raise NotImplementedError("profile_deviance has no branch for this family.")

"""Each row's loss (half its deviance) and the loss's derivatives in the linear predictor.

Binomial rows are all successes or all failures: a row with both is split in two beforehand.
"""

import math

from pyrbridge.arrays import Floats
from pyrbridge.compiled import workspace_kernel
from pyrbridge.families import (
    CAUCHIT,
    CLOGLOG,
    GAMMA_INVERSE,
    GAMMA_LOG,
    LOGIT,
    POISSON,
    PROBIT,
)

LOSS, SLOPE, CURVE = range(3)

_Row = tuple[float, float, float]


@workspace_kernel
def _logit(margin: float) -> _Row:
    small = math.exp(-min(abs(margin), 300.0))
    likely = 1.0 / (1.0 + small)
    miss = small * likely if margin > 0 else likely
    return max(-margin, 0.0) - math.log(likely), -miss, small * likely * likely


@workspace_kernel
def _probit(margin: float) -> _Row:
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
    # The tail is taken through the reciprocal, where it does not cancel.
    tail = math.atan(1.0 / abs(margin)) / math.pi
    hit = 1.0 - tail if margin > 0 else tail
    density = 1.0 / (math.pi * (1.0 + margin * margin))
    ratio = density / hit
    return -math.log(hit), -ratio, ratio * (ratio + 2 * math.pi * margin * density)


@workspace_kernel
def _cloglog(eta: float, success: bool) -> _Row:
    rate = math.exp(max(eta, -300.0))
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
    code: int, eta: Floats, y: Floats, log_y: Floats, weights: Floats, out: Floats
) -> float:
    """Fill out[LOSS] at weight one, and out[SLOPE] and out[CURVE] weighted. Return the total
    loss, which is infinite where `eta` is out of the family's range."""
    total = 0.0
    for i in range(len(eta)):
        if code == CLOGLOG:
            loss, slope, curve = _cloglog(eta[i], y[i] > 0)
        elif code == POISSON:
            curve = math.exp(max(eta[i], -300.0))
            loss, slope = curve - y[i] - y[i] * (eta[i] - log_y[i]), curve - y[i]
        elif code == GAMMA_LOG:
            curve = math.exp(log_y[i] - eta[i])
            loss, slope = curve - 1.0 - (log_y[i] - eta[i]), 1.0 - curve
        elif code == GAMMA_INVERSE:
            ratio = y[i] * eta[i]
            loss = ratio - 1.0 - math.log(ratio) if ratio > 0 else math.inf
            slope, curve = y[i] - 1.0 / eta[i], 1.0 / eta[i] ** 2
        else:
            sign = 2.0 * y[i] - 1.0
            if code == LOGIT:
                loss, slope, curve = _logit(sign * eta[i])
            elif code == PROBIT:
                loss, slope, curve = _probit(sign * eta[i])
            else:
                loss, slope, curve = _cauchit(sign * eta[i])
            slope *= sign
        out[LOSS, i] = loss
        out[SLOPE, i] = weights[i] * slope
        out[CURVE, i] = weights[i] * curve
        total += weights[i] * loss
    return total if total == total else math.inf


@workspace_kernel
def curvature_decay(
    code: int, eta: float, y: float, weight: float, slope: float, curve: float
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
    better, worse = curve / abs(slope), 0.0
    if code == LOGIT:
        worse = abs(slope) / weight
    elif code == CLOGLOG and y > 0:
        worse = 1.0
    return (worse, better) if y > 0 else (better, worse)

"""A linear model's Bayes factor and shrinkage, under each g-prior (Liang et al., 2008).

The response has unit sum of squares, so `rss` is 1 - R². Given g, with s = g / (1 + g), the
coefficients are Student's t around s times their least-squares values, with variance
s (1 - s R²) / (dof - 2) times (X'X)⁻¹.
"""

import math
from typing import NamedTuple

from pyrbridge.bayesian.g_prior import GPrior
from pyrbridge.compiled import workspace_kernel

FIXED, LOCAL, HYPER = range(3)

# A smaller residual is rounding. Exact fits then tie, and the smallest of them wins.
LEAST_RSS = 1e-13


class LinearPrior(NamedTuple):
    """A `GPrior` as kernels take it."""

    kind: int
    value: float
    log_value: float  # log(1 + value)
    dof: float  # rows, less one for the intercept


def linear_prior(prior: GPrior, dof: int) -> LinearPrior:
    kind = {"fixed": FIXED, "local": LOCAL, "hyper": HYPER}[prior.kind]
    return LinearPrior(kind, float(prior.value), math.log1p(prior.value), float(dof))


@workspace_kernel
def _beta_fraction(a: float, b: float, x: float) -> float:
    """The incomplete beta function B(x; a, b) over xᵃ (1 - x)ᵇ, by its continued fraction."""
    above, below = 1.0, 1 / (1 - (a + b) * x / (a + 1))
    value = below
    for m in range(1, 100_000):
        even = m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m))
        above, below = 1 + even / above, 1 / (1 + even * below)
        value *= above * below
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        above, below = 1 + odd / above, 1 / (1 + odd * below)
        value *= above * below
        if not abs(above * below - 1) > 1e-14:
            break
    return value / a


@workspace_kernel
def _hyper_integrals(p: float, h: float, rss: float) -> tuple[float, float, float]:
    """log I(p), I(p + 1) / I(p) and I(p + 2) / I(p), where I(p) = ∫₀¹ uᵖ⁻¹ (rss + R² u)⁻ʰ du."""
    r2, a, b = 1 - rss, p + 2, h - p - 2
    if b < 0.5:
        # Nearly saturated: no complete beta function to lean on. Trapezoids in logit(u).
        peak = min(1.0, p * rss / max((h - p) * r2, 1e-300)) if h > p else 1.0
        top = p * math.log(peak) - h * math.log(rss + r2 * peak)
        logit, zeroth, first, second = math.log(rss) - 30 / p, 0.0, 0.0, 0.0
        while logit < 32:
            u = 1 / (1 + math.exp(-logit))
            height = math.exp((p + 1) * math.log(u) - logit - h * math.log(rss + r2 * u) - top)
            zeroth, first, second = zeroth + height, first + height * u, second + height * u * u
            logit += 0.3
        return top + math.log(0.3 * zeroth), first / zeroth, second / zeroth
    if r2 < (a + 1) / (h + 2):
        log_last = math.log(_beta_fraction(a, b, r2))
    else:
        whole = math.lgamma(a) + math.lgamma(b) - math.lgamma(h)
        whole -= a * math.log(r2) + b * math.log(rss)
        log_last = whole + math.log1p(-_beta_fraction(b, a, rss) * math.exp(-whole))
    # By parts, p rss I(p) = 1 + R² (h - p - 1) I(p + 1): downwards, nothing cancels.
    one = math.exp(-log_last)
    middle = (one + r2 * b) / ((p + 1) * rss)
    lowest = (one + r2 * (b + 1) * middle) / (p * rss)
    return log_last + math.log(lowest), middle / lowest, 1 / lowest


@workspace_kernel
def given_g(g: float, log_g: float, dof: float, k: int, rss: float) -> tuple[float, float, float]:
    """`evidence` at one value of g, where `log_g` is log(1 + g).

    The Bayes factor is (1 + g)^((dof - k) / 2) (1 + g rss)^(-dof / 2).
    """
    left, u = 1 + g * max(rss, LEAST_RSS), 1 / (1 + g)
    return 0.5 * ((dof - k) * log_g - dof * math.log(left)), g * u, g * u * u * left / (dof - 2)


@workspace_kernel
def evidence(prior: LinearPrior, k: int, rss: float) -> tuple[float, float, float]:
    """For a model of k columns: the log Bayes factor against no columns, the mean shrinkage,
    and the mean multiple of (X'X)⁻¹ that is the coefficients' variance."""
    dof = prior.dof
    if prior.kind == FIXED:
        return given_g(prior.value, prior.log_value, dof, k, rss)
    rss = min(max(rss, LEAST_RSS), 1.0)
    if prior.kind == LOCAL:
        g = max((dof - k) * (1 - rss) / (k * rss) - 1, 0.0) if k else 0.0
        return given_g(g, math.log1p(g), dof, k, rss)
    a = prior.value
    if k == 0:
        return 0.0, 2 / a, 0.0
    # u = 1 - s has a beta prior, and the posterior density uᵖ⁻¹ (rss + R² u)⁻ʰ / I(p).
    log_integral, mean, square = _hyper_integrals((k + a) / 2 - 1, dof / 2, rss)
    variance_scale = rss * (1 - mean) + (1 - rss) * (mean - square)
    return math.log(a / 2 - 1) + log_integral, 1 - mean, variance_scale / (dof - 2)

"""A GLM's Bayes factor and shrinkage from its deviance, under each g-prior."""

import math
from typing import NamedTuple

from pyrbridge.bayesian.g_prior import GPrior
from pyrbridge.compiled import workspace_kernel

BIC, FIXED, LOCAL, HYPER, AT_MODE = range(5)

_KINDS = {"bic": BIC, "fixed": FIXED, "local": LOCAL, "hyper": HYPER, "mode": AT_MODE}


class DeviancePrior(NamedTuple):
    """A `GPrior` as the GLM kernels take it."""

    kind: int
    value: float


def deviance_prior(prior: GPrior) -> DeviancePrior:
    return DeviancePrior(_KINDS[prior.kind], float(prior.value))


@workspace_kernel
def _log_gamma_integral(p: float, x: float) -> float:
    """log ∫₀¹ uᵖ⁻¹ exp(x (1 - u)) du, which is the sum over i of xⁱ / (p (p + 1) ... (p + i))."""
    if x > p + 10 * math.sqrt(p) + 40:  # the integral beyond 1 is then lost in rounding
        return x - p * math.log(x) + math.lgamma(p)
    term = total = 1 / p
    while term > 1e-17 * total:
        p += 1
        term *= x / p
        total += term
    return math.log(total)


@workspace_kernel
def deviance_evidence(prior: DeviancePrior, k: int, drop: float) -> tuple[float, float]:
    """The log Bayes factor and mean shrinkage of k columns that lower the deviance by `drop`.

    Under a g-prior, Laplace's method gives (1 + g)^(-k/2) exp(s drop / 2) with s = g / (1 + g).
    `AT_MODE` needs more than the deviance, and is not handled here.
    """
    half = max(drop, 0.0) / 2
    if prior.kind == BIC:
        return half - k / 2 * math.log(prior.value), 1.0
    if prior.kind == HYPER:
        p = (k + prior.value) / 2 - 1
        log_integral = _log_gamma_integral(p, half)
        unshrunk = math.exp(_log_gamma_integral(p + 1, half) - log_integral)
        return math.log(prior.value / 2 - 1) + log_integral, 1 - unshrunk
    g = prior.value
    if prior.kind == LOCAL:
        g = max(2 * half / k - 1, 0.0) if k else 0.0
    return half * g / (1 + g) - k / 2 * math.log1p(g), g / (1 + g)

import numpy as np
import pytest
from scipy import special

from pyrbridge.bayesian.engines.evidence import evidence, linear_prior
from pyrbridge.bayesian.g_prior import GPrior


@pytest.mark.parametrize("a", [2.0001, 3.0, 4.0])
@pytest.mark.parametrize("rows", [4, 7, 30, 400, 100_000])
def test_hyper_g_equals_its_integral_over_g(rows, a):
    dof = rows - 1
    log_g = np.linspace(-45, 110, 15_001)
    g = np.exp(log_g)
    for k in {k for k in (1, 2, 9, rows - 8, rows - 6, rows - 4, rows - 3) if 0 < k <= rows - 3}:
        for rss in (1.0, 1 - 1e-9, 0.999, 0.9, 0.4, 0.01, 1e-6, 1e-12) if k < 400 else ():
            terms = log_g + (dof - k - a) / 2 * np.log1p(g) - dof / 2 * np.log1p(g * rss)
            weights = special.softmax(terms)
            log_factor = special.logsumexp(terms) + np.log((a / 2 - 1) * 155 / 15_000)
            s, left = g / (1 + g), (1 + g * rss) / (1 + g)
            ours = evidence(linear_prior(GPrior("", "hyper", a), dof), k, rss)
            assert ours[0] == pytest.approx(log_factor, rel=1e-10, abs=1e-8), (k, rss)
            assert ours[1] == pytest.approx(weights @ s, rel=1e-7), (k, rss)
            assert ours[2] == pytest.approx(weights @ (s * left) / (dof - 2), rel=1e-7, abs=0)

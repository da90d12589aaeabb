import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logsumexp

from pyrbridge.design.build import build_design
from pyrbridge.design.predictors import predictors_of
from pyrbridge.fitthefit.evidence.effects import Basis, Effect
from pyrbridge.fitthefit.evidence.logistic import logistic_mode
from pyrbridge.fitthefit.evidence.regression import Regression
from pyrbridge.fitthefit.evidence.response import Response
from pyrbridge.fitthefit.evidence.weigh import weigh_terms
from pyrbridge.fitthefit.ranks import mid_ranks

EFFECTS = [Effect((0,)), Effect((0,), True), Effect((1,)), Effect((1, 2)), Effect((0, 2), True)]


def supported(x, y):
    design = build_design(pd.DataFrame(x).add_prefix("x"), y, aliasing="duplicates")
    return set(weigh_terms(predictors_of(design), Response.of(design), ()).supported)


@pytest.fixture(scope="module")
def small():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 3))
    design = build_design(x, x[:, 0] + x[:, 1] * x[:, 2] + rng.normal(size=80))
    basis, response = Basis(predictors_of(design)), Response.of(design)
    return basis, response, Regression(basis, EFFECTS, response, response.null_fit())


def test_mid_ranks_are_scipys():
    values = np.random.default_rng(0).integers(5, size=(4, 30)).astype(float)
    np.testing.assert_allclose(mid_ranks(values), (stats.rankdata(values, axis=1) - 0.5) / 30)


def test_the_posterior_is_the_marginal_likelihood_written_out(small):
    basis, response, regression = small
    y = response.working(response.null_fit())[0]
    y = y - y.mean()

    def written_out(scales):
        blocks = map(basis.regressors, EFFECTS)
        covariance = np.eye(80) + sum(g * z.T @ z for g, z in zip(scales, blocks, strict=True))
        squares = y @ np.linalg.solve(covariance, y)
        prior, _ = regression.prior.log_probabilities(scales > 0, scales < 0.5)
        return prior - np.linalg.slogdet(covariance)[1] / 2 - 79 / 2 * np.log(squares)

    for scales in np.array([[0, 0, 0, 0, 0], [1.6, 0, 0, 0.4, 0], [0.1, 0.4, 6.4, 1.6, 0.1]]):
        assert regression.model(scales).log_posterior == pytest.approx(written_out(scales))


def test_each_gain_is_the_change_that_the_move_makes(small):
    *_, regression = small
    model = regression.climb(regression.model(np.zeros(5)))
    assert 0 < np.count_nonzero(model.scales) < 5
    for effect, gain in enumerate(model.gains):
        scales = model.scales.copy()
        scales[effect] = 0 if scales[effect] else model.best_scales[effect]
        assert regression.model(scales).log_posterior - model.log_posterior == pytest.approx(gain)


def test_laplaces_approximation_matches_quadrature():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    y = 1.0 * (rng.random(200) < expit(x - 1))
    intercept, slope = np.meshgrid(np.arange(-3, 1, 0.04), np.arange(-1, 3, 0.04))
    fit = intercept[..., None] + slope[..., None] * x
    density = (y * fit - np.logaddexp(0, fit)).sum(axis=2) + stats.norm.logpdf(slope, scale=2)
    exact = logsumexp(density) + np.log(0.04**2) - np.log(2 * np.pi) / 2
    _, found = logistic_mode(x[None], np.array([4.0]), Response(y, np.ones(200), True))
    assert found == pytest.approx(exact, abs=0.05)


@pytest.mark.parametrize(
    "noise",
    [
        lambda rng: rng.normal(size=150),
        lambda rng: rng.standard_cauchy(150),
        lambda rng: rng.permutation(150) < 8,
    ],
    ids=["normal", "cauchy", "rare events"],
)
def test_pure_noise_supports_nothing_nine_times_in_ten(noise):
    rng = np.random.default_rng(0)
    assert sum(bool(supported(rng.normal(size=(150, 15)), noise(rng))) for _ in range(30)) <= 3


def test_a_pure_interaction_is_found_among_hundreds_of_columns():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 400))
    assert supported(x, 2 * x[:, 17] * x[:, 300] + rng.normal(size=200)) == {17, 300}


def test_a_close_proxy_of_a_step_is_not_needed():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 4))
    x[:, 1] = x[:, 0] + 0.4 * x[:, 1]
    assert supported(x, 5 * (x[:, 0] > 0.5) + rng.normal(size=3000)) == {0}


def test_complete_separation_supports_the_separating_column_alone():
    x = np.random.default_rng(0).normal(size=(200, 5))
    assert supported(x, x[:, 2] > 0) == {2}

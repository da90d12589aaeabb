import numpy as np
import pandas as pd
import pytest
from scipy import special

import pyrbridge as pr
from pyrbridge.design.build import build_design
from pyrbridge.families import LOGIT
from pyrbridge.glm.kernels.likelihood import RowLosses, evaluate_rows
from pyrbridge.glm.kernels.newton import newton_sample
from pyrbridge.glm.kernels.wide_factor import add_products
from pyrbridge.glm.problem import Problem


def test_the_polynomial_logit_is_accurate_to_rounding():
    eta = np.linspace(-36, 36, 5001)
    ones, out = np.ones_like(eta), RowLosses(*np.empty((3, len(eta))))
    evaluate_rows(LOGIT, eta, ones, 0 * ones, ones, out)
    np.testing.assert_allclose(out.loss, -special.log_expit(eta), rtol=2e-14)
    np.testing.assert_allclose(out.slope, -special.expit(-eta), rtol=2e-14)
    np.testing.assert_allclose(out.curvature, special.expit(eta) * special.expit(-eta), rtol=2e-14)


def many_levels(rows):
    rng = np.random.default_rng(0)
    level, x = rng.integers(30, size=rows), rng.normal(size=(3, rows))
    data = pd.DataFrame({"a": x[0], "g": [f"l{i}" for i in level], "b": x[1], "c": x[2]})
    return data.assign(y=rng.poisson(np.exp(1 + 0.5 * x[0] + 0.4 * np.sin(level))))


@pytest.mark.parametrize("first", [0, 7, 32])
def test_sums_by_level_give_the_cross_product(first):
    design, rng = (
        build_design("y ~ .", many_levels(200), family="poisson"),
        np.random.default_rng(1),
    )
    s = newton_sample(Problem(design, design.distribution), np.arange(0, 200, 3))
    columns, weights = rng.permutation(len(s.x)), rng.random(len(s.y))
    add_products(s.x, s.factor, weights, columns, first, s.panel, s.hessian)
    expected = (s.x[columns] * weights) @ s.x[columns].T
    assert len(s.factor.base) == 29
    np.testing.assert_allclose(
        np.tril(s.hessian[:33, :33])[first:], np.tril(expected)[first:], atol=1e-12
    )


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_factor_of_many_levels_is_searched_as_in_r_though_splits_lack_some(family):
    options = {"family": family, "replicates": 4, "seed": 1}
    methods = ["full", "stepwise_aic", "forward_aic"]
    native, r = (
        pr.frequentist_pip("y ~ .", many_levels(110), methods=methods, engine=engine, **options)
        for engine in ("native", "r")
    )
    pd.testing.assert_frame_equal(native.selected, r.selected)
    pd.testing.assert_frame_equal(native.counted, r.counted)

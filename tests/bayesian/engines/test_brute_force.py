"""What BMS has no answer for, against R's `glm` on every model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special

import pyrbridge as pr
from tests.bayesian.oracle import brute_force, linear_data, mixed_data

FORMULAS = [
    "y ~ a + b + c + g + h",
    "y ~ a*b + c*g",
    "y ~ a*b*h",
    "y ~ g*h + poly(a, 3) + offset(d)",
    "y ~ g + h + a - 1",
    "y ~ a:g + a:h + c",
    "y ~ a + g:h",
    "y ~ g/a + b",
]
EIGHT = "y ~ a + b + c + d + e + f + g + h"


def check(ours, r, tolerance=1e-8):
    assert ours.models_visited == len(r.models)
    assert_allclose(ours.pip, r.pip, atol=tolerance)
    sizes = np.bincount(r.models.sum(axis=1), r.weights)
    assert_allclose(ours.size_distribution, sizes, atol=tolerance)
    prior = np.bincount(r.models.sum(axis=1), special.softmax(r.log_prior))
    assert_allclose(ours.prior_size_distribution, prior, atol=1e-12)
    assert_allclose(ours.top_models.exact, np.sort(r.weights)[::-1], atol=tolerance)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("formula", FORMULAS)
def test_whole_terms_and_margins(formula, weights):
    data = mixed_data(FORMULAS.index(formula))
    ours = pr.bayesian_pip(formula, data, weights=weights)
    r = brute_force(formula, data, weighted=bool(weights))
    assert ours.provenance.engine == "native"
    check(ours, r)
    shrinkage = ours.mean_shrinkage
    fitted = shrinkage * r.fitted @ r.weights + (1 - shrinkage) * r.fitted[:, 0]
    assert_allclose(ours.predict(data), fitted, atol=1e-8)
    if formula in FORMULAS[:4]:
        assert_allclose(ours.coefficients.post_mean, r.mean[ours.coefficients.index], atol=1e-8)
        assert_allclose(ours.coefficients.post_sd, r.sd[ours.coefficients.index], atol=1e-8)


def test_terms_with_many_columns():
    rng, data = np.random.default_rng(0), mixed_data(9, 400)
    data = data.assign(
        **{name: np.char.add(rng.integers(70, size=400).astype(str), name) for name in "ijk"}
    )
    data["y"] += 1.2 * rng.standard_normal(70)[data.j.str[:-1].astype(int)]
    formula = "y ~ a + i + j + k + g + c"
    check(pr.bayesian_pip(formula, data), brute_force(formula, data))


def test_an_empty_cell_costs_no_column():
    data = mixed_data(10).query("not (g == 'r' and h == 'v')")
    check(pr.bayesian_pip("y ~ g*h + a", data), brute_force("y ~ g*h + a", data))


@pytest.mark.parametrize("engine", ["native", "r"])
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("formula", ["y ~ a + b + h + offset(d)", "y ~ a + b + c - 1", "y ~ a"])
def test_weights_offsets_and_no_intercept(formula, weights, engine):
    data = mixed_data(11)
    ours = pr.bayesian_pip(formula, data, weights=weights, engine=engine)
    r = brute_force(formula, data, weighted=bool(weights))
    check(ours, r)
    assert_allclose(ours.table.post_sd, r.sd[ours.coefficients.index], atol=1e-8)


def test_without_marginality_bms_takes_interactions():
    data = mixed_data(12)
    ours = pr.bayesian_pip("y ~ a*b + c", data, marginality=False)
    assert ours.provenance.engine == "r"
    check(ours, brute_force("y ~ a*b + c", data, marginality=False))


@pytest.mark.parametrize(
    ("family", "link", "formula", "weights"),
    [
        ("binomial", "logit", EIGHT, None),
        ("poisson", "log", EIGHT + " + offset(log(t))", "w"),
        ("binomial", "probit", "y ~ a*b + c + g", "w"),
        ("binomial", "cloglog", "y ~ a + b + c + g", None),
        ("binomial", "cauchit", "y ~ a + c + g", None),
        ("binomial", "logit", "cbind(y, w) ~ a + c + g", None),
        ("poisson", "log", "y ~ g + h + a - 1", None),
    ],
)
def test_glm(family, link, formula, weights):
    data = mixed_data(13, 200, family)
    ours = pr.bayesian_pip(formula, data, family=family, link=link, weights=weights)
    r = brute_force(formula, data, family, link, bool(weights))
    assert ours.provenance.engine == "native"
    check(ours, r)
    assert_allclose(ours.predict(), r.fitted @ r.weights, atol=1e-6)
    if EIGHT in formula:
        assert_allclose(ours.coefficients.post_mean, r.mean[ours.coefficients.index], atol=1e-7)
        assert_allclose(ours.coefficients.post_sd, r.sd[ours.coefficients.index], rtol=1e-4)
        assert_allclose(ours.intercept, r.mean["(Intercept)"], atol=1e-7)


@pytest.mark.parametrize("g", [30, "EBL", "hyper=3"])
def test_glm_g_priors(g):
    data, formula = mixed_data(14, 150, "binomial"), "y ~ a + c + d + g"
    r = brute_force(formula, data, "binomial", "logit")

    def factor(drop, k):
        def given(g):
            return (1 + g) ** (-k / 2) * np.exp(g / (1 + g) * drop / 2)

        if g == "EBL":
            return given(np.append(0, np.geomspace(1e-3, 1e3, 200_001))).max()
        if g == 30:
            return given(g)
        return integrate.quad(lambda g: given(g) / 2 * (1 + g) ** -1.5, 0, np.inf)[0]

    weights = np.exp(r.log_prior) * list(map(factor, r.deviance[0] - r.deviance, r.columns))
    assert_allclose(
        pr.bayesian_pip(formula, data, g=g).pip, weights @ r.models / weights.sum(), 1e-6
    )


def test_columns_too_close_for_cross_products_are_refitted():
    data = linear_data(15, columns=4)
    data["x4"] = data.x1 + 1e-6 * data.x4
    ours = pr.bayesian_pip("y ~ .", data)
    assert ours.provenance.engine == "native"
    check(ours, brute_force("y ~ .", data))


@pytest.mark.parametrize("g", ["hyper", "hyper=3.5"])
def test_hyper_g_is_right_where_the_series_of_bms_is_short(g):
    data = linear_data(16, rows=14, columns=5, signal=(5.0, -3.0))
    r, native = (pr.bayesian_pip("y ~ .", data, g=g, engine=e) for e in ("r", "native"))
    assert_allclose(r.table, native.table, atol=1e-9)

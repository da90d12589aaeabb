"""The negative binomial and quasi families: against R, and on data whose truth is known."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pyrbridge as pr
from pyrbridge.design.build import build_design
from pyrbridge.glm.held_dispersion import held_value
from pyrbridge.glm.kernels.negative_binomial import count_sample, evaluate_counts
from pyrbridge.glm.problem import Problem
from tests.frequentist.plain_r import FORMULAS, assert_same_search, random_frame

NB = "negative_binomial"
every_family = pytest.mark.parametrize("family", [NB, "quasipoisson", "quasibinomial"])

STEP_AIC = """
d$w <- w
first <- if (forward) update(as.formula(f), ~ 1) else as.formula(f)
fit <- MASS::glm.nb(first, d, weights = w, control = glm.control(1e-11, 50))
environment(fit$terms) <- environment()
fit <- MASS::stepAIC(fit, list(lower = ~ 1, upper = as.formula(f)), k = k, trace = 0)
list(
  steps = as.list(as.character(fit$anova$Step)), criteria = as.list(fit$anova$AIC),
  terms = as.list(attr(terms(fit), "term.labels")), theta = fit$theta,
  table = as.data.frame(coef(summary(fit))), fitted = unname(fitted(fit))
)
"""


@pytest.fixture(scope="module")
def quine():
    return pr.r.run("MASS::quine")


def assert_equals_step_aic(formula, frame, k=2.0, forward=False, weights=None):
    ours = pr.stepwise(
        formula, frame, family=NB, criterion=k, weights=weights, start="empty" if forward else None
    )
    w = np.ones(len(frame)) if weights is None else frame[weights].to_numpy()
    theirs = pr.r.run(STEP_AIC, f=formula, d=frame, k=k, forward=forward, w=w)
    assert_same_search(ours, theirs, 1e-7)
    assert ours.converged
    assert ours.theta == pytest.approx(theirs["theta"], rel=1e-6)
    np.testing.assert_allclose(ours.predict(frame), theirs["fitted"], rtol=1e-5)
    for column, expected in zip(["estimate", "se"], theirs["table"].to_numpy().T, strict=False):
        np.testing.assert_allclose(np.sort(ours.coefficients[column]), np.sort(expected), atol=1e-6)


@pytest.mark.parametrize(("k", "forward"), [(2.0, False), (2.0, True), (5.0, False)])
def test_quine_takes_the_path_of_step_aic(quine, k, forward):
    assert_equals_step_aic("Days ~ (Eth + Sex + Age + Lrn)^2", quine, k, forward)


@pytest.mark.filterwarnings("ignore:0 df terms")
@pytest.mark.parametrize("seed", range(len(FORMULAS)))
def test_random_designs_take_the_path_of_step_aic(seed):
    formula = f"y ~ {FORMULAS[seed]}" + " + offset(log(t))" * (seed % 4 == 0)
    frame = random_frame(seed, NB, "log")
    assert_equals_step_aic(formula, frame, 2.0, seed in (1, 3), "w" if seed % 3 == 0 else None)


@pytest.mark.parametrize("theta", [0.05, 3.0, 400.0])
def test_the_loss_and_its_derivatives_are_the_negative_binomials(theta):
    y = np.array([0, 1, 5, 31, 32, 33, 34, 900, 900, 10**5])
    frame = pd.DataFrame({"y": y, "x": np.arange(10.0), "w": np.arange(10) % 3 + 1.0})
    design = build_design("y ~ x", frame, family=NB, weights="w")
    counts = count_sample(Problem(design, design.distribution), np.arange(10))
    eta, t, h = np.log(y + 2.0), np.log(theta), 1e-3

    def loss(t):
        return -frame["w"] @ stats.nbinom.logpmf(y, np.exp(t), 1 / (1 + np.exp(eta - t)))

    below, at, above = loss(t - h), loss(t), loss(t + h)
    value, first, second = evaluate_counts(counts, eta, t)
    assert value == pytest.approx(at, abs=1e-7)
    assert first == pytest.approx((above - below) / 2 / h, rel=1e-5)
    assert second == pytest.approx((above - 2 * at + below) / h**2, abs=5e-3)


def test_counts_without_overdispersion_get_the_poisson_search():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 4)), columns=list("abcd"))
    frame["y"] = rng.binomial(8, 1 / (1 + np.exp(-frame["a"] / 2)))
    ours, poisson = (pr.stepwise("y ~ .", frame, family=name) for name in (NB, "poisson"))
    assert (ours.steps, ours.theta, ours.converged) == (poisson.steps, np.inf, True)
    np.testing.assert_allclose(ours.criteria, poisson.criteria, atol=1e-5)
    ours, poisson = (pr.bayesian_pip("y ~ .", frame, family=name) for name in (NB, "poisson"))
    np.testing.assert_allclose(ours.pip, poisson.pip, atol=1e-4)


def test_a_level_of_only_zeros_is_reported_as_separating():
    frame = random_frame(1, NB, "log")
    frame.loc[frame["g"] == "p", "y"] = 0
    with pytest.warns(pr.FitWarning, match="separated by 'g'"):
        fit = pr.stepwise("y ~ a + b + c + g + h", frame, family=NB)
    assert fit.converged
    assert fit.p_values["g"] < 1e-10


def test_qaic_is_the_deviance_over_the_largest_models_dispersion(quine):
    ours = pr.stepwise("Days ~ Eth + Sex + Age + Lrn", quine, family="quasipoisson")
    theirs = pr.r.run(
        """fit <- function(f) glm(f, quasipoisson, d, control = list(epsilon = 1e-14))
        full <- summary(fit(Days ~ .)); final <- fit(reformulate(terms, "Days"))
        list(deviance(final) / full$dispersion + 2 * final$rank, unname(coef(summary(final))))""",
        d=quine,
        terms=np.array(ours.terms),
    )
    assert ours.criterion == pytest.approx(theirs[0])
    np.testing.assert_allclose(ours.coefficients, theirs[1], rtol=1e-6)
    assert "QAIC" in str(ours)


@every_family
@pytest.mark.parametrize(
    "options",
    [
        {"test": "lr", "weights": "w"},
        {"criterion": "aicc"},
        {"criterion": "ebic", "direction": "forward"},
        {"p_threshold": 0.1},
    ],
    ids=str,
)
def test_both_engines_make_the_same_search(family, options):
    frame = random_frame(2, family, None)
    assert pr.crosscheck("stepwise", "y ~ a*h + b + c + g", frame, family=family, **options).agrees


@every_family
def test_results_are_saved_and_reported(family, tmp_path):
    frame = random_frame(5, family, None)
    for result in (
        f("y ~ a + b + g", frame, family=family) for f in (pr.stepwise, pr.bayesian_pip)
    ):
        result.save(tmp_path / "result.zip")
        again = pr.load(tmp_path / "result.zip")
        assert str(again) == str(result)
        np.testing.assert_allclose(again.predict(frame), result.predict(frame))
        assert family in again.to_html()


@every_family
def test_the_statsmodels_result_has_the_same_standard_errors(family):
    fit = pr.stepwise("y ~ a + b + g", random_frame(5, family, None), family=family)
    np.testing.assert_allclose(fit.model.bse, fit.coefficients["se"])
    assert fit.model.pearson_chi2 / fit.fit.residual_df == pytest.approx(fit.dispersion, rel=0.3)


def test_bayes_factors_are_bic_at_the_held_theta(quine):
    ours = pr.bayesian_pip("Days ~ Eth + Sex", quine, family=NB, model_prior="uniform")
    bic = pr.r.run(
        """sapply(c(Days ~ 1, Days ~ Eth, Days ~ Sex, Days ~ Eth + Sex),
          function(f) BIC(glm(f, MASS::negative.binomial(theta), d)))""",
        d=quine,
        theta=held_value(ours.design, ours.design.distribution),
    )
    weights = np.exp((bic.min() - bic) / 2)
    expected = np.array([[0, 1, 0, 1], [0, 0, 1, 1]]) @ weights / weights.sum()
    np.testing.assert_allclose(ours.pip[["Eth", "Sex"]], expected, atol=1e-6)


def test_the_overdispersion_caveats_advice_keeps_noise_out(quine):
    rng, times = np.random.default_rng(0), dict.fromkeys(["poisson", NB, "quasipoisson"], 0)
    for _ in range(10):
        noise = pd.DataFrame(rng.normal(size=(len(quine), 5)), quine.index).add_prefix("z")
        for family in times:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                pip = pr.bayesian_pip("Days ~ .", quine.join(noise), family=family).pip
            assert any("overdispersed" in str(w.message) for w in caught) == (family == "poisson")
            times[family] += (pip[noise.columns] > 0.5).sum()
    assert times["poisson"] > 15
    assert max(times[NB], times["quasipoisson"]) <= 4


@pytest.mark.parametrize("family", [NB, "quasipoisson"])
def test_wide_data_take_the_dispersion_from_the_strong_columns(family):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(120, 150))).add_prefix("x")
    y = rng.poisson(np.exp(2 + 0.6 * x["x0"] - 0.6 * x["x1"]) * rng.gamma(4, 1 / 4, 120))
    fit = pr.stepwise(x, y, family=family, criterion="ebic", direction="forward")
    assert {"x0", "x1"} <= set(fit.terms)
    assert len(fit.terms) <= 4


def test_a_quasi_poisson_response_may_be_fractional_but_not_negative():
    frame = random_frame(0, "quasipoisson", None)
    whole, scaled = (
        pr.stepwise(f"{y} ~ a + b + c + g", frame, family="quasipoisson") for y in ("y", "I(y / 7)")
    )
    np.testing.assert_allclose(scaled.criteria, whole.criteria)
    with pytest.raises(pr.InputError, match="never negative"):
        pr.stepwise("I(y - 1) ~ a", frame, family="quasipoisson")

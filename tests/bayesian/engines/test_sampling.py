"""Posterior answers against exact ones, and whether the stated errors are true."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pyrbridge as pr
from pyrbridge.bayesian.engines.chains import monte_carlo_error
from pyrbridge.bayesian.engines.engine import RunLengths
from pyrbridge.bayesian.engines.sweeps import SweepEngine
from pyrbridge.bayesian.prior_sizes import simulated_sizes
from tests.bayesian.oracle import linear_data, mixed_data


def twins():
    """Three columns that stand in for each other, and two that matter only together."""
    data = linear_data(3, 200, 10, signal=(1.0, 0.5))
    data["x5"], data["x6"] = data.x1 + 0.002 * data.x5, data.x1 + 0.002 * data.x6
    data["x7"] = data.x8 + 0.03 * data.x7
    return data.assign(y=data.y + 10 * (data.x7 - data.x8))


PROBLEMS = {
    "plain": ("y ~ .", linear_data(1, columns=12), {}),
    "twins": ("y ~ .", twins(), {}),
    "wide": ("y ~ .", linear_data(2, 12, 16, signal=(2.0, -2.0)), {}),
    "hyper-g": ("y ~ .", linear_data(4), {"g": "hyper=3", "keep": "x4"}),
    "ties": ("y ~ .", linear_data(2, signal=(0.0,)), {"g": "EBL", "model_prior": "uniform"}),
    "marginality": ("y ~ (a + b + c + g)^2", mixed_data(5), {"keep": "b"}),
    "odds": ("y ~ a + b + g + h", mixed_data(6), {"model_prior": "pip", "prior_size": {"g": 0.9}}),
    "recoded": ("y ~ g + h + a + b - 1", mixed_data(7), {}),
    "binomial": ("y ~ a*b + c + g", mixed_data(8, 200, "binomial"), {}),
}


def z_scores(sampled, exact):
    return ((sampled.pip - exact.pip) / sampled.se)[exact.pip.between(0.001, 0.999)]


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_native_sampler_finds_the_exact_posterior(name):
    formula, data, options = PROBLEMS[name]
    exact = pr.bayesian_pip(formula, data, engine="native", **options)
    draws = 8000 if name in ("recoded", "binomial") else 80_000
    sampled = pr.bayesian_pip(
        formula, data, engine="native", search="mcmc", draws=draws, seed=1, **options
    )
    assert sampled.draws == draws
    assert z_scores(sampled, exact).abs().max() < 4.5
    noise = 8 / draws**0.5
    assert_allclose(sampled.size_distribution, exact.size_distribution, atol=noise)
    gap = sampled.coefficients - exact.coefficients
    assert (gap.post_mean / exact.coefficients.post_sd).abs().max() < noise
    # Rare, nearly singular models weigh heavily in a few of the variances.
    assert (gap.post_sd / exact.coefficients.post_sd).abs().quantile(0.75) < noise
    assert gap.cond_pos_sign.abs().max() < 2 * noise
    assert sampled.mean_shrinkage == pytest.approx(exact.mean_shrinkage, abs=noise)
    assert_allclose(sampled.predict(), exact.predict(), atol=noise)
    for column in ("exact", "sampled"):
        best = dict(zip(sampled.top_models.terms, sampled.top_models[column], strict=True))
        leader = exact.top_models.iloc[0]
        assert best[leader.terms] == pytest.approx(leader.exact, abs=noise)


@pytest.mark.parametrize("name", ["plain", "twins", "marginality"])
def test_native_errors_cover_at_about_their_nominal_rate(name):
    formula, data, options = PROBLEMS[name]
    exact = pr.bayesian_pip(formula, data, engine="native", **options)
    runs = [
        pr.bayesian_pip(exact.design, engine="native", search="mcmc", seed=seed, **options)
        for seed in range(50)
    ]
    assert max(run.se.max() for run in runs) <= 0.01
    assert 0.89 < np.mean([z_scores(run, exact).abs() < 1.96 for run in runs]) < 0.99


def test_bms_by_default_samples_until_its_error_is_small():
    data = linear_data(9, columns=6)
    sampled = pr.bayesian_pip("y ~ .", data, search="mcmc", seed=1)
    assert sampled.provenance.engine == "r"
    assert 0.003 < sampled.se.max() <= 0.01
    assert z_scores(sampled, pr.bayesian_pip("y ~ .", data)).abs().max() < 4.5


@pytest.mark.parametrize(
    ("sampler", "data", "options"),
    [
        ("rev.jump", linear_data(10, columns=3, signal=(0.2,)), {}),
        ("rev.jump", linear_data(10, columns=3, signal=(0.6, 0.6, 0.4)), {"keep": "x1"}),
        ("bd", linear_data(11, 6, 8, signal=(2.0, 2.0)), {}),
        ("bd", linear_data(12, columns=4, signal=(0.1,)), {"g": "EBL"}),
        ("rev.jump", linear_data(13, columns=1, signal=(0.3,)), {}),
    ],
)
def test_bms_samplers_are_unbiased_at_the_smallest_and_largest_models(sampler, data, options):
    exact = pr.bayesian_pip("y ~ .", data, engine="native", **options)
    sampled = pr.bayesian_pip(
        "y ~ .", data, engine="r", search="mcmc", sampler=sampler, draws=16_000, seed=1, **options
    )
    assert_allclose(sampled.size_distribution, exact.size_distribution, atol=0.03)
    assert_allclose(sampled.top_models.exact[:2], exact.top_models.exact[:2], rtol=0.02)


@pytest.mark.filterwarnings("ignore:The chains disagree")
def test_engines_agree_on_datafls_within_their_errors():
    data = pr.r.data("datafls", "BMS")
    options = {"g": "BRIC", "model_prior": "uniform", "seed": 1, "top_models": 5}
    native = pr.bayesian_pip("y ~ .", data, engine="native", **options)
    r = pr.bayesian_pip("y ~ .", data, engine="r", draws=160_000, **options)
    assert (native.search, r.search, r.provenance.engine) == ("mcmc", "mcmc", "r")
    assert ((native.pip - r.pip).abs() <= 4.5 * np.hypot(native.se, r.se)).all()


def test_a_pip_that_bms_never_saw_change_still_has_an_error():
    data = linear_data(15, columns=4, signal=(3.0,))
    result = pr.bayesian_pip("y ~ .", data, keep="x4", search="mcmc", draws=6000, seed=1)
    assert result.pip["x1"] == 1
    assert result.se["x1"] >= 8 / 6000
    assert result.se["x4"] == 0


@pytest.mark.parametrize("rows", [14, 120])
@pytest.mark.parametrize("model_prior", ["random", "uniform"])
def test_simulated_prior_sizes_match_the_exact_ones(model_prior, rows):
    formula, data = "y ~ (a + b + c + d + e)^2 + poly(f, 3)", mixed_data(16, rows)
    result = pr.bayesian_pip(formula, data, model_prior=model_prior, keep="a")
    assert_allclose(simulated_sizes(result.space), result.prior_size_distribution, atol=0.01)


def test_chains_stuck_apart_show_in_the_error_and_r_hat():
    batches = np.zeros((4, 10, 1))
    batches[:2] = 1.0
    se, r_hat = monte_carlo_error(batches, 1000)
    assert se[0] == pytest.approx(np.std([0, 0, 1, 1], ddof=1) / 2)
    assert r_hat[0] > 2


def test_stopping_short_of_the_target_warns(monkeypatch):
    monkeypatch.setattr(SweepEngine, "run_lengths", RunLengths(100, 500, 1000, 4000))
    with pytest.warns(pr.FitWarning, match="stopped at its limit"):
        result = pr.bayesian_pip(
            "y ~ .", linear_data(1), engine="native", search="mcmc", target_se=1e-4, seed=1
        )
    assert result.draws == 4000


def test_intervals_allow_for_the_models_that_are_not_listed():
    data = linear_data(14, 30, 12)
    every, few = (pr.bayesian_pip("y ~ .", data, engine="native", top_models=m) for m in (4096, 1))
    assert few.top_models.exact.sum() < 0.5
    new = 3 * data.head(3)
    assert_allclose(
        few.predict(new, interval="mean"), every.predict(new, interval="mean"), atol=0.4
    )

"""`pr.bart` as users call it."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import pyrbridge as pr
from pyrbridge.fitthefit.bart import problem
from tests.fitthefit.bart.checks import noisy_table

QUICK = {"ntree": 20, "nskip": 100, "ndpost": 100, "nchain": 2, "seed": 1}
TABLE = noisy_table(200)
PLAIN = "y ~ a + b + flag + g"


def rmse(a, b):
    return np.sqrt(np.mean((np.asarray(a) - np.asarray(b)) ** 2))


def test_the_default_call_recovers_a_known_function_with_honest_intervals():
    rng = np.random.default_rng(5)
    x = rng.normal(size=(1000, 6))
    f = np.abs(x[:, 0]) + 2 * (x[:, 1] > 0) * np.tanh(x[:, 2])
    fit = pr.bart(x[:600], f[:600] + rng.normal(size=600) / 2, x[600:], seed=1)
    interval = fit.interval(x[600:])
    assert rmse(fit.test_mean, f[600:]) < 0.35 * f.std()
    assert fit.sigma.mean() == pytest.approx(0.5, abs=0.06)
    assert np.mean((interval["lower"] < f[600:]) & (f[600:] < interval["upper"])) > 0.85
    np.testing.assert_allclose(interval["mean"], fit.test_mean)


@pytest.mark.parametrize("response", ["y", "event", "cbind(wins, losses)"])
def test_the_summaries_are_those_of_the_draws(response):
    fit = pr.bart(f"{response} ~ a + g + offset(o)", TABLE, TABLE[:7], **QUICK)
    draws = fit.predict(TABLE[TABLE.columns[::-1]])
    np.testing.assert_allclose(draws, ndtr(fit.yhat_train) if fit.binary else fit.yhat_train)
    np.testing.assert_allclose(fit.train_mean, draws.mean(axis=0), atol=1e-4)
    np.testing.assert_allclose(fit.train_sd, draws.std(axis=0), atol=1e-4)
    np.testing.assert_allclose(fit.test_sd, draws[:, :7].std(axis=0))
    np.testing.assert_allclose(fit.yhat_test_mean, fit.yhat_test.mean(axis=0))
    np.testing.assert_allclose(fit.interval(level=0.5)["upper"], np.quantile(draws, 0.75, axis=0))
    assert (fit.sigma is None) == fit.binary == (fit.prob_test is not None)
    assert fit.varcount.shape == (200, 2)
    assert "<svg" in fit.to_html()


def test_an_increasing_change_to_a_predictor_changes_no_draw():
    changed = TABLE.assign(a=np.exp(40 * TABLE["a"]), b=TABLE["b"].replace(TABLE["b"].max(), 9999))
    fits = [pr.bart(PLAIN, table, **QUICK) for table in (TABLE, changed)]
    np.testing.assert_array_equal(fits[0].yhat_train, fits[1].yhat_train)


@pytest.mark.parametrize(("scale", "shift"), [(2.0**-100, 0), (2.0**100, 0), (1, 1e9)])
def test_the_responses_units_do_not_matter(scale, shift):
    fit, moved = (
        pr.bart(PLAIN, TABLE.assign(y=y), **QUICK) for y in (TABLE["y"], TABLE["y"] * scale + shift)
    )
    assert rmse((moved.train_mean - shift) / scale, fit.train_mean) < 0.5 * fit.train_sd.mean()


def test_noisy_rows_count_for_less_when_weighted():
    rng = np.random.default_rng(0)
    x, sd = rng.random((500, 2)), np.tile([0.1, 5], 250)
    y = np.sin(6 * x[:, 0]) + sd * rng.normal(size=500)
    fit, heavier = (pr.bart(x, y, weights=c / sd**2, **QUICK) for c in (1, 4**20))
    assert rmse(fit.train_mean, np.sin(6 * x[:, 0])) < 0.15
    assert fit.sigma.mean() == pytest.approx(1, abs=0.25)
    np.testing.assert_allclose(heavier.sigma, 2**20 * fit.sigma)


def test_trials_may_be_given_as_weights():
    counts = pr.bart("cbind(wins, losses) ~ a + g", TABLE, **QUICK)
    shares = TABLE.assign(share=TABLE["wins"] / 3, n=3)
    weighted = pr.bart("share ~ a + g", shares, family="binomial", weights="n", **QUICK)
    np.testing.assert_array_equal(weighted.train_mean, counts.train_mean)
    assert "whole" not in repr(weighted)


def test_fractional_trials_weigh_the_rate_and_are_said_to_be_approximate():
    fit = pr.bart("event ~ b", TABLE, weights=np.where(TABLE["event"], 0.25, 1.5), **QUICK)
    rate = np.average(TABLE["event"], weights=fit.design.weights)
    assert fit.train_mean.mean() == pytest.approx(rate, abs=0.03)
    assert "not whole numbers" in repr(fit)


def test_a_factor_of_many_levels_is_learnt():
    rng = np.random.default_rng(0)
    level, effects = np.arange(3000) % 300, rng.normal(size=300)
    table = pd.DataFrame({"g": pd.Categorical(level), "x": rng.random(3000)})
    fit = pr.bart(table, effects[level] + rng.normal(size=3000), nchain=1, ndpost=250, seed=1)
    assert rmse(fit.train_mean, effects[level]) < 0.45  # each level's own mean errs by 0.32
    np.testing.assert_allclose(fit.predict_mean(table[:300]), fit.train_mean[:300], atol=1e-3)


def test_the_prior_does_not_favour_a_factor_for_its_levels():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"g": pd.Categorical(np.arange(400) % 50), "x": rng.random(400)})
    fit = pr.bart(table, rng.normal(size=400), sigmaf=1e-6, **QUICK | {"ntree": 200})
    assert fit.varcount["g"].mean() == pytest.approx(fit.varcount["x"].mean(), rel=0.15)


def test_the_sparse_prior_finds_a_few_terms_among_thousands():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 2000))
    y = x[:, :3].sum(axis=1) + rng.normal(size=200) / 2
    fit = pr.bart(x, y, sparse=True, ntree=20, nskip=2000, seed=1)
    assert np.flatnonzero(fit.inclusion > 0.5).tolist() == [0, 1, 2]


def test_memory_does_not_grow_as_draws_times_rows():
    x = np.random.default_rng(0).random((20_000, 2))
    pr.bart(x[:50], x[:50, 0], x[:5], **QUICK)
    tracemalloc.start()
    pr.bart(x, x[:, 0], x, ntree=2, ndpost=1000, nchain=1, seed=1).predict_mean(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * 20_000  # a byte for each


def test_cores_and_saving_change_nothing(tmp_path):
    fit = pr.bart(PLAIN, TABLE, TABLE[:3], sparse=True, n_jobs=1, **QUICK)
    pr.bart(PLAIN, TABLE, TABLE[:3], sparse=True, n_jobs=2, **QUICK).save(tmp_path / "fit")
    loaded = pr.load(tmp_path / "fit")
    np.testing.assert_array_equal(loaded.predict(TABLE), fit.predict(TABLE))
    np.testing.assert_array_equal(loaded.yhat_test, fit.yhat_test)
    assert repr(loaded) == repr(fit)


def test_an_interrupted_fit_resumes_from_its_checkpoint(tmp_path, monkeypatch):
    whole, sample, seeds = pr.bart(PLAIN, TABLE, **QUICK), problem.sample_chain, []

    def interrupted_once(*arguments, **options):
        seeds.append(options["seed"])
        if len(seeds) == 2:
            raise KeyboardInterrupt
        return sample(*arguments, **options)

    monkeypatch.setattr(problem, "sample_chain", interrupted_once)
    options = QUICK | {"checkpoint": tmp_path / "kept", "n_jobs": 1}
    with pytest.raises(pr.Interrupted):
        pr.bart(PLAIN, TABLE, **options)
    np.testing.assert_array_equal(pr.bart(PLAIN, TABLE, **options).yhat_train, whole.yhat_train)
    assert seeds[1:] == [seeds[1]] * 2


def test_without_trees_the_summaries_and_report_remain():
    fit = pr.bart(PLAIN, TABLE, TABLE[:3], keeptrees=False, **QUICK)
    np.testing.assert_allclose(fit.test_mean, fit.train_mean[:3], atol=1e-4)
    assert "<svg" in fit.to_html()
    with pytest.raises(pr.InputError, match="keeptrees=True"):
        fit.predict(TABLE)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"ntree": 0}, "ntree"),
        ({"ntree": 10**9}, "ntree"),
        ({"ndpost": 10**9}, "ndpost"),
        ({"base": 1}, "base"),
        ({"sparse": "yes"}, "sparse"),
        ({"numcut": 1000}, "numcut"),
        ({"min_leaf": 101}, "min_leaf"),
        ({"family": "poisson"}, "poisson|negative|count"),
    ],
)
def test_a_bad_option_is_named(options, named):
    with pytest.raises(pr.Error, match=named):
        pr.bart("wins ~ a", TABLE, **options)

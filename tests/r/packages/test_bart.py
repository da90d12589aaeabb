from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import pyrbridge as pr
from pyrbridge.r.packages.bart.chains import BartProblem
from pyrbridge.r.packages.bart.diagnostics import mixing
from pyrbridge.r.transport.bridge import run_script

PLAIN = Path(__file__).with_name("plain_bart.R")
QUICK = {"ndpost": 40, "nskip": 20, "ntree": 20}
SAMPLERS = [("wbart", "y"), ("pbart", "event"), ("dbarts", "y"), ("dbarts", "event")]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"a": rng.random(120), "count": rng.poisson(3, 120).astype(float)})
    x["g"], x["two"] = (pd.Categorical(rng.choice(list(levels), 120)) for levels in ("pqr", "ft"))
    y = 4 * x["a"] + (x["g"] == "q") + 0.3 * x["count"] + 0.3 * rng.normal(size=120)
    return x.assign(y=y, event=1.0 * (y > 3.6))


@pytest.fixture(scope="module")
def x(table):
    return table.drop(columns=["y", "event"])


def sample(name, *data, **options):
    return getattr(pr.r, name)(*data, **{**QUICK, "seed": 7, **options})


@pytest.mark.parametrize(("name", "response"), SAMPLERS)
def test_draws_are_those_of_plain_r_after_set_seed(table, x, name, response):
    data = {"x": x[:100], "y": table[response][:100].to_numpy(), "x_test": x[100:]}
    options = {**QUICK, "k": 3.0, "keepevery": 2}
    plain = run_script(PLAIN, "plain", name=name, **data, options=options, seed=7)
    fit = sample(name, *data.values(), **options)
    np.testing.assert_allclose(fit.yhat_train, plain["train"], atol=1e-10)
    np.testing.assert_allclose(fit.yhat_test, plain["test"], atol=1e-10)
    assert list(fit.varcount) == list(x) and fit.varcount.sum().sum() == plain["splits"][0]
    if response == "y":
        kept = plain["sigma"][21::2] if name == "wbart" else plain["sigma"]
        np.testing.assert_allclose(fit.sigma, kept)
        assert len(fit.sigma) == len(fit.yhat_train)


@pytest.mark.parametrize(("name", "response"), SAMPLERS)
def test_a_saved_fit_predicts_what_r_drew(tmp_path, table, x, name, response):
    new = x[100:].assign(count=x["count"][100:] + 0.5)  # on BART's cuts, where rules differ
    options = {"binaryOffset": -0.4} if response == "event" else {}
    sample(name, x[:100], table[response][:100], new, **options).save(tmp_path / "fit")
    fit = pr.load(tmp_path / "fit")
    drawn = fit.prob_test if response == "event" else fit.yhat_test
    assert drawn.std(axis=1).min() > 0.05
    np.testing.assert_allclose(fit.predict(new.iloc[:, ::-1].assign(extra=1)), drawn, atol=1e-7)
    assert name in str(fit)


@pytest.mark.parametrize(("name", "response"), SAMPLERS)
def test_one_test_row_and_one_varying_column(table, x, name, response):
    narrow = x[["a"]].assign(constant=1.0)
    with pytest.warns(pr.DataWarning, match="constant"):
        fit = sample(name, narrow, table[response], narrow[5:6])
    np.testing.assert_allclose(fit.yhat_test, fit.yhat_train[:, 5:6], atol=1e-10)


@pytest.mark.parametrize(("name", "response"), SAMPLERS)
def test_fit_the_fits_chain_is_the_wrappers(table, x, name, response):
    data, binary = (x[["a", "count"]].to_numpy(), table[response].to_numpy()), response == "event"
    new = np.random.default_rng(0).random((14_000, 2))  # enough to be drawn in several steps
    options = {**QUICK, **({"binaryOffset": 0.5} if binary else {})}
    fit = sample(name, *data, new, **options)
    expected = fit.prob_test if binary else fit.yhat_test
    problem = BartProblem(name, *data, new, binary, options)
    np.testing.assert_allclose(problem.posterior(7, mean_only=False)[0].T, expected)
    mean = problem.posterior(7, mean_only=True)[0]
    np.testing.assert_allclose(mean, expected.mean(axis=0))


@pytest.mark.filterwarnings("ignore:'weights' are ignored for test data")
@pytest.mark.parametrize(("name", "option"), [("wbart", "w"), ("dbarts", "weights")])
def test_weights_reach_r(table, x, name, option):
    data, weights = {"x": x, "y": table["y"].to_numpy(), "x_test": x}, np.linspace(0.5, 2, 120)
    plain = run_script(
        PLAIN, "plain", name=name, **data, options={**QUICK, option: weights}, seed=7
    )
    fit = sample(name, x, table["y"], **{option: weights})
    np.testing.assert_allclose(fit.yhat_train, plain["train"])


def test_chains_differ_from_each_other_but_not_with_threads(table, x):
    one, two = (sample("dbarts", x, table["y"], nchain=3, nthread=n) for n in (1, 2))
    np.testing.assert_array_equal(one.yhat_train, two.yhat_train)
    np.testing.assert_allclose(one.predict(x), one.yhat_train)
    assert one.yhat_train.shape == (120, 120) and len(np.unique(one.sigma)) == 120
    assert list(one.diagnostics.index) == ["sigma", "f, median row", "f, worst row"]


@pytest.mark.parametrize("name", ["wbart", "dbarts"])
@pytest.mark.parametrize("nskip", [0, 1])
def test_a_burn_in_shorter_than_the_thinning(table, x, name, nskip):
    fit = sample(name, x, table["y"], nskip=nskip, keepevery=2)
    assert len(fit.sigma) == len(fit.yhat_train) == len(fit.predict(x))


def test_dotted_and_underscored_names_are_one(table, x):
    dotted = sample("wbart", **{"x.train": x, "y.train": table["y"], "x.test": x, "lambda": 0.1})
    plain = sample("wbart", x_train=x, y_train=table["y"], x_test=x, lambda_=0.1, rm_const=True)
    np.testing.assert_array_equal(dotted.yhat_test, plain.yhat_test)


@pytest.mark.filterwarnings("ignore::pyrbridge.DataWarning")
@pytest.mark.parametrize(("name", "response"), SAMPLERS)
def test_what_would_crash_or_hang_r_is_refused(table, x, name, response):
    y = table[response]
    for data in ((x[["a"]] * 0, y), (x[[]], y), (x[:0], y[:0]), (x, y, x.assign(a=np.nan)), (x,)):
        with pytest.raises(pr.InputError):
            sample(name, *data)
    for option in ("ntree", "ndpost", "keepevery", "numcut", "k", "base", "trees"):
        with pytest.raises(pr.InputError, match=option):
            sample(name, x, y, **{option: 0})
    with pytest.raises(pr.LimitError, match="ndpost"):
        sample(name, x, y, ndpost=10**7)


@pytest.mark.parametrize(("name", "response"), SAMPLERS)
def test_rows_with_missing_values_are_dropped_aloud(table, x, name, response):
    with pytest.warns(pr.DataWarning, match="'a'"):
        fit = sample(name, x.assign(a=x["a"].mask(x.index == 0)), table[response])
    assert fit.yhat_train.shape[1] == 119 and fit.provenance.rows_dropped == 1


@pytest.mark.parametrize(("name", "off"), [("wbart", "nkeeptreedraws"), ("dbarts", "keeptrees")])
def test_a_fit_without_trees_refuses_to_predict(table, x, name, off):
    fit = sample(name, x, table["y"], **{off: 0 if name == "wbart" else False})
    with pytest.raises(pr.InputError, match="trees"):
        fit.predict(x)


def test_diagnostics_recover_a_known_autocorrelation_and_see_a_stray_chain():
    noise = np.random.default_rng(0).normal(size=(4, 4000, 2))
    for draw in range(1, 4000):
        noise[:, draw] += 0.8 * noise[:, draw - 1]
    noise[0, :, 1] += 3
    rhat, ess = mixing(noise)
    assert rhat[0] < 1.01 and rhat[1] > 1.2
    assert ess[0] == pytest.approx(16_000 * 0.2 / 1.8, rel=0.2) and ess[1] < 50


@pytest.mark.parametrize("name", ["wbart", "pbart", "dbarts"])
def test_each_kind_of_column_is_coded_as_in_plain_r(tmp_path, mixed, name):
    columns = ["Wind", "Day", "band", "windy", "date", "month", "third"]
    x = mixed[columns].assign(copy=mixed["Wind"])
    y = (mixed["Temp"] > 80 if name == "pbart" else mixed["Temp"]).to_numpy(float)
    plain = run_script(PLAIN, "plain", name=name, x=x, y=y, x_test=x[::3], options=QUICK, seed=7)
    sample(name, x, y).save(tmp_path / "fit")
    fit = pr.load(tmp_path / "fit")
    np.testing.assert_allclose(fit.yhat_train, plain["train"], atol=1e-8)
    drawn = ndtr(plain["test"]) if name == "pbart" else plain["test"]
    np.testing.assert_allclose(fit.predict(x[::3]), drawn, atol=1e-6)

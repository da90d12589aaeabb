import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import Lasso, LinearRegression
from sklearn.pipeline import make_pipeline

import pyrbridge as pr
from pyrbridge.fitthefit import ensemble
from pyrbridge.fitthefit.fitters.native_bart import NativeBartFitter


def fit(*data, **options):
    return pr.fit_the_fit(*data, **{"engine": "native", **options})


def test_the_r_engine_is_dbarts_and_rpart_and_chooses_friedmans_five():
    found = pr.fit_the_fit("y ~ .", pr.datasets.friedman(1000), engine="r", seed=1)
    assert set(found.order[:5]) == set(found.choose()) == {"x1", "x2", "x3", "x4", "x5"}
    assert found.provenance.engine == "r"
    assert {"R", "dbarts", "rpart"} <= set(found.provenance.versions)
    assert found.draws.shape == (1000, 1000) and found.sigma.mean() == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("fitter", ["native", "dbarts", "BART"])
@pytest.mark.parametrize("response", ["y", "event"])
def test_every_bart_fits_both_responses_at_future_rows(table, x, quick, fitter, response):
    shuffled = x[400:].iloc[:, ::-1].assign(extra=0)
    found = fit(x[:400], table[response][:400], fitter=fitter, future=shuffled, **quick)
    truth = table["y"][400:] if response == "y" else 1.0 * (table["event"][400:] == "yes")
    assert set(found.order[:3]) == {"a", "g", "b"}
    assert found.draws.shape == (100, 200) and found.fits.shape == (200, 5)
    assert np.corrcoef(found.fitted, truth)[0, 1] > 0.7
    assert found.fitted.mean() == pytest.approx(truth.mean(), abs=0.15 * truth.std())
    np.testing.assert_allclose(found.draws.mean(axis=0), found.fitted, atol=1e-6)
    assert (found.sigma is None) == (response == "event")


@pytest.mark.parametrize("fitter", ["native", "dbarts", "BART"])
def test_future_rows_equal_to_the_data_give_the_same_fit(table, x, quick, fitter):
    options = {**quick, "fitter": fitter, "max_size": 1}
    plain, again = (fit(x, table["event"], future=f, **options) for f in (None, x))
    np.testing.assert_allclose(plain.draws, again.draws, atol=2e-5)  # single precision


def test_the_future_rows_decide_what_matters(table, x, quick):
    found = fit(x, table["y"], future=x.assign(a=0.5, g="p"), **quick)
    assert found.order[0] == "b" and found.choose() == ["b"]
    assert "depends on a, g, but this fit does not" in str(found)


def test_a_seed_gives_one_result_on_any_number_of_cores(table, quick, numeric):
    again = fit("y ~ . - event", table[:400], n_jobs=2, **quick)
    np.testing.assert_array_equal(again.draws, numeric.draws)
    assert again.path.equals(numeric.path) and again.fits.equals(numeric.fits)
    assert not np.allclose(again.draws[0], again.draws[50])


def test_both_engines_get_the_same_posterior(table, quick, by_big_tree):
    in_r = pr.fit_the_fit("y ~ . - event", table[:400], engine="r", max_size=2, **quick)
    np.testing.assert_array_equal(in_r.draws, by_big_tree.draws)
    np.testing.assert_allclose(in_r.fits[1], by_big_tree.fits[1])


def test_an_option_that_only_dbarts_has_implies_it(x, table, quick):
    options = {**quick, "fitter_options": {"ntree": 10, "usequants": True}, "max_size": 1}
    assert fit(x, table["y"], **options).fitter == "dbarts"
    with pytest.raises(pr.InputError, match="usequants"):
        fit(x, table["y"], fitter="native", **options)


@pytest.mark.parametrize(
    ("estimator", "response"),
    [(make_pipeline(RandomForestRegressor(20)), "y"), (RandomForestClassifier(20), "event")],
)
def test_an_estimator_is_cloned_and_seeded(x, table, estimator, response):
    first, second = (fit(x, table[response], fitter=estimator, seed=3) for _ in range(2))
    assert first.order[0] == "a" and first.path.equals(second.path)
    assert first.choose()[:3] == ["a", "g", "b"]
    assert not hasattr(estimator, "n_features_in_")
    assert first.draws is None and first.metrics == ()
    with pytest.raises(pr.InputError, match="draws"):
        first.distances()


def test_the_users_draws_give_what_barts_own_did(table, numeric):
    data = ("y ~ . - event", table[:400])
    found = fit(*data, fitter=numeric.draws.reshape(2, 50, -1), sigma=numeric.sigma, seed=1)
    assert found.order[:3] == numeric.order[:3] and "R" not in found.provenance.versions
    ours, theirs = (result.distances("excess_sigma")[1] for result in (found, numeric))
    np.testing.assert_allclose(ours, theirs, rtol=0.02)


def test_the_users_draws_follow_rows_that_are_dropped(table, numeric):
    holed = table[:400].assign(u=table["u"].mask(table.index == 7))
    with pytest.warns(pr.DataWarning, match="'u'"):
        found = fit("y ~ . - event", holed, fitter=numeric.draws)
    pd.testing.assert_series_equal(found.fitted, numeric.fitted.drop(7), atol=1e-6)


@pytest.mark.parametrize(
    ("response", "options", "named"),
    [
        ("y", {"fitter": "forest"}, "fitter"),
        ("y", {"fitter": {}}, "fitter"),
        ("y", {"fitter": LinearRegression}, "instance"),
        ("y", {"fitter": RandomForestClassifier()}, "classifier"),
        ("event", {"fitter": LinearRegression()}, "predict_proba"),
        ("y", {"fitter": np.ones((5, 7))}, "600"),
        ("y", {"fitter": np.ones(600)}, "search_subsets"),
        ("y", {"fitter": np.full((5, 600), np.nan)}, "missing"),
        ("event", {"fitter": np.full((5, 600), 2.0)}, "probabilities"),
        ("y", {"fitter": np.ones((5, 600)), "sigma": [1, 2]}, "sigma"),
        ("y", {"sigma": 1.0}, "sigma"),
        ("y", {"draws": 3}, "draws"),
        ("y", {"fitter_options": {"ntrees": 5}}, "ntrees"),
        ("y", {"fitter_options": {"ndpost": 50}, "fitter": "dbarts"}, "draws"),
        ("y", {"fitter_options": {"binaryOffset": 1}}, "binaryOffset"),
        ("event", {"family": "poisson"}, "event|poisson"),
    ],
)
def test_a_bad_option_is_named(x, table, response, options, named):
    with pytest.raises(pr.InputError, match=named):
        fit(x, table[response], **options)


def test_too_many_draws_are_refused_before_any_is_drawn(x, table):
    with pytest.raises(pr.LimitError, match="draws"):
        fit(x, table["y"], draws=1_000_000)


@pytest.mark.parametrize("fitter", ["native", "dbarts"])
def test_too_many_trials_are_refused(x, fitter):
    counts = x.assign(wins=2000 * (x["a"] > 0.5), losses=2000)
    with pytest.raises(pr.LimitError, match="trial"):
        fit("cbind(wins, losses) ~ a", counts, fitter=fitter)


def test_a_constant_fit_is_an_error(x, table):
    with pytest.raises(pr.FitError, match="same at every"):
        fit(x, table["y"], fitter=Lasso(alpha=100))


def test_a_checkpoint_resumes_without_sampling_again(tmp_path, monkeypatch, table, quick, numeric):
    def run(**more):
        return fit("y ~ . - event", table[:400], checkpoint=tmp_path / "run", **quick, **more)

    calls, score = [], ensemble._losses

    def interrupted(*job):
        calls.append(1)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return score(*job)

    monkeypatch.setattr(ensemble, "_losses", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run()
    monkeypatch.delattr(NativeBartFitter, "chain")
    resumed = run()
    assert len(calls) == 5 + 1  # each size once, and the job that was cut short
    assert resumed.path.equals(numeric.path) and resumed.distances().equals(numeric.distances())
    for other in ({"direction": "backward"}, {"future": table[400:]}, {"fitter": "BART"}):
        with pytest.raises(pr.InputError, match=next(iter(other))):
            run(**other)


def test_each_stage_shows_one_bar(capsys, x, table, quick):
    fit(x, table["y"], progress=True, **quick)
    finished = [line.split("\r")[-1] for line in capsys.readouterr().err.split("\n") if line]
    assert [line.partition("|")[0] for line in finished] == [
        f"{stage}: 100%" for stage in ("BART", "Evidence", "Subset search", "Subset fits")
    ]


def test_a_saved_result_measures_and_chooses_without_r(tmp_path, numeric):
    prices = {"a": 9.0, "b": 0.1, "g": 0.1, "u": 0.1, "v": 0.1}
    figures = f"(r.distances('excess_sigma').sum().sum(), r.choose(), r.choose({prices}), str(r))"
    numeric.save(tmp_path / "fit")
    script = (
        "import subprocess, sys, pyrbridge as pr, pyrbridge.r.transport.bridge as bridge\n"
        "bridge.run_script = subprocess.Popen.__init__ = None\n"
        f"r = pr.load(sys.argv[1]); print(ascii({figures}))"
    )
    said = subprocess.check_output([sys.executable, "-c", script, tmp_path / "fit"], text=True)
    assert said.strip() == ascii(eval(figures, {"r": numeric}))

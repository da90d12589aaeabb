import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss

import pyrbridge as pr


@pytest.fixture(scope="module")
def refitted(numeric, table):
    return numeric.refit(table[400:])


def test_refits_come_closer_than_big_trees_and_leave_the_original_alone(by_big_tree):
    refitted = by_big_tree.refit()
    assert refitted.refitted and not by_big_tree.refitted and refitted.path.equals(by_big_tree.path)
    assert refitted.loss[3] < by_big_tree.loss[3] / 2
    tolerance = refitted.distances(difference=True)[3].max()
    assert by_big_tree.distances(difference=True)[3].min() > tolerance
    assert refitted.choose(tolerance=tolerance) == refitted.choose() == ["a", "g", "b"]


def test_test_error_falls_to_the_noise_once_the_signals_are_in(refitted):
    rmse = refitted.test_error["rmse"]
    assert rmse[1] > rmse[2] > rmse[3] == pytest.approx(0.5, abs=0.1)


def test_refits_do_not_depend_on_cores_other_sizes_or_test_rows(numeric, refitted):
    alone = numeric.refit(sizes=2, n_jobs=2)
    np.testing.assert_allclose(alone.fits[2], refitted.fits[2], atol=1e-4)  # single precision


def test_errors_follow_their_definitions(numeric, binary, table, x):
    train, test = table[:400], table[400:]
    linear = numeric.refit((x[400:], test["y"]), sizes=[1], fitter=LinearRegression())
    errors = LinearRegression().fit(train[["a"]], train["y"]).predict(test[["a"]]) - test["y"]
    expected = [np.sqrt(np.mean(errors**2)), errors.abs().mean(), np.sum(errors**2)]
    np.testing.assert_allclose(linear.test_error.loc[1], expected)
    assert list(linear.test_error.index) == [1, 5]

    logistic = binary.refit(test, sizes=[1], fitter=LogisticRegression())
    p = LogisticRegression().fit(train[["a"]], train["event"]).predict_proba(test[["a"]])[:, 1]
    errors = p - (test["event"] == "yes")
    deviance = 2 * log_loss(test["event"], p, normalize=False)
    expected = [np.sqrt(np.mean(errors**2)), errors.abs().mean(), deviance]
    np.testing.assert_allclose(logistic.test_error.loc[1], expected)


@pytest.mark.parametrize("kind", ["numeric", "binary"])
def test_a_saved_result_refits_by_the_other_package_on_one_test_row(tmp_path, request, kind, table):
    request.getfixturevalue(kind).save(tmp_path / "fit")
    pr.load(tmp_path / "fit").refit(table[-1:], sizes=[1], fitter="BART").save(tmp_path / "fit")
    loaded = pr.load(tmp_path / "fit")
    assert loaded.provenance.options["refit"]["fitter"]["name"] == "BART"
    assert loaded.loss[5] < loaded.loss[1] and np.isfinite(loaded.test_error).all(axis=None)


def test_bad_sizes_and_test_rows_without_a_response_are_named(numeric, x):
    with pytest.raises(pr.InputError, match="sizes"):
        numeric.refit(sizes=[6])
    with pytest.raises(pr.InputError, match="'y'"):
        numeric.refit(x)

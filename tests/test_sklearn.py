import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

import pyrbridge as pr
from pyrbridge.sklearn import BayesianSelector, FitTheFitSelector, FrequentistSelector

QUICK_BART = {"draws": 40, "chains": 1, "burn_in": 40, "fitter_options": {"ntree": 20}}
each_selector = pytest.mark.parametrize(
    "make",
    [FrequentistSelector, BayesianSelector, lambda **k: FitTheFitSelector(options=QUICK_BART, **k)],
    ids=["frequentist", "bayesian", "fit-the-fit"],
)


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 3)), columns=["noise", "body fat", "more noise"])
    X.insert(1, "site", rng.choice(["a", "b", "c"], 200))
    # An error orthogonal to the noise columns, so that they cannot matter by chance.
    noise, error = X[["noise", "more noise"]].to_numpy(), rng.normal(size=200) / 2
    error -= noise @ np.linalg.lstsq(noise, error)[0]
    return X, 2 * X["body fat"] + 3 * (X.site == "b") + error


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [
        FrequentistSelector(replicates=10),
        BayesianSelector(engine="native"),
        FitTheFitSelector(options=QUICK_BART),
    ]
)
def test_scikit_learns_estimator_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or one check is skipped
    check(estimator)


@each_selector
def test_a_pipeline_keeps_text_columns_whole(make, data):
    encode = (OneHotEncoder(), make_column_selector(dtype_exclude="number"))
    pipeline = make_pipeline(
        make(random_state=0).set_output(transform="pandas"),
        make_column_transformer(encode, remainder="passthrough"),
        LinearRegression(),
    )
    assert cross_val_score(pipeline, *data, cv=2, error_score="raise").min() > 0.9
    selector = pickle.loads(pickle.dumps(pipeline.fit(*data)[0]))
    assert list(selector.get_feature_names_out()) == ["site", "body fat"]
    pd.testing.assert_frame_equal(selector.transform(data[0]), data[0][["site", "body fat"]])


@each_selector
def test_a_removed_column_does_not_shift_the_mask(make, data):
    X, y = data
    X = np.column_stack([np.ones(200), X["noise"], X["noise"], X["body fat"], X.site == "b"])
    with pytest.warns(pr.DataWarning, match="'x1'.*'x3'"):
        assert list(make(random_state=0).fit(X, y).get_support(indices=True)) == [3, 4]


def test_the_figures_are_those_of_the_verbs(data):
    weights = np.arange(200) % 3
    fitted = FrequentistSelector("forward_aic", random_state=5).fit(*data, weights=weights)
    direct = pr.frequentist_pip(*data, methods=["forward_aic"], weights=weights, seed=5)
    np.testing.assert_array_equal(fitted.pip_, direct.pip["forward_aic"])
    direct = pr.bayesian_pip(*data, g="RIC").pip[data[0].columns]
    np.testing.assert_array_equal(
        BayesianSelector(g="RIC", engine="native").fit(*data).pip_, direct
    )


def test_a_pip_on_the_threshold_is_out_for_the_frequentist_and_in_for_the_bayesian(data):
    for selector, kept in (
        (FrequentistSelector(random_state=1), False),
        (BayesianSelector(engine="native"), True),
    ):
        pip = selector.fit(*data).pip_[0]
        assert selector.set_params(threshold=pip).fit(*data).get_support()[0] == kept


def test_a_classifiers_grid_search_tunes_the_selector(data):
    X, y = data[0].drop(columns="site"), np.where(data[1] > 1, "high", "low")
    pipeline = make_pipeline(
        FrequentistSelector(replicates=20, random_state=0), LogisticRegression()
    )
    grid = {"frequentistselector__threshold": [0.2, 0.8]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, y)
    assert search.best_estimator_[0].result_.design.family == "binomial"
    assert search.best_score_ > 0.7


def test_the_default_frequentist_selector_takes_more_columns_than_rows():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 200))
    y = 2 * x[:, 3] - 2 * x[:, 50] + rng.normal(size=80)
    selector = FrequentistSelector(replicates=50, random_state=1).fit(x, y)
    assert selector.get_support(indices=True).tolist() == [3, 50]

import warnings
from dataclasses import replace
from functools import cache

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.ensemble import RandomForestRegressor

import pyrbridge as pr
from pyrbridge.running.provenance import Provenance
from pyrbridge.studies.claims import Claim, ValidationResult
from pyrbridge.validation.claims import judged, not_run, within

matplotlib.use("agg")

# Every result is made from these names, so that every figure and page meets them.
NAMES = ["$a_$ and $b^$", "_hidden", "体重", '<script>"&amp;', "size"]
QUICK_BART = {"draws": 60, "chains": 2, "burn_in": 30, "fitter_options": {"ntree": 20}}
NATIVE = {"engine": "native", "seed": 1}


@cache
def data(rows=120):
    rng = np.random.default_rng(5)
    X = pd.DataFrame(rng.normal(size=(rows, len(NAMES))), columns=NAMES)
    X["<i>g"] = rng.choice(["$lo_$", "_mid", "高"], rows)
    y = X[NAMES[0]] + 0.8 * X[NAMES[1]] + 0.2 * X[NAMES[2]] + 1.5 * (X["<i>g"] == "高")
    return X, (y + rng.normal(size=rows)).rename("$y_$ <b>")


def binary():
    X, y = data()
    return X, y > y.median()


def with_gaps():
    X, y = data()
    return X.assign(size=X["size"].mask(X.index % 7 == 0)), y


def noise(columns=3, rows=60):
    rng = np.random.default_rng(2)
    return rng.normal(size=(rows, columns)), rng.normal(size=rows)


def no_terms():
    return "y ~ 1", pd.DataFrame({"y": noise()[1]})


def counts():
    X, y = data()
    return X, np.random.default_rng(3).poisson(np.exp(y / 3))


def validation(**claims):
    record = Provenance("validate", "native", 1, {}, "", 0, {"python": "3"})
    return ValidationResult(claims=claims, provenance=record)


def disagreeing():
    result = made("crosscheck")
    table = result.table.copy()
    table.loc[table.index[-1], ["native", "difference", "agrees"]] = 1234.5, np.inf, False
    return replace(result, table=table)


def first_column(X, y):
    return [X.columns[0]]


MAKERS = {
    "stepwise": lambda: pr.stepwise(*data()),
    "frequentist": lambda: pr.frequentist_pip(*data(), replicates=40, seed=1),
    "evaluation": lambda: made("frequentist").ladder(),
    "classifiers": lambda: pr.evaluate(*binary(), links=["logit", "probit"], replicates=10, seed=1),
    "bayesian": lambda: pr.bayesian_pip(*data(), **NATIVE),
    "sampled": lambda: pr.bayesian_pip(*data(), search="mcmc", draws=2000, **NATIVE),
    "imputed": lambda: pr.bayesian_pip(*with_gaps(), impute=2, **NATIVE),
    "subsets": lambda: pr.search_subsets(*data(), direction="all", max_size=3, **NATIVE),
    "fit_the_fit": lambda: pr.fit_the_fit(*data(), **QUICK_BART, **NATIVE),
    "refit": lambda: made("fit_the_fit").refit(data(40), sizes=[1, 3]),
    "binary fit": lambda: pr.fit_the_fit(*binary(), future=data(40)[0], **QUICK_BART, **NATIVE),
    "forest fit": lambda: pr.fit_the_fit(*data(), fitter=RandomForestRegressor(10), **NATIVE),
    "bart": lambda: pr.r.wbart(*data(), ntree=10, ndpost=40, nskip=20, seed=1),
    "native bart": lambda: pr.bart(*data(), ntree=10, ndpost=40, sparse=True, seed=1),
    "binary bart": lambda: pr.r.pbart(*binary(), ntree=10, ndpost=40, nskip=20, seed=1),
    "tree": lambda: pr.r.rpart(*data(), seed=1),
    "class tree": lambda: pr.r.rpart(*binary(), method="class", xval=0, seed=1),
    "comparison": lambda: pr.compare(
        *data(), select="all_rows", replicates=40, fit_the_fit=QUICK_BART, **NATIVE
    ),
    "reselected": lambda: pr.compare(
        *counts(),
        family="poisson",
        methods=["frequentist", "bayesian"],
        replicates=10,
        scored_splits=3,
        **NATIVE,
    ),
    "trees alone": lambda: pr.compare(
        *data(), methods="fit_the_fit", replicates=5, fit_the_fit=QUICK_BART, **NATIVE
    ),
    "stability": lambda: pr.stability_selection(*data(), q=2, pfer=1, seed=1),
    "inclusion path": lambda: pr.inclusion_path(*data(), replicates=20, seed=1),
    "noise baseline": lambda: pr.noise_baseline(*data(), replicates=20, permutations=20, seed=1),
    "simulation": lambda: pr.simulate(
        n=[60, 100],
        p=5,
        methods={"_f$_$": "frequentist_pip", "<b>": "bayesian_pip", "mine": first_column},
        replicates=3,
        seed=1,
    ),
    "null simulation": lambda: pr.simulate(
        n=60, p=4, active=0, methods=["stepwise_bic"], replicates=3, seed=1
    ),
    "crosscheck": lambda: pr.crosscheck(pr.stepwise, *data()),
    "disagreement": disagreeing,
    "validation": lambda: validation(
        bodyfat=(
            within("Table 11", "weight", 0.576, 0.5609123, 0.095),
            within("Table 11", "wrist", 0.698, 0.2, 0.086),
            within("Figure 11", "height", 0.04282675, 0.042826753, 5e-9),
            judged("Figure 10", "core", "a, b", "a, b", "exactly", True),
            Claim("Table 13", "MSE", 17.68, 18.44, "", "known difference", "It saw the test rows."),
        ),
        hockey=(not_run("Hockey", "order", "No data."),),
    ),
    "nothing run": lambda: validation(hockey=(not_run("Hockey", "order", "No data."),)),
    "empty stepwise": lambda: pr.stepwise(*no_terms()),
    "empty frequentist": lambda: pr.frequentist_pip(*no_terms(), replicates=5, seed=1),
    "empty bayesian": lambda: pr.bayesian_pip(*no_terms(), **NATIVE),
    "stump": lambda: pr.r.rpart(*noise(), cp=0.9, seed=1),
    "one noise column": lambda: pr.compare(
        *noise(1), replicates=3, fit_the_fit=QUICK_BART, **NATIVE
    ),
}
LARGE = {
    "57 terms": lambda: pr.frequentist_pip(*noise(57, 300), replicates=10, seed=1),
    "3,000 terms": lambda: pr.frequentist_pip(
        *noise(3000), methods=["forward_bic"], replicates=3, seed=1
    ),
}


@cache
def made(name):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pr.FitWarning)
        return (MAKERS | LARGE)[name]()


@pytest.fixture(name="made")
def made_by_name():
    return made


@pytest.fixture(params=MAKERS)
def result(request):
    return made(request.param)


@pytest.fixture
def every_result():
    return list(map(made, MAKERS))


@pytest.fixture
def names():
    return NAMES


@pytest.fixture
def ax():
    return Figure().subplots()

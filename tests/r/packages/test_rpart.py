from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pyrbridge as pr
from pyrbridge.r.transport.bridge import run_script

PLAIN = Path(__file__).with_name("plain_rpart.R")
MIXED = ["Ozone", "Solar.R", "Day", "band", "windy", "text", "date", "month", "third"]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"a": rng.random(400), "b": rng.poisson(3, 400), "t": rng.uniform(1, 3, 400)})
    x["g"] = pd.Categorical(rng.choice(list("pqrstu"), 400))
    y = 3 * x["a"] + x["g"].isin(["p", "t"]) - 0.3 * x["b"] + 0.3 * rng.normal(size=400)
    kinds = {"two": pd.qcut(y, 2, ["lo", "hi"]), "three": pd.qcut(y, 3, ["lo", "mid", "hi"])}
    return x.assign(y=y, count=rng.poisson(np.exp(y / 2)), **kinds)


@pytest.mark.parametrize(
    ("formula", "arguments"),
    [
        ("y ~ a + b + g", {}),
        ("y ~ a + b + g", {"cp": 1e-5, "minsplit": 4, "maxsurrogate": 0}),
        ("y ~ a + b + g", {"cp": 1e-5, "minsplit": 4, "usesurrogate": 0}),
        ("y ~ a + g", {"weights": np.linspace(1, 3, 300), "control": {"maxdepth": 3}}),
        ("y ~ a + g", {"cost": np.array([5.0, 1.0])}),
        ("y ~ t", {"cp": 0.9}),
        ("two ~ a + b + g", {"parms": {"split": "information"}}),
        ("three ~ a + b + g", {}),
        ("count ~ a + g + offset(log(t))", {"method": "poisson"}),
    ],
)
def test_a_saved_tree_is_that_of_plain_r(tmp_path, table, formula, arguments):
    train, new = table[:300], table[300:]
    plain = run_script(
        PLAIN, "plain", formula=formula, data=train, new=new, arguments=arguments, seed=3
    )
    pr.r.rpart(formula, train, seed=3, **arguments).save(tmp_path / "tree")
    tree = pr.load(tmp_path / "tree")
    assert list(tree.frame["var"]) == list(plain["var"]) and "leaves" in str(tree)
    np.testing.assert_allclose(tree.cptable, plain["cptable"])
    np.testing.assert_allclose(tree.predict(), plain["fitted"])
    np.testing.assert_allclose(tree.predict(new), plain["predicted"])
    for name, importance in dict(plain["importance"]).items():
        assert tree.variable_importance[name] == pytest.approx(importance[0])


def test_a_level_that_a_node_never_saw_is_routed_as_in_r(table):
    train, new, arguments = table[:300], table[300:], {"cp": 1e-5, "minsplit": 4}
    data = {"formula": "y ~ a + b + g", "data": train}
    plain = run_script(PLAIN, "plain", **data, new=new, arguments=arguments, seed=3)
    np.testing.assert_allclose(pr.r.rpart(**data, **arguments).predict(new), plain["predicted"])


@pytest.mark.parametrize("terms", ["agegp + alcgp + tobgp", "factor(agegp) + ordered(ncontrols)"])
@pytest.mark.parametrize("without", ["", "45-54"])
def test_an_ordered_factor_is_split_in_its_order(terms, without):
    data = pr.r.data("esoph").query("agegp != @without")
    call = {"formula": f"ncases ~ {terms}", "data": data}
    arguments = {"cp": 1e-4, "minsplit": 4}
    plain = run_script(PLAIN, "plain", **call, new=data, arguments=arguments, seed=3)
    tree = pr.r.rpart(**call, seed=3, **arguments)
    np.testing.assert_allclose(tree.predict(data), plain["predicted"])
    np.testing.assert_allclose(tree.cptable, plain["cptable"])


def test_classes_and_names_come_back_unchanged(table):
    x = table[["a", "b", "g"]].set_axis(['x"); stop("', "y", "体重"], axis="columns")
    tree = pr.r.rpart(x, table["three"])
    assert set(tree.frame["var"]) == {*x.columns, "<leaf>"}
    assert list(tree.predict(x).columns) == ["lo", "mid", "hi"]
    assert np.mean(tree.predict(x, type="class") == table["three"]) > 0.8


@pytest.mark.parametrize(
    "option", [{"cp": "big"}, {"minsplit": 0}, {"maxdepth": 31}, {"depth": 2}, {"method": "exp"}]
)
def test_a_bad_option_is_named(table, option):
    with pytest.raises(pr.InputError, match=next(iter(option))):
        pr.r.rpart("y ~ a", table, **option)


def assert_as_in_r(formula, data, new, folder, **arguments):
    plain = run_script(
        PLAIN, "plain", formula=formula, data=data, new=new, arguments=arguments, seed=3
    )
    pr.r.rpart(formula, data, seed=3, **arguments).save(folder / "tree")
    tree = pr.load(folder / "tree")
    assert list(tree.frame["var"]) == list(plain["var"]) and len(tree.frame) > 1
    np.testing.assert_allclose(tree.cptable, plain["cptable"])
    np.testing.assert_allclose(tree.predict(), plain["fitted"])
    np.testing.assert_allclose(tree.predict(new), plain["predicted"])
    for name, importance in dict(plain["importance"]).items():
        assert tree.variable_importance[name] == pytest.approx(importance[0])
    return tree


@pytest.mark.filterwarnings("ignore:Dropped", "ignore:contrasts dropped")
@pytest.mark.parametrize("response", ["Temp", "hot"])
@pytest.mark.parametrize(
    "arguments",
    [{}, {"usesurrogate": 1}, {"usesurrogate": 0}, {"maxsurrogate": 0}, {"surrogatestyle": 1}],
)
def test_missing_predictors_follow_surrogates(tmp_path, mixed, response, arguments):
    data = mixed[MIXED].mask(np.random.default_rng(1).random((153, len(MIXED))) < 0.3)
    data = data.astype({"windy": "boolean"}).assign(y=mixed[response])
    data.iloc[:2, :-1] = None
    tree = assert_as_in_r("y ~ .", data[::2], data, tmp_path, cp=1e-3, minsplit=6, **arguments)
    assert len(tree.where) == 76 and "Kept" in str(tree)
    np.testing.assert_array_equal(tree.predict(tree.design), tree.predict(data[2::2]))


@pytest.mark.parametrize("response", ["Mileage", "Type", "factor(Disp. %/% 100)"])
def test_cars_with_missing_reliability(tmp_path, response):
    cars = pr.r.data("car.test.frame", "rpart")
    terms = "Reliability + Country + Price + I(HP > 100)"
    assert_as_in_r(f"{response} ~ {terms}", cars, cars, tmp_path, minsplit=5)


def test_a_column_may_be_mostly_missing_constant_or_a_copy(tmp_path, mixed):
    data = mixed.assign(rare=mixed["Temp"].where(mixed["Day"] < 9), one=1, copy=mixed["Wind"])
    formula, cost = "Temp ~ rare + one + Wind + copy", np.array([1.0, 1.0, 2.0, 1.0])
    assert_as_in_r(formula, data, data, tmp_path, cost=cost)


def test_a_declared_level_without_training_rows_is_predicted(tmp_path, mixed):
    train = mixed[(mixed["Month"] != 7) & (mixed["band"] != "(8,10]")]
    assert_as_in_r("Temp ~ month + band + Ozone", train, mixed, tmp_path, minsplit=6)


@pytest.mark.parametrize("response", ["windy", "as.numeric(windy)", "date", "text", "band"])
def test_the_response_chooses_the_method_as_in_r(tmp_path, mixed, response):
    assert_as_in_r(f"{response} ~ Temp + Ozone + Day", mixed, mixed, tmp_path)


def test_unused_classes_have_no_probability(mixed):
    # R's own predict fails if the last class is unused.
    probabilities = pr.r.rpart("month ~ Temp", mixed).predict()
    assert list(probabilities) == list(mixed["month"].cat.categories)
    assert not probabilities[["4", "10"]].any(axis=None)
    np.testing.assert_allclose(probabilities.mean()["6"], 30 / 153)


@pytest.mark.parametrize("values", [[0, 1], [1, 2], [1, 5, 7]])
def test_numbers_as_classes_keep_their_values(table, values):
    y = np.array(values)[pd.qcut(table["a"], len(values), labels=False)]
    tree = pr.r.rpart(table[["a"]], y, method="class")
    np.testing.assert_array_equal(tree.predict(type="class"), y)


def test_a_cut_between_dates_is_shown_as_a_date(mixed):
    assert pr.r.rpart("Temp ~ date", mixed).frame["left"][1].startswith("< 1973-05-")


def test_the_design_of_a_tree_with_gaps_is_refused_elsewhere(mixed):
    with pytest.raises(pr.InputError, match="missing predictors"):
        pr.frequentist_pip(pr.r.rpart("Temp ~ Ozone + Wind", mixed).design)

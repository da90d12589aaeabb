import pickle

import numpy as np
import pandas as pd
import pytest

import pyrbridge as pr


def test_the_optimistic_ladder_adds_each_borderline_term_to_the_core(fat):
    result = pr.frequentist_pip("brozek ~ .", fat, replicates=300, seed=1)
    ladder, terms = result.ladder(select="all_rows"), result.core + result.borderline
    assert list(ladder.summary().index) == ["core", *(f"+ {term}" for term in result.borderline)]
    top = pr.evaluate("brozek ~ " + " + ".join(terms), fat, replicates=300, seed=1)
    pd.testing.assert_series_equal(
        ladder.summary().iloc[-1], top.summary().iloc[0], check_names=False
    )
    assert "optimistic" in repr(ladder) and "paired" not in repr(ladder)


def test_by_default_the_test_rows_have_no_say_in_the_ladder(fat):
    train, test = np.arange(170), np.arange(170, 247)
    spoilt = fat.assign(brozek=fat["brozek"].where(np.arange(247) < 170, 100 * fat["ankle"]))
    clean, other = (
        pr.frequentist_pip("brozek ~ .", data, seed=1).ladder(splits=[(train, test)]).selected
        for data in (fat, spoilt)
    )
    assert clean["terms"][0] == other["terms"][0]
    assert "abdomen" in clean["terms"][0]


def test_each_rung_holds_the_one_below_it(fat):
    result = pr.frequentist_pip("brozek ~ .", fat, keep="age", seed=1)
    ladder = result.ladder()
    assert ladder.splits == result.splits[:20]
    rungs = ladder.selected.pivot(index="replicate", columns="model", values="terms").map(set)
    assert (rungs["core"] <= rungs["core + 1"]).all() and (rungs["core"] >= {"age"}).all()
    assert (rungs["core"] < rungs["core + 1"]).any()


def test_on_noise_only_the_optimistic_ladder_seems_to_predict():
    generator = np.random.default_rng(0)
    x, y = generator.normal(size=(100, 30)), generator.normal(size=100)
    result = pr.frequentist_pip(x, y, replicates=100, seed=1)
    empty = pr.evaluate("y ~ 1", pd.DataFrame({"y": y}), replicates=20, seed=1)
    optimistic, honest = (
        result.ladder(select=select, replicates=20).summary()["test_mse"].iloc[-1]
        for select in ("all_rows", "each_split")
    )
    assert optimistic < empty.summary()["test_mse"].item() < honest


def test_a_python_selector_is_remembered_but_not_saved(fat):
    methods = {"mine": lambda X, y: ["abdomen"]}
    result = pr.frequentist_pip("brozek ~ .", fat, methods=methods, replicates=3, seed=1)
    assert set(result.ladder().selected["terms"]) == {("abdomen",)}
    copy = pickle.loads(pickle.dumps(result))
    with pytest.raises(pr.InputError, match="'mine' again"):
        copy.ladder()
    assert copy.ladder(selectors=methods).to_json() == result.ladder().to_json()

import numpy as np
import pandas as pd
import pytest

import pyrbridge as pr


def test_the_default_choice_is_the_signals(numeric, binary, by_big_tree):
    assert numeric.choose() == by_big_tree.choose() == ["a", "g", "b"]
    assert set(binary.choose()) == {"a", "g", "b"}


def test_the_default_choice_on_pure_noise_is_empty(x, quick):
    noise = np.random.default_rng(1).normal(size=len(x))
    assert pr.fit_the_fit(x, noise, engine="native", **quick).choose() == []


def test_one_price_minimises_loss_plus_price(numeric):
    fit = numeric.fitted
    losses = [fit.var(ddof=0), *(((numeric.fits[size] - fit) ** 2).mean() for size in range(1, 6))]
    sizes = set()
    for price in np.geomspace(0.01, 10, 30):
        size = np.argmin(losses + price * np.arange(6))
        assert numeric.choose(price) == numeric.order[:size]
        assert numeric.choose(dict.fromkeys(numeric.terms, price)) == numeric.order[:size]
        sizes.add(size)
    assert sizes >= {0, 1, 2, 3}


def test_a_dear_term_gives_way_to_a_cheap_stand_in(x, table):
    x = x.assign(proxy=x["a"] + 0.05 * np.random.default_rng(0).normal(size=len(x)))
    f = (6 * x["a"] + 3 * x["b"]).to_numpy()
    found = pr.fit_the_fit(x, f, fitter=f[None], engine="native", seed=1, max_size=2)
    prices = pd.Series(0.1, x.columns)
    assert found.choose(prices) == ["a", "b"]
    prices["a"] = 1.0
    assert set(found.choose(prices)) == set(found.choose(list(prices))) == {"proxy", "b"}


def test_a_tolerance_takes_the_smallest_subset_that_is_probably_within_it(numeric):
    two = numeric.distances(difference=True)[2]
    assert numeric.choose(tolerance=two.quantile(0.6), probability=0.5) == ["a", "g"]
    assert numeric.choose(tolerance=two.quantile(0.6), probability=0.9) == ["a", "g", "b"]
    ratio = numeric.distances("rmse_over_sigma")[1].max()
    assert numeric.choose(tolerance=ratio, metric="rmse_over_sigma", difference=False) == ["a"]


def test_a_tolerance_that_no_tree_meets_keeps_all_and_suggests_refitting(by_big_tree):
    with pytest.warns(pr.FitWarning, match="refit"):
        assert by_big_tree.choose(tolerance=0.001) == by_big_tree.order


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"price": -1}, "price"),
        ({"price": "cheap"}, "price"),
        ({"price": [1, 2]}, "price"),
        ({"price": {"a": 1}}, "'b'"),
        ({"price": {"z": 1}}, "'z'"),
        ({"price": 1, "tolerance": 1}, "not both"),
        ({"metric": "rmse"}, "tolerance"),
        ({"tolerance": 1, "probability": 90}, "probability"),
    ],
)
def test_a_bad_option_is_named(numeric, options, named):
    with pytest.raises(pr.InputError, match=named):
        numeric.choose(**options)

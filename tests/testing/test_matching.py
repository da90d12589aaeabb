import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import sparse

import pyrbridge as pr
from pyrbridge.testing import assert_matches

NAMED = pd.Series({"a": 1.0, "b": 2.0})
TABLE = pd.DataFrame({"x": [1.0, 2.0], "g": ["u", "v"]}, ["a", "b"])


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (1, np.array([1 + 1e-9])),
        (NAMED[::-1], NAMED),
        ({"b": 2, "a": 1}, NAMED),
        ([1, 2], NAMED),
        (pd.Series([1.0, 2.0]), NAMED),
        (TABLE.iloc[::-1, ::-1], TABLE),
        ({"fit": {"coef": NAMED[::-1]}, "n": 3}, {"n": 3.0, "fit": {"coef": NAMED}}),
        ([[1.0], [2.0, 3.0]], [1.0, np.array([2.0, 3.0])]),
        ([np.inf, 0.0], [np.inf, 0.0]),
        (pd.Categorical(["u", "v"]), np.array(["u", "v"], object)),
        (sparse.eye_array(2), np.eye(2)),
    ],
)
def test_equal_values_match_whatever_their_container_and_order(actual, expected):
    assert_matches(actual, expected)


@pytest.mark.parametrize(
    ("actual", "expected", "message"),
    [
        (pd.Series({"b": 1.0, "a": 2.0}), NAMED, r"\[a\]: Python 2.0, R 1.0"),
        (NAMED.rename({"b": "c"}), NAMED, "only Python has 'c', and only R has 'b'"),
        (NAMED[:1], NAMED, "only R has 'b'"),
        ({"a": 1}, {"a": 1, "b": 2}, "only R has 'b'"),
        (1.0, [1.0, 1.0], "shape"),
        ([], [1.0], "shape"),
        (np.ones((2, 1)), np.ones(2), "shape"),
        (1e300, np.inf, "R inf"),
        (-np.inf, np.inf, "R inf"),
        (1e-300, 0.0, "off by 1e-300"),
        ("1", 1, "Python 1, R 1"),
        (TABLE.assign(g=["u", "w"]), TABLE, r"\[b, g\]: Python w, R v"),
        (NAMED[["a", "a", "b"]], NAMED[["a", "b", "b"]], "repeated"),
    ],
)
def test_a_difference_is_named(actual, expected, message):
    with pytest.raises(AssertionError, match=message):
        assert_matches(actual, expected)


@pytest.mark.parametrize(
    "missing",
    [np.nan, None, pd.NA, np.ma.masked_array([5.0], [True]), pd.array([None], "Int64"), [None]],
)
def test_nothing_matches_a_missing_value_by_accident(missing):
    for actual, expected in ((5.0, missing), (missing, 5.0)):
        with pytest.raises(AssertionError, match="NA"):
            assert_matches(actual, expected, rtol=1e9, equal_na=True)
    with pytest.raises(AssertionError, match="equal_na=True"):
        assert_matches(np.nan, missing)
    assert_matches(np.nan, missing, equal_na=True)


def test_rs_own_missing_values_and_misspelt_entries_fail():
    with pytest.raises(AssertionError, match=r"\[0, 1\]: Python 999, R NA"):
        assert_matches([[1, 999], [3, 4]], pr.r.call("matrix", [1.0, 3.0, None, 4.0], 2))
    with pytest.raises(AssertionError, match="R NA"):
        assert_matches(1.0, pr.r.call("getElement", {"a": 1.0}, "b"))


def test_the_worst_differences_come_first_and_the_rest_are_counted():
    with pytest.raises(AssertionError) as failure:
        assert_matches(1 + np.arange(100) / 100, np.ones(100))
    lines = str(failure.value).splitlines()
    assert (
        lines[1].startswith("  [99]: Python 1.99") and lines[-1] == "  and 91 smaller differences"
    )


def test_statsmodels_coefficients_line_up_with_rs(mixed):
    ours = smf.ols("y ~ a * C(g) + np.log(t)", mixed).fit().params
    theirs = pr.r.call("coef", pr.r.call("lm", "y ~ a * g + log(t)", mixed))
    assert_matches(ours, theirs, rtol=1e-9)
    assert_matches(ours.rename({"a": "age"}), theirs, names={"age": "a"})

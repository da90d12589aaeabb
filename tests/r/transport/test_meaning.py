"""Values keep their meaning on the way to R and back."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import pyrbridge as pr

R, run = pr.r.call, pr.r.run
SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=40)


@pytest.fixture(scope="module")
def cars():
    return pr.r.data("mtcars").reset_index(drop=True)


@pytest.mark.parametrize("dtype", [float, "float32", object, "Float64", "float64[pyarrow]"])
def test_pandas_missing_value_is_na(dtype):
    column = pd.Series([1, 1, 2, 2, np.nan, np.nan]).astype(dtype)
    assert run("nlevels(factor(d$g)) + nlevels(factor(g))", d=column.to_frame("g"), g=column) == 4


def test_a_nan_written_into_a_frame_from_r_is_na():
    frame = pr.r.data("cars")
    frame.loc[0, "speed"] = np.nan
    assert run("identical(d$speed[1], NA_real_)", d=frame)


@pytest.mark.parametrize("code", ["c(1, 3, NA, 4)", "c(1L, 3L, NA, 4L)"])
@pytest.mark.parametrize("shape", ["matrix(x, 2, byrow = TRUE)", "x", "ts(x)"])
def test_no_comparison_passes_against_na(code, shape):
    value = run(f"local({{x <- {code}; {shape}}})")
    for compare in (np.testing.assert_allclose, np.testing.assert_array_equal):
        with pytest.raises((AssertionError, TypeError)):
            compare(np.reshape([1, 3, 999, 4], value.shape), value)


def test_keywords_reach_rs_spelling_or_are_refused(cars):
    test = R("pairwise.t.test", cars.mpg, cars.cyl, pool_sd=False, var_equal=True)
    assert test.p_value.loc["6", "4"] == pytest.approx(0.001287, abs=1e-6)
    assert len(R("MASS::lm.ridge", "mpg ~ wt + hp", cars, lambda_=[0.5, 1.0])["lambda"]) == 2
    assert R("sapply", pr.r.RList([[1, None]]), "sum", na_rm=True) == 1
    assert list(R("list", a_b=1, lower_tail=2)) == ["a_b", "lower_tail"]
    with pytest.raises(pr.RError, match=r"lower_tail.*lower\.tail"):
        R("mean", 1, lower_tail=False)


def test_text_is_a_formula_or_a_subset_only_where_r_expects_one(cars):
    plain = run("t.test(mpg ~ am, d, subset = wt > 2)$p.value", d=cars)
    assert R("t.test", "mpg ~ am", data=cars, subset="wt > 2").p_value == plain
    assert R("aov", "mpg ~ factor(cyl)", cars).df_residual == 29
    assert len(R("splines::interpSpline", "mpg ~ qsec", cars.drop_duplicates("qsec"))) > 1
    assert len(R("MASS::rlm", "mpg ~ wt", data=cars, weights="hp").w) == 32
    assert (R("identity", "a ~ b"), R("nchar", "~b"), R("head", "a ~ b")) == ("a ~ b", 2, "a ~ b")
    weighted = R("lm", "mpg ~ wt", cars.assign(weights=1.0), weights=cars.hp)
    assert (weighted["weights"] == cars.hp).all()


def test_a_time_series_keeps_its_period():
    passengers = np.log(pr.r.data("AirPassengers"))
    months = pd.period_range("1949-01", periods=144, freq="M")
    for series in (passengers, pd.Series(np.asarray(passengers), months)):
        fit = R("arima", series, order=[0, 1, 1], seasonal=[0, 1, 1])
        np.testing.assert_allclose(fit.coef, [-0.402, -0.557], atol=1e-3)
    assert R("start", np.diff(passengers)[12:]).tolist() == [1950, 2]
    assert R("frequency", np.log(pr.r.data("EuStockMarkets"))) == 260
    assert type(passengers.mean()) is np.float64


@pytest.mark.parametrize(
    "edit", [pd.DataFrame.copy, lambda d: d.assign(z=1), lambda d: d[["x", "wait", "g"]]]
)
def test_untouched_columns_keep_their_attributes(edit):
    make = """data.frame(g = C(gl(3, 2), sum), wait = as.difftime(c(1:5, NA) / 2, units = "days"),
                         x = structure(c(1:5, NA) / 3, label = "Dose"))"""
    assert run(f"identical(d[c('g', 'wait', 'x')], {make})", d=edit(run(make)))
    assert run("is.null(attributes(d$x))", d=run(make).assign(x=1.0))


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(32),
        pd.Index(np.arange(32)[::-1] * 2),
        pd.Index(np.arange(32) // 2),
        pd.date_range("2024-01-01", periods=32),
        pd.MultiIndex.from_product([range(16), ["a", "b"]]),
    ],
)
def test_row_labels_line_up_with_the_frame_that_was_sent(cars, index):
    data = cars.assign(wt=cars.wt.where(cars.hp != 110), id=range(1, 33)).set_axis(index)
    complete = data.dropna()
    fit = R("lm", "mpg ~ wt", data=data)
    for function in ("fitted", "rstandard", "cooks.distance", "model.matrix", "model.frame"):
        assert R(function, fit).index.equals(complete.index), function
    assert R("na.omit", data).index.equals(complete.index)
    assert R("predict", fit, data[5:9]).index.equals(data.index[5:9])
    assert R("head", data).index.equals(data.index[:6])
    few = run("resid(glm(carb ~ qsec, poisson, d, subset = cyl == 4))", d=data)
    assert few.index.equals(data.index[data.cyl == 4])


@pytest.mark.parametrize(
    ("code", "labels"),
    [
        ("sapply(split(d$mpg, d$cyl), mean)", ["4", "6", "8"]),
        ("table(d$cyl)", ["4", "6", "8"]),
        ("rowsum(d$mpg, as.integer(d$gear))", ["3", "4", "5"]),
        ("setNames(1:3, sort(unique(as.integer(d$cyl))))", ["4", "6", "8"]),
        ("sapply(setNames(nm = 2:4), sqrt)", ["2", "3", "4"]),
        ("with(subset(d, hp > 60), sapply(split(mpg, round(wt)), mean))", ["2", "3", "4", "5"]),
        ("tapply(d$mpg, round(d$wt), mean)", ["2", "3", "4", "5"]),
        ("kmeans(d, 2)$centers", ["1", "2"]),
    ],
)
def test_groups_are_not_taken_for_rows(cars, code, labels):
    assert list(run(code, d=cars).index) == labels


def test_products_of_whole_numbers_do_not_overflow_in_a_formula():
    data = pd.DataFrame({"p": np.arange(8) * 2000 + 40_000, "q": 50_000, "y": np.arange(8.0) ** 2})
    expected = np.polyfit(data.p * data.q, data.y, 1)[::-1]
    np.testing.assert_allclose(pr.r.glm("y ~ I(p * q)", data).coefficients, expected)
    np.testing.assert_allclose(R("lm", "y ~ I(p * q)", data).coefficients, expected)
    np.testing.assert_allclose(run("coef(lm(y ~ I(p * q), d))", d=data), expected)


TEXT = st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"]), max_size=4)
WHOLE = st.integers(-(2**31) + 1, 2**31 - 1)
DATES = st.dates(dt.date(1700, 1, 1), dt.date(2200, 1, 1))
TIMES = st.datetimes(dt.datetime(1950, 1, 1), dt.datetime(2050, 1, 1))
# Each pandas type, its polars type, R's class and their values.
KINDS = [
    ("float64", pl.Float64, "numeric", st.floats(allow_nan=False)),
    ("Float64", pl.Float64, "numeric", st.floats(allow_nan=False)),
    ("Int64", pl.Int32, "integer", WHOLE),
    ("boolean", pl.Boolean, "logical", st.booleans()),
    (None, pl.String, "character", TEXT),
    ("category", pl.Categorical, "factor", TEXT),
    (object, pl.Date, "Date", DATES),
    ("datetime64[us]", pl.Datetime, "POSIXct", TIMES),
]


@st.composite
def tables(draw):
    """Columns with a gap each. Repeating the rows reaches the paths for long text."""
    kinds = draw(st.lists(st.sampled_from(KINDS), min_size=1, max_size=4))
    times = draw(st.sampled_from([1, 300]))
    columns = [draw(st.lists(kind[3], min_size=3, max_size=3)) for kind in kinds]
    return kinds, [draw(st.permutations([*column, None])) * times for column in columns]


@SEEDED
@given(tables())
def test_any_frame_arrives_with_its_types_and_gaps_and_comes_back_equal(table):
    pairs = {f"c{j}": pair for j, pair in enumerate(zip(*table, strict=True))}
    frame = pd.DataFrame({name: pd.Series(x, dtype=kind[0]) for name, (kind, x) in pairs.items()})
    polars = pl.DataFrame({name: pl.Series(x, dtype=kind[1]) for name, (kind, x) in pairs.items()})
    seen = run("lapply(d, function(x) list(class(x)[1], which(is.na(x)) - 1))", d=frame)
    for name, (kind, values) in pairs.items():
        assert seen[name][0] == kind[2]
        assert np.ravel(seen[name][1]).tolist() == [i for i, x in enumerate(values) if x is None]
    assert run("identical(a, b)", a=frame, b=polars)
    assert_frame_equal(R("identity", frame), frame, check_exact=True)


@SEEDED
@given(st.integers(0, 10**6))
def test_any_r_value_goes_back_identical(seed):
    make = """local({
      set.seed(seed)
      make <- function(depth) {
        n <- sample(c(0, 1, 2, 6, 1200), 1)
        if (depth < 2 && runif(1) < 0.4) x <- lapply(seq_len(n <- n %% 7), \\(i) make(depth + 1))
        else x <- sample(list(
          c(TRUE, FALSE, NA), c(1L, -5L, NA), c(pi, NaN, NA, Inf), c("é", "", NA), c(1i, NA),
          factor(c("b", NA, "a")), .Date(c(1, NA)), .POSIXct(c(0.5, NA), "Asia/Tokyo"),
          as.difftime(c(1, NA), units = "hours")), 1)[[1]][sample(4, n, TRUE)]
        if (n < 2) return(x)
        switch(sample(5, 1), x, setNames(x, sample(n)), `dim<-`(x, c(n, 1)),
               list2DF(list(a = x, b = rev(x)))[n:2, ], structure(x, note = "kept"))
      }
      list(make(0))
    })"""
    assert run(f"identical(value, {make})", value=run(make, seed=seed), seed=seed)

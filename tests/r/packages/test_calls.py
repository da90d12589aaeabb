import numpy as np
import pytest

import pyrbridge as pr
from pyrbridge.r.packages.calls import call_source


def test_functions_by_bare_and_qualified_name():
    assert pr.r.call("sum", [1, 2]) == 3
    assert pr.r.call("stats::median", x=[1.0, 2.0, 9.0]) == 2
    assert pr.r.call("%in%", 1, [1, 2]) is True
    assert pr.r.call("[", [4, 5], 2) == 5


def test_underscores_stand_for_dots_only_where_r_has_no_such_argument():
    assert pr.r.call("mean", [1, None, 3], na_rm=True) == 2
    test = pr.r.call("t.test", [1.0, 2.0, 4.0], [1.0, 9.0], var_equal=True)
    assert test.method.strip() == "Two Sample t-test"
    assert list(pr.r.call("list", my_name=1, na_rm=2)) == ["my_name", "na_rm"]
    assert list(pr.r.call("data.frame", na_rm=[1, 2], my_name=[1, 2])) == ["na_rm", "my_name"]


@pytest.mark.parametrize("function", ["stop('x')", "function(x) x", "", None, "a::b::c"])
def test_code_is_not_a_function_name(function):
    with pytest.raises(pr.InputError, match="not the name of an R function"):
        pr.r.call(function)


def test_an_unknown_function_or_package_is_named():
    with pytest.raises(pr.RError, match="nosuch"):
        pr.r.call("stats::nosuch")
    with pytest.raises(pr.RUnavailableError, match="'nosuch' is not installed"):
        pr.r.call("nosuch::f")


def test_a_seed_lasts_from_call_to_call():
    pr.r.call("set.seed", 1)
    pr.r.data("cars")
    assert pr.r.call("sample", 10, 3).tolist() == [9, 4, 7]


def test_a_fit_can_be_passed_on():
    cars = pr.r.data("mtcars")
    fit = pr.r.call("lm", "mpg ~ poly(wt, 2) + drat", data=cars)
    assert pr.r.call("anova", fit).index.tolist() == ["poly(wt, 2)", "drat", "Residuals"]
    assert np.allclose(pr.r.call("predict", fit, cars.head(3)), fit.fitted_values.head(3))
    assert "drat" not in pr.r.call("step", fit, trace=0).coefficients


def test_a_result_nested_past_pythons_limit_is_refused():
    nest = pr.r.call("eval", pr.r.call("str2lang", "function(a, b) list(a)"))
    with pytest.raises(pr.Error, match=r"too deeply|stack"):
        pr.r.call("Reduce", nest, range(1200))


def test_relative_paths_follow_python(tmp_path, monkeypatch):
    pr.r.call("getwd")
    monkeypatch.chdir(tmp_path)
    pr.r.call("writeLines", "größe", "é.txt")
    assert (tmp_path / "é.txt").read_text(encoding="utf-8") == "größe\n"


def test_data_sets():
    births = pr.r.data("birthwt", "MASS")
    assert (births.shape, births["bwt"].sum()) == ((189, 10), 556527)
    assert len(pr.r.data("beaver1")) == 114
    with pytest.raises(pr.InputError, match="Try 'birthwt'"):
        pr.r.data("birthweight", "MASS")
    with pytest.raises(pr.InputError, match="It has none"):
        pr.r.data("x", "tools")
    with pytest.raises(pr.RUnavailableError, match="nosuch"):
        pr.r.data("x", "nosuch")


def test_versions():
    versions = pr.r.versions()
    assert {"R", "rpy2", "BMS", "BART", "dbarts", "rpart"} <= set(versions)
    assert versions["R"] in pr.r.call("get", "R.version.string")


def test_a_function_given_as_source():
    source = "twice <- function(x) 2 * x\nselect <- function(x, k) twice(x) + k  # größe"
    assert call_source(source, [1, 2], k=1).tolist() == [3, 5]
    assert call_source("function() 1") == 1
    with pytest.raises(pr.RError, match="must end with a function"):
        call_source("1 + 1")

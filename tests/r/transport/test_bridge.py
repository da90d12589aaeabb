import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pyrbridge as pr
from pyrbridge.r.transport.bridge import r_versions, run_script
from pyrbridge.running.job import Watch, running

PROBES = Path(__file__).with_name("probes.R")


def evaluate(code):
    return run_script(PROBES, "evaluate", code=code)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("c(a = 1.5)", np.array([1.5])),
        ("1L", np.array([1])),
        ("TRUE", np.array([True])),
        ("c(1L, NA)", np.array([1, np.nan])),
        ("c(TRUE, NA)", np.array([1, np.nan])),
        ("c('a', NA)", np.array(["a", None])),
        ("integer()", np.array([], int)),
        ("matrix(1:6, 2, dimnames = list(1:2, NULL))", np.array([[1, 3, 5], [2, 4, 6]])),
        ("matrix(1)", np.array([[1.0]])),
    ],
)
def test_every_vector_is_an_array_whatever_its_length(code, expected):
    np.testing.assert_array_equal(evaluate(code), expected, strict=True)


def test_lists_frames_and_raw_vectors():
    value = evaluate("list(a = NULL, b = list(as.raw(1)), c = data.frame(g = factor('x'), y = 2))")
    assert (value["a"], value["b"]) == (None, [b"\x01"])
    pd.testing.assert_frame_equal(value["c"], pd.DataFrame({"g": pd.Categorical(["x"]), "y": 2.0}))


@pytest.mark.filterwarnings("error")
def test_na_is_a_quiet_nan():
    assert np.isnan(evaluate("c(1, NA)") + 1).tolist() == [False, True]


def test_a_large_array_and_long_text_cross_whole():
    array = np.random.default_rng(0).random((3000, 1000))
    echoed = run_script(PROBES, "echo", x=[array, "é" * 100_000])
    assert np.array_equal(echoed[0], array)
    assert echoed[0].flags.writeable
    assert echoed[1][0] == "é" * 100_000


def test_an_error_is_raised_and_the_worker_lives_on():
    before = run_script(PROBES, "pid")
    with pytest.raises(pr.RError, match=r"^chol.default\(\): .*not positive"):
        evaluate("chol(matrix(-1))")
    with pytest.raises(pr.RError, match=r"^no name$"):
        evaluate("do.call(function() stop('no name'), list())")
    with pytest.raises(pr.RError, match=r"too deeply|stack"):
        evaluate("f <- function() f(); f()")
    with pytest.raises(pr.RError, match="cannot allocate"):
        evaluate("numeric(2^46)")
    assert run_script(PROBES, "pid") == before


def test_warnings_come_once_each_at_the_callers_line_even_before_an_error():
    with pytest.warns(pr.RWarning) as caught, pytest.raises(pr.RError, match=r"^größe$"):
        evaluate("for (i in 1:99) warning('again'); warning('体重'); stop('größe')")
    assert [str(warning.message) for warning in caught] == ["again", "体重"]
    assert caught[0].filename == __file__


def test_r_prints_nothing_and_leaves_no_plot(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_script(PROBES, "chatter") == 1
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())


def test_progress_reaches_the_job():
    seen = []
    with running(Watch(lambda _, done: seen.append((done, threading.get_ident())), None), 0):
        run_script(PROBES, "steps")
    assert seen == [(0.25, threading.get_ident()), (1.0, threading.get_ident())]


def test_blas_has_one_thread():
    threads = "length(dir('/proc/self/task'))"
    before, after = evaluate(f"c({threads}, {{crossprod(diag(500) + 1); {threads}}})")
    assert before == after == 2  # R's, and the one that waits on the pipe


def test_a_users_settings_do_not_reach_the_engines():
    previous = pr.r.call("options", digits=3)
    try:
        assert pr.r.call("getOption", "digits") == 3
        assert evaluate("getOption('digits')") == 7
    finally:
        pr.r.call("options", previous)


def test_each_call_starts_with_rs_default_generator():
    evaluate("RNGkind('Wichmann-Hill')")
    assert evaluate("set.seed(1); sample(10, 3)").tolist() == [9, 4, 7]


def test_versions_name_what_is_absent():
    assert r_versions("rpart")["rpart"] == evaluate("packageDescription('rpart')$Version")[0]
    for use in (r_versions, lambda name: evaluate(f"library({name})")):
        with pytest.raises(pr.RUnavailableError, match="pyrbridge r install nosuch"):
            use("nosuch")

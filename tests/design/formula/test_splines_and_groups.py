"""`ns`, `bs`, `cut` and `interaction`, against R on the raw frame."""

import numpy as np
import pandas as pd
import pytest

import pyrbridge as pr
from pyrbridge.design.build import build_design

pytestmark = pytest.mark.filterwarnings(
    "ignore::pyrbridge.DataWarning", "ignore::pyrbridge.RWarning"
)

SPLINES = [
    *(f"ns(x, {df})" for df in (1, 2, 3, 4, 7)),
    *(f"bs(x, df = {df})" for df in (3, 4, 8)),
    "ns(x) + bs(z)",
    "splines::ns(x, df = 3) * h + splines::bs(log(z), 4)",
    "ns(x, knots = c(0.5, -1)) + ns(z, 3, Boundary.knots = c(2.8, 1.2))",
    "ns(x, knots = quantile(x, c(0.35, 0.65)), Boundary.knots = quantile(x, c(0.05, 0.95)))",
    "ns(x, 2, intercept = TRUE) + ns(z, 5, intercept = TRUE)",
    "bs(x, degree = 1, knots = 0) + bs(z, 5, degree = 2, intercept = TRUE)",
    "bs(x, 5, Boundary.knots = c(-1, 1)) + ns(z, 3, Boundary.knots = range(z) + c(-1, 1))",
    "ns(pmax(x, 0), 5) + bs(pmin(z, 2.2), 6)",
    "ns(pmin(pmax(x, -0.2), 0.2), 3)",
    "ns(1e9 + 1e6 * x, 4) + ns(z / 1e9, 4)",
]
FIXED_GROUPS = [
    "cut(x, c(-Inf, -1, 0.12345, Inf)) + cut(z, c(0, 2, Inf))",
    "cut(wf.hp, c(5, 0, 2), include.lowest = TRUE) * h",
    "cut(wf.hp, c(0, 2, 5), include.lowest = TRUE, right = FALSE)",
    "cut(wf.hp, seq(0, 6, 2), right = FALSE) + cut(z, seq(from = 0, to = 4, length.out = 3))",
    "cut(z, c(0, 1.5, 2, 2.5, 4), labels = c('a', 'b', 'c', 'a')) + cut(x, -9:9, labels = FALSE)",
    "cut(z * 1000, c(0, 1500, 2500, 1e5), dig.lab = 4) + cut(x, c(-20, 1e-5, 20))",
    "interaction(g, h) + x",
    "interaction(g, flag, h, sep = '_', lex.order = TRUE, drop = TRUE)",
    "interaction(wf.hp, cut(z, c(0, 2, 4))):x",
    "pnorm(x) + qnorm(plogis(z)) + base::log(z) + stats::poly(x, 2)",
]
LEARNT_GROUPS = [
    "cut(x, 3) + cut(z * 1000, 4) + cut(wf.hp, 5)",
    "cut(z + 1e5, 3) + cut(x + 1e14, 2)",
    "cut(x, quantile(x), include.lowest = TRUE)",
    "cut(round(z, 2), quantile(round(z, 2), seq(0, 1, 0.1)), include.lowest = TRUE)",
    "cut(wf.hp, c(0, 2, 4))",
]


def uncentred(design):
    return design.matrix + design.centres


@pytest.mark.parametrize("terms", SPLINES + FIXED_GROUPS + LEARNT_GROUPS)
def test_labels_and_columns_are_those_of_r(terms, frame, in_r):
    frame.loc[:4, "y"] = np.nan  # knots and breaks are learnt before rows are dropped
    design = build_design(f"y ~ {terms}", frame)
    theirs = in_r("describe", formula=design.formula, data=frame)
    assert design.terms == tuple(theirs["labels"])
    assert design.columns == tuple(theirs["columns"])
    np.testing.assert_allclose(uncentred(design), theirs["matrix"], atol=1e-10)


@pytest.mark.parametrize("terms", SPLINES + FIXED_GROUPS)
def test_new_rows_are_coded_as_predict_codes_them(terms, frame, in_r):
    new = frame.tail(9)
    if terms in SPLINES:
        new = new.assign(x=np.linspace(-6, 6, 9), z=np.linspace(0.2, 5, 9))
    theirs = in_r("predict_matrix", formula=f"y ~ {terms}", data=frame, new=new)
    design = build_design(f"y ~ {terms}", frame)
    ours = uncentred(design.prediction_rows(new))
    np.testing.assert_allclose(ours, theirs, atol=1e-9)


@pytest.mark.parametrize("terms", LEARNT_GROUPS)
def test_new_rows_get_the_breaks_of_the_fitted_rows(terms, frame):
    design = build_design(f"y ~ {terms}", frame)
    again = design.prediction_rows(frame.iloc[design.rows[:3]])
    np.testing.assert_array_equal(again.matrix, design.matrix[:3])


def test_a_new_value_outside_the_breaks_is_an_error(frame):
    with pytest.raises(pr.InputError, match=r"'cut\(x, 3\)' is missing in 1 .* or undefined"):
        build_design("y ~ cut(x, 3)", frame).prediction_rows(pd.DataFrame({"x": [0, 99]}))


def test_extrapolating_a_b_spline_gives_a_warning(frame):
    with pytest.warns(pr.DataWarning, match="extrapolates a polynomial for 1 of"):
        build_design("y ~ bs(x, 4)", frame).prediction_rows(pd.DataFrame({"x": [0, 99]}))


def test_a_saved_model_predicts_as_the_r_wrapper_does(frame, tmp_path):
    formula = "y ~ splines::ns(x, 3) + bs(z, 4) + cut(wf.hp, c(-Inf, 2, Inf)) + interaction(g, h)"
    old, new = frame.head(200), frame.tail(40)
    pr.stepwise(formula, old, keep=build_design(formula, old).terms).save(tmp_path / "fit.pyrb")
    theirs = pr.r.glm(formula, data=old, newdata=new)["predicted"]
    np.testing.assert_allclose(pr.load(tmp_path / "fit.pyrb").predict(new), theirs, atol=1e-9)


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("ns(g, 3)", "needs numbers"),
        ("ns(x, 2.5)", "df must be a whole number of at least 1"),
        ("bs(x, 2)", "df must be a whole number of at least 3"),
        ("ns(x, 1e9)", "at most 100 knots"),
        ("ns(z, knots = 7)", "between the boundary knots"),
        ("ns(pmax(x, 1), 2)", "so many values equal 1 .* Give knots"),
        ("cut(x, 1)", "at least 2"),
        ("cut(x, 1e9)", "at most 1,000 intervals"),
        ("cut(flag, quantile(flag))", "breaks must all differ"),
        ("cut(x, 3, labels = c('a', 'b'))", "each of the 3 intervals"),
        ("interaction(x, z, y)", "100,000 combinations"),
        ("interaction(ifelse(flag, 1, 1.5), ifelse(flag, 5.2, 2))", "share the label '1.5.2'"),
        ("rms::rcs(x, 3)", "'rms::rcs' is not known"),
    ],
)
def test_a_faulty_call_is_explained(frame, terms, message):
    with pytest.raises(pr.InputError, match=message):
        build_design(f"y ~ {terms}", frame)

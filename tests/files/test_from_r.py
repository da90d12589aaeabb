"""Tables that R has written give the fits that R gives."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import pyrbridge as pr
from pyrbridge.files.tables import read_table
from pyrbridge.r.packages.calls import call_source


def run(script, path):
    return call_source(Path(__file__).with_name(script).read_text("utf-8"), str(path))


@pytest.mark.filterwarnings("error")
def test_every_writer_gives_rs_fit(tmp_path):
    (deviance,) = run("writers.R", tmp_path)
    saved = read_table(tmp_path / "a.rds").astype({"arm": str})
    numeric = saved.assign(
        day=(saved.day - saved.day.min()).dt.days,
        ill=saved.ill.astype(float),
        tiny=saved.tiny * 1e9,
    )
    fit = smf.ols("y ~ x + tiny + count + site + arm + ill + day", numeric.dropna()).fit()
    assert fit.ssr == pytest.approx(deviance)
    for path in sorted(tmp_path.iterdir()):
        frame = read_table(path).reset_index(drop=True).astype({"arm": str})
        pd.testing.assert_frame_equal(
            frame, saved, check_dtype=False, rtol=1e-12, atol=0, obj=path.name
        )


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    path = tmp_path_factory.mktemp("classes") / "größe 1.rds"
    return path, run("classes.R", path)


@pytest.mark.filterwarnings("ignore::pyrbridge.DataWarning")
def test_every_class_of_column_gives_rs_coefficients(classes):
    path, fits = classes
    frame = read_table(path)
    assert (frame.integer64 + frame.integer).dropna().eq(-(2**32)).all()
    for name, expected in fits.items():
        fit = pr.stepwise(f"y ~ {name}", frame, keep=[name], engine="native")
        slopes = fit.coefficients["estimate"].to_numpy()[1:]
        np.testing.assert_allclose(slopes, expected[1:], rtol=1e-6, err_msg=name)


def test_columns_that_no_model_can_use_block_only_their_own_use(classes):
    frame = read_table(classes[0])
    spread = ["matrix.low", "matrix.high", "nested.u", "nested.v"]
    assert list(frame)[-8:] == ["list", "complex", "raw", "version", *spread]
    for name in ("list", "complex"):
        with pytest.raises(pr.InputError, match=f"Column '{name}'"):
            pr.stepwise(f"y ~ {name}", frame)


def test_labelled_numbers_take_their_labels_as_a_factor(classes):
    frame = read_table(classes[0], types={"labelled": "factor"})
    assert list(frame.labelled.cat.categories) == ["no", "yes"]


def test_unmarked_latin1_text_is_reported_and_can_be_decoded(tmp_path):
    source = """function(path) {
      city <- rep(c(rawToChar(as.raw(c(0x5a, 0xfc))), "Oslo"), 10)
      saveRDS(data.frame(y = sin(1:20), city, f = factor(1:2, labels = city[1:2])), path)
    }"""
    call_source(source, str(path := tmp_path / "t.rds"))
    with pytest.warns(pr.DataWarning, match=r"column 'city', 'f' is not utf-8.*Set encoding"):
        frame = read_table(path)
    pr.stepwise("y ~ city", frame, keep=["city"]).to_html(tmp_path / "report.html")
    frame = read_table(path, encoding="latin-1")
    assert frame.city[0] == frame.f[0] == "Zü"


def test_one_of_several_tables_is_chosen_by_name(tmp_path):
    source = """function(path) {
      m <- diag(2)
      save(list = c("cars", "mtcars", "m", "pi"), file = path)
    }"""
    call_source(source, str(path := tmp_path / "t.RData"))
    for name in (None, "pi"):
        with pytest.raises(pr.InputError, match=r"tables 'cars', 'm', 'mtcars'\. Set table"):
            read_table(path, table=name)
    assert read_table(path, table="mtcars").mpg["Valiant"] == 18.1
    assert read_table(path, table="m").to_dict("list") == {"V1": [1, 0], "V2": [0, 1]}


@pytest.mark.parametrize("value", ["1:3", "list()", "NULL", "lm(dist ~ speed, cars)"])
def test_an_r_file_without_a_table_is_refused(tmp_path, value):
    call_source(f"function(path) saveRDS({value}, path)", str(tmp_path / "t.rds"))
    with pytest.raises(pr.InputError, match="not a table"):
        read_table(tmp_path / "t.rds")

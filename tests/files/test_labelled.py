import numpy as np
import pandas as pd
import pyreadstat
import pytest

from pyrbridge.files.tables import read_table

SURVEY = pd.DataFrame(
    {
        "arm": [2.0, 1.0, 3.0, 9.0],
        "age": [31.0, 99.0, 45.0, 98.0],
        "site": ["Oslo", "", "NA", "Zürich"],
        "day": pd.to_datetime(["2024-01-31", "2024-02-01", None, "1955-05-05"]),
    }
)
LABELS = {"arm": {1: "placebo", 2: "low", 3: "high", 9: "lost"}, "age": {99: "refused"}}


@pytest.fixture
def spss(tmp_path):
    declared = {"arm": [9], "age": [{"lo": 98, "hi": 99}]}
    path = tmp_path / "t.sav"
    pyreadstat.write_sav(SURVEY, path, variable_value_labels=LABELS, missing_ranges=declared)
    return path


def test_spss_labels_and_declared_missing_values_count(spss):
    frame = read_table(spss)
    assert list(frame.arm.cat.categories) == ["placebo", "low", "high"]
    assert frame.arm.cat.codes.tolist() == [1, 0, 2, -1]
    np.testing.assert_array_equal(frame.age, [31, np.nan, 45, np.nan])
    assert frame.site.dropna().tolist() == ["Oslo", "NA", "Zürich"]
    assert frame.day.tolist() == SURVEY.day.tolist()


def test_options_apply_to_a_file_that_has_types(spss):
    frame = read_table(spss, types={"arm": "number", "age": "factor"}, missing={"site": "NA"})
    np.testing.assert_array_equal(frame.arm, [2, 1, 3, np.nan])
    assert list(frame.age.cat.categories) == ["31", "45"]
    assert frame.site.dropna().tolist() == ["Oslo", "Zürich"]


def test_statas_labels_and_lettered_missing_values_count(tmp_path):
    table = pd.DataFrame({"arm": [1, 2, "a", 3], "age": [31, "b", 45, 0]}, dtype=object)
    pyreadstat.write_dta(
        table,
        path := tmp_path / "t.dta",
        variable_value_labels={"arm": {1: "yes", 2: "no", 3: "no"}, "age": {0: "infant"}},
        missing_user_values={"arm": ["a"], "age": ["b"]},
    )
    frame = read_table(path)
    assert list(frame.arm.cat.categories) == ["yes", "no (2)", "no (3)"]
    assert frame.arm.cat.codes.tolist() == [0, 1, -1, 2]
    np.testing.assert_array_equal(frame.age, [31, np.nan, 45, 0])


@pytest.mark.parametrize(("name", "writer"), [("t.xpt", "write_xport"), ("t.por", "write_por")])
def test_transport_files_are_read(tmp_path, name, writer):
    table = SURVEY[["arm", "age"]].rename(columns=str.upper)
    getattr(pyreadstat, writer)(table, tmp_path / name)
    pd.testing.assert_frame_equal(read_table(tmp_path / name), table)


def test_a_duration_does_not_wrap_round_at_midnight(tmp_path):
    table = pd.DataFrame({"wait": [60.0, 90000.0]})
    pyreadstat.write_sav(table, tmp_path / "t.sav", variable_format={"wait": "TIME8"})
    assert read_table(tmp_path / "t.sav").wait.tolist() == [60, 90000]

import io
import pickle
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from pyrbridge import DataWarning, InputError, families
from pyrbridge.design.build import build_design
from pyrbridge.storage.archive import read, write

FORMULA = "y ~ poly(x, 2) * g + scale(z) + factor(wf.hp) + offset(log(z))"


def test_lower_order_terms_are_marked(frame):
    design = build_design("y ~ x * g + z + x:g:h", frame)
    lower = [[design.terms[t] for t in np.flatnonzero(row)] for row in design.contains]
    assert lower == [[], [], [], ["x", "g"], ["x", "g", "x:g"]]


def test_the_frame_holds_the_variables_uncentred(frame):
    design = build_design("y ~ z + h + poly(x, 2)", frame)
    assert design.frame_columns["poly(x, 2)"] == ("poly(x, 2)1", "poly(x, 2)2")
    assert design.frame["z"].equals(frame.z)
    assert design.frame["h"].equals(frame.h)
    assert design.matrix.flags.f_contiguous
    assert design.candidate_matrix is design.matrix


def test_factors_can_be_split_into_columns(frame):
    whole, split = (build_design("y ~ x * g", frame, factors=f) for f in ("term", "columns"))
    assert split.terms == split.variables == ("x", "gb", "gc", "x:gb", "x:gc")
    assert not split.contains.any()
    np.testing.assert_array_equal(split.matrix, whole.matrix)
    assert build_design(whole, factors="columns").data_hash == split.data_hash


@pytest.mark.parametrize("factors", ["term", "columns"])
def test_new_rows_are_matched_by_name_after_saving(frame, factors):
    design, stream = build_design(FORMULA, frame, factors=factors), io.BytesIO()
    write(design, stream)
    loaded = read(stream, "memory")
    assert loaded.data_hash == design.data_hash == pickle.loads(pickle.dumps(design)).data_hash
    new = loaded.test_rows(frame.iloc[[9, 4], ::-1].assign(extra="text"))
    np.testing.assert_allclose(new.matrix, design.matrix[[9, 4]], atol=1e-14)
    np.testing.assert_array_equal(new.offset, design.offset[[9, 4]])
    np.testing.assert_array_equal(new.y, design.y[[9, 4]])
    np.testing.assert_allclose(
        loaded.prediction_rows(frame.drop(columns="y")).matrix, design.matrix, atol=1e-14
    )
    with pytest.raises(InputError, match="lacks the response 'y'"):
        loaded.test_rows(frame.drop(columns="y"))


def test_new_rows_code_the_response_as_the_fitted_ones_did(frame):
    design = build_design(frame[["x"]], frame.h.to_numpy())
    np.testing.assert_array_equal(design.test_rows(frame[:2], ["v", "v"]).y, [1, 1])
    with pytest.raises(InputError, match="level 'w'"):
        design.test_rows(frame[:2], ["v", "w"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.drop(columns="z"), "no column 'z'"),
        (lambda f: f.assign(g="new"), "'g' has the level 'new'"),
        (lambda f: f.assign(**{"wf.hp": 9}), "has the level '9'"),
        (lambda f: f.assign(x=np.nan), "missing in 240"),
        (lambda f: f.assign(x="text"), "needs numbers"),
        (lambda f: f.to_numpy(), "matched by name"),
    ],
)
def test_unusable_new_rows_are_named(frame, change, message):
    with pytest.raises(InputError, match=message):
        build_design(FORMULA, frame).prediction_rows(change(frame))


def test_an_array_of_another_width_is_refused(frame):
    design = build_design(frame[["x", "z"]].to_numpy(), frame.y)
    with pytest.raises(InputError, match="3 columns, but the fitted array had 2"):
        design.prediction_rows(frame[["y", "x", "z"]].to_numpy())


def test_taken_rows_keep_the_coding_until_they_are_built_again(frame):
    design = build_design("y ~ x + flag", frame, weights="z")
    rows = np.flatnonzero(frame.flag)
    part = design.take(rows)
    np.testing.assert_array_equal(part.matrix, design.matrix[rows])
    np.testing.assert_array_equal(part.weights, frame.z[rows])
    with pytest.warns(DataWarning, match="'flag'"):
        own = build_design(part)
    assert (own.terms, own.all_terms) == (("x",), ("x", "flag"))
    np.testing.assert_allclose(own.matrix.mean(axis=0), 0, atol=1e-15)
    np.testing.assert_allclose(own.prediction_rows(design).matrix[rows], own.matrix)
    assert build_design(design) is design


def test_a_smaller_design_is_that_of_the_smaller_formula(frame):
    smaller = build_design("y ~ x * g + z + offset(z)", frame).with_terms(["g:x", "z"])
    direct = build_design(smaller.formula, frame)
    assert smaller.formula == "y ~ z + x:g + offset(z)"
    assert smaller.columns == direct.columns
    np.testing.assert_array_equal(smaller.matrix, direct.matrix)


def test_terms_are_found_by_any_spelling(frame):
    design = build_design("y ~ `a b` * log(z + 1)", frame.rename(columns={"x": "a b"}))
    assert design.term_positions("a b") == design.term_positions(["`a b`"]) == [0]
    assert design.term_positions(["log(z+1):`a b`", "log(z+1)", "a b:log(z + 1)"]) == [2, 1]
    with pytest.raises(InputError, match="start names 'z'"):
        design.term_positions("z", "start")


def test_a_response_is_checked_by_its_kind_and_not_by_the_name_of_its_family(frame, monkeypatch):
    poisson = families.find_family("poisson")
    monkeypatch.setattr(families, "FAMILIES", (replace(poisson, response="positive"),))
    assert build_design("z ~ x", frame, family="poisson").family == "poisson"
    with pytest.raises(InputError, match="'poisson' needs a positive response"):
        build_design("wf.hp ~ x", frame, family="poisson")
    monkeypatch.setattr(families, "FAMILIES", (replace(poisson, response="directional"),))
    with pytest.raises(InputError, match="needs a directional response"):
        build_design("z ~ x", frame, family="poisson")


def test_the_hash_covers_values_names_and_terms(frame):
    designs = [
        build_design("y ~ x + g", frame),
        build_design("y ~ x * g", frame),
        build_design("y ~ x + g", frame[::-1]),
        build_design("y ~ x + g", frame, weights="z"),
        build_design("y ~ x + g", frame.assign(g=frame.g.str.upper())),
        build_design("y ~ w + g", frame.assign(w=frame.x)),
    ]
    assert len({design.data_hash for design in designs}) == len(designs)


@pytest.mark.filterwarnings("ignore::pyrbridge.DataWarning")
@pytest.mark.parametrize("collinear", [False, True])
def test_a_large_design_needs_about_two_copies_of_the_data(collinear):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(50_000, 30)), rng.normal(size=50_000)
    if collinear:
        X[:, 9] = X[:, 0] + X[:, 1]
    tracemalloc.start()
    assert build_design(X, y).data_hash
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2.4 * X.nbytes


def test_importing_the_design_loads_nothing_heavy():
    code = "import sys, pyrbridge.design.build; sys.exit(len({'numba', 'scipy'} & {*sys.modules}))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0

"""Each formula must give the result of its columns computed by hand."""

import numpy as np
import pandas as pd
import pytest

import pyrbridge as pr


@pytest.fixture
def frame(frame, rng):
    return frame.assign(**{"wf.hp": rng.integers(0, 9, 120), "g": rng.integers(1, 3, 120)})


def test_calls_mean_what_they_mean_in_r(verb, frame):
    by_hand = {
        "y": frame.y,
        "a": frame.a,
        "log(wf.hp + 1)": np.log(frame["wf.hp"] + 1),
        "I(wf.hp^2)": frame["wf.hp"] ** 2,
        "factor(g)": pd.Categorical(frame.g),
    }
    result = verb("y ~ a + log(wf.hp+1) + I(wf.hp^2) + factor(g)", frame)
    verb.assert_same(result, verb("y ~ .", pd.DataFrame(by_hand)))


def test_a_dot_less_some_columns_is_the_rest(verb, frame):
    verb.assert_same(verb("y ~ . - z - g - wf.hp", frame), verb("y ~ a + b", frame), 0)


@pytest.mark.parametrize(
    ("formula", "needed"),
    [
        ("y ~ (. - g - wf.hp)^2", ["a", "b", "z", "b:z"]),
        ("y ~ a + b*z", ["a", "b", "z", "b:z"]),
        ("y ~ poly(a, 2) + b", ["poly(a, 2)"]),
        ("y ~ splines::ns(a, 3) + cut(b, 3)", ["splines::ns(a, 3)"]),
    ],
)
def test_whole_terms_move_and_margins_stay(verb, frame, formula, needed):
    frame["y"] += 2 * frame.b * frame.z
    if verb.engine == "r" and verb.name in ("bayesian_pip", "compare"):
        with pytest.raises(pr.InputError, match="native"):  # BMS knows only single columns
            verb(formula, frame)
    elif verb.uses_trees or verb.name == "compare":  # trees find interactions by themselves
        verb.assert_finds(verb(formula, frame), needed[0])
    else:
        verb.assert_finds(verb(formula, frame), *needed)


@pytest.mark.verbs("stepwise", "frequentist_pip", "evaluate", "bayesian_pip")
def test_without_an_intercept_a_constant_is_a_term(verb, frame):
    frame = frame.assign(y=frame.y + 10, one=1.0)
    result = verb("y ~ a + one - 1", frame)
    verb.assert_finds(result, "a", "one")
    if verb.name == "evaluate":
        verb.assert_same(result, verb("y ~ a", frame))


@pytest.mark.verbs("fit_the_fit", "search_subsets")
def test_trees_have_no_intercept_to_remove(verb, frame):
    verb.assert_same(verb("y ~ a + b - 1", frame), verb("y ~ a + b", frame))


@pytest.mark.verbs("stepwise", "frequentist_pip", "bayesian_pip", "fit_the_fit")
def test_a_gaussian_offset_is_subtracted(verb, frame):
    result = verb("y ~ a + b + offset(3 * a)", frame)
    verb.assert_same(result, verb("y ~ a + b", frame.assign(y=frame.y - 3 * frame.a)))


@pytest.mark.verbs("search_subsets")
def test_a_subset_search_refuses_an_offset_rather_than_ignore_it(verb, frame):
    with pytest.raises(pr.InputError, match="offset"):
        verb("y ~ a + offset(b)", frame)

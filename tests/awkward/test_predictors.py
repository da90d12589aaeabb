import numpy as np
import pandas as pd
import polars as pl
import pytest

import pyrbridge as pr

NAMES = ["wf.000", "char_freq_$", "body fat (%)", "größe", "体重", "if", "a`b", 'x"); stop("']


def test_rows_with_missing_values_are_dropped_once(verb, frame):
    frame.loc[[3, 50], "z"] = np.nan
    with pytest.warns(pr.DataWarning, match="2 of 120 rows.*'z'") as caught:
        result = verb("y ~ .", frame)
    assert [w.category for w in caught].count(pr.DataWarning) == 1
    assert result.provenance.rows_dropped == 2
    assert "Dropped 2 of 120 rows" in str(result)
    verb.assert_same(result, verb("y ~ .", frame.dropna()))


@pytest.mark.parametrize(
    "column",
    [
        np.where(np.arange(120) < 90, np.nan, np.arange(120)),
        np.where(np.arange(120) == 7, -np.inf, np.arange(120)),
        [f"patient {i}" for i in range(120)],
        [f"{i % 7}.5" for i in range(120)],
    ],
    ids=["mostly missing", "infinite", "identifier", "numbers as text"],
)
def test_an_unusable_column_is_named(verb, frame, column):
    with pytest.raises(pr.InputError, match="'odd'"):
        verb("y ~ .", frame.assign(odd=column))


def test_repeated_names_are_named(verb, frame):
    with pytest.raises(pr.InputError, match="named 'a'"):
        verb("y ~ .", frame.set_axis(["y", "a", "a", "z"], axis="columns"))


def test_storage_and_empty_levels_change_nothing(verb, frame, rng):
    plain = frame.assign(
        g=rng.choice(["m", "n"], 120), flag=frame.z > 0, z=rng.integers(9, size=120)
    )
    expected = verb("y ~ .", plain)
    declared = pd.Categorical(plain.g, ["unused", "m", "n"], ordered=True)
    for other in (
        plain.assign(g=declared).convert_dtypes().set_axis(["row"] * 120),
        plain.convert_dtypes(dtype_backend="pyarrow").set_axis(rng.permutation(120)),
        pl.from_pandas(plain),
    ):
        verb.assert_same(verb("y ~ .", other), expected, 0)


@pytest.mark.verbs("stepwise", "bayesian_pip")
def test_the_first_declared_level_is_the_baseline(verb, frame, rng):
    frame["g"] = pd.Categorical(rng.choice(["low", "mid", "high"], 120), ["low", "mid", "high"])
    frame["y"] += 4 * (frame.g == "high")
    options = {"factors": "columns"} if verb.name == "bayesian_pip" else {}
    assert list(verb("y ~ a + g", frame, **options).coefficients.index[-2:]) == ["gmid", "ghigh"]


@pytest.mark.verbs("frequentist_pip", "evaluate")
def test_a_level_that_a_training_split_lacks_costs_only_its_test_rows(verb, frame):
    frame["g"] = ["rare", "rare"] + ["m", "n"] * 59
    result = verb("y ~ .", frame, splits=[np.arange(2, 90), np.arange(80)])
    verb.assert_finds(result, "a")
    assert result.failures.empty
    if verb.name == "evaluate":
        assert list(result.scores["unscored_rows"]) == [2, 0]


def test_aliased_columns_are_named_and_leave_the_rest_alone(verb, frame):
    extra = {"same": 2.5, "again": frame.a} | (
        {} if verb.uses_trees else {"sum": frame.a + frame.b}
    )
    with pytest.warns(pr.DataWarning, match=".*".join(extra)):
        result = verb("y ~ .", frame.assign(**extra))
    assert all(repr(name) in str(result) for name in extra)
    verb.assert_finds(result, "a")
    figures, clean = verb.figures(result), verb.figures(verb("y ~ .", frame))
    pd.testing.assert_frame_equal(figures.loc[clean.index], clean)
    assert verb.name == "compare" or not figures.drop(clean.index).to_numpy().any()


def test_extreme_scales_give_the_result_of_the_centred_data(verb, frame):
    wild = frame.assign(a=frame.a + 1e9, b=frame.b * 1e-9, z=frame.z * 1e9)
    result, tame = verb("y ~ .", wild), verb("y ~ .", frame.assign(a=wild.a - 1e9))
    assert verb.chosen(result) == verb.chosen(tame)
    verb.assert_same(result, tame, 1e-6)


def test_a_timestamp_is_a_predictor(verb, frame):
    frame["a"] = pd.Timestamp("2024-05-01") + pd.to_timedelta(frame.a, unit="s")
    verb.assert_finds(verb("y ~ .", frame), "a")


@pytest.mark.verbs(but=["fit_the_fit", "search_subsets", "compare"])
def test_nearly_equal_columns_are_told_apart(verb, frame):
    frame["b"] = frame.a + 1.4e-3 * frame.b  # y now needs both, with huge coefficients
    assert frame.a.corr(frame.b) > 0.999998
    options = {"methods": "stepwise_bic"} if verb.name == "frequentist_pip" else {}
    verb.assert_finds(verb("y ~ .", frame, **options), "a", "b")


@pytest.fixture
def wide(rng):
    X = rng.normal(size=(24, 26))
    return X, 4 * X[:, 25] + rng.normal(size=24) / 2


@pytest.mark.verbs(but=["evaluate", "compare"])
def test_forward_and_bayesian_searches_run_on_more_columns_than_rows(verb, wide):
    options = {
        "stepwise": {"direction": "forward"},
        "frequentist_pip": {"methods": "forward_bic", "replicates": 1},
        "bayesian_pip": {"draws": 4000, "prior_size": 2},
        "fit_the_fit": {"max_size": 2},
        "search_subsets": {"max_size": 2},
    }
    verb.assert_finds(verb(*wide, **options[verb.name]), "x26")


@pytest.mark.verbs("stepwise", "frequentist_pip", "evaluate")
def test_what_needs_the_full_model_refuses_more_columns_than_rows(verb, wide):
    with pytest.raises(pr.InputError, match="rows"):
        verb(*wide, **({"methods": "full"} if verb.name == "frequentist_pip" else {}))


def test_one_predictor_is_an_ordinary_result(verb, frame):
    verb.assert_finds(verb("y ~ a", frame), "a")


@pytest.mark.verbs(but=["evaluate", "search_subsets", "fit_the_fit"])
def test_selecting_nothing_is_an_ordinary_result(verb, frame):
    X = np.column_stack([np.ones(120), frame[["a", "b"]]])
    frame["y"] = frame.z - X @ np.linalg.lstsq(X, frame.z)[0]
    result = verb("y ~ a + b", frame)
    verb.assert_finds(result)
    assert verb.chosen(result) == set()


def test_awkward_names_come_back_unchanged(verb, rng, tmp_path):
    X = pd.DataFrame(rng.normal(size=(100, len(NAMES))), columns=NAMES)
    data = X.assign(**{"y <- 1": 3 * X[NAMES[-1]] + rng.normal(size=100)})
    result = verb("`y <- 1` ~ .", data)
    verb.assert_finds(result, NAMES[-1])
    assert verb.name == "evaluate" or set(verb.figures(result).index) <= set(NAMES)
    result.save(tmp_path / "result")
    verb.assert_same(pr.load(tmp_path / "result"), result, 0)


def test_x_and_y_pair_up_or_are_refused(verb, frame):
    shuffled = frame.sample(frac=1, random_state=0)
    X = shuffled.drop(columns="y")
    verb.assert_same(verb(X, shuffled.y), verb("y ~ .", shuffled.reset_index(drop=True)), 0)
    with pytest.raises(pr.InputError, match="different indexes"):
        verb(X, frame.y)


@pytest.mark.verbs("stepwise", "bayesian_pip", "fit_the_fit")
def test_new_rows_are_matched_by_name(verb, frame, rng):
    frame["g"] = rng.choice(["m", "n"], 120)
    frame["y"] += 4 * (frame.g == "m")

    def predict(new):
        if verb.uses_trees:
            return verb("y ~ .", frame, future=new).fitted
        return verb("y ~ .", frame).predict(new)

    new = frame[:60]
    np.testing.assert_array_equal(predict(new.iloc[:, :0:-1].assign(other="text")), predict(new))
    with pytest.raises(pr.InputError, match="no column 'a'"):
        predict(new.drop(columns="a"))
    with pytest.raises(pr.InputError, match="'g' has the level 'o'"):
        predict(new.assign(g="o"))


@pytest.mark.verbs("frequentist_pip")
def test_a_frequency_of_one_half_is_not_in_the_median_model(verb, frame):
    frame.loc[:59, "y"] += 5 * frame.z[:60]
    result = verb("y ~ a + z", frame, splits=[np.arange(60), np.arange(60, 120)])
    assert (result.pip.loc["z"] == 0.5).all()
    assert result.median_model() == result.core == ["a"]


@pytest.mark.verbs("bayesian_pip")
def test_a_probability_on_the_threshold_is_in_the_median_model(verb, frame):
    result = verb("y ~ .", frame)
    assert "z" in result.median_model(result.pip["z"])

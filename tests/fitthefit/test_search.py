import time
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import pyrbridge as pr
from pyrbridge.studies.simulate.truths import friedman_mean


def search(x, fitted, **options):
    return pr.search_subsets(x, fitted, **{"approximator": "big_tree", "seed": 1, **options})


def binary_among_noise(seed, rows=1000):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(np.column_stack([rng.random((rows, 6)), rng.random((rows, 4)) < 0.5]))
    x.columns = [*(f"noise{j}" for j in range(6)), *"abcd"]
    return x, x[list("abcd")] @ [1.0, 0.9, 0.8, 0.7] + 0.1 * np.sin(9 * x.iloc[:, :6]).sum(axis=1)


@pytest.mark.parametrize("engine", ["native", "r"])
@pytest.mark.parametrize("direction", ["forward", "backward", "all"])
def test_each_direction_finds_the_signals_and_a_factor_moves_whole(x, table, direction, engine):
    found = search(x, table["y"], direction=direction, engine=engine, max_size=3, folds=2)
    assert [set(terms) for terms in found.path["terms"]] == [{"a"}, {"a", "g"}, {"a", "g", "b"}]
    assert list(found.path.index) == [1, 2, 3] and found.path.index.name == "size"
    assert found.provenance.engine == engine
    assert ("rpart" in found.provenance.versions) == (engine == "r")


@pytest.mark.parametrize(
    "option", [{"engine": "r"}, {"score": "held_out"}, {"folds": 2}, {"min_leaf": 3}]
)
def test_an_option_of_the_big_tree_implies_it_and_is_refused_by_the_ensemble(x, table, option):
    found = pr.search_subsets(x, table["y"], max_size=1, **option)
    assert (found.approximator.name, found.score) == ("big_tree", "held_out")
    assert found.provenance.engine == option.get("engine", "native")
    with pytest.raises(pr.InputError, match=next(iter(option))):
        pr.search_subsets(x, table["y"], approximator="ensemble", **option)


def test_backward_lists_the_last_survivor_first_and_sees_a_pure_interaction():
    x = pd.DataFrame(np.random.default_rng(0).random((1500, 5)), columns=list("uvwab"))
    fitted = (x["a"] - 0.5) * (x["b"] - 0.5)
    found = search(x, fitted, direction="backward")
    assert set(found.order[:2]) == {"a", "b"} and sorted(found.order) == sorted(x)
    assert list(found.path["terms"]) == [tuple(found.order[:size]) for size in range(1, 6)]


def test_all_subsets_is_the_best_of_every_subset_and_has_no_order(x, table):
    found = search(x, table["y"], direction="all", score="in_sample")
    for size in range(1, 6):
        alone = [
            search(x[list(terms)], table["y"], score="in_sample").path["r2"].iloc[-1]
            for terms in combinations(x, size)
        ]
        assert found.path.at[size, "r2"] == pytest.approx(max(alone))
    with pytest.raises(pr.InputError, match=r"\.path"):
        _ = found.order


@pytest.mark.parametrize("seed", range(6))
def test_binary_signals_come_first_held_out_but_not_in_sample(seed):
    x, fitted = binary_among_noise(seed)
    assert set(search(x, fitted, seed=seed, max_size=4).order) == set("abcd")
    assert search(x, fitted, score="in_sample", max_size=1).order[0].startswith("noise")


@pytest.mark.parametrize("seed", range(6))
def test_weak_continuous_signals_come_before_binary_noise(seed):
    x, _ = binary_among_noise(seed)
    signals = list(x.columns[:4])
    assert set(search(x, x[signals].sum(axis=1), seed=seed, max_size=4).order) == set(signals)


@pytest.mark.parametrize("seed", range(6))
def test_friedmans_five_come_first(seed):
    x = np.random.default_rng(seed).random((1000, 10))
    found = search(x[:, ::-1], friedman_mean(x), seed=seed, max_size=5)
    assert set(found.order) == {"x6", "x7", "x8", "x9", "x10"}


@pytest.mark.parametrize("score", ["held_out", "in_sample"])
@pytest.mark.parametrize("seed", range(3))
def test_the_engines_find_the_same_path(seed, score):
    x = np.random.default_rng(seed).random((500, 6))
    options = {"score": score, "seed": seed, "folds": 2}
    native, r = (search(x, friedman_mean(x), engine=e, **options).path for e in ("native", "r"))
    pd.testing.assert_frame_equal(native, r, atol=1e-5)


def test_a_twin_is_a_near_tie_and_the_earlier_twin_wins(x, table):
    twins = x.assign(twin=2 * x["a"])
    forward, backward = (search(twins, table["y"], direction=d) for d in ("forward", "backward"))
    assert forward.order[0] == backward.order[0] == "a"
    assert list(forward.path["near_tie"][:2]) == [True, False]
    assert "near-tie" in str(forward)


def test_copies_of_a_row_do_not_let_noise_look_the_answer_up():
    x, fitted = binary_among_noise(0, rows=250)
    copies = np.tile(np.arange(250), 6)
    found = search(x.iloc[copies].reset_index(drop=True), fitted.to_numpy()[copies], max_size=4)
    assert set(found.order) == set("abcd")
    singles = found.contenders.query("size == 1").set_index("terms")["r2"]
    assert singles[[term.startswith("noise") for (term,) in singles.index]].max() < 0


@pytest.mark.parametrize("levels", [3, 150])
def test_a_factorial_design_is_not_taken_for_copies(levels):
    rng = np.random.default_rng(0)
    g, flag = rng.integers(levels, size=100 * levels), rng.integers(2, size=100 * levels)
    x = pd.DataFrame({"flag": flag, "g": pd.Categorical(g).rename_categories("g{}".format)})
    found = search(x, 3 * (g % 3) + flag)
    assert found.order == ["g", "flag"]
    assert found.path.at[2, "r2"] == pytest.approx(1)


@pytest.mark.parametrize("score", ["held_out", "in_sample"])
def test_row_order_scale_and_names_change_nothing(x, table, score):
    moved = x.assign(a=1e9 + x["a"], b=1e-9 * x["b"], u=1e9 * x["u"]).add_prefix("größe (")
    moved = moved.sample(frac=1, random_state=0)
    before = search(x, table["y"], score=score)
    after = search(moved, 1e-9 * table["y"][moved.index], score=score)
    assert after.order == [f"größe ({term}" for term in before.order]
    np.testing.assert_allclose(after.path["r2"], before.path["r2"], atol=1e-9)


@pytest.mark.parametrize("score", ["held_out", "in_sample"])
def test_column_order_changes_nothing(x, table, score):
    before, after = (search(f, table["y"], score=score) for f in (x, x.iloc[:, ::-1]))
    pd.testing.assert_frame_equal(before.path, after.path)


@pytest.mark.parametrize("engine", ["native", "r"])
def test_n_jobs_changes_nothing_and_the_seed_does(x, table, engine):
    options = {"engine": engine, "max_size": 2, "folds": 2}
    serial = search(x, table["y"], **options)
    assert search(x, table["y"], n_jobs=2, **options).contenders.equals(serial.contenders)
    assert not search(x, table["y"], seed=2, **options).path.equals(serial.path)


def test_more_candidates_than_one_batch_holds_and_than_rows():
    x = np.random.default_rng(0).random((80, 150))
    assert search(x, 3 * x[:, 140] + x[:, 70], max_size=2).order == ["x141", "x71"]


def test_too_many_subsets_are_refused_at_once_with_the_size_that_fits():
    x = np.random.default_rng(0).random((50, 40))
    start = time.process_time()
    with pytest.raises(pr.LimitError, match="max_size=5"):
        pr.search_subsets(x, x[:, 0], direction="all")
    assert time.process_time() - start < 2


def test_too_many_levels_are_refused():
    x = pd.DataFrame({"zip": pd.Categorical(np.arange(6000) % 1001).rename_categories(str)})
    with pytest.raises(pr.LimitError, match="zip"):
        search(x, np.arange(6000.0))


@pytest.mark.parametrize(
    "option",
    [
        {"direction": "both"},
        {"approximator": "forest"},
        {"score": "cv"},
        {"max_size": 0},
        {"folds": 1},
        {"min_leaf": 200},
        {"min_leaf": [2, 0.5]},
        {"engine": "sklearn"},
    ],
)
def test_a_bad_option_is_named(x, table, option):
    with pytest.raises(pr.InputError, match=next(iter(option))):
        search(x, table["y"], **option)

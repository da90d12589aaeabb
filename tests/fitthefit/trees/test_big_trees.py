import os
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pyrbridge as pr
from pyrbridge.design.build import build_design
from pyrbridge.design.predictors import predictors_of
from pyrbridge.fitthefit.trees import big_trees
from pyrbridge.fitthefit.trees.big_trees import BigTrees
from pyrbridge.r.transport.bridge import run_script

PLAIN = Path(__file__).with_name("plain_rpart.R")


def mixed(seed, rows):
    """Continuous, tied, binary and factor columns; with noise for an odd seed."""
    rng = np.random.default_rng(seed)
    x = pd.DataFrame({"a": rng.random(rows), "b": rng.normal(size=rows).round(1)})
    x["c"], x["d"] = rng.poisson(2, rows), rng.integers(2, size=rows)
    g, h = rng.integers(7, size=rows), rng.integers(3, size=rows)
    y = np.sin(5 * x["a"]) + x["b"] * x["d"] + 0.3 * x["c"] + rng.normal(size=7)[g] * (h == 1)
    x["g"], x["h"] = pd.Categorical(g.astype(str)), pd.Categorical(h.astype(str))
    return x, y + seed % 2 * rng.normal(size=rows)


def trees_of(x, y, engine="native"):
    design = build_design(x, y, family="gaussian", aliasing="duplicates")
    return BigTrees.of(predictors_of(design), design.y, engine)


@pytest.mark.parametrize(("seed", "rows"), [(0, 40), (1, 150), (2, 600), (3, 1000), (4, 3000)])
@pytest.mark.parametrize("engine", ["native", "r"])
def test_scores_in_sample_are_those_of_plain_rpart(seed, rows, engine):
    x, y = mixed(seed, rows)
    found = pr.search_subsets(x, y, score="in_sample", engine=engine).contenders
    data = x.assign(y=y)
    plain = [run_script(PLAIN, "r2", data=data, columns=list(terms))[0] for terms in found["terms"]]
    np.testing.assert_allclose(found["r2"], plain, atol=1e-5)


@pytest.mark.parametrize("score", ["in_sample", "held_out"])
def test_the_engines_agree_on_a_fit_of_few_distinct_values(score):
    x, y = mixed(2, 1000)
    options = {"score": score, "folds": 2, "seed": 1}
    native, r = (pr.search_subsets(x, y.round(), engine=e, **options) for e in ("native", "r"))
    pd.testing.assert_frame_equal(native.contenders, r.contenders, atol=1e-5)


@pytest.mark.parametrize("min_leaf", [1, 2, 7])
@pytest.mark.parametrize("seed", range(4))
def test_held_out_predictions_are_the_same_in_both_engines(seed, min_leaf):
    x, y = mixed(seed, 600)
    x["rare"] = pd.Categorical(np.random.default_rng(9).integers(90, size=600).astype(str))
    held = np.arange(600) % 2 == 0
    subsets = [*combinations(range(7), 1), *combinations(range(7), 6), (0, 1), (2, 3, 4)]
    native, r = (trees_of(x, y, e).predict(subsets, held, min_leaf) for e in ("native", "r"))
    np.testing.assert_allclose(native, r, atol=1e-10)


@pytest.mark.parametrize(("rows", "expected"), [((4, 6), 1.0), ((6, 4), 0.0), ((5, 5), 0.5)])
@pytest.mark.parametrize("engine", ["native", "r"])
def test_an_unseen_level_follows_the_majority_or_stays(rows, expected, engine):
    x = pd.DataFrame({"g": np.repeat(list("abc"), [*rows, 1])})
    trees = trees_of(x, 1.0 * (x["g"] != "a"), engine)
    predicted = trees.predict([(0,)], (x["g"] == "c").to_numpy(), 2)
    assert trees.centre + trees.scale * predicted[0, 0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_held_out_scores_are_plain_rparts_but_for_its_tied_splits(seed):
    x, y = mixed(2 * seed, 4000)
    held = np.arange(4000) % 2 == 0
    plain = run_script(PLAIN, "r2", data=x.assign(y=y), columns=list(x), held=held)[0]
    trees = trees_of(x, y)
    native = 1 - np.mean((trees.predict([tuple(range(6))], held, 2) - trees.y[held]) ** 2)
    assert native == pytest.approx(plain, abs=0.005)


@pytest.mark.parametrize("share_held", [0, 0.4])
def test_a_tree_is_the_same_alone_as_among_others(share_held):
    trees = trees_of(*mixed(1, 500))
    held = np.random.default_rng(0).random(500) < share_held
    subsets = [subset for size in range(1, 7) for subset in combinations(range(6), size)]
    alone = np.concatenate([trees.predict([subset], held, 2) for subset in subsets])
    assert len(trees.batches(subsets)) == 1
    np.testing.assert_allclose(trees.predict(subsets, held, 2), alone, atol=1e-12)


def test_a_lopsided_tree_gets_more_space_and_stops_at_rparts_depth(monkeypatch):
    monkeypatch.setattr(big_trees, "SPARE_LIST_SPACE", 0)
    steps = np.arange(400.0)
    x = pd.DataFrame({"a": steps, "b": np.sqrt(steps), "c": -steps})
    y, held = (-1) ** (steps // 2) * 1.01**steps, np.zeros(400, bool)
    native, r = (trees_of(x, y, engine).predict([(0, 1, 2)], held, 2) for engine in ("native", "r"))
    assert len(np.unique(native)) == 31
    np.testing.assert_allclose(native, r, atol=1e-10)


def test_the_kernels_give_the_same_scores_as_plain_python(tmp_path):
    x, y = mixed(1, 60)
    x.assign(y=y).to_pickle(tmp_path / "data")
    options = {"engine": "native", "folds": 2, "seed": 1}
    script = (
        "import sys, pandas as pd, pyrbridge as pr\n"
        f"found = pr.search_subsets('y ~ .', pd.read_pickle(sys.argv[1]), **{options})\n"
        "print(*found.contenders['r2'])"
    )
    command = [sys.executable, "-c", script, tmp_path / "data"]
    said = subprocess.check_output(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, text=True)
    compiled = pr.search_subsets(x, y, **options).contenders["r2"]
    np.testing.assert_allclose(np.array(said.split(), float), compiled, atol=1e-10)

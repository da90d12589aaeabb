"""The simulation behind the held-out search's folds and leaf size.

`python -m benchmarks.choose_tree_settings [DATA_SETS]` prints, for each setting and problem, the
share of data sets in which a forward search finds exactly the true variables first. The fits to
be fitted are the true function plus a smaller function of every column, as a flexible fitter
leaves it. All settings see the same data.
"""

import math
import sys
from collections.abc import Callable
from itertools import product

import numpy as np
import pandas as pd

import pyrbridge as pr
from pyrbridge.studies.simulate.truths import friedman_mean

FOLDS = (2, 5, 10)
# Given several leaf sizes, a subset takes its best. "root" is the square root of the row count.
LEAVES = ("1", "2", "5", "10", "root", "1 root", "2 root", "2 10", "5 root", "2 6 root")

# A problem gives predictors and their true function. The true variables come first.
Problem = Callable[[np.random.Generator, int], tuple[pd.DataFrame, np.ndarray]]


def friedman(rng, rows):
    x = rng.random((rows, 10))
    return pd.DataFrame(x), friedman_mean(x)


def binary_among_noise(rng, rows):
    x = np.column_stack([rng.random((rows, 4)) < 0.5, rng.random((rows, 6))])
    return pd.DataFrame(x), x[:, :4] @ [1.0, 0.8, 0.6, 0.4]


def continuous_among_binary_noise(rng, rows):
    x = np.column_stack([rng.random((rows, 4)), rng.random((rows, 6)) < 0.5])
    return pd.DataFrame(x), x[:, :4].sum(axis=1)


def correlated_linear(rng, rows):
    x = rng.multivariate_normal(np.zeros(10), 0.5 * (1 + np.eye(10)), rows)
    return pd.DataFrame(x), x[:, :4] @ [1.0, -0.8, 0.7, 0.6]


def factors_and_a_rare_flag(rng, rows):
    x = pd.DataFrame(rng.random((rows, 10)))
    x[1], x[2], x[3] = rng.integers(4, size=rows), x[2] < 0.1, rng.integers(12, size=rows)
    mean = 3 * x[0] + x[1] % 2 * x[0] * 2 + 1.5 * x[2]
    return x.astype({1: "category", 3: "category"}), mean.to_numpy(float)


PROBLEMS: dict[Problem, int] = {
    friedman: 5,
    binary_among_noise: 4,
    continuous_among_binary_noise: 4,
    correlated_linear: 4,
    factors_and_a_rare_flag: 3,
}
SIZES = (100, 300, 1000)


def with_fitting_error(rng, x: pd.DataFrame, mean: np.ndarray) -> np.ndarray:
    """Add 40 random steps, which carry about `8 / rows` of the variance."""
    ranks = x.astype(float).rank(pct=True).to_numpy()
    steps = ranks[:, rng.integers(x.shape[1], size=40)] > rng.random(40)
    error = steps @ rng.normal(size=40)
    return mean + error / error.std() * mean.std() * np.sqrt(8 / len(x))


def recovery(data_sets: int) -> pd.DataFrame:
    found = {}
    for (problem, signals), rows, seed in product(PROBLEMS.items(), SIZES, range(data_sets)):
        rng = np.random.default_rng([seed, rows])
        x, mean = problem(rng, rows)
        fitted = with_fitting_error(rng, x, mean)
        x = x.add_prefix("x")
        truth = set(x.columns[:signals])
        x = x[rng.permutation(x.columns)]  # ties go to the first column, so it must not be true
        for folds, leaf in product(FOLDS, LEAVES):
            sizes = [math.isqrt(rows) if size == "root" else int(size) for size in leaf.split()]
            settings = {"folds": folds, "min_leaf": sizes, "max_size": signals, "seed": seed}
            order = pr.search_subsets(x, fitted, engine="native", **settings).order
            found[folds, leaf, problem.__name__, rows, seed] = set(order) == truth
    outcomes = pd.Series(found).rename_axis(["folds", "leaf", "problem", "rows", "seed"])
    return outcomes.groupby(["folds", "leaf", "problem", "rows"]).mean().unstack([2, 3])


if __name__ == "__main__":
    table = recovery(int(sys.argv[1]) if sys.argv[1:] else 20)
    print(table.round(2).to_string(), end="\n\nMean over problems\n")
    print(table.mean(axis=1).unstack().round(3).to_string())

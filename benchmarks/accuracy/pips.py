"""`python -m benchmarks.accuracy.pips`: the PIP methods and stability selection beside sparse
regressions, on linear and logistic problems. It prints each method's mean errors, in Markdown."""

import argparse
import sys
import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import pyrbridge as pr
from benchmarks.accuracy.methods import Method
from benchmarks.accuracy.problems import Problem, autoregressive, equicorrelated, linear, logistic
from benchmarks.harness import PEERS
from pyrbridge.r.transport.bridge import run_script

BOUND = {"cutoff": 0.75, "pfer": 1.0}  # for both kinds of stability selection
PEER_NAMES = ("cv.glmnet", "abess", "stabs")

_binary = partial(Problem, response=logistic)

PROBLEMS = (
    Problem("Three slopes", 60, 8, 3, linear(1.2, -1, 0.8)),
    Problem("Ten slopes", 400, 40, 10, linear(*np.linspace(0.25, 1, 10))),
    Problem("All correlated 0.6", 200, 20, 5, linear(1, -1, 0.8, 0.6, 0.5), equicorrelated(0.6)),
    Problem("Wide", 100, 500, 5, linear(2, -2, 1.5, 1.5, 1)),
    Problem(
        "Wide, correlated 0.7",
        150,
        1000,
        4,
        linear(1, -0.8, 0.6, 0.5),
        autoregressive(0.7),
        spacing=5,
    ),
    Problem("Pure noise, wide", 100, 300, 0, lambda: 0.0),
    _binary("Binary", 400, 20, 4, linear(1, -0.8, 0.6, 0.5)),
    _binary(
        "Binary, correlated 0.7",
        800,
        30,
        4,
        linear(1, -0.8, 0.6, 0.5),
        autoregressive(0.7),
        spacing=3,
    ),
    _binary("Binary, wide", 100, 500, 4, linear(3, -3, 2.5, 2)),
    _binary("Binary, wide and weaker", 200, 300, 5, linear(1.5, -1.5, 1, 1, 0.8)),
    _binary("Binary pure noise, wide", 100, 300, 0, lambda: 0.0),
)


def _through_r(
    function: str, X: pd.DataFrame, y: pd.Series, seed: int, **options: float
) -> list[str]:
    family = "binomial" if y.nunique() == 2 else "gaussian"
    inputs = {"x": X.to_numpy(), "y": y.to_numpy(), "family": family, "seed": seed}
    return list(X.columns[run_script(PEERS / "selection.R", function, **inputs, **options)])


def _abess(X: pd.DataFrame, y: pd.Series, seed: int) -> list[str]:
    """Best subsets, by the Python package at its defaults."""
    import abess

    model = abess.LogisticRegression() if y.nunique() == 2 else abess.LinearRegression()
    return list(X.columns[model.fit(X.to_numpy(), y.to_numpy()).coef_ != 0])


METHODS: dict[str, Method] = {
    "bayesian_pip": lambda X, y, seed: pr.bayesian_pip(X, y, seed=seed).chosen_terms(),
    "frequentist_pip": lambda X, y, seed: pr.frequentist_pip(X, y, seed=seed).chosen_terms(),
    "stability_selection": lambda X, y, seed: pr.stability_selection(
        X, y, seed=seed, **BOUND
    ).chosen_terms(),
    "cv.glmnet": partial(_through_r, "lasso"),
    "abess": _abess,
    "stabs": partial(_through_r, "stable_lasso", **BOUND),
}


def count_errors(
    problem: Problem, methods: list[str], replicates: int
) -> Iterator[dict[str, object]]:
    for replicate in range(replicates):
        X, y, true = problem.draw(replicate)
        for method in methods:
            chosen = set(METHODS[method](X, y, replicate + 1))
            yield {"method": method, "false": len(chosen - true), "missed": len(true - chosen)}


def missed_targets(totals: pd.DataFrame) -> Iterator[str]:
    """`totals` has each method's false and missed terms. A target needs all its methods."""
    errors, ran = totals.sum(axis=1), set(totals.index)
    if not {"bayesian_pip", *PEER_NAMES} <= ran:
        print("Not run: the target for bayesian_pip.")
    elif errors["bayesian_pip"] > errors[list(PEER_NAMES)].min():
        yield "The Bayesian median model makes more errors than the best peer."
    if not {"stability_selection", "stabs"} <= ran:
        print("Not run: the target for stability_selection.")
    elif totals.missed["stability_selection"] > totals.missed["stabs"]:
        yield "Stability selection finds fewer true terms than stabs at the same bound."


def _print_row(label: str, means: pd.DataFrame) -> None:
    cells = (f"{row.false:.1f} + {row.missed:.1f}" for row in means.itertuples())
    print("|", " | ".join([label, *cells]), "|", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy.pips")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--replicates", type=int, default=10, help="data sets for each problem")
    options = parser.parse_args()
    methods, means = options.methods, []
    warnings.simplefilter("ignore", pr.FitWarning)
    packages = {"cv.glmnet": ["glmnet"], "stabs": ["stabs", "glmnet"]}
    if needed := sorted({name for method in methods for name in packages.get(method, [])}):
        pr.r.install(*needed)
    print("| False + missed terms a run |", " | ".join(methods), "|\n|---|" + "--:|" * len(methods))
    for problem in PROBLEMS:
        runs = pd.DataFrame(count_errors(problem, methods, options.replicates))
        means.append(runs.groupby("method").mean().loc[methods])
        _print_row(f"{problem.name}, {problem.rows:,} by {problem.columns:,}", means[-1])
    totals = pd.concat(means).groupby("method").sum().loc[methods]
    _print_row("**Total**", totals)
    print()
    missed = list(missed_targets(totals))
    print(*(f"Target missed. {line}" for line in missed), sep="\n")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())

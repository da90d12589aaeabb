"""Running the methods on the problems, and summing up."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from benchmarks.accuracy.methods import METHODS, PEER
from benchmarks.accuracy.problems import Problem

_LARGE_ROWS = 5000  # such problems get a third of the replicates


def f1(chosen: set[str], true: set[str]) -> float:
    """With no true term, 1 for choosing nothing and otherwise 0."""
    return 2 * len(chosen & true) / (len(chosen) + len(true)) if chosen or true else 1.0


def run_problem(
    problem: Problem, methods: Iterable[str], replicates: int, peer_cache: Path | None = None
) -> Iterator[dict[str, object]]:
    """A record for each data set and method. The peer's answers are kept in `peer_cache`."""
    for replicate in range(replicates if problem.rows < _LARGE_ROWS else -(-replicates // 3)):
        X, y, true = problem.draw(replicate)
        for method in methods:
            file = None
            if peer_cache and method == PEER:
                file = peer_cache / f"{pd.util.hash_pandas_object(X.assign(y=y)).sum()}.json"
            if file and file.exists():
                chosen = set(json.loads(file.read_text()))
            else:
                chosen = set(METHODS[method](X, y, replicate + 1))
                if file:
                    file.write_text(json.dumps(sorted(chosen)))
            counts = {"false": len(chosen - true), "missed": len(true - chosen)}
            yield {"problem": problem.name, "method": method, "f1": f1(chosen, true), **counts}


def missed_targets(scores: pd.DataFrame, noise: list[str]) -> list[str]:
    """The targets that `fit_the_fit` misses, given the mean F1 by problem and method."""
    ours, theirs = scores["fit_the_fit"], scores[PEER]
    missed = [
        f"{name}: F1 is over 0.05 below the peer's" for name in ours.index[ours < theirs - 0.05]
    ]
    missed += [f"{name}: chose a term in over 1 run of 10" for name in noise if ours[name] < 0.9]
    if 1 - ours.drop(noise).mean() > (1 - theirs.drop(noise).mean()) / 2:
        missed.append("The error, 1 - F1, is more than half the peer's")
    return missed

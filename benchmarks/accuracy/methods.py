"""The methods under test. Each takes X, y and a seed, and returns the terms that it chooses."""

from collections.abc import Callable, Iterable

import pandas as pd

import pyrbridge as pr
from benchmarks.harness import PEERS

Method = Callable[[pd.DataFrame, pd.Series, int], Iterable[str]]

PEER = "sparse BART"


def sparse_bart(X: pd.DataFrame, y: pd.Series, seed: int) -> list[str]:
    """The median model of the BART package's sampler, with 20 trees and the sparse prior."""
    from pyrbridge.r.transport.bridge import run_script

    dummies = pd.get_dummies(X, prefix_sep="=", dtype=float)
    term = X.columns.get_indexer([name.partition("=")[0] for name in dummies]) + 1
    inputs = {"x": dummies.to_numpy(), "y": y.to_numpy(), "term": term, "seed": seed}
    return list(X.columns[run_script(PEERS / "bart.R", "sparse_inclusion", **inputs) > 0.5])


METHODS: dict[str, Method] = {
    "fit_the_fit": lambda X, y, seed: pr.fit_the_fit(X, y, seed=seed).chosen_terms(),
    PEER: sparse_bart,
}

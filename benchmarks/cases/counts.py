"""The negative binomial replicate loop, against a loop over `stepAIC(glm.nb(...))`.

R runs the first replicate only. At the larger size it would take minutes, so there its
searches stop after a few moves. Ours run to the end, so that ratio is a lower bound.
"""

from collections.abc import Iterator

import numpy as np

import pyrbridge as pr
from benchmarks.harness import PEERS, Ratio, seconds
from benchmarks.synthetic import dense
from pyrbridge.r.transport.bridge import run_script

REPLICATES = 10


def against(rows: int, columns: int, steps: int | None) -> Ratio:
    data, rng = dense(rows, columns), np.random.default_rng(1)
    eta = data.drop(columns="y").iloc[:, :4] @ [0.4, -0.3, 0.2, 0.1]
    data["y"] = rng.poisson(np.exp(1.5 + eta) * rng.gamma(2, 1 / 2, rows))
    searches = [("aic", "both"), ("bic", "both"), ("bic", "forward")]
    options = {"family": "negative_binomial", "seed": 1, "n_jobs": 1}

    def loop(replicates: int = REPLICATES, limit: int | None = None) -> pr.FrequentistResult:
        methods = ["full", *(pr.Search(*search, max_steps=limit) for search in searches)]
        return pr.frequentist_pip("y ~ .", data, methods=methods, replicates=replicates, **options)

    first = loop(1, steps)
    train = np.asarray(first.splits[0]) + 1
    theirs = run_script(
        PEERS / "step_aic.R", "one_replicate", data=data, rows=train, steps=steps or 1000
    )
    assert (first.pip.to_numpy() == theirs["pip"]).all(), f"R counts other terms at {rows} rows"
    name = f"`frequentist_pip`, negative binomial, {rows:,} by {columns}, one replicate"
    ours = seconds(loop, budget=2) / REPLICATES
    note = f"a lower bound: R stops after {steps} moves" if steps else ""
    return Ratio(name, ours, "`stepAIC()`", float(theirs["seconds"][0]), 100, note=note)


def run() -> Iterator[Ratio]:
    yield against(500, 15, None)
    yield against(5_000, 30, 8)

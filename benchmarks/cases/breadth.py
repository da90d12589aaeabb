"""Warm native verbs against their R engines and fastest peers, on data that nothing was tuned to:
at a usual size, and at ten times that in rows, in columns and in replicates."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import pyrbridge as pr
from benchmarks.cases.linear import peer_seconds
from benchmarks.harness import Ratio, seconds
from benchmarks.peers import sklearn_scores
from benchmarks.synthetic import dense

USUAL, REPLICATES = (600, 9), 500
SHAPES = [USUAL, (6000, 9), (600, 90)]


def table(shape: tuple[int, int], family: str = "gaussian") -> pd.DataFrame:
    return dense(*shape, family, seed=sum(shape))


def against_r(job: str, call: Callable[..., Any], part: dict[str, int] | None = None) -> Ratio:
    """`part` gives R fewer of something that its time is proportional to."""
    call()
    ours, scale, note = seconds(call, repeats=10, budget=1), 1.0, ""
    for name, count in (part or {}).items():
        scale, note = call.keywords[name] / count, f"R: {count}, scaled"
    theirs = seconds(lambda: call(engine="r", **(part or {})), repeats=3, budget=1.5)
    return Ratio(job, ours, "R engine", theirs * scale, 10, note=note)


def sized(verb: str, shape: tuple[int, int], family: str, replicates: int = 0) -> str:
    more = f", {replicates:,} replicates" if replicates else ""
    return f"`{verb}`, {family}, {shape[0]:,} by {shape[1]}{more}"


def frequentist() -> Iterator[Ratio]:
    for family in ("gaussian", "binomial"):
        for shape in SHAPES:
            data, wide = table(shape, family), shape[1] > 50
            search = partial(pr.stepwise, "y ~ .", data)
            yield against_r(sized("stepwise", shape, family), search)
            for replicates in [REPLICATES, 10 * REPLICATES] if shape == USUAL else [REPLICATES]:
                options = {"replicates": replicates, "seed": 1}
                yield from scoring(sized("evaluate", shape, family, replicates), data, options)
                if wide and family == "binomial":
                    continue  # R needs over a minute for one replicate; `stepwise` stands for it
                job = sized("frequentist_pip", shape, family, replicates)
                loop = partial(pr.frequentist_pip, "y ~ .", data, **options)
                yield (row := against_r(job, loop, {"replicates": 1 if wide else 8}))
                if family == "gaussian":
                    leaps = peer_seconds("leaps", data, 100, 0.15) * replicates / 500
                    yield Ratio(job, row.ours, "`leaps`", leaps, 2, note="peer: 100, scaled")


def scoring(job: str, data: pd.DataFrame, options: dict[str, int]) -> Iterator[Ratio]:
    call = partial(pr.evaluate, "y ~ .", data, **options)
    yield (row := against_r(job, call, {"replicates": 100}))
    ours = call(replicates=100)
    splits = [(rows, ours.splits.test_rows(i)) for i, rows in enumerate(ours.splits)]
    x, y = data.drop(columns="y").to_numpy(), data["y"].to_numpy()
    peer = partial(sklearn_scores.mean_test_score, x, y, splits, ours.family == "binomial")
    np.testing.assert_allclose(peer(), ours.summary().iloc[0, 0], rtol=1e-3)
    theirs = seconds(peer, repeats=2) * options["replicates"] / 100
    yield Ratio(job, row.ours, "scikit-learn", theirs, 2, note="peer: 100, scaled")


def trees() -> Iterator[Ratio]:
    for shape in SHAPES:
        data = table(shape)
        x, fitted = data.drop(columns="y"), np.tanh(data["x1"] * data["x4"]) + data["x7"]
        search = partial(pr.search_subsets, x, fitted, approximator="big_tree", max_size=9, seed=1)
        yield against_r(f"`search_subsets`, {shape[0]:,} by {shape[1]}, to size 9", search)
    whole = partial(pr.fit_the_fit, "y ~ .", table(USUAL), engine="native", seed=1)
    yield against_r(sized("fit_the_fit", USUAL, "gaussian"), whole)


def studies() -> Iterator[Ratio]:
    data = table(USUAL)
    for verb, options, part in [
        (pr.stability_selection, {"q": 3, "pfer": 1, "pairs": 50}, None),
        (pr.inclusion_path, {"replicates": 200}, {"replicates": 2}),
        (pr.noise_baseline, {"replicates": 100}, {"replicates": 1}),
    ]:
        call = partial(verb, "y ~ .", data, seed=1, **options)
        yield against_r(sized(verb.__name__, USUAL, "gaussian"), call, part)
    simulation = partial(pr.simulate, replicates=100, seed=1)
    yield against_r("`simulate`, defaults", simulation, {"replicates": 1})
    comparison = partial(pr.compare, "y ~ .", data, engine="native", seed=1)
    yield against_r(sized("compare", USUAL, "gaussian"), comparison)


def run() -> Iterator[Ratio]:
    warnings.simplefilter("ignore", pr.FitWarning)
    yield from frequentist()
    yield from trees()
    yield from studies()

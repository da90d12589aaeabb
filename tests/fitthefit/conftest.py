import numpy as np
import pandas as pd
import pytest

import pyrbridge as pr


@pytest.fixture(scope="session")
def quick():
    """Settings for a BART fit that takes a moment."""
    return {"draws": 100, "chains": 2, "burn_in": 50, "fitter_options": {"ntree": 30}, "seed": 1}


@pytest.fixture(scope="session")
def table():
    """`y` and `event` depend on a, g and b, in that order, and not on u or v."""
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.random((600, 4)), columns=["u", "b", "a", "v"])
    x["g"] = rng.choice(list("pqrs"), 600)
    mean = 6 * x["a"] + 2.4 * x["g"].isin(["p", "s"]) + 3 * x["b"]
    event = np.where(mean + rng.normal(size=600) > 6.5, "yes", "no")
    return x.assign(y=mean + 0.5 * rng.normal(size=600), event=event)


@pytest.fixture(scope="session")
def x(table):
    return table.drop(columns=["y", "event"])


@pytest.fixture(scope="session")
def numeric(table, quick):
    return pr.fit_the_fit("y ~ . - event", table[:400], **quick)


@pytest.fixture(scope="session")
def binary(table, quick):
    return pr.fit_the_fit("event ~ . - y", table[:400], **quick)


@pytest.fixture(scope="session")
def by_big_tree(table, quick):
    options = {"fitter": "dbarts", "approximator": "big_tree", **quick}
    return pr.fit_the_fit("y ~ . - event", table[:400], **options)

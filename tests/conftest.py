import numpy as np
import pandas as pd
import pytest

import pyrbridge as pr


@pytest.fixture(scope="session")
def mixed():
    """Each response depends on `a` and on the factor `g`, and on nothing else."""
    generator, n = np.random.default_rng(0), 160
    data = pd.DataFrame(generator.normal(size=(n, 3)), columns=["a", "b", "c"])
    data["g"] = generator.choice(["u", "v", "w"], n)
    data["t"] = generator.uniform(1, 4, n)
    effect = data["a"] + 2.0 * (data["g"] == "u") - 0.5
    data["y"] = effect + generator.normal(size=n)
    data["event"] = (1.5 * effect + generator.logistic(size=n) > 0).astype(int)
    data["count"] = generator.poisson(data["t"] * np.exp(effect / 2))
    data["time"] = generator.gamma(4, np.exp(effect / 2) / 4)
    return data


@pytest.fixture(scope="session")
def quick_bart():
    return {"draws": 80, "chains": 2, "burn_in": 60, "fitter_options": {"ntree": 30}}


@pytest.fixture
def reloaded(tmp_path):
    def through_a_file(result):
        result.save(tmp_path / "result.zip")
        return pr.load(tmp_path / "result.zip")

    return through_a_file


@pytest.fixture(scope="session")
def fat():
    return pr.datasets.bodyfat()


@pytest.fixture(scope="session")
def spam():
    return pr.datasets.spambase()

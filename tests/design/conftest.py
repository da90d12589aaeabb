from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pyrbridge.r.transport.bridge import run_script


@pytest.fixture
def in_r():
    return partial(run_script, Path(__file__).with_name("oracle.R"))


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    n = 240
    return pd.DataFrame(
        {
            "y": rng.normal(size=n),
            "x": rng.normal(size=n),
            "z": rng.uniform(1, 3, n),
            "wf.hp": rng.integers(0, 6, n),
            "g": rng.choice(["a", "b", "c"], n),
            "h": pd.Categorical(rng.choice(["u", "v"], n), ["v", "u"]),
            "flag": rng.random(n) < 0.5,
        }
    )

"""The native engine gives the same answers as plain Python, and with bounds checks."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.frequentist.engines.small_searches import small_searches


@pytest.mark.parametrize(
    "switch", ["NUMBA_DISABLE_JIT", pytest.param("NUMBA_BOUNDSCHECK", marks=pytest.mark.slow)]
)
def test_searches_equal_the_compiled_ones(switch):
    run = subprocess.run(
        [sys.executable, "-m", small_searches.__module__],
        cwd=Path(__file__).parents[3],
        env={**os.environ, switch: "1"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    found = json.loads(run.stdout)
    for family, compiled in small_searches().items():
        assert found[family]["terms"] == compiled["terms"], family
        for ours, theirs in zip(found[family]["numbers"], compiled["numbers"], strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-7, err_msg=family)

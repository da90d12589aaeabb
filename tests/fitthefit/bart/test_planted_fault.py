"""The checks of the sampler can fail."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

# The ratio of the two proposals' probabilities is left out of the acceptance ratio.
FAULTY = """
import json, numba
from pyrbridge.fitthefit.bart import twig_moves
assert twig_moves._pruning_over_growing
twig_moves._pruning_over_growing = numba.njit(lambda size, twigs: 1.0)
from tests.fitthefit.bart import checks
print(json.dumps({
    "enumeration": bool(checks.against_enumeration("two trees") < 1),
    "calibration": bool(checks.calibration("weights") < 1),
    "dbarts": checks.against_r().agrees,
    "wbart": checks.against_r(min_leaf=5, power=20).agrees,
}))
"""


@pytest.mark.slow
def test_a_fault_in_the_acceptance_ratio_fails_every_check(tmp_path):
    own_cache = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}  # faulty code must not be reused
    ran = subprocess.run(
        [sys.executable, "-c", FAULTY],
        cwd=Path(__file__).parents[3],
        env=own_cache,
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    passed = json.loads(ran.stdout)
    assert passed == dict.fromkeys(["enumeration", "calibration", "dbarts", "wbart"], False)

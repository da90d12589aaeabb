"""The linear kernels give the same answers as plain Python, where indices are also checked."""

import os
import subprocess
import sys

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pyrbridge as pr
from tests.bayesian.oracle import linear_data, mixed_data

SAMPLED = {"search": "mcmc", "draws": 80, "seed": 1}
PROBLEMS = {
    "marginality": ("y ~ a*b + a*g + c + d + e + f", mixed_data(1), {"keep": "c"}),
    "wide": ("y ~ .", linear_data(2, 8, 8), {"g": "hyper=3"}),
}
CASES = [(name, search) for name in PROBLEMS for search in ("enumerate", "mcmc")]


def summaries(name, search):
    formula, data, options = PROBLEMS[name]
    options = options | (SAMPLED if search == "mcmc" else {"search": search})
    result = pr.bayesian_pip(formula, data, engine="native", top_models=5, **options)
    intervals = result.predict(data.head(2), interval="mean") if search == "mcmc" else []
    return [result.coefficients, result.size_distribution, result.top_models.exact, intervals]


@pytest.fixture(scope="module")
def interpreted(tmp_path_factory, pytestconfig):
    path = tmp_path_factory.mktemp("interpreted") / "summaries.pickle"
    script = (
        "import sys, numba, pandas; assert numba.config.DISABLE_JIT;"
        "from tests.bayesian.engines.test_without_jit import CASES, summaries;"
        "pandas.to_pickle({case: summaries(*case) for case in CASES}, sys.argv[1])"
    )
    subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", script, path],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        cwd=pytestconfig.rootpath,
        check=True,
    )
    return pd.read_pickle(path)


@pytest.mark.filterwarnings("ignore:The chains disagree")
@pytest.mark.parametrize(("name", "search"), CASES)
def test_interpreted_kernels_equal_the_compiled_ones(interpreted, name, search):
    for plain, compiled in zip(interpreted[name, search], summaries(name, search), strict=True):
        assert_allclose(plain, compiled, rtol=1e-7)

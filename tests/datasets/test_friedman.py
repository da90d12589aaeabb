import numpy as np
import pytest

import pyrbridge as pr
from pyrbridge.r.transport.bridge import run_script

RECIPE = """
recipe <- function(future) {
  set.seed(99)
  x <- matrix(runif(1000), 100)
  later <- matrix(runif(10 * future), future, 10)
  mean <- 10 * sin(pi * x[, 1] * x[, 2]) + 20 * (x[, 3] - 0.5)^2 + 10 * x[, 4] + 5 * x[, 5]
  list(data = cbind(mean + rnorm(100), x), future = later)
}
"""


def test_it_follows_the_published_recipe(tmp_path):
    script = tmp_path / "recipe.R"
    script.write_text(RECIPE)
    np.testing.assert_allclose(
        pr.datasets.friedman(), run_script(script, "recipe", future=0)["data"]
    )
    data, future = pr.datasets.friedman(future=5000)
    expected = run_script(script, "recipe", future=5000)
    np.testing.assert_allclose(data, expected["data"])
    np.testing.assert_array_equal(future, expected["future"])
    assert list(data) == ["y", *future] == ["y", *(f"x{j}" for j in range(1, 11))]


def test_any_size_with_the_five_that_matter():
    assert pr.datasets.friedman(7, 30, seed=1).shape == (7, 31)
    with pytest.raises(pr.InputError, match="p=4"):
        pr.datasets.friedman(p=4)

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LinearRegression

import pyrbridge as pr
from pyrbridge.fitthefit.fitters.names import FITTERS
from pyrbridge.fitthefit.posterior import FullFit


@dataclass
class LeastSquares:
    settings: object
    binary: bool
    name, chains = "least_squares", 1

    def described(self):
        return {"name": self.name}

    def r_versions(self):
        return {}

    def full_fit(self, training, seed, executor):
        return FullFit(self.chain_mean(training, training.all_terms, seed))

    def chain_mean(self, training, subset, seed):
        x, y, _, _ = training.arrays(subset)
        return LinearRegression().fit(x, y).predict(x)


def test_a_line_in_the_table_is_all_that_a_new_fitter_needs(monkeypatch, tmp_path, x, table):
    monkeypatch.setitem(FITTERS, "least_squares", LeastSquares)
    options = {"engine": "native", "seed": 1}
    pr.fit_the_fit(x, table["y"], fitter="least_squares", **options).save(tmp_path / "fit")
    found = pr.load(tmp_path / "fit").refit()
    expected = pr.fit_the_fit(x, table["y"], fitter=LinearRegression(), **options)
    np.testing.assert_allclose(found.fits, expected.refit(fitter=LinearRegression()).fits)
    assert found.fitter == "least_squares" and "R" not in found.provenance.versions
    assert found.chosen_terms() == ["a", "g", "b"]

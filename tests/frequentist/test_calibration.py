from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special

import pyrbridge as pr
from tests.frequentist.plain_r import random_frame

IN_R = """
fit <- suppressWarnings(glm(y ~ a + b + g, binomial(link), d[train, ], w, epsilon = 1e-14))
test <- d[-train, ]
p <- predict(fit, test, type = "response")
again <- suppressWarnings(glm(y ~ qlogis(p), binomial, test, weights = w, epsilon = 1e-14))
unname(c(weighted.mean((test$y - p)^2, test$w), coef(again)[2]))
"""


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_the_brier_score_and_the_slope_equal_rs(link):
    data = random_frame(3, "binomial", link)
    result = pr.evaluate("y ~ a + b + g", data, link=link, weights="w", replicates=4, seed=1)
    theirs = [pr.r.run(IN_R, d=data, link=link, train=rows + 1) for rows in result.splits]
    ours = result.calibration_scores[["test_brier", "calibration_slope"]]
    np.testing.assert_allclose(ours, theirs, rtol=1e-5)


def test_the_true_model_is_calibrated_and_one_full_of_noise_is_too_extreme(tmp_path):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(1500, 80))).add_prefix("x")
    data["y"] = rng.binomial(1, special.expit(data.x0 - 2))
    result = pr.evaluate({"true": "y ~ x0", "all": "y ~ ."}, data, replicates=10, seed=1)
    table, curves = result.calibration, result.calibration_curves.query("model == 'true'")
    assert table.loc["true", "slope"] == pytest.approx(1, abs=0.2)
    assert table.loc["all", "slope"] < 0.7
    assert table.loc["true", "brier"] < table.loc["all", "brier"]
    np.testing.assert_allclose(curves["share"], 0.1)
    np.testing.assert_allclose(curves["observed"], curves["predicted"], atol=0.08)
    result.save(tmp_path / "saved")
    assert pr.load(tmp_path / "saved").tables()["Calibration"].equals(table)


def test_constant_predictions_have_a_brier_score_one_group_and_no_slope():
    result = pr.evaluate("y ~ 1", random_frame(3, "binomial", "logit"), replicates=3, seed=1)
    assert result.calibration["slope"].isna().all()
    assert result.calibration["brier"].between(0.1, 0.3).all()
    assert len(result.calibration_curves) == 1


def test_procedures_and_imputed_predictions_are_calibrated_too():
    data = random_frame(3, "binomial", "logit")
    data.loc[:9, "b"] = np.nan
    options = {"methods": ["stepwise_aic", "model_average"], "replicates": 2, "seed": 1}
    result = pr.evaluate("y ~ a + b", data, impute=2, **options)
    assert result.calibration["brier"].between(0.1, 0.3).all()


def test_results_without_calibration_say_why():
    with pytest.raises(pr.InputError, match="binary response"):
        _ = pr.evaluate("y ~ a", random_frame(1), replicates=2).calibration
    old = pr.load(Path(__file__).parents[1] / "storage/samples/format-1/evaluate.pyrb")
    assert "Calibration" not in old.tables()
    with pytest.raises(pr.InputError, match="Calibration"):
        _ = old.calibration

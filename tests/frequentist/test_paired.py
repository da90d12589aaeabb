import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

import pyrbridge as pr

MODELS = {"one": "brozek ~ abdomen", "two": "brozek ~ abdomen + weight", "poor": "brozek ~ age"}


def test_it_is_the_corrected_resampled_t_test_with_holms_adjustment(fat):
    result = pr.evaluate(MODELS, fat, replicates=15, seed=1)
    errors = result.scores.pivot(index="replicate", columns="model", values="test_mse")
    table, raw = result.paired(), []
    for row in table.itertuples():
        gains = errors[row.worse] - errors[row.better]
        se = np.sqrt((1 / 15 + 74 / 173) * gains.var())
        assert (row.difference, row.se) == pytest.approx((gains.mean(), se))
        raw.append(2 * stats.t.sf(gains.mean() / se, 14))
    np.testing.assert_allclose(table["p_value"], multipletests(raw, method="holm")[1])
    assert result.beats("two", "poor") and not result.beats("poor", "two")


def test_of_two_equally_good_models_one_seldom_wins():
    wins = naive = 0
    for seed in range(60):
        a, b, noise = np.random.default_rng(seed).normal(size=(3, 100))
        frame = pd.DataFrame({"a": a, "b": b, "y": a + b + noise})
        result = pr.evaluate({"a": "y ~ a", "b": "y ~ b"}, frame, replicates=100, seed=seed)
        wins += result.paired()["clear"].item()
        naive += stats.ttest_rel(*result.scores["test_mse"].to_numpy().reshape(2, -1)).pvalue < 0.05
    assert wins <= 7 and naive > 30  # at a level of 5%, more than 7 has a probability of 1%


def test_a_higher_area_under_the_curve_is_better(fat):
    models = {"good": "I(brozek > 19) ~ abdomen", "poor": "I(brozek > 19) ~ height"}
    result = pr.evaluate(models, fat, replicates=10, seed=1)
    assert result.beats("good", "poor", "test_auc") and result.beats("good", "poor")


def test_one_split_or_the_same_model_supports_no_claim(fat):
    assert not pr.evaluate(MODELS, fat, replicates=1, seed=1).paired()["clear"].any()
    same = {"a": "brozek ~ age + hip", "b": "brozek ~ hip + age"}
    assert pr.evaluate(same, fat, replicates=5, seed=1).paired()["p_value"].item() == 1

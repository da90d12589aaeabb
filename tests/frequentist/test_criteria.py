import numpy as np
import pandas as pd
import pytest

import pyrbridge as pr

FORMULA = "y ~ a * g + b + c + d + h"


def sample(family, seed=0, rows=45):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("abcd"))
    data["g"], data["h"] = rng.choice(list("uvw"), rows), rng.choice(list("pqrs"), rows)
    eta = data.a + 0.3 * data.b + 0.7 * (data.g == "u")
    draws = {
        "gaussian": eta + rng.normal(size=rows),
        "poisson": rng.poisson(np.exp(eta)),
        "gamma": rng.gamma(4, np.exp(eta) / 4),
    }
    return data.assign(y=draws[family])


@pytest.mark.parametrize("family", ["gaussian", "poisson", "gamma"])
@pytest.mark.parametrize(
    "rule", [{"criterion": "aicc"}, {"criterion": "ebic"}, {"p_threshold": 0.15}]
)
def test_both_engines_take_the_same_path(family, rule):
    options = {"family": family, "link": "log" if family == "gamma" else None, **rule}
    for seed, direction in enumerate(["both", "backward", "forward"]):
        native, r = (
            pr.stepwise(FORMULA, sample(family, seed), direction=direction, engine=e, **options)
            for e in ("native", "r")
        )
        assert native.steps == r.steps != []
        assert native.criteria == pytest.approx(r.criteria, rel=1e-5)


def test_the_criteria_are_the_published_ones():
    data, n = sample("gaussian"), 45
    aicc, ebic = (pr.stepwise(FORMULA, data, criterion=name) for name in ("aicc", "ebic"))
    rank = len(aicc.coefficients)
    correction = 2 * (rank + 1) * (rank + 2) / (n - rank - 2)
    assert aicc.criterion == pytest.approx(n * np.log(aicc.model.ssr / n) + 2 * rank + correction)
    penalty = (np.log(n) + 2 * np.log(7)) * len(ebic.coefficients)
    assert ebic.criterion == pytest.approx(n * np.log(ebic.model.ssr / n) + penalty)


@pytest.mark.parametrize("methods", [["stepwise_aicc", "forward_ebic"], pr.Search(p_threshold=0.1)])
def test_the_replicate_loops_agree(methods):
    options = {"methods": methods, "replicates": 6, "seed": 1}
    native, r = (
        pr.frequentist_pip(FORMULA, sample("gaussian"), engine=e, **options)
        for e in ("native", "r")
    )
    pd.testing.assert_frame_equal(native.counted, r.counted)


def test_elimination_leaves_only_significant_terms_and_drops_the_worst_first():
    data, formula = sample("gaussian"), "y ~ a + g + b + c + d + h"
    result = pr.stepwise(formula, data, p_threshold=0.05, direction="backward")
    assert result.steps[0] == f"- {pr.stepwise(formula, data, max_steps=0).p_values.idxmax()}"
    assert "a" in result.terms and (result.p_values <= 0.05).all()
    assert len(result.path) == len(result.steps) + 1


def test_a_level_given_as_a_criterion_is_pointed_to_its_option():
    data = sample("gaussian")
    with pytest.raises(pr.InputError, match=r"p_threshold=0\.05"):
        pr.stepwise(FORMULA, data, criterion=0.05)
    with pytest.raises(pr.InputError, match=r"p_threshold=0\.05"):
        pr.frequentist_pip(FORMULA, data, methods=pr.Search(0.05))
    assert pr.stepwise(FORMULA, data, criterion="k=0.05").penalty == 0.05


@pytest.mark.parametrize("formula", ["y ~ g + h - 1", "y ~ h + g - 1", "y ~ a * g + h"])
@pytest.mark.parametrize("level", ["u", "w"])
def test_the_engines_agree_where_the_training_rows_hold_one_level(formula, level):
    data = sample("gaussian", rows=150)
    data["y"] += 3
    options = {"splits": [np.flatnonzero(data["g"] == level)]}
    native, r = (pr.frequentist_pip(formula, data, engine=e, **options) for e in ("native", "r"))
    pd.testing.assert_frame_equal(native.selected, r.selected)
    pd.testing.assert_frame_equal(native.counted, r.counted)

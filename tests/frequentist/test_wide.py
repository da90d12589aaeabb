import numpy as np
import pytest

import pyrbridge as pr


def wide(seed, effect, rows=100, columns=300):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns))
    return x, effect * x[:, :3].sum(axis=1) + rng.normal(size=rows)


@pytest.mark.parametrize("methods", [None, "forward_bic"])
def test_signals_are_core_and_noise_is_not(methods):
    def core(seed, effect):
        return pr.frequentist_pip(*wide(seed, effect), methods=methods, replicates=30, seed=1).core

    assert sum(bool(core(seed, 0)) for seed in range(15)) <= 2
    # The extended BIC admits noise in about one such data set in twenty.
    assert sum(set(core(seed, 1)) == {"x1", "x2", "x3"} for seed in range(10)) >= 8


@pytest.mark.parametrize("binary", [False, True])
def test_stability_selection_finds_strong_signals_and_reports_the_q_attained(binary):
    x, y = wide(0, 1, columns=1000)
    result = pr.stability_selection(x, y > 0 if binary else y, pairs=10, seed=1)
    assert result.method == "lasso" and result.pfer <= 1
    assert result.q == pytest.approx(result.frequency.sum())
    assert len(result.selected) >= 2 and set(result.selected) <= {"x1", "x2", "x3"}


@pytest.mark.parametrize("engine", ["native", "r"])
def test_the_extended_bic_finds_terms_that_hide_each_other(engine):
    rng = np.random.default_rng(0)
    x = np.linalg.qr(np.column_stack([np.ones(50), rng.normal(size=(50, 48))]))[0][:, 1:]
    y = x[:, :5] @ np.ones(5) + 0.01 * rng.normal(size=50)
    options = {"direction": "forward", "engine": engine}
    result = pr.stepwise(x, y, criterion="ebic", **options)
    assert set(result.terms) == {"x1", "x2", "x3", "x4", "x5"}
    assert pr.stepwise(x, y, criterion=result.penalty, **options).terms == []

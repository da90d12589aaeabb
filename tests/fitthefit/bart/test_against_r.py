"""Under one prior the native sampler agrees with R's."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest

import pyrbridge as pr
from pyrbridge.fitthefit.bart.sampler import Prior
from pyrbridge.fitthefit.bart.through_r import GROW_AND_PRUNE
from pyrbridge.r.packages.bart.chains import BartProblem
from pyrbridge.r.runtime.locate import current_runtime
from tests.fitthefit.bart import checks
from tests.fitthefit.bart.enumeration import exact_posterior

SLOW = pytest.mark.slow
ONE_SPLIT = {"min_leaf": 5, "power": 20}  # where the package BART is exact
TERMS = "a + b + flag + g"


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        (f"y ~ {TERMS} + offset(o)", {"weights": "w"}),
        (f"y ~ {TERMS}", ONE_SPLIT),
        pytest.param(f"y ~ {TERMS}", {"keepevery": 2}, marks=SLOW),
        pytest.param(f"y ~ {TERMS}", ONE_SPLIT | {"weights": "w", "fmean": 1}, marks=SLOW),
        pytest.param(f"y ~ {TERMS}", ONE_SPLIT | {"sparse": True, "theta": 5}, marks=SLOW),
        pytest.param(f"event ~ {TERMS}", ONE_SPLIT, marks=SLOW),
        pytest.param(f"cbind(wins, losses) ~ {TERMS} + offset(o)", {}, marks=SLOW),
    ],
)
def test_the_posteriors_agree_within_monte_carlo_error(formula, options):
    check = checks.against_r(formula, **options)
    assert check.agrees, check
    sizes = check.table.set_index("quantity").loc["splits in a tree"]
    assert sizes["tolerance"] < 0.15 * sizes["r"]
    np.testing.assert_allclose(
        check.r.predict_mean(checks.noisy_table()), check.r.train_mean, atol=1e-4
    )


@SLOW
def test_wbarts_fit_agrees_under_the_usual_prior_and_its_tree_sizes_are_left_out():
    check = checks.against_r(min_leaf=5)
    assert check.agrees, check
    assert set(check.table["quantity"]) == {"sigma", "posterior mean"}
    assert "were not compared" in repr(check)


@SLOW
def test_wbarts_trees_are_smaller_than_in_the_exact_posterior():
    x = checks.grid(7, copies=5)
    y = np.random.default_rng(0).permutation(np.linspace(-1, 1, len(x)))
    prior = Prior(ntree=1, fmean=0.0, sigmaf=0.2, sigest=1.0)
    exact = exact_posterior(x, [0], np.arange(1), y, np.ones(len(y)), prior)[:1]
    options = {"ntree": 1, "ndpost": 40_000, "sigest": 1.0, "sigmaf": 0.2, "fmean": 0.0}
    splits = BartProblem("wbart", 1.0 * x, y, None, False, options).fit(1)["varcount"]
    assert splits.mean() < exact[0]
    assert checks.standard_errors_used(splits, exact) > 1


@SLOW
@pytest.mark.parametrize(
    ("response", "options"), [("y", {"weights": "w"}), ("event", {"min_leaf": 5})]
)
def test_plain_r_reproduces_the_check(tmp_path, response, options):
    check = checks.against_r(f"{response} ~ {TERMS}", ndpost=200, **options)
    command = ["Rscript", "--vanilla", str(check.to_r_script(tmp_path))]
    environment = current_runtime().environment(tmp_path)
    ran = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "posterior mean" in ran.stdout


@SLOW
def test_dbarts_has_the_exact_posterior_only_without_its_change_move():
    x = checks.grid(6, 2)
    y = np.random.default_rng(0).permutation(np.linspace(-1, 1, len(x)))
    prior = Prior(ntree=1, fmean=0.0, sigmaf=0.5, sigest=1.0)
    exact = exact_posterior(x, [0, 0], np.arange(2), y, np.ones(len(y)), prior)[:2]
    options = {"ntree": 1, "ndpost": 100_000, "sigest": 1.0, "usequants": True, "keeptrees": False}
    usual = BartProblem("dbarts", 1.0 * x, y, None, False, options)
    ours = replace(usual, options=options | {"proposalprobs": GROW_AND_PRUNE})
    assert checks.standard_errors_used(ours.fit(1)["varcount"], exact) < 1
    assert checks.standard_errors_used(usual.fit(1)["varcount"], exact) > 1


@pytest.mark.parametrize(
    ("options", "cure"),
    [({}, 'factors="columns"'), ({"factors": "columns", "sparse": True}, "min_leaf=5")],
)
def test_a_prior_that_r_lacks_is_refused(options, cure):
    with pytest.raises(pr.InputError, match=cure):
        pr.bart(f"y ~ {TERMS}", checks.noisy_table(), engine="r", **options)

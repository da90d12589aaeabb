"""The sampler draws from the right distribution."""

import numpy as np
import pytest
from scipy import stats

from pyrbridge.fitthefit.bart.rows import level_side
from pyrbridge.fitthefit.bart.sampler import Prior, code_columns, sample_chain, spaced_draws
from pyrbridge.fitthefit.bart.state import MAX_LEAVES
from pyrbridge.fitthefit.bart.sweeps import normal_above
from tests.fitthefit.bart import checks
from tests.fitthefit.bart.enumeration import predictors


@pytest.mark.parametrize("name", checks.TINY)
def test_a_tiny_problem_matches_its_enumerated_posterior(name):
    assert checks.against_enumeration(name) < 1


@pytest.mark.parametrize("kind", ["weights", "sparse", "trials"])
def test_the_truth_has_a_uniform_rank_among_the_draws(kind):
    assert checks.calibration(kind) < 1


@pytest.mark.parametrize("bound", [-1.0, 0.3, 0.9, 8.0])
def test_truncated_normals_have_their_distribution(bound):
    rng = np.random.default_rng(0)
    draws = [normal_above(bound, rng) for _ in range(3000)]
    assert stats.kstest(draws, stats.truncnorm(bound, np.inf).cdf).pvalue > 1e-4


def test_a_hashed_rule_tosses_an_independent_coin_for_each_level():
    rules = np.random.default_rng(0).integers(2**31, size=8000)
    sets = [
        sum(level_side(k, rule) << i for i, k in enumerate([0, 1, 2, 3, 512])) for rule in rules
    ]
    assert stats.chisquare(np.bincount(sets, minlength=32)).pvalue > 1e-4


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    x = np.c_[rng.random((301, 3)), rng.integers(5, size=301), np.ones(301)]
    y = np.sin(9 * x[:, 0]) + x[:, 1] + x[:, 3] % 2 + rng.normal(size=301) / 100
    return code_columns(predictors(x, [0, 0, 0, 5, 0]))[0], y


@pytest.mark.parametrize("ntree", [1, 30])
def test_the_kept_trees_give_the_chains_own_fit(problem, ntree):
    columns, y = problem
    run = {"prior": Prior(ntree=ntree), "burn_in": 2000, "draws": 200, "keep_draws": 7}
    chain, without = sample_chain(columns, y, new=columns, **run), sample_chain(columns, y, **run)
    np.testing.assert_allclose(chain.new_draws, chain.draws, atol=1e-4)
    np.testing.assert_allclose(chain.new_variance, chain.variance, atol=1e-5)
    np.testing.assert_array_equal(chain.draws[:, 0], chain.trace[spaced_draws(200, 7), 0])
    np.testing.assert_array_equal(chain.sigma, without.sigma)


def test_a_tree_stops_growing_at_its_most_leaves():
    y = np.linspace(0, 1, 1000)
    columns = code_columns(predictors(y[:, None]), numcut=255)[0]
    prior = Prior(ntree=1, base=0.5, power=1e-3)
    chain = sample_chain(columns, y, prior=prior, burn_in=20_000, draws=200, new=columns)
    assert chain.split_counts.sum(axis=1).max() == MAX_LEAVES - 1
    np.testing.assert_allclose(chain.new_mean, chain.mean, atol=1e-4)


@pytest.mark.parametrize(("terms", "used"), [((3, 1), [1, 3]), ((4,), []), ((), [])])
def test_only_the_subsets_varying_terms_are_split_on(problem, terms, used):
    chain = sample_chain(*problem, prior=Prior(ntree=10, sparse=True), terms=terms, draws=50)
    assert np.flatnonzero(chain.split_counts.sum(axis=0)).tolist() == used
    assert chain.mean.mean() == pytest.approx(problem[1].mean(), abs=0.05)


def test_sparse_chains_drop_the_noise_that_they_split_on_at_first():
    rng = np.random.default_rng(3)
    x = rng.random((3000, 20))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 10 * x[:, 2] + rng.normal(size=3000)
    columns, prior = code_columns(predictors(x))[0], Prior(ntree=20, sparse=True)
    chains = [
        sample_chain(columns, y, prior=prior, burn_in=1000, draws=200, seed=s) for s in range(6)
    ]
    inclusion = np.mean([chain.split_counts > 0 for chain in chains], axis=(0, 1))
    assert inclusion[:3].min() == 1
    assert inclusion[3:].sum() < 1

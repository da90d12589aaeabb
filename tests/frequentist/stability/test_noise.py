import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pyrbridge as pr
from pyrbridge.design.build import build_design
from pyrbridge.design.derived import with_permuted_copies
from pyrbridge.frequentist.stability.shuffling import Shuffler

FORMULA = "y ~ a + b + c + g"


def test_a_permuted_copy_is_the_same_term_on_permuted_rows(mixed):
    design = build_design("y ~ a * g + poly(b, 2)", mixed)
    order = np.random.default_rng(0).permutation(len(mixed))
    wider, labels = with_permuted_copies(design, np.arange(4), [order] * 3)
    for term, label in enumerate(labels):
        copy = wider.matrix[:, wider.assign == wider.terms.index(label)]
        np.testing.assert_allclose(copy, design.matrix[order][:, design.assign == term], atol=1e-12)
    margins = np.array(wider.terms)[wider.contains[wider.terms.index("noise(a:g)")]]
    assert list(margins) == ["noise(a)", "noise(g)"]


def unlike_noise(seed, n=120):
    """A skewed response, and noise as a normal column, a very skewed one and a wide factor."""
    generator = np.random.default_rng(seed)
    columns = {"normal": generator.normal(size=n), "skewed": generator.lognormal(0, 2.5, n)}
    columns["factor"] = generator.choice(list("abcdefgh"), n)
    return pd.DataFrame(columns).assign(y=generator.lognormal(0, 1, n))


def test_each_term_gets_the_baseline_of_its_own_kind():
    options = {"replicates": 20, "alpha": None}
    fresh = pd.DataFrame(
        pr.frequentist_pip("y ~ .", unlike_noise(s), methods="stepwise_aic", seed=s, **options).pip[
            "stepwise_aic"
        ]
        for s in range(400)
    )
    copies = pd.concat(
        pr.noise_baseline(
            "y ~ .", unlike_noise(s), method="stepwise_aic", permutations=10, seed=s, **options
        ).noise
        for s in range(40)
    )
    # One baseline for all would not do.
    assert fresh["normal"].mean() - fresh["factor"].mean() > 4 * fresh["normal"].sem()
    assert ((copies.mean() - fresh.mean()).abs() < 4 * np.hypot(copies.sem(), fresh.sem())).all()


def test_true_terms_stand_above_noise(mixed, reloaded):
    result = reloaded(pr.noise_baseline(FORMULA, mixed, permutations=39, replicates=30, seed=1))
    assert set(result.above_noise) == {"a", "g"}
    plain = pr.frequentist_pip(FORMULA, mixed, replicates=30, seed=1).pip["stepwise_bic"]
    np.testing.assert_array_equal(result.pip, plain)
    row, noise = result.table.loc["b"], result.noise
    assert row["p_value"] == (1 + (noise["b"] >= row["pip"]).sum()) / 40
    assert row["p_any"] == (1 + (noise.max(axis=1) >= row["pip"]).sum()) / 40


def test_wide_data_removed_terms_and_clashing_names_work():
    generator = np.random.default_rng(0)
    x = pd.DataFrame(generator.normal(size=(30, 40))).add_prefix("x")
    x = x.assign(constant=1.0, **{"noise(x0)": generator.normal(size=30)})
    with pytest.warns(pr.DataWarning):
        result = pr.noise_baseline(
            x, 5 * x["x0"] + x["x1"] ** 2, permutations=3, replicates=5, seed=1
        )
    assert result.table.index[0] == "x0"
    assert result.table.loc["constant"].tolist() == [0, 0, 0, 1, 1]
    assert result.table.notna().to_numpy().all()


def test_the_path_is_selection_at_each_penalty(mixed, reloaded):
    result = reloaded(pr.inclusion_path(FORMULA, mixed, replicates=40, seed=1))
    options = {"splits": "bootstrap", "alpha": None, "replicates": 40, "seed": 1}
    plain = pr.frequentist_pip(FORMULA, mixed, **options).pip
    np.testing.assert_array_equal(result.path.loc[2.0], plain["stepwise_aic"])
    np.testing.assert_array_equal(result.path.loc[math.log(160)], plain["stepwise_bic"])
    assert (result.path.loc[0.0] == 1).all()
    assert result.path.index[-1] == pytest.approx(2 * math.log(160))
    assert list(result.table.index[:2]) == ["a", "g"]


def test_the_paths_baseline_is_the_chance_that_noise_beats_the_penalty():
    generator = np.random.default_rng(0)
    data = pd.DataFrame(generator.normal(size=(600, 3)), columns=["y", "a", "b"])
    data["g"] = generator.choice(list("pqrst"), 600)
    options = {"splits": "random", "replicates": 400, "permutations": 400}
    result = pr.inclusion_path("y ~ .", data, penalties=[1, 2], seed=1, **options)
    expected = stats.chi2.sf(np.outer([1, 2], [1, 1, 4]), [1, 1, 4])
    assert (
        (np.abs(result.noise - expected) < 4 * np.sqrt(expected * (1 - expected) / 400)).all().all()
    )


def test_the_baseline_can_be_left_out(mixed):
    result = pr.inclusion_path("event ~ a + b", mixed, penalties=[3], permutations=0, replicates=4)
    assert list(result.table) == ["mean"]
    assert result.baseline.isna().all()


@pytest.mark.parametrize("verb", ["noise_baseline", "inclusion_path"])
def test_cores_and_a_checkpoint_change_nothing(mixed, tmp_path, verb):
    def run(**options):
        return getattr(pr, verb)(FORMULA, mixed, replicates=10, permutations=4, **options)

    first = run(checkpoint=tmp_path / "run")
    for other in (run(checkpoint=tmp_path / "run"), run(seed=first.provenance.seed, n_jobs=2)):
        pd.testing.assert_frame_equal(first.table, other.table)
        pd.testing.assert_frame_equal(first.noise, other.noise)


def test_copies_are_as_alike_within_unequal_groups_as_their_variables():
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(60), rng.integers(1, 30, 60))
    own, shared = rng.normal(size=(3, len(group))), rng.normal(size=(3, 60))[:, group]
    data = pd.DataFrame({"f": np.where(shared[0] > 0, "u", "v"), "half": shared[1] + own[0]})
    design = build_design("y ~ .", data.assign(row=own[1], y=own[2]))
    shuffler, found = Shuffler.of(design, group), []
    for seed in range(30):
        wider, _ = with_permuted_copies(design, np.arange(3), shuffler.orders([0, 1, 2], seed))
        found.append(Shuffler.of(wider, group).correlations[3:])
    np.testing.assert_allclose(shuffler.correlations, [1, 0.5, 0], atol=0.12)
    np.testing.assert_allclose(np.mean(found, axis=0), shuffler.correlations, atol=0.05)


def test_noise_measured_on_groups_is_seldom_above_its_baseline():
    group, above = np.repeat(np.arange(20), 10), 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        x, y = rng.normal(size=(20, 2))[group], rng.normal(size=20)[group] + rng.normal(size=200)
        options = {"permutations": 19, "replicates": 10, "seed": seed}
        above += len(pr.noise_baseline(x, y, groups=group, **options).above_noise)
    assert above <= stats.binom.ppf(0.999, 60, 0.05)

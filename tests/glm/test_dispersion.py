import numpy as np
import pandas as pd
import pytest

import pyrbridge as pr
from pyrbridge.design.build import build_design
from pyrbridge.errors import FitWarning
from pyrbridge.glm.dispersion import overdispersion_caveats, pearson_dispersion


def counts(seed, rows, columns, spread):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    eta = 0.5 * (data.x0 + data.x1 - data.x2) + spread * rng.normal(size=rows)
    wins = rng.binomial(12, 1 / (1 + np.exp(-eta)))
    return data, rng.poisson(np.exp(1 + eta)), wins


def test_the_dispersion_is_that_of_rs_quasi_families():
    x, y, wins = counts(1, 120, 4, 0.8)
    data = x.assign(y=y, wins=wins, losses=12 - wins)
    for response, family in [("y", "poisson"), ("cbind(wins, losses)", "binomial")]:
        formula = f"{response} ~ x0 + x1 + x2 + x3"
        fit = pr.r.call("glm", formula, family=f"quasi{family}", data=data)
        in_r = pr.r.call("summary.glm", fit)["dispersion"]
        design = build_design(formula, data, family=family)
        assert pearson_dispersion(design).value == pytest.approx(in_r, rel=1e-3)
        assert f"quasi{family}" in overdispersion_caveats(design)[0]


@pytest.mark.parametrize("columns", [5, 300])
@pytest.mark.parametrize("spread", [0, 0.8])
def test_only_counts_that_vary_too_much_get_a_caveat(columns, spread):
    flagged = [
        bool(
            overdispersion_caveats(
                build_design(*counts(seed, 100, columns, spread)[:2], family="poisson")
            )
        )
        for seed in range(20)
    ]
    assert sum(flagged) >= 19 if spread else sum(flagged) <= 1


def test_case_weights_and_binary_responses_are_not_overdispersion():
    x, y, wins = counts(2, 200, 4, 0)
    assert not overdispersion_caveats(build_design(x, y, family="poisson", weights=np.full(200, 9)))
    assert pearson_dispersion(build_design(x, wins > 6)) is None


@pytest.mark.parametrize(
    ("function", "options"),
    [
        ("stepwise", {}),
        ("frequentist_pip", {"replicates": 2}),
        ("stability_selection", {"pairs": 5, "q": 1, "cutoff": 0.9}),
        ("noise_baseline", {"replicates": 2, "permutations": 2}),
        ("inclusion_path", {"replicates": 2, "permutations": 1, "penalties": [2]}),
    ],
)
def test_each_function_warns_once_and_keeps_the_caveat(function, options):
    x, y, _ = counts(3, 100, 4, 1)
    with pytest.warns(FitWarning, match="dispersion is .*negative_binomial") as caught:
        result = getattr(pr, function)(x, y, family="poisson", seed=1, **options)
    assert [str(warning.message) for warning in caught] == result.caveats()

"""R's own answers on raw frames, and seeded random problems to ask it about."""

from pathlib import Path

import numpy as np
import pandas as pd

from pyrbridge.families import find_family
from pyrbridge.r.transport.bridge import run_script

CONCAVE = [
    ("binomial", "logit"),
    ("binomial", "probit"),
    ("binomial", "cloglog"),
    ("poisson", "log"),
    ("gamma", "inverse"),
    ("gamma", "log"),
]

FORMULAS = [
    "a + b + c + d + e + g + h",
    "a*b + c*g + d + h",
    "g*h + a + b + I(c^2) + e",
    "(a + b + g)^2 + poly(d, 2)",
    "a*b*h + c + d",
    "g + h + a + b - 1",
    "a + g:h + b",
    "a:g + a:h + b + c",
    "a:b + a:g + c + h",
    "g/a + b + c + d",
]


def plain(function, **arguments):
    return run_script(Path(__file__).with_suffix(".R"), function, **arguments)


def plain_step(formula, data, family="gaussian", link="identity", weighted=False, **options):
    options = {"k": 2.0, "direction": "both", "start": None} | options
    return plain(
        "plain_step",
        formula=formula,
        data=data,
        family=family,
        link=link,
        weighted=weighted,
        **options,
    )


def unordered(label):
    """R swaps the variables of an interaction midway; we keep the full formula's label."""
    sign, _, term = label.rpartition(" ") if label[:2] in ("- ", "+ ") else ("", "", label)
    return sign, sorted(term.split(":"))


def assert_same_search(ours, theirs, tolerance=1e-8):
    assert list(map(unordered, ours.path["step"])) == list(map(unordered, theirs["steps"]))
    assert list(map(unordered, ours.terms)) == list(map(unordered, theirs["terms"]))
    np.testing.assert_allclose(ours.path["criterion"], theirs["criteria"], rtol=0, atol=tolerance)


def random_frame(seed, family="gaussian", link="identity", n=160):
    """Correlated numbers, two factors, weights `w`, an exposure `t`, and a response `y`."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 5)) + rng.uniform(0, 2) * rng.normal(size=(n, 1))
    x /= x.std(axis=0)
    g, h = rng.integers(3, size=n), rng.integers(2, size=n)
    effects = rng.normal(size=8) * rng.choice([0, 0.2, 0.5], size=8)
    eta = np.column_stack([x, g == 1, h, x[:, 0] * x[:, 1]]) @ effects
    frame = pd.DataFrame(x + rng.normal(size=5), columns=list("abcde"))
    frame["g"] = pd.Categorical.from_codes(g, ["p", "q", "r"])
    frame["h"] = pd.Categorical.from_codes(h, ["u", "v"])
    frame["w"], frame["t"] = rng.integers(1, 4, n).astype(float), rng.uniform(0.8, 1.25, n)
    mu = find_family(family, link).link.mean(2 + np.tanh(eta) if link == "inverse" else eta)
    draw = {
        "gaussian": lambda: rng.normal(mu),
        "binomial": lambda: rng.binomial(1, mu),
        "poisson": lambda: rng.poisson(np.minimum(mu, 50)),
        # On counts with extreme means, glm.nb often fails to converge.
        "negative_binomial": lambda: rng.poisson(np.minimum(mu, 4) * rng.gamma(1.5, 2, n)),
        "quasipoisson": lambda: rng.poisson(np.minimum(mu, 4) * rng.gamma(1.5, 2, n)),
        "quasibinomial": lambda: rng.binomial(12, rng.beta(5 * mu + 0.1, 5.1 - 5 * mu)) / 12,
        "gamma": lambda: rng.gamma(8, mu / 8),
    }
    return frame.assign(y=draw[family]().astype(float))

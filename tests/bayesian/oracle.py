"""Plain R's answers, and seeded data to ask it about."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy import special

from pyrbridge.r.transport.bridge import run_script


def plain(function, **arguments):
    return run_script(Path(__file__).with_suffix(".R"), function, **arguments)


def linear_data(seed, rows=60, columns=7, correlation=0.5, signal=(0.6, -0.4, 0.25)):
    """The response `y` first, as BMS wants it."""
    rng = np.random.default_rng(seed)
    shared = rng.standard_normal((rows, 1))
    x = correlation**0.5 * shared + (1 - correlation) ** 0.5 * rng.standard_normal((rows, columns))
    y = 3 + x[:, : len(signal)] @ np.array(signal[:columns]) + rng.standard_normal(rows)
    return pd.DataFrame({"y": y, **{f"x{j + 1}": x[:, j] for j in range(columns)}})


def mixed_data(seed, rows=120, family="gaussian"):
    """Numbers a to f, factors g (three levels) and h (two), weights w and exposures t."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(0.5, 1, (rows, 6)), columns=list("abcdef"))
    data["b"] += 0.7 * data.a
    data["g"] = pd.Categorical(rng.choice(list("pqr"), rows))
    data["h"] = pd.Categorical(rng.choice(list("uv"), rows))
    data["w"], data["t"] = rng.integers(1, 4, rows).astype(float), rng.uniform(0.5, 2, rows)
    eta = 0.4 * data.a - 0.25 * data.c + 0.5 * (data.g == "q") + 0.1 * data.a * data.b - 0.3
    if family == "binomial":
        return data.assign(y=rng.binomial(1, special.expit(1.5 * eta)))
    if family == "poisson":
        return data.assign(y=rng.poisson(np.exp(0.6 * eta) * data.t))
    return data.assign(y=eta + rng.standard_normal(rows))


def brute_force(formula, data, family="gaussian", link="identity", weighted=False, **options):
    """The default priors' posterior, from R's `glm` on every model."""
    fits = SimpleNamespace(
        **plain(
            "every_fit",
            formula=formula,
            data=data,
            family=family,
            link=link,
            weighted=weighted,
            **options,
        )
    )
    rows, k, terms = len(data), fits.columns, fits.models.shape[1]
    shrinkage, spread = 1.0, np.ones(len(k))
    if family == "gaussian":
        dof, left = rows - ("(Intercept)" in fits.names), fits.deviance / fits.deviance[0]
        log_evidence = (dof - k) / 2 * np.log1p(rows) - dof / 2 * np.log1p(rows * left)
        shrinkage = rows / (1 + rows)
        spread = shrinkage * (1 - shrinkage * (1 - left)) * fits.deviance[0] / (dof - 2)
    else:
        log_evidence = -(fits.deviance + k * np.log(rows)) / 2
    fits.log_prior = -np.log(special.comb(terms, fits.models.sum(axis=1)))
    fits.weights = special.softmax(log_evidence + fits.log_prior)
    fits.pip = fits.weights @ fits.models
    means = shrinkage * fits.estimates
    fits.mean = pd.Series(fits.weights @ means, fits.names)
    square = fits.weights @ (means**2 + spread[:, None] * fits.inverse)
    fits.sd = np.sqrt(square - fits.mean**2)
    return fits

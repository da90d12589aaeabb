"""Checks of the sampler's distribution. Each returns the share of its tolerance that is used."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special, stats

import pyrbridge as pr
from pyrbridge.fitthefit.bart.sampler import Prior, code_columns, sample_chain
from tests.fitthefit.bart.enumeration import exact_posterior, predictors

FALSE_ALARM = 1e-4
_BATCHES = 40
_PRIOR = Prior(ntree=1, power=0.7, base=0.8, fmean=0.3, sigmaf=1.2, sigest=1.5, sigdf=5)


def grid(*sizes, copies=1):
    return np.array(list(itertools.product(*map(range, sizes))) * copies)


TINY = {
    "one tree": {"x": grid(4, 2)},
    "two trees": {"x": grid(3, 2), "prior": replace(_PRIOR, ntree=2)},
    "weights": {"x": grid(3, 3), "weights": np.linspace(0.3, 6, 9)},
    "a factor": {"x": grid(3, 2), "levels": [3, 0]},
    "a term of two columns": {"x": grid(2, 2, 2), "owner": [0, 0, 1]},
    "least leaf": {"x": grid(4, 3)[1:], "prior": replace(_PRIOR, min_leaf=2)},
    "sparse": {"x": grid(3, 3), "prior": replace(_PRIOR, sparse=True, theta=0.5)},
    "sparse, theta drawn": {"x": grid(3, 2), "prior": replace(_PRIOR, ntree=2, sparse=True)},
}


def tiny_problem(name):
    problem = {"prior": _PRIOR, "weights": None} | TINY[name]
    x = problem["x"]
    levels, owner = problem.get("levels", [0] * x.shape[1]), problem.get("owner", range(x.shape[1]))
    y = (x[:, 0] > 0) * (1 + x[:, 1]) + 0.7 * np.random.default_rng(0).normal(size=len(x)) - 1
    return x, levels, np.array(owner), y, problem["weights"], problem["prior"]


def standard_errors_used(draws, exact):
    """The largest error of a mean, over the most that chance allows. `draws` is [draws, items]."""
    batches = draws.reshape(_BATCHES, -1, draws.shape[1]).mean(axis=1)
    errors = (batches.mean(axis=0) - exact) / stats.sem(batches, axis=0)
    return np.abs(errors).max() / stats.t.isf(FALSE_ALARM / 2 / len(exact), _BATCHES - 1)


def against_enumeration(name, draws=200_000):
    x, levels, owner, y, weights, prior = tiny_problem(name)
    columns, _ = code_columns(predictors(x, levels, owner))
    chain = sample_chain(columns, y, weights=weights, prior=prior, draws=draws, thin=4, seed=1)
    exact = exact_posterior(
        x, levels, owner, y, np.ones(len(y)) if weights is None else weights, prior
    )
    return standard_errors_used(np.c_[chain.split_counts, chain.trace, chain.sigma], exact)


def _prior_tree(codes, prior, shares, rng):
    """A draw of one tree: its leaves' rows and its splits' columns, or None if a leaf is empty."""
    leaves, splits = [], []
    waiting = [(np.arange(codes.shape[1]), np.zeros(len(codes), int), codes.max(axis=1), 0)]
    while waiting:
        rows, low, high, depth = waiting.pop()
        if len(rows) == 0:
            return None
        if (low == high).all() or rng.random() > prior.base / (1 + depth) ** prior.power:
            leaves.append(rows)
            continue
        offered = shares if prior.sparse else shares * (low < high)
        column = rng.choice(len(codes), p=offered / offered.sum())
        if low[column] == high[column]:
            return None
        cut, own = rng.integers(low[column], high[column]), np.arange(len(codes)) == column
        right = codes[column, rows] > cut
        waiting.append((rows[~right], low, np.where(own, cut, high), depth + 1))
        waiting.append((rows[right], np.where(own, cut + 1, low), high, depth + 1))
        splits.append(column)
    return leaves, splits


def _prior_draw(codes, prior, rng):
    """f and the splits on each column. One impossible tree rejects the whole draw."""
    while True:
        shares = np.full(len(codes), 1 / len(codes))
        if prior.sparse:
            shares = rng.dirichlet(prior.theta * shares)
        trees = [_prior_tree(codes, prior, shares, rng) for _ in range(prior.ntree)]
        if all(trees):
            break
    f = np.full(codes.shape[1], prior.fmean)
    for rows in (rows for leaves, _ in trees for rows in leaves):
        f[rows] += rng.normal() * prior.sigmaf / np.sqrt(prior.ntree)
    return f, np.bincount([c for _, splits in trees for c in splits], minlength=len(codes))


def calibration(kind, data_sets=400, draws=19):
    """Simulation-based calibration (Talts and others, 2018): if the truth is drawn from the prior,
    its rank among the posterior draws is uniform."""
    rng, rows = np.random.default_rng(0), 40
    columns, _ = code_columns(predictors(rng.random((rows, 3))), numcut=6)
    prior = Prior(
        ntree=4, fmean=0.2, sigmaf=1.0, sigest=1.5, sigdf=8, sparse=kind == "sparse", theta=1.5
    )
    binary = kind in ("binary", "trials")
    weights = {"weights": rng.uniform(0.3, 4, rows), "trials": rng.integers(1, 5, rows) * 1.0}.get(
        kind
    )
    offset, w = rng.normal(size=rows) / 2, np.ones(rows) if weights is None else weights
    ranks = []
    for seed in range(data_sets):
        f, counts = _prior_draw(columns.codes[:, :rows].astype(int), prior, rng)
        scale = prior.sigest**2 * stats.chi2.ppf(1 - prior.sigquant, prior.sigdf)
        sigma = np.sqrt(scale / rng.chisquare(prior.sigdf))
        mean = special.ndtr(f + offset) if binary else f + offset
        y = mean + sigma * rng.normal(size=rows) / np.sqrt(w)
        if binary:
            y = rng.binomial(w.astype(int), mean) / w
        chain = sample_chain(
            columns, y, weights=weights, offset=offset, binary=binary, prior=prior,
            burn_in=200, draws=draws, thin=40, seed=seed,
        )  # fmt: skip
        means, splits = np.vstack([mean, chain.trace]), np.vstack([counts, chain.split_counts])
        misfit = (means - y) ** 2 @ w
        values = np.c_[means[:, :2], means.std(axis=1), misfit, splits[:, 0], splits.sum(axis=1)]
        if not binary:
            values = np.c_[values, np.r_[sigma, chain.sigma]]
        values += 1e-9 * rng.random(values.shape)  # breaks ties
        ranks.append((values[1:] < values[0]).sum(axis=0))
    uniform = (np.array(ranks) + rng.random(np.shape(ranks))) / (draws + 1)
    # A shifted posterior moves the ranks' mean, and one too narrow or wide moves their spread.
    moments = np.c_[uniform - 0.5, np.abs(2 * uniform - 1) - 0.5]
    worst = np.abs(moments.mean(axis=0)).max() * np.sqrt(12 * data_sets)
    return worst / stats.norm.isf(FALSE_ALARM / 2 / moments.shape[1])


def noisy_table(rows=80, seed=0):
    """Noisy enough that chains mix well, so that a comparison of samplers is sharp."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"a": rng.random(rows), "b": rng.random(rows), "flag": rng.random(rows) < 0.5}
    )
    table["g"] = rng.choice(list("pqr"), rows)
    table["o"], table["w"] = rng.normal(size=rows) / 2, rng.uniform(0.5, 3, rows)
    f = 2 * table["a"] + (table["g"] == "q") - 1.3
    table["y"], table["event"] = f + rng.normal(size=rows), f + rng.normal(size=rows) > 0
    table["wins"] = rng.binomial(3, special.ndtr(f))
    return table.assign(losses=3 - table["wins"])


def against_r(formula="y ~ a + b + flag + g", **options):
    return pr.crosscheck(pr.bart, formula, noisy_table(), ntree=20, nskip=200, seed=1, **options)

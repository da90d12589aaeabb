"""The exact posterior of tiny problems, by listing every tree, with none of the sampler's code."""

import itertools
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from pyrbridge.design.predictors import Predictors


def predictors(x, levels=None, owner=None):
    owner = np.arange(x.shape[1]) if owner is None else np.array(owner)
    levels = np.zeros(x.shape[1], int) if levels is None else np.array(levels)
    names = [tuple(f"x{j}" for j in range(count)) for count in (owner.max() + 1, x.shape[1])]
    return Predictors(*names, np.array(x.T, float, order="C"), levels, owner)


class Tree(NamedTuple):
    prior: float  # without the terms' probabilities, if the prior is sparse
    leaves: tuple[tuple[int, ...], ...]
    terms: tuple[int, ...]  # of its splits


def _rules(values, levels, bounds):
    """Each rule's probability, the rows that go right, and the cuts left open on each side."""
    if levels:
        sets = [s for s in itertools.product([0, 1], repeat=levels) if 0 < sum(s) < levels]
        return [
            (0.5 / len(sets) + 0.5 / levels * (sum(s) == 1), np.take(s, values) > 0, bounds, bounds)
            for s in sets
        ]
    low, high = bounds
    return [(1 / (high - low), values > c, (low, c), (c + 1, high)) for c in range(low, high)]


def all_trees(x, levels, owner, prior):
    """`x` holds whole numbers from 0, [rows, columns]."""
    within_term = 1 / np.bincount(owner)[owner]

    def grow(rows, bounds, depth):
        if len(rows) < prior.min_leaf:
            return []
        rules = [_rules(x[rows, j], levels[j], bounds[j]) for j in range(x.shape[1])]
        shares = within_term * [len(each) > 0 for each in rules]
        splitting = prior.base / (1 + depth) ** prior.power * shares.any()
        found = defaultdict(float, {((tuple(rows),), ()): 1 - splitting})
        for j, each in enumerate(rules):
            for probability, right, *open_cuts in each:
                if right.all() or not right.any():
                    continue
                probability *= splitting * shares[j] / (1 if prior.sparse else shares.sum())
                sides = [
                    grow(rows[side], [*bounds[:j], cuts, *bounds[j + 1 :]], depth + 1)
                    for side, cuts in zip((~right, right), open_cuts, strict=True)
                ]
                for a, b in itertools.product(*sides):
                    key = sorted(a.leaves + b.leaves), sorted((owner[j], *a.terms, *b.terms))
                    found[tuple(map(tuple, key))] += probability * a.prior * b.prior
        return [Tree(probability, *key) for key, probability in found.items()]

    return grow(np.arange(len(x)), [(0, top) for top in x.max(axis=0)], 0)


def _urn(counts, prior):
    """The probability of one sequence of splits with these counts."""
    shares = (np.arange(400) + 0.5) / 400
    shares = stats.beta.ppf(shares, prior.a, prior.b)
    theta = np.array([prior.theta]) if prior.theta else len(counts) * shares / (1 - shares)
    each = theta[:, None] / len(counts)
    return np.mean(special.poch(each, counts).prod(axis=1) / special.poch(theta, counts.sum()))


def exact_posterior(x, levels, owner, y, weights, prior):
    """Posterior means of the splits on each term, then of f at each row, then of sigma."""
    scale = prior.sigest**2 * stats.chi2.ppf(1 - prior.sigquant, prior.sigdf)
    variance = np.geomspace(1e-3, 1e3, 150)
    on_grid = stats.invgamma.pdf(variance, prior.sigdf / 2, scale=scale / 2) * variance
    root, urns = np.sqrt(weights), {}
    total, means = 0.0, 0.0
    for trees in itertools.product(all_trees(x, levels, owner, prior), repeat=prior.ntree):
        counts = np.bincount([t for tree in trees for t in tree.terms], minlength=owner.max() + 1)
        mass = np.prod([tree.prior for tree in trees])
        if prior.sparse:
            if tuple(counts) not in urns:
                urns[tuple(counts)] = _urn(counts, prior)
            mass *= urns[tuple(counts)]
        covariance = np.zeros((len(y), len(y)))
        for leaf in (leaf for tree in trees for leaf in tree.leaves):
            covariance[np.ix_(leaf, leaf)] += prior.sigmaf**2 / prior.ntree
        values, vectors = np.linalg.eigh(covariance * np.outer(root, root))
        rotated, spread = vectors.T @ (root * (y - prior.fmean)), values + variance[:, None]
        joint = mass * on_grid * np.exp(-(rotated**2 / spread + np.log(spread)).sum(axis=1) / 2)
        f = prior.fmean * joint.sum() + vectors @ (rotated * (joint @ (values / spread))) / root
        total += joint.sum()
        means = means + np.r_[counts * joint.sum(), f, joint @ np.sqrt(variance)]
    return means / total

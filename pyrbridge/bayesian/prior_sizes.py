"""The prior distribution of model size, given marginality and the limit that the rows set."""

from dataclasses import replace

import numpy as np
from scipy import special

from pyrbridge.arrays import Floats
from pyrbridge.bayesian.engines.evidence import FIXED, LinearPrior
from pyrbridge.bayesian.engines.sweeps import SweepEngine
from pyrbridge.bayesian.model_space import ModelSpace
from pyrbridge.bayesian.tally import merge_tallies

_DECISIONS = 20_000_000


def prior_sizes(space: ModelSpace) -> Floats:
    """Exact, unless many terms are tied by marginality or by their widths; then simulated."""
    if not len(space.hierarchy) and not (space.is_wide and (space.widths > 1).any()):
        return _for_separate_terms(space)
    if not space.is_wide:
        space = replace(space, first_column=np.arange(len(space.log_size), dtype=np.int64))
    # With g = 0 every Bayes factor is one, and the posterior is the prior.
    engine = SweepEngine(space, None, LinearPrior(FIXED, 0.0, 0.0, 3.0), top_count=1)
    if len(space.free) > engine.auto_limit:
        return simulated_sizes(space)
    return merge_tallies([engine.enumerate(part) for part in engine.parts()], 1).sizes


def _for_separate_terms(space: ModelSpace) -> Floats:
    """The total odds of the models of each size are the coefficients of Π (1 + odds · x)."""
    log_totals = np.full(len(space.log_size), -np.inf)
    log_totals[space.kept.sum()] = 0.0
    for log_odds in space.log_odds[space.free]:
        log_totals[1:] = np.logaddexp(log_totals[1:], log_totals[:-1] + log_odds)
    log_totals += space.log_size
    log_totals[space.most_columns + 1 :] = -np.inf
    return special.softmax(log_totals)


def simulated_sizes(space: ModelSpace) -> Floats:
    """By importance sampling. A chain would not do: the prior often has a mode at each end.

    A draw decides the terms in order. Each whose lower-order terms are in is admitted with one
    probability if other terms contain it, and another if not. Both vary from draw to draw.
    """
    rng, terms = np.random.default_rng(0), len(space.kept)
    count = min(_DECISIONS // terms, 200_000)
    steps = int(3 * terms**0.5) + 8  # close enough that no size falls between two of them
    grid = np.sin((np.arange(steps) + 0.5) / steps * np.pi / 2) ** 2
    grids = [grid * min(1, 2 * space.most_columns / space.first_column[-1]), grid]
    probabilities = [rng.choice(values, count) for values in grids]
    is_lower_order = np.isin(np.arange(terms), space.hierarchy[:, 1]).astype(int)
    models = np.repeat(space.kept[:, None], count, axis=1)
    admitted, offered = np.zeros((2, 2, count))
    log_weights, columns = np.zeros(count), np.full(count, space.widths[space.kept].sum())
    for term in space.free:
        kind = is_lower_order[term]
        offer = models[space.hierarchy[space.hierarchy[:, 0] == term, 1]].all(axis=0)
        models[term] = taken = offer & (rng.random(count) < probabilities[kind])
        offered[kind] += offer
        admitted[kind] += taken
        columns += taken * space.widths[term]
        log_weights += taken * space.log_odds[term]
    for values, ins, outs in zip(grids, admitted, offered - admitted, strict=True):
        by_probability = np.outer(ins, np.log(values)) + np.outer(outs, np.log1p(-values))
        log_weights -= special.logsumexp(by_probability, axis=1)
    sizes = models.sum(axis=0)
    log_weights += np.where(columns > space.most_columns, -np.inf, space.log_size[sizes])
    return np.bincount(sizes, special.softmax(log_weights), terms + 1).astype(float)

"""The sampler's kernel for GLMs: Metropolis scans, with remembered fits and delayed acceptance."""

import math
from typing import NamedTuple

import numpy as np

from pyrbridge.arrays import Bools, Floats, Ints
from pyrbridge.bayesian.engines.glm_models import (
    Fits,
    GlmWorkspace,
    fit_model,
    list_columns,
    new_fits,
    start_from,
)
from pyrbridge.bayesian.engines.moves import ACCEPTANCE, LARGEST_LOG_RATIO, Moves
from pyrbridge.bayesian.engines.scans import TermRules, propose
from pyrbridge.bayesian.engines.screening import Screen, expand_about, guess_evidence, new_screen
from pyrbridge.bayesian.tally import Sums
from pyrbridge.compiled import as_int, workspace_kernel

CURRENT = 0  # the slot of the chain's own model

_MEMORY_BYTES = 64e6
_MOST_SLOTS = 2**16
# A move passes the screen with this many times the probability that the score test gives it, and
# never less than the floor, since the test can understate a gain.
_MARGIN, _FLOOR = 5.0, 0.004


class GlmChain(NamedTuple):
    """A chain over models of T terms and K columns, which remembers S fits.

    A model's key is the exclusive or of its terms' random keys, and picks its slot.
    """

    work: GlmWorkspace
    rules: TermRules
    model: Bools  # [T]
    term_keys: Ints  # [T]
    keys: Ints  # [S]: the model in each slot; -1 for none
    fits: Fits
    screen: Screen
    screen_key: Ints  # [1]: the model that `screen` is expanded about
    moving: Ints  # [K]: scratch for `propose`
    fitted: Ints  # [1]: how many fits were made
    unconverged: Ints  # [1]


def new_chain(work: GlmWorkspace, rules: TermRules, start: Bools) -> GlmChain:
    """A chain at `start`, or at the smallest model if that cannot be fitted."""
    slots = int(np.clip(_MEMORY_BYTES / (24 * len(work.root) + 1), 2, _MOST_SLOTS))
    chain = GlmChain(
        work=work,
        rules=rules,
        model=start.copy(),
        term_keys=np.random.default_rng(0).integers(2**63, size=len(start)),
        keys=np.full(slots, -1),
        fits=new_fits(slots, len(work.root)),
        screen=new_screen(work),
        screen_key=np.full(1, -1),
        moving=np.zeros(len(work.gram), np.int64),
        fitted=np.zeros(1, np.int64),
        unconverged=np.zeros(1, np.int64),
    )
    slot = look_up(chain)
    if chain.fits.log_evidence[slot] == -np.inf:
        chain.model[:] = rules.kept
        slot = look_up(chain)
    make_current(chain.fits, chain.keys, slot)
    return chain


@workspace_kernel
def look_up(c: GlmChain) -> int:
    """The slot of the fit of `c.model`. If it is not remembered, it is made from `c.work.beta`."""
    key = 0
    for term in range(len(c.model)):
        key ^= c.term_keys[term] * c.model[term]
    slot = 1 + key % (len(c.keys) - 1)
    if c.keys[slot] != key:
        c.keys[slot], c.fits.log_evidence[slot] = key, -math.inf
        k = list_columns(c.work, c.model, c.rules.first_column)
        if k >= 0:
            fit_model(c.work, k, c.fits, slot)
            c.fitted[0] += 1
            c.unconverged[0] += not c.fits.converged[slot]
    return slot


@workspace_kernel
def make_current(fits: Fits, keys: Ints, slot: int) -> None:
    """Copy the fit at `slot` to `CURRENT`, where no other will replace it."""
    keys[CURRENT], fits.n_columns[CURRENT] = keys[slot], fits.n_columns[slot]
    fits.log_evidence[CURRENT] = fits.log_evidence[slot]
    fits.shrinkage[CURRENT] = fits.shrinkage[slot]
    fits.level[CURRENT], fits.intercept[CURRENT] = fits.level[slot], fits.intercept[slot]
    for a in range(fits.n_columns[slot]):
        fits.columns[CURRENT, a] = fits.columns[slot, a]
        fits.estimate[CURRENT, a] = fits.estimate[slot, a]
        fits.variance[CURRENT, a] = fits.variance[slot, a]


@workspace_kernel
def add_moments(sums: Sums, fits: Fits, slot: int, weight: float, start: int, stop: int) -> None:
    """Add a fit's coefficients to the moments, for the columns from `start` up to `stop`."""
    for a in range(fits.n_columns[slot]):
        j = fits.columns[slot, a]
        if start <= j < stop:
            mean = fits.shrinkage[slot] * fits.estimate[slot, a]
            variance = fits.shrinkage[slot] * fits.variance[slot, a]
            sums.first_moment[j] += weight * mean
            sums.second_moment[j] += weight * (mean * mean + variance)
            sums.positive[j] += weight * (mean > 0)


@workspace_kernel
def add_averages(sums: Sums, fits: Fits, slot: int, weight: float) -> None:
    """Add a fit to the sums that are never estimated term by term."""
    sums.weight[0] += weight
    sums.shrinkage[0] += weight * fits.shrinkage[slot]
    sums.level[0] += weight * fits.level[slot]
    for a in range(fits.n_columns[slot]):
        mean = fits.shrinkage[slot] * fits.estimate[slot, a]
        sums.coefficients[fits.columns[slot, a]] += weight * mean


@workspace_kernel
def add_model(sums: Sums, model: Bools, fits: Fits, slot: int, weight: float) -> None:
    """Add `model` [T], whose fit is at `slot`, to all the sums."""
    size = 0
    for term in range(len(model)):
        sums.pip[term] += weight * model[term]
        size += model[term]
    sums.sizes[size] += weight
    add_moments(sums, fits, slot, weight, as_int(0), len(sums.positive))
    add_averages(sums, fits, slot, weight)


@workspace_kernel
def _pass_probability(c: GlmChain, slot: int, entering: Ints, log_prior_ratio: float) -> float:
    """The probability that adding the columns `entering` to the fit at `slot` passes the screen."""
    if c.screen_key[0] != c.keys[slot]:
        expand_about(c.screen, c.work, c.fits, slot)
        c.screen_key[0] = c.keys[slot]
    guess = guess_evidence(c.screen, c.work, entering) + log_prior_ratio
    return max(_MARGIN * math.exp(guess), _FLOOR) if guess < -math.log(_MARGIN) else 1.0


@workspace_kernel
def run_glm_scans(
    c: GlmChain,
    moves: Moves,
    screened: Bools,
    periods: Ints,
    sums: Sums,
    uniforms: Floats,
    trace: Bools,
    log_weights: Floats,
) -> int:
    """As `scans.run_scans`. `screened` says of each move whether it goes through the screen. It is
    tried in one scan of every `periods`; a fixed schedule leaves the posterior as it is.

    A screened move that only adds terms is fitted with the probability a of `_pass_probability`,
    and its reverse always is. If the larger model has r times the weight of the smaller, the second
    stage then treats the ratio as r / a, which keeps detailed balance (Christen and Fox, 2005).
    The same ratio gives the Rao-Blackwell weights: in equilibrium the larger model is credited
    with (r + a) (r / a) / (1 + r / a) = r times the smaller one's probability, as it should be.
    """
    rules, model, fits = c.rules, c.model, c.fits
    terms, joint, size, log_odds, accepted = len(model), moves.joint_per_scan, 0, 0.0, 0
    current = as_int(CURRENT)
    for term in range(terms):
        size, log_odds = size + model[term], log_odds + model[term] * rules.log_odds[term]
    for scan in range(len(uniforms)):
        draws = int(sums.weight[0])
        for step in range(terms + joint):
            # Propose a move.
            move, uniform = step, uniforms[scan, step]
            if step >= terms:
                move = terms + int(uniforms[scan, step + joint] * (len(moves.start) - 1 - terms))
            toggled = moves.terms[moves.start[move] : moves.start[move + 1]]
            count, columns, growth, gain = propose(rules, model, toggled, c.moving)
            if fits.n_columns[current] + columns > rules.most_columns or draws % periods[move]:
                count = 0
            log_ratio = gain + rules.log_size[size + growth] - rules.log_size[size]

            # Screen it, and weigh the proposed model against the current one.
            passing, ratio, slot = 1.0, 0.0, current
            if count and screened[move] and columns == count:
                passing = _pass_probability(c, current, c.moving[:count], log_ratio)
            if count and uniform < passing:
                start_from(c.work, fits, current)
                slot = look_up(c)
                if fits.log_evidence[slot] > -math.inf:
                    if screened[move] and columns == -count:
                        back = _pass_probability(c, slot, c.moving[:count], -log_ratio)
                        log_ratio += math.log(back)
                    log_ratio += fits.log_evidence[slot] - fits.log_evidence[current]
                    ratio = math.exp(min(log_ratio, LARGEST_LOG_RATIO)) / passing

            # Credit a single term with its conditional probability.
            if step < terms:
                stay = 1 / (1 + ratio)
                sums.sizes[size] += stay
                sums.sizes[size + growth] += ratio * stay
                probability, inside = (stay, current) if growth < 0 else (ratio * stay, slot)
                if probability:
                    sums.pip[step] += probability
                    start, stop = rules.first_column[step], rules.first_column[step + 1]
                    add_moments(sums, fits, inside, probability, start, stop)

            # Accept the move, or undo it. Given that it passed, `uniform / passing` is uniform.
            if uniform < passing * ACCEPTANCE * min(ratio, 1.0):
                make_current(fits, c.keys, slot)
                size, log_odds, accepted = size + growth, log_odds + gain, accepted + 1
            else:
                for term in toggled:
                    model[term] = not model[term]
        add_averages(sums, fits, current, 1.0)
        log_weights[scan] = fits.log_evidence[current] + log_odds + rules.log_size[size]
        for term in range(terms):
            trace[scan, term] = model[term]
    return accepted

"""Surrogate transitions (Liu, 2001): whole scans of a cheap posterior, checked by one exact fit.

With many rows, a GLM's loss is nearly quadratic over all the probable models. The quadratic is a
linear model, which the linear sampler scans without any fit. If a reversible scan under the
surrogate weights q leads from x to y, accepting y with probability min(1, p(y) q(x) / p(x) q(y))
leaves the exact posterior p stationary, however poor q is.
"""

import math
from dataclasses import dataclass

import numpy as np

from pyrbridge.arrays import Bools, Floats
from pyrbridge.bayesian.engines.evidence import LinearPrior
from pyrbridge.bayesian.engines.glm_scans import CURRENT, GlmChain, add_model, look_up, make_current
from pyrbridge.bayesian.engines.moves import Moves, widest_move
from pyrbridge.bayesian.engines.scans import TermRules, run_scans
from pyrbridge.bayesian.engines.tableau import new_tableau
from pyrbridge.bayesian.model_space import ModelSpace
from pyrbridge.bayesian.tally import Sums

_SCANS = 3  # to a transition, as they cost little beside its fit
_NEVER = 0.999  # as a uniform, it accepts no move


@dataclass(frozen=True, eq=False)
class Surrogate:
    """A linear model of K columns whose posterior is close to the GLM's."""

    space: ModelSpace
    moves: Moves
    rules: TermRules  # its `log_odds` also correct each term's evidence
    prior: LinearPrior
    gram: Floats  # [K + 1, K + 1]
    # The linear model's coefficients times `units`, with the intercept that keeps the predictor at
    # `level` where the columns are at their `centre`, are near the GLM's estimate.
    units: Floats
    centre: Floats
    level: float
    # [T + 1, K + 1]: what a constant and each term add to those coefficients, and then to `level`
    adjustments: Floats | None = None


class SurrogateScanner:
    """Advances a chain by surrogate transitions. Threads must not share one."""

    def __init__(self, surrogate: Surrogate, chain: GlmChain) -> None:
        space, moves, terms = surrogate.space, surrogate.moves, len(chain.model)
        self._surrogate, self._chain = surrogate, chain
        self._tableau = new_tableau(surrogate.gram, space.most_columns, widest_move(space, moves))
        self._sums = Sums.zeros(terms, len(surrogate.gram) - 1)
        self._trace, self._log_weight = np.empty((_SCANS, terms), np.bool_), np.empty(_SCANS)
        forward = np.arange(terms + moves.joint_per_scan)
        self._orders = forward, forward[::-1].copy()
        self._stay = np.full((1, terms + 2 * moves.joint_per_scan), _NEVER)
        self._known = b"", 0.0

    def _scan(self, model: Bools, order: int, uniforms: Floats) -> float:
        s, out = self._surrogate, (self._trace, self._log_weight)
        order_of_moves = self._orders[order]
        run_scans(
            self._tableau,
            model,
            s.rules,
            s.moves,
            order_of_moves,
            s.prior,
            self._sums,
            uniforms,
            *out,
        )
        return float(self._log_weight[len(uniforms) - 1])

    def log_weight(self, model: Bools) -> float:
        """Under the surrogate."""
        return self._scan(model, 0, self._stay)

    def fit(self) -> int:
        """Look up the chain's model, which must be the one last scanned or weighed."""
        s, work = self._surrogate, self._chain.work
        start = self.estimate()
        if s.adjustments is not None:
            start += s.adjustments[0] + self._chain.model @ s.adjustments[1:]
        work.beta[work.fixed :] = beta = start[:-1] * (self._tableau.row_of[:-1] >= 0)
        work.beta[: work.fixed] = start[-1] - s.centre @ beta
        return look_up(self._chain)

    def estimate(self) -> Floats:
        """[K + 1]: the surrogate's coefficients for the columns of that model, and its level."""
        return np.append(self._tableau.rows[0, :-1] * self._surrogate.units, self._surrogate.level)

    def propose(self, rng: np.random.Generator) -> float:
        """Scan the chain's model in a random one of the two directions, which is reversible.
        Return its log weight under the surrogate."""
        return self._scan(
            self._chain.model, int(rng.random() < 0.5), rng.random((_SCANS, self._stay.size))
        )

    def step(self, rng: np.random.Generator, sums: Sums) -> tuple[float, bool]:
        """Make one transition. Return its probability of acceptance, and whether it moved."""
        chain, space, fits = self._chain, self._surrogate.space, self._chain.fits
        before = chain.model.copy()
        if self._known[0] != before.tobytes():
            self._known = before.tobytes(), self.log_weight(before)
        error = fits.log_evidence[CURRENT] + space.log_prior(before) - self._known[1]
        guess = self.propose(rng)
        slot = self.fit()
        new_error = fits.log_evidence[slot] + space.log_prior(chain.model) - guess
        probability = math.exp(min(new_error - error, 0.0))
        add_model(sums, before, fits, CURRENT, 1 - probability)
        if probability:
            add_model(sums, chain.model, fits, slot, probability)
        if rng.random() < probability:
            make_current(fits, chain.keys, slot)
            self._known = chain.model.tobytes(), guess
        else:
            chain.model[:] = before
        return probability, bool((chain.model != before).any())

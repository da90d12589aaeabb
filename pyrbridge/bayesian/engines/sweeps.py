"""The native search of linear models, which updates cross-products and never refits."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from pyrbridge.arrays import Bools, Floats
from pyrbridge.bayesian.engines.chains import Leg, Pace, Stretch
from pyrbridge.bayesian.engines.enumeration import doublings_of_cost, enumerate_branches, lay_out
from pyrbridge.bayesian.engines.evidence import LinearPrior
from pyrbridge.bayesian.engines.moves import Moves, plan_moves
from pyrbridge.bayesian.engines.native import record_chain, split_range
from pyrbridge.bayesian.engines.tableau import new_tableau, sweep_chain
from pyrbridge.bayesian.model_space import ModelSpace
from pyrbridge.bayesian.regression import Regression
from pyrbridge.bayesian.tally import PosteriorTally, Sums


@dataclass(frozen=True, eq=False)
class SweepSearch:
    """Without a `regression` there is no data, and an enumeration describes the prior."""

    space: ModelSpace
    regression: Regression | None
    prior: LinearPrior
    most_leaders: int

    can_enumerate: ClassVar[int] = 36

    @property
    def enumerates(self) -> int:
        """The most free terms that are enumerated by default: about a second's work."""
        return max(24 - doublings_of_cost(self.space), 10)

    @cached_property
    def gram(self) -> Floats:
        if self.regression is None:
            return np.eye(self.space.first_column[-1] + 1)
        return self.regression.gram

    @cached_property
    def moves(self) -> Moves:
        assert self.regression is not None
        return plan_moves(self.space, self.regression)

    @property
    def pace(self) -> Pace:
        terms = len(self.space.kept)
        longest = max(min(2**19, 2**26 // terms), 10_000)
        return Pace(warm_up=200, first=1000, longest=longest, most=min(10**7, 10**9 // terms))

    def parts(self) -> list[range]:
        return split_range(1 << lay_out(self.space).branch, least=1)

    def enumerate(self, part: range) -> PosteriorTally:
        sums, models, leaders, log_unit = enumerate_branches(
            self.gram, self.space, self.prior, part, self.most_leaders
        )
        self._to_units(sums)
        return sums.tally(models, leaders, log_unit)

    def walk(self, leg: Leg) -> Stretch:
        tableau = new_tableau(self.gram, self.space, self.moves, leg.start)
        sums = Sums.zeros(len(leg.start), len(self.gram) - 1)
        arrays = (sums.pip, sums.moments, sums.sizes, sums.totals)

        def sweeper(uniforms: Floats, trace: Bools, log_weights: Floats) -> int:
            return sweep_chain(
                tableau, self.moves, self.prior, uniforms, arrays, trace, log_weights
            )

        # At worst a sweep accepts every move, and each then updates the whole tableau.
        at_once = max(1, min(2000, 10**10 // (len(leg.start) * tableau.rows.size)))
        return record_chain(
            sweeper,
            sums,
            self.moves,
            leg,
            at_once=at_once,
            most_leaders=self.most_leaders,
            finish=self._to_units,
        )

    def _to_units(self, sums: Sums) -> None:
        if self.regression is not None:
            sums.to_units(self.regression.units, self.regression.means)

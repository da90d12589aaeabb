"""The native engine for linear models, which sweeps cross-products and never refits."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from pyrbridge.arrays import Floats
from pyrbridge.bayesian.engines.engine import ChainSegment, RunLengths, SegmentPlan, split_range
from pyrbridge.bayesian.engines.enumeration import doublings_of_cost, enumerate_branches, lay_out
from pyrbridge.bayesian.engines.evidence import LinearPrior
from pyrbridge.bayesian.engines.moves import Moves, plan_moves, widest_move
from pyrbridge.bayesian.engines.recording import record_segment
from pyrbridge.bayesian.engines.scans import run_scans, term_rules
from pyrbridge.bayesian.engines.tableau import new_tableau
from pyrbridge.bayesian.model_space import ModelSpace
from pyrbridge.bayesian.regression import Regression
from pyrbridge.bayesian.tally import PosteriorTally, Sums


@dataclass(frozen=True, eq=False)
class SweepEngine:
    """Without a `regression` there is no data, and an enumeration describes the prior."""

    space: ModelSpace
    regression: Regression | None
    prior: LinearPrior
    top_count: int

    enumeration_limit: ClassVar[int] = 36

    @property
    def auto_limit(self) -> int:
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
    def run_lengths(self) -> RunLengths:
        terms = len(self.space.kept)
        per_job = max(min(2**19, 2**26 // terms), 10_000)
        return RunLengths(
            warm_up=200, initial=1000, per_job=per_job, limit=min(10**7, 10**9 // terms)
        )

    def parts(self) -> list[range]:
        return split_range(1 << lay_out(self.space).branch, least=1)

    def enumerate(self, part: range) -> PosteriorTally:
        found = enumerate_branches(self.gram, self.space, self.prior, part, self.top_count)
        return self._in_units(found.sums).tally(found.models, found.top_models, found.log_unit)

    def sample(self, plan: SegmentPlan) -> ChainSegment:
        space, moves, model = self.space, self.moves, plan.start.copy()
        tableau = new_tableau(self.gram, space.most_columns, widest_move(space, moves))
        sums = Sums.zeros(len(model), len(self.gram) - 1)
        rules, order = term_rules(space), np.arange(len(model) + moves.joint_per_scan)
        scanner = partial(run_scans, tableau, model, rules, moves, order, self.prior, sums)
        # At worst a scan accepts every move, and each then updates the whole tableau.
        at_once = max(1, min(2000, 10**10 // (len(model) * tableau.rows.size)))
        return record_segment(
            scanner,
            sums,
            moves,
            plan,
            at_once=at_once,
            top_count=self.top_count,
            in_units=self._in_units,
        )

    def _in_units(self, sums: Sums) -> Sums:
        if self.regression is None:
            return sums
        return sums.in_units(self.regression.units, self.regression.means)

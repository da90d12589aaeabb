"""Which rows a permuted copy of each variable takes its values from."""

from dataclasses import dataclass

import numpy as np

from pyrbridge.arrays import Floats, Ints
from pyrbridge.design.design import Design


@dataclass(frozen=True, eq=False)
class Shuffler:
    """Rows of a group are alike, so noise that is measured on groups fits a response far more
    easily than independent noise. A copy must be as alike within groups as its variable is."""

    n_rows: int
    members: list[Ints]  # each group's rows; empty without groups
    correlations: Floats  # each variable's intraclass correlation

    @classmethod
    def of(cls, design: Design, groups: Ints | None) -> "Shuffler":
        n, variables = len(design.rows), design.predictors
        if groups is None or groups.max() + 1 == n:
            return cls(n, [], np.zeros(len(variables)))
        sizes, correlations = np.bincount(groups), np.zeros(len(variables))
        for v, variable in enumerate(variables):
            values = design.values[:, design.structure.frame_positions([v])]
            if variable.is_factor:
                values = (values == np.unique(values)).astype(np.float64)
            correlations[v] = _intraclass_correlation(values, groups, sizes)
        members = np.split(np.argsort(groups, kind="stable"), np.cumsum(sizes)[:-1])
        return cls(n, members, correlations)

    @property
    def design_effects(self) -> Floats:
        """By variable, how many rows carry the information of one independent row."""
        size = sum(len(rows) ** 2 for rows in self.members) / self.n_rows
        return 1 + (size - 1) * self.correlations

    def orders(self, variables: list[int], seed: int) -> list[Ints]:
        """For each variable, the row that each row copies. The variables move together.

        Each group takes the rows of another, in random order. If those are too few, each further
        row repeats one of the k so far with probability k r / (1 + (k - 1) r), and is otherwise any
        row of the data. This is Pólya's urn, in which every pair of rows has correlation r.
        """
        generator = np.random.default_rng(seed)
        if not self.members:
            return [generator.permutation(self.n_rows)] * len(variables)
        orders, r = np.empty((self.n_rows, len(variables)), np.int64), self.correlations[variables]
        for rows, source in zip(
            self.members, generator.permutation(len(self.members)), strict=True
        ):
            given = generator.permutation(self.members[source])[: len(rows)]
            rows = generator.permutation(rows)
            orders[rows[: len(given)]] = given[:, None]
            for k in range(len(given), len(rows)):
                repeat, earlier, other = generator.random(3)
                repeats = repeat * (1 + (k - 1) * r) <= k * r
                fresh = int(other * self.n_rows)
                orders[rows[k]] = np.where(repeats, orders[rows[int(earlier * k)]], fresh)
        return list(orders.T)


def _intraclass_correlation(values: Floats, groups: Ints, sizes: Ints) -> float:
    """The analysis-of-variance estimate, pooled over the columns of `values`, and at least 0."""
    n, count = len(groups), len(sizes)
    values = values - values.mean(axis=0)
    means = np.stack([np.bincount(groups, column) / sizes for column in values.T], axis=1)
    within = ((values - means[groups]) ** 2).sum() / (n - count)
    between = sizes @ (means**2).sum(axis=1) / max(count - 1, 1)
    size = (n - sizes @ sizes / n) / max(count - 1, 1)
    return float((between - within) / (between + (size - 1) * within)) if between > within else 0.0

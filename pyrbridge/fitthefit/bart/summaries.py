"""What is kept of the draws at a set of rows, in memory that does not grow with their number."""

import numpy as np
from scipy.special import ndtr

from pyrbridge.arrays import Floats, Ints
from pyrbridge.fitthefit.bart.columns import CodedColumns
from pyrbridge.fitthefit.bart.forest import Forest


def expected_response(
    sums: np.ndarray, centre: float, scale: float, offset: Floats | None, probit: bool
) -> Floats:
    """From sums of leaves, [draws, rows]."""
    f = np.multiply(sums, scale, dtype=float)
    f += centre if offset is None else centre + offset
    return ndtr(f, out=f) if probit else f


class RunningSummary:
    """The mean and variance at each row, and the draws whose numbers are in `kept`."""

    def __init__(self, rows: int, kept: Ints) -> None:
        self.draws = np.empty((len(kept), rows))
        self._kept, self._count = kept, 0
        self._origin, self._sum, self._squares = np.zeros((3, rows))

    def add(self, draws: Floats) -> None:
        """`draws` is [draws, rows], and is overwritten."""
        first, last = self._kept.searchsorted([self._count, self._count + len(draws)])
        self.draws[first:last] = draws[self._kept[first:last] - self._count]
        if self._count == 0:  # squares about a draw lose no digits
            self._origin = draws[0].copy()
        draws -= self._origin
        self._sum += draws.sum(axis=0)
        self._squares += np.einsum("ij,ij->j", draws, draws)
        self._count += len(draws)

    @property
    def mean(self) -> Floats:
        return self._origin + self._sum / self._count

    @property
    def variance(self) -> Floats:
        return np.maximum(self._squares / self._count - (self._sum / self._count) ** 2, 0.0)


def summarise(
    forest: Forest, columns: CodedColumns, offset: Floats | None, probit: bool
) -> RunningSummary:
    """The expected response at some rows, over all of a forest's draws."""
    summary = RunningSummary(columns.rows, np.empty(0, np.int64))
    for sums in forest.sums(columns):
        summary.add(expected_response(sums, forest.centre, forest.scale, offset, probit))
    return summary

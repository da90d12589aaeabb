"""BART's prior, and its calibration to the response (Chipman, George and McCulloch, 2010)."""

from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from pyrbridge.arrays import Floats, Ints
from pyrbridge.errors import InputError
from pyrbridge.fitthefit.bart.columns import CodedColumns
from pyrbridge.options import check_count, check_number
from pyrbridge.storage.codec import Storable

_MOST_LINEAR_COLUMNS = 500
_PROBIT_RANGE = 6.0


@dataclass(frozen=True)
class Prior(Storable, tag="bart.prior"):
    """Names are those of R's BART package. None takes the value from the data."""

    ntree: int = 200
    k: float = 2.0  # half of the response's range is k prior standard deviations of f
    base: float = 0.95  # a node at depth d splits with probability base / (1 + d) ** power
    power: float = 2.0
    min_leaf: int = 1  # trees with fewer rows in a leaf have no prior mass
    sigdf: float = 3.0
    sigquant: float = 0.9  # the prior probability that sigma is below sigest
    sigest: float | None = None
    fmean: float | None = None  # the prior mean of f
    sigmaf: float | None = None  # the prior standard deviation of f, in place of k
    sparse: bool = False  # the terms' split probabilities are Dirichlet(theta / terms)
    theta: float | None = None  # by default theta / (theta + rho) is Beta(a, b)
    a: float = 0.5
    b: float = 1.0
    rho: float | None = None  # by default the number of terms

    def checked(self) -> "Prior":
        if not isinstance(self.sparse, bool | np.bool_):
            raise InputError(f"sparse={self.sparse!r} must be True or False.")
        for name in ("ntree", "min_leaf"):
            check_count(name, getattr(self, name))
        for name in ("base", "sigquant"):
            check_number(name, getattr(self, name), high=1.0)
        for name in ("k", "power", "sigdf", "a", "b"):
            check_number(name, getattr(self, name))
        for name in ("sigest", "sigmaf", "theta", "rho"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name))
        if self.fmean is not None:
            check_number("fmean", self.fmean, low=-1e300)
        return self

    def calibrated(
        self,
        columns: CodedColumns,
        usable: Ints,
        y: Floats,
        weights: Floats | None,
        offset: Floats | None,
        binary: bool,
    ) -> "Prior":
        """With what was left to the data filled in. `usable` lists the columns to split on."""
        if binary:
            return self._for_probit(y, weights, offset)
        return self._for_numbers(columns, usable, y if offset is None else y - offset, weights)

    def _for_numbers(
        self, columns: CodedColumns, usable: Ints, y: Floats, weights: Floats | None
    ) -> "Prior":
        seen = y if weights is None else y[weights > 0]
        spread, middle = float(np.ptp(seen)) or 1.0, float(seen.min() / 2 + seen.max() / 2)
        return replace(
            self,
            fmean=middle if self.fmean is None else self.fmean,
            sigmaf=self.sigmaf or spread / (2 * self.k),
            sigest=self.sigest or spread * _rough_sigma(columns, usable, y / spread, weights),
        )

    def _for_probit(self, y: Floats, trials: Floats | None, offset: Floats | None) -> "Prior":
        """f shrinks towards the overall rate, and not towards a half."""
        rate = float(np.clip(np.average(y, weights=trials), 1e-9, 1 - 1e-9))
        shift = 0.0 if offset is None else float(np.average(offset, weights=trials))
        return replace(
            self,
            fmean=NormalDist().inv_cdf(rate) - shift if self.fmean is None else self.fmean,
            sigmaf=self.sigmaf or _PROBIT_RANGE / (2 * self.k),
        )


def _rough_sigma(columns: CodedColumns, usable: Ints, y: Floats, weights: Floats | None) -> float:
    """The residual standard deviation of a linear fit on the numeric columns' ranks, or of the
    mean alone if there are too many columns for that."""
    w = np.ones(len(y)) if weights is None else weights
    rows, numeric = int(np.count_nonzero(w)), usable[columns.factor[usable] < 0]
    residual, rank = (y - np.average(y, weights=w)) * np.sqrt(w), 0
    least = 1e-4 * np.sqrt(w.mean())  # for an exact fit; single precision resolves no less
    if 0 < len(numeric) <= min(rows // 2, _MOST_LINEAR_COLUMNS):
        x = columns.codes[numeric, : len(y)].astype(float)
        x -= (x @ w / w.sum())[:, None]
        x *= np.sqrt(w)
        slopes, _, found, _ = np.linalg.lstsq(x @ x.T, x @ residual, rcond=1e-10)
        residual, rank = residual - slopes @ x, int(found)
    return float(max(np.sqrt(residual @ residual / max(rows - rank - 1, 1)), least))

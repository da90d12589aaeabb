"""The R engine: what BMS can be given, and how a design is put to it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from pyrbridge.arrays import Floats
from pyrbridge.bayesian.engines.chains import MARKS, Leg, Pace, Stretch
from pyrbridge.bayesian.engines.native import split_range
from pyrbridge.bayesian.g_prior import GPrior
from pyrbridge.bayesian.model_space import ModelSpace
from pyrbridge.bayesian.regression import Regression
from pyrbridge.bayesian.tally import FIRST, POSITIVE, SECOND, Leaders, PosteriorTally, Sums, pack
from pyrbridge.errors import FitError, RCrashError, RError, listing
from pyrbridge.r.packages.bms_sums import BmsProblem, chain_sums, enumerate_sums

_NATIVE = "Use engine='native'"
_LARGEST_LOG = 690.0  # of a number that leaves room for arithmetic
_EXACT_FIT = 1e-10


def bms_refusal(regression: Regression, prior: GPrior, enumerates: bool) -> str:
    """Why BMS cannot do the job, with the cure, or else nothing."""
    design, space = regression.design, regression.space
    if not design.distribution.is_linear:
        return (
            f"BMS fits only linear models, and {design.response!r} is {design.family}. "
            f"{_NATIVE}, or family='gaussian' for a linear fit."
        )
    if whole := [term for term, width in zip(design.terms, space.widths, strict=True) if width > 1]:
        return (
            f"BMS cannot move the columns of {listing(whole)} as one term. "
            f"{_NATIVE}, or factors='columns' for a PIP for each column."
        )
    if nested := sorted({t for t, margin in space.margins.tolist() if not space.kept[margin]}):
        return (
            f"BMS cannot keep {listing(design.terms[t] for t in nested)} out of models that "
            f"lack its margins. {_NATIVE}, or marginality=False."
        )
    if regression.is_irregular:
        return f"BMS cannot take columns that depend on others. {_NATIVE}."
    if space.is_wide and space.kept.any() and (enumerates or not _has_room(space)):
        return f"BMS miscounts the models when it has keep and this few rows. {_NATIVE}."
    if prior.kind == "hyper" and _hyper_g_fails(regression, prior.value):
        return f"BMS's formulas for hyper-g overflow on this data. {_NATIVE}, or another g."
    return ""


def bms_is_doubtful(regression: Regression) -> bool:
    """Whether BMS may meet a singular model or an exact fit, which it does not guard against."""
    return regression.precision is None or _full_rss(regression) < _EXACT_FIT


def _has_room(space: ModelSpace) -> bool:
    return bool(space.kept.sum() < space.most_columns)


def _full_rss(regression: Regression) -> float:
    if regression.precision is None:
        return 1.0
    products = regression.gram[-1, :-1]
    return max(1 - float(products @ regression.precision @ products), 1e-16)


def _hyper_g_fails(regression: Regression, a: float) -> bool:
    """BMS holds the Bayes factor itself, not its log, and divides by dof - k - a - 2."""
    largest = min(len(regression.space.kept), regression.space.most_columns)
    if a in (3, 4) and largest >= regression.dof - a - 2:
        return True
    return -regression.dof / 2 * math.log(_full_rss(regression)) > _LARGEST_LOG


def _with_plain_intercept(regression: Regression) -> Floats:
    """The response and then the columns, with the same cross-products about their plain means.

    BMS knows neither weights nor models without an intercept. The standardised data is at right
    angles to some direction: the root weights, or else a new row. A reflection that takes that
    direction to the constant leaves every likelihood as it was.
    """
    data, design = np.roll(regression.data, 1, axis=1), regression.design
    if design.intercept and design.weights is None:
        return data
    if design.intercept:
        mirror = np.sqrt(regression.weights / regression.total_weight)
    else:
        data = np.vstack([data, np.zeros(data.shape[1])])
        mirror = np.append(np.zeros(len(data) - 1), 1.0)
    mirror += len(data) ** -0.5
    return data - np.outer(mirror, 2 * (mirror @ data) / (mirror @ mirror))


@contextmanager
def _naming_the_cure() -> Iterator[None]:
    try:
        yield
    except RError as error:
        signs = ("rank-deficient", "leading minor", "missing value where")
        if isinstance(error, RCrashError) or not any(sign in str(error) for sign in signs):
            raise
        message = f"BMS met collinear columns or an exact fit ({error}). {_NATIVE}."
        raise FitError(message) from error


@dataclass(frozen=True, eq=False)
class BmsSearch:
    space: ModelSpace
    regression: Regression
    prior: GPrior
    mcmc: str
    most_leaders: int

    enumerates: ClassVar[int] = 18  # free terms, by default
    can_enumerate: ClassVar[int] = 28

    @cached_property
    def problem(self) -> BmsProblem:
        space, prior, data = self.space, self.prior, _with_plain_intercept(self.regression)
        real = len(space.kept)
        # BMS needs two columns, one of them free. The script gives no weight to those added here.
        padding = max(2 - real, int(not len(space.free)))
        if padding:
            noise = np.random.default_rng(0).standard_normal((len(data), padding))
            data = np.hstack([data, noise / len(data) ** 0.5])
        g: str | float = prior.name or prior.value
        if prior.kind != "local" and (padding or not self.regression.design.intercept):
            g = f"hyper={prior.value!r}" if prior.kind == "hyper" else prior.value
        fixed = np.flatnonzero(space.kept) + 1
        return BmsProblem(data, real, g, space.prior, space.prior_size, fixed, self.most_leaders)

    @property
    def pace(self) -> Pace:
        """A draw tries one term, so a chain's memory grows with their number."""
        terms = len(self.space.kept)
        first = max(3000, 300 * terms)
        longest, most = max(250_000, 5 * first), max(20_000_000, 20 * first)
        return Pace(first // 3, first, longest, most, excursion=2 * terms)

    def parts(self) -> list[range | None]:
        count = 1 << len(self.space.free)
        return [None] if self.space.is_wide or count <= 2**16 else [*split_range(count, 2**16)]

    def enumerate(self, part: range | None) -> PosteriorTally:
        with _naming_the_cure():
            out = enumerate_sums(self.problem, part)
        if self.problem.data.shape[1] > self.problem.real + 1:
            out["visited"] = [1 << len(self.space.free)]
        return self._tally(out, float(out["log_unit"][0]))

    def walk(self, leg: Leg) -> Stretch:
        with _naming_the_cure():
            out = chain_sums(self.problem, self.mcmc, leg.start, leg.draws, MARKS, leg.seed)
        terms, tally = len(leg.start), self._tally(out, 0.0)
        marks, rows = np.unique(np.maximum(out["marks"], 0), return_index=True)
        running = out["running"][rows[marks > 0], :terms]
        nothing = tally.leaders.models[:0]
        return Stretch(tally, marks[marks > 0].astype(float), running, out["last"][:terms], nothing)

    def _tally(self, out: dict[str, Any], log_unit: float) -> PosteriorTally:
        terms, weight = self.problem.real, float(out["weight"][0])
        if not (math.isfinite(weight) and np.isfinite(out["moments"]).all()):
            raise FitError(f"BMS's sums overflowed on this data. {_NATIVE}.")
        sums = Sums(
            pip=out["inclusion"][:terms].astype(float),
            moments=out["moments"][[FIRST, SECOND, POSITIVE, FIRST], :terms].astype(float),
            sizes=out["sizes"][: terms + 1].astype(float),
            totals=np.array([weight, weight * float(out["shrinkage"][0]), 0.0]),
        )
        sums.to_units(self.regression.units, self.regression.means)
        real = ~out["models"][:, terms:].any(axis=1)
        models, visits = pack(out["models"][real, :terms]), out["visits"][real].astype(float)
        leaders = Leaders.among(models, out["log_weights"][real], visits, self.most_leaders)
        return sums.tally(out["visited"][0], leaders, log_unit)

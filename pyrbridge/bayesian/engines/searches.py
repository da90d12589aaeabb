"""Choosing the engine, and between enumerating and sampling."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pyrbridge.bayesian.engines.through_bms import BmsSearch, bms_is_doubtful, bms_refusal
from pyrbridge.bayesian.g_prior import GPrior
from pyrbridge.bayesian.regression import Regression
from pyrbridge.bayesian.settings import SamplerName, SearchName
from pyrbridge.errors import InputError, LimitError
from pyrbridge.options import Engine

if TYPE_CHECKING:
    from pyrbridge.bayesian.engines.refits import RefitSearch
    from pyrbridge.bayesian.engines.sweeps import SweepSearch

    Search = SweepSearch | RefitSearch | BmsSearch


def native_search(
    regression: Regression, prior: GPrior, link: str | None, most_leaders: int
) -> SweepSearch | RefitSearch:
    # Imported here so that the R engine does not wait for numba.
    from pyrbridge.bayesian.engines.evidence import linear_prior
    from pyrbridge.bayesian.engines.refits import RefitSearch
    from pyrbridge.bayesian.engines.sweeps import SweepSearch

    if not regression.design.distribution.is_linear or regression.needs_refits:
        return RefitSearch(regression.space, regression, prior, link, most_leaders)
    kernel_prior = linear_prior(prior, regression.dof)
    return SweepSearch(regression.space, regression, kernel_prior, most_leaders)


def choose_search(
    regression: Regression,
    prior: GPrior,
    link: str | None,
    *,
    engine: Engine | None,
    search: SearchName,
    sampler: SamplerName | None,
    most_leaders: int,
) -> tuple[Search, bool]:
    """The search to run, and whether it is to enumerate."""
    space = regression.space
    free = len(space.free)
    if regression.columns_of(space.kept) is None:
        raise InputError("The terms in keep are collinear. Leave one of them out.")

    def enumerates(by_default: int) -> bool:
        return search == "enumerate" or free <= (by_default if search == "auto" else 0)

    refusal = ""
    if engine != "native":
        refusal = bms_refusal(regression, prior, enumerates(BmsSearch.enumerates))
    if engine == "r" and refusal:
        raise InputError(refusal)
    if engine is None:
        too_many = search == "enumerate" and free > BmsSearch.can_enumerate
        doubtful = sampler is None and not refusal and bms_is_doubtful(regression)
        engine = "native" if refusal or too_many or doubtful else "r"
    if engine == "native" and sampler is not None:
        raise InputError(
            f"sampler={sampler!r} is one of BMS's, and the native engine has its own. "
            f"Leave sampler out. {refusal}".rstrip()
        )
    chosen: Search
    if engine == "r":
        chosen = BmsSearch(space, regression, prior, sampler or "bd", most_leaders)
    else:
        chosen = native_search(regression, prior, link, most_leaders)
    if search == "enumerate" and free > chosen.can_enumerate:
        native = engine == "r" and free <= native_search(regression, prior, link, 1).can_enumerate
        raise LimitError(
            f"{free} terms make 2^{free} models, and here at most 2^{chosen.can_enumerate} can be "
            f"enumerated. Use search='mcmc'{' or engine=' + repr('native') if native else ''}."
        )
    return chosen, enumerates(chosen.enumerates)

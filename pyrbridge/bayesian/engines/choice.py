"""Choosing the engine, and between enumerating and sampling."""

from pyrbridge.bayesian.engines.engine import PosteriorEngine
from pyrbridge.bayesian.engines.through_bms import BmsEngine, bms_is_doubtful, bms_refusal
from pyrbridge.bayesian.g_prior import GPrior
from pyrbridge.bayesian.regression import Regression
from pyrbridge.bayesian.settings import SamplingSettings, SearchName
from pyrbridge.errors import InputError, LimitError
from pyrbridge.families import Family
from pyrbridge.options import Engine


def native_engine(
    regression: Regression, prior: GPrior, family: Family, top_count: int
) -> PosteriorEngine:
    # Imported here so that the R engine does not wait for numba.
    from pyrbridge.bayesian.engines.evidence import linear_prior
    from pyrbridge.bayesian.engines.refits import RefitEngine
    from pyrbridge.bayesian.engines.sweeps import SweepEngine

    if not family.is_linear or regression.needs_refits:
        return RefitEngine(regression.space, regression, prior, family, top_count)
    kernel_prior = linear_prior(prior, regression.dof)
    return SweepEngine(regression.space, regression, kernel_prior, top_count)


def choose_engine(
    regression: Regression,
    prior: GPrior,
    family: Family,
    *,
    engine: Engine | None,
    search: SearchName,
    settings: SamplingSettings,
    top_count: int,
) -> tuple[PosteriorEngine, bool]:
    """The engine to run, and whether it is to enumerate."""
    space, sampler = regression.space, settings.sampler
    free = len(space.free)
    if regression.columns_of(space.kept) is None:
        raise InputError("The terms in keep are collinear. Leave one of them out.")

    def enumerates(by_default: int) -> bool:
        return search == "enumerate" or free <= (by_default if search == "auto" else 0)

    refusal = ""
    if engine != "native":
        refusal = bms_refusal(regression, prior, enumerates(BmsEngine.auto_limit))
    if engine == "r" and refusal:
        raise InputError(refusal)
    if engine is None:
        too_many = search == "enumerate" and free > BmsEngine.enumeration_limit
        doubtful = sampler is None and not refusal and bms_is_doubtful(regression)
        engine = "native" if refusal or too_many or doubtful else "r"
    if engine == "native" and sampler is not None:
        raise InputError(
            f"sampler={sampler!r} is one of BMS's, and the native engine has its own. "
            f"Leave sampler out. {refusal}".rstrip()
        )
    chosen: PosteriorEngine
    if engine == "r":
        chosen = BmsEngine(space, regression, prior, settings.bms_sampler, top_count)
    else:
        chosen = native_engine(regression, prior, family, top_count)
    if search == "enumerate" and free > chosen.enumeration_limit:
        cure = "search='mcmc'"
        if engine == "r" and free <= native_engine(regression, prior, family, 1).enumeration_limit:
            cure += " or engine='native'"
        raise LimitError(
            f"{free} terms make 2^{free} models, and here at most 2^{chosen.enumeration_limit} "
            f"can be enumerated. Use {cure}."
        )
    return chosen, enumerates(chosen.auto_limit)

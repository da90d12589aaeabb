"""The table of named fitters, and the one place where the `fitter` argument is read."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pyrbridge.design.coded_rows import CodedRows
from pyrbridge.errors import InputError
from pyrbridge.fitthefit.fitters.estimator import estimator_fitter
from pyrbridge.fitthefit.fitters.given_draws import given_draws
from pyrbridge.fitthefit.fitters.protocol import FitSource, Fitter, SamplerSettings
from pyrbridge.fitthefit.fitters.r_bart import bart_package_fitter, dbarts_fitter
from pyrbridge.options import check_choice
from pyrbridge.r.packages.bart.options import check_draws

# Each entry checks its own options. It is given the settings and whether the response is binary.
FITTERS: dict[str, Callable[[SamplerSettings, bool], Fitter]] = {
    "dbarts": dbarts_fitter,
    "BART": bart_package_fitter,
}
DEFAULT_FITTER = "dbarts"


def sampler_settings(
    fitter: Any, binary: bool, chains: int, draws: int, burn_in: int, options: Any
) -> SamplerSettings:
    """The settings of the fitter that is named, or else of the default, which refits then use."""
    name = check_choice("fitter", fitter if isinstance(fitter, str) else DEFAULT_FITTER, FITTERS)
    settings = SamplerSettings.checked(name, chains, draws, burn_in, options)
    FITTERS[name](settings, binary)  # refuses bad options before any work
    return settings


def find_fitter(fitter: Any, settings: SamplerSettings, binary: bool) -> Fitter:
    """The fitter for a name or a scikit-learn estimator. None means the one in `settings`."""
    if not isinstance(fitter, str | None):
        return estimator_fitter(fitter, binary)
    name = check_choice("fitter", settings.name if fitter is None else fitter, FITTERS)
    return FITTERS[name](replace(settings, name=name), binary)


def find_source(
    fitter: Any, sigma: Any, settings: SamplerSettings, rows: CodedRows, binary: bool
) -> FitSource:
    """As `find_fitter`, but `fitter` may also hold posterior draws at `rows`."""
    if isinstance(fitter, str):
        check_draws(settings.chains * settings.draws, len(rows.rows), "draws")
    elif not hasattr(fitter, "fit"):
        return given_draws(fitter, sigma, rows, binary, FITTERS)
    if sigma is not None:
        raise InputError("sigma goes with draws of your own. Leave it out.")
    return find_fitter(fitter, settings, binary)

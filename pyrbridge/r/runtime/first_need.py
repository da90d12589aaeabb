"""The packages that pyrbridge itself uses are added when they are first needed."""

import contextlib
import re
from collections.abc import Iterable

from pyrbridge.errors import RUnavailableError, RWarning, warn
from pyrbridge.r.runtime.add import add
from pyrbridge.r.runtime.binaries import known_builds
from pyrbridge.r.runtime.inventory import libraries, own_folders, unmet
from pyrbridge.r.runtime.locate import Runtime, current_runtime
from pyrbridge.r.runtime.plan import describe_gap
from pyrbridge.r.runtime.requirement import Requirement, engine_requirements

_PACKAGE_IN_CODE = re.compile(
    r"""(?<![\w.])([\w.]+)::|\b(?:(?:library|require|\w+Namespace)\s*\(|package\s*=)\s*["']?([\w.]+)"""
)


def provide(runtime: Runtime, names: Iterable[str]) -> bool:
    """Add those of `names` that are pyrbridge's own and absent. Say whether there were any.

    Nothing else is ever installed unasked, and nothing at all in the user's own R.
    """
    ours = [Requirement(name) for name in names if name in engine_requirements()]
    if not ours or runtime.prefix is None:
        return False
    runtime.install()
    r = own_folders(runtime)
    absent = unmet(ours, libraries(runtime, r))
    for need in absent:
        if need.name in without_a_build(runtime):
            raise RUnavailableError(
                f"{describe_gap(need, [], r.version, runtime.recipe.platform)}Only what uses "
                f"{need.name} is unavailable. `pyrbridge r install {need.name}` builds it from "
                "CRAN's source."
            )
    if absent:
        add(runtime, r, absent, named=False)
    return bool(absent)


def provide_for_code(code: str) -> None:
    """Add those that a user's R code names, before it runs and so that it need not run twice.

    If one cannot be had, R says so when the code reaches it, which it may never do.
    """
    names = {"".join(found) for found in _PACKAGE_IN_CODE.findall(code)}
    for name in sorted(names & engine_requirements().keys()):
        with contextlib.suppress(RUnavailableError):
            provide(current_runtime(), [name])


def without_a_build(runtime: Runtime) -> list[str]:
    """Those of pyrbridge's packages that conda-forge lacked when this R was chosen."""
    if runtime.prefix is None:
        return []
    known = {build.name for build in known_builds(runtime.recipe, runtime.prefix)}
    return [name for name, need in engine_requirements().items() if need.conda_name not in known]


def warn_if_out_of_bounds(name: str, version: str) -> None:
    """A version that the user chose, or that their own R has, may not suit our wrapper."""
    bounds = engine_requirements().get(name)
    if bounds and not bounds.accepts(version):
        warn(
            f"pyrbridge's use of {name} is written for {bounds}, and R has {version}. "
            f'Run `pyrbridge r install "{bounds}"`.',
            RWarning,
        )

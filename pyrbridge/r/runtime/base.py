"""Fetch a base R: R itself, and the Python and rpy2 that embed it."""

from collections.abc import Iterable
from pathlib import Path

from pyrbridge.errors import RUnavailableError
from pyrbridge.r.runtime import tasks
from pyrbridge.r.runtime.builds import Build, closure
from pyrbridge.r.runtime.environment import PREFIX_VARIABLE
from pyrbridge.r.runtime.layers import BUILDS_FILE
from pyrbridge.r.runtime.recipe import Recipe, shipped_recipe, write_builds
from pyrbridge.r.runtime.requirement import engine_requirements

CHOSEN_FILE = "pyrbridge-chosen.json"
"""In a base that has no lock: the builds chosen with it, to be added on first need."""

# R's shell scripts and settings that name the folder it was installed in.
_FILES_NAMING_PREFIX = ("bin/R", "etc/Renviron", "etc/ldpaths", "etc/Makeconf")


def fetch_base(recipe: Recipe, prefix: Path, progress: bool | None) -> None:
    try:
        with tasks.building(prefix) as staging:
            if staging is None:
                return
            chosen = list(recipe.locked) or choose(recipe, prefix.parent)[0]
            base = closure(chosen, recipe.base_specs)
            tasks.unpack(base, staging, prefix, "R", progress)
            _make_movable(staging, prefix)
            write_builds(staging / BUILDS_FILE, base)
            if not recipe.locked:
                write_builds(staging / CHOSEN_FILE, chosen)
    except tasks.FetchError as error:
        raise RUnavailableError(
            f"R {recipe.r} is not installed in {prefix.parent} and could not be fetched. {error}\n"
            "Run `pyrbridge r install` once that is mended, or set PYRBRIDGE_HOME to a copy of a "
            'cache where that was done. engine="native" needs no R.'
        ) from None


def choose(
    recipe: Recipe, home: Path, first: Iterable[list[str]] = (), portable: bool = False
) -> tuple[list[Build], dict[str, list[str]]]:
    """Builds of the base, of `first`, and of those of the engines' packages that can be had.

    The versions that the tests run on are tried before others within the wrappers' bounds.
    """
    tested = {build.name: build.version for build in shipped_recipe("linux-64").locked}
    optional = list(first)
    for need in engine_requirements().values():
        exact = f"{need.conda_name} =={tested.get(need.conda_name)}"
        optional.append(
            [exact, need.conda_spec] if need.conda_name in tested else [need.conda_spec]
        )
    return tasks.solve(
        home,
        recipe.platform,
        recipe.base_specs,
        optional=optional,
        preferred=recipe.locked,
        portable=portable,
    )


def _make_movable(staging: Path, prefix: Path) -> None:
    """Have R's scripts read their folder from a variable, which sh, make and Renviron all expand.

    The cache can then be copied elsewhere, or reached by a link if its path has a space.
    """
    for name in _FILES_NAMING_PREFIX:
        path = staging / "lib" / "R" / name
        if path.exists():
            variable = f"${{{PREFIX_VARIABLE}}}".encode()
            path.write_bytes(path.read_bytes().replace(bytes(prefix), variable))

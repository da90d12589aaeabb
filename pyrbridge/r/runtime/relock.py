"""Rewrite the lock that pyrbridge ships, with the newest builds that packages.toml allows."""

from pyrbridge.r.runtime import tasks
from pyrbridge.r.runtime.builds import closure
from pyrbridge.r.runtime.locate import home
from pyrbridge.r.runtime.recipe import Recipe, write_builds
from pyrbridge.r.runtime.requirement import engine_requirements
from pyrbridge.r_deps import lock_file, wanted

# The lock is solved for the oldest Linux that conda-forge builds for, not for this machine.
_OLDEST_LINUX = {"__glibc": "2.17", "__linux": "3.10", "__unix": "0"}


def main() -> None:
    recipe = Recipe(wanted()["r"], "linux-64")
    specs = [*recipe.base_specs, *(need.conda_spec for need in engine_requirements().values())]
    chosen, _ = tasks.solve(home(), recipe.platform, specs, system=_OLDEST_LINUX)
    write_builds(lock_file(recipe.platform), chosen)
    for title, part in [("The base", closure(chosen, recipe.base_specs)), ("In all", chosen)]:
        print(f"{title}: {len(part)} files, {sum(build.size for build in part) / 1e6:.1f} MB.")


if __name__ == "__main__":
    main()

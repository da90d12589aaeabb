"""Write a project's lock, and install what a project pins."""

import json
import re
import tempfile
from pathlib import Path

from pyrbridge.errors import RUnavailableError
from pyrbridge.r.runtime import builds, tasks
from pyrbridge.r.runtime.add import add
from pyrbridge.r.runtime.base import choose
from pyrbridge.r.runtime.inventory import BASE_PACKAGES, own_folders
from pyrbridge.r.runtime.layout import Layout
from pyrbridge.r.runtime.plan import describe_gap, fetch_source
from pyrbridge.r.runtime.project import LockedSource, PlatformLock, Project
from pyrbridge.r.runtime.recipe import Recipe
from pyrbridge.r.runtime.requirement import Requirement
from pyrbridge.r.runtime.sources import Repository, Source, read_source

# A lock must serve colleagues, so it is solved for these systems and not for this machine.
_SYSTEMS = {
    "linux": {"__glibc": "2.28", "__linux": "4.18", "__unix": "0"},
    "osx": {"__osx": "12.0", "__unix": "0"},
    "win": {"__win": "10"},
}


def write_lock(project: Project, home: Path, upgrade: bool = False) -> dict[str, PlatformLock]:
    """Lock the project. Unless `upgrade` is set, what was locked before stays where it can."""
    earlier = {} if upgrade else project.read_lock()[1]
    platforms = project.platforms or dict.fromkeys([*earlier, builds.current_platform()])
    locks: dict[str, PlatformLock] = {}
    with tempfile.TemporaryDirectory(prefix="pyrbridge-") as scratch:
        repository = Repository(Path(scratch))
        for platform in platforms:
            model = earlier.get(platform) or next(iter(locks.values()), None)
            try:
                locks[platform] = _lock(project, platform, home, repository, model)
            except tasks.FetchError as error:
                raise RUnavailableError(f"Could not lock R for {platform}. {error}") from None
    parts = {
        platform: {
            "sources": [source._asdict() for source in lock.sources],
            "builds": builds.to_json(lock.builds),
        }
        for platform, lock in locks.items()
    }
    # One file a line, so that a change to the lock is easy to review.
    text = json.dumps({"asked": project.asked, "platforms": parts})
    text = re.sub(r'( |(?<=\[))(?=\{"(file|name)": |"(platforms|builds)": )', "\n", text)
    project.lock_file.write_text(f"{text}\n", encoding="utf-8", newline="\n")
    return locks


def _lock(
    project: Project, platform: str, home: Path, repository: Repository, model: PlatformLock | None
) -> PlatformLock:
    """`model` is a lock whose versions are to be kept where they are still allowed."""
    liked = model.versions if model else {}
    recipe = project.unlocked_recipe(platform)
    if model and f"{liked['r-base']}.".startswith(f"{project.r}." if project.r else ""):
        own = [build for build in model.builds if build.file.split("/")[0] in (platform, "noarch")]
        same_platform = len(own) == len(model.builds)
        recipe = Recipe(liked["r-base"], platform, tuple(own) if same_platform else recipe.locked)
    elif project.r:
        recipe = Recipe(project.r, platform, recipe.locked)

    def choices(need: Requirement) -> list[Requirement]:
        version = liked.get(need.conda_name)
        return [need.exactly(version), need] if version and need.accepts(version) else [need]

    paths = {path: read_source(project.folder / path) for path in project.sources}
    sources = {source.name: source for source in paths.values()}
    while True:
        needs = [*project.packages, *(need for s in sources.values() for need in s.needs)]
        needs = [need for need in needs if need.name not in {*sources, *BASE_PACKAGES}]
        specs = [[choice.conda_spec for choice in choices(need)] for need in needs]
        chosen, gaps = choose(recipe, home, specs, _SYSTEMS[platform.split("-")[0]])
        lacking = [need for need in needs if need.conda_name in gaps]
        if not lacking:
            break
        for need in lacking:
            gap = describe_gap(need, gaps[need.conda_name], recipe.r, platform)
            sources[need.name] = fetch_source(repository, choices(need)[0], gap)
    path_of = {source.name: path for path, source in paths.items()}
    locked = [
        LockedSource(s.name, s.version, s.sha256, path_of.get(s.name)) for s in sources.values()
    ]
    return PlatformLock(chosen, sorted(locked))


def install_project(layout: Layout, project: Project, progress: bool | None) -> None:
    """Add the project's packages to its R, each from the very file that its lock names."""
    platform = layout.recipe.platform
    with tempfile.TemporaryDirectory(prefix="pyrbridge-") as scratch:
        if platform in project.locks:
            repository = Repository(Path(scratch))
            files = [
                _locked_source(s, project, repository) for s in project.locks[platform].sources
            ]
        else:
            files = [read_source(project.folder / path) for path in project.sources]
        add(layout, own_folders(layout), project.pins(platform), files=files, progress=progress)


def _locked_source(locked: LockedSource, project: Project, repository: Repository) -> Source:
    if locked.path is None:
        need = Requirement(locked.name).exactly(locked.version)
        try:
            return fetch_source(repository, need, "", locked.sha256)
        except tasks.FetchError as error:
            raise RUnavailableError(f"Could not install the locked {need}. {error}") from None
    source = read_source(project.folder / locked.path)
    if source.sha256 != locked.sha256:
        raise RUnavailableError(
            f"{source.path} has changed since {project.lock_file} was written. "
            "Run `pyrbridge r lock`."
        )
    return source

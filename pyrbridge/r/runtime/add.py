"""Add packages to an R: conda-forge's binaries first, then sources. All are added, or none."""

import graphlib
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from pyrbridge.errors import RUnavailableError, listing
from pyrbridge.r.runtime import tasks
from pyrbridge.r.runtime.binaries import build_layer, choose_binaries
from pyrbridge.r.runtime.builds import Build
from pyrbridge.r.runtime.from_source import build_source
from pyrbridge.r.runtime.inventory import RFolders, all_packages, find_package, libraries
from pyrbridge.r.runtime.layers import publish, read_stack
from pyrbridge.r.runtime.locate import Runtime
from pyrbridge.r.runtime.requirement import Requirement, engine_requirements
from pyrbridge.r.runtime.sources import Repository, Source


class NoBinaryError(RUnavailableError):
    """conda-forge has no build of a package for this platform, and no source was to be built."""


def add(
    runtime: Runtime,
    r: RFolders,
    wanted: Sequence[Requirement],
    *,
    files: Sequence[Source] = (),
    repository: Path | None = None,
    named: bool = True,
    progress: bool | None = None,
) -> None:
    """Install `wanted` and `files`. Packages that the user has not `named` are never compiled."""
    asked = [*wanted, *(Requirement(source.name) for source in files)]
    names = {need.name: str(need) for need in reversed(asked)} if named else {}
    recorded = read_stack(runtime.stack).named
    if not files and not unmet(wanted, libraries(runtime, r)):
        news = {name: text for name, text in names.items() if recorded.get(name, name) != text}
        if all(name == text for name, text in news.items()) or not os.access(runtime.home, os.W_OK):
            return
    with tasks.locked(runtime.stack), tempfile.TemporaryDirectory(prefix="pyrbridge-") as scratch:
        stack = read_stack(runtime.stack)
        kept = [Requirement.parse(text) for name, text in stack.named.items() if name not in names]
        plan = Plan(runtime, r, runtime.layers(), Repository(Path(scratch), repository), kept)
        try:
            plan.include(wanted, files, may_build=named)
            layers = plan.build(progress)
        except tasks.FetchError as error:
            what = listing(list(dict.fromkeys(need.name for need in asked)))
            raise RUnavailableError(f"Could not install {what}; R is as it was. {error}") from None
        _check(wanted, libraries(runtime, r, layers))
        changed = tuple(layer.name for layer in layers), stack.named | names
        if changed != (stack.layers, stack.named):
            publish(runtime.stack, *changed)


def unmet(needs: Sequence[Requirement], searched: list[Path]) -> list[Requirement]:
    found = {need.name: find_package(searched, need.name) for need in needs}
    return [n for n in needs if not ((package := found[n.name]) and n.accepts(package.version))]


class Plan:
    """Where each package is to come from. Nothing may break the limits in `kept`."""

    def __init__(
        self,
        runtime: Runtime,
        r: RFolders,
        layers: list[Path],
        repository: Repository,
        kept: list[Requirement],
    ) -> None:
        self.builds: list[Build] = []
        self.sources: dict[str, Source] = {}
        self._runtime, self._r, self._layers = runtime, r, layers
        self._repository, self._kept = repository, kept
        self._binaries: list[Requirement] = []

    def include(
        self, wanted: Sequence[Requirement], files: Sequence[Source], may_build: bool
    ) -> None:
        searched = libraries(self._runtime, self._r, self._layers)
        self.sources = {source.name: source for source in files}
        pending = [*wanted, *(need for source in files for need in source.needs)]
        while pending:
            needs = [self._limited(n, wanted) for n in pending if n.name not in self.sources]
            needs = list(dict.fromkeys(needs))
            given = [need for need in needs if self._is_given(need, wanted, searched)]
            lacking = self._choose_binaries([n for n in unmet(needs, searched) if n not in given])
            pending = []
            for need, versions in [*((need, None) for need in given), *lacking]:
                if not may_build:
                    raise NoBinaryError(self._no_binary(need, versions))
                self.sources[need.name] = self._fetch_source(need, versions)
                pending += self.sources[need.name].needs

    def build(self, progress: bool | None) -> list[Path]:
        """Build the new layers, and return the whole stack."""
        layers = self._layers
        if self.builds and self._runtime.prefix:
            title = ", ".join(dict.fromkeys(need.name for need in self._binaries))
            layer = build_layer(self.builds, [*layers, self._runtime.prefix], title, progress)
            layers = list(dict.fromkeys([layer, *layers]))
        graph = {name: [n.name for n in source.needs] for name, source in self.sources.items()}
        try:
            order = list(graphlib.TopologicalSorter(graph).static_order())
        except graphlib.CycleError as error:
            raise tasks.FetchError(f"{listing(error.args[1][1:])} depend on each other.") from None
        for name in filter(self.sources.__contains__, order):
            layer = build_source(self.sources[name], self._runtime, self._r, layers, progress)
            layers = list(dict.fromkeys([layer, *layers]))
        return layers

    def _limited(self, need: Requirement, wanted: Sequence[Requirement]) -> Requirement:
        """With what the user has said of its version, or else the bounds of our wrappers."""
        said = [n for n in [*wanted, *self._kept] if n.name == need.name and n.limits]
        limits = [limit for n in said for limit in n.limits]
        if not said and not need.limits and need.name in engine_requirements():
            limits = list(engine_requirements()[need.name].limits)
        return Requirement(need.name, tuple(dict.fromkeys([*need.limits, *limits])))

    def _is_given(
        self, need: Requirement, wanted: Sequence[Requirement], searched: list[Path]
    ) -> bool:
        """A repository that the user points to comes before conda-forge."""
        return (
            self._repository.given
            and (need.name in self._repository.index or any(n.name == need.name for n in wanted))
            and bool(any(n.name == need.name for n in wanted) or unmet([need], searched))
        )

    def _choose_binaries(
        self, needs: list[Requirement]
    ) -> list[tuple[Requirement, list[str] | None]]:
        """Those of `needs` that conda-forge cannot meet, with the versions that it lists."""
        if not needs or self._runtime.prefix is None:
            return [(need, None) for need in needs]
        beneath = [*self._layers, self._runtime.prefix]
        wanted = [*self._binaries, *needs]
        try:
            self.builds, gaps = choose_binaries(wanted, self._kept, self._runtime.recipe, beneath)
        except tasks.FetchError:
            # A site may mirror CRAN and have no way to conda-forge.
            if not os.environ.get("PYRBRIDGE_CRAN"):
                raise
            return [(need, None) for need in needs]
        self._binaries = [need for need in wanted if need.conda_name not in gaps]
        return [(need, gaps[need.conda_name]) for need in wanted if need.conda_name in gaps]

    def _fetch_source(self, need: Requirement, versions: list[str] | None) -> Source:
        binaries = "" if versions is None else f"{self._gap(need, versions)} "
        try:
            source = self._repository.fetch(need)
        except tasks.FetchError as error:
            raise tasks.FetchError(
                f"{binaries}{error} Without a network, give its source with --source PATH."
            ) from None
        if source is None:
            index = self._repository.index
            near = [
                f"{name} {index[name][0]['Version']}"
                for name in index
                if name.lower() == need.name.lower()
            ]
            has = f", which has {listing(near)}" if near else ""
            raise tasks.FetchError(
                f"{binaries}{need} is not available from {self._repository.title}{has}."
            )
        return source

    def _gap(self, need: Requirement, versions: list[str]) -> str:
        where = f"R {self._r.version} on {self._runtime.recipe.platform}"
        listed = ", ".join(version.replace("_", "-") for version in versions[-5:])
        fits = f" that fits what is installed (it lists {listed})" if versions else ""
        return f"conda-forge has no build of {need} for {where}{fits}."

    def _no_binary(self, need: Requirement, versions: list[str] | None) -> str:
        return (
            f"{self._gap(need, versions or [])} Only what uses {need.name} is unavailable. "
            f"`pyrbridge r install {need.name}` builds it from CRAN's source."
        )


def _check(wanted: Sequence[Requirement], searched: list[Path]) -> None:
    """conda-forge's names ignore case, and a few of them are not R packages."""
    for need in unmet(wanted, searched):
        near = [p for p in all_packages(searched).values() if p.name.lower() == need.name.lower()]
        cure = f" What was found is {near[0].name} {near[0].version}." if near else ""
        raise RUnavailableError(f"There is no R package {need}; R is as it was.{cure}")

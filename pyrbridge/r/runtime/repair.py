"""Find the parts of an installation that have been damaged, and fetch them again."""

import contextlib
import shutil
from pathlib import Path

from pyrbridge.errors import RUnavailableError
from pyrbridge.r.runtime import tasks
from pyrbridge.r.runtime.add import add
from pyrbridge.r.runtime.base import fetch_base
from pyrbridge.r.runtime.binaries import fill_layer, lenders
from pyrbridge.r.runtime.inventory import RFolders, all_packages, libraries, unmet
from pyrbridge.r.runtime.layers import BUILDS_FILE, publish, read_stack
from pyrbridge.r.runtime.layout import Layout
from pyrbridge.r.runtime.manifest import damaged_files
from pyrbridge.r.runtime.recipe import read_builds
from pyrbridge.r.runtime.requirement import Requirement


def find_damage(layout: Layout) -> dict[Path, list[str]]:
    """The missing or changed files of the base and of each layer that has any."""
    folders = [*([layout.prefix] if layout.prefix else []), *reversed(layout.layers())]
    if layout.prefix and layout.compilers.exists():
        folders.append(layout.compilers)
    return {folder: files for folder in folders if (files := damaged_files(folder))}


def refetch(layout: Layout, damaged: list[Path], progress: bool | None = None) -> None:
    """Put the same builds back. A layer whose builds are not known leaves the stack."""
    if layout.prefix in damaged:
        fetch_base(layout.recipe, layout.prefix, progress, again=True)
    with tasks.locked(layout.stack):
        if layout.compilers in damaged:
            shutil.rmtree(layout.compilers)  # the next build fetches them
        kept: list[Path] = []
        for layer in reversed(layout.layers()):
            if layer not in damaged or _refill(layer, kept, layout, progress):
                kept.insert(0, layer)
            else:
                shutil.rmtree(layer, ignore_errors=True)
        if kept != layout.layers():
            publish(
                layout.stack, tuple(layer.name for layer in kept), read_stack(layout.stack).named
            )


def restore_packages(layout: Layout, r: RFolders, progress: bool | None = None) -> None:
    """Install again whatever the user named, or another package needs, and is now absent."""
    searched = libraries(layout, r)
    added = all_packages(searched[: len(layout.layers())]).values()
    needs = [*map(Requirement.parse, read_stack(layout.stack).named.values())]
    needs += [need for package in added for need in package.imports]
    failures = []
    for need in dict.fromkeys(unmet(needs, searched)):
        try:
            add(layout, r, [need], progress=progress)
        except RUnavailableError as error:
            failures.append(str(error))
    if failures:
        raise RUnavailableError("\n".join(failures))


def _refill(layer: Path, beneath: list[Path], layout: Layout, progress: bool | None) -> bool:
    builds = []
    with contextlib.suppress(OSError, ValueError):
        builds = read_builds(layer / BUILDS_FILE)
    if not builds or layout.prefix is None:
        return False
    try:
        fill_layer(layer, builds, lenders([*beneath, layout.prefix]), "R packages", progress, True)
    except tasks.FetchError as error:
        raise RUnavailableError(f"Could not repair {layer}. {error}") from None
    return True

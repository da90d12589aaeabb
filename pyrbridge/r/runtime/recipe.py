"""What a base R is made of, and the exact files of the packages that may be added to it."""

import json
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from pyrbridge.r.runtime import builds
from pyrbridge.r.runtime.builds import Build
from pyrbridge.r_deps import lock_file, wanted


@dataclass(frozen=True, eq=False)
class Recipe:
    r: str
    """R's version, such as "4.5" or "4.5.3"."""
    platform: str
    locked: tuple[Build, ...] = ()
    """Empty where there is no lock, and the files are chosen on first need."""

    @property
    def base_specs(self) -> list[str]:
        embedding = wanted()["embedding"]
        return [f"r-base {self.r}.*", *embedding.get(self.platform, embedding["default"])]

    @property
    def python(self) -> str:
        """The interpreter, from the base's folder."""
        return "python.exe" if self.platform.startswith("win") else "bin/python"

    @cached_property
    def folder_name(self) -> str:
        """Recipes with the same base share a folder."""
        files = [build.sha256 for build in builds.closure(self.locked, self.base_specs)]
        return f"r-{builds.digest(files or [self.platform, *self.base_specs])}"


@cache
def shipped_recipe(platform: str) -> Recipe:
    """The R of this release of pyrbridge."""
    file = lock_file(platform)
    return Recipe(wanted()["r"], platform, tuple(read_builds(file) if file.exists() else ()))


def read_builds(file: Path) -> list[Build]:
    return builds.from_json(json.loads(file.read_text(encoding="utf-8")))


def write_builds(file: Path, listed: list[Build]) -> None:
    """One build a line, so that a change to a lock is easy to review."""
    lines = ",\n".join(map(json.dumps, builds.to_json(listed)))
    file.write_text(f"[\n{lines}\n]\n", encoding="utf-8")

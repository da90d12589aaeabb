"""Exact conda files, as locks list them. A lock names files and hashes, never a host."""

import hashlib
import platform
import re
import sys
import sysconfig
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

PLATFORMS = ("linux-64", "linux-aarch64", "osx-64", "osx-arm64", "win-64")
_MACHINES = {
    ("linux", "x86_64"): "linux-64",
    ("linux", "aarch64"): "linux-aarch64",
    ("darwin", "x86_64"): "osx-64",
    ("darwin", "arm64"): "osx-arm64",
}


@cache
def current_platform() -> str:
    """This machine, as conda names it."""
    if sysconfig.get_platform().startswith("win"):
        return "win-64"  # Windows on ARM runs these too
    key = sys.platform, platform.machine()
    return _MACHINES.get(key, "-".join(key))


@dataclass(frozen=True)
class Build:
    file: str
    """Such as "linux-64/r-mass-7.3_66-r45h54b55ab_0.conda"."""
    sha256: str
    size: int
    depends: tuple[str, ...] = ()

    @property
    def parts(self) -> list[str]:
        """Name, version and build string."""
        stem = self.file.split("/")[1].removesuffix(".conda").removesuffix(".tar.bz2")
        return stem.rsplit("-", 2)

    @property
    def name(self) -> str:
        return self.parts[0]

    @property
    def version(self) -> str:
        return self.parts[1]

    @property
    def is_r_package(self) -> bool:
        return self.name.startswith("r-") and self.name != "r-base"


def to_json(builds: Iterable[Build]) -> list[dict[str, Any]]:
    return [asdict(build) for build in builds]


def from_json(entries: Iterable[dict[str, Any]]) -> list[Build]:
    return [Build(e["file"], e["sha256"], e["size"], tuple(e["depends"])) for e in entries]


def spec_name(spec: str) -> str:
    """The package that a conda spec such as "libgcc >=14" is about."""
    return re.split(r"[ <>=!~\[]", spec, maxsplit=1)[0]


def closure(builds: Iterable[Build], specs: Iterable[str]) -> list[Build]:
    """Those of `builds` that `specs` name, and all that they depend on."""
    by_name = {build.name: build for build in builds}
    reached: dict[str, Build] = {}
    pending = list(specs)
    while pending:
        name = spec_name(pending.pop())
        if name in by_name and name not in reached:
            reached[name] = by_name[name]
            pending += by_name[name].depends
    return [reached[name] for name in sorted(reached)]


def digest(texts: Iterable[str]) -> str:
    """A short name for a folder whose contents `texts` determine."""
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:10]

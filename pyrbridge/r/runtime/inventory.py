"""Which packages a list of R libraries holds, read from their files without starting R."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pyrbridge.r.runtime.layers import LIBRARY
from pyrbridge.r.runtime.locate import Runtime


class RFolders(NamedTuple):
    """An R as it is without its layers."""

    home: Path
    version: str
    libraries: list[Path]


class Package(NamedTuple):
    name: str
    version: str
    folder: Path


def own_folders(runtime: Runtime) -> RFolders:
    """Those of pyrbridge's own R, which is installed."""
    assert runtime.prefix is not None
    base = find_package([runtime.prefix / LIBRARY], "base")
    version = base.version if base else runtime.recipe.r
    older = [runtime.older_libraries / minor(version)] if runtime.older_libraries else []
    return RFolders(runtime.prefix / "lib" / "R", version, [*older, runtime.prefix / LIBRARY])


def minor(version: str) -> str:
    return ".".join(version.split(".")[:2])


def library_in(layer: Path, runtime: Runtime, r: RFolders) -> Path:
    """The user's own R may be upgraded, so what is built for it is kept by version."""
    return layer / (LIBRARY if runtime.prefix else minor(r.version))


def libraries(runtime: Runtime, r: RFolders, layers: Iterable[Path] | None = None) -> list[Path]:
    """Where R looks, in order."""
    layers = runtime.layers() if layers is None else layers
    return [*(library_in(layer, runtime, r) for layer in layers), *r.libraries]


def find_package(searched: Iterable[Path], name: str) -> Package | None:
    for library in searched:
        description = library / name / "DESCRIPTION"
        if description.is_file():
            fields = next(read_dcf(description.read_bytes()), {})
            # Some file systems ignore case, and R does not.
            if fields.get("Package") == name and "Version" in fields:
                return Package(name, fields["Version"], library / name)
    return None


def all_packages(searched: list[Path]) -> dict[str, Package]:
    names = {file.parent.name for library in searched for file in library.glob("*/DESCRIPTION")}
    found = (find_package(searched, name) for name in sorted(names, key=str.lower))
    return {package.name: package for package in found if package}


def read_dcf(content: bytes) -> Iterator[dict[str, str]]:
    """The records of a DESCRIPTION or PACKAGES file. The fields that we use are ASCII."""
    text = re.sub(r"\n[ \t]+(?=\S)", " ", content.decode("latin-1").replace("\r", ""))
    for record in re.split(r"\n\s*\n", text):
        if fields := dict(re.findall(r"^([^\s:]+):[ \t]*(.*?)[ \t]*$", record, re.MULTILINE)):
            yield fields

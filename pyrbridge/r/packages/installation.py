"""Add an R package to pyrbridge's library, from CRAN or from files."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from pyrbridge.errors import InputError, RUnavailableError
from pyrbridge.r.transport.bridge import r_versions, run_script, stop_workers


class RFolders(NamedTuple):
    home: Path
    library: Path  # where added packages go


def r_folders() -> RFolders:
    found = run_script("installation", "describe_r")
    return RFolders(Path(found["home"][0]), Path(found["library"][0]))


def install_package(package: str | None, source: str | Path | None = None) -> tuple[str, str]:
    """Install `package` and return its name and version.

    `source` is the package's folder or archive, or a repository folder that has src/contrib.
    Without it the package comes from `PYRBRIDGE_CRAN`, or else from CRAN.
    """
    repository = os.environ.get("PYRBRIDGE_CRAN") or None
    path = None if source is None else Path(source).expanduser().absolute()
    if path and (path / "src" / "contrib").is_dir():
        repository, path = f"file://{path.as_posix()}", None
    if path:
        package = _package_in(path, package)
    if package is None or not re.fullmatch(r"[A-Za-z][A-Za-z0-9.]+", package):
        raise InputError(f"Name an R package, such as mfp, not {package!r}. Files go in --source.")
    library = r_folders().library
    try:
        library.mkdir(parents=True, exist_ok=True)
        with FileLock(library.parent / "install.lock"):
            said = run_script(
                "installation", "install", package=package, source=path, repository=repository
            )
    except OSError as error:
        raise RUnavailableError(
            f"Cannot write to {library}: {error.strerror}. Set PYRBRIDGE_HOME to a writable folder."
        ) from None
    if said is not None:
        cure = "" if source else " Without a network, give its source with --source PATH."
        raise RUnavailableError("\n".join([f"{package} was not installed.{cure} R said:", *said]))
    stop_workers()  # they may have loaded an earlier version
    return package, r_versions(package)[package]


def _package_in(path: Path, expected: str | None) -> str:
    if not path.exists():
        raise InputError(f"Cannot read {path}: there is no such file or folder. Check --source.")
    name = run_script("installation", "source_name", source=path)[0]
    if not isinstance(name, str):
        raise InputError(f"{path} is not an R package. Give its folder or its .tar.gz file.")
    if expected not in (None, name):
        raise InputError(f"{path} holds the package {name!r}, not {expected!r}. Check --source.")
    return name

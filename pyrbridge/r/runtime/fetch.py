"""Install the locked R. This module runs as a process of its own, and is given the prefix.

py-rattler's threads survive neither a fork nor Ctrl-C, and a notebook already has an event loop.
The fraction done is printed a few times a second.
"""

import asyncio
import contextlib
import json
import os
import shutil
import sys
import threading
import time
from pathlib import Path
from typing import Any

import rattler
from filelock import FileLock

from pyrbridge.r.runtime.locate import PREFIX_VARIABLE
from pyrbridge.r_deps import lock_file
from pyrbridge.r_deps.solve import solve

# R's shell scripts and settings that name the folder it was installed in.
_FILES_NAMING_PREFIX = ("bin/R", "etc/Renviron", "etc/ldpaths", "etc/Makeconf")


class _Reporter(rattler.InstallerReporter):
    """Counts the bytes of each package. py-rattler hands back the numbers that these return."""

    def __init__(self) -> None:
        self.sizes: dict[str, int] = {}
        self._names: dict[int, str] = {}
        self._done: dict[int, int] = {}

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        self._names[operation] = package_name
        return operation

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self._done[download_idx] = progress

    def on_populate_cache_complete(self, cache_entry: int) -> None:
        self._done[cache_entry] = self.sizes[self._names[cache_entry]]

    def keep_telling(self) -> None:
        """Print until the process that asked has gone, and then end this one."""
        with contextlib.suppress(OSError):
            while True:
                fraction = sum(self._done.values()) / max(1, sum(self.sizes.values()))
                os.write(1, f"{fraction}\n".encode())
                time.sleep(0.2)
        os._exit(1)


def fetch(prefix: Path, reporter: _Reporter) -> None:
    """Build R beside `prefix` and rename it into place, so that `prefix` is whole or absent."""
    staging = prefix.with_name(f"{prefix.name}.partial")
    downloads = prefix.with_name(f"{prefix.name}.downloads")
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(prefix.with_name(f"{prefix.name}.lock")):
        if prefix.exists():
            return
        shutil.rmtree(staging, ignore_errors=True)
        asyncio.run(_install(staging, prefix, downloads, reporter))
        _make_movable(staging, prefix)
        staging.rename(prefix)
        # Kept until now so that a fetch that is cut off resumes.
        shutil.rmtree(downloads, ignore_errors=True)


async def _install(staging: Path, prefix: Path, downloads: Path, reporter: _Reporter) -> None:
    platform = str(rattler.Subdir.current())
    if lock_file(platform).exists():
        lock = json.loads(lock_file(platform).read_text(encoding="utf-8"))
    else:
        lock = await solve(platform, rattler.VirtualPackage.detect())
    channel = rattler.Channel(os.environ.get("PYRBRIDGE_CHANNEL") or lock["channel"]).base_url
    records = [_record(package, channel) for package in lock["packages"]]
    reporter.sizes = {record.name.normalized: record.size or 0 for record in records}
    await rattler.install(
        records,
        staging,
        cache_dir=downloads,
        alternative_target_prefix=prefix,
        execute_link_scripts=False,
        reporter=reporter,
    )


def _record(package: dict[str, Any], channel: str) -> rattler.RepoDataRecord:
    subdir, file_name = package["file"].split("/")
    name, version, build = file_name.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
    record = rattler.PackageRecord(
        name,
        version,
        rattler.BuildString(build),
        0,
        subdir,
        sha256=bytes.fromhex(package["sha256"]),
        size=package["size"],
    )
    return rattler.RepoDataRecord(record, file_name, channel + package["file"], channel)


def _make_movable(staging: Path, prefix: Path) -> None:
    """Have R's scripts read their folder from a variable, which sh, make and Renviron all expand.

    The cache can then be copied elsewhere, or reached by a link if its path has a space.
    """
    for name in _FILES_NAMING_PREFIX:
        path = staging / "lib" / "R" / name
        if path.exists():
            variable = f"${{{PREFIX_VARIABLE}}}".encode()
            path.write_bytes(path.read_bytes().replace(bytes(prefix), variable))


def main() -> None:
    reporter = _Reporter()  # type: ignore[abstract]  # the other callbacks do nothing by default
    threading.Thread(target=reporter.keep_telling, daemon=True).start()
    try:
        fetch(Path(sys.argv[1]), reporter)
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(1)  # other downloads are still under way, and would report to a dying interpreter


if __name__ == "__main__":
    main()

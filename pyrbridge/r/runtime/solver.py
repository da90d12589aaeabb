"""Choose conda files with py-rattler. Only the process of `fetch` imports this."""

import asyncio
import os
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import rattler
from rattler.exceptions import GatewayError, SolverError
from rattler.networking import RetryMiddleware

from pyrbridge import r_deps
from pyrbridge.r.runtime import download
from pyrbridge.r.runtime.builds import Build, closure, spec_name

# A lock is solved for the oldest systems that conda-forge builds for, not for this machine.
_OLDEST = {
    "linux": {"__glibc": "2.17", "__linux": "3.10", "__unix": "0"},
    "osx": {"__osx": "11.0", "__unix": "0"},
    "win": {"__win": "10"},
}


def channel_url() -> str:
    """Where conda-forge is: `PYRBRIDGE_CHANNEL`, which may be a folder, or its usual address."""
    channel = os.environ.get("PYRBRIDGE_CHANNEL") or "conda-forge"
    if "://" not in channel and Path(channel).expanduser().is_absolute():
        channel = Path(channel).expanduser().as_uri()
    return channel.rstrip("/") + "/" if "://" in channel else rattler.Channel(channel).base_url


def record_of(build: Build, url: str) -> rattler.RepoDataRecord:
    name, version, build_string = build.parts
    subdir, file_name = build.file.split("/")
    record = rattler.PackageRecord(
        name,
        version,
        rattler.BuildString(build_string),
        0,
        subdir,
        depends=list(build.depends),
        sha256=bytes.fromhex(build.sha256),
        size=build.size,
    )
    return rattler.RepoDataRecord(record, file_name, url, channel_url())


class Solver:
    """`fixed` builds cannot change, and `preferred` ones change only if they must."""

    def __init__(
        self, platform: str, index: Path, fixed: list[Build], preferred: list[Build], portable: bool
    ) -> None:
        self._platforms = [rattler.Subdir(platform), rattler.Subdir("noarch")]
        self._index = index
        self._known = {build.file: build for build in [*preferred, *fixed]}
        taken = {build.name for build in fixed}
        self._fixed = [record_of(build, channel_url() + build.file) for build in fixed]
        self._preferred = [
            record_of(build, channel_url() + build.file)
            for build in preferred
            if build.name not in taken
        ]
        self._system = _oldest_system(platform) if portable else rattler.VirtualPackage.detect()
        self._gateway = self._connect()

    async def choose(
        self, specs: list[str], optional: list[list[str]], constraints: list[str]
    ) -> dict[str, Any]:
        """Satisfy `specs`, and of each list in `optional` the first spec that can be had.

        "gaps" has, for each optional package that cannot, the versions that the channel lists.
        """
        try:
            best = [*specs, *(choices[0] for choices in optional)]
            return {"builds": await self._solve(best, constraints), "gaps": {}}
        except SolverError:
            specs, gaps = list(specs), {}
        for choices in optional:
            for spec in choices:
                try:
                    await self._solve([*specs, spec], constraints)
                except SolverError:
                    continue
                specs.append(spec)
                break
            else:
                gaps[spec_name(choices[0])] = await self._versions(spec_name(choices[0]))
        return {"builds": await self._solve(specs, constraints), "gaps": gaps}

    async def _solve(self, specs: list[str], constraints: list[str]) -> list[Build]:
        for failures in range(download.ATTEMPTS):
            try:
                records = await rattler.solve(
                    [channel_url()],
                    specs,
                    gateway=self._gateway,
                    platforms=self._platforms,
                    pinned_packages=self._fixed,
                    locked_packages=self._preferred,
                    virtual_packages=self._system,
                    constraints=constraints,
                )
                break
            except GatewayError as error:
                if failures == download.ATTEMPTS - 1 or channel_url().startswith("file:"):
                    where = download.without_password(channel_url())
                    cause = str(error).replace(channel_url(), where)
                    raise download.DownloadError(f"Cannot read {where}: {cause}") from None
                await asyncio.sleep(download.pause_seconds(failures))
                self._gateway = self._connect()
        return closure(map(self._build_of, records), specs)

    async def _versions(self, name: str) -> list[str]:
        found = await self._gateway.query([channel_url()], self._platforms, [name], recursive=False)
        records = sorted((record for part in found for record in part), key=lambda r: r.version)
        return list(dict.fromkeys(str(record.version) for record in records))

    def _connect(self) -> rattler.Gateway:
        client = rattler.Client([RetryMiddleware(1)], timeout=max(1, int(download.stall_seconds())))
        return rattler.Gateway(cache_dir=self._index, client=client)

    def _build_of(self, record: Any) -> Build:
        file = f"{record.subdir}/{record.file_name}"
        if file in self._known:
            return self._known[file]
        left_out = r_deps.wanted()["left_out"]
        patterns = ["__*", *left_out.get(record.name.normalized, ())]
        depends = [
            spec
            for spec in record.depends
            if not any(fnmatch(spec_name(spec), pattern) for pattern in patterns)
        ]
        return Build(file, record.sha256.hex(), record.size, tuple(depends))


def _oldest_system(platform: str) -> list[rattler.GenericVirtualPackage]:
    return [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in _OLDEST[platform.split("-")[0]].items()
    ]

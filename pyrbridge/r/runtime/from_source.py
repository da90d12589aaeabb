"""Build a source package as a layer, fetching compilers if it has compiled code."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from pyrbridge.r.runtime import tasks
from pyrbridge.r.runtime.binaries import lenders
from pyrbridge.r.runtime.builds import digest
from pyrbridge.r.runtime.environment import scratch_folder
from pyrbridge.r.runtime.inventory import RFolders, find_package, libraries, library_in
from pyrbridge.r.runtime.layers import SOURCE_FILE, builds_in, link_shared_libraries
from pyrbridge.r.runtime.layout import Layout
from pyrbridge.r.runtime.sources import Source
from pyrbridge.r_deps import wanted
from pyrbridge.running.job import raise_if_cancelled

_LAST_LINES = 15


def build_source(
    source: Source, layout: Layout, r: RFolders, layers: list[Path], progress: bool | None
) -> Path:
    """The layer with `source`, whose dependencies `layers` and `r` provide."""
    searched = libraries(layout, r, layers)
    lent = lenders([*layers, layout.prefix]) if layout.prefix else []
    built_with = [str((find_package(searched, need.name) or ())[:2]) for need in source.needs]
    host = [prefix.name for prefix in lent] or [str(r.home), r.version]
    layer = layout.home / "layers" / digest([source.sha256, *host, *built_with])
    with tasks.building(layer) as staging:
        if staging:
            library = library_in(staging, layout, r)
            library.mkdir(parents=True)
            if source.compiled and lent:
                link_shared_libraries(layer, staging, lent)
            compilers = _compilers(layout, progress) if source.compiled and lent else None
            _run_install(source, layout, r, [library, *searched], compilers)
            record = {"name": source.name, "version": source.version, "sha256": source.sha256}
            (staging / SOURCE_FILE).write_text(json.dumps(record), encoding="utf-8")
    return layer


def _compilers(layout: Layout, progress: bool | None) -> Path:
    """The compilers that R's settings name. They are in no stack: only builds see them."""
    assert layout.prefix is not None
    folder, platform = layout.compilers, layout.recipe.platform
    with tasks.building(folder) as staging:
        if staging:
            present = builds_in([layout.prefix])
            specs = wanted()["compilers"][platform.split("-")[0]]
            specs = [spec.format(platform=platform) for spec in specs]
            builds, _ = tasks.solve(layout.home, platform, specs, fixed=present.values())
            added = [build for build in builds if build.name not in present]
            # gcc finds its files wherever it is, but splits a recorded path at spaces.
            recorded = Path("/pyrbridge-compilers") if platform.startswith("linux") else folder
            tasks.unpack(added, staging, folder, "compilers", progress, recorded)
            link_shared_libraries(folder, staging, [layout.prefix])
    return folder


def _run_install(
    source: Source, layout: Layout, r: RFolders, searched: list[Path], compilers: Path | None
) -> None:
    """Run `R CMD INSTALL` into the first of `searched`."""
    scratch = scratch_folder()
    try:
        variables = layout.environment(scratch)
        if os.name != "nt":
            # make and R's shell scripts split paths at spaces, which the cache's may have.
            (scratch / "cache").symlink_to(layout.home)
            searched = [_through_link(folder, layout.home, scratch) for folder in searched]
            compilers = compilers and _through_link(compilers, layout.home, scratch)
        variables["R_LIBS"] = os.pathsep.join(map(str, searched))
        if layout.prefix:
            variables["R_MAKEVARS_USER"] = shutil.copy(
                Path(__file__).with_name("Makevars"), str(scratch)
            )
            variables.setdefault("MAKEFLAGS", f"-j{min(4, os.cpu_count() or 1)}")
        if compilers:
            folders = ["bin", "Library/bin", "Library/usr/bin"] if os.name == "nt" else ["bin"]
            programs = [str(compilers / folder) for folder in folders]
            variables["PATH"] = os.pathsep.join([*programs, variables["PATH"]])
            if sys.platform == "darwin":
                variables.setdefault("SDKROOT", _apples_sdk())
        program = Path(variables["R_HOME"] if layout.prefix else r.home, "bin", "R")
        (scratch / "source").mkdir()
        command = [program, "CMD", "INSTALL", "-l", searched[0], source.copy_to(scratch / "source")]
        with (scratch / "log").open("wb") as log:
            status = _wait(
                subprocess.Popen(
                    list(map(str, command)),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd=scratch,
                    env=variables,
                    start_new_session=True,
                )
            )
        if status:
            said = (scratch / "log").read_text(errors="replace").splitlines()[-_LAST_LINES:]
            heading = f"{source.name} {source.version} could not be built. R said:"
            raise tasks.FetchError("\n".join([heading, *said]))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _apples_sdk() -> str:
    """conda-forge may not ship the headers of macOS."""
    found = subprocess.run(["/usr/bin/xcrun", "--show-sdk-path"], capture_output=True, text=True)
    if found.returncode:
        raise tasks.FetchError("Compiling needs Apple's SDK. Run `xcode-select --install`.")
    return found.stdout.strip()


def _through_link(folder: Path, home: Path, scratch: Path) -> Path:
    return scratch / "cache" / folder.relative_to(home) if folder.is_relative_to(home) else folder


def _wait(process: "subprocess.Popen[bytes]") -> int:
    try:
        while process.poll() is None:
            raise_if_cancelled()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
    except BaseException:
        if os.name == "nt":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
        else:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        raise
    return process.returncode

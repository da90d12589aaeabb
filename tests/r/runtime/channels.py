"""Small conda channels, R repositories and unreliable servers, made by the tests."""

import contextlib
import hashlib
import io
import json
import shutil
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

PLATFORMS = ("linux-64", "linux-aarch64", "osx-64", "osx-arm64", "win-64", "noarch")
ENGINES = {
    "BMS": "0.3.5",
    "BART": "2.9.10",
    "dbarts": "0.9-33",
    "rpart": "4.1.27",
    "faraway": "1.0.9",
    "kernlab": "0.9-33",
    "MASS": "7.3-66",
    "survival": "3.8-12",
    "numDeriv": "2016.8-1.1",
}
# Stands for python.exe, and notes what pip was asked.
WINDOWS_PYTHON = '#!/bin/sh\nmkdir -p "$(dirname "$0")/Lib/site-packages"\necho "$@" > "$0.asked"\n'


class Channel:
    """Its packages have the names, dependencies and folders of real ones, and no code."""

    def __init__(self, folder):
        self.folder = folder
        self.index = {platform: {} for platform in PLATFORMS}
        for platform in PLATFORMS:
            self._write_index(platform)

    def add(self, platform, name, version, depends=(), files=None, build="0"):
        facts = {"name": name, "version": version, "build": build, "build_number": 0}
        facts |= {"subdir": platform, "depends": list(depends)}
        files = files or {f"share/{name}": version}
        info = {"info/index.json": json.dumps(facts), "info/files": "\n".join(files)}
        file = self.folder / platform / f"{name}-{version}-{build}.tar.bz2"
        with tarfile.open(file, "w:bz2") as archive:
            for path, text in (info | files).items():
                member = tarfile.TarInfo(path)
                member.size, member.mode = len(text), 0o755
                archive.addfile(member, io.BytesIO(text.encode()))
        content = file.read_bytes()
        sums = {"sha256": hashlib.sha256(content).hexdigest(), "size": len(content)}
        self.index[platform][file.name] = facts | sums
        self._write_index(platform)
        return file

    def add_r_package(self, platform, name, version, depends=(), r="4.5"):
        files = {f"lib/R/library/{name}/DESCRIPTION": f"Package: {name}\nVersion: {version}\n"}
        depends, build = [f"r-base {r}.*", *depends], f"r{r.replace('.', '')}"
        return self.add(
            platform, f"r-{name.lower()}", version.replace("-", "_"), depends, files, build
        )

    def add_r(self, platform, lacking=()):
        """R 4.4 and 4.5 with the engines' packages, and the gaps that conda-forge has."""
        compiler = f"clang_{platform}" if platform.startswith("osx") else f"gcc_impl_{platform}"
        for name in (compiler, "cffi", "packaging", "pip"):
            self.add(platform, name, "1")
        self.add(platform, "python", "3.12.1", files={"python.exe": WINDOWS_PYTHON})
        for version in ("4.4.3", "4.5.3"):
            files = {"lib/R/library/base/DESCRIPTION": f"Package: base\nVersion: {version}\n"}
            self.add(platform, "r-base", version, [compiler], files | {"lib/libR.so": version})
            if platform != "win-64":
                needs = [f"r-base {version[:3]}.*", "python"]
                self.add(platform, "rpy2", "3.6.8", needs, build=f"r{version[2]}")
        for name in ENGINES.keys() - set(lacking):
            self.add_r_package(platform, name, ENGINES[name])

    def _write_index(self, platform):
        (self.folder / platform).mkdir(parents=True, exist_ok=True)
        index = {"info": {"subdir": platform}, "packages": self.index[platform]}
        (self.folder / platform / "repodata.json").write_text(json.dumps(index))


def write_package(parent, name="tiny", version="1.0", code="answer <- function() 42", **fields):
    folder = parent / name
    (folder / "R").mkdir(parents=True, exist_ok=True)
    fields = {"Package": name, "Version": version, "ByteCompile": "no", **fields}
    (folder / "DESCRIPTION").write_text("".join(f"{k}: {v}\n" for k, v in fields.items()))
    (folder / "NAMESPACE").write_text("export(answer)\n")
    (folder / "R" / "answer.R").write_text(f"{code}\n")
    return folder


def archive(folder, target):
    return Path(shutil.make_archive(target, "gztar", folder.parent, folder.name))


def add_to_repository(repository, package, archived=False):
    """Put a package's folder in a repository laid out like CRAN."""
    description = (package / "DESCRIPTION").read_text()
    version = description.split("Version: ")[1].split()[0]
    contrib = repository / "src" / "contrib"
    folder = contrib / "Archive" / package.name if archived else contrib
    folder.mkdir(parents=True, exist_ok=True)
    with (contrib / "PACKAGES").open("a") as index:
        index.write("" if archived else f"{description}\n")
    return archive(package, folder / f"{package.name}_{version}")


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = urlsplit(self.path).path  # a proxy is sent the whole URL
        self.server.requests.append((self.path, self.headers.get("Range")))
        file = self.server.folder / path.lstrip("/")
        if not file.is_file():
            return self.send_error(404)
        faults = next((f for part, f in self.server.faults.items() if part in path), [])
        fault = faults.pop(0) if faults and self.command == "GET" else None
        if fault == "silence":
            return self.server.closing.wait(30)
        if isinstance(fault, int):
            self.send_response(fault)
            self.send_header("Retry-After", "0")
            self.send_header("Content-Length", "0")
            return self.end_headers()
        content = file.read_bytes()
        start = int(self.headers.get("Range", "bytes=0-")[6:].split("-")[0] or 0)
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(content) - start))
        self.end_headers()
        rest = content[start:] if self.command == "GET" else b""
        if fault == "trickle":
            for step in range(10):
                self.wfile.write(rest[step * len(rest) // 10 : (step + 1) * len(rest) // 10])
                self.server.closing.wait(0.25)
            return None
        self.wfile.write(rest[: len(rest) // 2] if fault else rest)
        return self.server.closing.wait(30) if fault == "stall" else None

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def serve(folder, faults=None, tls=None):
    """Serve `folder` on loopback. `faults` lists, by a part of a path, what its requests meet.

    A fault is a status, "silence", "trickle", or "stall" or "cut" half way through the file.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.folder, server.faults, server.requests = folder, faults or {}, []
        server.closing = threading.Event()
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()

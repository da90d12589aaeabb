import bz2
import hashlib
import io
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tarfile
import threading
import time
import venv
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

import pyrbridge as pr
from pyrbridge import r_deps
from pyrbridge.cli import main
from pyrbridge.r.runtime import locate as runtime
from pyrbridge.r.transport.bridge import stop_workers

# Inside a running event loop, as in a notebook.
CELL = """
import asyncio, pyrbridge as pr
async def cell():
    print(pr.r.data("birthwt", "MASS").shape)
asyncio.run(cell())
"""
USE_R = [sys.executable, "-c", CELL]


@pytest.fixture
def empty_home(tmp_path, monkeypatch):
    home = tmp_path / "my cachè"
    monkeypatch.setenv("PYRBRIDGE_HOME", str(home))
    monkeypatch.setenv("PYRBRIDGE_R_PYTHON", "managed")
    yield home
    stop_workers()


@pytest.fixture
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unused.getsockname()[1]}"


def test_the_lock_has_every_package_with_its_checksum_and_no_host_or_compiler():
    text = r_deps.lock_file("linux-64").read_text()
    packages = json.loads(text)["packages"]
    names = {package["file"].split("/")[1].rsplit("-", 2)[0] for package in packages}
    wanted = [name for group in r_deps.wanted()["packages"].values() for name in group]
    assert {"r-base", "rpy2", *(f"r-{name.lower()}" for name in wanted)} <= names
    assert all(re.fullmatch("[0-9a-f]{64}", package["sha256"]) for package in packages)
    assert "://" not in text
    assert not [name for name in names if re.match("gcc|gxx|gfortran|sysroot|binutils", name)]


def test_a_fetch_cut_off_then_two_at_once_give_one_r_that_can_be_moved(empty_home, monkeypatch):
    prefix = runtime.current_runtime().prefix
    with subprocess.Popen(USE_R) as first:
        while not any(empty_home.glob("*.partial/lib/*")):
            assert first.poll() is None
            time.sleep(0.01)
        first.kill()
    both = [subprocess.Popen(USE_R, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    assert [child.communicate(timeout=900)[0] for child in both] == ["(189, 10)\n"] * 2
    assert [path for path in empty_home.iterdir() if path.is_dir()] == [prefix]

    monkeypatch.setenv("PYRBRIDGE_HOME", str(empty_home.rename(empty_home.with_name("moved é"))))
    monkeypatch.setenv("PYRBRIDGE_CHANNEL", (empty_home / "no channel").as_uri())
    assert pr.datasets.bodyfat().shape == (247, 14)
    assert pr.r.call("system2", "Rscript", ["-e", "'cat(1+1,fill=TRUE)'"], stdout=True) == "2"
    stop_workers()
    shutil.rmtree(runtime.home())


def test_no_network_and_no_r_says_what_to_run(empty_home, closed_port, monkeypatch, capsys):
    monkeypatch.setenv("PYRBRIDGE_CHANNEL", f"{closed_port}/conda-forge")
    with pytest.raises(pr.RUnavailableError, match="Run `pyrbridge r install`"):
        pr.r.versions()
    assert not runtime.current_runtime().installed
    assert main(["r", "status"]) == 0
    assert "not installed" in capsys.readouterr().out
    data = {"x": [1.0, 2, 3, 4, 5, 6], "y": [1.1, 2.3, 2.9, 4.2, 4.8, 6.1]}
    assert list(pr.stepwise("y ~ x", pd.DataFrame(data)).terms) == ["x"]


def test_a_cache_that_cannot_be_made_is_named(empty_home):
    empty_home.write_text("a file in the way")
    with pytest.raises(pr.RUnavailableError, match="PYRBRIDGE_HOME to a writable folder"):
        pr.r.versions()


def tiny_package():
    index = {"name": "tiny", "version": "1", "build": "0", "build_number": 0, "subdir": "noarch"}
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, text in [("info/index.json", json.dumps(index)), ("info/files", "a"), ("a", "")]:
            member = tarfile.TarInfo(name)
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return bz2.compress(archive.getvalue())


@pytest.mark.parametrize("scheme", ["http", "file"])
@pytest.mark.parametrize("tampered", [False, True])
def test_a_file_is_installed_only_if_it_has_the_locked_checksum(tmp_path, scheme, tampered):
    content, file = tiny_package(), "noarch/tiny-1-0.tar.bz2"
    (tmp_path / "noarch").mkdir()
    (tmp_path / file).write_bytes(content)
    digest = hashlib.sha256(content + b"x" * tampered).hexdigest()
    lock = {"channel": "", "packages": [{"file": file, "sha256": digest, "size": len(content)}]}
    (tmp_path / "lock-linux-64.json").write_text(json.dumps(lock))
    code = (
        "import pathlib; from pyrbridge import r_deps; from pyrbridge.r.runtime import fetch;"
        "r_deps.FOLDER = pathlib.Path.cwd(); fetch.main()"
    )
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        url = f"http://127.0.0.1:{server.server_port}/" if scheme == "http" else tmp_path.as_uri()
        try:
            subprocess.run(
                [sys.executable, "-c", code, tmp_path / "prefix"],
                cwd=tmp_path,
                env=os.environ | {"PYRBRIDGE_CHANNEL": url},
                timeout=100,
            )
        finally:
            server.shutdown()
    assert (tmp_path / "prefix" / "a").exists() != tampered


def test_the_users_r_is_used_only_if_named_or_complete(monkeypatch):
    monkeypatch.delenv("PYRBRIDGE_R_PYTHON", raising=False)
    monkeypatch.delenv("R_HOME", raising=False)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(runtime, "_has_rpy2", lambda: True)
    assert runtime.current_runtime().prefix
    monkeypatch.setenv("R_HOME", "/somewhere")
    assert str(runtime.current_runtime().python) == sys.executable
    monkeypatch.setenv("PYRBRIDGE_R_PYTHON", "managed")
    assert runtime.current_runtime().prefix


def test_a_named_interpreter_that_cannot_serve_is_explained(monkeypatch, tmp_path):
    monkeypatch.setenv("PYRBRIDGE_R_PYTHON", str(tmp_path / "absent"))
    with pytest.raises(pr.RUnavailableError, match="is not a program"):
        pr.r.versions()
    venv.create(tmp_path / "bare", symlinks=True)
    monkeypatch.setenv("PYRBRIDGE_R_PYTHON", str(tmp_path / "bare" / "bin" / "python"))
    with pytest.raises(pr.RUnavailableError, match=r"(?s)needs rpy2.*No module named 'rpy2'"):
        pr.r.versions()

import socket

import pytest

from pyrbridge.r.runtime import builds, locate
from pyrbridge.r.transport.bridge import stop_workers
from tests.r.runtime.channels import Channel


@pytest.fixture
def empty_home(tmp_path, monkeypatch):
    home = tmp_path / "my cachè"
    monkeypatch.setenv("PYRBRIDGE_HOME", str(home))
    monkeypatch.setenv("PYRBRIDGE_R_PYTHON", "managed")
    monkeypatch.setenv("PYRBRIDGE_STALL_SECONDS", "1")
    monkeypatch.delenv("PYRBRIDGE_CRAN", raising=False)
    yield home
    stop_workers()


@pytest.fixture
def channel(tmp_path, empty_home, monkeypatch):
    monkeypatch.setenv("PYRBRIDGE_CHANNEL", str(tmp_path / "a channel"))
    return Channel(tmp_path / "a channel")


@pytest.fixture
def be_on(monkeypatch):
    """Choose packages as another platform does. Its R is never started."""

    def move(platform):
        for module in (builds, locate):
            monkeypatch.setattr(module, "current_platform", lambda: platform)

    return move


@pytest.fixture
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unused.getsockname()[1]}"

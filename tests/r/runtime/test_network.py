"""Fetching from a server on loopback that misbehaves."""

import random
import ssl
import subprocess

import pytest

import pyrbridge as pr
from pyrbridge.r.runtime import download
from pyrbridge.r.runtime.locate import current_runtime
from tests.r.runtime.channels import serve

CERTIFICATE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR")


@pytest.fixture
def mac(channel, be_on):
    channel.add_r("osx-arm64")
    be_on("osx-arm64")
    return channel


@pytest.fixture
def big_file(tmp_path, monkeypatch):
    monkeypatch.setenv("PYRBRIDGE_STALL_SECONDS", "0.2")
    (tmp_path / "big").write_bytes(random.Random(1).randbytes(1 << 20))
    return tmp_path / "big"


def test_r_is_fetched_through_a_503_a_429_and_a_stall(mac, monkeypatch):
    faults = {
        "osx-arm64/repodata.json": [503, 429, "stall"],
        "noarch/repodata.json": ["silence"],
        "r-base-4.5": [503, 429, "stall"],
        "python": ["silence", "cut"],
    }
    with serve(mac.folder, faults) as server:
        monkeypatch.setenv("PYRBRIDGE_CHANNEL", server.url)
        current_runtime().install()
    assert not any(faults.values())
    assert (current_runtime().prefix / "lib" / "libR.so").read_text() == "4.5.3"


def test_a_slow_index_is_not_taken_for_a_stalled_one(mac, monkeypatch):
    with (mac.folder / "osx-arm64" / "repodata.json").open("a") as index:
        index.write(" " * 1_000_000)
    with serve(mac.folder, {"osx-arm64/repodata.json": ["trickle", 403]}) as server:
        monkeypatch.setenv("PYRBRIDGE_CHANNEL", server.url)
        current_runtime().install()
    assert server.faults == {"osx-arm64/repodata.json": [403]}


def test_a_download_goes_on_from_where_it_was_cut(big_file):
    with serve(big_file.parent, {"big": ["stall", "cut"]}) as server:
        download.download(
            f"{server.url}/big", big_file.with_name("copy"), download.sha256_of(big_file)
        )
    assert big_file.with_name("copy").read_bytes() == big_file.read_bytes()
    assert [start for _, start in server.requests] == [None, "bytes=524288-", "bytes=786432-"]


def test_a_wrong_part_from_an_earlier_run_is_fetched_afresh(big_file):
    big_file.with_name("copy.part").write_bytes(b"something else")
    with serve(big_file.parent) as server:
        download.download(
            f"{server.url}/big", big_file.with_name("copy"), download.sha256_of(big_file)
        )
    assert big_file.with_name("copy").read_bytes() == big_file.read_bytes()


@pytest.mark.parametrize(("status", "requests"), [(503, download.ATTEMPTS), (403, 1)])
def test_a_lasting_refusal_is_reported_without_the_password(big_file, status, requests):
    with (
        serve(big_file.parent, {"big": [status] * 50}) as server,
        pytest.raises(download.DownloadError, match=f"{server.url}/big: .* {status}"),
    ):
        url = server.url.replace("//", "//me:secret@")
        download.download(f"{url}/big", big_file.with_name("copy"), None)
    assert len(server.requests) == requests


def test_a_file_with_another_checksum_is_not_installed(mac):
    current_runtime().install()
    file = next(mac.folder.glob("osx-arm64/r-bms-*"))
    file.write_bytes(file.read_bytes() + b"x")
    with pytest.raises(pr.RUnavailableError, match="does not have the locked SHA-256"):
        pr.r.install("BMS")
    assert current_runtime().layers() == []


def test_the_proxy_is_used(mac, closed_port, monkeypatch):
    with serve(mac.folder) as proxy:
        for name in ("NO_PROXY", "no_proxy", "http_proxy"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        monkeypatch.setenv("PYRBRIDGE_CHANNEL", closed_port)
        current_runtime().install()
    assert all(path.startswith(closed_port) for path, _ in proxy.requests)
    assert current_runtime().installed


@pytest.fixture(scope="module")
def private_authority(tmp_path_factory):
    """The certificate of an organisation's own authority, and a server's context signed by it."""
    folder = tmp_path_factory.mktemp("certificates")
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    commands = [
        f"{new} -keyout ca.key -out ca.pem -subj /CN=authority -addext keyUsage=keyCertSign",
        f"{new} -keyout key.pem -out server.pem -subj /CN=mirror -CA ca.pem -CAkey ca.key "
        "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ]
    for command in commands:
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem", folder / "key.pem")
    return folder / "ca.pem", context


@pytest.mark.parametrize("variable", CERTIFICATE_VARIABLES[:3])
def test_a_private_authority_is_trusted_once_named(mac, private_authority, variable, monkeypatch):
    for name in CERTIFICATE_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(variable, str(private_authority[0]))
    with serve(mac.folder, tls=private_authority[1]) as server:
        monkeypatch.setenv("PYRBRIDGE_CHANNEL", server.url)
        current_runtime().install()
        monkeypatch.delenv(variable)
        with pytest.raises(pr.RUnavailableError, match=r"not trusted\. Set SSL_CERT_FILE"):
            pr.r.install("BMS")
    assert current_runtime().installed

"""`pyrbridge r install`, on tiny packages that the tests write."""

import shutil
import socket
from pathlib import Path

import pytest

import pyrbridge as pr
from pyrbridge.cli import main
from pyrbridge.datasets.bodyfat import bodyfat_table
from pyrbridge.r.packages import packaged_data
from pyrbridge.r.runtime.locate import current_runtime
from pyrbridge.r.transport.bridge import stop_workers


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A cache with the usual R in it and nothing else."""
    monkeypatch.setenv("PYRBRIDGE_R_PYTHON", "managed")
    usual = current_runtime()
    usual.install()
    home = tmp_path / "my cachè"
    home.mkdir()
    (home / usual.prefix.name).symlink_to(usual.prefix)
    monkeypatch.setenv("PYRBRIDGE_HOME", str(home))
    yield home
    stop_workers()


def write_package(parent, name="tiny", version="1.0", code="answer <- function() 42"):
    folder = parent / name
    (folder / "R").mkdir(parents=True, exist_ok=True)
    (folder / "DESCRIPTION").write_text(f"Package: {name}\nVersion: {version}\n")
    (folder / "NAMESPACE").write_text("export(answer)\n")
    (folder / "R" / "answer.R").write_text(f"{code}\n")
    return folder


def archive(folder, target):
    return Path(shutil.make_archive(target, "gztar", folder.parent, folder.name))


def test_from_a_folder_then_a_newer_archive(tmp_path, capsys):
    assert main(["r", "install", "tiny", "--source", str(write_package(tmp_path / "a b"))]) == 0
    assert pr.r.call("tiny::answer") == 42
    newer = write_package(tmp_path, version="2.0", code="answer <- function() 43")
    assert main(["r", "install", "--source", str(archive(newer, tmp_path / "it's new"))]) == 0
    assert pr.r.call("tiny::answer") == 43
    assert capsys.readouterr().out == "Installed tiny 1.0.\nInstalled tiny 2.0.\n"


def test_from_a_repository_after_an_installation_was_cut_off(tmp_path, home, monkeypatch, capsys):
    contrib = tmp_path / "a repository" / "src" / "contrib"
    contrib.mkdir(parents=True)
    archive(write_package(tmp_path), contrib / "tiny_1.0")
    (contrib / "PACKAGES").write_text("Package: tiny\nVersion: 1.0\n")
    assert main(["r", "install", "other", "--source", str(contrib.parents[1])]) != 0
    assert "not available" in capsys.readouterr().err
    (next((home / "library").glob("[0-9]*")) / "00LOCK-tiny").mkdir()
    monkeypatch.setenv("PYRBRIDGE_CRAN", f"file://{contrib.parents[1]}")
    assert main(["r", "install", "tiny"]) == 0
    assert pr.r.call("tiny::answer") == 42


def test_failures_say_why(tmp_path, monkeypatch, capsys):
    def failure(*arguments):
        assert main(["r", "install", *map(str, arguments)]) != 0
        return capsys.readouterr().err

    broken = write_package(tmp_path, code="answer <- function(")
    assert "unexpected end of input" in failure("tiny", "--source", broken)
    assert "holds the package 'tiny', not 'mfp'" in failure("mfp", "--source", broken)
    assert "not an R package" in failure("mfp", "--source", broken / "NAMESPACE")
    assert "no such file" in failure("mfp", "--source", tmp_path / "absent")
    assert "Files go in --source" in failure(broken)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("PYRBRIDGE_CRAN", f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert "--source PATH" in failure("mfp")


def test_without_mfp(capsys):
    assert main(["r", "install"]) == 0
    assert "mfp      not installed" in capsys.readouterr().out
    for use in (lambda: bodyfat_table("mfp"), lambda: pr.r.mfp("y ~ x", {"x": [1], "y": [1]})):
        with pytest.raises(pr.RUnavailableError, match="pyrbridge r install mfp"):
            use()


def test_bodyfat_follows_mfp_once_it_is_installed(tmp_path):
    assert pr.datasets.bodyfat().attrs["source"] == "faraway"
    folder = write_package(tmp_path, "mfp")
    (folder / "data").mkdir()
    table = bodyfat_table().assign(age=0)
    table.to_csv(folder / "data" / "bodyfat.csv", sep=";", index=False)
    assert main(["r", "install", "mfp", "--source", str(folder)]) == 0
    fat = pr.datasets.bodyfat()
    assert (fat.attrs, fat["age"].max()) == ({"source": "mfp", "source_version": "1.0"}, 0)
    assert pr.datasets.bodyfat(source="faraway")["age"].max() == 81


def test_a_table_is_read_again_without_r_unless_its_copy_is_damaged(home, monkeypatch):
    first = pr.datasets.spambase()
    with monkeypatch.context() as without_r:
        without_r.setattr(packaged_data, "run_script", None)
        assert pr.datasets.spambase().equals(first)
    (copy,) = (home / "tables").iterdir()
    copy.write_bytes(copy.read_bytes()[:1000])
    assert pr.datasets.spambase().equals(first)

import re
import sys
import venv

import pandas as pd
import pytest

import pyrbridge as pr
from pyrbridge import r_deps
from pyrbridge.cli import main
from pyrbridge.r.runtime import locate as runtime
from pyrbridge.r.runtime.builds import closure
from pyrbridge.r.runtime.first_need import warn_if_out_of_bounds
from pyrbridge.r.runtime.recipe import shipped_recipe
from pyrbridge.r.runtime.requirement import engine_requirements

FIRST_RELEASES_DOWNLOAD = 166e6


def test_the_lock_has_every_package_with_its_checksum_and_no_host_or_compiler():
    builds = {build.name: build for build in shipped_recipe("linux-64").locked}
    for need in engine_requirements().values():
        assert need.accepts(builds[need.conda_name].version)
    assert all(re.fullmatch("[0-9a-f]{64}", build.sha256) for build in builds.values())
    assert "://" not in r_deps.lock_file("linux-64").read_text()
    assert not [name for name in builds if re.match("gcc|gxx|gfortran|sysroot|binutils", name)]
    assert sum(build.size for build in builds.values()) < FIRST_RELEASES_DOWNLOAD


def test_the_base_has_r_and_rpy2_and_no_r_package():
    recipe = shipped_recipe("linux-64")
    base = closure(recipe.locked, recipe.base_specs)
    assert {"r-base", "rpy2"} <= {build.name for build in base}
    assert not [build for build in base if build.is_r_package]


def test_a_version_that_the_wrappers_were_not_written_for_is_pointed_out():
    with pytest.warns(pr.RWarning, match="dbarts>=.*,<1, and R has 1.0-0"):
        warn_if_out_of_bounds("dbarts", "1.0-0")


def test_no_network_and_no_r_says_what_to_run(empty_home, closed_port, monkeypatch, capsys):
    monkeypatch.setenv("PYRBRIDGE_STALL_SECONDS", "0.1")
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

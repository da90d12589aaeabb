"""The committed tree, installed as users install it.

It needs PyPI and conda-forge, so its name keeps it out of the usual run:

    .venv/bin/pytest tests/installs/check_installs.py            # as in .ci/run
    .venv/bin/pytest tests/installs/check_installs.py -m slow    # the demo, and your own R

It needs the oldest and newest supported Python, on the PATH or under pyenv. Run as root, it does
the unprivileged checks as `nobody`, who must be able to run one copy of the oldest Python.
"""

import asyncio
import os
import pwd
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest
import rattler

from pyrbridge import r_deps
from tests.r.runtime.channels import write_package

CHECKOUT = Path(__file__).parents[2]
OLDEST, NEWEST = "3.11", "3.13"
NOBODY = pwd.getpwnam("nobody")
UNPRIVILEGED = (
    {"user": NOBODY.pw_uid, "group": NOBODY.pw_gid, "extra_groups": []} if os.geteuid() == 0 else {}
)
BAYESIAN = "print(pr.bayesian_pip('brozek ~ .', pr.datasets.bodyfat(), engine='r').pip.idxmax())"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=3600, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout


@dataclass
class Install:
    """A virtual environment, and the home folder and variables of the person who uses it."""

    venv: Path
    home: Path
    variables: dict = field(default_factory=dict)
    account: dict = field(default_factory=dict)

    def run(self, program, *arguments):
        foreign = ("PYRBRIDGE_", "PYTHON", "XDG_", "NUMBA_")
        variables = {k: v for k, v in os.environ.items() if not k.startswith(foreign)}
        variables |= {"HOME": str(self.home), "PATH": os.defpath, **self.variables}
        program = self.venv / "bin" / program
        return run(program, *arguments, cwd=self.home, env=variables, **self.account)

    def python(self, code):
        return self.run("python", "-c", f"import pyrbridge as pr\n{code}").strip()


def roomy_memory():
    """Writing and deleting these many small files is most of the work, and quicker in memory."""
    shared = os.statvfs("/dev/shm") if Path("/dev/shm").is_dir() else None
    runs_programs = shared and not shared.f_flag & os.ST_NOEXEC
    return "/dev/shm" if runs_programs and shared.f_bavail * shared.f_frsize > 12e9 else None


def find_python(version, account):
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    folders = [*pyenv.glob(f"versions/{version}.*/bin"), *os.get_exec_path(), "/usr/bin"]
    for folder in folders:
        python = Path(folder, f"python{version}").resolve()
        try:
            subprocess.run([python, "-V"], check=True, capture_output=True, cwd="/", **account)
        except (OSError, subprocess.CalledProcessError):
            continue
        return python
    pytest.fail(f"Not run: there is no Python {version} to use.")


def make_install(folder, version, requirements, account=None, variables=None):
    install = Install(folder / "venv", folder / "a usér", variables or {}, account or {})
    install.home.mkdir(parents=True)
    if account:
        os.chown(install.home, account["user"], account["group"])
    run(find_python(version, install.account), "-m", "venv", "--without-pip", install.venv)
    pip = [sys.executable, "-m", "pip", "--python", install.venv / "bin" / "python"]
    run(*pip, "install", "--no-compile", *requirements, env=os.environ | install.variables)
    return install


@pytest.fixture(scope="module")
def folder():
    # pytest's own temporary folders are closed to other users.
    with tempfile.TemporaryDirectory(prefix="installs-", dir=roomy_memory()) as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture(scope="module")
def clone(folder):
    run("git", "clone", CHECKOUT, folder / "clone")
    return folder / "clone"


@pytest.fixture(scope="module")
def wheel(folder, clone):
    run(sys.executable, "-m", "build", "--outdir", folder / "dist", clone)
    return next((folder / "dist").glob("*.whl"))


@pytest.fixture(scope="module")
def locked_down(folder, wheel):
    """The wheel on the oldest Python and pandas 2, read-only, for a user who is not root."""
    install = make_install(folder / "locked", OLDEST, [wheel, "pandas==2.2.*"], UNPRIVILEGED)
    run("chmod", "-R", "a-w", install.venv)
    assert install.python("import os; print(os.access(pr.__path__[0], os.W_OK))") == "False"
    return install


@pytest.fixture(scope="module")
def offline(folder, clone, locked_down):
    """A git URL on the newest Python and pandas 3, with another user's R cache and no channel."""
    install = make_install(folder / "git", NEWEST, [f"git+{clone.as_uri()}", "pandas==3.*"])
    locked_down.run("pyrbridge", "r", "install")
    prepared, copy = locked_down.home / ".cache" / "pyrbridge", folder / "copied cache"
    run("cp", "-a", prepared, copy)
    shutil.rmtree(prepared)  # so that nothing can lead back to it
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        channel = f"http://127.0.0.1:{closed.getsockname()[1]}/conda-forge"
        install.variables = {"PYRBRIDGE_HOME": str(copy), "PYRBRIDGE_CHANNEL": channel}
        yield install


@pytest.fixture(scope="module")
def users_r(folder):
    """An ordinary conda environment with R, which pyrbridge had no hand in."""
    specs = ["r-base 4.5.*", "rpy2", *(f"r-{name.lower()}" for name in r_deps.needed_packages())]

    async def create():
        system = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=system)
        await rattler.install(records, folder / "conda", folder / "packages", show_progress=False)

    asyncio.run(create())
    return folder / "conda"


@pytest.fixture(scope="module")
def named_r(offline, users_r):
    """The user's own R, through an interpreter that they name."""
    variables = {**offline.variables, "PYRBRIDGE_R_PYTHON": str(users_r / "bin" / "python")}
    return replace(offline, variables=variables)


@pytest.fixture(scope="module")
def system_r(folder, wheel, users_r):
    """The user's own R, through the system-r extra."""
    variables = {"PATH": f"{users_r / 'bin'}:{os.defpath}"}
    return make_install(folder / "extra", OLDEST, [f"{wheel}[system-r]"], variables=variables)


@pytest.fixture(scope="module", params=["locked_down", "offline", "named_r", "system_r"])
def install(request):
    return request.getfixturevalue(request.param)


def test_the_wheel_has_every_file_of_the_package(wheel, clone):
    shipped = set(run(sys.executable, "-m", "zipfile", "-l", wheel).split())
    tracked = run("git", "ls-files", "pyrbridge", "r_deps", "validation", cwd=clone).split()
    assert {"pyrbridge/" + name.removeprefix("pyrbridge/") for name in tracked} <= shipped


def test_a_user_who_is_not_root_fetches_only_what_is_needed(locked_down):
    assert locked_down.python(BAYESIAN) == "abdomen"
    status = locked_down.run("pyrbridge", "r", "status")
    assert re.search(r"^BMS +0\.3\.5$", status, re.M)
    assert re.search(r"^BART +not installed", status, re.M)


def test_a_copied_cache_needs_no_network(offline):
    assert offline.python(BAYESIAN) == "abdomen"
    loads = "all(pr.r.call('requireNamespace', name) for name in ['BART', 'dbarts', 'faraway'])"
    assert offline.python(f"print({loads})").endswith("True")
    assert "not installed;" not in offline.run("pyrbridge", "r", "status")


def test_a_kernel_compiles_where_site_packages_is_read_only(locked_down):
    data = "{'x': [1, 2, 3, 4, 5, 6], 'y': [1.1, 2.3, 2.9, 4.2, 4.8, 6.1]}"
    assert locked_down.python(f"print(*pr.stepwise('y ~ x', {data}).terms)") == "x"


@pytest.mark.slow
def test_validate(install):
    assert "agrees" in install.run("pyrbridge", "validate", "bodyfat", "--seed", "1")


@pytest.mark.slow
def test_the_readmes_example(install, clone):
    readme = (clone / "README.md").read_text(encoding="utf-8")
    blocks = re.findall(r"^```python\n(.*?)^```", readme, re.DOTALL | re.MULTILINE)
    assert blocks
    install.python("\n".join(blocks))


def test_a_read_only_cache_serves_another_user(locked_down, offline):
    run("chmod", "-R", "a-w", offline.variables["PYRBRIDGE_HOME"])
    try:
        guest = replace(locked_down, variables=offline.variables)
        assert guest.python("print(pr.datasets.spambase().shape)") == "(4601, 58)"
    finally:
        run("chmod", "-R", "u+w", offline.variables["PYRBRIDGE_HOME"])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["named_r", "system_r"])
def test_the_users_r_keeps_its_library_and_nothing_else_of_their_settings(name, users_r, request):
    install = request.getfixturevalue(name)
    library = install.home / "my library"
    library.mkdir(exist_ok=True)
    (install.home / ".Renviron").write_text(f"R_LIBS_USER='{library}'\nTZ=Asia/Tokyo\n")
    (install.home / ".Rprofile").write_text("options(digits = 3)\n")
    code = "print(pr.r.call('R.home'), pr.r.call('.libPaths')[0], pr.r.call('Sys.getenv', 'TZ'))"
    assert install.python(code) == f"{users_r}/lib/R {library} UTC"
    assert install.python("print(pr.r.call('getOption', 'digits'))") == "7"
    package = write_package(install.home)
    assert install.run("pyrbridge", "r", "install", "--source", package) == "Installed tiny 1.0.\n"
    assert install.python("print(pr.r.call('tiny::answer'))") == "42.0"
    assert not list(library.iterdir())
    assert "your own R" in install.run("pyrbridge", "r", "status")

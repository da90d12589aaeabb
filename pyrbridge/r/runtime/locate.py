"""Which R runs, where it lives, and the environment that it starts in."""

import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import platformdirs

from pyrbridge import r_deps
from pyrbridge.errors import RUnavailableError
from pyrbridge.running.job import raise_if_cancelled
from pyrbridge.running.progress import Progress

PREFIX_VARIABLE = "PYRBRIDGE_R_PREFIX"

_THREAD_VARIABLES = (
    "BLIS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
# Settings that could change a result.
_UNWANTED = ("LC_", "_R_", "R_DEFAULT_PACKAGES", "R_ICU_LOCALE", PREFIX_VARIABLE)
# Settings of the user's R, Python and loader, which mean nothing to ours or would break it.
_FOREIGN = ("R_", "RPY2_", "RHOME", "PYTHON", "LD_LIBRARY_PATH", "DYLD_", "TZDIR")


def home() -> Path:
    """The cache folder: `PYRBRIDGE_HOME`, or the platform's usual place."""
    folder = os.environ.get("PYRBRIDGE_HOME") or platformdirs.user_cache_dir("pyrbridge")
    return Path(folder).expanduser().absolute()


@dataclass(frozen=True)
class Runtime:
    """An interpreter that has rpy2. `prefix` is pyrbridge's own R, and None for the user's."""

    python: Path
    prefix: Path | None
    libraries: Path
    """Holds what `pyrbridge r install` adds, in a folder per version of R."""

    @property
    def installed(self) -> bool:
        return self.prefix is None or self.prefix.exists()

    def install(self, progress: bool | None = None) -> None:
        """Fetch R unless it is there."""
        if self.prefix is not None and not self.installed:
            _fetch(self.prefix, progress)

    def command(self, script: Path) -> list[str]:
        return [str(self.python), *(["-I"] if self.prefix else []), str(script)]

    def environment(self, scratch: Path) -> dict[str, str]:
        """The variables of a worker whose temporary folder is `scratch`."""
        dropped = (*_UNWANTED, *_FOREIGN) if self.prefix else _UNWANTED
        variables = {
            name: text for name, text in os.environ.items() if not name.startswith(dropped)
        }
        variables |= dict.fromkeys(_THREAD_VARIABLES, "1")
        variables |= dict.fromkeys(("TMPDIR", "TMP", "TEMP"), str(scratch))
        variables |= {"TZ": "UTC", "LANGUAGE": "en"}
        variables |= dict.fromkeys(("R_PROFILE_USER", "R_ENVIRON_USER"), os.devnull)
        variables["PYRBRIDGE_R_LIBRARIES"] = str(self.libraries)
        if os.name != "nt":
            variables["LANG"] = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
        if self.prefix:
            return variables | _own_variables(self.prefix, scratch)
        return variables | {
            # The R of a conda environment is beside its Python.
            "PATH": _path_with(self.python.parent),
            "PYTHONSAFEPATH": "1",
            "PYRBRIDGE_RENVIRON": os.environ.get("R_ENVIRON_USER", "~/.Renviron"),
        }


def current_runtime() -> Runtime:
    """The user's R if they name an interpreter or have both rpy2 and R; else pyrbridge's own."""
    choice = os.environ.get("PYRBRIDGE_R_PYTHON")
    if not choice and _has_rpy2() and (os.environ.get("R_HOME") or shutil.which("R")):
        choice = sys.executable
    if not choice or choice == "managed":
        prefix = home() / f"r-{_lock_digest()}"
        python = prefix / ("python.exe" if os.name == "nt" else "bin/python")
        return Runtime(python, prefix, home() / "library")
    found = shutil.which(Path(choice).expanduser())
    if found is None:
        raise RUnavailableError(
            f"PYRBRIDGE_R_PYTHON={choice!r} is not a program. Name a Python that has rpy2, "
            "or set it to 'managed' to use pyrbridge's own R."
        )
    return Runtime(Path(found).absolute(), None, home() / "library-system")


@cache
def _has_rpy2() -> bool:
    return importlib.util.find_spec("rpy2") is not None


@cache
def _lock_digest() -> str:
    """Names the installation, so that a new lock gets a new folder."""
    files = sorted(r_deps.FOLDER.glob("lock-*.json"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:10]


def _path_with(*folders: Path) -> str:
    return os.pathsep.join([*map(str, folders), os.environ.get("PATH", os.defpath)])


def _own_variables(prefix: Path, scratch: Path) -> dict[str, str]:
    if os.name == "nt":
        programs = [prefix, prefix / "Library" / "bin", prefix / "lib" / "R" / "bin" / "x64"]
    else:
        # R's shell scripts split their own path at spaces, so they get a plain link to it.
        (scratch / "r").symlink_to(prefix)
        prefix = scratch / "r"
        programs = [prefix / "bin"]
    r_home = prefix / "lib" / "R"
    return {
        PREFIX_VARIABLE: str(prefix),
        "R_HOME": str(r_home),
        "RHOME": str(r_home),  # Rscript reads this one
        "R_LIBS_USER": "NULL",
        "SED": "sed",
        "PATH": _path_with(*programs),
        "CURL_CA_BUNDLE": os.environ.get("CURL_CA_BUNDLE", str(prefix / "ssl" / "cacert.pem")),
    }


def _fetch(prefix: Path, progress: bool | None) -> None:
    bar = Progress("Fetching R (once)", 1.0, progress, "")
    command = [sys.executable, "-P", "-m", "pyrbridge.r.runtime.fetch", str(prefix)]
    # The child must find this copy of pyrbridge, however this process found it.
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, env=variables) as child,
    ):
        try:
            shown = 0.0
            for line in child.stdout or ():
                raise_if_cancelled()
                bar.advance(float(line) - shown)
                shown = max(shown, float(line))
        except BaseException:
            child.kill()
            raise
        finally:
            bar.close()
        if child.wait():
            errors.seek(0)
            raise RUnavailableError(
                f"R is not installed in {prefix.parent} and could not be fetched. Run "
                "`pyrbridge r install` with a network, or set PYRBRIDGE_HOME to a writable folder "
                'or to a copy of one where that was done. engine="native" needs no R. '
                f"The cause: {errors.read().decode(errors='replace').strip()[-600:]}"
            )

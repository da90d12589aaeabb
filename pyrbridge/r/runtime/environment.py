"""The environment variables that R starts with."""

import os
import sys
import tempfile
from pathlib import Path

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


def scratch_folder() -> Path:
    """A new temporary folder for one R, which refuses one whose path has a space."""
    spaced = os.name != "nt" and " " in tempfile.gettempdir()
    return Path(tempfile.mkdtemp(prefix="pyrbridge-", dir="/tmp" if spaced else None))


def for_own_r(prefix: Path, scratch: Path) -> dict[str, str]:
    if os.name == "nt":
        programs = [prefix, prefix / "Library" / "bin", prefix / "lib" / "R" / "bin" / "x64"]
    else:
        # R's shell scripts split their own path at spaces, so they get a plain link to it.
        (scratch / "r").symlink_to(prefix)
        prefix = scratch / "r"
        programs = [prefix / "bin"]
    r_home = prefix / "lib" / "R"
    return _for_any_r(scratch, _FOREIGN) | {
        PREFIX_VARIABLE: str(prefix),
        "R_HOME": str(r_home),
        "RHOME": str(r_home),  # Rscript reads this one
        "R_LIBS_USER": "NULL",
        "SED": "sed",
        "PATH": _path_with(*programs),
        "CURL_CA_BUNDLE": os.environ.get("CURL_CA_BUNDLE", str(prefix / "ssl" / "cacert.pem")),
    }


def for_users_r(python: Path, scratch: Path) -> dict[str, str]:
    return _for_any_r(scratch, ()) | {
        # The R of a conda environment is beside its Python.
        "PATH": _path_with(python.parent),
        "PYTHONSAFEPATH": "1",
        "PYRBRIDGE_RENVIRON": os.environ.get("R_ENVIRON_USER", "~/.Renviron"),
    }


def _for_any_r(scratch: Path, foreign: tuple[str, ...]) -> dict[str, str]:
    dropped = (*_UNWANTED, *foreign)
    variables = {name: text for name, text in os.environ.items() if not name.startswith(dropped)}
    variables |= dict.fromkeys(_THREAD_VARIABLES, "1")
    variables |= dict.fromkeys(("TMPDIR", "TMP", "TEMP"), str(scratch))
    variables |= {"TZ": "UTC", "LANGUAGE": "en"}
    variables |= dict.fromkeys(("R_PROFILE_USER", "R_ENVIRON_USER"), os.devnull)
    if os.name != "nt":
        variables["LANG"] = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
    return variables


def _path_with(*folders: Path) -> str:
    return os.pathsep.join([*map(str, folders), os.environ.get("PATH", os.defpath)])

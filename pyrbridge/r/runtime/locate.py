"""Which R runs, and where it lives."""

import importlib.util
import os
import shutil
import sys
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path

import platformdirs

from pyrbridge.errors import RUnavailableError
from pyrbridge.r.runtime import environment
from pyrbridge.r.runtime.base import fetch_base
from pyrbridge.r.runtime.builds import current_platform, digest
from pyrbridge.r.runtime.layers import LIBRARY, read_stack
from pyrbridge.r.runtime.recipe import Recipe, shipped_recipe


def home() -> Path:
    """The cache folder: `PYRBRIDGE_HOME`, or the platform's usual place."""
    folder = os.environ.get("PYRBRIDGE_HOME") or platformdirs.user_cache_dir("pyrbridge")
    return Path(folder).expanduser().absolute()


@dataclass(frozen=True)
class Runtime:
    """An interpreter that has rpy2. `prefix` is pyrbridge's own R, and None for the user's.

    Adding packages does not make it another runtime.
    """

    python: Path
    prefix: Path | None
    home: Path
    stack: Path
    """The folder that says which layers of packages it has."""
    recipe: Recipe = field(compare=False)

    @property
    def installed(self) -> bool:
        return self.prefix is None or self.prefix.exists()

    def install(self, progress: bool | None = None) -> None:
        """Fetch R unless it is there."""
        if self.prefix is not None and not self.installed:
            fetch_base(self.recipe, self.prefix, progress)

    @property
    def older_libraries(self) -> Path | None:
        """Holds what release 0.1.0 added, in a folder per version of R."""
        return self.home / ("library" if self.prefix else "library-system")

    def layers(self) -> list[Path]:
        """Newest first."""
        return [self.home / "layers" / name for name in read_stack(self.stack).layers]

    def command(self, script: Path) -> list[str]:
        return [str(self.python), *(["-I"] if self.prefix else []), str(script)]

    def environment(self, scratch: Path) -> dict[str, str]:
        """The variables of an R whose temporary folder is `scratch`."""
        if self.prefix:
            variables = environment.for_own_r(self.prefix, scratch)
            variables["R_LIBS"] = os.pathsep.join(str(layer / LIBRARY) for layer in self.layers())
        else:
            variables = environment.for_users_r(self.python, scratch)
        return variables | {
            "PYRBRIDGE_R_REFRESH": str(Path(__file__).with_name("libraries.R")),
            "PYRBRIDGE_R_STACK": str(self.stack),
            "PYRBRIDGE_R_LAYERS": str(self.home / "layers"),
            "PYRBRIDGE_R_LIBRARIES": str(self.older_libraries or ""),
        }


def current_runtime() -> Runtime:
    """The user's R if they name an interpreter or have both rpy2 and R; else pyrbridge's own."""
    choice = os.environ.get("PYRBRIDGE_R_PYTHON")
    if not choice and _has_rpy2() and (os.environ.get("R_HOME") or shutil.which("R")):
        choice = sys.executable
    if not choice or choice == "managed":
        return _own_runtime(home())
    found = shutil.which(Path(choice).expanduser())
    if found is None:
        raise RUnavailableError(
            f"PYRBRIDGE_R_PYTHON={choice!r} is not a program. Name a Python that has rpy2, "
            "or set it to 'managed' to use pyrbridge's own R."
        )
    python = Path(found).absolute()
    stack = home() / "stacks" / f"system-{digest([str(python)])}"
    return Runtime(python, None, home(), stack, shipped_recipe(current_platform()))


@lru_cache(8)
def _own_runtime(cache_folder: Path) -> Runtime:
    recipe = shipped_recipe(current_platform())
    prefix = cache_folder / recipe.folder_name
    python = prefix / ("python.exe" if os.name == "nt" else "bin/python")
    return Runtime(python, prefix, cache_folder, cache_folder / "stacks" / prefix.name, recipe)


@cache
def _has_rpy2() -> bool:
    return importlib.util.find_spec("rpy2") is not None

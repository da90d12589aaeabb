"""Which R runs."""

import contextlib
import importlib.util
import os
import shutil
import sys
from functools import cache, lru_cache
from pathlib import Path

import platformdirs

from pyrbridge.errors import RUnavailableError, RWarning, warn
from pyrbridge.r.runtime.base import fetch_base
from pyrbridge.r.runtime.builds import current_platform, digest
from pyrbridge.r.runtime.layers import stack_number
from pyrbridge.r.runtime.layout import Layout
from pyrbridge.r.runtime.project import Project, current_project
from pyrbridge.r.runtime.project_lock import install_project
from pyrbridge.r.runtime.recipe import shipped_recipe
from pyrbridge.r.runtime.sources import read_source


def home() -> Path:
    """The cache folder: `PYRBRIDGE_HOME`, or the platform's usual place."""
    folder = os.environ.get("PYRBRIDGE_HOME") or platformdirs.user_cache_dir("pyrbridge")
    return Path(folder).expanduser().absolute()


class Runtime(Layout):
    """An R that can be fetched and started."""

    @property
    def installed(self) -> bool:
        has_packages = self.project is None or stack_number(self.stack) > 0
        return self.prefix is None or (self.prefix.exists() and has_packages)

    def install(self, progress: bool | None = None) -> None:
        """Fetch R, and the packages that its project pins, unless they are there."""
        if self.prefix is not None and not self.prefix.exists():
            fetch_base(self.recipe, self.prefix, progress)
        if self.project and not self.installed:
            install_project(self, self.project, progress)

    def command(self, script: Path) -> list[str]:
        return [str(self.python), *(["-I"] if self.prefix else []), str(script)]


def current_runtime() -> Runtime:
    """An interpreter that the user names, a project's R, the user's own R, or else pyrbridge's."""
    choice, project = os.environ.get("PYRBRIDGE_R_PYTHON"), current_project()
    if not choice and not project and _has_rpy2() and _has_r():
        choice = sys.executable
    if not choice or choice == "managed":
        return _own_runtime(home(), current_platform(), project)
    found = shutil.which(Path(choice).expanduser())
    if found is None:
        raise RUnavailableError(
            f"PYRBRIDGE_R_PYTHON={choice!r} is not a program. Name a Python that has rpy2, "
            "or set it to 'managed' to use pyrbridge's own R."
        )
    return _users_runtime(home(), Path(found).absolute(), project)


@lru_cache(8)
def _own_runtime(folder: Path, platform: str, project: Project | None) -> Runtime:
    recipe = project.recipe(platform) if project else shipped_recipe(platform)
    prefix = folder / recipe.folder_name
    stack = prefix.name
    if project:
        # Any change to what the project asks for starts it on a new stack.
        contents = [read_source(project.folder / path).sha256 for path in project.sources]
        facts = project.folder, project.asked, project.locks.get(platform), project.pins(platform)
        stack += f"-{digest([*map(str, facts), *contents])}"
    python = prefix / recipe.python
    return Runtime(python, prefix, folder, folder / "stacks" / stack, recipe, project)


@lru_cache(8)
def _users_runtime(folder: Path, python: Path, project: Project | None) -> Runtime:
    if project:
        warn(f"PYRBRIDGE_R_PYTHON is set, so the pins in {project.folder} are ignored.", RWarning)
    stack = folder / "stacks" / f"system-{digest([str(python)])}"
    return Runtime(python, None, folder, stack, shipped_recipe(current_platform()))


@cache
def _has_rpy2() -> bool:
    return importlib.util.find_spec("rpy2") is not None


def _has_r() -> bool:
    """Where rpy2 looks. CRAN's installer for Windows records R in the registry alone."""
    if os.environ.get("R_HOME") or shutil.which("R"):
        return True
    if sys.platform == "win32":
        import winreg

        for root in (winreg.HKEY_CURRENT_USER, winreg.HKEY_LOCAL_MACHINE):
            with contextlib.suppress(OSError), winreg.OpenKey(root, r"Software\R-core\R") as key:
                if winreg.QueryInfoKey(key)[0]:  # a subkey for each version
                    return True
    return False

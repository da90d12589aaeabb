"""Which R packages pyrbridge installs, and their lock."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent
WINDOWS_WHEELS = FOLDER / "windows-wheels.txt"


@cache
def wanted() -> dict[str, Any]:
    """The contents of packages.toml."""
    return tomllib.loads((FOLDER / "packages.toml").read_text(encoding="utf-8"))


def lock_file(platform: str) -> Path:
    """Where the lock of a conda platform such as "linux-64" is, if it has one."""
    return FOLDER / f"lock-{platform}.json"


def needed_packages() -> list[str]:
    """The R packages that the engines and data sets use."""
    return [re.split("[<>=]", text)[0] for text in wanted()["packages"]]

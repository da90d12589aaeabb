"""Release 0.1.0 as a peer: its sources are taken from git, and run in a process of their own."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
from functools import cache
from pathlib import Path

COMMIT = "6a401d0"


@cache
def sources() -> Path:
    """The release's package. The folder is kept, so that its kernels compile once."""
    folder = Path(tempfile.gettempdir(), f"pyrbridge-{COMMIT}")
    if not folder.exists():
        command = ["git", "archive", COMMIT, "pyrbridge", "r_deps", "validation"]
        archive = subprocess.check_output(command, cwd=Path(__file__).parents[1])
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        for name in ("r_deps", "validation"):  # where an installation has them
            (folder / name).rename(folder / "pyrbridge" / name)
    return folder


def run_in_release(code: str, *arguments: object, **variables: str) -> str:
    """Run Python `code` in which `import pyrbridge` gives the release, and return its output."""
    environment = os.environ | {"PYTHONPATH": str(sources()), **variables}
    command = [sys.executable, "-P", "-c", code, *map(str, arguments)]
    return subprocess.check_output(command, env=environment, text=True)

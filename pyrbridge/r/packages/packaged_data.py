"""Tables from R packages, kept on disk so that later processes need not start R."""

import contextlib
import hashlib
from pathlib import Path
from typing import Any

import pandas as pd

from pyrbridge.errors import InputError
from pyrbridge.r.runtime.layers import stack_number
from pyrbridge.r.runtime.locate import Runtime, current_runtime
from pyrbridge.r.transport.bridge import run_script
from pyrbridge.storage import archive as storage


def packaged_table(**sources: str) -> pd.DataFrame:
    """The table of the first installed package among `sources`, given as `package="table"`.

    Its `attrs` hold that package's name as "source", and "source_version".
    """
    runtime = current_runtime()
    key = repr((str(runtime.stack), sources)).encode()
    path = runtime.home / "tables" / f"{hashlib.sha256(key).hexdigest()[:16]}.zip"
    entry = None
    with contextlib.suppress(InputError):
        entry = storage.read_file(path)
    if entry is None or entry["stamps"] != _stamps(runtime, entry["libraries"], sources):
        entry = run_script("calls", "first_data", packages=[*sources], names=[*sources.values()])
        entry["stamps"] = _stamps(runtime, entry["libraries"], sources)
        # A cache that cannot be written to only costs the next process a start of R.
        with contextlib.suppress(InputError, OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with storage.atomic_write(path) as stream:
                storage.write(entry, stream)
    table = entry["table"].reset_index(drop=True)
    table.attrs = {"source": entry["package"][0], "source_version": entry["version"][0]}
    return table


def _stamps(runtime: Runtime, libraries: Any, packages: dict[str, str]) -> list[int | None]:
    """Changes when any of `packages` is installed, updated or removed."""
    files = [Path(library, name, "DESCRIPTION") for library in libraries for name in packages]
    times = [file.stat().st_mtime_ns if file.exists() else None for file in files]
    return [stack_number(runtime.stack), *times]

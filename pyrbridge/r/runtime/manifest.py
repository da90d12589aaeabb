"""A list of a folder's files with their checksums, by which damage is found later."""

import json
import os
import zlib
from pathlib import Path

_FILE = "pyrbridge-files.json"
# Python and fontconfig write these as they run.
_CACHES = ("__pycache__", "cache")


def write_manifest(folder: Path) -> None:
    sums = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in _CACHES]
        for file in (Path(parent, name) for name in names if name != _FILE):
            sums[file.relative_to(folder).as_posix()] = _checksum(file)
    (folder / _FILE).write_text(json.dumps(sums), encoding="utf-8")


def damaged_files(folder: Path) -> list[str]:
    """The files that are missing or changed."""
    try:
        sums = json.loads((folder / _FILE).read_bytes())
    except (OSError, ValueError):
        return [_FILE]
    return [name for name, known in sums.items() if not _has(folder / name, known)]


def _has(file: Path, checksum: int | None) -> bool:
    try:
        return os.path.lexists(file) if checksum is None else _checksum(file) == checksum
    except OSError:
        return False


def _checksum(file: Path) -> int | None:
    """A link has none: what it leads to is checked in its own place."""
    return None if file.is_symlink() else zlib.crc32(file.read_bytes())

"""Opening saved results."""

from typing import Any

import pyrbridge
from pyrbridge.storage.archive import PathLike, read_file
from pyrbridge.storage.codec import Storable


def load(path: PathLike) -> Any:
    """Open a result that was written by its `.save(path)`, in this or any earlier release.

    Loading needs no R, and runs no code from the file.
    """
    return read_file(path, _stored_class)


def _stored_class(tag: str) -> type:
    # The public result classes import every stored class. A file never names a module.
    for name in dir(pyrbridge):
        if tag in Storable.by_tag:
            break
        if name.endswith(("Result", "Fit")):
            getattr(pyrbridge, name)
    return Storable.by_tag[tag]

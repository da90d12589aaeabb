"""Which packages one R process has loaded."""

from pyrbridge.r.transport.requests import ask, value_of
from pyrbridge.r.transport.to_r import to_r
from pyrbridge.r.transport.worker import Worker


def loaded_versions(worker: Worker) -> dict[str, str]:
    """The versions of R and of the loaded packages that do not come with it."""
    found = value_of(ask(worker, "function", "loaded", "loaded_versions", [to_r({})]))
    return dict(zip(found.attribute("names"), found.data, strict=True))

"""Format 1 to 2: the records of `pyrbridge.studies`."""

from collections.abc import Callable

from pyrbridge.storage.codec import Record

STEPS: dict[str, Callable[[Record], None]] = {}

"""Format 1 to 2: the records of `pyrbridge.studies`."""

from collections.abc import Callable

from pyrbridge.storage.codec import Record


def _comparison(record: Record) -> None:
    record.fields["keep"] = tuple(record.fields["provenance"].fields["options"]["keep"])


STEPS: dict[str, Callable[[Record], None]] = {"compare.result": _comparison}

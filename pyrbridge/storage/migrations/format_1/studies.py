"""Format 1 to 2: the records of `pyrbridge.studies`."""

from collections.abc import Callable

from pyrbridge.storage.codec import Record


def _comparison(record: Record) -> None:
    options = record.fields["provenance"].fields["options"]
    record.fields |= {"keep": tuple(options["keep"]), "grouped": options["groups"] is not None}


STEPS: dict[str, Callable[[Record], None]] = {"compare.result": _comparison}

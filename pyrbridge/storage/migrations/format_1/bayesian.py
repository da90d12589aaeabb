"""Format 1 to 2: the records of `pyrbridge.bayesian`."""

from collections.abc import Callable

from pyrbridge.storage.codec import Record


def _result(record: Record) -> None:
    options = record.fields["provenance"].fields["options"]
    settings = {name: options[name] for name in ("draws", "target_se", "sampler")}
    record.fields["settings"] = Record("bayesian.sampling_settings", settings)


STEPS: dict[str, Callable[[Record], None]] = {"bayesian.pip": _result}

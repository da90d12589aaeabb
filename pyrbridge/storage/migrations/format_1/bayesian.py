"""Format 1 to 2: the records of `pyrbridge.bayesian`."""

from collections.abc import Callable

from pyrbridge.storage.codec import Record


def _result(record: Record) -> None:
    options = record.fields["provenance"].fields["options"]
    settings = {name: options[name] for name in ("draws", "target_se", "sampler")}
    record.fields["settings"] = Record("bayesian.sampling_settings", settings)


def _tally(record: Record) -> None:
    names = ("first_moment", "second_moment", "positive", "coefficients")
    record.fields |= zip(names, record.fields.pop("moments"), strict=True)
    record.rename(leaders="top_models")


def _model_space(record: Record) -> None:
    record.rename(margins="hierarchy")


def _chain_segment(record: Record) -> None:
    record.rename(marks="recorded_at", running="pip_sums")


STEPS: dict[str, Callable[[Record], None]] = {
    "bayesian.pip": _result,
    "bayesian.tally": _tally,
    "bayesian.model_space": _model_space,
    "bayesian.chain_segment": _chain_segment,
}

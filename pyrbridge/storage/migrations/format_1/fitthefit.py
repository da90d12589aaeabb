"""Format 1 to 2: the records of `pyrbridge.fitthefit`."""

from collections.abc import Callable

from pyrbridge.storage.codec import Record


def _sampler_settings(record: Record) -> None:
    record.rename(package="name")


def _subset_search(record: Record) -> None:
    """The big tree's settings stood only in the provenance."""
    options = record.fields["provenance"].fields["options"]
    settings = record.extract("fitthefit.big_tree_settings", "score")
    settings.fields |= {"folds": options["folds"], "min_leaf": tuple(options["min_leaf"])}
    record.fields["approximator"] = settings


def _fit_the_fit(record: Record) -> None:
    _subset_search(record)
    record.rename(bart="sampler")
    record.fields["evidence"] = None


def _full_fit(record: Record) -> None:
    record.fields["inclusion"] = None


def _bart_fit(record: Record) -> None:
    """A logical column was coded as a factor."""
    record.fields["logical"] = ()


def _rpart_fit(record: Record) -> None:
    """No surrogates were kept, and `sides` already sends a level with the majority."""
    record.fields |= {"surrogates": None, "follows_majority": False}


STEPS: dict[str, Callable[[Record], None]] = {
    "bart.fit": _bart_fit,
    "rpart.fit": _rpart_fit,
    "fitthefit.bart_fitter": _sampler_settings,
    "fitthefit.subset_search": _subset_search,
    "fitthefit.full_fit": _full_fit,
    "fitthefit.result": _fit_the_fit,
}

"""Format 1 to 2: the records of `pyrbridge.frequentist`."""

from collections.abc import Callable

import numpy as np

from pyrbridge.storage.codec import Record


def _stepwise(record: Record) -> None:
    options = record.fields["provenance"].fields["options"]
    search = {name: options[name] for name in ("criterion", "direction", "start", "max_steps")}
    keep = options["keep"] or ()
    record.fields |= {
        "search": Record("frequentist.search", search | {"p_threshold": None}),
        "keep": (keep,) if isinstance(keep, str) else tuple(keep),
        "test": options["test"],
        "control": options["control"] or None,
    }


def _search(record: Record) -> None:
    record.fields["p_threshold"] = None


def _evaluation(record: Record) -> None:
    record.fields["control"] = record.fields["provenance"].fields["options"]["control"] or None
    record.fields |= {"procedures": [], "optimistic": False}


def _scores(record: Record) -> None:
    record.fields["terms"] = np.full(record.fields["failures"].shape, None, object)
    record.fields["calibration"] = None


def _permuted_pips(record: Record) -> None:
    record.rename(shadows="permuted_pips")


STEPS: dict[str, Callable[[Record], None]] = {
    "frequentist.search": _search,
    "frequentist.stepwise": _stepwise,
    "frequentist.evaluation": _evaluation,
    "frequentist.scores": _scores,
    "stability.inclusion_path": _permuted_pips,
    "stability.noise_baseline": _permuted_pips,
}

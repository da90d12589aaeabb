"""The functions that `crosscheck` can check."""

from pkgutil import resolve_name

from pyrbridge.options import check_choice
from pyrbridge.studies.crosscheck.checked_function import CheckedFunction

# Where each record is. It is imported on demand, so that a check loads only its own engines.
_RECORDS = {
    "stepwise": "searches:STEPWISE",
    "frequentist_pip": "searches:FREQUENTIST_PIP",
    "evaluate": "scores:EVALUATE",
    "bayesian_pip": "posteriors:BAYESIAN_PIP",
    "bart": "bart:BART",
    "fit_the_fit": "subsets:FIT_THE_FIT",
    "search_subsets": "subsets:SEARCH_SUBSETS",
    "stability_selection": "stability:STABILITY_SELECTION",
    "inclusion_path": "stability:INCLUSION_PATH",
    "noise_baseline": "stability:NOISE_BASELINE",
    "compare": "comparison:COMPARE",
}


def find_checked(name: object) -> CheckedFunction:
    """The record of the public function of that name."""
    return resolve_name(f"{__package__}.{_RECORDS[check_choice('verb', name, _RECORDS)]}")

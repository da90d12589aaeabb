"""The pages of `stability_selection`, `inclusion_path` and `noise_baseline`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pyrbridge.report.page.outline import SHARED_SPLITS, Outline, Table, single
from pyrbridge.report.plots.stability import MOST_NAMED_CURVES
from pyrbridge.report.wording import in_words

if TYPE_CHECKING:
    from pyrbridge.frequentist.stability.inclusion_path import InclusionPathResult
    from pyrbridge.frequentist.stability.noise_baseline import NoiseBaselineResult
    from pyrbridge.frequentist.stability.selection import StabilityResult


def stability(result: StabilityResult) -> Outline:
    return single(
        result,
        f"Stability selection for {result.design.response}",
        "The rows are cut into two halves many times, and the selection is run on each half. "
        "The terms that most halves select come with a bound on the number of false ones.",
        ["frequency"],
        {
            "Selection frequencies": "The share of halves that select each term.",
            "Error control": "q of p terms are selected in a half. pfer bounds the expected "
            "number of noise terms at or above the cutoff.",
        },
        ["The bound limits false selections only. A term that is left out may still matter."],
    )


def inclusion_path(result: InclusionPathResult) -> Outline:
    lasting = result.table.index[result.table["mean"] > 0.5]
    leading = result.path[result.table.index[:MOST_NAMED_CURVES]]
    return single(
        result,
        f"Inclusion against the penalty, for {result.design.response}",
        "The selection is repeated on the same samples under a range of penalties, so that the "
        "answer does not rest on a choice between AIC and BIC.",
        ["penalties"],
        {
            "Inclusion by": Table(
                "Inclusion by penalty", leading, "The curves of the leading terms."
            ),
            "Inclusion": "The share of samples that select each term, and its mean over the path.",
            "Noise by": "The same share for permuted copies, averaged over the terms.",
        },
        [SHARED_SPLITS],
        [f"Selected more often than not, over the whole path: {in_words(lasting) or 'no term'}."],
    )


def noise_baseline(result: NoiseBaselineResult) -> Outline:
    return single(
        result,
        f"Inclusion against noise, for {result.design.response}",
        "The selection is repeated with permuted copies of the terms, which cannot matter. Their "
        "PIPs show what luck alone gives on these data.",
        ["noise"],
        {
            "PIPs": "The p-value is the chance that a term's own copy does as well. The last "
            "column is the chance that the best copy of any term does, which allows for the "
            "number of terms."
        },
        [SHARED_SPLITS],
    )

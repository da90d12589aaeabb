"""The three approaches on one design: settings that suit the data, and one form of answer."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

import pyrbridge as pr
from pyrbridge.design.derived import with_numeric_response
from pyrbridge.design.design import Design
from pyrbridge.errors import InputError
from pyrbridge.families import find_family
from pyrbridge.frequentist.resampling import held_terms, too_wide_to_start_full
from pyrbridge.storage.codec import Storable

VERBS = {
    "frequentist": "frequentist_pip",
    "bayesian": "bayesian_pip",
    "fit_the_fit": "fit_the_fit",
}

# Past these, R's engines take minutes where the native ones take seconds.
_BMS_COLUMNS = 15
_RPART_VARIABLES = 15
_RPART_WORK = 500_000  # rows times variables squared

_LONGEST_PATH = 30


@dataclass(frozen=True, eq=False)
class Verdict(Storable, tag="compare.verdict"):
    """What one approach says of the design's `all_terms`."""

    result: Any
    measure: pd.Series  # a PIP, or the size at which fit-the-fit first holds the term
    chosen: list[str]
    method: str


def suited_options(
    approach: str, design: Design, training_rows: int, link: str | None
) -> dict[str, Any]:
    """The options that `approach` needs on this design, where its own defaults will not do."""
    columns, variables = design.matrix.shape[1], len(design.variables)
    options: dict[str, Any] = {} if link is None or approach == "fit_the_fit" else {"link": link}
    wide = too_wide_to_start_full(design, training_rows)
    if approach == "frequentist":
        return options | {"methods": ["forward_bic" if wide else "stepwise_bic"]}
    if approach == "bayesian":
        return options | ({"engine": "native"} if columns > _BMS_COLUMNS else {})
    if len(design.rows) * variables**2 > _RPART_WORK or variables > _RPART_VARIABLES:
        options["engine"] = "native"
    return options | ({"max_size": _LONGEST_PATH} if variables > _LONGEST_PATH else {})


def consult(
    approach: str,
    design: Design,
    link: str | None,
    keep: list[str],
    options: Mapping[str, Any],
) -> Verdict:
    """Run the approach's verb with `options`. Terms in `keep` are in every chosen set."""
    if approach == "fit_the_fit":
        verdict = _fit_the_fit(design, link, options)
    else:
        result = getattr(pr, VERBS[approach])(design, **{"keep": keep, **options})
        pip, method = result.pip, "model averaging"
        if approach == "frequentist":
            method = result.method_name()
            pip = pip[method]
        verdict = Verdict(result, pip[list(design.all_terms)], result.median_model(), method)
    return replace(verdict, chosen=held_terms(design, [*keep, *verdict.chosen]))


def _fit_the_fit(design: Design, link: str | None, options: Mapping[str, Any]) -> Verdict:
    fitted, scale = _for_trees(design, link)
    result = pr.fit_the_fit(fitted, **options)

    def terms_within(variables: Any) -> Any:
        """A tree can make any interaction of the variables that it holds."""
        return ~design.incidence[:, ~np.isin(design.variables, list(variables))].any(axis=1)

    place = np.full(len(design.terms), np.nan)
    for size, variables in result.path["terms"].iloc[::-1].items():
        place[terms_within(variables)] = size
    chosen = [design.terms[t] for t in np.flatnonzero(terms_within(result.choose()))]
    measure = pd.Series(place, design.terms).reindex(design.all_terms)
    return Verdict(result, measure, chosen, result.fitter + scale)


def _for_trees(design: Design, link: str | None) -> tuple[Design, str]:
    """BART has no counts and no Gamma. Give it a number whose mean depends on the same terms."""
    if design.family in ("gaussian", "binomial"):
        return design, ""
    rate = design.y
    if design.offset is not None:
        if find_family(design.family, link).link.name != "log":
            raise InputError("fit_the_fit can allow for an offset only under the log link.")
        rate = rate / np.exp(design.offset)
    if design.family == "gamma":
        y, scale = np.log(rate), "the log of the response"
    elif design.offset is None:
        y, scale = np.sqrt(rate), "the square root of the count"
    else:  # the mean of a rate's root would depend on the exposure
        y, scale = rate, "the rate"
    numeric = with_numeric_response(design, y)
    return numeric, f" on {scale}"

"""The three approaches on one design: settings that suit the data, and one form of answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pyrbridge.bayesian.pip import bayesian_pip
from pyrbridge.design.derived import with_numeric_response
from pyrbridge.design.design import Design
from pyrbridge.errors import InputError
from pyrbridge.families import find_family
from pyrbridge.fitthefit.fit_the_fit import fit_the_fit
from pyrbridge.frequentist.pip import frequentist_pip
from pyrbridge.frequentist.resampling import too_wide_to_start_full
from pyrbridge.frequentist.rules import held_terms
from pyrbridge.storage.codec import Storable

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


@dataclass(frozen=True, kw_only=True)
class Approach:
    """All that `compare`, `simulate` and their reports need to know of an approach."""

    function: Callable[..., Any]
    adjective: str
    measure_name: str
    gives_pips: bool  # or else the measure is an order of entry, in which low is strong
    # From the design and its number of training rows, where the function's defaults will not do
    suited_options: Callable[[Design, int], dict[str, Any]]
    # From the design, link, kept terms and options
    run: Callable[[Design, str | None, list[str], Mapping[str, Any]], Verdict]

    def verdict(
        self, design: Design, link: str | None, keep: list[str], options: Mapping[str, Any]
    ) -> Verdict:
        """Run the function with `options`. Terms in `keep` are in every chosen set."""
        verdict = self.run(design, link, keep, options)
        return replace(verdict, chosen=held_terms(design, [*keep, *verdict.chosen]))


def _frequentist_options(design: Design, training_rows: int) -> dict[str, Any]:
    wide = too_wide_to_start_full(design, training_rows)
    return {"methods": ["forward_bic" if wide else "stepwise_bic"]}


def _bayesian_options(design: Design, training_rows: int) -> dict[str, Any]:
    return {"engine": "native"} if design.matrix.shape[1] > _BMS_COLUMNS else {}


def _fit_the_fit_options(design: Design, training_rows: int) -> dict[str, Any]:
    variables, options = len(design.variables), dict[str, Any]()
    if len(design.rows) * variables**2 > _RPART_WORK or variables > _RPART_VARIABLES:
        options["engine"] = "native"
    return options | ({"max_size": _LONGEST_PATH} if variables > _LONGEST_PATH else {})


def _from_pips(result: Any, design: Design, method: str) -> Verdict:
    pips = result.inclusion_probabilities()[list(design.all_terms)]
    return Verdict(result, pips, result.chosen_terms(), method)


def _frequentist(
    design: Design, link: str | None, keep: list[str], options: Mapping[str, Any]
) -> Verdict:
    result = frequentist_pip(design, link=link, keep=keep, **options)
    return _from_pips(result, design, result.method_name())


def _bayesian(
    design: Design, link: str | None, keep: list[str], options: Mapping[str, Any]
) -> Verdict:
    result = bayesian_pip(design, link=link, keep=keep, **options)
    return _from_pips(result, design, "model averaging")


def _fit_the_fit(
    design: Design, link: str | None, keep: list[str], options: Mapping[str, Any]
) -> Verdict:
    fitted, scale = _for_trees(design, link)
    result = fit_the_fit(fitted, **options)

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
    family = find_family(design.family, link)
    if family.response in ("real", "proportion"):
        return design, ""
    if family.response not in ("positive", "count"):
        raise InputError(f"fit_the_fit cannot model a {family.name} response.")
    rate = design.y
    if design.offset is not None:
        if family.link.predictor is not np.log:
            raise InputError("fit_the_fit can allow for an offset only under the log link.")
        rate = rate / np.exp(design.offset)
    if family.response == "positive":
        y, scale = np.log(rate), "the log of the response"
    elif design.offset is None:
        y, scale = np.sqrt(rate), "the square root of the count"
    else:  # the mean of a rate's root would depend on the exposure
        y, scale = rate, "the rate"
    numeric = with_numeric_response(design, y)
    return numeric, f" on {scale}"


APPROACHES: dict[str, Approach] = {
    "frequentist": Approach(
        function=frequentist_pip,
        adjective="frequentist",
        measure_name="Frequentist PIP",
        gives_pips=True,
        suited_options=_frequentist_options,
        run=_frequentist,
    ),
    "bayesian": Approach(
        function=bayesian_pip,
        adjective="Bayesian",
        measure_name="Bayesian PIP",
        gives_pips=True,
        suited_options=_bayesian_options,
        run=_bayesian,
    ),
    "fit_the_fit": Approach(
        function=fit_the_fit,
        adjective="fit-the-fit",
        measure_name="Fit-the-fit order",
        gives_pips=False,
        suited_options=_fit_the_fit_options,
        run=_fit_the_fit,
    ),
}

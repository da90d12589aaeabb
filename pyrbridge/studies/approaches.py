"""The three approaches on one design: settings that suit the data, and one form of answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pyrbridge.arrays import Floats
from pyrbridge.bayesian.pip import bayesian_pip
from pyrbridge.design.design import Design
from pyrbridge.errors import InputError
from pyrbridge.fitthefit.fit_the_fit import fit_the_fit
from pyrbridge.fitthefit.fitters.names import find_fitter
from pyrbridge.fitthefit.refit import refit_subsets
from pyrbridge.frequentist.pip import frequentist_pip
from pyrbridge.frequentist.procedures import INNER_REPLICATES, Candidates
from pyrbridge.frequentist.rules import held_terms
from pyrbridge.frequentist.stability.selection import stability_selection
from pyrbridge.frequentist.wide import WIDE_METHOD, too_many_terms
from pyrbridge.glm.problem import Problem
from pyrbridge.running.execution import Executor
from pyrbridge.storage.codec import Storable
from pyrbridge.studies.tree_scale import expected_response, for_trees, tree_scale

# Past these, R's engines take minutes where the native ones take seconds.
_RPART_VARIABLES = 15
_RPART_WORK = 500_000  # rows times variables squared

_LONGEST_PATH = 30

# Inside a split only the choice is wanted, and its Monte Carlo error averages out over the splits.
_SAMPLING_IN_SPLIT = {"target_se": 0.04, "top_models": 1}
_BART_IN_SPLIT = {"chains": 1, "draws": 200, "burn_in": 100}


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
    # From the splits and the user's own options, those for a run on one split's training rows
    split_options: Callable[[Candidates, Mapping[str, Any]], dict[str, Any]]
    # From the design, link, kept terms and options
    run: Callable[[Design, str | None, list[str], Mapping[str, Any]], Verdict]
    # The mean at all the problem's rows, where a regression could not use the chosen terms
    predict: Callable[[Verdict, Problem, Mapping[str, Any]], Floats | None] | None = None

    def verdict(
        self, design: Design, link: str | None, keep: list[str], options: Mapping[str, Any]
    ) -> Verdict:
        """Run the function with `options`. Terms in `keep` are in every chosen set."""
        verdict = self.run(design, link, keep, options)
        return replace(verdict, chosen=held_terms(design, [*keep, *verdict.chosen]))


def _frequentist_options(design: Design, training_rows: int) -> dict[str, Any]:
    wide = too_many_terms(design, training_rows)
    return {"methods": [WIDE_METHOD if wide else "stepwise_bic"]}


def _defaults(design: Design, training_rows: int) -> dict[str, Any]:
    return {}


def _fit_the_fit_options(design: Design, training_rows: int) -> dict[str, Any]:
    variables, options = len(design.variables), dict[str, Any]()
    if len(design.rows) * variables**2 > _RPART_WORK or variables > _RPART_VARIABLES:
        options["engine"] = "native"
    return options | ({"max_size": _LONGEST_PATH} if variables > _LONGEST_PATH else {})


def _frequentist_in_split(candidates: Candidates, asked: Mapping[str, Any]) -> dict[str, Any]:
    options = dict(candidates.nested_options)
    if isinstance(asked.get("splits", options.get("splits")), str | None):
        return options | {"replicates": INNER_REPLICATES}
    return {name: value for name, value in options.items() if name != "replicates"}


def _bayesian_in_split(candidates: Candidates, asked: Mapping[str, Any]) -> dict[str, Any]:
    return dict(_SAMPLING_IN_SPLIT)


def _fit_the_fit_in_split(candidates: Candidates, asked: Mapping[str, Any]) -> dict[str, Any]:
    fitter = asked.get("fitter")
    if not (isinstance(fitter, str | None) or hasattr(fitter, "fit")):
        raise InputError("the draws that were given as its fitter have seen the test rows")
    return dict(_BART_IN_SPLIT)


def _stability_in_split(candidates: Candidates, asked: Mapping[str, Any]) -> dict[str, Any]:
    return {"groups": candidates.nested_options.get("groups")}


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


def _stability(
    design: Design, link: str | None, keep: list[str], options: Mapping[str, Any]
) -> Verdict:
    result = stability_selection(design, link=link, keep=keep, **options)
    return _from_pips(result, design, "stability selection")


def _fit_the_fit(
    design: Design, link: str | None, keep: list[str], options: Mapping[str, Any]
) -> Verdict:
    scale = tree_scale(design, link)
    result = fit_the_fit(for_trees(design, scale), **options)

    def terms_within(variables: Any) -> Any:
        """A tree can make any interaction of the variables that it holds."""
        return ~design.incidence[:, ~np.isin(design.variables, list(variables))].any(axis=1)

    place = np.full(len(design.terms), np.nan)
    for size, variables in result.path["terms"].iloc[::-1].items():
        place[terms_within(variables)] = size
    chosen = [design.terms[t] for t in np.flatnonzero(terms_within(result.choose()))]
    measure = pd.Series(place, design.terms).reindex(design.all_terms)
    return Verdict(result, measure, chosen, result.fitter + (f" on {scale.name}" if scale else ""))


def _refit_trees(verdict: Verdict, problem: Problem, asked: Mapping[str, Any]) -> Floats | None:
    """The flexible model again, on the chosen variables alone. With none, it is the empty model."""
    result, whole = verdict.result, problem.design
    trained_on, scale = result.design, tree_scale(whole, problem.family.link.name)
    subset = tuple(trained_on.structure.variables_of(trained_on.term_positions(verdict.chosen)))
    if not subset:
        return None
    fitter = find_fitter(asked.get("fitter"), result.sampler, result.binary)
    rows, seed = trained_on.prediction_rows(for_trees(whole, scale)), result.provenance.seed
    (fit,), _ = refit_subsets(fitter, [subset], trained_on, rows, None, seed, Executor(1, False))
    return expected_response(whole, scale, fit, trained_on)


APPROACHES: dict[str, Approach] = {
    "frequentist": Approach(
        function=frequentist_pip,
        adjective="frequentist",
        measure_name="Frequentist PIP",
        gives_pips=True,
        suited_options=_frequentist_options,
        split_options=_frequentist_in_split,
        run=_frequentist,
    ),
    "bayesian": Approach(
        function=bayesian_pip,
        adjective="Bayesian",
        measure_name="Bayesian PIP",
        gives_pips=True,
        suited_options=_defaults,
        split_options=_bayesian_in_split,
        run=_bayesian,
    ),
    "fit_the_fit": Approach(
        function=fit_the_fit,
        adjective="fit-the-fit",
        measure_name="Fit-the-fit order",
        gives_pips=False,
        suited_options=_fit_the_fit_options,
        split_options=_fit_the_fit_in_split,
        run=_fit_the_fit,
        predict=_refit_trees,
    ),
}
STABILITY = Approach(
    function=stability_selection,
    adjective="stability selection",
    measure_name="Selection frequency",
    gives_pips=True,
    suited_options=_defaults,
    split_options=_stability_in_split,
    run=_stability,
)

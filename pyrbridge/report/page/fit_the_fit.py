"""The pages of `fit_the_fit`, `search_subsets`, BART and rpart."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pyrbridge.report.page.outline import (
    Outline,
    Plot,
    single,
)
from pyrbridge.report.wording import figure, in_words

if TYPE_CHECKING:
    from pyrbridge.fitthefit.result import FitTheFitResult
    from pyrbridge.fitthefit.search_subsets import SubsetSearchResult
    from pyrbridge.r.packages.bart.result import BartFit
    from pyrbridge.r.packages.rpart_result import RpartFit

_SEARCH_CAVEAT = (
    "Fit-the-fit ranks subsets, not variables. One may enter late only because those before it "
    "carry the same information."
)


def _recovered(result: SubsetSearchResult, size: int) -> list[str]:
    if size not in result.path.index:
        return []
    terms, r2 = result.path.loc[size, ["terms", "r2"]]
    trees = result.approximator.noun.capitalize()
    return [f"{trees} on {in_words(terms)} recovers {r2:.1%} of the variance of the full fit."]


def _default_rule(result: FitTheFitResult) -> str:
    if result.evidence is not None:
        return "By default a variable is kept if the response more probably depends on it than not."
    return (
        "By default a variable must lower the mean squared distance from the fit by more than "
        f"{figure(result.default_price, 3)}."
    )


def subset_search(result: SubsetSearchResult) -> Outline:
    r2 = result.path["r2"]
    return single(
        result,
        "Subsets that fit the fit",
        f"For each size, the search finds the variables from which {result.approximator.noun} best "
        "recovers the predictions that were given.",
        ["path"],
        caveats=[_SEARCH_CAVEAT],
        lead=_recovered(result, (r2 >= r2.max() - 0.01).idxmax()),
    )


def fit_the_fit(result: FitTheFitResult) -> Outline:
    plots: list[str | Plot] = ["path"]
    kind = "flexible model" if result.diagnostics is None else "Bayesian sum of trees"
    if result.metrics:
        plots += ["distances", Plot(result, "distances", {"difference": True})]
    return single(
        result,
        f"Fit-the-fit for {result.design.response}",
        f"A {kind} ({result.fitter}) is fitted on all variables. For each size, the search "
        f"then finds the subset from which {result.approximator.noun} best recovers that fit "
        f"(Carvalho, Hahn and McCulloch). {_default_rule(result)}",
        [*plots, "fits", *(["test_error"] if result.test_error is not None else [])],
        caveats=[_SEARCH_CAVEAT],
        lead=_recovered(result, len(result.choose())),
    )


def bart(result: BartFit) -> Outline:
    return single(
        result,
        f"BART fit of {result.design.response}",
        "A sum of many small trees, sampled from its posterior.",
        ["fitted", "trace", "importance"],
        lead=[
            f"The trees split most often on {in_words(result.varcount.mean().nlargest(3).index)}."
        ],
    )


def rpart(result: RpartFit) -> Outline:
    used = result.frame["var"][result.column >= 0].unique()
    return single(
        result,
        f"Tree for {result.design.response}",
        "One tree, grown by R's rpart.",
        ["tree", "complexity", "importance"],
        caveats=["A single tree is unstable: other rows can change even its first split."],
        lead=[f"The tree splits on {in_words(used) or 'no variable'}."],
    )

"""The page of `bayesian_pip`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pyrbridge.report.page.outline import (
    Outline,
    single,
)

if TYPE_CHECKING:
    from pyrbridge.bayesian.result import BayesianPipResult

_MODEL_PRIORS = {
    "random": "beta-binomial",
    "fixed": "binomial",
    "uniform": "uniform",
    "customk": "given for each size",
    "pip": "given for each term",
}


def _priors(result: BayesianPipResult) -> str:
    space, evidence = result.space, f"The coefficients have a g-prior ({result.g_prior})"
    if result.g_prior.kind == "bic":
        evidence = "Each model's evidence is approximated by BIC"
    models = _MODEL_PRIORS[space.prior]
    if space.prior in ("random", "fixed"):
        models += f", with a mean size of {space.prior_size[0]:g}"
    return f"{evidence}. The prior on models is {models}."


def bayesian(result: BayesianPipResult) -> Outline:
    search = f"All {result.models_visited:,} models were enumerated, so there is no sampling error."
    if result.draws:
        search = f"The posterior was sampled with {result.draws:,} draws."
    return single(
        result,
        f"Bayesian inclusion probabilities for {result.design.response}",
        "Each subset of the terms is a model with a posterior probability. A term's PIP is the "
        f"total for the models that hold it. {_priors(result)} {search}",
        ["inclusion", "sizes", "top_models"],
        caveats=["Bayesian PIPs depend on the priors, most of all those far from both 0 and 1."],
    )

"""The page of `bayesian_pip`."""

from pyrbridge.bayesian.result import BayesianPipResult
from pyrbridge.report.page import effects
from pyrbridge.report.page.outline import Outline, single


def bayesian(result: BayesianPipResult) -> Outline:
    method = f"All {result.models_visited:,} models were enumerated, so there is no sampling error."
    if result.draws:
        method = f"The posterior was sampled with {result.draws:,} draws."
    if result.design.imputations:
        method = f"The posterior is the mean of those from {result.design.imputations} imputations."
    return single(
        result,
        f"Bayesian inclusion probabilities for {result.design.response}",
        "Each subset of the terms is a model with a posterior probability. A term's PIP is the "
        f"total probability of the models that include it. {result.space.describe_prior()} "
        f"{result.g_prior.describe()} {method}",
        ["inclusion", "sizes", "top_models"],
        caveats=["Bayesian PIPs depend on the priors, most of all those far from both 0 and 1."],
        effects=effects.of_bayesian(result),
    )

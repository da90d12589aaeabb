"""Format 1 to 2. Format 1 named each record after its class, and held that class's fields."""

from pyrbridge.storage.codec import Record
from pyrbridge.storage.migrations.format_1 import bayesian, design, fitthefit, frequentist, studies

_TAGS = {
    "BartFit": "bart.fit",
    "BartForest": "bart.forest",
    "Stretch": "bayesian.chain_segment",
    "GPrior": "bayesian.g_prior",
    "ModelSpace": "bayesian.model_space",
    "BayesianPipResult": "bayesian.pip",
    "PosteriorTally": "bayesian.tally",
    "Leaders": "bayesian.top_models",
    "ComparisonResult": "compare.result",
    "Verdict": "compare.verdict",
    "Disagreement": "crosscheck.disagreement",
    "CrosscheckResult": "crosscheck.result",
    "Design": "design",
    "Variable": "design.variable",
    "BartFitter": "fitthefit.bart_fitter",
    "FullFit": "fitthefit.full_fit",
    "FitTheFitResult": "fitthefit.result",
    "SubsetSearchResult": "fitthefit.subset_search",
    "EvaluationResult": "frequentist.evaluation",
    "FrequentistResult": "frequentist.pip",
    "RSelector": "frequentist.r_selector",
    "Rules": "frequentist.rules",
    "Scored": "frequentist.scores",
    "Search": "frequentist.search",
    "Splits": "frequentist.splits",
    "StepwiseResult": "frequentist.stepwise",
    "Tally": "frequentist.tally",
    "Fit": "glm.fit",
    "Provenance": "provenance",
    "RpartFit": "rpart.fit",
    "SimulationResult": "simulate.result",
    "InclusionPathResult": "stability.inclusion_path",
    "NoiseBaselineResult": "stability.noise_baseline",
    "StabilityParameters": "stability.parameters",
    "StabilityResult": "stability.selection",
    "Claim": "validation.claim",
    "ValidationResult": "validation.result",
}
_STEPS = design.STEPS | frequentist.STEPS | bayesian.STEPS | fitthefit.STEPS | studies.STEPS


def upgrade(record: Record) -> Record:
    record.tag = _TAGS[record.tag]
    if step := _STEPS.get(record.tag):
        step(record)
    return record

"""The methods of `simulate`, each reduced to the terms that it picks and its probabilities."""

from typing import Any

import numpy as np

from pyrbridge.design.design import Design
from pyrbridge.frequentist.answers import Choice, read_answer
from pyrbridge.frequentist.plans import Search
from pyrbridge.frequentist.selectors import apply_selector
from pyrbridge.frequentist.stepwise import stepwise
from pyrbridge.glm.problem import Problem
from pyrbridge.options import Engine
from pyrbridge.studies.procedures import NAMED_FUNCTIONS

_TRAINING_SHARE = 0.7


def run_method(method: Any, design: Design, engine: Engine, seed: int) -> Choice:
    """What `method` chooses on all the rows."""
    quiet: dict[str, Any] = {"engine": engine, "seed": seed, "n_jobs": 1, "progress": False}
    if isinstance(method, Search):
        return read_answer(stepwise(design, **vars(method), **quiet), design)
    if isinstance(method, str):
        approach = NAMED_FUNCTIONS[method]
        options = approach.suited_options(design, round(_TRAINING_SHARE * len(design.rows)))
        verdict = approach.run(design, None, [], options | quiet)
        result: Any = verdict.result
        terms = np.isin(design.terms, verdict.chosen)
        return Choice(terms, result.inclusion_probabilities(), result.provenance.versions)
    problem, rows = Problem(design, design.distribution), np.arange(len(design.rows))
    return apply_selector(method, problem, rows, seed, allow_probabilities=True)

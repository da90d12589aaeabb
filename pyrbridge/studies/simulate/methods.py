"""The methods of `simulate`, each reduced to the terms that it picks and its probabilities."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from pyrbridge.design.design import Design
from pyrbridge.frequentist.answers import Choice, read_answer
from pyrbridge.frequentist.plans import Search
from pyrbridge.frequentist.selectors import (
    NAMED_METHODS,
    apply_selector,
    resolve_methods,
    selector_name,
)
from pyrbridge.frequentist.stability.selection import stability_selection
from pyrbridge.frequentist.stepwise import stepwise
from pyrbridge.glm.problem import Problem
from pyrbridge.options import Engine
from pyrbridge.studies.compare.approaches import APPROACHES

_TRAINING_SHARE = 0.7

# The functions that can be named, each with the options that suit a design and its training rows
_FUNCTIONS: dict[str, tuple[Callable[..., Any], Callable[[Design, int], dict[str, Any]]]] = {
    **{a.function.__name__: (a.function, a.suited_options) for a in APPROACHES.values()},
    "stability_selection": (stability_selection, lambda design, training_rows: {}),
}
_NAMED = {name: name for name in _FUNCTIONS} | {
    name: search for name, search in NAMED_METHODS.items() if name != "full"
}


def name_methods(methods: Any) -> dict[str, Any]:
    """Map each method's name to a function's name, a `Search` or a selector."""
    return resolve_methods(
        methods, _NAMED, lambda m: selector_name(m.func if isinstance(m, partial) else m)
    )


def run_method(method: Any, design: Design, engine: Engine, seed: int) -> Choice:
    """What `method` chooses on all the rows."""
    quiet: dict[str, Any] = {"engine": engine, "seed": seed, "n_jobs": 1, "progress": False}
    if isinstance(method, Search):
        return read_answer(stepwise(design, **vars(method), **quiet), design)
    if isinstance(method, str):
        function, suited_options = _FUNCTIONS[method]
        options = suited_options(design, round(_TRAINING_SHARE * len(design.rows)))
        return read_answer(function(design, **options | quiet), design)
    problem, rows = Problem(design, design.distribution), np.arange(len(design.rows))
    return apply_selector(method, problem, rows, seed, allow_probabilities=True)

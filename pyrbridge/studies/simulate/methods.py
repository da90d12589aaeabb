"""The methods of `simulate`, each reduced to the terms that it picks and its probabilities."""

import inspect
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import pyrbridge as pr
from pyrbridge.arrays import Bools, Floats
from pyrbridge.design.design import Design
from pyrbridge.errors import InputError, listing
from pyrbridge.families import find_family
from pyrbridge.frequentist.plans import Search
from pyrbridge.frequentist.selectors import NAMED_METHODS, apply_selector, resolve_methods
from pyrbridge.glm.problem import Problem
from pyrbridge.options import Engine, check_choice
from pyrbridge.results import Result
from pyrbridge.studies.compare.approaches import VERBS, suited_options

_APPROACHES = {verb: approach for approach, verb in VERBS.items()}
_VERBS = (*_APPROACHES, "stability_selection")
_SEARCHES = tuple(name for name in NAMED_METHODS if name != "full")
_TRAINING_SHARE = 0.7


def name_methods(methods: Any) -> dict[str, Any]:
    """Map each method's name to a verb's name, a `Search` or a selector."""
    if isinstance(methods, Mapping):
        pairs = [(str(name), _named(method)[1]) for name, method in methods.items()]
    else:
        several = isinstance(methods, Iterable) and not isinstance(methods, str)
        pairs = list(map(_named, methods if several and not hasattr(methods, "fit") else [methods]))
    if not pairs or len(dict(pairs)) < len(pairs):
        raise InputError(
            f"methods must be distinct and at least one, but are [{listing(n for n, _ in pairs)}]. "
            "Name them in a dict."
        )
    return dict(pairs)


def _named(method: Any) -> tuple[str, Any]:
    if isinstance(method, str):
        name = check_choice("methods", method, (*_VERBS, *_SEARCHES))
        return name, NAMED_METHODS.get(name, name)
    if isinstance(method, partial):
        return _named(method.func)[0], method
    return next(iter(resolve_methods([method]).items()))


def described(method: Any) -> Any:
    """For provenance and checkpoints: a partial's own repr holds an address."""
    return [method.func, method.args, method.keywords] if isinstance(method, partial) else method


def run_method(
    method: Any, design: Design, engine: Engine, seed: int
) -> tuple[Bools, Floats, dict[str, str]]:
    """The terms that `method` picks, their probabilities (NaN if it has none), and versions."""
    quiet: dict[str, Any] = {"engine": engine, "seed": seed, "n_jobs": 1, "progress": False}
    pips = pd.Series(np.nan, design.terms)
    versions: dict[str, str] = {}

    def selector(x: pd.DataFrame, y: pd.Series) -> Any:
        if isinstance(method, Search):
            answer = pr.stepwise(design, **vars(method), **quiet)
        elif isinstance(method, str):
            options: Any = {}
            if method in _APPROACHES:
                rows = round(_TRAINING_SHARE * len(x))
                options = suited_options(_APPROACHES[method], design, rows, None)
            answer = getattr(pr, method)(design, **options | quiet)
        else:
            seeded = "seed" in inspect.signature(method).parameters
            answer = method(x, y, **({"seed": seed} if seeded else {}))
        if isinstance(answer, Result):
            versions.update(answer.provenance.versions)
            chosen, probabilities = _read_result(answer)
        else:
            chosen, probabilities = _read(answer, list(x.columns))
        if probabilities is not None:
            pips[:] = probabilities.reindex(design.terms, fill_value=0.0)
        return chosen

    problem = Problem(design, find_family(design.family, None))
    rows = np.arange(len(design.rows))
    chosen = apply_selector(
        method if hasattr(method, "get_params") else selector, problem, rows, seed
    )
    return chosen.terms, pips.to_numpy(), versions


def _read(answer: Any, columns: list[str]) -> tuple[Any, pd.Series | None]:
    """The chosen columns and their probabilities, from a function's answer."""
    values = pd.Series(answer) if isinstance(answer, Mapping) else answer
    if isinstance(values, set | frozenset) or np.size(values) == 0:
        return answer, None
    if np.asarray(values).dtype.kind != "f":
        return answer, None
    if not (isinstance(values, pd.Series) and values.index.isin(columns).all()):
        if np.size(values) != len(columns):
            raise InputError(f"it gave {np.size(values)} probabilities for {len(columns)} columns")
        values = pd.Series(np.ravel(values), columns)
    if not values.between(0, 1).all():
        raise InputError("it gave numbers that are not probabilities")
    return list(values.index[values > 0.5]), values


def _read_result(result: Any) -> tuple[list[str], pd.Series | None]:
    match result.provenance.verb:
        case "stepwise":
            return result.terms, None
        case "fit_the_fit":
            return result.choose(), None
        case "stability_selection":
            return result.selected, result.frequency
        case "bayesian_pip":
            return result.median_model(), result.pip
        case "frequentist_pip":
            return result.median_model(), result.pip[result.method_name()]
    raise InputError(f"a result of {result.provenance.verb} names no one set of terms")

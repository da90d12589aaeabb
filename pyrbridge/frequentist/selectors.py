"""The methods of `frequentist_pip`: named ones, searches, and the user's own selectors."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyrbridge.arrays import Bools, Ints
from pyrbridge.errors import InputError, listing
from pyrbridge.frequentist.plans import Search
from pyrbridge.glm.problem import Problem
from pyrbridge.options import check_choice
from pyrbridge.storage.codec import Storable

NAMED_METHODS = {
    "full": Search(start="full", max_steps=0),
    "stepwise_aic": Search("aic"),
    "stepwise_bic": Search("bic"),
    "forward_bic": Search("bic", "forward"),
    "forward_aic": Search("aic", "forward"),
    "backward_aic": Search("aic", "backward"),
    "backward_bic": Search("bic", "backward"),
}
DEFAULT_METHODS = ("full", "stepwise_aic", "stepwise_bic", "forward_bic")

Methods = str | Iterable[Any] | Mapping[str, Any] | Search | Callable[..., Any]


@dataclass(frozen=True)
class RSelector(Storable, tag="frequentist.r_selector"):
    """A selector written in R: the source of `function(x, y)`, with `x` a numeric matrix.

    It returns the chosen columns' names, their numbers, or a logical vector. R's generator is
    seeded for each replicate. With weights it is called as `function(x, y, weights)`.
    """

    source: str

    def __call__(self, x: pd.DataFrame, y: Any, seed: int, sample_weight: Any = None) -> Any:
        from pyrbridge.r.transport.bridge import run_script

        data = {"x": x.to_numpy(), "names": x.columns.to_numpy(object), "y": np.asarray(y)}
        chosen = run_script(
            "step", "run_selector", source=self.source, seed=seed, weights=sample_weight, **data
        )
        if chosen is None:
            return []
        return chosen.astype(np.int64) - 1 if chosen.dtype.kind in "if" else chosen


def resolve_methods(methods: Methods) -> dict[str, Any]:
    """Map each method's name to a `Search` or a selector."""
    if isinstance(methods, Mapping):
        pairs = [(str(name), _resolve(method)[1]) for name, method in methods.items()]
    else:
        single = isinstance(methods, str) or hasattr(methods, "fit")
        pairs = [
            _resolve(m)
            for m in (methods if isinstance(methods, Iterable) and not single else [methods])
        ]
    names = [name for name, _ in pairs]
    if not names or len(set(names)) < len(names):
        raise InputError(
            f"methods needs at least one method and no name twice, but has [{listing(names)}]. "
            "A dict gives each its own name."
        )
    return dict(pairs)


def _resolve(method: Any) -> tuple[str, Any]:
    if isinstance(method, str):
        name = check_choice("methods", method, NAMED_METHODS)
        return name, NAMED_METHODS[name]
    if isinstance(method, Search):
        return f"{method.direction}_{method.criterion}", method
    if callable(method) or hasattr(method, "fit"):
        return getattr(method, "__name__", type(method).__name__), method
    raise InputError(
        f"methods holds {method!r}. Give a method's name, a Search, a function of (X, y), "
        "a scikit-learn estimator or an RSelector."
    )


def apply_selector(selector: Any, problem: Problem, rows: Ints, seed: int) -> Bools:
    """Run a user's selector on the model matrix of `rows`, and mark the terms that it touches."""
    design = problem.design
    x = pd.DataFrame(design.matrix[rows] + design.centres, columns=list(design.columns))
    y = pd.Series(problem.y[rows], name=design.response)
    extras: dict[str, Any] = {}
    if design.weights is not None or design.trials is not None:
        extras["sample_weight"] = problem.weights[rows]
    if design.offset is not None:
        extras["offset"] = design.offset[rows]
    if hasattr(selector, "fit"):
        chosen = _estimator_support(selector, x, y, seed, extras)
    else:
        if "seed" in inspect.signature(selector).parameters:
            extras["seed"] = seed
        chosen = selector(x, y, **extras)
    terms = np.zeros(len(design.terms), np.bool_)
    chosen = np.asarray(list(chosen) if isinstance(chosen, set | frozenset) else chosen).ravel()
    if chosen.dtype.kind in "biu":
        terms[design.assign[chosen]] = True
    else:
        owners, names = (
            dict(zip(design.columns, design.assign, strict=True)),
            list(map(str, chosen)),
        )
        terms[[owners[name] for name in names if name in owners]] = True
        others = [name for name in names if name not in owners]
        terms[design.term_positions(others, option="the selector's answer")] = True
    return terms


def _estimator_support(
    estimator: Any, x: pd.DataFrame, y: pd.Series, seed: int, extras: dict[str, Any]
) -> Bools:
    from sklearn.base import clone

    estimator = clone(estimator)
    unseeded = [k for k, v in estimator.get_params().items() if "random_state" in k and v is None]
    estimator.set_params(**dict.fromkeys(unseeded, seed)).fit(x, y, **extras)
    last = estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator
    if hasattr(last, "get_support"):
        return np.asarray(last.get_support())
    return np.asarray((np.atleast_2d(last.coef_) != 0).any(axis=0))

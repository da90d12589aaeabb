"""The selectors of stability selection, which pick at most q terms."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pyrbridge.arrays import Bools, Ints
from pyrbridge.design.design import Design
from pyrbridge.errors import InputError
from pyrbridge.frequentist.plans import Search
from pyrbridge.frequentist.selectors import NAMED_METHODS, RSelector, resolve_methods
from pyrbridge.options import check_choice


def base_selector(method: Any, design: Design, keep: Bools) -> tuple[str, Callable[..., Any], bool]:
    """The method's name, a function from q to a method of the loop, and whether it heeds q."""
    if isinstance(method, str):
        method = check_choice("method", method, ("forward", "lasso", *NAMED_METHODS))
        if method == "forward":
            return method, lambda q: Search("aic", "forward", max_steps=q), True
        if method == "lasso":
            _check_lasso(design)
            return method, lambda q: _Lasso(q, design.assign, design.contains, keep), True
    ((name, selector),) = resolve_methods([method]).items()
    if isinstance(selector, RSelector):
        from pyrbridge.r.transport.bridge import run_script

        heeds = bool(run_script("fitfun", "takes_q", source=selector.source)[0])
        return name, lambda q: _RFitfun(selector.source, q), heeds
    if callable(selector) and "q" in inspect.signature(selector).parameters:
        return name, lambda q: _WithQ(name, q, selector), True
    return name, lambda q: selector, False


@dataclass(frozen=True)
class _WithQ:
    name: str
    q: int
    function: Callable[..., Any] = field(repr=False)

    def __call__(self, x: pd.DataFrame, y: pd.Series, seed: int, **extras: Any) -> Any:
        if "seed" in inspect.signature(self.function).parameters:
            extras["seed"] = seed
        return self.function(x, y, q=self.q, **extras)


@dataclass(frozen=True)
class _RFitfun:
    source: str
    q: int | None

    def __call__(self, x: pd.DataFrame, y: pd.Series, seed: int, sample_weight: Any = None) -> Any:
        from pyrbridge.r.transport.bridge import run_script

        data = {"x": x.to_numpy(), "names": x.columns.to_numpy(object), "y": y.to_numpy()}
        settings = {"source": self.source, "q": self.q, "seed": seed}
        return run_script("fitfun", "run_fitfun", weights=sample_weight, **data, **settings)


def _check_lasso(design: Design) -> None:
    if design.offset is not None and not design.distribution.is_linear:
        raise InputError("method='lasso' cannot allow for this offset. Use method='forward'.")
    try:
        import sklearn  # noqa: F401
    except ImportError:
        raise InputError("method='lasso' needs scikit-learn: pip install scikit-learn.") from None


@dataclass(frozen=True, eq=False)
class _Lasso:
    """The least-squares lasso on standardised columns, just before it would pass q terms."""

    q: int
    assign: Ints = field(repr=False)
    contains: Bools = field(repr=False)
    keep: Bools = field(repr=False)

    def __call__(
        self, x: pd.DataFrame, y: pd.Series, sample_weight: Any = None, offset: Any = 0.0
    ) -> Bools:
        from sklearn.linear_model import lars_path

        root = np.ones(len(x)) if sample_weight is None else np.sqrt(sample_weight)
        table = np.column_stack([x, y - offset])
        table = (table - table[0]) * root[:, None]  # a constant column is now exactly zero
        fixed = np.column_stack([root, table[:, :-1][:, self.keep[self.assign]]])
        before = np.linalg.norm(table, axis=0)
        table -= fixed @ np.linalg.lstsq(fixed, table)[0]
        lengths = np.linalg.norm(table, axis=0)
        table /= np.where(lengths > 1e-9 * before, lengths, np.inf)
        columns = int(np.sort(np.bincount(self.assign))[::-1][: self.q].sum())
        path = lars_path(table[:, :-1], table[:, -1], method="lasso", max_iter=4 * columns + 4)[2]
        chosen = np.zeros(len(self.assign), np.bool_)
        for active in path.T != 0:
            terms = np.bincount(self.assign[active], minlength=len(self.keep)) > 0
            if ((terms | self.contains[terms].any(axis=0)) & ~self.keep).sum() > self.q:
                break
            chosen = active
        return chosen

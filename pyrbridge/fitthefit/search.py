"""Step 3: the best subset of each size, by forward, backward or all-subsets search."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal

import numpy as np
import pandas as pd

from pyrbridge.arrays import Floats
from pyrbridge.design.predictors import Predictors, Subset
from pyrbridge.errors import LimitError
from pyrbridge.fitthefit.approximator import Approximator, ApproximatorSettings
from pyrbridge.options import Engine, check_choice, check_count

Direction = Literal["forward", "backward", "all"]

MAX_SUBSETS = 2**20
CONTENDERS = 20  # kept for each size


@dataclass(frozen=True)
class SubsetSearch:
    """The checked options of a search."""

    engine: Engine
    direction: Direction
    max_size: int
    approximator: ApproximatorSettings

    def described(self) -> dict[str, Any]:
        """The options as provenance records them."""
        own = {"engine": self.engine, "direction": self.direction, "score": self.approximator.score}
        return {**own, "max_size": self.max_size, **self.approximator.described()}


def plan_search(
    terms: int,
    approximator: ApproximatorSettings,
    engine: Engine | None,
    direction: Direction,
    max_size: int | None,
) -> SubsetSearch:
    """Check the options against the number of terms, before any work."""
    search = SubsetSearch(
        check_choice("engine", "r" if engine is None else engine, Engine),
        check_choice("direction", direction, Direction),
        terms if max_size is None else min(check_count("max_size", max_size), terms),
        approximator,
    )
    subsets = 0
    for size in range(1, search.max_size + 1 if search.direction == "all" else 0):
        subsets += math.comb(terms, size)
        if subsets > MAX_SUBSETS:
            raise LimitError(
                f'direction="all" on {terms} terms is past the limit of {MAX_SUBSETS:,} subsets. '
                f'Give max_size={size - 1} or less, or direction="forward".'
            )
    return search


# Subsets of one size and their scores, best first.
_Ranking = tuple[list[Subset], Floats]


def _ranked(subsets: list[Subset], approximator: Approximator) -> _Ranking:
    scores = approximator.scores(subsets)
    best_first = np.argsort(-scores, kind="stable")[:CONTENDERS]
    return [subsets[position] for position in best_first], scores[best_first]


def _forward(terms: int, max_size: int, approximator: Approximator) -> Iterator[_Ranking]:
    chosen: Subset = ()
    with approximator.bar(sum((size + 1) * (terms - size) for size in range(max_size))):
        for _ in range(max_size):
            ranking = _ranked([(*chosen, t) for t in range(terms) if t not in chosen], approximator)
            chosen = ranking[0][0]
            yield ranking


def _backward(terms: int, max_size: int, approximator: Approximator) -> Iterator[_Ranking]:
    with approximator.bar(terms + sum(size * (size + 1) for size in range(terms))):
        rankings = [_ranked([tuple(range(terms))], approximator)]
        for size in range(terms - 1, 0, -1):
            rankings.append(_ranked(list(combinations(rankings[-1][0][0], size)), approximator))
    order: Subset = ()
    for subsets, scores in rankings[::-1][:max_size]:
        order += tuple(set(subsets[0]) - set(order))
        yield [order, *subsets[1:]], scores


def _all(terms: int, max_size: int, approximator: Approximator) -> Iterator[_Ranking]:
    sizes = range(1, max_size + 1)
    with approximator.bar(sum(size * math.comb(terms, size) for size in sizes)):
        for size in sizes:
            yield _ranked(list(combinations(range(terms), size)), approximator)


_SEARCHES = {"forward": _forward, "backward": _backward, "all": _all}


def run_search(
    search: SubsetSearch, predictors: Predictors, approximator: Approximator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The best subset of each size, and the contenders that it beat."""
    terms = len(predictors.terms)
    rankings = list(_SEARCHES[search.direction](terms, search.max_size, approximator))
    margin = np.array([r2[0] - r2[1] if len(r2) > 1 else np.inf for _, r2 in rankings])
    best = np.array([r2[0] for _, r2 in rankings])
    path = pd.DataFrame(
        {
            "terms": [predictors.labels(subsets[0]) for subsets, _ in rankings],
            "r2": best,
            "near_tie": margin < approximator.tie_margin(best),
        },
        index=pd.RangeIndex(1, len(rankings) + 1, name="size"),
    )
    contenders = pd.DataFrame(
        {
            "size": [len(subset) for subsets, _ in rankings for subset in subsets],
            "terms": [predictors.labels(subset) for subsets, _ in rankings for subset in subsets],
            "r2": np.concatenate([r2 for _, r2 in rankings]),
        }
    )
    return path, contenders

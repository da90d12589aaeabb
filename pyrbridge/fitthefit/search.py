"""Step 3: the best subset of each size, by forward, backward or all-subsets search."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd

from pyrbridge.arrays import Floats
from pyrbridge.design.predictors import Predictors, Subset
from pyrbridge.errors import InputError, LimitError
from pyrbridge.fitthefit.scoring import Score, Scorer, default_folds, default_leaf_sizes
from pyrbridge.fitthefit.trees.big_trees import BigTrees, min_split
from pyrbridge.options import Engine, check_choice, check_count
from pyrbridge.running.run import Run

Direction = Literal["forward", "backward", "all"]

MAX_SUBSETS = 2**20
MIN_ROWS = 10
CONTENDERS = 20  # kept for each size


@dataclass(frozen=True)
class Search:
    """The checked options of a search."""

    engine: Engine
    direction: Direction
    score: Score
    max_size: int
    folds: int
    min_leaf: tuple[int, ...]


def tie_margin(score: Score, r2: Floats, rows: int) -> Floats:
    """How close two scores must be for chance to decide between them.

    In sample, that is the Monte Carlo error of a BART fit. Held out, it is the luck of the folds
    and of tied splits, which counts for more in a poor fit to few rows.
    """
    if score == "in_sample":
        return np.full(len(r2), 0.001)
    return np.maximum(0.005, (1 - r2) / math.sqrt(rows))


def plan_search(
    predictors: Predictors,
    engine: Engine | None,
    direction: Direction,
    score: Score,
    max_size: int | None,
    folds: int | None,
    min_leaf: int | Sequence[int] | None,
) -> Search:
    """Check the options against the data, before any work."""
    terms, rows = len(predictors.terms), predictors.rows
    if rows < MIN_ROWS:
        raise InputError(f"{rows} rows are too few for trees. Give at least {MIN_ROWS}.")
    score = check_choice("score", score, Score)
    leaves = default_leaf_sizes(score, rows) if min_leaf is None else np.ravel(min_leaf).tolist()
    search = Search(
        check_choice("engine", "r" if engine is None else engine, Engine),
        check_choice("direction", direction, Direction),
        score,
        terms if max_size is None else min(check_count("max_size", max_size), terms),
        default_folds(rows) if folds is None else min(check_count("folds", folds, least=2), rows),
        tuple(check_count("min_leaf", leaf) for leaf in leaves),
    )
    if not leaves or 2 * min_split(min(leaves)) > rows:
        raise InputError(
            f"min_leaf={min_leaf} leaves too little to split in {rows} rows. Lower it."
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


def _ranked(subsets: list[Subset], scorer: Scorer) -> _Ranking:
    scores = scorer(subsets)
    best_first = np.argsort(-scores, kind="stable")[:CONTENDERS]
    return [subsets[position] for position in best_first], scores[best_first]


def _forward(terms: int, max_size: int, scorer: Scorer) -> Iterator[_Ranking]:
    chosen: Subset = ()
    with scorer.bar(sum((size + 1) * (terms - size) for size in range(max_size))):
        for _ in range(max_size):
            ranking = _ranked([(*chosen, t) for t in range(terms) if t not in chosen], scorer)
            chosen = ranking[0][0]
            yield ranking


def _backward(terms: int, max_size: int, scorer: Scorer) -> Iterator[_Ranking]:
    with scorer.bar(terms + sum(size * (size + 1) for size in range(terms))):
        rankings = [_ranked([tuple(range(terms))], scorer)]
        for size in range(terms - 1, 0, -1):
            rankings.append(_ranked(list(combinations(rankings[-1][0][0], size)), scorer))
    order: Subset = ()
    for subsets, scores in rankings[::-1][:max_size]:
        order += tuple(set(subsets[0]) - set(order))
        yield [order, *subsets[1:]], scores


def _all(terms: int, max_size: int, scorer: Scorer) -> Iterator[_Ranking]:
    sizes = range(1, max_size + 1)
    with scorer.bar(sum(size * math.comb(terms, size) for size in sizes)):
        for size in sizes:
            yield _ranked(list(combinations(range(terms), size)), scorer)


_SEARCHES = {"forward": _forward, "backward": _backward, "all": _all}


def run_search(search: Search, trees: BigTrees, run: Run) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The best subset of each size, and the contenders that it beat."""
    predictors = trees.predictors
    scorer = Scorer(trees, search.score, search.folds, search.min_leaf, run)
    rankings = list(_SEARCHES[search.direction](len(predictors.terms), search.max_size, scorer))
    margin = np.array([r2[0] - r2[1] if len(r2) > 1 else np.inf for _, r2 in rankings])
    best = np.array([r2[0] for _, r2 in rankings])
    path = pd.DataFrame(
        {
            "terms": [predictors.labels(subsets[0]) for subsets, _ in rankings],
            "r2": best,
            "near_tie": margin < tie_margin(search.score, best, predictors.rows),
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

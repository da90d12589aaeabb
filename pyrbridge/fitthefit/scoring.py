"""How well a subset's big tree fits the fit."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pyrbridge.arrays import Bools, Floats
from pyrbridge.design.predictors import Subset
from pyrbridge.fitthefit.trees.big_trees import BigTrees
from pyrbridge.fitthefit.trees.folds import draw_folds, row_groups
from pyrbridge.running.job import raise_if_cancelled, report_progress
from pyrbridge.running.run import Run
from pyrbridge.running.seeds import derive_seed

Score = Literal["held_out", "in_sample"]

HALVINGS = 5

# Each use of the seed has its own stream. BART's chains take those from CHAIN_STREAM.
_FOLD_STREAM, _HALVING_STREAM, CHAIN_STREAM = range(3)

_NATIVE_HINT = 'engine="native" grows the same trees much faster'


# benchmarks/choose_tree_settings.py is the simulation behind both held-out defaults.
def default_folds(rows: int) -> int:
    """More folds help on a few hundred rows. By a few thousand, two do as well."""
    return min(max(5000 // rows, 2), 10)


def default_leaf_sizes(score: Score, rows: int) -> tuple[int, ...]:
    """Leaves of 2 reproduce the slides. Held out, they alone would rank a weak continuous term
    below a useless binary one, for they copy whatever the subset leaves unexplained."""
    return (2,) if score == "in_sample" else (2, math.isqrt(rows))


@dataclass(frozen=True, eq=False)
class _Splits:
    """The rows that each fit holds out. None at all means that it is scored in sample."""

    trees: BigTrees
    held: list[Bools]
    leaf_sizes: Sequence[int]


def _squared_errors(splits: _Splits, job: tuple[list[Subset], int]) -> Floats:
    """[subsets, leaf sizes]."""
    subsets, split = job
    held, trees = splits.held[split], splits.trees
    y = trees.y[held] if held.any() else trees.y
    errors = (trees.predict(subsets, held, leaf) - y for leaf in splits.leaf_sizes)
    return np.array([np.einsum("ij,ij->i", error, error) for error in errors]).T


class Scorer:
    """Gives the R² of subsets, all on the same folds. Each gets the leaf size that suits it."""

    def __init__(
        self, trees: BigTrees, score: Score, folds: int, leaf_sizes: Sequence[int], run: Run
    ) -> None:
        held = [np.zeros(len(trees.y), bool)]
        if score == "held_out":
            groups = row_groups(trees.predictors, trees.y)
            fold = draw_folds(groups, folds, derive_seed(run.seed, _FOLD_STREAM))
            held = [fold == number for number in np.unique(fold)]
        self.held = held
        self._splits, self._run = _Splits(trees, held, leaf_sizes), run

    def bar(self, terms: int) -> AbstractContextManager[object]:
        """One progress bar for scoring subsets that hold so many `terms` between them."""
        hint = _NATIVE_HINT if self._splits.trees.entries is None else ""
        return self._run.bar("Subset search", terms * len(self.held), hint)

    def __call__(self, subsets: list[Subset]) -> Floats:
        trees, splits = self._splits.trees, len(self.held)
        batches = trees.batches(subsets)
        jobs = [(batch, split) for split in range(splits) for batch in batches]
        sizes = [sum(map(len, batch)) for batch, _ in jobs]
        errors = self._run.map("Scoring", _squared_errors, self._splits, jobs, sizes=sizes)
        least = np.concatenate(errors).reshape(splits, len(subsets), -1).sum(axis=0).min(axis=1)
        # Subsets that give one tree must tie exactly, whatever order the sums were taken in.
        return np.round(1 - least / len(trees.y), 12)


def _out_of_half(splits: _Splits, subsets: list[Subset]) -> Floats:
    trees = splits.trees
    fits = np.zeros((len(splits.leaf_sizes), len(subsets), len(trees.y)))
    for done, held in enumerate(splits.held):
        report_progress(done / len(splits.held))
        for fit, leaf in zip(fits, splits.leaf_sizes, strict=True):
            raise_if_cancelled()
            fit[:, held] += trees.predict(subsets, held, leaf) / HALVINGS
    closest = ((fits - trees.y) ** 2).sum(axis=2).argmin(axis=0)
    return fits[closest, np.arange(len(subsets))]


def held_out_fits(trees: BigTrees, subsets: list[Subset], run: Run) -> Floats:
    """Each subset's approximation of the fit, [subsets, rows], by trees that did not see the row.

    The rows are halved several times and the predictions averaged, which removes much of a
    single tree's own error.
    """
    groups = row_groups(trees.predictors, trees.y)
    seeds = [derive_seed(run.seed, _HALVING_STREAM, halving) for halving in range(HALVINGS)]
    held = [draw_folds(groups, 2, seed) == half for seed in seeds for half in range(2)]
    splits = _Splits(trees, held, default_leaf_sizes("held_out", len(trees.y)))
    fits = run.map("Subset fits", _out_of_half, splits, trees.batches(subsets))
    return trees.centre + trees.scale * np.concatenate(fits)

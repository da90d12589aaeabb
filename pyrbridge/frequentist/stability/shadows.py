"""Shadows: copies of terms with their rows permuted, so that they are noise of the same kind."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from pyrbridge.arrays import Floats, Ints
from pyrbridge.design.derived import with_shadows
from pyrbridge.design.design import Design
from pyrbridge.errors import FitError, FitWarning, InputError
from pyrbridge.frequentist.pip_result import tally_replicates
from pyrbridge.frequentist.replicate_loop import Rules
from pyrbridge.frequentist.splits import Splits
from pyrbridge.running.run import Run
from pyrbridge.running.seeds import derive_seed

_ROWS_PER_SHADOW_COLUMN = 20
_STREAM = 4


@dataclass(frozen=True, eq=False)
class _Job:
    design: Design
    splits: Splits
    methods: Mapping[str, Any]
    rules: Rules
    seed: int


def shadow_pips(
    run: Run,
    design: Design,
    splits: Splits,
    methods: Mapping[str, Any],
    rules: Rules,
    permutations: int,
) -> Floats:
    """The PIP of each term's shadow, as [permutations, all terms, methods].

    NaN for a removed term, and where every fit failed.
    """
    blocks = _blocks(design, splits.training_rows)
    items = [(number, block) for number in range(permutations) for block in blocks]
    job = _Job(design, splits, methods, rules, run.seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FitWarning)  # the run without shadows has warned
        found = run.map("permutations", _block_pips, job, items)
    live = np.flatnonzero([term not in design.aliased for term in design.all_terms])
    pips = np.full((permutations, len(design.all_terms), len(methods)), np.nan)
    for (number, block), values in zip(items, found, strict=True):
        pips[number, live[block]] = values
    return pips


def _blocks(design: Design, training_rows: int) -> list[Ints]:
    """Terms to shadow together: few enough to leave the model much as it was, but with each
    interaction beside its margins, since they move together."""
    columns = design.matrix.shape[1]
    room = training_rows // _ROWS_PER_SHADOW_COLUMN if columns < training_rows else columns // 4
    count, family_of = connected_components(design.contains, directed=False)
    widths = np.bincount(family_of[design.assign], minlength=count)
    block_of, block, used = np.zeros(count, np.int64), 0, 0
    for family, width in enumerate(widths):
        if used and used + width > room:
            block, used = block + 1, 0
        block_of[family], used = block, used + width
    return [np.flatnonzero(block_of[family_of] == b) for b in range(block + 1)]


def _block_pips(job: _Job, item: tuple[int, Ints]) -> Floats:
    number, block = item
    seed = derive_seed(job.seed, _STREAM, number)
    order = np.random.default_rng(seed).permutation(len(job.design.rows))
    design, labels = with_shadows(job.design, block, order)
    run = Run("shadows", None, {}, engine=job.rules.engine, seed=seed, n_jobs=1, progress=False)
    try:
        result = tally_replicates(run, design, job.splits, job.methods, job.rules)
    except FitError:
        return np.full((len(block), len(job.methods)), np.nan)
    except InputError as error:
        raise InputError(f"With permuted columns added: {error}") from None
    return result.pip.loc[labels].to_numpy()

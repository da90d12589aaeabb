"""Imputing inside a split, and pooling what the methods chose in its imputations."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from pyrbridge.arrays import Bools, Floats
from pyrbridge.design.completed import completed, imputed_frames
from pyrbridge.design.design import Design
from pyrbridge.errors import FitError
from pyrbridge.frequentist.splits import Splits
from pyrbridge.frequentist.tally import Tally
from pyrbridge.running.job import raise_if_cancelled
from pyrbridge.running.seeds import Stream, derive_seed

MOST_IN_BATCH = 5  # replicates; imputing takes longer than most fits


def split_imputations(
    design: Design, splits: Splits, replicate: int, seed: int, *, with_test_rows: bool
) -> Iterator[Floats]:
    """The design's `imputed_frames`, learnt from one split's training rows."""
    one = range(replicate, replicate + 1)
    counts = splits.counts(one)
    tested = with_test_rows & (splits.held_out(one, counts) > 0) & (counts == 0)
    seed = derive_seed(seed, Stream.IMPUTATION, replicate)
    for filled in imputed_frames(design, seed, np.flatnonzero(counts), np.flatnonzero(tested)):
        raise_if_cancelled()
        yield filled


def majority(flags: Bools) -> Bools:
    """Where more than half of the imputations, on the first axis, agree. The first breaks a tie."""
    return np.asarray(2 * flags.sum(axis=0) + flags[0] > len(flags))


def tally_imputed(
    design: Design,
    splits: Splits,
    replicate: int,
    seed: int,
    methods: int,
    tally_of: Callable[[int, Design], Tally],
) -> Tally:
    """One replicate's tally, pooled from `tally_of` each of its completed designs."""
    try:
        frames = list(split_imputations(design, splits, replicate, seed, with_test_rows=False))
    except FitError as error:
        tally = Tally.empty((1, methods, len(design.terms)))
        tally.failures.update({(0, method): str(error) for method in range(methods)})
        return tally
    return _pooled([tally_of(replicate, completed(design, filled)) for filled in frames])


def _pooled(tallies: Sequence[Tally]) -> Tally:
    """Flags go by majority. A method fails, or has not converged, if that is so in any."""

    def stacked(name: str) -> np.ndarray:
        return np.stack([getattr(tally, name) for tally in tallies])

    selected = majority(stacked("selected"))
    return Tally(
        selected=selected,
        significant=majority(stacked("significant")),
        separating=majority(stacked("separating")),
        sign=(np.sign(stacked("sign").sum(axis=0)) * selected).astype(np.int8),
        converged=np.asarray(stacked("converged").all(axis=0)),
        residual_df=stacked("residual_df").min(axis=0),
        steps=stacked("steps").max(axis=0),
        failures={where: reason for tally in tallies for where, reason in tally.failures.items()},
    )

"""Running a native sampler for one segment of a chain, and recording what it does."""

from collections.abc import Callable

import numpy as np

from pyrbridge.arrays import Bools, Floats
from pyrbridge.bayesian.engines.chains import CHAINS, SAMPLE_SIZE, evenly
from pyrbridge.bayesian.engines.engine import RECORDS_PER_SEGMENT, ChainSegment, SegmentPlan
from pyrbridge.bayesian.engines.moves import Moves
from pyrbridge.bayesian.tally import Sums, TopModels, pack
from pyrbridge.running.job import raise_if_cancelled, report_progress

# Runs a scan for each row of uniforms, fills in each one's model and log weight, and returns
# how many moves it accepted.
Scanner = Callable[[Floats, Bools, Floats], int]


def record_segment(
    scanner: Scanner,
    sums: Sums,
    moves: Moves,
    plan: SegmentPlan,
    *,
    at_once: int,
    top_count: int,
    in_units: Callable[[Sums], Sums] = lambda sums: sums,
) -> ChainSegment:
    """Run `scanner`, which adds to `sums`, for at most `at_once` scans a call."""
    rng, terms = np.random.default_rng(plan.seed), len(plan.start)
    recorded_at = np.unique(
        np.linspace(0, plan.draws, RECORDS_PER_SEGMENT + 1).round().astype(int)
    )[1:]
    pip_sums, log_weights = np.empty((len(recorded_at), terms)), np.empty(plan.draws)
    models = np.empty((plan.draws, -(-terms // 8)), np.uint8)
    done = accepted = 0
    for position, record in enumerate(recorded_at.tolist()):
        while done < record:
            raise_if_cancelled()
            stop = min(record, done + at_once)
            trace = np.empty((stop - done, terms), np.bool_)
            uniforms = rng.random((stop - done, terms + 2 * moves.joint_per_scan))
            accepted += scanner(uniforms, trace, log_weights[done:stop])
            models[done:stop], done = pack(trace), stop
            report_progress(done / plan.draws)
        pip_sums[position] = sums.pip
    top_models = TopModels.among(models, log_weights, np.ones(done), top_count)
    tally = in_units(sums).tally(accepted, top_models)
    sample = models if plan.all_draws else evenly(models, SAMPLE_SIZE // CHAINS)
    return ChainSegment(tally, recorded_at.astype(float), pip_sums, trace[-1].copy(), sample)

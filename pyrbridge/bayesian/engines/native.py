"""What the two native searches share: parts of an enumeration, and the record of a chain."""

from collections.abc import Callable

import numpy as np

from pyrbridge.arrays import Bools, Floats
from pyrbridge.bayesian.engines.chains import CHAINS, MARKS, SAMPLE_SIZE, Leg, Stretch, evenly
from pyrbridge.bayesian.engines.moves import Moves
from pyrbridge.bayesian.tally import Leaders, Sums, pack
from pyrbridge.running.job import raise_if_cancelled, report_progress

_MOST_PARTS = 256

# Runs a sweep for each row of uniforms, fills in each one's model and log weight, and returns
# how many moves it accepted.
Sweeper = Callable[[Floats, Bools, Floats], int]


def split_range(count: int, least: int) -> list[range]:
    """Jobs of at least `least` items. They are few, so that memory does not grow with `count`."""
    step = max(least, -(-count // _MOST_PARTS))
    return [range(start, min(start + step, count)) for start in range(0, count, step)]


def record_chain(
    sweeper: Sweeper,
    sums: Sums,
    moves: Moves,
    leg: Leg,
    *,
    at_once: int,
    most_leaders: int,
    finish: Callable[[Sums], None] = lambda sums: None,
) -> Stretch:
    """Run `sweeper`, which adds to `sums`, for at most `at_once` sweeps a call."""
    rng, terms = np.random.default_rng(leg.seed), len(leg.start)
    marks = np.unique(np.linspace(0, leg.draws, MARKS + 1).round().astype(int))[1:]
    running, log_weights = np.empty((len(marks), terms)), np.empty(leg.draws)
    models = np.empty((leg.draws, -(-terms // 8)), np.uint8)
    done = accepted = 0
    for position, mark in enumerate(marks.tolist()):
        while done < mark:
            raise_if_cancelled()
            stop = min(mark, done + at_once)
            trace = np.empty((stop - done, terms), np.bool_)
            uniforms = rng.random((stop - done, terms + 2 * moves.joint_per_sweep))
            accepted += sweeper(uniforms, trace, log_weights[done:stop])
            models[done:stop], done = pack(trace), stop
            report_progress(done / leg.draws)
        running[position] = sums.pip
    finish(sums)
    tally = sums.tally(accepted, Leaders.among(models, log_weights, np.ones(done), most_leaders))
    sample = evenly(models, SAMPLE_SIZE // CHAINS)
    return Stretch(tally, marks.astype(float), running, trace[-1].copy(), sample)

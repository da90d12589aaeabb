"""Running any engine's chains until the PIPs are known well enough, and saying how well."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from pyrbridge.arrays import Bools, Floats
from pyrbridge.bayesian.model_space import ModelSpace
from pyrbridge.bayesian.tally import Packed, PosteriorTally, pool
from pyrbridge.running.run import Run
from pyrbridge.running.seeds import derive_seed
from pyrbridge.storage.codec import Storable

CHAINS = 4
MARKS = 20  # how often a stretch records its running sums
MAX_R_HAT = 1.01
SAMPLE_SIZE = 1000  # draws kept for intervals and densities

_BATCHES = 10  # to a chain
_MOST_GROWTH = 30
_CERTAIN = 0.999
# Chains whose means vary this many times more than their batches imply have not mixed.
_DISAGREEMENT = 4.0


class Pace(NamedTuple):
    """Numbers of draws that suit an engine."""

    warm_up: int  # to a chain
    first: int  # to a chain, before the error is first looked at
    longest: int  # to a job
    most: int  # in all, unless the user asks for more
    excursion: int = 0  # the least that one lasts, if PIPs are counts of visits


class Leg(NamedTuple):
    start: Bools
    draws: int
    seed: int
    certain: Bools | None = None  # terms that have seemed sure to be in, so far


@dataclass(frozen=True, eq=False)
class Stretch(Storable, tag="bayesian.chain_segment"):
    """What a chain did on one `Leg`."""

    tally: PosteriorTally
    marks: Floats  # draws so far, ending with all of them
    running: Floats  # [marks, T]: the sums of the PIPs at each mark
    last: Bools
    sample: Packed  # evenly spaced draws; none from BMS


class Sampler(Protocol):
    @property
    def space(self) -> ModelSpace: ...
    @property
    def pace(self) -> Pace: ...
    def walk(self, leg: Leg) -> Stretch: ...


class Sampled(NamedTuple):
    tally: PosteriorTally
    se: Floats
    r_hat: Floats
    draws: int
    sample: Packed


def dispersed_starts(space: ModelSpace, counts: Callable[[Bools], bool], seed: int) -> list[Bools]:
    """From the smallest model to the largest, so that chains which fail to mix disagree."""
    rng, starts = np.random.default_rng(derive_seed(seed, 0)), []
    room = min(space.most_columns // 2, 50) if space.is_wide else space.first_column[-1]
    for share in np.linspace(0, min(1, room / space.first_column[-1]), CHAINS):
        model = space.kept | (rng.random(len(space.kept)) < share)
        model[space.margins[model[space.margins[:, 0]], 1]] = True
        starts.append(model if counts(model) else space.kept)
    return starts


def run_chains(
    run: Run,
    sampler: Sampler,
    starts: list[Bools],
    *,
    draws: int | None,
    target_se: float,
    most_leaders: int,
    hint: str = "",
) -> Sampled:
    """Take `draws`, or go on until no PIP's error is above `target_se` and the chains agree."""
    pace, rounds = sampler.pace, iter(range(1, 1000))

    def extend(
        label: str, ends: list[Bools], length: int, certain: Bools | None = None
    ) -> list[list[Stretch]]:
        # A long extension is cut into jobs that all set out from the chain's end. Each is far
        # longer than the chain's memory, and a checkpoint then loses little.
        number, pieces = next(rounds), math.ceil(length / pace.longest)
        lengths = np.diff(np.linspace(0, length, pieces + 1).round().astype(int)).tolist()
        legs = [
            Leg(end, part, derive_seed(run.seed, number, chain, piece), certain)
            for chain, end in enumerate(ends)
            for piece, part in enumerate(lengths)
        ]
        done = run.map(label, type(sampler).walk, sampler, legs, hint=hint)
        return [done[start : start + pieces] for start in range(0, len(done), pieces)]

    warm = extend("Warming up", starts, pace.warm_up)
    ends = [chain[-1].last for chain in warm]
    certain = np.min([_later_pips(chain[-1]) for chain in warm], axis=0) > _CERTAIN
    chains: list[list[Stretch]] = [[] for _ in range(CHAINS)]
    length, wanted = 0, pace.first if draws is None else math.ceil(draws / CHAINS)
    label = "Sampling models"
    while True:
        for chain, more in zip(chains, extend(label, ends, wanted - length, certain), strict=True):
            chain += more
        ends, length = [chain[-1].last for chain in chains], wanted
        batches = np.array([_batch_means(chain) for chain in chains])
        se, r_hat = monte_carlo_error(batches, length)
        if pace.excursion:
            floor = _one_more_excursion(batches, se, pace.excursion / (CHAINS * length))
            se = np.hypot(se, floor * ~sampler.space.kept)
        certain &= batches.min(axis=(0, 1)) > _CERTAIN
        shortfall = max((se.max() / target_se) ** 2, (r_hat.max() - 1) / (MAX_R_HAT - 1))
        if draws is not None or shortfall <= 1 or length >= pace.most // CHAINS:
            break
        # The margin saves a further round, and stops a lucky estimate from ending the run.
        growth = min(max(1.25 * shortfall, 1.5), _MOST_GROWTH)
        wanted = min(math.ceil(growth * length), max(pace.most // CHAINS, length + pace.first))
        label = f"Sampling models (error {se.max():.3f}, aiming at {target_se:g})"
    stretches = [stretch for chain in chains for stretch in chain]
    tally = pool([stretch.tally for stretch in stretches], most_leaders)
    return Sampled(tally, se, r_hat, CHAINS * length, _thinned(stretches))


def _later_pips(stretch: Stretch) -> Floats:
    half = len(stretch.marks) // 2
    return (stretch.running[-1] - stretch.running[half]) / (stretch.marks[-1] - stretch.marks[half])


def _batch_means(chain: Sequence[Stretch]) -> Floats:
    """[batches, T]: the PIPs of equal parts of a chain."""
    marks, running = [np.zeros(1)], [np.zeros_like(chain[0].running[:1])]
    for stretch in chain:
        marks.append(marks[-1][-1] + stretch.marks)
        running.append(running[-1][-1] + stretch.running)
    at, sums = np.concatenate(marks), np.concatenate(running)
    # Cutting at marks, not between them, keeps neighbouring batches from sharing draws.
    cuts = np.abs(at[:, None] - np.linspace(0, at[-1], _BATCHES + 1)).argmin(axis=0)
    return np.diff(sums[cuts], axis=0) / np.diff(at[cuts])[:, None]


def monte_carlo_error(batches: Floats, length: int) -> tuple[Floats, Floats]:
    """Each PIP's standard error and split R-hat, from `batches` [chains, batches, T]."""
    chains, count, terms = batches.shape
    by_batch = batches.var(axis=(0, 1), ddof=1) / (chains * count)
    by_chain = batches.mean(axis=1).var(axis=0, ddof=1) / chains
    within = batches.var(axis=1, ddof=1).mean(axis=0) / (chains * count)
    variance = np.where(by_chain > _DISAGREEMENT * within, by_chain, by_batch)
    halves = batches.reshape(2 * chains, count // 2, terms).mean(axis=1)
    # An indicator's variance follows from its mean. The floor is that of one draw's change.
    inside = np.maximum((halves * (1 - halves)).mean(axis=0), 2 / length)
    return np.sqrt(variance), np.sqrt(1 + halves.var(axis=0, ddof=1) / inside)


def _one_more_excursion(batches: Floats, se: Floats, least: float) -> float:
    """A count of visits near 0 or 1 rests on a few excursions, and its batches look too alike if
    those were short or absent. Allow for another, as long as the slowest term's memory."""
    pip = batches.mean(axis=(0, 1))
    return max(float((se**2 / np.maximum(pip * (1 - pip), 0.05)).max()), least)


def _thinned(stretches: Sequence[Stretch]) -> Packed:
    total = sum(stretch.marks[-1] for stretch in stretches)
    shares = [math.ceil(SAMPLE_SIZE * stretch.marks[-1] / total) for stretch in stretches]
    return np.concatenate([evenly(s.sample, n) for s, n in zip(stretches, shares, strict=True)])


def evenly(draws: Packed, most: int) -> Packed:
    return draws[np.linspace(0, len(draws), min(most, len(draws)), endpoint=False).astype(int)]

"""Rows drawn by R's own generator."""

from pyrbridge.arrays import Ints
from pyrbridge.r.transport.bridge import run_script
from pyrbridge.running.seeds import check_r_seed


def sample_rows(n: int, size: int, replicates: int, seed: int) -> tuple[Ints, ...]:
    """`set.seed(seed)`, and then `sample(n, size)` for each replicate, as positions from 0."""
    settings = {"n": n, "size": size, "replicates": replicates, "seed": check_r_seed(seed)}
    return tuple(rows - 1 for rows in run_script("sampling", "sample_rows", **settings))

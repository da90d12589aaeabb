"""The random numbers behind Friedman's test data, from R's generator."""

from typing import NamedTuple

from pyrbridge.arrays import Floats
from pyrbridge.r.transport.bridge import run_script
from pyrbridge.running.seeds import check_r_seed


class FriedmanDraws(NamedTuple):
    x: Floats
    future: Floats
    noise: Floats


def draw_friedman(rows: int, future: int, columns: int, seed: int) -> FriedmanDraws:
    sizes = {"rows": rows, "future": future, "columns": columns}
    return FriedmanDraws(**run_script("friedman", "draw", **sizes, seed=check_r_seed(seed)))

"""BMS's running sums for one stretch of a chain or one part of an enumeration."""

from typing import Any, NamedTuple

import numpy as np

from pyrbridge.arrays import Bools, Floats, Ints
from pyrbridge.r.transport.bridge import run_script


class BmsProblem(NamedTuple):
    """The arguments that every call of one run shares."""

    data: Floats  # the response, `real` columns, and any that BMS needs only to be there
    real: int
    g: str | float
    mprior: str
    mprior_size: Floats
    fixed: Ints  # numbered from 1
    nmodel: int


def enumerate_sums(problem: BmsProblem, part: range | None) -> dict[str, Any]:
    """For the models numbered `part` in BMS's order, or for all."""
    start, steps = (0, None) if part is None else (part.start, len(part) - 1)
    arguments = {"mcmc": "enumerate", "start": start, "iter": steps, "marks": 0, "seed": 0}
    return run_script("bms", "bms_sums", **problem._asdict(), **arguments)


def chain_sums(
    problem: BmsProblem, mcmc: str, start: Bools, draws: int, marks: int, seed: int
) -> dict[str, Any]:
    """For `draws` steps from the model `start`, with the inclusion counts about `marks` times."""
    padded = np.zeros(problem.data.shape[1] - 1)
    padded[: problem.real] = start
    arguments = {"mcmc": mcmc, "start": padded, "iter": draws, "marks": marks, "seed": seed}
    return run_script("bms", "bms_sums", **problem._asdict(), **arguments)

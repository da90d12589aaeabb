"""Replicate loops and single searches against release 0.1.0, which must give the same answers."""

import inspect
import json
from collections.abc import Iterator

from benchmarks.harness import Ratio
from benchmarks.release import run_in_release

# The function, rows, columns, levels of a factor, whether binary, options, and the target.
JOBS = [
    ("stepwise", 600, 9, 0, True, {}, 1),
    ("frequentist_pip", 600, 90, 0, False, {}, 1),
    ("frequentist_pip", 600, 9, 0, True, {}, 3),
    ("frequentist_pip", 5_000, 30, 0, True, {"replicates": 50}, 3),
    ("frequentist_pip", 5_000, 5, 300, False, {"replicates": 30}, 3),
    ("frequentist_pip", 5_000, 5, 300, True, {"replicates": 5}, 3),
    ("noise_baseline", 300, 10, 0, False, {}, 3),
    ("noise_baseline", 300, 10, 0, True, {"permutations": 9}, 3),
]


def timed(job: str) -> str:
    """The best time and the answer, as JSON. Its source also runs in the release's process."""
    import json
    import time
    import warnings

    import numpy as np
    import pandas as pd

    import pyrbridge as pr

    function, rows, columns, levels, binary, options = json.loads(job)
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    eta = data.iloc[:, :4] @ [1, -0.7, 0.4, 0.2]
    if levels:
        level = rng.integers(levels, size=rows)
        data["g"], eta = [f"l{i}" for i in level], eta + 0.7 * rng.normal(size=levels)[level]
    data["y"] = eta > rng.logistic(size=rows) if binary else eta + rng.normal(size=rows)
    times: list[float] = []
    while len(times) < 2 or sum(times[1:]) < 1:  # the first run may compile
        start = time.perf_counter()
        with warnings.catch_warnings(action="ignore"):
            result = getattr(pr, function)("y ~ .", data, seed=1, n_jobs=1, **options)
        times.append(time.perf_counter() - start)
    answer = (
        result.steps if function == "stepwise" else next(iter(result.tables().values())).to_csv()
    )
    return json.dumps([min(times), answer])


def run() -> Iterator[Ratio]:
    code = f"import sys\n{inspect.getsource(timed)}\nprint(timed(sys.argv[1]))"
    for *job, target in JOBS:
        ours, answer = json.loads(timed(json.dumps(job)))
        theirs, expected = json.loads(run_in_release(code, json.dumps(job)))
        function, rows, columns, levels, binary, _ = job
        name = f"`{function}`, {'logit' if binary else 'linear'}, {rows:,} by {columns}"
        name += f" and a factor of {levels} levels" * bool(levels)
        assert answer == expected, f"0.1.0 gives another answer for {name}"
        yield Ratio(name, ours, "0.1.0", theirs, target)

"""`python bridges.py BRIDGE JOB`: one job through one bridge to R, as a line of JSON.

Each run is a process of its own, so that its peak memory is the job's. Peers run in their own
environment, which has numpy, pandas and psutil but not pyrbridge.
"""

import json
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

ROWS = 1_000_000
# A bridge may hand R a lazy view. This makes R read every value.
READ_ALL = """{
  read <- function(x) if (is.character(x)) sum(nchar(x, "bytes")) else sum(as.numeric(unclass(x)))
  if (is.list(d)) lapply(d, read) else sum(d)
  d
}"""
AFTER_FIT = ("coef(fit)", "vcov(fit)", "predict(fit)")


class Pyrbridge:
    def __init__(self) -> None:
        import pyrbridge as pr

        self.r = pr.r

    def trivial(self) -> Any:
        return self.r.call("sum", 1.0, 2.0)

    def there_and_back(self, value: Any) -> Any:
        return self.r.run(READ_ALL, d=value)

    def model(self, data: pd.DataFrame) -> list[Any]:
        fit = self.r.ref("lm(y ~ ., d)", d=data)
        return [self.r.run(code, fit=fit) for code in AFTER_FIT]


class Ryp:
    def __init__(self) -> None:
        import ryp

        self.ryp = ryp

    def trivial(self) -> Any:
        return self.ryp.to_py("sum(1, 2)")

    def there_and_back(self, value: Any) -> Any:
        self.ryp.to_r(value, "d")
        return self.ryp.to_py(READ_ALL, format="numpy" if type(value) is np.ndarray else "pandas")

    def model(self, data: pd.DataFrame) -> list[Any]:
        self.ryp.to_r(data, "d")
        self.ryp.r("fit <- lm(y ~ ., d)")
        return [self.ryp.to_py(code, format="numpy") for code in AFTER_FIT]


class Rpy2:
    def __init__(self) -> None:
        from rpy2 import robjects
        from rpy2.robjects import numpy2ri, pandas2ri

        self.robjects = robjects
        self.converter = robjects.default_converter + numpy2ri.converter + pandas2ri.converter

    def send(self, value: Any) -> None:
        with self.converter.context():
            self.robjects.globalenv["d"] = value

    def trivial(self) -> Any:
        return self.robjects.r["sum"](1.0, 2.0)[0]

    def there_and_back(self, value: Any) -> Any:
        self.send(value)
        with self.converter.context():
            return self.robjects.r(READ_ALL)

    def model(self, data: pd.DataFrame) -> list[Any]:
        self.send(data)
        self.robjects.r("fit <- lm(y ~ ., d); NULL")
        return [np.asarray(self.robjects.r(code)) for code in AFTER_FIT]


class Rpy2Arrow(Rpy2):
    """Frames go through Arrow. It has nothing for matrices, which go as in rpy2."""

    def __init__(self) -> None:
        super().__init__()
        import pyarrow
        from rpy2_arrow import arrow

        self.pyarrow, self.arrow = pyarrow, arrow

    def send(self, value: Any) -> None:
        if type(value) is np.ndarray:
            return super().send(value)
        table = self.arrow.pyarrow_table_to_r_table(self.pyarrow.Table.from_pandas(value))
        self.robjects.globalenv["d"] = table
        self.robjects.r("d <- as.data.frame(d); NULL")
        return None

    def there_and_back(self, value: Any) -> Any:
        if type(value) is np.ndarray:
            return super().there_and_back(value)
        self.send(value)
        table = self.robjects.r(f"arrow::as_arrow_table({READ_ALL})")
        return self.arrow.rarrow_to_py_table(table).to_pandas()


BRIDGES = {"pyrbridge": Pyrbridge, "rpy2": Rpy2, "rpy2-arrow": Rpy2Arrow, "ryp": Ryp}


def input_of(job: str) -> Any:
    rng = np.random.default_rng(0)
    if job == "matrix":
        return rng.random((5000, 2000))
    if job != "mixed":
        return pd.DataFrame({name: rng.random(ROWS) for name in "yabcdefghi"})
    words = np.array([f"word {number}" for number in range(1000)], object)
    return pd.DataFrame(
        {
            "x": rng.random(ROWS),
            "count": rng.integers(0, 1000, ROWS),
            "flag": rng.random(ROWS) < 0.5,
            "group": pd.Categorical.from_codes(rng.integers(0, 5, ROWS), list("abcde")),
            "word": words[rng.integers(0, 1000, ROWS)],
        }
    )


def best_seconds(work: Callable[[], object], repeats: int, budget: float = 4) -> float:
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_megabytes() -> float:
    """Of this process and its children together, each at its own peak. Linux only."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    for child in psutil.Process().children():
        status = Path(f"/proc/{child.pid}/status").read_text()
        peak += int(status.partition("VmHWM:")[2].split()[0])
    return peak / 1024


def main(name: str, job: str) -> dict[str, float]:
    bridge: Any = BRIDGES[name]()
    assert bridge.trivial() == 3
    if job == "trivial":
        return {"seconds": best_seconds(lambda: [bridge.trivial() for _ in range(200)], 15) / 200}
    value = input_of(job)
    if job == "model":
        start = time.perf_counter()
        predicted = bridge.model(value)[2]
        first, megabytes = time.perf_counter() - start, peak_megabytes()
        np.testing.assert_allclose(np.mean(predicted), value["y"].mean())
        again = best_seconds(lambda: bridge.model(value), 2)
        return {"seconds": min(first, again), "megabytes": megabytes}
    np.testing.assert_array_equal(np.asarray(bridge.there_and_back(value)[-9:]), value[-9:])
    return {"seconds": best_seconds(lambda: bridge.there_and_back(value), 5, 2)}


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))

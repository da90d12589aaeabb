"""Reading a clean 200 MB CSV file, against `pandas.read_csv`, each in a process of its own."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Ratio

MEGABYTES = 200
ROWS = 50_000  # in each block of the file

MEASURE = """
import json, sys, time
from pathlib import Path
from {} import {} as read
wall, cpu = time.perf_counter(), time.process_time()
read(sys.argv[1])
wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
# getrusage would report the parent's peak, which a child inherits.
peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
print(json.dumps([wall, cpu, int(peak) / 1024]))
"""


def measurements(rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(rng.normal(size=(ROWS, 20)).round(6)).add_prefix("x")


def survey(rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "id": rng.integers(10**9, size=ROWS),
            "site": rng.choice(["Oslo", "Zürich", "New York, NY", "Lima"], ROWS),
            "visit": np.datetime64("2020-01-01") + rng.integers(1500, size=ROWS),
            "age": rng.integers(18, 90, ROWS),
            "smoker": rng.random(ROWS) < 0.3,
            **{f"item{j}": rng.integers(1, 6, ROWS) for j in range(5)},
            **{f"x{j}": rng.normal(size=ROWS).round(4) for j in range(8)},
            "income": np.where(rng.random(ROWS) < 0.1, np.nan, rng.lognormal(10, 1, ROWS).round(2)),
        }
    )


def write(path: Path, block: pd.DataFrame) -> None:
    header, rows = block.to_csv(index=False, lineterminator="\n").encode().split(b"\n", 1)
    with path.open("wb") as stream:
        stream.write(header + b"\n")
        for _ in range(round(MEGABYTES * 1e6 / len(rows))):
            stream.write(rows)


def costs(module: str, function: str, path: Path) -> np.ndarray:
    """The least wall time, CPU time and peak memory of three runs."""
    command = [sys.executable, "-c", MEASURE.format(module, function), str(path)]
    return np.min([json.loads(subprocess.check_output(command)) for _ in range(3)], axis=0)


def run() -> Iterator[Ratio]:
    tables = {"20 columns of decimals": measurements, "text, dates, codes and decimals": survey}
    with tempfile.TemporaryDirectory() as folder:
        for contents, make in tables.items():
            write(path := Path(folder) / "table.csv", make(np.random.default_rng(1)))
            ours = costs("pyrbridge.files.tables", "read_table", path)
            theirs = costs("pandas", "read_csv", path)
            for i, (cost, unit) in enumerate([("time", "s"), ("CPU", "s"), ("peak memory", "MB")]):
                job = f"`read_table`, {MEGABYTES} MB of {contents}: {cost}"
                yield Ratio(job, ours[i], "`pandas.read_csv`", theirs[i], 1 / 1.5, unit)

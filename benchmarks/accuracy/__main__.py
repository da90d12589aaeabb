"""`python -m benchmarks.accuracy`: print each method's mean F1 on each problem, in Markdown."""

import argparse
import sys
from pathlib import Path

import pandas as pd

from benchmarks.accuracy.methods import METHODS, PEER
from benchmarks.accuracy.problems import REPORTED, TUNING
from benchmarks.accuracy.scores import missed_targets, run_problem


def print_row(*cells: object) -> None:
    shown = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(shown), "|", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--replicates", type=int, default=10, help="data sets for each problem")
    parser.add_argument("--tuning", action="store_true", help="the problems used for tuning")
    parser.add_argument("--peer-cache", type=Path, help="a folder that keeps the peer's answers")
    options = parser.parse_args()
    if options.peer_cache:
        options.peer_cache.mkdir(parents=True, exist_ok=True)
    problems, methods = TUNING if options.tuning else REPORTED, options.methods

    print_row("Problem", "Rows", "Columns", "True terms", *methods)
    print("|---|" + "--:|" * (3 + len(methods)))
    records = []
    for problem in problems:
        runs = pd.DataFrame(run_problem(problem, methods, options.replicates, options.peer_cache))
        shape = f"{problem.rows:,}", f"{problem.columns:,}", problem.signals
        print_row(problem.name, *shape, *runs.groupby("method")["f1"].mean()[methods])
        records.append(runs)

    means = pd.concat(records).groupby(["problem", "method"]).mean().unstack()
    noise = [problem.name for problem in problems if problem.signals == 0]
    summaries = {"f1": "Mean F1", "false": "False terms a run", "missed": "Missed terms a run"}
    for key, label in summaries.items():
        print_row(
            f"**{label}**, pure noise aside", "", "", "", *means[key].drop(noise).mean()[methods]
        )
    if not {"fit_the_fit", PEER} <= set(methods):
        return 0
    missed = missed_targets(means["f1"], noise)
    print("", *(f"Target missed. {line}." for line in missed), sep="\n")
    return 1 if missed else 0


sys.exit(main())

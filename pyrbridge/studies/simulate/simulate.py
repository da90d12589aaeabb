"""`simulate`: how methods fare where the true terms are known."""

import time
import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from pyrbridge.design.build import build_design
from pyrbridge.errors import DataWarning, FitWarning, LimitError
from pyrbridge.frequentist.batches import check_failures, keeping_finished_work
from pyrbridge.frequentist.engines.choice import engine_name
from pyrbridge.frequentist.selectors import FATAL_ERRORS
from pyrbridge.options import Engine, check_count
from pyrbridge.running.provenance import Provenance
from pyrbridge.running.seeds import Stream, derive_seed
from pyrbridge.running.start import start_call
from pyrbridge.storage.archive import PathLike
from pyrbridge.studies.procedures import name_methods
from pyrbridge.studies.simulate.methods import run_method
from pyrbridge.studies.simulate.result import SimulationResult
from pyrbridge.studies.simulate.scenarios import Scenario, scenarios

DEFAULT_METHODS = ("frequentist_pip", "bayesian_pip", "stepwise_bic")

MAX_RECORDS = 20_000_000  # scenarios times data sets times methods times predictors


@dataclass(frozen=True, eq=False)
class _Study:
    scenarios: list[Scenario]
    methods: dict[str, Any]
    engine: Engine
    seed: int


def simulate(
    truth: Any = "linear",
    *,
    n: Any = 200,
    p: Any = 10,
    active: Any = None,
    correlation: Any = 0.0,
    structure: Any = "chain",
    signal: Any = None,
    methods: Any = DEFAULT_METHODS,
    replicates: int = 100,
    engine: Engine | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
) -> SimulationResult:
    """Draw data sets with known true terms, and run every method on each.

    Each of the first seven options is one value or a list, and every combination is a scenario.

    Args:
        truth: "linear", "logistic" or "friedman".
        n, p, active: The numbers of rows, of predictors, and of those that matter (3).
        correlation, structure: Between neighbours and fading with distance ("chain"), or between
            all pairs ("equal").
        signal: The size of each true coefficient, where predictors and noise have spread 1:
            by default 0.3, or 0.7 for "logistic". It multiplies Friedman's function.
        methods: "frequentist_pip", "bayesian_pip", "fit_the_fit", "stability_selection", one
            search on all rows ("stepwise_bic", ..., or a `Search`), a scikit-learn estimator, an
            `RSelector`, or a function of `(X, y)`. That returns the chosen columns, a probability
            for each column, or a result that selects terms. A dict names them.
        replicates: How many data sets to draw for each scenario.
        engine: For the named methods. The default is "native".
        seed, n_jobs, progress, checkpoint: See `frequentist_pip`.
    """
    sizes = {"truth": truth, "n": n, "p": p, "active": active}
    grid = scenarios(**sizes, correlation=correlation, structure=structure, signal=signal)
    named, replicates = name_methods(methods), check_count("replicates", replicates)
    if (records := sum(s.p for s in grid) * replicates * len(named)) > MAX_RECORDS:
        raise LimitError(
            f"This would keep {records:,} records, one for each predictor, method and data set, "
            f"and the limit is {MAX_RECORDS:,}. Split the scenarios over several calls."
        )
    options = {"scenarios": list(map(asdict, grid)), "replicates": replicates, "methods": named}
    engine = engine_name(engine)
    call, executor = start_call(
        "simulate",
        None,
        options,
        engine=engine,
        seed=seed,
        n_jobs=n_jobs,
        progress=progress,
        checkpoint=checkpoint,
    )
    # Replicate by replicate, so that an interrupted run has covered every scenario.
    jobs = list(product(range(replicates), range(len(grid))))

    def assemble(outputs: Mapping[int, dict[str, Any]]) -> SimulationResult:
        done = [(*jobs[i], outputs[i]) for i in sorted(outputs, key=lambda i: jobs[i][::-1])]
        versions = {k: v for *_, output in done for k, v in output["made"].versions.items()}
        return SimulationResult(
            scenarios=pd.DataFrame(map(asdict, grid)).rename_axis("scenario"),
            **_tabulate(done, list(named)),
            provenance=call.provenance(versions),
        )

    with warnings.catch_warnings():
        # Over many data sets, some fit always has something to say.
        warnings.simplefilter("ignore", DataWarning)
        warnings.simplefilter("ignore", FitWarning)
        study = _Study(grid, named, engine, call.seed)
        with keeping_finished_work(lambda finished: assemble(finished) if finished else None):
            outputs = executor.map("data sets", _one_data_set, study, jobs)
    result = assemble(dict(enumerate(outputs)))
    failures = result.failures
    for name in named:
        check_failures(name, list(failures["reason"][failures["method"] == name]), len(jobs))
    return result


def _one_data_set(study: _Study, job: tuple[int, int]) -> dict[str, Any]:
    # Scenarios share their random numbers, which sharpens comparisons between them.
    replicate, scenario = job[0], study.scenarios[job[1]]
    x, y, active = scenario.draw(derive_seed(study.seed, Stream.SIMULATED_DATA, replicate))
    seed = derive_seed(study.seed, Stream.SIMULATED_METHODS, replicate)
    shape = len(study.methods), scenario.p
    selected, pips = np.zeros(shape, np.bool_), np.full(shape, np.nan)
    seconds, reasons = np.zeros(shape[0]), [""] * shape[0]
    versions: dict[str, str] = {}
    for m, method in enumerate(study.methods.values()):
        began = time.perf_counter()
        try:
            design = build_design(x, y, family=scenario.family)
            live = x.columns.isin(design.terms)
            choice = run_method(method, design, study.engine, seed)
            selected[m, live] = choice.terms
            if choice.probabilities is not None:
                pips[m, live] = choice.probabilities.reindex(design.terms, fill_value=0.0)
            versions |= choice.versions
        except FATAL_ERRORS:
            raise
        except Exception as error:
            reasons[m] = f"{type(error).__name__}: {error}"
        seconds[m] = time.perf_counter() - began
    # Times and versions vary between runs, so they go where a checkpoint does not compare them.
    made = Provenance("simulate", study.engine, seed, {"seconds": seconds}, "", 0, versions)
    return {"active": active, "selected": selected, "pip": pips, "reason": reasons, "made": made}


def _tabulate(done: list[tuple[int, int, dict[str, Any]]], names: list[str]) -> dict[str, Any]:
    def joined(key: str) -> np.ndarray:
        return np.concatenate([np.ravel(output[key]) for *_, output in done])

    keys = [(s, replicate, name) for replicate, s, _ in done for name in names]
    runs = pd.DataFrame(keys, columns=["scenario", "replicate", "method"])
    seconds = np.concatenate([output["made"].options["seconds"] for *_, output in done])
    runs = runs.assign(seconds=seconds, reason=joined("reason").tolist())
    truths = [output["active"] for *_, output in done for _ in names]
    records = {
        "run": np.repeat(runs.index, list(map(len, truths))),
        "column": np.concatenate([np.arange(1, len(truth) + 1) for truth in truths]),
        "active": np.concatenate(truths),
        "selected": joined("selected"),
        "pip": joined("pip"),
    }
    return {"calls": runs, "records": pd.DataFrame(records)}

"""`evaluate`: fixed models, fitted and scored on the same repeated splits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from pyrbridge.arrays import Ints
from pyrbridge.design.build import build_design
from pyrbridge.design.design import Design
from pyrbridge.errors import InputError
from pyrbridge.families import find_family
from pyrbridge.frequentist.batches import batch_size, check_failures, run_batches
from pyrbridge.frequentist.engines.choice import engine_name, make_engine
from pyrbridge.frequentist.engines.engine import StepwiseEngine, constant_reason, constant_response
from pyrbridge.frequentist.evaluation_result import EvaluationResult, Scored
from pyrbridge.frequentist.plans import Search, make_plan
from pyrbridge.frequentist.resampling import DEFAULT_REPLICATES, ResamplingPlan, predictor_table
from pyrbridge.frequentist.scores import ROC_GRID, factor_cells, predictable, score_fits
from pyrbridge.frequentist.splits import Splits
from pyrbridge.glm.problem import Problem
from pyrbridge.options import Engine, FamilyName
from pyrbridge.storage.archive import PathLike
from pyrbridge.storage.fingerprints import fingerprint


@dataclass(frozen=True, eq=False)
class _Model:
    engine: StepwiseEngine
    cells: list[Ints]  # from `factor_cells`


@dataclass(frozen=True)
class _ModelsData:
    """What the call records of the data of all its models."""

    data_hash: str
    rows_dropped: int


def evaluate(
    formula: Any,
    data: Any = None,
    *,
    family: FamilyName | None = None,
    link: str | Sequence[str] | None = None,
    links: Sequence[str] | None = None,
    replicates: int = DEFAULT_REPLICATES,
    train_size: float = 0.7,
    splits: Any = None,
    groups: Any = None,
    weights: Any = None,
    engine: Engine | None = None,
    control: Mapping[str, Any] | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
) -> EvaluationResult:
    """Fit each model on each training split, and score it there and on the test rows.

    Args:
        formula, data: A mapping of names to formulas (or one formula) and a data frame, or `X`
            and `y`. A row that any model lacks is dropped from all.
        link, links: One link, or several to compare. The two names are the same option.

    The other options are those of `frequentist_pip`, and the same seed gives the same splits.
    """
    named = isinstance(formula, Mapping) and all(
        isinstance(f, str | Design) for f in formula.values()
    )
    models = formula if named else {formula if isinstance(formula, str) else "full": formula}
    built = {
        str(k): build_design(f, data, family=family, weights=weights, groups=groups)
        for k, f in models.items()
    }
    designs = _on_shared_rows(built)
    first, engine = next(iter(designs.values())), engine_name(engine)
    if link is not None and links is not None:
        raise InputError("link and links are the same option. Give one of them.")
    asked = links or link
    listed: Sequence[str | None] = [asked] if asked is None or isinstance(asked, str) else asked
    families = list(dict.fromkeys(find_family(first.family, name) for name in listed))
    table = data if named else predictor_table(formula, data)
    plan = ResamplingPlan(first, table, splits, replicates, train_size, groups)
    options: dict[str, Any] = {"models": {name: design.formula for name, design in designs.items()}}
    options |= {"family": first.family, "links": [f.link.name for f in families]}
    hashes = np.array([design.data_hash for design in designs.values()])
    resampling = plan.start(
        "evaluate",
        {**options, "control": control},
        data=_ModelsData(fingerprint(hashes), first.rows_given - len(first.rows)),
        engine=engine,
        seed=seed,
        n_jobs=n_jobs,
        progress=progress,
        checkpoint=checkpoint,
    )
    call, drawn, candidates = resampling.call, resampling.splits, {}
    n_rows = drawn.training_rows
    for name, design in designs.items():
        everything = np.ones(len(design.terms), np.bool_)
        make_plan(Search(max_steps=0), design, everything, n_rows, f"The model {name!r}")
        for kind in families:
            fitter = make_engine(engine, Problem(design, kind), control=control, many_samples=True)
            candidates[name, kind.link.name] = _Model(fitter, factor_cells(design))

    def assemble(parts: list[Scored]) -> EvaluationResult:
        scored = Scored.join(parts)
        return EvaluationResult(
            response=first.response,
            family=first.family,
            models=list(candidates),
            splits=drawn.resized(len(scored.values), call.seed),
            scored=scored,
            control=dict(control) if control else None,
            data_notes=list(dict.fromkeys(n for d in built.values() for n in d.notes())),
            provenance=call.provenance(fitter.versions()),
        )

    size = min(
        batch_size(c.engine.problem, engine, len(candidates), 0) for c in candidates.values()
    )
    job = list(candidates.values()), drawn
    result = run_batches(
        resampling.executor,
        _score_batch,
        job,
        range(len(drawn)),
        assemble,
        size=size,
        engine=engine,
    )
    for place, (name, _) in enumerate(candidates):
        check_failures(name, [r for r in result.scored.failures[:, place] if r], len(drawn))
    return result


def _on_shared_rows(designs: dict[str, Design]) -> dict[str, Design]:
    if not designs:
        raise InputError("evaluate needs at least one model.")
    rows = reduce(np.intersect1d, [design.rows for design in designs.values()])
    if len(rows) < 3:
        raise InputError("The models have almost no complete row in common. Evaluate them apart.")
    shared = {
        name: d if len(d.rows) == len(rows) else d.take(np.flatnonzero(np.isin(d.rows, rows)))
        for name, d in designs.items()
    }
    (one, first), *others = shared.items()
    for name, design in others:
        if (design.response, design.family) != (first.response, first.family):
            raise InputError(
                f"The models {one!r} and {name!r} have the responses {first.response!r} and "
                f"{design.response!r}, so their scores cannot be compared. Evaluate them apart."
            )
    return shared


def _score_batch(job: tuple[list[_Model], Splits], replicates: range) -> Scored:
    candidates, splits = job
    counts, problem = splits.counts(replicates), candidates[0].engine.problem
    n_points = len(ROC_GRID) if problem.family.is_binomial else 0
    scored = Scored.empty(len(counts), len(candidates), len(problem.family.scores), n_points)
    constant = constant_response(problem, counts)
    scored.failures[constant] = constant_reason(problem)
    usable = np.flatnonzero(~constant)
    train, test = counts[usable], splits.held_out(replicates, counts)[usable]
    for m, model in enumerate(candidates if len(usable) else []):
        fits, known = model.engine.fit_full(train), predictable(model.cells, train)
        values, curves = score_fits(model.engine.problem, fits, train, test * known)
        scored.values[usable, m], scored.unscored[usable, m] = values, (test * ~known).sum(axis=1)
        scored.converged[usable, m], scored.failures[usable, m] = fits.converged, fits.failures
        traced = (fits.failures == "") & ~np.isnan(values).any(axis=1)
        scored.roc_sums[m] = *curves[traced].sum(axis=0), traced.sum()
    return scored

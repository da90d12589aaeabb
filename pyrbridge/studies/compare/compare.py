"""`compare`: the three approaches on the same rows and terms."""

import inspect
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import pandas as pd

from pyrbridge.design.build import build_design
from pyrbridge.design.design import Design
from pyrbridge.errors import DataWarning, FitError, FitWarning, InputError, listing, warn
from pyrbridge.families import find_family
from pyrbridge.frequentist.answers import AmbiguousAnswerError
from pyrbridge.frequentist.batches import keeping_finished_work
from pyrbridge.frequentist.plans import Terms
from pyrbridge.frequentist.resampling import DEFAULT_REPLICATES, ResamplingPlan, predictor_table
from pyrbridge.frequentist.rules import held_terms
from pyrbridge.frequentist.splits import Splits
from pyrbridge.options import Engine, FamilyName, check_choice, check_count
from pyrbridge.running.seeds import Stream, derive_seed
from pyrbridge.storage.archive import PathLike
from pyrbridge.studies.compare.approaches import APPROACHES, Verdict
from pyrbridge.studies.compare.result import ALL_TERMS, NO_TERMS, ComparisonResult
from pyrbridge.studies.compare.scoring import score_sets

ApproachName = Literal["frequentist", "bayesian", "fit_the_fit"]
Select = Literal["all_rows", "each_split"]

RESELECTIONS = 20

# These would give one approach other rows or terms than the rest.
_SHARED = {"formula", "data", "family", "link", "weights", "keep", "factors", "checkpoint"}


@dataclass(frozen=True, eq=False)
class _Study:
    design: Design
    link: str | None
    keep: list[str]
    splits: Splits
    seed: int
    common: dict[str, dict[str, Any]]  # by approach, what `compare`'s own options imply
    asked: dict[str, dict[str, Any]]  # by approach, what the user asked of it
    optional: set[str]  # approaches to leave out if they cannot do the job

    def verdict(self, name: str, design: Design, **options: Any) -> Verdict:
        share, approach = self.splits.training_rows / len(self.design.rows), APPROACHES[name]
        suited = approach.suited_options(design, round(share * len(design.rows)))
        options = suited | self.common[name] | options | self.asked[name]
        return approach.verdict(design, self.link, self.keep, options)


def compare(
    formula: Any,
    data: Any = None,
    *,
    family: FamilyName | None = None,
    link: str | None = None,
    methods: ApproachName | Iterable[ApproachName] | None = None,
    select: Select = "all_rows",
    replicates: int = DEFAULT_REPLICATES,
    scored_splits: int | None = None,
    train_size: float = 0.7,
    splits: Any = None,
    groups: Any = None,
    keep: Terms | None = None,
    weights: Any = None,
    factors: Literal["term", "columns"] = "term",
    frequentist: Mapping[str, Any] | None = None,
    bayesian: Mapping[str, Any] | None = None,
    fit_the_fit: Mapping[str, Any] | None = None,
    engine: Engine | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
) -> ComparisonResult:
    """Frequentist PIPs, Bayesian PIPs and fit-the-fit, with the test error of each chosen set.

    Args:
        formula, data: An R formula and a data frame, or `X` and `y`.
        methods: Any of "frequentist", "bayesian" and "fit_the_fit". By default, all that can do
            the job.
        select: "all_rows" scores the sets chosen on all rows, which flatters them. "each_split"
            chooses again on each split's training rows, which gives honest errors.
        scored_splits: How many of the splits give test errors: by default all, or 20 when
            selecting in each.
        frequentist, bayesian, fit_the_fit: Further options for that function.
        engine: One engine for all. By default each gets one that can do the job in good time.

    The other options are those of `frequentist_pip`, and `factors` that of `bayesian_pip`.
    """
    design = build_design(
        formula, data, family=family, weights=weights, groups=groups, factors=factors
    )
    if not design.terms:
        raise InputError("There is no predictor that varies. Give at least one.")
    link_name = find_family(design.family, link).link.name
    select = check_choice("select", select, Select)
    given = {"frequentist": frequentist, "bayesian": bayesian, "fit_the_fit": fit_the_fit}
    asked = {name: _own_options(name, given[name]) for name in _approaches(methods)}
    optional = {name for name in asked if methods is None and engine is None and not asked[name]}
    kept = held_terms(design, keep)
    table = predictor_table(formula, data)
    plan = ResamplingPlan(design, table, splits, replicates, train_size, groups)
    if scored_splits is None and select == "each_split":
        scored_splits = RESELECTIONS
    limit = None if scored_splits is None else check_count("scored_splits", scored_splits)
    options = {"family": design.family, "link": link_name, "select": select, "keep": kept}
    resampling = plan.start(
        "compare",
        {**options, "scored_splits": limit, **asked},
        engine="auto" if engine is None else check_choice("engine", engine, Engine),
        seed=seed,
        n_jobs=n_jobs,
        progress=progress,
        checkpoint=checkpoint,
    )
    call, executor, drawn = resampling.call, resampling.executor, resampling.splits
    common = {name: {} if engine is None else {"engine": engine} for name in APPROACHES}
    common["frequentist"] |= plan.nested_options(drawn)
    study = _Study(design, link, kept, drawn, call.seed, common, asked, optional)

    names = list(asked)
    with keeping_finished_work(lambda finished: _own_results(names, finished)):
        found = executor.one_at_a_time().map(
            "compare", _on_all_rows, (study, n_jobs, progress), names
        )
    answers = dict(zip(names, found, strict=True))
    verdicts = {name: answer for name, answer in answers.items() if isinstance(answer, Verdict)}
    left_out = {name: answer for name, answer in answers.items() if isinstance(answer, str)}
    if not verdicts:
        raise InputError(f"No approach can use these data. {next(iter(left_out.values()))}")
    for name, reason in left_out.items():
        warn(f"{name} is left out of the comparison. {reason}", FitWarning)

    scored = drawn.resized(min(limit or len(drawn), len(drawn)), call.seed)
    sets = _baselines(study) | {name: verdict.chosen for name, verdict in verdicts.items()}
    results = _own_results(names, dict(enumerate(found)))
    with warnings.catch_warnings(), keeping_finished_work(lambda finished: results):
        # The run on all rows has said what there is to say, and failures are counted.
        warnings.simplefilter("ignore", DataWarning)
        warnings.simplefilter("ignore", FitWarning)
        if select == "all_rows":
            scores = score_sets(
                study.design, study.link, sets, scored, n_jobs=n_jobs, progress=progress
            )
        else:
            parts = executor.map("splits", _in_split, (study, list(verdicts)), range(len(scored)))
            scores = pd.concat(parts, ignore_index=True)

    provenances = [verdict.result.provenance for verdict in verdicts.values()]
    provenance = call.provenance({k: v for p in provenances for k, v in p.versions.items()})
    return ComparisonResult(
        design=design,
        link=link_name,
        keep=tuple(kept),
        select=select,
        verdicts=verdicts,
        left_out=left_out,
        splits=scored,
        scores=scores,
        provenance=replace(
            provenance, engine=" and ".join(sorted({p.engine for p in provenances}))
        ),
    )


def _own_results(names: list[str], finished: Mapping[int, Verdict | str]) -> dict[str, Any] | None:
    """What a comparison that stops early hands back: the finished approaches' results, by name."""
    return {names[i]: v.result for i, v in finished.items() if isinstance(v, Verdict)} or None


def _approaches(methods: Any) -> list[str]:
    if methods is None:
        methods = APPROACHES
    named = list(methods) if isinstance(methods, Iterable) else [methods]
    by_function = {approach.function.__name__: name for name, approach in APPROACHES.items()}
    named = [by_function.get(str(m), m) for m in ([methods] if isinstance(methods, str) else named)]
    if not named:
        raise InputError(f"methods is empty. Name some of {listing(APPROACHES)}.")
    return [check_choice("methods", name, APPROACHES) for name in named]


def _own_options(approach: str, options: Any) -> dict[str, Any]:
    if not options:
        return {}
    function = APPROACHES[approach].function
    known = inspect.signature(function).parameters.keys() - _SHARED
    if not isinstance(options, Mapping):
        raise InputError(f"{approach}= must be a mapping of options for {function.__name__}.")
    if unknown := [name for name in options if name not in known]:
        raise InputError(
            f"{approach}= cannot hold {listing(unknown)}. It takes {listing(sorted(known), 30)}."
        )
    return dict(options)


def _on_all_rows(job: tuple[_Study, int | None, bool | None], approach: str) -> Verdict | str:
    study, n_jobs, progress = job
    options: dict[str, Any] = {"seed": study.seed, "n_jobs": n_jobs, "progress": progress}
    if approach == "frequentist" and study.splits.scheme == "listed":
        options["splits"] = study.splits
    try:
        return study.verdict(approach, study.design, **options)
    except (InputError, FitError) as error:
        if approach not in study.optional:
            raise
        return str(error)


def _baselines(study: _Study) -> dict[str, list[str]]:
    return {NO_TERMS: [], ALL_TERMS: list(study.design.terms)}


def _in_split(job: tuple[_Study, list[str]], replicate: int) -> pd.DataFrame:
    study, approaches = job
    train, test = study.splits[replicate], study.splits.test_rows(replicate)
    options = {
        "seed": derive_seed(study.seed, Stream.RESELECTION, replicate),
        "n_jobs": 1,
        "progress": False,
    }
    sets: dict[str, Any] = _baselines(study)
    for approach in approaches:
        try:
            part = study.splits.training_design(study.design, replicate)
            # So many runs call for the faster engine, unless an option is R's alone.
            needs_r = study.asked[approach].keys() & {"sampler", "control"}
            engine = study.common[approach].get("engine", "r" if needs_r else "native")
            sets[approach] = study.verdict(approach, part, engine=engine, **options).chosen
        except AmbiguousAnswerError:
            raise
        except (InputError, FitError) as error:
            sets[approach] = str(error)
    scores = score_sets(study.design, study.link, sets, [(train, test)], n_jobs=1, progress=False)
    return scores.assign(replicate=replicate)

"""`compare`: the three approaches on the same rows and terms."""

import inspect
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Literal

import numpy as np
import pandas as pd

import pyrbridge as pr
from pyrbridge.design.build import build_design
from pyrbridge.design.design import Design
from pyrbridge.errors import DataWarning, FitError, FitWarning, InputError, listing, warn
from pyrbridge.families import find_family
from pyrbridge.frequentist.evaluate import evaluate
from pyrbridge.frequentist.plans import Terms
from pyrbridge.frequentist.resampling import held_terms
from pyrbridge.frequentist.splits import DEFAULT_REPLICATES, SplitRequest, Splits
from pyrbridge.options import Engine, FamilyName, check_choice, check_count
from pyrbridge.running.run import Run
from pyrbridge.running.seeds import derive_seed
from pyrbridge.storage.archive import PathLike
from pyrbridge.studies.compare.approaches import VERBS, Verdict, consult, suited_options
from pyrbridge.studies.compare.result import ALL_TERMS, NO_TERMS, ComparisonResult

Approach = Literal["frequentist", "bayesian", "fit_the_fit"]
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

    def consult(self, approach: str, design: Design, **options: Any) -> Verdict:
        share = self.splits.training_rows / len(self.design.rows)
        suited = suited_options(approach, design, round(share * len(design.rows)), self.link)
        options = suited | self.common[approach] | options | self.asked[approach]
        return consult(approach, design, self.link, self.keep, options)


def compare(
    formula: Any,
    data: Any = None,
    *,
    family: FamilyName | None = None,
    link: str | None = None,
    methods: Approach | Iterable[Approach] | None = None,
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
        frequentist, bayesian, fit_the_fit: Further options for that verb.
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
    table = data if isinstance(formula, str) else formula
    request = SplitRequest(design, table, splits, replicates, train_size, groups)
    if scored_splits is None and select == "each_split":
        scored_splits = RESELECTIONS
    limit = None if scored_splits is None else check_count("scored_splits", scored_splits)
    options = {"family": design.family, "link": link_name, "select": select, "keep": kept}
    run = Run(
        "compare",
        design,
        {**options, "scored_splits": limit, **request.options, **asked},
        engine="auto" if engine is None else check_choice("engine", engine, Engine),
        seed=seed,
        n_jobs=n_jobs,
        progress=progress,
        checkpoint=checkpoint,
    )
    drawn = request.draw(run.seed)
    common = {name: {} if engine is None else {"engine": engine} for name in VERBS}
    common["frequentist"] |= _split_options(drawn, splits, train_size, groups, table)
    study = _Study(design, link, kept, drawn, run.seed, common, asked, optional)

    vars(run).update(n_jobs=1, progress=False)  # the approaches take turns, each with all the cores
    found = run.map("compare", _on_all_rows, (study, n_jobs, progress), list(asked))
    answers = dict(zip(asked, found, strict=True))
    verdicts = {name: answer for name, answer in answers.items() if isinstance(answer, Verdict)}
    left_out = {name: answer for name, answer in answers.items() if isinstance(answer, str)}
    if not verdicts:
        raise InputError(f"No approach can use these data. {next(iter(left_out.values()))}")
    for name, reason in left_out.items():
        warn(f"{name} is left out of the comparison. {reason}", FitWarning)

    vars(run).update(n_jobs=n_jobs, progress=progress)
    scored = drawn.resized(min(limit or len(drawn), len(drawn)), run.seed)
    sets = _baselines(study) | {name: verdict.chosen for name, verdict in verdicts.items()}
    with warnings.catch_warnings():
        # The run on all rows has said what there is to say, and failures are counted.
        warnings.simplefilter("ignore", DataWarning)
        warnings.simplefilter("ignore", FitWarning)
        if select == "all_rows":
            scores = _scores(study, sets, scored, n_jobs=n_jobs, progress=progress)
        else:
            parts = run.map("splits", _in_split, (study, list(verdicts)), range(len(scored)))
            scores = pd.concat(parts, ignore_index=True)

    provenances = [verdict.result.provenance for verdict in verdicts.values()]
    provenance = run.provenance({k: v for p in provenances for k, v in p.versions.items()})
    return ComparisonResult(
        design=design,
        link=link_name,
        select=select,
        verdicts=verdicts,
        left_out=left_out,
        splits=scored,
        scores=scores,
        provenance=replace(
            provenance, engine=" and ".join(sorted({p.engine for p in provenances}))
        ),
    )


def _approaches(methods: Any) -> list[str]:
    if methods is None:
        methods = VERBS
    named = list(methods) if isinstance(methods, Iterable) else [methods]
    by_verb = {verb: name for name, verb in VERBS.items()}
    named = [by_verb.get(str(m), m) for m in ([methods] if isinstance(methods, str) else named)]
    if not named:
        raise InputError(f"methods is empty. Name some of {listing(VERBS)}.")
    return [check_choice("methods", name, Approach) for name in named]


def _own_options(approach: str, options: Any) -> dict[str, Any]:
    if not options:
        return {}
    known = inspect.signature(getattr(pr, VERBS[approach])).parameters.keys() - _SHARED
    if not isinstance(options, Mapping):
        raise InputError(f"{approach}= must be a mapping of options for {VERBS[approach]}.")
    if unknown := [name for name in options if name not in known]:
        raise InputError(
            f"{approach}= cannot hold {listing(unknown)}. It takes {listing(sorted(known), 30)}."
        )
    return dict(options)


def _split_options(
    drawn: Splits, splits: Any, train_size: float, groups: Any, table: Any
) -> dict[str, Any]:
    """Options that draw splits of the same kind, also from a part of the rows."""
    options: dict[str, Any] = {"alpha": None} if drawn.repeats_rows else {}
    if groups is not None:
        options["groups"] = np.asarray(table[groups] if isinstance(groups, str) else groups)
    if hasattr(splits, "split"):
        return options | {"splits": splits}
    if drawn.scheme == "listed":
        return options
    if isinstance(train_size, Integral):
        train_size = drawn.training_rows / len(drawn.rows)
    return options | {"splits": splits, "replicates": len(drawn), "train_size": train_size}


def _on_all_rows(job: tuple[_Study, int | None, bool | None], approach: str) -> Verdict | str:
    study, n_jobs, progress = job
    options: dict[str, Any] = {"seed": study.seed, "n_jobs": n_jobs, "progress": progress}
    if approach == "frequentist" and study.splits.scheme == "listed":
        options["splits"] = study.splits
    try:
        return study.consult(approach, study.design, **options)
    except (InputError, FitError) as error:
        if approach not in study.optional:
            raise
        return str(error)


def _baselines(study: _Study) -> dict[str, list[str]]:
    return {NO_TERMS: [], ALL_TERMS: list(study.design.terms)}


def _in_split(job: tuple[_Study, list[str]], replicate: int) -> pd.DataFrame:
    study, approaches = job
    train, test = study.splits[replicate], study.splits.test_rows(replicate)
    options = {"seed": derive_seed(study.seed, 3, replicate), "n_jobs": 1, "progress": False}
    sets: dict[str, Any] = _baselines(study)
    for approach in approaches:
        try:
            part = build_design(study.design.take(np.searchsorted(study.design.rows, train)))
            # So many runs call for the faster engine, unless an option is R's alone.
            needs_r = study.asked[approach].keys() & {"sampler", "control"}
            engine = study.common[approach].get("engine", "r" if needs_r else "native")
            sets[approach] = study.consult(approach, part, engine=engine, **options).chosen
        except (InputError, FitError) as error:
            sets[approach] = str(error)
    scores = _scores(study, sets, [(train, test)], n_jobs=1, progress=False)
    return scores.assign(replicate=replicate)


def _scores(study: _Study, sets: Mapping[str, Any], splits: Any, **options: Any) -> pd.DataFrame:
    """A row for each set and split. In place of a set there may be the reason why there is none."""
    known: dict[Any, pd.DataFrame] = {}
    parts = []
    for name, chosen in sets.items():
        terms = None if isinstance(chosen, str) else tuple(chosen)
        if terms is None:
            part = pd.DataFrame({"replicate": range(len(splits)), "failure": chosen})
        elif (part := known.get(terms)) is None:
            part = known[terms] = _set_scores(study, terms, splits, options)
        parts.append(part.assign(set=name, terms=[terms] * len(splits)))
    scores = pd.concat(parts, ignore_index=True)
    return scores[["set", "replicate", "terms", *scores.filter(like="test_"), "failure"]]


def _set_scores(study: _Study, terms: tuple[str, ...], splits: Any, options: Any) -> pd.DataFrame:
    table, model = pd.DataFrame({"replicate": range(len(splits))}), study.design.with_terms(terms)
    try:
        result = evaluate({"set": model}, link=study.link, splits=splits, **options)
    except InputError:
        return table.assign(failure="its model is too large for the training rows")
    except FitError as error:
        return table.assign(failure=str(error))
    scores = result.scores.filter(like="test_").mask(result.scores["failed"], axis=0)
    return table.join(scores).assign(failure=result.scored.failures[:, 0].tolist())

"""Test errors with missing predictors: impute inside each split, and score the mean prediction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, ClassVar

import numpy as np

from pyrbridge.arrays import Floats
from pyrbridge.design.completed import completed
from pyrbridge.errors import FitError
from pyrbridge.frequentist.evaluation_result import Scored
from pyrbridge.frequentist.imputed_splits import MOST_IN_BATCH, majority, split_imputations
from pyrbridge.frequentist.procedures import Candidates, Learnt
from pyrbridge.frequentist.scores import score_means
from pyrbridge.frequentist.scoring_loop import Regression, Scoring, learn_or_fail, score_batch

Outcomes = Sequence[Learnt | str]  # for each of a procedure's models; text is a failure's reason


def with_imputation(scoring: Scoring, seed: int, control: Mapping[str, Any] | None) -> Scoring:
    """The scoring as it is, unless its designs have predictors to impute."""
    if not scoring.problems[0].design.imputations:
        return scoring
    parts = scoring.splits, scoring.engine, scoring.regressions, scoring.procedures
    return _ImputedScoring(*parts, seed, control)


@dataclass(frozen=True, eq=False)
class _Decided:
    """A procedure whose outcomes on the split are known."""

    names: Sequence[str]
    outcomes: Any

    def learn(self, candidates: Candidates, replicate: int) -> Any:
        return self.outcomes


@dataclass(frozen=True, eq=False)
class _ImputedScoring(Scoring):
    """All its designs have the same incomplete frame."""

    seed: int
    control: Mapping[str, Any] | None

    most_in_batch: ClassVar[int | None] = MOST_IN_BATCH

    def score(self, replicates: range) -> Scored:
        return Scored.join([self._score_split(replicate) for replicate in replicates])

    def _score_split(self, replicate: int) -> Scored:
        design, one = self.problems[0].design, range(replicate, replicate + 1)
        try:
            frames = list(
                split_imputations(design, self.splits, replicate, self.seed, with_test_rows=True)
            )
        except FitError as error:
            failed = self.empty_scores(1)
            failed.failures[:] = str(error)
            return failed
        scorings = self._with_agreed_terms([self._completed(own) for own in frames], replicate)
        means = np.full((len(frames), 1, len(self.problems), len(design.rows)), np.nan)
        parts = [score_batch(own, one, out) for own, out in zip(scorings, means, strict=True)]
        return self._pooled(parts, means.mean(axis=0)[0], one)

    def _completed(self, filled: Floats) -> Scoring:
        regressions = [
            Regression.of(
                completed(problem.design, filled),
                problem.family,
                self.engine,
                self.control,
                many_samples=False,
            )
            for problem in self.problems[: len(self.regressions)]
        ]
        procedures = [
            (procedure, replace(c, problem=replace(c.problem, design=completed(c.design, filled))))
            for procedure, c in self.procedures
        ]
        return Scoring(self.splits, self.engine, regressions, procedures)

    def _with_agreed_terms(self, scorings: list[Scoring], replicate: int) -> list[Scoring]:
        """Run each procedure on each imputation, and keep the terms that most of them choose."""
        decided: list[list[Any]] = [[] for _ in scorings]
        for p, (procedure, candidates) in enumerate(self.procedures):
            found = [learn_or_fail(*scoring.procedures[p], replicate) for scoring in scorings]
            by_model = [_agreed(own, candidates.design.terms) for own in zip(*found, strict=True)]
            for own, scoring, *outcomes in zip(decided, scorings, *by_model, strict=True):
                own.append((_Decided(procedure.names, outcomes), scoring.procedures[p][1]))
        return [replace(s, procedures=own) for s, own in zip(scorings, decided, strict=True)]

    def _pooled(self, parts: list[Scored], means: Floats, one: range) -> Scored:
        """`means` [models, rows] is NaN at the rows that some imputation could not predict."""
        pooled, train = self.empty_scores(1), self.splits.counts(one)
        for part in parts:
            pooled.failures[part.failures != ""] = part.failures[part.failures != ""]
        pooled.converged[:] = np.all([part.converged for part in parts], axis=0)
        pooled.terms[:] = parts[0].terms
        usable = np.flatnonzero(pooled.failures[0] == "")
        held_out, known = self.splits.held_out(one, train), ~np.isnan(means[usable]).any(axis=0)
        pooled.unscored[:] = (held_out * ~known).sum()
        separately = np.mean([part.values[0] for part in parts], axis=0)
        for m in usable.tolist():
            mean = np.where(known, means[m], means[m, known].mean())[None]
            (values,), (curve,) = score_means(self.problems[m], mean, train, held_out * known)
            if pooled.calibration:
                only = np.zeros(1, np.int64)
                pooled.calibration.record(only, m, self.problems[m], mean, held_out * known)
            # A mean prediction has no PRESS, so that is the mean of the imputations' own.
            pooled.values[0, m] = np.where(np.isnan(values), separately[m], values)
            if not np.isnan(pooled.values[0, m]).any():
                pooled.roc_sums[m] = *curve, 1
        return pooled


def _agreed(outcomes: Outcomes, terms: Sequence[str]) -> Outcomes:
    """One model's outcome in each imputation, with the terms that most of them have."""
    learnt = [outcome for outcome in outcomes if isinstance(outcome, Learnt)]
    if len(learnt) < len(outcomes):
        return [next(outcome for outcome in outcomes if isinstance(outcome, str))] * len(outcomes)
    held = np.array([[term in own for term in terms] for own in (set(x.terms) for x in learnt)])
    agreed = list(compress(terms, majority(held)))
    return [replace(outcome, terms=agreed) for outcome in learnt]

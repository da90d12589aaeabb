"""The subset search alone, on any model's predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pyrbridge.arrays import Floats
from pyrbridge.design.build import build_design
from pyrbridge.design.design import Design
from pyrbridge.design.predictors import Predictors, predictors_of
from pyrbridge.errors import InputError, listing
from pyrbridge.fitthefit.approximator import ApproximatorSettings
from pyrbridge.fitthefit.approximator_options import ApproximatorName, approximator_settings
from pyrbridge.fitthefit.search import Direction, plan_search, run_search
from pyrbridge.fitthefit.trees.scoring import Score
from pyrbridge.options import Engine
from pyrbridge.results import Result, Table
from pyrbridge.running.start import start_call
from pyrbridge.storage.archive import PathLike

LEAST_RECOVERED = 0.5  # of the fit's variance, by the best subset, for a ranking to be trusted


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class SubsetSearchResult(Result, tag="fitthefit.subset_search"):
    """`path` has the best subset of each size: its `terms`, its `r2` against the fit, and whether
    the runner-up is a `near_tie`. `contenders` lists the best few of each size."""

    design: Design
    direction: Direction
    approximator: ApproximatorSettings
    path: pd.DataFrame
    contenders: pd.DataFrame

    @property
    def score(self) -> str:
        """How the subsets were scored."""
        return self.approximator.score

    def search_target(self) -> tuple[Predictors, Floats]:
        """The rows that the approximator saw, and the fit that it approximated."""
        return predictors_of(self.design), self.design.y

    @property
    def terms(self) -> list[str]:
        """The candidates."""
        return list(self.design.variables)

    @property
    def order(self) -> list[str]:
        """Terms as they entered. Going backward, the last survivor comes first."""
        if self.direction == "all":
            raise InputError(
                'direction="all" gives no order, since its subsets need not be nested. '
                "The best subset of each size is in .path."
            )
        return list(self.path["terms"].iloc[-1])

    def _search_line(self) -> str:
        kind = "all-subsets" if self.direction == "all" else self.direction
        scored = f"scored {self.score.replace('_', ' ')}"
        how = scored if self.approximator.name == "big_tree" else f"with {self.approximator.noun}"
        return f"{kind} search over {len(self.terms):,} terms, {how}"

    def _recovered(self) -> float | None:
        """The best R², unless `max_size` cut the path short while it was still climbing."""
        r2 = self.path["r2"]
        cut_short = self.provenance.options["max_size"] < len(self.terms) and r2.idxmax() == len(r2)
        return None if cut_short else r2.max()

    @property
    def can_choose(self) -> bool:
        """False if so little of the fit is recovered that the order and any choice are guesses."""
        recovered = self._recovered()
        return recovered is None or bool(recovered >= LEAST_RECOVERED)

    def headline(self) -> str:
        return f"Subsets that fit the fit: {self._search_line()}"

    def _path_table(self) -> pd.DataFrame:
        table = self.path.assign(terms=self.path["terms"].map(", ".join))
        if self.direction == "all":
            return table
        return table.assign(terms=self.order).rename(columns={"terms": "adds"})

    def captioned_tables(self) -> list[Table]:
        caption = (
            f"R² is the share of the full fit's variance that {self.approximator.noun} on the "
            "subset recovers. It is not an R² for the response."
        )
        return [Table("path", "Best subset of each size", self._path_table(), caption)]

    def caveats(self) -> list[str]:
        """The notes that call for care."""
        caveats = []
        if not self.can_choose:
            caveats.append(
                f"The search cannot choose among the terms: with {self.approximator.noun} it "
                f"recovers only {max(self._recovered() or 0, 0):.0%} of the fit's variance, so "
                "terms that matter may be ranked low or left out."
            )
        if self.path["near_tie"].any():
            caveats.append(
                "At a near-tie the runner-up is so close that it could as well have won."
            )
        if (self.approximator.name, self.score) == ("big_tree", "in_sample"):
            caveats.append("In sample, a tree scores well even on an irrelevant continuous term.")
        return caveats

    def notes(self) -> list[str]:
        notes = self.caveats()
        if interactions := [
            term for term in self.design.terms if term not in self.design.variables
        ]:
            notes.append(
                f"Trees find interactions themselves, so the variables of {listing(interactions)} "
                "are the candidates."
            )
        return [*notes, *self.design.notes()]


def search_subsets(
    X: Any,
    fitted: Any,
    *,
    direction: Direction = "forward",
    max_size: int | None = None,
    approximator: ApproximatorName | None = None,
    score: Score | None = None,
    folds: int | None = None,
    min_leaf: int | Sequence[int] | None = None,
    engine: Engine | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
) -> SubsetSearchResult:
    """Find, for each size, the columns of `X` from which trees best recover `fitted`.

    `fitted` holds any model's predictions at the rows of `X`. A formula and data work too.

    direction: "forward", "backward", or "all" subsets, up to `max_size` terms. With over 30
        terms, the ensemble's path by default stops five past those that its screen finds.
    approximator: "ensemble", a sum of trees, or "big_tree", which the four options below imply.
    score: "held_out" (the default) scores each big tree on rows that it did not see.
        "in_sample" is the published method, which favours continuous columns.
    folds: for held-out scores; by default from 10 on few rows to 2 on many.
    min_leaf: the fewest rows in a leaf. Given several, each subset takes its best. By default 2,
        and held out also the square root of the number of rows.
    engine: "native" (the default), or "r" for rpart's big trees.
    """
    design = build_design(X, fitted, family="gaussian", aliasing="duplicates")
    if design.offset is not None:
        raise InputError("search_subsets takes no offset. Subtract it from the fitted values.")
    predictors = predictors_of(design)
    settings = approximator_settings(approximator, predictors.rows, score, folds, min_leaf, engine)
    search = plan_search(len(predictors.terms), settings, engine, direction, max_size)
    call, executor = start_call(
        "search_subsets",
        design,
        search.described(),
        engine=search.engine,
        seed=seed,
        n_jobs=n_jobs,
        progress=progress,
        checkpoint=checkpoint,
    )
    trees = settings.build(predictors, design.y, search.engine, call.seed, executor)
    path, contenders = run_search(search, predictors, trees, trees.shortlist())
    return SubsetSearchResult(
        design=design,
        direction=search.direction,
        approximator=settings,
        path=path,
        contenders=contenders,
        provenance=call.provenance(trees.r_versions(), random=settings.random_scores),
    )

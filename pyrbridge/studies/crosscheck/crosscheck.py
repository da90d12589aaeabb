"""`crosscheck`: would R say the same on these data?"""

import inspect
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import pyrbridge as pr
from pyrbridge.design.build import build_design
from pyrbridge.design.design import Design
from pyrbridge.errors import DataWarning, InputError, listing
from pyrbridge.options import check_choice
from pyrbridge.results import Result
from pyrbridge.running.seeds import resolve_seed
from pyrbridge.storage.archive import PathLike
from pyrbridge.studies.crosscheck.findings import (
    Disagreement,
    Findings,
    first_wrong_figure,
    side_by_side,
)

# Each verb, and how much resampling it does here by default. Replicates are compared one by one,
# so a few are as telling as the many that an estimate needs, and R is slow.
VERBS: dict[str, dict[str, int]] = {
    "stepwise": {},
    "frequentist_pip": {"replicates": 50},
    "evaluate": {"replicates": 50},
    "bayesian_pip": {},
    "fit_the_fit": {},
    "search_subsets": {},
    "stability_selection": {},
    "inclusion_path": {"replicates": 6, "permutations": 2},
    "noise_baseline": {"replicates": 10, "permutations": 5},
    "compare": {"replicates": 50},
}

_FOR_R_ALONE = ("control", "sampler")
_LOOPS = {
    "stability_selection": "subsamples",
    "inclusion_path": "observed",
    "noise_baseline": "observed",
}


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class CrosscheckResult(Result, tag="crosscheck.result"):
    """`table` has a row for each figure compared. `native` and `r` are the verb's two results,
    and `disagreement` is the first, or None."""

    verb: str
    native: Any
    r: Any
    table: pd.DataFrame
    disagreement: Disagreement | None
    remarks: list[str]
    models: dict[str, Design]  # of `evaluate`, whose result keeps none

    @property
    def agrees(self) -> bool:
        return self.disagreement is None and bool(self.table["agrees"].all())

    @property
    def summary(self) -> pd.DataFrame:
        """For each quantity: how many figures agree, and the one nearest its tolerance."""
        table = self.table
        strain = (table["difference"] / table["tolerance"]).fillna(0.0)
        worst = table.loc[strain.groupby(table["quantity"], sort=False).idxmax()]
        counts = table.groupby("quantity", sort=False)["agrees"].agg(figures="size", agreeing="sum")
        closest = worst.set_index("quantity")[["item", "difference", "tolerance"]]
        return counts.join(closest.rename(columns={"item": "worst"}))

    def to_r_script(self, path: PathLike) -> Path:
        """Write a script that gives R's figures under plain `Rscript`, and return its path.

        `path` is a name ending in ".R", or a folder. The data go into a folder beside the script.
        """
        from pyrbridge.studies.crosscheck.script_export import write_script

        return write_script(self, path)

    def headline(self) -> str:
        verdict = "agrees" if self.agrees else "DISAGREES"
        return f"Crosscheck of {self.verb}: the native engine {verdict} with R"

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"Agreement": self.summary, "Figures": self.table}

    def notes(self) -> list[str]:
        return [*self.caveats(), f"Both ran: {self.r.headline()}.", *self.remarks]

    def caveats(self) -> list[str]:
        return [str(self.disagreement)] if self.disagreement else []


def crosscheck(
    verb: Callable[..., Any] | str,
    *arguments: Any,
    script: PathLike | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> CrosscheckResult:
    """Run `verb(*arguments, **options)` in both engines on the same splits, and compare.

    Figures must agree exactly where the method is exact, and within their Monte Carlo error
    where it is not. `replicates` defaults to fewer than in the verb itself.

    Args:
        verb: `pr.frequentist_pip`, say, or its name. Any verb with two engines will do.
        script: Where to write a stand-alone R script with its data: see `.to_r_script`.
    """
    name = check_choice("verb", getattr(verb, "__name__", verb), VERBS)
    function = getattr(pr, name)
    if taken := [option for option in ("engine", "checkpoint") if options.get(option) is not None]:
        raise InputError(f"crosscheck runs both engines afresh. Leave {listing(taken)} out.")
    # Both runs read the options, so none may be used up by the first.
    options = {k: list(v) if isinstance(v, Iterator) else v for k, v in options.items()}
    lighter = dict(VERBS[name])
    if not isinstance(options.get("splits"), str | None):
        lighter.pop("replicates", None)
    running: dict[str, Any] = {"n_jobs": n_jobs, "progress": progress}
    options = lighter | options | running | {"seed": resolve_seed(seed), "engine": "r"}
    try:
        given = inspect.signature(function).bind(*arguments, **options).arguments
    except TypeError as error:
        raise InputError(f"{name} cannot take these arguments: {error}.") from None

    shared = {k: v for k, v in options.items() if k not in _FOR_R_ALONE}
    native = function(*arguments, **shared | {"engine": "native"})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)  # the first run gave them
        try:
            r = function(*arguments, **options)
        except InputError as error:
            raise InputError(f"There is nothing from R to check against. {error}") from None
        models = _models(given, r) if name == "evaluate" else {}
    findings = _check(name, native, r, models, running)

    provenance = replace(
        r.provenance,
        verb="crosscheck",
        engine="native and r",
        options={"verb": name, **r.provenance.options},
        versions=native.provenance.versions | r.provenance.versions,
    )
    result = CrosscheckResult(
        verb=name,
        native=native,
        r=r,
        table=pd.concat(findings.tables, ignore_index=True),
        disagreement=findings.first,
        remarks=findings.remarks,
        models=models,
        provenance=provenance,
    )
    if script is not None:
        result.to_r_script(script)
    return result


def _models(given: Mapping[str, Any], result: Any) -> dict[str, Design]:
    """The designs that `evaluate` built, on the rows that they share."""
    formula, designs = given["formula"], {}
    named = {str(k): v for k, v in formula.items()} if isinstance(formula, Mapping) else {}
    for name, _ in result.models:
        source = named[name] if isinstance(named.get(name), str | Design) else formula
        about: Any = {k: given.get(k) for k in ("data", "family", "weights", "groups")}
        design = build_design(source, **about)
        designs[name] = design.take(np.flatnonzero(np.isin(design.rows, result.splits.rows)))
    return designs


def replicates_of(verb: str, result: Any) -> Any:
    """The result of the replicate loop that `verb` is built on, or else `result` itself."""
    return getattr(result, _LOOPS[verb]) if verb in _LOOPS else result


def _check(
    verb: str, native: Any, r: Any, models: dict[str, Design], running: dict[str, Any]
) -> Findings:
    # Each check loads only the kernels of its own verb.
    if verb == "compare":
        return _check_each_approach(native, r, running)
    if verb == "bayesian_pip":
        from pyrbridge.studies.crosscheck.posteriors import check_posteriors

        return check_posteriors(native, r)
    if verb in ("fit_the_fit", "search_subsets"):
        from pyrbridge.studies.crosscheck.subsets import check_subsets

        return check_subsets(native, r, **running)
    if verb == "evaluate":
        from pyrbridge.studies.crosscheck.scores import check_scores

        return check_scores(native, r, models)
    from pyrbridge.studies.crosscheck.searches import check_replicates, check_stepwise

    if verb == "stepwise":
        return check_stepwise(native, r)
    found = check_replicates(replicates_of(verb, native), replicates_of(verb, r))
    if not len(getattr(r, "shadows", ())):
        return found
    noise = side_by_side("noise", r.noise.columns, native.noise.mean(), r.noise.mean(), 1e-12)
    first = found.first or first_wrong_figure([noise])
    return Findings([*found.tables, noise], first, found.remarks)


def _check_each_approach(native: Any, r: Any, running: dict[str, Any]) -> Findings:
    tables, firsts, remarks = [], [], []
    for name, theirs in r.results.items():
        found = _check(theirs.provenance.verb, native.results[name], theirs, {}, running)
        tables += [table.assign(quantity=f"{name} " + table["quantity"]) for table in found.tables]
        firsts += [replace(first, method=first.method or name) for first in [found.first] if first]
        remarks += found.remarks
    return Findings(tables, firsts[0] if firsts else None, remarks)

"""`crosscheck`: would R say the same on these data?"""

import inspect
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from pyrbridge.design.design import Design
from pyrbridge.errors import DataWarning, InputError, listing
from pyrbridge.results import Result, Table
from pyrbridge.running.execution import Executor
from pyrbridge.running.seeds import resolve_seed
from pyrbridge.storage.archive import PathLike
from pyrbridge.studies.crosscheck.catalogue import find_checked
from pyrbridge.studies.crosscheck.findings import BothEngines, Disagreement
from pyrbridge.studies.crosscheck.script_export import write_script

_FOR_R_ALONE = ("control", "sampler")


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class CrosscheckResult(Result, tag="crosscheck.result"):
    """`table` has a row for each figure compared. `native` and `r` are the function's two results,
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
        share_used = (table["difference"] / table["tolerance"]).fillna(0.0)
        worst = table.loc[share_used.groupby(table["quantity"], sort=False).idxmax()]
        counts = table.groupby("quantity", sort=False)["agrees"].agg(figures="size", agreeing="sum")
        closest = worst.set_index("quantity")[["item", "difference", "tolerance"]]
        return counts.join(closest.rename(columns={"item": "worst"}))

    def to_r_script(self, path: PathLike) -> Path:
        """Write a script that gives R's figures under plain `Rscript`, and return its path.

        `path` is a name ending in ".R", or a folder. The data go into a folder beside the script.
        """
        if self.r.provenance.options.get("impute"):
            raise InputError("An R script cannot repeat the imputations. Leave impute out.")
        both = BothEngines(self.native, self.r, self.models)
        return write_script(find_checked(self.verb).script(both, self.table), path)

    def headline(self) -> str:
        verdict = "agrees" if self.agrees else "DISAGREES"
        return f"Crosscheck of {self.verb}: the native engine {verdict} with R"

    def captioned_tables(self) -> list[Table]:
        agreement = (
            "For each quantity, how many figures agree, and the one that uses most of its "
            "tolerance."
        )
        return [
            Table("agreement", "Agreement", self.summary, agreement),
            Table("figures", "Figures", self.table, "Each number from both engines."),
        ]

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
    where it is not. `replicates` defaults to fewer than in the function itself.

    Args:
        verb: `pr.frequentist_pip`, say, or its name. Any function with two engines will do.
        script: Where to write a stand-alone R script with its data: see `.to_r_script`.
    """
    checked = find_checked(getattr(verb, "__name__", verb))
    function, name = checked.function, checked.function.__name__
    if taken := [option for option in ("engine", "checkpoint") if options.get(option) is not None]:
        raise InputError(f"crosscheck runs both engines afresh. Leave {listing(taken)} out.")
    # Both runs read the options, so none may be used up by the first.
    options = {k: list(v) if isinstance(v, Iterator) else v for k, v in options.items()}
    lighter = dict(checked.defaults)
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
        models = checked.designs(given, r)
    findings = checked.check(BothEngines(native, r, models, Executor(n_jobs, progress)))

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

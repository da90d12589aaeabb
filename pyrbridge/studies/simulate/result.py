"""The result of `simulate`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pyrbridge.errors import InputError, listing
from pyrbridge.options import check_choice, check_count
from pyrbridge.results import Result, Table

MEASURES = ("power", "fdr", "exact", "size", "brier")

# A normal sample's median has an error of this many interquartile ranges over the root of its size.
_MEDIAN_ERROR = 0.929


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class SimulationResult(Result, tag="simulate.result"):
    """Tables are indexed by the settings that vary between `scenarios`, and by method.

    `calls` has a row for each run of a method, and `records` one for each predictor in it.
    """

    scenarios: pd.DataFrame
    calls: pd.DataFrame
    records: pd.DataFrame

    @property
    def methods(self) -> list[str]:
        return list(self.calls["method"].unique())

    @property
    def varied(self) -> list[str]:
        """The settings that tell the scenarios apart."""
        scenarios = self.scenarios
        own = scenarios.groupby("truth").nunique().max() > 1  # defaults differ between truths
        return ["truth"] * (scenarios["truth"].nunique() > 1) + list(own.index[own])

    @cached_property
    def _labelled(self) -> pd.DataFrame:
        calls = self.calls.join(self.scenarios[self.varied], on="scenario")
        return calls[[*self.varied, "method", "replicate", "seconds", "reason"]]

    @cached_property
    def terms(self) -> pd.DataFrame:
        """For each predictor in each run: whether it is `active` and `selected`, and its `pip`."""
        keys = self._labelled[self._labelled["reason"] == ""].drop(columns=["seconds", "reason"])
        terms = keys.join(self.records.set_index("run"), how="inner")
        return terms.rename_axis("run")

    @cached_property
    def runs(self) -> pd.DataFrame:
        """Each method's measures on each data set. A failed run has none."""
        terms = self.terms
        active, selected = terms["active"], terms["selected"]
        counts = {"found": active & selected, "active": active, "size": selected}
        sums = pd.DataFrame(counts).groupby("run").sum()
        measures = {
            "power": sums["found"] / sums["active"],
            "fdr": (sums["size"] - sums["found"]) / sums["size"].clip(lower=1),
            "exact": (active == selected).groupby("run").all().astype(float),
            "size": sums["size"],
            "brier": ((terms["pip"] - active) ** 2).groupby("run").mean(),
        }
        return self._labelled.drop(columns="reason").join(pd.DataFrame(measures))

    @property
    def failures(self) -> pd.DataFrame:
        """The runs that are left out, and why."""
        failed = self._labelled[self._labelled["reason"] != ""]
        return failed.drop(columns="seconds").reset_index(drop=True)

    @property
    def table(self) -> pd.DataFrame:
        """Means over the data sets, each with its Monte Carlo error.

        `power` is the share of true terms that are found, `fdr` the share of chosen terms that are
        false, and `exact` the share of data sets with no mistake. `brier` is the mean squared
        error of the PIPs. `seconds` is a median, so that a first call's compiling does not count.
        """
        runs = self.runs.assign(seconds=self.runs["seconds"].where(self.runs["size"].notna()))
        groups = runs.groupby([*self.varied, "method"], sort=False)
        columns: dict[str, pd.Series] = {}
        for name in MEASURES:
            columns |= {name: groups[name].mean(), f"{name}_se": groups[name].sem()}
        seconds = groups["seconds"]
        spread = seconds.quantile(0.75) - seconds.quantile(0.25)
        columns["seconds"] = seconds.median()
        columns["seconds_se"] = _MEDIAN_ERROR * spread / np.sqrt(seconds.count())
        return pd.DataFrame({**columns, "failed": groups.size() - seconds.count()})

    def calibration(self, bins: int = 5) -> pd.DataFrame:
        """In each band of PIP: the mean `pip`, the share of terms that are `active`, and its
        error `se`, which allows for terms of one data set going together."""
        bins, terms = check_count("bins", bins), self.terms.dropna(subset="pip").reset_index()
        band = np.minimum(np.floor(terms["pip"] * bins + 1e-9), bins - 1)
        keys = [*self.varied, "method", "from", "to"]
        terms = terms.assign(**{"from": band / bins, "to": (band + 1) / bins})
        first = terms.groupby(keys[:-2], sort=False).ngroup()
        terms = terms.iloc[np.lexsort([terms["from"], first])]
        groups = terms.groupby(keys, sort=False)
        table = groups.agg(pip=("pip", "mean"), active=("active", "mean"), terms=("pip", "size"))
        terms = terms.assign(surprise=terms["active"] - groups["active"].transform("mean"))
        by_run = terms.groupby([*keys, "run"], sort=False)["surprise"].sum()
        spread = by_run.groupby(keys, sort=False).agg(["std", "size"])
        table.insert(2, "se", spread["std"] * np.sqrt(spread["size"]) / table["terms"])
        return table

    @property
    def pips(self) -> pd.DataFrame:
        """A row for each predictor of each data set: `active`, and each method's PIP."""
        terms = self.terms.dropna(subset="pip")
        keys = [*self.varied, "replicate", "column", "active"]
        wide = terms.pivot(index=keys, columns="method", values="pip").rename_axis(columns=None)
        return wide[[m for m in self.methods if m in wide]].reset_index("active")

    def tracking(self, first: str | None = None, second: str | None = None) -> pd.DataFrame:
        """How closely two methods' PIPs agree: by default, the first two that have any.

        `gap` is their mean absolute difference, and `same_side` the share on the same side of
        0.5. `active_shift` and `noise_shift` are the mean of `first` less `second`.
        """
        pips = self.pips
        known = list(pips.columns[1:])
        if len(known) < 2:
            raise InputError(f"Two methods with PIPs are needed, and there is [{listing(known)}].")
        first = known[0] if first is None else check_choice("first", first, known)
        others = [name for name in known if name != first]
        second = others[0] if second is None else check_choice("second", second, others)
        pips = pips.dropna(subset=[first, second])
        shift, active = pips[first] - pips[second], pips.iloc[:, 0]
        measures = {
            "gap": shift.abs(),
            "same_side": (pips[first] > 0.5) == (pips[second] > 0.5),
            "active_shift": shift.where(active),
            "noise_shift": shift.where(~active),
        }
        by_data_set = pd.DataFrame(measures).groupby([*self.varied, "replicate"]).mean()
        groups = by_data_set.groupby(self.varied or (lambda _: "all"))
        return groups.mean().join(groups.sem().add_suffix("_se"))[
            [name + suffix for name in measures for suffix in ("", "_se")]
        ]

    def headline(self) -> str:
        fixed = self.scenarios.loc[:, self.scenarios.nunique() == 1].iloc[0]
        settings = ", ".join(f"{name} {value}" for name, value in fixed.items())
        each = "" if len(self.scenarios) == 1 else f" in each of {len(self.scenarios)} scenarios"
        return f"Simulation of {self.calls['replicate'].nunique():,} data sets{each}: {settings}"

    def captioned_tables(self) -> list[Table]:
        table, with_pips = self.table, list(self.pips.columns[1:])
        tables = [
            Table(
                "rates",
                "Discovery rates",
                table[["power", "power_se", "fdr", "fdr_se", "exact", "brier", "seconds"]],
                "Means over the data sets, with Monte Carlo errors (SE). Power is the share of "
                "true terms found, FDR the share of chosen terms that are false, Exact the share "
                "of data sets with no mistake, and Brier the mean squared error of the PIPs.",
            ),
            Table(
                "measures",
                "All measures",
                table,
                "The same, with the size of the chosen set and the runs that failed.",
            ),
        ]
        if with_pips:
            caption = "In each band of PIP, the share of terms that are true (active)."
            tables.append(Table("calibration", "Calibration", self.calibration(), caption))
        if len(with_pips) > 1:
            title = f"PIPs of {with_pips[0]} against {with_pips[1]}"
            caption = (
                "The gap is the mean absolute difference, and a shift the mean of the first less "
                "the second. Same side is the share on the same side of 0.5."
            )
            tables.append(Table("tracking", title, self.tracking(), caption))
        return tables

    def notes(self) -> list[str]:
        return [
            "power: share of the true terms found. fdr: share of the chosen terms that are "
            "false. exact: share of data sets with no mistake. brier: mean squared error of the "
            "PIPs.",
            *self.caveats(),
        ]

    def caveats(self) -> list[str]:
        failed = len(self.failures)
        return [f"{failed} runs failed and are left out: see .failures."] if failed else []

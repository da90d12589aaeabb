"""The result of `frequentist_pip`, and the growing of one by more replicates."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyrbridge.arrays import Bools
from pyrbridge.design.design import Design
from pyrbridge.errors import InputError, listing
from pyrbridge.families import find_family
from pyrbridge.frequentist.batches import batch_size, check_failures, run_replicates
from pyrbridge.frequentist.plans import Search, with_margins
from pyrbridge.frequentist.replicate_loop import Rules, make_loop, tally_batch
from pyrbridge.frequentist.selectors import RSelector
from pyrbridge.frequentist.splits import Splits
from pyrbridge.frequentist.tally import Tally
from pyrbridge.options import check_choice, check_count
from pyrbridge.results import Result
from pyrbridge.running.run import Run
from pyrbridge.storage.archive import PathLike

if TYPE_CHECKING:
    from pyrbridge.frequentist.evaluation_result import EvaluationResult


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class FrequentistResult(Result, tag="frequentist.pip"):
    """Tables of terms by methods list the terms in the formula's order. Replicates count from 0,
    and a method's failed ones are in `failures` and nowhere else."""

    design: Design
    splits: Splits
    methods: dict[str, Search | RSelector | None]  # None for a Python selector, which is not saved
    rules: Rules
    step_limits: dict[str, int]  # where the rows are too few to search without one
    tally: Tally

    @cached_property
    def _usable(self) -> Bools:
        usable = np.ones(self.tally.steps.shape, np.bool_)
        for where in self.tally.failures:
            usable[where] = False
        return usable

    @cached_property
    def _counted(self) -> Bools:
        if self.rules.alpha is None:
            return self.tally.selected
        return with_margins(self.design, self.tally.significant) & self.tally.selected

    def _all_terms(self, values: np.ndarray, fill: Any = 0) -> np.ndarray:
        """Widen the last axis to the removed terms too."""
        design = self.design
        out = np.full((*values.shape[:-1], len(design.all_terms)), fill, values.dtype)
        out[..., [term not in design.aliased for term in design.all_terms]] = values
        return out

    def _by_term(self, values: np.ndarray, fill: Any = 0) -> pd.DataFrame:
        terms = pd.Index(self.design.all_terms, name="term")
        return pd.DataFrame(self._all_terms(values, fill).T, terms, list(self.methods))

    def _times(self, flags: Bools) -> np.ndarray:
        return np.count_nonzero(flags & self._usable[..., None], axis=0)

    def _share(self, flags: Bools) -> pd.DataFrame:
        return self._by_term(self._times(flags) / np.maximum(self._usable.sum(axis=0), 1)[:, None])

    def _by_replicate(self, flags: Bools) -> pd.DataFrame:
        method, replicate = np.nonzero(self._usable.T)
        index = pd.MultiIndex.from_arrays(
            [np.array(list(self.methods), object)[method], replicate], names=["method", "replicate"]
        )
        return pd.DataFrame(self._all_terms(flags[replicate, method]), index, self.design.all_terms)

    @property
    def pip(self) -> pd.DataFrame:
        """The share of replicates in which each term counts."""
        return self._share(self._counted)

    @property
    def se(self) -> pd.DataFrame:
        """The Monte Carlo error of `pip`: how it varies with the seed, not with new data."""
        pip = self.pip
        return np.sqrt(pip * (1 - pip) / self._usable.sum(axis=0))

    @cached_property
    def selected(self) -> pd.DataFrame:
        """Whether each term is in the final model, by method and replicate."""
        return self._by_replicate(self.tally.selected)

    @cached_property
    def counted(self) -> pd.DataFrame:
        """Whether it is also significant, or inside an interaction that is."""
        return self._by_replicate(self._counted)

    @property
    def sizes(self) -> pd.DataFrame:
        """The number of counted terms, replicates by methods."""
        sizes = pd.DataFrame(self._counted.sum(axis=2), columns=list(self.methods))
        return sizes.where(self._usable).rename_axis("replicate")

    def _ranked(self) -> pd.DataFrame:
        pip = self.pip
        return pip.iloc[np.argsort(-pip.to_numpy().sum(axis=1), kind="stable")]

    @property
    def core(self) -> list[str]:
        """Terms above 0.5 under every method, the highest first."""
        above = self._ranked() > 0.5
        return list(above.index[above.all(axis=1)])

    @property
    def borderline(self) -> list[str]:
        """Terms above 0.5 under some methods but not all, the highest first."""
        above = self._ranked() > 0.5
        return list(above.index[above.any(axis=1) & ~above.all(axis=1)])

    def method_name(self, method: str | None = None) -> str:
        """Check a method's name. The default is "stepwise_bic", or else the first method."""
        if method is None:
            return "stepwise_bic" if "stepwise_bic" in self.methods else next(iter(self.methods))
        return method if method in self.methods else check_choice("method", method, self.methods)

    def median_model(self, method: str | None = None) -> list[str]:
        """Terms above 0.5 under `method`, whose default is `method_name()`."""
        pip = self.pip[self.method_name(method)].sort_values(ascending=False, kind="stable")
        return list(pip.index[pip > 0.5])

    def chosen_terms(self) -> list[str]:
        return self.median_model()

    def inclusion_probabilities(self) -> pd.Series:
        return self.pip[self.method_name()]

    @property
    def positive_sign(self) -> pd.DataFrame:
        """Of the replicates that count a term, the share in which its coefficient is positive.
        NaN for a term that never counts or has several coefficients."""
        signs = self.tally.sign * self._counted
        with np.errstate(invalid="ignore"):
            return self._by_term(self._times(signs > 0) / self._times(signs != 0), np.nan)

    def top_models(self, method: str | None = None, n: int = 10) -> pd.DataFrame:
        """The sets of terms that `method` selects most often."""
        chosen = self.selected.loc[self.method_name(method)]
        seen = Counter(map(bytes, np.ascontiguousarray(chosen))).most_common(check_count("n", n))
        models = [tuple(chosen.columns[np.frombuffer(flags, np.bool_)]) for flags, _ in seen]
        shares = [times / len(chosen) for _, times in seen]
        return pd.DataFrame({"terms": models, "size": map(len, models), "frequency": shares})

    def _listed(self, reasons: Mapping[tuple[int, int], str]) -> pd.DataFrame:
        names = list(self.methods)
        rows = sorted((m, replicate, reason) for (replicate, m), reason in reasons.items())
        named = [(names[m], *rest) for m, *rest in rows]
        return pd.DataFrame(named, columns=["method", "replicate", "reason"])

    @property
    def failures(self) -> pd.DataFrame:
        """The replicates that left a method's denominator, and why."""
        return self._listed(self.tally.failures)

    @property
    def not_converged(self) -> pd.DataFrame:
        """The replicates that count although their final fit had not converged, and why."""
        reasons = ("it ran out of iterations", "it ran out of iterations, as a term separates")
        found = np.argwhere(self._usable & ~self.tally.converged).tolist()
        return self._listed(
            {(r, m): reasons[int(self.tally.separating[r, m].any())] for r, m in found}
        )

    @property
    def separation(self) -> pd.DataFrame:
        """In how many final models each term separates the response."""
        return self._by_term(self._times(self.tally.separating))

    @property
    def diagnostics(self) -> pd.DataFrame:
        """Counts of replicates by method, and the mean number of counted terms."""
        usable = self._usable
        counts = {
            "used": usable,
            "failed": ~usable,
            "not_converged": usable & ~self.tally.converged,
            "separated": usable & self.tally.separating.any(axis=2),
        }
        table = pd.DataFrame({k: v.sum(axis=0) for k, v in counts.items()}, list(self.methods))
        return table.assign(mean_size=self.sizes.mean()).rename_axis("method")

    def ladder(self, **options: Any) -> EvaluationResult:
        """Evaluate the core terms, and then each borderline term added in turn.

        The splits are this result's, and `options` go to `evaluate`. All rows had a say in
        which terms are core, so the test scores are somewhat hopeful.
        """
        from pyrbridge.frequentist.evaluate import evaluate

        terms = list(dict.fromkeys([*self.rules.keep, *self.core]))
        models = {"core": self.design.with_terms(terms)}
        for term in self.borderline:
            if term not in terms:
                terms.append(term)
                models[f"+ {term}"] = self.design.with_terms(terms)
        defaults: dict[str, Any] = {"link": self.rules.link, "seed": self.provenance.seed}
        if not options.keys() & {"replicates", "train_size", "groups"}:
            defaults["splits"] = self.splits
        if "engine" not in options:
            defaults |= {"engine": self.rules.engine, "control": self.rules.control}
        return evaluate(models, **(defaults | options))

    def extend(
        self,
        replicates: int,
        *,
        selectors: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
        checkpoint: PathLike | None = None,
    ) -> FrequentistResult:
        """Return the result with `replicates` more, as one longer call would have given it.

        Python selectors are not kept in a result: pass them again, by name, as `selectors`.
        """
        methods = {name: m or (selectors or {}).get(name) for name, m in self.methods.items()}
        if missing := [name for name, method in methods.items() if method is None]:
            raise InputError(f"Pass the selectors {listing(missing)} again, in selectors={{...}}.")
        total = len(self.splits) + check_count("replicates", replicates)
        run = Run(
            self.provenance.verb,
            self.design,
            {**self.provenance.options, "replicates": total, "extended_from": len(self.splits)},
            engine=self.rules.engine,
            seed=self.provenance.seed,
            n_jobs=n_jobs,
            progress=progress,
            checkpoint=checkpoint,
        )
        splits = self.splits.resized(total, run.seed)
        return tally_replicates(run, self.design, splits, methods, self.rules, self.tally)

    def headline(self) -> str:
        family = find_family(self.design.family, self.rules.link)
        return (
            f"Frequentist PIPs for {self.design.response} ({family}): "
            f"{len(self.splits):,} splits of {len(self.design.rows):,} rows"
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        pip, separation = self._ranked(), self.separation
        tables = {
            "Inclusion probabilities": pip,
            "Monte Carlo errors": self.se.loc[pip.index],
            "Share of positive signs": self.positive_sign.loc[pip.index],
            f"Most frequent models ({self.method_name()})": self.top_models(),
            "Replicates": self.diagnostics,
            "Separation": separation[separation.any(axis=1)],
            "Failures": self.failures.value_counts(["method", "reason"]).to_frame("replicates"),
        }
        return {title: table for title, table in tables.items() if len(table) or table is pip}

    def notes(self) -> list[str]:
        alpha = self.rules.alpha
        notes = [
            f"Core (above 0.5 under every method): {', '.join(self.core) or 'none'}.",
            f"Borderline (under some): {', '.join(self.borderline) or 'none'}.",
            "A term counts when it is selected" + (f" and has p < {alpha:g}." if alpha else "."),
            f"Monte Carlo errors are at most {self.se.to_numpy().max(initial=0):.3f}.",
        ]
        return notes + self.caveats() + self.design.notes()

    def caveats(self) -> list[str]:
        notes, totals = [], self.diagnostics.sum()
        if totals["failed"]:
            notes.append(f"{totals['failed']:.0f} fits failed and are left out: see .failures.")
        if totals["not_converged"]:
            notes.append(f"{totals['not_converged']:.0f} fits count but did not converge.")
        if totals["separated"]:
            terms = self.separation.sum(axis=1).sort_values(ascending=False, kind="stable")
            names = listing(terms.index[terms > 0])
            notes.append(f"{totals['separated']:.0f} final models are separated, by {names}.")
        for name, limit in self.step_limits.items():
            if stopped := (self.tally.steps[:, list(self.methods).index(name)] == limit).sum():
                notes.append(f"{name} ran short of rows after {limit} steps in {stopped} splits.")
        return notes


def tally_replicates(
    run: Run,
    design: Design,
    splits: Splits,
    methods: Mapping[str, Any],
    rules: Rules,
    earlier: Tally | None = None,
) -> FrequentistResult:
    """Run the replicates of `splits` that `earlier` does not cover."""
    loop = make_loop(design, splits, methods, rules, run.seed)
    before = [earlier] if earlier else []

    def assemble(parts: list[Tally]) -> FrequentistResult:
        tally = Tally.join(before + parts)
        return FrequentistResult(
            design=design,
            splits=splits.resized(len(tally.steps), run.seed),
            methods={
                k: m if isinstance(m, Search | RSelector) else None for k, m in methods.items()
            },
            rules=rules,
            step_limits={
                k: p.max_steps for k, p in zip(methods, loop.plans, strict=True) if p.capped
            },
            tally=tally,
            provenance=run.provenance(loop.engine.versions()),
        )

    searches = sum(plan.max_steps > 0 for plan in loop.plans)
    size = batch_size(loop.engine.problem, rules.engine, len(methods), searches)
    remaining = range(len(earlier.steps) if earlier else 0, len(splits))
    size = min(size, 5) if loop.selectors else size
    result = run_replicates(run, tally_batch, loop, remaining, size, assemble)
    for place, name in enumerate(methods):
        reasons = [reason for (_, m), reason in result.tally.failures.items() if m == place]
        check_failures(name, reasons, len(splits))
    return result

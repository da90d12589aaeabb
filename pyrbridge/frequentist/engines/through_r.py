"""The R engine: `step`, `lm` and `glm`, with R's own defaults."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pyrbridge.arrays import Bools, Ints
from pyrbridge.errors import InputError, listing
from pyrbridge.frequentist.engines.engine import FullFits, Selection, rows_of
from pyrbridge.frequentist.plans import Plan, model_columns
from pyrbridge.glm.fit import Fit
from pyrbridge.glm.problem import Problem
from pyrbridge.options import check_count, check_number
from pyrbridge.r.transport.bridge import r_versions, run_script


class REngine:
    def __init__(self, problem: Problem, keep: Bools, control: Mapping[str, Any] | None) -> None:
        self.problem, self._keep = problem, np.flatnonzero(keep) + 1
        control = dict(control or {})
        if unknown := control.keys() - {"epsilon", "maxit"}:
            raise InputError(f"control has {listing(unknown)}. It takes 'epsilon' and 'maxit'.")
        check_number("control['epsilon']", control.get("epsilon", 1))
        check_count("control['maxit']", control.get("maxit", 1))
        design = problem.design
        self._response = {
            "family": problem.family.name,
            "link": problem.family.link.name,
            "y": design.y,
            "trials": design.trials,
            "weights": design.weights,
            "offset": design.offset,
            "control": control or None,
        }

    def versions(self) -> dict[str, str]:
        return r_versions()

    def select(self, counts: Ints, plans: Sequence[Sequence[Plan]]) -> list[list[Selection]]:
        samples = [rows_of(count) for count in counts]
        jobs = [(s, plan) for s, own in enumerate(plans) for plan in own]
        paths = self._paths(samples, jobs)
        ends = [(s, path) for (s, _), path in zip(jobs, paths, strict=True) if "error" not in path]
        fits = iter(
            self._fits(samples, [(s, model_columns(self.problem, p["terms"])) for s, p in ends])
        )
        selections: list[list[Selection]] = [[] for _ in plans]
        for (s, _), path in zip(jobs, paths, strict=True):
            if "error" in path:
                selection = Selection(
                    [], Fit.failed(self.problem, f"R: {path['error'][0]}"), [], []
                )
            else:
                selection = Selection(path["terms"], next(fits), path["moved"], path["criteria"])
            selections[s].append(selection)
        return selections

    def fit_full(self, counts: Ints) -> FullFits:
        columns = model_columns(self.problem, range(len(self.problem.design.terms)))
        fits = self._fits(list(map(rows_of, counts)), [(s, columns) for s in range(len(counts))])
        full = FullFits.empty(len(counts), self.problem.width)
        for s, fit in enumerate(fits):
            full.coefficients[s] = np.nan if np.isnan(fit.deviance) else 0.0
            full.coefficients[s, fit.columns] = fit.coefficients
            full.roots[s][: len(fit.columns), fit.columns] = fit.root.T
            full.converged[s], full.failures[s] = fit.converged, fit.failure
        return full

    def deviances_without(self, counts: Ints, fit: Fit, terms: Sequence[int]) -> list[float]:
        owner = self.problem.owner[fit.columns]
        models = [(0, fit.columns[owner != term]) for term in terms]
        return [smaller.deviance for smaller in self._fits([rows_of(counts)], models)]

    def _paths(self, samples: list[Ints], jobs: list[tuple[int, Plan]]) -> list[dict[str, Any]]:
        paths: list[dict[str, Any]] = [
            {"terms": np.flatnonzero(plan.start).tolist(), "moved": [], "criteria": []}
            for _, plan in jobs
        ]
        searches = {
            position: {
                "sample": s + 1,
                "start": np.flatnonzero(plan.start) + 1,
                "direction": ("both" if plan.add else "backward") if plan.drop else "forward",
                "k": plan.penalty(len(samples[s])),
                "steps": plan.max_steps,
            }
            for position, (s, plan) in enumerate(jobs)
            if plan.drop or plan.add
        }
        if searches:
            design = self.problem.design
            found = run_script(
                "step",
                "run_searches",
                model={**design.r_model(), "intercept": design.intercept, "keep": self._keep},
                response=self._response,
                samples=[rows + 1 for rows in samples],
                searches=list(searches.values()),
            )
            for position, path in zip(searches, found, strict=True):
                paths[position] = (
                    path if "error" in path else {k: v.tolist() for k, v in path.items()}
                )
        return paths

    def _fits(self, samples: list[Ints], models: list[tuple[int, Ints]]) -> list[Fit]:
        problem = self.problem
        if not models:
            return []
        found = run_script(
            "step",
            "run_fits",
            pool=problem.gather(np.arange(len(problem.y))).T,
            owner=problem.owner + 1,
            n_terms=len(problem.design.terms),
            response=self._response,
            samples=[rows + 1 for rows in samples],
            models=[{"sample": s + 1, "columns": columns + 1} for s, columns in models],
        )
        return [self._as_fit(fit) for fit in found]

    def _as_fit(self, fit: dict[str, Any]) -> Fit:
        if "error" in fit:
            return Fit.failed(self.problem, f"R: {fit['error'][0]}")
        dispersion, deviance, df, converged, blown_up = fit["figures"].tolist()
        return Fit(
            columns=fit["columns"].astype(np.int64) - 1,
            coefficients=fit["coefficients"],
            root=fit["root"],
            dispersion=dispersion,
            deviance=deviance,
            residual_df=int(df),
            converged=bool(converged),
            p_values=fit["p_values"],
            failure="R's glm blew up, to a deviance above the null model's" if blown_up else "",
        )

"""The tables that an exported R script reads. Rows and terms count from 1, as in R."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyrbridge.design.design import Design
from pyrbridge.errors import InputError, listing
from pyrbridge.studies.crosscheck.findings import side_by_side

if TYPE_CHECKING:
    from pyrbridge.studies.crosscheck.crosscheck import CrosscheckResult

Tables = dict[str, pd.DataFrame]

_SAME = 1e-6  # relative: R on the same data, but for rounding


def tables_for(check: "CrosscheckResult") -> tuple[str, Tables]:
    """The kind of script, and its tables by file name."""
    if check.verb == "compare":
        raise InputError("A script covers one method. Crosscheck that method's own verb.")
    kind, build = _KINDS.get(check.verb, ("pip", _for_pips))
    tables, figures = build(check)
    sampled = check.verb == "bayesian_pip" and check.r.draws
    floor = _SAME * np.minimum(figures.groupby("quantity")["r"].transform("max").abs(), 1e-3)
    tolerance = np.fmax(_SAME * figures["r"].abs(), np.fmax(floor, 1e-12))
    if sampled:  # one more chain of the same length
        tolerance = np.sqrt(2) * figures["tolerance"]
    expected = figures[["quantity", "item", "native", "r"]].assign(tolerance=tolerance)
    return kind, {**tables, "expected": expected.assign(item=_text(figures["item"]))}


def _text(values: Iterable[Any]) -> list[str]:
    """Marked as text, for R and for spreadsheets alike."""
    return [f"'{value}" for value in values]


def _rows_of(check: "CrosscheckResult", wanted: Mapping[str, Iterable[str] | None]) -> pd.DataFrame:
    """The figures of these quantities, for the items listed or else for all."""
    table = check.table
    parts = [(table[table["quantity"] == quantity], items) for quantity, items in wanted.items()]
    return pd.concat(p if items is None else p[p["item"].isin(list(items))] for p, items in parts)


def _model(design: Design, link: str, keep: Iterable[str], control: Any, **settings: Any) -> Tables:
    safe = design.r_model()
    data: dict[str, Any] = {"y": design.y, "trials": design.trials, "weights": design.weights}
    data = {k: v for k, v in {**data, "offset": design.offset}.items() if v is not None}
    variables, levels = [], []
    for (name, raw), (column, coded) in zip(
        design.frame.items(), safe["frame"].items(), strict=True
    ):
        factor = raw.dtype == "category"
        data[column] = _text(raw) if factor else raw.to_numpy()
        levels += [(column, level) for level in _text(raw.cat.categories if factor else [])]
        variables.append((column, *_text([name]), 0 if factor else raw.iloc[0] - coded.iloc[0]))
    terms = {"label": _text(design.terms), "variables": list(map(":".join, safe["terms"]))}
    settings |= {"family": design.family, "link": link, "intercept": design.intercept}
    return {
        "data": pd.DataFrame(data),
        "variables": pd.DataFrame(variables, columns=["column", "name", "centre"]),
        "levels": pd.DataFrame(levels, columns=["column", "level"]),
        "terms": pd.DataFrame({**terms, "keep": np.isin(design.terms, list(keep))}),
        "settings": pd.DataFrame([settings | (control or {})]),
    }


def _methods(design: Design, searches: Mapping[str, Any], keep: Any, rows: int) -> pd.DataFrame:
    """`k` is the penalty, or NA for BIC's."""
    from pyrbridge.frequentist.plans import make_plan, term_mask

    table = []
    for name, search in searches.items():
        plan = make_plan(search, design, term_mask(design, keep, "keep"), rows, name)
        direction = ("both" if plan.add else "backward") if plan.drop else "forward"
        k = np.nan if plan.criterion == "bic" else plan.penalty(rows)
        start = " ".join(map(str, np.flatnonzero(plan.start) + 1))
        table.append((*_text([name, start]), direction, k, plan.max_steps))
    return pd.DataFrame(table, columns=["name", "start", "direction", "k", "steps"])


def _listed(design_rows: Any, splits: Iterable[Any]) -> pd.DataFrame:
    rows = [np.searchsorted(design_rows, np.sort(split)) + 1 for split in splits]
    replicate = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    return pd.DataFrame({"replicate": replicate, "row": np.concatenate(rows)})


def _for_stepwise(check: "CrosscheckResult") -> tuple[Tables, pd.DataFrame]:
    from pyrbridge.frequentist.plans import Search
    from pyrbridge.frequentist.resampling import held_terms

    r, options = check.r, check.r.provenance.options
    design, keep = r.design, held_terms(r.design, options["keep"])
    search = Search(*(options[name] for name in ("criterion", "direction", "start", "max_steps")))
    tables = _model(design, r.link, keep, options["control"], test=options["test"])
    tables["methods"] = _methods(design, {"stepwise": search}, keep, len(design.rows))
    tables["separated"] = pd.DataFrame({"term": [design.terms.index(t) + 1 for t in r.separating]})
    steps = [f"step {step}" for step in range(len(r.criteria))]
    wanted = {"criterion": steps, "selected": None, "coefficient": design.terms, "p-value": None}
    return tables, _rows_of(check, wanted)


def _for_pips(check: "CrosscheckResult") -> tuple[Tables, pd.DataFrame]:
    from pyrbridge.frequentist.plans import Search
    from pyrbridge.studies.crosscheck.crosscheck import replicates_of

    r = replicates_of(check.verb, check.r)
    design, rules = r.design, r.rules
    if own := [name for name, method in r.methods.items() if not isinstance(method, Search)]:
        raise InputError(
            f"A script can hold stepwise searches, but not {listing(own)}. Leave it out."
        )
    settings = {"test": rules.test if rules.alpha else "wald", "alpha": rules.alpha}
    tables = _model(
        design, rules.link, rules.keep, rules.control, **settings, replicates=len(r.splits)
    )
    tables["methods"] = _methods(design, r.methods, rules.keep, r.splits.training_rows)
    tables["train"] = _listed(design.rows, r.splits)
    separated = np.argwhere(r.tally.separating) + np.array([0, 1, 1])
    tables["separated"] = pd.DataFrame(separated, columns=["replicate", "method", "term"])
    items = [f"{method}: {term}" for method in r.methods for term in design.terms]
    return tables, _rows_of(check, {"pip": items, "replicates used": None})


def _for_scores(check: "CrosscheckResult") -> tuple[Tables, pd.DataFrame]:
    from pyrbridge.studies.crosscheck.scores import model_labels

    r, splits = check.r, check.r.splits
    tables = {
        "models": pd.DataFrame({"name": _text(model_labels(r))}),
        "train": _listed(splits.rows, splits),
        "test": _listed(splits.rows, map(splits.test_rows, range(len(splits)))),
    }
    for number, (name, link) in enumerate(r.models, 1):
        control = r.provenance.options["control"]
        own = _model(check.models[name], link, (), control, replicates=len(splits))
        tables |= {f"model-{number}/{file}": table for file, table in own.items()}
    return tables, check.table


def _for_bms(check: "CrosscheckResult") -> tuple[Tables, pd.DataFrame]:
    from pyrbridge.bayesian.engines.through_bms import BmsSearch
    from pyrbridge.bayesian.regression import Regression

    r, design = check.r, check.r.design
    regression = Regression(design, r.space)
    mcmc = (r.provenance.options["sampler"] or "bd") if r.draws else "enumerate"
    problem = BmsSearch(r.space, regression, r.g_prior, mcmc, 1).problem
    data, real = problem.data.copy(), slice(1, problem.real + 1)
    if design.intercept and design.weights is None:
        data[:, 0] = design.y if design.offset is None else design.y - design.offset
        data[:, real] = design.recoding.matrix + design.recoding.centres
    else:
        data[:, real] /= regression.units
    settings = {"g": problem.g, "mprior": problem.mprior, "mcmc": mcmc, "draws": r.draws}
    tables = {
        "data": pd.DataFrame(data, columns=["y", *(f"v{j}" for j in range(1, data.shape[1]))]),
        "terms": pd.DataFrame({"label": _text(design.terms), "keep": r.space.kept}),
        "prior_size": pd.DataFrame({"value": problem.mprior_size}),
        "settings": pd.DataFrame([{**settings, "seed": (r.provenance.seed or 0) % 2**31}]),
    }
    wanted = dict.fromkeys(["pip", "post_mean", "post_sd"], design.terms)
    return tables, _rows_of(check, {**wanted, "probability of size": None})


def _for_subsets(check: "CrosscheckResult") -> tuple[Tables, pd.DataFrame]:
    from pyrbridge.fitthefit.trees.big_trees import CP, min_split
    from pyrbridge.running.execution import Executor
    from pyrbridge.studies.crosscheck.subsets import big_tree_settings

    r, tree = check.r, big_tree_settings(check.r)
    predictors, fit = r.search_target()
    approximator = tree.build(predictors, fit, "r", r.provenance.seed or 0, Executor())
    trees, held, leaves = approximator.trees, np.array(approximator.held), tree.min_leaf
    predictors = trees.predictors
    columns = [f"v{j + 1}" for j in range(len(predictors.names))]
    data = pd.DataFrame(predictors.values.T, columns=columns)
    data.insert(0, "fit", list(map(float.hex, trees.y)))
    data.insert(1, "fold", np.arange(1, len(held) + 1) @ held)
    about = {"name": _text(predictors.names), "levels": predictors.levels}
    settings = {"cp": CP, "direction": r.direction, "max_size": len(r.path)}
    tables = {
        "data": data,
        "variables": pd.DataFrame({"column": columns, **about, "term": predictors.owner + 1}),
        "terms": pd.DataFrame({"label": _text(predictors.terms)}),
        "leaves": pd.DataFrame({"minbucket": leaves, "minsplit": map(min_split, leaves)}),
        "settings": pd.DataFrame([settings]),
    }
    sizes = [f"size {size}" for size in r.path.index]
    return tables, side_by_side("best r2", sizes, check.native.path["r2"], r.path["r2"], 0)


_KINDS = {
    "stepwise": ("stepwise", _for_stepwise),
    "evaluate": ("evaluate", _for_scores),
    "bayesian_pip": ("bms", _for_bms),
    "fit_the_fit": ("subsets", _for_subsets),
    "search_subsets": ("subsets", _for_subsets),
}

"""R's rpart package."""

import re
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd

from pyrbridge.arrays import Bools, Floats, Ints
from pyrbridge.design.build import build_design
from pyrbridge.design.design import Design
from pyrbridge.design.formula.table import as_frame
from pyrbridge.design.formula.values import level_name
from pyrbridge.design.predictors import Predictors, predictors_of
from pyrbridge.design.variables import Variable
from pyrbridge.errors import InputError, LimitError
from pyrbridge.options import check_choice, check_count, check_number
from pyrbridge.r.packages.bart.options import refuse_unknown
from pyrbridge.r.packages.rpart_result import LEFT, RIGHT, STAY, RpartFit
from pyrbridge.r.transport.bridge import r_versions, run_script
from pyrbridge.r.transport.values import RList
from pyrbridge.running.seeds import check_r_seed
from pyrbridge.running.start import start_call

Method = Literal["anova", "class", "poisson"]

MAX_CLASSES = 50

_FAMILIES = {None: None, "anova": "gaussian", "class": "binomial", "poisson": "poisson"}
_MAKES_ORDERED = re.compile(r"^ordered\(|\bordered(_result)? = T")
_LEAST = {"minsplit": 1, "minbucket": 1, "maxdepth": 1, "maxcompete": 0, "maxsurrogate": 0}
_LEAST |= {"usesurrogate": 0, "surrogatestyle": 0, "xval": 0}


def rpart_versions() -> dict[str, str]:
    """The versions of R and of rpart."""
    return r_versions("rpart")


def big_tree_predictions(
    predictors: Predictors,
    y: Floats,
    held: Bools,
    holds: Bools,
    *,
    minsplit: int,
    minbucket: int,
    cp: float,
) -> Floats:
    """Grow a tree for each row of `holds`, [trees, columns], on the rows that are not `held`.

    Returns [trees, held rows], or all rows if none is held.
    """
    used = holds.any(axis=0)
    return run_script(
        "rpart",
        "big_trees",
        x=predictors.values[used].T,
        levels=predictors.levels[used],
        y=y,
        held=held,
        holds=holds[:, used],
        minsplit=minsplit,
        minbucket=minbucket,
        cp=cp,
    ).T


def _check_control(control: Mapping[str, Any]) -> dict[str, Any]:
    refuse_unknown(control, ["cp", *_LEAST], "rpart")
    checked = {
        name: check_number(name, value, -1.0, 1.0, closed=True)
        if name == "cp"
        else check_count(name, value, _LEAST[name])
        for name, value in control.items()
    }
    if checked.get("maxdepth", 1) > 30 or checked.get("xval") == 1:
        raise InputError("rpart needs maxdepth of at most 30, and xval of 0 or at least 2.")
    return checked


def _number_classes(first: Any, second: Any, method: Method | None) -> tuple[Any, list[Any]]:
    """A design takes two classes at most, so more go to it as numbers. Returns their names too."""
    name = first.partition("~")[0].strip(" `") if isinstance(first, str) else None
    in_frame = isinstance(second, pd.DataFrame) and list(second.columns).count(name) == 1
    if not in_frame and (name is not None or np.ndim(second) != 1):
        return second, []
    y = second[name] if in_frame else pd.Series(second)
    if method != "class" and (method is not None or pd.api.types.is_numeric_dtype(y)):
        return second, []
    classes = y.astype("category").cat.remove_unused_categories().cat
    if len(classes.categories) < 3:
        return second, []
    if len(classes.categories) > MAX_CLASSES:
        raise LimitError(
            f"The response {y.name!r} has {len(classes.categories):,} classes, past the limit of "
            f"{MAX_CLASSES}. If they are numbers stored as text, convert them."
        )
    codes = classes.codes.where(y.notna()).rename(y.name)
    if in_frame:
        return second.assign(**{str(name): codes}), list(classes.categories)
    return codes if isinstance(second, pd.Series) else codes.to_numpy(), list(classes.categories)


def _ranks(variable: Variable, table: pd.DataFrame) -> Ints | None:
    """For an ordered factor, its levels' places from 1. rpart cuts midway between those."""
    if not variable.is_factor:
        return None
    places = np.arange(1, len(variable.levels) + 1)
    if variable.source is not None and _MAKES_ORDERED.search(variable.name):
        return places
    dtypes = [dtype for name, dtype in table.dtypes.items() if str(name) == variable.inputs()[0]]
    if not dtypes or not getattr(dtypes[0], "ordered", False):
        return None
    if variable.source is not None:
        return places if variable.name.startswith(("factor(", "as.factor(")) else None
    declared = pd.Index([level_name(level) for level in dtypes[0].categories])
    return declared.get_indexer(variable.levels) + 1


def _rules(
    tree: dict[str, Any], predictors: Predictors, ranks: list[Ints | None], majority: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each node's cut, and the side that each level takes."""
    nodes = len(tree["node"])
    cut, sides = np.zeros(nodes), np.full((nodes, max(2, *predictors.levels)), STAY, np.int8)
    rows = dict(zip(tree["node"], tree["figures"]["n"], strict=True))
    for split, node in enumerate(np.flatnonzero(tree["column"] >= 0)):
        ncat, index = tree["ncat"][split], tree["index"][split]
        if ncat < 2:
            cut[node], sides[node, :2] = index, (LEFT, RIGHT) if ncat < 0 else (RIGHT, LEFT)
            continue
        rank = ranks[tree["column"][node]]
        levels = np.arange(int(ncat)) if rank is None else rank - 1
        sides[node, : len(levels)] = tree["csplit"][int(index) - 1, levels]
        # A level that the node never saw goes with the majority, if there is one.
        lead = rows[2 * tree["node"][node] + 1] - rows[2 * tree["node"][node]]
        sides[node, sides[node] == STAY] = STAY + np.sign(lead) * majority
    return cut, sides


def _describe(design: Design, predictors: Predictors, column: int, cut: float, sides: Any) -> str:
    if column < 0:
        return ""
    if levels := design.predictors[predictors.owner[column]].levels:
        return "in " + ", ".join(lv for lv, s in zip(levels, sides, strict=False) if s == LEFT)
    return f"{'<' if sides[0] == LEFT else '>='} {cut:.7g}"


def rpart(
    formula: Any,
    data: Any = None,
    *,
    weights: Any = None,
    method: Method | None = None,
    parms: Mapping[str, Any] | None = None,
    cost: Any = None,
    control: Mapping[str, Any] | None = None,
    seed: int | None = None,
    **controls: Any,
) -> RpartFit:
    """`rpart::rpart` after `set.seed(seed)`, on `formula, data` or `X, y`.

    `method` is "class" for text or two values, and otherwise "anova". The arguments of
    `rpart.control` (`cp`, `minsplit`, `xval`, ...) may be given directly or in `control`.
    """
    method = None if method is None else check_choice("method", method, Method)
    control = _check_control({**(control or {}), **controls})
    data, classes = _number_classes(formula, data, method)
    family = "gaussian" if classes else _FAMILIES[method]
    design = build_design(formula, data, family=family, weights=weights, aliasing="duplicates")
    if design.distribution.is_binomial:
        if design.trials is not None or not np.isin(design.y, (0, 1)).all():
            raise InputError(f"rpart takes one outcome a row, and {design.response!r} has counts.")
        outcome = design.recipe.response.variable
        classes = list(outcome.levels if outcome and outcome.levels else (0, 1))
    method = method or ("class" if classes else "anova")
    predictors = predictors_of(design)
    table = as_frame(data if isinstance(formula, str) else formula)
    ranks = [_ranks(design.predictors[owner], table) for owner in predictors.owner]
    arguments = {"parms": parms and dict(parms), "cost": cost}
    arguments = {name: value for name, value in arguments.items() if value is not None}
    call, _ = start_call(
        "rpart", design, {"method": method, **arguments, **control}, engine="r", seed=seed
    )
    tree = run_script(
        "rpart",
        "fit",
        x=predictors.values.T,
        levels=predictors.levels,
        ranks=RList(ranks),
        y=design.y,
        classes=len(classes),
        method=method,
        weights=design.weights,
        offset=design.offset,
        arguments=arguments,
        control=control,
        seed=check_r_seed(call.seed),
    )

    nodes = pd.Index(tree["node"].astype(np.int64), name="node")
    cut, sides = _rules(tree, predictors, ranks, control.get("usesurrogate", 2) == 2)
    frame = tree["figures"].set_axis(nodes)
    frame.insert(0, "var", [predictors.names[c] if c >= 0 else "<leaf>" for c in tree["column"]])
    rules = zip(tree["column"], cut, sides, strict=True)
    frame.insert(1, "left", [_describe(design, predictors, *rule) for rule in rules])
    importance = pd.Series(np.nan_to_num(tree["importance"]), predictors.names, name="importance")
    return RpartFit(
        design=design,
        method=str(method),
        frame=frame,
        cptable=tree["cptable"].reset_index(drop=True),
        variable_importance=importance.sort_values(ascending=False, kind="stable"),
        where=tree["where"],
        probabilities=pd.DataFrame(tree["probabilities"], nodes, classes) if classes else None,
        column=tree["column"],
        cut=cut,
        sides=sides,
        provenance=call.provenance(rpart_versions()),
    )

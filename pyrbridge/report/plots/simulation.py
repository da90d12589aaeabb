"""Figures of `simulate`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyrbridge.errors import InputError
from pyrbridge.options import check_choice
from pyrbridge.report.plots import marks
from pyrbridge.report.plots.drawing import (
    BLUE,
    GREY,
    HEIGHT,
    MOST_ROWS,
    Drawing,
    Place,
    colour,
    height_for,
    marker,
)
from pyrbridge.report.plots.labels import add_legend, label_axes, name_rows, shorten
from pyrbridge.report.wording import method_name

if TYPE_CHECKING:
    from pyrbridge.studies.simulate.result import SimulationResult

MOST_POINTS = 1_500

_MEASURES = {
    "power": "Share of the true terms found",
    "fdr": "Share of the chosen terms that are false",
    "exact": "Share of data sets with no mistake",
    "size": "Terms chosen",
    "brier": "Mean squared error of the PIPs",
    "seconds": "Median seconds",
}
_ERROR_LINES = "The line through a dot is two Monte Carlo errors each way."


def _scenario_names(result: SimulationResult, table: pd.DataFrame) -> list[str]:
    """For each row of `table`, the settings that vary."""
    settings = table.index.to_frame()[result.varied].to_dict("records") or [{}] * len(table)
    return [
        ", ".join(str(v) if isinstance(v, str) else f"{k} = {v:g}" for k, v in setting.items())
        for setting in settings
    ]


def rates(result: SimulationResult, place: Place, *, top: int | None = MOST_ROWS) -> Drawing:
    table, cut = marks.leading(result.table, top, "rows")
    scenarios = _scenario_names(result, table)
    ax = place(height_for(len(table), 0.3) + 0.3)
    handles = marks.dots(ax, table[["power", "fdr"]], 2 * table[["power_se", "fdr_se"]], spread=0.4)
    name_rows(ax, map(method_name, table.index.get_level_values("method")))
    starts = [row for row, name in enumerate(scenarios) if not row or name != scenarios[row - 1]]
    for first, stop in zip(starts, [*starts[1:], len(table)], strict=True):
        marks.name_group(ax, scenarios[first].replace(", ", "\n", stop - first - 1), first, stop)
    marks.probability_axis(ax)
    add_legend(ax, handles, ["true terms found", "chosen terms that are false"], "below")
    label_axes(ax, f"Mean share{cut}")
    return Drawing(
        ax,
        "True and false discovery rates",
        f"A good method has its circle near 1 and its square near 0. {_ERROR_LINES}",
    )


def measure(
    result: SimulationResult, place: Place, *, name: str = "exact", top: int | None = MOST_ROWS
) -> Drawing:
    name, table = check_choice("name", name, _MEASURES), result.table
    scenarios = pd.Index([scenario or "all" for scenario in _scenario_names(result, table)])
    table = table.set_axis([scenarios, table.index.get_level_values("method")])
    means, errors = (
        table[column].unstack().reindex(index=scenarios.unique(), columns=result.methods)
        for column in (name, f"{name}_se")
    )
    if not result.varied:
        means, errors = (frame.T.rename(method_name) for frame in (means, errors))
    means, cut = marks.leading(means, top, "rows")
    ax = place(height_for(len(means), 0.2 + 0.08 * means.shape[1]))
    handles = marks.dots(ax, means, 2 * errors[: len(means)])
    if result.varied:
        add_legend(ax, handles, map(method_name, means), "outside")
    label_axes(ax, _MEASURES[name] + cut)
    return Drawing(ax, _MEASURES[name], f"Over each scenario's data sets. {_ERROR_LINES}")


def calibration(result: SimulationResult, place: Place, *, bins: int = 5) -> Drawing:
    if (table := result.calibration(bins)).empty:
        raise InputError("None of these methods gives probabilities, so there are none to check.")
    sums = table[["pip", "active", "se"]].mul(table["terms"], axis=0).assign(terms=table["terms"])
    sums = sums.assign(se=sums["se"] ** 2).groupby(["method", "from"]).sum()
    pooled = sums.assign(se=np.sqrt(sums["se"])).div(sums["terms"], axis=0)
    ax = place(1.1 * HEIGHT)
    marks.frame(ax, "both")
    marks.diagonal(ax)
    key = {}
    for series, method in enumerate(result.methods):
        if method in pooled.index:
            pip, active, se = pooled.loc[method, ["pip", "active", "se"]].to_numpy().T
            ax.vlines(pip, active - 2 * se, active + 2 * se, color=colour(series), linewidth=1)
            (key[method],) = ax.plot(pip, active, marker=marker(series), color=colour(series))
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    add_legend(ax, list(key.values()), map(method_name, key), "outside")
    label_axes(ax, "Mean PIP in a band", "Share of those terms that are true")
    return Drawing(
        ax,
        "Calibration" + ", over all scenarios" * bool(result.varied),
        f"On the diagonal, a PIP can be read as a probability. {_ERROR_LINES}",
    )


def pips(
    result: SimulationResult, place: Place, *, first: str | None = None, second: str | None = None
) -> Drawing:
    table = result.pips
    if len(known := list(table.columns[1:])) < 2:
        raise InputError("This plot needs two methods that give probabilities.")
    first = first if first in known else check_choice("first", first or known[0], known)
    known.remove(first)
    second = second if second in known else check_choice("second", second or known[0], known)
    table = table.iloc[marks.thinned(len(table), MOST_POINTS)]
    ax = place(1.2 * HEIGHT)
    marks.frame(ax, "both")
    marks.diagonal(ax)
    handles = []
    for active, look, ink in ((False, "o", GREY), (True, "^", BLUE)):
        shown = table[table.iloc[:, 0] == active]
        style: dict[str, Any] = {
            "color": ink,
            "alpha": 0.55,
            "markersize": 4 + active,
            "markeredgewidth": 0,
        }
        handles += ax.plot(shown[first], shown[second], look, **style)
    add_legend(ax, handles, ["noise", "true term"], "outside")
    label_axes(ax, *(shorten(method_name(str(name))) for name in (first, second)))
    return Drawing(
        ax,
        "One method's PIPs against another's",
        f"Each point is one predictor in one data set, up to {MOST_POINTS:,} of them.",
    )

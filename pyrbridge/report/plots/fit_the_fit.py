"""Figures of `fit_the_fit` and `search_subsets`."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pyrbridge.errors import InputError, listing
from pyrbridge.options import check_choice
from pyrbridge.report.plots import marks
from pyrbridge.report.plots.drawing import GREEN, GREY, HEIGHT, MOST_ROWS, Drawing, Place
from pyrbridge.report.plots.labels import (
    add_legend,
    label_axes,
    name_columns,
    shorten,
    shorten_all,
    write,
)
from pyrbridge.report.wording import counted

if TYPE_CHECKING:
    from pyrbridge.fitthefit.distances import Metric
    from pyrbridge.fitthefit.result import FitTheFitResult
    from pyrbridge.fitthefit.search_subsets import SubsetSearchResult

MOST_PAIRED_POINTS = 400
MOST_PAIRED_SIZES = 8

_DISTANCES = {
    "rmse": "RMSE",
    "rmse_over_sigma": "RMSE over sigma",
    "excess_sigma": "Rise in sigma",
    "kl": "Kullback-Leibler distance",
    "absolute": "Mean absolute difference",
}
_ERRORS = {"rmse": "Test RMSE", "absolute": "Test absolute error", "deviance": "Test deviance"}


def _size_axis(
    ax: Axes, result: SubsetSearchResult, sizes: Sequence[int], cut: str, full: bool = False
) -> None:
    """Columns from 1 for `sizes`, each named by the term that it adds, if it adds just one."""
    named = result.direction != "all" and list(sizes[:-1]) == list(range(1, len(sizes)))
    added = dict(enumerate(shorten_all(result.order, 22), 1)) if named else {}
    names = [f"{added[size]} ({size})" if size in added else str(size) for size in sizes]
    if full and sizes[-1] == len(result.terms):
        names[-1] = f"all ({sizes[-1]})"
    name_columns(ax, names, first=1)
    ax.set_xlabel(("Term added (size of the subset)" if named else "Size of the subset") + cut)


def _scoring(search: SubsetSearchResult) -> str:
    by_one_tree = search.approximator.name == "big_tree"
    return search.score.replace("_", " ") if by_one_tree else "sum of trees"


def path(
    result: SubsetSearchResult,
    place: Place,
    *,
    others: SubsetSearchResult | Sequence[SubsetSearchResult] = (),
    top: int | None = MOST_ROWS,
) -> Drawing:
    searches = [result, *(others if isinstance(others, list | tuple) else [others])]
    if not all(hasattr(search, "contenders") for search in searches):
        raise InputError("others= takes results of fit_the_fit or search_subsets.")
    best, cut = marks.leading(result.path, top, "sizes")
    ax = place(HEIGHT)
    marks.frame(ax)
    ax.set_ylabel("R² against the full fit")
    reading = "Where the curve flattens, further terms add little that the earlier ones lack."
    if result.score == "held_out":
        reading += " Trees are scored on held-out rows, so useless terms can lower it."
    if len(searches) > 1:
        scores = pd.concat([search.path["r2"] for search in searches], axis=1)[:top]
        names = [f"{search.direction}, {_scoring(search)}" for search in searches]
        add_legend(ax, marks.curves(ax, scores, markers=True), names)
        marks.whole_numbers(ax.xaxis)
        ax.set_xlabel(f"Size of the subset{cut}")
        return Drawing(ax, "Searches compared", reading)
    ax.plot(best.index, best["r2"], color=GREEN)
    key: dict[str, Any] = {}
    for name, tied, face in (("best subset", False, GREEN), ("best by a near-tie", True, "white")):
        if len(r2 := best["r2"][best["near_tie"] == tied]):
            (key[name],) = ax.plot(r2.index, r2, "o", color=GREEN, markerfacecolor=face)
    if hasattr(result, "choose") and (size := len(result.choose())) <= len(best):
        key["chosen up to here"] = marks.threshold(ax, size + 0.48)
    _size_axis(ax, result, list(best.index), cut)
    add_legend(ax, list(key.values()), key)
    return Drawing(
        ax,
        "How much of the fit each subset recovers",
        f"{reading} At a near-tie, another subset of that size does about as well.",
    )


def _own_error(result: FitTheFitResult) -> str:
    if result.refitted:
        return ""
    if result.approximator.name == "big_tree":
        return " The subsets' fits are single trees, whose own error is part of the distance."
    return " The subsets' fits are sums of trees, with their own error taken out."


def distances(
    result: FitTheFitResult,
    place: Place,
    *,
    metric: Metric | None = None,
    difference: bool = False,
    top: int | None = MOST_ROWS,
) -> Drawing:
    draws = result.distances(metric, difference=difference)
    name = _DISTANCES[check_choice("metric", metric or result.metrics[0], result.metrics)]
    sizes, cut = marks.leading(list(draws.columns), top, "sizes")
    ax = place(HEIGHT)
    marks.frame(ax)
    marks.boxes(ax, [draws[size] for size in sizes], range(1, len(sizes) + 1), GREEN, upright=True)
    low, middle, high = draws.iloc[:, -1].quantile([0.05, 0.5, 0.95])
    line = ax.axhline(middle, color=GREY, linestyle="--", linewidth=0.9, zorder=1)
    _size_axis(ax, result, sizes, cut, full=True)
    if difference:
        ax.set_ylabel(f"{name}, less the full fit's")
        reading = "What is lost by keeping only these terms. Ask whether that matters in practice."
    else:
        band = ax.axhspan(low, high, color=GREY, alpha=0.15, linewidth=0, zorder=0)
        add_legend(ax, [line, band], ["full fit: median", "full fit: 5% to 95%"])
        ax.set_ylabel(name)
        reading = (
            "How far each subset's fit is from the true mean, over the posterior draws. Where the "
            "boxes level off, further terms bring it no closer."
        )
    reading += _own_error(result)
    title = "Posterior distance " + (
        "beyond the full fit's" if difference else "from the true mean"
    )
    return Drawing(ax, title, f"{reading} {marks.BOX_READING}")


def _linear_fit(result: FitTheFitResult) -> Any:
    x = np.column_stack([np.ones(len(result.design.y)), result.design.matrix])
    x /= np.linalg.norm(x, axis=0)
    return x @ np.linalg.lstsq(x, result.design.y, rcond=None)[0]


def _paired_sizes(result: FitTheFitResult, sizes: Any) -> list[int]:
    known = list(result.fits.columns)
    if sizes is None:
        chosen = len(result.choose())
        return sorted({known[0], chosen if chosen in known[1:] else known[-1]})
    wanted = list(np.ravel(sizes))
    if not 0 < len(wanted) <= MOST_PAIRED_SIZES or not set(wanted) <= set(known):
        raise InputError(f"sizes= takes 1 to {MOST_PAIRED_SIZES} of {listing(known, 30)}.")
    return wanted


def fits(
    result: FitTheFitResult, place: Place, *, sizes: Any = None, linear: bool = False
) -> Drawing:
    series = [("full fit", result.fitted.to_numpy())]
    for size in _paired_sizes(result, sizes):
        series.append((counted(size, "term"), result.fits[size].to_numpy()))
    if result.future is None and not result.binary and result.design.offset is None:
        series.insert(0, (shorten(result.design.response, 14), result.design.y))
        series += [("linear fit", _linear_fit(result))] if linear else []
    elif linear:
        raise InputError("linear=True needs a numeric response, without future rows or an offset.")
    count, shown = len(series) - 1, marks.thinned(len(result.fitted), MOST_PAIRED_POINTS)
    low, high = min(v.min() for _, v in series), max(v.max() for _, v in series)
    limits = np.array([low, high]) + np.array([-1, 1]) * (0.04 * (high - low) or 1)
    ax = place(min(7.0, 2.2 + count))
    for column, row in combinations_with_replacement(range(count), 2):
        (x_name, x), (y_name, y) = series[column], series[row + 1]
        inner = marks.panel(ax, row, column, (count, count))
        marks.points(inner, x[shown], y[shown], GREEN)
        marks.diagonal(inner, low)
        inner.set(xlim=limits, ylim=limits)
        if np.ptp(x) and np.ptp(y):
            corner = {"transform": inner.transAxes, "va": "top", "color": GREY, "fontsize": 8}
            write(inner, f"r = {np.corrcoef(x, y)[0, 1]:.3f}", 0.04, 0.98, **corner)
        label_axes(inner, x_name if row == count - 1 else "", "" if column else y_name)
        if row < count - 1:
            inner.set_xticks([])
        if column:
            inner.set_yticks([])
    sampled = f" Panels show {len(shown)} rows drawn at random." * (len(shown) < len(result.fitted))
    return Drawing(
        ax,
        "Fits against fits",
        f"A subset that lies along the diagonal against the full fit can replace it."
        f"{_own_error(result)}{sampled}",
    )


def test_error(result: FitTheFitResult, place: Place, *, score: str | None = None) -> Drawing:
    if result.test_error is None:
        raise InputError("There are no test errors yet. Plot the result of .refit(test).")
    score = check_choice("score", score or ("deviance" if result.binary else "rmse"), _ERRORS)
    errors = result.test_error[score]
    ax = place(HEIGHT)
    marks.frame(ax)
    ax.plot(range(1, len(errors) + 1), errors, "o-", color=GREEN)
    line = ax.axhline(errors.iloc[-1], color=GREY, linestyle="--", linewidth=0.9, zorder=1)
    add_legend(ax, [line], ["all terms"])
    _size_axis(ax, result, list(errors.index), "", full=True)
    ax.set_ylabel(_ERRORS[score])
    return Drawing(
        ax,
        "Error of the refits on the test rows",
        "Lower is better. A subset at or under the dashed line predicts as well as all terms do.",
    )

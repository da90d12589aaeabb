"""Which figures each result has, and `Result.plot`."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from matplotlib.axes import Axes

from pyrbridge.errors import InputError, listing
from pyrbridge.options import check_choice
from pyrbridge.report.plots import (
    bayesian,
    checks,
    comparison,
    data,
    frequentist,
    simulation,
    trees,
)
from pyrbridge.report.plots import fit_the_fit as fit
from pyrbridge.report.plots import stability as selection
from pyrbridge.report.plots.drawing import WIDTH, Drawing
from pyrbridge.report.plots.labels import literal

T = TypeVar("T")
Kinds = dict[str, Callable[..., Drawing]]


def _named(*figures: Callable[..., Drawing]) -> Kinds:
    return {figure.__name__: figure for figure in figures}


_OF_DATA = _named(data.correlations, data.response)

# By class name, so that a plot imports no method but its own. The first kind is the default.
KINDS: dict[str, Kinds] = {
    "StepwiseResult": _named(frequentist.path, frequentist.coefficients),
    "FrequentistResult": _named(
        frequentist.inclusion, frequentist.sizes, frequentist.top_models, frequentist.replicates
    ),
    "EvaluationResult": _named(
        frequentist.scores, frequentist.train_test, frequentist.roc, frequentist.roc_close_up
    ),
    "BayesianPipResult": _named(
        bayesian.inclusion, bayesian.sizes, bayesian.top_models, bayesian.density
    ),
    "SubsetSearchResult": _named(fit.path),
    "FitTheFitResult": _named(fit.path, fit.distances, fit.fits, fit.test_error),
    "BartFit": _named(trees.fitted, trees.trace) | {"importance": trees.splits},
    "RpartFit": _named(trees.tree, trees.importance, trees.complexity),
    "ComparisonResult": _named(
        comparison.inclusion, comparison.errors, comparison.sizes, comparison.selection
    ),
    "StabilityResult": _named(selection.frequency),
    "InclusionPathResult": _named(selection.penalties),
    "NoiseBaselineResult": _named(selection.noise),
    "SimulationResult": _named(
        simulation.rates, simulation.measure, simulation.calibration, simulation.pips
    ),
    "CrosscheckResult": _named(checks.agreement, checks.engines),
    "ValidationResult": _named(checks.verdicts, checks.differences),
}


def entry_for(result: object, by_class: Mapping[str, T]) -> T | None:
    """The entry for the result's class, or for its nearest base."""
    names = (base.__name__ for base in type(result).__mro__)
    return next((by_class[name] for name in names if name in by_class), None)


def kinds_of(result: Any) -> Kinds:
    of_data = _OF_DATA if getattr(result, "design", None) is not None else {}
    return (entry_for(result, KINDS) or {}) | of_data


def _new_axes(height: float) -> Axes:
    from matplotlib import pyplot  # so that notebooks and `pyplot.show` see the figure

    return pyplot.subplots(figsize=(WIDTH, height + 0.3), layout="constrained")[1]


def draw(result: Any, kind: str | None = None, ax: Axes | None = None, **options: Any) -> Axes:
    kinds = kinds_of(result)
    kind = next(iter(kinds)) if kind is None else check_choice("kind", kind, kinds)
    known = list(inspect.signature(kinds[kind]).parameters)[2:]
    if unknown := [name for name in options if name not in known]:
        takes = listing(known) or "none"
        raise InputError(f"The plot {kind!r} has no option {listing(unknown)}. It takes {takes}.")
    if ax is not None and not isinstance(ax, Axes):
        raise InputError(f"ax= must be one matplotlib Axes, not a {type(ax).__name__}.")
    drawing = kinds[kind](result, _new_axes if ax is None else lambda _: ax, **options)
    if not drawing.ax.get_title():
        drawing.ax.set_title(drawing.title, **literal(drawing.title))
    return drawing.ax

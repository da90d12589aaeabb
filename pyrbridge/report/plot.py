"""`Result.plot`."""

import inspect
from typing import Any

from matplotlib.axes import Axes

from pyrbridge.errors import InputError, listing
from pyrbridge.options import check_choice
from pyrbridge.report.catalogue import kinds_of
from pyrbridge.report.plots.drawing import WIDTH
from pyrbridge.report.plots.labels import literal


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

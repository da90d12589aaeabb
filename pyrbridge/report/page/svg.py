"""A figure as SVG for the page, with its text left as text for the browser's fonts."""

import html
import io
import re
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable
from typing import Any, cast

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from pyrbridge.report.plots.drawing import WIDTH, Drawing, Place

_POINTS = 72  # to the inch
# On top of matplotlib's defaults: the page is white, whatever style the user's own plots have.
_SETTINGS: Any = {
    "svg.fonttype": "none",
    "font.family": "DejaVu Sans",  # matplotlib's own font, so that every machine lays out alike
    "axes.labelpad": 7,
    "axes.titley": 1.0,  # spares a measurement of every label
    **dict.fromkeys(["axes.edgecolor", "xtick.color", "ytick.color"], "#999999"),
    **dict.fromkeys(
        ["text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"], "#24292f"
    ),
}
_settings_lock = threading.Lock()  # matplotlib's settings are global


def _place(height: float) -> Axes:
    figure = Figure((WIDTH, height), dpi=_POINTS, frameon=False)
    FigureCanvasSVG(figure)
    return figure.add_axes((0.12, 0.6 / height, 0.86, 1 - 0.7 / height))


def _fit_margins(ax: Axes) -> None:
    """Resize the axes so that their labels just fit. One pass, where a layout engine takes two."""
    figure, pad = ax.figure.bbox, 8
    outer, inner = (
        ax.get_tightbbox(),
        ax.get_position(original=True).transformed(ax.figure.transFigure),
    )
    assert outer is not None
    left, right = max(inner.x0 - outer.x0, 0) + pad, max(outer.x1 - inner.x1, 0) + pad
    bottom, top = max(inner.y0 - outer.y0, 0) + pad, max(outer.y1 - inner.y1, 0) + pad / 2
    width = max(figure.width - left - right, figure.width / 10)
    height = max(figure.height - bottom - top, figure.height / 10)
    across, up = figure.width, figure.height
    ax.set_position((left / across, bottom / up, width / across, height / up))


def _share_style(markers: re.Match[str]) -> str:
    return f"<g{markers[1]}>{markers[0].replace(markers[1], '')}</g>"


def _inline(document: str, name: str, title: str) -> str:
    """Drop the XML preamble, and give ids that are the same in every run and unique on the page."""
    box = re.search(r'viewBox="[^"]*"', document)
    assert box is not None
    body = document[document.index("</defs>") + len("</defs>") :]
    numbers: dict[str, int] = defaultdict(lambda: len(numbers))

    def tidy(tag: re.Match[str]) -> str:
        text = re.sub(r"(\.\d\d)\d+(?=[\s\"])", r"\1", tag[0]) if "<image" not in tag[0] else tag[0]
        pattern = r'( id="|href="#|"url\(#)(\w+)'
        return re.sub(pattern, lambda m: f"{m[1]}{name}-{numbers[m[2]]}", text)

    body = re.sub(r' transform="rotate\(-0 [^"]*"', "", body)
    body = re.sub(r'<g id="[^"]*"', "<g", body)
    body = re.sub(r'(<text style="[^"]*?); font-family:[^;"]*', r"\1", body)  # the page's font
    body = re.sub(r"<(?:use|path|text|clipPath|g|image|rect)\b[^>]*>", tidy, body)
    body = re.sub(r"\s*\n\s*", " ", body).replace("<use xlink:", "<use ")
    body = re.sub(r'<use [^>]*( style="[^"]*")/>(?: <use [^>]*\1/>)+', _share_style, body)
    return f'<svg {box[0]} role="img" aria-label="{html.escape(title)}">{body}'


def as_svg(draw: Callable[[Place], Drawing], name: str) -> tuple[Drawing, str]:
    """Draw on a new figure, without pyplot, and return it as an `<svg>` element too."""
    with _settings_lock, style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser supplies the glyphs
        drawing, stream = draw(_place), io.StringIO()
        _fit_margins(drawing.ax)
        cast(FigureCanvasSVG, drawing.ax.figure.canvas).print_svg(stream)
    return drawing, _inline(stream.getvalue(), name, drawing.title)

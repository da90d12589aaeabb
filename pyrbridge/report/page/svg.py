"""A figure as SVG for the page, with its text left as text for the browser's fonts.

matplotlib offers that only through a global setting, which another thread could see.
"""

import html
import io
import math
import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from pyrbridge.report.plots.drawing import WIDTH, Drawing, Place
from pyrbridge.report.plots.labels import width_in_ems

_POINTS = 72  # to the inch
_INK, _TYPE_SIZE = "#24292f", 10
_ANCHORS = {"left": ("start", 0.0), "center": ("middle", 0.5), "right": ("end", 1.0)}


class _Renderer(RendererSVG):
    def open_group(self, s: str, gid: str | None = None) -> None:
        """Groups would only add ids that clash with the next figure's."""

    def close_group(self, s: str) -> None:
        pass

    def get_text_width_height_descent(self, s: str, prop: Any, ismath: Any) -> Any:
        size = prop.get_size_in_points()
        return size * width_in_ems(s), size * 0.95, size * 0.22

    def draw_text(
        self,
        gc: Any,
        x: float,
        y: float,
        s: str,
        prop: Any,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        # The width is an estimate, so pin the end of the text that is aligned.
        anchor, share = _ANCHORS[mtext.get_horizontalalignment() if mtext else "center"]
        size, turn = prop.get_size_in_points(), math.radians(angle)
        along = share * size * width_in_ems(s)
        x, y = x + along * math.cos(turn), y - along * math.sin(turn)
        attributes = {
            "transform": f"translate({x:.1f} {y:.1f})" + (f" rotate({-angle:g})" if angle else ""),
            "font-size": f"{size:.1f}",
            "text-anchor": anchor,
            "fill": to_hex(gc.get_rgb()),
        }
        self.writer.element("text", s, attrib=attributes)

    def draw_tex(
        self, gc: Any, x: float, y: float, s: str, prop: Any, angle: float, *, mtext: Any = None
    ) -> None:
        self.draw_text(gc, x, y, s, prop, angle, mtext=mtext)


class _Canvas(FigureCanvasBase):
    def get_renderer(self) -> _Renderer:
        """For the layout's measurements."""
        return _renderer(self.figure, io.StringIO())


def _renderer(figure: Figure, stream: io.StringIO) -> _Renderer:
    width, height = figure.get_size_inches() * _POINTS
    return _Renderer(width, height, stream)


def _place(height: float) -> Axes:
    figure = Figure((WIDTH, height), dpi=_POINTS, frameon=False)
    _Canvas(figure)
    ax = figure.add_axes((0.12, 0.6 / height, 0.86, 1 - 0.7 / height))
    ax.tick_params(labelsize=_TYPE_SIZE)
    ax.yaxis.label.set_color(_INK)  # figures match it
    return ax


def _on_white(ax: Axes) -> None:
    """The page is white, whatever style the user's own plots have."""
    ax.patch.set_visible(False)
    ax.spines[:].set_color("#999999")
    ax.tick_params(color="#999999", labelcolor=_INK)
    for axis in (ax.xaxis, ax.yaxis):
        axis.label.set(color=_INK, fontsize=_TYPE_SIZE)
        axis.labelpad = 7
    if legend := ax.get_legend():
        legend.get_frame().set_facecolor("white")
        for text in legend.get_texts():
            text.set_color(_INK)
    for inner in ax.child_axes:
        _on_white(inner)  # type: ignore[arg-type]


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

    body = re.sub(r"<(?:use|path|clipPath|g|image|rect)\b[^>]*>", tidy, body)
    body = re.sub(r"\s*\n\s*", " ", body).replace("<use xlink:", "<use ")
    body = re.sub(r'<use [^>]*( style="[^"]*")/>(?: <use [^>]*\1/>)+', _share_style, body)
    return f'<svg {box[0]} role="img" aria-label="{html.escape(title)}">{body}'


def as_svg(draw: Callable[[Place], Drawing], name: str) -> tuple[Drawing, str]:
    """Draw on a new figure, without pyplot, and return it as an `<svg>` element too."""
    drawing = draw(_place)
    ax, stream = drawing.ax, io.StringIO()
    assert isinstance(ax.figure, Figure)
    _on_white(ax)
    _fit_margins(ax)
    renderer = _renderer(ax.figure, stream)
    ax.figure.draw(renderer)
    renderer.finalize()
    return drawing, _inline(stream.getvalue(), name, drawing.title)
